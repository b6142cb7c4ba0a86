"""Elementwise functions and tests that are not ufuncs in NumPy either."""

import numpy as np
import pytest
from oracle import agree, sample, special_values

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


@pytest.mark.parametrize("name", ["array_equal", "array_equiv"])
def test_no_array_equals_none(name):
    def body(xp, x):
        equal = getattr(xp, name)
        return equal(x, None), equal(None, x), equal(x.sum(), None), equal(None, None)

    agree(body, np.array([1, 2]))
