"""Rank filters: the median, percentiles and any other order statistic of a window."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr._core import empty, ndarray
from gpuarr._runtime._claims import updates
from gpuarr._runtime._typing import ArrayLike, Axes
from gpuarr.ndimage._arguments import (
    OutputLike,
    Shape,
    checked_axes,
    checked_footprint,
    checked_origins,
    checked_output,
    constant_for,
    extended,
    filter_mode,
    per_axis,
    real_image,
    spread,
)
from gpuarr.ndimage._bits import runs_of
from gpuarr.ndimage._extreme_filters import Neighbourhood, extreme_filter
from gpuarr.ndimage._launching import (
    EDGES,
    c_strides,
    dense,
    filtered_by_scipy,
    for_axes,
    integers,
    launch,
    launch_grid,
    on_gpu,
    table_beside,
)
from gpuarr.ndimage._rank_plans import bits_of, key_code, plan_for

__all__ = ["median_filter", "percentile_filter", "rank_filter"]


def _margins(window: Shape, lead: Shape) -> list[tuple[int, int]]:
    return [(before, length - 1 - before) for length, before in zip(window, lead, strict=True)]


def _selected_on_gpu(
    x: ndarray, rank: int, footprint: NDArray[np.bool_], lead: Shape, mode: str, cval: np.generic
) -> ndarray:
    out = empty(x.shape, x.dtype, device=x.device)
    key, code = "u64" if x.itemsize == 8 else "u32", key_code(x.dtype)
    if plan := plan_for(x.shape, footprint.shape, footprint.tobytes(), lead, rank):
        tiling = code + integers(x.ndim, EDGES[mode], bits_of(cval)) + plan.tiling
        kernel = f"rank.{plan.kernel}_{key}"
        launch_grid(kernel, plan.blocks, plan.threads, (out,), (x, tiling, plan.taps))
        return out
    padded, runs = (
        dense(extended(x, _margins(footprint.shape, lead), mode, cval)),
        runs_of(footprint),
    )
    starts = runs[:, :-1] @ c_strides(padded.shape)
    bounds = table_beside(x, np.column_stack([starts, starts + runs[:, -1]]), np.int64)
    fields = (
        integers(x.size, rank, len(runs), x.ndim)
        + for_axes(x.shape)
        + for_axes(c_strides(padded.shape))
    )
    launch(f"rank.bisection_{key}", x.size, (out,), (padded, bounds, code + fields))
    return out


def _selected_on_cpu(
    x: ndarray, rank: int, footprint: NDArray[np.bool_], lead: Shape, mode: str, cval: np.generic
) -> ndarray:
    """SciPy errs at windows that are far longer than the array, and at gaps in one dimension."""
    padded = extended(x, _margins(footprint.shape, lead), mode, cval)
    inner = tuple(
        slice(n // 2, n // 2 + length) for n, length in zip(footprint.shape, x.shape, strict=True)
    )
    if x.ndim == 1 and not footprint.all():
        return filtered_by_scipy("rank_filter", padded[None], rank, footprint=footprint[None])[
            0, *inner
        ]
    return filtered_by_scipy("rank_filter", padded, rank, footprint=footprint)[inner].copy()


def _filtered(
    function: str,
    rank_among: Callable[[int], int],
    input: Any,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
) -> ndarray:
    x = real_image(function, input)
    axes = checked_axes(function, axes, x.ndim)
    footprint = checked_footprint(function, size, footprint, axes, x.ndim)
    origins = checked_origins(function, origin, axes, footprint.shape)
    count = int(np.count_nonzero(footprint))
    rank = rank_among(count)
    if not -count <= rank < count:
        raise RuntimeError(f"{function}: rank {rank} is not within a footprint of {count} elements")
    if rank % count in (0, count - 1):
        if not isinstance(mode, str):
            mode = spread(per_axis(function, "mode", mode, len(axes)), axes, x.ndim, "constant")
        around = Neighbourhood(None, footprint, None, mode, cval, origins, None)
        return extreme_filter(function, "max" if rank % count else "min", x, output, around)
    out = checked_output(function, output, x)
    mode = filter_mode(function, mode)
    if x.size == 0:
        return out.deliver(x.copy())
    lead = tuple(n // 2 + o for n, o in zip(footprint.shape, origins, strict=True))
    x = dense(x)
    select = _selected_on_gpu if on_gpu(x) else _selected_on_cpu
    return out.deliver(select(x, rank % count, footprint, lead, mode, constant_for(x, cval)))


@updates("output")
def rank_filter(
    input: ArrayLike,
    rank: int,
    size: ArrayLike | None = None,
    footprint: ArrayLike | None = None,
    output: OutputLike = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: ArrayLike = 0,
    *,
    axes: Axes | None = None,
) -> ndarray:
    """The element that has this index in each window once it is sorted. -1 gives the largest."""
    rank = operator.index(rank)
    options = (size, footprint, output, mode, cval, origin, axes)
    return _filtered("rank_filter", lambda count: rank, input, *options)


@updates("output")
def median_filter(
    input: ArrayLike,
    size: ArrayLike | None = None,
    footprint: ArrayLike | None = None,
    output: OutputLike = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: ArrayLike = 0,
    *,
    axes: Axes | None = None,
) -> ndarray:
    """The median of each window. Of an even count, it is the higher of the middle two."""
    options = (size, footprint, output, mode, cval, origin, axes)
    return _filtered("median_filter", lambda count: count // 2, input, *options)


@updates("output")
def percentile_filter(
    input: ArrayLike,
    percentile: float,
    size: ArrayLike | None = None,
    footprint: ArrayLike | None = None,
    output: OutputLike = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: ArrayLike = 0,
    *,
    axes: Axes | None = None,
) -> ndarray:
    """The element at this percentile of each window. A negative one counts down from 100."""
    share = float(percentile) + (100 if percentile < 0 else 0)
    if not 0 <= share <= 100:
        raise RuntimeError(f"percentile_filter: percentile lies from -100 to 100, not {percentile}")
    options = (size, footprint, output, mode, cval, origin, axes)
    return _filtered(
        "percentile_filter", lambda count: min(int(count * share / 100), count - 1), input, *options
    )
