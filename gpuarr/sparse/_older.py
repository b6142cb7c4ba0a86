"""SciPy's older constructors, which give sparse matrices where the newer ones give arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gpuarr._runtime._typing import DTypeLike, ShapeLike
from gpuarr.sparse._construct import INEXACT, diags_array, eye_array, random_array
from gpuarr.sparse._matrix import as_matrix

if TYPE_CHECKING:
    from gpuarr.sparse._array import SparseArray


def eye(
    m: int,
    n: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = float,
    format: str | None = None,
) -> SparseArray:
    """eye_array, as a sparse matrix."""
    return as_matrix(eye_array(m, n, k=k, dtype=dtype, format=format))


def identity(n: int, dtype: DTypeLike | None = "d", format: str | None = None) -> SparseArray:
    """The n-by-n identity, as a sparse matrix."""
    return eye(n, n, 0, dtype, format)


def diags(
    diagonals: Any,
    offsets: Any = 0,
    shape: ShapeLike | None = None,
    format: str | None = None,
    dtype: Any = INEXACT,
) -> SparseArray:
    """diags_array, as a sparse matrix."""
    return as_matrix(
        diags_array(diagonals, offsets=offsets, shape=shape, format=format, dtype=dtype)
    )


def random(
    m: int,
    n: int,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: DTypeLike | None = None,
    rng: Any = None,
    data_rvs: Callable[[int], Any] | None = None,
    *,
    random_state: Any = None,
) -> SparseArray:
    """random_array, as a sparse matrix. `data_rvs(n)` gives other values."""
    sampler = None if data_rvs is None else lambda size: data_rvs(size)
    options = {"format": format, "dtype": dtype, "rng": rng, "random_state": random_state}
    return as_matrix(random_array((m, n), density=density, data_sampler=sampler, **options))
