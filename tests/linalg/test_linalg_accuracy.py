"""On hard matrices, the factorisations and solvers are as accurate as LAPACK's."""

import numpy as np
import pytest
from linalg_checks import LAPACK_DTYPES, assert_close
from linalg_errors import FUNCTIONS, compare, noise, wide
from oracle import assert_same

import gpuarr as ga
from gpuarr.linalg import _eigen

# Errors count epsilons. One that is all but zero is a fluke, and sets no standard.
FEW = 4
# These do not depend on a matrix's condition, so each is held to LAPACK's largest for the shape.
BACKWARD = {"residual", "skew", "length", "values", "values alone", "inv"}
BACKWARD |= {"lu_solve", "cho_solve", "solve_triangular"}
# LAPACK differs from itself by so much when it is given the transpose.
BACKWARD_LUCK, FORWARD_LUCK = 5, 10


@pytest.mark.parametrize("dtype", LAPACK_DTYPES)
@pytest.mark.parametrize(
    ("function", "shape"), [(name, x) for name, row in FUNCTIONS.items() for x in row[2]], ids=str
)
def test_errors_are_no_larger_than_lapacks(function, shape, dtype):
    found = {kind: compare(function, kind, dtype, shape) for kind in FUNCTIONS[function][1]}

    def bound(kind, measure):
        if measure in BACKWARD:
            return BACKWARD_LUCK * max(FEW, *(errors[measure][1] for errors in found.values()))
        return FORWARD_LUCK * max(FEW, found[kind][measure][1])

    worse = {
        (kind, measure): pair
        for kind, errors in found.items()
        for measure, pair in errors.items()
        if not pair[0] <= bound(kind, measure)
    }
    assert not worse


@pytest.mark.parametrize("dtype", ["f2", *LAPACK_DTYPES])
@pytest.mark.parametrize("kind", ["equal", "small", "offset", "wide"])
@pytest.mark.parametrize("shape", [(7, 3), (300, 400)], ids=str)
def test_norms_are_as_accurate_as_numpys(dtype, kind, shape):
    rng, eps = np.random.default_rng(0), float(np.finfo(dtype).eps)
    x = noise(rng, np.dtype(dtype), shape)
    x = {
        "equal": 0 * x + 0.1,
        "small": x * float(np.finfo(dtype).tiny) ** 0.5 * (1 / 64 if dtype == "f2" else 4),
        "offset": 0.25 + x * eps**0.5,
        "wide": x * eps ** rng.random(shape),
    }[kind].astype(dtype)
    cases = [(order, None) for order in (None, 1, np.inf)]
    for order, axis in cases + [(order, axis) for order in (1, 2, 3) for axis in (0, 1)]:
        want = np.linalg.norm(wide(x), order, axis)
        got = ga.linalg.norm(ga.to_device(x), order, axis).to_host()
        ours, numpys = (abs(y / want - 1).max() for y in (got, np.linalg.norm(x, order, axis)))
        assert got.dtype == np.finfo(dtype).dtype
        assert ours <= numpys + FEW * eps


@pytest.mark.parametrize("side", [60, 120, 300])
@pytest.mark.parametrize("sharpness", [5, 80, 2000])
def test_gaussian_kernel_matrices(side, sharpness):
    t = np.linspace(0, 1, side)
    kernel = np.exp(-sharpness * (t[:, None] - t) ** 2)
    x = ga.to_device(kernel)
    u, s, vh = ga.linalg.svd(x)
    assert_close((u * s @ vh).to_host(), kernel)
    assert_close(s.to_host(), np.linalg.svdvals(kernel))
    draws = ga.random.default_rng(0).multivariate_normal(ga.zeros(side), x, 2000)
    assert abs(ga.cov(draws.T).to_host() - kernel).max() < 0.2


@pytest.mark.parametrize("shape", [(3,), (40,), (2, 3), (2, 40)], ids=str)
def test_a_diagonal_of_a_wide_range_is_exact(shape):
    values = np.broadcast_to(np.geomspace(1e100, 1e-100, shape[-1]), shape).copy()
    x = ga.to_device(values[..., None] * np.eye(shape[-1]))
    assert_same(ga.linalg.svdvals(x), values, ulps=4)
    assert_same(ga.linalg.eigvalsh(x), values[..., ::-1].copy(), ulps=4)
    assert_same(ga.linalg.cond(x), values[..., 0] / values[..., -1], ulps=8)
    assert (ga.linalg.matrix_rank(x, tol=0) == shape[-1]).all()


@pytest.mark.parametrize(("dtype", "large"), [("f4", 1e22), ("c8", 1e22), ("f8", 1e180)])
@pytest.mark.parametrize("side", [2, 40])
def test_eig_keeps_a_tiny_element_that_faces_a_huge_one(dtype, large, side):
    a = np.kron(np.eye(side // 2), [[0, large], [1 / large, 0]]).astype(dtype)
    values = np.sort(ga.linalg.eigvals(ga.to_device(a)).to_host().real)
    assert_close(values, np.repeat([-1, 1], side // 2))


@pytest.mark.parametrize("dtype", LAPACK_DTYPES)
@pytest.mark.parametrize("shape", [(40, 40), (2, 40, 40)], ids=str)
def test_eig_mends_vectors_with_a_large_residual(shape, dtype, monkeypatch):
    rng, eps = np.random.default_rng(0), float(np.finfo(dtype).eps)
    a = noise(rng, np.dtype(dtype), shape).astype(dtype)
    by_geev, slips = _eigen._by_geev, ga.asarray(1 + 2000 * eps * rng.normal(size=(40, 1)), dtype)

    def sloppy(a, flags):
        values, vectors, info = by_geev(a, flags)
        return [values * (1 + 1000 * eps), vectors * slips, info]

    monkeypatch.setattr(_eigen, "_by_geev", sloppy)
    w, v = map(ga.to_host, ga.linalg.eig(ga.to_device(a)))
    assert np.linalg.norm(a @ v - v * w[..., None, :]) < 200 * eps * np.linalg.norm(a)
    if a.dtype.kind == "f":
        assert not v.mT[w.imag == 0].imag.any()
        assert_same(ga.to_device(v.mT[w.imag > 0]), v.mT[w.imag < 0].conj())


@pytest.mark.parametrize("size", [1e-300, 1, 1e300])
def test_eigenvectors_of_a_nilpotent_matrix_are_finite(size):
    values, vectors = ga.linalg.eig(size * ga.eye(4, k=1))
    assert not values.any()
    assert_close(abs(vectors[0]).to_host(), np.ones(4))
