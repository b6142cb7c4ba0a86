"""Interpolation of scattered samples by radial basis functions."""

import functools
import itertools
import math
import operator
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from gpuarr import linalg
from gpuarr._array._creation import empty, eye, zeros
from gpuarr._array._lookup import packed
from gpuarr._array._views import broadcast_to
from gpuarr._core import ndarray, where
from gpuarr._manipulation._padding import pad
from gpuarr._math._ufuncs import exp, log, sqrt
from gpuarr._runtime._typing import ArrayLike
from gpuarr._sorting._ordering import argpartition
from gpuarr.interpolate._tables import coordinates, in_double, queries, rows_at

_NAME = "RBFInterpolator"
# Points are taken in batches whose matrices have about this many elements.
_BATCH_ELEMENTS = 1 << 24


class _Kernel(NamedTuple):
    of_square: Callable[[ndarray], ndarray]
    # That of the polynomial which makes the system solvable.
    least_degree: int
    needs_epsilon: bool


_KERNELS = {
    "linear": _Kernel(lambda s: -sqrt(s), 0, False),
    "thin_plate_spline": _Kernel(lambda s: where(s == 0, 0, s * log(s) / 2), 1, False),
    "cubic": _Kernel(lambda s: s * sqrt(s), 1, False),
    "quintic": _Kernel(lambda s: -s * s * sqrt(s), 2, False),
    "multiquadric": _Kernel(lambda s: -sqrt(s + 1), 0, True),
    "inverse_multiquadric": _Kernel(lambda s: 1 / sqrt(s + 1), -1, True),
    "inverse_quadratic": _Kernel(lambda s: 1 / (s + 1), -1, True),
    "gaussian": _Kernel(lambda s: exp(-s), -1, True),
}


class _Fit(NamedTuple):
    """Leading axes, if any, number separate fits. The polynomial sees the centres within ±1."""

    centres: ndarray
    middle: ndarray
    radius: ndarray
    weights: ndarray


def _squared_distances(x: ndarray, y: ndarray) -> ndarray:
    gaps = (x[..., :, None, i] - y[..., None, :, i] for i in range(x.shape[-1]))
    return functools.reduce(operator.add, (gap * gap for gap in gaps))


def _checked_degree(kernel: str, degree: int | None) -> int:
    least = _KERNELS[kernel].least_degree
    if (degree := max(least, 0) if degree is None else int(degree)) < -1:
        raise ValueError(f"{_NAME}: degree must be at least -1, not {degree}")
    if -1 < degree < least:
        message = f"{_NAME}: with {kernel} and a degree below {least}, the fit may not be unique"
        warnings.warn(message, stacklevel=3)
    return degree


