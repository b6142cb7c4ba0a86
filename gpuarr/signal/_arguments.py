"""Signals and coefficients. A signal is under the transfer guard, and coefficients are not."""

import functools
import math
import struct
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike, NDArray

from gpuarr._array._lookup import aligned
from gpuarr._array._parameters import host_parameter
from gpuarr._array._transfer import to_device
from gpuarr._core import as_array, ndarray
from gpuarr._runtime._device import Device, cache_clearers

Coefficients = ndarray | NDArray[Any]

# An upload waits for the GPU, so the latest small ones are kept.
_KEPT_UPLOADS = 32
_KEPT_BYTES = 1 << 16


def signal_and_axis(function: str, x: Any, axis: int) -> tuple[ndarray, int]:
    signal = as_array(x, function)
    if signal.ndim == 0:
        raise ValueError(f"{function}: the signal must have at least one axis")
    return signal, normalize_axis_index(axis, signal.ndim, function)


def coefficients(function: str, values: Any) -> Coefficients:
    """An array of numbers, left on the host or on its device."""
    if isinstance(values, ndarray):
        return values
    if hasattr(values, "__cuda_array_interface__"):
        return as_array(values, function)
    host = host_parameter(values)
    if host.dtype.kind not in "biufc":
        raise TypeError(f"{function}: coefficients must be numbers, not of dtype {host.dtype}")
    return host


@functools.lru_cache(_KEPT_UPLOADS)
def _uploaded(data: bytes, dtype: np.dtype[Any], shape: tuple[int, ...], device: Device) -> ndarray:
    return to_device(np.frombuffer(data, dtype).reshape(shape), device)


cache_clearers.append(_uploaded.cache_clear)


def beside(x: ndarray, values: Coefficients, dtype: DTypeLike | None = None) -> ndarray:
    """The coefficients on the device of x. The result is only for reading."""
    if isinstance(values, ndarray):
        return as_array(values, "gpuarr.signal", x).astype(dtype or values.dtype, copy=False)
    values = np.asarray(values, dtype)
    if values.nbytes > _KEPT_BYTES:
        return to_device(values, x.device)
    return _uploaded(values.tobytes(), values.dtype, values.shape, x.device)


def fft_dtype(*arrays: Coefficients) -> np.dtype[Any]:
    """The inexact dtype in which the arrays are transformed together."""
    return np.result_type("f4", *(x.dtype if x.dtype.kind in "fc" else "f8" for x in arrays))


def on_axis(vector: Any, axis: int, ndim: int) -> Any:
    """The vector, shaped to broadcast along one axis of so many."""
    return vector.reshape((1,) * axis + (-1,) + (1,) * (ndim - 1 - axis))


def as_batch(x: ndarray, axis: int) -> ndarray:
    """x with three axes, of which the second is time: the form that the kernels take."""
    shape = math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])
    return aligned(x).reshape(shape)


def packed_integers(*values: int) -> bytes:
    """A kernel's struct of i64 members."""
    return struct.pack(f"{len(values)}q", *values)


def element_strides(x: ndarray) -> list[int]:
    return [stride // x.itemsize for stride in x.strides]
