"""python -m gpuarr --as-cupy and --profile, and the other ways to install the layer."""

import os
import sys
import types

import pytest
from oracle import run_python

import gpuarr as ga

WITH_WORKER = """\
import multiprocessing, sys
import cupy

def second(n):
    return int(cupy.arange(n)[1]), cupy.ndarray.__module__, getattr(sys, "customised", False)

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(second, (3,)), sys.argv[1:])
    sys.exit(3)
"""

PROFILED = """\
import gpuarr as ga
def total(x):
    return float((x * 2 + 1).sum())
x = ga.to_device([1.0, 2.0, 3.0])
total(x) + total(x) + float(x.max())
with ga.allow_scalar():
    for i in range(3):
        x[i] = 0
raise KeyError("the table comes all the same")
"""


def test_a_script_and_its_spawned_worker(tmp_path):
    (tmp_path / "script.py").write_text(WITH_WORKER)
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.customised = True")
    paths = os.pathsep.join([os.path.dirname(ga.__path__[0]), str(tmp_path)])
    arguments = "--as-cupy", tmp_path / "script.py", "-m", "--profile"
    done = run_python("-m", "gpuarr", *arguments, PYTHONPATH=paths)
    assert done.stdout == "(1, 'gpuarr', True) ['-m', '--profile']\n", done.stderr
    assert done.returncode == 3


def test_a_module_and_its_profile(tmp_path):
    (tmp_path / "profiled.py").write_text(PROFILED)
    paths = os.pathsep.join([os.path.dirname(ga.__path__[0]), str(tmp_path)])
    done = run_python("-m", "gpuarr", "--as-cupy", "--profile", "-m", "profiled", PYTHONPATH=paths)
    assert done.returncode == 1 and "KeyError" in done.stderr
    rows = [line.split() for line in done.stderr.partition("Traceback")[0].splitlines()[1:]]
    counts = {row[6].rpartition(":")[2]: list(map(int, row[2:6])) for row in rows}
    # Launches, waits, transfers and elements.
    assert counts["3"] == [2, 2, 2, 0] and counts["4"] == [0, 0, 1, 0]
    assert counts["5"] == [1, 1, 1, 0] and counts["8"][3] == counts["all"][3] == 3


def test_a_flag_needs_a_program():
    done = run_python("-m", "gpuarr", "--as-cupy")
    assert done.returncode == 2 and "name a script" in done.stderr


def test_it_refuses_beside_the_real_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", types.ModuleType("cupy"))
    finders = list(sys.meta_path)
    with pytest.raises(RuntimeError, match="the real cupy is already imported"):
        ga.compat.install_cupy()
    assert sys.meta_path == finders
