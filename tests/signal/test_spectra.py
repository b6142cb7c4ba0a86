"""Spectral estimates and transforms, against SciPy's."""

import numpy as np
import pytest
import scipy.signal
from oracle import counted, sample
from scipy_oracle import Host, Pair, assert_close, batch_shape, pick

import gpuarr as ga

SIGNAL = Pair(scipy.signal, ga.signal)


def random_case(seed):
    """A batch of signals, and the options that all the estimates share."""
    rng = np.random.default_rng(seed)
    shape, axis = batch_shape(rng, pick(rng, 100, 129))
    size, values = pick(rng, 16, 31, 40), sample("f8", 40) + 3
    return (
        rng,
        sample(pick(rng, "f4", "f8", "c8", "c16", "i2", "i8"), shape),
        {
            "fs": pick(rng, 1, 44.1),
            "window": pick(
                rng,
                "hann",
                ("general_cosine", [0.6, 0.3]),
                "boxcar",
                values[:size],
                Host(values[:size]),
            ),
            "nperseg": size,
            "noverlap": pick(rng, None, 0, 13),
            "nfft": pick(rng, None, 40, 51),
            "detrend": pick(rng, False, "constant", "linear", lambda segments: segments - 1),
            "axis": axis,
        },
    )


@pytest.mark.parametrize("seed", range(20))
def test_averaged_spectra(seed):
    rng, x, options = random_case(seed)
    y = sample(x.dtype, x.shape, 1)
    # A flat window leaves only rounding errors at frequency 0 of a detrended segment.
    SIGNAL.agree("coherence", x, y, ulps=1024, **options | {"detrend": False})
    options |= {
        "return_onesided": pick(rng, True, True, False),
        "scaling": pick(rng, "density", "spectrum"),
    }
    SIGNAL.agree("welch", x, average=pick(rng, "mean", "median"), **options)
    SIGNAL.agree("csd", x, y, average=pick(rng, "mean", "median"), **options)
    options |= {"window": pick(rng, None, "hann"), "nfft": pick(rng, None, 50, 200)}
    del options["nperseg"], options["noverlap"]
    SIGNAL.agree("periodogram", x, **options)


def test_signals_of_unlike_shapes():
    x, y = sample("f8", (3, 1, 100)), sample("f8", (2, 70), 1)
    SIGNAL.agree("csd", x[:, 0], y[:1].repeat(3, 0), nperseg=16)
    SIGNAL.agree("csd", x, y[:, :1].repeat(100, 1) * x[0], nperseg=16)
    SIGNAL.agree("coherence", x[0, 0], y[0], nperseg=16)
    SIGNAL.agree(lambda signal, x: signal.csd(x, x, nperseg=8), x)


@pytest.mark.parametrize("name", ["welch", "periodogram", "spectrogram", "stft"])
def test_defaults_on_long_short_and_empty_signals(name):
    for shape in [(1000,), (20,), (0, 300)]:
        SIGNAL.agree(name, sample("f8", shape))


@pytest.mark.parametrize("seed", range(20))
def test_spectra_in_time(seed):
    rng, x, options = random_case(seed)
    options["return_onesided"] = pick(rng, True, True, False)
    mode, scaling = pick(rng, "psd", "complex", "magnitude"), pick(rng, "density", "spectrum")
    SIGNAL.agree("spectrogram", x, mode=mode, scaling=scaling, **options)
    options["boundary"] = pick(rng, "zeros", "even", "odd", "constant", None)
    SIGNAL.agree("stft", x, padded=seed % 2, scaling=pick(rng, "psd", "spectrum"), **options)


@pytest.mark.parametrize("mode", ["angle", "phase"])
def test_phases(mode):
    x = sample("c16", (90, 2))
    SIGNAL.agree("spectrogram", x, nperseg=16, return_onesided=False, axis=0, mode=mode, ulps=512)


@pytest.mark.parametrize("seed", range(12))
def test_istft(seed):
    rng = np.random.default_rng(seed)
    is_onesided, size = pick(rng, True, False), pick(rng, 8, 9)
    shape = [3, 2, 4][: pick(rng, 2, 3)]
    frequency, time = rng.permutation(len(shape))[:2]
    shape[frequency], shape[time] = size // 2 + 1 if is_onesided else size, 7
    SIGNAL.agree(
        "istft",
        sample(pick(rng, "c8", "c16"), shape),
        fs=2.0,
        window=pick(rng, "hamming", "hann"),
        nperseg=size,
        noverlap=pick(rng, None, 0, 6),
        input_onesided=is_onesided,
        boundary=pick(rng, True, False),
        time_axis=time,
        freq_axis=frequency,
        scaling=pick(rng, "psd", "spectrum"),
    )


