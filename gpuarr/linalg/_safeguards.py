"""Finds the matrices on which a quick routine has gone wrong, so that a sure one can redo them.

The matrices here are balanced: their largest element is about 1.
"""

from collections.abc import Callable, Sequence

import numpy as np

from gpuarr._array._creation import arange, zeros_like
from gpuarr._core import ndarray, where
from gpuarr._math._ufuncs import cos, maximum
from gpuarr._runtime._precision import tf32
from gpuarr.linalg._stacks import (
    HEADROOM,
    MATRIX_AXES,
    adjoint,
    any_set,
    diagonal_numbers,
    squared_sizes,
    widened,
)

Method = Callable[[ndarray], Sequence[ndarray]]

_UNSAFE_TO_SQUARE = 2.0**-160
# Above this, a value cannot tell that safe_to_square has dropped anything.
UNAFFECTED = 2.0**-100


def epsilon(x: ndarray) -> float:
    return float(np.finfo(x.dtype).eps)


def redo(method: Method, a: ndarray, chosen: ndarray, results: Sequence[ndarray]) -> ndarray:
    """Writes the method's results for the chosen matrices over `results`. Waits.

    The method gives info last. This gives flags for the matrices on which it too has failed.
    """
    failed = zeros_like(chosen)
    if any_set(chosen):
        *found, info = method(a[chosen])
        for result, better in zip(results, found, strict=True):
            result[chosen] = better
        failed[chosen] = info != 0
    return failed


def safe_to_square(x: ndarray) -> ndarray:
    """In double precision, less the elements that are far below rounding.

    cuSOLVER's syevd, which gesvdp uses, squares a column unscaled. Where that underflows, its
    reflector is not orthogonal, and it reports nothing.
    """
    x = widened(x)
    return where(abs(x) < _UNSAFE_TO_SQUARE, 0, x)


def loses_elements(a: ndarray) -> ndarray:
    """Whether safe_to_square drops anything."""
    return (widened(a) != safe_to_square(a)).any(MATRIX_AXES)


def refine(method: Method, a: ndarray, chosen: ndarray, values: ndarray) -> None:
    """Gives the small values of the chosen matrices more digits. Waits.

    `method` gets whole matrices, scaled up, and gives values and info. It may fail or underflow,
    so its answer counts only if it agrees with `values` to within their rounding.
    """
    if any_set(chosen):
        lifted, info = method(widened(a[chosen]) * HEADROOM)
        first, second = values[chosen], lifted / HEADROOM
        bound = a.shape[-1] * epsilon(values) * abs(first).max(-1)
        agrees = (info == 0) & (abs(second - first).max(-1) <= bound)
        values[chosen] = where(agrees[..., None], second, first)


def is_small(values: ndarray, a: ndarray) -> ndarray:
    """Whether they would show what an iteration leaves off the diagonal, or are NaN."""
    return ~(values >= min(epsilon(a) ** 0.5, 2.0**-17))


def squared_lengths(vectors: ndarray) -> ndarray:
    """Of the columns."""
    return squared_sizes(vectors).sum(-2)


def is_graded(a: ndarray) -> ndarray:
    """Whether rows or columns differ so in size that the small values are worth finding exactly."""
    sizes = (abs(a).max(axis) for axis in MATRIX_AXES)
    row, column = (where(size > 0, size, 1).min(-1) for size in sizes)
    return is_small(row * column, a)


@tf32(False)
def not_orthonormal(vectors: ndarray) -> ndarray:
    gram = adjoint(vectors) @ vectors
    bound = 4 * (vectors.shape[-1] + 4) * epsilon(vectors)
    return ~(abs(gram - (diagonal_numbers(gram) == 0)) <= bound).all(MATRIX_AXES)


def not_an_svd(a: ndarray, u: ndarray, s: ndarray, v: ndarray, eps: float) -> ndarray:
    """Tries the factors of a tall matrix on one vector, which costs far less than multiplying them.

    The vector's elements have no pattern that a matrix is likely to share.
    """
    n = a.shape[-1]
    probe = cos(arange(float(n), device=a.device) ** 2)[:, None]
    left, right = u[..., :n] @ probe, v @ probe
    residual = (a @ right - u[..., :n] @ (s[..., None] * probe)) / maximum(s[..., :1, None], 1)
    skews = (adjoint(left) @ u[..., :n] - probe.T, adjoint(right) @ v - probe.T)
    errors = [abs(x).max(MATRIX_AXES) for x in (residual, *skews)]
    return ~(errors[0] + errors[1] + errors[2] <= 8 * (n + 16) * eps)
