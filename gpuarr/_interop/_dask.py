"""Makes gpuarr a chunk type and an `array.backend` of Dask's. Importing it registers both."""

from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from dask.array import dispatch
from dask.array.backends import ArrayBackendEntrypoint, array_creation_dispatch
from dask.base import normalize_token
from dask.sizeof import sizeof
from dask.utils import Dispatch

from gpuarr._array._creation import full
from gpuarr._array._transfer import to_device, to_host
from gpuarr._core import empty, ndarray
from gpuarr.random import Generator, RandomState

_to_gpuarr = Dispatch("to_gpuarr")
_to_gpuarr.register(np.ndarray, to_device)


class SeededGenerator(Generator):
    """Stands for a NumPy BitGenerator, from whose seeds Dask spawns one for each chunk."""

    @property
    def _seed_seq(self) -> np.random.SeedSequence:
        return self._stream._seeds


def _creator(name: str, keyword: str) -> Callable[..., Any]:
    """Dask's own function, given an array whose type the chunks take."""

    def create(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get(keyword) is None:
            kwargs[keyword] = empty(())
        return getattr(array_creation_dispatch.dispatch("numpy"), name)(*args, **kwargs)

    return create


class Backend(ArrayBackendEntrypoint):
    RandomState = RandomState
    default_bit_generator = SeededGenerator

    ones = staticmethod(_creator("ones", "meta"))
    zeros = staticmethod(_creator("zeros", "meta"))
    empty = staticmethod(_creator("empty", "meta"))
    full = staticmethod(_creator("full", "meta"))
    arange = staticmethod(_creator("arange", "like"))

    @classmethod
    def to_backend_dispatch(cls) -> Dispatch:
        return _to_gpuarr

    @staticmethod
    def to_backend(data: da.Array) -> da.Array:
        return data if isinstance(data._meta, ndarray) else data.map_blocks(_to_gpuarr)


def _count(x: ndarray, **kwargs: Any) -> ndarray:
    """How many elements a reduction takes in. Dask's own answer is a host array of one value."""
    counts = dispatch.numel_lookup.dispatch(np.ndarray)(x, **kwargs)
    return full(counts.shape, counts.flat[0] if counts.size else 0, counts.dtype, device=x.device)


def _token(x: ndarray) -> Any:
    """Dask names an array by its contents. Left to itself, it would download them twice."""
    return "gpuarr", str(x.device), x.memory, normalize_token(x.to_host())


da.register_chunk_type(ndarray)
array_creation_dispatch.register_backend("gpuarr", Backend())
sizeof.register(ndarray, lambda x: x.nbytes)
normalize_token.register(ndarray, _token)
# Dask's other lookups default to NumPy's functions, which pass gpuarr's arrays on.
dispatch.numel_lookup.register(ndarray, _count)
dispatch.empty_lookup.register(ndarray, empty)
dispatch.percentile_lookup.register(ndarray, dispatch.percentile_lookup.dispatch(np.ndarray))
dispatch.to_numpy_dispatch.register(ndarray, to_host)
