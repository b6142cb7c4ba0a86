from itertools import product

import numpy as np
import pytest
import scipy.linalg
from linalg_checks import LAPACK_DTYPES, assert_close, on_both, pivoting, spd
from oracle import agree, assert_same, counted, sample

import gpuarr as ga

each_dtype = pytest.mark.parametrize("dtype", LAPACK_DTYPES)
SYSTEMS = [
    ((1, 1), (1,)),
    ((5, 5), (5,)),
    ((70, 70), (70, 3)),
    ((130, 130), (130, 3)),
    ((3, 5, 5), (5,)),
    ((3, 40, 40), (40,)),
    ((3, 40, 40), (3, 40, 2)),
    ((2, 70, 70), (2, 70, 2)),
]
BROADCAST = [((5, 5), (2, 3, 5, 4)), ((2, 1, 5, 5), (3, 5, 2)), ((1, 5, 5), (3, 5, 2))]


def scipys(xp):
    return ga.linalg if xp is ga else scipy.linalg


@each_dtype
@pytest.mark.parametrize(("left", "right"), SYSTEMS, ids=str)
def test_solve_and_inv(dtype, left, right):
    a, b = pivoting(dtype, left), sample(dtype, right, 1)
    assert_close(*on_both(lambda xp, a, b: xp.linalg.solve(a, b), a, b))
    assert_close(*on_both(lambda xp, a: xp.linalg.inv(a), a))


