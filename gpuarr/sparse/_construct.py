"""Sparse matrices made from a rule, or from other matrices."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuarr._array import _creation
from gpuarr._array._creation import counting
from gpuarr._array._joining import concatenate
from gpuarr._array._transfer import array, asarray, is_scipy_sparse, to_host
from gpuarr._array._views import broadcast_to
from gpuarr._core import empty, ndarray
from gpuarr._runtime._typing import DTypeLike, ShapeLike
from gpuarr._sorting._ordering import argsort
from gpuarr.random._generator import default_rng
from gpuarr.sparse import _arithmetic, _array, _inputs, _matrix
from gpuarr.sparse._assembly import from_entries, issparse
from gpuarr.sparse._inputs import as_matrix_shape, checked_dtype, checked_shape
from gpuarr.sparse._pattern import Pattern, gather, index_dtype, wide
from gpuarr.sparse._stacking import stacked

if TYPE_CHECKING:
    from gpuarr.sparse._array import SparseArray

INEXACT: Any = object()


def _diagonal_length(shape: tuple[int, ...], offset: int) -> int:
    length = min(shape[0] + min(offset, 0), shape[1] - max(offset, 0))
    if length < 0:
        raise ValueError(f"the diagonal {offset} lies outside a matrix of shape {shape}")
    return length


def eye_array(
    m: int,
    n: int | None = None,
    *,
    k: int = 0,
    dtype: DTypeLike | None = float,
    format: str | None = None,
) -> SparseArray:
    """An m-by-n matrix with ones on its diagonal k. The default format is csr."""
    shape, k = checked_shape((m, m if n is None else n)), operator.index(k)
    at = counting(_diagonal_length(shape, k))
    ones = _creation.ones(at.size, checked_dtype(dtype))
    return from_entries(shape, at - min(k, 0), at + max(k, 0), ones).asformat(format or "csr")


def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: Any = 0,
    shape: ShapeLike | None = None,
    format: str | None = None,
    dtype: Any = INEXACT,
) -> SparseArray:
    """A matrix with these diagonals at these offsets. Given a shape, a scalar fills its diagonal.

    Integers become float64, unless dtype is None or names another. The default format is csr.
    """
    if np.ndim(offsets) == 0:
        diagonals, offsets = [diagonals], [offsets]
    offsets = [operator.index(offset) for offset in to_host(offsets)]
    if isinstance(diagonals, ndarray):
        diagonals = [diagonals[i, ...] for i in range(len(diagonals))]
    if len(diagonals) != len(offsets):
        raise ValueError(f"there are {len(diagonals)} diagonals, but {len(offsets)} offsets")
    if len(set(offsets)) != len(offsets) or not offsets:
        raise ValueError(f"the offsets must be one or more distinct integers, not {offsets}")
    device = _inputs.device_of("diags_array", *diagonals)
    lines = [array(line, copy=None, ndmin=1, device=device) for line in diagonals]
    if any(line.ndim != 1 for line in lines):
        raise ValueError("each diagonal must be a scalar or a vector, with an offset of its own")
    shape = checked_shape((lines[0].size + abs(offsets[0]),) * 2 if shape is None else shape)
    if dtype is INEXACT:
        dtype = np.result_type(*(x.dtype if x.dtype.kind in "fc" else float for x in lines))
    dtype = checked_dtype(np.result_type(*(x.dtype for x in lines)) if dtype is None else dtype)
    rows, columns, values = [], [], []
    for line, offset in zip(lines, offsets, strict=True):
        length = _diagonal_length(shape, offset)
        if line.size != 1 and line.size < length:
            raise ValueError(
                f"the diagonal {offset} has {line.size} values, but shape {shape} needs {length}"
            )
        at = counting(length, line)
        rows.append(at - min(offset, 0))
        columns.append(at + max(offset, 0))
        values.append(broadcast_to(line[:length], (length,)).astype(dtype))
    row, column, data = map(concatenate, (rows, columns, values))
    return from_entries(shape, row, column, data)._without_zeros().asformat(format or "csr")


def _distinct_places(shape: tuple[int, int], count: int, rng: Any) -> tuple[ndarray, ndarray]:
    """A uniform sample without replacement."""
    size = math.prod(shape)
    if count > size // 4:
        return divmod(argsort(rng.random(size))[:count], shape[1])
    rows, columns = empty(0, np.int64), empty(0, np.int64)
    # Each round draws again as many as came up twice, and so leaves at most a quarter to do.
    while missing := count - rows.size:
        rows = concatenate([rows, rng.integers(shape[0], size=missing)])
        columns = concatenate([columns, rng.integers(shape[1], size=missing)])
        drawn = Pattern(shape, rows, columns, index_dtype(), compressed=False)
        rows, columns = drawn.regrouped(False, False).pattern.coordinates(False)
    return rows, columns


def _random_values(rng: Any, dtype: np.dtype[Any], count: int) -> ndarray:
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, size=count, dtype=dtype)
    return rng.random(count) + 1j * rng.random(count) if dtype.kind == "c" else rng.random(count)


def random_array(
    shape: ShapeLike,
    *,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: DTypeLike | None = None,
    rng: Any = None,
    data_sampler: Callable[..., Any] | None = None,
    random_state: Any = None,
) -> SparseArray:
    """A matrix with entries at random places, uniform in [0, 1) or over an integer dtype's range.

    `rng` is a seed or a generator, gpuarr's or NumPy's. `data_sampler(size=n)` gives other values.
    """
    shape, dtype = checked_shape(shape), checked_dtype(dtype)
    if not 0 <= density <= 1:
        raise ValueError(f"density must lie between 0 and 1, not {density}")
    if rng is not None and random_state is not None:
        raise TypeError("random_array takes rng or random_state, not both")
    generator = device_generator(random_state if rng is None else rng)
    count = round(density * math.prod(shape))
    rows, columns = _distinct_places(as_matrix_shape(shape), count, generator)
    values = data_sampler(size=count) if data_sampler else _random_values(generator, dtype, count)
    values = asarray(values, dtype, device=rows.device)
    if values.shape != (count,):
        raise ValueError(f"data_sampler(size={count}) gave shape {values.shape}")
    return from_entries(shape, rows, columns, values).asformat(format)


def device_generator(rng: Any) -> Any:
    """gpuarr's generator. One of NumPy's seeds it."""
    if isinstance(rng, np.random.Generator | np.random.RandomState):
        rng = int.from_bytes(rng.bytes(8))
    return default_rng(rng)


def _matrices(function: str, blocks: Any) -> list[SparseArray]:
    blocks = _arithmetic.operands(function, *blocks)
    if not blocks:
        raise ValueError(f"{function} needs at least one matrix")
    return [x if issparse(x) else _array.coo_array(x) for x in blocks]


def of_their_kind(blocks: Any, result: SparseArray) -> SparseArray:
    """As in SciPy, a matrix if there are sparse matrices among the blocks, and no sparse array."""
    sparse = [x for x in blocks if issparse(x) or is_scipy_sparse(x)]
    matrices = sparse and all(map(_matrix.is_matrix, sparse))
    return _matrix.as_matrix(result) if matrices else result


def kron(A: Any, B: Any, format: str | None = None) -> SparseArray:
    """The Kronecker product. The default format is coo."""
    a, b = _matrices("kron", (A, B))
    ndim = max(a.ndim, b.ndim)
    a, b = a._as_matrix(), b._as_matrix()
    shape = checked_shape((a.shape[0] * b.shape[0], a.shape[1] * b.shape[1])[-ndim:])
    outer, inner = divmod(counting(a.nnz * b.nnz, a.data), max(b.nnz, 1))
    rows, columns = (
        wide(gather(coarse, outer)) * length + gather(fine, inner)
        for coarse, fine, length in zip(a._coordinates(), b._coordinates(), b.shape, strict=True)
    )
    values = gather(a.data, outer) * gather(b.data, inner)
    widths = a._pattern.dtype, b._pattern.dtype
    product = from_entries(shape, rows, columns, values, *widths)
    return of_their_kind((A, B), product.asformat(format))


def _join(function: str, blocks: Any, axis: int, format: str | None, dtype: Any) -> SparseArray:
    blocks = list(blocks)
    matrices = [x._as_matrix() for x in _matrices(function, blocks)]
    for x in matrices:
        if x.shape[1 - axis] != matrices[0].shape[1 - axis]:
            raise ValueError(f"{function}: incompatible shapes {matrices[0].shape} and {x.shape}")
    joined = stacked([x.T for x in matrices], dtype).T if axis else stacked(matrices, dtype)
    formats = {x.format for x in matrices}
    joined = joined.asformat(format or (formats.pop() if len(formats) == 1 else "coo"))
    return of_their_kind(blocks, joined)


def hstack(blocks: Any, format: str | None = None, dtype: DTypeLike | None = None) -> SparseArray:
    """Matrices side by side. The default format is the one that they all have, or else coo."""
    return _join("hstack", blocks, 1, format, dtype)


def vstack(blocks: Any, format: str | None = None, dtype: DTypeLike | None = None) -> SparseArray:
    """Matrices one above another. The default format is the one that they all have, or else coo."""
    return _join("vstack", blocks, 0, format, dtype)
