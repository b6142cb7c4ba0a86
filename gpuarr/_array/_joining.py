"""Arrays joined into one."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpuarr._array._dtypes import is_weak, result_type
from gpuarr._array._transfer import _MAX_DIMS, deliver, operands
from gpuarr._core import join, ndarray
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


def _joined(
    parts: list[ndarray], axis: int, stacks: bool, out: Any, dtype: Any, casting: Casting
) -> ndarray:
    function = "stack" if stacks else "concatenate"
    if out is not None and dtype is not None:
        raise TypeError(f"{function}() takes `out` or `dtype`, not both")
    dtypes = {part.dtype for part in parts}
    if dtype is None:
        dtype = out.dtype if isinstance(out, ndarray) else result_type(*dtypes)
    # NumPy refuses, or warns of, the casts that it would.
    for source in dtypes - {np.dtype(dtype)} if casting == "same_kind" else dtypes:
        np.copyto(np.empty(1, dtype), np.zeros(1, source), casting)
    joined = join(parts, axis, stacks, dtype)
    assert joined is not None
    return deliver(function, joined, out)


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
    plain = out is None and dtype is None and casting == "same_kind"
    if plain and (joined := join(arrays, axis, False, None)) is not None:
        return joined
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
    return _joined(parts, axis, False, out, dtype, casting)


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
    plain = out is None and dtype is None and casting == "same_kind"
    if plain and (joined := join(arrays, axis, True, None)) is not None:
        return joined
    parts = _parts("stack", arrays)
    shape = parts[0].shape
    for part in parts:
        if part.shape != shape:
            raise ValueError(f"all input arrays must have the same shape: {shape} and {part.shape}")
    axis = normalize_axis_index(axis, len(shape) + 1)
    if len(shape) == _MAX_DIMS:
        raise ValueError(f"stack: an array can have at most {_MAX_DIMS} dimensions")
    return _joined(parts, axis, True, out, dtype, casting)
