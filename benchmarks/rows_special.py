"""Special functions that CuPy has too, on 2**22 elements. Each row's name is what it times."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.libraries import LOADERS
from benchmarks.row import Row, uniform
from benchmarks.scipy_expressions import expression_row

# Each makes an operand from values that are uniform between 0 and 1.
RANGES: dict[str, Callable[[Any], Any]] = {
    "p": lambda u: 0.001 + 0.998 * u,
    "x": lambda u: 0.1 + 20 * u,
    "a": lambda u: 0.5 + 10 * u,
    "b": lambda u: 0.5 + 10 * u,
    "s": lambda u: 1.1 + 10 * u,
    "r": lambda u: 20 * u - 10,
    "wide": lambda u: 10 ** (12 * u - 6),
    "n": lambda u: np.floor(20 + 40 * u),
    "k": lambda u: np.floor(20 * u),
    "z": lambda u: 10 * (u + 1j * u[::-1]) - (5 + 5j),
}
EXPRESSIONS = """
    betainc(a, b, p); betaincinv(a, b, p); gammaincinv(a, p); gammainccinv(a, p); chdtr(a, x)
    chdtrc(a, x); k0(x); k1(x); i0(x); zeta(s, a); polygamma(k, x); multigammaln(s, 3)
    binom(n, k); binom(x, a); exp1(x); expi(r); ellipk(p); lambertw(z); boxcox(x, p); kl_div(x, a)
    huber(a, r); log_expit(r); gammaln(x); gammaln(wide); gamma(z); loggamma(z); digamma(z)
    sph_harm_y(8, 3, p, x)
"""


def operand(name: str, dtype: str, shrink: int) -> Any:
    values = uniform(2**22 // shrink**2, seed=[*RANGES].index(name))
    return RANGES[name](values.astype(dtype) - 0.5)


def special_row(expression: str, dtype: str) -> Row:
    inputs = {name: functools.partial(operand, name, dtype) for name in RANGES}
    row = expression_row("special", inputs, expression.strip())

    def error_of_samples(got: Any, *operands: Any) -> float:
        """SciPy would take seconds for all of the elements."""
        want = row.body(LOADERS["numpy"]().xp, *(x[::101] for x in operands))
        return float(np.linalg.norm(got[::101] - want) / np.linalg.norm(want))

    return dataclasses.replace(row, name=f"{row.name}, {dtype}", check=error_of_samples)


ROWS = [
    special_row(expression, dtype)
    for expression in EXPRESSIONS.strip().replace("\n", ";").split(";")
    for dtype in ("float32", "float64")
]
