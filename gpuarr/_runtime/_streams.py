"""Streams and events. csrc/device/cuda/streams.h says how streams are kept in order."""

import itertools
import time
from collections import defaultdict
from typing import Any

from gpuarr import _core
from gpuarr._runtime._device import Device, device_number
from gpuarr._runtime._scope import STREAM, Scope

__all__ = ["Event", "Stream"]

# As in csrc/base/settings.h and csrc/device/cuda/streams.h.
_STREAMS_PER_DEVICE, _SIDE_STREAMS, _DEFAULT = 32, 16, 0
LEGACY_HANDLE = 1

_turns: defaultdict[int, Any] = defaultdict(lambda: itertools.cycle(range(1, _SIDE_STREAMS + 1)))


class Stream(Scope):
    """A queue of work on a device, by default the current one.

    The work of a `with` block or a decorated function goes to it, and may run beside that of other
    streams. Results are always those of running everything in the order of the calls.
    """

    def __init__(self, device: Device | str | None = None) -> None:
        device = Device(device)
        self._open(device, next(_turns[device_number(device)]))

    def _open(self, device: Device, slot: int) -> None:
        number = device_number(device)
        super().__init__(STREAM, number * _STREAMS_PER_DEVICE + slot)
        self._device, self._slot, self._handle = device, slot, 0
        if device.type == "cuda":
            self._handle = LEGACY_HANDLE if slot == _DEFAULT else _core.open_stream(number, slot)

    @classmethod
    def current(cls, device: Device | str | None = None) -> "Stream":
        """The stream that this thread or task uses on the device."""
        device = Device(device)
        stream = cls.__new__(cls)
        owner, slot = divmod(_core.get_setting(STREAM), _STREAMS_PER_DEVICE)
        stream._open(device, slot if owner == device_number(device) else _DEFAULT)
        return stream

    @property
    def device(self) -> Device:
        """The Device that runs the stream."""
        return self._device

    @property
    def ptr(self) -> int:
        """CUDA's handle, for other libraries. It is valid until the process ends."""
        if self._device.type == "cpu":
            raise _core.DeviceError("a stream of the cpu device has no CUDA handle")
        return self._handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.ptr

    def record(self, event: "Event | None" = None) -> "Event":
        """Mark the end of the work so far with the event, or with a new one, and return it."""
        event = Event() if event is None else _checked(event, Event)
        event.record(self)
        return event

    def wait_event(self, event: "Event") -> None:
        """Have the stream's later work wait for the event. The caller does not wait."""
        if _checked(event, Event)._handle is None:
            return
        if self._device.type == "cpu":
            event.synchronize()
        else:
            _core.follow_event(event._handle, device_number(self._device), self._handle)

    def synchronize(self) -> None:
        """Launch all pending work, and wait for this stream."""
        self.record(Event(disable_timing=True)).synchronize()

    def __eq__(self, other: object) -> bool:
        return self._value == other._value if isinstance(other, Stream) else NotImplemented

    def __hash__(self) -> int:
        return self._value

    def __repr__(self) -> str:
        which = "default stream" if self._slot == _DEFAULT else f"stream {self._slot}"
        return f"<gpuarr {which} of {self._device}>"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Stream belongs to its process and cannot be pickled: make a new one")


class Event:
    """A point in a stream's work, to wait for or to time.

    With `block`, a thread that waits for it sleeps and does not spin.
    """

    def __init__(self, block: bool = False, disable_timing: bool = False) -> None:
        self._sleeps, self._timed = bool(block), not disable_timing
        self._device: Device | None = None  # once it is recorded
        self._handle: Any = None  # on a GPU
        self._seconds = 0.0  # on the cpu

    def record(self, stream: Stream | None = None) -> None:
        """Launch all pending work, and mark the end of the stream, by default the current one."""
        stream = Stream.current() if stream is None else _checked(stream, Stream)
        with stream:
            _core.launch_pending()
        if stream.device.type == "cpu":
            self._handle, self._seconds = None, time.perf_counter()
        else:
            if stream.device != self._device:
                number = device_number(stream.device)
                self._handle = _core.new_event(number, self._sleeps, self._timed)
            _core.record_event(self._handle, stream.ptr)
        self._device = stream.device

    @property
    def done(self) -> bool:
        """Whether the work before the mark has ended. It does not wait."""
        return self._handle is None or _core.query_event(self._handle, False)

    def synchronize(self) -> None:
        """Wait for the work before the mark."""
        if self._handle is not None:
            _core.query_event(self._handle, True)

    def elapsed_time(self, end: "Event") -> float:
        """The milliseconds from this event to `end`. It waits for both."""
        for event in (self, _checked(end, Event)):
            if not event._timed:
                raise ValueError("an Event made with disable_timing=True cannot be timed")
            if event._device is None:
                raise ValueError("both events must be recorded first: call event.record()")
        if self._device != end._device:
            raise ValueError(f"the events are on two devices, {self._device} and {end._device}")
        if self._handle is None:
            return 1e3 * (end._seconds - self._seconds)
        self.synchronize()
        end.synchronize()
        return _core.time_between(self._handle, end._handle)


def _checked(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        found = f"{type(value).__module__}.{type(value).__name__}"
        raise TypeError(f"a gpuarr.{kind.__name__} is needed, not {found}")
    return value


def on_stream(stream: Any, device: Device) -> Stream:
    """The scope for a `stream=` argument."""
    if _checked(stream, Stream).device != device:
        raise ValueError(f"the stream is on {stream.device}, but the work is on {device}")
    return stream
