"""Piecewise polynomials in the power basis. The search and Horner's rule fuse into one kernel."""

import math
import operator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._joining import concatenate, stack
from gpuarr._array._lookup import packed, pick, places_among
from gpuarr._array._transfer import asarray
from gpuarr._array._views import moveaxis
from gpuarr._core import evaluate, ndarray, where
from gpuarr._manipulation._padding import pad
from gpuarr._math._elementwise import clip
from gpuarr._math._scanning import cumulative_sum
from gpuarr._math._ufuncs import maximum, minimum, sign
from gpuarr._numerics._calculus import diff
from gpuarr._runtime._typing import ArrayLike
from gpuarr.interpolate._bspline import BSpline
from gpuarr.interpolate._power_basis import differentiated, horner, integrated
from gpuarr.interpolate._roots import real_roots
from gpuarr.interpolate._tables import (
    coordinates,
    extrapolation,
    fetched,
    in_double,
    in_place_of_axis,
    nan_unless,
    queries,
    require,
    trailed,
    wrapped,
)


def _is_monotonic(x: ndarray) -> ndarray:
    return (x[1:] >= x[:-1]).all() | (x[1:] <= x[:-1]).all()


class PPoly:
    """A polynomial between each two breakpoints x.

    `c[m, i]` multiplies the power `len(c) - 1 - m` of the distance from `x[i]`. `extrapolate` is
    True to continue the end pieces, False for NaN beyond them, or "periodic".
    """

    c: ndarray
    x: ndarray
    extrapolate: bool | str
    axis: int

    def __init__(
        self, c: ArrayLike, x: ArrayLike, extrapolate: bool | str | None = None, axis: int = 0
    ) -> None:
        c = in_double("PPoly", c, x if isinstance(x, ndarray) else None)
        x = coordinates("PPoly", "x", x, c)
        if not 0 <= axis < c.ndim - 1:
            raise ValueError(f"PPoly: c of shape {c.shape} lacks the axes {axis} and {axis + 1}")
        c = moveaxis(c, (axis, axis + 1), (0, 1))
        if x.ndim != 1 or c.shape[1] != len(x) - 1 or 0 in c.shape[:2]:
            raise ValueError(
                f"PPoly: x must be a vector with the ends of {c.shape[1]} pieces of {len(c)} "
                f"coefficients, and neither may be 0. It has shape {x.shape}"
            )
        require("PPoly", (_is_monotonic(x), "x must be increasing or decreasing"))
        self._adopt(c, x, extrapolate, axis)

    def _adopt(self, c: ndarray, x: ndarray, extrapolate: Any, axis: int) -> None:
        self.c, self.x, self.axis = packed(c), x, axis
        self.extrapolate = extrapolation(extrapolate, True)

    @classmethod
    def construct_fast(
        cls, c: ArrayLike, x: ArrayLike, extrapolate: bool | str | None = None, axis: int = 0
    ) -> Self:
        """Makes one with no checks and no wait. c's first axes are its powers and pieces."""
        self, c = object.__new__(cls), in_double("PPoly", c)
        self._adopt(c, coordinates("PPoly", "x", x, c), extrapolate, axis)
        return self

    @classmethod
    def from_spline(cls, tck: Any, extrapolate: bool | str | None = None) -> Self:
        """The same function as a BSpline, or as its knots, coefficients and degree."""
        spline = tck if isinstance(tck, BSpline) else BSpline(*tck)
        t, plain = spline.t, BSpline.construct_fast(*spline.tck)
        c = stack([plain(t[:-1], nu) / math.factorial(nu) for nu in range(spline.k, -1, -1)])
        return cls.construct_fast(c, t, extrapolation(extrapolate, spline.extrapolate), spline.axis)

    def _checked_tables(self) -> tuple[ndarray, ndarray]:
        """Users may assign to c and x, and the reads from them have no bounds of their own."""
        c, x = packed(self.c), packed(self.x, np.float64)
        if c.ndim < 2 or x.shape != (c.shape[1] + 1,) or 0 in c.shape[:2]:
            raise ValueError(f"PPoly: c of shape {c.shape} does not fit x of shape {x.shape}")
        return c, x

    def __call__(self, x: ArrayLike, nu: int = 0, extrapolate: bool | str | None = None) -> ndarray:
        """The values at x, or their nu-th derivative."""
        if (nu := operator.index(nu)) < 0:
            raise ValueError(f"PPoly: the order of a derivative cannot be negative, as {nu} is")
        (c, breaks), mode = self._checked_tables(), extrapolation(extrapolate, self.extrapolate)
        points = queries("PPoly", x, c)
        at, first, last = trailed(points, c.ndim - 2), breaks[0, ...], breaks[-1, ...]
        at = wrapped(at, first, last) if mode == "periodic" else at
        direction = sign(last - first)
        evaluate(direction)
        piece = places_among(breaks[1:-1] * direction, at * direction, "right")
        offsets = piece * c.strides[1]
        rows = differentiated([fetched(row, offsets, 1) for row in c], nu)
        values = horner(rows, at - pick(breaks, piece))
        if not mode:
            inside = (at >= minimum(first, last)) & (at <= maximum(first, last))
            values = nan_unless(inside, values)
        elif len(rows) == 1:
            values = nan_unless(at == at, values)
        return in_place_of_axis(values, points.ndim, self.axis)

    def derivative(self, nu: int = 1) -> Self:
        """The piecewise polynomial of the nu-th derivative."""
        if nu < 0:
            return self.antiderivative(-nu)
        c = stack(differentiated(list(self.c), nu))
        return self.construct_fast(c, self.x, self.extrapolate, self.axis)

    def antiderivative(self, nu: int = 1) -> Self:
        """The continuous piecewise polynomial whose nu-th derivative this is. It starts from 0."""
        if nu <= 0:
            return self.derivative(-nu)
        rows, widths = list(self.c), trailed(diff(self.x), self.c.ndim - 2)
        for _ in range(nu):
            rows = integrated(rows)
            areas = horner(rows, widths) * widths
            rows.append(cumulative_sum(areas[:-1], axis=0, include_initial=True))
        return self.construct_fast(stack(rows), self.x, self.extrapolate is True, self.axis)

    def _area(self, a: ndarray, b: ndarray) -> ndarray:
        """The sum of each piece's share. The end pieces go on for ever."""
        c, x = self._checked_tables()
        rows, inner, far = integrated(list(c)), x[1:-1], (x[-1:] - x[:1]) * math.inf
        ends = concatenate([-far, inner]), concatenate([inner, far])
        low, high = minimum(*ends), maximum(*ends)
        start, stop = (trailed(clip(t, low, high) - x[:-1], c.ndim - 2) for t in (a, b))
        shares = horner(rows, stop) * stop - horner(rows, start) * start
        return where(start == stop, 0, shares).sum(0)

    def integrate(
        self, a: ArrayLike, b: ArrayLike, extrapolate: bool | str | None = None
    ) -> ndarray:
        """The integral from a to b."""
        a, b = (queries("integrate", t, self.c).reshape(()) for t in (a, b))
        mode, first, last = (
            extrapolation(extrapolate, self.extrapolate),
            self.x[0, ...],
            self.x[-1, ...],
        )
        if mode == "periodic":
            periods = (b - first) // (last - first) - (a - first) // (last - first)
            area = self._area(wrapped(a, first, last), wrapped(b, first, last))
            return asarray(area + periods * self._area(first, last))
        area = self._area(a, b)
        if not mode:
            low, high = minimum(first, last), maximum(first, last)
            area = nan_unless((minimum(a, b) >= low) & (maximum(a, b) <= high), area)
        return asarray(area)

    def solve(
        self, y: float = 0.0, discontinuity: bool = True, extrapolate: bool | str | None = None
    ) -> ndarray | NDArray[np.object_]:
        """The real x at which the value is y. Several curves give NumPy's array of such arrays.

        A piece that is y throughout gives its start and a NaN. With `discontinuity`, a jump
        across y counts too.
        """
        c, x = self._checked_tables()
        if c.dtype.kind == "c":
            raise ValueError("solve: only a real polynomial has real roots to find")
        is_open = bool(extrapolation(extrapolate, self.extrapolate))
        found = np.empty(c.shape[2:], object)
        for index in np.ndindex(found.shape):
            *rows, constant = c[:, :, *index]
            found[index] = real_roots([*rows, constant - float(y)], x, discontinuity, is_open)
        return found[()]

    def roots(
        self, discontinuity: bool = True, extrapolate: bool | str | None = None
    ) -> ndarray | NDArray[np.object_]:
        """The real x at which the value is 0."""
        return self.solve(0.0, discontinuity, extrapolate)

    def extend(self, c: ArrayLike, x: ArrayLike) -> None:
        """Adds the pieces c, with one more breakpoint each, before the first or after the last."""
        c = in_double("extend", c, self.c)
        x = coordinates("extend", "x", x, c)
        if c.ndim != self.c.ndim or c.shape[1:] != (*x.shape, *self.c.shape[2:]):
            raise ValueError(
                f"extend: c of shape {c.shape} and x of shape {x.shape} do not continue pieces of "
                f"shape {self.c.shape}"
            )
        if c.size == 0:
            return
        for step in (1, -1):
            breaks = concatenate([self.x, x][::step])
            if _is_monotonic(breaks):
                count, rest = max(len(c), len(self.c)), [(0, 0)] * (c.ndim - 1)
                parts = [pad(part, [(count - len(part), 0), *rest]) for part in (self.c, c)]
                self.c, self.x = concatenate(parts[::step], 1), breaks
                return
        raise ValueError("extend: x must continue the breakpoints, in their order, at either end")
