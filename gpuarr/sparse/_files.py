"""Files in SciPy's format: SciPy reads or writes them, and the matrix is transferred once."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gpuarr._array._transfer import to_device
from gpuarr._io._files import write_archive
from gpuarr.sparse._assembly import issparse

if TYPE_CHECKING:
    from gpuarr.sparse._array import SparseArray


def save_npz(file: Any, matrix: Any, compressed: bool = True) -> None:
    """Write a sparse array or matrix to a .npz file, which scipy.sparse.load_npz reads too."""
    from scipy import sparse

    host = matrix.to_host() if issparse(matrix) else matrix
    write_archive(file, lambda target: sparse.save_npz(target, host, compressed))


def load_npz(file: Any) -> SparseArray:
    """The sparse array or matrix in a .npz file. Formats that gpuarr lacks become csr."""
    from scipy import sparse

    return to_device(sparse.load_npz(file))
