"""The Fourier transforms, with NumPy's signatures and SciPy's further keywords."""

from __future__ import annotations

import operator
import warnings
from typing import Any, TypedDict, Unpack

from gpuarr._array._parameters import listed
from gpuarr._array._transfer import deliver
from gpuarr._core import as_array, ndarray
from gpuarr._runtime._typing import ArrayLike, Axes, FFTNorm, ShapeLike
from gpuarr.fft._arguments import check_hints, transforms
from gpuarr.fft._passes import run


class Hints(TypedDict, total=False):
    """SciPy's keywords that change no result. The input is kept even with `overwrite_x`."""

    overwrite_x: bool
    workers: int | None
    plan: None


def _input(function: str, a: Any, hints: Hints) -> ndarray:
    if hints:
        for unknown in hints.keys() - Hints.__optional_keys__:
            raise TypeError(f"{function}() got an unexpected keyword argument {unknown!r}")
        check_hints(function, hints.get("workers"), hints.get("plan"))
    return as_array(a, function)


def _along(
    function: str, x: ndarray, lengths: tuple[int | None, ...], axes: Any, norm: Any, out: Any
) -> ndarray:
    dtype = x.dtype
    for transform in transforms(function, x.shape, lengths, tuple(map(operator.index, axes)), norm):
        if transform.kind == "from real" and dtype.kind == "c":
            raise TypeError(f"{function} needs real input, not {dtype}: use the complex transform")
        x = run(x, transform)
    # With more axes NumPy has widened float16 by the time that it transforms to real.
    if dtype.char == "e" and x.dtype.kind == "f" and len(lengths) == 1:
        x = x.astype(dtype)
    return x if out is None else deliver(function, x, out)


def _one_axis(
    function: str, a: Any, n: Any, axis: int, norm: Any, out: Any, hints: Hints
) -> ndarray:
    length = None if n is None else operator.index(n)
    return _along(function, _input(function, a, hints), (length,), (axis,), norm, out)


def _many_axes(
    function: str, a: Any, s: Any, axes: Any, norm: Any, out: Any, hints: Hints
) -> ndarray:
    x, s, axes = _input(function, a, hints), listed(s), listed(axes)
    if s is None:
        axes = range(x.ndim) if axes is None else axes
        return _along(function, x, (None,) * len(axes), axes, norm, out)
    lengths = tuple(None if n is None else operator.index(n) for n in s)
    if axes is None or None in lengths:
        warnings.warn(
            f"{function}: as in NumPy, `s` needs `axes` too, and should not hold None",
            DeprecationWarning,
            stacklevel=3,
        )
    return _along(function, x, lengths, range(-len(s), 0) if axes is None else axes, norm, out)


def fft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: FFTNorm | None = None,
    out: ndarray | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The discrete Fourier transform along one axis, cut or padded to n points."""
    return _one_axis("fft", a, n, axis, norm, out, hints)


def ifft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: FFTNorm | None = None,
    out: ndarray | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The inverse of fft."""
    return _one_axis("ifft", a, n, axis, norm, out, hints)


def rfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: FFTNorm | None = None,
    out: ndarray | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The n // 2 + 1 bins of non-negative frequency in the transform of a real signal."""
    return _one_axis("rfft", a, n, axis, norm, out, hints)


def irfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: FFTNorm | None = None,
    out: ndarray | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The inverse of rfft: a real signal of n points, by default 2 * (bins - 1)."""
    return _one_axis("irfft", a, n, axis, norm, out, hints)


def hfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: FFTNorm | None = None,
    out: ndarray | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The real transform of a Hermitian signal, of which `a` is the first half."""
    return _one_axis("hfft", as_array(a, "hfft").conj(), n, axis, norm, out, hints)


def ihfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: FFTNorm | None = None,
    out: ndarray | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The inverse of hfft."""
    return deliver("ihfft", _one_axis("ihfft", a, n, axis, norm, None, hints).conj(), out)


def fftn(
    a: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes | None = None,
    norm: FFTNorm | None = None,
    out: ndarray | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The transform along several axes, by default all, cut or padded to the lengths s."""
    return _many_axes("fftn", a, s, axes, norm, out, hints)


def ifftn(
    a: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes | None = None,
    norm: FFTNorm | None = None,
    out: ndarray | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The inverse of fftn."""
    return _many_axes("ifftn", a, s, axes, norm, out, hints)


def rfftn(
    a: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes | None = None,
    norm: FFTNorm | None = None,
    out: ndarray | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """fftn of a real signal, with only the non-negative frequencies of the last of the axes."""
    return _many_axes("rfftn", a, s, axes, norm, out, hints)


def irfftn(
    a: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes | None = None,
    norm: FFTNorm | None = None,
    out: ndarray | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The inverse of rfftn."""
    return _many_axes("irfftn", a, s, axes, norm, out, hints)


def fft2(
    a: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes | None = (-2, -1),
    norm: FFTNorm | None = None,
    out: ndarray | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The transform along two axes, by default the last, cut or padded to the lengths s."""
    return _many_axes("fft2", a, s, axes, norm, out, hints)


def ifft2(
    a: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes | None = (-2, -1),
    norm: FFTNorm | None = None,
    out: ndarray | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The inverse of fft2."""
    return _many_axes("ifft2", a, s, axes, norm, out, hints)


def rfft2(
    a: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes | None = (-2, -1),
    norm: FFTNorm | None = None,
    out: ndarray | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """fft2 of a real signal, with only the non-negative frequencies of the last of the axes."""
    return _many_axes("rfft2", a, s, axes, norm, out, hints)


def irfft2(
    a: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes | None = (-2, -1),
    norm: FFTNorm | None = None,
    out: ndarray | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The inverse of rfft2."""
    return _many_axes("irfft2", a, s, axes, norm, out, hints)
