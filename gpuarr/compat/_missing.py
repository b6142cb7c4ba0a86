"""What to tell a program that asks the layer for a name that it lacks."""

import importlib

_REMEDIES = {
    "cupy.cuda.ExternalStream": "make a cupy.cuda.Stream, and hand its `ptr` to the other library",
    "cupy.cuda.Graph": "run the statements as they are, since gpuarr fuses them",
    "cupy.cuda.texture": "use cupyx.scipy.ndimage.map_coordinates",
    "cupy.in1d": "use cupy.isin",
    "cupy.cuda.cufft": "use cupy.fft, which keeps its own plans",
    "cupyx.scipy.spatial": "broadcast the points, and reduce: gpuarr stores no temporary",
    "cupyx.scipy.stats": "use scipy.stats with SCIPY_ARRAY_API=1",
    "cupyx.jit": "use cupy.vectorize, which translates branches and loops, or a RawKernel",
}
_OTHERWISE = "do that step without --as-cupy, where gpuarr and CuPy share arrays by from_dlpack"


def _gpuarr_advice(name: str, sources: list[str]) -> str | None:
    """What gpuarr's own module says of a name that NumPy or SciPy has."""
    if not sources[0].startswith("gpuarr"):
        return None
    try:
        getattr(importlib.import_module(sources[0]), name)
    except AttributeError as error:
        return str(error).partition(f"{name!r}: ")[2]
    return f"use {sources[0]}.{name}"


def missing_name(module: str, name: str, sources: list[str]) -> AttributeError:
    message = f"module {module!r} has no attribute {name!r}"
    if name.startswith("_"):
        return AttributeError(message)
    path = f"{module}.{name}"
    remedy = _REMEDIES.get(path) or _gpuarr_advice(name, sources) or _OTHERWISE
    return AttributeError(f"{message} in gpuarr's CuPy layer: {remedy}", name=path)
