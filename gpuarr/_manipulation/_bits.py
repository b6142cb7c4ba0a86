"""Bits packed into bytes, and bytes in the other order."""

from __future__ import annotations

import operator

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr import _core
from gpuarr._array._creation import counting, zeros
from gpuarr._array._joining import concatenate
from gpuarr._array._transfer import array
from gpuarr._core import as_array, ndarray
from gpuarr._manipulation._gathering import fortran_or_c, gathered, with_length
from gpuarr._math._ufuncs import minimum
from gpuarr._runtime._registry import method
from gpuarr._runtime._typing import ArrayLike

__all__ = ["packbits", "unpackbits"]


def _array_and_axis(x: ndarray, axis: int | None, bitorder: str) -> tuple[ndarray, int]:
    if bitorder not in ("big", "little"):
        raise ValueError(f"bitorder is 'big' or 'little', not {bitorder!r}")
    if axis is None or x.ndim == 0:
        x = x.reshape(-1)
    return x, normalize_axis_index(axis or 0, x.ndim)


def packbits(a: ArrayLike, /, axis: int | None = None, bitorder: str = "big") -> ndarray:
    """A byte for each eight elements along the axis, with a bit set for each that is not zero."""
    x, axis = _array_and_axis(as_array(a, "packbits"), axis, bitorder)
    if x.dtype.kind not in "biu":
        raise TypeError(f"packbits takes integers or bools, not {x.dtype}")
    order, length = fortran_or_c(x), (x.shape[axis] + 7) // 8
    if missing := 8 * length - x.shape[axis]:
        x = concatenate([x, zeros(with_length(x.shape, axis, missing), x.dtype, device=x)], axis)
    octets = x.reshape(*x.shape[:axis], length, 8, *x.shape[axis + 1 :])
    bit = counting(8, x, x.ndim - axis - 1).astype(np.uint8)
    weights = 128 >> bit if bitorder == "big" else 1 << bit
    packed = (octets.astype(bool) * weights).sum(axis + 1, np.uint8)
    return packed.astype(np.uint8, order, copy=False)


def unpackbits(
    a: ArrayLike, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> ndarray:
    """Eight elements, 0 or 1, for each byte along the axis.

    `count` is how many to give, or if negative how many to leave off.
    """
    x, axis = _array_and_axis(as_array(a, "unpackbits"), axis, bitorder)
    if x.dtype != np.uint8:
        raise TypeError(f"unpackbits takes uint8, not {x.dtype}")
    bits = 8 * x.shape[axis]
    length = bits if count is None else operator.index(count) + (bits if count < 0 else 0)
    if length < 0:
        raise ValueError(f"unpackbits: count={count} leaves off more than the {bits} bits")
    shape = with_length(x.shape, axis, length)
    if x.size == 0:
        return zeros(shape, np.uint8, device=x)
    places = counting(length, x, x.ndim - axis - 1)
    sources = gathered(x, shape, {axis: minimum(places, bits - 1) >> 3})
    shifts = (~places if bitorder == "big" else places).astype(np.uint8) & 7
    return ((sources >> shifts) & (places < bits)).astype(np.uint8, fortran_or_c(x), copy=False)


@method("byteswap")
def _byteswap(x: ndarray, inplace: bool = False) -> ndarray:
    """The array with the bytes of each number in reverse."""
    if inplace:
        _core.check_output("byteswap", x)
    swapped = x if inplace else array(x, order="A")
    for part in (swapped.real, swapped.imag) if x.dtype.kind == "c" else (swapped,):
        raw = part[..., None].view(np.uint8)
        raw[...] = raw[..., ::-1]
    swapped._stands_for_scalar = x._stands_for_scalar
    return swapped
