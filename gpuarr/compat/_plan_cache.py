"""cupy.fft.config: the cache of FFT plans."""

import operator
from typing import Any

from gpuarr import _core
from gpuarr._runtime._device import Device
from gpuarr.fft import _library

__all__ = ["clear_plan_cache", "get_plan_cache"]


class PlanCache:
    """This thread's plans for the current device.

    They hold no work areas, which are what `memsize` counts, so they keep within any limit.
    """

    _memsize = -1

    def get_size(self) -> int:
        """The most plans that it keeps, or -1 for no limit."""
        size = _plans().cache_info().maxsize
        return -1 if size is None else size

    def set_size(self, size: int) -> None:
        """Keep at most so many plans. A change empties the cache."""
        if _limit(size) != self.get_size():
            _library.new_plan_cache(Device(), None if size == -1 else size)

    def get_curr_size(self) -> int:
        """The number of plans."""
        return _plans().cache_info().currsize

    def get_memsize(self) -> int:
        """The limit on the bytes of work areas, or -1 for none."""
        return self._memsize

    def set_memsize(self, memsize: int) -> None:
        """Limit the bytes of work areas."""
        self._memsize = _limit(memsize)

    def get_curr_memsize(self) -> int:
        """The bytes of work areas."""
        return 0

    def clear(self) -> None:
        """Drop the plans."""
        _plans().cache_clear()


def _plans() -> Any:
    return _library.plan_cache(_core.empty(0))


def _limit(limit: int) -> int:
    if operator.index(limit) < -1:
        raise ValueError(f"a limit is a count, or -1 for none, not {limit}")
    return limit


_CACHE = PlanCache()


def get_plan_cache() -> PlanCache:
    """This thread's plans for the current device."""
    return _CACHE


def clear_plan_cache() -> None:
    """Drop this thread's plans for the current device."""
    _CACHE.clear()
