"""What NumPy's functions do with a sparse array."""

from __future__ import annotations

from types import FrameType
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuarr._array._transfer import deliver
from gpuarr._core import ndarray, ufuncs
from gpuarr._runtime._callers import module_of
from gpuarr.sparse import _arithmetic
from gpuarr.sparse._assembly import issparse

if TYPE_CHECKING:
    from gpuarr.sparse._array import SparseArray

# fmt: off
_ZERO_PRESERVING = frozenset({
    "absolute", "arcsin", "arcsinh", "arctan", "arctanh", "cbrt", "ceil", "conjugate", "deg2rad",
    "degrees", "expm1", "fabs", "floor", "isinf", "isnan", "log1p", "negative", "positive",
    "rad2deg", "radians", "rint", "sign", "signbit", "sin", "sinh", "sqrt", "square", "tan", "tanh",
    "trunc",
})
# fmt: on

# The method for a sparse left operand, and that for a sparse right one. NumPy's operators arrive
# as these ufuncs, so multiply and power are a sparse matrix's `*` and `**`, as they are in SciPy.
_METHODS = {
    "add": ("__add__", "__radd__"),
    "subtract": ("__sub__", "__rsub__"),
    "multiply": ("__mul__", "__rmul__"),
    "matmul": ("__matmul__", "__rmatmul__"),
    "divide": ("__truediv__", None),
    "power": ("__pow__", None),
    "maximum": ("maximum", "maximum"),
    "minimum": ("minimum", "minimum"),
    "equal": ("__eq__", "__eq__"),
    "not_equal": ("__ne__", "__ne__"),
    "less": ("__lt__", "__gt__"),
    "less_equal": ("__le__", "__ge__"),
    "greater": ("__gt__", "__lt__"),
    "greater_equal": ("__ge__", "__le__"),
}


def _call(name: str, inputs: tuple[Any, ...]) -> Any:
    """The ufunc's result, or None if it has none for these operands."""
    first, last = inputs[0], inputs[-1]
    if name == "square" and first._kind == "matrix":
        return first * first
    if name in _ZERO_PRESERVING:
        return first._of_same_kind(_arithmetic.map_values(ufuncs[name], first))
    forward, reflected = _METHODS.get(name, (None, None))
    if issparse(first):
        return forward and getattr(first, forward)(last)
    return reflected and getattr(last, reflected)(first)


def apply_ufunc(ufunc: Any, how: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name, (out, *_) = ufunc.__name__, options.pop("out", (None,))
    plain = how == "__call__" and not options and (out is None or isinstance(out, ndarray))
    result = _call(name, inputs) if plain else None
    if result is None:
        raise TypeError(
            f"{name}: a sparse array takes only its operators and the ufuncs that keep zeros, "
            "with no options. Apply the function to A.data, or to A.toarray()"
        )
    if out is None or result is NotImplemented:
        return result
    return deliver(name, result.toarray() if issparse(result) else result, out)


def as_numpy(x: SparseArray, dtype: Any, caller: FrameType | None) -> Any:
    """np.asarray(x). As one object, it would be saved or computed with as if it held no data."""
    # SciPy's operators give ours the turn once they find that the operand is one object.
    in_constructor = caller is not None and caller.f_code.co_name == "__init__"
    from_scipy = module_of(caller).startswith("scipy.sparse._") and not in_constructor
    if from_scipy or (dtype is not None and np.dtype(dtype).kind == "O"):
        wrapped = np.empty((), object)
        wrapped[()] = x
        return wrapped
    raise TypeError(
        f"a {type(x).__name__} on {x.device} does not convert to a NumPy array. A.to_host() gives "
        "SciPy's, and A.toarray() a dense one"
    )
