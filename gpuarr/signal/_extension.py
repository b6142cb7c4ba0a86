"""Continues signals beyond their ends, in the ways that SciPy's functions name."""

from typing import Any

from gpuarr._array._creation import arange
from gpuarr._array._joining import concatenate
from gpuarr._core import ndarray, where
from gpuarr._manipulation._gathering import along, gathered, with_length
from gpuarr._manipulation._padding import pad
from gpuarr._manipulation._rearranging import flip
from gpuarr._math._ufuncs import minimum
from gpuarr.signal._arguments import on_axis

# The names that filtfilt and stft have for upfirdn's modes.
PADTYPES = {"even": "reflect", "odd": "antireflect", "constant": "edge"}
# fmt: off
MODES = (
    "constant", "wrap", "edge", "smooth", "symmetric", "reflect", "antisymmetric", "antireflect",
    "line",
)
# fmt: on


def _straight(x: ndarray, axis: int, before: int, after: int, span: int) -> ndarray:
    """Continues each end along the line through it and the sample `span` further in."""

    def beyond(signal: ndarray, count: int) -> ndarray:
        end, inside = (signal[along(axis, slice(i, i + 1))] for i in (0, span))
        steps = on_axis(arange(1, count + 1, dtype=x.dtype, like=x), axis, x.ndim)
        return end + (end - inside) / max(span, 1) * steps

    parts = [flip(beyond(x, before), axis), x, beyond(flip(x, axis), after)]
    return concatenate(parts, axis)


def _antisymmetric(x: ndarray, axis: int, before: int, after: int) -> ndarray:
    length = x.shape[axis]
    place = on_axis(arange(-before, length + after, like=x), axis, x.ndim) % (2 * length)
    shape = with_length(x.shape, axis, before + length + after)
    samples = gathered(x, shape, {axis: minimum(place, 2 * length - 1 - place)})
    return where(place < length, samples, -samples)


def extended(x: ndarray, axis: int, before: int, after: int, mode: str, cval: Any = 0) -> ndarray:
    """A new array, with so many more samples at each end. x is inexact and not empty."""
    widths = [(before, after) if i == axis else (0, 0) for i in range(x.ndim)]
    if mode == "constant":
        return pad(x, widths, constant_values=cval)
    if mode == "antireflect":
        return pad(x, widths, "reflect", reflect_type="odd")
    if mode == "antisymmetric":
        return _antisymmetric(x, axis, before, after)
    if mode in ("smooth", "line"):
        last = x.shape[axis] - 1
        return _straight(x, axis, before, after, last if mode == "line" else min(last, 1))
    return pad(x, widths, mode)
