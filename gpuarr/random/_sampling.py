"""Choices and permutations. An order is drawn by sorting random keys."""

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr import _core
from gpuarr._array._creation import flat_indices
from gpuarr._array._lookup import fetch_from_vector, packed
from gpuarr._array._transfer import asarray, deliver
from gpuarr._core import as_array, empty, ndarray
from gpuarr._indexing._nonzero import select
from gpuarr._indexing._taking import take, take_along_axis
from gpuarr._math._scanning import cumsum
from gpuarr._math._ufuncs import ceil, log
from gpuarr._runtime._claims import updates
from gpuarr._runtime._device import Device
from gpuarr._sorting._ordering import argsort, searchsorted, sort
from gpuarr._sorting._unique import unique
from gpuarr.random._parameters import as_shape, numbers, real, refuse
from gpuarr.random._scalars import single
from gpuarr.random._stream import Stream

# A sample this many times smaller than its population is not worth sorting the population for.
_SPARSE = 16
# Fewer are not worth two steps. They are well past the rows that the core sorts by all their bits.
_MANY_WORDS = 1 << 15
# So few are compared each with each sooner than they are sorted.
_FEW_DRAWS = 2048
_THREADS = 256


def _indices(stream: Stream, count: Any, shape: tuple[int, ...]) -> ndarray:
    return stream.draw_integers(np.uint64, shape, count - 1).astype(np.int64)


def _order(stream: Stream, shape: tuple[int, ...], axis: int = 0) -> ndarray:
    words = stream.draw("integer", np.uint64, shape, 2**64 - 1)
    if not (len(shape) == 1 and _MANY_WORDS <= words.size < 2**32 and _core.gpu_limits(words)):
        # argsort would wait to learn their span.
        order = _core.sort_rows(words.swapaxes(axis, -1), 64, True)
        return packed(order.swapaxes(axis, -1))
    # Few high halves tie, so sorting by those alone saves most of the traffic.
    entries = flat_indices(shape, words.device).astype(np.uint64) << 32 | words >> 32
    _core.evaluate(words, entries)
    entries = _core.sort_rows(entries, 32, False)
    order = empty(shape, np.int64, device=words.device)
    blocks, inputs = math.ceil(words.size / _THREADS), (entries, words, words.size)
    _core.launch_prebuilt("random/order", "break_ties", blocks, _THREADS, (order,), inputs)
    return order


def _reordered(stream: Stream, x: ndarray, axis: int) -> ndarray:
    axis = normalize_axis_index(axis, x.ndim)
    with x.device:
        return take(x, _order(stream, (x.shape[axis],)), axis)


def permutation(stream: Stream, x: Any, axis: int) -> ndarray:
    if isinstance(x, int | np.integer):
        return _order(stream, (max(int(x), 0),))
    x = as_array(x, "permutation")
    if x._stands_for_scalar and x.dtype.kind in "iu":
        with x.device:
            return permutation(stream, int(x), axis)
    return _reordered(stream, x, axis)


@updates("x")
def shuffle(stream: Stream, x: ndarray | list[Any], axis: int) -> None:
    if isinstance(x, list):
        if axis != 0:
            raise NotImplementedError("shuffle takes an axis only for an array, not for a list")
        x[:] = [x[place] for place in _order(stream, (len(x),)).tolist()]
        return
    _core.check_output("shuffle", x)
    if x.ndim == 0:
        raise TypeError("shuffle needs an array of at least one dimension")
    x[...] = _reordered(stream, x, axis)


def permuted(stream: Stream, x: Any, axis: int | None, out: Any) -> ndarray:
    x = as_array(x, "permuted")
    if axis is None:
        result = _reordered(stream, x.reshape(-1), 0).reshape(x.shape)
    else:
        axis = normalize_axis_index(axis, x.ndim)
        with x.device:
            result = take_along_axis(x, _order(stream, x.shape, axis), axis)
    return deliver("permuted", result, out, "safe")


