"""Where a matrix's entries lie, apart from their values.

A pattern is valid and never changes. So its indices are used unchecked, matrices share it, and
what is learnt from it is kept: the order of its entries, and the libraries' plans. Values are
never kept, which is why a product stays right when they change.

A pattern lists rows by `indptr` or by `row`. A CSC matrix is the transpose of the first kind.
"""

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpuarr import _core
from gpuarr._array._creation import counting, zeros
from gpuarr._array._lookup import fetch_from_vector as gather
from gpuarr._array._lookup import search
from gpuarr._core import evaluate, ndarray
from gpuarr._indexing import _scattering
from gpuarr._indexing._nonzero import select
from gpuarr._math._scanning import cumulative_sum
from gpuarr._math._ufuncs import add
from gpuarr._runtime import _device
from gpuarr._sorting._ordering import argsort

Shape = tuple[int, int]
DType = np.dtype[Any]

INT32, INT64 = np.dtype("i4"), np.dtype("i8")


def index_dtype(*needs: int | DType) -> DType:
    """The narrower index dtype that holds these bounds, and the values of these dtypes."""
    fits = (np.can_cast(x, INT32) if isinstance(x, np.dtype) else x < 2**31 for x in needs)
    return INT32 if all(fits) else INT64


def wide(indices: ndarray) -> ndarray:
    return indices.astype(INT64, copy=False)


def places_of(mask: ndarray) -> ndarray:
    """Where a vector of bools holds. Waits for their count."""
    return select(mask, counting(mask.size, mask))


def accumulate(target: ndarray, offsets: ndarray, values: ndarray, combine: Any = None) -> ndarray:
    """Add the values to the target at valid byte offsets, or combine them by another ufunc."""
    if values.size:
        _scattering.scatter_into(target, offsets, values, combine or add)
    return target


def sum_by(places: ndarray, values: ndarray, length: int) -> ndarray:
    totals = zeros(length, values.dtype, device=values)
    return accumulate(totals, wide(places) * values.itemsize, values)


def offsets_of(lengths: ndarray) -> ndarray:
    """The indptr of runs of these lengths."""
    return cumulative_sum(lengths, dtype=INT64, include_initial=True)


def expand_runs(starts: ndarray, offsets: ndarray, total: int) -> tuple[ndarray, ndarray]:
    """For runs from `starts`, laid end to end at `offsets`: each element's run, and its source."""
    at = counting(total, starts)
    run = search("right", offsets, at) - 1
    evaluate(run)
    return run, at - gather(offsets, run) + gather(starts, run)


def _frozen(indices: ndarray, dtype: DType) -> ndarray:
    if indices.dtype != dtype or not indices._c_contiguous:
        indices = indices.astype(dtype, "C")
    evaluate(indices)
    indices._read_only = indices._sealed = True
    return indices


class Regrouping(NamedTuple):
    """The canonical pattern of another's entries, and how their values get there."""

    pattern: "Pattern"
    order: ndarray | None = None  # sorts the entries
    slots: ndarray | None = None  # then says which are added together

    def apply(self, values: ndarray) -> ndarray:
        if self.order is not None:
            values = gather(values, self.order)
        return values if self.slots is None else sum_by(self.slots, values, self.pattern.count)


_with_caches: "weakref.WeakSet[Pattern]" = weakref.WeakSet()


def _clear_caches() -> None:
    for pattern in list(_with_caches):
        pattern.plans.clear()
        pattern.regroupings.clear()


_device.cache_clearers.append(_clear_caches)


