"""NumPy's array on an NVIDIA GPU. Plain NumPy code runs as fused kernels."""

import importlib as _importlib
import typing as _typing

# `name as name` tells type checkers that the name is public.
from numpy.exceptions import AxisError as AxisError
from numpy.linalg import LinAlgError as LinAlgError

try:
    _importlib.import_module("gpuarr._core")
except ModuleNotFoundError as _error:
    if _error.name != "gpuarr._core":
        raise
    raise ImportError(
        f"gpuarr's extension is not built in {__path__[0]}. If that is a checkout, change to "
        "another folder to use the installed package, or run `make` and use .venv/bin/python"
    ) from None

from gpuarr import _pickling
from gpuarr._array import _elements, _flags
from gpuarr._array._creation import *
from gpuarr._array._dtypes import *
from gpuarr._array._joining import *
from gpuarr._array._transfer import *
from gpuarr._array._views import *
from gpuarr._core import CompileError as CompileError
from gpuarr._core import DeviceError as DeviceError
from gpuarr._core import OutOfMemoryError as OutOfMemoryError
from gpuarr._core import ScalarIndexingError as ScalarIndexingError
from gpuarr._core import TransferError as TransferError
from gpuarr._core import counters as counters
from gpuarr._core import evaluate as evaluate
from gpuarr._core import ndarray as ndarray
from gpuarr._core import reset_counters as reset_counters
from gpuarr._core import synchronize as synchronize
from gpuarr._core import ufunc as ufunc
from gpuarr._indexing import *
from gpuarr._interop import _dask_watch, _protocols
from gpuarr._interop._array_api import *
from gpuarr._io._files import *
from gpuarr._io._printing import *
from gpuarr._manipulation import *
from gpuarr._math import _operators
from gpuarr._math._contraction import *
from gpuarr._math._elementwise import *
from gpuarr._math._products import *
from gpuarr._math._reductions import *
from gpuarr._math._scanning import *
from gpuarr._math._ufuncs import *
from gpuarr._numerics._calculus import *
from gpuarr._numerics._conditions import *
from gpuarr._numerics._convolution import *
from gpuarr._numerics._interpolation import *
from gpuarr._numerics._pointwise import *
from gpuarr._runtime import _libraries, _missing
from gpuarr._runtime._compiler import *
from gpuarr._runtime._device import *
from gpuarr._runtime._precision import *
from gpuarr._runtime._scalar_warning import *
from gpuarr._runtime._settings import *
from gpuarr._runtime._streams import *
from gpuarr._sorting import *
from gpuarr._statistics._averages import *
from gpuarr._statistics._histograms import *
from gpuarr._statistics._nans import *
from gpuarr._statistics._quantiles import *
from gpuarr._tools._help import load_ipython_extension
from gpuarr._version import __version__ as __version__

# Imported at first use, to keep `import gpuarr` quick.
_LATE_MODULES = {
    "_math._contraction._einsum": "einsum einsum_path",
    "_numerics._polynomial_class": "poly1d",
    "_numerics._polynomials": (
        "poly polyadd polyder polydiv polyfit polyint polymul polysub polyval roots"
    ),
    "_numerics._windows": "bartlett blackman hamming hanning kaiser",
    "_tools._explaining": "explain",
    "_tools._profiling": "profile",
    "_user_kernels": "ElementwiseKernel RawKernel RawModule",
    "_vectorize": "vectorize",
}
_HOMES = {name: module for module, names in _LATE_MODULES.items() for name in names.split()}
_SUBMODULES = (
    "compat",
    "fft",
    "interpolate",
    "lib",
    "linalg",
    "ndimage",
    "polynomial",
    "random",
    "signal",
    "sparse",
    "special",
    "testing",
)

if _typing.TYPE_CHECKING:
    from gpuarr import compat as compat
    from gpuarr import fft as fft
    from gpuarr import interpolate as interpolate
    from gpuarr import lib as lib
    from gpuarr import linalg as linalg
    from gpuarr import ndimage as ndimage
    from gpuarr import polynomial as polynomial
    from gpuarr import random as random
    from gpuarr import signal as signal
    from gpuarr import sparse as sparse
    from gpuarr import special as special
    from gpuarr import testing as testing
    from gpuarr._math._contraction._einsum import *
    from gpuarr._numerics._polynomial_class import *
    from gpuarr._numerics._polynomials import *
    from gpuarr._numerics._windows import *
    from gpuarr._tools._explaining import *
    from gpuarr._tools._profiling import *
    from gpuarr._user_kernels import *
    from gpuarr._vectorize import *
else:
    __all__ = sorted(name for name in globals() if not name.startswith("_"))
    __all__.remove("load_ipython_extension")
    _pickling.name_by_package(globals()[name] for name in __all__)
    __all__ += _HOMES

    # Hidden from type checkers, which would let it stand for any misspelt name.
    def __getattr__(name: str) -> _typing.Any:
        if name in _SUBMODULES:
            return _importlib.import_module(f"gpuarr.{name}")
        if name in _HOMES:
            globals()[name] = getattr(_importlib.import_module(f"gpuarr.{_HOMES[name]}"), name)
            _pickling.name_by_package([globals()[name]])
            return globals()[name]
        raise _missing.missing_name(name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_SUBMODULES, *_HOMES})


_dask_watch.watch()
