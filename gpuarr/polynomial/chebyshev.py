"""Series in Chebyshev's polynomials of the first kind, as in numpy.polynomial.chebyshev."""

from numpy.polynomial import chebyshev as _numpy

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.polynomial._family import Family as _Family
from gpuarr.polynomial._series import Series as _Series

_family = _Family(_numpy, "cheb", lambda k: (2 if k else 1, 0, 1))


class Chebyshev(_Series):
    """Series in Chebyshev's polynomials of the first kind, with the coefficients on a device."""

    _family, _numpy_type = _family, _numpy.Chebyshev


cheb2poly = _family.to_powers
chebadd = _family.add
chebcompanion = _family.companion
chebder = _family.der
chebfit = _family.fit
chebfromroots = _family.fromroots
chebgauss = _family.gauss
chebgrid2d = _family.grid2d
chebgrid3d = _family.grid3d
chebint = _family.int
chebmul = _family.mul
chebmulx = _family.mulx
chebpow = _family.pow
chebroots = _family.roots
chebsub = _family.sub
chebtrim = _family.trim
chebval = _family.val
chebval2d = _family.val2d
chebval3d = _family.val3d
chebvalnd = _family.valnd
chebvander = _family.vander
chebvander2d = _family.vander2d
chebvander3d = _family.vander3d
poly2cheb = _family.from_powers

__all__ = sorted(name for name in globals() if not name.startswith("_"))
_explain_missing_names(globals())
