"""The matrix exponential, by scaling and squaring (Higham, 2005; Al-Mohy and Higham, 2009)."""

from __future__ import annotations

import math

import numpy as np

from gpuarr._core import evaluate, ndarray, where
from gpuarr._math._ufuncs import ceil, exp, isfinite, ldexp, log2, maximum
from gpuarr._runtime._precision import tf32
from gpuarr._runtime._typing import ArrayLike
from gpuarr.linalg import _lapack
from gpuarr.linalg._solve import identity_for
from gpuarr.linalg._stacks import (
    MATRIX_AXES,
    c_ordered,
    diagonal_numbers,
    main_diagonal,
    square_matrices,
)

# The numerator of Pade's approximant of degree 13, and the size up to which that is exact.
_PADE = [math.comb(13, k) / math.perm(26, k) for k in range(14)]
_REACH = 4.25


def _halvings(a: ndarray) -> ndarray:
    """How often each matrix must be halved, with its axes kept.

    The roots of the norms of powers of abs(a) bound the error as the norm does, and are far smaller
    if `a` is far from normal. Needless squarings would cost digits.
    """
    sizes = abs(a).astype(np.float64, copy=False)
    sums = sizes.sum(-2, keepdims=True)
    norm = sums.max(-1, keepdims=True)
    sizes, sums = sizes / norm, sums / norm
    fourth = sums @ sizes @ sizes @ sizes
    sixth = fourth @ sizes @ sizes
    share = maximum(fourth ** (1 / 4), sixth ** (1 / 6)).max(-1, keepdims=True, initial=1e-50)
    count = ceil(log2(norm * share / _REACH))
    return where(isfinite(count) & (count > 0), count, 0).astype(np.int32)


def _approximant(a: ndarray) -> ndarray:
    identity, second = identity_for(a, a.dtype), a @ a
    fourth = second @ second
    sixth = fourth @ second

    def even_polynomial(c: list[float]) -> ndarray:
        high = sixth @ (c[6] * sixth + c[5] * fourth + c[4] * second)
        return high + c[3] * sixth + c[2] * fourth + c[1] * second + c[0] * identity

    even, odd = even_polynomial(_PADE[::2]), a @ even_polynomial(_PADE[1::2])
    return identity + 2 * _lapack.gesv(even - odd, odd, a.dtype)[0]


@tf32(False)
def expm(A: ArrayLike) -> ndarray:
    """The exponential of each matrix. It waits once, for the number of squarings."""
    a = square_matrices("expm", A)
    a = a.astype(np.result_type(a.dtype if a.dtype.kind in "fc" else float, np.float32), copy=False)
    if a.size == 0 or a.shape[-1] == 1:
        return exp(a)
    halvings, numbers = _halvings(a), diagonal_numbers(a)
    evaluate(halvings)
    one = np.finfo(a.dtype).dtype.type(1)
    result = _approximant(a * ldexp(one, -halvings))
    upper, lower = (
        ((a == 0) | side).all(MATRIX_AXES, keepdims=True) for side in (numbers >= 0, numbers <= 0)
    )
    for left in reversed(range(int(halvings.max()))):
        # A triangular matrix has a diagonal that is known, however stiff the matrix is.
        diagonal = exp(main_diagonal(a) * 2.0**-left)[..., None]
        squared = where((upper | lower) & (numbers == 0), diagonal, result @ result)
        result = where(halvings > left, squared, result)
    return c_ordered(result)
