"""Makes CuPy's modules when they are imported, each from gpuarr's module and the layer's parts."""

import functools
import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from gpuarr.compat._host_arrays import taking_host_arrays
from gpuarr.compat._missing import missing_name

PACKAGES = ("cupy", "cupyx")

# Each module takes the `__all__` of these, and a later name replaces an earlier one.
# One that begins with a dot is in this folder.
SOURCES = {
    "cupy": [
        *("gpuarr", "._older_names", "._arrays", "._subclasses"),
        *("._kernels", "._reduction_kernel", "._pools"),
    ],
    "cupy.cuda": ["._devices", "._streams", "._allocators", "._pointers"],
    "cupy.cuda.compiler": ["._compiler"],
    "cupy.cuda.device": ["._devices"],
    "cupy.cuda.driver": ["._driver"],
    "cupy.cuda.memory": ["._allocators", "._pointers"],
    "cupy.cuda.nvtx": ["._markers"],
    "cupy.cuda.profiler": ["._markers"],
    "cupy.cuda.runtime": ["._runtime"],
    "cupy.cuda.stream": ["._streams"],
    "cupy.exceptions": ["numpy.exceptions"],
    "cupy.fft": ["gpuarr.fft"],
    "cupy.fft.config": ["._plan_cache"],
    "cupy.lib": ["gpuarr.lib"],
    "cupy.lib.stride_tricks": ["gpuarr.lib.stride_tricks"],
    "cupy.linalg": ["gpuarr.linalg", "._linalg"],
    "cupy.polynomial": ["gpuarr.polynomial"],
    "cupy.polynomial.polynomial": ["gpuarr.polynomial.polynomial"],
    "cupy.random": ["gpuarr.random", "._random"],
    "cupy.testing": ["gpuarr.testing"],
    "cupy.typing": ["._typing"],
    "cupyx": ["._extras"],
    "cupyx.profiler": ["._profiler", "._markers"],
    "cupyx.scipy": ["._scipy"],
    "cupyx.scipy.fft": ["gpuarr.fft", "._scipy_fft"],
    "cupyx.scipy.fftpack": ["._scipy_fftpack"],
    "cupyx.scipy.interpolate": ["gpuarr.interpolate"],
    "cupyx.scipy.linalg": ["._scipy_linalg"],
    "cupyx.scipy.ndimage": ["gpuarr.ndimage"],
    "cupyx.scipy.signal": ["gpuarr.signal", "._signal"],
    "cupyx.scipy.signal.windows": ["._windows"],
    "cupyx.scipy.sparse": ["gpuarr.sparse", "._sparse"],
    "cupyx.scipy.sparse.linalg": ["gpuarr.sparse.linalg"],
    "cupyx.scipy.special": ["gpuarr.special", "._special"],
}


def _submodule(module: str, name: str) -> ModuleType:
    if f"{module}.{name}" in SOURCES:
        return importlib.import_module(f"{module}.{name}")
    raise missing_name(module, name, SOURCES[module])


class _Finder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in SOURCES:
            # All are packages, so that `from module import missing` comes back here too.
            return ModuleSpec(name, self, origin=__file__, is_package=True)
        module, _, member = name.rpartition(".")
        # An import gets advice. A library that asks importlib.util whether it may import gets None.
        if module in SOURCES and sys._getframe(2).f_code.co_name == "_find_and_load_unlocked":
            raise ModuleNotFoundError(str(missing_name(module, member, SOURCES[module])))
        return None

    def exec_module(self, module: ModuleType) -> None:
        own, names = module.__name__, {}
        if own == "cupyx":
            importlib.import_module("cupy")
        for path in SOURCES[own]:
            source = importlib.import_module(path, __package__)
            names.update({name: getattr(source, name) for name in source.__all__})
        # Such as gpuarr.sparse's `linalg`: the layer has its own.
        names = {name: value for name, value in names.items() if f"{own}.{name}" not in SOURCES}
        vars(module).update(
            names | taking_host_arrays(own, names),
            __all__=sorted(name for name in names if not name.startswith("_")),
            __doc__=f"gpuarr's stand-in for {own}.",
            __getattr__=functools.partial(_submodule, own),
        )


FINDER = _Finder()
