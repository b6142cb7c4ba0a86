"""Finds NVIDIA's libraries, each at its first use."""

import ctypes
import functools
import os
import sys
from collections.abc import Iterator

from gpuarr._core import DeviceError
from gpuarr._runtime._registry import hook

# The endings of CUDA 13's sonames.
SONAMES = {
    "nvrtc": ".so.13",
    "cublas": ".so.13",
    "cusolver": ".so.12",
    "cufft": ".so.12",
    "cusparse": ".so.12",
}
# CUDA 12's cuSPARSE has the same soname, and only its version tells them apart.
_OLDEST_CUSPARSE = (12, 6)


def library_version(name: str, path: str) -> tuple[int, ...]:
    """(major, minor, patch) of any library but NVRTC, or () if it does not say."""
    get_property = getattr(ctypes.CDLL(path), f"{name}GetProperty")
    parts = [ctypes.c_int() for _ in range(3)]
    if any(get_property(which, ctypes.byref(part)) for which, part in enumerate(parts)):
        return ()
    return tuple(part.value for part in parts)


def _is_from_cuda_13(name: str, path: str) -> bool:
    if ".so." in path and SONAMES[name] not in path:
        return False
    return name != "cusparse" or library_version(name, path) >= _OLDEST_CUSPARSE


def _folders() -> Iterator[str]:
    """Where CUDA 13 may lie: NVIDIA's wheels, conda, Toolkits, and the loader's path."""
    # Its import would slow `import gpuarr`.
    import glob

    yield from (os.path.join(folder, "nvidia", "cu13", "lib") for folder in sys.path if folder)
    roots = [os.environ.get(name) for name in ("CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH")]
    for root in filter(None, [*roots, *sorted(glob.glob("/usr/local/cuda*"))]):
        yield from (os.path.join(root, "lib64"), os.path.join(root, "lib"))
    yield from filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))


def _load_beside_another(name: str) -> str | None:
    """Loads CUDA 13's library by its path, and keeps its symbols out of other libraries' sight."""
    soname = f"lib{name}{SONAMES[name]}"
    for path in [*(os.path.join(folder, soname) for folder in _folders()), soname]:
        try:
            ctypes.CDLL(path)
            if name == "nvrtc" and path != soname:
                # NVRTC opens these by their bare name, and overlooks the ones beside it.
                for entry in os.listdir(os.path.dirname(path)):
                    if entry.startswith("libnvrtc-builtins.so.13."):
                        ctypes.CDLL(os.path.join(os.path.dirname(path), entry))
        except OSError:
            continue
        if _is_from_cuda_13(name, path):
            return path
    return None


@hook
@functools.cache
def find_library(name: str) -> str:
    # Slow to import, and not needed on the cpu device.
    from cuda import pathfinder

    # It prefers what is already loaded, which may be CUDA 12's, as from PyTorch. The same can
    # happen to a dependency, and then the library itself fails to load.
    try:
        path = pathfinder.load_nvidia_dynamic_lib(name).abs_path or f"lib{name}{SONAMES[name]}"
    except pathfinder.DynamicLibNotFoundError:
        fault = f"NVIDIA's {name} library was not found"
    except RuntimeError as error:
        fault = f"NVIDIA's {name} library cannot be loaded: {error}"
    else:
        if _is_from_cuda_13(name, path):
            return path
        fault = f"{path} is not from CUDA 13"
    if beside := _load_beside_another(name):
        return beside
    raise DeviceError(f"{fault}. Install CUDA 13's with: pip install 'gpuarr[cuda]'")
