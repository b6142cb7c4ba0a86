"""NumPy's text for an array, from a download of only the elements that it shows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import get_printoptions, printoptions, set_printoptions
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._core import as_array, ndarray
from gpuarr._runtime._registry import method
from gpuarr._runtime._typing import ArrayLike

__all__ = [
    "array2string",
    "array_repr",
    "array_str",
    "get_printoptions",
    "printoptions",
    "set_printoptions",
]


def _edges(x: ndarray, count: int) -> NDArray[Any]:
    """A small host array that NumPy summarises to the same text as x."""
    shown = max(count, 1)
    shape: list[int] = []
    strides: list[int] = []
    for length, stride in zip(x.shape, x.strides, strict=True):
        if length > 2 * shown:
            shape += [2, shown]
            strides += [(length - shown) * stride, stride]
        elif length > 1:
            shape.append(length)
            strides.append(stride)
    host = _core.strided(x, shape, strides).to_host().reshape([min(n, 2 * shown) for n in x.shape])
    # One more element in each cut axis stands for all that is left out.
    for axis, length in enumerate(x.shape):
        if length > 2 * shown:
            host = np.take(host, [*range(shown), 0, *range(shown, 2 * shown)], axis)
    return host


def array2string(
    a: ArrayLike, *args: Any, threshold: Any = None, edgeitems: int | None = None, **kwargs: Any
) -> str:
    """The elements as text. Takes the arguments of NumPy's."""
    x, options = as_array(a, "array2string"), get_printoptions()
    threshold = options["threshold"] if threshold is None else threshold
    edgeitems = options["edgeitems"] if edgeitems is None else edgeitems
    if x.size <= threshold or x.size <= 1:
        return np.array2string(
            x.to_host(), *args, threshold=threshold, edgeitems=edgeitems, **kwargs
        )
    return np.array2string(_edges(x, edgeitems), *args, threshold=0, edgeitems=edgeitems, **kwargs)


@method("__str__")
def array_str(
    a: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """The text of str(a)."""
    x = as_array(a, "array_str")
    return (
        str(x.to_host())
        if x.ndim == 0
        else array2string(x, max_line_width, precision, suppress_small)
    )


@method("__repr__")
def array_repr(
    arr: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """The text of repr(arr)."""
    x, options = as_array(arr, "array_repr"), get_printoptions()
    if x.size <= options["threshold"]:
        return np.array_repr(x.to_host(), max_line_width, precision, suppress_small)
    opening = "array("
    text = (
        opening
        + array2string(x, max_line_width, precision, suppress_small, ", ", opening, suffix=")")
        + ","
    )
    implied = x.dtype in (np.dtype(bool), np.dtype(int), np.dtype(float), np.dtype(complex))
    extras = f"shape={x.shape})" if implied else f"shape={x.shape}, dtype={x.dtype})"
    fits = len(text.rpartition("\n")[2]) + len(extras) < (max_line_width or options["linewidth"])
    return text + (" " if fits else "\n" + " " * len(opening)) + extras


@method("__format__")
def _format(x: ndarray, specification: str) -> str:
    if x.ndim == 0:
        return format(x.to_host()[()], specification)
    if specification:
        raise TypeError(
            f"only a 0-d array takes a format such as {specification!r}, not shape {x.shape}"
        )
    return str(x)
