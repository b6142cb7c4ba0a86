"""Piecewise cubics through samples. They differ in how they choose the slopes there."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr._array._dtypes import result_type
from gpuarr._array._joining import stack
from gpuarr._array._transfer import asarray
from gpuarr._array._views import moveaxis
from gpuarr._core import ndarray
from gpuarr._math._elementwise import isclose
from gpuarr._math._ufuncs import isfinite
from gpuarr._runtime._typing import ArrayLike
from gpuarr.interpolate import _slopes
from gpuarr.interpolate._piecewise import PPoly
from gpuarr.interpolate._tables import coordinates, extrapolation, in_double, require, trailed

_NAMED_ENDS: dict[str, _slopes.End] = {
    "clamped": (1, 0.0),
    "natural": (2, 0.0),
    "not-a-knot": "not-a-knot",
}


class _Samples(NamedTuple):
    """Checked, and with their axis first."""

    x: ndarray
    y: ndarray
    axis: int
    widths: ndarray
    secants: ndarray


def _samples(function: str, x: Any, y: Any, axis: int, is_real: bool = False) -> _Samples:
    y = in_double(function, y, x if isinstance(x, ndarray) else None)
    x, axis = coordinates(function, "x", x, y), normalize_axis_index(axis, y.ndim, function)
    if x.shape != (y.shape[axis],) or len(x) < 2:
        raise ValueError(
            f"{function}: x must be a vector of at least 2 points, one for each sample along axis "
            f"{axis} of y. The shapes are {x.shape} and {y.shape}"
        )
    if is_real and y.dtype.kind == "c":
        raise ValueError(f"{function} needs real values. Interpolate y.real and y.imag apart")
    y, widths = moveaxis(y, axis, 0), trailed(x[1:] - x[:-1], y.ndim - 1)
    require(
        function,
        ((widths > 0) & (widths < np.inf), "x must be finite and strictly increasing"),
        (isfinite(y), "y must be finite"),
    )
    return _Samples(x, y, axis, widths, (y[1:] - y[:-1]) / widths)


class CubicHermiteSpline(PPoly):
    """The piecewise cubic with the values y and the slopes dydx at x."""

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        dydx: ArrayLike,
        axis: int = 0,
        extrapolate: bool | str | None = None,
    ) -> None:
        samples = _samples("CubicHermiteSpline", x, y, axis)
        slopes = in_double("CubicHermiteSpline", dydx, samples.y)
        if slopes.shape != moveaxis(samples.y, 0, axis).shape:
            raise ValueError(f"CubicHermiteSpline: dydx must have y's shape, not {slopes.shape}")
        require("CubicHermiteSpline", (isfinite(slopes), "dydx must be finite"))
        self._fit(samples, moveaxis(slopes, axis, 0), extrapolate)

    def _fit(self, samples: _Samples, slopes: ndarray, extrapolate: Any) -> None:
        x, y, axis, widths, secants = samples
        left, right = (secants - slopes[:-1]) / widths, (slopes[1:] - secants) / widths
        c = stack([(right - left) / widths, 2 * left - right, slopes[:-1], y[:-1]])
        self._adopt(c, x.copy(), extrapolate, axis)


class PchipInterpolator(CubicHermiteSpline):
    """The piecewise cubic that is monotonic wherever the samples are."""

    def __init__(
        self, x: ArrayLike, y: ArrayLike, axis: int = 0, extrapolate: bool | str | None = None
    ) -> None:
        samples = _samples("PchipInterpolator", x, y, axis, is_real=True)
        self._fit(samples, _slopes.pchip(samples.widths, samples.secants), extrapolate)


class Akima1DInterpolator(CubicHermiteSpline):
    """Akima's piecewise cubic, which rings little after a jump. By default it is NaN beyond x."""

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        axis: int = 0,
        *,
        method: str = "akima",
        extrapolate: bool | str | None = None,
    ) -> None:
        if method not in ("akima", "makima"):
            raise NotImplementedError(
                f'Akima1DInterpolator: method is "akima" or "makima", not {method!r}'
            )
        samples = _samples("Akima1DInterpolator", x, y, axis, is_real=True)
        slopes = _slopes.akima(samples.secants, method == "makima")
        self._fit(samples, slopes, extrapolation(extrapolate, False))


def _end(condition: Any, y: ndarray) -> _slopes.End:
    if isinstance(condition, str) and condition in _NAMED_ENDS:
        return _NAMED_ENDS[condition]
    if not isinstance(condition, tuple | list) or len(condition) != 2 or condition[0] not in (1, 2):
        raise ValueError(
            f"CubicSpline: an end is one of {tuple(_NAMED_ENDS)}, or an order of 1 or 2 and that "
            f"derivative's value, not {condition!r}"
        )
    value = asarray(condition[1], device=y.device)
    if value.shape != y.shape[1:]:
        raise ValueError(
            f"CubicSpline: an end's derivative must have shape {y.shape[1:]}, not {value.shape}"
        )
    return condition[0], in_double("CubicSpline", value)


class CubicSpline(CubicHermiteSpline):
    """The piecewise cubic through the samples that has a continuous second derivative.

    `bc_type` is "periodic", or a condition for both ends, or a pair of them. A condition is
    "not-a-knot", "clamped", "natural", or the order and the value of a derivative.
    """

    # Two derivatives are continuous, as BSpline.from_power_basis needs.
    _has_smooth_joins = True

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        axis: int = 0,
        bc_type: Any = "not-a-knot",
        extrapolate: bool | str | None = None,
    ) -> None:
        samples = _samples("CubicSpline", x, y, axis)
        y, widths, secants = samples.y, samples.widths, samples.secants
        if isinstance(bc_type, str) and bc_type == "periodic":
            closes = isclose(y[:1], y[-1:], 1e-15, 1e-15)
            require("CubicSpline", (closes, "periodic samples must end as they start"))
            slopes = _slopes.periodic_spline(widths, secants)
            self._fit(samples, slopes, extrapolation(extrapolate, "periodic"))
            return
        if not isinstance(bc_type, str) and len(bc_type) != 2:
            raise ValueError("CubicSpline: bc_type must have one condition for each end")
        ends = [_end(end, y) for end in ((bc_type,) * 2 if isinstance(bc_type, str) else bc_type)]
        dtype = result_type(y, *(end[1] for end in ends if not isinstance(end, str)))
        self._fit(
            samples, _slopes.spline(widths, secants.astype(dtype, copy=False), *ends), extrapolate
        )
