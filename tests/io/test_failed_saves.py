"""A save that fails leaves the old file, and one that succeeds keeps what the path stands for."""

import errno
import gzip
import io
import os
import pickle
import resource
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpuarr as ga

SAVES = {
    "a.npy": (ga.save, np.load),
    "a.npz": (lambda f, x: ga.savez(f, w=ga.ones(2), m=x), lambda f: read_member(f)),
    "z.npz": (lambda f, x: ga.savez_compressed(f, w=ga.ones(2), m=x), lambda f: read_member(f)),
    "a.txt": (ga.savetxt, np.loadtxt),
    "a.pickle": (lambda f, x: x.dump(f), lambda f: pickle.loads(f.read_bytes())),
    "a.raw": (lambda f, x: x.tofile(f), np.fromfile),
}


def read_member(path):
    with np.load(path) as archive:
        return archive["m"]


@pytest.fixture(params=SAVES)
def saved(request, tmp_path):
    path, (save, read) = tmp_path / request.param, SAVES[request.param]
    save(path, ga.arange(3.0))
    return path, save, lambda path=path: read(path).tolist()


def test_running_out_of_memory(saved):
    path, save, read = saved
    for target in (path, path.with_stem("new")):
        with pytest.raises(MemoryError):
            save(target, ga.arange(2.0**55))
    assert read() == [0, 1, 2] and os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("linked", [False, True])
def test_a_write_that_fails_midway(saved, linked):
    path, save, read = saved
    if linked:
        os.link(path, path.with_stem("twin"))
    x = ga.random.default_rng(0).random(20_000)
    ga.evaluate(x)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(OSError):
            save(path, x)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert read() == [0, 1, 2] and len(os.listdir(path.parent)) == 1 + linked


def test_ctrl_c_and_bad_arguments(tmp_path):
    class Interrupted:
        def __array__(self, dtype=None, copy=None):
            raise KeyboardInterrupt

    path, opened = tmp_path / "a.npz", io.BytesIO()
    path.write_bytes(b"old")
    for target in (path, tmp_path / "a", opened):
        with pytest.raises(KeyboardInterrupt):
            ga.savez(target, w=ga.ones(2), m=Interrupted())
    with pytest.raises(ValueError):
        ga.savetxt(path, ga.ones((2, 2, 2)))
    assert path.read_bytes() == b"old" and opened.getvalue() == b""


def test_links_and_permissions_are_kept(saved):
    path, save, read = saved
    link, twin = path.with_stem("link"), path.with_stem("twin")
    link.symlink_to(path.name)
    path.chmod(0o640)
    save(link, ga.ones(5))
    assert link.is_symlink() and read() == [1] * 5 and stat.S_IMODE(path.stat().st_mode) == 0o640
    os.link(path, twin)
    for length in (900, 2):
        save(path, ga.zeros(length))
        assert read(twin) == [0] * length


def test_a_new_file_is_as_open_makes_it(tmp_path):
    (tmp_path / "plain").touch()
    ga.save(tmp_path / "a", ga.ones(2))
    assert (tmp_path / "a.npy").stat().st_mode == (tmp_path / "plain").stat().st_mode
    ga.savetxt(tmp_path / "a.gz", ga.ones(2), "%d")
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()) == b"1\n1\n"
    with pytest.raises(FileNotFoundError, match=r"missing/a\.npy"):
        ga.save(tmp_path / "missing" / "a", ga.ones(2))


def test_a_file_that_cannot_be_renamed_over_is_written_whole(saved, monkeypatch):
    path, save, read = saved
    real_copy, copies = shutil.copyfileobj, []

    def busy(*paths):
        raise OSError(errno.EBUSY, "a mount point")

    def interrupted_once(source, target):
        copies.append(target.write(source.read(5)))
        if len(copies) == 1:
            raise KeyboardInterrupt
        real_copy(source, target)

    monkeypatch.setattr(os, "replace", busy)
    monkeypatch.setattr(shutil, "copyfileobj", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        save(path, ga.ones(2))
    assert read() == [1, 1]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_stays_and_a_read_only_folder_is_no_obstacle(saved):
    path, save, read = saved
    path.chmod(0o444)
    with pytest.raises(PermissionError):
        save(path, ga.ones(2))
    path.chmod(0o644)
    path.parent.chmod(0o555)
    save(path, ga.zeros(2))
    path.parent.chmod(0o755)
    assert read() == [0, 0]


def test_pipes_and_standard_output(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(pipe.read_bytes)
        ga.ones(2).dump(pipe)
    assert pickle.loads(received.result()).tolist() == [1, 1] and pipe.is_fifo()
    script = "import gpuarr as ga; ga.savetxt('/dev/stdout', ga.ones(2), '%d')"
    with open(tmp_path / "log", "w+b") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
        assert log.read() == b"1\n1\n"
