"""Finds out who called gpuarr. If another library tripped a guard, the user cannot change it."""

import functools
import os
import sys
from types import FrameType

# NumPy's Python functions only pass the call on.
_GO_BETWEENS = ("gpuarr", "numpy")


def module_of(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__")) if frame else ""


def caller() -> tuple[FrameType, str, int]:
    """The frame that called gpuarr, its package, and its `stacklevel` for a warning."""
    frame, level = sys._getframe(1), 1
    while True:
        package = module_of(frame).partition(".")[0]
        if package not in _GO_BETWEENS or frame.f_back is None:
            return frame, package, level
        frame, level = frame.f_back, level + 1


@functools.cache
def is_installed(package: str) -> bool:
    """Whether it lies beside an installer's records, in a folder of whatever name."""
    # Its import would slow `import gpuarr`.
    import glob

    folders = getattr(sys.modules.get(package), "__path__", ())
    return any(glob.glob("*.dist-info", root_dir=os.path.dirname(folder)) for folder in folders)


def advice_for_library(scope: str, setting: str) -> str | None:
    """How to lift a guard that a library tripped, with this `with` block or configure() setting."""
    frame, package, _ = caller()
    if package in _GO_BETWEENS or not is_installed(package):
        return None
    advice = (
        f"The caller is another library ({package}, in {frame.f_code.co_name}()). Put your call "
        f"to it inside `with gpuarr.{scope}:`, or give it x.to_host()"
    )
    if "distributed" in sys.modules:
        advice += f". On a Dask cluster, call client.run(gpuarr.configure, {setting}) instead"
    return advice
