"""Functions that give a Python object for each label: its box, indices, histogram or any other."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._array._creation import counting, flat_indices
from gpuarr._array._joining import stack
from gpuarr._array._lookup import fetch_from_vector, flat, places_among
from gpuarr._array._transfer import asarray
from gpuarr._core import evaluate, ndarray, where
from gpuarr._indexing._nonzero import flatnonzero
from gpuarr._manipulation._gathering import gathered
from gpuarr._math._ufuncs import minimum
from gpuarr._runtime._typing import ArrayLike, DTypeLike
from gpuarr._sorting._ordering import argsort
from gpuarr._sorting._unique import run_starts
from gpuarr._statistics._histograms import histogram as histogram_of_all
from gpuarr.ndimage._arguments import image, on_device, on_host, real_image
from gpuarr.ndimage._measurements import Selection
from gpuarr.ndimage._nearest import axis_indices, unravelled
from gpuarr.ndimage._regions import Regions

__all__ = ["find_objects", "histogram", "labeled_comprehension", "value_indices"]


def find_objects(input: ArrayLike, max_label: int = 0) -> list[tuple[slice, ...] | None]:
    """The slices of each label's bounding box, or None, from 1 to `max_label` or the largest."""
    labels = real_image("find_objects", input)
    count = operator.index(max_label if max_label >= 1 else labels.max().item())
    if count < 1 or labels.size == 0:
        return [None] * count
    if labels.ndim == 0:
        value = labels.item()
        return [() if label == value else None for label in range(1, count + 1)]
    regions, bounds = Regions(labels, 1, count), []
    for indices in axis_indices(labels):
        narrow = indices.astype(np.min_scalar_type(indices.size))
        (first, counts), (last, _) = (
            regions.extremes(narrow, largest) for largest in (False, True)
        )
        bounds += [first, last + 1]
    table = stack([counts, *(bound.astype(np.int64) for bound in bounds)]).to_host()
    ends = table[1:].tolist()
    sides = [map(slice, *ends[k : k + 2]) for k in range(0, len(ends), 2)]
    boxes: list[tuple[slice, ...] | None] = list(zip(*sides, strict=True))
    for absent in np.flatnonzero(table[0] == 0).tolist():
        boxes[absent] = None
    return boxes


def value_indices(
    arr: ArrayLike, *, ignore_value: int | None = None
) -> dict[Any, tuple[ndarray, ...]]:
    """For each distinct integer in the array, in rising order, the indices of its elements."""
    x = image("value_indices", arr)
    if x.dtype.kind not in "iu":
        raise ValueError(f"value_indices takes integers, not {x.dtype}")
    values = flat(x)
    if ignore_value is None:
        places = argsort(values, stable=True)
    else:
        kept = flatnonzero(values != x.dtype.type(ignore_value))
        places = fetch_from_vector(kept, argsort(fetch_from_vector(values, kept), stable=True))
    if places.size == 0:
        return {}
    ascending = fetch_from_vector(values, places)
    starts = flatnonzero(run_starts(ascending))
    keys, bounds = fetch_from_vector(ascending, starts).to_host(), [*starts.tolist(), places.size]
    indices = unravelled(places, x.shape)
    spans = map(slice, bounds, bounds[1:])
    return {key: tuple(i[span] for i in indices) for key, span in zip(keys, spans, strict=True)}


def _listed(function: str, input: Any, labels: Any, index: Any) -> tuple[Selection, bool]:
    """The selection with one label as a sequence of one, and whether it was a single one."""
    if labels is None and index is not None:
        raise ValueError(f"{function}: index needs labels")
    listed = index if index is None or isinstance(index, ndarray) else on_host(index)
    if listed is None:
        return Selection(function, input, labels, None), False
    selection = Selection(function, input, labels, listed if listed.ndim else listed[None])
    dtype = selection.labels.dtype
    if not np.can_cast(listed.dtype, dtype) and (listed.astype(dtype) != listed).any():
        raise ValueError(f"{function}: index does not fit the labels' dtype, {dtype}")
    return selection, listed.ndim == 0


def _cell_numbers(regions: Regions, values: ndarray, edges: ndarray) -> ndarray:
    """In a table with a row of bins for each region, or -1."""
    (is_in, entries), bins = regions.entries(), len(edges) - 1
    # One more bin takes the values outside the range, so that they too show a label to be present.
    in_range = (values >= edges[:1].reshape(())) & (values <= edges[-1:].reshape(()))
    own_bins = where(in_range, minimum(places_among(edges, values, "right"), bins) - 1, bins)
    narrow = np.min_scalar_type(-regions.count * (bins + 1))
    return where(is_in, entries * (bins + 1) + own_bins, -1).astype(narrow)


def histogram(
    input: ArrayLike,
    min: float,
    max: float,
    bins: int,
    labels: ArrayLike | None = None,
    index: ArrayLike | None = None,
) -> Any:
    """The counts in equal bins from `min` to `max`, under each label. See sum_labels.

    Several labels give a NumPy array of objects: a device array for each, or None if it is absent.
    """
    selection, is_single = _listed("histogram", input, labels, index)
    values, regions = selection.values, selection.regions()
    edges = on_device(np.linspace(float(min), float(max), bins + 1), values)
    if not regions:
        return histogram_of_all(selection.chosen(values), edges)[0]
    if min > max:
        raise ValueError(f"histogram: min must not exceed max, but they are {min} and {max}")
    cells = Regions(_cell_numbers(regions, values, edges), 0, regions.count * (bins + 1))
    table = cells.sums(cells.numbers)[1].reshape(regions.count, bins + 1)
    rows = flat(regions.listed(counting(regions.count, values.device)))
    table = gathered(table, (len(rows), bins + 1), {0: rows[:, None]})
    evaluate(table)
    results = np.empty(len(rows), object)
    for k, is_present in enumerate(table.any(1).tolist()):
        results[k : k + 1].fill(table[k, :bins] if is_present else None)
    return results[0] if is_single else results


def labeled_comprehension(
    input: ArrayLike,
    labels: ArrayLike | None,
    index: ArrayLike | None,
    func: Callable[..., Any],
    out_dtype: DTypeLike,
    default: Any,
    pass_positions: bool = False,
) -> Any:
    """func(values) for each label, or func(values, flat indices), and `default` for one absent.

    `func` is called once for each label, with device arrays. The other measurements take all the
    labels at once, and are far quicker. With `out_dtype=object`, the result is a NumPy array.
    """
    selection, is_single = _listed("labeled_comprehension", input, labels, index)
    x = selection.values
    arrays = [x, flat_indices(x.shape, x.device)] if pass_positions else [x]
    if selection.index is None:
        return func(*map(selection.chosen, arrays))
    order = argsort(flat(selection.labels), stable=True)
    ascending, *grouped = (fetch_from_vector(flat(a), order) for a in (selection.labels, *arrays))
    wanted = on_device(selection.index, x, ascending.dtype)
    starts, ends = stack(
        [places_among(ascending, wanted, side) for side in ("left", "right")]
    ).tolist()
    results = [
        func(*(a[start:end] for a in grouped)) if start < end else default
        for start, end in zip(starts, ends, strict=True)
    ]
    if np.dtype(out_dtype) == object:
        return results[0] if is_single else np.fromiter(results, object)
    return asarray(results[0] if is_single else results, out_dtype, device=x.device)
