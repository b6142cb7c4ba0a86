import copy
import operator
import pickle

import numpy as np
import pytest
import scipy.sparse
from oracle import assert_same, counted, run_python, sample
from sparse_checks import FORMATS, agree_sparse, assert_same_sparse, matrix, untidy

import gpuarr as ga
from gpuarr import sparse
from gpuarr.sparse import _array

each_format = pytest.mark.parametrize("format", FORMATS)


def kind(package, format):
    return getattr(package, f"{format}_array")


def parts(a):
    return (a.data, *a.coords) if a.format == "coo" else (a.data, a.indices, a.indptr)


@pytest.mark.parametrize("format", [*FORMATS, "bsr", "dia", "dok", "lil"])
@pytest.mark.parametrize("flavour", ["array", "matrix"])
def test_from_scipy_and_back(format, flavour):
    a = getattr(scipy.sparse, f"{format}_{flavour}")(matrix(dtype="c16"))
    A = ga.to_device(a)
    name = f"{format if format in FORMATS else 'csr'}_{flavour}"
    assert type(A) is getattr(sparse, name)
    back = ga.to_host(A)
    assert type(back) is getattr(scipy.sparse, name)
    np.testing.assert_array_equal(back.toarray(), a.toarray(), strict=True)
    for other in FORMATS:
        assert_same(kind(sparse, other)(a).toarray(), a.toarray())


@each_format
@pytest.mark.parametrize("index_dtype", ["i4", "i8"])
def test_transfers_and_pickles_keep_the_entries(format, index_dtype):
    a = untidy(format, index_dtype=index_dtype)
    A = ga.to_device(a)
    moved = [A.to_device("cpu").to_device(A.device), ga.to_device(A, memory="pinned")]
    for B in [A, pickle.loads(pickle.dumps(A)), copy.deepcopy(A), copy.copy(A), A.T.T, *moved]:
        assert (B.format, B.shape, B.nnz, B.device) == (format, a.shape, a.nnz, A.device)
        assert_same(parts(B), parts(a))
    assert_same_sparse(pickle.loads(pickle.dumps(A.T)), a.T)
    assert not ga.may_share_memory(copy.deepcopy(A).data, A.data)
    with pytest.raises(pickle.UnpicklingError, match="upgrade"):
        _array.restore(2, format, A.shape, ())


@each_format
def test_constructors(format):
    a, b = untidy("coo"), untidy("csc" if format == "csc" else "csr")
    for arguments in [(), (a.shape,), (None, "f4")]:
        agree_sparse(
            lambda s, d, r, c, more=arguments: kind(s, format)((d, (r, c)), *more), *parts(a)
        )
        agree_sparse(lambda s, x, more=arguments: kind(s, format)(x, *more), a.toarray())
        agree_sparse(lambda s, x, more=arguments: kind(s, format)(x, *more), b)
        agree_sparse(lambda s, *p, more=arguments: kind(s, format)(p, *more), *parts(b))
    agree_sparse(lambda s: kind(s, format)((3, 4), dtype="i1"))
    agree_sparse(lambda s: kind(s, format)([[0, np.nan], [2, 0]]))
    agree_sparse(lambda s: kind(s, format)(([], ([], [])), shape=(2, 0)))
    agree_sparse(lambda s, x: kind(s, format)(x), np.array([0.0, 2, 0, 3]))
    agree_sparse(lambda s, x: kind(s, format)(x, shape=(2, 2)), np.eye(3))
    with pytest.raises(ValueError, match="float16"):
        kind(sparse, format)(np.eye(2, dtype="f2"))


@pytest.mark.parametrize("upload", [np.array, ga.array])
@pytest.mark.parametrize(
    ("indices", "indptr", "message"),
    [
        ([0, 1, 2], [1, 2, 3], "start with 0"),
        ([0, 1, 2], [0, 4, 3], "non-decreasing"),
        ([0, 1, 2], [0, -1, 3], "non-decreasing"),
        ([0, 1, 2], [0, 2, 4], "only 3 entries"),
        ([0, 1, 2], [0, 3], "must have 3"),
        ([0, 1, 2], [], "must have 3"),
        ([0, 1, 3], [0, 2, 3], "index 3"),
        ([0, 2**32, 2], [0, 2, 3], "index 4294967296"),
        ([0, -1, 2], [0, 2, 3], "negative"),
        ([0, 1], [0, 1, 2], "3 entries"),
        ([0, 1.5, 2], [0, 2, 3], "integers"),
        ([[0, 1, 2]], [0, 2, 3], "1 dimension"),
    ],
)
def test_malformed_parts(upload, indices, indptr, message):
    given = upload([1.0, 2, 3]), upload(indices), upload(indptr)
    with pytest.raises(ValueError, match=message):
        sparse.csr_array(given, shape=(2, 3))
    with pytest.raises(ValueError, match=message):
        sparse.csc_array(given, shape=(3, 2))


