"""Short totals that return to their rows take no pass of their own, and keep their bits."""

import numpy as np
import pytest
from oracle import LAYOUTS, bits, collected, compiled_for_gpu, counted, sample

import gpuarr as ga
from gpuarr import _core

ON_GPU = ga.Device().type == "cuda"
ROWS = 8200


def upload(shape, dtype="f4", seed=0, layout="contiguous"):
    return LAYOUTS[layout](ga, ga.to_device(sample(dtype, shape, seed)))


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def check(function, *inputs):
    """Gives the counters of a run for which every kernel was there."""
    with ga.kernels("compiled"), counted() as counts:
        results = as_tuple(function(ga, *inputs))
        ga.evaluate(*results)
    with ga.fusion(False):
        apart = as_tuple(function(ga, *inputs))
    with ga.kernels("interpreted"):
        early = as_tuple(function(ga, *inputs))
        ga.evaluate(*early)
    assert [bits(x) for x in results] == [bits(x) for x in apart] == [bits(x) for x in early]
    wanted = as_tuple(function(np, *(x.to_host() for x in inputs)))
    for got, want in zip(results, wanted, strict=True):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        np.testing.assert_allclose(got.to_host(), want, rtol=1e-4, atol=1e-4)
    counts["extra_bytes"] = counts["peak_bytes"] - sum(x.nbytes for x in results)
    return counts


def softmax(xp, x, axis=-1):
    weights = xp.exp(x - x.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def z_score(xp, x, axis=-1):
    return (x - x.mean(axis, keepdims=True)) / xp.sqrt(x.var(axis, keepdims=True) + 1e-3)


def unit_vectors(xp, x, axis=-1):
    return x / xp.expand_dims(xp.sqrt((x * x).sum(axis)), axis)


def log_sum_exp(xp, x, axis=-1):
    peak = x.max(axis)
    return xp.log(xp.exp(x - xp.expand_dims(peak, axis)).sum(axis)) + peak


def deviation(xp, x, axis=-1):
    return x.std(axis, ddof=1)


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("function", [softmax, z_score, unit_vectors, log_sum_exp, deviation])
def test_one_launch_along_any_axis(function, axis):
    shape = [61, 93]
    shape.insert(axis, 3)
    counts = check(lambda xp, x: function(xp, x, axis), upload(shape))
    assert (counts["launches"], counts["extra_bytes"]) == (1, 0)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("length", [2, 4, 7, 10, 16])
def test_rows_of_any_length(length, dtype):
    # The cpu device unrolls a row into the results of one map, which has room for 12.
    wanted = 1 if ON_GPU or length <= 12 else 3
    assert check(softmax, upload((ROWS, length), dtype))["launches"] == wanted


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_in_any_layout(layout):
    check(z_score, upload((ROWS, 6), layout=layout))


def collide(xp, f, speeds):
    density = f.sum(-1)
    flow = (f * speeds).sum(-1) / (density * density + 1)
    return density[..., None] / 5 * (1 + speeds * flow[..., None]) - f, density, flow


def test_totals_that_are_wanted_too_share_the_launch():
    counts = check(collide, upload((70, 70, 5)), upload(5, seed=1))
    assert (counts["launches"], counts["extra_bytes"]) == (1, 0)


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: x == x.max(1, keepdims=True),
        lambda xp, x: (x - x.min(1, keepdims=True)).astype("f2"),
        lambda xp, x: x * 1j + x.sum(1, keepdims=True) * xp.arange(3),
        lambda xp, x: x / (x * 1e-15).prod(1, keepdims=True).clip(1, 2),
        lambda xp, x: xp.where((x > 0).any(1)[:, None], x, 0),
        lambda xp, x: x - x.sum(1)[::-1, None],
        lambda xp, x: x - x.sum(1, keepdims=True)[:1],
        lambda xp, x: x - x[:, :2].sum(1, keepdims=True) - x.max(1, keepdims=True),
        lambda xp, x: x - x.max(1, keepdims=True) - x.mean(0),
        lambda xp, x: softmax(xp, x).mean(0),
        lambda xp, x: (lambda p: (p.max(0), p.min(0)))(softmax(xp, x)),
        lambda xp, x: softmax(xp, x).cumsum(1),
        lambda xp, x: softmax(xp, x)[1:, 1] * 2,
        lambda xp, x: x.var(1).max(),
        lambda xp, x: softmax(xp, softmax(xp, x.reshape(-1, 4, 3), 1), 2),
        lambda xp, x: xp.roll(softmax(xp, x), 1, 0),
        lambda xp, x: sum(softmax(xp, x * k) for k in range(9)),
    ],
)
def test_totals_that_meet_other_work(function):
    check(function, upload((ROWS, 3)))


def normalise(xp, x):
    x /= xp.linalg.norm(x, axis=1)[:, None]


def keep_lengths(xp, x):
    lengths = xp.linalg.norm(x, axis=1)
    x /= lengths[:, None]
    return lengths


def spread_into_a_column(xp, x):
    x[:, 0] = x.var(1)


def centre_on_other_rows(xp, x):
    x -= x[::-1].mean(1, keepdims=True)


def spread_of_windows(xp, x):
    windows = xp.lib.stride_tricks.sliding_window_view(x.reshape(-1), 3)
    x.reshape(-1, 1)[:-2] = windows.var(1, keepdims=True)


@pytest.mark.parametrize(
    "update",
    [normalise, keep_lengths, spread_into_a_column, centre_on_other_rows, spread_of_windows],
)
def test_updates_in_place(update):
    x = upload((ROWS, 3))
    want = x.to_host()
    with ga.kernels("compiled"), counted() as counts:
        kept = update(ga, x)
    wanted = update(np, want)
    np.testing.assert_allclose(x.to_host(), want, rtol=1e-5, atol=1e-5)
    if kept is not None:
        np.testing.assert_allclose(kept.to_host(), wanted, rtol=1e-6)
    if update in (normalise, keep_lengths):
        assert counts["launches"] == 1
        assert counts["peak_bytes"] < x.nbytes


def test_a_row_value_is_stored_rather_than_the_broadcast_that_holds_it():
    points = upload((300, 3))
    with ga.kernels("compiled"), counted() as counts:
        gaps = points[:, None] - points
        ga.evaluate((gaps / ((gaps * gaps).sum(2)[..., None] + 1))[..., 0].sum(1))
    assert counts["peak_bytes"] < gaps.nbytes / 2


def test_explain_lists_the_totals():
    text = ga.explain(softmax(ga, upload((ROWS, 10))), source=True)
    assert "pending, one kernel\n" in text
    assert "t3 = add.reduce(t2, axis=1)" in text
    assert "skeletons/short_rows.cuh" in text


def test_the_kernels_compile():
    x = upload((ROWS, 6))
    with compiled_for_gpu(), collected(_core.collect_kernel_plans) as plans:
        ga.evaluate(z_score(ga, x))
        ga.evaluate(x[:, 1:] == x[:, 1:].max(1, keepdims=True))
    assert {plan["kind"] for plan in plans} >= {"short_rows"}
