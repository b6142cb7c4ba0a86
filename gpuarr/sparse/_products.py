"""Matrix products. Each becomes one of a canonical csr pattern, which is kept for the next.

Floats and complex numbers go to the device's library. Integers and bools, which cuSPARSE lacks,
are gathered, multiplied and scattered, which is exact.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._array._creation import counting, zeros
from gpuarr._array._lookup import fetch
from gpuarr._array._transfer import deliver
from gpuarr._core import OutOfMemoryError, empty, ndarray
from gpuarr._runtime._registry import hook
from gpuarr.sparse import _arithmetic, _inputs
from gpuarr.sparse._assembly import assemble, from_entries, issparse
from gpuarr.sparse._pattern import (
    INT32,
    DType,
    Pattern,
    accumulate,
    expand_runs,
    gather,
    index_dtype,
    offsets_of,
    wide,
)
from gpuarr.sparse._stacking import stacked

if TYPE_CHECKING:
    from gpuarr.sparse._array import SparseArray

# Sparse @ sparse needs room for each product of two entries. Past this many, it goes by halves.
_PRODUCTS_AT_ONCE = 1 << 27
# cuSPARSE's sparse @ sparse gets only 32-bit indices, which a plan has below this.
_NARROW_LIMIT = 1 << 30


@hook
def cpu_csr_multiply(a: Any, x: NDArray[Any], y: NDArray[Any], alpha: Any, beta: Any) -> Any:
    with np.errstate(all="ignore"):
        product = _scipy_matrix(a) @ x
        if alpha != 1:
            product *= alpha
        if beta != 0:
            product += beta * y
    return np.ascontiguousarray(product, y.dtype)


@hook
def cpu_csr_multiply_csr(a: Any, b: Any) -> tuple[NDArray[Any], ...]:
    c = _scipy_matrix(a) @ _scipy_matrix(b)
    return np.ascontiguousarray(c.indptr, INT32), np.ascontiguousarray(c.indices, INT32), c.data


def _scipy_matrix(arguments: Any) -> Any:
    try:
        from scipy.sparse import csr_array
    except ImportError:
        raise ImportError("sparse products on the cpu device need: pip install scipy") from None
    return csr_array(*arguments)


def _common_dtype(*operands: Any) -> DType:
    dtype = np.result_type(*(getattr(x, "dtype", x) for x in operands))
    return np.dtype(np.float32) if dtype == np.float16 else dtype


def by_rows(a: SparseArray, dtype: DType) -> SparseArray:
    """A canonical csr matrix. Duplicates are added after the cast, as SciPy's products do."""
    way = a._pattern.regrouped(a._transposed, True, keep=True)
    values = way.apply(a._data.astype(dtype, copy=False))
    return assemble(way.pattern.shape, way.pattern, False, values)


def _times_dense(a: SparseArray, x: ndarray, dtype: DType) -> ndarray:
    """a @ x, for a matrix and a vector or matrix that fit."""
    shape = a.shape[0], *x.shape[1:]
    if a.nnz == 0 or x.size == 0:
        return zeros(shape, dtype, device=x)
    if dtype.kind in "fc":
        a = by_rows(a, dtype)
        return _core.sparse_multiply(a._pattern.plan(dtype), a._data, x)
    x, result = x.astype(dtype), zeros(shape, dtype, device=x)
    rows, columns = a._coordinates()
    values = a._data.astype(dtype, copy=False)
    sources, targets = wide(columns) * x.strides[0], wide(rows) * result.strides[0]
    if x.ndim == 2:
        across = counting(x.shape[1], x)
        values, sources = values[:, None], sources[:, None] + across * x.strides[1]
        targets = targets[:, None] + across * result.strides[1]
    return accumulate(result, targets, values * fetch(x, sources))


def _expanded(a: SparseArray, b: SparseArray, offsets: ndarray, total: int) -> SparseArray:
    """Lists every product of two entries, and adds those that meet."""
    rows, inner = a._coordinates()
    left, right = expand_runs(gather(b._pattern.rows, inner), offsets, total)
    return from_entries(
        (a.shape[0], b.shape[1]),
        gather(rows, left),
        gather(b._pattern.columns, right),
        gather(a.data, left) * gather(b.data, right),
        a._pattern.dtype,
        b._pattern.dtype,
    ).tocsr()


def _library_product(a: SparseArray, b: SparseArray) -> SparseArray:
    arguments = []
    for x in (a, b):
        narrow = x._pattern.narrowed()
        arguments += [narrow.plan(x.dtype), x.data]
    indptr, indices, values = _core.sparse_multiply_sparse(*arguments)
    shape, width = (a.shape[0], b.shape[1]), index_dtype(a._pattern.dtype, b._pattern.dtype)
    pattern = Pattern(shape, indptr, indices, width, compressed=True)
    return assemble(shape, pattern, False, values)


def _csr_times_csr(a: SparseArray, b: SparseArray) -> SparseArray:
    inner, indptr = wide(a._pattern.columns), b._pattern.rows
    offsets = offsets_of(gather(indptr, inner + 1) - gather(indptr, inner))
    total = offsets.item(-1)
    if total <= _PRODUCTS_AT_ONCE or a.shape[0] == 1:
        narrow = max(total, a.nnz, b.nnz, *a.shape, *b.shape) < _NARROW_LIMIT
        try:
            if total and narrow and a.dtype.kind in "fc":
                return _library_product(a, b)._without_zeros()
            return _expanded(a, b, offsets, total)._without_zeros()
        except OutOfMemoryError:
            if a.shape[0] == 1 or total == 0:
                raise
    del offsets
    half = a.shape[0] // 2
    return stacked([_csr_times_csr(a[:half], b), _csr_times_csr(a[half:], b)], None)