@each_format
def test_malformed_coordinates_and_spoilt_scipy_arrays(format):
    for row in ([0, 2], [0, -1], [0], np.array([0, 2**63], "u8")):
        with pytest.raises(ValueError, match=r"row|coordinates"):
            kind(sparse, format)(([1.0, 2], (row, [0, 1])), shape=(2, 2))
    a = matrix(format)
    parts(a)[1][0] = 99
    with pytest.raises(ValueError, match="99"):
        ga.to_device(a)


def test_indices_cannot_change_once_checked():
    data, indices, indptr = ga.ones(3), ga.arange(3), ga.array([0, 1, 2])
    A = sparse.csr_array((data, indices, indptr), shape=(2, 2))
    assert A.nnz == 2
    indices[...] = indptr[...] = 99
    data[...] = 5
    assert_same(A.toarray(), 5 * np.eye(2))
    for frozen in (A.indices, A.indptr, *A.tocoo().coords):
        with pytest.raises(ValueError, match="read-only"):
            frozen[...] = 99
    with pytest.raises(AttributeError):
        A.indices = indices
    with pytest.raises(ValueError, match="shape"):
        A.data = ga.ones(3)


def test_wide_indices_are_never_narrowed():
    far = 2**40
    A = sparse.coo_array(([1.0, 2, 4], ([far, 3, far], [far, 1, far])))
    A.sum_duplicates()
    assert_same(parts(A), (np.array([2.0, 5]), np.array([3, far]), np.array([1, far])))
    assert_same(A[far:, far - 1 :].toarray(), np.array([[0.0, 5]]))
    narrow = sparse.csr_array((np.ones(1), np.array([2**30], "i4"), np.array([0, 1], "i4")))
    assert narrow.indices.dtype == "i4"
    assert sparse.hstack([narrow, narrow]).indices.tolist() == [2**30, 2**31 + 1]
    assert sparse.kron(narrow, narrow).col.tolist() == [2**30 * (2**30 + 1) + 2**30]


@each_format
@pytest.mark.parametrize("dtype", ["?", "i1", "f8", "c8"])
def test_conversions(format, dtype):
    a = untidy(format, dtype)
    A = ga.to_device(a)
    for target in FORMATS:
        got = agree_sparse(lambda s, a, target=target: a.asformat(target), a)
        if target not in (format, "coo"):
            want = a.asformat(target, copy=True)
            want.sum_duplicates()
            assert_same(parts(got), parts(want))
    assert A.toarray().flags.f_contiguous == (format == "csc")
    out = ga.ones(a.shape, dtype)
    assert A.toarray(out=out) is out
    assert_same(out, a.toarray())
    for step in ["eliminate_zeros", *["sort_indices"] * (format != "coo"), "sum_duplicates"]:
        assert not A.has_canonical_format
        getattr(A, step)()
        getattr(a, step)()
        assert_same(parts(A)[1:], parts(a)[1:])
        assert_same_sparse(A, a)
    assert A.has_canonical_format


@each_format
def test_what_shares_its_data(format):
    A = ga.to_device(matrix(format))
    for B in (A.T, A.asformat(format), type(A)(A), A.conj(copy=False)):
        assert B.data is A.data
    others = [A.asformat(other, copy=True) for other in FORMATS]
    for B in (A.copy(), A.tocoo(copy=True), A[:], A + 0, A.astype("f8"), A.conj(), *others):
        B.data[...] = 0
    assert_same_sparse(A, matrix(format))


UNARY = [
    lambda a: a.T,
    lambda a: a.conj(),
    lambda a: -a,
    lambda a: abs(a),
    lambda a: a.real,
    lambda a: a.imag,
    lambda a: a**2,
    lambda a: a * 2,
    lambda a: 1.5j * a,
    lambda a: np.float64(2) * a,
    lambda a: a / np.float64(4),
    lambda a: 0 - a,
    lambda a: a + 1,
    lambda a: a + a,
    lambda a: a != 0,
    lambda a: a == 0,
    lambda a: a.astype("c16"),
    lambda a: a.reshape(3, -1).tocoo(),
    lambda a: a.reshape((21, 3), order="F").tocoo(),
    lambda a: a.reshape(5, 5),
    lambda a: (a.sum(), a.sum(0), a.sum(axis=-1), a.sum((0, 1)), a.sum(1, "c16"), np.sum(a)),
    lambda a: a.sum(2),
    lambda a: (a.mean(), a.mean(0), a.mean(1)),
    lambda a: (a.trace(), *(a.diagonal(k) for k in (0, 2, -3, 9, -20))),
]


