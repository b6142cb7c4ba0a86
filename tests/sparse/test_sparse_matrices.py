"""csr_matrix and its kin, and NumPy's functions on sparse arrays."""

import copy
import io
import operator
import pickle
import warnings

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from oracle import assert_same, sample
from sparse_checks import FORMATS, matrix, poisson

import gpuarr as ga


def host_matrix(format="csr", dtype="f8", shape=(6, 6), seed=0):
    return getattr(scipy.sparse, f"{format}_matrix")(matrix(format, dtype, shape, seed))


def assert_same_kind(got, want):
    if scipy.sparse.issparse(want):
        assert ga.sparse.isspmatrix(got) == scipy.sparse.isspmatrix(want)
        assert got.format == want.format or want.format not in FORMATS
        got, want = got.toarray(), want.toarray()
    assert np.shape(got) == np.shape(want)
    assert hasattr(got, "A1") == isinstance(want, np.matrix)
    np.testing.assert_allclose(ga.to_host(got), np.asarray(want), rtol=1e-12)


def check(expression, **hosts):
    with warnings.catch_warnings(action="ignore"):
        want = eval(expression, {"np": np, "sparse": scipy.sparse, **copy.deepcopy(hosts)})
    ours = {name: ga.to_device(host) for name, host in hosts.items()}
    assert_same_kind(eval(expression, {"np": np, "sparse": ga.sparse, **ours}), want)


# fmt: off
EXPRESSIONS = [
    "A * B", "A * R", "R * A", "A * v", "v * A", "A * D", "D * A", "A * D[:, :1]", "A * 2", "2 * A",
    "np.float64(2) * A", "A @ B", "A @ v", "v @ A", "A @ R", "R @ A", "A.dot(B)", "A.dot(2)",
    "A ** 0", "A ** 1", "A ** 2", "A ** 5", "A.power(2)", "A.multiply(B)", "A.multiply(D)",
    "A + B", "A + R", "R + A", "A - B", "A + D", "D - A", "0 + A", "A / 2", "-A", "abs(A)",
    "round(A)", "A > B", "A != 0", "A.maximum(B)", "A.T", "A.T * A", "A.getH()", "A.conj()",
    "A.real", "A.imag", "A.copy()", "A.astype('f4')", "A.asfptype()", "A.tocsr()", "A.tocsc()",
    "A.tocoo()", "A.reshape(4, 9)", "A.reshape(6, 6)", "A.todense()", "A.sin()", "A.diagonal()",
    "A.sum()", "A.sum(0)", "A.sum(1)", "A.sum(-1)", "A.mean(0)", "A.mean(1)", "np.sum(A, axis=1)",
    "A.max()", "A.max(0)", "A.min(1)", "A.argmax(0)", "A.argmin(1)", "A.count_nonzero(0)",
    "A.getnnz()", "A.getnnz(0)", "A.getnnz(1)", "A.getrow(2)", "A.getcol(-1)", "A.trace()",
    "sparse.vstack([A, B])", "sparse.hstack([A, B])", "sparse.hstack([A, R])",
    "sparse.kron(A, B, 'csr')", "sparse.kron(A, R, 'csr')", "sparse.csr_array(A)",
    "sparse.csc_matrix(R)", "sparse.csr_matrix(v)", "sparse.coo_matrix(D)",
    "sparse.csr_matrix((2, 3))", "np.abs(A)", "np.square(A)", "np.multiply(A, B)",
    "np.multiply(R, R)", "np.add(A, B)", "np.negative(A)",
]
# fmt: on


@pytest.mark.parametrize("format", FORMATS)
def test_operators_and_methods_give_scipy_s_values_and_kinds(format, subtests):
    hosts = {"A": host_matrix(format), "B": host_matrix(format, seed=1)}
    hosts |= {"R": matrix(format, shape=(6, 6), seed=2)}
    hosts |= {"v": sample("f8", 6), "D": sample("f8", (6, 6))}
    for expression in EXPRESSIONS:
        with subtests.test(expression):
            check(expression, **hosts)


