"""The C core is in layers, and no files include or call one another in a circle."""

import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ["base", "program", "device", "lazy", "vendor", "py"]
SOURCES = {
    path.relative_to(ROOT / folder).as_posix(): re.sub(r"//.*", "", path.read_text())
    for folder in ("csrc", "kernels")
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".c", ".h", ".cpp", ".cu", ".cuh")
}
INCLUDES = {name: set(re.findall(r'#include "(.+)"', text)) for name, text in SOURCES.items()}


def assert_no_circle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" <- ".join(error.args[1]))


def test_a_folder_includes_only_those_beneath_it():
    ranks = {name: LAYERS.index(top) for name in SOURCES if (top := name.split("/")[0]) in LAYERS}
    upward = [(a, b) for a in ranks for b in INCLUDES[a] if ranks.get(b, 0) > ranks[a]]
    assert len(ranks) > 100
    assert not upward


def test_no_headers_include_one_another():
    assert_no_circle(INCLUDES)


def test_no_files_call_one_another():
    files = {name: text for name, text in SOURCES.items() if name.endswith(".c")}
    homes = {
        function: name
        for name, text in files.items()
        for function in re.findall(r"^(?!static)\w[\w *]*?\b(ga_\w+)\([^;{]*\{", text, re.M)
    }
    assert homes["ga_record"] == "lazy/record.c"
    assert_no_circle(
        {
            name: {homes[word] for word in re.findall(r"ga_\w+", text) if word in homes} - {name}
            for name, text in files.items()
        }
    )


def test_only_ndarrays_own_files_test_for_its_exact_type():
    """Elsewhere an instance of a subclass would be taken for a number: use ga_has_ndarray_type."""
    exact = re.compile(r"Py_IS_TYPE\([^;]*?, ga_ndarray_type\)")
    found = {path.name for path in ROOT.glob("csrc/*/*.[ch]") if exact.search(path.read_text())}
    assert found == {"ndarray.c", "ndarray.h"}
