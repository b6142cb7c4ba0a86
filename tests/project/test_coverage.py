"""How much of NumPy exists, and that docs/reference/coverage.md tells the truth about it."""

import functools
import re
import runpy
from pathlib import Path

import numpy as np

import gpuarr as ga

DOCS = Path(__file__).parents[2] / "docs"


@functools.cache
def generator():
    return runpy.run_path(str(DOCS / "make_coverage.py"))


def test_the_page_lists_each_name_that_is_missing():
    """Thus no name can be lost unseen. Another NumPy may lack some that the page lists."""
    page = (DOCS / "reference/coverage.md").read_text()
    listed = dict(re.findall(r"^\| `numpy\.?(.*?)` \| .*? \|(.*)\|$", page, re.MULTILINE))
    for scope in generator()["SCOPES"]:
        missing = generator()["survey"](scope).missing
        assert [name for name in missing if f"`{name}`" not in listed[scope]] == [], scope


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
