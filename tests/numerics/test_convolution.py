import numpy as np
import pytest
from oracle import LAYOUTS, TUNED_SIZE, agree, assert_same, counted, sample
from scipy.signal import fftconvolve

import gpuarr as ga

both = pytest.mark.parametrize("name", ["convolve", "correlate"])


def whole(dtype, length, seed=0):
    """Small whole numbers, whose products add exactly in any order."""
    x = sample("i1", length, seed)
    return (x + 1j * x[::-1] if np.dtype(dtype).kind == "c" else x).astype(dtype)


@both
@pytest.mark.parametrize("mode", ["full", "same", "valid", 1, "most"])
@pytest.mark.parametrize(
    "lengths", [(7, 3), (7, 4), (3, 8), (4, 7), (4, 4), (5, 1), (1, 1), (0, 2)]
)
def test_modes(name, mode, lengths):
    a, v = (whole("c16", length, seed) for seed, length in enumerate(lengths))
    agree(lambda xp, a, v: getattr(xp, name)(a, v, mode), a, v)


@pytest.mark.parametrize(
    "dtypes", [("?", "?"), ("i1", "i1"), ("u1", "i2"), ("f2", "f2"), ("i8", "f4")]
)
def test_dtypes(dtypes):
    agree(lambda xp, a, v: xp.convolve(a, v), whole(dtypes[0], 9), whole(dtypes[1], 4, seed=1))


@both
@pytest.mark.parametrize("layout", LAYOUTS)
def test_either_operand_in_any_layout(name, layout):
    def body(xp, a, v):
        function, arranged = getattr(xp, name), LAYOUTS[layout]
        return function(arranged(xp, a), v), function(a, arranged(xp, v), "valid")

    agree(body, whole("f8", 9), whole("f8", 4, seed=1))


@both
def test_an_infinite_tap_does_not_reach_past_the_signal(name):
    agree(lambda xp, a: getattr(xp, name)(a, [np.inf, 1, np.nan], "full"), np.arange(1.0, 6))
    agree(lambda xp, a: getattr(xp, name)(a, [np.inf, 1, 2], "full"), np.arange(1.0, 6))


@both
def test_only_vectors(name):
    agree(lambda xp, a: getattr(xp, name)(a, 2), np.arange(3))
    agree(lambda xp, a: getattr(xp, name)(a, a), np.ones((2, 2)))


@pytest.mark.parametrize("taps", [3, 300])
@pytest.mark.parametrize("dtype", ["f4", "i1"])
def test_no_temporary_of_all_the_products(dtype, taps):
    a, v = whole(dtype, TUNED_SIZE), whole("f4", taps, seed=1)
    agree(lambda xp, a, v: xp.convolve(a, v, "same"), a, v)
    a, v = ga.to_device(a), ga.to_device(v)
    with counted() as counts:
        ga.evaluate(np.convolve(a, v))
    assert counts["downloads"] == 0
    assert counts["peak_bytes"] < 16 * a.size * v.itemsize


@pytest.fixture
def ffts_are_cheap(monkeypatch):
    for name in ("_FFT_SAMPLE_COST", "_GPU_FFT_CALL_COST", "_CPU_FFT_CALL_COST"):
        monkeypatch.setattr(f"gpuarr._numerics._convolution.{name}", 0)


@both
@pytest.mark.usefixtures("ffts_are_cheap")
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f4", "c8", "f8"])
def test_ffts_keep_whole_numbers_whole(name, mode, dtype):
    a, v = whole(dtype, 300), whole(dtype, 50, seed=1)
    function = lambda xp, a, v: getattr(xp, name)(a, v, mode)  # noqa: E731
    agree(function, a, v)
    agree(function, v, a)


@both
@pytest.mark.usefixtures("ffts_are_cheap")
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize("special", [0.5, np.nan, np.inf])
@pytest.mark.parametrize(("operand", "place"), [(0, 0), (0, 150), (0, -1), (1, 7)])
def test_ffts_keep_special_values_local(name, mode, dtype, special, operand, place):
    vectors = [sample(dtype, 300), sample(dtype, 40, seed=1)]
    vectors[operand][place] = special
    got = getattr(ga, name)(*map(ga.to_device, vectors), mode).to_host()
    with np.errstate(invalid="ignore"):
        want = getattr(np, name)(*vectors, mode)
    finite = np.isfinite(want)
    np.testing.assert_array_equal(np.isfinite(got), finite)
    np.testing.assert_allclose(got[finite], want[finite], atol=200 * np.finfo(dtype).eps)
    if dtype == "f4":
        np.testing.assert_array_equal(got[~finite], want[~finite])


@pytest.mark.usefixtures("ffts_are_cheap")
def test_ffts_are_not_taken_for_values_too_large_for_them():
    a = sample("i8", 200) * 2**40 + 1
    agree(lambda xp, a: xp.convolve(a, a[:50]), a)
    spike = np.zeros(200, "f4")
    spike[5] = 1e37
    agree(lambda xp, a, v: xp.convolve(a, v), spike, np.full(50, 0.5, "f4"))


@pytest.mark.usefixtures("ffts_are_cheap")
def test_ffts_give_no_negative_probability():
    tail = 0.5 ** np.arange(1.0, 200)
    assert ga.convolve(ga.to_device(tail), ga.to_device(tail)).min() >= 0


def test_long_vectors_take_ffts():
    a, v = sample("f4", 1 << 17), sample("f4", 1 << 16, seed=1)
    with ga.profile() as profile:
        got = ga.convolve(ga.to_device(a), ga.to_device(v))
    assert not any("window" in record.name for record in profile.records)
    assert_same(got, fftconvolve(a.astype("f8"), v.astype("f8")).astype("f4"), ulps=8, scale=1000)


@both
def test_a_few_long_sums(name):
    a, v = whole("f4", 5001), whole("f4", 5001, seed=1)
    agree(lambda xp, a, v: getattr(xp, name)(a, v, "valid"), a, v)
