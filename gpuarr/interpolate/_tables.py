"""What the interpolants share: checks of their tables, and reads from them that fuse."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._array._creation import empty
from gpuarr._array._lookup import fetch, flat, packed
from gpuarr._array._scratch import scratch_for, slabs
from gpuarr._array._transfer import asarray
from gpuarr._array._views import moveaxis
from gpuarr._core import as_array, ndarray, positions, where


def in_double(function: str, values: Any, like: ndarray | None = None) -> ndarray:
    """The values, under the transfer guard, as float64 or complex128."""
    values = as_array(values, function, like)
    return values.astype(np.promote_types(values.dtype, np.float64), copy=False)


def coordinates(function: str, name: str, values: Any, like: ndarray | None) -> ndarray:
    """Knots or a grid, as packed float64. They are parameters, so they may come from the host."""
    if not isinstance(values, ndarray):
        values = asarray(values, device=None if like is None else like.device)
    if values.dtype.kind == "c":
        raise ValueError(f"{function}: {name} must be real, not {values.dtype}")
    return packed(as_array(values, function, like), np.float64)


def queries(function: str, points: Any, like: ndarray) -> ndarray:
    """The points at which to evaluate, under the transfer guard, as float64."""
    return as_array(points, function, like).astype(np.float64, copy=False)


def in_batches(function: Callable[[ndarray], ndarray], points: ndarray, held: int) -> ndarray:
    """function(points), which holds so many bytes for each. Its result starts with their axes."""
    if held * points.size <= scratch_for(points):
        return function(points)
    vector = flat(points)
    nothing = function(vector[:0])
    result = empty((points.size, *nothing.shape[1:]), nothing.dtype, like=points)
    for batch in slabs(points.size, scratch_for(points) // held):
        result[batch.start : batch.stop] = function(vector[batch.start : batch.stop])
    return result.reshape(points.shape + result.shape[1:])


def require(function: str, *rules: tuple[ndarray, str]) -> None:
    """Each rule is an array that must be all true, and its message. They share one wait."""
    verdicts = [condition.all() for condition, _ in rules]
    if not functools.reduce(operator.and_, verdicts):
        broken = next(rule[1] for rule, holds in zip(rules, verdicts, strict=True) if not holds)
        raise ValueError(f"{function}: {broken}")


def extrapolation(given: Any, default: bool | str) -> bool | str:
    return default if given is None else given if given == "periodic" else bool(given)


def trailed(x: ndarray, count: int) -> ndarray:
    """x with so many more axes of length 1, to broadcast with values that have such axes."""
    return x[(..., *(None,) * count)] if count else x


def fetched(table: ndarray, offsets: ndarray, indexed: int) -> ndarray:
    """The items at the byte offsets, which stand for the table's first `indexed` axes.

    The offsets end in an axis of length 1 for each other axis of the table, and are not checked.
    """
    shape, strides = table.shape[indexed:], table.strides[indexed:]
    if shape:
        offsets = offsets + positions(shape, 0, strides, table)
    if 0 in shape:
        return empty(offsets.shape, table.dtype, like=table)
    return fetch(table, offsets)


def rows_at(table: ndarray, index: ndarray) -> ndarray:
    """table[index], for an index that is trailed to the table's other axes."""
    return fetched(table, index * table.strides[0], 1)


def wrapped(x: ndarray, start: ndarray, end: ndarray) -> ndarray:
    return start + (x - start) % (end - start)


def nan_unless(condition: ndarray, values: ndarray) -> ndarray:
    return where(condition, values, math.nan)


def in_place_of_axis(values: ndarray, point_axes: int, axis: int) -> ndarray:
    """Moves the leading axes, which are the points', to where the samples' axis was."""
    values = asarray(values)
    if axis == 0:
        return values
    return moveaxis(values, range(point_axes), range(axis, axis + point_axes))
