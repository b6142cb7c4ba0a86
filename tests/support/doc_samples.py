"""Runs the samples of one page: `python tests/support/doc_samples.py docs/reference/fft.md`.

A page's `python` and `pycon` blocks run in order and share their names. `np` and `ga` are there
from the start. A `pycon` block must print what it shows, with `...` for any text.

A block is left out if it imports a library that is not installed, if it uses a name from a block
that was left out, or if the line `<!-- needs a GPU -->` or `<!-- needs 2 GPUs -->` stands above it
and there are fewer.
"""

import ast
import doctest
import importlib.util
import re
import sys
import textwrap
from pathlib import Path

import numpy as np

import gpuarr as ga

BLOCK = re.compile(
    r"^(?: *<!-- needs (?P<gpus>a|\d+) GPUs? -->\s*\n)?"
    r" *```(?P<language>python|pycon)\n(?P<text>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)
# Any other import that fails is a fault of the page.
OPTIONAL = {"cupy", "dask", "dask_cuda", "distributed", "jax", "numba", "torch", "xarray"}


def imports_and_names(source):
    """The packages that the source imports, the names that it binds, and the others it reads."""
    packages, bound, read = set(), set(), set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                packages |= {alias.name.split(".")[0] for alias in names}
            case ast.ImportFrom(module):
                packages.add(module.split(".")[0])
            case ast.alias(name, asname):
                bound.add(asname or name.split(".")[0])
            case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name):
                bound.add(name)
            case ast.Name(name):
                read.add(name)
    return packages, bound, read - bound


def run(page):
    markdown = page.read_text(encoding="utf-8")
    gpus = sum(str(device) != "cpu" for device in ga.devices()) if str(ga.Device()) != "cpu" else 0
    names, absent = {"__name__": "__main__", "np": np, "ga": ga}, set()
    for block in BLOCK.finditer(markdown):
        text, line = textwrap.dedent(block["text"]), markdown.count("\n", 0, block.start("text"))
        session = None
        if block["language"] == "pycon":
            session = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), line)
            text = "".join(example.source for example in session.examples)
        packages, bound, read = imports_and_names(text)
        lacking = [name for name in packages & OPTIONAL if not importlib.util.find_spec(name)]
        if lacking or read & absent or int((block["gpus"] or "0").replace("a", "1")) > gpus:
            absent |= bound - names.keys()
            print(f"{page.name}:{line} left out")
            continue
        absent -= bound
        if session:
            session.globs = names
            runner = doctest.DocTestRunner(
                verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            )
            if runner.run(session, clear_globs=False).failed:
                sys.exit(1)
        else:
            exec(compile("\n" * line + text, page, "exec"), names)
        ga.synchronize()
        print(f"{page.name}:{line} ran")


if __name__ == "__main__":
    run(Path(sys.argv[1]))
