"""The kernels that the build compiled. build_support/common_kernels.py says which.

Each is named by a digest of its source, headers and options, so a stale one is never found.
"""

import functools
import hashlib
import io
import zipfile
from pathlib import Path

from gpuarr import _core

ARCHIVE = Path(__file__).with_suffix(".zip")
# These GPUs also run the code for the first of their generation.
_FIRST_OF_GENERATION = {86: 80, 89: 80, 103: 100, 121: 120}


@functools.cache
def _inputs_digest() -> str:
    return hashlib.sha256(repr(_core.nvrtc_inputs()).encode()).hexdigest()


def name_of(source: str, architecture: int) -> str:
    return hashlib.sha256(f"{_inputs_digest()} {architecture} {source}".encode()).hexdigest()


@functools.cache
def _archive() -> zipfile.ZipFile:
    # In memory, since a forked process would share an open file's position.
    return zipfile.ZipFile(io.BytesIO(ARCHIVE.read_bytes()))


def read(name: str) -> bytes | None:
    try:
        return _archive().read(name)
    except (FileNotFoundError, KeyError):
        return None


def shipped_kernel(source: str, architecture: int) -> bytes | None:
    cubin = read(name_of(source, architecture))
    if cubin is None and architecture in _FIRST_OF_GENERATION:
        return shipped_kernel(source, _FIRST_OF_GENERATION[architecture])
    return cubin
