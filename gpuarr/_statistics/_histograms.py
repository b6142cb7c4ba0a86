"""Counting values into bins.

A bin is found by a search of the edges. NumPy works out even edges on the host, from a stand-in
that holds only the data's extremes.
"""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._creation import zeros
from gpuarr._array._dtypes import result_type
from gpuarr._array._elements import host_scalar
from gpuarr._array._joining import stack
from gpuarr._array._lookup import flat, places_among
from gpuarr._array._transfer import asarray, operands
from gpuarr._array._views import ndim
from gpuarr._core import as_array, is_known_below, ndarray
from gpuarr._indexing._counting import count_between, count_indices, tally
from gpuarr._math._elementwise import as_scalar
from gpuarr._numerics._calculus import diff
from gpuarr._runtime._numpy_version import SINCE_NUMPY_2_6
from gpuarr._runtime._typing import ArrayLike
from gpuarr._statistics._bin_widths import RULES, distance

__all__ = ["bincount", "digitize", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]


def _weights_for(function: str, weights: Any, x: ndarray) -> Any:
    if weights is None:
        return None
    weights = operands(function, x, weights)[1]
    if weights.shape != x.shape:
        raise ValueError(
            f"{function}: the weights have shape {weights.shape}, but the data {x.shape}"
        )
    return weights


def _refuse_complex(function: str, *arrays: Any) -> None:
    for x in arrays:
        if x is not None and x.dtype.kind == "c":
            raise TypeError(f"{function} needs real numbers, not {x.dtype}")


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> ndarray:
    """How often each non-negative integer occurs, or the sum of its weights."""
    values = as_array(x, "bincount")
    if values.ndim != 1:
        raise ValueError(f"bincount takes a vector, not shape {values.shape}")
    if values.dtype.kind not in "biu" and (values.size or isinstance(x, ndarray)):
        raise TypeError(f"bincount takes integers, not {values.dtype}")
    if (length := operator.index(minlength)) < 0:
        raise ValueError(f"bincount: minlength cannot be negative, but is {length}")
    weights = _weights_for("bincount", weights, values)
    _refuse_complex("bincount", weights)
    if values.size == 0:
        return zeros(length, np.intp, device=values.device)
    # A pending copy, which no other thread can change between its check and its use.
    checked = values.copy()
    if not is_known_below(checked, length):
        # As unsigned, a negative value is the largest, so one pass finds both.
        largest = int(checked.astype(np.uint64).max())
        if largest >= 2**63:
            raise ValueError(f"bincount takes no negative values, but there is {largest - 2**64}")
        length = max(length, largest + 1)
    counts = count_indices(values, length) if weights is None else None
    return tally(checked.astype(np.int64), length, weights) if counts is None else counts


def _falls(edges: Any) -> bool:
    """Whether monotonic edges fall. Before NumPy 2.6, a NaN was allowed, and a step to it fell."""
    before, after = edges[:-1], edges[1:]
    if (before <= after).all():
        return False
    if SINCE_NUMPY_2_6:
        falls, wrong = True, ~(before >= after)
    else:
        falls = not (before < after)[(before != after).argmax(), ...]
        wrong = before < after if falls else before > after
    if wrong.any():
        raise ValueError("digitize: bins must be monotonically increasing or decreasing")
    return falls


def digitize(x: ArrayLike, bins: Any, right: bool = False) -> ndarray:
    """The index of the bin that each value falls in. The edges may rise or fall."""
    values = as_array(x, "digitize", bins if isinstance(bins, ndarray) else None)
    edges = _parameter(bins)
    _refuse_complex("digitize", values, edges)
    if edges.ndim != 1:
        raise ValueError(f"digitize: bins must be a vector, not of shape {edges.shape}")
    falls = _falls(edges)
    ascending = _beside(values, edges[::-1] if falls else edges)
    found = places_among(ascending, values, "left" if right else "right")
    return as_scalar(len(edges) - found if falls else found)


def _parameter(given: Any) -> Any:
    """An array, left on the host if it is there, where checks need no wait."""
    if isinstance(given, list | tuple) and any(isinstance(item, ndarray) for item in given):
        return asarray(given)
    return given if isinstance(given, ndarray) else np.asarray(given)


def _beside(x: ndarray, edges: Any) -> ndarray:
    return edges if isinstance(edges, ndarray) else asarray(edges, device=x.device)


def _extremes(x: ndarray) -> NDArray[Any]:
    return stack([x.min(), x.max()]).to_host() if x.size else np.empty(0, x.dtype)


def _stand_in(x: ndarray, limits: Any) -> tuple[NDArray[Any], Any]:
    """Host data, and limits, from which NumPy makes the same even edges as from x."""
    if limits is None:
        return _extremes(x), None
    if isinstance(limits, ndarray):
        limits = limits.to_host()
    ends = tuple(map(host_scalar, limits))
    return np.empty(0, x.dtype), ends


def _given_edges(function: str, x: ndarray, bins: Any) -> ndarray:
    edges = _parameter(bins)
    _refuse_complex(function, edges)
    if edges.ndim != 1:
        raise ValueError(f"{function}: bin edges must be a vector, not of shape {edges.shape}")
    if not (edges[1:] >= edges[:-1]).all():
        raise ValueError(f"{function}: bin edges must increase monotonically, and hold no NaN")
    return _beside(x, edges)


def _bins_by_rule(x: ndarray, rule: str, extremes: NDArray[Any], limits: Any) -> int:
    # NumPy checks the limits, and widens them if they are equal.
    widened = np.histogram_bin_edges(extremes, 1, limits)
    ends = extremes if limits is None else limits
    low, high = ends if len(ends) and ends[0] != ends[1] else widened
    if limits is not None:
        x = x[(x >= low) & (x <= high)]
        extremes = _extremes(x)
    width = RULES[rule](x, distance(*extremes), (low, high)) if x.size else 0
    if not width:
        return 1
    return math.ceil(distance(low, high) / (max(width, 1) if x.dtype.kind in "iu" else width))


