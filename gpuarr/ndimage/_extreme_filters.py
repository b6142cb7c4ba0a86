"""Minimum and maximum filters. A NaN spreads to each window that holds it."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuarr._core import ndarray
from gpuarr._math._sliding import Reducer, footprint_weights, slide
from gpuarr._math._ufuncs import maximum, minimum
from gpuarr.ndimage import _arguments as check
from gpuarr.ndimage._linear_filters import box_filter1d, box_steps
from gpuarr.ndimage._passes import (
    FLOAT64,
    AxisFilter,
    DType,
    Edge,
    extreme_dtype,
    separable,
    starts_of,
    stored_as,
)
from gpuarr.ndimage._slabs import Margin, filtered_in_slabs, is_too_large

__all__ = ["maximum_filter", "maximum_filter1d", "minimum_filter", "minimum_filter1d"]

# A box of up to so many taps is quicker in one pass than in one for each axis.
_SMALL_BOX = 27


class Neighbourhood(NamedTuple):
    """The arguments that say which elements a minimum or a maximum is taken over."""

    size: Any
    footprint: Any
    structure: Any
    mode: Any
    cval: Any
    origin: Any
    axes: Any


def warn_of_unused_size(size: Any, footprint: Any, stacklevel: int) -> None:
    if size is not None and footprint is not None:
        warnings.warn("ignoring size because footprint is set", stacklevel=stacklevel + 1)


def _in_dtype_of(x: ndarray, value: Any) -> float:
    with np.errstate(all="ignore"):
        whole = np.float64(value) if x.dtype.kind == "f" else np.float64(value).astype(np.int64)
        return float(whole.astype(stored_as(x.dtype)))


def _over_box(
    x: ndarray, steps: Sequence[AxisFilter], reducer: Reducer, cval: Any, dtype: DType
) -> ndarray:
    """One pass serves where casting the passes between would change nothing."""
    lengths = {step.axis: step.window for step in steps if isinstance(step.window, int)}
    shape = tuple(lengths.get(axis, 1) for axis in range(x.ndim))
    if (
        len({step.mode for step in steps}) != 1
        or math.prod(shape) > _SMALL_BOX
        or dtype != x.dtype
        or cval not in (0, 1)
    ):
        return separable(x, steps, cval, dtype, reducer)
    origins = {step.axis: step.origin for step in steps}
    starts = starts_of(shape, (origins.get(axis, 0) for axis in range(x.ndim)))
    return slide(x, shape, reducer, starts=starts, mode=steps[0].mode, cval=cval)


def _over_footprint(
    x: ndarray,
    footprint: NDArray[np.bool_],
    heights: NDArray[np.float64] | None,
    origins: Sequence[int],
    reducer: Reducer,
    edge: Edge,
    dtype: DType,
) -> ndarray:
    """Heights are added to the taps."""
    starts, work = starts_of(footprint.shape, origins), extreme_dtype(x.dtype, edge, dtype)
    rules: dict[str, Any] = {"mode": edge.mode, "cval": edge.cval}
    if heights is None or not heights[footprint].any():
        return slide(x, footprint, reducer, starts=starts, dtype=dtype, work=work, **rules)
    if x.dtype.kind == "f":
        weights = footprint_weights(footprint, heights, reducer)
        return slide(x, weights, reducer, starts=starts, dtype=dtype, work=work, **rules)

    def filter(part: ndarray) -> ndarray:
        return _with_whole_heights(part, footprint, heights, starts, reducer, edge, dtype)

    arrays = 1 + (FLOAT64.itemsize + work.itemsize) / dtype.itemsize
    if not is_too_large(x, arrays - 1, dtype):
        return filter(x)
    margins = [Margin(length - 1, edge.mode == "wrap") for length in footprint.shape]
    return filtered_in_slabs(x, filter, margins, arrays, dtype)


def _with_whole_heights(
    x: ndarray,
    footprint: NDArray[np.bool_],
    heights: NDArray[np.float64],
    starts: list[int],
    reducer: Reducer,
    edge: Edge,
    dtype: DType,
) -> ndarray:
    """SciPy adds the first height in float64, and the rest in the input's dtype. Those wrap."""
    work = extreme_dtype(x.dtype, edge, dtype)
    rules: dict[str, Any] = {"mode": edge.mode, "cval": edge.cval}
    first = np.argwhere(footprint)[0]
    height = heights[tuple(first)].reshape((1,) * x.ndim)
    leading = slide(x, height, reducer, starts=(first + starts).tolist(), dtype=FLOAT64, **rules)
    footprint = footprint.copy()
    footprint[tuple(first)] = False
    with np.errstate(invalid="ignore"):
        whole = heights.astype(np.int64).astype(f"i{x.itemsize}")
    weights, wraps_as = footprint_weights(footprint, whole, reducer), stored_as(x.dtype)
    rest = slide(
        x, weights, reducer, starts=starts, dtype=work, work=work, wraps_as=wraps_as, **rules
    )
    return (minimum if reducer == "min" else maximum)(leading, rest).astype(dtype)


