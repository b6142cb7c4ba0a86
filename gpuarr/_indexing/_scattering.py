"""Merges values into the elements at byte offsets, for assignment, ufunc.at and scatter.

Values that meet in one element take one of three roads. An op that a GPU does atomically goes in
any order. An overwrite first finds the last value for each element. All else is sorted by
element, and each element's values are then folded in index order.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._creation import counting, flat_indices, full, zeros
from gpuarr._array._dtypes import result_type
from gpuarr._array._lookup import fetch, fetch_from_vector, places_among
from gpuarr._array._views import broadcast_shapes, broadcast_to
from gpuarr._core import as_array, counters, empty, evaluate, ndarray, ufunc, where
from gpuarr._indexing._nonzero import flatnonzero, select
from gpuarr._math._reductions import call_on_device
from gpuarr._math._ufuncs import add, bitwise_xor, maximum, minimum
from gpuarr._runtime._claims import updates
from gpuarr._runtime._settings import fusion

Combine = Callable[[ndarray, ndarray], Any]

# An overwrite keeps a number for each element of its target, up to this many or 16 a value.
_MOST_CELLS = 1 << 22
# A GPU takes atomics on one element in turn. So a crowd of at least this many values, bound for a
# target of at most that many elements, is spread over copies of it.
_CROWD, _CROWDED_SIZE, _MOST_COPIES = 1 << 19, 1 << 12, 1 << 10
# Recording a combining function starts again if something was launched meanwhile.
_TRACES = 3
_MAX_DIMS = 64


def _grid(target: ndarray) -> tuple[int, int, int]:
    """(step, first, count): the coarsest cells that tell the target's elements apart.

    The element at a byte offset lies in cell `first + offset // step`.
    """
    axes = [
        (n - 1, stride) for n, stride in zip(target.shape, target.strides, strict=True) if n > 1
    ]
    step = math.gcd(*(stride for _, stride in axes)) or target.itemsize
    first = sum(n * -stride for n, stride in axes if stride < 0) // step
    return step, first, 1 + sum(n * abs(stride) for n, stride in axes) // step


def _merged(combine: Combine, new: ndarray, old: ndarray) -> ndarray:
    result = call_on_device(combine, new, old)
    if result.shape not in (old.shape, (), (1,)):
        raise ValueError(
            f"combine must be elementwise, but it made shape {result.shape} from {old.shape}"
        )
    return result.astype(old.dtype, copy=False)


def _fold_in_rounds(target: ndarray, offsets: ndarray, values: ndarray, combine: Combine) -> None:
    """For a function that is no one kernel: round k merges each element's k-th value."""
    at = flatnonzero(
        places_among(offsets, offsets, "left") == counting(offsets.size, offsets.device)
    )
    # Nothing is written until every round has passed its checks.
    cells = fetch_from_vector(offsets, at)
    results = fetch(target, cells)
    active = counting(at.size, at.device)
    while at.size:
        slots = active * results.itemsize
        merged = _merged(combine, fetch_from_vector(values, at), fetch(results, slots))
        _core.scatter(results, slots, merged, None)
        following = fetch_from_vector(offsets, minimum(at + 1, offsets.size - 1))
        goes_on = (at + 1 < offsets.size) & (following == fetch_from_vector(offsets, at))
        at, active = select(goes_on, at + 1), select(goes_on, active)
    _core.scatter(target, cells, results, None)


