"""Arguments and layouts that NumPy treats in a way of its own."""

import itertools

import numpy as np
import pytest
from oracle import TUNED_SIZE, agree, sample

import gpuarr as ga

# After `import gpuarr as np`, a shape or a list of axes that was computed is a device array.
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


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))), ids=str)
def test_order_k(axes):
    def body(xp, x):
        x = x.transpose(axes)
        repeated = [xp.broadcast_to(part, x.shape) for part in (x[:1], x[:, :1], x[..., :1])]
        return [
            [part.ravel("K") for part in (x, *repeated)],
            [xp.empty_like(part, shape=(4, 2, 3)).strides for part in (x, x[..., ::2])],
            [xp.concatenate([x, x + 1], axis).strides for axis in range(3)],
            xp.concatenate([x, x + 1], 1),
        ]

    agree(body, sample("i8", (3, 4, 5)))


@pytest.mark.parametrize(("name", "dtype"), [("gcd", "i4"), ("hypot", "f4")])
@pytest.mark.parametrize("rows", [1, TUNED_SIZE + 1])
def test_a_lone_value_loses_its_sign_only_when_reduced(name, dtype, rows):
    def body(xp, x):
        op = getattr(xp, name)
        return [
            op.reduce(x[:, :1], 1),
            op.accumulate(x, 1),
            op.accumulate(x[:, 0])[:1],
            op.reduceat(x, [0, 1], 1),
        ]

    agree(body, np.tile(np.array([-4, -3, 0], dtype), (rows, 1)), ulps=2)


@pytest.mark.parametrize("shape", [(1, 1), (3, 4), (TUNED_SIZE, 2)], ids=str)
def test_a_sum_of_negative_zeros_is_positive(shape):
    agree(lambda xp, x: [x.sum(), x.sum(0), x.mean(1)], np.full(shape, -0.0), signed_zeros=True)


CALLS = {
    "asarray of any order": lambda xp, x: xp.asarray(view := x[::2], order="A") is view,
    "ndmax": lambda xp, x: [xp.array([[1], [2]], ndmax=2), xp.array(x[None], ndmax=1)],
    "ndmax passed": lambda xp, x: xp.array([[1], [2]], ndmax=1),
    "ndmax below ndmin": lambda xp, x: xp.array([1], ndmin=2, ndmax=1),
    "ndmin too large": lambda xp, x: xp.array(x, ndmin=65),
    "copy as a string": lambda xp, x: xp.array(x, copy="never"),
    "a list of numbers as a mask": lambda xp, x: xp.copyto(x, 4, where=[0, 2, 0, 1]),
    "an array of numbers as a mask": lambda xp, x: xp.copyto(x, 4, where=x),
    "numbers joined to an array": lambda xp, x: xp.concatenate([1.5, x, 2], axis=None),
    "no order is C": lambda xp, x: [
        xp.unravel_index([1, 5], (2, 3), None),
        xp.ravel_multi_index(([1], [0]), (2, 3), order=None),
    ],
    "a Python int past int64": lambda xp, x: [
        xp.isin(2**64 - 1, large := xp.asarray([1, 2**64 - 1], "u8")),
        xp.isin(large, 2**64 - 2),
        xp.append(large, 2**63),
        xp.sum(2**63),
    ],
    "geomspace is double": lambda xp, x: xp.geomspace(np.float32(1), np.float32(4), 2),
    "assertions without arrays": lambda xp, x: [
        xp.testing.assert_(x.any()),
        xp.testing.assert_raises(ValueError, x.reshape, 3),
    ],
}


@pytest.mark.parametrize("name", CALLS)
def test_call(name):
    agree(CALLS[name], sample("f4", 4))


def test_what_numpy_does_only_since_2_5():
    x = ga.ones(4, "f4")
    nothing = ga.interp(x[:0], x[:0], x[:0])
    assert (nothing.shape, nothing.dtype) == ((0,), np.float64)
    with pytest.raises(ValueError, match="outside"):
        ga.lib.stride_tricks.as_strided(x, (5,), check_bounds=True)
    endless = []
    endless.append(endless)
    with pytest.raises(TypeError, match="nested"):
        ga.random.default_rng(endless)
