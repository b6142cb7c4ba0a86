"""The names that NumPy 2 has dropped and CuPy has kept."""

from numpy import complex64 as singlecomplex
from numpy import complex128 as cfloat
from numpy import complex128 as complex_
from numpy import float64 as float_
from numpy.exceptions import ComplexWarning, RankWarning, VisibleDeprecationWarning

from gpuarr import cumprod as cumproduct
from gpuarr import prod as product
from gpuarr import round as round_
from gpuarr import vstack as row_stack

# fmt: off
__all__ = [
    "ComplexWarning", "RankWarning", "VisibleDeprecationWarning", "cfloat", "complex_",
    "cumproduct", "float_", "product", "round_", "row_stack", "singlecomplex",
]
# fmt: on
