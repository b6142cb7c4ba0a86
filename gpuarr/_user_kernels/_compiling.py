"""Compiles users' source, and asks the compiler for its kernels' parameters. Needs no GPU."""

import functools
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from gpuarr import _core
from gpuarr._core import CompileError
from gpuarr._version import __version__

_OWN_HEADERS = os.path.join(os.path.dirname(__file__), "include")
_FILE_NAME = "kernel.cu"
_LONGEST_LOG = 4000
# Any but the plain kind, as in #include <cuda/std/cstdint>, which finds only installed headers.
_OTHER_INCLUDE = r"#\s*include(?:_next)?\b(?!\s*<\w[\w/-]*(\.\w+)?>)"
_OLDER_DIALECT = r"--?std=c\+\+(03|11|14)"

# The compiler's log, the cubin, and the symbols of the source's names.
_Built = tuple[str, bytes, list[str]]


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
def _header_folders() -> list[str]:
    # Slow to import.
    from cuda import pathfinder

    found = map(pathfinder.find_nvidia_header_directory, ("cudart", "cccl"))
    return [_OWN_HEADERS, *filter(None, found)]


@functools.cache
def _header_versions() -> list[tuple[str, int]]:
    """An upgrade of CUDA's headers replaces the files, and so changes the folder's time."""
    from glob import escape, glob

    own = sorted(glob(f"{escape(_OWN_HEADERS)}/*/*.*h"))
    return [(path, os.stat(path).st_mtime_ns) for path in (*own, *_header_folders())]


def _may_read_own_headers(source: Source) -> bool:
    return bool(re.search(_OTHER_INCLUDE, source.code)) or any(
        option.startswith(("-I", "-include", "--include", "--pre-")) for option in source.options
    )


def _build(source: Source, architecture: int) -> _Built:
    options = [*source.options, *(f"--include-path={folder}" for folder in _header_folders())]
    if "cupy/complex.cuh" in source.code:
        # It needs C++17, the default.
        options = [option for option in options if not re.fullmatch(_OLDER_DIALECT, option)]
    options.append("--modify-stack-limit=false")
    if not any(option.startswith(("-arch", "--gpu-architecture")) for option in source.options):
        options.append(f"-arch=sm_{architecture}")
    output, cubin, lowered = _core.nvrtc_build(
        source.code, _FILE_NAME, tuple(options), source.names
    )
    log = output.rstrip(b"\0").decode(errors="replace").strip()
    if cubin is None:
        message = f"the CUDA source does not compile:\n\n{log[:_LONGEST_LOG]}"
        if "open source file" in log:
            message += (
                "\n\nGive the folder of your own headers with options=('-I', folder). CUDA's come "
                "with `pip install 'gpuarr[cuda]'`. The host's are not available: write "
                "<cuda/std/cstdint> for <stdint.h>, and leave out <math.h> and <stdio.h>"
            )
        raise CompileError(message)
    return log, cubin, lowered


@functools.lru_cache(maxsize=256)
def _cached_build(source: Source, architecture: int) -> _Built:
    """Also kept in memory, since kernels are often made anew in each call of a function."""
    # Their imports would slow `import gpuarr`.
    import json

    from gpuarr._runtime._kernel_cache import cached

    def build() -> bytes:
        log, cubin, lowered = _build(source, architecture)
        return json.dumps([log, lowered]).encode() + b"\n" + cubin

    inputs = repr((__version__, tuple(source), _header_versions()))
    header, _, cubin = cached(inputs, architecture, build).partition(b"\n")
    log, lowered = json.loads(header)
    return log, cubin, lowered


def _nvrtc(source: Source, architecture: int) -> _Built:
    """Users' own headers may change at any time, so what includes them is never cached."""
    return (_build if _may_read_own_headers(source) else _cached_build)(source, architecture)


def compile_source(source: Source, architecture: int) -> Compiled:
    log, cubin, lowered = _nvrtc(source, architecture)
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
    try:
        _, _, lowered = _nvrtc(Source(code, source.options, probes), architecture)
    except CompileError:
        return None
    numbers = ([int(digits) for digits in re.findall(r"Lx(\d+)E", symbol)] for symbol in lowered)
    return dict(zip(names, numbers, strict=True))
