from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
from oracle import assert_same, counted, run_python, sample
from sparse_checks import FORMATS, agree_sparse, matrix, poisson, untidy

import gpuarr as ga
from gpuarr.sparse import linalg
from gpuarr.sparse.linalg import _banded, _inverse

SOLVERS = ["cg", "bicgstab", "gmres"]
each_solver = pytest.mark.parametrize("solver", SOLVERS)


def well_conditioned(solver, dtype="f8", size=60):
    """Hermitian for cg alone. Rounding barely moves the iterates of such a system."""
    a = matrix("csr", dtype, (size, size), density=0.1)
    a = a + a.T.conj() if solver == "cg" else a * 1.5
    return (a + scipy.sparse.diags_array(np.linspace(12, 30, size))).astype(dtype)


def assert_close(got, want, tolerance):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    assert np.linalg.norm(got.to_host() - want) <= tolerance * np.linalg.norm(want)


def solve_both(solver, a, b, tolerance=1e-11, **options):
    want, want_info = getattr(scipy.sparse.linalg, solver)(a, b, **options)
    options = {k: ga.to_device(v) if hasattr(v, "shape") else v for k, v in options.items()}
    got, info = getattr(linalg, solver)(ga.to_device(a), ga.to_device(b), **options)
    assert (type(info), info) == (int, want_info)
    assert_close(got, want, tolerance)


@each_solver
@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_solvers_stop_at_scipys_iterate(solver, dtype):
    a, b = well_conditioned(solver, dtype), sample(dtype, 60, 1)
    solve_both(solver, a, b, 1e-5 if dtype == "f4" else 1e-11, rtol=1e-3)
    solve_both(solver, a.tocoo(), b, 1e-4 if dtype == "f4" else 1e-11)


@each_solver
def test_solver_options(solver):
    a, b, x0 = well_conditioned(solver), sample("f8", 60, 1), sample("f8", 60, 2)
    jacobi = scipy.sparse.diags_array(1 / a.diagonal()).tocsr()
    more = {"restart": 2} if solver == "gmres" else {}
    for maxiter in range(1, 12):
        solve_both(solver, a, b, maxiter=maxiter, rtol=1e-3, **more)
    solve_both(solver, a, b, M=jacobi, **more)
    solve_both(solver, a, b, M=jacobi, x0="Mb")
    solve_both(solver, a, b[:, None], x0=x0, rtol=0, atol=1e-2)
    solve_both(solver, a, b, x0=np.linalg.solve(a.toarray(), b))
    solve_both(solver, a, 0 * b, x0=x0)
    solve_both(solver, a.toarray(), b)
    solve_both(solver, a, b + 1j * x0)
    solve_both(solver, scipy.sparse.eye_array(60, dtype="i8").tocsr(), np.arange(60))


@pytest.mark.parametrize(
    ("solver", "options"),
    [
        ("cg", {}),
        ("bicgstab", {}),
        ("gmres", {"callback_type": "x", "restart": 3}),
        ("gmres", {"callback_type": "pr_norm", "restart": 3}),
        ("gmres", {"callback_type": "legacy", "restart": 3, "maxiter": 5}),
    ],
)
def test_callbacks(solver, options):
    a, b, seen = well_conditioned(solver), sample("f8", 60, 1), {}
    for package, upload in [(scipy.sparse.linalg, lambda x: x), (linalg, ga.to_device)]:
        log = seen[package] = []
        solve = getattr(package, solver)
        _, info = solve(
            upload(a), upload(b), callback=lambda x, log=log: log.append(ga.to_host(x)), **options
        )
        log.append(np.full_like(log[0], info))
    np.testing.assert_allclose(seen[linalg], seen[scipy.sparse.linalg], 1e-8, 1e-12)


def test_breakdowns():
    swap = scipy.sparse.csr_array([[0.0, 1], [1, 0]])
    solve_both("bicgstab", swap, np.array([1.0, 0]))
    solve_both("bicgstab", swap, np.array([1e-20, 0]))
    solve_both("gmres", swap, np.array([1.0, 0]))
    solve_both("gmres", scipy.sparse.csr_array([[0.0, 0], [0, 1]]), np.array([1.0, 0]))


