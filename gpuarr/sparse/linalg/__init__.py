"""Solvers, eigenvalues and norms, with the interface of scipy.sparse.linalg."""

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.sparse.linalg._direct import MatrixRankWarning, factorized, spsolve, spsolve_triangular
from gpuarr.sparse.linalg._eigen import ArpackNoConvergence, eigsh
from gpuarr.sparse.linalg._lanczos import ArpackError
from gpuarr.sparse.linalg._least_squares import lsmr, lsqr
from gpuarr.sparse.linalg._lobpcg import lobpcg
from gpuarr.sparse.linalg._minres import minres
from gpuarr.sparse.linalg._norm import norm
from gpuarr.sparse.linalg._operator import LinearOperator, aslinearoperator
from gpuarr.sparse.linalg._solvers import bicgstab, cg, gmres
from gpuarr.sparse.linalg._svds import svds

__all__ = [
    "ArpackError",
    "ArpackNoConvergence",
    "LinearOperator",
    "MatrixRankWarning",
    "aslinearoperator",
    "bicgstab",
    "cg",
    "eigsh",
    "factorized",
    "gmres",
    "lobpcg",
    "lsmr",
    "lsqr",
    "minres",
    "norm",
    "spsolve",
    "spsolve_triangular",
    "svds",
]

_explain_missing_names(globals())
