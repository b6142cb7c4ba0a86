"""spsolve, factorized and spsolve_triangular."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
from oracle import assert_same, counted, sample
from sparse_checks import FORMATS, INEXACT, assert_same_sparse, matrix, poisson

import gpuarr as ga
from gpuarr.sparse.linalg import (
    MatrixRankWarning,
    _direct,
    factorized,
    spsolve,
    spsolve_triangular,
)

SIDE = 24
N = SIDE**2
RNG = np.random.default_rng(0)
GRID = poisson(SIDE)
ORDER = RNG.permutation(N)


def revalued(A):
    return sp.csr_array((RNG.standard_normal(A.nnz), A.indices, A.indptr), A.shape)


def saddle_point():
    constraints = sp.random_array((100, N), density=0.004, rng=1) + sp.eye_array(100, N)
    return sp.block_array([[GRID, constraints.T], [constraints, None]])


def arrow():
    edge = np.ones((1, N))
    return sp.block_array([[GRID[ORDER][:, ORDER], edge.T], [edge, None]])


SYSTEMS = {
    "grid": GRID,
    "indefinite": GRID - 3.3 * sp.eye_array(N),
    "complex": GRID + 1j * revalued(GRID),
    "no dominant diagonal": revalued(GRID),
    "rows shuffled": GRID[ORDER],
    "badly scaled": sp.diags_array(10 ** RNG.uniform(-100, 100, N)) @ GRID,
    "saddle point": saddle_point(),
    "arrow": arrow(),
    "random": sp.random_array((N, N), density=0.005, rng=2) + sp.eye_array(N),
    "apart": sp.block_diag([GRID, sp.eye_array(70), poisson(9), matrix(shape=(60, 60), density=1)]),
    "tridiagonal": revalued(
        sp.csr_array(sp.diags_array([1.0] * 3, offsets=[-1, 0, 1], shape=(N, N)))
    ),
    "tiny diagonal": revalued(GRID) * (GRID < 0) + 1e-30 * sp.eye_array(N),
}


@pytest.fixture
def _sparse_at_any_size(monkeypatch):
    monkeypatch.setattr(_direct, "_DENSE_SIZE", 100)


def assert_solves(A, x, b):
    x = x.to_host()
    assert (abs(A @ x - b) <= 1e-13 * (abs(A).sum(1) * abs(x).max() + abs(b).T).T).all()


@pytest.mark.usefixtures("_sparse_at_any_size")
@pytest.mark.parametrize("name", SYSTEMS)
def test_systems(name, monkeypatch):
    A = sp.csr_array(SYSTEMS[name])
    if name != "tiny diagonal":
        monkeypatch.delattr(_direct._Solver, "stable_factors")
    b = A @ RNG.standard_normal((A.shape[0], 3))
    solve = factorized(ga.to_device(A.tocsc()))
    assert_solves(A, solve(ga.to_device(b)), b)
    assert_solves(A, solve(ga.to_device(b)[:, 1]), b[:, 1])


@pytest.mark.usefixtures("_sparse_at_any_size")
def test_a_stable_method_stands_behind_the_fronts(monkeypatch):
    monkeypatch.setattr(_direct.FrontalSolver, "__call__", lambda self, b: b * np.nan)
    order = RNG.permutation(400)
    A = sp.csr_array(sp.diags_array([1.0, 2, 4], offsets=[-1, 0, 2], shape=(400, 400)))
    A, b = (A + 9 * sp.eye_array(400))[order][:, order], sample("f8", 400)
    assert_solves(A, spsolve(ga.to_device(A), ga.to_device(b)), b)


@pytest.mark.parametrize("format", FORMATS)
def test_a_pattern_is_analysed_once_and_values_are_read_anew(format):
    host, b = poisson(48), sample("f8", 48**2)
    A, on_device = ga.to_device(host.asformat(format)), ga.to_device(b)
    solve = factorized(A)
    A.data[...] *= 2
    with counted() as counts:
        x = spsolve(A, on_device)
    assert counts["uploads"] == 0
    assert_solves(2 * host, x, b)
    assert_solves(host, solve(on_device), b)


@pytest.mark.parametrize("dtype", [*INEXACT, "i4"])
@pytest.mark.parametrize("shape", [(16,), (16, 1), (16, 3)])
def test_dtypes_and_shapes(dtype, shape):
    A, b = poisson(4, dtype), sample(dtype, shape)
    want = scipy.sparse.linalg.spsolve(A, b)
    assert_same(spsolve(ga.to_device(A), ga.to_device(b)), want, ulps=64, scale=abs(want).max())


@pytest.mark.parametrize("kind", [sp.csc_array, sp.csc_matrix])
def test_a_sparse_right_side_gives_a_sparse_solution(kind):
    A, b = kind(poisson(4)), kind(matrix(shape=(16, 3)))
    got, want = spsolve(ga.to_device(A), ga.to_device(b)), scipy.sparse.linalg.spsolve(A, b)
    assert type(got).__name__ == type(want).__name__
    assert_same_sparse(got, want, ulps=64, scale=10)


@pytest.mark.usefixtures("_sparse_at_any_size")
@pytest.mark.parametrize("rest", [poisson(2), GRID])
@pytest.mark.parametrize(
    "block", [[[1.0, 2], [2, 4]], [[1.0, 1], [0, 0]], [[1, 0, 0], [1, 0, 0], [1, 1, 1]], [[np.nan]]]
)
def test_singular_matrices(block, rest):
    A = ga.to_device(sp.block_diag([sp.csr_array(block), rest], "csr"))
    with pytest.warns(MatrixRankWarning):
        assert ga.isnan(spsolve(A, ga.ones(A.shape[0]))).all()
    with pytest.raises(RuntimeError, match="singular"):
        factorized(A)


@pytest.mark.usefixtures("_sparse_at_any_size")
def test_a_nan_stays_in_its_column():
    b = np.ones((N, 3)) * [1, np.nan, 0]
    x = spsolve(ga.to_device(GRID), ga.to_device(b))
    assert ga.isnan(x).all(0).tolist() == [False, True, False]
    assert_solves(GRID, x[:, ::2], b[:, ::2])


@pytest.mark.parametrize("function", [spsolve, spsolve_triangular, lambda A, b: factorized(A)(b)])
def test_bad_arguments(function):
    A = ga.to_device(poisson(2))
    with pytest.raises(ValueError, match="square"):
        function(A[:3], ga.ones(3))
    with pytest.raises(ValueError, match="do not fit"):
        function(A, ga.ones(3))
    with pytest.raises(ga.TransferError):
        function(A, np.ones(4))
    assert function(A, ga.ones((4, 0))).shape == (4, 0)
    assert function(A[:0, :0], ga.ones(0)).shape == (0,)


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize(
    ("format", "unit", "shape"),
    [("csr", False, 40), ("csc", True, (40, 3)), ("coo", False, (40, 1))],
)
def test_triangular(dtype, lower, format, unit, shape):
    full = (matrix("csr", dtype, (40, 40)) / 30 + 2 * sp.eye_array(40)).astype(dtype)
    A, b = (sp.tril if lower else sp.triu)(full, format=format), sample(dtype, shape)
    got = spsolve_triangular(ga.to_device(A), ga.to_device(b), lower, unit_diagonal=unit)
    want = scipy.linalg.solve_triangular(A.toarray(), b, lower=lower, unit_diagonal=unit)
    assert_same(got, want, ulps=64, scale=abs(want).max())


def test_a_triangle_needs_its_diagonal():
    with pytest.raises(ga.LinAlgError, match="singular"):
        spsolve_triangular(ga.sparse.eye_array(3, k=-1), ga.ones(3))


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_a_matrix_serves_for_either_triangle_while_its_values_change(dtype):
    host = (matrix("csr", dtype, (40, 40)) / 30 + 2 * sp.eye_array(40)).astype(dtype)
    A = ga.to_device(host)
    for lower, unit, shape in itertools.product([True, False], [True, False], [40, (40, 3)]):
        for factor in (2, 0.75, 0.625):
            host.data *= factor
            A.data *= factor
            b = sample(dtype, shape) * factor
            want = scipy.linalg.solve_triangular(host.toarray(), b, lower=lower, unit_diagonal=unit)
            got = spsolve_triangular(A, ga.to_device(b), lower, unit_diagonal=unit)
            assert_same(got, want, ulps=64, scale=abs(want).max())
    A.data[...] = 0
    with pytest.raises(ga.LinAlgError, match="singular"):
        spsolve_triangular(A, ga.ones(40))


@pytest.mark.parametrize(("offset", "want"), [(-1, [1, 0, 1]), (1, [1, 1, 1]), (3, [1, 1, 1])])
def test_a_unit_diagonal_need_not_be_stored(offset, want):
    A = ga.to_device(sp.csr_array(np.eye(3, k=offset)))
    for _ in range(2):
        assert spsolve_triangular(A, ga.ones(3), unit_diagonal=True).tolist() == want
