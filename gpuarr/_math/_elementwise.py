"""Elementwise functions that are composed from ufuncs, and fuse as they do."""

from __future__ import annotations

import builtins
import operator
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._dtypes import is_weak, result_type
from gpuarr._array._transfer import array, deliver, operands
from gpuarr._core import as_array, ndarray, ufuncs, where
from gpuarr._math._ufuncs import absolute, conjugate, equal, isnan, maximum, minimum, rint, subtract
from gpuarr._runtime._registry import method
from gpuarr._runtime._typing import ArrayLike, DeviceLike, DTypeLike, Order

__all__ = [
    "allclose",
    "around",
    "array_equal",
    "astype",
    "clip",
    "copy",
    "isclose",
    "round",
    "where",
]

method("astype")(_core.astype)
method("copy")(_core.copy)


def as_scalar(x: ndarray) -> ndarray:
    """Marks a new 0-d result as standing for NumPy's scalar."""
    x._stands_for_scalar = x.ndim == 0
    return x


def weak_operands(function: str, *objects: Any) -> list[Any]:
    """Like operands(), but Python's numbers and None stay as they are."""
    stays = [obj is None or is_weak(obj) for obj in objects]
    arrays = iter(
        operands(function, *(obj for obj, weak in zip(objects, stays, strict=True) if not weak))
    )
    return [obj if weak else next(arrays) for obj, weak in zip(objects, stays, strict=True)]


def complex_parts(z: ndarray) -> tuple[ndarray, ndarray]:
    """The real and imaginary parts as pending values. Views would evaluate z."""
    return _core.apply("real_part", z.dtype, z), _core.apply("imag_part", z.dtype, z)


def from_parts(real: ndarray, imag: Any) -> ndarray:
    return as_scalar(_core.apply("from_parts", real.dtype, real, imag))


def astype(
    x: ndarray, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike | None = None
) -> ndarray:
    """The array with another dtype."""
    x = as_array(x, "astype")
    return (x if device is None else x.to_device(device)).astype(dtype, copy=copy)


def copy(a: ArrayLike, order: Order | None = "K", subok: bool = False) -> ndarray:
    """A copy on the same device."""
    return array(as_array(a, "copy"), order=order)


@method("conj")
@method("conjugate")
def _conjugate(x: ndarray) -> ndarray:
    """The complex conjugate; a real array is its own."""
    return conjugate(x) if x.dtype.kind == "c" else x


def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
    out: Any = None,
    *,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    **kwargs: Any,
) -> ndarray:
    """Limit the values to an interval. A bound of None is no bound."""
    # Floats between two of Python's numbers need none of the rules below.
    if (
        type(a) is ndarray
        and {type(a_min), type(a_max)} <= {int, float}
        and min is max is None
        and not kwargs
        and a.dtype.kind == "f"
    ):
        return minimum(maximum(a, a_min), a_max, out=out)
    if (min is not None or max is not None) and (a_min is not None or a_max is not None):
        raise ValueError("clip takes min and max, or a_min and a_max, not both")
    x, low, high = weak_operands(
        "clip", a, min if a_min is None else a_min, max if a_max is None else a_max
    )
    x = as_array(
        x, "clip", next((bound for bound in (low, high) if isinstance(bound, ndarray)), None)
    )
    if x.dtype.kind in "iu":
        limits = np.iinfo(x.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if low is None and high is None:
        return maximum(x, x, out=out, **kwargs)
    if low is None or high is None:
        return (minimum if low is None else maximum)(
            x, high if low is None else low, out=out, **kwargs
        )
    dtype = kwargs.get("dtype") or result_type(x, low, high)
    raised = maximum(x, low, dtype=dtype, casting=kwargs.get("casting", "same_kind"))
    return minimum(raised, high, out=out, **kwargs)


@method("clip")
def _clip(x: ndarray, min: Any = None, max: Any = None, out: Any = None, **kwargs: Any) -> ndarray:
    """Limit the values to an interval."""
    return clip(x, min, max, out, **kwargs)


def _rounded(x: ndarray, decimals: int) -> ndarray:
    if x.dtype.kind == "c":
        real, imag = complex_parts(x)
        return from_parts(_rounded(real, decimals), _rounded(imag, decimals))
    if x.dtype.kind in "iu" and decimals >= 0:
        return as_scalar(x.copy("K"))
    if decimals == 0:
        return rint(x)
    if x.dtype == bool:
        raise TypeError("cannot round bools to decimals")
    scale = 10.0 ** abs(decimals) if abs(decimals) < 309 else np.inf
    rounded = rint(x * scale) / scale if decimals > 0 else rint(x / scale) * scale
    return rounded.astype(x.dtype, copy=False)


@method("round")
def round(a: ArrayLike, decimals: int = 0, out: ndarray | None = None) -> ndarray:
    """Round to a number of decimals, with ties to even."""
    return deliver("round", _rounded(as_array(a, "round"), operator.index(decimals)), out)


around = round


@method("__round__")
def _round(x: ndarray, ndigits: int | None = None) -> Any:
    if x.ndim:
        raise TypeError(f"round() takes a 0-d array, not shape {x.shape}: use gpuarr.round()")
    if ndigits is None or x._stands_for_number:
        return builtins.round(x.item(), ndigits)
    return round(x, ndigits)


def isclose(
    a: ArrayLike, b: ArrayLike, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False
) -> ndarray:
    """Where |a - b| <= atol + rtol * |b|."""
    x, y, rtol, atol = weak_operands("isclose", a, b, rtol, atol)
    y = y * 1.0 if is_weak(y) and result_type(y).kind != "c" else y
    if isinstance(y, ndarray) and y.dtype.kind not in "fc":
        y = y.astype(result_type(y, 1.0))

    def test(name: str, value: Any) -> Any:
        return (ufuncs[name] if isinstance(value, ndarray) else getattr(np, name))(value)

    close = (absolute(subtract(x, y)) <= atol + rtol * abs(y)) & test("isfinite", y) | equal(x, y)
    return close | (test("isnan", x) & test("isnan", y)) if equal_nan else close


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False
) -> bool:
    """Whether isclose holds everywhere. Waits for the answer."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Whether shapes and elements are equal. Waits for the answer."""
    if a1 is None or a2 is None:
        return a1 is a2
    x, y = operands("array_equal", a1, a2)
    if x.shape != y.shape:
        return False
    return bool(((x == y) | (isnan(x) & isnan(y)) if equal_nan else x == y).all())
