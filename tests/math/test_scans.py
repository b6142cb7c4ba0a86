"""cumsum and its kin, and the ufunc methods accumulate, reduceat and outer."""

import math

import numpy as np
import pytest
from oracle import (
    DTYPES,
    LAYOUTS,
    TUNED_SIZE,
    agree,
    assert_same,
    compiled_for_gpu,
    counted,
    sample,
    special_values,
)

import gpuarr as ga
from gpuarr import _core

BINARY = sorted(
    name for name, op in _core.ufuncs.items() if op.nin == 2 and op._numpy and op.nout == 1
)


def whole_numbers(dtype, shape):
    """Values whose sums are exact in any order."""
    values = sample("i1", shape)
    return (values + 1j * np.flip(values) if np.dtype(dtype).kind == "c" else values).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_cumsum_and_cumprod_of_each_dtype(dtype):
    agree(lambda xp, x: (x.cumsum(), xp.cumsum(x, 1)), whole_numbers(dtype, (7, 13)))
    agree(lambda xp, x: x.cumprod(), np.array([1, 2, 1, 3, 2, 0, 5]).astype(dtype))


@pytest.mark.parametrize("length", [1, 2, 31, 33, 256, 257, 1025, 8192, 8193, TUNED_SIZE - 1])
def test_short_vectors(length):
    agree(lambda xp, x: x.cumsum(), sample("i8", length))


