import itertools
import threading

import numpy as np
import pytest
import scipy.sparse
from oracle import LAYOUTS, assert_same, counted, sample
from sparse_checks import FORMATS, INEXACT, agree_sparse, matrix, poisson, untidy

import gpuarr as ga
from gpuarr.sparse import _products, mm

OPS = {"N": lambda x: x, "T": lambda x: x.T, "C": lambda x: x.T.conj()}
# Sums of some tens of products of standard normals, in any order.
CLOSE = {"ulps": 32, "scale": 10}


def whole(shape, dtype="f8", seed=1):
    """Values whose products add up exactly."""
    return sample("i8", shape, seed).astype(dtype)


def product(sparse, a, b):
    return a @ b


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("a_dtype", INEXACT)
@pytest.mark.parametrize("x_dtype", INEXACT)
def test_every_format_dtype_pair_and_op(format, a_dtype, x_dtype):
    a, x = matrix(format, a_dtype, (100, 100), density=0.1), sample(x_dtype, (100, 100), 1)
    A, X = ga.to_device(a), ga.to_device(x)
    assert (A.dtype, X.dtype) == (a_dtype, x_dtype)
    assert f"{A}" == str(A) != repr(A)
    assert_same(A @ X, a @ x, **CLOSE)
    assert_same(X @ A, x @ a, **CLOSE)
    assert_same(A @ X[0], a @ x[0], **CLOSE)
    assert_same(X[0] @ A, x[0] @ a, **CLOSE)
    before = sample(np.result_type(a_dtype, x_dtype), x.shape, 2)
    for op_a, op_b in itertools.product(OPS, OPS):
        out = ga.to_device(before)
        assert mm(A, X, out, alpha=0.5, beta=-2, op_a=op_a, op_b=op_b) is out
        assert_same(out, 0.5 * (OPS[op_a](a) @ OPS[op_b](x)) - 2 * before, **CLOSE)
    agree_sparse(product, a, matrix(format, x_dtype, (100, 30), 3, 0.1), **CLOSE)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("index_dtype", ["i4", "i8"])
def test_untidy_matrices(format, index_dtype):
    a = untidy(format, index_dtype=index_dtype)
    for shape in [(9,), (9, 1), (9, 5)]:
        agree_sparse(product, a, whole(shape))
    agree_sparse(product, whole((3, 7)), a)
    for other in FORMATS:
        b = untidy(other, shape=(9, 6), seed=1)
        assert agree_sparse(product, a, b).nnz == (a @ b).nnz


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(9,), (9, 4)])
def test_any_layout(layout, shape):
    a, x, y = matrix(dtype="i8").astype("f8"), whole(shape), whole((7, *shape[1:]), seed=2)
    A, (X, Y) = ga.to_device(a), (LAYOUTS[layout](ga, ga.to_device(v)) for v in (x, y))
    A.data = LAYOUTS[layout](ga, A.data)
    assert_same(A @ X, a @ x)
    assert_same(Y.T @ A, y.T @ a)
    assert_same(mm(A, X, Y, alpha=2, beta=3), 2 * (a @ x) + 3 * y)
    assert_same(mm(A, X, Y), a @ x)
    assert_same(A @ ga.broadcast_to(X[:1], shape), a @ np.broadcast_to(x[:1], shape))


@pytest.mark.parametrize(
    ("a_dtype", "x_dtype"),
    [("?", "?"), ("?", "i8"), ("i1", "i1"), ("u1", "i1"), ("i8", "i8"), ("?", "f8"), ("i1", "f2")],
)
def test_integers_and_bools_are_exact(a_dtype, x_dtype):
    a = untidy("csr", a_dtype)
    if a_dtype == "i8":
        a.data *= 2**53 + 1
    agree_sparse(product, a, whole(9, x_dtype))
    agree_sparse(product, a, whole((9, 3), x_dtype))
    if x_dtype != "f2":
        agree_sparse(product, a, untidy("csr", x_dtype, (9, 5), 1))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("m", "k", "n"), [(0, 3, 2), (3, 0, 2), (3, 2, 0), (0, 0, 0), (1, 1, 1)])
