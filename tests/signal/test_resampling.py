"""Changes of the sample rate, against SciPy's."""

import numpy as np
import pytest
import scipy.signal
from oracle import LAYOUTS, counted, sample
from scipy_oracle import Host, Pair, assert_close, batch_shape, pick

import gpuarr as ga
from gpuarr.signal._extension import MODES

SIGNAL = Pair(scipy.signal, ga.signal)


@pytest.mark.parametrize("mode", MODES)
def test_upfirdn(mode):
    rng = np.random.default_rng(MODES.index(mode))
    for taps, length in [(1, 5), (2, 30), (13, 3), (40, 300), (7, 2)]:
        (shape, axis), dtype = batch_shape(rng, length), pick(rng, "f4", "f8", "c8", "c16", "i2")
        h, (up, down) = sample(dtype, taps, 1), rng.integers(1, 8, 2)
        SIGNAL.agree(
            "upfirdn", pick(rng, h, Host(h)), sample(dtype, shape), up, down, axis, mode, 2
        )


@pytest.mark.parametrize("padtype", ["constant", "line", "wrap", "mean", "median", "maximum"])
def test_resample_poly(padtype):
    rng = np.random.default_rng(len(padtype))
    for up, down in [(3, 2), (1, 4), (10, 4), (2, 2), (160, 147)]:
        shape, axis = batch_shape(rng, pick(rng, 2, 33, 200))
        x = sample(pick(rng, "f4", "f8", "i4"), shape)
        window = pick(rng, ("kaiser", 5.0), "hann", sample("f8", 8).astype(np.result_type(x, "f4")))
        SIGNAL.agree("resample_poly", x, up, down, axis, window, padtype)


@pytest.mark.parametrize(("up", "down"), [(2, 3), (4, 1), (6, 4), (160, 147), (3000, 7)])
def test_as_a_large_result_is_made(up, down, monkeypatch):
    monkeypatch.setattr("gpuarr.signal._resampling._FEW_OUTPUTS", 0)
    length = 3000 * down // up + 5
    for dtype, shape, taps in [("f4", (2, length, 1), 31), ("c16", (1, length, 3), 500)]:
        x, h = sample(dtype, shape), sample(dtype, taps)
        SIGNAL.agree("upfirdn", h, x, up, down, 1, ulps=64)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_no_downloads(layout):
    host = sample("f8", (50, 7))
    x = LAYOUTS[layout](ga, ga.to_device(host))
    with counted() as counts:
        got = [ga.signal.resample_poly(x, 3, 2), ga.signal.resample(x, 9, axis=1)]
    assert counts["downloads"] == 0
    assert_close(
        got, [scipy.signal.resample_poly(host, 3, 2), scipy.signal.resample(host, 9, axis=1)], 32
    )


@pytest.mark.parametrize("zero_phase", [True, False])
def test_decimate(zero_phase):
    rng = np.random.default_rng(zero_phase)
    systems = [scipy.signal.dlti(*scipy.signal.butter(n, 0.3)) for n in (1, 3)]
    for ftype in ["iir", "fir", "iir", "fir", *systems]:
        shape, axis = batch_shape(rng, 101)
        x, order = sample(pick(rng, "f4", "f8", "i2", "c16"), shape), pick(rng, None, 5)
        SIGNAL.agree("decimate", x, pick(rng, 2, 5), order, ftype, axis, zero_phase, ulps=256)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16", "i2"])
def test_resample(dtype):
    rng = np.random.default_rng(0)
    for length, count in [(8, 8), (8, 5), (8, 4), (8, 13), (9, 4), (9, 16), (1, 3), (2, 4), (5, 1)]:
        shape, axis = batch_shape(rng, length)
        window = pick(rng, None, "hann", sample("f8", length), lambda f: 1 - abs(f))
        window = window if length > 1 else None
        domain = pick(rng, "time", "freq") if dtype == "c16" else "time"
        SIGNAL.agree("resample", sample(dtype, shape), count, None, axis, window, domain)
    SIGNAL.agree("resample", sample(dtype, 6), 4, np.arange(6) * 0.5 + 1)


V = np.ones(40)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("upfirdn", ([], V)),
        ("upfirdn", ([[1]], V)),
        ("upfirdn", ([1], V, 0)),
        ("upfirdn", ([1], V, 1, 1, -1, "mirror")),
        ("resample_poly", (V, 1.5, 1)),
        ("resample_poly", (V, 2, 1, 0, np.ones((2, 2)))),
        ("resample_poly", (V, 2, 1, 0, "hann", "mirror")),
        ("resample_poly", (V, 2, 1, 0, "hann", "mean", 1)),
        ("decimate", (V, 2.0)),
        ("decimate", (V, 2, None, "other")),
        ("resample", (V, 5, None, 0, V[1:])),
        ("resample", (V, 5, None, 0, None, "space")),
    ],
)
def test_bad_arguments(name, args):
    SIGNAL.refuse(name, *args)