@each_dtype
@pytest.mark.parametrize("side", [2, 3, 4, 7, 8, 13, 16, 17, 32, 33])
def test_stacks_of_small_systems(dtype, side):
    # Each matrix has its pivots in an order of its own.
    orders = sample("f8", (67, side, 1)).argsort(1)
    a = np.take_along_axis(pivoting(dtype, (67, side, side)), orders, 1)
    b = sample(dtype, (67, side, 3), 1)
    assert_close(*on_both(lambda xp, a, b: xp.linalg.solve(a, b), a, b))
    a[5, 0, -1], a[9, -1, 0] = np.nan, np.nan
    x = ga.linalg.inv(ga.to_device(a)).to_host()
    assert np.isnan(x).any((1, 2)).nonzero()[0].tolist() == [5, 9]
    a[66, :, side // 2] = 0
    with pytest.raises(np.linalg.LinAlgError, match="at index 66"):
        ga.linalg.inv(ga.to_device(a))


@pytest.mark.parametrize(("left", "right"), BROADCAST, ids=str)
def test_stacks_broadcast(left, right):
    a, b = pivoting("f8", left), sample("f8", right, 1)
    want = np.linalg.solve(a, b)
    assert_close(*on_both(lambda xp, a, b: xp.linalg.solve(a, b), a, b))
    factors = ga.linalg.lu_factor(ga.to_device(a))
    assert_close(ga.linalg.lu_solve(factors, ga.to_device(b)).to_host(), want)
    a = spd("f8", left)
    got = ga.linalg.solve_triangular(ga.to_device(a), ga.to_device(b))
    assert_close(got.to_host(), np.linalg.solve(np.triu(a), b))


@pytest.mark.parametrize("dtypes", ["f4 f8", "i2 f4", "f4 c8", "c8 f8", "? i8", "f2 f4"])
def test_solve_promotes(dtypes):
    a, b = (np.tri(3).astype(dtype) for dtype in dtypes.split())
    agree(lambda xp, a, b: xp.linalg.solve(a, b), a, b)


@pytest.mark.parametrize("right", [(), (4,), (2, 3), (4, 3, 1)], ids=str)
def test_solve_refuses_shapes_that_do_not_match(right):
    with pytest.raises(ValueError, match=r"shapes \(2, 3, 3\) and"):
        ga.linalg.solve(ga.ones((2, 3, 3)), ga.ones(right))


@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize("shape", [(2, 2), (70, 70), (2, 3, 2, 2)], ids=str)
def test_singular_matrices_are_refused(dtype, shape):
    a = pivoting(dtype, shape)
    last = a.reshape(-1, *shape[-2:])[-1]
    last[...] = np.eye(len(last))
    last[-2:, -2:] = [[1, 2], [2, 4]]
    x = ga.to_device(a)
    message = "Singular matrix" + ".*at index 1, 2" * (a.ndim > 2)
    with pytest.raises(np.linalg.LinAlgError, match=message):
        ga.linalg.inv(x)
    with pytest.raises(np.linalg.LinAlgError, match=message):
        ga.linalg.solve(x, ga.ones(shape[-1], dtype))
    with pytest.warns(RuntimeWarning, match=message):
        lu, _ = ga.linalg.lu_factor(x)
    assert lu.item(-1) == 0


def test_tensorsolve_and_tensorinv():
    a, b = pivoting("f8", (6, 6)), sample("f8", (2, 3))
    for body in [
        lambda xp, a, b: xp.linalg.tensorsolve(a.reshape(2, 3, 3, 2), b),
        lambda xp, a, b: xp.linalg.tensorsolve(a.reshape(6, 2, 3), b, axes=(0,)),
        lambda xp, a, b: xp.linalg.tensorsolve(a.reshape(2, 2, 9), b),
        lambda xp, a, b: xp.linalg.tensorinv(a.reshape(2, 3, 6)),
        lambda xp, a, b: xp.linalg.tensorinv(a.reshape(6, 2, 3), ind=1),
        lambda xp, a, b: xp.linalg.tensorinv(a, ind=0),
        lambda xp, a, b: xp.linalg.tensorinv(a),
    ]:
        agree(body, a, b, ulps=100, scale=1)


def for_each_matrix(function, a, b):
    """Older versions of SciPy take no stacks."""
    if a.ndim == 2:
        return function(a, b)
    return np.stack([function(x, b if b.ndim == 1 else b[i]) for i, x in enumerate(a)])


@each_dtype
@pytest.mark.parametrize(("left", "right"), SYSTEMS[1:5], ids=str)
@pytest.mark.parametrize("trans", [0, "T", 2])
def test_solve_triangular(dtype, left, right, trans):
    a, b = np.roll(pivoting(dtype, left), -1, -2), sample(dtype, right, 1)
    for lower, unit in [(False, False), (True, False), (True, True)]:
        options = {"trans": trans, "lower": lower, "unit_diagonal": unit}
        want = for_each_matrix(
            lambda a, b, options=options: scipy.linalg.solve_triangular(a, b, **options), a, b
        )
        for x in (ga.to_device(a), ga.to_device(a.mT.copy()).mT):
            y = ga.to_device(b)
            got = ga.linalg.solve_triangular(x, y, overwrite_b=True, **options)
            assert got.dtype == want.dtype
            assert_close(got.to_host(), want)
            assert_same([x, y], [a, b])


def test_solve_triangular_with_as_many_sides_as_rows():
    a, b = sample("f4", (600, 600)) / 600 + np.eye(600, dtype="f4"), sample("f4", (600, 600), 1)
    got = ga.linalg.solve_triangular(ga.to_device(a), ga.to_device(b))
    assert_close(got.to_host(), scipy.linalg.solve_triangular(a, b))


@each_dtype
@pytest.mark.parametrize(("left", "right"), SYSTEMS, ids=str)
def test_lu_solve_and_cho_solve(dtype, left, right):
    a, b = pivoting(dtype, left), sample(dtype, right, 1)
    factors = ga.linalg.lu_factor(ga.to_device(a))
    for trans, matrix in enumerate([a, a.mT, a.mT.conj()]):
        got = ga.linalg.lu_solve(factors, ga.to_device(b), trans)
        assert_close(got.to_host(), np.linalg.solve(matrix, b))
    a = spd(dtype, left)
    for lower in (False, True):
        factor = ga.to_device(np.linalg.cholesky(a, upper=not lower))
        got = ga.linalg.cho_solve((factor, lower), ga.to_device(b))
        assert_close(got.to_host(), np.linalg.solve(a, b))


@pytest.mark.parametrize("dtype", ["f8", "c8"])
@pytest.mark.parametrize("shape", [(5, 5), (7, 3), (3, 7)], ids=str)
def test_lu_factor_is_scipys(dtype, shape):
    agree(lambda xp, a: scipys(xp).lu_factor(a), pivoting(dtype, shape), ulps=100, scale=1)


def test_lu_solve_checks_its_pivots():
    a, b = pivoting("f8", (3, 3)), sample("f8", 3)
    lu, pivots = scipy.linalg.lu_factor(a)
    lu, y = ga.to_device(lu), ga.to_device(b)
    assert_close(ga.linalg.lu_solve((lu, pivots), y).to_host(), np.linalg.solve(a, b))
    for bad in ([0, 1, 3], [-1, 1, 2], [0, 1], [0.0, 1, 2]):
        with pytest.raises(ValueError, match="pivot"):
            ga.linalg.lu_solve((lu, ga.array(bad)), y)


@pytest.mark.parametrize(
    "body",
    [
        lambda la, a, b: la.solve_triangular(a * np.nan, b),
        lambda la, a, b: la.solve_triangular(a, b * np.inf),
        lambda la, a, b: la.solve_triangular(a, b * np.nan, check_finite=False),
        lambda la, a, b: la.solve_triangular(a - 1, b),
        lambda la, a, b: la.solve_triangular(a - 1, b, unit_diagonal=True),
        lambda la, a, b: la.solve_triangular(a[:2], b),
        lambda la, a, b: la.solve_triangular(a, b[:2]),
        lambda la, a, b: la.solve_triangular(a.astype("i2"), b.astype("i2")),
        lambda la, a, b: la.lu_factor(a * np.nan),
        lambda la, a, b: la.lu_solve(la.lu_factor(a), b * np.nan),
        lambda la, a, b: la.cho_solve((a, True), b * np.nan),
        lambda la, a, b: la.cho_solve((a, True), b[:2]),
    ],
)
def test_scipys_checks(body):
    agree(lambda xp, a, b: body(scipys(xp), a, b), np.tri(3), np.arange(1.0, 4))


def deficient(dtype, m, n):
    """Of rank 2 exactly, in any precision."""
    return (sample("i8", (m, 2)) @ sample("i8", (2, n), 1)).astype(dtype)


@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize("shape", [(7, 3), (3, 7), (90, 40)], ids=str)
def test_least_squares(dtype, shape):
    for a in (sample(dtype, shape), deficient(dtype, *shape)):
        for b in (sample(dtype, shape[0], 2), sample(dtype, (shape[0], 2), 2)):
            got, want = on_both(lambda xp, a, b: xp.linalg.lstsq(a, b), a, b)
            assert got[2] == want[2]
            for part in (0, 1, 3):
                assert_close(got[part], want[part])
        assert_close(*on_both(lambda xp, a: xp.linalg.pinv(a, 1e-12), a))
        agree(lambda xp, a: xp.linalg.matrix_rank(a), a)


@pytest.mark.parametrize(
    "body",
    [
        lambda la, a: la.pinv(a),
        lambda la, a: la.pinv(a, 0.05),
        lambda la, a: la.pinv(a, rtol=None),
        lambda la, a: la.pinv(a, rtol=np.array([0.05, 0.5])),
        lambda la, a: la.pinv(a, hermitian=True),
        lambda la, a: la.pinv(a, 0.1, rtol=0.1),
        lambda la, a: la.matrix_rank(a),
        lambda la, a: la.matrix_rank(a, 1.5),
        lambda la, a: la.matrix_rank(a, [0.05, 1.5], hermitian=True),
        lambda la, a: la.matrix_rank(a, rtol=0.2),
        lambda la, a: la.matrix_rank(a, 1, rtol=1),
        lambda la, a: la.matrix_rank(a[0, 0]),
        lambda la, a: la.lstsq(a[0], a[1], 0.05),
        lambda la, a: la.lstsq(a[0], a[1], -1),
        lambda la, a: la.lstsq(a[0], a[1, :2]),
        lambda la, a: la.lstsq(a, a),
    ],
)
def test_cutoffs(body):
    a = np.array([np.diag([1, -0.1, 0.01, 0]), np.diag([4, 3, -1, 1e-17])])
    agree(lambda xp, a: body(xp.linalg, a), a, ulps=100, scale=1)


@pytest.mark.parametrize(
    ("name", "side"), [*product(["inv", "det", "cholesky", "qr", "eigh"], [4, 40]), ("svd", 4)]
)
def test_a_stack_costs_no_more_launches_than_a_short_one(name, side):
    launches = []
    for count in (20, 60):
        a = ga.to_device(spd("f8", (count, side, side)))
        with counted() as counts:
            getattr(ga.linalg, name)(a)
        launches.append(counts["launches"])
        assert counts["uploads"] == 0
        assert counts["downloads"] <= 2
    assert launches[0] == launches[1]


@pytest.mark.parametrize("lower", [False, True])
def test_cho_solve_takes_scipys_factors_of_a_stack(lower):
    a, b = spd("f8", (3, 4, 4)), sample("f8", (3, 4, 2))
    factor, flags = scipy.linalg.cho_factor(a, lower)
    factor, columns = ga.to_device(factor), ga.to_device(b)
    assert_close(ga.linalg.cho_solve((factor, flags), columns).to_host(), np.linalg.solve(a, b))
    with pytest.raises(ValueError, match="all lower or all upper"):
        ga.linalg.cho_solve((factor, [True, False, True]), columns)
