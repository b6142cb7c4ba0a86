"""Grey erosion and dilation, and what is composed of the two."""

import operator
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from gpuarr._core import ndarray
from gpuarr._math._ufuncs import add, bitwise_xor, subtract
from gpuarr.ndimage import _arguments as check
from gpuarr.ndimage._extreme_filters import Neighbourhood, extreme_filter, warn_of_unused_size
from gpuarr.ndimage._passes import stored_as

__all__ = [
    "black_tophat",
    "grey_closing",
    "grey_dilation",
    "grey_erosion",
    "grey_opening",
    "morphological_gradient",
    "morphological_laplace",
    "white_tophat",
]


class Operation(Protocol):
    def __call__(
        self,
        input: Any,
        size: Any = None,
        footprint: Any = None,
        structure: Any = None,
        output: Any = None,
        mode: Any = "reflect",
        cval: float = 0.0,
        origin: Any = 0,
        *,
        axes: Any = None,
    ) -> ndarray: ...


class _Element:
    """A structuring element with its boundary mode, on behalf of one function."""

    def __init__(self, function: str, around: Neighbourhood) -> None:
        if around.size is None and around.footprint is None and around.structure is None:
            raise ValueError(f"{function} needs a size, a footprint or a structure")
        footprint, structure = (
            None if a is None else check.on_host(a) for a in (around.footprint, around.structure)
        )
        self.function = function
        self.around = around._replace(footprint=footprint, structure=structure)

    def erode(self, x: ndarray, dtype: Any = None) -> ndarray:
        return extreme_filter(self.function, "min", x, dtype, self.around)

    def dilate(self, x: ndarray, dtype: Any = None) -> ndarray:
        """The maximum over the element reversed along every axis."""
        function, around = self.function, self.around
        count = len(check.checked_axes(function, around.axes, x.ndim))
        footprint, structure = (
            None if a is None else np.flip(a) for a in (around.footprint, around.structure)
        )
        size = next((a.shape for a in (footprint, structure) if a is not None), around.size)
        lengths = map(operator.index, check.per_axis(function, "size", size, count))
        given = check.per_axis(function, "origin", around.origin, count)
        origins = list(map(check.mirrored_origin, given, lengths))
        mirrored = around._replace(footprint=footprint, structure=structure, origin=origins)
        return extreme_filter(function, "max", x, dtype, mirrored)


def _with_scipys_signature(
    compute: Callable[[ndarray, _Element, check.Output], ndarray],
) -> Operation:
    function = compute.__name__

    def operation(
        input: Any,
        size: Any = None,
        footprint: Any = None,
        structure: Any = None,
        output: Any = None,
        mode: Any = "reflect",
        cval: float = 0.0,
        origin: Any = 0,
        *,
        axes: Any = None,
    ) -> ndarray:
        warn_of_unused_size(size, footprint, 2)
        around = Neighbourhood(size, footprint, structure, mode, cval, origin, axes)
        element = _Element(function, around)
        x = check.real_image(function, input)
        if function.startswith("morphological") and check.names_dtype(output):
            output = None  # SciPy ignores it there
        out = check.checked_output(function, output, x)
        return out.deliver(compute(x, element, out))

    operation.__name__ = operation.__qualname__ = function
    operation.__doc__ = compute.__doc__
    return operation


def _difference(a: ndarray, b: ndarray, out: ndarray) -> ndarray:
    return (bitwise_xor if a.dtype == b.dtype == np.bool_ else subtract)(a, b, out=out)


@_with_scipys_signature
def grey_erosion(x: ndarray, element: _Element, out: check.Output) -> ndarray:
    """The least of each element's neighbours, each less its height in the structure."""
    return element.erode(x, out.dtype)


@_with_scipys_signature
def grey_dilation(x: ndarray, element: _Element, out: check.Output) -> ndarray:
    """The greatest of each element's neighbours, each plus its height in the reversed structure."""
    return element.dilate(x, out.dtype)


@_with_scipys_signature
def grey_opening(x: ndarray, element: _Element, out: check.Output) -> ndarray:
    """An erosion and then a dilation, which removes bright details."""
    return element.dilate(element.erode(x, stored_as(x.dtype)), out.dtype)


@_with_scipys_signature
def grey_closing(x: ndarray, element: _Element, out: check.Output) -> ndarray:
    """A dilation and then an erosion, which removes dark details."""
    return element.erode(element.dilate(x, stored_as(x.dtype)), out.dtype)


@_with_scipys_signature
def white_tophat(x: ndarray, element: _Element, out: check.Output) -> ndarray:
    """The image less its opening: the bright details."""
    opened = element.dilate(element.erode(x, stored_as(x.dtype)), out.dtype)
    return _difference(x, opened, opened)


@_with_scipys_signature
def black_tophat(x: ndarray, element: _Element, out: check.Output) -> ndarray:
    """The closing less the image: the dark details."""
    closed = element.erode(element.dilate(x, stored_as(x.dtype)), out.dtype)
    return _difference(closed, x, closed)


@_with_scipys_signature
def morphological_gradient(x: ndarray, element: _Element, out: check.Output) -> ndarray:
    """The dilation less the erosion."""
    eroded = element.erode(x, out.dtype)
    return subtract(element.dilate(x), eroded, out=eroded)


@_with_scipys_signature
def morphological_laplace(x: ndarray, element: _Element, out: check.Output) -> ndarray:
    """The dilation plus the erosion, less twice the image."""
    total = element.erode(x, out.dtype)
    add(element.dilate(x), total, out=total)
    return subtract(subtract(total, x, out=total), x, out=total)