@pytest.mark.parametrize("count", [1, 2, 7, 8, 9, 40])
@pytest.mark.parametrize("noverlap", [0, 3, 5, 7])
@pytest.mark.parametrize("boundary", [True, False])
def test_istft_of_few_and_of_many_segments(count, noverlap, boundary):
    spectra = sample("c16", (2, 6, count))
    for window in ("hamming", "hann"):
        SIGNAL.agree("istft", spectra, window=window, noverlap=noverlap, boundary=boundary)


def test_a_window_on_the_device_is_read_again_after_a_write():
    host, window = sample("f8", 400), sample("f8", 16) + 3
    x, on_device = ga.to_device(host), ga.to_device(window)
    for fs in (1, 1, 2):
        options = {"fs": fs, "nperseg": 16, "scaling": "psd"}
        spectra = ga.signal.stft(x, window=on_device, **options)[2]
        assert_close(spectra, scipy.signal.stft(host, window=window, **options)[2], 16)
        assert_close(ga.signal.istft(spectra, window=on_device, **options)[1], host, 16)
        on_device[:5] *= fs + 1
        window[:5] *= fs + 1


@pytest.mark.parametrize("normalize", [False, True, "amplitude"])
@pytest.mark.parametrize("floating_mean", [False, True])
def test_lombscargle(normalize, floating_mean):
    times, y, freqs = 9 * sample("f8", 60), sample("f4", 60, 1) + 2, np.linspace(0.1, 5, 40)
    options = {"normalize": normalize, "floating_mean": floating_mean, "ulps": 512}
    SIGNAL.agree("lombscargle", times, y, freqs, **options)
    SIGNAL.agree("lombscargle", times, y, Host(freqs[:1]), weights=abs(y), **options)


def test_lombscargle_stores_no_table_of_phases():
    times = ga.linspace(0, 9, 1000)
    with counted() as counts:
        ga.evaluate(ga.signal.lombscargle(times, ga.sin(times), times + 1, floating_mean=True))
    assert counts["peak_bytes"] < 1000 * 1000
    assert counts["downloads"] == 0


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
def test_hilbert_and_detrend(dtype):
    rng = np.random.default_rng(0)
    for length in (1, 2, 15, 32):
        shape, axis = batch_shape(rng, length)
        x = sample(dtype, shape)
        SIGNAL.agree("hilbert", x, pick(rng, None, None, 9, 40), axis)
        SIGNAL.agree("detrend", x, axis, "constant")
        if length > 2:
            SIGNAL.agree("detrend", x, axis, bp=pick(rng, 0, [9, 1], np.array([4])))


def test_chirp_z_transforms():
    x = sample("c8", (3, 50))
    SIGNAL.agree("czt", x)
    SIGNAL.agree("czt", x.real.T, 7, np.exp(-0.1j), 1.01 * np.exp(0.3j), axis=0, ulps=512)
    SIGNAL.agree("zoom_fft", x, [0.2, 0.7], 80, ulps=512)
    SIGNAL.agree("zoom_fft", x.T, 3.0, fs=10, endpoint=True, axis=0, ulps=512)


def test_nothing_is_downloaded():
    host = sample("f4", (2, 600))
    x = ga.to_device(host)
    with counted() as counts:
        for name in ("welch", "periodogram", "spectrogram", "stft"):
            ga.evaluate(*getattr(ga.signal, name)(x))
        ga.evaluate(ga.signal.hilbert(x), ga.signal.czt(x), ga.signal.detrend(x))
    assert counts["downloads"] == 0
    assert_close(ga.signal.istft(ga.signal.stft(x)[2])[1][:, :600], host, 16)


V = np.ones(300)


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("welch", (V,), {"nperseg": 0}),
        ("welch", (V,), {"noverlap": 256}),
        ("welch", (V,), {"nfft": 100}),
        ("welch", (V,), {"scaling": "psd"}),
        ("welch", (V,), {"average": "mode", "nperseg": 8}),
        ("welch", (V,), {"detrend": "cubic"}),
        ("welch", (V,), {"window": V[:9], "nperseg": 8}),
        ("welch", (V,), {"window": "no such"}),
        ("csd", (np.ones((2, 300)), np.ones((3, 300))), {}),
        ("periodogram", (V,), {"window": V[1:]}),
        ("spectrogram", (V,), {"mode": "power"}),
        ("spectrogram", (V[1:],), {"window": V}),
        ("stft", (V,), {"boundary": "wrap"}),
        ("stft", (V,), {"scaling": "density"}),
        ("istft", (V,), {}),
        ("istft", (np.ones((5, 5)),), {"time_axis": -2}),
        ("lombscargle", (V, V[1:], V), {}),
        ("lombscargle", (V, V, V), {"weights": -V}),
        ("lombscargle", (V, V, V), {"normalize": "psd"}),
        ("hilbert", (V * 1j,), {}),
        ("hilbert", (V, 0), {}),
        ("detrend", (V,), {"bp": 301}),
        ("czt", (V, 0), {}),
        ("zoom_fft", (V, [1, 2, 3]), {}),
    ],
)
def test_bad_arguments(name, args, options):
    SIGNAL.refuse(name, *args, **options)
