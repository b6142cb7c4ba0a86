"""Peaks and their properties, against SciPy's."""

import numpy as np
import pytest
import scipy.signal
from oracle import assert_same, sample
from scipy_oracle import Host, Pair, pick

import gpuarr as ga

SIGNAL = Pair(scipy.signal, ga.signal)
EVERYTHING = dict.fromkeys(
    ["height", "threshold", "prominence", "width", "plateau_size"], (None, None)
)


@pytest.mark.parametrize("seed", range(16))
def test_random_conditions(seed):
    rng = np.random.default_rng(seed)
    x = sample(pick(rng, "f4", "f8"), 3000, seed)
    x = pick(rng, x, x.cumsum() / 9)
    options = {
        "height": pick(
            rng, None, 0.1, (None, 1), np.array([-1, 2]), x * 0 + 0.3, (Host(-abs(x) / 2), 3)
        ),
        "threshold": pick(rng, None, 0.01, (0, 1.5)),
        "distance": pick(rng, None, 1, 4.5, 300),
        "prominence": pick(rng, None, 0.2, [0.1, 2]),
        "width": pick(rng, None, 1.1, (None, 3)),
        "wlen": pick(rng, None, 3, 10.5, 100),
        "rel_height": pick(rng, 0.5, 1, 1.5),
    }
    SIGNAL.agree("find_peaks", x, ulps=2, **options)


@pytest.mark.parametrize(
    "x",
    [
        [],
        [1.0],
        [0, 1.0],
        [0, 1, 0],
        [0, 2, 2, 2],
        [3, 3, 1, 2, 2, 0, 2, 2, 2, 3, 1],
        [0, 5, 1, np.nan, 2, 4, 3, 4, 4, np.nan, 0],
        [-np.inf, 1, -np.inf, np.inf, np.inf, 0],
        sample("i1", 2000) // 4,
        np.repeat(sample("f8", 40), 900),
    ],
)
def test_plateaus_and_special_values(x):
    SIGNAL.agree("find_peaks", np.array(x), ulps=2, **EVERYTHING)
    SIGNAL.agree("find_peaks", np.array(x), plateau_size=2, height=1)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u2", "i4", "f2"])
def test_samples_of_few_levels(dtype):
    x = sample(dtype, 3000)
    for signal in (x, x[np.arange(3000) * 2 // 5]):
        SIGNAL.agree("find_peaks", signal, ulps=2, **EVERYTHING)


def test_searches_that_cross_the_whole_signal():
    x = sample("f8", 70_000).cumsum()
    x[50_000] = np.nan
    SIGNAL.agree("find_peaks", x, prominence=5, width=0, rel_height=0.9, ulps=2)


def test_a_chain_of_rising_peaks_is_thinned_from_its_top():
    x = np.arange(1001.0) * (np.arange(1001) % 2)
    SIGNAL.agree("find_peaks", x, distance=3)
    SIGNAL.agree("find_peaks", x, distance=3, height=2000)


def test_the_later_of_equal_peaks_stays():
    assert_same(ga.signal.find_peaks(ga.arange(9) % 2, distance=3)[0], np.array([3, 7]))


def test_properties_of_given_peaks():
    x, peaks = sample("f4", 200), np.array([0, 17, 18, 90, 199])
    SIGNAL.agree("peak_prominences", x, peaks, ulps=0)
    SIGNAL.agree("peak_prominences", x, [], 5)
    SIGNAL.agree("peak_widths", x, Host(peaks), 0.7, wlen=9, ulps=2)
    peaks = scipy.signal.find_peaks(x)[0]
    SIGNAL.agree("peak_widths", x, peaks, 1.0, scipy.signal.peak_prominences(x, peaks), ulps=2)


V = np.array([0.0, 1, 0, 2, 0])


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("find_peaks", (V[None],), {}),
        ("find_peaks", (V,), {"distance": 0.5}),
        ("find_peaks", (V,), {"height": V[1:]}),
        ("find_peaks", (V,), {"prominence": 1, "wlen": 1}),
        ("find_peaks", (V,), {"width": 1, "rel_height": -1}),
        ("peak_prominences", (V, [5]), {}),
        ("peak_prominences", (V, [-1]), {}),
        ("peak_prominences", (V, [1.0]), {}),
        ("peak_prominences", (V, [[1]]), {}),
        ("peak_widths", (V, [1], 0.5, (V[:1], np.array([2]), np.array([4]))), {}),
        ("peak_widths", (V, [1], 0.5, (V[:1], np.array([0]), np.array([5]))), {}),
        ("peak_widths", (V, [1], 0.5, (V, np.array([0]), np.array([2]))), {}),
    ],
)
def test_bad_arguments(name, args, options):
    SIGNAL.refuse(name, *args, **options)
