"""Stable sorts along the last axis, for every dtype.

The core sorts integers and floats of 4 or 8 bytes, ascending. Other dtypes and the descending order
are mapped onto that by elementwise ops; a complex number is several keys.
"""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._indexing._taking import fetch_along_axis
from gpuarr._math._elementwise import complex_parts
from gpuarr._math._ufuncs import isnan
from gpuarr._runtime._registry import hook


@hook
def cpu_sort_rows(keys: NDArray[Any], result: NDArray[Any], wants_places: bool) -> None:
    if wants_places:
        result[...] = keys.argsort(kind="stable")
        return
    result[...] = keys
    result.sort()
    if keys.dtype.kind == "f":
        # Only zeros and NaNs can tie and yet differ. This is far quicker than a stable sort.
        result[result == 0] = keys[keys == 0]
        result[np.isnan(result)] = keys[np.isnan(keys)]


def _mirrored(x: ndarray) -> ndarray:
    """Reverses the order of the numbers, and undoes itself. NaNs stay last."""
    return -x if x.dtype.kind in "fc" else ~x


def _lowest(dtype: np.dtype[Any]) -> int:
    return int(np.iinfo(dtype).min) if dtype.kind == "i" else 0


def as_keys(x: ndarray) -> tuple[ndarray, int]:
    """Keys that the core takes, and the number of bits that they use."""
    if x.itemsize >= 4:
        return x, 8 * x.itemsize
    if x.dtype.kind == "f":
        return x.astype(np.float32, "C"), 32
    return x.astype(np.uint32, "C") + -_lowest(x.dtype), 8 * x.itemsize


def from_keys(keys: ndarray, dtype: np.dtype[Any]) -> ndarray:
    if keys.dtype != dtype and dtype.kind == "i":
        keys = keys - -_lowest(dtype)
    return keys.astype(dtype, copy=False)


def _real_keys(x: ndarray) -> list[ndarray]:
    """The least significant first."""
    if x.dtype.kind != "c":
        return [x]
    real, imag = complex_parts(x)
    return [imag, real, isnan(real).astype(np.uint8) * 2 + isnan(imag)]


def order_by(keys: Iterable[ndarray]) -> ndarray:
    """The places that sort each row by keys of one shape, of which the last counts most."""
    order = None
    for key in itertools.chain.from_iterable(map(_real_keys, keys)):
        if order is None:
            order = _core.sort_rows(*as_keys(key), True)
        else:
            further = _core.sort_rows(*as_keys(in_order(key, order)), True)
            order = in_order(order, further)
    if order is None:
        raise TypeError("sorting needs at least one key")
    return order


def in_order(x: ndarray, order: ndarray) -> ndarray:
    return fetch_along_axis(x, order, x.ndim - 1)


def order_of_rows(x: ndarray, descending: bool = False) -> ndarray:
    return order_by([_mirrored(x) if descending else x])


def sorted_rows(x: ndarray, descending: bool = False) -> ndarray:
    if x.dtype.kind == "c":
        return in_order(x, order_of_rows(x, descending))
    if descending:
        return _mirrored(sorted_rows(_mirrored(x)))
    return from_keys(_core.sort_rows(*as_keys(x), False), x.dtype)
