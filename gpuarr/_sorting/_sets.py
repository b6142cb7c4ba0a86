"""Arrays as sets."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from gpuarr._array._creation import counting, full
from gpuarr._array._joining import concatenate
from gpuarr._array._lookup import fetch_from_vector
from gpuarr._array._transfer import operands
from gpuarr._core import ndarray
from gpuarr._indexing._nonzero import select
from gpuarr._math._elementwise import weak_operands
from gpuarr._math._ufuncs import minimum
from gpuarr._runtime._typing import ArrayLike
from gpuarr._sorting._ordering import searchsorted
from gpuarr._sorting._ranks import are_many
from gpuarr._sorting._rows import order_of_rows, sorted_rows
from gpuarr._sorting._tables import table_of
from gpuarr._sorting._unique import run_starts, unique

# Comparing with each of so many is quicker than a search.
_FEW_MEMBERS = 12


def _is_among(x: ndarray, members: ndarray, exact: bool) -> ndarray:
    if members.size <= _FEW_MEMBERS:
        return functools.reduce(operator.or_, (x == members[k, ...] for k in range(members.size)))
    dtype = np.promote_types(x.dtype, members.dtype)
    if dtype.kind in "iu" and are_many(members):
        flags = table_of(members.astype(dtype, copy=False), x.size + members.size)
        if flags:
            return flags.holds(x.astype(dtype, copy=False))
    table = sorted_rows(members)
    # If no dtype holds both, the search is in the table's, and the comparison is exact.
    places = searchsorted(table, x.astype(table.dtype) if exact and dtype.kind == "f" else x)
    return fetch_from_vector(table, minimum(places, table.size - 1)) == x


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> ndarray:
    """Where the element is among the test elements. `kind` does not choose the method."""
    x, members = operands("isin", element, test_elements)
    exact = x.dtype.kind in "biu" and members.dtype.kind in "biu"
    if kind not in (None, "sort", "table"):
        raise ValueError(f"isin: kind must be None, 'sort' or 'table', not {kind!r}")
    if kind == "table" and not exact:
        raise ValueError(f"isin: kind='table' takes integers, not {x.dtype} and {members.dtype}")
    if members.size == 0:
        return full(x.shape, bool(invert), like=x)
    found = _is_among(x, members.reshape(-1), exact)
    found = ~found if invert else found
    found._stands_for_scalar = False
    return found


def _as_sets(function: str, ar1: Any, ar2: Any, assume_unique: bool) -> list[ndarray]:
    return [x.reshape(-1) if assume_unique else unique(x) for x in operands(function, ar1, ar2)]


def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The sorted values that are in both arrays, and on request their first places in each."""
    if not return_indices:
        both = sorted_rows(concatenate(_as_sets("intersect1d", ar1, ar2, assume_unique)))
        return select(both[1:] == both[:-1], both[:-1])
    (first, first_places), (second, second_places) = (
        (x.reshape(-1), counting(x.size, x)) if assume_unique else unique(x, return_index=True)
        for x in operands("intersect1d", ar1, ar2)
    )
    both = concatenate([first, second])
    order = order_of_rows(both)
    both = fetch_from_vector(both, order)
    places = fetch_from_vector(concatenate([first_places, second_places]), order)
    pairs = select(both[1:] == both[:-1], counting(max(both.size - 1, 0), both))
    return (
        fetch_from_vector(both, pairs),
        fetch_from_vector(places, pairs),
        fetch_from_vector(places, pairs + 1),
    )


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> ndarray:
    """The sorted values that are in either array."""
    return unique(concatenate(weak_operands("union1d", ar1, ar2), axis=None))


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """The values of the first array that are not in the second: sorted, unless `assume_unique`."""
    first, second = operands("setdiff1d", ar1, ar2)
    first = first.reshape(-1) if assume_unique else unique(first)
    return select(isin(first, second, invert=True), first)


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> ndarray:
    """The sorted values that are in just one of the arrays."""
    parts = (
        weak_operands("setxor1d", ar1, ar2)
        if assume_unique
        else _as_sets("setxor1d", ar1, ar2, assume_unique)
    )
    both = sorted_rows(concatenate(parts, axis=None))
    alone = run_starts(both)
    alone[:-1] &= alone[1:]
    return select(alone, both)
