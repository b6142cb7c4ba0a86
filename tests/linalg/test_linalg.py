"""Norms and products, and what holds for every function: layouts, empty and bad input."""

import inspect
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from linalg_checks import assert_close, pivoting, spd
from oracle import LAYOUTS, agree, assert_same, compiled_for_gpu, counted, sample

import gpuarr as ga

SQUARE_ONLY = ["inv", "det", "slogdet", "cholesky", "eigh", "eigvalsh", "eig", "eigvals"]
UNARY = [*SQUARE_ONLY, "qr", "svd", "svdvals", "pinv", "matrix_rank", "cond"]
INF = np.inf


def how_it_is_passed(parameter):
    return parameter.kind, parameter.kind == parameter.POSITIONAL_ONLY or parameter.name


def test_all_of_numpys_names_and_parameters():
    for name in set(np.linalg.__all__) - {"LinAlgError"}:
        assert name in ga.linalg.__all__
        ours, theirs = (inspect.signature(getattr(xp.linalg, name)).parameters for xp in (ga, np))
        assert list(map(how_it_is_passed, ours.values())) == list(
            map(how_it_is_passed, theirs.values())
        )


def test_numpys_functions_reach_gpuarrs():
    a = spd("f8", (5, 5))
    assert_same(np.linalg.inv(ga.to_device(a)), np.linalg.inv(a), ulps=100, scale=1)
    assert np.linalg.svd(ga.to_device(a))._fields == ("U", "S", "Vh")


def test_host_operands_are_refused():
    for name in UNARY:
        with pytest.raises(ga.TransferError, match=name):
            getattr(ga.linalg, name)(np.eye(2))
    for name in ("solve", "lstsq", "solve_triangular"):
        with pytest.raises(ga.TransferError, match=f"{name}: operand 2"):
            getattr(ga.linalg, name)(ga.eye(2), np.ones(2))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    def body(xp, a, b):
        a, b, la = LAYOUTS[layout](xp, a), LAYOUTS[layout](xp, b), xp.linalg
        return la.solve(a, b), la.cholesky(a), la.eigvalsh(a), la.svdvals(b), abs(la.qr(b).R), a, b

    agree(body, spd("f8", (3, 5, 5)), sample("f8", (3, 5, 2)), ulps=200, scale=3)


def test_pending_broadcast_and_column_major_operands_keep_their_values():
    def body(xp, a):
        pending, stack = a * 2, xp.broadcast_to(a, (3, 5, 5))
        return xp.linalg.solve(pending, pending), xp.linalg.inv(stack), xp.linalg.inv(a), pending

    agree(body, np.asfortranarray(pivoting("f8", (5, 5))), ulps=100, scale=1)


@pytest.mark.parametrize("name", UNARY)
@pytest.mark.parametrize(
    "shape", [(0, 0), (0, 3, 3), (2, 0, 0), (3, 0), (0, 3), (2, 3, 0)], ids=str
)
def test_empty(name, shape):
    # Before NumPy 2.5, the eigenvalues of a real matrix could be real.
    dtype = "c8" if name in ("eig", "eigvals") else "f4"
    agree(lambda xp, a: getattr(xp.linalg, name)(a), np.zeros(shape, dtype))


@pytest.mark.parametrize(
    "body",
    [
        lambda xp: xp.linalg.solve(xp.zeros((0, 0)), xp.zeros((0, 2))),
        lambda xp: xp.linalg.solve(xp.zeros((2, 0, 0)), xp.zeros(0)),
        lambda xp: xp.linalg.solve(xp.eye(2), xp.zeros((2, 0))),
        lambda xp: xp.linalg.solve(xp.zeros((2, 2)), xp.zeros((2, 0))),
        lambda xp: xp.linalg.solve(xp.zeros((2, 2)), xp.zeros((0, 2, 1))),
        lambda xp: xp.linalg.qr(xp.zeros((2, 0)), "complete"),
        lambda xp: xp.linalg.qr(xp.zeros((2, 0)), "raw"),
        lambda xp: xp.linalg.svd(xp.zeros((2, 0)), full_matrices=False),
        lambda xp: xp.linalg.lstsq(xp.zeros((2, 0)), xp.ones(2)),
        lambda xp: xp.linalg.lstsq(xp.zeros((0, 2)), xp.ones((0, 3))),
        lambda xp: xp.linalg.lstsq(xp.eye(3, 2), xp.ones((3, 0))),
        lambda xp: [xp.linalg.norm(xp.zeros((0, 3)), p) for p in (None, 1, 2, INF, "nuc")],
        lambda xp: xp.linalg.norm(xp.zeros(0), -INF),
    ],
)
def test_more_empty(body):
    agree(body, ulps=4)


