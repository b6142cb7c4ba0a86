"""Rank filters, by each of the three selections, against SciPy and against sorted windows."""

import numpy as np
import pytest
from ndimage_checks import FILTER_MODES, MODES, REAL_DTYPES, like_scipy, pick, random_shape
from numpy.lib.stride_tricks import sliding_window_view
from oracle import LAYOUTS, assert_same, counted, sample, special_values

import gpuarr as ga
from gpuarr import ndimage

PADS = {"reflect": "symmetric", "nearest": "edge", "mirror": "reflect"}


def by_sorting(x, rank, footprint, mode):
    widths = [(n // 2, (n - 1) // 2) for n in footprint.shape]
    windows = sliding_window_view(np.pad(x, widths, PADS.get(mode, mode)), footprint.shape)
    return np.sort(windows[..., footprint])[..., rank]


@pytest.mark.parametrize("seed", range(4))
def test_random_arguments(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        shape = (int(rng.integers(2, 40)), *random_shape(rng, size=150))
        x = (rng.standard_normal(shape) * pick(rng, [3, 100])).astype("i2" if seed else "f4")
        x = (
            (x + rng.random(shape)).astype("f8")
            if seed == 1
            else x.astype(pick(rng, REAL_DTYPES[:8]) if seed else "f4")
        )
        axes = pick(rng, [None, None, (0,), (-1, 0)])
        lengths = shape if axes is None else [shape[k] for k in sorted(np.mod(axes, x.ndim))]
        window = [int(rng.integers(1, min(2 * n, 20 // len(lengths)) + 1)) for n in lengths]
        footprint = rng.random(window) < pick(rng, [0.5, 2])
        origin = [int(rng.integers(-(n // 2), (n + 1) // 2)) for n in window]
        options = {
            "footprint": footprint,
            "mode": pick(rng, MODES[:6]),
            "cval": pick(rng, [0, 1]),
            "origin": 0 if axes == (-1, 0) else origin,
            "axes": axes,
            "output": pick(rng, [None, None, np.float64, np.zeros(shape, "f4")]),
        }
        like_scipy("median_filter", x, **options)
        like_scipy("percentile_filter", x, rng.uniform(-100, 100), **options)


@pytest.mark.parametrize("mode", FILTER_MODES)
@pytest.mark.parametrize(
    ("shape", "window"),
    [
        ((70, 300), (3, 3)),
        ((70, 150), (9, 9)),
        ((5000,), (5,)),
        ((5000,), (101,)),
        ((300,), (1700,)),
        ((12, 20, 70), (3, 3, 3)),
        ((12, 14, 30), (5, 4, 5)),
        ((40, 50, 3), (7, 7, 1)),
        ((3, 2), (17, 22)),
        ((9, 11), (41, 43)),
    ],
)
def test_many_tiles_and_long_windows(shape, window, mode):
    rng = np.random.default_rng(len(mode) + window[0])
    x = rng.normal(0, 50, shape).astype(pick(rng, ["i1", "i2", "f4", "f8"]))
    for footprint in (np.ones(window, bool), rng.random(window) < 0.8):
        rank = int(footprint.sum() // pick(rng, [2, 2, 3]))
        got = ndimage.rank_filter(ga.to_device(x), rank, footprint=footprint, mode=mode)
        assert_same(got, by_sorting(x, rank, footprint, mode))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("size", [3, 6, 40])
def test_the_whole_range_of_a_dtype(dtype, size):
    values = special_values(dtype)
    x = np.random.default_rng(0).choice(values[values == values], (6, 7))
    for rank in (0, 1, size * size // 2, -2, -1):
        want = by_sorting(x, rank, np.ones((size, size), bool), "wrap")
        assert_same(ndimage.rank_filter(ga.to_device(x), rank, size, mode="wrap"), want)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_an_output_that_is_the_input(layout):
    x = sample("f4", (9, 20))
    own = LAYOUTS[layout](ga, ga.to_device(x))
    with counted() as counts:
        assert ndimage.median_filter(own, 3, output=own) is own
    assert_same(own, by_sorting(x, 4, np.ones((3, 3), bool), "reflect"))
    assert counts["downloads"] == 0 or str(own.device) == "cpu"


def test_empty_input_and_bad_arguments():
    like_scipy("median_filter", np.ones((0, 4)), 3)
    x = sample("f8", (4, 5))
    like_scipy("rank_filter", x, -1, 3, mode=["wrap", "mirror"])
    for kwargs in (
        {},
        {"size": (3, 3, 3)},
        {"size": 3, "origin": 2},
        {"size": 3, "mode": "edge"},
        {"size": 3, "mode": ["wrap", "mirror"]},
        {"size": 3, "axes": (0, 0)},
        {"size": 3, "axes": 2},
        {"size": 3, "output": np.zeros(4)},
        {"footprint": np.ones(3)},
        {"footprint": np.zeros((3, 3))},
    ):
        assert like_scipy("median_filter", x, **kwargs) is None
    assert like_scipy("median_filter", x + 1j, 3) is None
    assert like_scipy("rank_filter", x, 9, 3) is None
    assert like_scipy("rank_filter", x, 1.5, 3) is None
    assert like_scipy("percentile_filter", x, 101, 3) is None
    with pytest.warns(UserWarning, match="ignoring size"):
        ndimage.median_filter(ga.to_device(x), 3, np.ones((2, 2)))
