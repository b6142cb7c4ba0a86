"""Runs one plan: with cuFFT on a GPU, and with NumPy on the cpu device. Neither scales."""

import functools
import threading
import weakref
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime import _device
from gpuarr._runtime._registry import hook
from gpuarr.fft._plans import Plan

# For each thread and device. A cached plan holds cuFFT's tables, but no work area.
MAX_PLANS = 16

_this_thread = threading.local()
_all_caches: weakref.WeakSet[Any] = weakref.WeakSet()
_all_caches_lock = threading.RLock()


def _prepare(device: _device.Device, plan: Plan) -> Any:
    if device.type == "cpu":
        return plan
    real_sides = plan.kind == "from real", plan.kind == "to real"
    return _core.prepare_fft(device, *real_sides, *plan[1:])


def new_plan_cache(device: _device.Device, size: int | None = MAX_PLANS) -> Any:
    """Replaces this thread's cache for the device."""
    cache = functools.lru_cache(size)(functools.partial(_prepare, device))
    with _all_caches_lock:
        _all_caches.add(cache)
    _caches()[device._value] = cache
    return cache


def _caches() -> dict[Any, Any]:
    return _this_thread.__dict__


def plan_cache(x: ndarray) -> Any:
    """This thread's function from a Plan to what the library of x's device makes of it."""
    return _caches().get(x._device_number) or new_plan_cache(x.device)


def _drop_plans() -> None:
    with _all_caches_lock:
        caches = list(_all_caches)
    for cache in caches:
        cache.cache_clear()


_device.cache_clearers.append(_drop_plans)


def execute(plan: Plan, source: ndarray, target: ndarray, inverse: bool) -> None:
    """Nothing pending may read `target`. A transform to real destroys its source."""
    _core.run_fft(plan_cache(source)(plan), source, target, inverse)


def _signals(plan: Plan, memory: NDArray[Any], distance: int) -> NDArray[Any]:
    """The batch of signals that the plan finds from the array's first element on."""
    *lengths, last = plan.lengths
    lengths.append(last // 2 + 1 if plan.kind != "complex" and memory.dtype.kind == "c" else last)
    steps = plan.stride * np.cumprod([1, *lengths[:0:-1]])[::-1]
    return as_strided(
        memory, (plan.batch, *lengths), [step * memory.itemsize for step in (distance, *steps)]
    )


@hook
def cpu_fft(plan: Plan, source: NDArray[Any], target: NDArray[Any], inverse: bool) -> None:
    functions: dict[str, Any] = {
        "complex": np.fft.ifftn if inverse else np.fft.fftn,
        "from real": np.fft.rfftn,
        "to real": np.fft.irfftn,
    }
    with np.errstate(all="ignore"):
        _signals(plan, target, plan.target_distance)[...] = functions[plan.kind](
            _signals(plan, source, plan.source_distance),
            plan.lengths,
            range(1, 1 + len(plan.lengths)),
            "forward" if inverse else "backward",
        )