def _times_sparse(a: SparseArray, b: SparseArray) -> Any:
    if b.ndim == 1:
        product = _times_sparse(a._as_matrix(), b._as_matrix().T)
        return product.sum(dtype=product.dtype) if a.ndim == 1 else product._as_vector().tocoo()
    if a.ndim == 1:
        return _times_sparse(a._as_matrix(), b)._as_vector().asformat(a.format)
    dtype = _common_dtype(a, b)
    if a.format == "csc":
        return _csr_times_csr(by_rows(b.T, dtype), by_rows(a.T, dtype)).T
    return _csr_times_csr(by_rows(a, dtype), by_rows(b, dtype))


def _check_shapes(function: str, a: Any, b: Any) -> None:
    if _arithmetic.is_scalar(a) or _arithmetic.is_scalar(b):
        raise ValueError(f"{function}: an operand is a scalar. Use * for scalars")
    if a.ndim > 2 or b.ndim > 2 or a.shape[-1] != b.shape[0]:
        raise ValueError(
            f"{function}: dimension mismatch between shapes {a.shape} and {b.shape}. A sparse "
            "product takes vectors and matrices whose inner lengths agree"
        )


def _product(a: SparseArray, b: Any) -> Any:
    if issparse(b):
        return _times_sparse(a, b)
    product = _times_dense(a._as_matrix(), b, _common_dtype(a, b))
    return product if a.ndim == 2 else product.sum(0, product.dtype)


def matmul(a: SparseArray, b: Any) -> Any:
    if type(b) is ndarray and not a._transposed and b.dtype is a._data.dtype:
        # An inner loop's product, which costs little more than the library's call.
        plan = a._pattern.plans.get(b.dtype)
        if plan and b.shape == a._shape[1:] != () and b._device_number == a._data._device_number:
            return _core.sparse_multiply(plan, a._data, b)
    if not _arithmetic.is_operand(b):
        return NotImplemented
    a, b = _arithmetic.operands("matmul", a, b)
    _check_shapes("matmul", a, b)
    return _product(a, b)


def reflected_matmul(b: SparseArray, a: Any) -> Any:
    if not _arithmetic.is_operand(a):
        return NotImplemented
    a, b = _arithmetic.operands("matmul", a, b)
    _check_shapes("matmul", a, b)
    if issparse(a):
        return _product(a, b)
    product = _product(b.T, a.T)
    return product.T if product.ndim == 2 else product


def _operated(name: str, op: str, x: Any) -> Any:
    if op not in ("N", "T", "C"):
        raise ValueError(f"mm: {name} is 'N', 'T' or 'C', not {op!r}")
    if op == "C" and x.dtype.kind == "c":
        x = x.conj()
    return x if op == "N" else x.T


def _equals(factor: Any, number: int) -> bool:
    """Whether a factor on the host is that number. One on the device is not asked."""
    return not isinstance(factor, ndarray) and factor == number


def mm(
    A: Any,
    X: Any,
    out: ndarray | None = None,
    *,
    alpha: Any = 1,
    beta: Any = 0,
    op_a: str = "N",
    op_b: str = "N",
) -> ndarray:
    """alpha * op(A) @ op(X) + beta * out, for a sparse matrix A and a dense vector or matrix X.

    The result is stored in `out` if that is given. An op is "N" (none), "T" (transpose) or "C"
    (conjugate transpose). As in BLAS, a term whose factor is 0 is not read.
    """
    if not (_arithmetic.is_scalar(alpha) and _arithmetic.is_scalar(beta)):
        raise TypeError("mm: alpha and beta must be scalars")
    A, X, alpha, beta = _arithmetic.operands("mm", A, X, alpha, beta)
    if not (issparse(A) and A.ndim == 2 and isinstance(X, ndarray)):
        raise TypeError(
            f"mm takes a sparse matrix and a dense array, not {type(A).__name__} and "
            f"{type(X).__name__}. Use @ for other products"
        )
    A, X = _operated("op_a", op_a, A), _operated("op_b", op_b, X)
    _check_shapes("mm", A, X)
    # The defaults promote nothing, so that a product of bools stays one.
    factors = [f for f in (alpha, beta) if not (type(f) is int and f in (0, 1))]
    dtype, shape = _common_dtype(A, X, *factors), (A.shape[0], *X.shape[1:])
    if out is None and not _equals(beta, 0):
        raise ValueError("mm: beta multiplies out, so it needs an out")
    if out is not None:
        _core.check_output("mm", out)
        _inputs.device_of("mm", A, out)
        if out.shape != shape:
            raise ValueError(f"mm: out has shape {out.shape}, but the result has shape {shape}")
        if not np.can_cast(dtype, out.dtype, "same_kind"):
            raise TypeError(f"mm: cannot store a result of {dtype} in an out of {out.dtype}")

    on_host = not (isinstance(alpha, ndarray) or isinstance(beta, ndarray))
    if on_host and alpha != 0 and dtype.kind in "fc" and A.nnz and X.size:
        target = empty(shape, dtype, device=X) if out is None else out
        if target.dtype == dtype:
            A = by_rows(A, dtype)
            return _core.sparse_multiply(A._pattern.plan(dtype), A._data, X, target, alpha, beta)
    result = zeros(shape, dtype, device=X) if _equals(alpha, 0) else _times_dense(A, X, dtype)
    if not (_equals(alpha, 0) or _equals(alpha, 1)):
        result = alpha * result
    if not _equals(beta, 0):
        result = result + (out if _equals(beta, 1) else beta * out)
    return deliver("mm", result, out)
