"""Complex products and quotients round each step, wherever in a vector an element falls."""

import numpy as np
import pytest
from oracle import assert_same, sample

import gpuarr as ga


def from_parts(real, imag, dtype):
    return np.stack([real, imag], -1).view(dtype)[..., 0]


@pytest.mark.parametrize("size", [1, 7, 8, 21, 5003])
@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_products_are_not_fused(dtype, size):
    a, b = sample(dtype, size), sample(dtype, size, 1)
    x, y = ga.to_device(a), ga.to_device(b)
    for got, right in [(x * y, b), (ga.square(x), a)]:
        real, imag = a.real * right.real - a.imag * right.imag, a.real * right.imag
        assert_same(got, from_parts(real, imag + a.imag * right.real, dtype))


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_quotients_are_smith_s(dtype):
    a, b = sample(dtype, 5003), sample(dtype, 5003, 1)
    # Turning both by a right angle makes the divisor's real part the larger, and rounds nothing.
    is_steep = abs(b.real) < abs(b.imag)
    top, bottom = (np.where(is_steep, from_parts(z.imag, -z.real, dtype), z) for z in (a, b))
    ratio = bottom.imag / bottom.real
    scale = 1 / (bottom.real + bottom.imag * ratio)
    want = (top.real + top.imag * ratio) * scale, (top.imag - top.real * ratio) * scale
    assert_same(ga.to_device(a) / ga.to_device(b), from_parts(*want, dtype))
