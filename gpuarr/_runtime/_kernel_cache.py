"""Compiled kernels on disk, so that a new process need not compile them again.

A file is named by a digest of all that its kernel depends on. It starts with a digest of that name
and the cubin, so a damaged or misplaced file is never loaded. The cache is only an aid: if it
cannot be read or written, kernels are compiled.
"""

import contextlib
import functools
import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from gpuarr import _core
from gpuarr._runtime._libraries import find_library

_MAX_BYTES = 256 << 20
_DIGEST_SIZE = hashlib.sha256().digest_size
_NAME = re.compile(r"[0-9a-f]{64}\.cubin")
# That of a file that is being written, or whose writer was killed.
_PARTIAL = ".gpuarr-partial-"


def directory() -> Path:
    if chosen := os.environ.get("GPUARR_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "gpuarr")


def _private_directory() -> Path:
    folder = directory()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError(f"other users can write to {folder}")
    return folder


@functools.cache
def compiler_release() -> str:
    # The library's size tells apart releases that report the same version.
    size = os.path.getsize(path) if os.path.isabs(path := find_library("nvrtc")) else 0
    inputs = hashlib.sha256(repr(_core.nvrtc_inputs()).encode()).hexdigest()
    return f"{_core.nvrtc_version()} {size} {inputs}"


def _seal(name: str, cubin: bytes) -> bytes:
    return hashlib.sha256(name.encode() + cubin).digest() + cubin


def _unsealed(path: Path) -> bytes | None:
    """The file's contents, or None if they are damaged or not this cache's."""
    stored = path.read_bytes()
    return stored[_DIGEST_SIZE:] if stored == _seal(path.name, stored[_DIGEST_SIZE:]) else None


def _write(name: str, cubin: bytes) -> None:
    folder = _private_directory()
    descriptor, partial = tempfile.mkstemp(dir=folder, prefix=_PARTIAL)
    try:
        with open(descriptor, "wb") as file:
            file.write(_seal(name, cubin))
        os.replace(partial, folder / name)
    finally:
        Path(partial).unlink(missing_ok=True)
    # Listing the folder is slow, so one write in 256 does it.
    if name.startswith("00"):
        _trim(folder)


def _trim(folder: Path) -> None:
    """Deletes the files that were used longest ago. The folder may hold the user's files too."""
    files = [
        (path.stat(), path)
        for path in folder.iterdir()
        if (_NAME.fullmatch(path.name) or path.name.startswith(_PARTIAL)) and path.is_file()
    ]
    kept = 0
    for status, path in sorted(files, key=lambda file: -file[0].st_atime):
        kept += status.st_size
        if kept > _MAX_BYTES and (path.name.startswith(_PARTIAL) or _unsealed(path) is not None):
            path.unlink(missing_ok=True)


def cached(inputs: str, architecture: int, build: Callable[[], bytes]) -> bytes:
    """What build() gives, now or in an earlier process. `inputs` is all that it depends on."""
    key = f"{compiler_release()} {architecture} {inputs}"
    name = hashlib.sha256(key.encode()).hexdigest() + ".cubin"
    with contextlib.suppress(OSError):
        if (stored := _unsealed(_private_directory() / name)) is not None:
            return stored
    built = build()
    with contextlib.suppress(OSError):
        _write(name, built)
    return built


def cached_kernel(source: str, architecture: int) -> bytes:
    return cached(source, architecture, lambda: _core.nvrtc_compile(source, architecture))