def _edges(function: str, x: ndarray, bins: Any, limits: Any, weights: Any) -> ndarray:
    _refuse_complex(function, x)
    if not isinstance(bins, str) and ndim(bins):
        return _given_edges(function, x, bins)
    x = x.astype(np.uint8) if x.dtype == bool else x
    extremes, limits = _stand_in(x, limits)
    if isinstance(bins, str):
        if bins not in RULES:
            raise ValueError(f"{function}: {bins!r} is none of the rules {tuple(RULES)}")
        if weights is not None:
            raise TypeError(f"{function}: the rule {bins!r} takes no weights; give a bin count")
        bins = _bins_by_rule(flat(x), bins, extremes, limits)
    return _beside(x, np.histogram_bin_edges(extremes, operator.index(bins), limits))


def histogram_bin_edges(
    a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike | None = None
) -> ndarray:
    """The edges that histogram() would use."""
    x = as_array(a, "histogram_bin_edges")
    weights = _weights_for("histogram_bin_edges", weights, x)
    return _edges("histogram_bin_edges", x, bins, range, weights)


def _binned(columns: list[ndarray], edges: list[ndarray], weights: Any) -> ndarray:
    """The tally of points in a grid. Only the last bin of an axis includes its upper edge."""
    shape = [max(len(along) - 1, 0) for along in edges]
    if 0 in shape:
        return tally(columns[0], 0, weights).reshape(shape)
    is_plain = len(columns) == 1 and weights is None
    if is_plain and (counts := count_between(columns[0], edges[0])) is not None:
        return counts
    index: Any = None
    inside: Any = None
    for x, along, bins in zip(columns, edges, shape, strict=True):
        place = places_among(along[1:-1], x, "right")
        within = (x >= along[0, ...]) & (x <= along[-1, ...])
        index = place if index is None else index * bins + place
        inside = within if inside is None else inside & within
    return tally(index, math.prod(shape), weights, inside).reshape(shape)


def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[ndarray, ndarray]:
    """The counts, or the density, in each bin; and the bins' edges."""
    x = as_array(a, "histogram")
    weights = _weights_for("histogram", weights, x)
    edges = _edges("histogram", x, bins, range, weights)
    counts = _binned([x], [edges], weights)
    if weights is not None:
        counts = counts.astype(weights.dtype, copy=False)
    if density:
        return counts / diff(edges).astype(np.float64) / counts.sum(), edges
    return counts, edges


def _coordinates(function: str, sample: Any) -> list[ndarray]:
    """A vector for each dimension, from a matrix of points or a sequence of coordinates."""
    if not hasattr(sample, "shape") and len(sample) and ndim(sample[0]):
        columns = operands(function, *sample)
        if any(x.shape != (len(columns[0]),) for x in columns):
            shapes = [x.shape for x in columns]
            raise ValueError(f"{function}: coordinates must be vectors of one length: {shapes}")
        dtype = result_type(*columns)
        return [x.astype(dtype, copy=False) for x in columns]
    points = as_array(sample, function)
    if points.ndim > 2 or points.shape[1:] == (0,):
        raise ValueError(f"{function}: the sample must have shape (N, D), not {points.shape}")
    return list(points.T) if points.ndim == 2 else [flat(points)]


def _grid_edges(function: str, x: ndarray, bins: Any, limits: Any) -> ndarray:
    if ndim(bins):
        return _given_edges(function, x, bins)
    extremes, limits = _stand_in(x, limits)
    return _beside(x, np.histogramdd(extremes, [operator.index(bins)], [limits])[1][0])


def _per_dimension(function: str, name: str, given: Any, count: int) -> list[Any]:
    if len(given) != count:
        raise ValueError(f"{function}: {name} has {len(given)} entries for {count} dimensions")
    return [given[i, ...] for i in range(count)] if isinstance(given, ndarray) else list(given)


def _is_sequence(given: Any) -> bool:
    return bool(given.ndim) if hasattr(given, "ndim") else hasattr(given, "__len__")


def _grid(
    function: str, sample: Any, bins: Any, limits: Any, density: Any, weights: Any
) -> tuple[ndarray, list[ndarray]]:
    columns = _coordinates(function, sample)
    count = len(columns)
    weights = _weights_for(function, weights, columns[0])
    _refuse_complex(function, *columns, weights)
    bins = _per_dimension(function, "bins", bins, count) if _is_sequence(bins) else [bins] * count
    limits = [None] * count if limits is None else _per_dimension(function, "range", limits, count)
    edges = [_grid_edges(function, *axis) for axis in zip(columns, bins, limits, strict=True)]
    counts = _binned(columns, edges, weights).astype(np.float64, copy=False)
    if density:
        total = counts.sum()
        for axis, along in enumerate(edges):
            counts = counts / diff(along)[(...,) + (None,) * (count - 1 - axis)]
        counts = counts / total
    return counts, edges


def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[ndarray, list[ndarray]]:
    """The histogram of points in any number of dimensions, and the edges along each."""
    return _grid("histogramdd", sample, bins, range, density, weights)


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[ndarray, ndarray, ndarray]:
    """The histogram of points in the plane, and the edges along x and y."""
    if _is_sequence(bins) and len(bins) > 2:
        bins = [bins, bins]
    counts, (x_edges, y_edges) = _grid("histogram2d", [x, y], bins, range, density, weights)
    return counts, x_edges, y_edges