def test_scipys_solvers_take_empty_systems():
    a, b, la = ga.zeros((0, 0)), ga.zeros((0, 2)), ga.linalg
    for x in (la.solve_triangular(a, b), la.lu_solve(la.lu_factor(a), b), la.cho_solve((a, 1), b)):
        assert_same(x, np.zeros((0, 2)))


@pytest.mark.parametrize("name", UNARY)
def test_wrong_shapes_and_dtypes(name):
    bad = [np.ones(3), np.ones(()), np.eye(2, dtype="f2")]
    for a in bad + [np.ones((2, 3))] * (name in SQUARE_ONLY):
        agree(lambda xp, a: getattr(xp.linalg, name)(a), a)


def test_wrong_options():
    agree(lambda xp: xp.linalg.qr(xp.eye(2), "thin"))
    agree(lambda xp: xp.linalg.eigh(xp.eye(2), "X"))
    with pytest.raises(ValueError, match="trans"):
        ga.linalg.solve_triangular(ga.eye(2), ga.ones(2), trans=3)


def test_integers_count_as_float64():
    def body(xp, a):
        return [getattr(xp.linalg, name)(a) for name in ("inv", "det", "eigvalsh", "svdvals")]

    agree(body, np.array([[2, 1], [1, 3]], "i1"), ulps=50, scale=1)


@pytest.mark.parametrize("shape", [(4, 4), (70, 70), (3, 4, 4)], ids=str)
@pytest.mark.parametrize("corner", [(0, 0), (-1, 0), (-1, -1)], ids=str)
def test_a_nan_spreads_or_raises(shape, corner):
    a = spd("f8", shape)
    clean = a.copy()
    first = (0,) * (a.ndim - 2)
    a[first + corner] = np.nan
    x = ga.to_device(a)
    for name in ("inv", "cholesky", "det", "cond"):
        got = getattr(ga.linalg, name)(x).to_host()
        assert np.isnan(got[first]).any()
        if first:
            assert_close(got[1:], getattr(np.linalg, name)(clean)[1:])
    assert np.isnan(ga.linalg.qr(x).R.to_host()[first]).any()
    for name in ("eigh", "eigvalsh", "eig", "eigvals", "svd", "svdvals", "pinv", "matrix_rank"):
        with pytest.raises(np.linalg.LinAlgError, match="NaN"):
            getattr(ga.linalg, name)(x)


def test_infinities():
    a = np.array([np.eye(3) + 1, np.diag([1.0, 2, 4])])
    a[0, 2, 2] = INF
    for name in ("inv", "cholesky", "slogdet", "eigvalsh", "eigvals"):
        agree(lambda xp, a, name=name: getattr(xp.linalg, name)(a), a, ulps=20, scale=1)
    assert_same(ga.linalg.cond(ga.to_device(a)), np.array([INF, 4]), ulps=20)
    with pytest.raises(np.linalg.LinAlgError, match="inf"):
        ga.linalg.svd(ga.to_device(a))


@pytest.mark.parametrize("order", [None, 0, 1, 2, 3, 0.5, -1, INF, -INF, "fro"])
@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_vector_norms(order, dtype):
    def body(xp, x):
        la = xp.linalg
        return la.norm(x, order, 1, True), la.vector_norm(x, axis=(1, 2), ord=order)

    agree(body, sample(dtype, (3, 4, 5)), ulps=40)


@pytest.mark.parametrize("order", [None, "fro", "nuc", 1, -1, 2, -2, INF, -INF, 3])
def test_matrix_norms_and_condition_numbers(order):
    def body(xp, x):
        la = xp.linalg
        return la.norm(x[0], order), la.norm(x, order, (2, 0), True), la.matrix_norm(x, ord=order)

    agree(body, sample("c8", (3, 4, 5)), ulps=100, scale=1)
    agree(lambda xp, a: xp.linalg.cond(a, order), pivoting("f4", (2, 4, 4)), ulps=20)
    if order != 3:
        assert_same(ga.linalg.cond(ga.zeros((2, 4, 4), "f4"), order), np.full(2, INF, "f4"))


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "f8"])
def test_default_norms(dtype):
    def body(xp, x):
        la = xp.linalg
        return la.norm(x), la.norm(x, keepdims=True), la.vector_norm(x), la.norm(x[0, 0], 1)

    agree(body, sample(dtype, (2, 3, 4)), ulps=8)


