"""Series in the physicists' Hermite polynomials, as in numpy.polynomial.hermite."""

from numpy.polynomial import hermite as _numpy

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.polynomial._family import Family as _Family
from gpuarr.polynomial._series import Series as _Series

_family = _Family(_numpy, "herm", lambda k: (2, 0, 2 * k))


class Hermite(_Series):
    """Series in the physicists' Hermite polynomials, with the coefficients on a device."""

    _family, _numpy_type = _family, _numpy.Hermite


herm2poly = _family.to_powers
hermadd = _family.add
hermcompanion = _family.companion
hermder = _family.der
hermfit = _family.fit
hermfromroots = _family.fromroots
hermgauss = _family.gauss
hermgrid2d = _family.grid2d
hermgrid3d = _family.grid3d
hermint = _family.int
hermmul = _family.mul
hermmulx = _family.mulx
hermpow = _family.pow
hermroots = _family.roots
hermsub = _family.sub
hermtrim = _family.trim
hermval = _family.val
hermval2d = _family.val2d
hermval3d = _family.val3d
hermvalnd = _family.valnd
hermvander = _family.vander
hermvander2d = _family.vander2d
hermvander3d = _family.vander3d
poly2herm = _family.from_powers

__all__ = sorted(name for name in globals() if not name.startswith("_"))
_explain_missing_names(globals())
