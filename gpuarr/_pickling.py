"""Pickles and copies. A pickle holds a NumPy array, so it opens with or without a GPU."""

import importlib
import pickle
import sys
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any

from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._core import ndarray, ufunc
from gpuarr._runtime._device import Device, device_names
from gpuarr._runtime._registry import method, namespace

_FORMAT = 1


# Stored pickles name this function: it keeps its place, its name and every past format.
def restore(version: int, values: NDArray[Any], details: dict[str, Any]) -> ndarray:
    if version > _FORMAT:
        raise pickle.UnpicklingError(f"this array has format {version}: upgrade gpuarr to open it")
    device = details["device"]
    if device is not None and device != "cpu" and device not in device_names():
        device = None
    x = _core.upload(values, device, details["memory"])
    x._stands_for_scalar = details["scalar"] and x.ndim == 0
    x._stands_for_number = details.get("number", False) and x._stands_for_scalar
    return x


@method("__reduce__")
def _reduce(x: ndarray) -> tuple[Any, ...]:
    # An array on the current device follows the reader's current device.
    device = None if x.device == Device() else str(x.device)
    details = {"device": device, "memory": x.memory, "scalar": x._stands_for_scalar}
    details["number"] = x._stands_for_number
    return restore, (_FORMAT, x.to_host(), details)


# Stored pickles name this function too.
def named_ufunc(name: str) -> ufunc:
    return _core.ufuncs[name]


@method("__reduce__", ufunc)
def _reduce_ufunc(function: ufunc) -> tuple[Any, ...]:
    return named_ufunc, (function.__name__,)


@method("__copy__")
@method("__deepcopy__")
def _copy(x: ndarray, memo: Any = None) -> ndarray:
    return x.copy("K")


def name_by_package(public: Iterable[Any]) -> None:
    """A pickle names a function or a class by its module, and only the package is sure to stay."""
    names, kinds = vars(namespace()), (FunctionType, type)
    for each in public:
        if isinstance(each, kinds) and each.__module__[:8] == "gpuarr._" and each.__name__ in names:
            each.__module__ = "gpuarr"


# The modules that release 0.1.0's pickles name, and that have since moved.
_FORMER_MODULES = """
    _array_api _contraction._einsum _contraction._tensors _contraction._vectors _creation _device
    _dlpack _dtypes _elements _elementwise _explaining _files _joining _kernels._compiling
    _kernels._elementwise _kernels._raw _numerics.calculus _numerics.conditions
    _numerics.convolution _numerics.histograms _numerics.interpolation _numerics.nans
    _numerics.pointwise _numerics.polynomial_class _numerics.polynomials _numerics.quantiles
    _numerics.statistics _numerics.windows _precision _printing _products _profiling _reductions
    _scanning _scattering _settings _streams _transfer _ufuncs _views _contraction _kernels
"""
# Where the private names in those pickles are now. The public ones are in the package.
_FORMER_NAMES = {
    "_named": ("gpuarr._pickling", "named_ufunc"),
    "FlatIterator": ("gpuarr", "flatiter"),
    "Record": ("gpuarr._tools._profiling", "Record"),
    "Source": ("gpuarr._user_kernels._compiling", "Source"),
    "Declared": ("gpuarr._user_kernels._elementwise_source", "Declared"),
}


class _FormerModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        module, name = _FORMER_NAMES.get(name, ("gpuarr", name))
        return getattr(importlib.import_module(module), name)


for _name in _FORMER_MODULES.split():
    sys.modules[f"gpuarr.{_name}"] = _FormerModule(f"gpuarr.{_name}")
