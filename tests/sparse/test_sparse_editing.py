"""Assignment, triangles, blocks, the older constructors and files."""

import numpy as np
import pytest
import scipy.sparse
from oracle import assert_same, counted, sample
from sparse_checks import FORMATS, agree_sparse, assert_same_sparse, matrix, untidy

import gpuarr as ga

MASK = np.arange(7) % 3 == 0
ASSIGNMENTS = [
    (np.s_[2, 3], 5),
    (np.s_[-1, :], sample("f8", 9)),
    (np.s_[:, 4], sample("f8", 7)),
    (np.s_[:, 4], sample("f8", (7, 1))),
    (np.s_[1:6:2, ::-3], sample("f8", (3, 3))),
    (np.s_[1:3, 2:5], sample("f8", 3)),
    (np.s_[2:2], 1),
    (np.s_[[0, 3, 0, -1], [1, 1, 1, 8]], np.array([1.0, 2, 3, 4])),
    (np.s_[[5, 1, 5], 2:4], sample("f8", (3, 2))),
    (np.ix_([4, 0], [8, 2, 3]), 2.5),
    (np.s_[MASK, :], 0),
    (np.s_[..., 1], -1),
    (sample("f8", (7, 9)) > 0, 7),
    (np.s_[1:5, 2:8], matrix("csc", shape=(4, 6), seed=3)),
    (np.s_[[6, 2], ::-1], matrix("coo", shape=(2, 9), seed=4)),
    (np.s_[[2, 2], :], matrix("csr", shape=(2, 9), seed=4)),
    (np.s_[3], matrix("csr", shape=(1, 9), seed=5)),
    (np.s_[3:5], matrix("csr", shape=(1, 9), seed=5)),
]


def uploaded(x):
    return ga.to_device(x) if hasattr(x, "shape") else x


@pytest.mark.parametrize("make", [matrix, untidy])
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("key", "value"), ASSIGNMENTS)
def test_assignment(key, value, format, make):
    host = make(format)
    A, want = ga.to_device(host), host.toarray()
    with ga.allow_scalar():
        A[key] = uploaded(value)
    dense = value.toarray() if scipy.sparse.issparse(value) else value
    want[key] = np.reshape(dense, want[key].shape) if np.size(dense) == want[key].size else dense
    assert A.format == format
    assert_same(A.toarray(), want)
    assert_same(A @ ga.ones(9), want.sum(1), ulps=16, scale=10)
    assert_same(ga.to_device(A.to_host()).toarray(), want)


def test_assignment_to_a_vector_a_matrix_and_an_empty_array():
    v, M = ga.sparse.csr_array(ga.arange(4)), ga.sparse.csr_matrix((2, 2))
    v[:2], M[[0, 1], [1, 0]] = 9.5, ga.asarray([1, 2])
    assert (v.toarray().tolist(), M.toarray().tolist()) == ([9, 9, 2, 3], [[0, 1], [2, 0]])
    assert isinstance(M, ga.sparse.csr_matrix)


def test_stored_places_are_written_in_place_and_zeros_add_none():
    A = ga.sparse.eye_array(10**5)
    transpose, indices = A.T, A.indices
    A[[1, 2], [1, 2]] = 4
    A[2:50_000] = 0
    assert A.indices is indices
    assert transpose.diagonal()[:3].tolist() == [1, 4, 0]


def test_a_block_may_be_the_array_itself():
    host = matrix(shape=(6, 6))
    A = ga.to_device(host)
    A[::-1, :] = A.T
    assert_same(A.toarray(), host.toarray().T[::-1])


