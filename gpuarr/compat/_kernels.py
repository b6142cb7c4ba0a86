"""CuPy's ways to make kernels, where they differ from gpuarr's.

NVRTC compiles all of them, whatever `backend` and `jitify`, and it reads <cuComplex.h> as it is.
"""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime._registry import Function
from gpuarr._user_kernels import _elementwise, _raw
from gpuarr.compat._kernel_source import (
    full_preamble,
    nvrtc_options,
    with_sized_types,
    without_host_headers,
)

__all__ = ["ElementwiseKernel", "RawKernel", "RawModule", "clear_memo", "fuse", "memoize"]

_memos: weakref.WeakSet[Any] = weakref.WeakSet()


def fuse(function: Callable[..., Any] | None = None, *, kernel_name: str | None = None) -> Any:
    """A decorator that leaves the function as it is, since gpuarr fuses all code."""
    return fuse if function is None else function


def memoize(for_each_device: bool = False) -> Callable[[Function], Any]:
    """A decorator that keeps a function's results, by its arguments and perhaps by device."""

    def decorate(function: Function) -> Any:
        cached = functools.cache(lambda device, /, *args, **kwargs: function(*args, **kwargs))
        _memos.add(cached)

        @functools.wraps(function)
        def memoized(*args: Any, **kwargs: Any) -> Any:
            return cached(for_each_device and _core.start_device(None), *args, **kwargs)

        return memoized

    return decorate


def clear_memo() -> None:
    """Drop the results that memoize has kept."""
    for cached in _memos:
        cached.cache_clear()


class ElementwiseKernel(_elementwise.ElementwiseKernel):
    """A kernel that runs `operation`, in CUDA C++, for each element of its broadcast arguments."""

    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        reduce_dims: bool = True,
        preamble: str = "",
        *more: Any,
        **options: Any,
    ) -> None:
        parameters = with_sized_types(in_params), with_sized_types(out_params)
        around_loop = options.get("loop_prep", ""), options.get("after_loop", "")
        full = full_preamble(preamble, operation, *around_loop)
        super().__init__(*parameters, operation, name, reduce_dims, full, *more, **options)
        self.operation, self.preamble, self.nargs = operation, preamble, self.nin + self.nout


class RawModule(_raw.RawModule):
    """CUDA C++ source with several kernels, or the `path` of a cubin or PTX file."""

    def __init__(
        self,
        *,
        code: str | None = None,
        options: Sequence[str] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        jitify: bool = False,
        **more: Any,
    ) -> None:
        self.code, self.options, self.backend = code, options, backend
        super().__init__(
            code=without_host_headers(code) if isinstance(code, str) else code,
            options=nvrtc_options(options),
            backend="nvrtc" if backend == "nvcc" else backend,
            **more,
        )

    def get_function(self, name: str) -> _raw.RawKernel:
        """The kernel with that name, or with that entry of `name_expressions`."""
        kernel = super().get_function(name)
        kernel.__class__ = RawKernel
        return kernel

    def get_global(self, name: str) -> Any:  # type: ignore[override]
        """A pointer to a `__device__` or `__constant__` variable, for `ndarray(memptr=)`."""
        return super().get_global(name).data


def _in_memory_order(x: Any) -> Any:
    if not isinstance(x, ndarray) or x._c_contiguous:
        return x
    return x.transpose(sorted(range(x.ndim), key=x.strides.__getitem__, reverse=True))


class RawKernel(_raw.RawKernel):
    """One kernel of CUDA C++ source. Its arrays may be in any order, but must have no gaps."""

    def __init__(
        self,
        code: str,
        name: str,
        options: Sequence[str] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        **more: Any,
    ) -> None:
        self._join(RawModule(code=code, options=options, backend=backend, **more), name)

    def _as_declared(self, position: int, x: Any) -> Any:
        """Kernels often take a complex array as a pointer to its real and imaginary parts."""
        if isinstance(x, ndarray) and x.dtype.kind == "c" and x._c_contiguous:
            parameters = self._on(_raw.gpu_for(self.name, [x]))[1]
            if position < len(parameters) and parameters[position].dtype is x.real.dtype:
                return x.reshape(-1).view(x.real.dtype)
        return x

    def __call__(self, grid: Any, block: Any, args: Any, **options: Any) -> None:
        """Check the arguments against the kernel's parameters, and launch it without waiting."""
        if isinstance(args, tuple | list):
            args = [self._as_declared(k, _in_memory_order(x)) for k, x in enumerate(args)]
        super().__call__(grid, block, args, **options)

    def __getattr__(self, name: str) -> Any:
        if name in _raw._ATTRIBUTES:
            return self._entry().attribute(name)
        if name in ("code", "options", "backend"):
            return getattr(self._module, name)
        raise AttributeError(f"a RawKernel has no attribute {name!r}")
