"""One pass of a window over an image, with SciPy's rounding.

SciPy computes in float64 and casts each pass to the output's dtype. A cast to an integer cuts off
the fraction, so there the last bit shows, and a pass takes its taps in SciPy's order. It works in
float32 if the result is float32, or if that is exact.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuarr._core import ndarray
from gpuarr._manipulation._rearranging import flip
from gpuarr._math._elementwise import from_parts
from gpuarr._math._sliding import Order, Reducer, Sliding, Weights, slide, sliding
from gpuarr._math._ufuncs import add, maximum, minimum
from gpuarr.ndimage._arguments import Shape
from gpuarr.ndimage._slabs import Margin, filtered_in_slabs, is_too_large

DType = np.dtype[Any]
FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)

# Beyond this length, running totals are quicker than a box's taps.
_LONGEST_BOX = 1500
_UFUNCS = {"sum": add, "min": minimum, "max": maximum}


class Edge(NamedTuple):
    """What lies beyond the image."""

    mode: str
    cval: Any


class AxisFilter(NamedTuple):
    """Weights along one axis, or the length of a box.

    Weights that recur come as the bytes of float64s, so that the plan of their pass can be kept.
    """

    axis: int
    window: Weights | bytes | int
    origin: int
    mode: str


def stored_as(dtype: DType) -> DType:
    """SciPy stores a number in a bool as it would in a byte, and later passes read that byte."""
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype


def along(axis: int, value: int, ndim: int, others: int = 1) -> Shape:
    return (others,) * axis + (value,) + (others,) * (ndim - axis - 1)


def starts_of(window: Shape, origins: Iterable[int]) -> list[int]:
    return [-(length // 2) - origin for length, origin in zip(window, origins, strict=True)]


def _fits_float32(dtype: DType) -> bool:
    return dtype.itemsize <= (4 if dtype.kind == "f" else 2)


def _sums_exactly_in_float32(source: DType, gain: float, edge: Edge) -> bool:
    """For whole weights whose sizes add up to `gain`. A mean then also has the right whole part."""
    cval = edge.cval if edge.mode == "constant" else 0
    return (
        source.kind in "biu"
        and cval % 1 == 0
        and gain * max(256**source.itemsize, abs(cval)) <= 2**24
    )


def _sum_dtype(source: DType, window: Weights | int, edge: Edge, dtype: DType) -> DType:
    if dtype.kind == "f" and _fits_float32(dtype) and _fits_float32(source):
        return FLOAT32
    if isinstance(window, int):
        exact = dtype.kind != "f" and _sums_exactly_in_float32(source, window, edge)
    else:
        exact = (
            isinstance(window, np.ndarray)
            and _sums_exactly_in_float32(source, np.abs(window).sum(), edge)
            and not (window % 1).any()
        )
    return FLOAT32 if exact else FLOAT64


def extreme_dtype(source: DType, edge: Edge, dtype: DType) -> DType:
    """The narrower of the two dtypes that changes no result of a minimum or a maximum."""
    keeps_cval = (
        edge.mode != "constant"
        or dtype == FLOAT32
        or (abs(edge.cval) < 2**24 and edge.cval % 1 == 0)
    )
    return FLOAT32 if _fits_float32(source) and keeps_cval else FLOAT64


def by_parts(
    x: ndarray, edge: Edge, dtype: DType, apply: Callable[[ndarray, Edge, DType], ndarray]
) -> ndarray:
    """A real filter of an image that may be complex, whose two parts then stay apart."""
    if x.dtype.kind != "c":
        return apply(x, Edge(edge.mode, float(edge.cval)), dtype)
    cval, part = complex(edge.cval), np.finfo(dtype).dtype
    real, imag = Edge(edge.mode, cval.real), Edge(edge.mode, cval.imag)
    if edge.mode == "constant" and real != imag:
        return from_parts(apply(x.real, real, part), apply(x.imag, imag, part))
    # As a last axis, both parts take one pass.
    return apply(x[..., None].view(x.real.dtype), real, part).view(dtype)[..., 0]


def _is_long_derivative(weights: Weights) -> bool:
    """Folding such weights gives exactly 0 where the image is flat."""
    if not isinstance(weights, np.ndarray):
        return False
    return weights.size > 3 and weights.flat[0] == -weights.flat[-1]


def _weighted_sum(
    source: DType, weights: Weights, origins: Sequence[int], edge: Edge, dtype: DType, is_1d: bool
) -> Sliding:
    """SciPy's filters along one axis have an order of their own, and skip no weight."""
    work = _sum_dtype(source, weights, edge, dtype)
    order: Order = "quick"
    if is_1d and (work == FLOAT64 or _is_long_derivative(weights)):
        order = "folded"
    elif work == FLOAT64 and dtype.kind != "f":
        order = "exact"
    return sliding(
        source,
        weights,
        starts=starts_of(weights.shape, origins),
        mode=edge.mode,
        cval=edge.cval,
        dtype=dtype,
        work=work,
        order=order,
        negligible=-1.0 if is_1d else 2.0**-52,
    )