# fmt: off
DENSE_EXPRESSIONS = [
    "M * M", "M * D", "D * M", "M * 2", "2 * M", "M * v[:, None]", "v * M", "M * A", "A * M",
    "M @ v", "M @ R", "R @ M", "A @ M", "M + A", "A - M", "M ** 3", "M + D", "D - M", "-M",
    "1 / (1 + M)", "M > 0", "M == M", "np.exp(M)", "np.multiply(M, M)", "np.add(D, M)", "M.A",
    "M.A1", "M.getA1()", "M.T * M", "M.H", "(M + D).I", "M[1]", "M[:, 2]", "M[1:3]", "M[M > 0]",
    "M[[0, 2], 1]", "M.ravel()", "M.reshape(4, 9)", "M.astype('f4')", "M.diagonal()", "M.sum()",
    "M.sum(0)", "M.mean(axis=1)", "M.argmax(1)", "M.max(-1)", "M.std(0, ddof=1)", "np.sum(M, 1)",
    "np.ravel(A.sum(1))", "np.asarray(A.sum(0))", "list(M)[2]", "A.sum(1) * A.sum(0)",
    "A.sum(0) * A.sum(1)", "A.multiply(A.sum(1))", "sparse.csr_matrix(M)", "A > D", "A.maximum(D)",
    "sparse.diags_array(A.sum(1).A1)", "np.linalg.norm(M)", "np.allclose(M, A.toarray())",
]
# fmt: on


def test_dense_results_act_as_numpy_s_matrix(subtests):
    hosts = {"A": host_matrix(), "R": matrix(shape=(6, 6), seed=2)}
    hosts |= {"v": sample("f8", 6), "D": sample("f8", (6, 6))}
    for expression in DENSE_EXPRESSIONS:
        with subtests.test(expression):
            check(f"(lambda M: {expression})(A.todense())", **hosts)


@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_a_dense_matrix_changes_in_place():
    def body(a):
        m = alias = a.todense()
        m += 1
        m *= m
        m **= 2
        m[:, 0] = a.sum(1)
        m[1] = a.sum(0)
        m[m > 1e3] = 0
        a.sum(1, out=m[:, 2])
        assert m is alias
        return m

    assert_same_kind(body(ga.to_device(host_matrix())), body(host_matrix()))


def test_a_dense_matrix_is_an_array_to_gpuarr_s_functions():
    host = host_matrix().todense()
    m = ga.to_device(host_matrix()).todense()
    assert ga.asarray(m) is m.A and ga.get_array_module(m) is ga
    assert_same(ga.vstack([m, m]), np.vstack([host.A, host.A]))
    assert_same(ga.ravel(m), host.A1)
    assert_same_kind(ga.sqrt(abs(m)), np.sqrt(abs(host)))
    for same in (copy.copy(m), copy.deepcopy(m), pickle.loads(pickle.dumps(m))):
        assert_same_kind(same, host)
        assert not ga.shares_memory(same.A, m.A)
    assert type(m.to_host()) is np.matrix and repr(m) == repr(host)
    with pytest.raises(ga.TransferError):
        m + host


@pytest.mark.parametrize("make", [matrix, host_matrix])
@pytest.mark.parametrize("update", [operator.iadd, operator.isub, operator.imul])
def test_updating_an_array_by_a_sparse_one_rebinds_it(update, make):
    sparse, host = make(shape=(6, 6)), sample("f8", (6, 6))
    x = ga.to_device(host)
    assert_same_kind(update(x, ga.to_device(sparse)), update(host, sparse))
    assert_same(x, host)


@pytest.mark.parametrize("format", ["csr", "csc"])
def test_indexing_keeps_two_dimensions(format, subtests):
    keys = ["2", "-1, :", ":, 3", "..., 3", "1:4", "1:4, ::2", "[0, 2]", ":, [1, 1]", "2, [0, 4]"]
    keys += ["[0, 4], 2", "[0, 1], [2, 3]", "np.ix_([0, 1], [2, 3])", "A > 0", "2, 3", "2, 1:3"]
    for key in keys:
        with subtests.test(key), ga.allow_scalar():
            check(f"A[{key}]", A=host_matrix(format, shape=(5, 7)))
    check("list(A)[1]", A=host_matrix(format))


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("format", [*FORMATS, "dia", "lil"])
def test_transfers_copies_and_pickles_keep_the_kind(format, kind):
    host = getattr(scipy.sparse, f"{format}_{kind}")(matrix())
    name = f"{format if format in FORMATS else 'csr'}_{kind}"
    a = ga.to_device(host)
    pickled = pickle.loads(pickle.dumps(a))
    for made in (a, ga.to_device(a), copy.copy(a), copy.deepcopy(a), pickled):
        assert type(made) is getattr(ga.sparse, name)
        assert type(ga.to_host(made)) is getattr(scipy.sparse, name)
        assert_same(made.toarray(), host.toarray())
    assert f"sparse {kind}" in repr(a)


