"""Running combinations, and packing the elements that a mask selects."""

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

import gpuarr as ga
from gpuarr import _core
from gpuarr._array._creation import counting
from gpuarr._array._transfer import deliver, operands
from gpuarr._core import as_array, ndarray, ufunc
from gpuarr._runtime._claims import updates
from gpuarr._runtime._registry import hook, method

__all__ = [
    "argwhere",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "flatnonzero",
    "nonzero",
]


def places(shape: tuple[int, ...], device: Any) -> ndarray:
    """Each element's number in C order, as pending int64."""
    steps = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return _core.positions(shape, 0, steps, device)


def _single(out: Any) -> Any:
    out = out[0] if isinstance(out, tuple) and len(out) == 1 else out
    return None if out is Ellipsis else out


def _scan(op: ufunc, x: ndarray, axis: int | None, restarts: ndarray | None = None) -> ndarray:
    """x has the result's dtype. An axis of None is all of them, in C order."""
    if op is ga.power and x.dtype.kind == "i" and axis is not None:
        is_exponent = counting(x.shape[axis], x.device, x.ndim - 1 - axis) > 0
        # The call raises if an exponent is negative.
        op(x, ga.where(is_exponent if restarts is None else is_exponent & ~restarts, x, 0))
    result: ndarray = _core.scan(op, x, -1 if axis is None else axis, restarts)
    return result


@updates("out")
def _cumulate(name: str, op: ufunc, a: Any, axis: Any, dtype: Any, out: Any) -> ndarray:
    x = as_array(a, name)
    x = x.astype(_core.reduction_dtype(op, x, dtype, out), copy=False)
    if axis is not None:
        axis = normalize_axis_index(operator.index(axis), x.ndim or 1)
    result = _scan(op, x, axis if x.ndim else None)
    if x.ndim != 1 and (axis is None or x.ndim == 0):
        result = result.reshape(-1)
    return deliver(name, result, out, "unsafe")


@method("cumsum")
def cumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> ndarray:
    """The running sum along an axis, or of the flattened array."""
    return _cumulate("cumsum", ga.add, a, axis, dtype, out)


@method("cumprod")
def cumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> ndarray:
    """The running product along an axis, or of the flattened array."""
    return _cumulate("cumprod", ga.multiply, a, axis, dtype, out)


@updates("out")
def _cumulative(
    name: str, op: ufunc, a: Any, axis: Any, dtype: Any, out: Any, include_initial: bool
) -> ndarray:
    x = as_array(a, name)
    if axis is None and x.ndim > 1:
        raise ValueError(f"{name} of an array of shape {x.shape} needs axis=")
    axis = 0 if axis is None else axis
    if not include_initial:
        return _cumulate(name, op, x, axis, dtype, out)
    later = _cumulate(name, op, x, axis, _core.reduction_dtype(op, x, dtype, out), None)
    shape = list(later.shape)
    shape[axis] = 1
    initial = ga.full(shape, op.identity, later.dtype, device=x.device)
    return deliver(name, ga.concatenate([initial, later], axis), out, "unsafe")


def cumulative_sum(
    x: Any,
    /,
    *,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    include_initial: bool = False,
) -> ndarray:
    """The running sum along an axis, after a leading zero if `include_initial`."""
    return _cumulative("cumulative_sum", ga.add, x, axis, dtype, out, include_initial)


def cumulative_prod(
    x: Any,
    /,
    *,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    include_initial: bool = False,
) -> ndarray:
    """The running product along an axis, after a leading one if `include_initial`."""
    return _cumulative("cumulative_prod", ga.multiply, x, axis, dtype, out, include_initial)


def _along_one_axis(
    name: str, op: ufunc, array: Any, axis: Any, dtype: Any, out: Any
) -> tuple[ndarray, int]:
    """The operand in the result's dtype, and the axis counted from the front."""
    x = as_array(array, name)
    if op.nin != 2 or op.nout != 1:
        raise ValueError(f"{name} needs a ufunc of two inputs and one output, not {op.__name__}")
    if x.ndim == 0:
        normalize_axis_index(axis or 0, 1)
        raise TypeError(f"cannot {name} on a scalar")
    axes = range(x.ndim) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    if len(axes) != 1:
        raise ValueError(f"{name} takes one axis, not axis={axis} of shape {x.shape}")
    axis = normalize_axis_index(operator.index(axes[0]), x.ndim)
    return x.astype(_core.reduction_dtype(op, x, dtype, out), copy=False), axis


