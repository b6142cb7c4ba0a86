"""Large reductions are pending. They share launches, and nothing else shows it."""

import numpy as np
import pytest
from oracle import LAYOUTS, bits, counted, sample

import gpuarr as ga

ROW = {"axis": -1, "keepdims": True}


def upload(shape, dtype="f4", seed=0, layout="contiguous"):
    return LAYOUTS[layout](ga, ga.to_device(sample(dtype, shape, seed)))


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def run(function, *inputs):
    """The results, and the launches that they took once every kernel was there."""
    with ga.kernels("compiled"):
        before = ga.counters()["launches"]
        results = as_tuple(function(ga, *inputs))
        ga.evaluate(*results)
        return results, ga.counters()["launches"] - before


def check_bits(function, *inputs):
    results, launches = run(function, *inputs)
    with ga.fusion(False):
        apart = as_tuple(function(ga, *inputs))
    assert [bits(x) for x in results] == [bits(x) for x in apart]
    return results, launches


def check(function, *inputs):
    results, launches = check_bits(function, *inputs)
    for got, want in zip(
        results, as_tuple(function(np, *(x.to_host() for x in inputs))), strict=True
    ):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        np.testing.assert_allclose(got.to_host(), want, rtol=2e-4, atol=2e-4)
    return launches


def softmax(xp, x):
    weights = xp.exp(x - x.max(**ROW))
    return weights / weights.sum(**ROW)


def layer_norm(xp, x):
    return (x - x.mean(**ROW)) / xp.sqrt(x.var(**ROW) + 1e-5)


def two_pass_norm(xp, x):
    centred = x - x.mean(-1)[..., None]
    return centred / xp.sqrt((centred * centred).mean(-1) + 1e-5)[..., None]


def log_sum_exp(xp, x):
    peak = x.max(-1)
    return xp.log(xp.exp(x - peak[..., None]).sum(-1)) + peak


def unit_range(xp, x):
    return (x - x.min(**ROW)) / (x.max(**ROW) - x.min(**ROW))


def count_above_mean(xp, x):
    return (x > x.max(**ROW) / 2).sum(-1)


ROW_PROGRAMS = [softmax, layer_norm, two_pass_norm, log_sum_exp, unit_range, count_above_mean]


@pytest.mark.parametrize("function", ROW_PROGRAMS)
def test_rows_take_one_launch(function):
    assert check(function, upload((70, 1000))) == 1


SHAPES = [(600, 33), (2100, 100), (2100, 768), (40, 1001), (3, 7, 4096), (300, 9000), (2, 40_000)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("function", [softmax, layer_norm])
def test_rows_of_any_length(function, shape):
    check(function, upload(shape))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_in_any_layout(layout):
    check(layer_norm, upload((130, 150), layout=layout))


@pytest.mark.parametrize("dtype", ["f2", "f8", "c8", "i4", "u1"])
def test_rows_of_any_dtype(dtype):
    check_bits(layer_norm, upload((130, 200), dtype))


def test_rows_over_several_axes_with_broadcast_inputs():
    def group_norm(xp, x, gain, shift):
        y = x * gain + shift
        return (y - y.mean((1, 2), keepdims=True)) * gain / y.max((1, 2), keepdims=True)

    check(group_norm, upload((40, 6, 100)), upload((6, 1), seed=1), upload((40, 1, 1), seed=2))


def extremes(xp, x, axis):
    return x.min(axis), x.max(axis)


def moments(xp, x, axis):
    return x.mean(axis), x.var(axis)


def extent(xp, x, axis):
    return xp.ptp(x, axis)


def of_other_values(xp, x, axis):
    signs = xp.sign(x)
    return (x > 0).sum(axis), xp.exp(x).mean(axis), signs.prod(axis), (x > 2).any(axis)


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("function", [extremes, moments, extent, of_other_values])
def test_siblings_take_one_launch(function, axis):
    assert check(lambda xp, x: function(xp, x, axis), upload((1200, 100))) == 1


@pytest.mark.parametrize("axis", [None, 0, 1, 2, (0, 2)])
@pytest.mark.parametrize("shape", [(30, 33, 31), (1000, 20, 104)], ids=str)
def test_siblings_keep_their_bits(shape, axis):
    check_bits(lambda xp, x: moments(xp, x, axis), upload(shape))


def test_a_long_vector_takes_a_pass_for_its_totals_and_one_for_the_map():
    assert check(unit_range, upload(100_000)) == 2


def test_nanstd_takes_two_passes():
    x = upload(100_000)
    x[::7] = np.nan
    assert check(lambda xp, x: xp.nanstd(x), x) == 2


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: x - x.sum(1),
        lambda xp, x: x - x.sum(1, keepdims=True)[::-1],
        lambda xp, x: x - x.sum(1, keepdims=True)[:1],
        lambda xp, x: x - xp.roll(x.sum(1, keepdims=True), 1),
        lambda xp, x: x.T - x.sum(1, keepdims=True),
        lambda xp, x: x - x.sum(1, keepdims=True) - x.max(0),
        lambda xp, x: (lambda v: (x * v).sum(1) + x.max(1) * v)(x[0] + 1),
        lambda xp, x: (lambda m: (x - m).sum(1) + m)(x.max(1)),
        lambda xp, x: x.sum(1, keepdims=True) - x.max(1),
        lambda xp, x: xp.broadcast_to(x.sum(1, keepdims=True), x.shape) + 1,
    ],
)
def test_totals_that_meet_other_rows(function):
    check(function, upload((150, 150)))


