"""Least squares by bidiagonalisation: LSQR (Paige, Saunders) and LSMR (Fong, Saunders)."""

import math
from typing import Any

import numpy as np

from gpuarr._array._creation import zeros, zeros_like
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
    "the limit on steps was reached",
)


def _normalised(x: ndarray) -> tuple[ndarray, ndarray]:
    evaluate(x)
    norm = sqrt(real_inner(x, x))
    return unit(x, norm), norm


class _Bidiagonal:
    """Golub and Kahan's vectors u and v, from the residual of the first guess x."""

    def __init__(self, function: str, A: Any, b: Any, x0: Any) -> None:
        A = as_operator(function, A, b)
        rows, columns = self.shape = A.shape
        b = dense_operand(function, b, A.A if isinstance(A, Matrix) else 0)
        if b.size != rows or sum(n != 1 for n in b.shape) > 1:
            raise ValueError(f"{function}: shapes of A {A.shape} and b {b.shape} do not fit")
        x = zeros(columns, device=b) if x0 is None else dense_operand(function, x0, b).copy()
        if x.shape != (columns,):
            raise ValueError(f"{function}: shapes of A {A.shape} and x0 {x.shape} do not fit")
        dtype = working_dtype(A.dtype, b.dtype, None if x0 is None else x.dtype)
        self.product, self.adjoint_product = (
            vector_map(A, dtype),
            vector_map(A, dtype, adjoint=True),
        )
        b, self.x = b.reshape(rows).astype(dtype, copy=False), x
        self.u, u_norm = _normalised(b if x0 is None else b - self.product(x.astype(dtype)))
        self.v, v_norm = _normalised(self.adjoint_product(self.u))
        self.norms = download(u_norm, v_norm)
        self.b_norm = self.norms[0] if x0 is None else length(b) or self.norms[0]

    def step(self, *also: ndarray) -> tuple[Any, ...]:
        """The next v, the norms that u and v had, and the numbers `also`, in one wait."""
        self.u, u_norm = _normalised(self.product(self.v) - self.norms[1] * self.u)
        self.v, v_norm = _normalised(self.adjoint_product(self.u) - u_norm * self.v)
        numbers = download(u_norm, v_norm, *also)
        self.norms = numbers[:2]
        return self.v, *numbers


def _reason(*norms: float, limits: tuple[float, float, float], at_last: bool) -> int:
    """Why to stop, as a place in _REASONS, or 0."""
    residual, normal_residual, a_norm, condition, x_norm, b_norm = norms
    atol, btol, conlim = limits
    misfit, growth = residual / b_norm, a_norm * x_norm / b_norm
    slope, conditioning = normal_residual / (a_norm * residual + _EPS), 1 / (condition + _EPS)
    stops = (
        misfit <= btol + atol * growth,
        slope <= atol,
        conlim > 0 and conditioning <= 1 / conlim,
        1 + misfit / (1 + growth) <= 1,
        1 + slope <= 1,
        1 + conditioning <= 1,
        at_last,
    )
    return next((number for number, stop in enumerate(stops, 1) if stop), 0)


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
    walk = _Bidiagonal("lsqr", A, b, x0)
    (rows, columns), x, b_norm = walk.shape, walk.x, walk.b_norm
    v, (beta, alpha), variance = walk.v, walk.norms, zeros(columns, device=x)
    iter_lim, damp = 2 * columns if iter_lim is None else iter_lim, max(float(damp), 0.0)
    w, pivot, target, solution_norm = v, alpha, beta, _SolutionNorm()
    reason = steps = 0
    plain_residual = residual = beta
    normal_residual = alpha * beta
    a_norm = condition = x_norm = inverse_squared = damped_away = 0.0
    if show:
        print(f"lsqr: {rows} x {columns}, damp {damp:g}\n{'step':>6}  residual   norm(A)   cond(A)")
    while normal_residual != 0 and not reason and steps < iter_lim:
        steps += 1
        alpha_before = alpha
        v, beta, alpha, w_squared = walk.step(real_inner(w, w))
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

        norms = residual, normal_residual, a_norm, condition, x_norm, b_norm
        reason = _reason(*norms, limits=(atol, btol, conlim), at_last=steps >= iter_lim)
    if show:
        print(f"lsqr stopped after {steps} steps: {_REASONS[reason]}")
    estimates = plain_residual, residual, a_norm, condition, normal_residual, x_norm
    return x, reason, steps, *estimates, variance


