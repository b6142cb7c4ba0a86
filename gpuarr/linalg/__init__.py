"""numpy.linalg on the device, and some of scipy.linalg."""

from numpy.linalg import LinAlgError

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.linalg import _cpu
from gpuarr.linalg._eigen import eig, eigh, eigvals, eigvalsh
from gpuarr.linalg._exponential import expm
from gpuarr.linalg._factor import cholesky, det, qr, slogdet
from gpuarr.linalg._factored import cho_solve, lu_factor, lu_solve, solve_triangular
from gpuarr.linalg._norms import cond, matrix_norm, norm, vector_norm
from gpuarr.linalg._products import (
    cross,
    diagonal,
    matmul,
    matrix_power,
    matrix_transpose,
    multi_dot,
    outer,
    tensordot,
    trace,
    vecdot,
)
from gpuarr.linalg._solve import inv, solve, tensorinv, tensorsolve
from gpuarr.linalg._structured import block_diag, circulant, toeplitz
from gpuarr.linalg._svd import lstsq, matrix_rank, pinv, svd, svdvals

# fmt: off
__all__ = [
    "LinAlgError", "block_diag", "cho_solve", "cholesky", "circulant", "cond", "cross", "det",
    "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "expm", "inv", "lstsq", "lu_factor",
    "lu_solve", "matmul", "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose",
    "multi_dot", "norm", "outer", "pinv", "qr", "slogdet", "solve", "solve_triangular", "svd",
    "svdvals", "tensordot", "tensorinv", "tensorsolve", "toeplitz", "trace", "vecdot",
    "vector_norm",
]
# fmt: on

_explain_missing_names(globals())