def test_cg_seldom_waits():
    a, b = poisson(130), np.ones(130**2)
    steps = []
    want, _ = scipy.sparse.linalg.cg(a, b, callback=steps.append)
    A, B = ga.to_device(a), ga.to_device(b)
    with counted() as counts:
        got, info = linalg.cg(A, B)
    assert info == 0
    assert_close(got, want, 1e-7)
    assert counts["downloads"] <= len(steps) / 8 + 5
    assert counts["launches"] <= 5.2 * (len(steps) + 10)
    assert_same(B, b)


@each_solver
def test_bad_systems(solver):
    solve, A, b = getattr(linalg, solver), ga.to_device(poisson(3)), ga.ones(9)
    for error, call in [
        (ValueError, lambda: solve(A[:4], b)),
        (ValueError, lambda: solve(A, b[:4])),
        (ValueError, lambda: solve(A, b, b[:4])),
        (ValueError, lambda: solve(A, b, M=A[:4, :4])),
        (ValueError, lambda: solve(A, b, atol=-1)),
        (TypeError, lambda: solve("A", b)),
        (ga.TransferError, lambda: solve(A, np.ones(9))),
        (ga.TransferError, lambda: solve(poisson(3), b)),
        (ga.TransferError, lambda: solve(scipy.sparse.linalg.aslinearoperator(poisson(3)), b)),
    ]:
        with pytest.raises(error):
            call()


@each_solver
def test_an_operator_may_reuse_its_output(solver):
    a, b = well_conditioned(solver), sample("f8", 60, 1)
    A, out = ga.to_device(a), ga.empty(60)
    op = linalg.LinearOperator(a.shape, lambda v: ga.sparse.mm(A, v, out), dtype="f8")
    same = linalg.LinearOperator(a.shape, lambda v: v)
    got, _ = getattr(linalg, solver)(op, ga.to_device(b), M=same)
    assert_close(got, getattr(scipy.sparse.linalg, solver)(a, b)[0], 1e-11)


def test_linear_operators():
    def body(sparse, a, x, y):
        class Subclass(sparse.linalg.LinearOperator):
            def __init__(self):
                super().__init__(a.dtype, a.shape)

            def _matvec(self, v):
                return a @ v

            def _rmatvec(self, v):
                return a.T.conj() @ v

        functions = sparse.linalg.LinearOperator(a.shape, lambda v: a @ v, lambda v: a.T.conj() @ v)
        results = []
        for op in (functions, Subclass(), sparse.linalg.aslinearoperator(a)):
            results += [op.shape, op.dtype, op @ x, op(x[:, 0]), op.matvec(x[:, :1]), op.rmatmat(y)]
            results += [op.H @ y, op.T * y, y.T @ op, (2j * op - op / 2).H @ y]
            results += [((op.H @ op) ** 2) @ x, (-op).T.H @ x]
        return tuple(results)

    agree_sparse(body, untidy(dtype="c16"), sample("i8", (9, 2)) * 1j, sample("i8", (7, 2)) + 1j)
    op = linalg.LinearOperator((2, 3), lambda v: v, dtype=float)
    with pytest.raises(NotImplementedError, match="rmatvec"):
        op.H @ ga.ones(2)
    for length in (2, 3):
        with pytest.raises(ValueError, match="matvec"):
            op @ ga.ones(length)


@pytest.mark.parametrize("shape", [(60, 20), (20, 60)])
@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("f8", {"atol": 1e-2, "btol": 1e-2}),
        ("f8", {"damp": 2.0, "calc_var": True, "iter_lim": 6}),
        ("f8", {"conlim": 5}),
        ("c16", {"iter_lim": 5}),
    ],
)
def test_lsqr(shape, dtype, options):
    a, b = matrix("csr", dtype, shape), sample(dtype, shape[0], 1)
    for x0 in (None, sample(dtype, shape[1], 2)):
        want = scipy.sparse.linalg.lsqr(a, b, x0=x0, **options)
        start = None if x0 is None else ga.to_device(x0)
        got = linalg.lsqr(ga.to_device(a), ga.to_device(b), x0=start, **options)
        assert got[1:3] == want[1:3]
        np.testing.assert_allclose(got[3:9], want[3:9], 1e-8)
        assert_close(got[0], want[0], 1e-9)
        assert_close(got[9], want[9], 1e-9)


