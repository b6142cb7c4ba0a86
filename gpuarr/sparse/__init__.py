"""Sparse matrices on a device, with the interface of scipy.sparse's arrays and matrices."""

from gpuarr.sparse import _transfers as _transfers
from gpuarr.sparse import linalg
from gpuarr.sparse._array import coo_array, csc_array, csr_array
from gpuarr.sparse._assembly import issparse
from gpuarr.sparse._construct import diags_array, eye_array, hstack, kron, random_array, vstack
from gpuarr.sparse._matrix import coo_matrix, csc_matrix, csr_matrix, isspmatrix
from gpuarr.sparse._products import mm

__all__ = [
    "coo_array",
    "coo_matrix",
    "csc_array",
    "csc_matrix",
    "csr_array",
    "csr_matrix",
    "diags_array",
    "eye_array",
    "hstack",
    "issparse",
    "isspmatrix",
    "kron",
    "linalg",
    "mm",
    "random_array",
    "vstack",
]
