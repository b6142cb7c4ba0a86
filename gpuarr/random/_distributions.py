"""The methods of Generator and RandomState that have a sampler of their own."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._transfer import asarray, deliver
from gpuarr._core import ndarray
from gpuarr._math._ufuncs import exp
from gpuarr._runtime._typing import ArrayLike, DTypeLike, ShapeLike
from gpuarr.random import _multivariate
from gpuarr.random._parameters import (
    anywhere,
    as_shape,
    float_dtype,
    non_negative,
    positive,
    real,
    refuse,
    shaped,
    side_by_side,
    trials,
    within,
)
from gpuarr.random._scalars import number_without_size
from gpuarr.random._stream import Stream

# Ten standard deviations short of what int64 holds, as in NumPy.
LARGEST_POISSON_MEAN = 2.0**63 - 10 * math.sqrt(2.0**63)


def _as(value: Any, dtype: np.dtype[Any]) -> Any:
    return value.astype(dtype, copy=False) if isinstance(value, ndarray) else value


class Distributions:
    """Each method gives a pending array on the device of its array parameters, or the current one.

    `size` is its shape; by default that of the parameters, which broadcast.
    """

    def __init__(self, seed: Any = None) -> None:
        self._stream = Stream(seed)

    def __getstate__(self) -> dict[str, Any]:
        return self._stream.state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._stream = Stream.from_state(state)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(Philox4x32-10) at 0x{id(self):X}"

    def _draw(self, sampler: str, size: Any, *parameters: Any) -> ndarray:
        shape, values = shaped(size, *parameters)
        return self._stream.draw(sampler, np.float64, shape, *values)

    def _standard(
        self, function: str, sampler: str, size: Any, dtype: Any, out: Any, parameter: Any = 1.0
    ) -> ndarray:
        dtype = float_dtype(function, dtype)
        if out is None:
            shape, values = shaped(size, parameter)
            return self._stream.draw(sampler, dtype, shape, *values)
        _core.check_output(function, out)
        if out.dtype != dtype:
            raise TypeError(f"{function}: out has dtype {out.dtype}, and the draws have {dtype}")
        if size is not None and as_shape(size) != out.shape:
            raise ValueError(f"{function}: size is {size}, and out has shape {out.shape}")
        with out.device:
            draws = self._standard(function, sampler, out.shape, dtype, None, parameter)
        return deliver(function, draws, out)

    def _placed(
        self, sampler: str, size: Any, dtype: np.dtype[Any], location: Any, scale: Any
    ) -> ndarray:
        shape, (location, scale) = shaped(size, location, scale)
        if isinstance(location, ndarray) and not isinstance(scale, ndarray):
            scale = asarray(scale, device=location.device)
        return self._stream.draw(sampler, dtype, shape, scale) + _as(location, dtype)

    def _uniform(
        self, low: Any, high: Any, size: Any, dtype: np.dtype[Any], ordered: bool
    ) -> ndarray:
        low, high = side_by_side(real("low", low), real("high", high))
        with np.errstate(over="ignore", invalid="ignore"):
            span = high - low
        if anywhere((abs(span) > float(np.finfo(dtype).max)) | (span != span)):
            raise OverflowError(f"high - low is not a finite {dtype}")
        if ordered:
            refuse(span < 0, "high - low < 0")
        return self._placed("uniform", size, dtype, low, span)

    def _normal(self, loc: Any, scale: Any, size: Any, dtype: Any = np.float64) -> ndarray:
        dtype = float_dtype("normal", dtype)
        return self._placed("normal", size, dtype, real("loc", loc), non_negative("scale", scale))

    @number_without_size
    def random(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = np.float64,
        out: ndarray | None = None,
    ) -> ndarray:
        """Uniform in [0, 1)."""
        return self._standard("random", "uniform", size, dtype, out)

    @number_without_size
    def standard_normal(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = np.float64,
        out: ndarray | None = None,
    ) -> ndarray:
        """Normal, with mean 0 and standard deviation 1."""
        return self._standard("standard_normal", "normal", size, dtype, out)

    @number_without_size
    def lognormal(
        self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> ndarray:
        """The exponential of a normal with this mean and standard deviation."""
        mean, sigma = real("mean", mean), non_negative("sigma", sigma)
        return exp(self._placed("normal", size, np.dtype(np.float64), mean, sigma))

    @number_without_size
    def standard_exponential(
        self,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = np.float64,
        method: str = "zig",
        out: ndarray | None = None,
    ) -> ndarray:
        """Exponential, with mean 1. Both of NumPy's methods are served by inversion."""
        if method not in ("zig", "inv"):
            raise ValueError(f"method must be 'zig' or 'inv', not {method!r}")
        return self._standard("standard_exponential", "exponential", size, dtype, out)

    @number_without_size
    def exponential(self, scale: ArrayLike = 1.0, size: ShapeLike | None = None) -> ndarray:
        """Exponential, with mean `scale`."""
        return self._draw("exponential", size, non_negative("scale", scale))

    @number_without_size
    def standard_gamma(
        self,
        shape: ArrayLike,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = np.float64,
        out: ndarray | None = None,
    ) -> ndarray:
        """Gamma, with scale 1."""
        shape = non_negative("shape", shape)
        return self._standard("standard_gamma", "gamma", size, dtype, out, shape)

    @number_without_size
    def gamma(
        self, shape: ArrayLike, scale: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> ndarray:
        """Gamma, with mean shape * scale."""
        shape, scale = non_negative("shape", shape), non_negative("scale", scale)
        size, (shape, scale) = shaped(size, shape, scale)
        if isinstance(scale, ndarray) and not isinstance(shape, ndarray):
            shape = asarray(shape, device=scale.device)
        return self._stream.draw("gamma", np.float64, size, shape) * scale

    @number_without_size
    def chisquare(self, df: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """Chi-square, with `df` degrees of freedom."""
        return self._draw("gamma", size, positive("df", df) / 2) * 2

    @number_without_size
    def beta(self, a: ArrayLike, b: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """Beta, with mean a / (a + b)."""
        return self._draw("beta", size, positive("a", a), positive("b", b))

    @number_without_size
    def poisson(self, lam: ArrayLike = 1.0, size: ShapeLike | None = None) -> ndarray:
        """Poisson counts with mean `lam`, as int64."""
        return self._draw("poisson", size, within("lam", lam, LARGEST_POISSON_MEAN))

    @number_without_size
    def binomial(self, n: ArrayLike, p: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """The successes in n trials that each succeed with probability p, as int64."""
        return self._draw("binomial", size, trials(n), within("p", p, 1))

    def dirichlet(self, alpha: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """Vectors that sum to 1, along a last axis of the length of `alpha`."""
        return _multivariate.dirichlet(self._stream, alpha, size)

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: ShapeLike | None = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> ndarray:
        """Normal vectors along a last axis. `method` factors cov: "svd", "eigh" or "cholesky"."""
        return _multivariate.multivariate_normal(
            self._stream, mean, cov, size, check_valid, tol, method
        )
