"""Krylov methods for square systems."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpuarr._array._creation import ones, zeros_like
from gpuarr._array._joining import concatenate
from gpuarr._array._transfer import asarray
from gpuarr._core import empty, evaluate, ndarray, where
from gpuarr._math._ufuncs import sqrt
from gpuarr.sparse.linalg._operator import Map, Matrix, as_operator, dense_operand, vector_map
from gpuarr.sparse.linalg._vectors import (
    coefficients,
    download,
    inner,
    length,
    real_inner,
    rotation,
    unit,
    working_dtype,
)

Callback = Callable[[Any], object] | None

# Steps of cg between two looks at the residual, when nothing outside can see them.
_UNSEEN_STEPS = 8


class _System(NamedTuple):
    product: Map
    precondition: Map | None
    b: ndarray
    x: ndarray
    residual: ndarray
    b_norm: float
    goal: float  # the residual's norm must fall below it
    maxiter: int
    calls_out: bool  # the products run the caller's code


def linear_system(
    function: str, A: Any, b: Any, x0: Any, rtol: Any, atol: Any, maxiter: Any, M: Any
) -> _System:
    A = as_operator(function, A, b)
    size = A.shape[0]
    if A.shape[1] != size:
        raise ValueError(f"{function}: expected a square matrix, not shape {A.shape}")
    if atol is None or isinstance(atol, str) or atol < 0:
        raise ValueError(f"{function}: atol must be a number that is not negative, not {atol!r}")

    def vector(name: str, given: Any, beside: Any) -> ndarray:
        v = dense_operand(function, given, beside)
        if v.shape not in ((size,), (size, 1)):
            raise ValueError(f"{function}: shapes of A {A.shape} and {name} {v.shape} do not fit")
        return v.reshape(size)

    b = vector("b", b, A.A if isinstance(A, Matrix) else 0)
    dtype = working_dtype(A.dtype or A.matvec(b).dtype, b.dtype)
    b, product, precondition = b.astype(dtype, copy=False), vector_map(A, dtype), None
    if M is not None:
        M = as_operator(function, M, b)
        if M.shape != A.shape:
            raise ValueError(f"{function}: A has shape {A.shape}, but M has {M.shape}")
        precondition = _keeping_dtype(vector_map(M, dtype))
    if not isinstance(A, Matrix):
        product = _keeping_dtype(product)
    if x0 is None:
        x = zeros_like(b)
    elif not isinstance(x0, str):
        x = vector("x0", x0, b).astype(dtype)
    elif x0 == "Mb":
        x = (precondition(b) if precondition else b).copy()
    else:
        raise ValueError(f"{function}: x0 is a vector or 'Mb', not {x0!r}")
    b_norm = length(b)
    return _System(
        product,
        precondition,
        b,
        x,
        b.copy() if x0 is None else b - product(x),
        b_norm,
        max(float(atol), float(rtol) * b_norm),
        10 * size if maxiter is None else maxiter,
        not (isinstance(A, Matrix) and isinstance(M, Matrix | None)),
    )


def _keeping_dtype(product: Map) -> Map:
    """The copy is free, since it fuses. It outlasts an output that the caller's code reuses."""
    return lambda v: product(v).astype(v.dtype, casting="same_kind")


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
) -> tuple[ndarray, int]:
    """Solve A x = b by conjugate gradients, for a Hermitian, positive definite A.

    Gives x and 0 once norm(b - A x) < max(rtol * norm(b), atol), or x and maxiter. M approximates
    A's inverse. callback(x) is called after each step.
    """
    system = linear_system("cg", A, b, x0, rtol, atol, maxiter, M)
    if system.b_norm == 0:
        return system.b.copy(), 0
    product, precondition, x, r = system.product, system.precondition, system.x, system.residual
    # Once the goal is met, further steps leave x and r alone, so the host may learn of it late.
    interval = 1 if callback is not None or system.calls_out else _UNSEEN_STEPS
    p = rho_before = r
    for step in range(system.maxiter):
        squared = real_inner(r, r)
        done = sqrt(squared) < system.goal
        if (step % interval == 0 or step == system.maxiter - 1) and done:
            return x, 0
        z = precondition(r) if precondition else r
        rho = inner(r, z) if precondition else squared
        p = z + (rho / rho_before) * p if step else z
        q = product(p)
        alpha = rho / inner(p, q)
        x, r, rho_before = where(done, x, x + alpha * p), where(done, r, r - alpha * q), rho
        evaluate(x, r)
        if callback is not None:
            callback(x)
    return x, system.maxiter


