"""Products over broadcast stacks: NumPy's vecdot, matvec and vecmat, and matmul's axes=."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from gpuarr._array._transfer import operands
from gpuarr._core import ndarray
from gpuarr._math._contraction._steps import contract, finish, working_dtype
from gpuarr._math._contraction._subscripts import Labels, Shape, check_lengths
from gpuarr._runtime._registry import hook
from gpuarr._runtime._typing import ArrayLike, Casting, DTypeLike, Order

# The labels of the core axes. Those of the stacks are negative.
_SUMMED, _FREE, _COLUMN = 0, 1, 2


def _placed(function: str, core: Labels, ndim: int, axes: Any) -> Labels:
    """Labels for `ndim` axes, with the core's at `axes`, by default last."""
    if ndim < len(core):
        raise ValueError(f"{function}: an operand has {ndim} dimensions, and needs {len(core)}")
    places = normalize_axis_tuple(range(-len(core), 0) if axes is None else axes, ndim)
    if len(places) != len(core):
        raise np.exceptions.AxisError(f"{function}: {axes} must name {len(core)} axes")
    stack = iter(range(len(core) - ndim, 0))
    return tuple(
        core[places.index(axis)] if axis in places else next(stack) for axis in range(ndim)
    )


@functools.lru_cache(maxsize=1024)
def _labelled(
    function: str, shapes: tuple[Shape, Shape], cores: tuple[Labels, ...], axes: tuple[Any, ...]
) -> tuple[Labels, Labels, Labels]:
    """`cores`, `axes` and the answer have an entry for each operand and for the result."""
    if len(axes) != 3:
        raise ValueError(f"{function}: axes needs an entry for each operand and for the result")
    first, second = (_placed(function, cores[k], len(shapes[k]), axes[k]) for k in range(2))
    if shapes[0][first.index(_SUMMED)] != shapes[1][second.index(_SUMMED)]:
        raise ValueError(f"{function}: shapes {shapes[0]} and {shapes[1]} are not aligned")
    check_lengths(function, (first, second), shapes)
    stacked = -min(0, *first, *second)
    return first, second, _placed(function, cores[2], stacked + len(cores[2]), axes[2])


def _stacked_product(
    function: str,
    objects: Sequence[Any],
    cores: tuple[Labels, ...],
    axes: Any,
    out: Any,
    casting: Any,
    order: Any,
    dtype: Any,
) -> ndarray:
    arrays = x, y = operands(function, *objects)
    if axes is not None and not isinstance(axes, list):
        raise TypeError(f"{function}: axes must be a list")
    places = (None,) * 3 if axes is None else tuple(axes)
    first, second, output = _labelled(function, (x.shape, y.shape), cores, places)
    dtype = working_dtype(function, (x.dtype, y.dtype), dtype, casting)
    terms = [(x.conj() if function in ("vecdot", "vecmat") else x, first), (y, second)]
    return finish(function, contract(terms, output, dtype), output, arrays, out, order, casting)


def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: ndarray | None = None,
    *,
    axis: int | None = None,
    axes: Any = None,
    keepdims: bool = False,
    casting: Casting = "same_kind",
    order: Order | None = "K",
    dtype: DTypeLike | None = None,
    subok: bool = True,
) -> ndarray:
    """The sum of conj(x1) * x2 along an axis, by default the last. The others broadcast."""
    if axis is not None:
        if axes is not None:
            raise TypeError("vecdot takes axis or axes, not both")
        axis = operator.index(axis)
        axes = [axis, axis, axis if keepdims else ()]
    elif isinstance(axes, list) and len(axes) == 2:
        axes = [*axes, None]
    cores = (_SUMMED,), (_SUMMED,), (_FREE,) if keepdims else ()
    return _stacked_product("vecdot", (x1, x2), cores, axes, out, casting, order, dtype)


def matvec(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: ndarray | None = None,
    *,
    axes: Any = None,
    casting: Casting = "same_kind",
    order: Order | None = "K",
    dtype: DTypeLike | None = None,
    subok: bool = True,
) -> ndarray:
    """Each matrix of x1 times each vector of x2, over broadcast stacks."""
    cores = (_FREE, _SUMMED), (_SUMMED,), (_FREE,)
    return _stacked_product("matvec", (x1, x2), cores, axes, out, casting, order, dtype)


def vecmat(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: ndarray | None = None,
    *,
    axes: Any = None,
    casting: Casting = "same_kind",
    order: Order | None = "K",
    dtype: DTypeLike | None = None,
    subok: bool = True,
) -> ndarray:
    """The conjugate of each vector of x1 times each matrix of x2, over broadcast stacks."""
    cores = (_SUMMED,), (_SUMMED, _FREE), (_FREE,)
    return _stacked_product("vecmat", (x1, x2), cores, axes, out, casting, order, dtype)


@hook
def general_matmul(
    x1: Any, x2: Any, out: Any, dtype: Any, casting: Any, axes: Any, order: Any
) -> ndarray:
    """matmul, when it is given axes or an order."""
    x, y = operands("matmul", x1, x2)
    rows, columns = (_FREE,) * (x.ndim > 1), (_COLUMN,) * (y.ndim > 1)
    cores = (*rows, _SUMMED), (_SUMMED, *columns), rows + columns
    casting, order = casting or "same_kind", order or "K"
    return _stacked_product("matmul", (x, y), cores, axes, out, casting, order, dtype)
