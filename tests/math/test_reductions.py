import itertools
import math
import operator

import numpy as np
import pytest
from oracle import DTYPES, LAYOUTS, TUNED_SIZE, agree, assert_same, counted, sample, special_values

import gpuarr as ga

NAMES = ["sum", "prod", "min", "max", "mean", "var", "std", "any", "all", "argmin", "argmax"]


def rounding(name, count):
    """A sum's error is measured against its terms, which are of order 1."""
    if name in ("min", "max", "any", "all", "argmin", "argmax"):
        return {}
    return {"ulps": 8 + count * (name == "prod"), "scale": count * (name == "sum") + 1}


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", NAMES)
def test_every_dtype(name, dtype):
    def check(x, axis, count):
        agree(lambda xp, a: getattr(xp, name)(a, axis), x, **rounding(name, count))

    check(sample(dtype, (5, 7)), 0, 5)
    for shape in [(), (1,), (33,), (0,)]:
        check(sample(dtype, shape), None, math.prod(shape))
    check(sample(dtype, (0, 3)), 0, 0)
    check(sample(dtype, (0, 3)), 1, 3)
    check(sample(dtype, (TUNED_SIZE // 16 + 1, 16)), 1, 16)


@pytest.mark.parametrize("dtype", ["i1", "u8", "f2", "f4", "f8", "c8"])
@pytest.mark.parametrize("name", ["min", "max", "argmin", "argmax", "any", "all"])
def test_special_values(name, dtype):
    values = special_values(dtype)
    pairs = np.stack([np.repeat(values, len(values)), np.tile(values, len(values))], axis=1)
    if dtype == "c8" and name in ("min", "max"):
        # Of two numbers that each have a NaN part, either may come out.
        pairs = pairs[~np.isnan(pairs).all(axis=1)]
    agree(lambda xp, a: getattr(a, name)(1), pairs)


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var"])
def test_nan_and_infinity_spread(name):
    rows = [
        [1, np.nan, 2],
        [np.inf, 1, 2],
        [1, 2, -np.inf],
        [np.inf, -np.inf, 0],
        [-0.0, -0.0, -0.0],
    ]
    agree(lambda xp, a: getattr(a, name)(1), np.array(rows))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(4, 5, 6), (37, 20, 64), (3, 3001, 3)], ids=str)
def test_every_choice_of_axes(layout, shape):
    def body(xp, a):
        a = LAYOUTS[layout](xp, a)
        choices = [axes for count in range(4) for axes in itertools.combinations(range(3), count)]
        return [a.sum(axes, keepdims=len(axes) == 2) for axes in choices], a.argmax(), a.argmin(1)

    agree(body, sample("i4", shape))


@pytest.mark.parametrize(
    "shape",
    [
        (1, 1_000_003),
        (3, 200_000),
        (200_000, 3),
        (100_000, 4),
        (50_000, 8),
        (1000, 1000),
        (5000, 260),
        (2, 1_100_000),
        (257, 4100),
    ],
    ids=str,
)
def test_long_and_thin(shape):
    values = sample("i1", shape)
    for axis in (0, 1):
        agree(lambda xp, a, axis=axis: (a.sum(axis), a.argmax(axis)), values.astype("f4"))
        agree(lambda xp, a, axis=axis: a.sum(axis), values)
        x = values.astype("f8")
        agree(lambda xp, a, axis=axis: a.var(axis), x, ulps=8 + shape[0] * (axis == 0), scale=1)


def test_lengths_around_warps_and_blocks():
    for length in [
        2,
        31,
        32,
        33,
        63,
        65,
        255,
        256,
        257,
        1025,
        4097,
        TUNED_SIZE - 1,
        TUNED_SIZE + 1,
        65537,
    ]:
        agree(lambda xp, a: (a.sum(), a.argmin(), a[::-1].argmin()), sample("i8", length))


@pytest.mark.parametrize("mark", [np.nan, np.inf, -np.inf, 7, -7])
def test_the_first_of_equal_extremes_is_found_in_any_block(mark):
    for places in [[0, 4000], [31, 32], [1023, 1024], [1024, 3000], [2100, 4999], [4999]]:
        values = np.zeros((2, 5000), "f4")
        values[0, places] = values[1, places[-1]] = mark
        agree(lambda xp, a: (a.argmax(), a.argmin(), a.argmax(1), a.argmin(1), a.max(1)), values)


@pytest.mark.parametrize("dtype", ["i1", "f4", "f8"])
def test_extremes_at_the_seams_of_long_stored_rows(dtype):
    def extremes(xp, a):
        views = a, a[:, 1:], a[:, ::2]
        return [(v.argmax(), v.argmax(1), v.argmin(1), v.max(1), v.min()) for v in views]

    seam = 2**15 // np.dtype(dtype).itemsize
    for places in [[seam - 1, seam], [seam, 2 * seam], [seam + 1, -1], [2 * seam], [-1]]:
        values = np.zeros((2, 2 * seam + 37), dtype)
        values[:, places] = [[7], [-7]]
        agree(extremes, values)


def test_sums_are_as_accurate_as_pairwise_ones_and_repeatable():
    values = np.full(2**24 + 5, 0.1, "f4")
    exact = len(values) * float(values[0])
    x = ga.to_device(values)
    assert abs(float(x.sum()) / exact - 1) <= max(abs(float(values.sum()) / exact - 1), 2**-22)
    noisy = ga.to_device(sample("f4", 3_000_001))
    assert len({float(noisy.sum()) for _ in range(5)}) == 1


def test_variance_of_data_far_from_zero():
    values = sample("f4", 1_000_000) + 1000
    assert float(ga.to_device(values).var()) == pytest.approx(values.astype("f8").var(), rel=1e-5)


def test_float16_adds_in_float32():
    agree(lambda xp, a: (a.sum(), a.mean()), np.ones(6000, "f2"))


@pytest.mark.parametrize("name", NAMES)
def test_out_of_every_rank_stride_and_dtype(name):
    for shape, dtype, layout in itertools.product(
        [(3,), (2, 3), (2, 2, 3)], ["i8", "f4", "c16"], ["contiguous", "strided", "reversed"]
    ):
        if name in ("argmin", "argmax"):
            dtype = dtype if dtype == "i8" else "i2"
        elif name in ("std", "var", "mean") and dtype == "i8":
            dtype = "f8"

        def body(xp, x, y, layout=layout):
            y = LAYOUTS[layout](xp, y)
            return getattr(x, name)(axis=-1, out=y) is y, y

        agree(body, sample("i2", shape), np.zeros(shape[:-1], dtype), ulps=4)


@pytest.mark.parametrize("name", NAMES)
def test_out_of_the_wrong_shape_names_both(name):
    with pytest.raises(ValueError, match=r"\(3,\).*\(2,\)"):
        getattr(ga.ones((2, 3)), name)(axis=1, out=ga.zeros(3, "i8"))


BINARY = [
    name
    for name, ufunc in vars(np).items()
    if isinstance(ufunc, np.ufunc)
    and name == ufunc.__name__
    and (ufunc.nin, ufunc.nout, ufunc.signature) == (2, 1, None)
]


@pytest.mark.parametrize("name", sorted(BINARY))
def test_ufunc_reduce(name):
    for dtype in ["?", "i4", "f8"]:
        x = abs(sample(dtype, (4, 3)))
        for options in [{}, {"axis": None}, {"initial": 1, "where": [True, False, True]}]:
            agree(
                lambda xp, a, options=options: getattr(xp, name).reduce(a, **options),
                x,
                ulps=16,
                scale=1,
            )
        agree(lambda xp, a: getattr(xp, name).reduce(a), x[:0])


def test_ordered_reductions_keep_their_order_at_any_size():
    for layout in ("contiguous", "reversed", "transposed"):
        agree(
            lambda xp, a, layout=layout: [
                xp.subtract.reduce(LAYOUTS[layout](xp, a), axis) for axis in (0, 1)
            ],
            sample("f4", (300, 260)),
        )


CALLS = {
    "dtype": lambda xp, f, i: [
        i.sum(dtype="i1"),
        i.prod(0, "f4"),
        f.sum(1, "i8"),
        i.mean(dtype="f4"),
        i.var(0, "f4"),
    ],
    "integer mean": lambda xp, f, i: i.mean(1, "i8"),
    "initial": lambda xp, f, i: [
        i.sum(initial=5),
        f.max(0, initial=0),
        i[:0].min(initial=3),
        i.prod(1, initial=2),
    ],
    "initial from an array": lambda xp, f, i: f.min(initial=f.max() - 100),
    "no initial": lambda xp, f, i: xp.add.reduce(f[:0], initial=None),
    "where": lambda xp, f, i: [
        f.sum(where=i > 0),
        i.max(1, initial=-99, where=f > 0),
        (i > 0).all(0, where=f > 0),
    ],
    "where broadcasts": lambda xp, f, i: f.prod(0, where=[True, False, True, True]),
    "where without initial": lambda xp, f, i: f.max(where=i > 0),
    "where too large": lambda xp, f, i: f[0].sum(where=i > 0),
    "moments with where": lambda xp, f, i: [
        f.mean(where=i > 0),
        f.var(1, where=i > -5),
        xp.std(f, where=i != 0, ddof=1),
    ],
    "degrees of freedom": lambda xp, f, i: [
        f.var(ddof=1),
        xp.std(i, 0, correction=1.5),
        f.var(0, ddof=3),
    ],
    "given mean": lambda xp, f, i: xp.var(f, 1, mean=f.mean(1, keepdims=True)),
    "keepdims": lambda xp, f, i: [
        f.argmax(keepdims=True),
        f.std((0, 1), keepdims=True),
        i.any(1, keepdims=True),
    ],
    "out is part of the input": lambda xp, f, i: i.sum(0, out=i[1]),
    "axis out of range": lambda xp, f, i: f.sum(2),
    "axis twice": lambda xp, f, i: f.sum((0, -2)),
    "axis not an integer": lambda xp, f, i: f.sum(1.0),
    "axes for argmax": lambda xp, f, i: f.argmax((0, 1)),
    "float out for argmax": lambda xp, f, i: f.argmax(0, out=f[0]),
    "broadcast input": lambda xp, f, i: xp.broadcast_to(i, (5, 3, 4)).sum((0, 2)),
    "lists and scalars": lambda xp, f, i: [xp.sum([1, 2, 3]), xp.max(2.5), xp.mean([f, f], 0)],
    "negative exponents": lambda xp, f, i: xp.power.reduce(i, 1),
    "unary": lambda xp, f, i: xp.negative.reduce(f),
    "layout": lambda xp, f, i: xp.broadcast_to(f, (2, 3, 4)).copy().T.sum(1).strides,
}


@pytest.mark.parametrize("name", CALLS)
def test_call(name):
    agree(CALLS[name], sample("f8", (3, 4)), sample("i8", (3, 4)), ulps=8, scale=1)


def test_mapreduce_is_one_pass():
    a, b = sample("f8", (300, 200)), sample("f8", 200, 1)
    x, y = ga.to_device(a), ga.to_device(b)
    with counted() as counts:
        result = ga.mapreduce(lambda p, q: ga.where(p > q, np.exp(p), q * q), ga.add, x, y, axis=1)
        ga.evaluate(result)
    assert (counts["launches"], counts["peak_bytes"]) == (1, result.nbytes)
    assert_same(result, np.where(a > b, np.exp(a), b * b).sum(1), ulps=16)


def test_mapreduce_takes_every_spelling_of_an_op():
    x, out = ga.to_device(np.arange(6).reshape(2, 3)), ga.zeros(2, "f4")
    for op in (ga.add, np.add, operator.add, lambda a, b: a + b):
        assert ga.mapreduce(lambda v: v, op, x, axis=1, out=out, initial=10) is out
        assert out.tolist() == [13, 22]
    assert int(ga.mapreduce(abs, max, -x)) == 5
    assert int(ga.mapreduce(lambda v: 2, ga.add, x)) == 12
    assert int(ga.mapreduce(ga.square, lambda earlier, later: later, x)) == 25


@pytest.mark.parametrize("shape", [(1, 1), (3, 4), (TUNED_SIZE, 2)], ids=str)
def test_a_sum_of_negative_zeros_is_positive(shape):
    agree(lambda xp, x: [x.sum(), x.sum(0), x.mean(1)], np.full(shape, -0.0), signed_zeros=True)


def test_a_sum_of_a_python_int_past_int64():
    agree(lambda xp: xp.sum(2**63))


@pytest.mark.parametrize(
    ("name", "initial"),
    [("hypot", -2.0), ("gcd", -4), ("add", -0.0), ("logaddexp", -0.0), ("multiply", np.inf + 1j)],
)
def test_the_initial_value_is_untouched_where_nothing_is_selected(name, initial):
    x = np.full((3, 20), 6, type(initial))
    mask = np.array([[False], [True], [False]])
    options = {"axis": 1, "initial": initial}
    got = getattr(ga, name).reduce(ga.to_device(x), where=ga.to_device(mask), **options)
    assert got.to_host()[::2].tobytes() == np.full(2, initial).tobytes()
    if name != "multiply":
        assert_same(got, getattr(np, name).reduce(x, where=mask, **options), ulps=8)