@each_format
@pytest.mark.parametrize("dtype", ["i8", "f4", "c16"])
def test_operations_on_one_matrix(format, dtype):
    for a in (untidy(format, dtype), matrix(format, dtype, density=0)):
        for operation in UNARY:
            agree_sparse(lambda s, a, f=operation: f(a), a, ulps=8, scale=10)


@each_format
def test_functions_that_keep_zeros(format):
    names = "arcsinh arctan ceil deg2rad expm1 floor rad2deg rint sign sin sinh tan tanh trunc"
    a = untidy(format)
    agree_sparse(lambda s, a: tuple(getattr(a, name)() for name in names.split()), a, ulps=8)
    a = abs(a) / 1000
    agree_sparse(
        lambda s, a: (a.arcsin(), a.arctanh(), a.log1p(), a.sqrt(), round(a, 2)), a, ulps=8
    )


@each_format
@pytest.mark.parametrize("explicit", [False, True])
def test_extremes(format, explicit):
    def extremes(s, a, names=("max", "min")):
        axes = (None, *range(a.ndim))
        return tuple(getattr(a, name)(axis, explicit=explicit) for name in names for axis in axes)

    def places(s, a):
        finders = a.argmax, a.argmin
        along = tuple(f(axis, explicit=explicit) for f in finders for axis in (0, 1))
        return *along, *(int(f(explicit=explicit)) for f in finders)

    full = abs(matrix(format, density=2))
    for a in (untidy(format), matrix(format, "i8"), matrix(format, density=0.9), full, -full):
        a.sum_duplicates()
        agree_sparse(extremes, a)
        agree_sparse(places, a)
    agree_sparse(extremes, scipy.sparse.coo_array([-1.0, -2, 0, -1]))
    for a in (matrix(format, density=0), matrix(format, shape=(0, 3))):
        agree_sparse(lambda s, a: extremes(s, a, ["max"]), a)
        agree_sparse(lambda s, a: int(a.argmin(explicit=explicit)), a)
    a = matrix(format)
    a.data[::5] = np.nan
    agree_sparse(lambda s, a: extremes(s, a, ["max", "nanmin", "nanmax"]), a)
    agree_sparse(lambda s, a, out: a.max(0, out), a, np.zeros(9))
    with_zeros = -full
    with_zeros.data[::3] = 0
    for b in (a, untidy(format), with_zeros):
        agree_sparse(places, b)
        assert_same(ga.to_device(b).min(), b.toarray().min())


@each_format
def test_maximum_and_minimum(format):
    def body(s, a, b, x):
        return tuple(f(other) for f in (a.maximum, a.minimum) for other in (b, x, 0, 1.5, -1))

    agree_sparse(body, untidy(format), matrix(seed=1), sample("f8", (7, 9)), formats=False)


def test_matrices_of_two_shapes_are_unequal():
    A = ga.to_device(matrix())
    assert (A == A.T, A != A.T) == (False, True)


def test_bools_count():
    a = matrix(dtype="?")
    agree_sparse(lambda s, a, b: a - b, a, matrix(dtype="?", seed=1))
    agree_sparse(lambda s, a: (a.sum(), a.sum(0), a.mean(1), a + a, a * a, a * 2), a, ulps=4)
    A = ga.to_device(untidy())
    assert_same(A.count_nonzero(0), np.count_nonzero(untidy().toarray(), 0))
    agree_sparse(lambda s, a: a.nonzero(), untidy())
    agree_sparse(lambda s, a: a.nonzero(), matrix("csc"))


@each_format
@pytest.mark.parametrize("other", FORMATS)
def test_two_matrices(format, other):
    a, b = untidy(format), untidy(other, "f4", seed=1)
    for op in (operator.add, operator.sub, operator.mul, operator.ne, operator.lt):
        assert agree_sparse(lambda s, a, b, op=op: op(a, b), a, b).nnz == op(a, b).count_nonzero()
    agree_sparse(lambda s, a, b: (a >= b, a / b, (a - a).nnz), a, b)
    agree_sparse(lambda s, a, b: a + b.T, a, b)


