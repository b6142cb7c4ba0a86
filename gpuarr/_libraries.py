"""Finds NVIDIA's libraries, each at its first use."""

import functools

from gpuarr._core import DeviceError
from gpuarr._registry import hook

# The endings of CUDA 13's sonames.
SONAMES = {
    "nvrtc": ".so.13",
    "cublas": ".so.13",
    "cusolver": ".so.12",
    "cufft": ".so.12",
    "cusparse": ".so.12",
}


@hook
@functools.cache
def find_library(name: str) -> str:
    # Slow to import, and not needed on the cpu device.
    from cuda import pathfinder

    remedy = "Install CUDA 13's with: pip install 'gpuarr[cuda]'"
    try:
        path = pathfinder.load_nvidia_dynamic_lib(name).abs_path or f"lib{name}{SONAMES[name]}"
    except pathfinder.DynamicLibNotFoundError:
        raise DeviceError(f"NVIDIA's {name} library was not found. {remedy}") from None
    if ".so." in path and SONAMES[name] not in path:
        raise DeviceError(f"{path} is not from CUDA 13. {remedy}")
    return path


@hook
def compile_kernel(source: str, architecture: int) -> bytes:
    # Their imports would slow `import gpuarr`.
    from gpuarr._kernel_cache import cached_kernel
    from gpuarr._shipped_kernels import shipped_kernel

    return shipped_kernel(source, architecture) or cached_kernel(source, architecture)