@pytest.mark.parametrize("density", [0, 1])
def test_empty_operands(format, m, k, n, density):
    a, x, y = matrix(format, shape=(m, k), density=density), whole((k, n)), whole((m, n))
    agree_sparse(product, a, x, **CLOSE)
    # SciPy's coo drops the axis of a product of length 1.
    assert_same(ga.to_device(a) @ ga.to_device(whole(k)), a.tocsr() @ whole(k), **CLOSE)
    agree_sparse(product, a, matrix(format, shape=(k, n), density=1), **CLOSE)
    assert_same(mm(*map(ga.to_device, (a, x, y)), beta=2), a @ x + 2 * y, **CLOSE)


def test_entries_that_never_meet_or_cancel():
    row = scipy.sparse.csr_array([[1.0, 1.0, 0.0]])
    for column in ([0.0, 0.0, 1.0], [1.0, -1.0, 0.0]):
        assert agree_sparse(product, row, scipy.sparse.csr_array([column]).T).nnz == 0


def test_sparse_vectors():
    v, a = scipy.sparse.coo_array(whole(7)), untidy(shape=(7, 7))
    for pair in [(v, a), (a, v), (v, v), (v, whole(7)), (whole((2, 7)), v), (v, whole((7, 2)))]:
        want = pair[0] @ pair[1]
        got = ga.to_device(pair[0]) @ ga.to_device(pair[1])
        if scipy.sparse.issparse(want):
            got, want = got.toarray(), want.toarray()
        assert_same(got, np.asarray(want))


@pytest.mark.parametrize("make", [matrix, untidy])
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("shape", [(9,), (9, 3)])
def test_products_follow_the_data(make, format, shape):
    a, x = make(format), whole(shape)
    A, X = ga.to_device(a), ga.to_device(x)
    first, transpose = A @ X, A.T
    want = a @ x
    with counted() as counts:
        A.data *= 2
        doubled, through_transpose = A @ X, X.T @ transpose
        A.data = A.data + A.data
        replaced = A @ X
    assert counts["downloads"] == counts["uploads"] == 0
    assert_same((first, doubled, through_transpose.T), (want, 2 * want, 2 * want), **CLOSE)
    assert_same(replaced, 4 * want, **CLOSE)
    A.data = A.data * 1j
    assert_same(A @ X, 4j * want, **CLOSE)
    ga.free_cached_memory()
    assert_same(A @ X, 4j * want, **CLOSE)


def test_a_product_in_place_is_one_launch_and_needs_no_room():
    a = poisson(200)
    A, x, out = ga.to_device(a), ga.to_device(whole(40_000)), ga.zeros(40_000)
    mm(A, x, out)
    with counted() as counts:
        mm(A, x, out, alpha=2, beta=1)
    assert (counts["launches"], counts["peak_bytes"], counts["downloads"]) == (1, 0, 0)
    assert_same(out, 3 * (a @ whole(40_000)))


@pytest.mark.parametrize("shape", [(16,), (16, 4)])
def test_out(shape):
    a, x = poisson(4), whole(shape)
    A, X = ga.to_device(a), ga.to_device(x)
    out = ga.to_device(np.full(shape, np.nan))
    assert_same(mm(A, X, out), a @ x)
    pending = out + 1
    mm(A, X, out, alpha=-1)
    assert_same(pending, a @ x + 1)
    assert_same(mm(A, out * 2, out, beta=1), -2 * (a @ (a @ x)) - a @ x)
    assert_same(mm(A, X, ga.ones(shape, "f4"), beta=2), (a @ x + 2).astype("f4"))
    assert_same(mm(A, X, ga.ones(shape), alpha=ga.asarray(2.0), beta=ga.asarray(1)), 2 * a @ x + 1)
    assert_same(mm(A, X * np.nan, ga.ones(shape), alpha=0, beta=3), np.full(shape, 3.0))
    assert_same(mm(A, X, alpha=1j), 1j * (a @ x))
    assert_same(mm(A, X, X, beta=1), a @ x + x)
    pinned = ga.to_device(x, memory="pinned")
    exported = np.asarray(memoryview(pinned))
    mm(A, ga.to_device(x), pinned)
    np.testing.assert_array_equal(exported, a @ x)


