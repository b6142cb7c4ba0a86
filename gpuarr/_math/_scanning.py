"""Running combinations, and the ufunc methods accumulate and outer."""

from __future__ import annotations

import operator
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from gpuarr import _core
from gpuarr._array._creation import counting, full
from gpuarr._array._joining import concatenate
from gpuarr._array._transfer import deliver, operands
from gpuarr._array._views import ndim
from gpuarr._core import as_array, ndarray, ufunc, where
from gpuarr._math._elementwise import weak_operands
from gpuarr._math._ufuncs import add, multiply, power
from gpuarr._runtime._claims import updates
from gpuarr._runtime._numpy_version import SINCE_NUMPY_2_6
from gpuarr._runtime._registry import method
from gpuarr._runtime._typing import ArrayLike, Axis, DTypeLike

__all__ = [
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
]


def single_out(out: Any) -> Any:
    out = out[0] if isinstance(out, tuple) and len(out) == 1 else out
    return None if out is Ellipsis else out


def scan(op: ufunc, x: ndarray, axis: int | None, restarts: ndarray | None = None) -> ndarray:
    """x has the result's dtype. An axis of None is all of them, in C order."""
    if op is power and x.dtype.kind == "i" and axis is not None:
        is_exponent = counting(x.shape[axis], x.device, x.ndim - 1 - axis) > 0
        # The call raises if an exponent is negative.
        op(x, where(is_exponent if restarts is None else is_exponent & ~restarts, x, 0))
    result: ndarray = _core.scan(op, x, -1 if axis is None else axis, restarts)
    return result


@updates("out")
def _cumulate(name: str, op: ufunc, a: Any, axis: Any, dtype: Any, out: Any) -> ndarray:
    x = as_array(a, name)
    x = x.astype(_core.reduction_dtype(op, x, dtype, out), copy=False)
    if axis is not None:
        axis = normalize_axis_index(operator.index(axis), x.ndim or 1)
    result = scan(op, x, axis if x.ndim else None)
    if x.ndim != 1 and (axis is None or x.ndim == 0):
        result = result.reshape(-1)
    return deliver(name, result, out, "unsafe")


@method("cumsum")
def cumsum(
    a: ArrayLike,
    axis: Axis | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The running sum along an axis, or of the flattened array."""
    return _cumulate("cumsum", add, a, axis, dtype, out)


@method("cumprod")
def cumprod(
    a: ArrayLike,
    axis: Axis | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
) -> ndarray:
    """The running product along an axis, or of the flattened array."""
    return _cumulate("cumprod", multiply, a, axis, dtype, out)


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
    initial = full(shape, op.identity, later.dtype, device=x.device)
    return deliver(name, concatenate([initial, later], axis), out, "unsafe")


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: Axis | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    include_initial: bool = False,
) -> ndarray:
    """The running sum along an axis, after a leading zero if `include_initial`."""
    return _cumulative("cumulative_sum", add, x, axis, dtype, out, include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: Axis | None = None,
    dtype: DTypeLike | None = None,
    out: ndarray | None = None,
    include_initial: bool = False,
) -> ndarray:
    """The running product along an axis, after a leading one if `include_initial`."""
    return _cumulative("cumulative_prod", multiply, x, axis, dtype, out, include_initial)


def along_one_axis(
    name: str, op: ufunc, array: Any, axis: Any, dtype: Any, out: Any
) -> tuple[ndarray, int]:
    """The operand in the result's dtype, and the axis counted from the front."""
    x = as_array(array, name)
    if op.nin != 2 or op.nout != 1:
        kind = TypeError if op.nin == 2 and SINCE_NUMPY_2_6 else ValueError
        raise kind(f"{name} needs a ufunc of two inputs and one output, not {op.__name__}")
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
    out = single_out(out)
    x, axis = along_one_axis("accumulate", op, array, axis, dtype, out)
    return deliver("accumulate", scan(op, x, axis), out, "unsafe")


@method("outer", ufunc)
def _outer(op: ufunc, A: Any, B: Any, /, **options: Any) -> Any:
    """Apply the ufunc to every pair of an element of A and an element of B."""
    if op.nin != 2:
        raise ValueError(f"outer needs a ufunc of two inputs, not {op.__name__}")
    x, y = (weak_operands if SINCE_NUMPY_2_6 else operands)("outer", A, B)
    return op(x.reshape(x.shape + (1,) * y.ndim) if ndim(x) and ndim(y) else x, y, **options)
