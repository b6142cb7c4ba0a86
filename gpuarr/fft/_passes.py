"""Takes an array through a schedule's passes, with the copies that the library needs."""

import functools
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._creation import empty_like
from gpuarr._array._lookup import aligned, fetch
from gpuarr._core import empty, ndarray
from gpuarr._math._elementwise import complex_parts, from_parts
from gpuarr.fft import _small
from gpuarr.fft._arguments import Transform
from gpuarr.fft._library import execute
from gpuarr.fft._plans import Axes, Pass, Plan, Shape, halved, same_layout, schedule


def _empty(like: ndarray, shape: Shape, strides: tuple[int, ...], dtype: Any) -> ndarray:
    room = empty(shape, dtype, like=like)
    return room if room.strides == strides else _core.strided(room, shape, strides)


def _scaled(x: ndarray, scale: float) -> ndarray:
    """Part by part, since a complex product would spread a NaN or an infinity to both."""
    if x.dtype.kind != "c":
        return x * scale
    real, imag = complex_parts(x)
    return from_parts(real * scale, imag * scale)


def _fill(target: ndarray, x: ndarray, scale: float) -> ndarray:
    """Stores x * scale, cut or padded with zeros to the target's shape."""
    common = tuple(map(min, x.shape, target.shape))
    corner = tuple(map(slice, common))
    short = [axis for axis, length in enumerate(common) if length < target.shape[axis]]
    if short:
        beyond = (*corner[: short[0]], slice(common[short[0]], None))
        target[beyond if len(short) == 1 else ...] = 0
    values = x if common == x.shape else x[corner]
    target[corner] = (
        values if scale == 1 else _scaled(values.astype(target.dtype, copy=False), scale)
    )
    return target


def _bins(x: ndarray, shape: Shape, axis: int) -> ndarray:
    return _core.positions(shape, 0, [int(i == axis) for i in range(x.ndim)], x)


def _to_mirror_image(x: ndarray, shape: Shape, axes: Iterable[int]) -> ndarray:
    """The bytes from each bin k to bin -k along the axes, at x's strides."""
    # Bin k lies n - 2k before its mirror image, but bin 0 is its own.
    steps = (
        _core.where((k := _bins(x, shape, axis)) > 0, (shape[axis] - 2 * k) * x.strides[axis], 0)
        for axis in axes
    )
    return functools.reduce(operator.add, steps)


def _mirrored(x: ndarray, axes: list[int]) -> ndarray:
    """A pending value with bin -k in the place of each bin k along the axes."""
    return fetch(x, _core.positions(x.shape, 0, x.strides, x) + _to_mirror_image(x, x.shape, axes))


