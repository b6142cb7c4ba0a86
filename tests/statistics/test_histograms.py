import itertools

import numpy as np
import pytest
from oracle import LAYOUTS, agree, counted, sample

import gpuarr as ga

VALUES = sample("f8", 500)
POINTS = sample("f8", (200, 3), seed=1)
# Whole weights add exactly in any order.
WEIGHTS = sample("u1", 500, seed=2).astype("f8")


@pytest.mark.parametrize("dtype", ["?", "i1", "u4", "i8", "f8"])
@pytest.mark.parametrize("minlength", [0, 30, -1])
def test_bincount(dtype, minlength):
    x = sample("u1", 500).astype(dtype)
    agree(lambda xp, x: xp.bincount(x, minlength=minlength), x)
    agree(lambda xp, x, w: xp.bincount(x, w, minlength), x, WEIGHTS.astype("f4"))


@pytest.mark.parametrize(
    "call",
    [
        lambda xp: xp.bincount(xp.zeros(0, int), minlength=3),
        lambda xp: xp.bincount(xp.zeros(0, int), xp.zeros(0)),
        lambda xp: xp.bincount(xp.asarray([3, -1], "i1")),
        lambda xp: xp.bincount(xp.zeros((2, 2), int)),
        lambda xp: xp.bincount([1, 2], [1.0]),
        lambda xp: xp.bincount([1, 2], [1j, 2]),
        lambda xp: xp.bincount(xp.asarray([127, 100], "i1")),
    ],
)
def test_bincount_edge_cases(call):
    agree(call)


@pytest.mark.parametrize("bins", [1, 7, 5000])
def test_no_count_is_lost_when_many_values_share_a_bin(bins):
    x = np.random.default_rng(0).integers(0, bins, 1_000_003)
    agree(lambda xp, x: (xp.bincount(x), xp.bincount(x, x % 3), xp.histogram(x, 4)), x)


@pytest.mark.parametrize("right", [False, True])
@pytest.mark.parametrize(
    "bins", [[-1, 0, 0, 2.5], [2.5, 0, -1], [0], [], [0, 2, 1], [[1]]], ids=str
)
def test_digitize(bins, right):
    x = np.array([[-np.inf, -1, -0.5, 0], [1, 2.5, 3, np.nan]])
    agree(lambda xp, x: xp.digitize(x, bins, right), x)
    agree(lambda xp, x, bins: xp.digitize(x, bins, right), x, np.array(bins, "f8"))


@pytest.mark.parametrize("dtype", ["i1", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    "options", [{}, {"bins": 7, "range": (-1, 2)}, {"bins": [-2, 0, 0, 0.5, 3]}], ids=str
)
def test_histogram(dtype, options):
    agree(lambda xp, x: xp.histogram(x, **options), sample(dtype, (20, 25)))


@pytest.mark.parametrize("dtype", ["i4", "f4", "c16"])
@pytest.mark.parametrize("density", [False, True])
def test_weights_and_density(dtype, density):
    agree(
        lambda xp, x, w: xp.histogram(x, 5, None, density, w), VALUES, WEIGHTS.astype(dtype), ulps=4
    )


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_values_on_and_beside_the_edges(dtype):
    edges = np.linspace(0.1, 0.8, 50, dtype=dtype)
    x = np.concatenate([edges, np.nextafter(edges, 0), np.nextafter(edges, 1)])
    x = np.append(x, np.array([np.nan, np.inf, -np.inf], dtype))
    agree(lambda xp, x: xp.histogram(x, 49, (0.1, 0.8)), x)
    agree(lambda xp, x, edges: xp.histogram(x, edges), x, edges)


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x: xp.histogram(x[:0]),
        lambda xp, x: xp.histogram(x * 0),
        lambda xp, x: xp.histogram(x.sum() * 0, 1),
        lambda xp, x: xp.histogram(x, [1]),
        lambda xp, x: xp.histogram(x, 4, (x.min(), x.max())),
        lambda xp, x: xp.histogram(x, 0),
        lambda xp, x: xp.histogram(x, 2.5),
        lambda xp, x: xp.histogram(x, [2, 1]),
        lambda xp, x: xp.histogram(x, xp.asarray([2, 1])),
        lambda xp, x: xp.histogram(x, [[1, 2]]),
        lambda xp, x: xp.histogram(x, range=(2, 1)),
        lambda xp, x: xp.histogram(x * np.nan),
        lambda xp, x: xp.histogram(x, weights=x[1:]),
        lambda xp, x: xp.histogram(x, "best"),
        lambda xp, x: xp.histogram(x, "auto", weights=x),
    ],
)
def test_histogram_edge_cases(call):
    agree(call, VALUES)