class Pattern:
    """Takes over its index arrays. `rows` is the indptr if `compressed`, else each entry's row."""

    def __init__(
        self,
        shape: Shape,
        rows: ndarray,
        columns: ndarray,
        at_least: DType,
        *,
        compressed: bool,
        canonical: bool | None = None,
    ) -> None:
        self.shape, self.count, self.compressed = shape, columns.size, compressed
        self.dtype = index_dtype(at_least, *shape, self.count)
        self.rows, self.columns = _frozen(rows, self.dtype), _frozen(columns, self.dtype)
        self._canonical = True if self.count < 2 else canonical
        self.plans: dict[Any, Any] = {}
        self.regroupings: dict[tuple[bool, bool], Regrouping] = {}

    def narrowed(self) -> "Pattern":
        """The same entries, with int32 indices if those can hold them."""
        parts = self.shape, self.rows, self.columns, INT32
        return Pattern(*parts, compressed=self.compressed, canonical=self._canonical)

    def row_of_each(self) -> ndarray:
        if not self.compressed:
            return self.rows
        return search("right", self.rows, counting(self.count, self.columns)) - 1

    def coordinates(self, transposed: bool) -> tuple[ndarray, ndarray]:
        rows = self.row_of_each()
        return (self.columns, rows) if transposed else (rows, self.columns)

    def is_ordered(self, strictly: bool = True) -> bool:
        """Whether the entries are in C order. Strictly so, with no duplicates, is canonical."""
        if self._canonical or (strictly and self._canonical is not None):
            return self._canonical
        ordered = _ascend(*self.coordinates(False), strictly)
        if strictly:
            self._canonical = ordered
        return ordered

    def in_layout(self, compressed: bool) -> "Pattern":
        """The same entries, listed the other way. To be compressed, their rows must ascend."""
        if compressed == self.compressed:
            return self
        rows = self.row_of_each()
        if compressed:
            rows = search("left", rows, counting(self.shape[0] + 1, rows))
        return Pattern(
            self.shape,
            rows,
            self.columns,
            self.dtype,
            compressed=compressed,
            canonical=self._canonical,
        )

    def taking(self, places: ndarray) -> "Pattern":
        """The entries at these ascending places."""
        rows = search("left", places, self.rows) if self.compressed else gather(self.rows, places)
        return Pattern(
            self.shape,
            rows,
            gather(self.columns, places),
            self.dtype,
            compressed=self.compressed,
            canonical=self._canonical or None,
        )

    def regrouped(self, transposed: bool, compressed: bool, keep: bool = False) -> Regrouping:
        """The way to canonical order. With `keep`, it is remembered for as long as the pattern."""
        if not transposed and compressed == self.compressed and self.is_ordered():
            return Regrouping(self)
        found = self.regroupings.get((transposed, compressed))
        if found is None:
            found = self._sorted(transposed)
            found = found._replace(pattern=found.pattern.in_layout(compressed))
            if keep:
                self.regroupings[transposed, compressed] = found
                _with_caches.add(self)
        return found

    def _sorted(self, transposed: bool) -> Regrouping:
        distinct = self.is_ordered()
        if distinct and not transposed:
            return Regrouping(self)
        shape = (self.shape[1], self.shape[0]) if transposed else self.shape
        rows, columns = self.coordinates(transposed)
        order = slots = None
        if self.count > 1:
            # Canonical entries are already in the order of the transpose's columns.
            order = stable_order(rows) if distinct else c_order(rows, columns, shape)
            order = _frozen(order, self.dtype)
            rows, columns = gather(rows, order), gather(columns, order)
        if not distinct:
            changes = (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])
            numbers = offsets_of(changes)
            count = numbers.item(-1) + 1
            if count < self.count:
                firsts = search("left", numbers, counting(count, rows))
                rows, columns = gather(rows, firsts), gather(columns, firsts)
                slots = _frozen(numbers, self.dtype)
        pattern = Pattern(shape, rows, columns, self.dtype, compressed=False, canonical=True)
        return Regrouping(pattern, order, slots)

    def plan(self, dtype: DType) -> Any:
        """What the device's library needs of a canonical, compressed pattern with entries."""
        return self.plans.get(dtype) or self.remembered(
            dtype, lambda: _core.sparse_plan(self.rows, self.columns, self.shape[1], dtype)
        )

    def remembered(self, key: Any, work_out: Callable[[], Any]) -> Any:
        """A plan that is kept with the pattern, until memory runs out."""
        plan = self.plans.get(key)
        if plan is None:
            plan = self.plans[key] = work_out()
            _with_caches.add(self)
        return plan


def _ascend(rows: ndarray, columns: ndarray, strictly: bool) -> bool:
    within = columns[1:] > columns[:-1] if strictly else columns[1:] >= columns[:-1]
    return bool(((rows[1:] > rows[:-1]) | ((rows[1:] == rows[:-1]) & within)).all())


def stable_order(keys: ndarray) -> ndarray:
    return argsort(keys, kind="stable")


def c_order(rows: ndarray, columns: ndarray, shape: Shape) -> ndarray:
    """The stable permutation that sorts entries by row, then column."""
    size = shape[0] * shape[1]
    if size < 2**63:
        return stable_order((wide(rows) * shape[1] + columns).astype(index_dtype(size)))
    by_column = stable_order(columns)
    return gather(by_column, stable_order(gather(rows, by_column)))
