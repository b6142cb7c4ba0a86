"""Compiles users' source, and asks the compiler for its kernels' parameters. Needs no GPU."""

import functools
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from gpuarr import _core
from gpuarr._core import CompileError

_OWN_HEADERS = os.path.join(os.path.dirname(__file__), "include")
_FILE_NAME = "kernel.cu"
_LONGEST_LOG = 4000


class Source(NamedTuple):
    code: str
    options: tuple[str, ...]
    # C++ expressions, such as "scale<float>", for kernels that are not extern "C".
    names: tuple[str, ...]


class Compiled(NamedTuple):
    cubin: bytes
    # The symbol of each kernel that can be asked for, by its name.
    symbols: dict[str, str]
    log: str


def strings(what: str, values: Iterable[str]) -> tuple[str, ...]:
    found = () if isinstance(values, str) else tuple(values)
    if isinstance(values, str) or not all(isinstance(value, str) for value in found):
        raise TypeError(f"{what} is a tuple of strings, not {values!r}")
    return found


@functools.cache
def _include_options() -> tuple[str, ...]:
    # Slow to import.
    from cuda import pathfinder

    folders = [_OWN_HEADERS, *map(pathfinder.find_nvidia_header_directory, ("cudart", "cccl"))]
    return tuple(f"--include-path={folder}" for folder in folders if folder)


def _nvrtc(source: Source, architecture: int) -> tuple[str, bytes | None, list[str]]:
    """Kernels are often made anew in each call of a function. Users' headers may have changed."""
    has_own_headers = re.search(r'include\s*("|</)', source.code) or any(
        option.startswith(("-I", "-include", "--include", "--pre-")) for option in source.options
    )
    return (_build.__wrapped__ if has_own_headers else _build)(source, architecture)


@functools.lru_cache(maxsize=256)
def _build(source: Source, architecture: int) -> tuple[str, bytes | None, list[str]]:
    options = [*source.options, *_include_options(), "--modify-stack-limit=false"]
    if not any(option.startswith(("-arch", "--gpu-architecture")) for option in source.options):
        options.append(f"-arch=sm_{architecture}")
    log, cubin, lowered = _core.nvrtc_build(source.code, _FILE_NAME, tuple(options), source.names)
    return log.rstrip(b"\0").decode(errors="replace").strip(), cubin, lowered


def compile_source(source: Source, architecture: int) -> Compiled:
    log, cubin, lowered = _nvrtc(source, architecture)
    if cubin is None:
        message = f"the CUDA source does not compile:\n\n{log[:_LONGEST_LOG]}"
        if "open source file" in log:
            message += (
                "\n\nGive the folder of your own headers with options=('-I', folder). CUDA's come "
                "with `pip install 'gpuarr[cuda]'`. The host's are not available: write "
                "<cuda/std/cstdint> for <stdint.h>, and leave out <math.h> and <stdio.h>"
            )
        raise CompileError(message)
    if not cubin:
        raise CompileError(f"the options {source.options} give no machine code: use -arch=sm_NN")
    # Each kernel has a section for its parameters. A name that starts with _Z is mangled.
    plain = [name.decode() for name in re.findall(rb"\.nv\.constant0\.(?!_Z)(\w+)\0", cubin)]
    symbols = dict(zip((*plain, *source.names), (*plain, *lowered), strict=True))
    return Compiled(cubin, symbols, log)


def parameter_codes(
    source: Source, architecture: int, names: list[str]
) -> dict[str, list[int]] | None:
    """signature.cuh's number for each parameter of each kernel.

    It is None if C++ cannot name them all so, as when one is extern "C" inside a namespace.
    """
    probes = tuple(
        f"gpuarr_signature::describe<decltype(gpuarr_signature::codes_of(&{name.lstrip('& ')}))>"
        for name in names
    )
    code = f"#include <gpuarr/signature.cuh>\n{source.code}"
    _, cubin, lowered = _nvrtc(Source(code, source.options, probes), architecture)
    if cubin is None:
        return None
    numbers = ([int(digits) for digits in re.findall(r"Lx(\d+)E", symbol)] for symbol in lowered)
    return dict(zip(names, numbers, strict=True))
