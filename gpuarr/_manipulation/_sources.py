"""Arrays from iterators, buffers and text, and conversions with a condition."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr._array._creation import device_for
from gpuarr._array._transfer import asarray, to_device
from gpuarr._core import ndarray
from gpuarr._math._ufuncs import isfinite
from gpuarr._runtime._typing import ArrayLike, DTypeLike, Order

__all__ = ["asarray_chkfinite", "frombuffer", "fromiter", "fromstring", "require"]

_REQUIREMENTS = {
    "C": ("C_CONTIGUOUS", "CONTIGUOUS"),
    "F": ("F_CONTIGUOUS", "FORTRAN"),
    "A": ("ALIGNED",),
    "W": ("WRITEABLE",),
    "O": ("OWNDATA",),
    "E": ("ENSUREARRAY",),
}


def fromiter(
    iter: Any, dtype: DTypeLike, count: int = -1, *, like: ndarray | None = None
) -> ndarray:
    """Upload the numbers that an iterable gives."""
    return asarray(np.fromiter(iter, dtype, count), dtype, like=like)


def frombuffer(
    buffer: Any,
    dtype: DTypeLike | None = float,
    count: int = -1,
    offset: int = 0,
    *,
    like: ndarray | None = None,
) -> ndarray:
    """Upload a buffer's bytes as a vector.

    It is a copy, and read-only so that a write meant for the buffer cannot be lost in silence.
    """
    x = to_device(np.frombuffer(buffer, dtype, count, offset), device_for(None, like))
    x._read_only = True
    return x


def fromstring(
    string: Any,
    dtype: DTypeLike | None = float,
    count: int = -1,
    *,
    sep: str,
    like: ndarray | None = None,
) -> ndarray:
    """Upload the numbers in a text, between which `sep` stands."""
    return asarray(np.fromstring(string, dtype, count, sep=sep), dtype, like=like)


def asarray_chkfinite(
    a: ArrayLike, dtype: DTypeLike | None = None, order: Order | None = None
) -> ndarray:
    """asarray(), but a ValueError for an infinity or a NaN. Waits for the answer."""
    x = asarray(a, dtype, order)
    if x.dtype.kind in "fc" and not isfinite(x).all():
        raise ValueError("array must not contain infs or NaNs")
    return x


def require(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    requirements: Any = None,
    *,
    like: ndarray | None = None,
) -> ndarray:
    """The array itself if it has the dtype and the flags, and otherwise a copy that has."""
    letters = {name: letter for letter, names in _REQUIREMENTS.items() for name in (letter, *names)}
    wanted = {letters[name.upper()] for name in requirements or ()} - {"E"}
    if wanted >= {"C", "F"}:
        raise ValueError("require: an array cannot be asked for both 'C' and 'F' order")
    order: Order = "F" if "F" in wanted else "C" if "C" in wanted else "A" if requirements else "K"
    x = asarray(a, dtype, "K" if order == "A" else order, like=like)
    return x if all(x.flags[letter] for letter in wanted) else x.copy(order)