class RBFInterpolator:
    """Interpolates the values d at the points y, by a radial function at each and a polynomial.

    With `neighbors`, each value comes from a fit to that many of the nearest points.
    """

    def __init__(
        self,
        y: ArrayLike,
        d: ArrayLike,
        neighbors: int | None = None,
        smoothing: ArrayLike = 0.0,
        kernel: str = "thin_plate_spline",
        epsilon: float | None = None,
        degree: int | None = None,
    ) -> None:
        d = in_double(_NAME, d, y if isinstance(y, ndarray) else None)
        self.y, smoothing = (
            coordinates(_NAME, "y", y, d),
            coordinates(_NAME, "smoothing", smoothing, d),
        )
        if self.y.ndim != 2 or self.y.size == 0 or d.shape[:1] != self.y.shape[:1]:
            raise ValueError(
                f"{_NAME}: y must have a row for each value of d, but the shapes are "
                f"{self.y.shape} and {d.shape}"
            )
        count, rank = self.y.shape
        if smoothing.shape not in ((), (count,)):
            raise ValueError(f"{_NAME}: smoothing is one number or {count}, not {smoothing.shape}")
        if (kernel := kernel.lower()) not in _KERNELS:
            raise ValueError(f"{_NAME}: kernel is one of {tuple(_KERNELS)}, not {kernel!r}")
        if epsilon is None and _KERNELS[kernel].needs_epsilon:
            raise ValueError(f"{_NAME}: the kernel {kernel} needs epsilon")
        self.kernel, self.epsilon = kernel, 1.0 if epsilon is None else float(epsilon)
        self.neighbors = None if neighbors is None else int(min(neighbors, count))
        # Each monomial lists its factors' axes.
        self._monomials = [
            axes
            for order in range(_checked_degree(kernel, degree) + 1)
            for axes in itertools.combinations_with_replacement(range(rank), order)
        ]
        if (count if self.neighbors is None else self.neighbors) < max(len(self._monomials), 1):
            raise ValueError(f"{_NAME}: a fit needs {max(len(self._monomials), 1)} points or more")
        self.d_shape, self.d_dtype = d.shape[1:], d.dtype
        self.d = packed(d).reshape(count, -1).view(np.float64)
        self.smoothing = packed(broadcast_to(smoothing, count))
        if self.neighbors is None:
            self._whole = self._fit(self.y, self.d, self.smoothing)

    def _terms(
        self, x: ndarray, centres: ndarray, middle: ndarray, radius: ndarray
    ) -> tuple[ndarray, ndarray]:
        """For each point, a row of the radial functions' values and one of the monomials'."""
        scaled = (x - middle) / radius
        monomials = empty((*x.shape[:-1], len(self._monomials)), like=x)
        for column, axes in enumerate(self._monomials):
            monomials[..., column] = math.prod(scaled[..., axis] for axis in axes)
        squares = _squared_distances(x, centres) * self.epsilon**2
        return _KERNELS[self.kernel].of_square(squares), monomials

    def _fit(self, centres: ndarray, values: ndarray, smoothing: ndarray) -> _Fit:
        low, high = centres.min(-2, keepdims=True), centres.max(-2, keepdims=True)
        frame = centres, (low + high) / 2, where(high > low, (high - low) / 2, 1)
        radial, monomials = self._terms(centres, *frame)
        *stack, count, extra = monomials.shape
        system = zeros((*stack, count + extra, count + extra), like=centres)
        system[..., :count, :count] = radial + smoothing[..., None] * eye(count, like=centres)
        system[..., :count, count:], system[..., count:, :count] = monomials, monomials.mT
        rhs = pad(values, [(0, 0)] * len(stack) + [(0, extra), (0, 0)])
        try:
            return _Fit(*frame, linalg.solve(system, rhs))
        except LinAlgError:
            raise LinAlgError(
                f"{_NAME}: the system is singular. Points may coincide, or lie on too simple a "
                "curve or surface to fix the polynomial"
            ) from None

    def _values(self, x: ndarray, fit: _Fit) -> ndarray:
        radial, monomials = self._terms(x, fit.centres, fit.middle, fit.radius)
        count = radial.shape[-1]
        return radial @ fit.weights[..., :count, :] + monomials @ fit.weights[..., count:, :]

    def _from_neighbours(self, x: ndarray, count: int) -> ndarray:
        nearest = argpartition(_squared_distances(x, self.y), count - 1)[:, :count]
        centres, values = (rows_at(table, nearest[..., None]) for table in (self.y, self.d))
        fit = self._fit(centres, values, rows_at(self.smoothing, nearest))
        return self._values(x[:, None], fit)[:, 0]

    def __call__(self, x: ArrayLike) -> ndarray:
        """The values at the rows of x."""
        x = queries(_NAME, x, self.y)
        if x.ndim != 2 or x.shape[1] != self.y.shape[1]:
            raise ValueError(f"{_NAME}: x must have shape (n, {self.y.shape[1]}), not {x.shape}")
        values = empty((len(x), self.d.shape[1]), like=x)
        local_size = (self.neighbors or 0) + len(self._monomials)
        batch = max(_BATCH_ELEMENTS // (len(self.y) + local_size**2), 1)
        for start in range(0, len(x), batch):
            part = slice(start, start + batch)
            if self.neighbors is None:
                values[part] = self._values(x[part], self._whole)
            else:
                values[part] = self._from_neighbours(x[part], self.neighbors)
        return values.view(self.d_dtype).reshape(len(x), *self.d_shape)