@pytest.mark.parametrize("axis", [None, (0, 0), (0, 1, 2), 3, (0, 3), [0, 1]], ids=str)
def test_norm_refuses_bad_axes(axis):
    assert agree(lambda xp, x: xp.linalg.norm(x, 1, axis), np.ones((2, 3, 4))) is None


def test_a_norm_fuses_with_its_operand():
    x, y = (ga.to_device(sample("f8", 10_000, seed)) for seed in (0, 1))
    with counted() as counts:
        float(ga.linalg.norm(x - y))
    assert counts["peak_bytes"] < x.nbytes


@pytest.mark.parametrize("n", [0, 1, 2, 5, -1, -3, 1.5])
@pytest.mark.parametrize("dtype", ["i8", "f4"])
def test_matrix_power(n, dtype):
    a = np.array([[[1, 1], [1, 0]], [[2, 1], [1, 1]]], dtype)
    agree(lambda xp, a: xp.linalg.matrix_power(a, n), a, ulps=100, scale=1)


@pytest.mark.parametrize(
    "shapes",
    [
        [(2, 3)],
        [(2, 3), (3,)],
        [(2, 9), (9, 3), (3, 8), (8, 1), (1, 4)],
        [(3,), (3, 4), (4, 2)],
        [(2, 3), (3, 4), (4,)],
        [(3,), (3, 4), (4,)],
        [(2, 3), (3,), (3, 2)],
        [(2, 3), (4, 4), (4, 2)],
    ],
    ids=str,
)
def test_multi_dot(shapes):
    chain = [sample("i8", shape, seed).astype("f8") for seed, shape in enumerate(shapes)]
    agree(lambda xp, *chain: xp.linalg.multi_dot(chain), *chain)


def test_multi_dot_takes_the_cheap_order_and_an_out():
    column, out = ga.to_device(np.ones((1000, 1))), ga.empty((1000, 1))
    with counted() as counts:
        assert ga.linalg.multi_dot([column, column.T, column], out=out) is out
    assert counts["peak_bytes"] < 10 * column.nbytes
    assert_same(out, np.full((1000, 1), 1000.0))


@pytest.mark.parametrize(
    "body",
    [
        lambda la, x: la.matmul(x, la.matrix_transpose(x)),
        lambda la, x: la.tensordot(x, x, axes=([0, 2], [0, 2])),
        lambda la, x: la.vecdot(x, x, axis=1),
        lambda la, x: la.outer(x[0, 0], x[0, :, 0]),
        lambda la, x: la.outer(x[0], x[0]),
        lambda la, x: la.cross(x[0], x[1], axis=0),
        lambda la, x: la.cross(x, x * x, axis=0),
        lambda la, x: la.diagonal(x, offset=1),
        lambda la, x: la.trace(x, offset=-1, dtype="f4"),
    ],
)
def test_array_api_spellings(body):
    agree(lambda xp, x: body(xp.linalg, x), sample("i8", (2, 3, 4)))


def test_threads_solve_at_once():
    a = pivoting("f8", (70, 70))
    x = ga.to_device(a)
    with ThreadPoolExecutor(3) as pool:
        inverses = list(pool.map(lambda i: ga.linalg.inv(x * i).to_host(), range(1, 7)))
    for i, got in enumerate(inverses, 1):
        assert_close(got, np.linalg.inv(a * i))


def test_no_memory_is_kept():
    a = ga.to_device(spd("f8", (3, 4, 4)))
    before = ga.counters()["bytes_in_use"]
    for name in UNARY:
        getattr(ga.linalg, name)(a)
    assert ga.counters()["bytes_in_use"] <= before


def test_its_kernels_compile():
    with compiled_for_gpu():
        ga.evaluate(*ga.linalg.eigh(ga.to_device(spd("c8", (3, 4, 4)))))


def test_tf32_is_only_on_request_and_only_for_products():
    # TF32 rounds this to 1.
    value = 1 + 2.0**-15
    a, b = ga.full((512, 512), value, "f4"), ga.eye(512, dtype="f4")
    tall = sample("f4", (256, 128))
    with ga.tf32():
        assert (a @ b).item(0) == (value if a.device == ga.Device("cpu") else 1)
        assert (a.astype("f8") @ b).item(0) == value
        with ga.tf32(False):
            assert (a @ b).item(0) == value
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(lambda: (a @ b).item(0)).result() == value
        q = ga.linalg.qr(ga.to_device(tall)).Q.to_host()
        assert abs(q.T @ q - np.eye(128)).max() < 2e-5
    assert (a @ b).item(0) == value
    with pytest.raises(TypeError, match="True or False"):
        ga.tf32("on")
