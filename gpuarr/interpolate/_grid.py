"""Interpolation of values on a rectilinear grid of any rank."""

import functools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gpuarr._array._joining import stack
from gpuarr._array._lookup import aligned, packed
from gpuarr._array._parameters import host_parameter
from gpuarr._array._transfer import asarray
from gpuarr._array._views import moveaxis
from gpuarr._core import as_array, ndarray, where
from gpuarr._manipulation._rearranging import flip
from gpuarr._runtime._typing import ArrayLike
from gpuarr.interpolate import _stencils
from gpuarr.interpolate._collocation import make_interp_spline
from gpuarr.interpolate._tables import coordinates, nan_unless, require, trailed

_NAME = "RegularGridInterpolator"
_LOCAL = {"linear": _stencils.linear, "nearest": _stencils.nearest, "pchip": _stencils.pchip}
_DEGREES = {"slinear": 1, "cubic": 3, "quintic": 5}


def _ascending(points: Any, values: ndarray) -> tuple[tuple[ndarray, ...], ndarray]:
    """The grid and its values, with the descending axes reversed."""
    grid = [coordinates(_NAME, "the grid", axis, values) for axis in points]
    shapes = [axis.shape for axis in grid]
    if not grid or shapes != [(n,) for n in values.shape[: len(grid)]] or (0,) in shapes:
        raise ValueError(
            f"{_NAME}: values of shape {values.shape} do not fit a grid whose axes have the shapes "
            f"{shapes}"
        )
    rises = stack([(axis[1:] > axis[:-1]).all() for axis in grid]).tolist()
    for number in (number for number, does in enumerate(rises) if not does):
        axis = grid[number] = grid[number][::-1].copy()
        require(_NAME, (axis[1:] > axis[:-1], f"axis {number} must strictly ascend or descend"))
        values = flip(values, number)
    return tuple(grid), values


