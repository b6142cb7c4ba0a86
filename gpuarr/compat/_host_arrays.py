"""CuPy refuses NumPy's arrays, as gpuarr does, except in the functions that are listed here."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._array._transfer import asarray
from gpuarr._core import ndarray

# These call a method of their first argument, so NumPy's and Dask's arrays answer for themselves.
_DELEGATING = """
    amax amin argmax argmin argpartition argsort choose clip copy diagonal max mean min prod ptp
    ravel repeat reshape squeeze std sum swapaxes take transpose var
"""
# These upload the arguments that follow their names.
_UPLOADING = {
    "cupy": """
        allclose:a,b append:arr,values around:a average:a,weights corrcoef:x,y cov:m,y cross:a,b
        diag:v diagflat:v diff:a,prepend,append extract:condition gradient:f imag:val isclose:a,b
        place:mask,vals polyval:x real:val resize:a round:a tile:A tril:m triu:m unwrap:p vander:x
    """,
    "cupy.fft": "fftshift:x ifftshift:x",
    "cupy.random": "choice:a,p",
    "cupy.lib.stride_tricks": "sliding_window_view:x",
    "cupy.polynomial.polynomial": "polyval:x,c",
    "cupyx.scipy.fft": "fftshift:x ifftshift:x",
    "cupyx.scipy.linalg": "solve_triangular:a,b",
    "cupyx.scipy.signal": """
        chirp:t csd:x,y czt:x decimate:x detrend:data filtfilt:x istft:Zxx lombscargle:x,y,freqs
        periodogram:x resample:x resample_poly:x savgol_filter:x sawtooth:t square:t welch:x
    """,
}

_Function = Callable[..., Any]
_wraps = functools.partial(functools.wraps, assigned=("__name__", "__qualname__", "__doc__"))


def _delegating(ours: _Function, numpys: _Function) -> _Function:
    @_wraps(ours)
    def either(a: Any, *args: Any, **kwargs: Any) -> Any:
        is_other = not isinstance(a, ndarray) and hasattr(a, "__array_function__")
        return (numpys if is_other else ours)(a, *args, **kwargs)

    return either


def _uploading(ours: _Function, parameters: list[str]) -> _Function:
    @_wraps(ours)
    def uploads(*args: Any, **kwargs: Any) -> Any:
        if np.ndarray not in map(type, (*args, *kwargs.values())):
            return ours(*args, **kwargs)
        call = inspect.signature(ours).bind(*args, **kwargs)
        for name in parameters:
            if isinstance(call.arguments.get(name), np.ndarray):
                call.arguments[name] = asarray(call.arguments[name])
        return ours(*call.args, **call.kwargs)

    return uploads


def taking_host_arrays(module: str, names: dict[str, Any]) -> dict[str, _Function]:
    """Replacements for those of a module's functions that take NumPy's arrays in CuPy."""
    entries = (entry.split(":") for entry in _UPLOADING.get(module, "").split())
    found = {name: _uploading(names[name], taken.split(",")) for name, taken in entries}
    for name in _DELEGATING.split() if module == "cupy" else ():
        found[name] = _delegating(names[name], getattr(np, name))
    return found
