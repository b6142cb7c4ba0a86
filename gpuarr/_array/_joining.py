"""Arrays joined into one."""

from __future__ import annotations

from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from gpuarr._array._creation import laid_out_like
from gpuarr._array._dtypes import is_weak, result_type
from gpuarr._array._transfer import copyto, deliver, operands
from gpuarr._array._views import slowest_first
from gpuarr._core import empty, ndarray
from gpuarr._runtime._typing import Casting, DTypeLike

__all__ = ["concat", "concatenate", "stack"]


def _parts(function: str, arrays: Any) -> list[ndarray]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"{function} needs a sequence of arrays, such as a list or a tuple")
    if len(arrays) == 0:
        raise ValueError(f"need at least one array to {function}")
    return operands(
        function,
        *(arrays[i, ...] if isinstance(arrays, ndarray) else arrays[i] for i in range(len(arrays))),
    )


def _with_weak_numbers(given: Any, parts: list[ndarray]) -> list[ndarray]:
    """Python's numbers take the dtype of the arrays beside them."""
    weak = [is_weak(x) for x in given]
    if not any(weak):
        return parts
    dtype = result_type(*(x if w else part for x, w, part in zip(given, weak, parts, strict=True)))
    return [part.astype(dtype) if w else part for w, part in zip(weak, parts, strict=True)]


def _room_for(parts: list[ndarray], shape: tuple[int, ...], dtype: Any) -> ndarray:
    """In the parts' layout if they have one in common, so that none need be transposed."""
    if not all(part._c_contiguous for part in parts):
        if all(part._f_contiguous for part in parts):
            return empty(shape, dtype, "F", device=parts[0])
        orders = {tuple(slowest_first(part.strides)) for part in parts}
        if len(orders) == 1 and all(
            0 not in part.strides and 1 not in part.shape for part in parts
        ):
            return laid_out_like(parts[0], shape, dtype, parts[0])
    return empty(shape, dtype, device=parts[0])


def concatenate(
    arrays: Any,
    /,
    axis: int | None = 0,
    out: ndarray | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> ndarray:
    """Join arrays along an axis that they have, or flattened if `axis` is None."""
    parts = _parts("concatenate", arrays)
    if axis is None:
        if isinstance(arrays, list | tuple):
            parts = _with_weak_numbers(arrays, parts)
        parts, axis = [part.reshape(-1) for part in parts], 0
    first = parts[0]
    if first.ndim == 0:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis = normalize_axis_index(axis, first.ndim)
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for part in parts:
        if (part.ndim, part.shape[:axis], part.shape[axis + 1 :]) != (first.ndim, before, after):
            raise ValueError(
                f"cannot concatenate shapes {first.shape} and {part.shape} along axis {axis}"
            )
    if out is not None and dtype is not None:
        raise TypeError("concatenate() takes `out` or `dtype`, not both")
    if dtype is None:
        dtype = (
            out.dtype if isinstance(out, ndarray) else result_type(*{part.dtype for part in parts})
        )
    shape = (*before, sum(part.shape[axis] for part in parts), *after)
    joined = _room_for(parts, shape, dtype)
    start = 0
    for part in parts:
        stop = start + part.shape[axis]
        copyto(joined[(slice(None),) * axis + (slice(start, stop),)], part, casting)
        start = stop
    return deliver("concatenate", joined, out)


concat = concatenate


def stack(
    arrays: Any,
    axis: int = 0,
    out: ndarray | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> ndarray:
    """Join arrays of one shape along a new axis."""
    parts = _parts("stack", arrays)
    shape = parts[0].shape
    for part in parts:
        if part.shape != shape:
            raise ValueError(f"all input arrays must have the same shape: {shape} and {part.shape}")
    axis = normalize_axis_index(axis, len(shape) + 1)
    if out is not None and dtype is not None:
        raise TypeError("stack() takes `out` or `dtype`, not both")
    if dtype is None:
        dtype = (
            out.dtype if isinstance(out, ndarray) else result_type(*{part.dtype for part in parts})
        )
    joined = empty((*shape[:axis], len(parts), *shape[axis:]), dtype, device=parts[0])
    # Each part is computed straight into its place.
    for place, part in enumerate(parts):
        copyto(joined[(slice(None),) * axis + (place, ...)], part, casting)
    return deliver("stack", joined, out)
