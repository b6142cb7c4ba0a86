"""`python -m gpuarr`: runs a program, or reports the devices and libraries that gpuarr finds."""

import argparse
import contextlib
import os
import platform
import runpy
import sys

import numpy as np

import gpuarr as ga
from gpuarr import _core
from gpuarr._runtime import _kernel_cache
from gpuarr._runtime._libraries import SONAMES, find_library, library_version
from gpuarr._tools._line_profile import LineProfile
from gpuarr.compat import install_cupy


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


def _report() -> int:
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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m gpuarr",
        "%(prog)s [--as-cupy] [--profile] [script | -m module] [arguments ...]",
        "Run a program. With none, report the devices and libraries that gpuarr finds.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--as-cupy", action="store_true", help="make `import cupy` give gpuarr")
    add("--profile", action="store_true", help="print the program's costliest lines at its end")
    add("-m", action="store_true", dest="is_module", help="the program is a module's name")
    add("program", nargs=argparse.REMAINDER, help="a script or a module, then its arguments")
    return parser


def _run(program: list[str], is_module: bool) -> None:
    """With the arguments, sys.path and __file__ that Python itself would give it."""
    sys.argv = program
    if is_module:
        runpy.run_module(program[0], run_name="__main__", alter_sys=True)
        return
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(program[0]))
    runpy.run_path(os.path.abspath(program[0]), run_name="__main__")


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    if not options.program:
        if options.as_cupy or options.profile or options.is_module:
            parser.error("name a script, or a module after -m")
        return _report()
    if not options.is_module and not os.path.exists(options.program[0]):
        parser.error(f"there is no script {options.program[0]!r}")
    if options.as_cupy:
        install_cupy()
    with contextlib.ExitStack() as stack:
        if options.profile:
            profile = LineProfile()
            stack.callback(print, profile, file=sys.stderr)
            stack.enter_context(profile)
        _run(options.program, options.is_module)
    return 0


if __name__ == "__main__":
    sys.exit(main())
