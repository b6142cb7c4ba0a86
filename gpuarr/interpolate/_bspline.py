"""Splines as sums of B-splines."""

import operator
from typing import Any, Self

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr._array._creation import arange
from gpuarr._array._joining import concatenate, stack
from gpuarr._array._lookup import packed
from gpuarr._array._transfer import asarray
from gpuarr._array._views import moveaxis
from gpuarr._core import as_array, ndarray
from gpuarr._manipulation._padding import pad
from gpuarr._manipulation._stacking import atleast_1d
from gpuarr._math._elementwise import clip
from gpuarr._math._scanning import cumulative_sum
from gpuarr._math._ufuncs import isfinite
from gpuarr._numerics._calculus import diff
from gpuarr._runtime._typing import ArrayLike
from gpuarr.interpolate._basis import basis_at, weighted_sum
from gpuarr.interpolate._refinement import cubic_knots, with_knot
from gpuarr.interpolate._tables import (
    coordinates,
    extrapolation,
    in_batches,
    in_double,
    in_place_of_axis,
    nan_unless,
    queries,
    require,
    rows_at,
    trailed,
    wrapped,
)
from gpuarr.sparse._array import csr_array


def basis_count(function: str, t: ndarray, k: int) -> int:
    if k < 0 or t.ndim != 1 or len(t) < 2 * k + 2:
        raise ValueError(
            f"{function}: the degree k must not be negative, and t must be a vector of at least "
            f"2 k + 2 knots. Here k is {k}, and t has shape {t.shape}"
        )
    return len(t) - k - 1


def knot_rules(t: ndarray, k: int) -> list[tuple[ndarray, str]]:
    return [
        (isfinite(t[1:] - t[:-1]) & (t[1:] >= t[:-1]), "the knots must be finite and in order"),
        (t[k, ...] < t[-k - 1, ...], "the base interval, from t[k] to t[-k - 1], is empty"),
    ]


def _zero_rows(c: ndarray, before: int, after: int) -> ndarray:
    return pad(c, [(before, after), *[(0, 0)] * (c.ndim - 1)])


