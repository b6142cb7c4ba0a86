"""Series in Laguerre's polynomials, as in numpy.polynomial.laguerre."""

from numpy.polynomial import laguerre as _numpy

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.polynomial._family import Family as _Family
from gpuarr.polynomial._series import Series as _Series

_family = _Family(_numpy, "lag", lambda k: (-1 / (k + 1), (2 * k + 1) / (k + 1), k / (k + 1)))


class Laguerre(_Series):
    """Series in Laguerre's polynomials, with the coefficients on a device."""

    _family, _numpy_type = _family, _numpy.Laguerre


lag2poly = _family.to_powers
lagadd = _family.add
lagcompanion = _family.companion
lagder = _family.der
lagfit = _family.fit
lagfromroots = _family.fromroots
laggauss = _family.gauss
laggrid2d = _family.grid2d
laggrid3d = _family.grid3d
lagint = _family.int
lagmul = _family.mul
lagmulx = _family.mulx
lagpow = _family.pow
lagroots = _family.roots
lagsub = _family.sub
lagtrim = _family.trim
lagval = _family.val
lagval2d = _family.val2d
lagval3d = _family.val3d
lagvalnd = _family.valnd
lagvander = _family.vander
lagvander2d = _family.vander2d
lagvander3d = _family.vander3d
poly2lag = _family.from_powers

__all__ = sorted(name for name in globals() if not name.startswith("_"))
_explain_missing_names(globals())
