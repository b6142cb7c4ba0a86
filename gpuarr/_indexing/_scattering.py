"""Merges values into the elements that indices name: ufunc.at and scatter.

Values that meet in one element take one of three roads. An op that a GPU does atomically goes in
any order. An overwrite first finds the last value for each element. All else is sorted by
element, and each element's values are then folded in index order.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import gpuarr as ga
from gpuarr import _core
from gpuarr._array._creation import counting
from gpuarr._array._dtypes import is_weak
from gpuarr._array._transfer import operands
from gpuarr._core import as_array, ndarray, ufunc
from gpuarr._math._reductions import as_ufunc, call_on_device
from gpuarr._math._scanning import places, select
from gpuarr._runtime._claims import updates
from gpuarr._runtime._registry import method

__all__ = ["scatter"]

Combine = Callable[[ndarray, ndarray], Any]

# An overwrite keeps a number for each element of its target, up to this many or 16 a value.
_MOST_CELLS = 1 << 22
# A GPU takes atomics on one element in turn. So a crowd of at least this many values, bound for a
# target of at most that many elements, is spread over copies of it.
_CROWD, _CROWDED_SIZE, _MOST_COPIES = 1 << 19, 1 << 12, 1 << 10
# Recording a combining function starts again if something was launched meanwhile.
_TRACES = 3
_MAX_DIMS = 64


def _fetch(x: ndarray, byte_offsets: ndarray) -> ndarray:
    return _core.apply("fetch", x.dtype, x, byte_offsets)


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
    at = ga.flatnonzero(
        _core.apply("search_left", offsets.dtype, offsets, offsets.size, offsets)
        == counting(offsets.size, offsets.device)
    )
    # Nothing is written until every round has passed its checks.
    cells = _fetch(offsets, at * offsets.itemsize)
    results = _fetch(target, cells)
    active = counting(at.size, at.device)
    while at.size:
        slots = active * results.itemsize
        merged = _merged(combine, _fetch(values, at * values.itemsize), _fetch(results, slots))
        _core.scatter(results, slots, merged, None)
        following = _fetch(offsets, ga.minimum(at + 1, offsets.size - 1) * offsets.itemsize)
        goes_on = (at + 1 < offsets.size) & (following == _fetch(offsets, at * offsets.itemsize))
        at, active = select(goes_on, at + 1), select(goes_on, active)
    _core.scatter(target, cells, results, None)


def _fold(
    target: ndarray, offsets: ndarray, values: ndarray, combine: Combine, mask: ndarray | None
) -> None:
    """Merges the values in C order. The offsets have the shape of the whole space."""
    shape = offsets.shape
    if mask is None:
        values = ga.broadcast_to(values, shape).copy().reshape(-1)
        offsets = offsets.copy().reshape(-1)
    else:
        mask = mask if mask.shape == shape else ga.broadcast_to(mask, shape)
        values, offsets = select(mask, values), select(mask, offsets)
    if offsets.size == 0:
        return
    step, first, count = _grid(target)
    # Narrow keys sort sooner.
    order = ga.argsort((offsets // step + first).astype(np.min_scalar_type(count)), stable=True)
    offsets, values = _fetch(offsets, order * 8), _fetch(values, order * values.itemsize)
    ga.evaluate(offsets, values, target)
    old = _core.strided(ga.empty(1, target.dtype, device=target.device), offsets.shape, (0,))
    for _ in range(_TRACES):
        launches = ga.counters()["launches"]
        try:
            with ga.fusion(True):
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
        cells = ga.where(mask, cells, 0)
    latest = ga.full(count, -1, dtype, device=target.device)
    place = places(offsets.shape, target.device)
    _core.scatter(latest, cells, place, mask, ga.maximum)
    _core.scatter(target, offsets, values, _fetch(latest, cells) == place)


def _is_atomic(op: ufunc, target: ndarray, values: ndarray) -> bool:
    """Whether the op is atomic, and the values may as well be cast to the target's dtype first."""
    if not _core.scatters_atomically(op, target):
        return False
    if np.can_cast(values.dtype, target.dtype) or op.__name__.startswith("logical"):
        return True
    if target.dtype.kind in "fc":
        return bool(np.can_cast(values.dtype, target.dtype, "same_kind"))
    wraps = op is ga.add or op.__name__.startswith("bitwise")
    return wraps and target.dtype != bool and ga.result_type(target, values).kind in "iu"


