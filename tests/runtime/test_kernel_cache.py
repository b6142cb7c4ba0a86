"""The disk cache gives the right cubin. NVRTC needs no GPU."""

import hashlib
import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from oracle import run_python

from gpuarr import _core
from gpuarr._runtime import _kernel_cache
from gpuarr._runtime._kernel_cache import cached_kernel

SOURCE, OTHER = (f'extern "C" __global__ void set(int *x) {{ *x = {n}; }}' for n in (1, 2))
CUBIN = _core.nvrtc_compile(SOURCE, 90)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUARR_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compiles(monkeypatch):
    sources, compile_ = [], _core.nvrtc_compile
    monkeypatch.setattr(
        _core, "nvrtc_compile", lambda *job: sources.append(job[0]) or compile_(*job)
    )
    return sources


def stored_file(folder, source=SOURCE, architecture=90):
    before = set(folder.glob("*"))
    cached_kernel(source, architecture)
    (file,) = set(folder.glob("*")) - before
    return file


DAMAGE = {
    "emptied": lambda folder, data: b"",
    "truncated": lambda folder, data: data[: len(data) // 2],
    "a flipped bit": lambda folder, data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:],
    "a bare cubin": lambda folder, data: _core.nvrtc_compile(OTHER, 90),
    "another kernel's file": lambda folder, data: stored_file(folder, OTHER).read_bytes(),
    "another GPU's file": lambda folder, data: stored_file(folder, SOURCE, 80).read_bytes(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_replaced(damage, folder, compiles):
    file = stored_file(folder)
    file.write_bytes(DAMAGE[damage](folder, file.read_bytes()))
    compiles.clear()
    assert cached_kernel(SOURCE, 90) == cached_kernel(SOURCE, 90) == CUBIN
    assert compiles == [SOURCE]


def pretend_another(part, monkeypatch):
    options, headers = _core.nvrtc_inputs()
    inputs = {"options": (options[1:], headers), "headers": (options, headers[1:])}
    if part == "compiler":
        monkeypatch.setattr(_core, "nvrtc_version", lambda: (13, 99))
    else:
        monkeypatch.setattr(_core, "nvrtc_inputs", lambda: inputs[part])
    release = _kernel_cache.compiler_release.__wrapped__
    monkeypatch.setattr(_kernel_cache, "compiler_release", release)


@pytest.mark.parametrize("part", ["compiler", "options", "headers"])
def test_another_version_has_files_of_its_own(part, folder, monkeypatch):
    ours = stored_file(folder)
    pretend_another(part, monkeypatch)
    assert stored_file(folder) != ours


def test_it_is_private(folder, compiles, monkeypatch):
    file = stored_file(folder)
    assert (folder.stat().st_mode & 0o777, file.stat().st_mode & 0o777) == (0o700, 0o600)
    folder.chmod(0o777)
    assert cached_kernel(SOURCE, 90) == CUBIN
    folder.chmod(0o700)
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
    assert cached_kernel(SOURCE, 90) == CUBIN
    assert len(compiles) == 3


def test_a_read_only_cache_still_serves(folder, compiles):
    stored_file(folder)
    folder.chmod(0o500)
    assert cached_kernel(SOURCE, 90) == CUBIN != cached_kernel(OTHER, 90)
    assert compiles == [SOURCE, OTHER]


def test_a_cache_that_cannot_be_made(folder):
    folder.touch()
    assert cached_kernel(SOURCE, 90) == CUBIN


def test_a_full_disk_is_left_with_no_part_of_a_file(folder):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    previous = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        cubin = cached_kernel(SOURCE, 90)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, previous)
    assert (cubin, list(folder.iterdir())) == (CUBIN, [])


def test_trimming_keeps_the_latest_used(folder, monkeypatch):
    old, new = stored_file(folder), stored_file(folder, OTHER)
    os.utime(old, (0, 0))
    monkeypatch.setattr(_kernel_cache, "_MAX_BYTES", new.stat().st_size)
    _kernel_cache._trim(folder)
    assert list(folder.iterdir()) == [new]


def test_trimming_deletes_only_the_cache_s_own_files(folder, monkeypatch):
    ours, abandoned = stored_file(folder), folder / f"{_kernel_cache._PARTIAL}x"
    theirs = {folder / name for name in ("mine.cubin", f"{'a' * 64}.cubin", "notes.txt")}
    for file in (abandoned, *theirs):
        file.write_bytes(CUBIN)
    (subfolder := folder / f"{'b' * 64}.cubin").mkdir()
    monkeypatch.setattr(_kernel_cache, "_MAX_BYTES", 0)
    _kernel_cache._trim(folder)
    assert not ours.exists()
    assert set(folder.iterdir()) == {*theirs, subfolder}


RACE = """
import hashlib, sys, time
from gpuarr._runtime import _kernel_cache as cache

cubin = cache.cached_kernel(sys.argv[1], 90)
(file,) = [path for path in cache.directory().iterdir() if len(path.stem) == 64]
(cache.directory().parent / sys.argv[2]).touch()
deadline = time.monotonic() + 60
while len(list(cache.directory().parent.glob("ready*"))) < 8 and time.monotonic() < deadline:
    time.sleep(0.01)
# A reader that met half a file would have to compile.
cache._core.nvrtc_compile = None
for _ in range(100):
    cache._write(file.name, cubin)
    assert cache.cached_kernel(sys.argv[1], 90) == cubin
print(hashlib.sha256(cubin).hexdigest())
"""


def test_eight_processes_write_one_kernel_at_once(folder):
    with ThreadPoolExecutor(8) as pool:
        done = pool.map(lambda n: run_python("-c", RACE, SOURCE, f"ready{n}"), range(8))
        outputs = {(each.stdout.strip(), each.stderr) for each in done}
    assert outputs == {(hashlib.sha256(CUBIN).hexdigest(), "")}
    assert len(list(folder.iterdir())) == 1
