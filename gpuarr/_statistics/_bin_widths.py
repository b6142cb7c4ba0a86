"""The named rules for a histogram's bin width. Each downloads a few statistics of the data."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._array._creation import arange
from gpuarr._array._dtypes import result_type
from gpuarr._array._lookup import places_among
from gpuarr._array._transfer import asarray
from gpuarr._core import ndarray
from gpuarr._numerics._calculus import diff
from gpuarr._sorting._ordering import sort
from gpuarr._statistics._averages import ptp
from gpuarr._statistics._quantiles import percentile


def _on_host(statistic: ndarray) -> Any:
    return statistic.to_host()[()]


def distance(low: Any, high: Any) -> Any:
    """high - low of two host scalars, with no overflow of integers."""
    return int(high) - int(low) if np.result_type(low, high).kind in "iu" else high - low


def _sqrt(x: ndarray, span: Any, limits: Any) -> Any:
    return span / np.sqrt(x.size)


def _sturges(x: ndarray, span: Any, limits: Any) -> Any:
    return span / (np.log2(x.size) + 1)


def _rice(x: ndarray, span: Any, limits: Any) -> Any:
    return span / (2 * x.size ** (1 / 3))


def _scott(x: ndarray, span: Any, limits: Any) -> Any:
    return (24 * np.pi**0.5 / x.size) ** (1 / 3) * _on_host(x.std()) if span else 0


def _freedman_diaconis(x: ndarray, span: Any, limits: Any) -> Any:
    return 2 * _on_host(ptp(percentile(x, [25, 75]))) * x.size ** (-1 / 3)


def _auto(x: ndarray, span: Any, limits: Any) -> Any:
    robust = max(_freedman_diaconis(x, span, limits), _sqrt(x, span, limits) / 2)
    return min(robust, _sturges(x, span, limits))


def _doane(x: ndarray, span: Any, limits: Any) -> Any:
    n = x.size
    if n <= 2 or not span:
        return 0
    skew = _on_host((((x - x.mean()) / x.std()) ** 3).mean())
    error = np.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return span / (1 + np.log2(n) + np.log2(1 + abs(skew) / error))


def _stone(x: ndarray, span: Any, limits: Any) -> Any:
    """Tries each number of bins, and keeps that of the least cross-validated risk."""
    n = x.size
    if not span:
        return 0
    most = max(100, int(np.sqrt(n)))
    # A row for each trial, of the upper edges of its bins. Past the last, they are infinite.
    upper = np.full((most, most), np.inf, result_type(x, *limits, 1.0))
    for bins in range(2, most + 1):
        upper[bins - 1, : bins - 1] = np.linspace(limits[0], limits[1], bins + 1)[1:-1]
    below = places_among(sort(x), asarray(upper, device=x.device), "left")
    shares = diff(below, prepend=0) / n
    trials = arange(1, most + 1, device=x.device)
    best = int(((2 - (n + 1) * (shares * shares).sum(1)) * trials).argmin()) + 1
    if best == most:
        warnings.warn(
            f"Stone's rule tries at most {most} bins, and more may be better",
            RuntimeWarning,
            stacklevel=5,
        )
    return span / best


# Each takes the values within the limits, and the distance between the extreme ones.
RULES: dict[str, Callable[[ndarray, Any, Any], Any]] = {
    "auto": _auto,
    "doane": _doane,
    "fd": _freedman_diaconis,
    "rice": _rice,
    "scott": _scott,
    "sqrt": _sqrt,
    "stone": _stone,
    "sturges": _sturges,
}
