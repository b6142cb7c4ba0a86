"""Variances, covariances and quantiles, against long double. accuracy.py states the criterion.

A variance is its own scale: no allowance is made for the data's distance from zero.
"""

import statistics
from fractions import Fraction

import numpy as np
import pytest
from accuracy import (
    CASES,
    KINDS,
    LARGE_CASES,
    assert_accurate,
    extended,
    hard,
    mostly_true,
    needs_long_double,
    pairwise_sum,
)
from oracle import assert_same

import gpuarr as ga

pytestmark = needs_long_double
every_kind = pytest.mark.parametrize("kind", KINDS)
floats = pytest.mark.parametrize("dtype", ["f4", "f8"])


def centred(x, axis, weights):
    """Twice, so that not even long double's rounding of the mean is left."""
    x, total = extended(x), pairwise_sum(weights, axis, keepdims=True)
    for _ in range(2):
        x = x - pairwise_sum(x * weights, axis, keepdims=True) / total
    return x


def true_variance(x, axis, keep=True, ddof=0):
    keep = np.broadcast_to(keep, x.shape)
    squares = pairwise_sum(abs(centred(x, axis, keep)) ** 2 * keep, axis)
    return squares / (pairwise_sum(keep, axis) - ddof)


def check_variance(x, axis):
    truth, note = true_variance(x, axis, ddof=1), (x.shape, axis)
    assert_accurate(lambda xp, x: x.var(axis, ddof=1), x, truth=truth, note=note)
    assert_accurate(lambda xp, x: x.std(axis, ddof=1), x, truth=np.sqrt(truth), note=note)


def test_a_drifting_pressure():
    x = (101325 + np.linspace(0, 2, 100_000)).astype("f4")
    values, counts = np.unique(x, return_counts=True)
    exact = statistics.pvariance(np.repeat([Fraction(float(v)) for v in values], counts).tolist())
    assert float(true_variance(x, 0)) == pytest.approx(float(exact), rel=1e-15)
    assert_same(ga.to_device(x).var(), np.float32(exact), ulps=4)


@every_kind
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_variance(kind, dtype):
    for shape, axis in CASES if dtype[0] == "f" else CASES[1::3]:
        check_variance(hard(kind, shape, dtype), axis)


@pytest.mark.parametrize("kind", ["drift", "early outlier"])
@pytest.mark.parametrize(("shape", "axis"), LARGE_CASES, ids=str)
def test_variance_of_millions_of_values(shape, axis, kind):
    check_variance(hard(kind, shape, "f4"), axis)


@every_kind
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
def test_variance_that_skips_values(kind, dtype):
    for shape, axis in CASES[1::3]:
        x = hard(kind, shape, dtype)
        keep = mostly_true(shape)
        holed, truth = np.where(keep, x, np.nan), true_variance(x, axis, keep)
        for body in (
            lambda xp, x, keep, axis=axis: x.var(axis, where=keep),
            lambda xp, x, keep, axis=axis: xp.nanvar(x, axis),
        ):
            assert_accurate(body, holed, keep, truth=truth, note=(shape, axis))
        assert_accurate(lambda xp, x, axis=axis: xp.nanstd(x, axis), holed, truth=np.sqrt(truth))


def test_float16_variances_are_summed_in_float32():
    x = np.random.default_rng(0).normal(1000, 30, 5000).astype("f2")
    truth = true_variance(x, 0)
    for body in (
        lambda xp, x: x.var(),
        lambda xp, x: x.var(where=x > 0),
        lambda xp, x: xp.nanvar(x),
    ):
        assert_accurate(body, x, truth=truth)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "constant"])
@floats
@pytest.mark.parametrize("weighted", [False, True])
def test_covariance(kind, dtype, weighted):
    for length in (15, 17, 1025, 20_000):
        x = hard(kind, (3, length), dtype)
        repeats = np.arange(length) % 3 if weighted else np.ones(length, int)
        distances = centred(x, 1, np.broadcast_to(repeats, x.shape))
        truth = pairwise_sum(distances[:, None] * distances * repeats, 2) / (repeats.sum() - 1)
        scale = np.sqrt(np.outer(truth.diagonal(), truth.diagonal()))

        def covariance(xp, x, repeats):
            return xp.cov(x, fweights=repeats if weighted else None, dtype=dtype).astype(dtype)

        assert_accurate(covariance, x, repeats, truth=truth, scale=scale, note=length)
        if not weighted and scale.all():
            assert_accurate(
                lambda xp, x: xp.corrcoef(x, dtype=dtype), x, truth=truth / scale, scale=1
            )


def test_constants_have_no_covariance():
    assert not ga.cov(ga.full((2, 1001), 0.1)).any()


@every_kind
@floats
def test_quantiles(kind, dtype):
    for shape, axis in CASES[1::3]:
        x = hard(kind, shape, dtype)
        for body in (
            lambda xp, x, axis=axis: xp.median(x, axis),
            lambda xp, x, axis=axis: xp.quantile(x, 0.3125, axis),
            lambda xp, x, axis=axis: xp.percentile(x, 93.75, axis, method="hazen"),
        ):
            assert_accurate(body, x, note=(shape, axis))
