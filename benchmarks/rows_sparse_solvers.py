"""sparse.linalg on the 2-D Poisson matrix, in float64. Each row's name is what it times."""

import functools
import importlib
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.row import Row, uniform
from benchmarks.rows_sparse import PACKAGES, poisson, upload


def solver_row(expression: str, side: int, matrix: Callable[[int], Any] = poisson) -> Row:
    """The expression has the matrix A, a vector b and a block X, and gives one array."""

    def inputs(shrink: int) -> list[Any]:
        a = matrix(max(side // shrink, 8))
        return [a, uniform(a.shape[0], 4).astype(np.float64) - 1]

    @functools.cache
    def function(library: str) -> Any:
        names = vars(importlib.import_module(f"{PACKAGES[library]}.linalg"))
        return eval(f"lambda A, b, X: {expression}", dict(names))

    def body(xp: Any, a: Any, block: Any) -> Any:
        # The iterations are stopped early, so that each library takes as many steps.
        with warnings.catch_warnings(action="ignore"):
            return function(xp.library)(a, block[:, 0].copy(), block.copy())

    name = f"`{expression}`, {side}² rows"
    return Row(name, 1, inputs, body, {"jax": None, "torch": None}, upload, tolerance=1e-3)


def triangle(side: int) -> Any:
    return sparse.tril(poisson(side), format="csr")


def graded(side: int) -> Any:
    """Its largest singular values stand apart."""
    return poisson(side) + sparse.diags_array(100 / np.arange(1, side**2 + 1), format="csr")


ROWS = [
    solver_row("spsolve_triangular(A, b)", 512, triangle),
    solver_row("spsolve_triangular(A, X)", 512, triangle),
    # A new matrix, whose analysis is not kept yet.
    solver_row("spsolve_triangular(type(A)((A.data, A.indices, A.indptr)), b)", 512, triangle),
    solver_row("minres(A, b, maxiter=50)[0]", 512),
    solver_row("lsmr(A, b, maxiter=50)[0]", 512),
    solver_row("lobpcg(A, X, tol=1e-12, maxiter=10)[0].max()", 512, graded),
    solver_row("svds(A, 4, return_singular_vectors=False).max()", 512, graded),
    solver_row("spsolve(A, b)", 64),
]
