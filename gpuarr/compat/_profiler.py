"""cupyx.profiler.benchmark."""

import dataclasses
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._runtime._settings import kernels
from gpuarr.compat._devices import get_device_id
from gpuarr.compat._streams import Event, get_current_stream

__all__ = ["benchmark"]


@dataclasses.dataclass(repr=False)
class Timings:
    """Each repeat's seconds. `gpu_times` has a row for each device."""

    name: str
    cpu_times: NDArray[np.float64]
    gpu_times: NDArray[np.float64]
    devices: tuple[int, ...]

    def to_str(self, show_gpu: bool = False) -> str:
        """The mean, spread and range of the times."""
        rows = {"CPU": self.cpu_times}
        if show_gpu:
            rows |= {f"GPU-{k}": row for k, row in zip(self.devices, self.gpu_times, strict=True)}
        return f"{self.name}: " + ", ".join(
            f"{label}: {us.mean():.3f} us +/- {us.std():.3f} ({us.min():.3f} to {us.max():.3f})"
            for label, seconds in rows.items()
            for us in [seconds * 1e6]
        )

    def __repr__(self) -> str:
        return self.to_str(show_gpu=True)


def _time_once(call: Callable[[], Any], devices: Sequence[int]) -> list[float]:
    streams = [get_current_stream(device) for device in devices]
    _core.synchronize()
    starts = [stream.record(Event()) for stream in streams]
    began = time.perf_counter()
    # A pending value that nothing holds is never computed.
    held = call()
    _core.launch_pending()
    seconds = time.perf_counter() - began
    ends = [stream.record(Event()) for stream in streams]
    del held
    return [seconds, *(a.elapsed_time(b) / 1e3 for a, b in zip(starts, ends, strict=True))]


def benchmark(
    func: Callable[..., Any],
    args: Sequence[Any] = (),
    kwargs: dict[str, Any] | None = None,
    n_repeat: int = 10000,
    *,
    name: str | None = None,
    n_warmup: int = 10,
    max_duration: float = math.inf,
    devices: Sequence[int] | None = None,
) -> Timings:
    """Time calls of a function, on the host and on the devices, for at most so many seconds."""
    if n_repeat < 1:
        raise ValueError(f"n_repeat is at least 1, not {n_repeat}")
    devices = (get_device_id(),) if devices is None else tuple(devices)

    def call() -> Any:
        return func(*args, **kwargs or {})

    with kernels("compiled"):
        for _ in range(n_warmup):
            _time_once(call, devices)
    deadline = time.perf_counter() + max_duration
    repeats = [_time_once(call, devices)]
    while len(repeats) < n_repeat and time.perf_counter() < deadline:
        repeats.append(_time_once(call, devices))
    times = np.transpose(repeats)
    return Timings(name or getattr(func, "__name__", "function"), times[0], times[1:], devices)