def extreme_filter(
    function: str, reducer: Reducer, input: Any, output: Any, around: Neighbourhood
) -> ndarray:
    """The structure is subtracted from the taps of a minimum, and added to those of a maximum."""
    size, footprint, structure = around.size, around.footprint, around.structure
    if footprint is not None:
        footprint = check.on_host(footprint, bool)
        if not footprint.any():
            raise ValueError(f"{function}: the footprint must hold at least one element")
    if structure is not None:
        structure = check.on_host(structure, np.float64)
        footprint = np.ones(structure.shape, bool) if footprint is None else footprint
    elif footprint is not None and footprint.all():
        size, footprint = footprint.shape, None
    elif footprint is None and size is None:
        raise RuntimeError(f"{function} needs a size or a footprint")

    x = check.real_image(function, input)
    out = check.checked_output(function, output, x)
    axes = check.checked_axes(function, around.axes, x.ndim)
    if footprint is None:
        steps = box_steps(function, axes, size, around.origin, around.mode)
        return out.deliver(_over_box(x, steps, reducer, around.cval, out.dtype))

    shape = check.window_shape(function, "footprint", footprint.shape, axes, x.ndim)
    origins = check.checked_origins(function, around.origin, axes, shape)
    if structure is not None:
        if structure.shape != footprint.shape:
            raise RuntimeError(
                f"{function}: the structure has shape {structure.shape}, "
                f"and the footprint {footprint.shape}"
            )
        structure = (-structure if reducer == "min" else structure).reshape(shape)
    edge = Edge(check.filter_mode(function, around.mode), _in_dtype_of(x, around.cval))
    footprint, dtype = footprint.reshape(shape), stored_as(out.dtype)
    return out.deliver(_over_footprint(x, footprint, structure, origins, reducer, edge, dtype))


def minimum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> ndarray:
    """The least of the elements in a box of that size, or in the footprint, around each one."""
    warn_of_unused_size(size, footprint, 2)
    around = Neighbourhood(size, footprint, None, mode, cval, origin, axes)
    return extreme_filter("minimum_filter", "min", input, output, around)


def maximum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> ndarray:
    """The greatest of the elements in a box of that size, or in the footprint, around each one."""
    warn_of_unused_size(size, footprint, 2)
    around = Neighbourhood(size, footprint, None, mode, cval, origin, axes)
    return extreme_filter("maximum_filter", "max", input, output, around)


def minimum_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> ndarray:
    """The moving minimum along one axis."""
    x = check.real_image("minimum_filter1d", input)
    return box_filter1d("minimum_filter1d", "min", x, size, axis, output, Edge(mode, cval), origin)


def maximum_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> ndarray:
    """The moving maximum along one axis."""
    x = check.real_image("maximum_filter1d", input)
    return box_filter1d("maximum_filter1d", "max", x, size, axis, output, Edge(mode, cval), origin)
