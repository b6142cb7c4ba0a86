"""Imports gpuarr._interop._dask when dask.array is imported, be that before or after gpuarr.

Dask has no entry point for chunk types, and a worker process first meets gpuarr in a pickle.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        importlib.import_module("gpuarr._interop._dask")


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "dask.array" else None
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        spec.loader = _Loader(name, spec.loader.path)
        return spec


def watch() -> None:
    if "dask.array" in sys.modules:
        importlib.import_module("gpuarr._interop._dask")
    else:
        sys.meta_path.insert(0, _Finder)