@pytest.mark.parametrize(
    "rule", ["auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"]
)
def test_named_rules(rule):
    for x in (np.exp(VALUES / 2), (VALUES * 40).astype("i1"), np.ones(5), np.ones(0)):
        agree(lambda xp, x: xp.histogram_bin_edges(x, rule), x)
    agree(lambda xp, x: xp.histogram(x, rule, (-1, 4)), VALUES)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bins": (2, [-1, 0, 0.5], 3), "density": True},
        {"bins": 3, "range": [(-1, 1), None, (0, 2)]},
        {"bins": 2, "weights": WEIGHTS[:200].tolist()},
        {"bins": (2, 3)},
        {"bins": (2, 0, 3)},
        {"range": [(0, 1)]},
    ],
    ids=lambda options: str(options)[:40],
)
def test_histogramdd(options):
    agree(lambda xp, x: xp.histogramdd(x, **options), POINTS, ulps=4)
    agree(lambda xp, x: xp.histogramdd(list(x.T), **options), POINTS, ulps=4)


@pytest.mark.parametrize("bins", [4, (2, 5), [-1, 0, 1], ([-1, 0, 1], 3), np.arange(4)], ids=str)
def test_histogram2d(bins):
    agree(lambda xp, x: xp.histogram2d(x[:, 0], x[:, 1], bins), POINTS.astype("f4"))


def test_grids_of_odd_samples():
    agree(lambda xp, x: xp.histogramdd(x, 3), VALUES)
    agree(lambda xp, x: xp.histogramdd(x[:0], 3), POINTS)
    agree(lambda xp, x: xp.histogram2d(x, x[1:]), VALUES)
    agree(lambda xp, x: xp.histogram2d(x, x, xp.arange(4.0)), VALUES)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    def body(xp, x, edges):
        return xp.histogram(LAYOUTS[layout](xp, x), LAYOUTS[layout](xp, edges))

    agree(body, POINTS, np.array([-2, -1, 0.5, 1, 3]))


def test_only_bounds_are_downloaded_and_no_index_array_is_made():
    x = ga.to_device(sample("f8", 1 << 21))
    labels = ga.to_device(sample("u1", 1 << 21))
    with counted() as counts:
        ga.evaluate(*np.histogram(x, 10, (-1, 1)))
    assert counts["downloads"] == 0
    assert counts["peak_bytes"] < x.nbytes / 4
    with counted() as counts:
        ga.evaluate(np.bincount(labels, x))
    assert (counts["uploads"], counts["downloads"]) == (0, 1)
    assert counts["peak_bytes"] < x.nbytes / 4


@pytest.mark.parametrize("right", [False, True])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_digitize_with_nan_edges(right, count):
    for edges in itertools.product([0, 2, np.nan], repeat=count):
        for value in (-1, 1, 2, np.nan):
            agree(lambda xp, x, e: xp.digitize(x, e, right), np.array([value]), np.array(edges))


@pytest.mark.parametrize("edges", [[0, np.nan], [np.nan, 0, 1], [0, np.nan, 1]])
def test_a_histogram_refuses_nan_edges(edges):
    with pytest.raises(ValueError, match="NaN"):
        ga.histogram(ga.arange(3.0), edges)
    with pytest.raises(ValueError, match="NaN"):
        ga.histogram2d(ga.arange(3.0), ga.arange(3.0), [ga.asarray(edges), 2])