class _ResidualNorm:
    """The norm of LSMR's residual, from one more factorisation of its bidiagonal matrix."""

    def __init__(self, beta: float) -> None:
        self.rest, self.damped_away, self.pivot = beta, 0.0, 1.0
        self.carried = self.beside = self.solved = self.step_before = 0.0

    def update(
        self, turns: tuple[float, ...], beside: float, diagonal: float, step: float
    ) -> float:
        """`turns` has the cosine and sine of the damping's rotation, and of the one after it."""
        c_damp, s_damp, c, s = turns
        self.damped_away = math.hypot(self.damped_away, s_damp * self.rest)
        entering, self.rest = c * c_damp * self.rest, -s * c_damp * self.rest
        c, s, settled = rotation(self.pivot, beside)
        self.solved = (self.step_before - self.beside * self.solved) / settled
        self.beside, self.pivot, self.step_before = s * diagonal, c * diagonal, step
        self.carried = c * entering - s * self.carried
        gap = self.carried - (step - self.beside * self.solved) / self.pivot
        return math.hypot(self.damped_away, gap, self.rest)


def lsmr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    maxiter: int | None = None,
    show: bool = False,
    x0: Any = None,
) -> tuple[Any, ...]:
    """As lsqr, but norm(A^H r) falls at each step, so it is safer to stop early.

    Gives SciPy's (x, istop, itn, normr, normar, norma, conda, normx), of which x is on the device.
    """
    walk = _Bidiagonal("lsmr", A, b, x0)
    x, (residual, alpha) = walk.x.astype(working_dtype(walk.x.dtype, walk.v.dtype)), walk.norms
    maxiter = min(walk.shape) if maxiter is None else maxiter
    h, direction, residual_norm = walk.v, zeros_like(x), _ResidualNorm(residual)
    pivot, target, a_norm = alpha, alpha * residual, alpha
    diagonal = second_diagonal = c_second = condition = 1.0
    s_second = largest = x_norm = 0.0
    reason, steps, smallest = 0, 0, math.inf
    while target != 0 and not reason and steps < maxiter:
        steps += 1
        a_norm = math.hypot(a_norm, alpha) if steps > 1 else a_norm
        v, beta, alpha = walk.step()
        a_norm, before = math.hypot(a_norm, beta), diagonal * second_diagonal
        # One rotation removes the damping, the next makes the matrix upper bidiagonal, and the
        # third does so again for its transpose.
        c_damp, s_damp, pivot = rotation(pivot, damp)
        c, s, diagonal = rotation(pivot, beta)
        beside, pivot = s * alpha, c * alpha
        second_beside, open_diagonal = s_second * diagonal, c_second * diagonal
        largest = max(largest, abs(second_diagonal))
        smallest = min(smallest, abs(second_diagonal)) if steps > 1 else smallest
        c_second, s_second, second_diagonal = rotation(open_diagonal, beside)
        step, target = c_second * target, -s_second * target

        direction = h - (second_beside * diagonal / before) * direction
        x, h = x + (step / (diagonal * second_diagonal)) * direction, v - (beside / diagonal) * h
        evaluate(x, h, direction)

        turns, x_norm = (c_damp, s_damp, c, s), length(x)
        residual = residual_norm.update(turns, second_beside, second_diagonal, step)
        condition = max(largest, abs(open_diagonal)) / min(smallest, abs(open_diagonal))
        if show:
            print(f"lsmr: step {steps}, residual {residual:.2e}, cond(A) {condition:.2e}")
        norms = residual, abs(target), a_norm, condition, x_norm, walk.b_norm
        reason = _reason(*norms, limits=(atol, btol, conlim), at_last=steps >= maxiter)
    if show:
        print(f"lsmr stopped after {steps} steps: {_REASONS[reason]}")
    return x, reason, steps, residual, abs(target), a_norm, condition, x_norm
