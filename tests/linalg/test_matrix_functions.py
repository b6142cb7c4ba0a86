"""expm, and SciPy's structured matrices."""

import numpy as np
import pytest
import scipy.linalg
from oracle import agree, assert_same, sample

import gpuarr as ga


def linalg(xp):
    return scipy.linalg if xp is np else ga.linalg


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16", "i8"])
@pytest.mark.parametrize("side", [1, 2, 7, 40])
def test_expm_of_a_stack_of_many_sizes(dtype, side):
    a = sample(dtype, (4, side, side))
    a = (a / abs(a).max() / side**0.5 * np.array([0, 1e-3, 1, 12])[:, None, None]).astype(dtype)
    got = ga.linalg.expm(ga.to_device(a))
    for ours, one in zip(got, a, strict=True):
        want = scipy.linalg.expm(one.astype(np.result_type(one, float)))
        want = want.astype(scipy.linalg.expm(one).dtype)
        assert_same(ours, want, ulps=1000, scale=abs(want).max())


@pytest.mark.parametrize(
    ("a", "want"),
    [
        ([[1, 1e12], [0, -1]], [[np.e, 1e12 * np.sinh(1)], [0, 1 / np.e]]),
        ([[-1e9, 0], [0, 1]], [[0, 0], [0, np.e]]),
        ([[0, 1e30], [0, 0]], [[1, 1e30], [0, 1]]),
        ([[0, 3], [-3, 0]], [[np.cos(3), np.sin(3)], [-np.sin(3), np.cos(3)]]),
    ],
)
def test_expm_where_the_norm_misleads(a, want):
    assert_same(ga.linalg.expm(ga.asarray(a, float)), np.array(want, float), ulps=32)


def test_expm_of_odd_input():
    assert ga.linalg.expm(ga.ones((0, 3, 3))).shape == (0, 3, 3)
    stack = ga.linalg.expm(ga.asarray([[[np.nan, 1], [1, 1]], [[0, 0], [0, 0]]]))
    assert ga.isnan(stack).all((1, 2)).tolist() == [True, False]
    with pytest.raises(ga.LinAlgError, match="square"):
        ga.linalg.expm(ga.ones((2, 3)))


@pytest.mark.parametrize(
    "body",
    [
        lambda s, z, m: s.toeplitz(z),
        lambda s, z, m: s.toeplitz(z[::-2], m[0]),
        lambda s, z, m: s.toeplitz(m, z),
        lambda s, z, m: s.toeplitz(z[:0], z),
        lambda s, z, m: s.toeplitz(m[0] > 0),
        lambda s, z, m: s.circulant(z),
        lambda s, z, m: s.circulant(m),
        lambda s, z, m: s.block_diag(m, z, m.T, 2.5),
        lambda s, z, m: s.block_diag(m[None], m.reshape(2, 2, 3), m[:0]),
        lambda s, z, m: s.block_diag(),
    ],
)
def test_structured_matrices(body):
    agree(lambda xp, z, m: body(linalg(xp), z, m), sample("c16", 5), sample("i4", (3, 4)))
