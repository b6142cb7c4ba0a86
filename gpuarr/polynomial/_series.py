"""What the classes of numpy.polynomial share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.polynomial import polyutils
from numpy.typing import NDArray

from gpuarr._array._creation import linspace
from gpuarr._array._joining import stack
from gpuarr._array._parameters import host_parameter
from gpuarr._core import as_array, ndarray
from gpuarr._math._elementwise import array_equal, weak_operands
from gpuarr._runtime._typing import ArrayLike
from gpuarr.polynomial._family import Family, as_series


def _extent(x: ndarray) -> NDArray[Any]:
    """The least interval, or for complex numbers the corners of the rectangle, that holds x."""
    ends = host_parameter(stack([x.real.min(), x.real.max(), x.imag.min(), x.imag.max()]))
    return ends[:2] + 1j * ends[2:] if x.dtype.kind == "c" else ends[:2]


def _mapped(x: Any, old: NDArray[Any], new: NDArray[Any]) -> Any:
    offset, scale = polyutils.mapparms(old, new)
    return offset + scale * x


class Series:
    """The sum of coef[k] P[k](t), where t runs over `window` as x runs over `domain`.

    The coefficients are on a device. The two intervals are NumPy's arrays.
    """

    _family: ClassVar[Family]
    _numpy_type: ClassVar[Any]
    maxpower = 100
    __array_ufunc__ = None
    __hash__ = None  # type: ignore[assignment]

    def __init__(
        self, coef: ArrayLike, domain: Any = None, window: Any = None, symbol: str = "x"
    ) -> None:
        self.coef = as_series(coef)[0].copy()
        frame = self._frame(domain, window, symbol)
        self.domain: NDArray[Any] = frame.domain
        self.window: NDArray[Any] = frame.window
        self.symbol: str = frame.symbol

    @classmethod
    def _frame(cls, domain: Any, window: Any, symbol: str = "x") -> Any:
        """One of NumPy's series, which checks these and supplies the defaults."""
        domain, window = (None if x is None else host_parameter(x) for x in (domain, window))
        return cls._numpy_type([0], domain, window, symbol)

    def _with(self, coef: ArrayLike) -> Self:
        return type(self)(coef, self.domain, self.window, self.symbol)

    def to_host(self) -> Any:
        """NumPy's series of the same class."""
        return self._numpy_type(self.coef.to_host(), self.domain, self.window, self.symbol)

    def __repr__(self) -> str:
        return repr(self.to_host())

    def __str__(self) -> str:
        return str(self.to_host())

    def _repr_latex_(self) -> str:
        return self.to_host()._repr_latex_()

    def __len__(self) -> int:
        return len(self.coef)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.coef)

    def __call__(self, arg: Any) -> Any:
        """The value at each element, or the composition with another series."""
        if not isinstance(arg, Series):
            (x,) = weak_operands(type(self).__name__, arg)
            return self._family.val(_mapped(x, self.domain, self.window), self.coef)
        inner = _mapped(arg, self.domain, self.window)
        terms = [inner._with(self.coef[k : k + 1]) for k in range(len(self))]
        return self._family.summed(terms, inner.__mul__)

    def _combined(self, function: Callable[[Any, Any], ndarray], other: Any) -> Any:
        if isinstance(other, Series):
            if not (self._shares_frame(other) and self.symbol == other.symbol):
                raise TypeError("the series differ in their class, domain, window or symbol")
            other = other.coef
        elif not isinstance(
            other, ndarray | np.ndarray | np.number | int | float | complex | list | tuple
        ):
            return NotImplemented
        return self._with(function(self.coef, other))

    def __add__(self, other: Any) -> Self:
        return self._combined(self._family.add, other)

    def __sub__(self, other: Any) -> Self:
        return self._combined(self._family.sub, other)

    def __rsub__(self, other: Any) -> Self:
        return (-self).__add__(other)

    def __mul__(self, other: Any) -> Self:
        return self._combined(self._family.mul, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Self:
        if isinstance(other, Series | bool) or np.ndim(other):
            raise TypeError(f"a series is divided by a number, not by {type(other).__name__}")
        if other == 0:
            raise ZeroDivisionError("a series was divided by zero")
        return self._with(self._family.trim(self.coef / other))

    def __pow__(self, power: int) -> Self:
        return self._with(self._family.pow(self.coef, power, self.maxpower))

    def __neg__(self) -> Self:
        return self._with(-self.coef)

    def __pos__(self) -> Self:
        return self

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Series)
            and self._shares_frame(other)
            and self.symbol == other.symbol
            and self.has_samecoef(other)
        )

    def _shares_frame(self, other: Series) -> bool:
        return (
            self.has_sametype(other) and self.has_samedomain(other) and self.has_samewindow(other)
        )

    def has_samecoef(self, other: Series) -> bool:
        """Whether the coefficients are equal."""
        return bool(array_equal(self.coef, other.coef))

    def has_samedomain(self, other: Series) -> bool:
        """Whether the domains are equal."""
        return np.array_equal(self.domain, other.domain)

    def has_samewindow(self, other: Series) -> bool:
        """Whether the windows are equal."""
        return np.array_equal(self.window, other.window)

    def has_sametype(self, other: object) -> bool:
        """Whether the other is of this class."""
        return isinstance(other, type(self))

    def copy(self) -> Self:
        """A series with its own coefficients."""
        return self._with(self.coef)

    def degree(self) -> int:
        """One less than the number of coefficients."""
        return len(self) - 1

    def truncate(self, size: int) -> Self:
        """The series with at most so many coefficients."""
        if int(size) != size or size < 1:
            raise ValueError(f"size must be a positive integer, not {size}")
        return self._with(self.coef[: int(size)])

    def cutdeg(self, deg: int) -> Self:
        """The series without its terms above this degree."""
        return self.truncate(deg + 1)

    def trim(self, tol: float = 0) -> Self:
        """The series without its trailing coefficients of size `tol` or less."""
        return self._with(self._family.trim(self.coef, tol))

    def mapparms(self) -> tuple[Any, Any]:
        """The offset and the scale of the map from the domain to the window."""
        return polyutils.mapparms(self.domain, self.window)

    def convert(self, domain: Any = None, kind: Any = None, window: Any = None) -> Any:
        """The same function as a series of another class, domain or window."""
        with self.coef.device:
            return self((kind or type(self)).identity(domain, window, self.symbol))

    def deriv(self, m: int = 1) -> Self:
        """The m-th derivative."""
        return self._with(self._family.der(self.coef, m, self.mapparms()[1].item()))

    def integ(self, m: int = 1, k: Any = (), lbnd: Any = None) -> Self:
        """The m-th integral. The i-th has the value k[i], or 0, at `lbnd`."""
        offset, scale = (x.item() for x in self.mapparms())
        start = 0 if lbnd is None else offset + scale * lbnd
        return self._with(self._family.int(self.coef, m, k, start, 1 / scale))

    def roots(self) -> ndarray:
        """The roots, which lose accuracy far outside the domain."""
        return _mapped(self._family.roots(self.coef), self.window, self.domain)

    def linspace(self, n: int = 100, domain: Any = None) -> tuple[ndarray, ndarray]:
        """n evenly spaced points across the domain, and the values there."""
        start, stop = self.domain if domain is None else host_parameter(domain)
        with self.coef.device:
            x = linspace(start, stop, n)
        return x, self(x)

    @classmethod
    def _frame_around(cls, x: ndarray, domain: Any, window: Any) -> Any:
        """A domain of None is the extent of x, and an empty one is the class's own."""
        if domain is None:
            domain = _extent(x)
            domain = np.add(domain, [-1, 1]) if domain[0] == domain[1] else domain
        return cls._frame(domain if len(domain) else None, window)

    @classmethod
    def fit(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        deg: Any,
        domain: Any = None,
        rcond: float | None = None,
        full: bool = False,
        w: ArrayLike | None = None,
        window: Any = None,
        symbol: str = "x",
    ) -> Any:
        """The series of least squared error, by default with the extent of x as its domain."""
        points = as_array(x, "fit")
        frame = cls._frame_around(points, domain, window)
        found = cls._family.fit(_mapped(points, frame.domain, frame.window), y, deg, rcond, full, w)
        series = cls(found[0] if full else found, frame.domain, frame.window, symbol)
        return (series, found[1]) if full else series

    @classmethod
    def fromroots(
        cls, roots: ArrayLike, domain: Any = (), window: Any = None, symbol: str = "x"
    ) -> Self:
        """The monic polynomial with these roots."""
        (points,) = as_series(roots)
        frame = cls._frame_around(points, domain, window)
        offset, scale = frame.mapparms()
        coef = cls._family.fromroots(offset + scale * points) / scale ** len(points)
        return cls(coef, frame.domain, frame.window, symbol)

    @classmethod
    def identity(cls, domain: Any = None, window: Any = None, symbol: str = "x") -> Self:
        """The series whose value is its argument."""
        frame = cls._frame(domain, window)
        line = cls._numpy_type.identity(frame.domain, frame.window)
        return cls(line.coef, frame.domain, frame.window, symbol)

    @classmethod
    def basis(cls, deg: int, domain: Any = None, window: Any = None, symbol: str = "x") -> Self:
        """The family's polynomial of this degree."""
        return cls(cls._numpy_type.basis(deg).coef, domain, window, symbol)

    @classmethod
    def cast(cls, series: Series, domain: Any = None, window: Any = None) -> Self:
        """Another series as one of this class."""
        return series.convert(domain, cls, window)
