"""cupyx's own functions."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._math._ufuncs import add, maximum, minimum, sqrt
from gpuarr._runtime._typing import DTypeLike, Order, ShapeLike

__all__ = [
    "empty_like_pinned",
    "empty_pinned",
    "errstate",
    "rsqrt",
    "scatter_add",
    "scatter_max",
    "scatter_min",
    "seterr",
    "zeros_like_pinned",
    "zeros_pinned",
]


def scatter_add(a: ndarray, slices: Any, value: Any) -> None:
    """a[slices] += value, where an index that repeats counts each time."""
    add.at(a, slices, value)


def scatter_max(a: ndarray, slices: Any, value: Any) -> None:
    """Raise a[slices] to the values that are greater."""
    maximum.at(a, slices, value)


def scatter_min(a: ndarray, slices: Any, value: Any) -> None:
    """Lower a[slices] to the values that are less."""
    minimum.at(a, slices, value)


def rsqrt(x: Any) -> ndarray:
    """The reciprocal of the square root."""
    return 1 / sqrt(x)


def seterr(*, linalg: str | None = None) -> None:
    """Takes CuPy's choice for failures of linear algebra. gpuarr raises them either way."""
    if linalg not in (None, "ignore", "raise"):
        raise ValueError(f"linalg is 'ignore' or 'raise', not {linalg!r}")


def errstate(*, linalg: str | None = None) -> contextlib.nullcontext[None]:
    """seterr, for a `with` block."""
    seterr(linalg=linalg)
    return contextlib.nullcontext()


def empty_pinned(shape: ShapeLike, dtype: DTypeLike = float, order: Order = "C") -> NDArray[Any]:
    """A NumPy array in pinned memory, which transfers are quickest to reach."""
    return np.from_dlpack(_core.empty(shape, dtype, order, memory="pinned"), device="cpu")


def zeros_pinned(shape: ShapeLike, dtype: DTypeLike = float, order: Order = "C") -> NDArray[Any]:
    """A NumPy array of zeros in pinned memory."""
    pinned = empty_pinned(shape, dtype, order)
    pinned.fill(0)
    return pinned


def _like(a: Any, dtype: Any, order: Order, shape: Any) -> tuple[Any, Any, Order]:
    if order in ("K", "A"):
        order = "F" if a.flags.f_contiguous and not a.flags.c_contiguous else "C"
    return a.shape if shape is None else shape, a.dtype if dtype is None else dtype, order


def empty_like_pinned(
    a: Any, dtype: Any = None, order: Order = "K", subok: None = None, shape: Any = None
) -> NDArray[Any]:
    """A NumPy array in pinned memory, with the shape and dtype of `a`."""
    return empty_pinned(*_like(a, dtype, order, shape))


def zeros_like_pinned(
    a: Any, dtype: Any = None, order: Order = "K", subok: None = None, shape: Any = None
) -> NDArray[Any]:
    """A NumPy array of zeros in pinned memory, with the shape and dtype of `a`."""
    return zeros_pinned(*_like(a, dtype, order, shape))