class BSpline:
    """The sum of the B-splines of degree k on the knots t, with the coefficients c along `axis`.

    `extrapolate` is True to continue the end pieces, False for NaN beyond them, or "periodic".
    """

    t: ndarray
    c: ndarray
    k: int
    extrapolate: bool | str
    axis: int

    def __init__(
        self, t: ArrayLike, c: ArrayLike, k: int, extrapolate: bool | str = True, axis: int = 0
    ) -> None:
        c = in_double("BSpline", c, t if isinstance(t, ndarray) else None)
        axis = normalize_axis_index(axis, c.ndim, "BSpline")
        self._adopt(t, moveaxis(c, axis, 0), k, extrapolate, axis)
        self._checked_tables()
        require("BSpline", *knot_rules(self.t, self.k))

    def _adopt(self, t: Any, c: ndarray, k: int, extrapolate: Any, axis: int) -> None:
        self.t, self.c, self.k = coordinates("BSpline", "t", t, c), packed(c), operator.index(k)
        self.extrapolate, self.axis = extrapolation(extrapolate, False), axis

    @classmethod
    def construct_fast(
        cls, t: ArrayLike, c: ArrayLike, k: int, extrapolate: bool | str = True, axis: int = 0
    ) -> Self:
        """Makes one with no checks and no wait. The coefficients lie along the first axis."""
        self = object.__new__(cls)
        self._adopt(t, in_double("BSpline", c), k, extrapolate, axis)
        return self

    @classmethod
    def basis_element(cls, t: ArrayLike, extrapolate: bool | str = True) -> Self:
        """The one B-spline whose knots are t."""
        t = coordinates("basis_element", "t", t, None)
        if t.ndim != 1 or (k := len(t) - 2) < 0:
            raise ValueError(f"basis_element needs a vector of 2 knots or more, not {t.shape}")
        t = concatenate([t[:1] - 1] * k + [t] + [t[-1:] + 1] * k)
        return cls.construct_fast(t, arange(len(t), like=t) == k, k, extrapolate)

    @classmethod
    def from_power_basis(cls, pp: Any, bc_type: str = "not-a-knot") -> Self:
        """The same function as a CubicSpline that was made with this `bc_type`."""
        if not getattr(pp, "_has_smooth_joins", False) or len(pp.c) != 4:
            raise NotImplementedError(
                f"from_power_basis takes gpuarr's CubicSpline, not {type(pp).__name__}"
            )
        t, plain = cubic_knots(pp.x, bc_type), pp.construct_fast(pp.c, pp.x)
        # A coefficient is the cubic's polar form at three knots, here expanded about one of them.
        at = clip(t[2:-2], pp.x[0, ...], pp.x[-1, ...])
        u, v, w = (trailed(knots - at, pp.c.ndim - 2) for knots in (t[1:-3], t[2:-2], t[3:-1]))
        c = plain(at) + plain(at, 1) * (u + v + w) / 3 + plain(at, 2) * (u * v + v * w + w * u) / 6
        return cls.construct_fast(t, c, 3, pp.extrapolate, pp.axis)

    @classmethod
    def design_matrix(
        cls, x: ArrayLike, t: ArrayLike, k: int, extrapolate: bool | str = False
    ) -> csr_array:
        """The sparse matrix of each B-spline's value at each x."""
        x = atleast_1d(in_double("design_matrix", x))
        t = coordinates("design_matrix", "t", t, x)
        count, low, high = basis_count("design_matrix", t, k), t[k, ...], t[-k - 1, ...]
        inside = isfinite(x) if extrapolate else (x >= low) & (x <= high)
        require("design_matrix", *knot_rules(t, k), (inside, "x must lie in the base interval"))
        first, values = basis_at(t, k, wrapped(x, low, high) if extrapolate == "periodic" else x)
        columns = first[:, None] + arange(k + 1, like=x)
        starts = arange(len(x) + 1, like=x) * (k + 1)
        return csr_array((stack(values, 1).ravel(), columns.ravel(), starts), (len(x), count))

    @property
    def tck(self) -> tuple[ndarray, ndarray, int]:
        return self.t, self.c, self.k

    def _checked_tables(self) -> tuple[ndarray, ndarray, int]:
        """Without spare coefficients. Users may assign to t and c, and reads have no bounds."""
        count = basis_count("BSpline", self.t, self.k)
        if len(self.c) < count:
            raise ValueError(f"BSpline: the knots need {count} coefficients, not {len(self.c)}")
        return packed(self.t, np.float64), packed(self.c)[:count], self.k

    def __call__(self, x: ArrayLike, nu: int = 0, extrapolate: bool | str | None = None) -> ndarray:
        """The values at x, or their nu-th derivative."""
        if (nu := operator.index(nu)) < 0:
            raise NotImplementedError("BSpline: for a negative order, call antiderivative()")
        (t, c, k), mode = self._checked_tables(), extrapolation(extrapolate, self.extrapolate)
        points, low, high = as_array(x, "BSpline", c), t[k, ...], t[-k - 1, ...]

        def at_points(points: ndarray) -> ndarray:
            at = trailed(points.astype(np.float64, copy=False), c.ndim - 1)
            at = wrapped(at, low, high) if mode == "periodic" else at
            first, weights = basis_at(t, k, at, nu)
            values = weighted_sum(weights, (rows_at(c[i:], first) for i in range(k + 1)))
            return nan_unless(at == at if mode else (at >= low) & (at <= high), values)

        # Above degree 1, the knots and the weights of each point are more than one kernel holds.
        values = in_batches(at_points, points, 8 * (5 * k + 2) * (k > 1))
        return in_place_of_axis(values, points.ndim, self.axis)

    def derivative(self, nu: int = 1) -> Self:
        """The spline of the nu-th derivative."""
        if nu < 0:
            return self.antiderivative(-nu)
        t, c, k = self._checked_tables()
        if nu > k:
            raise ValueError(f"derivative: the order {nu} is above the spline's degree, {k}")
        for degree in range(k, k - nu, -1):
            t = t[1:-1]
            spans = t[degree:] - t[:-degree]
            require("derivative", (spans > 0, "the spline has too many knots at one point"))
            c = degree * diff(c, axis=0) / trailed(spans, c.ndim - 1)
        # As in SciPy, the coefficients are padded to the knots' length.
        c = _zero_rows(c, 0, k - nu + 1)
        return self.construct_fast(t.copy(), c, k - nu, self.extrapolate, self.axis)

    def antiderivative(self, nu: int = 1) -> Self:
        """The spline whose nu-th derivative this is."""
        if nu <= 0:
            return self.derivative(-nu)
        t, c, k = self._checked_tables()
        for degree in range(k + 1, k + nu + 1):
            areas = c * trailed(t[degree:] - t[:-degree], c.ndim - 1) / degree
            t, c = pad(t, 1, "edge"), cumulative_sum(areas, axis=0, include_initial=True)
        c = concatenate([c] + [c[-1:]] * (k + nu + 1))
        return self.construct_fast(t, c, k + nu, self.extrapolate is True, self.axis)

    def insert_knot(self, x: ArrayLike, m: int = 1) -> Self:
        """The same function, with m more knots at x."""
        (t, _, k), c = self._checked_tables(), self.c
        if (m := operator.index(m)) <= 0:
            raise ValueError(f"insert_knot: m must be positive, not {m}")
        knot = queries("insert_knot", x, c).reshape(())
        is_inside = (knot >= t[k, ...]) & (knot <= t[-k - 1, ...])
        require("insert_knot", (is_inside, "x must lie in the base interval"))
        for _ in range(m):
            t, c = with_knot(t, c, k, knot, self.extrapolate == "periodic")
        return self.construct_fast(t, c, k, self.extrapolate, self.axis)

    def integrate(
        self, a: ArrayLike, b: ArrayLike, extrapolate: bool | str | None = None
    ) -> ndarray:
        """The integral from a to b. Without extrapolation, the spline is 0 beyond its ends."""
        mode, area = extrapolation(extrapolate, self.extrapolate), self.antiderivative()
        low, high = self.t[self.k, ...], self.t[-self.k - 1, ...]

        def up_to(limit: Any) -> ndarray:
            limit = queries("integrate", limit, self.c).reshape(())
            if mode != "periodic":
                return area(limit if mode else clip(limit, low, high), 0, True)
            whole = (limit - low) // (high - low) * (area(high) - area(low))
            return whole + area(wrapped(limit, low, high), 0, True)

        return asarray(up_to(b) - up_to(a))
