"""Python's operators between an array and an object that is no number, list or array."""

import datetime
import math
import numbers
import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuarr._array._creation import full_like
from gpuarr._array._elements import host_scalar
from gpuarr._array._transfer import is_device_sparse
from gpuarr._core import matmul, ndarray, ufuncs
from gpuarr._math._elementwise import as_scalar
from gpuarr._runtime._registry import hook
from gpuarr._sharing._cuda_array import adopted

# For each ufunc, its operator and the method that Python tries on the right operand.
_OPERATORS: dict[str, tuple[Any, str]] = {
    "add": (operator.add, "__radd__"),
    "subtract": (operator.sub, "__rsub__"),
    "multiply": (operator.mul, "__rmul__"),
    "divide": (operator.truediv, "__rtruediv__"),
    "floor_divide": (operator.floordiv, "__rfloordiv__"),
    "remainder": (operator.mod, "__rmod__"),
    "divmod": (divmod, "__rdivmod__"),
    "power": (operator.pow, "__rpow__"),
    "matmul": (operator.matmul, "__rmatmul__"),
    "left_shift": (operator.lshift, "__rlshift__"),
    "right_shift": (operator.rshift, "__rrshift__"),
    "bitwise_and": (operator.and_, "__rand__"),
    "bitwise_or": (operator.or_, "__ror__"),
    "bitwise_xor": (operator.xor, "__rxor__"),
    "equal": (operator.eq, "__eq__"),
    "not_equal": (operator.ne, "__ne__"),
    "less": (operator.lt, "__gt__"),
    "less_equal": (operator.le, "__ge__"),
    "greater": (operator.gt, "__lt__"),
    "greater_equal": (operator.ge, "__le__"),
}
_EQUALITIES = ("equal", "not_equal")
_COMPARISONS = (*_EQUALITIES, "less", "less_equal", "greater", "greater_equal")
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")


class Polynomial:
    """The base of poly1d, by which the layers beneath it know one."""

    coeffs: ndarray

    def _gpuarr_array(self) -> ndarray:
        return self.coeffs


def _function(name: str) -> Any:
    return matmul if name == "matmul" else ufuncs[name]


@hook
def host_operator(name: str, a: Any, b: Any) -> Any:
    """The operator on scalars whose result no array could hold. It downloads their values."""
    return _OPERATORS[name][0](host_scalar(a), host_scalar(b))


def _is_array_like(obj: Any) -> bool:
    if isinstance(obj, str | bytes | type | np.generic):
        return False
    return isinstance(obj, Sequence) or any(hasattr(obj, name) for name in _ARRAY_PROTOCOLS)


def _is_exact_number(obj: Any) -> bool:
    decimal = getattr(sys.modules.get("decimal"), "Decimal", ())
    return isinstance(obj, (numbers.Rational, decimal))


def _neighbours(value: Any, dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """The nearest numbers at or below, and at or above, that compare exactly with the dtype."""
    if value != value:
        return math.nan, math.nan
    if dtype.kind in "biu":
        value = min(max(value, -(2**64)), 2**64)
        return math.floor(value), math.ceil(value)
    if abs(value) > sys.float_info.max:
        nearest = math.inf if value > 0 else -math.inf
    else:
        nearest = float(value)
    below = nearest if nearest <= value else math.nextafter(nearest, -math.inf)
    above = nearest if nearest >= value else math.nextafter(nearest, math.inf)
    return np.float64(below), np.float64(above)


def _filled(x: ndarray, truth: bool) -> ndarray:
    return as_scalar(full_like(x, truth, bool))


def _compare_exactly(name: str, x: ndarray, value: Any) -> ndarray:
    """With a Fraction or a Decimal, which a float would round."""
    if x.dtype.kind == "c" and name not in _EQUALITIES:
        raise TypeError(f"{name}: complex numbers have no order beside a {type(value).__name__}")
    below, above = _neighbours(value, x.dtype)
    if name in _EQUALITIES and below != above:
        return _filled(x, name == "not_equal")
    bound = above if name in ("less", "greater_equal") else below
    return _function(name)(x.astype(np.int8) if x.dtype == bool else x, bound)


def _equals_no_number(obj: Any) -> bool:
    equals: Any = type(obj).__eq__
    return all(equals(obj, number) is NotImplemented for number in (0, 0.0, 0j))


def _with_plain_object(name: str, x: ndarray, other: Any) -> Any:
    """NumPy would call the object's methods for each element."""
    if name in _COMPARISONS and _is_exact_number(other):
        return _compare_exactly(name, x, other)
    if name not in _EQUALITIES:
        return NotImplemented
    if isinstance(other, np.datetime64 | np.character) or _equals_no_number(other):
        return _filled(x, name == "not_equal")
    if x.ndim == 0:
        return host_operator(name, x, other)
    raise TypeError(
        f"{name}: gpuarr cannot call the __eq__ of a {type(other).__name__} for each element. "
        "Compare with a number or an array, or download with x.to_host()"
    )


def _refuse_in_place(name: str, other: Any) -> TypeError:
    return TypeError(
        f"{name}: gpuarr cannot update an array in place with a {type(other).__name__}"
    )


@hook
def foreign_operator(name: str, a: Any, b: Any, out: ndarray | None) -> Any:
    """Follows NumPy's rules for whose turn it is. `out` is the target of an in-place operator."""
    x, other = (a, b) if isinstance(a, ndarray) else (b, a)
    options = {} if out is None else {"out": out}
    if isinstance(other, Polynomial):
        # Beside a Python number it is a polynomial, and beside all else its coefficients.
        return (
            NotImplemented
            if x._stands_for_number
            else _function(name)(adopted(a), adopted(b), **options)
        )
    if out is not None and is_device_sparse(other):
        # As with SciPy's, `x += A` binds x to `x + A`, which for `*=` is sparse.
        return NotImplemented
    override = getattr(type(other), "__array_ufunc__", False)
    if override:
        # Its own operator comes first, since libraries test that best.
        reflected = (
            getattr(other, _OPERATORS[name][1], None) if out is None and other is b else None
        )
        answer = NotImplemented if reflected is None else reflected(x)
        return getattr(np, name)(a, b, **options) if answer is NotImplemented else answer
    priority = getattr(other, "__array_priority__", 0)
    if isinstance(priority, int | float) and priority > 0:
        return NotImplemented
    if override is None:
        if out is not None:
            raise _refuse_in_place(name, other)
        return NotImplemented
    if _is_array_like(other) or adopted(other) is not other:
        return _function(name)(a, b, **options)
    if out is not None:
        raise _refuse_in_place(name, other)
    if (
        x.ndim == 0
        and name not in _COMPARISONS
        and isinstance(other, numbers.Number | datetime.timedelta)
    ):
        return host_operator(name, a, b)
    return _with_plain_object(name, x, other)