def _spread_out(
    target: ndarray, offsets: ndarray, values: ndarray, op: ufunc, mask: ndarray | None, shape: Any
) -> None:
    """Merges atomically into several copies of each element of a C-contiguous target."""
    copies = min(_MOST_COPIES, 64 << (_CROWDED_SIZE // target.size).bit_length() - 1)
    counts_once = op in (ga.add, ga.bitwise_xor)
    room = ga.zeros((*target.shape, copies), target.dtype, device=target.device)
    if not counts_once:
        room[...] = target[..., None]
    copy = places(shape, target.device) & copies - 1
    _core.scatter(room, offsets * copies + copy * target.itemsize, values, mask, op)
    merged = op.reduce(room, -1, target.dtype)
    # Adding a zero could change the sign of one.
    target[...] = ga.where(merged == 0, target, op(target, merged)) if counts_once else merged


def _is_crowded(target: ndarray, shape: tuple[int, ...]) -> bool:
    return (
        target.size <= _CROWDED_SIZE
        and math.prod(shape) >= _CROWD
        and target._c_contiguous
        and target.ndim < _MAX_DIMS
        and str(target.device) != "cpu"
    )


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
        shape = ga.broadcast_shapes(shape, values.shape, () if where is None else where.shape)
    if 0 in shape or target.size == 0:
        return
    if not target._items_aligned:
        step, first, count = _grid(target)
        size = target.itemsize
        room = ga.empty(count, target.dtype, device=target.device)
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
        if _is_crowded(target, shape):
            _spread_out(target, offsets, values, combine, where, shape)
        else:
            _core.scatter(target, offsets, values, where, combine)
        return
    if shape != offsets.shape:
        offsets = ga.broadcast_to(offsets, shape)
    elif unique and where is None and combine is not None:
        _core.scatter(target, offsets, _merged(combine, values, _fetch(target, offsets)), None)
        return
    if combine is None:
        _overwrite(target, offsets, values, where)
    else:
        _fold(target, offsets, values, combine, where)


def _step_of(op: ufunc, target: ndarray, values: ndarray) -> Combine:
    """op(old, new), as a combining function."""
    if op.nin == 1:
        return lambda new, old: op(old)
    if op is ga.power and ga.result_type(target, values).kind == "i":
        # This call checks the exponents once, so that the steps need not.
        dtype = op(as_array(target.dtype.type(1), "at", target), values).dtype
        return lambda new, old: _core.apply("power", dtype, old, new)
    return op if op._reorderable else lambda new, old: op(old, new)


@method("at", ufunc)
def _at(op: ufunc, a: ndarray, indices: Any, b: Any = None, /) -> None:
    """In place, a[indices] = op(a[indices], b), once for each time that an element is named."""
    name = f"{op.__name__}.at"
    if op.nout != 1:
        raise ValueError(f"{name} needs a ufunc of one output")
    if (b is None) != (op.nin == 1):
        raise ValueError(f"{name} {'needs a' if b is None else 'takes no'} second operand")
    _core.check_output(name, a)
    target, offsets = ga._indexing.locate(a, indices)
    values = operands(name, a, False if b is None else b)[1]
    if values.shape not in (offsets.shape, ()) and (
        ga.broadcast_shapes(values.shape, offsets.shape) != offsets.shape
    ):
        raise ValueError(
            f"{name}: values of shape {values.shape} do not broadcast to the selection's shape "
            f"{offsets.shape}"
        )
    if offsets.size == 0 and op._numpy is not None:
        op._numpy.resolve_dtypes((*[a.dtype, values.dtype][: op.nin], None))
    if op is ga.subtract and a.dtype.kind in "iu" and ga.result_type(a, values).kind in "iu":
        op, values = ga.add, -values.astype(a.dtype)
    if offsets.size:
        scatter_into(target, offsets, values, _step_of(op, target, values))


def _harmless_where_unused(index: tuple[Any, ...], mask: ndarray, trailing: int) -> tuple[Any, ...]:
    """The index with zeros where the mask drops every value that it stands for."""
    used = mask.any(tuple(range(max(mask.ndim - trailing, 0), mask.ndim))) if trailing else mask
    return tuple(ga.where(used, part, 0) for part in index)


def _index_array(part: Any, target: ndarray) -> ndarray:
    if not isinstance(part, ndarray):
        part = ga.asarray(part, device=target.device)
    if part.dtype.kind not in "iu" and part.size:
        raise IndexError(f"scatter: an index array must hold integers, not {part.dtype}")
    return as_array(part if part.size else part.astype(np.intp), "scatter", target)


def scatter(
    default: Any, index: Any, values: Any, combine: Any = None, where: Any = None
) -> ndarray:
    """A copy of `default` in which each value is merged into the element that `index` names.

    `index` is a tuple of integer arrays, one for each leading axis. They broadcast with `values`
    and `where`. Values are merged as if in C order, by combine(new, old): a ufunc, or any
    elementwise function built from gpuarr's ops. None overwrites, so the last value wins.
    Where `where` is false the value is dropped, and its index may be out of range.
    """
    if not (combine is None or callable(combine)):
        raise TypeError(f"scatter: combine must be a function or None, not {combine!r}")
    weak = is_weak(values)
    source, new, mask = operands(
        "scatter", default, False if weak else values, True if where is None else where
    )
    if weak:
        new = ga.asarray(values, ga.result_type(source, values), device=source.device)
    if mask.dtype != bool:
        raise TypeError(f"scatter: where= must have dtype bool, not {mask.dtype}")
    op = None if combine is None else as_ufunc(combine)
    if op is not None and (op.nin, op.nout) != (2, 1):
        raise TypeError(f"scatter: combine needs two inputs and one output, unlike {op.__name__}")
    result = ga.array(source)
    parts = tuple(_index_array(i, result) for i in (index if isinstance(index, tuple) else [index]))
    if where is not None:
        if result.size == 0 and not mask.any():
            return result
        parts = _harmless_where_unused(parts, mask, max(result.ndim - len(parts), 0))
    target, offsets = ga._indexing.locate(result, parts)
    scatter_into(target, offsets, new, op or combine, None if where is None else mask)
    return result
