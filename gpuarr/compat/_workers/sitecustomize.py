"""Installs the CuPy layer in a child process, once that asks for CuPy. Others load nothing."""

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec


class _InstallOnDemand:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        # The child may be another environment's Python.
        if name not in ("cupy", "cupyx") or not importlib.util.find_spec("gpuarr"):
            return None
        importlib.import_module("gpuarr.compat").install_cupy()
        return importlib.util.find_spec(name)


def _run_hidden_sitecustomize() -> None:
    """Python runs only the first one on its path, and the environment may have its own."""
    sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
    this = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):
        importlib.import_module(__name__)
    sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _InstallOnDemand())
    _run_hidden_sitecustomize()
