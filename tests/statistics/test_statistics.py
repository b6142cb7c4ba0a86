import numpy as np
import pytest
from oracle import LAYOUTS, agree, counted, sample

import gpuarr as ga

CUBE = sample("f8", (3, 4, 5))
WEIGHTS = abs(sample("f8", (3, 4, 5), seed=1)) + 0.1
# Sums of a few dozen terms of size 1, in any order.
SUMS = {"ulps": 16, "scale": 1}


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f4"])
@pytest.mark.parametrize("axis", [None, 1, (0, 2), 3])
def test_ptp(dtype, axis):
    agree(lambda xp, x: xp.ptp(x, axis, keepdims=axis == 1), sample(dtype, (3, 4, 5)))


def test_ptp_wraps_and_fills_out():
    agree(lambda xp, x: xp.ptp(x), np.array([-128, 127], "i1"))
    agree(lambda xp, x, out: xp.ptp(x, 0, out) is out, CUBE, np.zeros((4, 5)))
    agree(lambda xp, x: xp.ptp(x), np.zeros(0))


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize(
    ("axis", "weights"),
    [
        (None, WEIGHTS),
        (1, WEIGHTS),
        (-1, WEIGHTS[0, 0]),
        ((2, 0), WEIGHTS[:, 0].T),
        (None, WEIGHTS[0]),
        (0, WEIGHTS[0, 0]),
        (0, np.array([1.0, -1.0, 0.0])),
    ],
)
def test_weighted_average(axis, weights, keepdims):
    agree(lambda xp, x, w: xp.average(x, axis, w, True, keepdims=keepdims), CUBE, weights, **SUMS)


@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "c8"])
def test_average_dtypes(dtype):
    x = sample(dtype, (4, 3))
    agree(lambda xp, x: xp.average(x, 0, returned=True), x, **SUMS)
    agree(lambda xp, x, w: xp.average(x, 1, w), x, np.array([1, 2, 3], "i1"), **SUMS)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rowvar": False},
        {"bias": True},
        {"ddof": 2},
        {"ddof": 0.5},
        {"dtype": "f4"},
        {"fweights": [1, 2, 0, 3, 1]},
        {"aweights": [1, 0.5, 2, 3, 1], "ddof": 0},
        {"aweights": [1, 0.5, 2, 3, 1], "fweights": [1, 2, 0, 3, 1]},
        {"fweights": [1, 2, 0.5, 3, 1]},
        {"aweights": [1, 2, -1, 3, 1]},
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["i4", "c16"])
def test_cov(dtype, options):
    if dtype == "c16" and "dtype" in options:
        options = {"dtype": "c8"}
    agree(lambda xp, x: xp.cov(x, **options), sample(dtype, (3, 5)), ulps=16, scale=50)


@pytest.mark.parametrize("name", ["cov", "corrcoef"])
@pytest.mark.parametrize("rowvar", [True, False])
@pytest.mark.parametrize(
    "shapes", [[(5,)], [(5,), (5,)], [(4, 4), (4,)], [(4, 4), (1, 4)], [(3, 5)] * 2, [(2, 2, 2)]]
)
def test_covariance_shapes(name, rowvar, shapes):
    arrays = [sample("f8", shape, seed) for seed, shape in enumerate(shapes)]
    agree(lambda xp, *xs: getattr(xp, name)(*xs, rowvar=rowvar), *arrays, **SUMS)


def test_cov_of_too_few_observations():
    agree(lambda xp, x: (xp.cov(x), xp.corrcoef(x)), np.zeros((0, 3)))
    with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
        assert np.isnan(float(ga.cov(ga.ones(1))))
    with pytest.raises(RuntimeError, match="3 observations"):
        ga.cov(ga.ones((2, 3)), fweights=[1, 2])


def test_corrcoef_stays_within_one():
    x = sample("f8", 50)
    assert float(abs(ga.corrcoef(ga.to_device([x * 3, x / 7, -x]))).max()) <= 1
    agree(lambda xp, x: xp.corrcoef(x), sample("c16", (3, 9)), **SUMS)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_cov_of_any_layout(layout):
    agree(lambda xp, x: xp.cov(LAYOUTS[layout](xp, x)), CUBE[0], **SUMS)


def test_data_stays_on_the_device():
    x = ga.to_device(CUBE[0])
    with counted() as counts:
        ga.evaluate(np.ptp(x), np.average(x), np.cov(x), np.corrcoef(x, x))
    assert (counts["uploads"], counts["downloads"]) == (0, 0)
    with pytest.raises(ga.TransferError):
        ga.average(x, weights=WEIGHTS[0])


@pytest.mark.parametrize("dtype", ["i8", "u1", "?"])
@pytest.mark.parametrize("function", [ga.cov, ga.corrcoef])
def test_a_covariance_needs_an_inexact_dtype(function, dtype):
    with pytest.raises(TypeError, match="dtype"):
        function(ga.eye(3), dtype=dtype)
