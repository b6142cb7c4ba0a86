"""Three ways to the nearest zero of each element of a bool array, for the distance transforms."""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._array._creation import counting, flat_indices, full
from gpuarr._array._lookup import fetch_from_vector, flat
from gpuarr._array._scratch import scratch_for, slabs
from gpuarr._core import empty, ndarray, where
from gpuarr._indexing._nonzero import flatnonzero
from gpuarr._indexing._taking import fetch_along_axis
from gpuarr._manipulation._rearranging import flip
from gpuarr._math._ufuncs import maximum, minimum
from gpuarr.ndimage._arguments import Shape
from gpuarr.ndimage._bits import layout_of, to_bits
from gpuarr.ndimage._launching import THREADS, launch, launch_grid

UNREACHED = 2**31 - 1
_LONGEST_AXIS, _BLOCK_THREADS = 2**31 - 64, 512


def axis_indices(x: ndarray) -> list[ndarray]:
    """For each axis its indices, shaped to broadcast with x."""
    return [counting(length, x.device, x.ndim - 1 - axis) for axis, length in enumerate(x.shape)]


def unravelled(places: ndarray, shape: Shape) -> list[ndarray]:
    return [places // math.prod(shape[axis + 1 :]) % length for axis, length in enumerate(shape)]


def _cost_dtype(metric: str) -> type:
    return np.float64 if metric == "scaled" else np.int32


def _along_rows(
    costs: ndarray, x: ndarray, metric: str, spacing: float, nearest: ndarray | None = None
) -> None:
    if max(x.shape) > _LONGEST_AXIS:
        raise ValueError(f"a distance transform takes axes of at most {_LONGEST_AXIS} elements")
    layout, background = layout_of(x.shape), to_bits(x, inverted=True)
    columns = counting(background.shape[-1], x.device).astype(np.int32)
    earlier, later = (
        maximum.accumulate(where(words != 0, columns, -1), -1).astype(np.int32, "C", copy=False)
        for words in (background, background[..., ::-1])
    )
    arguments = (background, earlier, later, layout.fields, spacing)
    launch(f"distance.along_rows_{metric}", 4 * layout.words, (costs, nearest), arguments)


def _across_rows(
    out: ndarray,
    costs: ndarray,
    axis: int,
    metric: str,
    spacing: float,
    nearest: ndarray | None = None,
) -> None:
    length, stride = costs.shape[axis], math.prod(costs.shape[axis + 1 :])
    lines, bands = costs.size // length, -(-length // 32)
    # Blocks take fewer lines where there would be too few of them to fill the GPU.
    width = min(32 if lines >= 64 * _core.gpu_limits(costs)[0] else 8, lines)
    workers = min(bands, _BLOCK_THREADS // width)
    width = min(max(width, THREADS // workers // width * width), lines)
    masks, heads = (empty(lines * bands, np.int32, device=costs.device) for _ in range(2))
    kernel = f"distance.across_rows_{metric}"
    out_stride = stride if out._c_contiguous else out.strides[axis] // out.itemsize
    arguments = (costs, lines, length, stride, out_stride, spacing)
    launch_grid(
        kernel, -(-lines // width), (width, workers), (out, nearest, masks, heads), arguments
    )


def _across_rows_in_place(
    costs: ndarray, axis: int, metric: str, spacing: float, scratch: int
) -> None:
    """The kernel cannot overwrite its input, so it takes a copy of some lines at a time."""
    lines = costs.reshape(math.prod(costs.shape[:axis]), costs.shape[axis], -1)
    outer, length, inner = lines.shape
    # Each band of a line also has a mask and a head.
    share = max(scratch // (length * costs.itemsize + 8 * -(-length // 32)), 1)
    for planes, columns in itertools.product(slabs(outer, share // inner), slabs(inner, share)):
        part = lines[planes.start : planes.stop, :, columns.start : columns.stop]
        _across_rows(part, part.copy(), 1, metric, spacing)


def least_costs(
    x: ndarray, metric: str, spacings: Sequence[float], buffers: Sequence[ndarray] = ()
) -> ndarray:
    """On a GPU, each element's cost from its nearest zero, in linear time.

    kernels/ndimage/distance.cu has the metrics. With no zero, a cost is UNREACHED or infinite.
    Given two `buffers`, the passes alternate between them and end in the first.
    """
    scratch = scratch_for(x)
    if not buffers:
        count = 2 if 2 * x.size * np.dtype(_cost_dtype(metric)).itemsize <= scratch else 1
        buffers = [empty(x.shape, _cost_dtype(metric), device=x.device) for _ in range(count)]
    _along_rows(buffers[(x.ndim - 1) % len(buffers)], x, metric, spacings[-1])
    for axis in reversed(range(x.ndim - 1)):
        if len(buffers) == 1:
            _across_rows_in_place(buffers[0], axis, metric, spacings[axis], scratch)
        else:
            _across_rows(buffers[axis % 2], buffers[1 - axis % 2], axis, metric, spacings[axis])
    return buffers[0]


def nearest_zeros(
    x: ndarray, metric: str, spacings: Sequence[float]
) -> tuple[ndarray, list[ndarray]]:
    """As least_costs, and the zero's indices. Ties go to the least on the first axis, and so on."""
    costs = x
    indices: list[ndarray] = []
    for axis in reversed(range(x.ndim)):
        nearest = empty(x.shape, np.int32, device=x.device)
        earlier, costs = costs, empty(x.shape, _cost_dtype(metric), device=x.device)
        if axis == x.ndim - 1:
            _along_rows(costs, x, metric, spacings[axis], nearest)
        else:
            _across_rows(costs, earlier, axis, metric, spacings[axis], nearest)
        sites = nearest.astype(np.intp)
        indices = [nearest, *(fetch_along_axis(later, sites, axis) for later in indices)]
    return costs, indices


def _overlap(shape: Shape, offset: Any) -> tuple[Any, Any]:
    """Slices of the elements that have a neighbour at this offset, and of those neighbours."""
    spans = [(max(-o, 0), max(n - max(o, 0), 0), o) for n, o in zip(shape, offset, strict=True)]
    spans = [(start, max(start, end), o) for start, end, o in spans]
    return tuple(slice(a, b) for a, b, _ in spans), tuple(slice(a + o, b + o) for a, b, o in spans)


def _swept(start: ndarray, offsets: NDArray[Any]) -> ndarray:
    """What a raster scan leaves, in which each element takes the least of its neighbours plus 1.

    Steps of 1, 2, 4 and so on along each offset cover any straight path in a few passes.
    """
    steps = start.copy()
    while True:
        earlier = steps.copy()
        for offset in offsets:
            longest = min(n for n, o in zip(start.shape, offset, strict=True) if o)
            for power in range((longest - 1).bit_length()):
                own, others = _overlap(start.shape, offset << power)
                steps[own] = minimum(steps[own] - (1 << power), steps[others]) + (1 << power)
        if not (steps != earlier).any():
            return steps


def _origins(start: ndarray, steps: ndarray, offsets: NDArray[Any]) -> ndarray:
    """The flat index of the element from which a scan's first best path leads to each one."""
    places = flat_indices(start.shape, start.device)
    parents = places.copy()
    for offset in offsets[::-1]:
        own, others = _overlap(start.shape, offset)
        leads = (steps[own] < start[own]) & (steps[own] - 1 == steps[others])
        parents[own] = where(leads, places[others], parents[own])
    for _ in range(start.size.bit_length()):
        parents = fetch_from_vector(flat(parents), parents)
    return parents


def by_chamfer(
    x: ndarray, structure: NDArray[np.bool_], wants_indices: bool
) -> tuple[ndarray, list[ndarray]]:
    """The steps to a zero by SciPy's two raster scans, for any structure and with its ties."""
    offsets = np.argwhere(structure)[: np.count_nonzero(structure.flat[: structure.size // 2])] - 1
    steps = where(x, np.int32(UNREACHED), np.int32(0))
    sources = flat_indices(x.shape, x.device)
    for direction in (1, -1):
        start, steps = steps, _swept(steps, direction * offsets)
        if wants_indices:
            sources = fetch_from_vector(flat(sources), _origins(start, steps, direction * offsets))
    return steps, unravelled(sources, x.shape) if wants_indices else []


def by_comparison(x: ndarray, metric: str, spacings: Sequence[float]) -> list[ndarray]:
    """The indices of the last of the nearest zeros, from the distance to each that borders on x."""
    beside = x
    for axis in range(x.ndim):
        own, others = _overlap(x.shape, np.eye(x.ndim, dtype=int)[axis])
        grown = beside.copy()
        grown[own] |= beside[others]
        grown[others] |= beside[own]
        beside = grown
    border = flip(flatnonzero(beside & ~x))
    nearest = full(x.shape, 0, np.intp, device=x.device)
    if border.size:
        pairs = zip(axis_indices(x), unravelled(border, x.shape), strict=True)
        gaps = [abs(own[..., None] - theirs.copy()) for own, theirs in pairs]
        if metric == "euclidean":
            gaps = [(gap * spacing) ** 2 for gap, spacing in zip(gaps, spacings, strict=True)]
        costs = functools.reduce(maximum if metric == "chessboard" else operator.add, gaps)
        nearest = fetch_from_vector(border, costs.argmin(-1))
    return unravelled(where(x, nearest, flat_indices(x.shape, x.device)), x.shape)
