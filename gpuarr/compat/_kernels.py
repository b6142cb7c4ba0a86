"""CuPy's ways to make kernels, where they differ from gpuarr's."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from gpuarr import _core
from gpuarr._runtime._registry import Function
from gpuarr._user_kernels import _raw

__all__ = ["RawKernel", "RawModule", "fuse", "memoize"]


def fuse(function: Callable[..., Any] | None = None, *, kernel_name: str | None = None) -> Any:
    """A decorator that leaves the function as it is, since gpuarr fuses all code."""
    return fuse if function is None else function


def memoize(for_each_device: bool = False) -> Callable[[Function], Any]:
    """A decorator that keeps a function's results, by its arguments and perhaps by device."""

    def decorate(function: Function) -> Any:
        cached = functools.cache(lambda device, /, *args, **kwargs: function(*args, **kwargs))

        @functools.wraps(function)
        def memoized(*args: Any, **kwargs: Any) -> Any:
            return cached(for_each_device and _core.start_device(None), *args, **kwargs)

        return memoized

    return decorate


def _backend(backend: str, translate_cucomplex: bool) -> str:
    if translate_cucomplex:
        raise NotImplementedError("include <cuComplex.h> or <cupy/complex.cuh> in the source")
    return "nvrtc" if backend == "nvcc" else backend


class RawModule(_raw.RawModule):
    """CUDA C++ source with several kernels. NVRTC compiles it, whatever `backend` and `jitify`."""

    def __init__(
        self,
        *,
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        jitify: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(backend=_backend(backend, translate_cucomplex), **options)


class RawKernel(_raw.RawKernel):
    """One kernel of CUDA C++ source. NVRTC compiles it, whatever `backend` and `jitify`."""

    def __init__(
        self,
        code: str,
        name: str,
        options: Sequence[str] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        *,
        jitify: bool = False,
        **more: Any,
    ) -> None:
        super().__init__(code, name, options, _backend(backend, translate_cucomplex), **more)