def _fold(
    target: ndarray, offsets: ndarray, values: ndarray, combine: Combine, mask: ndarray | None
) -> None:
    """Merges the values in C order. The offsets have the shape of the whole space."""
    shape = offsets.shape
    if mask is None:
        values = broadcast_to(values, shape).copy().reshape(-1)
        offsets = offsets.copy().reshape(-1)
    else:
        mask = mask if mask.shape == shape else broadcast_to(mask, shape)
        values, offsets = select(mask, values), select(mask, offsets)
    if offsets.size == 0:
        return
    step, first, count = _grid(target)
    # Narrow keys sort sooner.
    bits = 8 * np.min_scalar_type(count).itemsize
    keys = (offsets // step + first).astype(np.uint32 if bits <= 32 else np.uint64)
    order = _core.sort_rows(keys, bits, True)
    offsets, values = fetch_from_vector(offsets, order), fetch_from_vector(values, order)
    evaluate(offsets, values, target)
    old = _core.strided(empty(1, target.dtype, device=target.device), offsets.shape, (0,))
    for _ in range(_TRACES):
        launches = counters()["launches"]
        try:
            with fusion(True):
                merged = _merged(combine, values, old)
        except ValueError:
            # It checked the stand-in's arbitrary value. A true error will come again.
            break
        if _core.fold(target, offsets, merged, old, launches):
            return
    _fold_in_rounds(target, offsets, values, combine)


def _overwrite(target: ndarray, offsets: ndarray, values: ndarray, mask: ndarray | None) -> None:
    """The last value for each element wins. The offsets have the shape of the whole space."""
    step, first, count = _grid(target)
    if count > max(_MOST_CELLS, 16 * offsets.size):
        _fold(target, offsets, values, lambda new, old: new, mask)
        return
    dtype = np.dtype(np.int32 if offsets.size < 2**31 else np.int64)
    cells = offsets
    if (step, first) != (dtype.itemsize, 0):
        cells = (offsets // step + first) * dtype.itemsize
    if mask is not None:
        cells = where(mask, cells, 0)
    latest = full(count, -1, dtype, device=target.device)
    place = flat_indices(offsets.shape, target.device)
    _core.scatter(latest, cells, place, mask, maximum)
    if count <= 2 * offsets.size and values.shape == offsets.shape and values._c_contiguous:
        # A pass over the cells spares a second reading of the offsets, and writes in order.
        winners = fetch_from_vector(values.reshape(-1), maximum(latest, 0))
        every_cell = _core.positions((count,), -first * step, (step,), target)
        _core.scatter(target, every_cell, winners, latest >= 0)
    else:
        _core.scatter(target, offsets, values, fetch(latest, cells) == place)


def _is_atomic(op: ufunc, target: ndarray, values: ndarray) -> bool:
    """Whether the op is atomic, and the values may as well be cast to the target's dtype first."""
    if not _core.scatters_atomically(op, target):
        return False
    if np.can_cast(values.dtype, target.dtype) or op.__name__.startswith("logical"):
        return True
    if target.dtype.kind in "fc":
        return bool(np.can_cast(values.dtype, target.dtype, "same_kind"))
    wraps = op is add or op.__name__.startswith("bitwise")
    return wraps and target.dtype != bool and result_type(target, values).kind in "iu"


def _spread_out(
    target: ndarray, offsets: ndarray, values: ndarray, op: ufunc, mask: ndarray | None, shape: Any
) -> None:
    """Merges atomically into several copies of each element of a C-contiguous target."""
    copies = min(_MOST_COPIES, 64 << (_CROWDED_SIZE // target.size).bit_length() - 1)
    counts_once = op in (add, bitwise_xor)
    room = zeros((*target.shape, copies), target.dtype, device=target.device)
    if not counts_once:
        room[...] = target[..., None]
    copy = flat_indices(shape, target.device) & copies - 1
    _core.scatter(room, offsets * copies + copy * target.itemsize, values, mask, op)
    merged = op.reduce(room, -1, target.dtype)
    # Adding a zero could change the sign of one.
    target[...] = where(merged == 0, target, op(target, merged)) if counts_once else merged


def most_uncrowded(target: ndarray) -> float:
    """The most values that are merged straight into the target."""
    may_spread = (
        target.size <= _CROWDED_SIZE
        and target._c_contiguous
        and target.ndim < _MAX_DIMS
        and _core.gpu_limits(target)
    )
    return _CROWD - 1 if may_spread else math.inf


@updates("target")
def scatter_into(
    target: ndarray,
    byte_offsets: ndarray,
    values: Any,
    combine: Combine | None = None,
    where: ndarray | None = None,
    unique: bool = False,
) -> None:
    """Merges values into the target in place, by combine(new, old), as if in C order.

    The offsets count from the target's first element, and have been checked wherever `where`
    holds. They broadcast with the values and `where`. With no `combine`, the last value wins.
    `unique` promises that no offset repeats.
    """
    _core.check_output("scatter", target)
    offsets, values = byte_offsets, as_array(values, "scatter", target)
    shape = offsets.shape
    if values.shape not in (shape, ()) or where is not None:
        shape = broadcast_shapes(shape, values.shape, () if where is None else where.shape)
    if 0 in shape or target.size == 0:
        return
    if not target._items_aligned:
        step, first, count = _grid(target)
        size = target.itemsize
        room = empty(count, target.dtype, device=target.device)
        strides = [stride // step * size for stride in target.strides]
        aligned = _core.strided(room, target.shape, strides, first * size)
        aligned[...] = target
        scatter_into(aligned, offsets // step * size, values, combine, where, unique)
        target[...] = aligned
        return
    if combine is None:
        values = values.astype(target.dtype, copy=False)
        if values.size == 1 or (unique and shape == offsets.shape):
            _core.scatter(target, offsets, values, where)
            return
    elif isinstance(combine, ufunc) and _is_atomic(combine, target, values):
        if math.prod(shape) > most_uncrowded(target):
            _spread_out(target, offsets, values, combine, where, shape)
        else:
            _core.scatter(target, offsets, values, where, combine)
        return
    if shape != offsets.shape:
        offsets = broadcast_to(offsets, shape)
    elif unique and where is None and combine is not None:
        _core.scatter(target, offsets, _merged(combine, values, fetch(target, offsets)), None)
        return
    if combine is None:
        _overwrite(target, offsets, values, where)
    else:
        _fold(target, offsets, values, combine, where)
