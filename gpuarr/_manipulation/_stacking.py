"""Arrays joined along a conventional axis, and split again."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any, overload

from numpy.lib.array_utils import normalize_axis_index

from gpuarr import _core
from gpuarr._array._dtypes import result_type
from gpuarr._array._joining import concatenate, stack
from gpuarr._array._parameters import host_parameter
from gpuarr._array._transfer import array, operands
from gpuarr._core import as_array, empty, ndarray
from gpuarr._manipulation._gathering import along
from gpuarr._runtime._typing import ArrayLike, Casting, DTypeLike

# fmt: off
__all__ = [
    "array_split", "atleast_1d", "atleast_2d", "atleast_3d", "block", "column_stack", "dsplit",
    "dstack", "hsplit", "hstack", "split", "unstack", "vsplit", "vstack",
]
# fmt: on


def with_rank(x: ndarray, ndim: int) -> ndarray:
    """x with leading axes of length 1, up to that many axes."""
    return x if x.ndim >= ndim else x[(None,) * (ndim - x.ndim)]


def _as_volume(x: ndarray) -> ndarray:
    return x if x.ndim >= 3 else with_rank(x, 2)[..., None]


def _each(function: str, arrays: Any, change: Callable[[ndarray], ndarray]) -> Any:
    results = tuple(change(as_array(x, function)) for x in arrays)
    return results[0] if len(results) == 1 else results


@overload
def atleast_1d(ary: ArrayLike, /) -> ndarray: ...
@overload
def atleast_1d(first: ArrayLike, second: ArrayLike, /, *arys: ArrayLike) -> tuple[ndarray, ...]: ...
def atleast_1d(*arys: ArrayLike) -> ndarray | tuple[ndarray, ...]:
    """Each array, with at least one axis."""
    return _each("atleast_1d", arys, lambda x: with_rank(x, 1))


@overload
def atleast_2d(ary: ArrayLike, /) -> ndarray: ...
@overload
def atleast_2d(first: ArrayLike, second: ArrayLike, /, *arys: ArrayLike) -> tuple[ndarray, ...]: ...
def atleast_2d(*arys: ArrayLike) -> ndarray | tuple[ndarray, ...]:
    """Each array, with at least two axes. A vector becomes a row."""
    return _each("atleast_2d", arys, lambda x: with_rank(x, 2))


@overload
def atleast_3d(ary: ArrayLike, /) -> ndarray: ...
@overload
def atleast_3d(first: ArrayLike, second: ArrayLike, /, *arys: ArrayLike) -> tuple[ndarray, ...]: ...
def atleast_3d(*arys: ArrayLike) -> ndarray | tuple[ndarray, ...]:
    """Each array, with at least three axes. Shape (N,) becomes (1, N, 1), and (M, N) (M, N, 1)."""
    return _each("atleast_3d", arys, _as_volume)


def _parts(function: str, arrays: Any) -> list[ndarray]:
    if isinstance(arrays, ndarray) and arrays.ndim:
        return list(unstack(arrays))
    if isinstance(arrays, ndarray) or not hasattr(arrays, "__getitem__"):
        raise TypeError(f"{function} needs a sequence of arrays, such as a list or a tuple")
    return operands(function, *arrays)


def hstack(tup: Any, *, dtype: DTypeLike | None = None, casting: Casting = "same_kind") -> ndarray:
    """Join arrays along their second axis, or vectors end to end."""
    parts = [with_rank(x, 1) for x in _parts("hstack", tup)]
    axis = 1 if parts and parts[0].ndim > 1 else 0
    return concatenate(parts, axis, dtype=dtype, casting=casting)


def vstack(tup: Any, *, dtype: DTypeLike | None = None, casting: Casting = "same_kind") -> ndarray:
    """Join arrays along their first axis, with vectors as rows."""
    parts = _parts("vstack", tup)
    if parts and all(x.ndim == 1 for x in parts):
        return stack(parts, dtype=dtype, casting=casting)
    return concatenate([with_rank(x, 2) for x in parts], dtype=dtype, casting=casting)


def dstack(tup: Any) -> ndarray:
    """Join arrays along their third axis."""
    return concatenate([_as_volume(x) for x in _parts("dstack", tup)], 2)


def column_stack(tup: Any) -> ndarray:
    """Join arrays along their second axis, with vectors as columns."""
    parts = _parts("column_stack", tup)
    if parts and all(x.ndim == 1 for x in parts):
        return stack(parts, 1)
    return concatenate([x if x.ndim >= 2 else x.reshape(x.size, 1) for x in parts], 1)


def _blocks_within(nested: Any, levels: int = 64) -> tuple[list[Any], int]:
    """The blocks in reading order, and the depth at which all of them lie."""
    if isinstance(nested, tuple):
        raise TypeError("block: arrange the blocks in lists; a tuple could mean an array too")
    if not isinstance(nested, list):
        return [nested], 0
    if not nested:
        raise ValueError("block: a list of blocks cannot be empty")
    if not levels:
        raise ValueError("block: the lists are nested more than 64 deep")
    found = [_blocks_within(item, levels - 1) for item in nested]
    depths = sorted({depth for _, depth in found})
    if len(depths) > 1:
        raise ValueError(f"block: the lists are nested to different depths, {depths}")
    return [block for blocks, _ in found for block in blocks], depths[0] + 1


def _arranged(
    nested: Any, levels: int, shapes: Iterator[tuple[int, ...]]
) -> tuple[tuple[int, ...], list[list[int]]]:
    """The shape of these blocks together, and the first index of each."""
    if levels == 0:
        shape = next(shapes)
        return shape, [[0] * len(shape)]
    items = [_arranged(item, levels - 1, shapes) for item in nested]
    first = items[0][0]
    axis, length = len(first) - levels, 0
    for shape, corners in items:
        if shape[:axis] != first[:axis] or shape[axis + 1 :] != first[axis + 1 :]:
            raise ValueError(f"block: shapes {first} and {shape} do not join along axis {axis}")
        for corner in corners:
            corner[axis] += length
        length += shape[axis]
    whole = (*first[:axis], length, *first[axis + 1 :])
    return whole, [corner for _, corners in items for corner in corners]


def block(arrays: Any) -> ndarray:
    """Assemble an array from nested lists of blocks. The inner lists run along the last axis."""
    leaves, depth = _blocks_within(arrays)
    parts = operands("block", *leaves)
    ndim = max(depth, *(x.ndim for x in parts))
    parts = [with_rank(x, ndim) for x in parts]
    if depth <= 1:
        return concatenate(parts, -1) if depth else array(parts[0], order="C")
    # Joins of joins would write each element once for each level.
    shape, corners = _arranged(arrays, depth, (x.shape for x in parts))
    dtype = result_type(*{x.dtype for x in parts})
    placed = tuple((x, corner) for x, corner in zip(parts, corners, strict=True) if x.size)
    return _core.assemble(shape, dtype, placed) if placed else empty(shape, dtype, like=parts[0])


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[ndarray, ...]:
    """A view for each index along the axis. Those of a vector are scalars, and so copies."""
    x = as_array(x, "unstack")
    if x.ndim == 0:
        raise ValueError("unstack needs an array of at least one dimension")
    axis = normalize_axis_index(axis, x.ndim)
    views = (x[along(axis, index)] for index in range(x.shape[axis]))
    return tuple(views if x.ndim > 1 else (view[()] for view in views))


def _split(function: str, ary: Any, cuts: Any, axis: int, equally: bool) -> list[ndarray]:
    x = as_array(ary, function)
    axis = normalize_axis_index(axis, x.ndim)
    length, cuts = x.shape[axis], host_parameter(cuts)
    if cuts.ndim:
        edges = [0, *map(operator.index, cuts.tolist()), length]
    else:
        count = int(cuts)
        if equally and length % count:
            raise ValueError(
                f"{function}: length {length} has no equal division into {count}: use array_split"
            )
        if count <= 0:
            raise ValueError(f"{function}: the number of sections must be positive, not {count}")
        each, longer = divmod(length, count)
        edges = [section * each + min(section, longer) for section in range(count + 1)]
    return [x[along(axis, slice(*ends))] for ends in itertools.pairwise(edges)]


def array_split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """Views between the indices, or that many of nearly equal length."""
    return _split("array_split", ary, indices_or_sections, axis, equally=False)


def split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[ndarray]:
    """Views between the indices, or that many of equal length."""
    return _split("split", ary, indices_or_sections, axis, equally=True)


def _split_named_axis(function: str, ary: Any, cuts: Any, axis: int, ndim: int) -> list[ndarray]:
    x = as_array(ary, function)
    if x.ndim < ndim:
        raise ValueError(f"{function} needs {ndim} or more dimensions, not shape {x.shape}")
    return _split(function, x, cuts, min(axis, x.ndim - 1), equally=True)


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """split() along the second axis, or along a vector."""
    return _split_named_axis("hsplit", ary, indices_or_sections, axis=1, ndim=1)


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """split() along the first axis."""
    return _split_named_axis("vsplit", ary, indices_or_sections, axis=0, ndim=2)


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[ndarray]:
    """split() along the third axis."""
    return _split_named_axis("dsplit", ary, indices_or_sections, axis=2, ndim=3)
