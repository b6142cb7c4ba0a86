"""What gpuarr.fft has from scipy.fft: cosine and sine transforms, keywords, and the back end."""

import numpy as np
import pytest
import scipy.fft
from oracle import LAYOUTS, counted, sample
from scipy_oracle import Pair, assert_close, batch_shape, pick

import gpuarr as ga

FFT = Pair(scipy.fft, ga.fft)
NORMS = (None, "backward", "ortho", "forward")


@pytest.mark.parametrize("type", [1, 2, 3, 4])
@pytest.mark.parametrize("name", ["dct", "idct", "dst", "idst"])
def test_cosine_and_sine_transforms(name, type):
    rng = np.random.default_rng(type)
    for length in (2, 3, 8, 15, 64):
        shape, axis = batch_shape(rng, length)
        x = sample(pick(rng, "f2", "f4", "f8", "i2", "c8"), shape)
        # SciPy drops `orthogonalize` for complex input.
        orthogonalize = None if x.dtype.kind == "c" else pick(rng, None, True, False)
        n, norm = pick(rng, None, None, 2, length + 3), pick(rng, *NORMS)
        FFT.agree(name, x, type, n, axis, norm, orthogonalize=orthogonalize, ulps=16)
    if type > 1 or "dst" in name:
        FFT.agree(name, sample("f8", (3, 1)), type, norm="ortho", ulps=4)


@pytest.mark.parametrize("name", ["dctn", "idctn", "dstn", "idstn", "hfftn", "ihfftn"])
def test_several_axes(name):
    x = sample("c16" if name == "hfftn" else "f8", (4, 5, 6))
    cases = [{}, {"axes": 1}, {"s": (3, 8)}, {"s": (-1, 7), "axes": (2, 0)}]
    for options, norm in zip(cases, NORMS, strict=True):
        FFT.agree(name, x, norm=norm, ulps=16, **options)
    for options in ({"axes": (0, 0)}, {"axes": 3}, {"s": (2,) * 4}, {"s": (0, 2)}, {"s": 1.5}):
        FFT.refuse(name, x, **options)


def test_two_hermitian_axes():
    FFT.agree("hfft2", sample("c8", (3, 4, 5)), ulps=16)
    FFT.agree("ihfft2", sample("f4", (3, 4, 5)), ulps=16)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_no_transfers(layout):
    host = sample("f8", (6, 10))
    x = LAYOUTS[layout](ga, ga.to_device(host))
    with counted() as counts:
        got = ga.fft.idstn(ga.fft.dctn(x))
    assert counts["uploads"] == counts["downloads"] == 0
    assert_close(got, scipy.fft.idstn(scipy.fft.dctn(host)), 16)


def test_an_empty_batch():
    FFT.agree("dct", np.zeros((0, 4)))


@pytest.mark.parametrize("options", [{"n": 0}, {"type": 5}, {"norm": "x"}, {"workers": 0}])
def test_bad_arguments(options):
    FFT.refuse("dct", np.ones(4), **options)


def test_a_first_cosine_transform_needs_two_points():
    with pytest.raises(ValueError, match="cannot transform 1 points"):
        ga.fft.dct(ga.ones(1), 1)


def test_scipy_s_keywords_change_nothing():
    x = sample("c8", (4, 6))
    for name in ("fft", "irfft2", "ifftn"):
        got = getattr(ga.fft, name)(on_device := ga.to_device(x), overwrite_x=True, workers=-1)
        assert_close([got, on_device], [getattr(scipy.fft, name)(x), x], 16)
    FFT.refuse("fft", x, plan=1)
    FFT.refuse("fft", x, workers=0)
    FFT.refuse("fft", x, threads=2)


@pytest.mark.parametrize("name", ["next_fast_len", "prev_fast_len"])
def test_fast_lengths(name):
    for target in [*range(300), 1021, 4097, 65_537, 10**9 + 7, 2**40]:
        for real in (False, True):
            assert getattr(ga.fft, name)(target, real) == getattr(scipy.fft, name)(target, real)
    FFT.refuse(name, -1)
    FFT.refuse(name, 2.5)


def test_the_back_end_takes_device_arrays_and_leaves_the_rest():
    def calls(x):
        return [
            scipy.fft.dct(x, 3, norm="ortho"),
            scipy.fft.fft(x, 8, 0, None, True),
            scipy.fft.rfftn(x=x, s=(4, 4)),
            scipy.fft.fft2(x),
            scipy.fft.irfft(x.astype("f2")),
        ]

    host = sample("f4", (3, 5, 6))
    x, want = ga.to_device(host), calls(host)
    with scipy.fft.set_backend(ga.fft), ga.transfers("strict"):
        assert_close(calls(x), want, 16)
        assert all(type(result) is np.ndarray for result in calls(host))