class RegularGridInterpolator:
    """Interpolates values on a grid, which `points` gives as one vector for each axis.

    `method` is "linear", "nearest", "slinear", "cubic", "quintic" or "pchip". A point beyond the
    grid is an error, or without `bounds_error` gives `fill_value`, or with None is extrapolated.
    """

    def __init__(
        self,
        points: Sequence[ArrayLike],
        values: ArrayLike,
        method: str = "linear",
        bounds_error: bool = True,
        fill_value: Any = math.nan,
        *,
        solver: None = None,
        solver_args: None = None,
    ) -> None:
        if solver is not None or solver_args:
            raise ValueError(f"{_NAME} takes no solver: it solves for splines directly")
        values = as_array(values, _NAME)
        values = values if values.dtype.kind in "fc" else values.astype(np.float64)
        if fill_value is not None and not np.can_cast(
            host_parameter(fill_value).dtype, values.dtype, "same_kind"
        ):
            raise ValueError(f"{_NAME}: fill_value must be None, or fit values of {values.dtype}")
        self.grid, self.values = _ascending(points, values)
        self.method, self.bounds_error, self.fill_value = method, bounds_error, fill_value
        self._splines: dict[str, tuple[list[ndarray], ndarray]] = {}
        self._check(method)
        if method in _DEGREES:
            self._splines[method] = self._spline(_DEGREES[method])

    def _check(self, method: str) -> None:
        if method not in (*_LOCAL, *_DEGREES):
            raise ValueError(f"{_NAME}: method is one of {(*_LOCAL, *_DEGREES)}, not {method!r}")
        shape, degree = (
            tuple(map(len, self.grid)),
            3 if method == "pchip" else _DEGREES.get(method, 0),
        )
        if self.values.shape[: len(shape)] != shape:
            raise ValueError(f"{_NAME}: values of shape {self.values.shape} do not fit the grid")
        if min(shape) <= degree:
            raise ValueError(f"{_NAME}: {method} needs {degree + 1} points an axis, unlike {shape}")
        if method == "pchip" and self.values.dtype.kind == "c":
            raise ValueError(f"{_NAME}: pchip needs real values")

    def _spline(self, degree: int) -> tuple[list[ndarray], ndarray]:
        """The knots of each axis, and the coefficients of the products of their B-splines."""
        knots, table = [], self.values
        for number, axis in enumerate(self.grid):
            spline = make_interp_spline(axis, table, degree, axis=number)
            knots.append(spline.t)
            table = moveaxis(spline.c, 0, number)
        return knots, table

    def _columns(self, xi: Any) -> list[ndarray]:
        """The points' coordinates along each axis, which broadcast together."""
        rank = len(self.grid)
        if isinstance(xi, tuple) and len(xi) != 1:
            columns = [as_array(column, _NAME, self.values) for column in xi]
            np.broadcast_shapes(*(column.shape for column in columns))
        else:
            points = as_array(xi[0] if isinstance(xi, tuple) else xi, _NAME, self.values)
            points = points.reshape(-1, rank) if points.ndim < 2 else points
            columns = [points[..., i] for i in range(points.shape[-1])]
        if len(columns) != rank:
            raise ValueError(f"{_NAME}: the points have {len(columns)} coordinates, not {rank}")
        if any(column.dtype.kind == "c" for column in columns):
            raise TypeError(f"{_NAME}: the points must be real")
        # They keep their dtype, since a copy in float64 would be stored for all its readers.
        return [trailed(column, self.values.ndim - rank) for column in columns]

    def _inside(self, columns: list[ndarray]) -> Iterator[ndarray]:
        for x, axis in zip(columns, self.grid, strict=True):
            yield (x >= axis[0, ...]) & (x <= axis[-1, ...])

    def _interpolated(self, columns: list[ndarray], method: str, nu: Any) -> ndarray:
        wide = np.promote_types(self.values.dtype, np.float64)
        if method in _LOCAL:
            if nu is not None:
                raise ValueError(f"{_NAME}: only {tuple(_DEGREES)} have derivatives, not {method}")
            grid = [packed(axis, np.float64) for axis in self.grid]
            stencils = list(map(_LOCAL[method], grid, columns))
            values = _stencils.contracted(aligned(self.values), stencils, wide)
            return values if method == "linear" else values.astype(self.values.dtype, copy=False)
        orders = [0] * len(columns) if nu is None else host_parameter(nu).tolist()
        if np.shape(orders) != (len(columns),) or min(orders) < 0:
            raise ValueError(f"{_NAME}: nu must have an order of 0 or more for each axis: {nu}")
        degree = _DEGREES[method]
        knots, table = self._splines.get(method) or self._spline(degree)
        stencils = list(map(_stencils.spline, knots, [degree] * len(knots), columns, orders))
        return _stencils.contracted(table, stencils, wide)

    def __call__(self, xi: Any, method: str | None = None, *, nu: Any = None) -> ndarray:
        """The values at xi, whose last axis holds the coordinates, or at a tuple of coordinates."""
        method = self.method if method is None else method
        self._check(method)
        columns = self._columns(xi)
        if self.bounds_error and not functools.reduce(operator.and_, self._inside(columns)).all():
            number = [bool(fits.all()) for fits in self._inside(columns)].index(False)
            raise ValueError(f"{_NAME}: a point is out of bounds in dimension {number}")
        values = self._interpolated(columns, method, nu)
        if not self.bounds_error:
            if self.fill_value is not None:
                fill = asarray(self.fill_value, values.dtype, device=values.device)
                values = where(functools.reduce(operator.and_, self._inside(columns)), values, fill)
            values = nan_unless(functools.reduce(operator.and_, (x == x for x in columns)), values)
        return asarray(values)


def interpn(
    points: Sequence[ArrayLike],
    values: ArrayLike,
    xi: Any,
    method: str = "linear",
    bounds_error: bool = True,
    fill_value: Any = math.nan,
) -> ndarray:
    """RegularGridInterpolator, made and called at once. "splinef2d" is "cubic" on a matrix."""
    if method == "splinef2d":
        values = as_array(values, "interpn")
        if not values.ndim == len(points) == 2 or (fill_value is None and not bounds_error):
            raise ValueError('interpn: "splinef2d" takes a matrix, and does not extrapolate')
        method = "cubic"
    interpolator = RegularGridInterpolator(points, values, method, bounds_error, fill_value)
    found = interpolator(xi)
    # As in SciPy, a lone point has an axis here, even if it comes as a tuple of numbers.
    return found[None] if found.ndim == interpolator.values.ndim - len(points) else found
