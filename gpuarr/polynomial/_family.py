"""Series in polynomials that obey a recurrence of three terms, with the lowest degree first.

Linear maps of coefficients, such as the derivative, are matrices that depend only on the degree.
NumPy makes those, and they are applied on the device.
"""

from __future__ import annotations

import builtins
import operator
import warnings
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from gpuarr._array._creation import arange, ones, zeros
from gpuarr._array._dtypes import result_type
from gpuarr._array._joining import concatenate, stack
from gpuarr._array._parameters import host_parameter
from gpuarr._array._transfer import array, asarray, operands
from gpuarr._array._views import moveaxis
from gpuarr._core import as_array, empty, ndarray, where
from gpuarr._math._contraction import tensordot
from gpuarr._math._elementwise import as_scalar, weak_operands
from gpuarr._math._ufuncs import sqrt
from gpuarr._runtime._typing import ArrayLike
from gpuarr._sorting._ordering import sort
from gpuarr.linalg._eigen import eigvals
from gpuarr.linalg._stacks import squared_sizes
from gpuarr.linalg._svd import lstsq

# For a degree k, the (a, b, c) in P[k + 1] = (a x + b) P[k] - c P[k - 1].
Recurrence = Callable[[int], tuple[float, float, float]]


def inexact(x: Any) -> Any:
    return x if x.dtype.kind in "fc" else x.astype(np.float64)


def as_series(*given: Any) -> list[ndarray]:
    """Vectors of coefficients, of one dtype and on one device. Host data is uploaded."""
    device = next((c.device for c in given if isinstance(c, ndarray)), None)
    vectors = [array(c, copy=None, ndmin=1, device=device) for c in given]
    for c in vectors:
        if c.ndim != 1 or c.size == 0:
            raise ValueError(
                f"coefficients must be a vector that is not empty, not shape {c.shape}"
            )
    dtype = np.result_type(*(inexact(c).dtype for c in vectors))
    return [c.astype(dtype, copy=False) for c in vectors]


def _count(name: str, value: Any) -> int:
    if (count := operator.index(value)) < 0:
        raise ValueError(f"{name} must be non-negative, not {count}")
    return count


def _padded(c: ndarray, length: int) -> ndarray:
    return concatenate([c, zeros(length - len(c), c.dtype, device=c)]) if length > len(c) else c


def _mapped(matrix: NDArray[Any], c: ndarray) -> ndarray:
    """The matrix applied along the first axis."""
    return tensordot(asarray(matrix, np.finfo(c.dtype).dtype, device=c.device), c, 1)


