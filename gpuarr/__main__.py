"""`python -m gpuarr`: the devices and libraries that gpuarr finds, and what is missing."""

import os
import platform
import sys

import numpy as np

import gpuarr as ga
from gpuarr import _core
from gpuarr._runtime import _kernel_cache
from gpuarr._runtime._libraries import SONAMES, find_library, library_version


def _library_version(name: str, path: str) -> str:
    parts = _core.nvrtc_version() if name == "nvrtc" else library_version(name, path)
    return ".".join(map(str, parts)) or "of unknown version"


def _report_gpus(problems: list[str]) -> int:
    count = 0
    try:
        count, why_none = _core.gpu_count()
        if count == 0:
            print(f"GPU: none, because {why_none}")
        for ordinal in range(count):
            gpu = _core.describe_gpu(f"cuda:{ordinal}")
            print(
                f"cuda:{ordinal}: {gpu['name']}, sm_{gpu['architecture']}, "
                f"{gpu['memory'] / 2**30:.1f} GiB, "
                f"driver for CUDA {gpu['driver'] // 1000}.{gpu['driver'] % 1000 // 10}"
            )
    except ga.DeviceError as error:
        problems.append(str(error))
    return count


def main() -> int:
    print(f"gpuarr {ga.__version__} at {os.path.dirname(ga.__file__)}")
    print(f"Python {platform.python_version()}, NumPy {np.__version__}")
    problems: list[str] = []
    gpus = _report_gpus(problems)
    for name in SONAMES:
        try:
            path = find_library(name)
            print(f"{name} {_library_version(name, path)} at {path}")
        except ga.DeviceError as error:
            print(f"{name}: missing" + ("" if gpus else ", and needed only with a GPU"))
            problems += [str(error)] if gpus else []
    print(f"kernel cache: {_kernel_cache.directory()}")
    try:
        device = ga.Device(os.environ.get("GPUARR_DEVICE") or ("cuda" if gpus else "cpu"))
        print(f"default device: {device}, where 1 + 2 + 3 = {ga.arange(4, device=device).sum()}")
    except ga.DeviceError as error:
        problems.append(str(error))
    for problem in dict.fromkeys(problems):
        print(f"problem: {problem}")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
