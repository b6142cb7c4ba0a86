"""Sums of exponentials, shifted by the largest term so that none overflows."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr._array._dtypes import result_type
from gpuarr._core import as_array, ndarray, where
from gpuarr._math._elementwise import as_scalar, complex_parts, from_parts, weak_operands
from gpuarr._math._ufuncs import arctan2, exp, isfinite, log, log1p, sign
from gpuarr._runtime._typing import ArrayLike, Axes


def _finite_peak(x: ndarray, axis: Any) -> ndarray:
    peak = x.max(axis, keepdims=True)
    return where(isfinite(peak), peak, 0)


def _inexact(x: ndarray) -> ndarray:
    """x in the dtype of exp(x), where differences cannot wrap."""
    return x.astype(np.promote_types(x.dtype, np.float16), copy=False)


def softmax(x: ArrayLike, axis: Axes | None = None) -> ndarray:
    """exp(x) / sum(exp(x)) over the axes, by default all of them."""
    x = _inexact(as_array(x, "softmax"))
    weights = exp(x - x.max(axis, keepdims=True))
    total = weights.sum(axis, keepdims=True)
    return weights / total


def log_softmax(x: ArrayLike, axis: Axes | None = None) -> ndarray:
    """log(softmax(x)), finite even where softmax(x) underflows."""
    x = _inexact(as_array(x, "log_softmax"))
    shifted = x - _finite_peak(x, axis)
    return shifted - log(exp(shifted).sum(axis, keepdims=True))


def _log_and_total(terms: ndarray, at_peak: ndarray, axis: Any) -> tuple[ndarray, ndarray]:
    """log|sum| and the sum."""
    if terms.dtype.kind == "c":
        total = terms.sum(axis, keepdims=True)
        return log(abs(total)), total
    # The peak is summed apart, so that terms far below it still count. As the two parts of a
    # complex number, both sums take one pass.
    parts = from_parts(where(at_peak, terms, 0), where(at_peak, 0, terms))
    peaks, rest = complex_parts(parts.sum(axis, keepdims=True))
    total = peaks + rest
    return where((peaks == 1) & (rest > -1), log1p(rest), log(abs(total))), total


def logsumexp(
    a: ArrayLike,
    axis: Axes | None = None,
    b: ArrayLike | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Any:
    """log(sum(b * exp(a))). With `return_sign`, the logarithm of the sum's size, and its sign."""
    a, b = weak_operands("logsumexp", a, b)
    dtype = result_type(a, 1.0 if b is None else b, 1.0)
    working = np.promote_types(dtype, np.float32)
    x = as_array(a, "logsumexp", b if isinstance(b, ndarray) else None).astype(working, copy=False)
    if x.ndim == 0:
        x = x.reshape(1)
    if b is not None:
        x = where(b == 0, -np.inf, x)
    sizes = complex_parts(x)[0] if dtype.kind == "c" else x
    shift = _finite_peak(sizes, axis) if x.size else 0
    terms = exp(x - shift)
    result, total = _log_and_total(terms if b is None else terms * b, sizes == shift, axis)
    result = result + shift

    def finished(value: ndarray) -> ndarray:
        value = value.astype(dtype, copy=False) if dtype != working else value
        return as_scalar(value if keepdims else value.squeeze(axis))

    if return_sign:
        return finished(result), finished(sign(total) if x.size else total - 1)
    if dtype.kind == "c":
        real, imag = complex_parts(total)
        return finished(from_parts(result, arctan2(imag, real)))
    return finished(result if b is None else where(total < 0, np.nan, result))
