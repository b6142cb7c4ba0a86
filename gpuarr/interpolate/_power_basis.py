"""Many polynomials at once, as a list of arrays of coefficients from the highest power down."""

import math
from collections.abc import Sequence

from gpuarr._array._creation import zeros_like
from gpuarr._core import ndarray


def horner(coefficients: Sequence[ndarray], x: ndarray) -> ndarray:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


def differentiated(rows: Sequence[ndarray], nu: int) -> list[ndarray]:
    """The coefficients, from the highest power down, of the polynomial's nu-th derivative."""
    powers = range(len(rows) - 1, nu - 1, -1)
    kept = [
        row * float(math.perm(power, nu)) if nu else row
        for power, row in zip(powers, rows, strict=False)
    ]
    return kept or [zeros_like(rows[0])]


def integrated(rows: Sequence[ndarray]) -> list[ndarray]:
    """The coefficients of the antiderivative, without its constant."""
    return [row / (len(rows) - index) for index, row in enumerate(rows)]
