"""cupy.cuda's streams and events."""

from collections.abc import Callable
from typing import Any

from gpuarr._runtime import _streams
from gpuarr.compat._devices import Device, keep_entered

__all__ = ["Event", "Stream", "get_current_stream", "get_elapsed_time"]


class Event(_streams.Event):
    """A point in a stream's work, to wait for or to time."""

    def __init__(
        self, block: bool = False, disable_timing: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess:
            raise NotImplementedError("gpuarr's events cannot be shared between processes")
        super().__init__(block, disable_timing)


class _DefaultStream:
    def __get__(self, instance: object, owner: object = None) -> "Stream":
        return Stream(null=True)


class Stream(_streams.Stream):
    """A queue of work on the current device.

    gpuarr orders streams by the memory that they use, so `non_blocking` and `ptds` change nothing.
    """

    null = ptds = _DefaultStream()

    def __init__(self, null: bool = False, non_blocking: bool = False, ptds: bool = False) -> None:
        if null or ptds:
            self._open(Device(), _streams._DEFAULT)
        else:
            super().__init__()

    @property
    def device_id(self) -> int:
        """The number of its device."""
        return Device(self.device).id

    @property
    def done(self) -> bool:
        """Whether its work has ended. It launches what is pending, and does not wait."""
        return self.record(Event(disable_timing=True)).done

    def record(self, event: Any = None) -> _streams.Event:
        """Mark the end of the work so far with the event, or with a new one, and return it."""
        return super().record(Event() if event is None else event)

    def launch_host_func(self, callback: Callable[[Any], Any], arg: Any) -> None:
        """Wait for the stream, and then call `callback(arg)`."""
        self.synchronize()
        callback(arg)

    def add_callback(self, callback: Callable[["Stream", int, Any], Any], arg: Any) -> None:
        """Wait for the stream, and then call `callback(stream, 0, arg)`."""
        self.synchronize()
        callback(self, 0, arg)

    def is_capturing(self) -> bool:
        """False, since the layer has no graphs."""
        return False

    def use(self) -> "Stream":
        """Make it this thread's current stream."""
        keep_entered(self, "stream")
        return self


def get_current_stream(device_id: int = -1) -> _streams.Stream:
    """The stream that this thread uses on a device, by default the current one."""
    return Stream.current(Device(None if device_id == -1 else device_id))


def get_elapsed_time(start_event: Event, end_event: Event) -> float:
    """The milliseconds between two events."""
    return start_event.elapsed_time(end_event)
