"""The host's side of kernels/ndimage/, and the way to SciPy, which stands in for them on cpu."""

import functools
import math
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._array._lookup import packed
from gpuarr._array._transfer import to_device
from gpuarr._core import ndarray
from gpuarr._runtime._device import cache_clearers
from gpuarr._runtime._missing import scipy_module

THREADS = 256
MOST_DIMS = 16
# As ga_edge in kernels/window/rules.h.
EDGES = {"constant": 0, "nearest": 1, "reflect": 2, "mirror": 3, "wrap": 4}
_TABLE_BYTES = 2048
_TYPE_CODES = {np.dtype(char): code for code, char in enumerate("BbHhIiQqfd?")}


def on_gpu(x: ndarray) -> bool:
    return _core.gpu_limits(x) is not None


def scipys(name: str) -> Callable[..., Any]:
    return getattr(scipy_module("ndimage", "on the cpu device"), name)


def by_scipy(name: str, outputs: dict[str, ndarray], *args: Any, **kwargs: Any) -> Any:
    """Calls SciPy's function on arrays of the cpu device. It fills `outputs`, given by keyword."""
    keywords, returned = [*outputs, *kwargs], []

    def call(*values: Any) -> None:
        named = dict(zip(keywords, values, strict=False))
        returned.append(scipys(name)(*values[len(keywords) :], **named))

    _core.call_on_cpu(call, tuple(outputs.values()), (*kwargs.values(), *args))
    return returned[0]


def filtered_by_scipy(name: str, x: ndarray, *args: Any, **kwargs: Any) -> ndarray:
    """As by_scipy, for a function whose output has the shape and dtype of x."""
    out = _core.empty(x.shape, x.dtype, device=x.device)
    by_scipy(name, {"output": out}, x, *args, **kwargs)
    return out


def launch(kernel: str, threads: int, written: tuple[Any, ...], read: tuple[Any, ...]) -> None:
    """Runs "module.kernel" in blocks of the usual size, with at least that many threads."""
    launch_grid(kernel, -(-threads // THREADS), THREADS, written, read)


def launch_grid(
    kernel: str, grid: Any, block: Any, written: tuple[Any, ...], read: tuple[Any, ...]
) -> None:
    module, name = kernel.split(".")
    _core.launch_prebuilt(f"ndimage/{module}", name, grid, block, written, read)


@functools.lru_cache(maxsize=32)
def _small_table(data: bytes, dtype: np.dtype[Any], shape: tuple[int, ...], device: Any) -> ndarray:
    table = _core.empty(shape, dtype, device=device)
    launch("table.store", len(data), (table,), (len(data), data.ljust(_TABLE_BYTES)))
    return table


cache_clearers.append(_small_table.cache_clear)


def table_beside(x: ndarray, values: NDArray[Any], dtype: Any) -> ndarray:
    """A C-contiguous copy on the device of x, only for reading.

    A small one travels with a launch, so it does not wait for the queued work, and is kept.
    """
    values = values.astype(dtype, order="C", copy=False)
    if not on_gpu(x) or values.nbytes > _TABLE_BYTES:
        return to_device(values, x.device)
    return _small_table(values.tobytes(), values.dtype, values.shape, x.device)


def integers(*values: int) -> bytes:
    """Fields of a kernel's struct, of 64 bits each."""
    return struct.pack(f"{len(values)}Q", *[value % 2**64 for value in values])


def for_axes(values: Any, code: str = "q") -> bytes:
    """A field that has an entry for each axis."""
    if len(values) > MOST_DIMS:
        raise ValueError(f"on a GPU, this takes at most {MOST_DIMS} dimensions, not {len(values)}")
    return struct.pack(f"{len(values)}{code}{8 * (MOST_DIMS - len(values))}x", *values)


def type_code(dtype: np.dtype[Any]) -> int:
    """For with_type in kernels/ndimage/common.cuh. Only the splines' output may be bool."""
    return _TYPE_CODES[dtype]


def dense(x: ndarray) -> ndarray:
    """x, or a copy that kernels can read: C-contiguous, aligned, and of a dtype that has a code."""
    return packed(x, {"?": np.uint8, "e": np.float32}.get(x.dtype.char))


def c_strides(shape: Sequence[int]) -> list[int]:
    """In elements."""
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
