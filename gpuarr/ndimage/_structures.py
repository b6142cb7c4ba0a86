"""Structuring elements. They are small, and so are made on the host."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._remembered import with_host_copy
from gpuarr._array._transfer import to_device
from gpuarr._core import ndarray
from gpuarr._runtime._typing import ArrayLike
from gpuarr.ndimage._arguments import on_host, per_axis

__all__ = ["generate_binary_structure", "iterate_structure"]


@functools.lru_cache(maxsize=16)
def connections(ndim: int, connectivity: int) -> NDArray[np.bool_]:
    """The neighbours that differ from the centre along at most so many axes."""
    steps = sum(index != 1 for index in np.indices((3,) * ndim, sparse=True))
    structure = np.asarray(steps <= max(connectivity, 1))
    structure.flags.writeable = False
    return structure


def _uploaded(structure: NDArray[Any], device: Any = None) -> ndarray:
    return with_host_copy(to_device(structure, device), structure)


def generate_binary_structure(rank: int, connectivity: int) -> ndarray:
    """3 elements along each axis, true if off centre along at most `connectivity` of them."""
    return _uploaded(connections(rank, connectivity))


def iterate_structure(
    structure: ArrayLike, iterations: int, origin: ArrayLike | None = None
) -> Any:
    """The structure whose one dilation equals so many by this one, and with `origin` its own."""
    device = structure.device if isinstance(structure, ndarray) else None
    given = on_host(structure)
    if iterations < 2:
        return _uploaded(given, device)
    grown = given != 0
    for _ in range(iterations - 1):
        smaller, grown = grown, np.zeros(np.add(grown.shape, given.shape) - 1, bool)
        for corner in np.argwhere(given):
            grown[tuple(map(slice, corner, corner + smaller.shape))] |= smaller
    if origin is None:
        return _uploaded(grown, device)
    origins = per_axis("iterate_structure", "origin", origin, given.ndim)
    return _uploaded(grown, device), [iterations * o for o in origins]