def correlated(
    x: ndarray, weights: Weights, origins: Sequence[int], edge: Edge, dtype: DType, is_1d: bool
) -> ndarray:
    """The weights have the image's rank, and either may be complex."""
    if weights.dtype.kind == "c":
        if x.dtype.kind != "c" and np.iscomplexobj(edge.cval):
            raise ValueError("cval cannot be complex when the input is real")
        own = dtype if x.dtype.kind == "c" else np.finfo(dtype).dtype
        a, b = (correlated(x, w, origins, edge, own, is_1d) for w in (weights.real, weights.imag))
        return from_parts(a.real - b.imag, a.imag + b.real) if own == dtype else from_parts(a, b)

    def apply(x: ndarray, edge: Edge, dtype: DType) -> ndarray:
        window = weights if weights.ndim == x.ndim else weights[..., None]
        return _weighted_sum(x.dtype, window, [*origins, 0][: x.ndim], edge, dtype, is_1d)(x)

    return by_parts(x, edge, dtype, apply)


def _from_running_totals(
    x: ndarray, box: AxisFilter, length: int, reducer: Reducer, edge: Edge, work: DType
) -> ndarray:
    """After van Herk: each window is the end of one block, and the start of the next."""
    axis, block = box.axis, length - 1
    before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    blocks = -(-size // block) + 1
    extended = (*before, blocks * block, *after)
    starts = along(axis, -(length // 2) - box.origin, x.ndim, 0)
    padded = slide(
        x, (1,) * x.ndim, starts=starts, shape=extended, mode=edge.mode, cval=edge.cval, dtype=work
    ).reshape(*before, blocks, block, *after)
    ufunc, leading = _UFUNCS[reducer], (slice(None),) * axis
    ends = flip(ufunc.accumulate(flip(padded, axis + 1), axis + 1), axis + 1).reshape(extended)
    beginnings = ufunc.accumulate(padded, axis + 1, out=padded).reshape(extended)
    return ufunc(ends[*leading, :size], beginnings[*leading, block : block + size])


def _box_dtype(source: DType, length: int, reducer: Reducer, edge: Edge, dtype: DType) -> DType:
    if reducer == "sum":
        return _sum_dtype(source, length, edge, dtype)
    return extreme_dtype(source, edge, dtype)


@functools.lru_cache(maxsize=128)
def _planned(
    source: DType,
    ndim: int,
    axis: int,
    window: bytes | int,
    origin: int,
    reducer: Reducer,
    edge: Edge,
    dtype: DType,
) -> Sliding:
    """Planning takes longer than filtering a small image. The sum of a box becomes its mean."""
    origins = along(axis, origin, ndim, 0)
    if isinstance(window, bytes):
        weights = np.frombuffer(window).reshape(along(axis, -1, ndim))
        return _weighted_sum(source, weights, origins, edge, dtype, is_1d=True)
    shape = along(axis, window, ndim)
    return sliding(
        source,
        shape,
        reducer,
        starts=starts_of(shape, origins),
        mode=edge.mode,
        cval=edge.cval,
        dtype=dtype,
        work=_box_dtype(source, window, reducer, edge, dtype),
        divisor=window if reducer == "sum" else 1,
    )


def _filtered(x: ndarray, step: AxisFilter, reducer: Reducer, cval: Any, dtype: DType) -> ndarray:
    axis, window, origin, mode = step
    if not isinstance(window, bytes | int):
        weights = window.reshape(along(axis, window.size, x.ndim))
        origins = along(axis, origin, x.ndim, 0)
        return correlated(x, weights, origins, Edge(mode, cval), dtype, is_1d=True)

    def apply(x: ndarray, edge: Edge, dtype: DType) -> ndarray:
        if isinstance(window, int) and _LONGEST_BOX < window <= x.shape[axis] and x.size:
            work = _box_dtype(x.dtype, window, reducer, edge, dtype)
            total = _from_running_totals(x, step, window, reducer, edge, work)
            return (total / window if reducer == "sum" else total).astype(dtype, "C", copy=False)
        return _planned(x.dtype, x.ndim, axis, window, origin, reducer, edge, dtype)(x)

    return by_parts(x, Edge(mode, cval), dtype, apply)


def in_turn(
    x: ndarray, steps: Sequence[AxisFilter], cval: Any, dtype: DType, reducer: Reducer = "sum"
) -> ndarray:
    """The filters one after another, as a new array of that dtype."""
    for step in steps:
        x = _filtered(x, step, reducer, cval, stored_as(dtype))
    return x.astype(dtype, "C", copy=not steps)


def margins_of(steps: Iterable[AxisFilter], ndim: int) -> list[Margin]:
    """For at most one filter along each axis."""
    margins = [Margin()] * ndim
    for axis, window, origin, mode in steps:
        if isinstance(window, bytes):
            window = np.frombuffer(window)
        length = window if isinstance(window, int) else window.size
        margins[axis] = Margin(length // 2 + abs(origin), mode == "wrap")
    return margins


def separable(
    x: ndarray, steps: Sequence[AxisFilter], cval: Any, dtype: DType, reducer: Reducer = "sum"
) -> ndarray:
    """As `in_turn`, but in slabs if the dtype is far wider than that of x."""
    if len(steps) < 2 or not is_too_large(x, 1, dtype):
        return in_turn(x, steps, cval, dtype, reducer)
    filter = functools.partial(in_turn, steps=steps, cval=cval, dtype=dtype, reducer=reducer)
    return filtered_in_slabs(x, filter, margins_of(steps, x.ndim), 2, dtype)
