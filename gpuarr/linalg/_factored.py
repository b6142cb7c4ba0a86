"""SciPy's solvers for triangular and factorised matrices.

Their overwrite_a and overwrite_b only permit overwriting, which never happens here.
"""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuarr._array._transfer import asarray, operands, to_host
from gpuarr._core import as_array, ndarray, request_any
from gpuarr._math._ufuncs import isfinite, logical_and
from gpuarr._runtime._typing import ArrayLike
from gpuarr.linalg import _lapack
from gpuarr.linalg._lapack import ADJOINT, TRANSPOSE, UNIT_DIAGONAL, UPPER
from gpuarr.linalg._stacks import (
    any_set,
    as_columns,
    c_ordered,
    failure,
    main_diagonal,
    matrices,
    poisoned,
    shaped_as,
    square_matrices,
)

_OPERATIONS = {0: 0, "N": 0, 1: TRANSPOSE, "T": TRANSPOSE, 2: ADJOINT, "C": ADJOINT}


def _operation(function: str, trans: Any) -> int:
    if trans not in _OPERATIONS:
        raise ValueError(f"{function}: trans is 0 or 'N', 1 or 'T', or 2 or 'C', not {trans!r}")
    return _OPERATIONS[trans]


def _working_dtype(*arrays: ndarray) -> np.dtype[Any]:
    """SciPy's rule: single precision if it holds every operand exactly."""
    return np.result_type(np.float32, *(x.dtype for x in arrays))


@contextlib.contextmanager
def _requiring_finite(function: str, *arrays: ndarray, check: bool) -> Iterator[None]:
    """Raises after the block, so that its work runs while the host waits for the answer."""
    failed = check and request_any(
        ~functools.reduce(logical_and, (isfinite(x).all() for x in arrays))
    )
    yield
    if failed:
        raise ValueError(f"{function}: array must not contain infs or NaNs")


def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: Any = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> ndarray:
    """Solve with a triangle of `a`, its transpose (trans="T") or its adjoint (trans="C")."""
    name = "solve_triangular"
    a, b = operands(name, a, b)
    columns = as_columns(name, square_matrices(name, a), b)
    flags = _operation(name, trans) | UPPER * (not lower) | UNIT_DIAGONAL * bool(unit_diagonal)
    zeros = main_diagonal(a) == 0
    is_singular = not unit_diagonal and request_any(zeros)
    with _requiring_finite(name, a, b, check=check_finite):
        x = shaped_as(b, _lapack.trsm(a, columns, _working_dtype(a, b), flags))
    if is_singular and x.size:
        raise failure(name, "Singular matrix, with a zero on its diagonal", zeros.any(-1))
    return x


def lu_factor(
    a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[ndarray, ndarray]:
    """L and U in one matrix, and the row that each row was exchanged with."""
    a = matrices("lu_factor", a)
    with _requiring_finite("lu_factor", a, check=check_finite):
        lu, pivots, info = _lapack.getrf(a, _working_dtype(a))
    if not check_finite:
        # cuSOLVER's LU can drop a NaN.
        lu = poisoned(a, lu)
    if any_set(info):
        problem = failure("lu_factor", "Singular matrix, so U has a zero on its diagonal", info)
        warnings.warn(str(problem), RuntimeWarning, stacklevel=2)
    return lu, c_ordered(pivots - 1, np.int32)


def _row_numbers(piv: Any, lu: ndarray) -> ndarray:
    """Checked pivots, counted from 1."""
    on_device = isinstance(piv, ndarray)
    pivots = as_array(piv, "lu_solve", lu) if on_device else asarray(piv, device=lu.device)
    if pivots.shape != lu.shape[:-1] or (pivots.size and pivots.dtype.kind not in "iu"):
        raise ValueError(
            f"lu_solve: the pivots must be integers of shape {lu.shape[:-1]}, "
            f"not {pivots.dtype} of shape {pivots.shape}"
        )
    if any_set((pivots < 0) | (pivots >= lu.shape[-1])):
        raise ValueError(f"lu_solve: a pivot is not one of the {lu.shape[-1]} rows")
    return pivots.astype(np.int64) + 1


def lu_solve(
    lu_and_piv: tuple[Any, Any],
    b: ArrayLike,
    trans: Any = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> ndarray:
    """Solve with what lu_factor gave: a @ x == b, or with a^T (trans=1) or a^H (trans=2)."""
    lu, piv = lu_and_piv
    lu, b = operands("lu_solve", lu, b)
    columns = as_columns("lu_solve", square_matrices("lu_solve", lu), b)
    flags = _operation("lu_solve", trans)
    pivots = _row_numbers(piv, lu)
    with _requiring_finite("lu_solve", b, check=check_finite):
        return shaped_as(b, _lapack.getrs(lu, pivots, columns, _working_dtype(lu, b), flags))


def _is_lower(lower: Any) -> bool:
    """For a stack, SciPy's cho_factor repeats its flag for each matrix."""
    flags = np.asarray(to_host(lower), bool)
    if flags.any() and not flags.all():
        raise ValueError("cho_solve: the factors of a stack must be all lower or all upper")
    return bool(flags.any())


def cho_solve(
    c_and_lower: tuple[Any, Any], b: ArrayLike, overwrite_b: bool = False, check_finite: bool = True
) -> ndarray:
    """Solve a @ x == b, given Cholesky's factor of `a` and whether that is the lower one."""
    factor, lower = c_and_lower
    factor, b = operands("cho_solve", factor, b)
    x = as_columns("cho_solve", square_matrices("cho_solve", factor), b)
    dtype = _working_dtype(factor, b)
    flipped = ADJOINT if factor.dtype.kind == "c" else TRANSPOSE
    steps = (0, flipped) if _is_lower(lower) else (UPPER | flipped, UPPER)
    with _requiring_finite("cho_solve", factor, b, check=check_finite):
        for flags in steps:
            x = _lapack.trsm(factor, x, dtype, flags)
    return shaped_as(b, x)
