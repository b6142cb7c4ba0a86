"""The B-splines that are not zero at each point, by the recurrence of Cox and de Boor."""

import functools
import operator
from collections.abc import Iterable

from gpuarr._array._creation import ones_like, zeros_like
from gpuarr._array._lookup import pick, places_among
from gpuarr._core import ndarray, where


def basis_at(t: ndarray, k: int, x: ndarray, nu: int = 0) -> tuple[ndarray, list[ndarray]]:
    """The index of the first such B-spline, and the k + 1 values, or their nu-th derivatives.

    `t` is packed float64, with at least 2 k + 2 knots. The end intervals go on for ever.
    """
    first = places_among(t[k + 1 : len(t) - k - 1], x, "right")
    if nu > k:
        return first, [zeros_like(x)] * (k + 1)
    # The interval of x starts at knots[k - 1].
    knots, values = [pick(t[1 + i :], first) for i in range(2 * k)], [ones_like(x)]
    for degree in range(1, k + 1):
        falling, rising = [], []
        for value, left, right in zip(values, knots[k - degree :], knots[k:], strict=False):
            share = where(right > left, value / (right - left), 0)
            is_derivative = degree > k - nu
            falling.append(share * (-degree if is_derivative else right - x))
            rising.append(share * (degree if is_derivative else x - left))
        values = [falling[0], *map(operator.add, falling[1:], rising), rising[-1]]
    return first, values


def weighted_sum(weights: Iterable[ndarray | int], values: Iterable[ndarray]) -> ndarray:
    return functools.reduce(operator.add, map(operator.mul, weights, values))
