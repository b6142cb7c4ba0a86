"""cupyx.scipy.linalg: those of gpuarr.linalg's functions that have SciPy's signatures."""

from gpuarr.linalg import (
    block_diag,
    cho_solve,
    circulant,
    expm,
    lu_factor,
    lu_solve,
    solve_triangular,
    toeplitz,
)

__all__ = [
    "block_diag",
    "cho_solve",
    "circulant",
    "expm",
    "lu_factor",
    "lu_solve",
    "solve_triangular",
    "toeplitz",
]
