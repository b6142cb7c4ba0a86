"""Filters that multiply a Fourier transform, as a pending product with a table for each axis."""

import functools
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr import special
from gpuarr._array._creation import counting, flat_indices
from gpuarr._core import evaluate, ndarray, where
from gpuarr._math._elementwise import from_parts
from gpuarr._math._ufuncs import cos, exp, sin, sqrt
from gpuarr._runtime._claims import updates
from gpuarr._runtime._typing import ArrayLike
from gpuarr.ndimage._arguments import Output, OutputLike, checked_output, image, per_axis

__all__ = ["fourier_ellipsoid", "fourier_gaussian", "fourier_shift", "fourier_uniform"]

# A Gaussian counts as zero once its exponent is below this.
_LEAST_EXPONENT = -50


def _output(function: str, output: Any, x: ndarray, dtypes: str) -> Output:
    """`dtypes` has the character codes that are allowed, with the default first."""
    if output is None:
        return Output(x.dtype if x.dtype.char in dtypes else np.dtype(dtypes[0]))
    out = checked_output(function, output, x)
    if out.dtype.char not in dtypes or (x.dtype.kind == "c" and out.dtype.kind != "c"):
        raise RuntimeError(f"{function}: output cannot have dtype {out.dtype} for {x.dtype} input")
    return out


def _half_angles(
    function: str, name: str, x: ndarray, widths: Any, n: int, axis: int
) -> list[ndarray]:
    """For each axis, pi times its width times its frequencies, shaped to broadcast with x."""
    axis = normalize_axis_index(axis, x.ndim)
    tables = []
    for k, width in enumerate(per_axis(function, name, widths, x.ndim)):
        length = x.shape[k]
        bins, period = counting(length, x.device, x.ndim - 1 - k), length
        if k == axis and n >= 0:
            period = operator.index(n)
        else:
            bins = where(bins > (length - 1) // 2, bins - length, bins)
        tables.append(bins * (np.pi * float(width) / max(period, 1)))
    return tables


def _precision(x: ndarray, out: Output) -> np.dtype[Any]:
    return np.finfo(np.result_type(x.dtype, out.dtype)).dtype


def _separable(x: ndarray, out: Output, responses: Iterable[ndarray]) -> ndarray:
    """x times the response along each axis."""
    factors = []
    for table in responses:
        least = np.complex64 if table.dtype.kind == "c" else np.float32
        factors.append(table.astype(np.promote_types(least, _precision(x, out)), copy=False))
    evaluate(*factors)
    return out.deliver(x * functools.reduce(operator.mul, factors))


def _bell(angles: ndarray) -> ndarray:
    exponents = -2 * angles * angles
    return exp(exponents) * (exponents >= _LEAST_EXPONENT)


def _box_response(angles: ndarray) -> ndarray:
    return where(angles == 0, 1, sin(angles) / angles)


@updates("output")
def fourier_gaussian(
    input: ArrayLike, sigma: ArrayLike, n: int = -1, axis: int = -1, output: OutputLike = None
) -> ndarray:
    """Multiply a transform by that of a Gaussian.

    If the transform is a real one along `axis`, then `n` is that axis' length before it.
    """
    x = image("fourier_gaussian", input)
    out = _output("fourier_gaussian", output, x, "dfFD")
    angles = _half_angles("fourier_gaussian", "sigma", x, sigma, n, axis)
    return _separable(x, out, map(_bell, angles))


@updates("output")
def fourier_uniform(
    input: ArrayLike, size: ArrayLike, n: int = -1, axis: int = -1, output: OutputLike = None
) -> ndarray:
    """Multiply a transform by that of a box. `n` and `axis` are as in fourier_gaussian."""
    x = image("fourier_uniform", input)
    out = _output("fourier_uniform", output, x, "dfFD")
    sizes = per_axis("fourier_uniform", "size", size, x.ndim)
    angles = _half_angles("fourier_uniform", "size", x, sizes, n, axis)
    # A box of no size keeps the mean alone.
    responses = [
        _box_response(table) if width > 0 else flat_indices(table.shape, x.device) == 0
        for table, width in zip(angles, sizes, strict=True)
    ]
    return _separable(x, out, responses)


@updates("output")
def fourier_shift(
    input: ArrayLike, shift: ArrayLike, n: int = -1, axis: int = -1, output: OutputLike = None
) -> ndarray:
    """Multiply a transform by that of a shift. `n` and `axis` are as in fourier_gaussian."""
    x = image("fourier_shift", input)
    out = _output("fourier_shift", output, x, "DF")
    angles = _half_angles("fourier_shift", "shift", x, shift, n, axis)
    return _separable(x, out, (from_parts(cos(2 * a), sin(-2 * a)) for a in angles))


def _ball_response(r: ndarray) -> ndarray:
    """The transform of a ball in three dimensions. Near 0 a series avoids the cancellation."""
    series: Any = 1
    for k in range(9 if r.dtype == np.float64 else 5, 0, -1):
        series = 1 - series * (r * r) / (2 * k * (2 * k + 3))
    return where(r < 1, series, 3 * (sin(r) - r * cos(r)) / (r * r * r))


@updates("output")
def fourier_ellipsoid(
    input: ArrayLike, size: ArrayLike, n: int = -1, axis: int = -1, output: OutputLike = None
) -> ndarray:
    """Multiply a transform of 1 to 3 dimensions by that of an ellipsoid.

    `n` and `axis` are as in fourier_gaussian.
    """
    x = image("fourier_ellipsoid", input)
    if x.ndim > 3:
        raise NotImplementedError(f"fourier_ellipsoid takes 1 to 3 dimensions, not {x.ndim}")
    out = _output("fourier_ellipsoid", output, x, "dfFD")
    angles = _half_angles("fourier_ellipsoid", "size", x, size, n, axis)
    if x.ndim == 1:
        return _separable(x, out, map(_box_response, angles))
    squares = [(table * table).astype(_precision(x, out)) for table in angles]
    evaluate(*squares)
    r = sqrt(sum(squares))
    response = where(r > 0, 2 * special.j1(r) / r, 1) if x.ndim == 2 else _ball_response(r)
    return out.deliver(x * response)
