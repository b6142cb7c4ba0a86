"""Distributions that are formulas of the samplers' draws, and so fuse as those do.

The exponential sampler never gives 0, so its logarithm is finite.
"""

from __future__ import annotations

import builtins
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._array._lookup import fetch_from_vector
from gpuarr._array._transfer import asarray
from gpuarr._array._views import broadcast_to
from gpuarr._core import evaluate, ndarray, where
from gpuarr._indexing._nonzero import flatnonzero
from gpuarr._indexing._scattering import scatter_into
from gpuarr._math._elementwise import as_scalar
from gpuarr._math._ufuncs import (
    exp,
    expm1,
    floor,
    log,
    log1p,
    maximum,
    minimum,
    rint,
    sign,
    sqrt,
    tan,
)
from gpuarr._runtime._typing import ArrayLike, ShapeLike
from gpuarr.random import _multivariate
from gpuarr.random._distributions import LARGEST_POISSON_MEAN, Distributions
from gpuarr.random._parameters import (
    as_shape,
    checked,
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

Draw = Callable[..., ndarray]
# Takes a Draw and the parameters, and returns values and whether each is rejected.
Propose = Callable[..., tuple[ndarray, ndarray]]

_LARGEST_COUNT = np.iinfo(np.int64).max


def _count(whole: ndarray) -> ndarray:
    return as_scalar(where(whole < 2.0**63, whole.astype(np.int64), _LARGEST_COUNT))


def _noncentral_gamma(draw: Draw, df: Any, nonc: Any) -> ndarray:
    """Half of a noncentral chi-square, as a Poisson mixture of central ones."""
    mean = nonc / 2
    extra = where(mean <= LARGEST_POISSON_MEAN, draw("poisson", mean), mean)
    return draw("gamma", df / 2 + extra)


class AllDistributions(Distributions):
    def _sampler(self, size: Any, *parameters: Any) -> tuple[Any, ...]:
        """A function that draws one shape on one device, and the parameters as arrays there."""
        shape, values = shaped(size, *parameters)
        device = next((value.device for value in values if isinstance(value, ndarray)), None)

        def draw(sampler: str, parameter: Any = 1.0) -> ndarray:
            parameter = asarray(parameter, device=device)
            return self._stream.draw(sampler, np.float64, shape, parameter)

        return draw, *(asarray(value, device=device) for value in values)

    def _accepted(self, propose: Propose, draw: Draw, *parameters: ndarray) -> ndarray:
        """Each element's first proposal that is not rejected. It waits after each round."""
        first, rejected = propose(draw, *parameters)
        evaluate(first, rejected)
        values, left = first.reshape(-1), flatnonzero(rejected)
        spread = [broadcast_to(x, first.shape).reshape(-1) if x.ndim else x for x in parameters]

        def draw_again(sampler: str, parameter: float = 1.0) -> ndarray:
            return self._stream.draw_some(sampler, values.size, left, parameter)

        while left.size:
            own = (fetch_from_vector(x, left) if x.ndim else x for x in spread)
            others, rejected = propose(draw_again, *own)
            evaluate(others, rejected)
            scatter_into(values, left * values.itemsize, others, unique=True)
            left = left[rejected]
        return as_scalar(values.reshape(first.shape))

    @number_without_size
    def laplace(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> ndarray:
        """Laplace's double exponential, around `loc`."""
        draw, loc, scale = self._sampler(size, real("loc", loc), non_negative("scale", scale))
        return loc + scale * (draw("exponential") - draw("exponential"))

    @number_without_size
    def logistic(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> ndarray:
        """Logistic, around `loc`."""
        draw, loc, scale = self._sampler(size, real("loc", loc), non_negative("scale", scale))
        return loc + scale * log(expm1(draw("exponential")))

    @number_without_size
    def gumbel(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> ndarray:
        """Gumbel's distribution of maxima, with its mode at `loc`."""
        draw, loc, scale = self._sampler(size, real("loc", loc), non_negative("scale", scale))
        return loc - scale * log(draw("exponential"))

    @number_without_size
    def rayleigh(self, scale: ArrayLike = 1.0, size: ShapeLike | None = None) -> ndarray:
        """Rayleigh, with its mode at `scale`."""
        draw, scale = self._sampler(size, non_negative("scale", scale))
        return scale * sqrt(draw("exponential", 2.0))

    @number_without_size
    def weibull(self, a: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """Weibull, with shape `a` and scale 1."""
        draw, a = self._sampler(size, non_negative("a", a))
        return draw("exponential", sign(a)) ** (1 / a)

    @number_without_size
    def pareto(self, a: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """Pareto's second kind, or Lomax, with shape `a`. It starts at 0."""
        draw, a = self._sampler(size, positive("a", a))
        return expm1(draw("exponential") / a)

    @number_without_size
    def power(self, a: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """In [0, 1], with density a * x ** (a - 1)."""
        draw, a = self._sampler(size, positive("a", a))
        return exp(-draw("exponential") / a)

    @number_without_size
    def standard_cauchy(self, size: ShapeLike | None = None) -> ndarray:
        """Cauchy, with median 0 and scale 1."""
        return tan(self._draw("uniform", size, math.pi))

    @number_without_size
    def standard_t(self, df: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """Student's t, with `df` degrees of freedom."""
        draw, df = self._sampler(size, positive("df", df))
        return draw("normal") * sqrt(df / 2 / draw("gamma", df / 2))

    @number_without_size
    def f(self, dfnum: ArrayLike, dfden: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """Fisher's F, with these degrees of freedom."""
        draw, above, below = self._sampler(size, positive("dfnum", dfnum), positive("dfden", dfden))
        return draw("gamma", above / 2) * below / (draw("gamma", below / 2) * above)

    @number_without_size
    def noncentral_chisquare(
        self, df: ArrayLike, nonc: ArrayLike, size: ShapeLike | None = None
    ) -> ndarray:
        """Chi-square, with mean df + nonc."""
        draw, df, nonc = self._sampler(size, positive("df", df), non_negative("nonc", nonc))
        return _noncentral_gamma(draw, df, nonc) * 2

    @number_without_size
    def noncentral_f(
        self, dfnum: ArrayLike, dfden: ArrayLike, nonc: ArrayLike, size: ShapeLike | None = None
    ) -> ndarray:
        """Fisher's F, with a noncentral chi-square as its numerator."""
        draw, above, below, nonc = self._sampler(
            size, positive("dfnum", dfnum), positive("dfden", dfden), non_negative("nonc", nonc)
        )
        return _noncentral_gamma(draw, above, nonc) * below / (draw("gamma", below / 2) * above)

    @number_without_size
    def triangular(
        self, left: ArrayLike, mode: Any, right: ArrayLike, size: ShapeLike | None = None
    ) -> ndarray:
        """With a density that rises from `left` to `mode`, and falls to `right`."""
        left, mode, right = side_by_side(
            real("left", left), real("mode", mode), real("right", right)
        )
        refuse(left > mode, "left > mode")
        refuse(mode > right, "mode > right")
        refuse(left == right, "left == right")
        draw, left, mode, right = self._sampler(size, left, mode, right)
        # Stein and Keblis: a weighted mean of the lesser and the greater of two uniform draws.
        u, v = draw("uniform"), draw("uniform")
        return left + (right - mode) * minimum(u, v) + (mode - left) * maximum(u, v)

    @number_without_size
    def wald(self, mean: ArrayLike, scale: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """The inverse Gaussian distribution."""
        draw, mean, scale = self._sampler(size, positive("mean", mean), positive("scale", scale))
        # Michael, Schucany and Haas: one of the two roots mean * ratio and mean / ratio.
        y = draw("normal") ** 2 * (mean / scale / 2)
        ratio = 1 + y + sqrt(y) * sqrt(y + 2)
        return mean * where(draw("uniform", 1 + ratio) < 1, ratio, 1 / ratio)

    @number_without_size
    def vonmises(self, mu: ArrayLike, kappa: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """Angles in [-pi, pi] around `mu`, with concentration `kappa`."""
        draw, mu, kappa = self._sampler(size, real("mu", mu), non_negative("kappa", kappa))
        angle = draw("von_mises", kappa) + mu
        return angle - math.tau * rint(angle / math.tau)

    @number_without_size
    def geometric(self, p: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """The trials up to and including the first success, as int64."""
        p = checked("p", p, lambda p: (p <= 0) | (p > 1) | (p != p), "p <= 0, p > 1 or p is NaN")
        draw, p = self._sampler(size, p)
        return _count(floor(draw("exponential") / -log1p(-p)) + 1)

    @number_without_size
    def negative_binomial(
        self, n: ArrayLike, p: ArrayLike, size: ShapeLike | None = None
    ) -> ndarray:
        """The failures before n successes, as int64."""
        n, p = side_by_side(positive("n", n), positive("p", within("p", p, 1)))
        refuse(n != n, "n is NaN")
        odds = (1 - p) / p
        refuse(odds * (n + 10 * n**0.5) > LARGEST_POISSON_MEAN, "n is too large or p too small")
        draw, n, odds = self._sampler(size, n, odds)
        return draw("poisson", draw("gamma", n) * odds)

    @number_without_size
    def logseries(self, p: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """Counts from 1 up, with probabilities proportional to p ** k / k, as int64."""
        p = within("p", p, 1)
        refuse(p == 1, "p >= 1")
        draw, p = self._sampler(size, p)
        # Kemp: a geometric count whose chance of success is (1 - p) ** u.
        success = exp(draw("uniform") * log1p(-p))
        return _count(floor(draw("exponential") / -log1p(-success)) + 1)

    @number_without_size
    def zipf(self, a: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """Counts from 1 up, with probabilities proportional to k ** -a, as int64."""
        a = checked("a", a, lambda a: (a <= 1) | (a != a), "a <= 1 or a is NaN")
        draw, a = self._sampler(size, a)
        slope = 1 - a
        # Devroye's rejection from a Pareto draw, which is cut off where int64 ends.
        reach = expm1(slope * math.log(_LARGEST_COUNT))

        def propose(draw: Draw, slope: ndarray, reach: ndarray) -> tuple[ndarray, ndarray]:
            k = floor(exp(log1p(draw("uniform") * reach) / slope))
            mass = -k * expm1(slope * log1p(1 / k))
            return k, draw("uniform") * mass > -expm1(slope * math.log(2))

        return _count(self._accepted(propose, draw, slope, reach))

    @number_without_size
    def hypergeometric(
        self, ngood: ArrayLike, nbad: ArrayLike, nsample: ArrayLike, size: ShapeLike | None = None
    ) -> ndarray:
        """The good items among `nsample` that are drawn without replacement, as int64."""
        counts = trials(ngood, "ngood"), trials(nbad, "nbad"), trials(nsample, "nsample")
        good, bad, sample = (
            count if isinstance(count, int) else count.astype(np.int64, copy=False)
            for count in side_by_side(*counts)
        )
        refuse((good >= 10**9) | (bad >= 10**9), "both ngood and nbad must be less than 1000000000")
        refuse(good + bad < sample, "ngood + nbad < nsample")
        shape, (good, bad, sample) = shaped(size, good, bad, sample)
        return self._stream.draw("hypergeometric", np.float64, shape, good << 32 | bad, sample)

    def bytes(self, length: int) -> builtins.bytes:
        """Random bytes, drawn on the device and downloaded."""
        (length,) = as_shape(operator.index(length))
        words = self._stream.draw("integer", np.uint64, (-(-length // 8),), 2**64 - 1)
        return words.to_host().tobytes()[:length]

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: ShapeLike | None = None) -> ndarray:
        """How often each outcome occurs in n trials, along a last axis, as int64."""
        return _multivariate.multinomial(self._stream, n, pvals, size)
