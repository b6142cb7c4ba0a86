"""Runs programs that were written for CuPy. `_modules.py` lists what stands in for each module."""

import os
import sys

from gpuarr._runtime._settings import configure
from gpuarr.compat._modules import FINDER, PACKAGES

__all__ = ["install_cupy"]

_WORKERS = os.path.join(os.path.dirname(__file__), "_workers")


def install_cupy() -> None:
    """Make `import cupy` and `import cupyx` give a layer over gpuarr, here and in child processes.

    It sets allow_scalar("warn"), unless GPUARR_ALLOW_SCALAR is set. It cannot be undone.
    """
    if FINDER in sys.meta_path:
        return
    if imported := [name for name in PACKAGES if sys.modules.get(name)]:
        raise RuntimeError(
            f"the real {imported[0]} is already imported, and the two kinds of array would mix. "
            "Call install_cupy() before any import of it, or run `python -m gpuarr --as-cupy`. "
            "In a notebook, restart the kernel first"
        )
    sys.meta_path.insert(0, FINDER)
    if not os.environ.get("GPUARR_ALLOW_SCALAR"):
        os.environ["GPUARR_ALLOW_SCALAR"] = "warn"
        configure(allow_scalar="warn")
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if _WORKERS not in paths:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [_WORKERS, *paths]))
