"""Sparse matrices on a device, with the interface of scipy.sparse's arrays and matrices."""

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.sparse import _transfers as _transfers
from gpuarr.sparse import linalg
from gpuarr.sparse._array import coo_array, csc_array, csr_array
from gpuarr.sparse._assembly import issparse
from gpuarr.sparse._blocks import block_array, block_diag, bmat, find, kronsum, tril, triu
from gpuarr.sparse._construct import diags_array, eye_array, hstack, kron, random_array, vstack
from gpuarr.sparse._files import load_npz, save_npz
from gpuarr.sparse._matrix import coo_matrix, csc_matrix, csr_matrix, isspmatrix
from gpuarr.sparse._older import diags, eye, identity, random
from gpuarr.sparse._products import mm

__all__ = [
    "block_array",
    "block_diag",
    "bmat",
    "coo_array",
    "coo_matrix",
    "csc_array",
    "csc_matrix",
    "csr_array",
    "csr_matrix",
    "diags",
    "diags_array",
    "eye",
    "eye_array",
    "find",
    "hstack",
    "identity",
    "issparse",
    "isspmatrix",
    "kron",
    "kronsum",
    "linalg",
    "load_npz",
    "mm",
    "random",
    "random_array",
    "save_npz",
    "tril",
    "triu",
    "vstack",
]

_explain_missing_names(globals())
