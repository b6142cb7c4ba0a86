"""np.asarray(x), and the callers that take its download for the array's own memory."""

import sys
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._core import TransferError, ndarray
from gpuarr._runtime._callers import module_of
from gpuarr._runtime._registry import attribute, method
from gpuarr._runtime._settings import transfer_mode

# The arguments that these modules' functions write to.
_OUTPUTS = {
    "scipy.ndimage._ni_support": ("output",),
    "scipy.ndimage._morphology": ("output", "distances", "indices"),
}


def _reach(shape: Any, strides: Any) -> tuple[int, int]:
    """The lowest and the highest offset of an element from the first, in bytes."""
    # np.asarray refuses an iterator, and so does not use up what NumPy has yet to read.
    lengths, steps = (np.asarray(part, np.int64).tolist() for part in (shape, strides))
    if len(lengths) != len(steps):
        raise ValueError("mismatch in length of strides and shape")
    if 0 in lengths:
        return 0, 0
    ends = [(length - 1) * step for length, step in zip(lengths, steps, strict=True)]
    return sum(min(end, 0) for end in ends), sum(max(end, 0) for end in ends)


def _download_with_strides(x: ndarray, shape: Any, strides: Any) -> NDArray[Any]:
    """x with its own strides, amid all the memory that as_strided(x, shape, strides) reaches."""
    shape = x.shape if shape is None else shape
    if strides is None and x._c_contiguous:
        shape, strides = [np.prod(shape)], [x.itemsize]
    reaches = _reach(x.shape, x.strides), _reach(shape, x.strides if strides is None else strides)
    if x.size == 0 and 0 in shape:
        return x.to_host()
    low, high = min(low for low, _ in reaches), max(high for _, high in reaches)
    memory = _core.strided(x, (high - low + x.itemsize,), (1,), low, np.uint8).to_host()
    memory.flags.writeable = False
    return np.ndarray(x.shape, x.dtype, memory, -low, x.strides)


def _refuse_outputs(frame: FrameType | None) -> None:
    """scipy.ndimage's morphology ignores an output that is not NumPy's, so its frames are asked."""
    while frame and (module := module_of(frame)).startswith("scipy.ndimage."):
        for name in _OUTPUTS.get(module, ()):
            if isinstance(frame.f_locals.get(name), ndarray):
                raise TypeError(
                    f"scipy.ndimage cannot write to a gpuarr array. Leave out {name}=, and assign "
                    "the result: out[...] = result"
                )
        frame = frame.f_back


@method("__array__")
def _as_numpy(x: ndarray, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    if copy is not None and not copy:
        raise ValueError("NumPy cannot share this array's memory: download it with x.to_host()")
    if transfer_mode() == "strict":
        raise TransferError(
            f"NumPy asked to download an array of shape {x.shape} from {x.device}, which "
            'transfers("strict") forbids. Call x.to_host() where that is meant, or to_device() '
            "on the other operands"
        )
    # These functions have no protocol through which to answer them.
    if caller := sys._getframe().f_back:
        module = module_of(caller)
        if module == "numpy.lib._stride_tricks_impl" and caller.f_code.co_name == "as_strided":
            return _download_with_strides(x, caller.f_locals["shape"], caller.f_locals["strides"])
        if module.startswith("scipy.ndimage."):
            _refuse_outputs(caller)
    host = np.asarray(x.to_host(), dtype)
    # A write to np.asarray(x) would otherwise be lost in silence.
    host.flags.writeable = bool(copy)
    return host


def could_be_download(host: Any, x: Any) -> bool:
    """Whether `host` looks like np.asarray(x), and so must be copied before it is written to."""
    return (
        type(host) is np.ndarray
        and isinstance(x, ndarray)
        and not host.flags.writeable
        and (host.shape, host.dtype) == (x.shape, x.dtype)
    )


def _as_dtype(x: ndarray) -> np.dtype[Any]:
    """np.dtype(x), which would otherwise take x.dtype. NumPy refuses its own arrays too."""
    if x._stands_for_scalar:
        return x.dtype
    raise TypeError(
        "Cannot construct a dtype from an array. Pass x.dtype. If the array was meant as another "
        "library's output, that cannot write to it: assign the result, as in out[...] = result"
    )


attribute("__numpy_dtype__", _as_dtype)
