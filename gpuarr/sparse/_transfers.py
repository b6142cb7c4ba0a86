"""gpuarr.to_device for sparse arrays and matrices, gpuarr's or SciPy's."""

from typing import Any

from gpuarr._array._transfer import register_sparse, to_device
from gpuarr._runtime._device import Device
from gpuarr.sparse import _inputs
from gpuarr.sparse._array import SparseArray
from gpuarr.sparse._assembly import assemble
from gpuarr.sparse._matrix import as_matrix, is_matrix
from gpuarr.sparse._pattern import Pattern


def _to_device(source: Any, device: Any, memory: str) -> SparseArray:
    """`memory` is that of the data."""
    device = Device(device)
    if isinstance(source, SparseArray):
        old = source._pattern
        rows, columns = old.rows.to_device(device), old.columns.to_device(device)
        pattern = Pattern(old.shape, rows, columns, old.dtype, compressed=old.compressed)
        data = to_device(source.data, device, memory=memory)
        result = assemble(source.shape, pattern, source._transposed, data)
    else:
        result = assemble(*_inputs.from_scipy(source, device))
        if memory != "device":
            result.data = to_device(result.data, device, memory=memory)
    return as_matrix(result) if is_matrix(source) else result


register_sparse(SparseArray, _to_device)