@method("accumulate", ufunc)
@updates("out")
def _accumulate(op: ufunc, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    """The running combination of the elements along an axis."""
    out = _single(out)
    x, axis = _along_one_axis("accumulate", op, array, axis, dtype, out)
    return deliver("accumulate", _scan(op, x, axis), out, "unsafe")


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
        starts = ga.asarray(starts, device=x.device)
    return as_array(starts, "reduceat", x), rising


@method("reduceat", ufunc)
@updates("out")
def _reduceat(
    op: ufunc, array: Any, indices: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> ndarray:
    """Reduce each slice from one index up to the next, and the last up to the end."""
    out = _single(out)
    x, axis = _along_one_axis("reduceat", op, array, axis, dtype, out)
    starts, rising = _slice_starts(op, indices, x, axis)
    if starts.size == 0 or x.size == 0:
        shape = (*x.shape[:axis], starts.size, *x.shape[axis + 1 :])
        return deliver("reduceat", ga.empty(shape, x.dtype, device=x.device), out, "unsafe")
    stops = ga.concatenate([starts[1:], ga.full(1, x.shape[axis], device=x.device)])
    lengths = ga.maximum(stops - starts, 1)
    if not rising or op is ga.power:
        # Lay the slices end to end: they may overlap, or leave out a negative exponent.
        ends = cumsum(lengths)
        at = counting(ends.item(-1), x.device)
        owner = _core.apply("search_right", ends.dtype, ends, ends.size, at)
        laid_starts = ends - lengths
        shift = _core.apply("fetch", ends.dtype, starts - laid_starts, owner * ends.itemsize)
        x, starts = ga.take(x, at + shift, axis), laid_starts
    restarts = ga.zeros((x.shape[axis],) + (1,) * (x.ndim - 1 - axis), bool, device=x.device)
    _core.scatter(restarts, starts, as_array(True, "reduceat", x), None)
    result = ga.take(_scan(op, x, axis, restarts), starts + lengths - 1, axis)
    return deliver("reduceat", result, out, "unsafe")


@method("outer", ufunc)
def _outer(op: ufunc, A: Any, B: Any, /, **options: Any) -> Any:
    """Apply the ufunc to every pair of an element of A and an element of B."""
    if op.nin != 2:
        raise ValueError(f"outer needs a ufunc of two inputs, not {op.__name__}")
    x, y = operands("outer", A, B)
    return op(x.reshape(x.shape + (1,) * y.ndim) if x.ndim and y.ndim else x, y, **options)


def select(mask: ndarray, values: ndarray) -> ndarray:
    """The values at which the mask holds, in C order. They broadcast to it. Waits for the count."""
    mask = mask.astype(bool, copy=False)
    selected: ndarray = _core.select(mask, values, _core.count_true(mask))
    return selected


def flatnonzero(a: Any) -> ndarray:
    """The indices of the nonzero elements in the flattened array."""
    x = as_array(a, "flatnonzero")
    return select(x if x.dtype == bool else x != 0, places(x.shape, x.device))


@hook
@method("nonzero")
def nonzero(a: Any) -> tuple[ndarray, ...]:
    """The indices of the nonzero elements: a vector for each axis."""
    x = as_array(a, "nonzero")
    if x.ndim == 0:
        raise ValueError("nonzero needs at least one dimension: use atleast_1d(x).nonzero()")
    rest, later = flatnonzero(x), []
    for length in x.shape[:0:-1]:
        quotient = rest // length
        later.append(rest - quotient * length)
        rest = quotient
    return (rest, *reversed(later))


def argwhere(a: Any) -> ndarray:
    """The indices of the nonzero elements: a row for each element."""
    x = as_array(a, "argwhere")
    if x.ndim == 0:
        return ga.empty((int(bool(x)), 0), np.intp, device=x.device)
    return ga.stack(nonzero(x), axis=1)


def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> ndarray:
    """The number of nonzero elements along the axes."""
    x = as_array(a, "count_nonzero")
    count: ndarray = _core.sum(x if x.dtype == bool else x != 0, axis, np.intp, keepdims=keepdims)
    return count
