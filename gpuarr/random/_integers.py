"""Integers without bias, between bounds of any integer dtype."""

from typing import Any

import numpy as np

from gpuarr._core import empty, ndarray
from gpuarr.random._parameters import anywhere, as_shape, numbers, refuse, shaped, side_by_side
from gpuarr.random._scalars import single
from gpuarr.random._stream import Stream


def _bound(value: Any) -> Any:
    """An int or an array of integers. As in NumPy, a fraction is dropped."""
    if type(value) is int:
        return value
    value = numbers(value)
    if value.dtype.kind not in "biufO":
        raise TypeError(f"the bounds must be integers, not {value.dtype}")
    if value.ndim == 0 and not isinstance(value, ndarray):
        return int(value)
    if value.dtype.kind == "f":
        refuse(~(abs(value) < np.float64(2**63)), "a bound is NaN, or too large for int64")
    return value.astype(np.int64) if value.dtype.kind in "bf" else value


def _wrapped(value: Any, word: np.dtype[Any]) -> Any:
    if type(value) is int or value.dtype == object:
        value = value % (1 << 8 * word.itemsize)
    return value if type(value) is int else value.astype(word)


def integers(stream: Stream, low: Any, high: Any, size: Any, dtype: Any, endpoint: bool) -> ndarray:
    as_number, dtype = dtype is int or dtype is bool, np.dtype(dtype)
    if dtype.kind not in "biu" or not dtype.isnative:
        raise TypeError(f"integers are drawn as bool or a native integer dtype, not as {dtype}")
    if 0 in as_shape(size):
        return empty(size, dtype)
    low, high = side_by_side(*map(_bound, (0, low) if high is None else (low, high)))
    least = -(1 << 8 * dtype.itemsize - 1) if dtype.kind == "i" else 0
    most = 1 if dtype.kind == "b" else least + (1 << 8 * dtype.itemsize) - 1
    excluded = 0 if endpoint else 1
    if anywhere(low < least):
        raise ValueError(f"low is out of bounds for {dtype}")
    if anywhere(high > most + excluded):
        raise ValueError(f"high is out of bounds for {dtype}")
    refuse(low > high if endpoint else low >= high, "low > high" if endpoint else "low >= high")

    # Unsigned arithmetic wraps, so it serves signed bounds too.
    word = np.dtype(np.uint64 if dtype.itemsize == 8 else np.uint32)
    low = _wrapped(low, word)
    largest = _wrapped(_wrapped(high, word) - low - excluded, word)
    shape, (low, largest) = shaped(size, low, largest)
    drawn = stream.draw_integers(word, shape, largest)
    drawn = (drawn if type(low) is int and low == 0 else drawn + low).astype(dtype, copy=False)
    return drawn if shape else single(drawn, size, as_number)