@each_format
def test_dense_operands_and_broadcasting(format):
    a = untidy(format)
    for shape in [(7, 9), (9,), (7, 1), (1, 9), (3,)]:
        x = sample("u1", shape) + 1.0
        agree_sparse(lambda s, a, x: (a + x, x + a, a - x, x - a, a * x, x * a), a, x)
        agree_sparse(lambda s, a, x: a / x, a, x, ulps=8, scale=20)
    for shape in [(1, 9), (7, 1)]:
        line = matrix(format, "i8", shape, density=0.7)
        agree_sparse(lambda s, a, b, x: (a * b, b * a, b * x), a, line, a.toarray(), formats=False)
    infinite = scipy.sparse.csr_array([[np.inf, 0.0]]).asformat(format)
    agree_sparse(lambda s, a, b: a * b, infinite, scipy.sparse.csr_array([[0.0, 1.0]]))


def test_augmented_assignment():
    A = ga.to_device(matrix())
    same, transpose = A, A.T
    A *= 4
    A /= 2
    assert A is same
    assert_same_sparse(transpose, matrix().T * 2)
    A += A
    assert_same_sparse(A, matrix() * 4)


KEYS = np.s_[
    1:4, (...,), (slice(None), slice(2, 7)), (slice(1, 6, 2), slice(None, None, -3)), 5:2, -2:99,
    ::-1, 2, (..., -3), (3, slice(1, 5)), (slice(2, 3), 4), [4, 1, 1, -2], (slice(1, 5), [7, 2, 2]),
    ([1, 2], 3), ([1, 3, 3], [2, 2, 5]), ([[1], [4]], [2, 3]), np.arange(7) % 2 == 0, 7, (0, -10),
    [9], (1, 2, 3), [0.5], np.ix_([5, 0, 5], [8, 1]), np.eye(7, 9, 1, bool), np.eye(7, dtype=bool),
    (None, 2), (slice(1, 4), 3, None), (2, 3, None),
]  # fmt: skip


@each_format
def test_indexing(format):
    for a in (untidy(format), matrix(format), matrix(format, density=0)):
        A, dense = ga.to_device(a), a.toarray()
        for key in KEYS:
            try:
                want = dense[key]
            except IndexError:
                with pytest.raises(IndexError):
                    A[key]
                continue
            got = A[key]
            assert_same(got.toarray() if sparse.issparse(got) else got, want)
            if format != "coo":
                assert_same_sparse(got, a[key])
        assert_same(A[ga.array([2, 0])].toarray(), dense[[2, 0]])
        assert_same(A.tocsr()[A.tocsr() > 0], dense[dense > 0])
        assert_same([row.toarray() for row in A], list(dense))
        assert_same((A[2][1:5] * 2 + A[3][:4]).toarray(), dense[2, 1:5] * 2 + dense[3, :4])


def test_a_submatrix_by_index_lists_is_never_dense():
    A, every = sparse.eye_array(3000), np.arange(3000)
    with counted() as counts:
        assert A[np.ix_(every[::-1], every)].nnz == 3000
    assert counts["peak_bytes"] < 3000**2 / 10


@each_format
def test_the_scalar_guard(format):
    a = untidy(format)
    A = ga.to_device(a)
    for access in (lambda: A[1, 2], lambda: A[1][2], lambda: A.__setitem__((1, 2), 0)):
        with pytest.raises(ga.ScalarIndexingError, match="allow_scalar"):
            access()
    assert_same(A[ga.asarray(1), 2], a.toarray()[1, 2])
    with ga.allow_scalar():
        assert_same([A[-3, j] for j in range(9)], list(a.toarray()[-3]))


@each_format
@pytest.mark.parametrize("op", [operator.matmul, operator.add, operator.sub, operator.mul])
def test_the_transfer_guard(format, op):
    a = untidy(format, shape=(7, 7))
    A = ga.to_device(a)
    for host in (a, a.toarray()):
        for ours, theirs in [((A, host), (a, host)), ((host, A), (host, a))]:
            with pytest.raises(ga.TransferError, match="to_device"):
                op(*ours)
            with ga.transfers("auto"):
                assert_same_sparse(op(*ours), op(*theirs))


def test_dense_functions_refuse_sparse_operands():
    a, x = matrix(), ga.ones(9)
    for call in (lambda: ga.dot(a, x), lambda: ga.add(x, a), lambda: sparse.mm(a, x)):
        with pytest.raises(ga.TransferError, match="to_device"):
            call()
    for call in (lambda: ga.asarray(a), lambda: ga.exp(ga.to_device(a))):
        with pytest.raises(TypeError, match="toarray"):
            call()
    assert not sparse.issparse(a)
    assert ga.get_array_module(ga.to_device(a)) is ga


