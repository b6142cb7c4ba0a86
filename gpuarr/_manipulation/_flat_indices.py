"""Between an index for each axis and one index into the flattened array."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from gpuarr._array._creation import device_for, zeros
from gpuarr._array._parameters import host_parameter
from gpuarr._array._transfer import asarray
from gpuarr._core import is_known_below, ndarray
from gpuarr._manipulation._stacking import unstack
from gpuarr._math._elementwise import as_scalar, clip
from gpuarr._runtime._typing import ArrayLike, ShapeLike

__all__ = ["ravel_multi_index", "unravel_index"]


def _lengths(function: str, shape: Any, order: str) -> list[int]:
    if order not in ("C", "F", None):
        raise ValueError(f"{function}: order is 'C' or 'F', not {order!r}")
    lengths = [operator.index(length) for length in np.atleast_1d(host_parameter(shape)).tolist()]
    if min(lengths, default=0) < 0 or math.prod(lengths) >= 2**63:
        raise ValueError(f"{function}: no array can have shape {tuple(lengths)}")
    return lengths


def _integers(function: str, given: Any, device: Any) -> ndarray:
    x = asarray(given, device=device)
    if x.dtype.kind not in "biu":
        raise TypeError(f"{function}: indices must be integers, not {x.dtype}")
    return x.astype(np.int64, copy=False)


def _outside(x: ndarray, length: int) -> ndarray:
    return x.astype(np.uint64) >= length


def ravel_multi_index(
    multi_index: Any, dims: ShapeLike, mode: Any = "raise", order: str = "C"
) -> Any:
    """Flat indices, from an array of indices for each axis.

    `mode`, one for all axes or one for each, is "raise", "wrap" or "clip".
    """
    name = "ravel_multi_index"
    lengths = _lengths(name, dims, order)
    modes = [mode] * len(lengths) if isinstance(mode, str) else list(mode)
    if not set(modes) <= {"raise", "wrap", "clip"} or len(modes) != len(lengths):
        raise ValueError(f"{name}: mode is 'raise', 'wrap' or 'clip' for each axis, not {mode!r}")
    given = unstack(multi_index) if isinstance(multi_index, ndarray) else list(multi_index)
    if len(given) != len(lengths):
        raise ValueError(f"{name}: {len(given)} index arrays do not fit shape {tuple(lengths)}")
    device = device_for(None, *given)
    axes = list(zip([_integers(name, x, device) for x in given], lengths, modes, strict=True))
    flat, invalid = zeros((), np.int64, device=device), None
    for x, length, how in axes[::-1] if order == "F" else axes:
        if how != "raise" and length > 0:
            x = x % length if how == "wrap" else clip(x, 0, length - 1)
        elif not is_known_below(x, length):
            invalid = _outside(x, length) if invalid is None else invalid | _outside(x, length)
        flat = flat * length + x
    if invalid is not None and flat.size and invalid.any():
        raise ValueError(f"{name}: an index is out of bounds for shape {tuple(lengths)}")
    return as_scalar(flat)


def unravel_index(indices: ArrayLike, shape: ShapeLike, order: str = "C") -> tuple[ndarray, ...]:
    """An array of indices for each axis of the shape, from flat indices."""
    lengths = _lengths("unravel_index", shape, order)
    flat, size = _integers("unravel_index", indices, None), math.prod(lengths)
    if not lengths and flat.ndim:
        raise ValueError("unravel_index: a 0-d shape has one index, not an array of them")
    if flat.size and not is_known_below(flat, size) and _outside(flat, size).any():
        low, high = int(flat.min()), int(flat.max())
        raise ValueError(
            f"index {low if low < 0 else high} is out of bounds for array with size {size}"
        )
    coordinates = []
    for length in lengths if order == "F" else lengths[::-1]:
        coordinates.append(flat % length)
        flat = flat // length
    return tuple(coordinates if order == "F" else coordinates[::-1])