def test_a_matrix_changes_in_place():
    a = alias = ga.sparse.csr_matrix([[1.0, 2], [3, 4]])
    a *= 2
    a.data[:1] = 0
    a.eliminate_zeros()
    assert a is alias is a.tocsr() and a.nnz == 3
    a *= a
    assert a.toarray().tolist() == [[24, 32], [48, 88]]


def test_what_a_matrix_refuses():
    a = ga.to_device(host_matrix(shape=(2, 3)))
    for error, call in [
        (TypeError, lambda: a**2),
        (ValueError, lambda: (a * a.T) ** 0.5),
        (ValueError, lambda: (a * a.T) ** -1),
        (ValueError, lambda: a * a),
        (ValueError, lambda: a.reshape(6)),
        (ValueError, lambda: ga.sparse.csr_matrix((3,))),
        (ga.ScalarIndexingError, lambda: a[0, 0]),
        (ga.TransferError, lambda: np.ones(2) * a),
        (ga.TransferError, lambda: host_matrix(shape=(2, 2)) * a),
    ]:
        with pytest.raises(error):
            call()


@pytest.mark.parametrize("operation", [operator.mul, operator.add, operator.sub, operator.matmul])
def test_scipy_s_left_operand_decides_what_an_operator_means(operation):
    kinds = [host_matrix(), matrix(shape=(6, 6), seed=1)]
    for left in [*kinds, sample("f8", (6, 6))]:
        for right in kinds:
            with ga.transfers("auto"):
                assert_same_kind(operation(left, ga.to_device(right)), operation(left, right))


def test_solvers_and_norms_take_matrices():
    host = scipy.sparse.csr_matrix(poisson(4))
    a, b = ga.to_device(host), ga.ones(16)
    x, info = ga.sparse.linalg.cg(a, b, rtol=1e-12)
    assert info == 0 and ga.allclose(a * x, b) and ga.allclose(ga.sparse.mm(a, x), b)
    assert_same(ga.sparse.linalg.norm(a, 1, axis=0), abs(host.toarray()).sum(0))


@pytest.mark.parametrize("make", [matrix, host_matrix])
def test_ufuncs_that_keep_zeros(make):
    host = abs(make()) / 100
    a = ga.to_device(host)
    names = "abs sqrt cbrt sin tanh arcsinh expm1 log1p sign ceil rint conj radians isnan negative"
    for name in names.split():
        ufunc = getattr(np, name)
        for got in (ufunc(a), getattr(ga, name)(a)):
            assert type(got) is type(a)
            ga.testing.assert_allclose(got.toarray(), ufunc(host.toarray()), rtol=1e-14)
    for call in (np.exp, ga.cos, np.add.reduce, lambda a: np.sqrt(a, dtype="f4"), lambda a: 1 / a):
        with pytest.raises(TypeError):
            call(a)


@pytest.mark.parametrize("make", [matrix, host_matrix])
def test_numpy_does_not_wrap_a_sparse_array_as_one_object(make):
    a = ga.to_device(make())
    for call in (np.asarray, np.array, lambda a: np.save(io.BytesIO(), a)):
        with pytest.raises(TypeError, match="to_host"):
            call(a)
    for constructor in (scipy.sparse.csr_array, scipy.sparse.coo_matrix):
        with pytest.raises((TypeError, ValueError)) as caught:
            constructor(a)
        assert "to_host" in str(caught.value.__cause__ or caught.value)
    with pytest.raises(TypeError, match="to_host"):
        scipy.io.savemat(io.BytesIO(), {"a": a})
    assert np.array([a, a], dtype=object)[1] is a


@pytest.mark.parametrize("width", [3, 2**31 + 1])
def test_a_matrix_narrows_the_indices_that_it_is_given(width):
    values, at, starts = np.array([1.0, 2.0]), np.array([1, 0]), np.arange(3)
    for parts in ((values, (at, at)), (values, at, starts)):
        got, want = (module.csr_matrix(parts, (2, width)) for module in (ga.sparse, scipy.sparse))
        assert_same(got.indices, want.indices)
        assert_same(got.indptr, want.indptr)
