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

from gpuarr import (
    _dask_watch,
    _elements,
    _flags,
    _libraries,
    _missing,
    _operators,
    _pickling,
    _protocols,
)
from gpuarr._array_api import *
from gpuarr._contraction import *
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
from gpuarr._creation import *
from gpuarr._device import *
from gpuarr._dtypes import *
from gpuarr._elementwise import *
from gpuarr._explaining import *
from gpuarr._files import *
from gpuarr._help import load_ipython_extension
from gpuarr._indexing import *
from gpuarr._joining import *
from gpuarr._kernels import *
from gpuarr._manipulation import *
from gpuarr._numerics import *
from gpuarr._precision import *
from gpuarr._printing import *
from gpuarr._products import *
from gpuarr._profiling import *
from gpuarr._reductions import *
from gpuarr._scanning import *
from gpuarr._scattering import *
from gpuarr._settings import *
from gpuarr._sorting import *
from gpuarr._streams import *
from gpuarr._transfer import *
from gpuarr._ufuncs import *
from gpuarr._version import __version__ as __version__
from gpuarr._views import *

# Imported at first use, to keep `import gpuarr` quick.
_SUBMODULES = ("fft", "lib", "linalg", "random", "sparse", "special", "testing")

if _typing.TYPE_CHECKING:
    from gpuarr import fft as fft
    from gpuarr import lib as lib
    from gpuarr import linalg as linalg
    from gpuarr import random as random
    from gpuarr import sparse as sparse
    from gpuarr import special as special
    from gpuarr import testing as testing
else:
    __all__ = sorted(name for name in globals() if not name.startswith("_"))
    __all__.remove("load_ipython_extension")

    # Hidden from type checkers, which would let it stand for any misspelt name.
    def __getattr__(name: str) -> _typing.Any:
        if name in _SUBMODULES:
            return _importlib.import_module(f"gpuarr.{name}")
        raise _missing.missing_name(name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_SUBMODULES})


_dask_watch.watch()
