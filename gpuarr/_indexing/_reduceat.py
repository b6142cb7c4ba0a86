"""ufunc.reduceat: a scan that restarts at each slice, read at the slices' ends."""

from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._creation import counting, full, zeros
from gpuarr._array._joining import concatenate
from gpuarr._array._lookup import fetch_from_vector, places_among
from gpuarr._array._transfer import asarray, deliver
from gpuarr._core import as_array, empty, ndarray, ufunc
from gpuarr._indexing._taking import take
from gpuarr._math._scanning import along_one_axis, cumsum, scan, single_out
from gpuarr._math._ufuncs import maximum, power
from gpuarr._runtime._claims import updates
from gpuarr._runtime._registry import method


def _slice_starts(op: ufunc, indices: Any, x: ndarray, axis: int) -> tuple[ndarray, bool]:
    """The checked indices of reduceat on x's device, and whether they never fall."""
    starts = indices
    if not isinstance(indices, ndarray):
        starts = np.asarray(indices, None if isinstance(indices, np.ndarray) else np.intp)
    if not np.can_cast(starts.dtype, np.intp):
        raise TypeError(f"reduceat: indices must be integers that int64 holds, not {starts.dtype}")
    if starts.ndim != 1:
        raise ValueError(f"reduceat: indices must be a vector, not of shape {starts.shape}")
    # A copy, which no other thread can change between its check and its use.
    starts, length = starts.astype(np.intp), x.shape[axis]
    outside = (starts < 0) | (starts >= length)
    if outside.any():
        raise IndexError(
            f"index {int(starts[outside.argmax()])} out-of-bounds in {op.__name__}.reduceat: "
            f"axis {axis} has size {length}"
        )
    rising = bool((starts[:-1] <= starts[1:]).all())
    if not isinstance(starts, ndarray):
        starts = asarray(starts, device=x.device)
    return as_array(starts, "reduceat", x), rising


@method("reduceat", ufunc)
@updates("out")
def _reduceat(
    op: ufunc, array: Any, indices: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> ndarray:
    """Reduce each slice from one index up to the next, and the last up to the end."""
    out = single_out(out)
    x, axis = along_one_axis("reduceat", op, array, axis, dtype, out)
    starts, rising = _slice_starts(op, indices, x, axis)
    if starts.size == 0 or x.size == 0:
        shape = (*x.shape[:axis], starts.size, *x.shape[axis + 1 :])
        return deliver("reduceat", empty(shape, x.dtype, device=x.device), out, "unsafe")
    stops = concatenate([starts[1:], full(1, x.shape[axis], device=x.device)])
    lengths = maximum(stops - starts, 1)
    if not rising or op is power:
        # Lay the slices end to end: they may overlap, or leave out a negative exponent.
        ends = cumsum(lengths)
        at = counting(ends.item(-1), x.device)
        owner = places_among(ends, at, "right")
        laid_starts = ends - lengths
        shift = fetch_from_vector(starts - laid_starts, owner)
        x, starts = take(x, at + shift, axis), laid_starts
    restarts = zeros((x.shape[axis],) + (1,) * (x.ndim - 1 - axis), bool, device=x.device)
    _core.scatter(restarts, starts, as_array(True, "reduceat", x), None)
    result = take(scan(op, x, axis, restarts), starts + lengths - 1, axis)
    return deliver("reduceat", result, out, "unsafe")
