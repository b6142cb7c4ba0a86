"""Solves diagonally dominant tridiagonal systems, plain or cyclic, by parallel cyclic reduction.

A step removes each equation's two neighbours, which couples it to those twice as far away. It also
squares the couplings, so a few steps make them negligible however long the system is.
"""

from gpuarr._core import evaluate, ndarray
from gpuarr._manipulation._rearranging import roll

# Couplings that start at 1/2 end at 2 ** -128.
_STEPS = 7


def solve_tridiagonal(lower: ndarray, upper: ndarray, rhs: ndarray, is_cyclic: bool) -> ndarray:
    """The x with lower * x[i - 1] + x[i] + upper * x[i + 1] == rhs, along the first axis.

    Indices wrap round, so a plain system has lower[0] == upper[-1] == 0.
    """
    steps = _STEPS if is_cyclic else min(_STEPS, (len(rhs) - 1).bit_length())
    for step in range(steps):
        evaluate(rhs, lower, upper)
        (lower_before, upper_before, rhs_before), (lower_after, upper_after, rhs_after) = (
            [roll(part, shift, 0) for part in (lower, upper, rhs)]
            for shift in (1 << step, -1 << step)
        )
        scale = -1 / (1 - lower * upper_before - upper * lower_after)
        rhs = (lower * rhs_before + upper * rhs_after - rhs) * scale
        lower, upper = lower * lower_before * scale, upper * upper_after * scale
    return rhs