@pytest.mark.parametrize("dtype", ["?", "i1", "i8", "f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("length", [TUNED_SIZE, 32 * 8192 + 1, 600_001])
def test_long_vectors(dtype, length):
    agree(lambda xp, x: x.cumsum(dtype=dtype), whole_numbers(dtype, length))


def test_more_tiles_than_two_levels_hold():
    length = 9_000_001
    sums = ga.ones(length, "i4").cumsum(dtype="i4")
    assert ga.array_equal(sums, ga.arange(1, length + 1, dtype="i4"))


@pytest.mark.parametrize(
    "shape",
    [(20000, 3), (5000, 8), (300, 301), (700, 512), (3, 40000), (4, 70000), (30, 40, 50)],
    ids=str,
)
def test_each_axis(shape):
    axes = [None, *range(len(shape))]
    agree(lambda xp, x: [x.cumsum(axis) for axis in axes], whole_numbers("f4", shape))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    def body(xp, x):
        return [LAYOUTS[layout](xp, x).cumsum(axis) for axis in (None, 0, 1)]

    agree(body, sample("i8", (130, 140)))


def test_flattening_rows_that_end_in_short_chunks():
    agree(lambda xp, x: x[:, :203].cumsum(), whole_numbers("f4", (150, 208)))


def test_results_keep_the_order_of_memory():
    x = sample("f8", (3, 4, 5)).transpose(1, 2, 0)
    assert ga.to_device(x).cumsum(1).strides == x.cumsum(1).strides


@pytest.mark.parametrize("shape", [(), (0,), (1,), (0, 3), (3, 0), (1, 1)], ids=str)
@pytest.mark.parametrize("axis", [None, 0, -1, 2])
def test_degenerate_shapes(shape, axis):
    x = sample("i8", shape)
    agree(lambda xp, x: xp.cumsum(x, axis), x)
    agree(lambda xp, x: xp.add.accumulate(x, axis), x)
    for initial in (False, True):
        agree(lambda xp, x, i=initial: xp.cumulative_sum(x, axis=axis, include_initial=i), x)
        agree(lambda xp, x, i=initial: xp.cumulative_prod(x, axis=axis, include_initial=i), x)


def test_dtype_and_out():
    x = sample("f8", (4, 5)) * 3
    agree(lambda xp, x: x.cumsum(1, "i4"), x)
    agree(lambda xp, x: x.cumsum(1, out=x), np.round(x))
    agree(lambda xp, x: xp.cumsum(x, 0, out=x[::-1]), np.round(x))
    agree(lambda xp, x, out: x.cumsum(out=out), np.round(x), np.zeros(20, "f4"))
    agree(lambda xp, x, out: x.cumsum(0, out=out), x, np.zeros((4, 4)))
    agree(lambda xp, x, out: np.add.accumulate(x, out=out), np.round(x), np.zeros((4, 5)))
    agree(
        lambda xp, x, out: xp.cumulative_sum(x, axis=1, out=out, include_initial=True),
        np.round(x),
        np.ones((4, 6)),
    )


def test_the_first_value_comes_through_unchanged():
    agree(lambda xp, x: x.cumsum(), np.array([-0.0, -0.0, 0.0]), signed_zeros=True)
    agree(lambda xp, x: xp.hypot.accumulate(x, 1), np.array([[-3.0, 4], [-6, 8]]), ulps=2)
    agree(lambda xp, x: xp.gcd.accumulate(x), np.array([-12, 18, 4]))
    agree(lambda xp, x: x.cumprod(), np.array([np.inf + 0j]))


@pytest.mark.parametrize("name", ["add", "maximum", "minimum", "fmax", "fmin"])
def test_nans_and_infinities(name):
    x = np.array([[1, np.nan, 2, -np.inf], [np.nan, 1, np.inf, 3], [np.inf, -np.inf, 0, 1]])
    agree(lambda xp, x: getattr(xp, name).accumulate(x, 1), x)


def test_long_sums_are_accurate_and_repeatable():
    x = ga.full(1 << 22, 0.1, "f4")
    exact = np.arange(1, x.size + 1) * float(np.float32(0.1))
    assert_same(x.cumsum(), exact.astype("f4"), ulps=16)
    noise = ga.to_device(sample("f4", 1 << 21))
    first = noise.cumsum()
    assert all(ga.array_equal(first, noise.cumsum()) for _ in range(5))


def test_float16_runs_in_float32():
    assert float(ga.ones(5000, "f2").cumsum()[-1, ...]) == 5000


def test_a_scan_inlines_its_operand():
    a, b = ga.to_device(sample("f8", 100_000)), ga.to_device(sample("f8", 100_000, 1))
    with ga.fusion(True), counted() as counts:
        sums = ga.cumsum(ga.exp(a) * b)
    assert (counts["launches"], counts["downloads"]) == (1, 0)
    assert counts["peak_bytes"] == sums.nbytes
    want = np.cumsum(np.exp(a.to_host()) * b.to_host())
    assert_same(sums, want, ulps=math.sqrt(a.size), scale=np.abs(want).max())


@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize("dtype", ["?", "i2", "f8"])
def test_accumulate_and_reduceat_of_each_ufunc(name, dtype):
    x = np.array([[3, 1, 2, 1, 2], [2, 2, 0, 1, 1]]).astype(dtype)
    # NumPy rounds to float16 or float32 at each step.
    agree(lambda xp, x: getattr(xp, name).accumulate(x, 1), x, ulps=8)
    if dtype == "f8":
        # With AVX-512, NumPy's reduceat of arctan2 and power skips all but the last of a slice.
        def reduceat(xp, x):
            op = getattr(xp, name)
            if xp is np and name in ("arctan2", "power"):
                return np.column_stack([op(op(x[:, 0], x[:, 1]), x[:, 2]), x[:, 3:]])
            return op.reduceat(x, [0, 3, 4], 1)

        agree(reduceat, x, ulps=8)


@pytest.mark.parametrize("shape", [(50_000,), (200, 300)], ids=str)
def test_ordered_ops_go_in_index_order(shape):
    agree(
        lambda xp, x: [xp.subtract.accumulate(x, axis) for axis in range(x.ndim)],
        sample("f4", shape),
    )


def test_negative_exponents():
    agree(lambda xp, x: xp.power.accumulate(x), np.array([-2, 2, 3]))
    agree(lambda xp, x: xp.power.accumulate(x), np.array([2, 2, -3]))
    agree(lambda xp, x: xp.power.reduceat(x, [1, 3]), np.array([-1, -2, 2, -3, 3]))
    agree(lambda xp, x: xp.power.reduceat(x, [0, 3]), np.array([-1, -2, 2, -3, 3]))


@pytest.mark.parametrize(
    "body",
    [
        lambda xp, x: xp.sin.accumulate(x),
        lambda xp, x: xp.divmod.accumulate(x),
        lambda xp, x: xp.add.accumulate(x, (0, 1)),
        lambda xp, x: xp.add.accumulate(x, (1,)),
        lambda xp, x: xp.cumsum(x, 1.0),
        lambda xp, x: xp.sin.outer(x, x),
        lambda xp, x: xp.sin.reduceat(x, [0]),
        lambda xp, x: xp.add.reduceat(x, [[0]]),
        lambda xp, x: xp.add.reduceat(x, np.array([0.0])),
    ],
)
def test_unusual_arguments(body):
    agree(body, sample("i8", (3, 4)))


@pytest.mark.parametrize(
    "indices", [[], [0], [5], [0, 2, 2, 2, 7], [0, 4, 1, 5, 2, 6, 3, 7], [7, 0], [8], [-1]], ids=str
)
@pytest.mark.parametrize("name", ["add", "subtract"])
def test_reduceat(indices, name):
    x, on_device = sample("i8", (8, 8)), np.array(indices, "i4")
    for axis in (0, 1):
        agree(lambda xp, x, axis=axis: getattr(xp, name).reduceat(x, indices, axis), x)
    agree(lambda xp, x, at: getattr(xp, name).reduceat(x[0], at), x, on_device)


@pytest.mark.parametrize(("shape", "axis"), [((400_000,), 0), ((3000, 400), 0), ((40, 3000), 1)])
@pytest.mark.parametrize("slices", [3, 700])
def test_reduceat_of_long_axes(shape, axis, slices):
    at = np.sort(np.random.default_rng(0).integers(0, shape[axis], slices))
    agree(lambda xp, x, at: xp.add.reduceat(x, at, axis), whole_numbers("f4", shape), at)


def test_reduceat_keeps_slices_apart():
    agree(lambda xp, x: xp.add.reduceat(x, [0, 2, 4]), np.array([1e30, np.nan, 1, 2, np.inf, 3]))


def test_outer():
    x, y = sample("i2", (2, 3)), special_values("f4")
    agree(lambda xp, x, y: (xp.subtract.outer(x, y), np.less.outer(y, x)), x, y)
    agree(lambda xp, x: (xp.multiply.outer(x, 2), xp.divmod.outer(7, x)), x)
    agree(lambda xp, x, out: xp.add.outer(x, x, out=out, dtype="f8"), x, np.zeros((2, 3, 2, 3)))


def test_scans_compile_for_the_gpu():
    x = ga.to_device(sample("f4", (256, 512)))
    with compiled_for_gpu():
        for axis in (None, 0, 1):
            x.cumsum(axis)
        x[:, :203].cumsum()
        x.astype("c16").cumprod(1)
        ga.logical_xor.accumulate(x, 0)
        ga.subtract.accumulate(x.astype("f2"))
        ga.logaddexp.accumulate(x[:2, :9], 1)
        ga.maximum.reduceat(x, [0, 9])


def test_strides_past_32_bits():
    def far_apart(step):
        room = ga.empty(2**31 + 2**16, "i1")
        return _core.strided(room, (2, 2**15 // step), (2**31, step))

    for step in (1, 64):
        x, host = far_apart(step), sample("i1", (2, 2**15 // step))
        x[...] = host
        for axis in (None, 0, 1):
            assert_same(x.cumsum(axis), host.cumsum(axis))
        assert_same(x[x > 0], host[host > 0])
    for array, xp in ((x, ga), (host, np)):
        xp.maximum.at(array, ([1, 1, 0], [5, 5, 7]), 20)
        xp.add.at(array, ([1, 1], [5, 5]), array[0, :2])
    assert_same(x, host)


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


@pytest.mark.skipif(ga.Device() == ga.Device("cpu"), reason="needs a GPU's memory and speed")
def test_more_elements_than_32_bits_count():
    length = 2**32 + 77
    sums = ga.ones(length, "u1").cumsum(dtype="u1")
    assert ga.array_equal(sums, ga.arange(1, length + 1).astype("u1"))
    assert ga.array_equal(ga.flatnonzero(sums == 77), ga.arange(76, length, 256))
    ga.maximum.at(sums, [length - 1, length - 1], np.uint8(200))
    assert sums.item(-1) == 200
