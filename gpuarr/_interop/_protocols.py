"""Sends NumPy's and SciPy's functions, called on gpuarr's arrays, to gpuarr's own."""

import functools
import sys
from collections.abc import Callable, Collection
from types import GenericAlias
from typing import Any, NoReturn

import numpy as np

from gpuarr._core import ndarray
from gpuarr._interop._as_numpy import could_be_download
from gpuarr._runtime._callers import module_of
from gpuarr._runtime._registry import attribute, method, namespace

# Dask reads it from every operand of a product.
attribute("__array_priority__", lambda x: 0.0)


ndarray.__class_getitem__ = classmethod(GenericAlias)  # type: ignore[attr-defined]


def _no_host_pointer(x: ndarray) -> NoReturn:
    raise AttributeError(
        "a gpuarr array has no __array_interface__, which is for NumPy's memory. Give the "
        "function that asks for it x.to_host()"
    )


attribute("__array_interface__", _no_host_pointer)


def _lacking(name: str) -> TypeError:
    return TypeError(
        f"{name} cannot run on the device, because gpuarr has no such function. Build it from "
        "gpuarr's functions, or download the array with x.to_host() first"
    )


# SciPy's private ufuncs, and the public functions that pass their arguments on to them.
_BEHIND_FUNCTIONS = {"_lambertw": "lambertw", "_riemann_zeta": "zeta", "_zeta": "zeta"}


@functools.cache
def _counterpart(ufunc: np.ufunc) -> Any:
    package = namespace()
    for theirs, ours in ((np, package), (sys.modules.get("scipy.special"), package.special)):
        # SciPy has several names for some, so the ufunc's own need not be the one that gpuarr has.
        for name in ours.__all__ if ours is not package else [ufunc.__name__]:
            if getattr(theirs, name, None) is ufunc and hasattr(ours, name):
                return getattr(ours, name)
    if ufunc.__name__ in _BEHIND_FUNCTIONS:
        return getattr(package.special, _BEHIND_FUNCTIONS[ufunc.__name__])
    raise _lacking(f"the ufunc {ufunc.__name__}")


def _is_foreign(kind: type, protocol: str) -> bool:
    """Whether the type has its own idea of NumPy's functions, as Dask's and xarray's do."""
    numpys = getattr(np.ndarray, protocol)
    return not issubclass(kind, ndarray) and getattr(kind, protocol, numpys) is not numpys


def _refuse_host_mean() -> None:
    """NumPy's mean and var sum into `out`, and divide there only if it is NumPy's."""
    frame = sys._getframe(1).f_back
    if (
        frame
        and frame.f_code.co_name in ("_mean", "_var")
        and module_of(frame).startswith("numpy.")
    ):
        raise TypeError(
            "the mean, var and std methods of a NumPy array cannot write to a gpuarr array. Call "
            "NumPy's function, as in np.mean(a, out=out), or assign the result: out[...] = result"
        )


def _called_by_numpy_grid() -> bool:
    """np.mgrid and np.ogrid offer no protocol, and scale a host array by their bounds."""
    return module_of(sys._getframe(1).f_back) == "numpy.lib._index_tricks_impl"


@method("__array_ufunc__")
def _array_ufunc(x: ndarray, ufunc: np.ufunc, how: str, *inputs: Any, **kwargs: Any) -> Any:
    if any(
        _is_foreign(type(operand), "__array_ufunc__")
        for operand in (*inputs, *kwargs.get("out", ()))
    ):
        return NotImplemented
    if x.ndim == 0 and type(inputs[0]) is np.ndarray and _called_by_numpy_grid():
        return getattr(ufunc, how)(*map(np.asarray, inputs), **kwargs)
    function = getattr(_counterpart(ufunc), how, None)
    if function is None:
        raise _lacking(f"{ufunc.__name__}.{how}")
    if how == "reduce" and "out" in kwargs and not isinstance(inputs[0], ndarray):
        _refuse_host_mean()
    if how != "__call__":
        # NumPy passes these both ways when its caller named them.
        kwargs = {name: value for name, value in kwargs.items() if name not in ("array", "indices")}
    return function(*inputs, **kwargs)


@functools.cache
def _namesake(function: Callable[..., Any]) -> Any:
    package, *path = function.__module__.split(".")
    found: Any = namespace() if package == "numpy" else None
    for name in (*path, function.__name__):
        found = None if name.startswith("_") else getattr(found, name, None)
    if found is None or found is function:
        raise _lacking(f"{function.__module__}.{function.__name__}")
    return found


@method("_repr_inline_")
def _repr_inline(x: ndarray, max_width: int) -> str:
    """A line for xarray's summary of a Dataset, which downloads nothing."""
    return f"gpuarr.ndarray<{x.device}>"[:max_width]


@method("__array_function__")
def _array_function(
    x: ndarray, function: Callable[..., Any], types: Collection[type], args: Any, kwargs: Any
) -> Any:
    if any(_is_foreign(kind, "__array_function__") for kind in types):
        return NotImplemented
    # NumPy's permutation asks this to learn whether np.asarray(x) is its own to shuffle.
    if function is np.may_share_memory and could_be_download(*args[:2]):
        return True
    # With like=x, NumPy passes x only as the receiver.
    with x.device:
        return _namesake(function)(*args, **kwargs)
