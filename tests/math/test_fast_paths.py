"""The float32 ops whose common operands take a short cut on a GPU, on both sides of its limits."""

import numpy as np
import pytest
import scipy.special
from oracle import agree, special_values

import gpuarr as ga

pytestmark = pytest.mark.parametrize("mode", ["interpreted", "compiled"])

RUN = 512  # covers the elements that a warp tests together
SIZE = 2**21


def floats(seed):
    """Every exponent and sign, in runs that keep whole warps on one path, and then mixed."""
    rng = np.random.default_rng(seed)
    heads = rng.integers(2**9, size=SIZE // RUN).repeat(RUN)
    heads[-SIZE // 16 :] = rng.integers(2**9, size=SIZE // 16)
    fractions = rng.integers(2**23, size=SIZE)
    fractions[::5] = rng.choice([1, 2, 2**22, 2**23 - 2, 2**23 - 1], fractions[::5].shape)
    x = (heads << 23 | fractions).astype("u4").view("f4")
    x[-SIZE // 32 :: 7] = rng.choice(special_values("f4"), x[-SIZE // 32 :: 7].shape)
    return x


def assert_within(ulps, got, truth):
    got, exact = got.to_host(), ~np.isfinite(truth) | (truth == 0)
    np.testing.assert_array_equal(got[exact], truth[exact])
    np.testing.assert_array_equal(np.signbit(got[truth == 0]), np.signbit(truth[truth == 0]))
    spacing = 2.0 ** np.maximum(np.frexp(truth[~exact])[1] - 24, -149)
    assert (abs(got[~exact] - truth[~exact]) / spacing).max() <= ulps


def test_quotients_and_roots_are_rounded_correctly(mode):
    with ga.kernels(mode):
        agree(
            lambda xp, x, y: (x / y, x / 3, 3 / y, xp.sqrt(x)),
            floats(0),
            floats(1),
            signed_zeros=True,
        )


def test_logarithms(mode):
    x = np.concatenate([floats(2), np.linspace(0.5, 2, SIZE, dtype="f4")])
    # The cpu device calls NumPy's own loop.
    ulps = 4 if ga.Device().type == "cpu" else 1.5
    with ga.kernels(mode), np.errstate(all="ignore"):
        assert_within(ulps, ga.log(ga.to_device(x)), np.log(x.astype("f8")))


def test_the_error_function(mode):
    x = np.concatenate([floats(3), np.linspace(-5, 5, SIZE, dtype="f4")])
    with ga.kernels(mode), np.errstate(all="ignore"):
        got = ga.special.erf(ga.to_device(x))
        assert_within(2, got, scipy.special.erf(x.astype("f8")))
        assert not (abs(got) > 1).any()
