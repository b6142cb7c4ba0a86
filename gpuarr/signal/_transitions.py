"""Powers of the matrix that takes a recursive filter's state one sample on, with no input.

Each squaring can lose twice the digits that the filter itself loses, so they run on the host in
decimals of 100 digits. A complex number is a pair of reals here, and a coefficient a 2 by 2 matrix.
"""

import decimal
import functools
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Form = Literal["sections", "direct"]
Decimals = NDArray[np.object_]

_CONTEXT = decimal.Context(prec=100, Emin=-999, Emax=999, traps=[])
_exactly: Callable[..., Any] = np.frompyfunc(decimal.Decimal, 1, 1)


def _as_matrices(values: NDArray[Any]) -> Decimals:
    real, imag = values.real.astype(float), values.imag.astype(float)
    blocks = [[real, -imag], [imag, real]] if values.dtype.kind == "c" else [[real]]
    return _exactly(np.moveaxis(np.array(blocks), (0, 1), (-2, -1)))


def _step_sections(sections: Decimals, states: Decimals) -> Decimals:
    """`states` has an axis for the delays, one for their parts, and one for separate states."""
    x, following = 0 * states[0], []
    for (b0, b1, b2, _, a1, a2), first, second in zip(
        sections.reshape(-1, 6, *sections.shape[1:]), states[::2], states[1::2], strict=True
    ):
        y = b0 @ x + first
        following += [b1 @ x - a1 @ y + second, b2 @ x - a2 @ y]
        x = y
    return np.array(following)


def _step_direct(b_and_a: Decimals, states: Decimals) -> Decimals:
    return np.concatenate([states[1:], 0 * states[:1]]) - b_and_a[-len(states) :] @ states[0]


def _from_last_delay(step: Callable[[Decimals], Decimals], columns: Decimals) -> Decimals:
    """A power of the direct form's matrix: each delay's columns are a step beyond the next's."""
    found = [columns]
    for _ in range(len(columns) - 1):
        found.append(step(found[-1]))
    return np.concatenate(found[::-1], axis=-1)


def _rounded(matrices: Decimals, doubled: bool) -> NDArray[np.float64]:
    high = matrices.astype(float)
    return np.stack([high, (matrices - _exactly(high)).astype(float)], -1) if doubled else high


@functools.lru_cache(maxsize=32)
def transition_powers(
    form: Form, coefficients: bytes, dtype: np.dtype[Any], exponents: range
) -> NDArray[np.float64] | None:
    """The transposed matrices for 2 ** exponent samples, with twice the digits of `dtype`.

    For double precision, a last axis holds the high and the low part. Gives None if the filter is
    so unstable that they overflow.
    """
    values = _as_matrices(np.frombuffer(coefficients, dtype))
    parts = values.shape[-1]
    delays = len(values) // 3 if form == "sections" else len(values) // 2 - 1
    size = delays * parts
    step = functools.partial(_step_sections if form == "sections" else _step_direct, values)
    with decimal.localcontext(_CONTEXT), np.errstate(all="ignore"):
        powers = [step(_exactly(np.eye(size)).reshape(delays, parts, size)).reshape(size, size)]
        for _ in range(exponents[-1]):
            last = powers[-1]
            if form == "sections":
                powers.append(last @ last)
            else:
                columns = (last @ last[:, -parts:]).reshape(delays, parts, parts)
                powers.append(_from_last_delay(step, columns).reshape(size, size))
        wanted = _rounded(np.array(powers[exponents[0] :]).mT, np.finfo(dtype).bits == 64)
    return wanted if np.isfinite(wanted).all() else None
