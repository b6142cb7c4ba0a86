"""What import-linter cannot tell from `from gpuarr import _core`: imports of the whole package."""

import ast
import importlib.util
from pathlib import Path

import gpuarr as ga

PACKAGE = Path(ga.__file__).parent


def takes_from_the_package(node):
    if isinstance(node, ast.Import):
        return any(alias.name == "gpuarr" for alias in node.names)
    if isinstance(node, ast.ImportFrom) and node.module == "gpuarr":
        return not all(importlib.util.find_spec(f"gpuarr.{alias.name}") for alias in node.names)
    return False


def test_modules_import_each_name_from_its_own_layer():
    offenders = [
        str(path.relative_to(PACKAGE))
        for path in PACKAGE.rglob("*.py")
        if any(map(takes_from_the_package, ast.walk(ast.parse(path.read_text()))))
    ]
    assert offenders == ["__main__.py"]
