"""The centred products of a few variables with many observations, with no centred copy."""

import struct

import numpy as np

from gpuarr import _core
from gpuarr._array._lookup import aligned
from gpuarr._core import empty, ndarray

_TILE, _MOST_VARIABLES, _FEWEST_OBSERVATIONS = 8, 32, 1 << 14
_THREADS, _BLOCKS_TO_FILL = 256, 4


def scatter_matrix(data: ndarray) -> ndarray | None:
    """In float64, for the variables in the rows. None if the kernel does not suit them."""
    variables, count = data.shape
    limits = _core.gpu_limits(data)
    if not limits or variables > _MOST_VARIABLES or count < _FEWEST_OBSERVATIONS:
        return None
    data = aligned(data.astype(np.promote_types(data.dtype, np.float32), copy=False))
    _core.evaluate(data)
    if data.itemsize < 8:
        pivots, means = None, data.mean(1, np.float64)
    else:
        # Measured from a pivot among the data, the mean is rounded relative to their spread.
        pivots = data[:, 0].copy()
        means = (data - data[:, :1]).mean(1)
    tiles = 1 << ((variables - 1) // _TILE).bit_length()
    blocks = min(limits[0] * _BLOCKS_TO_FILL, count // _THREADS)
    matrices = empty((blocks, variables, variables), like=data)
    shape = struct.pack("4q", *data.shape, *(stride // data.itemsize for stride in data.strides))
    _core.launch_prebuilt(
        "statistics/scatter_matrix",
        f"scatter_matrix_{tiles}_f{8 * data.itemsize}",
        blocks,
        _THREADS,
        (matrices,),
        (data, pivots, means, shape),
    )
    return matrices.sum(0)