def test_lsqr_at_its_ends(capsys):
    a, b = matrix(shape=(30, 8), density=0.6), sample("f8", 30, 1)
    x, reason, *_ = linalg.lsqr(ga.to_device(a), ga.to_device(b), atol=1e-13, show=True)
    assert reason == 2
    assert "least-squares" in capsys.readouterr().out
    assert_close(x, np.linalg.lstsq(a.toarray(), b)[0], 1e-10)
    assert linalg.lsqr(ga.to_device(a), ga.zeros(30))[1:9] == (0,) * 8
    assert linalg.lsqr(ga.sparse.eye_array(4), ga.ones(4))[1:4] == (1, 1, 0)


def assert_eigenpairs(got, want, a, m=None, tolerance=1e-10):
    values, vectors = (x.to_host() for x in got)
    weighed, scale = vectors if m is None else m @ vectors, tolerance * abs(a).max()
    np.testing.assert_allclose(values, np.sort(want), rtol=0, atol=scale)
    np.testing.assert_allclose(a @ vectors, weighed * values, rtol=0, atol=scale)
    gram = vectors.conj().T @ weighed
    np.testing.assert_allclose(gram, np.eye(len(values)), rtol=0, atol=tolerance)


@pytest.mark.parametrize("which", ["LM", "SM", "LA", "SA", "BE"])
def test_eigsh(which):
    a = well_conditioned("cg", size=40) - 17 * scipy.sparse.eye_array(40)
    want = scipy.sparse.linalg.eigsh(a, 3, which=which, return_eigenvectors=False, rng=0)
    assert_eigenpairs(linalg.eigsh(ga.to_device(a), 3, which=which, rng=0), want, a)
    alone = linalg.eigsh(ga.to_device(a), 3, which=which, return_eigenvectors=False, rng=0)
    assert_close(alone, want, 1e-11)


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_eigsh_dtypes(dtype):
    a = well_conditioned("cg", dtype)
    got = linalg.eigsh(ga.to_device(a), 4, v0=ga.ones(60))
    assert (got[0].dtype, got[1].dtype) == (np.finfo(dtype).dtype, dtype)
    want = np.linalg.eigvalsh(a.toarray())[-4:]
    assert_eigenpairs(got, want, a, tolerance=500 * np.finfo(dtype).eps)


def test_eigsh_finds_repeated_values():
    for a, k, which in [(poisson(12), 6, "SA"), (poisson(2), 3, "SA"), (poisson(6), 4, "SM")]:
        want = np.linalg.eigvalsh(a.toarray())[:k]
        assert_eigenpairs(linalg.eigsh(ga.to_device(a), k, which=which, rng=0), want, a)
    identity = scipy.sparse.eye_array(30).tocsr()
    assert_eigenpairs(linalg.eigsh(ga.to_device(identity), 3, rng=0), np.ones(3), identity)


@pytest.mark.parametrize("mode", [None, "normal", "buckling", "cayley"])
def test_eigsh_generalised_and_shifted(mode):
    a, m = well_conditioned("cg", size=16), poisson(4) / 8 + scipy.sparse.eye_array(16)
    options = {"sigma": 14.1, "mode": mode} if mode else {}
    want = scipy.sparse.linalg.eigsh(a, 2, m, rng=0, **options)[0]
    inverse = ga.to_device(np.linalg.inv((a - 14.1 * m if mode else m).toarray()))
    for given in ({}, {"OPinv" if mode else "Minv": inverse}):
        values, vectors = linalg.eigsh(
            ga.to_device(a), 2, ga.to_device(m), rng=0, **options, **given
        )
        if mode == "buckling":
            vectors = vectors * ga.sqrt(values)
        assert_eigenpairs((values, vectors), want, a, m)


