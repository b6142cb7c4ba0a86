"""Where CuPy's arrays and transfers differ from gpuarr's. Importing it changes ndarray to match.

Transfers always end before they return, so `blocking` changes nothing.
"""

import contextlib
import functools
import sys
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from numpy import isscalar
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._array import _transfer
from gpuarr._array._creation import full
from gpuarr._core import ndarray
from gpuarr._math import _elementwise
from gpuarr._runtime._registry import attribute, method
from gpuarr._runtime._scope import DEVICE
from gpuarr._runtime._streams import Stream
from gpuarr._runtime._typing import DTypeLike, Order
from gpuarr._sharing import _dlpack
from gpuarr.compat._devices import is_available, numbered

__all__ = [
    "__version__",
    "allclose",
    "array",
    "array_equal",
    "asanyarray",
    "asarray",
    "asnumpy",
    "fromDlpack",
    "from_dlpack",
    "get_array_module",
    "is_available",
    "isscalar",
]

# The release of CuPy whose interface the layer follows. Libraries compare it with their minimum.
__version__ = "14.0.0"

attribute("device", lambda x: numbered(x._device_number))


@method("get")
def _get(
    x: ndarray,
    stream: Stream | None = None,
    order: Order = "C",
    out: NDArray[Any] | None = None,
    blocking: bool = True,
) -> NDArray[Any]:
    """Download the array, into a new NumPy array of that order, or into `out`."""
    with stream or contextlib.nullcontext():
        return (x.astype(x.dtype, order, copy=False) if out is None else x).to_host(out)


@method("set")
def _set(x: ndarray, arr: NDArray[Any], stream: Stream | None = None) -> None:
    """Upload a NumPy array of the same shape and dtype into this one."""
    if not isinstance(arr, np.ndarray):
        raise TypeError(f"set takes a NumPy array, not {type(arr).__name__}")
    if arr.dtype != x.dtype:
        raise TypeError(f"set needs an array of dtype {x.dtype}, not {arr.dtype}")
    if arr.shape != x.shape:
        raise ValueError(f"set needs an array of shape {x.shape}, not {arr.shape}")
    with stream or contextlib.nullcontext():
        x[...] = arr


@method("toDlpack")
def _to_dlpack(x: ndarray) -> Any:
    """A DLPack capsule over the array's memory."""
    return x.__dlpack__()


def fromDlpack(dltensor: Any) -> ndarray:
    """An array over the memory of a DLPack capsule."""
    x = _core.import_dlpack(dltensor)
    # An old capsule cannot say whether it may be written, and CuPy takes it that it may.
    x._read_only = x._sealed
    return x


def from_dlpack(x: Any, /, **options: Any) -> ndarray:
    """An array over the memory of another library's array, or of a DLPack capsule."""
    is_capsule = type(x).__name__ == "PyCapsule"
    return _dlpack.from_dlpack(fromDlpack(x) if is_capsule else x, **options)


def _to_convert(obj: Any) -> Any:
    """CuPy moves an array to the current device, and takes a masked one's data, as NumPy does."""
    if isinstance(obj, ndarray):
        is_here = obj._device_number == _core.get_setting(DEVICE)
        return obj if is_here else obj.to_device(numbered(_core.start_device(None)))
    if isinstance(obj, np.ma.MaskedArray):
        if np.ma.is_masked(obj):
            warnings.warn(
                "the device has no masked arrays, so the values under the mask are uploaded as "
                "they are. Pass x.filled() or x.data",
                stacklevel=3,
            )
        return obj.data
    return obj


def array(
    obj: Any,
    dtype: DTypeLike | None = None,
    copy: bool | None = True,
    order: Order | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    *,
    blocking: bool = False,
    **options: Any,
) -> ndarray:
    """An array on the current device. `copy=False` still copies where it must."""
    obj = _to_convert(obj)
    return _transfer.array(obj, dtype, copy=copy or None, order=order, ndmin=ndmin, **options)


def asarray(
    a: Any,
    dtype: DTypeLike | None = None,
    order: Order | None = None,
    *,
    blocking: bool = False,
    **options: Any,
) -> ndarray:
    """The object itself if it is a fitting array on the current device, and otherwise a copy."""
    return _transfer.asarray(_to_convert(a), dtype, order, **options)


asanyarray = asarray


def asnumpy(
    a: Any,
    stream: Stream | None = None,
    order: Order = "C",
    out: NDArray[Any] | None = None,
    *,
    blocking: bool = True,
) -> NDArray[Any]:
    """A NumPy array with the values of `a`. One that has that order already is not copied."""
    if isinstance(a, ndarray):
        return _get(a, stream, order, out)
    if not isinstance(a, np.ndarray) or out is not None:
        a = _transfer.to_host(a, out)
    return np.asarray(a, order=order) if out is None else out


def get_array_module(*args: Any) -> ModuleType:
    """cupy if any argument is on a device, and otherwise numpy."""
    return np if _transfer.get_array_module(*args) is np else sys.modules["cupy"]


def _answering_on_device(test: Any) -> Callable[..., ndarray]:
    """CuPy answers with a 0-d array, on which programs call `get` or `item`."""

    @functools.wraps(test, assigned=("__name__", "__qualname__", "__doc__"))
    def answer(*args: Any, **kwargs: Any) -> ndarray:
        return full((), test(*args, **kwargs))

    return answer


allclose, array_equal = map(_answering_on_device, (_elementwise.allclose, _elementwise.array_equal))
