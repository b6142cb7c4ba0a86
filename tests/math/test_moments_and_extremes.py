"""Reductions that a GPU does in ways of their own: narrow integers, variances and positions."""

import contextlib

import numpy as np
import pytest
from oracle import TUNED_SIZE, agree, assert_same, compiled_for_gpu, counted, offset, sample

import gpuarr as ga

NARROW = ["?", "i1", "u1", "i2", "u2"]
# Whole and ragged rows and columns, for one thread and for several blocks.
SHAPES = [(7, 9), (TUNED_SIZE, 3), (1201, 100), (5, 40_003), (2052, 64)]


def whole_range(dtype, shape):
    bits = np.random.default_rng(0).bytes(np.prod(shape) * np.dtype(dtype).itemsize)
    values = np.frombuffer(bits, "u1" if dtype == "?" else dtype).reshape(shape)
    return values > 200 if dtype == "?" else values.copy()


def exact_variance(x, axis):
    values, count = x.astype(object), x.size if axis is None else x.shape[axis]
    scaled = count * (values * values).sum(axis) - values.sum(axis) ** 2
    return np.asarray(scaled / count**2, "f8")


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", NARROW)
def test_narrow_integers_over_their_whole_range(dtype, shape):
    def body(xp, x):
        x = offset(xp, x) if shape[0] % 2 else x
        return [(x.mean(axis), x.min(axis), x.argmax(axis)) for axis in (0, 1)]

    x = whole_range(dtype, shape)
    agree(body, x)
    for axis in (None, 0, 1):
        assert_same(ga.to_device(x).var(axis), exact_variance(x, axis), ulps=256)


@pytest.mark.parametrize("shape", [(TUNED_SIZE, 3), (1201, 100), (5, 40_003)], ids=str)
@pytest.mark.parametrize("dtype", ["?", "i1", "u2"])
def test_any_and_all_of_narrow_integers(dtype, shape):
    def body(xp, x):
        # A stored bool may be any byte.
        x = x.view(dtype)
        return x.any(0), x.any(1), x.all(0), x.all(1), x.all(), x.sum(1, bool)

    bits = np.array([1, 2, 128, 255] if dtype != "u2" else [1, 256, 2**15, 2**16 - 1])
    x = bits[sample("u1", shape) % 4].astype("u2" if dtype == "u2" else "u1")
    x[::2, 1::2] = x[4] = 0
    agree(body, x)


@pytest.mark.parametrize("dtype", NARROW[1:])
def test_variance_of_integers_at_their_limits(dtype):
    limits = np.iinfo(dtype)
    x = np.full((100_003, 4), limits.max, dtype)
    x[:, 0] = x[::2, 1] = limits.min
    x[7, 2] -= 1
    got = ga.to_device(x).var(0)
    assert_same(got, exact_variance(x, 0), ulps=16)
    assert got.to_host()[[0, 3]].tolist() == [0, 0]


@pytest.mark.parametrize("shape", SHAPES[1:4], ids=str)
@pytest.mark.parametrize("dtype", ["u1", "i2", "f2", "f8", "c8"])
def test_ties_go_to_the_first_in_either_direction(dtype, shape):
    def body(xp, x):
        return [(v.argmin(0), v.argmax(1)) for v in (x, x[::-1, ::-1])], x.T.argmax()

    agree(body, sample("u1", shape).astype(dtype))


@pytest.mark.parametrize("dtype", ["i1", "u2", "f4"])
def test_rows_of_the_losing_value_give_their_start(dtype):
    limits = np.iinfo(dtype) if dtype != "f4" else None
    low, high = (limits.min, limits.max) if limits else (-np.inf, np.inf)
    agree(
        lambda xp, a, b: (a.argmax(0), a.argmax(1), b.argmin(0), b.argmin(1), a.max(1), b.min(1)),
        *(np.full((1201, 37), value, dtype) for value in (low, high)),
    )


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_the_first_nan_of_a_batch_wins(dtype):
    x = sample(dtype, (1201, 100))
    x[sample("u1", x.shape, 1) == 0] = np.nan
    agree(lambda xp, x: (x.argmax(0), x.argmin(1), x.argmax()), x)


@pytest.mark.parametrize("shape", SHAPES[:4], ids=str)
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"])
def test_variance_with_an_outlier_first(dtype, shape):
    x = sample(dtype, shape)
    x[0, 0] = 200
    for axis in (0, 1):
        want = x.astype(np.clongdouble).var(axis, ddof=1).astype(x.real.dtype)
        assert_same(ga.to_device(x).var(axis, ddof=1), want, ulps=16, scale=1)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "c16"])
@pytest.mark.parametrize("name", ["mean", "var"])
def test_a_moment_is_one_launch_that_holds_only_its_result(name, dtype):
    x = ga.to_device(sample(dtype, (TUNED_SIZE, 3)))
    # A short variance of wide floats is three totals, which only a compiled kernel holds together.
    mode = ga.kernels("compiled") if (name, dtype) == ("var", "f4") else contextlib.nullcontext()
    with mode, counted() as counts, compiled_for_gpu():
        result = getattr(x, name)(1)
        ga.evaluate(result)
    assert (counts["launches"], counts["peak_bytes"]) == (1, result.nbytes)


def test_a_count_that_float32_does_not_hold():
    x = ga.zeros(2**24 + 1, "f4")
    x[:1] = 3
    assert_same(x.mean(), np.float32(3 / x.size))


@pytest.mark.parametrize("ddof", [0.1, 3, 4, -1])
def test_degrees_of_freedom_of_any_size(ddof):
    agree(lambda xp, x: x.var(1, ddof=ddof), np.array([[1, 2, 3], [5, 5, 5]], "f4"), ulps=2)


@pytest.mark.parametrize("axis", [None, 0, (0, 1)])
def test_minmax(axis):
    host = sample("f4", (300, 200))
    x, wanted = ga.to_device(host), (host.min(axis), host.max(axis))
    assert_same(ga.minmax(x, axis), wanted)
    assert_same(
        ga.minmax(x, axis, keepdims=True, initial=(0, 1), where=x > 0.5),
        tuple(
            find(axis, keepdims=True, initial=start, where=host > 0.5)
            for find, start in ((host.min, 0), (host.max, 1))
        ),
    )


def test_minmax_into_its_own_operand():
    host = sample("i2", (3, 50))
    x = ga.to_device(host)
    assert_same(ga.minmax(x, 0, (x[0], x[1])), (host.min(0), host.max(0)))
    with pytest.raises(TypeError, match="tuple"):
        ga.minmax(x, 0, x[0])
