"""Interpolation on the device, with the interface of scipy.interpolate."""

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.interpolate._bspline import BSpline
from gpuarr.interpolate._collocation import make_interp_spline
from gpuarr.interpolate._cubic import (
    Akima1DInterpolator,
    CubicHermiteSpline,
    CubicSpline,
    PchipInterpolator,
)
from gpuarr.interpolate._grid import RegularGridInterpolator, interpn
from gpuarr.interpolate._piecewise import PPoly
from gpuarr.interpolate._radial import RBFInterpolator

# fmt: off
__all__ = [
    "Akima1DInterpolator", "BSpline", "CubicHermiteSpline", "CubicSpline", "PPoly",
    "PchipInterpolator", "RBFInterpolator", "RegularGridInterpolator", "interpn",
    "make_interp_spline",
]
# fmt: on

_explain_missing_names(globals())
