"""minres, lsmr, svds and lobpcg."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as theirs
from oracle import assert_same, sample
from sparse_checks import INEXACT, matrix, poisson

import gpuarr as ga
from gpuarr import to_device
from gpuarr.sparse.linalg import aslinearoperator, lobpcg, lsmr, minres, svds

A = poisson(8) + sp.diags_array(np.linspace(0, 3, 64))
B = sp.diags_array(np.linspace(1, 2, 64)).tocsr()


def uploaded(options):
    return {name: to_device(x) if hasattr(x, "shape") else x for name, x in options.items()}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rtol": 1e-9, "check": True},
        {"shift": -1.0},
        {"x0": np.ones(64)},
        {"M": B},
        {"maxiter": 3},
    ],
)
def test_minres_takes_scipys_steps(options):
    b, seen = sample("f8", 64), []
    want, info = theirs.minres(A, b, callback=seen.append, **options)
    steps = len(seen)
    got = minres(to_device(A), to_device(b), callback=seen.append, **uploaded(options))
    assert got[1] == info
    # SciPy counts the norm of b in its estimate of the norm of A, and so may stop sooner.
    assert 0 <= len(seen) - 2 * steps <= 4
    assert_same(seen[2 * steps - 1], want, ulps=10**5, scale=abs(want).max())


def test_minres_on_an_indefinite_hermitian_matrix():
    skew = sp.eye_array(64, k=3) * 1j
    H, b = A + skew + skew.conj().T - 4 * B, sample("c16", 64)
    x, info = minres(aslinearoperator(to_device(H)), to_device(b), rtol=1e-13)
    assert info == 0
    assert abs(H @ x.to_host() - b).max() < 1e-8


def test_minres_refuses():
    with pytest.raises(ValueError, match="non-symmetric"):
        minres(to_device(sp.triu(A)), to_device(sample("f8", 64)), check=True)
    with pytest.raises(ValueError, match="indefinite"):
        minres(to_device(A), ga.ones(64), M=to_device(-B))


@pytest.mark.parametrize("dtype", ["f8", "c16"])
@pytest.mark.parametrize(
    "options", [{}, {"damp": 3.0}, {"x0": np.ones(30, complex)}, {"maxiter": 4}, {"conlim": 1.5}]
)
def test_lsmr(dtype, options):
    tall, b = matrix("csr", dtype, (300, 30)), sample(dtype, 300)
    want = theirs.lsmr(tall, b, **options)
    got = lsmr(to_device(tall), to_device(b), **uploaded(options))
    assert got[1:3] == want[1:3]
    np.testing.assert_allclose(got[3:], want[3:], 1e-6)
    assert_same(got[0], want[0], ulps=10**5, scale=1)


def test_lsmr_of_zero():
    x, reason, steps, *_ = lsmr(to_device(A), ga.zeros(64))
    assert (bool(x.any()), reason, steps) == (False, 0, 0)


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize(("shape", "which"), [((60, 25), "LM"), ((25, 60), "LM"), ((60, 25), "SM")])
def test_svds(dtype, shape, which):
    host = matrix("csr", dtype, shape)
    u, s, vh = (x.to_host() for x in svds(to_device(host), 3, which=which, rng=0))
    every = scipy.linalg.svdvals(host.toarray())[::-1]
    close = {"rtol": 0, "atol": 300 * np.finfo(dtype).eps * every[-1]}
    assert (u.dtype, s.dtype, vh.dtype) == (dtype, every.dtype, dtype)
    np.testing.assert_allclose(s, every[-3:] if which == "LM" else every[:3], **close)
    np.testing.assert_allclose(host @ vh.conj().T, u * s, **close)
    np.testing.assert_allclose(u.conj().T @ host, s[:, None] * vh, **close)


def test_svds_of_low_rank_and_huge_size():
    dense = ga.ones((30, 20)) * 1e200
    s = svds(dense, 2, return_singular_vectors=False, rng=0)
    np.testing.assert_allclose(s.to_host() / 1e200, [0, 600**0.5], atol=1e-12)
    assert svds(dense, 2, return_singular_vectors="u")[2] is None


@pytest.mark.parametrize(
    "options", [{"k": 0}, {"k": 64}, {"which": "LA"}, {"ncv": 3}, {"tol": -1}, {"solver": "x"}]
)
def test_svds_refuses(options):
    with pytest.raises(ValueError, match="svds"):
        svds(to_device(A), **options)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize("generalised", [True, False])
def test_lobpcg(dtype, largest, generalised):
    weight, tol = B if generalised else sp.eye_array(64), 1e4 * np.finfo(dtype).eps
    X, mass = to_device(sample(dtype, (64, 3))), to_device(B.astype(dtype)) if generalised else None
    w, v = lobpcg(to_device(A.astype(dtype)), X, mass, tol=tol, maxiter=200, largest=largest)
    assert (w.dtype, v.dtype) == (np.finfo(dtype).dtype, dtype)
    w, v = w.to_host(), v.to_host()
    every = scipy.linalg.eigvalsh(A.toarray(), weight.toarray())
    np.testing.assert_allclose(w, every[:-4:-1] if largest else every[:3], atol=tol)
    np.testing.assert_allclose(A @ v, weight @ v * w, atol=2 * tol)
    np.testing.assert_allclose(v.conj().T @ weight @ v, np.eye(3), atol=tol)


def test_lobpcg_with_constraints_and_a_preconditioner():
    values, vectors = scipy.linalg.eigh(A.toarray())
    solve, Y = ga.sparse.linalg.factorized(to_device(A)), to_device(vectors[:, :2])
    X = to_device(sample("f8", (64, 2)))
    options = {"largest": False, "retLambdaHistory": True, "retResidualNormsHistory": True}
    w, _, history, norms = lobpcg(to_device(A).__matmul__, X, None, solve, Y, 1e-7, 40, **options)
    np.testing.assert_allclose(w.to_host(), values[2:4], 1e-10)
    assert len(history) == len(norms) > 2


def test_lobpcg_on_small_and_bad_problems():
    w, _ = lobpcg(to_device(B[:4, :4]), ga.ones((4, 2)))
    np.testing.assert_allclose(w.to_host(), B.diagonal()[[3, 2]])
    with pytest.warns(UserWarning, match="above tol"):
        lobpcg(to_device(A), to_device(sample("f8", (64, 2))), maxiter=2)
    with pytest.raises(ValueError, match="dependent"):
        lobpcg(to_device(A), ga.ones((64, 2)))
    with pytest.raises(ValueError, match="do not fit"):
        lobpcg(to_device(A), ga.ones((60, 1)))