class Family:
    """The functions of one of numpy.polynomial's modules, without their prefix."""

    def __init__(self, numpy: ModuleType, prefix: str, recurrence: Recurrence) -> None:
        self.numpy, self.prefix, self.recurrence = numpy, prefix, recurrence

    def _host(self, name: str) -> Any:
        return getattr(self.numpy, self.prefix + name)

    def _step(
        self, degree: builtins.int, later: builtins.int, times_x: Any, last: Any, before: Any
    ) -> Any:
        """(a x + b) last - c before, with the c of degree `later`. A `before` of None is zero."""
        a, b, _ = self.recurrence(degree)
        c = self.recurrence(later)[2]
        value = times_x if a == 1 else a * times_x
        if b:
            value = value + b * last
        if c and before is not None:
            value = value - (before if c == 1 else c * before)
        return value

    def summed(self, terms: Sequence[Any], times_x: Callable[[Any], Any]) -> Any:
        """Clenshaw's sum of terms[k] P[k](x), where times_x multiplies by x."""
        last, before = terms[-1], None
        for k in reversed(range(len(terms) - 1)):
            last, before = terms[k] + self._step(k, k + 1, times_x(last), last, before), last
        return last

    def val(self, x: Any, c: ArrayLike, tensor: bool = True) -> ndarray:
        """The series at x. Further axes of c hold more series. `tensor` takes each at every x."""
        name = self.prefix + "val"
        (x,) = weak_operands(name, x)
        c = inexact(array(c, copy=None, ndmin=1, device=getattr(x, "device", None)))
        if len(c) == 0:
            raise IndexError(f"{name}: there are no coefficients")
        if tensor and c.ndim > 1:
            c = c.reshape(c.shape + (1,) * np.ndim(x))
        terms = [c[k, ...] for k in range(len(c))]
        if len(terms) == 1:
            return as_scalar(terms[0] + x * 0)
        return as_scalar(self.summed(terms, lambda value: value * x))

    def gauss(self, deg: builtins.int) -> tuple[ndarray, ndarray]:
        """The points and weights of Gauss's quadrature with `deg` points. NumPy finds them."""
        points, weights = self._host("gauss")(deg)
        return asarray(points), asarray(weights)

    def valnd(self, pts: Sequence[ArrayLike], c: ArrayLike) -> ndarray:
        """A series in as many variables as `pts` has arrays of coordinates, at each point."""
        first, *others = operands(self.prefix + "val", *pts)
        if any(x.shape != first.shape for x in others):
            raise ValueError("the coordinates are incompatible: they must have one shape")
        values = self.val(first, c)
        for x in others:
            values = self.val(x, values, tensor=False)
        return values

    def val2d(self, x: ArrayLike, y: ArrayLike, c: ArrayLike) -> ndarray:
        """The sum of c[i, j] P[i](x) P[j](y), at each point."""
        return self.valnd((x, y), c)

    def val3d(self, x: ArrayLike, y: ArrayLike, z: ArrayLike, c: ArrayLike) -> ndarray:
        """The sum of c[i, j, k] P[i](x) P[j](y) P[k](z), at each point."""
        return self.valnd((x, y, z), c)

    def grid2d(self, x: ArrayLike, y: ArrayLike, c: ArrayLike) -> ndarray:
        """A series in two variables, at every x with every y."""
        return self.val(y, self.val(x, c))

    def grid3d(self, x: ArrayLike, y: ArrayLike, z: ArrayLike, c: ArrayLike) -> ndarray:
        """A series in three variables, at every x with every y and every z."""
        return self.val(z, self.grid2d(x, y, c))

    def _basis(self, x: ndarray, degree: Any) -> list[ndarray]:
        values = [x * 0 + 1]
        for k in range(_count("deg", degree)):
            values.append(self._step(k, k, values[k] * x, values[k], values[k - 1] if k else None))
        return values

    def vander(self, x: ArrayLike, deg: builtins.int) -> ndarray:
        """The polynomials up to degree `deg` at x, along a new last axis."""
        points = inexact(as_array(x, self.prefix + "vander"))
        return moveaxis(stack(self._basis(points if points.ndim else points[None], deg)), 0, -1)

    def _products(self, degrees: Any, *given: ArrayLike) -> ndarray:
        if len(degrees) != len(given):
            raise ValueError(f"expected {len(given)} degrees, not {len(degrees)}")
        product, *others = map(self.vander, given, degrees)
        for factor in others:
            product = product[..., :, None] * factor[..., None, :]
            product = product.reshape(*product.shape[:-2], product.shape[-2] * product.shape[-1])
        return product

    def vander2d(self, x: ArrayLike, y: ArrayLike, deg: Any) -> ndarray:
        """Each P[i](x) P[j](y) up to the two degrees, along a new last axis."""
        return self._products(deg, x, y)

    def vander3d(self, x: ArrayLike, y: ArrayLike, z: ArrayLike, deg: Any) -> ndarray:
        """Each P[i](x) P[j](y) P[k](z) up to the three degrees, along a new last axis."""
        return self._products(deg, x, y, z)

    def fit(
        self,
        x: ArrayLike,
        y: ArrayLike,
        deg: Any,
        rcond: float | None = None,
        full: bool = False,
        w: ArrayLike | None = None,
    ) -> Any:
        """The series of least squared error, of degree `deg` or with only the degrees in it."""
        name, degrees = self.prefix + "fit", host_parameter(deg)
        at, values, *weights = map(inexact, operands(name, x, y, *([] if w is None else [w])))
        if degrees.ndim > 1 or degrees.dtype.kind not in "iu" or degrees.size == 0:
            raise TypeError(f"{name}: deg must be an integer or a vector of them")
        _count("deg", degrees.min())
        if at.ndim != 1 or at.size == 0 or values.ndim not in (1, 2) or len(values) != len(at):
            raise TypeError(
                f"{name} needs x of shape (N,) and y of (N,) or (N, K), not {at.shape} and "
                f"{values.shape}"
            )
        if weights and weights[0].shape != at.shape:
            raise TypeError(f"{name}: w has shape {weights[0].shape}, but x has {at.shape}")
        rcond = len(at) * np.finfo(at.dtype).eps if rcond is None else rcond
        basis = self._basis(at, degrees.max())
        chosen = sorted(degrees.tolist()) if degrees.ndim else list(range(len(basis)))
        design = stack([basis[k] for k in chosen])
        if weights:
            design, values = design * weights[0], (values.T * weights[0]).T
        # Columns of equal length make the problem better conditioned.
        lengths = sqrt(squared_sizes(design).sum(1))
        lengths = where(lengths == 0, 1, lengths)
        solution, residuals, rank, singular_values = lstsq(design.T / lengths, values, rcond)
        c = zeros((len(basis), *solution.shape[1:]), solution.dtype, device=at)
        c[asarray(chosen, device=at.device)] = (solution.T / lengths).T
        if full:
            return c, [residuals, rank, singular_values, rcond]
        if rank != len(chosen):
            message = f"{name}: the data settle only {rank} of the {len(chosen)} coefficients"
            warnings.warn(message, np.exceptions.RankWarning, stacklevel=2)
        return c

    def trim(self, c: ArrayLike, tol: float = 0) -> ndarray:
        """A copy without the trailing coefficients of size `tol` or less. It waits."""
        if tol < 0:
            raise ValueError("tol must be non-negative")
        (series,) = as_series(c)
        length = int(where(abs(series) <= tol, 0, arange(1, len(series) + 1, like=series)).max())
        return series[:length].copy() if length else series[:1] * 0

    def add(self, c1: ArrayLike, c2: ArrayLike) -> ndarray:
        """The sum of two series."""
        a, b = as_series(c1, c2)
        return self.trim(_padded(a, len(b)) + _padded(b, len(a)))

    def sub(self, c1: ArrayLike, c2: ArrayLike) -> ndarray:
        """The difference of two series."""
        a, b = as_series(c1, c2)
        return self.add(a, -b)

    def _times_x(self, like: ndarray, length: builtins.int) -> Callable[[ndarray], ndarray]:
        """Multiplies series of that length, whose last coefficient is zero, by x."""
        a, b, c = np.array([self.recurrence(k) for k in range(length)], float).T
        matrix = np.diag(1 / a[:-1], -1) + np.diag(-b / a) + np.diag(c[1:] / a[1:], 1)
        return asarray(matrix, like.dtype, device=like.device).__matmul__

    def mulx(self, c: ArrayLike) -> ndarray:
        """The series times x."""
        (series,) = as_series(c)
        return self.trim(self._times_x(series, len(series) + 1)(_padded(series, len(series) + 1)))

    def mul(self, c1: ArrayLike, c2: ArrayLike) -> ndarray:
        """The product of two series."""
        short, long = sorted(as_series(c1, c2), key=len)
        long = _padded(long, len(long) + len(short) - 1)
        terms = [short[k, ...] * long for k in range(len(short))]
        return self.trim(self.summed(terms, self._times_x(long, len(long))))

    def pow(self, c: ArrayLike, pow: Any, maxpower: builtins.int | None = 16) -> ndarray:
        """The series to a whole power, which may not pass `maxpower` unless that is None."""
        if int(pow) != pow or pow < 0:
            raise ValueError(f"the power must be a non-negative integer, not {pow}")
        if maxpower is not None and pow > maxpower:
            raise ValueError(f"the power {pow} is too large: the most is {maxpower}")
        (series,) = as_series(c)
        product = ones(1, series.dtype, device=series)
        for _ in range(int(pow)):
            product = self.mul(product, series)
        return product

    def _along(self, c: ArrayLike, axis: builtins.int) -> tuple[ndarray, builtins.int]:
        series = inexact(array(c, copy=None, ndmin=1))
        axis = normalize_axis_index(axis, series.ndim)
        return moveaxis(series, axis, 0), axis

    def der(
        self, c: ArrayLike, m: builtins.int = 1, scl: Any = 1, axis: builtins.int = 0
    ) -> ndarray:
        """The m-th derivative along an axis, with a factor of `scl` each time."""
        series, axis = self._along(c, axis)
        matrix = self._host("der")(np.eye(len(series)), m)
        return moveaxis(_mapped(matrix, series) * scl ** operator.index(m), 0, axis)

    def int(
        self,
        c: ArrayLike,
        m: builtins.int = 1,
        k: Any = (),
        lbnd: Any = 0,
        scl: Any = 1,
        axis: builtins.int = 0,
    ) -> ndarray:
        """The m-th integral along an axis. The i-th has the value k[i], or 0, at `lbnd`."""
        series, axis = self._along(c, axis)
        constants, m = np.atleast_1d(host_parameter(k)).tolist(), _count("m", m)
        if len(constants) > m or np.ndim(lbnd) or np.ndim(scl):
            raise ValueError(f"{m} integrations take at most {m} constants, one lbnd and one scl")
        for constant in constants + [0] * (m - len(constants)):
            # As in NumPy, the zero series stays one coefficient long.
            if len(series) > 1 or series.any():
                series = _mapped(self._host("int")(np.eye(len(series))), series * scl)
            first = series[:1] + (constant - self.val(lbnd, series))
            series = concatenate([first, series[1:]])
        return moveaxis(series if m else series.copy(), 0, axis)

    def to_powers(self, c: ArrayLike) -> ndarray:
        """The same polynomial as a power series."""
        return self._converted(self._host("2poly"), c)

    def from_powers(self, pol: ArrayLike) -> ndarray:
        """A power series as a series of this family."""
        return self._converted(getattr(self.numpy, "poly2" + self.prefix), pol)

    def _converted(self, convert: Callable[[Any], Any], c: ArrayLike) -> ndarray:
        series = self.trim(c)
        matrix = np.eye(len(series))
        for k in range(len(series)):
            matrix[: k + 1, k] = convert(matrix[: k + 1, k])
        return _mapped(matrix, series)

    def companion(self, c: ArrayLike) -> ndarray:
        """A matrix whose eigenvalues are the roots."""
        series = self.trim(c)
        # It is that of the highest polynomial, with the other coefficients in its last column.
        plain = self._host("companion")(np.eye(len(series))[-1])
        weights = (self._host("companion")(np.ones(len(series))) - plain)[:, -1]
        matrix, weights = (array(x, series.dtype, device=series.device) for x in (plain, weights))
        matrix[:, -1] += weights * series[:-1] / series[-1:]
        return matrix

    def roots(self, c: ArrayLike) -> ndarray:
        """The roots in ascending order, as the eigenvalues of the companion matrix."""
        series = self.trim(c)
        if len(series) == 1:
            return empty(0, series.dtype, device=series)
        found = eigvals(self.companion(series)[::-1, ::-1])
        return sort(found if series.dtype.kind == "c" or found.imag.any() else found.real)

    def fromroots(self, roots: ArrayLike) -> ndarray:
        """The series of the monic polynomial with these roots."""
        zeros_at = array(roots, copy=None, ndmin=1)
        dtype = result_type(zeros_at, np.float64)
        product = _padded(ones(1, dtype, device=zeros_at), len(zeros_at) + 1)
        times_x = self._times_x(product, len(product))
        for k in range(len(zeros_at)):
            product = times_x(product) - zeros_at[k, ...] * product
        return product
