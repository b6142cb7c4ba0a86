"""Convolution, correlation and smoothing, against SciPy's."""

import itertools

import numpy as np
import pytest
import scipy.signal
from oracle import counted, sample
from scipy_oracle import Host, Pair, assert_close, batch_shape, pick

import gpuarr as ga

SIGNAL = Pair(scipy.signal, ga.signal)
MODES = ["full", "same", "valid"]
SHAPES = [
    ((), ()),
    ((1,), (1,)),
    ((20,), (4,)),
    ((5,), (18,)),
    ((9, 12), (4, 3)),
    ((2, 3), (7, 8)),
    ((6, 1, 7), (3, 1, 2)),
]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("method", ["auto", "direct", "fft"])
@pytest.mark.parametrize("name", ["convolve", "correlate"])
def test_any_rank_and_order(name, method, mode):
    rng = np.random.default_rng(len(name + method + mode))
    for first, second in SHAPES + [((2, 9), (6, 4))] * (mode != "valid"):
        dtype = pick(rng, "f4", "f8", "c8", "c16", "i4")
        SIGNAL.agree(name, sample(dtype, first), sample(dtype, second, 1), mode, method)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("first", "second", "axes"),
    [
        ((5000,), (30,), None),
        ((31,), (4100,), None),
        ((600, 530), (4, 7), None),
        ((3000, 3), (8, 1), None),
        ((2, 2500, 3), (2, 5, 3), 1),
        ((1, 12), (4, 5), (-1,)),
        ((7, 2, 700), (3, 2, 6), (2, 0)),
        ((4, 1), (1, 5), None),
        ((0,), (3,), None),
    ],
)
def test_ffts_in_blocks_and_along_axes(first, second, axes, mode):
    for dtype in ("f8", "c8"):
        SIGNAL.agree("fftconvolve", sample(dtype, first), sample(dtype, second, 1), mode, axes)


def test_oaconvolve_of_integers():
    SIGNAL.agree("oaconvolve", sample("i2", 3000), sample("u1", 9), "same")


def test_the_method_follows_the_cost_and_keeps_integers_exact():
    short, long = ga.ones(20), ga.ones(200_000)
    assert ga.signal.choose_conv_method(long, short) == "direct"
    assert ga.signal.choose_conv_method(long, long) == "fft"
    assert ga.signal.choose_conv_method(*[long.astype(int)] * 2) == "fft"
    assert ga.signal.choose_conv_method(*[long.astype(int) << 20] * 2) == "direct"
    method, times = ga.signal.choose_conv_method(short, short, measure=True)
    assert times[method] == min(times["fft"], times["direct"])
    SIGNAL.agree("convolve", sample("?", 30), sample("?", 4, 1))


def test_only_the_smaller_input_may_come_from_the_host():
    x, taps = sample("f8", 40), sample("f8", 5)
    SIGNAL.agree("convolve", x, Host(taps))
    SIGNAL.agree("correlate", Host(taps), x, "same")
    with pytest.raises(ga.TransferError):
        ga.signal.convolve(x, ga.to_device(taps))


@pytest.mark.parametrize("mode", MODES)
def test_correlation_lags(mode):
    for lengths in itertools.product(range(1, 6), repeat=2):
        SIGNAL.agree("correlation_lags", *lengths, mode)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("boundary", ["fill", "wrap", "symm"])
@pytest.mark.parametrize("name", ["convolve2d", "correlate2d"])
def test_matrices_with_boundaries(name, boundary, mode):
    shapes = [((9, 8), (3, 4)), ((3, 4), (6, 9)), ((5, 5), (2, 1))]
    for (first, second), dtype in zip(shapes, ("c16", "f4", "i2"), strict=True):
        SIGNAL.agree(name, sample(dtype, first), sample(dtype, second, 1), mode, boundary, 2)


@pytest.mark.parametrize("mode", ["interp", "mirror", "constant", "nearest", "wrap"])
def test_savgol_filter(mode):
    rng = np.random.default_rng(len(mode))
    for window, degree, deriv in [
        (1, 0, 0),
        (5, 2, 0),
        (8, 3, 1),
        (11, 4, 2),
        (7, 1, 3),
        (31, 3, 0),
    ]:
        shape, axis = batch_shape(rng, pick(rng, window, 60))
        x = sample(pick(rng, "f4", "f8", "i2"), shape)
        SIGNAL.agree("savgol_filter", x, window, degree, deriv, 0.5, axis, mode, 1.5, ulps=4096)


def test_savgol_filter_keeps_a_polynomial_of_high_degree():
    t = np.linspace(-1, 1, 400)
    assert_close(ga.signal.savgol_filter(ga.to_device(t**12), 201, 12), t**12, 64)


@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "f8"])
def test_medians(dtype):
    SIGNAL.agree("medfilt", sample(dtype, 30), 5, ulps=0)
    SIGNAL.agree("medfilt", sample(dtype, (4, 5, 6)), ulps=0)
    SIGNAL.agree("medfilt", sample(dtype, 3), 5, ulps=0)
    SIGNAL.agree("medfilt2d", sample(dtype, (9, 8)), (3, 5), ulps=0)


def test_wiener():
    SIGNAL.agree("wiener", sample("f8", (12, 9)))
    SIGNAL.agree("wiener", sample("i4", 40), 4, 0.5, ulps=256)
    SIGNAL.agree("wiener", sample("f8", (5, 6, 7)), (3, 1, 5))


def test_nothing_is_downloaded():
    x, kernel = ga.ones((40, 50)), ga.ones((3, 3))
    with counted() as counts:
        for name in ("convolve", "fftconvolve", "correlate2d"):
            ga.evaluate(getattr(ga.signal, name)(x, kernel))
        ga.evaluate(ga.signal.savgol_filter(x, 5, 2), ga.signal.wiener(x))
        ga.evaluate(ga.signal.medfilt(x), ga.signal.medfilt2d(x, 5))
        ga.evaluate(ga.signal.lfilter(kernel[0], ga.ones(1), x))
    assert counts["downloads"] == 0


V, M = np.ones(5), np.ones((4, 5))


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("convolve", (V, M)),
        ("convolve", (V, V, "half")),
        ("convolve", (V, V, "full", "quick")),
        ("convolve", (V, V[:0])),
        ("correlate", (M, M.T, "valid")),
        ("fftconvolve", (M, M.T, "valid")),
        ("fftconvolve", (M, M.T, "full", 0)),
        ("fftconvolve", (M, M, "full", ())),
        ("fftconvolve", (M, M, "full", (0, 0))),
        ("correlation_lags", (3, 4, "half")),
        ("convolve2d", (V, V)),
        ("convolve2d", (M, M, "full", "mirror")),
        ("convolve2d", (M, M, "full", "fill", [1, 2])),
        ("savgol_filter", (V, 3, 3)),
        ("savgol_filter", (V, 7, 2)),
        ("savgol_filter", (V, 3, 2, 0, 1.0, -1, "reflect")),
        ("medfilt", (V, 4)),
        ("medfilt", (V * 1j,)),
        ("medfilt2d", (V,)),
    ],
)
def test_bad_arguments(name, args):
    SIGNAL.refuse(name, *args)