def test_mm_keeps_exact_dtypes():
    a, x = matrix(dtype="i8"), whole(9, "i8")
    A, X = ga.to_device(a), ga.to_device(x)
    assert_same(mm(A, X, ga.ones(7, "i8"), alpha=2**55 + 1, beta=3), (2**55 + 1) * (a @ x) + 3)
    assert_same(mm(A.astype(bool), X > 0), a.astype(bool) @ (x > 0))


def test_bad_products():
    A, x = ga.to_device(matrix()), ga.ones(9)
    A @ x
    for error, call in [
        (ValueError, lambda: A @ ga.ones(7)),
        (ValueError, lambda: x @ A),
        (ValueError, lambda: A @ A),
        (ValueError, lambda: A @ 2),
        (ValueError, lambda: A @ ga.ones((9, 2, 2))),
        (TypeError, lambda: A @ "x"),
        (ValueError, lambda: mm(A, x, op_a="H")),
        (ValueError, lambda: mm(A, x, beta=1)),
        (ValueError, lambda: mm(A, x, ga.ones(9))),
        (ValueError, lambda: mm(A, x, ga.broadcast_to(ga.ones(1), (7,)))),
        (TypeError, lambda: mm(A, x, ga.ones(7), alpha=1j)),
        (TypeError, lambda: mm(A, x, alpha=x)),
        (TypeError, lambda: mm(A, A.T)),
        (ga.TransferError, lambda: mm(A, x, np.ones(7))),
    ]:
        with pytest.raises(error):
            call()


def test_more_columns_than_one_call_takes():
    a = scipy.sparse.csr_array(np.array([[1, 2], [0, 3], [4, 0]], "f4"))
    agree_sparse(product, a, whole((2, 1_048_560 + 21), "f4"))


def test_long_and_empty_rows():
    a = scipy.sparse.vstack([np.ones((1, 50_000)), scipy.sparse.csr_array((3000, 50_000))] * 2)
    agree_sparse(product, a.tocsr(), whole(50_000))
    agree_sparse(product, a.tocsc(), whole((50_000, 3)))
    # Compared as it is stored: a dense copy would take 4 GB.
    grid = ga.to_device(poisson(150))
    assert ((grid @ grid).to_host() != poisson(150) @ poisson(150)).nnz == 0


@pytest.mark.parametrize("dtype", ["f8", "i8"])
def test_a_large_sparse_product_goes_by_halves(dtype, monkeypatch):
    monkeypatch.setattr(_products, "_PRODUCTS_AT_ONCE", 20)
    agree_sparse(product, untidy(dtype=dtype), untidy(dtype=dtype).T)


def test_a_sparse_product_past_32_bit_columns():
    a = ga.sparse.csr_array([[2.0, 3.0]])
    b = ga.sparse.csr_array(([5.0, 7.0], [2**40, 2**40], [0, 1, 2]))
    assert ((a @ b).indices.tolist(), (a @ b).data.tolist()) == ([2**40], [31.0])


def test_threads_share_a_matrix():
    a, x = poisson(30), whole(900)
    A, X, results = ga.to_device(a), ga.to_device(x), {}

    def work(k):
        results[k] = [A @ (X * k) for _ in range(20)]

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for k in range(4):
        assert_same(results[k], [a @ x * k] * 20)
