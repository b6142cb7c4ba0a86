"""The names of cupyx.scipy.sparse that gpuarr.sparse lacks, and its matrices' dense results."""

from typing import Any

from gpuarr._array._creation import arange
from gpuarr._array._transfer import asarray
from gpuarr._array._views import broadcast_to
from gpuarr._core import ndarray
from gpuarr._manipulation._stacking import atleast_2d
from gpuarr._runtime._registry import attribute
from gpuarr.sparse import _dense, coo_matrix, csr_matrix, isspmatrix
from gpuarr.sparse import random as rand
from gpuarr.sparse._matrix import SparseMatrix as spmatrix

__all__ = [
    "dia_matrix",
    "isspmatrix_coo",
    "isspmatrix_csc",
    "isspmatrix_csr",
    "rand",
    "spdiags",
    "spmatrix",
]


def _as_plain_row(x: Any) -> Any:
    return x[None] if isinstance(x, ndarray) and x.ndim == 1 else x


# CuPy has no np.matrix: todense() and sum(axis) give arrays, for which `*` is elementwise.
_dense.as_dense_matrix = _as_plain_row
attribute("A", spmatrix.toarray, owner=spmatrix)
attribute("H", spmatrix.getH, owner=spmatrix)


def spdiags(data: Any, diags: Any, m: int, n: int, format: str | None = None) -> Any:
    """An m-by-n matrix with data[k, j] in column j of diagonal diags[k]. By default it is csr."""
    data, offsets = atleast_2d(asarray(data))[:, :n], asarray(diags).reshape(-1, 1)
    if len(offsets) != len(data):
        raise ValueError(f"there are {len(data)} diagonals, but {len(offsets)} offsets")
    columns = broadcast_to(arange(data.shape[1], device=data.device), data.shape)
    rows = columns - offsets
    inside = (rows >= 0) & (rows < m) & (data != 0)
    entries = data[inside], (rows[inside], columns[inside])
    return coo_matrix(entries, shape=(m, n)).asformat(format or "csr")


def dia_matrix(arg1: Any, shape: Any = None, dtype: Any = None, copy: bool = False) -> Any:
    """The csr_matrix for (data, offsets), or for another matrix. gpuarr has no diagonal format."""
    if isinstance(arg1, tuple) and hasattr(arg1[0], "__len__"):
        if shape is None:
            raise ValueError("a matrix of diagonals needs its shape")
        arg1 = spdiags(arg1[0], arg1[1], *shape)
    return csr_matrix(arg1, shape=shape, dtype=dtype, copy=copy)


def isspmatrix_coo(x: Any) -> bool:
    """Whether it is a coo_matrix."""
    return isspmatrix(x) and x.format == "coo"


def isspmatrix_csc(x: Any) -> bool:
    """Whether it is a csc_matrix."""
    return isspmatrix(x) and x.format == "csc"


def isspmatrix_csr(x: Any) -> bool:
    """Whether it is a csr_matrix."""
    return isspmatrix(x) and x.format == "csr"
