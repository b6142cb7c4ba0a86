"""A GPU takes the covariances of a few variables with many observations in one pass."""

import numpy as np
import pytest
from oracle import LAYOUTS, assert_same, sample

import gpuarr as ga

COUNT = 2**14 + 37


@pytest.mark.parametrize("rowvar", [True, False])
@pytest.mark.parametrize("dtype", ["u1", "i8", "f4", "f8"])
@pytest.mark.parametrize("variables", [1, 3, 8, 9, 16, 17, 32, 33])
def test_against_numpy(variables, dtype, rowvar):
    host = sample(dtype, (variables, COUNT) if rowvar else (COUNT, variables))
    got, want = ga.to_host(ga.cov(ga.to_device(host), rowvar=rowvar)), np.cov(host, rowvar=rowvar)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-13 * want.max())
    assert np.array_equal(got, got.T)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    host = sample("f4", (5, COUNT))
    got = ga.to_host(ga.cov(LAYOUTS[layout](ga, ga.to_device(host))))
    want = np.cov(LAYOUTS[layout](np, host))
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-13 * want.max())


@pytest.mark.parametrize(("dtype", "offset"), [("f4", 2**20), ("f8", 2**48)])
def test_data_far_from_zero(dtype, offset):
    steps = np.random.default_rng(0).integers(8, size=(4, COUNT))
    got = ga.to_host(ga.cov(ga.to_device((steps + offset).astype(dtype))))
    np.testing.assert_allclose(got, np.cov(steps), rtol=0, atol=1e-12)


def test_a_nan_spoils_only_its_variable():
    host = sample("f8", (10, COUNT))
    host[9, -1], host[2, 0] = np.nan, np.inf
    with np.errstate(invalid="ignore"):
        assert_same(ga.isnan(ga.cov(ga.to_device(host))), np.isnan(np.cov(host)))