@each_format
def test_printing(format):
    with ga.transfers("strict"):
        for a in (matrix(format, "f4"), untidy(format), matrix(format, density=0)):
            A = ga.to_device(a)
            assert f"{A}".replace(f" on {A.device}", "") == str(a)
            assert f"{A!r}".replace(f" on {A.device}", "") == repr(a)


def test_only_counts_are_downloaded():
    A = ga.to_device(untidy(shape=(300, 300)))
    for work in (lambda: A + A.T, A.tocsc, lambda: A[::2, 1:], lambda: A @ A, A.diagonal):
        with ga.transfers("strict"), counted() as counts:
            work()
        assert counts["uploads"] == 0
        assert counts["downloads"] <= 8


@pytest.mark.parametrize("format", [None, *FORMATS])
def test_rules(format):
    for body in [
        lambda s: s.eye_array(3, format=format),
        lambda s: s.eye_array(3, 5, k=-1, dtype="i8", format=format),
        lambda s: s.eye_array(0, format=format),
        lambda s: s.eye_array(2, k=5, format=format),
        lambda s: s.diags_array([1.0, 0, 3], offsets=1, format=format),
        lambda s: s.diags_array(
            [1, -2, 1], offsets=[-1, 0, 2], shape=(4, 5), format=format, dtype=None
        ),
        lambda s: s.diags_array([[1j, 2, 3], [4, 5]], offsets=[0, -1], format=format),
        lambda s: s.diags_array([[1.0, 2, 3], [4, 5]], offsets=[0], format=format),
        lambda s: s.diags_array([1.0, 2], shape=(4, 4), format=format),
        lambda s: s.diags_array([1.0, 2], offsets=[0, 0], shape=(4, 4), format=format),
    ]:
        agree_sparse(body, formats=format is not None)
    assert sparse.diags_array(ga.arange(3)).dtype == "f8"


@each_format
@pytest.mark.parametrize("other", FORMATS)
def test_joining(format, other):
    a, b = untidy(format), matrix(other, "f4")
    agree_sparse(lambda s, a, b: (s.hstack([a, b]), s.vstack([a, b, a])), a, b)
    agree_sparse(lambda s, a, b: s.vstack([a, b[:0], b], "csc", "c16"), a, b.tocsr())
    agree_sparse(lambda s, a, b: s.hstack([a, b.T]), a, b)
    agree_sparse(lambda s, a, b: s.kron(a, b, format), a, b, ulps=8, scale=50)
    agree_sparse(lambda s, a, x: (s.kron(a, x * 0, "coo"), s.hstack([a, x])), a, np.ones((7, 2)))


@pytest.mark.parametrize("density", [0, 0.2, 0.7, 1])
def test_random_array(density):
    A = sparse.random_array((60, 50), density=density, rng=1)
    dense = A.toarray().to_host()
    assert (A.format, A.dtype) == ("coo", "f8")
    assert A.nnz == np.count_nonzero(dense) == round(3000 * density)
    assert dense.min() >= 0
    assert dense.max() < 1
    # Five standard deviations, for each quarter.
    quarters = (dense != 0).reshape(2, 30, 2, 25).sum((1, 3))
    assert (abs(quarters - 750 * density) <= 5 * (750 * density * (1 - density)) ** 0.5).all()
    assert_same(sparse.random_array((60, 50), density=density, rng=1).toarray(), dense)


def test_random_array_options():
    rng = np.random.default_rng(0)
    A = sparse.random_array((9, 9), density=0.2, format="csc", dtype="c16", rng=rng)
    assert (A.format, A.dtype, A.nnz, bool((A.data.imag > 0).all())) == ("csc", "c16", 16, True)
    huge = sparse.random_array(
        (2**40, 2**40), density=2.0**-76, data_sampler=lambda size: ga.ones(size)
    )
    assert (huge.nnz, float(huge.sum()), huge.row.dtype) == (16, 16, "i8")
    with pytest.raises(ValueError, match="density"):
        sparse.random_array((2, 2), density=2)


def test_dense_work_imports_nothing_sparse():
    program = (
        "import sys, gpuarr as ga; ga.to_host(ga.to_device(range(3)) + [1, 2, 3]);"
        "assert not {'scipy', 'gpuarr.sparse'} & set(sys.modules);"
        "ga.sparse.linalg; assert 'scipy' not in sys.modules"
    )
    result = run_python("-c", program)
    assert result.returncode == 0, result.stderr
