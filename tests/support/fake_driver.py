"""Runs a program in a child process, in which fake_driver.c plays CUDA's driver."""

import re
import subprocess
import textwrap
from pathlib import Path

from oracle import run_python

import gpuarr as ga

PRELUDE = """
import ctypes, gc, os, sys
import numpy as np, gpuarr as ga

library = ctypes.CDLL(sys.argv[1])

def variable(name, kind=ctypes.c_int):
    return kind.in_dll(library, name)

def message(call, kind=ga.DeviceError):
    try:
        call()
    except kind as error:
        return str(error)
    sys.exit("nothing was raised")
"""


def compile_library(source, path, *flags):
    command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{path.name}", "-xc", "-", "-o", path]
    subprocess.run([*command, *flags], input=source, text=True, check=True)
    return path


def build(folder, but=()):
    here = Path(__file__).parent
    source = (here / "fake_driver.c").read_text() + (here / "fake_queue.c").read_text()
    binary = Path(ga._core.__file__).read_bytes()
    wanted = {name.decode() for name in re.findall(rb"cu[A-Z]\w+(?=\0)", binary)}
    for name in wanted - {*re.findall(r"\bcu\w+", source), *but}:
        source += f"int {name}(void) {{ return failure; }}\n"
    includes = [f"-I{here.parents[1] / name}" for name in ("csrc", "kernels")]
    return compile_library(source, folder / "libcuda.so.1", *includes)


def with_driver(driver, *code, cache=None):
    """The driver is loaded first, so that it is the one that its name finds."""
    done = run_python(
        *["-c", PRELUDE + "".join(map(textwrap.dedent, code)), driver],
        GPUARR_DEVICE=None,
        GPUARR_KERNELS=None,
        GPUARR_CACHE_DIR=cache or driver.parent / "cache",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr
