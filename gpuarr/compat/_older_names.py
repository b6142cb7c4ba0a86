"""The names that NumPy 2 has dropped and CuPy has kept."""

from numpy import complex64 as singlecomplex
from numpy import complex128 as cfloat
from numpy import complex128 as complex_
from numpy import float64 as float_
from numpy.exceptions import ComplexWarning, RankWarning, VisibleDeprecationWarning

from gpuarr._manipulation._stacking import vstack as row_stack
from gpuarr._math._elementwise import round as round_
from gpuarr._math._reductions import prod as product
from gpuarr._math._scanning import cumprod as cumproduct

# fmt: off
__all__ = [
    "ComplexWarning", "RankWarning", "VisibleDeprecationWarning", "cfloat", "complex_",
    "cumproduct", "float_", "product", "round_", "row_stack", "singlecomplex",
]
# fmt: on
