"""Test signals, and the way to SciPy's filter design."""

import sys

import numpy as np
import pytest
import scipy.signal
from oracle import counted, sample
from scipy_oracle import Pair

import gpuarr as ga
from gpuarr.signal import _design

SIGNAL = Pair(scipy.signal, ga.signal)


@pytest.mark.parametrize("name", ["sawtooth", "square"])
def test_periodic_waves(name):
    t = 9 * sample("f8", (5, 40))
    for fraction in (0, 0.3, 1, 1.5, np.linspace(-0.2, 1.2, 40)):
        SIGNAL.agree(name, t, fraction, ulps=4)
    SIGNAL.agree(name, np.arange(-9, 9), ulps=4)
    assert getattr(ga.signal, name)(ga.ones(3, "f4")).dtype == "f4"


@pytest.mark.parametrize("method", ["linear", "quadratic", "log", "hyperbolic"])
def test_chirp(method):
    t = np.linspace(0, 2, 100)
    SIGNAL.agree("chirp", t, 1, 2, 5, method, 30, ulps=256)
    SIGNAL.agree("chirp", t, 4, 2, 1, method, vertex_zero=False, complex=True, ulps=256)
    SIGNAL.agree("chirp", np.arange(5), 0.3, 2, 0.3, method, ulps=256)


@pytest.mark.parametrize("args", [(1, 1, -1, "log"), (0, 1, 1, "hyp"), (1, 1, 2, "cubic")])
def test_bad_sweeps(args):
    SIGNAL.refuse("chirp", np.ones(3), *args)


def test_a_wave_fuses_with_its_use():
    t = ga.to_device(np.linspace(0, 1, 99))
    with counted() as counts:
        ga.evaluate(ga.signal.chirp(t, 1, 1, 9) * 2)
    assert counts["launches"] == 1


def test_design_functions_are_scipy_s_own():
    for name in _design.NAMES:
        assert getattr(ga.signal, name) is getattr(scipy.signal, name)
        assert name in dir(ga.signal)
    assert not hasattr(ga.signal, "find_peaks_cwt")


def test_a_missing_scipy_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.signal", None)
    for use in (lambda: ga.signal.butter, lambda: ga.signal.filtfilt([1.0], [1, 0.5], ga.ones(30))):
        with pytest.raises(ImportError, match=r"gpuarr\[scipy\]"):
            use()


def test_image_filters_on_cpu_name_the_extra_too(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.ndimage", None)
    with pytest.raises(ImportError, match=r"gpuarr\[scipy\]"):
        ga.signal.medfilt(ga.ones(30, device="cpu"))


@pytest.mark.parametrize("name", ["welch", "hilbert", "find_peaks", "detrend", "square", "medfilt"])
def test_a_host_signal_meets_the_transfer_guard(name):
    with pytest.raises(ga.TransferError, match=name):
        getattr(ga.signal, name)(np.ones(300))
