"""cupy.cuda's memory pools. Each is a view of the one pool that gpuarr has on a device."""

import contextlib
from typing import Any

from gpuarr import _core
from gpuarr._core import OutOfMemoryError
from gpuarr._runtime._device import set_memory_limit
from gpuarr.compat._pointers import alloc, alloc_pinned_memory

__all__ = [
    "MemoryAsyncPool",
    "MemoryPool",
    "OutOfMemoryError",
    "PinnedMemoryPool",
    "set_allocator",
    "set_pinned_memory_allocator",
    "using_allocator",
]


class _Pool:
    def __init__(self, allocator: Any = None) -> None:
        set_allocator(allocator)


class MemoryPool(_Pool):
    """The current device's pool."""

    def malloc(self, size: int) -> Any:
        """A pointer to so many bytes."""
        return alloc(size)

    def used_bytes(self) -> int:
        """The bytes that arrays hold. A pending array holds none yet."""
        return _core.memory_info(None)[0]

    def total_bytes(self) -> int:
        """The bytes that the pool has taken from the driver."""
        return _core.memory_info(None)[1]

    def free_bytes(self) -> int:
        """The bytes of the pool that no array holds."""
        return self.total_bytes() - self.used_bytes()

    def free_all_blocks(self, stream: Any = None) -> None:
        """Give the free bytes of all streams back to the driver."""
        _core.free_cached_memory(None)

    def get_limit(self) -> int:
        """The most bytes that arrays may hold, or 0 for no limit."""
        return _core.memory_info(None)[4]

    def set_limit(self, size: int | None = None, fraction: float | None = None) -> None:
        """Limit the arrays to so many bytes, or to a share of the device's. 0 lifts the limit."""
        if fraction is not None:
            if size is not None or not 0 <= fraction <= 1:
                raise ValueError("give either a size, or a fraction from 0 to 1")
            size = int(fraction * _core.memory_info(None)[3])
        set_memory_limit(size or None)


MemoryAsyncPool = MemoryPool


class PinnedMemoryPool(_Pool):
    """gpuarr frees pinned memory with its array, so this pool is always empty."""

    def malloc(self, size: int) -> Any:
        """A buffer of so many bytes."""
        return alloc_pinned_memory(size)

    def n_free_blocks(self) -> int:
        """The blocks that are kept for reuse."""
        return 0

    def free_all_blocks(self) -> None:
        """There are none to free."""


def set_allocator(allocator: Any = None) -> None:
    """Accepts the `malloc` of a pool, or None. Arrays come from gpuarr's pool either way."""
    is_pools = isinstance(getattr(allocator, "__self__", None), _Pool)
    if not is_pools and allocator not in (None, alloc):
        raise NotImplementedError(
            "gpuarr takes no other allocator. For managed memory, use "
            'cupy.empty(shape, memory="unified")'
        )


set_pinned_memory_allocator = set_allocator


def using_allocator(allocator: Any = None) -> contextlib.nullcontext[None]:
    """set_allocator, for a `with` block."""
    set_allocator(allocator)
    return contextlib.nullcontext()
