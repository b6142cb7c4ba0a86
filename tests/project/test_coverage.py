"""How much of NumPy exists, and that docs/reference/coverage.md tells the truth about it."""

import functools
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import gpuarr as ga

DOCS = Path(__file__).parents[2] / "docs"


@functools.cache
def generator():
    return runpy.run_path(str(DOCS / "make_coverage.py"))


@pytest.mark.parametrize("scopes", [[""], ["ndarray"], None], ids=["numpy", "ndarray", "all"])
def test_nine_tenths_exist(scopes):
    rows = [generator()["survey"](scope) for scope in scopes or generator()["SCOPES"]]
    present = sum(len(row.present) for row in rows)
    missing = [name for row in rows for name in row.missing]
    assert present >= 0.9 * (present + len(missing)), missing


def test_the_page_claims_nothing_that_is_missing():
    sections = (DOCS / "reference/coverage.md").read_text().split("### ")[1:]
    for scope, section in zip(generator()["SCOPES"], sections, strict=True):
        _title, *claimed = re.findall(r"`(.+?)`", section)
        assert claimed
        assert not set(claimed) & set(generator()["survey"](scope).missing)


def test_no_function_that_numpy_dispatches_is_only_numpy_s_again():
    """Such a name would count as present, and raise when given a device array."""
    borrowed = [
        name
        for name in generator()["survey"]("").present
        if getattr(ga, name) is getattr(np, name) and hasattr(getattr(np, name), "_implementation")
    ]
    assert borrowed == []
