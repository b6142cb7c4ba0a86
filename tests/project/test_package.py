"""What importing the package does, and what its distributions hold."""

import importlib
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from oracle import run_python

import gpuarr as ga

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = Path(ga.__file__).parent


def test_importing_loads_nothing_slow_and_no_cuda():
    program = """
import sys, numpy
before = set(sys.modules)
import gpuarr
print(*set(sys.modules) - before, open("/proc/self/maps").read())
"""
    done = run_python("-c", program)
    assert "gpuarr._core" in done.stdout.split(), done.stderr
    slow = {"scipy", "dask", "IPython", "cuda.pathfinder", "hashlib", "pathlib", "numpy.random"}
    assert not {*slow, *(f"gpuarr.{name}" for name in ga._SUBMODULES)} & {*done.stdout.split()}
    assert not [name for name in ("libcuda", "libnvrtc", "libcublas") if name in done.stdout]


def test_every_name_of_a_late_module_is_public():
    for module, names in ga._LATE_MODULES.items():
        assert importlib.import_module(f"gpuarr.{module}").__all__ == names.split()


def test_an_unbuilt_checkout_says_so(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "gpuarr", ignore=shutil.ignore_patterns("*.so"))
    # An editable install would lend its extension to the copy.
    program = "import sys; sys.modules['gpuarr._core'] = None; import gpuarr"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert f"extension is not built in {tmp_path / 'gpuarr'}" in done.stderr


def test_every_file_of_the_package_is_listed_for_the_wheel():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    source = ROOT / "gpuarr"
    listed = {path for rule in settings["package-data"]["gpuarr"] for path in source.glob(rule)}
    files = {path for path in source.rglob("*") if path.is_file()}
    built = (".pyc", ".so")
    assert {path for path in files if path.suffix not in (".py", *built)} == listed
