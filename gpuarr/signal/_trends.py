"""Removes a signal's mean, or the straight lines that fit it best."""

import itertools

import numpy as np

from gpuarr._array._creation import arange
from gpuarr._array._joining import concatenate
from gpuarr._array._parameters import host_parameter
from gpuarr._core import ndarray
from gpuarr._manipulation._gathering import along
from gpuarr._runtime._typing import ArrayLike
from gpuarr.signal._arguments import on_axis, signal_and_axis


def _without_line(x: ndarray, axis: int) -> ndarray:
    length, mean = x.shape[axis], x.mean(axis, keepdims=True)
    # Measured from the middle and of unit norm, the ramp is orthonormal to a constant.
    norm = (length * (length**2 - 1) / 12) ** 0.5 or 1.0
    ramp = ((arange(length, like=x) - (length - 1) / 2) / norm).astype(np.finfo(x.dtype).dtype)
    ramp = on_axis(ramp, axis, x.ndim)
    return x - mean - ((x - mean) * ramp).sum(axis, keepdims=True) * ramp


def detrend(
    data: ArrayLike,
    axis: int = -1,
    type: str = "linear",
    bp: ArrayLike = 0,
    overwrite_data: bool = False,
) -> ndarray:
    """The data less its mean, or less a line for each stretch between the breakpoints `bp`."""
    if type not in ("linear", "l", "constant", "c"):
        raise ValueError(f'detrend: type is "linear" or "constant", not {type!r}')
    x, axis = signal_and_axis("detrend", data, axis)
    if type in ("constant", "c"):
        return x - x.mean(axis, keepdims=True)
    length = x.shape[axis]
    ends = sorted({0, length, *np.ravel(host_parameter(bp)).tolist()})
    if ends[0] < 0 or ends[-1] > length or length == 0:
        raise ValueError(f"detrend: the breakpoints must lie within the {length} samples")
    x = x if x.dtype.char in "fdFD" else x.astype(np.float64)
    parts = [_without_line(x[along(axis, slice(*pair))], axis) for pair in itertools.pairwise(ends)]
    return parts[0] if len(parts) == 1 else concatenate(parts, axis)