def springs(size, stiffest=1e4, free=False):
    """A chain whose stiffness grows from 1, fixed at both ends or at neither."""
    k = np.geomspace(1, stiffest, size + 1)
    k[[0, -1]] *= not free
    return scipy.sparse.diags_array([-k[1:-1], k[:-1] + k[1:], -k[1:-1]], offsets=[-1, 0, 1])


def assert_scipys_values(a, k, rtol, atol=0, ours=ga.to_device, **options):
    want = np.sort(scipy.sparse.linalg.eigsh(a, k, rng=0, **options)[0])
    options = {name: ga.to_device(x) if name == "M" else x for name, x in options.items()}
    got = linalg.eigsh(ours(a), k, rng=0, **options)[0].to_host()
    assert got.dtype == want.dtype
    np.testing.assert_allclose(got, want, rtol, atol)


ILL_CONDITIONED = {
    "diagonal": scipy.sparse.diags_array(np.logspace(0, 8, 100)),
    "forty decades": scipy.sparse.diags_array(np.logspace(0, 40, 30)),
    "springs": springs(300),
    "more springs": scipy.sparse.csr_matrix(springs(1001)),
}


@pytest.mark.parametrize("name", ILL_CONDITIONED)
@pytest.mark.parametrize("sigma", [0, 7.3])
def test_eigsh_inverts_an_ill_conditioned_matrix(name, sigma):
    assert_scipys_values(ILL_CONDITIONED[name].tocsc(), 6, 1e-10, sigma=sigma)


def test_eigsh_inverts_dense_matrices_operators_and_masses():
    a = springs(100, 1e6).tocsc()
    for form in (
        lambda a: ga.to_device(a.toarray()),
        lambda a: linalg.LinearOperator(a.shape, ga.to_device(a).__matmul__),
    ):
        assert_scipys_values(a, 3, 1e-11, ours=form, sigma=0)
    masses = scipy.sparse.diags_array(np.logspace(0, 8, 100)).tocsc()
    assert_scipys_values(a, 3, 1e-11, sigma=0, M=masses)
    assert_scipys_values(masses, 3, 1e-11, M=a)


@pytest.mark.parametrize("size", [60, 600])
@pytest.mark.parametrize("sigma", [0, 1e-13, -1e-9])
def test_eigsh_beside_an_eigenvalue_finds_the_others_too(size, sigma):
    """The path graph's Laplacian is singular, and its eigenvalues are known."""
    a = springs(size, 1, free=True)
    want = 4 * np.sin(np.arange(4) * np.pi / (2 * size)) ** 2
    assert_eigenpairs(
        linalg.eigsh(ga.to_device(a), 4, sigma=sigma, rng=0), want, a.tocsr(), tolerance=1e-14
    )


def test_eigsh_sets_aside_a_dominant_value_that_is_not_wanted():
    a = springs(60, 1, free=True).tocsr()
    got = linalg.eigsh(ga.to_device(a), 3, sigma=1e-13, which="LA", rng=0)
    assert_eigenpairs(got, 4 * np.sin(np.arange(1, 4) * np.pi / 120) ** 2, a, tolerance=1e-14)


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 1e-30), ("f4", 1e25), ("f8", 1e-200), ("f8", 1e200)]
)
def test_eigsh_and_the_spectral_norm_at_any_scale(dtype, scale):
    a, rtol = springs(30, 10), 200 * np.finfo(dtype).eps
    want, A = np.linalg.eigvalsh(a.toarray()) * scale, ga.to_device((a * scale).astype(dtype))
    for options, wanted in [({}, want[-3:]), ({"sigma": 0}, want[:3])]:
        got = linalg.eigsh(A, 3, v0=ga.full(30, scale, dtype), **options)[0]
        np.testing.assert_allclose(got.to_host(), wanted, rtol)
    np.testing.assert_allclose(float(linalg.norm(A, 2)), want[-1], rtol)


