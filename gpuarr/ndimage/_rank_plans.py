"""Picks a kernel of kernels/ndimage/rank.cu, and its tiles, from shapes alone."""

import functools
import math
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuarr.ndimage._arguments import Shape
from gpuarr.ndimage._bits import runs_of
from gpuarr.ndimage._launching import THREADS, c_strides, for_axes, integers

_NETWORK_SIZES = (5, 9, 15, 27)
_NETWORK_CELLS, _SORTED_CELLS, _SORTED_THREADS = 4096, 2048, 128
_MOST_ROWS, _MOST_RUNS = 256, 256
# A window that fills more of a tile leaves it too few outputs to repay the sort.
_FULLEST_TILE = 0.75
# A tile's rows lie along the last axis that is at least so long, and not along colour channels.
_SHORTEST_ROW = 16


class Plan(NamedTuple):
    kernel: str
    blocks: int
    threads: int
    tiling: bytes  # the fields of Tiling from `rows` on
    taps: bytes


@functools.cache
def key_code(dtype: np.dtype[Any]) -> bytes:
    sign = 1 << 8 * dtype.itemsize - 1 if dtype.kind in "if" else 0
    if dtype.kind != "f":
        return integers(dtype.itemsize, sign, 0, 0)
    return integers(dtype.itemsize, sign, sign - 1, bits_of(dtype.type(np.inf)))


def bits_of(value: np.generic) -> int:
    return int.from_bytes(value.tobytes(), "little")


def _tile_counts(shape: Shape, steps: Shape) -> list[int]:
    return [-(-length // step) for length, step in zip(shape, steps, strict=True)]


def _row_steps(shape: Shape, window: Shape, rows: int) -> Shape | None:
    """Outputs along the leading axes that fill so many rows, with as little halo as may be."""
    steps, extents = [1] * len(shape), list(window)
    while True:
        used = math.prod(extents)
        roomy = [
            k for k, n in enumerate(extents) if steps[k] < shape[k] and used + used // n <= rows
        ]
        if not roomy:
            return tuple(steps) if used <= rows else None
        axis = max(
            roomy, key=lambda k: (extents[k] / steps[k] / (extents[k] + 1) * (steps[k] + 1), k)
        )
        steps[axis] += 1
        extents[axis] += 1


def _tile_steps(shape: Shape, window: Shape, cells: int) -> Shape | None:
    """The outputs of a tile along each axis. Rows of whole warps count as a little better."""
    costs = {}
    longest = min(shape[-1], cells // math.prod(window[:-1]) - window[-1] + 1)
    for width in {min(longest, 1 << power) for power in range(2, 13)}:
        rows = min(cells // max(width + window[-1] - 1, 1), _MOST_ROWS)
        if width > 0 and (leading := _row_steps(shape[:-1], window[:-1], rows)):
            steps = (*leading, width)
        elif width > 0 and len(shape) == 1:
            steps = (width,)
        else:
            continue
        costs[steps] = math.prod(_tile_counts(shape, steps)) * (1.2 if width % 32 else 1)
    return min(sorted(costs), key=costs.__getitem__, default=None)


def _network_taps(offsets: NDArray[Any], rank: int, size: int) -> bytes:
    entries = np.zeros(_NETWORK_SIZES[-1] + 1, np.int32)
    entries[: len(offsets)] = offsets
    return integers(len(offsets), size // 2 - rank) + entries.tobytes()


def _slide(
    footprint: NDArray[np.bool_], rank: int, steps: Shape, strides: list[int]
) -> bytes | None:
    """Slides along the axis that takes the fewest changes of the set for a tile's outputs."""
    options = []
    for axis, length in enumerate(steps):
        runs = runs_of(np.moveaxis(footprint, axis, -1))
        stretches = min(max(_SORTED_THREADS * length // math.prod(steps), 1), length)
        stretch = -(-length // stretches)
        changes = 2 * len(runs) + (footprint.sum() + _SORTED_CELLS // 32) / stretch
        # Along the last axis, a warp's stores would be scattered.
        cost = changes + 16 * (axis == len(steps) - 1)
        if len(runs) <= _MOST_RUNS:
            options.append((cost, axis, stretch, runs))
    if not options:
        return None
    _, axis, stretch, runs = min(options)
    starts = runs[:, :-1] @ [*strides[:axis], *strides[axis + 1 :], strides[axis]]
    bounds = np.column_stack([starts, starts + runs[:, -1] * strides[axis]]).astype(np.uint16)
    along = (
        strides[axis],
        c_strides(steps)[axis],
        steps[axis],
        -(-steps[axis] // stretch),
        stretch,
    )
    return integers(rank, len(runs), *along) + struct.pack(f"{4 * _MOST_RUNS}s", bounds.tobytes())


@functools.lru_cache(maxsize=64)
def plan_for(shape: Shape, window: Shape, taps: bytes, lead: Shape, rank: int) -> Plan | None:
    """`taps` has the footprint's bytes. Gives None if its window does not fit a tile."""
    last = max(range(len(shape)), key=lambda axis: (min(shape[axis], _SHORTEST_ROW), axis))
    order = [*range(last), *range(last + 1, len(shape)), last]
    footprint = np.frombuffer(taps, bool).reshape(window).transpose(order)
    shape, window, lead, image_strides = (
        tuple(values[axis] for axis in order) for values in (shape, window, lead, c_strides(shape))
    )
    needed = 2 * max(rank, int(footprint.sum()) - 1 - rank) + 1
    size = next((size for size in _NETWORK_SIZES if size >= needed), None)
    cells = _NETWORK_CELLS if size else _SORTED_CELLS
    if footprint.size > _FULLEST_TILE * cells or not (steps := _tile_steps(shape, window, cells)):
        return None
    extents = tuple(step + length - 1 for step, length in zip(steps, window, strict=True))
    strides, tiles = c_strides(extents), _tile_counts(shape, steps)

    tiling = integers(
        math.prod(extents[:-1]),
        math.prod(steps[:-1]),
        -(-(2**31) // extents[-1]),
        -(-(2**31) // steps[-1]),
    ) + b"".join(map(for_axes, (shape, lead, steps, extents, tiles, image_strides)))
    if size:
        offsets = _network_taps(np.argwhere(footprint) @ strides, rank, size)
        return Plan(f"network{size}", math.prod(tiles), THREADS, tiling, offsets)
    slide = _slide(footprint, rank, steps, strides)
    return Plan("sorting", math.prod(tiles), _SORTED_THREADS, tiling, slide) if slide else None