def test_a_write_comes_after_the_reductions_that_read_its_target():
    def update(xp, x):
        x, v = x.copy(), x[0].copy()
        if xp is ga:
            ga.evaluate(x, v)
        low, doubled = x.min(), v * 2
        v[...] = doubled + (x * doubled).sum(1) + x.max(1)
        x -= x.mean(**ROW)
        return low, v, x

    check(update, upload((150, 150)))


@pytest.mark.parametrize(
    ("function", "launches"),
    [
        (lambda xp, x: x / xp.sqrt((x * x).sum(1))[:, None], 1),
        (softmax, 1),
        (lambda xp, x: x - x[::-1].max(**ROW), 2),
        (lambda xp, x: x - (x * x[0]).max(**ROW), 2),
    ],
)
def test_rows_are_updated_in_place_unless_they_read_other_rows(function, launches):
    x = upload((300, 700))
    want = function(np, x.to_host())
    with ga.kernels("compiled"), counted() as counts:
        x[...] = function(ga, x)
    np.testing.assert_allclose(x.to_host(), want, rtol=1e-5, atol=1e-6)
    assert counts["launches"] == launches
    assert counts["peak_bytes"] < x.nbytes / 10


def test_explain_lists_the_totals():
    x = upload((70, 1000))
    assert "result = add.reduce(t0, axis=(0, 1))" in ga.explain((x * x).sum())
    lines = [line.strip().rsplit(None, 1)[0] for line in ga.explain(softmax(ga, x)).splitlines()]
    assert lines[1:] == [
        "x0 = array of shape (70, 1000)",
        "t0 = maximum.reduce(x0, axis=1)",
        "t1 = subtract(x0, t0)",
        "t2 = exp(t1)",
        "t3 = add.reduce(t2, axis=1)",
        "result = divide(t2, t3)",
    ]
    assert "skeletons/rows.cuh" in ga.explain(softmax(ga, x), source=True)
    assert "one kernel after the reductions that it reads" in ga.explain(x - x.mean(0))


def test_a_costly_source_is_computed_at_most_twice():
    x = upload(100_000)
    with ga.kernels("compiled"), ga.profile() as profile:
        y = ga.exp(x)
        ga.evaluate(y.min(), y.max(), y.mean(), y.var())
        # The profile's end would store it.
        del y
    names = [record.name for record in profile.records if record.kind == "kernel"]
    assert (len(names), sum("exp" in name for name in names)) == (1, 1)


def test_the_last_reduction_of_a_source_does_not_store_it():
    x = upload(100_000)
    with counted() as counts:
        y = ga.exp(x)
        first, last = y.min(), y.max()
        del y
        with ga.kernels("interpreted"):
            ga.evaluate(first, last)
    assert counts["peak_bytes"] < x.size


def test_a_reduction_of_a_window_does_not_leave_it_to_be_stored_later():
    x = upload(100_000)
    assert not ga.convolve(x, x[:5], "same").sum()._pending


def test_a_reduction_that_nothing_uses_never_runs_and_keeps_nothing():
    x = upload(100_000)
    before = ga.counters()
    x.sum()
    after = ga.counters()
    assert after["launches"] == before["launches"]
    assert after["bytes_in_use"] == before["bytes_in_use"]


def test_a_chain_of_reductions_stays_short():
    x = upload(20_000)
    total = x.max()
    for _ in range(3000):
        total = (x + total).max()
    assert float(total) > 3000


def test_sums_of_one_costly_value_on_a_grid_share_a_pass():
    def moments(u, v):
        mass = ga.exp(u * v)
        return [(u * mass).sum(), (v * mass).sum(), mass.sum()]

    u, v = upload((300, 1)), upload((1, 400))
    ga.reset_counters()
    totals = moments(u, v)
    with ga.kernels("compiled"):
        ga.evaluate(*totals)
    assert ga.counters()["launches"] == 1
    with ga.fusion(False):
        assert [*map(bits, totals)] == [*map(bits, moments(u, v))]
