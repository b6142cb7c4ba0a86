"""One test body runs on scipy.sparse and on gpuarr.sparse."""

import warnings

import numpy as np
import scipy.sparse
from oracle import assert_same, sample

import gpuarr as ga

FORMATS = ["csr", "csc", "coo"]
INEXACT = [np.dtype(name) for name in ("f4", "f8", "c8", "c16")]


def matrix(format="csr", dtype="f8", shape=(7, 9), seed=0, density=0.35):
    keep = np.random.default_rng(seed + 100).random(shape) < density
    return scipy.sparse.coo_array(sample(dtype, shape, seed) * keep).asformat(format)


def untidy(format="csr", dtype="f8", shape=(7, 9), seed=0, index_dtype="i4"):
    """Unsorted, with duplicates, explicit zeros and empty lines. Its sums are exact."""
    rng, count = np.random.default_rng(seed), shape[0] * shape[1] + 5
    data = sample("i8", count, seed)
    data = (data + 1j * data[::-1] if np.dtype(dtype).kind == "c" else data).astype(dtype)
    data[::4] = 0
    row, col = (rng.integers(1, n - 1, count).astype(index_dtype) for n in shape)
    if format == "coo":
        return scipy.sparse.coo_array((data, (row, col)), shape)
    lines, indices = (row, col) if format == "csr" else (col, row)
    indptr = np.searchsorted(np.sort(lines), np.arange(shape[format == "csc"] + 1))
    kind = getattr(scipy.sparse, f"{format}_array")
    return kind((data, indices, indptr.astype(index_dtype)), shape)


def poisson(side, dtype="f8"):
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.csr_array(scipy.sparse.kronsum(line, line), dtype=dtype)


def assert_same_sparse(got, want, *, formats=True, **closeness):
    if not scipy.sparse.issparse(want):
        assert_same(got, want, **closeness)
        return
    assert ga.sparse.issparse(got), f"a {type(got).__name__} came back"
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    assert got.format == want.format or not formats
    assert_same(got.toarray(), want.toarray(), **closeness)
    # It is valid, and knows what it is.
    host = got.to_host()
    if got.format != "coo":
        host.check_format()
        assert got.has_canonical_format == host.has_canonical_format


def agree_sparse(body, *operands, **closeness):
    """body(sparse, *operands) on both. Where SciPy raises, gpuarr must raise the same kind."""
    ours = [ga.to_device(x) for x in operands]
    try:
        with warnings.catch_warnings(action="ignore"):
            want = body(scipy.sparse, *(x.copy() for x in operands))
    except (TypeError, ValueError, IndexError, NotImplementedError) as error:
        try:
            body(ga.sparse, *ours)
        except type(error):
            return None
        raise AssertionError(f"SciPy raised {error!r}, and gpuarr did not") from None
    got = body(ga.sparse, *ours)
    for mine, theirs in zip(got, want, strict=True) if type(want) is tuple else [(got, want)]:
        assert_same_sparse(mine, theirs, **closeness)
    return got
