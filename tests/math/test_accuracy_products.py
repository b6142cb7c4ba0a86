"""Products: their rounding, by accuracy.py's criterion, and partial products out of range."""

import numpy as np
import pytest
from accuracy import CASES, LARGE_CASES, assert_accurate, extended, needs_long_double
from oracle import LAYOUTS, agree, assert_same, special_values

import gpuarr as ga

inexact = pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"])


def check_rounding(shape, axis, dtype):
    """In any order there is a rounding for each factor, and those add up as a random walk."""
    rng = np.random.default_rng(0)
    logs = rng.normal(0, 0.002, shape)
    x = np.exp(logs + 1j * rng.random(shape) if dtype[0] == "c" else logs).astype(dtype)
    truth = extended(x).prod(axis)
    scale = truth * np.sqrt(x.size / truth.size) / 2
    assert_accurate(lambda xp, x: x.prod(axis), x, truth=truth, scale=scale, note=(shape, axis))
    if isinstance(axis, int):
        truth = extended(x).cumprod(axis)
        scale = truth * np.sqrt(np.ones(shape).cumsum(axis)) / 2
        assert_accurate(lambda xp, x: x.cumprod(axis), x, truth=truth, scale=scale, note=shape)


@needs_long_double
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
def test_rounding(dtype):
    for shape, axis in CASES + LARGE_CASES[:1] * (dtype == "f4"):
        check_rounding(shape, axis, dtype)


def seesaw(shape, axis, dtype):
    """Large and small powers of two in turn along the axis. Every other one soon overflows."""
    large = 2.0 ** (np.finfo(dtype).maxexp - 4)
    odd = np.indices(shape)[axis] % 2 == 1
    return (np.where(odd, -1 / large, large) * (1j if dtype[0] == "c" else 1)).astype(dtype)


@inexact
@pytest.mark.parametrize("length", [4, 16, 18, 600, 2**14 + 2, 500_000])
def test_a_zero_before_an_overflow(length, dtype):
    x = (np.arange(length) % 1000).astype(dtype)
    agree(lambda xp, x: (x.prod(), x.cumprod(), xp.nanprod(x), xp.nancumprod(x)), x)


def test_twos_and_halves():
    assert ga.tile(ga.asarray([2, 0.5], "f4"), 300).prod() == 1
    assert ga.arange(400.0).prod() == 0
    assert not ga.cumprod(ga.arange(5000.0)).any()


@inexact
@pytest.mark.parametrize("layout", ["contiguous", "transposed", "reversed"])
@pytest.mark.parametrize("shape", [(602,), (70_000,), (16, 1100), (2050, 6), (130, 1030)], ids=str)
def test_large_and_small_factors_in_turn(shape, layout, dtype):
    def body(xp, x, axis):
        x = LAYOUTS[layout](xp, x)
        pairs = xp.arange(x.shape[axis]).reshape(-1, *[1] * (x.ndim - 1 - axis)) // 2 % 3 > 0
        return (
            x.prod(axis),
            x.prod(axis, where=pairs),
            x.prod(axis, initial=0.5),
            xp.nanprod(xp.where(pairs, x, np.nan), axis),
            x.cumprod(axis),
            xp.multiply.reduceat(x, [0, 2, x.shape[axis] // 4 * 2], axis),
        )

    for axis in range(len(shape)):
        agree(lambda xp, x, axis=axis: body(xp, x, axis), seesaw(shape, axis, dtype))


@inexact
def test_several_axes(dtype):
    agree(lambda xp, x: (x.prod(), x.prod((0, 2)), x.prod((1, 2))), seesaw((9, 7, 300), 2, dtype))


@inexact
def test_multiply_at_goes_in_order(dtype):
    def body(xp, x):
        target = xp.ones(3, dtype)
        xp.multiply.at(target, xp.arange(x.size) // 2 % 3, x)
        return target

    agree(body, seesaw((6000,), 0, dtype))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_initial_value_brings_a_product_into_range(sign, dtype):
    factor = 2.0 ** (sign * (np.finfo(dtype).maxexp - 20))
    x = np.ones((40, 30), dtype)
    x[[3, 20]] = factor
    start = 1 / factor

    def body(xp, x):
        return (
            x[:, 0].prod(initial=start),
            x.prod(0, initial=start, keepdims=True),
            x.T.prod(1, initial=start, where=xp.arange(40) > 0),
        )

    assert np.isfinite(agree(body, x)[0].to_host())


def test_the_initial_value_of_float16():
    assert_same(ga.full(2, 1024, "f2").prod(initial=2.0**-10), np.float16(1024))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_special_values_among_factors_that_overflow(dtype):
    specials = special_values(dtype)
    x = seesaw((401, specials.size), 0, dtype)
    x[-1] = specials
    for host, axis in ((x, 0), (x.T.copy(), 1)):
        assert_same(ga.to_device(host).prod(axis), specials, signed_zeros=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_result_out_of_range(dtype):
    limits = np.finfo(dtype)
    x = np.empty((3, 100_001), dtype)
    x.T[...] = [-limits.max, -limits.smallest_subnormal, 1]
    x[2, [5, 77, 99_000]] = [limits.smallest_subnormal, 0.5, 6]
    want = np.array([-np.inf, -0.0, 3 * limits.smallest_subnormal], dtype)
    assert_same(ga.to_device(x).prod(1), want, signed_zeros=True)


def test_the_exponent_does_not_wrap():
    # 1023 times this length is just over 2**32.
    factors = ga.broadcast_to(ga.asarray([[2.0**1023], [2.0**-1023]]), (2, 2**32 // 1023 + 1))
    assert factors.prod(1).tolist() == [np.inf, 0]


def test_a_small_imaginary_part_survives():
    """The complex-step derivative of a product."""
    x = np.tile([2.0**200, 2.0**-200], 300).astype("c16")
    x[0] *= 1 + 1e-200j
    got = ga.to_device(x).prod().item()
    assert (got.real, got.imag * 1e200) == pytest.approx((1, 1), rel=1e-12)


def test_a_badly_scaled_determinant():
    agree(lambda xp, x: xp.linalg.det(xp.diag(x)), np.tile([1e30, 1e-30], 40), ulps=2000)
