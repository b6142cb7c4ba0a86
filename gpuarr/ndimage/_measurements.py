"""Statistics of an array's values under each label.

With no `labels`, a function measures the whole input. With no `index`, it measures all elements
whose label is positive. With one label for `index` it gives one result, and with several an array.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._joining import stack
from gpuarr._array._lookup import fetch_from_vector, flat, places_among
from gpuarr._array._transfer import operands
from gpuarr._array._views import broadcast_arrays
from gpuarr._core import ndarray, where
from gpuarr._indexing._nonzero import flatnonzero
from gpuarr._math._ufuncs import sqrt
from gpuarr._runtime._typing import ArrayLike
from gpuarr._sorting._ordering import lexsort
from gpuarr._statistics._quantiles import median as median_of_all
from gpuarr.ndimage._arguments import image, on_device, on_host
from gpuarr.ndimage._nearest import axis_indices
from gpuarr.ndimage._regions import Regions

__all__ = [
    "center_of_mass",
    "extrema",
    "maximum",
    "maximum_position",
    "mean",
    "median",
    "minimum",
    "minimum_position",
    "standard_deviation",
    "sum",
    "sum_labels",
    "variance",
]


class Selection:
    """A call's values, and either one group of them, or with `index` a region for each label."""

    def __init__(self, function: str, input: Any, labels: Any, index: Any) -> None:
        self.values = image(function, input)
        self.mask: ndarray | None = None
        self.index: ndarray | NDArray[Any] | None = None
        if labels is None:
            return
        self.values, self.labels = operands(function, self.values, labels)
        if self.values.shape != self.labels.shape:
            self.values, self.labels = broadcast_arrays(self.values, self.labels)
        if index is None:
            self.mask = self.labels > 0
        elif np.isscalar(index) or (isinstance(index, ndarray) and not index.ndim):
            self.mask = self.labels == index
        elif "c" in (self.values.dtype.kind, self.labels.dtype.kind):
            raise TypeError(f"{function} does not take complex input with a sequence of labels")
        elif isinstance(index, ndarray):
            self.index = operands(function, self.labels, index)[1]
        else:
            self.index = on_host(index)

    def regions(self) -> Regions | None:
        return None if self.index is None else Regions.of(self.labels, self.index)

    def chosen(self, values: ndarray) -> ndarray:
        """The one group's elements of an array of the values' shape, as a vector."""
        return flat(values) if self.mask is None else values[self.mask]

    def total(self, values: ndarray) -> ndarray:
        return values.sum() if self.mask is None else values.sum(where=self.mask)

    def count(self) -> Any:
        return (
            np.float64(self.values.size) if self.mask is None else self.mask.sum(dtype=np.float64)
        )


