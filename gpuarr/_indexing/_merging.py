"""ufunc.at and scatter: they check their arguments, and hand the work to scatter_into."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._dtypes import is_weak, result_type
from gpuarr._array._transfer import array, asarray, operands
from gpuarr._array._views import broadcast_shapes
from gpuarr._core import as_array, ndarray, ufunc, where
from gpuarr._indexing._scattering import Combine, most_uncrowded, scatter_into
from gpuarr._indexing._subscripts import locate
from gpuarr._math._reductions import as_ufunc
from gpuarr._math._ufuncs import add, power, subtract
from gpuarr._runtime._numpy_version import SINCE_NUMPY_2_6
from gpuarr._runtime._registry import method
from gpuarr._runtime._typing import ArrayLike

__all__ = ["scatter"]


def _step_of(op: ufunc, target: ndarray, values: ndarray) -> Combine:
    """op(old, new), as a combining function."""
    if op.nin == 1:
        return lambda new, old: op(old)
    if op is power and result_type(target, values).kind == "i":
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
    if op.nin == 2 and _core.merge_at(op, a, indices, b, most_uncrowded(a)):
        return
    target, offsets = locate(a, indices)
    if SINCE_NUMPY_2_6 and is_weak(b):
        b = asarray(b, result_type(a, b), device=a.device)
    values = operands(name, a, False if b is None else b)[1]
    if values.shape not in (offsets.shape, ()) and (
        broadcast_shapes(values.shape, offsets.shape) != offsets.shape
    ):
        raise ValueError(
            f"{name}: values of shape {values.shape} do not broadcast to the selection's shape "
            f"{offsets.shape}"
        )
    if offsets.size == 0 and op._numpy is not None:
        op._numpy.resolve_dtypes((*[a.dtype, values.dtype][: op.nin], None))
    if op is subtract and a.dtype.kind in "iu" and result_type(a, values).kind in "iu":
        op, values = add, -values.astype(a.dtype)
    if offsets.size:
        scatter_into(target, offsets, values, _step_of(op, target, values))


def _harmless_where_unused(index: tuple[Any, ...], mask: ndarray, trailing: int) -> tuple[Any, ...]:
    """The index with zeros where the mask drops every value that it stands for."""
    used = mask.any(tuple(range(max(mask.ndim - trailing, 0), mask.ndim))) if trailing else mask
    return tuple(where(used, part, 0) for part in index)


def _index_array(part: Any, target: ndarray) -> ndarray:
    if not isinstance(part, ndarray):
        part = asarray(part, device=target.device)
    if part.dtype.kind not in "iu" and part.size:
        raise IndexError(f"scatter: an index array must hold integers, not {part.dtype}")
    return as_array(part if part.size else part.astype(np.intp), "scatter", target)


def scatter(
    default: Any, index: Any, values: ArrayLike, combine: Any = None, where: ArrayLike | None = None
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
        new = asarray(values, result_type(source, values), device=source.device)
    if mask.dtype != bool:
        raise TypeError(f"scatter: where= must have dtype bool, not {mask.dtype}")
    op = None if combine is None else as_ufunc(combine)
    if op is not None and (op.nin, op.nout) != (2, 1):
        raise TypeError(f"scatter: combine needs two inputs and one output, unlike {op.__name__}")
    result = array(source)
    parts = tuple(_index_array(i, result) for i in (index if isinstance(index, tuple) else [index]))
    if where is not None:
        if result.size == 0 and not mask.any():
            return result
        parts = _harmless_where_unused(parts, mask, max(result.ndim - len(parts), 0))
    target, offsets = locate(result, parts)
    scatter_into(target, offsets, new, op or combine, None if where is None else mask)
    return result
