"""Series in the probabilists' Hermite polynomials, as in numpy.polynomial.hermite_e."""

from numpy.polynomial import hermite_e as _numpy

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.polynomial._family import Family as _Family
from gpuarr.polynomial._series import Series as _Series

_family = _Family(_numpy, "herme", lambda k: (1, 0, k))


class HermiteE(_Series):
    """Series in the probabilists' Hermite polynomials, with the coefficients on a device."""

    _family, _numpy_type = _family, _numpy.HermiteE


herme2poly = _family.to_powers
hermeadd = _family.add
hermecompanion = _family.companion
hermeder = _family.der
hermefit = _family.fit
hermefromroots = _family.fromroots
hermegauss = _family.gauss
hermegrid2d = _family.grid2d
hermegrid3d = _family.grid3d
hermeint = _family.int
hermemul = _family.mul
hermemulx = _family.mulx
hermepow = _family.pow
hermeroots = _family.roots
hermesub = _family.sub
hermetrim = _family.trim
hermeval = _family.val
hermeval2d = _family.val2d
hermeval3d = _family.val3d
hermevalnd = _family.valnd
hermevander = _family.vander
hermevander2d = _family.vander2d
hermevander3d = _family.vander3d
poly2herme = _family.from_powers

__all__ = sorted(name for name in globals() if not name.startswith("_"))
_explain_missing_names(globals())
