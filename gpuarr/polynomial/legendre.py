"""Series in Legendre's polynomials, as in numpy.polynomial.legendre."""

from numpy.polynomial import legendre as _numpy

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.polynomial._family import Family as _Family
from gpuarr.polynomial._series import Series as _Series

_family = _Family(_numpy, "leg", lambda k: ((2 * k + 1) / (k + 1), 0, k / (k + 1)))


class Legendre(_Series):
    """Series in Legendre's polynomials, with the coefficients on a device."""

    _family, _numpy_type = _family, _numpy.Legendre


leg2poly = _family.to_powers
legadd = _family.add
legcompanion = _family.companion
legder = _family.der
legfit = _family.fit
legfromroots = _family.fromroots
leggauss = _family.gauss
leggrid2d = _family.grid2d
leggrid3d = _family.grid3d
legint = _family.int
legmul = _family.mul
legmulx = _family.mulx
legpow = _family.pow
legroots = _family.roots
legsub = _family.sub
legtrim = _family.trim
legval = _family.val
legval2d = _family.val2d
legval3d = _family.val3d
legvalnd = _family.valnd
legvander = _family.vander
legvander2d = _family.vander2d
legvander3d = _family.vander3d
poly2leg = _family.from_powers

__all__ = sorted(name for name in globals() if not name.startswith("_"))
_explain_missing_names(globals())
