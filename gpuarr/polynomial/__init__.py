"""Series in six families of polynomials, as in numpy.polynomial."""

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.polynomial import chebyshev, hermite, hermite_e, laguerre, legendre, polynomial
from gpuarr.polynomial.chebyshev import Chebyshev
from gpuarr.polynomial.hermite import Hermite
from gpuarr.polynomial.hermite_e import HermiteE
from gpuarr.polynomial.laguerre import Laguerre
from gpuarr.polynomial.legendre import Legendre
from gpuarr.polynomial.polynomial import Polynomial

__all__ = [
    "Chebyshev",
    "Hermite",
    "HermiteE",
    "Laguerre",
    "Legendre",
    "Polynomial",
    "chebyshev",
    "hermite",
    "hermite_e",
    "laguerre",
    "legendre",
    "polynomial",
]

_explain_missing_names(globals())