def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
) -> tuple[ndarray, int]:
    """Solve A x = b by stabilised biconjugate gradients. The arguments are those of cg.

    The second result is 0 on success, maxiter, or -10 or -11 if the method broke down.
    """
    system = linear_system("bicgstab", A, b, x0, rtol, atol, maxiter, M)
    if system.b_norm == 0:
        return system.b.copy(), 0
    product, precondition = system.product, system.precondition or (lambda v: v)
    x, r = system.x, system.residual
    tiny = float(np.finfo(x.dtype).eps) ** 2
    shadow = p = v = r
    rho_before = alpha = omega = ones((), x.dtype, device=x)
    for step in range(system.maxiter):
        rho = inner(shadow, r)
        squared, rho_size, omega_size = download(real_inner(r, r), abs(rho), abs(omega))
        if math.sqrt(squared) < system.goal:
            return x, 0
        if rho_size < tiny or omega_size < tiny:
            return x, -10 if rho_size < tiny else -11
        if step:
            p = r + (rho / rho_before) * (alpha / omega) * (p - omega * v)
        first = precondition(p)
        v = product(first)
        projection = inner(shadow, v)
        alpha = rho / projection
        s = r - alpha * v
        evaluate(s)
        projection_size, squared = download(abs(projection), real_inner(s, s))
        if projection_size == 0:
            return x, -11
        if math.sqrt(squared) < system.goal:
            return x + alpha * first, 0
        second = precondition(s)
        t = product(second)
        omega = inner(t, s) / inner(t, t)
        x, r, rho_before = x + alpha * first + omega * second, s - omega * t, rho
        evaluate(x, r)
        if callback is not None:
            callback(x)
    return x, system.maxiter


class _Hessenberg:
    """The small least-squares problem of a cycle of gmres, kept triangular by rotations."""

    def __init__(self, start: float) -> None:
        self.columns: list[list[Any]] = []
        self.rotations: list[tuple[float, Any]] = []
        self.target: list[Any] = [start]

    def append(self, column: list[Any], below: float) -> float:
        """Gives the norm of the residual."""
        for k, (c, s) in enumerate(self.rotations):
            upper, lower = column[k : k + 2]
            column[k : k + 2] = c * upper + s * lower, c * lower - s.conjugate() * upper
        c, s, column[-1] = rotation(column[-1], below)
        self.columns.append(column)
        self.rotations.append((c, s))
        self.target[-1:] = c * self.target[-1], -s.conjugate() * self.target[-1]
        return abs(self.target[-1])

    def solve(self) -> list[Any]:
        """A direction that A annuls gets no weight."""
        weights = self.target[:-1]
        for k, column in reversed(list(enumerate(self.columns))):
            weights[k] = weights[k] / column[k] if column[k] else 0.0
            for above in range(k):
                weights[above] -= weights[k] * column[above]
        return weights


def _extend(basis: ndarray, count: int, w: ndarray) -> tuple[list[Any], float]:
    """Adds w, made orthonormal, to the first rows. Gives its coefficients, and what was left."""
    known, before = basis[:count], real_inner(w, w)
    # Classical Gram-Schmidt, done twice, is as stable as the modified kind, in far fewer launches.
    first = coefficients(known, w)
    w = w - first @ known
    second = coefficients(known, w)
    w = w - second @ known
    left = sqrt(real_inner(w, w))
    basis[count] = unit(w, left)
    *column, size, squared = concatenate([first + second, left[None], before[None]]).tolist()
    exhausted = size.real <= float(np.finfo(w.dtype).eps) * math.sqrt(squared.real)
    return column, 0.0 if exhausted else size.real


def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    callback_type: str | None = None,
) -> tuple[ndarray, int]:
    """Solve A x = b by minimal residuals, restarted every `restart` steps (20 by default).

    maxiter counts restarts. callback_type is "x" (x at each restart), "pr_norm" (the relative,
    preconditioned residual at each step) or "legacy" (the same, and maxiter counts steps).
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"callback_type is 'x', 'pr_norm' or 'legacy', not {callback_type!r}")
    if callback is not None and callback_type is None:
        message = "gmres was given a callback but no callback_type, and takes it as 'legacy'"
        warnings.warn(message, DeprecationWarning, stacklevel=2)
    if restart is not None and restart < 1:
        raise ValueError(f"gmres: restart must be at least 1, not {restart}")
    system = linear_system("gmres", A, b, x0, rtol, atol, maxiter, M)
    if system.b_norm == 0:
        return system.b.copy(), 0
    product, precondition = system.product, system.precondition or (lambda v: v)
    x, r, goal = system.x, system.residual, system.goal
    r_norm = length(r)
    if r_norm < goal or r_norm == 0:
        return x, 0
    counts_steps = callback is not None and callback_type in (None, "legacy")
    steps_left = system.maxiter if counts_steps else math.inf
    basis = empty((min(restart or 20, x.size) + 1, x.size), x.dtype, device=x)
    # A cycle sees only the preconditioned residual. Its goal adapts to how well that foretells r.
    caution, eps = 1.0, float(np.finfo(x.dtype).eps)
    cycle_goal = length(precondition(system.b)) * min(caution, goal / system.b_norm)
    for _ in range(system.maxiter):
        z = precondition(r)
        start = length(z)
        basis[0] = z / start
        problem = _Hessenberg(start)
        for count in range(1, len(basis)):
            column, below = _extend(basis, count, precondition(product(basis[count - 1])))
            estimate = problem.append(column, below)
            steps_left -= 1
            if callback is not None and callback_type != "x":
                callback(estimate / system.b_norm)
            if estimate <= cycle_goal or below == 0 or steps_left == 0:
                break
        x = x + asarray(problem.solve(), x.dtype, device=x.device) @ basis[:count]
        r = system.b - product(x)
        r_norm = length(r)
        if callback is not None and callback_type == "x":
            callback(x)
        if r_norm <= goal or below == 0 or steps_left == 0 or math.isnan(r_norm):
            break
        caution = max(eps, caution / 4) if estimate <= cycle_goal else min(1.0, caution * 1.5)
        cycle_goal = estimate * min(caution, goal / r_norm)
    return x, 0 if r_norm <= goal else system.maxiter
