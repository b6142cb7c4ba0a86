"""A reduction along a short axis is pending, and runs inside the launch that needs it."""

import numpy as np
import pytest
from oracle import LAYOUTS, TUNED_SIZE, agree, assert_same, compiled_for_gpu, counted, sample

import gpuarr as ga

ROWS = TUNED_SIZE + 5


def stored(*arrays):
    return [ga.to_device(x) for x in arrays]


def in_one_launch(call):
    with counted() as counts, compiled_for_gpu():
        result = call()
        ga.evaluate(result)
    assert (counts["launches"], counts["peak_bytes"]) == (1, result.nbytes)
    return result


def test_several_row_sums_share_the_launch_of_their_result():
    def body(a, b):
        return a.sum(1) * (a * b).max(1) - (b - 1).mean(1)

    a, b = sample("i4", (2, ROWS, 8)).astype("f4")
    on_device = stored(a, b)
    assert_same(in_one_launch(lambda: body(*on_device)), body(a, b))


@pytest.mark.parametrize("length", [2, 3, 16])
def test_a_reduction_holds_a_short_one(length):
    def nearest(points, centres):
        return ((points[:, None] - centres) ** 2).sum(2).argmin(1)

    points, centres = sample("i4", (701, length)), sample("i4", (37, length), 1)
    on_device = stored(points, centres)
    assert_same(in_one_launch(lambda: nearest(*on_device)), nearest(points, centres))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("dtype", "length"), [("f4", 6), ("i4", 12), ("f8", 3), ("c16", 2)])
def test_every_axis_of_every_layout(dtype, length, layout):
    def body(xp, x):
        x = LAYOUTS[layout](xp, x)
        return x.sum(0) + 1, x.max(2, keepdims=True), x.sum(2).sum(1), x.T.mean(0)

    agree(body, sample("i4", (length, ROWS, length)).astype(dtype))


@pytest.mark.parametrize("name", ["prod", "min", "any", "all"])
def test_other_ops_and_special_values(name):
    values = np.array([0.0, -0.0, 1, -2, np.inf, np.nan], "f4")
    x = values[sample("u1", (ROWS, 3)) % 6]
    agree(lambda xp, x: (getattr(x, name)(1), getattr(x > 0, name)(1)), x)


def test_a_sum_of_negative_zeros_is_positive():
    agree(lambda xp, x: x.sum(1), np.full((ROWS, 3), -0.0), signed_zeros=True)


def test_operands_that_are_broadcast_counted_or_gathered():
    def body(xp, x, row, places):
        counter = xp.arange(4, dtype="i8")
        constant = xp.broadcast_to(x[:, :1], x.shape)
        return (x * row + x[:, :1] + counter).sum(1), constant.sum(1) + 1, row[places].sum(1)

    agree(
        body, sample("i8", (ROWS, 4)), sample("i8", 4, 1), sample("u1", (ROWS, 4)).astype("i8") % 4
    )


def test_its_value_is_the_same_wherever_it_is_computed():
    (x,) = stored(sample("f4", (ROWS, 7)))
    alone = x.sum(1).to_host()
    with ga.fusion(False):
        assert_same(x.sum(1), alone)
    assert_same(x.sum(1) * 2, alone * 2)
    assert_same(x.sum(1).max(), alone.max())
    assert_same(ga.maximum.accumulate(x.sum(1)), np.maximum.accumulate(alone))


def test_it_keeps_the_value_of_its_call():
    def body(xp, x):
        before = x.sum(1)
        x[:, 1] += 5
        x[:, 0] = x.sum(1)
        x -= x.max(1, keepdims=True)
        x[1:, 2] += x[:-1].min(1)
        return before

    agree(body, sample("i4", (ROWS, 3)))


def test_an_operand_that_has_the_target_s_own_shape():
    def body(xp, x, target):
        target[...] = (x * target).sum(-1)

    agree(body, sample("i4", (16,) * 4), sample("i4", (16,) * 3, 1))


def test_short_reductions_of_short_reductions():
    agree(lambda xp, x: (x.sum(3) * 2).max(2).sum(1), sample("i4", (ROWS, 2, 3, 4)))


def test_a_costly_operand_is_computed_at_most_twice():
    (x,) = stored(sample("f4", (ROWS, 4)))
    with ga.profile() as profile:
        grown = ga.exp(x)
        for _ in range(5):
            ga.evaluate(grown.sum(1))
    assert sum("exp" in record.name for record in profile.records if record.kind == "kernel") == 2


def test_a_loop_of_them_makes_kernels_of_bounded_size():
    (x,) = stored(sample("i4", (ROWS // 8, 16)))
    with compiled_for_gpu() as sources:
        total = sum((x * step).sum(1) for step in range(40))
        assert_same(total, x.to_host().sum(1) * 780)
    assert max(source.count("GA_TURNS") for source in sources) <= 8


def test_explain_and_profile_name_it():
    (x,) = stored(sample("f4", (ROWS, 3)))
    with ga.profile() as profile:
        lengths = ga.sqrt((x * x).sum(1))
        assert "t1 = add.reduce(t0) of 3 values" in ga.explain(lengths)
        ga.evaluate(lengths)
    (record,) = (record for record in profile.records if record.kind == "kernel")
    assert (record.name, record.nbytes) == (
        "map: multiply, add.reduce, sqrt",
        x.nbytes + lengths.nbytes,
    )


@pytest.mark.parametrize(
    ("dtype", "shape"), [("f4", (ROWS, 17)), ("f4", (9, 3)), ("u1", (ROWS, 3))], ids=str
)
def test_the_others_are_not_nested(dtype, shape):
    (x,) = stored(sample(dtype, shape))
    with counted() as counts:
        ga.evaluate(x.sum(1) + 1)
    assert counts["launches"] == 2
