import numpy as np
import pytest
from oracle import agree, counted, sample, special_values

import gpuarr as ga

X = np.linspace(-2, 2, 9)


@pytest.mark.parametrize("name", ["angle", "sinc", "i0"])
@pytest.mark.parametrize("dtype", ["i4", "f2", "f4", "f8", "c16"])
def test_smooth_functions(name, dtype):
    x = np.append(sample(dtype, 20), np.zeros(1, dtype))
    agree(lambda xp, x: getattr(xp, name)(x), x, ulps=8, scale=name == "sinc")


def test_angle_of_special_values():
    for dtype in ("f8", "c16"):
        agree(lambda xp, x: xp.angle(x, deg=True), special_values(dtype), ulps=4, signed_zeros=True)


@pytest.mark.parametrize("name", ["fix", "isposinf", "isneginf", "isreal", "iscomplex"])
@pytest.mark.parametrize("dtype", ["?", "i8", "f4", "c8"])
def test_exact_functions(name, dtype):
    agree(lambda xp, x: getattr(xp, name)(x), special_values(dtype), signed_zeros=True)


@pytest.mark.parametrize("tol", [100, 1e6, 1e-3])
@pytest.mark.parametrize("imag", [0, 1e-15j, 1e-12j, 1j])
def test_real_if_close(imag, tol):
    agree(lambda xp, x: xp.real_if_close(x, tol), X + imag)


@pytest.mark.parametrize("other", [[1, 2], [[1, 2], [1, 2]], [1, 2, 1], [[1], [2]], 1], ids=str)
def test_array_equiv(other):
    agree(lambda xp, x: xp.array_equiv(x, other), np.array([1, 2]))


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x: xp.select([x < 0, x < 1], [x, x * x]),
        lambda xp, x: xp.select([x < 0, x[:, None] > 1], [1, 2], -1.5),
        lambda xp, x: xp.select([x < 0], [x.astype("f4")], 0.1),
        lambda xp, x: xp.select(xp.stack([x < 0, x > 1]), xp.stack([x, -x])),
        lambda xp, x: xp.select([True, False], [x, -x]),
        lambda xp, x: xp.select([x], [x]),
        lambda xp, x: xp.select([x < 0], [x, x]),
        lambda xp, x: xp.select([], []),
        lambda xp, x: xp.piecewise(x, [x < 0, x < -1], [-1, lambda t: t * t]),
        lambda xp, x: xp.piecewise(x, [x < 0], [lambda t, k: t - k * t.min(), 7], 2),
        lambda xp, x: xp.piecewise(x, x > 0, [1, 2]),
        lambda xp, x: xp.piecewise(x, [x > 9], [lambda t: t.max()]),
        lambda xp, x: xp.piecewise(x.astype(int), [x > 0], [2.5]),
        lambda xp, x: xp.piecewise(x.reshape(3, 3), [x.reshape(3, 3) > 0], [lambda t: -t, 3]),
        lambda xp, x: xp.piecewise(x.max(), [False, True], [1, lambda t: -t]),
        lambda xp, x: xp.piecewise(x, [x > 0], [1, 2, 3]),
    ],
)
def test_select_and_piecewise(call):
    agree(call, X)


@pytest.mark.parametrize("length", [-1, 0, 1, 2, 7, 12, 4.5])
def test_windows(length):
    for name in ("bartlett", "blackman", "hamming", "hanning"):
        agree(lambda xp, name=name: getattr(xp, name)(length), ulps=8, scale=1)
    # The rounding of its argument is magnified by beta.
    agree(lambda xp: xp.kaiser(length, 8.6), ulps=64)


def test_they_fuse():
    x = ga.to_device(X)
    with counted() as counts:
        ga.evaluate(np.select([np.isposinf(x), np.isreal(x)], [np.angle(x), np.sinc(x)]))
    assert (counts["launches"], counts["downloads"]) == (1, 0)


@pytest.mark.parametrize("name", ["array_equal", "array_equiv"])
def test_no_array_equals_none(name):
    def body(xp, x):
        equal = getattr(xp, name)
        return equal(x, None), equal(None, x), equal(x.sum(), None), equal(None, None)

    agree(body, np.array([1, 2]))
