"""Plans transforms of small arrays for kernels/fft/small_fft.cu. Pure, as _plans.py is.

A call of cuFFT and the copies around it cost the host more than such a transform costs the GPU, and
the library takes a tenth of a second to load.
"""

import functools
import math
import struct
from typing import Any, NamedTuple

import numpy as np

from gpuarr._array._dtypes import kernel_suffix
from gpuarr.fft._arguments import Transform
from gpuarr.fft._plans import Shape, dense_strides, halved, memory_order

MOST_POINTS = 1 << 18
# A prime factor p costs p steps for each point.
_LARGEST_PRIME, _MOST_STEPS = 127, 1 << 22
THREADS, _LINE_AXES, _BLOCK_POINTS, _ENOUGH_BLOCKS = 256, 6, 1024, 128
_PASS = struct.Struct(f"{4 * _LINE_AXES + 2}qd8i6?0q")


class Layout(NamedTuple):
    shape: Shape
    strides: tuple[int, ...]
    dtype: np.dtype[Any]


class Launch(NamedTuple):
    target: Layout
    kernel: str
    blocks: int
    parameter: bytes
    shared_bytes: int


def _odd_primes(n: int) -> list[int] | None:
    """Its odd prime factors, or None if one is too large."""
    found = []
    for factor in range(3, _LARGEST_PRIME + 1, 2):
        while n % factor == 0:
            found.append(factor)
            n //= factor
    return None if n & (n - 1) else found


def _line_lengths(n: int) -> list[int]:
    """Factors of n that each fit a block: as few as will do, and as even."""
    if n <= _BLOCK_POINTS:
        return [n]
    shorter = next(k for k in range(math.isqrt(n), 0, -1) if n % k == 0)
    return [shorter, *_line_lengths(n // shorter)]


def _is_fastest(layout: Layout, axis: int) -> bool:
    return memory_order(layout.shape, layout.strides)[-1:] == (axis,)


def _launch(
    transform: Transform, source: Layout, target: Layout, axis: int, length: int, done: int
) -> Launch:
    n, parts = transform.shape[axis], transform.shape[axis] // length
    line_axes = [
        (parts, 0, 0, 1)
        if k == axis
        else (target.shape[k], source.strides[k], target.strides[k], 0)
        for k in reversed(memory_order(target.shape, target.strides))
    ]
    lines = math.prod(extent for extent, *_ in line_axes)
    per_block = min(_BLOCK_POINTS // length, THREADS, math.ceil(lines / _ENOUGH_BLOCKS))
    is_half = transform.kind == "to real" and axis == transform.axes[-1] and done == 1
    parameter = _PASS.pack(
        *(field for line_axis in line_axes for field in line_axis),
        *[0] * 4 * (_LINE_AXES - len(line_axes)),
        *(source.strides[axis], target.strides[axis], transform.scale),
        *(len(line_axes), lines, per_block, n, length, done),
        *(source.shape[axis], target.shape[axis]),
        *(transform.inverse, source.dtype.kind == "f", is_half, target.dtype.kind == "f"),
        *(parts == 1 and _is_fastest(source, axis), done == 1 and _is_fastest(target, axis)),
    )
    real = np.finfo(target.dtype).dtype
    points = length + 2 * per_block * (length | 1)
    kernel, blocks = f"small_fft_{kernel_suffix(real)}", math.ceil(lines / per_block)
    return Launch(target, kernel, blocks, parameter, 2 * points * real.itemsize)


@functools.lru_cache(maxsize=1024)
def is_small(transform: Transform) -> bool:
    size = math.prod(transform.shape)
    if size > MOST_POINTS or len(transform.shape) > _LINE_AXES:
        return False
    primes = (_odd_primes(transform.shape[axis]) for axis in transform.axes)
    return all(found is not None and size * sum(found) <= _MOST_STEPS for found in primes)


@functools.lru_cache(maxsize=1024)
def plan(
    transform: Transform, shape: Shape, strides: tuple[int, ...], dtype: np.dtype[Any]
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
            launches.append(_launch(transform, source, target, axis, length, done))
            source, done, transform = target, done * length, transform._replace(scale=1)
    return tuple(launches)
