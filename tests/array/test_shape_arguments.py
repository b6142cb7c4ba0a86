"""After `import gpuarr as np`, a shape or a list of axes that was computed is a device array."""

import numpy as np
import pytest
from oracle import agree, sample

PARAMETERS = {
    "moveaxis": lambda xp, x, i: xp.moveaxis(x, i, i[::-1]),
    "flip": lambda xp, x, i: xp.flip(x, i),
    "roll": lambda xp, x, i: xp.roll(x, i + 1, i),
    "rot90": lambda xp, x, i: xp.rot90(x, 1, i),
    "resize": lambda xp, x, i: xp.resize(x, i + 2),
    "broadcast_shapes": lambda xp, x, i: xp.broadcast_shapes(i + 1, (3, 1)),
    "zeros_like": lambda xp, x, i: xp.zeros_like(x, shape=i + 1),
    "indices": lambda xp, x, i: xp.indices(i + 2),
    "fromfunction": lambda xp, x, i: xp.fromfunction(xp.add, i + 2),
    "einsum": lambda xp, x, i: xp.einsum(x, i, i[::-1]),
    "tensordot": lambda xp, x, i: [
        xp.tensordot(x, x, (i, i)),
        xp.tensordot(x, x, xp.stack([i, i])),
    ],
    "tensorsolve": lambda xp, x, i: xp.linalg.tensorsolve(x[:, :2], x[0, :2], i[:1]),
    "fftn": lambda xp, x, i: xp.fft.fftn(x, i + 2, i),
    "fftshift": lambda xp, x, i: xp.fft.fftshift(x, i),
    "as_strided": lambda xp, x, i: xp.lib.stride_tricks.as_strided(x, i + 2, i * 8),
    "windows": lambda xp, x, i: xp.lib.stride_tricks.sliding_window_view(x, i + 1, i),
}


@pytest.mark.parametrize("name", PARAMETERS)
def test_shapes_and_axes_may_be_arrays(name):
    agree(PARAMETERS[name], sample("f8", (2, 3)), np.arange(2), ulps=64, scale=1)