def _probabilities(p: Any, population: int) -> ndarray:
    p = numbers(p)
    slack = math.sqrt(np.finfo(p.dtype if p.dtype.kind == "f" else np.float64).eps)
    if p.shape != (population,):
        raise ValueError(f"p must have shape ({population},), as the population has, not {p.shape}")
    p = real("p", p)
    refuse(~(p >= 0), "probabilities must be non-negative, and not NaN")
    if not abs((total := float(p.sum())) - 1) <= slack:
        raise ValueError(f"probabilities must sum to 1, and these sum to {total}")
    return asarray(p)


def _weighted(stream: Stream, p: ndarray, shape: tuple[int, ...]) -> ndarray:
    # Integers add up alike in any order, and leave no gap where a probability is 0.
    running = cumsum(ceil(p * 2.0**62).astype(np.int64))
    return searchsorted(running, _indices(stream, running[-1, ...], shape), side="right")


def _weighted_distinct(stream: Stream, p: ndarray, count: int) -> ndarray:
    """The first to arrive, where each item arrives after an exponential wait at its own rate."""
    if int((p > 0).sum()) < count:
        raise ValueError(f"p has fewer non-zero entries than the {count} that are to be chosen")
    waits = stream.draw("exponential", np.float64, p.shape, 1.0)
    return argsort(log(waits) - log(p), stable=True)[:count].copy()


def _without_repeats(x: ndarray) -> ndarray:
    if x.size > _FEW_DRAWS or not _core.gpu_limits(x):
        return fetch_from_vector(x, sort(unique(x, return_index=True)[1]))
    _core.evaluate(x)
    is_later = _core.positions((x.size, x.size), 0, (-1, 1), x) >= 0
    return select((is_later | (x[:, None] != x)).all(1), x)


def _distinct(stream: Stream, population: int, count: int) -> ndarray:
    if count * _SPARSE >= population:
        return _order(stream, (population,))[:count].copy()
    # Drawing with replacement and dropping the repeats is drawing without it.
    while True:
        drawn = _indices(stream, population, (count + count // 8 + 16,))
        distinct = _without_repeats(drawn)
        if distinct.size >= count:
            return distinct[:count]


def _chosen(
    stream: Stream, population: int, shape: tuple[int, ...], replace: bool, p: Any
) -> ndarray:
    count = math.prod(shape)
    if count and population <= 0:
        raise ValueError("a must be a positive integer or a non-empty array, to choose from it")
    if p is not None:
        p = _probabilities(p, population)
    if not replace and count > max(population, 0):
        raise ValueError(f"cannot choose {count} of {population} when replace is False")
    if count == 0:
        return empty(shape, np.int64)
    if replace:
        return _indices(stream, population, shape) if p is None else _weighted(stream, p, shape)
    if p is None:
        return _distinct(stream, population, count).reshape(shape)
    return _weighted_distinct(stream, p, count).reshape(shape)


def choice(stream: Stream, a: Any, size: Any, replace: bool, p: Any, axis: int) -> ndarray:
    items: Any = a if isinstance(a, int | np.integer) else as_array(a, "choice")
    listed = isinstance(items, ndarray) and items.ndim > 0
    if listed:
        population = items.shape[normalize_axis_index(axis, items.ndim)]
    elif isinstance(items, ndarray) and items.dtype.kind not in "iu":
        raise ValueError(f"a must be an array or an integer, not a {items.dtype} scalar")
    else:
        population = operator.index(items)
    if population >= 2**63:
        raise OverflowError(f"cannot choose among {population} items: indices are int64")
    device = next((x.device for x in (items, p) if isinstance(x, ndarray)), None)
    with Device(device):
        chosen = _chosen(stream, population, as_shape(size), replace, p)
    chosen = take(items, chosen, axis) if listed else chosen
    return chosen if chosen.ndim else single(chosen, size, as_number=not listed)