def sum_labels(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> ndarray:
    """The sum of the values that have the label `index`, or each of those in it.

    With no `index`, all positive labels count as one, and with no `labels`, all the values do.
    """
    selection = Selection("sum_labels", input, labels, index)
    if regions := selection.regions():
        return regions.listed(regions.sums(selection.values)[0])
    return selection.total(selection.values)


def sum(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> ndarray:
    """Another name for sum_labels."""
    return sum_labels(input, labels, index)


def mean(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> ndarray:
    """The mean under each label, or NaN for one that is absent. See sum_labels."""
    selection = Selection("mean", input, labels, index)
    if regions := selection.regions():
        sums, counts = regions.sums(selection.values)
        return regions.listed(sums / counts)
    return selection.total(selection.values) / selection.count()


def variance(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> ndarray:
    """The variance under each label, about its own mean. See sum_labels."""
    selection = Selection("variance", input, labels, index)
    values = selection.values
    if regions := selection.regions():
        sums, counts = regions.sums(values)
        return regions.listed(
            regions.sums((values - regions.spread(sums / counts)) ** 2)[0] / counts
        )
    centre = selection.total(values) / selection.count()
    deviations = values - (centre.astype(values.dtype) if values.dtype.kind in "fc" else centre)
    return selection.total(deviations * deviations.conj()) / selection.count()


def standard_deviation(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> ndarray:
    """The square root of the variance under each label. See sum_labels."""
    return sqrt(variance(input, labels, index))


def center_of_mass(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Any:
    """The mean of the indices under each label, weighted by the values. See sum_labels.

    Each is a tuple of floats on the host.
    """
    selection = Selection("center_of_mass", input, labels, index)
    values, regions = selection.values, selection.regions()

    def total(weights: ndarray) -> ndarray:
        return regions.listed(regions.sums(weights)[0]) if regions else selection.total(weights)

    mass = total(values)
    moments = [total(values * indices.astype(np.float64)) for indices in axis_indices(values)]
    centres = stack([moment / mass for moment in moments]).to_host()
    if regions and centres.ndim > 2:
        return list(map(tuple, np.moveaxis(centres, 0, -1)))
    return list(zip(*centres, strict=True)) if regions else tuple(centres)


def _extreme(selection: Selection, regions: Regions | None, largest: bool) -> ndarray:
    if regions:
        return regions.listed(regions.extremes(selection.values, largest)[0])
    chosen = selection.chosen(selection.values)
    return chosen.max() if largest else chosen.min()


def _located(selection: Selection, regions: Regions | None, largest: bool) -> tuple[ndarray, Any]:
    """The extremes, and their indices on the host."""
    values = selection.values
    if regions:
        table = regions.extremes(values, largest)[0]
        found, places = (
            regions.listed(table),
            regions.listed(regions.places(values, table, largest)),
        )
    else:
        chosen = selection.chosen(values)
        best = chosen.argmax() if largest else chosen.argmin()
        found = fetch_from_vector(chosen, best)
        places = best
        if selection.mask is not None:
            places = fetch_from_vector(flatnonzero(selection.mask), best)
    positions = list(zip(*np.unravel_index(places.to_host().ravel(), values.shape), strict=True))
    return found, positions if regions else positions[0]


def minimum(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> ndarray:
    """The least value under each label, or 0 for a listed one that is absent. See sum_labels."""
    selection = Selection("minimum", input, labels, index)
    return _extreme(selection, selection.regions(), False)


def maximum(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> ndarray:
    """The largest value under each label. See minimum."""
    selection = Selection("maximum", input, labels, index)
    return _extreme(selection, selection.regions(), True)


def minimum_position(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Any:
    """Where the least value under each label is, as a tuple of integers on the host."""
    selection = Selection("minimum_position", input, labels, index)
    return _located(selection, selection.regions(), False)[1]


def maximum_position(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> Any:
    """Where the largest value under each label is, as a tuple of integers on the host."""
    selection = Selection("maximum_position", input, labels, index)
    return _located(selection, selection.regions(), True)[1]


def extrema(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> tuple[ndarray, ndarray, Any, Any]:
    """The results of minimum, maximum, minimum_position and maximum_position."""
    selection = Selection("extrema", input, labels, index)
    regions = selection.regions()
    (least, at_least), (most, at_most) = (_located(selection, regions, up) for up in (False, True))
    return least, most, at_least, at_most


def median(
    input: ArrayLike, labels: ArrayLike | None = None, index: ArrayLike | None = None
) -> ndarray:
    """The median under each label. See sum_labels."""
    selection = Selection("median", input, labels, index)
    if selection.index is None:
        return median_of_all(selection.chosen(selection.values))
    values, labels = flat(selection.values), flat(selection.labels)
    if not values.size:
        raise ValueError("median needs at least one value")
    order, wanted = lexsort((values, labels)), on_device(selection.index, values)
    ascending = fetch_from_vector(labels, order)
    first, end = (places_among(ascending, wanted, side) for side in ("left", "right"))
    # As in SciPy, a label that is absent gives the first value in this order.
    low, high = (
        fetch_from_vector(values, fetch_from_vector(order, where(first < end, middle, 0)))
        for middle in ((first + end - 1) // 2, (first + end) // 2)
    )
    return (low.astype(np.result_type(values.dtype, 1.0)) + high) / 2
