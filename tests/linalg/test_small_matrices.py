"""Stacks of the sizes that gpuarr's own kernels take on a GPU, and tall, thin matrices."""

import numpy as np
import pytest
from linalg_checks import LAPACK_DTYPES
from oracle import agree, sample

import gpuarr as ga

each_dtype = pytest.mark.parametrize("dtype", LAPACK_DTYPES)
each_side = pytest.mark.parametrize("side", [1, 2, 5, 8, 15, 17, 32])
# A warp takes the first of these, a block the next, and a library the last.
each_system_side = pytest.mark.parametrize("side", [1, 2, 5, 8, 15, 17, 32, 33, 64, 97, 128, 129])


@each_dtype
@each_system_side
def test_determinants(dtype, side):
    # Rows in an order of their own give each matrix other exchanges.
    orders = sample("f8", (11, side, 1)).argsort(1)
    a = np.take_along_axis(
        sample(dtype, (11, side, side)) / side + np.eye(side, dtype=dtype), orders, 1
    )
    a[3, :, side // 2] = 0
    agree(lambda xp, a: (xp.linalg.det(a), xp.linalg.slogdet(a)), a, ulps=8 * side, scale=1)
    a[4, -1, 0] = np.nan
    assert np.isnan(ga.linalg.det(ga.to_device(a)).to_host()).nonzero()[0].tolist() == [4]


@each_dtype
@each_side
def test_values_alone(dtype, side):
    a = sample(dtype, (7, side, side))
    a[1], a[2], a[3] = np.triu(a[1]), np.tril(a[2], 1), 1

    def body(xp, a):
        narrow = a[..., : side // 2 + 1]
        return xp.linalg.eigvalsh(a), xp.linalg.svdvals(a), xp.linalg.svdvals(narrow.mT)

    agree(body, a, ulps=8, scale=side)


@each_dtype
def test_values_of_diagonal_matrices_are_exact(dtype):
    a = np.stack([np.diag([3, 0, -1, 1, 0.25, 2]), np.zeros((6, 6)), np.eye(6)]).astype(dtype)
    agree(lambda xp, a: (xp.linalg.eigvalsh(a), xp.linalg.svdvals(a)), a)


@each_dtype
@pytest.mark.parametrize("shape", [(512, 1), (20_011, 3), (10_500, 18)], ids=str)
def test_tall_thin_matrices(dtype, shape):
    a, b = sample(dtype, shape), sample(dtype, (shape[0], 2), 1)
    agree(
        lambda xp, a, b: (*xp.linalg.lstsq(a, b)[:2], xp.linalg.svdvals(a)), a, b, ulps=50, scale=1
    )


@each_dtype
def test_thin_factors_have_numpys_signs(dtype):
    a = sample(dtype, (70_001, 5))
    agree(lambda xp, a: (*xp.linalg.qr(a), xp.linalg.qr(a, "r")), a, ulps=50, scale=1)
    # Scaled so that its rows have a length of about 1, as Q's columns do.
    agree(lambda xp, a: xp.linalg.pinv(a) * len(a) ** 0.5, a, ulps=8, scale=1)


@pytest.mark.parametrize("columns", [1, 5, 8])
@pytest.mark.parametrize("size", [1e-300, 1, 1e300])
def test_the_triangle_of_very_many_rows(columns, size):
    a = sample("f8", (600_011, columns))
    a[1000:400_000, 0] = 0
    got = ga.linalg.qr(ga.to_device(a * size), "r").to_host() / size
    want = np.linalg.qr(a, "r")
    np.testing.assert_allclose(got, want, atol=20 * np.finfo("f8").eps * abs(want).max(), rtol=0)
    a[-1, -1] = np.nan
    assert np.isnan(ga.linalg.qr(ga.to_device(a), "r").to_host()[-1, -1])


def test_tall_least_squares_of_low_rank_and_with_a_nan():
    a, b = sample("f8", (20_000, 4)), sample("f8", (20_000, 2), 1)
    a[:, 3] = a[:, 0] - a[:, 1]
    agree(lambda xp, a, b: xp.linalg.lstsq(a, b)[:3], a, b, ulps=50, scale=1)
    want = np.linalg.lstsq(a, b[:, 1])[0]
    b[7, 0] = np.nan
    got = ga.linalg.lstsq(ga.to_device(a), ga.to_device(b))[0].to_host()
    np.testing.assert_allclose(got[:, 1], want, atol=1e-14)


@each_dtype
@each_system_side
def test_cholesky_reads_one_triangle(dtype, side):
    a = sample(dtype, (37, side, side)) / side
    a = a / max(abs(a).max() * side, 1) + 2 * np.eye(side, dtype=dtype)
    for upper in (False, True):
        agree(lambda xp, a, upper=upper: xp.linalg.cholesky(a, upper=upper), a, ulps=8, scale=1)
    a[20, -1, -1] = 0
    with pytest.raises(np.linalg.LinAlgError, match="at index 20"):
        ga.linalg.cholesky(ga.to_device(a))


@each_dtype
@each_system_side
@pytest.mark.parametrize("columns", [2, 3, 32])
def test_systems_with_several_right_hand_sides(dtype, side, columns):
    a = (sample(dtype, (37, side, side)) / side + 9 * np.eye(side, dtype=dtype))[:, ::-1]
    b = sample(dtype, (37, side, columns), 1)
    agree(lambda xp, a, b: (xp.linalg.solve(a, b), xp.linalg.inv(a)), a, b, ulps=16, scale=1)


@each_dtype
@pytest.mark.parametrize("side", [5, 33, 100, 129])
def test_a_singular_system_raises_and_a_nan_spreads(dtype, side):
    a = (sample(dtype, (side, side)) / side + 9 * np.eye(side, dtype=dtype))[::-1].copy()
    b = ga.ones(side, dtype)
    a[:, side // 2] = 0
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        ga.linalg.solve(ga.to_device(a), b)
    a[1, -1] = np.nan
    assert ga.isnan(ga.linalg.solve(ga.to_device(a), b)).all()
