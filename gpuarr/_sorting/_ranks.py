"""Unsigned integers of few bits that sort as an array's elements do.

A radix sort takes a pass for each byte of its keys. Ranks leave out the bytes that do not vary, and
let several keys, or a key and its index, share one word.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gpuarr._array._joining import stack
from gpuarr._core import ndarray, where
from gpuarr._math._ufuncs import isnan, signbit

# Fewer integers are sorted in about the time that it takes to learn their range.
_MANY_KEYS = 1 << 20


class Ranks(NamedTuple):
    values: ndarray
    bits: int


class Span(NamedTuple):
    """`length` neighbouring integers, from `lowest`, which has the dtype of the array."""

    lowest: np.integer[Any]
    length: int

    @property
    def bits(self) -> int:
        return max((self.length - 1).bit_length(), 1)

    def offsets(self, x: ndarray) -> ndarray:
        """How far each element lies above the lowest, as an unsigned integer."""
        return (x - self.lowest if self.lowest else x).astype(f"u{x.itemsize}", copy=False)

    def elements(self, offsets: ndarray) -> ndarray:
        x = offsets.astype(self.lowest.dtype, copy=False)
        return x + self.lowest if self.lowest else x


def are_many(x: ndarray) -> bool:
    return x.size >= _MANY_KEYS


def word_for(bits: int) -> type[np.unsignedinteger[Any]]:
    return np.uint32 if bits <= 32 else np.uint64


def span_of(x: ndarray) -> Span:
    """One that holds all the integers. Waits if there are many, of more than a byte each."""
    if are_many(x) and x.itemsize > 1:
        lowest, highest = stack([x.min(), x.max()]).to_host()
        return Span(lowest, int(highest) - int(lowest) + 1)
    return Span(x.dtype.type(np.iinfo(x.dtype).min), 1 << 8 * x.itemsize)


def _of_floats(x: ndarray) -> ndarray:
    """The zeros are equal. So are NaNs, whose rank is the highest, far above infinity's."""
    word, sign = f"u{x.itemsize}", 1 << 8 * x.itemsize - 1
    size = x.view(word) & sign - 1
    return where(isnan(x), 2 * sign - 1, where(x < 0, sign - size, sign + size))


def are_told_by_ranks(z: ndarray) -> bool:
    """Whether no part of a complex number is a NaN or -0, which share their ranks. Waits."""
    real, imag = (isnan(x) | ((x == 0) & signbit(x)) for x in (z.real, z.imag))
    return not (real | imag).any()


def complex64_of(ranks: ndarray) -> ndarray:
    """The numbers whose parts' ranks were merged into these."""
    sign = 1 << 31
    halves = (half.astype(np.uint32) for half in (ranks >> 32, ranks))
    real, imag = (where(x < sign, -x, x - sign).astype(np.uint64) for x in halves)
    return (imag << 32 | real).view(np.complex64)


def ranks_of(x: ndarray) -> list[Ranks]:
    """The least significant first."""
    width = 8 * x.itemsize
    if x.dtype.kind == "b":
        return [Ranks(x, 1)]
    if x.dtype.kind in "iu":
        span = span_of(x)
        return [Ranks(span.offsets(x), span.bits)]
    if x.dtype.kind == "f":
        return [Ranks(_of_floats(x), width)]
    # Numbers come first, then those with a NaN in the imaginary part, in the real part, in both.
    real, imag, nan = _of_floats(x.real), _of_floats(x.imag), (1 << width // 2) - 1
    high = where(imag == nan, where(real == nan, real, nan - 2), where(real == nan, nan - 1, real))
    return [Ranks(where(imag == nan, real, imag), width // 2), Ranks(high, width // 2)]


def merged(keys: Iterable[Ranks]) -> Iterator[Ranks]:
    """The same order, in as few words as hold the keys. The least significant come first."""
    low = None
    for high in keys:
        if low is not None and low.bits + high.bits <= 64:
            word = word_for(low.bits + high.bits)
            both = high.values.astype(word) << low.bits | low.values.astype(word)
            high = Ranks(both, low.bits + high.bits)
        elif low is not None:
            yield low
        low = high
    if low is not None:
        yield low
