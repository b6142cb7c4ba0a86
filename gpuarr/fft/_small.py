"""Plans transforms of small arrays for kernels/fft/small_fft.cu. Pure, as _plans.py is.

cuFFT takes up to a tenth of a second to plan for each new length. After that, its call and the
copies around it still cost the host more than such a transform costs the GPU.
"""

import functools
import math
import struct
from typing import Any, NamedTuple

import numpy as np

from gpuarr._array._dtypes import kernel_suffix
from gpuarr.fft._arguments import Transform
from gpuarr.fft._plans import Shape, dense_strides, halved, memory_order

_MOST_POINTS = 1 << 18
# An odd radix p costs p steps for each point.
_RADICES, _MOST_STEPS = (4, 2, *range(3, 128, 2)), 1 << 23
_LONGEST_LINE, _BLOCK_POINTS, _ENOUGH_BLOCKS = 1024, 4096, 128
# The kernel's own limits, and its static shared memory.
_MOST_THREADS, _MOST_LINES, _LINE_AXES, _STATIC_BYTES = 1024, 256, 6, 6 << 10
_PASS = struct.Struct(f"{4 * _LINE_AXES + 2}qd9i6?8s0q")


class Layout(NamedTuple):
    shape: Shape
    strides: tuple[int, ...]
    dtype: np.dtype[Any]


class Launch(NamedTuple):
    target: Layout
    kernel: str
    blocks: int
    threads: int
    parameter: bytes
    shared_bytes: int


def _radices(n: int) -> list[int]:
    """Their product is n, unless it has too large a prime factor."""
    found = []
    for radix in _RADICES:
        while n % radix == 0:
            found.append(radix)
            n //= radix
    return found


@functools.lru_cache(maxsize=1024)
def is_small(transform: Transform) -> bool:
    size = math.prod(transform.shape)
    if size > _MOST_POINTS or len(transform.shape) > _LINE_AXES:
        return False
    return all(
        math.prod(radices := _radices(n)) == n
        and size * sum(p for p in radices if p % 2) <= _MOST_STEPS
        for n in (transform.shape[axis] for axis in transform.axes)
    )


def _line_lengths(n: int) -> list[int]:
    """Factors of n that each fit a block, as even as can be."""
    if n <= _LONGEST_LINE:
        return [n]
    shorter = next(k for k in range(math.isqrt(n), 0, -1) if n % k == 0)
    return [shorter, *_line_lengths(n // shorter)]


def _is_fastest(layout: Layout, axis: int) -> bool:
    return memory_order(layout.shape, layout.strides)[-1:] == (axis,)


class _Pass(NamedTuple):
    source: Layout
    target: Layout
    axis: int
    length: int
    done: int


def _launch(transform: Transform, step: _Pass, most_shared_bytes: int) -> Launch:
    source, target, axis, length, done = step
    n, parts = transform.shape[axis], transform.shape[axis] // length
    line_axes = [
        (parts, 0, 0, 1)
        if k == axis
        else (target.shape[k], source.strides[k], target.strides[k], 0)
        for k in reversed(memory_order(target.shape, target.strides))
    ]
    real = np.finfo(target.dtype).dtype
    roots_bytes, line_bytes = 2 * real.itemsize * length, 4 * real.itemsize * (length | 1)
    lines = math.prod(extent for extent, *_ in line_axes)
    per_block = min(
        math.ceil(lines / _ENOUGH_BLOCKS),
        _BLOCK_POINTS // length,
        _MOST_LINES,
        (most_shared_bytes - _STATIC_BYTES - roots_bytes) // line_bytes,
    )
    is_half = transform.kind == "to real" and axis == transform.axes[-1] and done == 1
    parameter = _PASS.pack(
        *(field for line_axis in line_axes for field in line_axis),
        *[0] * 4 * (_LINE_AXES - len(line_axes)),
        *(source.strides[axis], target.strides[axis], transform.scale),
        *(len(line_axes), lines, per_block, n, parts, length, done),
        *(source.shape[axis], target.shape[axis]),
        *(transform.inverse, source.dtype.kind == "f", is_half, target.dtype.kind == "f"),
        *(parts == 1 and _is_fastest(source, axis), done == 1 and _is_fastest(target, axis)),
        bytes(_radices(length)),
    )
    return Launch(
        target,
        f"small_fft_{kernel_suffix(real)}",
        math.ceil(lines / per_block),
        min(math.ceil(per_block * length / 2), _MOST_THREADS),
        parameter,
        roots_bytes + per_block * line_bytes,
    )


@functools.lru_cache(maxsize=1024)
def plan(
    transform: Transform,
    shape: Shape,
    strides: tuple[int, ...],
    dtype: np.dtype[Any],
    most_shared_bytes: int,
) -> tuple[Launch, ...]:
    """For an input that is not empty, in single or double precision."""
    kind, _, lengths, axes, _ = transform
    complex_, order = np.promote_types(dtype, np.complex64), memory_order(lengths, strides)
    spectrum = lengths if kind == "complex" else halved(lengths, axes[-1])
    source, launches = Layout(tuple(map(min, shape, lengths)), strides, dtype), []
    for axis in axes if kind == "to real" else axes[::-1]:
        done, unfolds = 1, kind == "to real" and axis == axes[-1]
        for length in _line_lengths(lengths[axis]):
            is_last = done * length == lengths[axis]
            extents = list(map(min, source.shape, spectrum))
            extents[axis] = (spectrum if is_last and not unfolds else lengths)[axis]
            item = np.finfo(dtype).dtype if is_last and unfolds else complex_
            steps = dense_strides(tuple(extents), order, item.itemsize)
            target = Layout(tuple(extents), steps, item)
            step = _Pass(source, target, axis, length, done)
            launches.append(_launch(transform, step, most_shared_bytes))
            source, done, transform = target, done * length, transform._replace(scale=1)
    return tuple(launches)
