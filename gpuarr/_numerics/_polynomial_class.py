"""poly1d: the functions on coefficients, as the operators of one object."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuarr._array._creation import ones, zeros_like
from gpuarr._array._transfer import asarray
from gpuarr._array._views import ndim
from gpuarr._core import ndarray
from gpuarr._manipulation._padding import pad
from gpuarr._math._elementwise import array_equal, as_scalar
from gpuarr._math._operators import Polynomial
from gpuarr._numerics._polynomials import (
    coefficients_of,
    poly,
    polyadd,
    polyder,
    polydiv,
    polyint,
    polymul,
    polysub,
    polyval,
    roots,
    without_leading_zeros,
)

__all__ = ["poly1d"]


class poly1d(Polynomial):
    """A polynomial, from its coefficients with the highest power first, or from its roots if `r`.

    The coefficients are on the device. Making one waits for them, to drop leading zeros.
    """

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        named = isinstance(c_or_r, poly1d | np.poly1d)
        self.variable: str = variable or (c_or_r.variable if named else "x")
        if isinstance(c_or_r, np.ndarray | np.poly1d):
            c_or_r = asarray(c_or_r)
        (given,) = coefficients_of("poly1d", poly(c_or_r) if r else c_or_r)
        self.coeffs: ndarray = without_leading_zeros(given)

    c = coef = coefficients = property(lambda self: self.coeffs)
    o = order = property(lambda self: len(self))
    r = roots = property(lambda self: roots(self))

    def deriv(self, m: int = 1) -> "poly1d":
        """The m-th derivative."""
        return polyder(self, m)

    def integ(self, m: int = 1, k: Any = 0) -> "poly1d":
        """The m-th antiderivative, with the constants `k`."""
        return polyint(self, m, k)

    def __call__(self, val: Any) -> Any:
        return polyval(self, val)

    def __len__(self) -> int:
        return len(self.coeffs) - 1

    def __iter__(self) -> Iterator[ndarray]:
        return (self[power] for power in range(len(self), -1, -1))

    def __getitem__(self, power: int) -> ndarray:
        if 0 <= power <= len(self):
            return as_scalar(self.coeffs[len(self) - power, ...].copy())
        return as_scalar(zeros_like(self.coeffs, shape=()))

    def __setitem__(self, power: int, value: Any) -> None:
        if power < 0:
            raise ValueError(f"a poly1d has no negative powers, such as {power}")
        if power > len(self):
            self.coeffs = pad(self.coeffs, (power - len(self), 0))
        self.coeffs[len(self) - power, ...] = value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.coeffs, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, how: str, *inputs: Any, **kwargs: Any) -> Any:
        """To a ufunc, and so beside an array or a NumPy scalar, it is its coefficients."""
        arrays = (x.coeffs if isinstance(x, poly1d) else x for x in inputs)
        return getattr(ufunc, how)(*arrays, **kwargs)

    def __repr__(self) -> str:
        return repr(np.poly1d(self.coeffs.to_host()))

    def __str__(self) -> str:
        return str(np.poly1d(self.coeffs.to_host(), variable=self.variable))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, poly1d):
            return NotImplemented
        return array_equal(self.coeffs, other.coeffs)

    def __pos__(self) -> "poly1d":
        return self

    def __neg__(self) -> "poly1d":
        return poly1d(-self.coeffs)

    def __add__(self, other: Any) -> "poly1d":
        return polyadd(self, other)

    def __sub__(self, other: Any) -> "poly1d":
        return polysub(self, other)

    def __rsub__(self, other: Any) -> "poly1d":
        return polysub(other, self)

    def __mul__(self, other: Any) -> "poly1d":
        return poly1d(self.coeffs * other) if _is_number(other) else polymul(self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Any:
        return poly1d(self.coeffs / other) if _is_number(other) else polydiv(self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return poly1d(other / self.coeffs) if _is_number(other) else polydiv(other, self)

    def __pow__(self, exponent: Any) -> "poly1d":
        if not _is_number(exponent) or exponent != int(exponent) or exponent < 0:
            raise ValueError(f"a poly1d's exponent must be a natural number, not {exponent!r}")
        power = poly1d(ones(1, int, like=self.coeffs))
        for _ in range(int(exponent)):
            power *= self
        return power


def _is_number(value: Any) -> bool:
    return not isinstance(value, poly1d) and ndim(value) == 0
