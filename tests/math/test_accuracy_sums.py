"""Sums and what is made of them, against long double. accuracy.py states the criterion."""

import math

import numpy as np
import pytest
import scipy.special
from accuracy import (
    CASES,
    KINDS,
    LARGE_CASES,
    LENGTHS,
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


def check_sum_and_mean(x, axis):
    total, size = pairwise_sum(extended(x), axis), pairwise_sum(abs(x), axis)
    for name, count in (("sum", 1), ("mean", x.size // total.size)):
        assert_accurate(
            lambda xp, x, name=name: getattr(xp, name)(x, axis),
            x,
            truth=total / count,
            scale=size / count,
            note=(name, x.shape, axis),
        )


def check_cumsum(x, axis):
    scale = abs(x).cumsum(axis, "f8")
    assert_accurate(lambda xp, x: x.cumsum(axis), x, scale=scale, note=(x.shape, axis))


@every_kind
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
def test_sum_and_mean(kind, dtype):
    for shape, axis in CASES:
        check_sum_and_mean(hard(kind, shape, dtype), axis)


@every_kind
@floats
def test_cumsum(kind, dtype):
    for shape, axis in CASES[:-1]:
        check_cumsum(hard(kind, shape, dtype), axis)


@pytest.mark.parametrize("kind", ["drift", "constant"])
@pytest.mark.parametrize(("shape", "axis"), LARGE_CASES, ids=str)
def test_millions_of_values(shape, axis, kind):
    check_sum_and_mean(hard(kind, shape, "f4"), axis)
    check_cumsum(hard(kind, shape, "f4"), axis)


def test_the_judge_agrees_with_fsum():
    x = hard("wide range", (100_000,), "f8")
    assert float(pairwise_sum(extended(x), 0)) == math.fsum(x)


@every_kind
@floats
def test_sums_that_skip_values(kind, dtype):
    for shape, axis in CASES[2::3]:
        x = hard(kind, shape, dtype)
        keep = mostly_true(shape)
        holed, kept = np.where(keep, x, np.nan), extended(x) * keep
        total, size, count = (pairwise_sum(v, axis) for v in (kept, abs(kept), keep))
        for body, divisor in [
            (lambda xp, x, keep, axis=axis: xp.nansum(x, axis), 1),
            (lambda xp, x, keep, axis=axis: x.sum(axis, where=keep), 1),
            (lambda xp, x, keep, axis=axis: xp.nanmean(x, axis), count),
            (lambda xp, x, keep, axis=axis: x.mean(axis, where=keep), count),
        ]:
            assert_accurate(body, holed, keep, truth=total / divisor, scale=size / divisor)
    holed = np.where(mostly_true((5000,)), hard(kind, (5000,), dtype), np.nan)
    assert_accurate(lambda xp, x: xp.nancumsum(x), holed, scale=np.nancumsum(abs(holed)))


WEIGHTED = {
    "dot": lambda xp, x, w: xp.dot(x, w),
    "vdot": lambda xp, x, w: xp.vdot(x, w),
    "average": lambda xp, x, w: xp.average(x, weights=abs(w)),
    "trapezoid": lambda xp, x, w: xp.trapezoid(x, dx=0.1),
    "norm": lambda xp, x, w: xp.linalg.norm(x),
    "hypot": lambda xp, x, w: xp.hypot.reduce(x.real),
}


@pytest.mark.parametrize("name", WEIGHTED)
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
def test_weighted_sums(name, dtype):
    body = WEIGHTED[name]
    for kind in KINDS:
        for length in LENGTHS[1::2]:
            x, w = hard(kind, (length,), dtype), hard(kind, (length,), dtype, seed=1)
            scale = body(np, abs(extended(x)), abs(extended(w)))
            assert_accurate(body, x, w, scale=scale, note=(kind, length))


@every_kind
@floats
@pytest.mark.parametrize(("length", "bins"), [(1000, 100), (2**16 + 1, 5), (300_000, 30_000)])
def test_weighted_counts(length, bins, kind, dtype):
    weights = hard(kind, (length,), dtype)
    index = np.random.default_rng(2).integers(0, bins, length)
    truth, scale = np.zeros((2, bins), np.longdouble)
    np.add.at(truth, index, extended(weights))
    np.add.at(scale, index, abs(extended(weights)))
    for body in (
        lambda xp, i, w: xp.bincount(i, w, bins),
        lambda xp, i, w: xp.histogram(i, bins, (0, bins), weights=w)[0],
    ):
        assert_accurate(body, index, weights, truth=truth, scale=scale)


@pytest.mark.parametrize("kind", ["offset", "drift", "constant", "cancelling"])
@floats
def test_sums_of_exponentials(kind, dtype):
    def special(xp):
        return scipy.special if xp is np else ga.special

    for shape, axis in CASES[1::3]:
        x = hard(kind, shape, dtype)
        peak = extended(x).max(axis, keepdims=True)
        terms = np.exp(x - peak)
        total = pairwise_sum(terms, axis, keepdims=True)
        logarithm = (np.log(total) + peak).squeeze(axis)
        size = (np.log(total) + abs(peak)).squeeze(axis)
        for body in (
            lambda xp, x, axis=axis: special(xp).logsumexp(x, axis),
            lambda xp, x, axis=axis: xp.logaddexp.reduce(x, axis),
        ):
            assert_accurate(body, x, truth=logarithm, scale=size, note=shape)
        assert_accurate(
            lambda xp, x, axis=axis: special(xp).softmax(x, axis), x, truth=terms / total
        )


def test_float16_is_rounded_after_the_initial_value():
    x = np.array([4e4, 4e4], "f2")
    assert_same(ga.to_device(x).sum(initial=-3e4), np.float16(5e4))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
def test_partial_sums_do_not_overflow_on_the_cpu_device(dtype):
    huge = 2.0 ** (np.finfo(dtype).maxexp - 2)
    rows = np.tile(np.repeat([huge, -huge], 8), 256).astype(dtype)
    columns = np.tile([[huge, 2.0**-120, huge], [-huge, 2.0**-120, huge]], (2048, 1)).astype(dtype)
    with ga.Device("cpu"):
        assert_same(ga.to_device(rows).sum(), rows.sum())
        assert_same(ga.to_device(rows).mean(), rows.mean())
        assert_same(ga.to_device(columns).sum(0), np.array([0, 2.0**-108, np.inf], dtype))
