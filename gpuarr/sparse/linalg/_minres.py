"""Paige and Saunders' minimal residuals, for a Hermitian operator that may be indefinite."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gpuarr._array._creation import zeros_like
from gpuarr._core import evaluate, ndarray
from gpuarr.sparse.linalg._operator import Map
from gpuarr.sparse.linalg._solvers import Callback, linear_system
from gpuarr.sparse.linalg._vectors import download, length, real_inner, rotation


class Step(NamedTuple):
    x: ndarray
    residual: float  # its norm, under the preconditioner
    column: tuple[float, float, float]  # of Lanczos' tridiagonal matrix
    pivot: float
    slope: float  # norm(A r) / norm(r), for the residual before this step


def _weighted_norm(squared: float) -> float:
    if squared < 0:
        raise ValueError("minres: the preconditioner is indefinite, or the matrix not Hermitian")
    return math.sqrt(squared)


def minres_steps(product: Map, precondition: Map | None, x: ndarray, r: ndarray) -> Iterator[Step]:
    """The iterates that follow x, whose residual is r. They end if the method can go no further."""
    z = precondition(r) if precondition else r
    residual = norm = _weighted_norm(float(real_inner(r, z)))
    u_before = d = d_before = zeros_like(r)
    beta, (c, s), (c_before, s_before) = 0.0, (1.0, 0.0), (1.0, 0.0)
    while norm != 0:
        u = r / norm
        v = z / norm if precondition else u
        r = product(v) - beta * u_before
        projection = real_inner(v, r)
        r = r - projection * u
        z = precondition(r) if precondition else r
        alpha, squared = download(projection, real_inner(r, z))
        norm = _weighted_norm(squared)
        # The last two rotations turn the tridiagonal matrix's new column.
        far, lifted = s_before * beta, c_before * beta
        near, diagonal = c * lifted + s * alpha, c * alpha - s * lifted
        slope = math.hypot(diagonal, c * norm)
        c_before, s_before, (c, s, pivot) = c, s, rotation(diagonal, norm)
        if pivot == 0:
            return
        d, d_before = (v - near * d - far * d_before) / pivot, d
        x, residual = x + (c * residual) * d, -s * residual
        evaluate(x, d, u)
        yield Step(x, abs(residual), (beta, alpha, norm), abs(pivot), slope)
        u_before, beta = u, norm


def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    show: bool = False,
    check: bool = False,
) -> tuple[ndarray, int]:
    """Solve (A - shift I) x = b for a Hermitian A. M, positive definite, approximates its inverse.

    Gives x and 0 once norm(r) <= rtol * norm(A) * norm(x), or x solves the least-squares problem
    as closely. Otherwise it gives x and maxiter.
    """
    system = linear_system("minres", A, b, x0, rtol, 0, maxiter, M)
    if system.b_norm == 0:
        return system.b.copy(), 0
    x, eps = system.x, float(np.finfo(system.x.dtype).eps)
    maxiter, rtol = 5 * x.size if maxiter is None else maxiter, max(rtol, eps / 2)
    product = (lambda v: system.product(v) - shift * v) if shift else system.product
    for name, apply in (("matrix", product), ("preconditioner", system.precondition)):
        if check and apply:
            once = apply(system.b)
            squared, across = download(real_inner(once, once), real_inner(system.b, apply(once)))
            if abs(squared - across) > (squared + eps) * eps ** (1 / 3):
                raise ValueError(f"minres: non-symmetric {name}")
    steps = minres_steps(product, system.precondition, x, system.residual + shift * x)
    a_norm, largest, smallest = 0.0, 0.0, math.inf
    for count, step in zip(range(1, maxiter + 1), steps, strict=False):
        x, a_norm = step.x, math.hypot(a_norm, *step.column)
        largest, smallest = max(largest, step.pivot), min(smallest, step.pivot)
        if show:
            print(f"minres: step {count}, residual {step.residual:.2e}, norm(A) {a_norm:.2e}")
        if callback is not None:
            callback(x)
        solved = step.residual <= rtol * a_norm * length(x) or step.slope <= rtol * a_norm
        if solved or smallest <= 10 * eps * largest:
            return x, 0
        if count == maxiter or math.isnan(step.residual):
            return x, maxiter
    return x, 0
