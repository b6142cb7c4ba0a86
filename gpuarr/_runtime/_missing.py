"""What to tell a script that asks gpuarr for a name that only NumPy or SciPy has."""

import contextlib
import importlib
from types import ModuleType
from typing import Any, NoReturn

_ELEMENT_BY_ELEMENT = (
    "it runs Python code for each element, which a GPU cannot. Write the function with "
    "whole-array operations, and where() in place of `if`: they fuse into one kernel"
)
_REMEDIES = {
    "frompyfunc": "use vectorize, which translates the function into one kernel",
    "nditer": _ELEMENT_BY_ELEMENT,
    "ma": "mark the gaps with NaN and use nanmean and its kin, or pass where= to a reduction",
    "emath": "convert to complex first, as in gpuarr.sqrt(x.astype(complex))",
    "matrix": "use a 2-D array, and @ for products",
    "memmap": "map the file with numpy.memmap, and upload parts of it with gpuarr.to_device()",
    "typing": "annotate with gpuarr.ndarray",
    **{
        f"random.{name}": "gpuarr has one bit generator. Call gpuarr.random.default_rng(seed)"
        for name in ("BitGenerator", "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
    },
    "random.random_integers": "use randint(low, high + 1)",
    "linalg.cho_factor": "use (cholesky(a), True), which cho_solve takes",
    "linalg.lu": "use lu_factor",
    "linalg.pinvh": "use pinv(a, hermitian=True)",
    "special.comb": "use binom",
    "special.factorial": "use gamma(n + 1)",
    "special.yn": "use yv",
    "special.kn": "use kv",
    "sparse.rand": "use random",
    "sparse.spdiags": "use diags_array",
    "sparse.linalg.splu": "use factorized",
    **{
        f"sparse.{format}_{kind}": f"use csr_{kind}, or build it with SciPy and call to_device()"
        for format in ("bsr", "dia", "dok", "lil")
        for kind in ("array", "matrix")
    },
}


def _owner(module: str, name: str) -> str | None:
    """The counterpart of gpuarr's module that has this public name."""
    for package in () if name.startswith("_") else ("numpy", "scipy"):
        theirs = module.replace("gpuarr", package)
        with contextlib.suppress(ModuleNotFoundError):
            if name in getattr(importlib.import_module(theirs), "__all__", ()):
                return theirs
    return None


def missing_name(name: str, module: str = "gpuarr") -> AttributeError:
    message = f"module {module!r} has no attribute {name!r}"
    owner = _owner(module, name)
    if owner is None:
        return AttributeError(message)
    path = f"{owner}.{name}"
    remedy = _REMEDIES.get(path.partition(".")[2], f"use {path} on the host")
    # With a name of its own, the error is spared Python's guess at a misspelling.
    return AttributeError(f"{message}: {remedy}", name=path)


def explain_missing_names(namespace: dict[str, Any]) -> None:
    """Give the module with these globals a __getattr__, where type checkers do not see it."""

    def refuse(name: str) -> NoReturn:
        raise missing_name(name, namespace["__name__"])

    namespace["__getattr__"] = refuse


def scipy_module(name: str, purpose: str) -> ModuleType:
    """SciPy's module, on behalf of gpuarr's of the same name."""
    try:
        return importlib.import_module(f"scipy.{name}")
    except ImportError as error:
        raise ImportError(
            f'gpuarr.{name} needs SciPy {purpose}: pip install "gpuarr[scipy]"'
        ) from error
