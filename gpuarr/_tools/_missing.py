"""What to tell a script that asks gpuarr for a name that only NumPy has."""

import importlib

_ELEMENT_BY_ELEMENT = (
    "it runs Python code for each element, which a GPU cannot. Write the function with "
    "whole-array operations, and where() in place of `if`: they fuse into one kernel"
)
_REMEDIES = {
    "frompyfunc": "use vectorize, which translates the function into one kernel",
    "nditer": _ELEMENT_BY_ELEMENT,
    "polynomial": "use polyfit and poly1d, or compute with NumPy's and upload with to_device()",
    "ma": "mark the gaps with NaN and use nanmean and its kin, or pass where= to a reduction",
    "emath": "convert to complex first, as in gpuarr.sqrt(x.astype(complex))",
    "matrix": "use a 2-D array, and @ for products",
    "memmap": "map the file with numpy.memmap, and upload parts of it with gpuarr.to_device()",
    "typing": "annotate with gpuarr.ndarray",
    **{
        f"random.{name}": "gpuarr has one bit generator. Call gpuarr.random.default_rng(seed)"
        for name in ("BitGenerator", "MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
    },
}


def missing_name(name: str, module: str = "gpuarr") -> AttributeError:
    message = f"module {module!r} has no attribute {name!r}"
    theirs = module.replace("gpuarr", "numpy")
    if name not in importlib.import_module(theirs).__all__:
        return AttributeError(message)
    path = f"{theirs}.{name}"
    remedy = _REMEDIES.get(path.removeprefix("numpy."), f"use {path} on the host")
    # With a name of its own, the error is spared Python's guess at a misspelling.
    return AttributeError(f"{message}: {remedy}", name=path)