@pytest.mark.parametrize(
    ("key", "value", "error"),
    [
        (np.s_[1, 2], 1, ga.ScalarIndexingError),
        (np.s_[[7], [0]], 1, IndexError),
        (np.s_[[1, 2], [0, 1, 2]], 1, IndexError),
        (np.s_[0], np.ones(9), ga.TransferError),
        (np.s_[0], lambda: ga.ones(4), ValueError),
        (np.s_[:2], lambda: ga.sparse.eye_array(3), ValueError),
    ],
)
def test_a_refused_assignment_changes_nothing(key, value, error):
    A = ga.to_device(matrix())
    with pytest.raises(error):
        A[key] = value() if callable(value) else value
    assert_same_sparse(A, matrix())


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("k", [0, 3, -5, 9, -7])
@pytest.mark.parametrize("shape", [(), 1, 20])
def test_setdiag(format, k, shape):
    def body(sparse, A, values):
        A.setdiag(values, k)
        return A.toarray()

    agree_sparse(body, untidy(format), np.asarray(sample("f8", shape)))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize(
    "body",
    [
        lambda s, A, d: s.triu(A),
        lambda s, A, d: s.triu(A, 2, "csr"),
        lambda s, A, d: s.tril(A, -1, format="csc"),
        lambda s, A, d: s.tril(d, 1),
        lambda s, A, d: s.find(A),
        lambda s, A, d: s.block_array([[A, None], [d, A]]),
        lambda s, A, d: s.block_array([[A, A], [A, A]], dtype="c8"),
        lambda s, A, d: s.block_array([[A, A.T]]),
        lambda s, A, d: s.block_array([A, A]),
        lambda s, A, d: s.bmat([[None, A.T], [A, None]], "csr"),
        lambda s, A, d: s.block_diag([A, d, A.T]),
        lambda s, A, d: s.block_diag((A, 3, d[:1]), "csc"),
        lambda s, A, d: s.kronsum(A.tocsr()[:, :7], A.tocsr()[:2, :2]),
        lambda s, A, d: s.kronsum(A, A),
        lambda s, A, d: s.diags([d[0], d[1, :8]], [0, -1], format="csc"),
        lambda s, A, d: s.eye(3, 5, 1, "f4", "coo"),
        lambda s, A, d: s.identity(4, format="csr"),
    ],
)
def test_functions(body, kind, format):
    def with_kind(sparse, A, dense):
        result = body(sparse, A, dense)
        kinds.append(sparse.isspmatrix(result))
        return result

    kinds = []
    A = getattr(scipy.sparse, f"{format}_{kind}")(untidy(format))
    agree_sparse(with_kind, A, sample("f8", (7, 9)))
    assert len(set(kinds)) <= 1


def test_matrix_transpose():
    assert_same_sparse(ga.to_device(matrix()).mT, matrix().T)
    with pytest.raises(ValueError, match="2 dimensions"):
        _ = ga.sparse.coo_array(ga.ones(3)).mT


def test_random_matrix():
    M = ga.sparse.random(20, 30, 0.1, "csr", rng=0, data_rvs=ga.ones)
    assert (type(M), M.shape, M.nnz, float(M.sum())) == (ga.sparse.csr_matrix, (20, 30), 60, 60)


@pytest.mark.parametrize("name", ["csr_array", "csc_matrix", "coo_array", "dia_array"])
def test_files_are_scipys(name, tmp_path):
    host = getattr(scipy.sparse, name)(matrix(dtype="c8"))
    scipy.sparse.save_npz(tmp_path / "theirs", host)
    with counted() as counts:
        A = ga.sparse.load_npz(tmp_path / "theirs.npz")
    assert counts["uploads"] == 3
    ga.sparse.save_npz(tmp_path / "ours", A, compressed=False)
    back = scipy.sparse.load_npz(tmp_path / "ours.npz")
    assert type(back).__name__ == type(A).__name__ == name.replace("dia", "csr")
    assert_same_sparse(A, back)
    assert_same(A.toarray(), host.toarray())


def test_a_failed_save_keeps_the_old_file(tmp_path):
    ga.sparse.save_npz(tmp_path / "a.npz", ga.to_device(matrix()))
    with pytest.raises(AttributeError):
        ga.sparse.save_npz(tmp_path / "a.npz", ga.ones(3))
    assert_same_sparse(ga.sparse.load_npz(tmp_path / "a.npz"), matrix())
