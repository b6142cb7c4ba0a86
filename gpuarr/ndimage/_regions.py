"""Sums and extremes over many labelled regions at once, a pass for each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._creation import flat_indices, full, zeros
from gpuarr._array._joining import stack
from gpuarr._array._lookup import fetch_from_vector, places_among
from gpuarr._array._remembered import remembered
from gpuarr._array._views import broadcast_to
from gpuarr._core import ndarray, ufunc, where
from gpuarr._indexing._scattering import scatter_into
from gpuarr._math._ufuncs import add, minimum
from gpuarr._sorting._ordering import sort
from gpuarr.ndimage._arguments import on_device
from gpuarr.ndimage._launching import (
    THREADS,
    dense,
    integers,
    launch_grid,
    on_gpu,
    table_beside,
    type_code,
)

# As in kernels/ndimage/measure.cu.
_ELEMENTS_PER_BLOCK = 64 * THREADS


def _ordered_keys(x: ndarray) -> ndarray:
    """Integers that int64 holds, in the order of x. NaNs come last."""
    if x.dtype == np.uint64:
        return (x ^ np.uint64(2**63)).astype(np.int64)
    if x.dtype.kind != "f":
        return x
    bits = x.view(f"i{x.itemsize}")
    return where(x != x, np.iinfo(bits.dtype).max, _folded(bits))


def _folded(bits: ndarray) -> ndarray:
    """Reverses the order of negative floats' bits, and so undoes itself."""
    return where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)


def _from_keys(keys: ndarray, dtype: np.dtype[Any]) -> ndarray:
    if dtype.kind == "f":
        return _folded(keys.astype(f"i{dtype.itemsize}")).view(dtype)
    return keys.astype(dtype) ^ np.uint64(2**63) if dtype == np.uint64 else keys.astype(dtype)


def _keys_of_matches(values: ndarray, wanted: ndarray, last: bool) -> ndarray:
    """The least key is the flat index of the first match, or the complement of the last one's."""
    matches = (values == wanted) | ((values != values) & (wanted != wanted))
    places = flat_indices(values.shape, values.device).astype(np.min_scalar_type(-values.size - 1))
    return where(matches, ~places if last else places, values.size)


def _bounds(index: ndarray | NDArray[Any]) -> list[int]:
    wide = index.astype(np.int64, copy=False)
    if isinstance(wide, ndarray):
        return stack([wide.min(), wide.max()]).tolist()
    return [int(wide.min()), int(wide.max())]


class Regions:
    """The elements whose numbers lie from `least` to below `least + count`, by their number.

    A table has an entry for each of those regions, and `listed` reads it in the caller's order.
    """

    def __init__(
        self, numbers: ndarray, least: int, count: int, order: ndarray | None = None
    ) -> None:
        self.numbers, self.least, self.count, self._order = dense(numbers), least, count, order

    @classmethod
    def of(cls, labels: ndarray, index: ndarray | NDArray[Any]) -> "Regions":
        """Those that `index` lists. Labels are numbers as they are, unless they lie far apart.

        Of an index on the device, only the bounds are downloaded, which size the tables.
        """
        if index.size == 0:
            return cls(labels, 0, 1, zeros(index.shape, np.intp, device=labels.device))
        if np.can_cast(labels.dtype, np.int64):
            least, most = (
                remembered(index, _bounds) if isinstance(index, ndarray) else _bounds(index)
            )
            index = index.astype(np.int64, copy=False)
            if (count := most - least + 1) <= 4 * index.size + 256:
                if isinstance(index, ndarray):
                    return cls(labels, least, count, index - least)
                in_order = index.shape == (count,) and (np.diff(index) == 1).all()
                order = None if in_order else table_beside(labels, index - least, np.intp)
                return cls(labels, least, count, order)
        # A label that is listed twice has the first of its places.
        listed = on_device(index, labels)
        wanted = sort(listed, None)
        places = minimum(places_among(wanted, labels, "left"), index.size - 1)
        numbers = where(fetch_from_vector(wanted, places) == labels, places, -1)
        narrow = numbers.astype(np.min_scalar_type(-index.size))
        return cls(narrow, 0, index.size, places_among(wanted, listed, "left"))

    def listed(self, table: ndarray) -> ndarray:
        return table if self._order is None else fetch_from_vector(table, self._order)

    def entries(self) -> tuple[ndarray, ndarray]:
        """Whether each element is in a region, and its entry in a table, or else 0."""
        entries = self.numbers.astype(np.int64) - self.least
        is_in = (entries >= 0) & (entries < self.count)
        return is_in, where(is_in, entries, 0)

    def spread(self, table: ndarray) -> ndarray:
        """Each element's entry of the table."""
        return fetch_from_vector(table, self.entries()[1])

    def _reduced(self, op: ufunc, totals: ndarray, values: ndarray) -> tuple[ndarray, ndarray]:
        numbers = self.numbers
        counts = zeros(self.count, np.int64, device=numbers.device)
        if on_gpu(numbers):
            values = dense(
                values if values.shape == numbers.shape else broadcast_to(values, numbers.shape)
            )
            types = (type_code(values.dtype), type_code(numbers.dtype))
            arguments = (values, numbers, integers(numbers.size, *types, self.least, self.count))
            kernel = "measure.sum_by_label" if op is add else "measure.minimum_by_label"
            blocks = -(-numbers.size // _ELEMENTS_PER_BLOCK)
            launch_grid(kernel, blocks, THREADS, (totals, counts), arguments)
        else:
            is_in, entries = self.entries()
            scatter_into(totals, entries * 8, values.astype(totals.dtype), op, is_in)
            scatter_into(counts, entries * 8, 1, add, is_in)
        return totals, counts

    def sums(self, values: ndarray) -> tuple[ndarray, ndarray]:
        """Tables of the sums in float64, and of the counts."""
        return self._reduced(add, zeros(self.count, device=values.device), values)

    def extremes(self, values: ndarray, largest: bool) -> tuple[ndarray, ndarray]:
        """Tables of the least or largest values, which are 0 for no element, and of the counts."""
        wide = dense(values) if values.dtype.kind in "bf" else values
        start = full(self.count, np.iinfo(np.int64).max, device=values.device)
        keys = ~_ordered_keys(wide) if largest else _ordered_keys(wide)
        least, counts = self._reduced(minimum, start, keys)
        found = _from_keys(~least if largest else least, wide.dtype)
        return where(counts > 0, found, 0).astype(values.dtype), counts

    def places(self, values: ndarray, table: ndarray, last: bool) -> ndarray:
        """A table of the flat index of each region's first or last value that equals its entry."""
        start = full(self.count, np.iinfo(np.int64).max, device=values.device)
        keys = _keys_of_matches(values, self.spread(table), last)
        least, counts = self._reduced(minimum, start, keys)
        return where(counts > 0, ~least if last else least, 0)