@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize(("size", "reach"), [(2, 1), (7, 1), (64, 2), (101, 3), (90, 20)])
def test_banded_systems_with_zeros_on_the_diagonal(dtype, size, reach):
    dense = np.triu(np.tril(sample(dtype, (size, size)), reach), -reach)
    dense[np.arange(1, size), np.arange(1, size)] = 0
    dense *= np.logspace(-8, 8, size)[:, None]
    A, b = ga.to_device(scipy.sparse.csr_array(dense)), dense @ sample(dtype, size, 1)
    assert _banded.block_side(A) == 2 * reach
    x = _banded.BandedSolver(A, 2 * reach)(ga.to_device(b)).to_host()
    assert (abs(dense @ x - b) <= 30 * np.finfo(dtype).eps * abs(dense).sum(1) * abs(x).max()).all()


def test_eigsh_iterates_where_factors_are_large_and_factorises_where_that_fails(monkeypatch):
    def factorisations(a, **options):
        with ga.profile() as p:
            assert_scipys_values(a.tocsc(), 2, 1e-10, **options)
        return sum(record.name == "getrf" for record in p.records)

    monkeypatch.setattr(_inverse, "_DENSE_AT_ONCE", 0)
    assert factorisations(ILL_CONDITIONED["diagonal"], sigma=0) == 0
    assert factorisations(scipy.sparse.csr_matrix(springs(30)), sigma=7.3) == 0
    monkeypatch.setattr(_inverse, "_FIRST_STEPS", 5)
    assert factorisations(springs(30), sigma=7.3) == 1
    monkeypatch.setattr(_inverse, "_IN_NEED", 0)
    assert factorisations(springs(30), sigma=7.3) == 0
    with pytest.raises(ValueError, match="Pass OPinv"):
        linalg.eigsh(ga.to_device(springs(30)) * np.nan, 2, sigma=0)


def test_eigsh_failures():
    A = ga.to_device(poisson(12))
    with pytest.raises(linalg.ArpackNoConvergence) as caught:
        linalg.eigsh(A, which="SA", maxiter=1, rng=0)
    assert caught.value.eigenvectors.shape == (144, caught.value.eigenvalues.size)
    for error, options in [
        (ValueError, {"k": 0}),
        (TypeError, {"k": 144}),
        (ValueError, {"which": "LR"}),
        (ValueError, {"ncv": 6}),
        (ValueError, {"Minv": A}),
        (ValueError, {"M": 0 * A}),
        (ValueError, {"sigma": 1, "mode": "other"}),
        (linalg.ArpackError, {"v0": ga.zeros(144)}),
        (linalg.ArpackError, {"v0": ga.full(144, np.nan)}),
    ]:
        with pytest.raises(error):
            linalg.eigsh(A, **options)


@pytest.mark.parametrize("format", FORMATS)
def test_norm(format):
    for a in (untidy(format), matrix(format, "c16", density=0.9)):
        A, dense = ga.to_device(a), a.toarray()
        cases = [(ord, axis) for ord in (None, 1, -1, np.inf, -np.inf) for axis in (None, (1, 0))]
        cases += [(ord, axis) for ord in (None, 1, 3, np.inf, -np.inf) for axis in (0, -1)]
        for ord, axis in [*cases, ("fro", None), (2, None)]:
            assert_same(linalg.norm(A, ord, axis), np.linalg.norm(dense, ord, axis), ulps=32)
        assert_same(linalg.norm(A, 0, 1), np.count_nonzero(dense, 1))
    for error, arguments in [
        (ValueError, (A, 3)),
        (ValueError, (A, "fro", 0)),
        (TypeError, (A.data,)),
    ]:
        with pytest.raises(error):
            linalg.norm(*arguments)


def test_the_poisson_example(tmp_path):
    example, file, saved = (
        Path(__file__).parents[2] / "examples/poisson.py",
        tmp_path / "a.mtx",
        tmp_path / "x.npy",
    )
    scipy.io.mmwrite(file, well_conditioned("gmres"))
    for arguments, a in [(["--side", 12], poisson(12)), ([file], well_conditioned("gmres"))]:
        result = run_python(example, *arguments, "--solution", saved)
        assert result.returncode == 0, result.stderr
        np.testing.assert_allclose(a @ np.load(saved), 1, atol=1e-6)
    scipy.io.mmwrite(file, matrix())
    result = run_python(example, file)
    assert (result.returncode, "square" in result.stderr) == (2, True)
