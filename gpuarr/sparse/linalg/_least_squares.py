"""LSQR: Paige and Saunders' least squares by Golub-Kahan bidiagonalisation."""

import math
from typing import Any

import numpy as np

from gpuarr._array._creation import zeros
from gpuarr._core import evaluate, ndarray
from gpuarr._math._ufuncs import sqrt
from gpuarr.sparse.linalg._operator import Matrix, as_operator, dense_operand, vector_map
from gpuarr.sparse.linalg._vectors import (
    download,
    length,
    real_inner,
    rotation,
    unit,
    working_dtype,
)

_EPS = float(np.finfo(float).eps)
_REASONS = (
    "the first guess is the solution",
    "A x = b holds within atol and btol",
    "x is a least-squares solution within atol",
    "the condition number has passed conlim",
    "A x = b holds to rounding",
    "x is a least-squares solution to rounding",
    "the condition number is too large for this precision",
    "iter_lim was reached",
)


def _normalised(x: ndarray) -> tuple[ndarray, ndarray]:
    evaluate(x)
    norm = sqrt(real_inner(x, x))
    return unit(x, norm), norm


class _SolutionNorm:
    """The norm of the correction to x, from the bidiagonal matrix turned lower triangular."""

    def __init__(self) -> None:
        self.c, self.s, self.last, self.settled = 1.0, 0.0, 0.0, 0.0

    def update(self, diagonal: float, beside: float, target: float) -> float:
        remainder, pivot = target - self.s * diagonal * self.last, self.c * diagonal
        estimate = math.sqrt(self.settled + (remainder / pivot) ** 2)
        self.c, self.s, pivot = rotation(pivot, beside)
        self.last = remainder / pivot
        self.settled += self.last**2
        return estimate


def lsqr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: Any = None,
) -> tuple[Any, ...]:
    """Minimise norm(A x - b)**2 + damp**2 * norm(x - x0)**2.

    Gives SciPy's (x, istop, itn, r1norm, r2norm, anorm, acond, arnorm, xnorm, var), of which x and
    var are on the device. As there, they have double precision unless x0 has less.
    """
    A = as_operator("lsqr", A, b)
    rows, columns = A.shape
    b = dense_operand("lsqr", b, A.A if isinstance(A, Matrix) else 0)
    if b.size != rows or sum(n != 1 for n in b.shape) > 1:
        raise ValueError(f"lsqr: shapes of A {A.shape} and b {b.shape} do not fit")
    x = zeros(columns, device=b) if x0 is None else dense_operand("lsqr", x0, b).copy()
    if x.shape != (columns,):
        raise ValueError(f"lsqr: shapes of A {A.shape} and x0 {x.shape} do not fit")
    dtype = working_dtype(A.dtype, b.dtype, None if x0 is None else x.dtype)
    product, adjoint_product = vector_map(A, dtype), vector_map(A, dtype, adjoint=True)
    b, variance = b.reshape(rows).astype(dtype, copy=False), zeros(columns, device=b)
    iter_lim, damp = 2 * columns if iter_lim is None else iter_lim, max(float(damp), 0.0)

    u, u_norm = _normalised(b if x0 is None else b - product(x.astype(dtype)))
    v, v_norm = _normalised(adjoint_product(u))
    beta, alpha = download(u_norm, v_norm)
    b_norm = beta if x0 is None else length(b) or beta
    w, pivot, target, solution_norm = v, alpha, beta, _SolutionNorm()
    reason = steps = 0
    plain_residual = residual = beta
    normal_residual = alpha * beta
    a_norm = condition = x_norm = inverse_squared = damped_away = 0.0
    if show:
        print(f"lsqr: {rows} x {columns}, damp {damp:g}\n{'step':>6}  residual   norm(A)   cond(A)")
    while normal_residual != 0 and not reason and steps < iter_lim:
        steps += 1
        u, u_norm = _normalised(product(v) - alpha * u)
        v, v_norm = _normalised(adjoint_product(u) - u_norm * v)
        alpha_before = alpha
        beta, alpha, w_squared = download(u_norm, v_norm, real_inner(w, w))
        if beta > 0:
            a_norm = math.hypot(a_norm, alpha_before, beta, damp)

        c, s, pivot = rotation(pivot, damp)
        damped_away, target = math.hypot(damped_away, s * target), c * target
        c, s, diagonal = rotation(pivot, beta)
        beside, pivot = s * alpha, -c * alpha
        solved, target = c * target, s * target
        if calc_var:
            variance = variance + (w / diagonal) ** 2
        x, w = x + (solved / diagonal) * w, v - (beside / diagonal) * w
        evaluate(x, w, variance)

        inverse_squared += w_squared / diagonal**2
        condition = a_norm * math.sqrt(inverse_squared)
        x_norm = solution_norm.update(diagonal, beside, solved)
        residual, normal_residual = math.hypot(target, damped_away), alpha * abs(s * solved)
        squared = residual**2 - damp**2 * solution_norm.settled
        plain_residual = math.copysign(math.sqrt(abs(squared)), squared)
        if show:
            print(f"{steps:6} {plain_residual:9.2e} {a_norm:9.2e} {condition:9.2e}")

        misfit, growth = residual / b_norm, a_norm * x_norm / b_norm
        slope, conditioning = normal_residual / (a_norm * residual + _EPS), 1 / (condition + _EPS)
        stops = (
            misfit <= btol + atol * growth,
            slope <= atol,
            conlim > 0 and conditioning <= 1 / conlim,
            1 + misfit / (1 + growth) <= 1,
            1 + slope <= 1,
            1 + conditioning <= 1,
            steps >= iter_lim,
        )
        reason = next((number for number, stop in enumerate(stops, 1) if stop), 0)
    if show:
        print(f"lsqr stopped after {steps} steps: {_REASONS[reason]}")
    norms = plain_residual, residual, a_norm, condition, normal_residual, x_norm
    return x, reason, steps, *norms, variance
