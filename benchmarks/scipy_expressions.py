"""Rows that time one expression in a module of SciPy's, and in gpuarr's and CuPy's counterparts."""

import functools
import importlib
import re
from collections.abc import Callable, Mapping
from typing import Any

from benchmarks.row import Row

PACKAGES = {"gpuarr": "gpuarr", "numpy": "scipy", "cupy": "cupyx.scipy", "jax": "jax.scipy"}


def expression_row(
    module: str, inputs: Mapping[str, Callable[[int], Any]], expression: str, **spellings: str
) -> Row:
    """The expression is the row's name, and may use the module's names and those of `inputs`."""
    names = [name for name in inputs if re.search(rf"\b{name}\b(?!=)", expression)]

    @functools.cache
    def function(xp: Any) -> Any:
        functions = vars(importlib.import_module(f"{PACKAGES[xp.library]}.{module}"))
        source = f"lambda {', '.join(names)}: {spellings.get(xp.library, expression)}"
        return eval(source, {**functions, "hypot": xp.hypot})

    return Row(
        f"`{expression}`",
        1,
        lambda shrink: [inputs[name](shrink) for name in names],
        lambda xp, *arrays: function(xp)(*arrays),
        {"torch": None, "jax": None},
    )
