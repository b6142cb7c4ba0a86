"""Power series, as in numpy.polynomial.polynomial."""

from numpy.polynomial import polynomial as _numpy

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.polynomial._family import Family as _Family
from gpuarr.polynomial._series import Series as _Series

_family = _Family(_numpy, "poly", lambda k: (1, 0, 0))


class Polynomial(_Series):
    """Power series, with the coefficients on a device."""

    _family, _numpy_type = _family, _numpy.Polynomial


polyadd = _family.add
polycompanion = _family.companion
polyder = _family.der
polyfit = _family.fit
polyfromroots = _family.fromroots
polygrid2d = _family.grid2d
polygrid3d = _family.grid3d
polyint = _family.int
polymul = _family.mul
polymulx = _family.mulx
polypow = _family.pow
polyroots = _family.roots
polysub = _family.sub
polytrim = _family.trim
polyval = _family.val
polyval2d = _family.val2d
polyval3d = _family.val3d
polyvalnd = _family.valnd
polyvander = _family.vander
polyvander2d = _family.vander2d
polyvander3d = _family.vander3d

__all__ = sorted(name for name in globals() if not name.startswith("_"))
_explain_missing_names(globals())
