"""The default memory pools."""

from gpuarr.compat._allocators import MemoryPool, PinnedMemoryPool

__all__ = ["_default_memory_pool", "get_default_memory_pool", "get_default_pinned_memory_pool"]

_default_memory_pool, _default_pinned_memory_pool = MemoryPool(), PinnedMemoryPool()


def get_default_memory_pool() -> MemoryPool:
    """The pool of device memory."""
    return _default_memory_pool


def get_default_pinned_memory_pool() -> PinnedMemoryPool:
    """The pool of pinned memory."""
    return _default_pinned_memory_pool
