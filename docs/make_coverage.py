"""Writes the coverage page: which of NumPy's public functions and methods gpuarr has."""

import operator
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import gpuarr as ga

# What makes no sense for numeric arrays on a device, by reason.
EXCLUSIONS = {
    "Dates and times": "busday_count busday_offset busdaycalendar datetime64 datetime_as_string "
    "datetime_data is_busday isnat timedelta64",
    "Strings, records and Python objects": "bytes_ character flexible fromregex frompyfunc object_ "
    "recarray record str_ void",
    "Extended precision, which GPUs lack": "clongdouble complex256 float128 longdouble",
    "The matrix subclass, which NumPy itself discourages": "asmatrix bmat matrix",
    "Host pointers into an array's memory": "memmap ndarray.ctypes",
    "NumPy's own inner loops, their buffers and their error callbacks": "getbufsize geterrcall "
    "nditer nested_iters setbufsize seterrcall",
    "NumPy's own installation": "get_include info show_config show_runtime test fft.test "
    "linalg.test random.test",
}
EXCLUDED = {name for names in EXCLUSIONS.values() for name in names.split()}

# Each is a path below numpy and below gpuarr.
SCOPES = (
    "",
    "ndarray",
    "ufunc",
    "linalg",
    "fft",
    "random",
    "random.Generator",
    "lib.stride_tricks",
    "polynomial",
    "polynomial.Polynomial",
    "polynomial.polynomial",
    "polynomial.chebyshev",
    "polynomial.legendre",
    "polynomial.hermite",
    "polynomial.hermite_e",
    "polynomial.laguerre",
)


class Row(NamedTuple):
    scope: str
    present: list[str]
    missing: list[str]


def public_names(owner: Any) -> list[str]:
    if isinstance(owner, type):
        return [name for name in dir(owner) if not name.startswith("_")]
    listed = getattr(owner, "__all__", dir(owner))
    return [name for name in listed if name[0] != "_" and callable(getattr(owner, name))]


def survey(scope: str) -> Row:
    theirs, ours = (operator.attrgetter(scope)(xp) if scope else xp for xp in (np, ga))
    # Some attributes exist only on instances.
    if scope == "random.Generator":
        ours = ga.random.default_rng(0)
    elif scope == "polynomial.Polynomial":
        ours = ga.polynomial.Polynomial([1])
    elif scope == "ufunc":
        ours = ga.add
    names = {name for name in public_names(theirs) if f"{scope}.{name}".lstrip(".") not in EXCLUDED}
    present = {name for name in names if hasattr(ours, name)}
    return Row(scope, sorted(present, key=str.lower), sorted(names - present, key=str.lower))


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _title(row: Row) -> str:
    return f"`numpy.{row.scope}`" if row.scope else "`numpy`"


def _count(present: int, missing: int) -> str:
    return f"{present} of {present + missing} ({100 * present // (present + missing)}%)"


def page() -> str:
    rows = [survey(scope) for scope in SCOPES]
    total = _count(sum(len(row.present) for row in rows), sum(len(row.missing) for row in rows))
    lines = [
        "# Coverage of NumPy",
        "",
        f"gpuarr has {total} of the public functions, classes, methods and attributes of NumPy "
        f"{np.__version__}",
        "that make sense for numeric arrays. `python docs/make_coverage.py` writes this page.",
        "",
        "| Namespace | Present | Missing |",
        "|---|---|---|",
        *(
            f"| {_title(row)} | {_count(len(row.present), len(row.missing))} "
            f"| {_listed(row.missing)} |"
            for row in rows
        ),
        "",
        "The subpackages `numpy.ma` and `numpy.emath` have no counterpart, nor have those for",
        "strings and records. They are not in the count. [The index](../README.md) has a page for",
        "each of SciPy's modules. Asking any module for a name that it lacks says what to use.",
        "",
        "## Left out of the count",
        "",
        "| Reason | Names |",
        "|---|---|",
        *(f"| {reason} | {_listed(names.split())} |" for reason, names in EXCLUSIONS.items()),
        "",
        "## Present",
    ]
    for row in rows:
        lines += ["", f"### {_title(row)}", "", textwrap.fill(_listed(row.present), 100)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (Path(__file__).parent / "reference/coverage.md").write_text(page())