def _make_hermitian(spectrum: ndarray, step: Pass) -> None:
    """Removes what NumPy ignores and cuFFT forbids: the parts that give no real signal.

    They lie in the halved axis's first bin and, for an even length, in its last.
    """
    *others, axis = step.axes
    length = step.plan.lengths[-1]
    edges = spectrum[(*[slice(None)] * axis, slice(0, None, length if length % 2 else length // 2))]
    if others:
        edges[...] = _scaled(edges + _mirrored(edges, others).conj(), 0.5)
    else:
        edges.imag[...] = 0


def _is_usable(x: ndarray, step: Pass, dtype: np.dtype[Any]) -> bool:
    return (
        x.dtype == dtype
        and x.shape == step.source_shape
        and same_layout(x.shape, x.strides, step.source_strides)
        # Real input too must be aligned as a complex number is.
        and x._address % (16 if step.plan.double else 8) == 0
    )


# From this size on, the half of the work that real input saves outweighs the further steps.
_FEWEST_HALVED, _SHORTEST_HALVED = 1 << 20, 64


def _is_better_halved(x: ndarray, shape: Shape, axes: Axes) -> bool:
    return (
        x.size >= _FEWEST_HALVED
        and x.dtype.kind != "c"
        and x._c_contiguous
        and x.ndim - 1 in axes
        and shape[-1] >= _SHORTEST_HALVED
        and shape[-1] % 2 == 0
    )


def _mirrored_in_place(x: ndarray, double: bool) -> ndarray:
    """The whole spectrum of real rows. The library writes the first half of each in its place."""
    *_, length = x.shape
    plan = Plan("from real", double, (length,), x.size // length, 1, length, length)
    whole = empty(x.shape, (_DOUBLE if double else _SINGLE)[1], like=x)
    execute(plan, x, whole, False)
    whole[..., length // 2 + 1 :] = whole[..., length // 2 - 1 : 0 : -1].conj()
    return whole


def _by_symmetry(x: ndarray, inverse: bool, shape: Shape, axes: Axes, scale: float) -> ndarray:
    """The whole spectrum of real input, in which bin -k is the conjugate of bin k."""
    half = run(x, Transform("from real", False, shape, tuple(sorted(axes)), scale))
    is_mirrored = _bins(half, shape, x.ndim - 1) >= half.shape[-1]
    offsets = _core.positions(shape, 0, half.strides, half)
    bins = fetch(half, offsets + _core.where(is_mirrored, _to_mirror_image(half, shape, axes), 0))
    return _core.where(is_mirrored != inverse, bins.conj(), bins)


_SINGLE, _DOUBLE = ((np.dtype(f"f{size}"), np.dtype(f"c{2 * size}")) for size in (4, 8))


def _by_own_kernel(x: ndarray, transform: Transform, dtype: np.dtype[Any]) -> ndarray | None:
    """None if the transform is not a small one."""
    limits = _core.gpu_limits(x)
    if not limits or not x.size or not _small.is_small(transform):
        return None
    x = aligned(x.astype(dtype, copy=False))
    launches = _small.plan(transform, x.shape, x.strides, dtype, limits[1])
    for target, kernel, blocks, threads, parameter, shared_bytes in launches:
        source, x = x, _empty(x, *target)
        _core.launch_prebuilt(
            "fft/small_fft", kernel, blocks, threads, (x,), (source, parameter), shared_bytes
        )
    return x


def run(x: ndarray, transform: Transform) -> ndarray:
    """The result may be pending."""
    kind, inverse, shape, axes, scale = transform
    double = x.dtype.char not in "efF"
    real, complex_ = _DOUBLE if double else _SINGLE
    if 0 in shape:
        result_shape = halved(shape, axes[-1]) if kind == "from real" else shape
        return empty(result_shape, real if kind == "to real" else complex_, like=x)
    result = _by_own_kernel(x, transform, complex_ if x.dtype.kind == "c" else real)
    if result is not None:
        return result
    if kind != "complex" and shape[axes[-1]] == 1:
        whole = run(x, transform._replace(kind="complex"))
        return complex_parts(whole)[0] if kind == "to real" else whole
    if 1 in shape and not (axes := tuple(axis for axis in axes if shape[axis] > 1)):
        return _fill(empty_like(x, complex_, shape=shape), x, scale)

    if kind == "complex" and _is_better_halved(x, shape, axes):
        if inverse or len(axes) > 1:
            return _by_symmetry(x, inverse, shape, axes, scale)
        if scale != 1 or x.dtype != real or x.shape != shape or x._address % complex_.itemsize:
            x = _fill(empty(shape, real, like=x), x, scale)
        return _mirrored_in_place(x, double)
    passes, result_strides = schedule(kind, double, shape, x.strides, axes)
    given = x
    for step in passes:
        to_real, in_place = step.plan.kind == "to real", step.plan.kind == "complex"
        dtype = real if step.plan.kind == "from real" else complex_
        # The input is scaled, in the launch that it needs anyway if it is pending. A stored one is
        # treated alike, so that the result has the same bits.
        wants_copy = x is given and (to_real or scale != 1)
        if wants_copy or not _is_usable(x, step, dtype):
            x, scale = _fill(_empty(x, step.source_shape, step.source_strides, dtype), x, scale), 1
        if to_real:
            _make_hermitian(x, step)
        source = x
        if x is given or not in_place:
            x = _empty(x, step.target_shape, step.target_strides, real if to_real else complex_)
        execute(step.plan, source, x, inverse)
    if not same_layout(x.shape, x.strides, result_strides):
        x = _core.create(None, _core.strided(x, x.shape, result_strides), None, "K", None, None, x)
    return x
