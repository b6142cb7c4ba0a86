"""lfilter, sosfilt and their zero-phase forms, against SciPy's."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.signal
from oracle import LAYOUTS, assert_same, counted, sample
from scipy_oracle import Host, Pair, assert_close, batch_shape, pick

import gpuarr as ga
from gpuarr.signal._transitions import transition_powers

SIGNAL = Pair(scipy.signal, ga.signal)
# On a GPU, the last two are cut into chunks, of which the last is short or full.
LENGTHS = [1, 37, 1500, 4096]


def stable_ratio(rng, zeros, poles, dtype):
    """The tail of the denominator sums to less than its head."""
    b, a = sample(dtype, zeros + 1, rng), sample(dtype, poles + 1, rng)
    a[0] = 1.25 * abs(a[1:]).sum() + 1
    return b, a


def stable_sections(rng, count, dtype):
    pairs = [stable_ratio(rng, 2, 2, dtype) for _ in range(count)]
    return np.array([[*b, 1, *a[1:] / a[0]] for b, a in pairs], dtype)


def with_delays(shape, axis, count):
    return tuple(count if i == axis % len(shape) else n for i, n in enumerate(shape))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("orders", [(0, 0), (9, 0), (0, 1), (5, 3), (16, 16), (17, 2), (3, 300)])
def test_lfilter(orders, dtype):
    rng = np.random.default_rng(orders)
    for length in LENGTHS:
        (shape, axis), (b, a) = batch_shape(rng, length), stable_ratio(rng, *orders, dtype)
        x, zi = sample(dtype, shape), sample(dtype, with_delays(shape, axis, max(orders)), 1)
        SIGNAL.agree("lfilter", *pick(rng, (b, a), (Host(b), Host(a))), x, axis)
        SIGNAL.agree("lfilter", Host(b), a, x, axis, pick(rng, zi, Host(zi)))


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_a_high_order_along_a_long_signal(dtype):
    b, a = stable_ratio(np.random.default_rng(0), 3, 18, dtype)
    SIGNAL.agree("lfilter", b, a, sample(dtype, (21_000, 2)), 0, sample(dtype, (18, 1)))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("count", [1, 3, 4, 9])
def test_sosfilt(count, dtype):
    rng = np.random.default_rng(count)
    for length in LENGTHS:
        (shape, axis), sos = batch_shape(rng, length), stable_sections(rng, count, dtype)
        x, zi = sample(dtype, shape), sample(dtype, (count, *with_delays(shape, axis, 2)), 1)
        SIGNAL.agree("sosfilt", pick(rng, sos, Host(sos)), x, axis)
        SIGNAL.agree("sosfilt", sos, x, axis, zi)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_no_downloads(layout):
    sos, host = scipy.signal.butter(5, 0.1, output="sos"), sample("f8", (2000, 9))
    x = LAYOUTS[layout](ga, ga.to_device(host))
    with counted() as counts:
        got = [ga.signal.sosfilt(sos, x, 0), ga.signal.sosfiltfilt(sos, x.T)]
    assert counts["downloads"] == 0
    assert_close(
        got, [scipy.signal.sosfilt(sos, host, 0), scipy.signal.sosfiltfilt(sos, host.T)], 64
    )


@pytest.mark.parametrize("dtype", ["i2", "?", "f2", "f4", "c8"])
def test_the_coefficients_promote_the_signal(dtype):
    x, sos = sample(dtype, 50), scipy.signal.butter(2, 0.3, output="sos")
    SIGNAL.agree("sosfilt", sos, x)
    SIGNAL.agree("lfilter", [1, 2], [1, -0.5], x)
    SIGNAL.agree("lfilter", [0.5, 2], 4, x)


def extended_precision(b, a, x):
    return scipy.signal.lfilter(*(v.astype(np.longdouble) for v in (b, a, x)))


@pytest.mark.parametrize(
    ("dtype", "order", "cutoff"),
    [("f8", 8, 0.02), ("f8", 4, 0.001), ("f8", 20, 0.2), ("f4", 3, 0.01)],
)
def test_crowded_poles_lose_no_more_digits_than_in_scipy(dtype, order, cutoff):
    b, a = (v.astype(dtype) for v in scipy.signal.butter(order, cutoff))
    x = sample(dtype, 30_000) + 1
    exact = extended_precision(b, a, x)
    ours, theirs = ga.signal.lfilter(b, a, ga.to_device(x)).to_host(), scipy.signal.lfilter(b, a, x)
    assert np.linalg.norm(ours - exact) <= 3 * np.linalg.norm(theirs - exact)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_sharp_sections_lose_no_more_digits_than_in_scipy(dtype):
    sos = scipy.signal.ellip(12, 0.1, 90, [0.02, 0.024], "bandpass", output="sos").astype(dtype)
    x = sample(dtype, 60_000)
    exact = scipy.signal.sosfilt(sos.astype(np.longdouble), x)
    ours, theirs = ga.signal.sosfilt(sos, ga.to_device(x)).to_host(), scipy.signal.sosfilt(sos, x)
    assert np.linalg.norm(ours - exact) <= 3 * np.linalg.norm(theirs - exact)


def test_transition_powers_have_twice_the_digits():
    rows, exact = np.array(scipy.signal.butter(4, 0.01)), np.frompyfunc(Fraction, 1, 1)
    step = np.eye(4, k=-1)
    step[0] = -rows[1, 1:]
    want = np.linalg.matrix_power(exact(step), 32)
    powers = transition_powers("direct", rows.tobytes(), rows.dtype, range(4, 6))
    assert (abs(exact(powers[1]).sum(-1) - want) <= 2**-104 * abs(want)).all()


def test_transition_powers_of_complex_sections():
    sos, start = stable_sections(np.random.default_rng(0), 3, "c8"), sample("c16", (3, 2))
    (power,) = transition_powers("sections", sos.tobytes(), sos.dtype, range(3, 4))
    want = scipy.signal.sosfilt(sos, np.zeros(8), zi=start)[1].ravel()
    np.testing.assert_allclose((start.ravel().view("f8") @ power).view("c16"), want, 1e-12)


def test_a_nan_reaches_all_later_samples_and_no_earlier_one():
    x = sample("f8", (2, 5000))
    x[1, 3000] = np.nan
    SIGNAL.agree("sosfilt", scipy.signal.butter(4, 0.4, output="sos"), x)
    SIGNAL.agree("lfilter", [1.0, 1.0], [1.0], x)


def test_an_integrator_and_an_unstable_filter():
    SIGNAL.agree("lfilter", [1.0], [1, -1], sample("i4", 9000), ulps=0)
    SIGNAL.agree("lfilter", [1.0], [1, -2], np.eye(1, 9000, 8900)[0], ulps=0)


def test_empty_signals_keep_their_states():
    y, zf = ga.signal.lfilter([1.0], [1, 0.5], ga.zeros((2, 0)), zi=np.ones((2, 1)))
    assert_same([y, zf], [np.zeros((2, 0)), np.ones((2, 1))])
    assert ga.signal.sosfilt([1.0, 0, 0, 1, 0, 0], ga.zeros((0, 5))).shape == (0, 5)


@pytest.mark.parametrize("padtype", ["odd", "even", "constant", None])
def test_zero_phase(padtype):
    rng = np.random.default_rng(len(str(padtype)))
    for length, order, dtype in [(40, 1, "f8"), (300, 4, "c16"), (3000, 9, "f4"), (1100, 2, "f8")]:
        shape, axis = batch_shape(rng, length)
        x, padlen = sample(dtype, shape), pick(rng, None, None, 0, 39)
        sos = scipy.signal.butter(order, 0.4, output="sos").astype(x.real.dtype)
        SIGNAL.agree("sosfiltfilt", sos, x, axis, padtype, padlen)
        b, a = scipy.signal.butter(min(order, 4), 0.4)
        SIGNAL.agree("filtfilt", b, a, x, axis, padtype, padlen)
        SIGNAL.agree("filtfilt", b, 1, x, axis, padtype, padlen)


def test_an_odd_extension_of_integers_does_not_overflow():
    sos, x = scipy.signal.butter(2, 0.3, output="sos"), np.tile(np.uint8([250, 3]), 20)
    assert_close(
        ga.signal.sosfiltfilt(sos, ga.to_device(x)), scipy.signal.sosfiltfilt(sos, x * 1.0), 16
    )


@pytest.mark.parametrize("irlen", [None, 40])
def test_gustafsson_s_method(irlen):
    b, a = scipy.signal.butter(3, 0.3)
    SIGNAL.agree("filtfilt", b, a, sample("f8", (200, 3)), 0, method="gust", irlen=irlen, ulps=999)
    SIGNAL.agree("filtfilt", [2.0], [4.0], sample("f8", 20), method="gust")


X, SOS = np.ones((3, 20)), np.array([[1.0, 0, 0, 1, 0.5, 0]])


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("lfilter", ([], [1], X)),
        ("lfilter", ([[1.0]], [1], X)),
        ("lfilter", ([1], [0, 1], X)),
        ("lfilter", ([1], [1, 1], X, 2)),
        ("lfilter", ([1], [1, 1], np.ones(()))),
        ("lfilter", ([1], [1, 1], np.arange(4))),
        ("lfilter", ([1], [1, 1], X, 1, np.ones(1))),
        ("lfilter", ([1], [1, 1], X, 1, np.ones((2, 1)))),
        ("lfilter", ([1, 1, 1], [1], X, 1, np.ones((3, 1)))),
        ("sosfilt", (SOS[:, :5], X)),
        ("sosfilt", (2 * SOS, X)),
        ("sosfilt", (SOS, X, 2)),
        ("sosfilt", (SOS, X, 1, np.ones((1, 2, 3)))),
        ("sosfiltfilt", (SOS, X, 0)),
        ("sosfiltfilt", (SOS, X, 1, "wrap")),
        ("filtfilt", ([1], [1, 0.5], X, 1, "odd", 20)),
        ("filtfilt", ([1], [1, 0.5], X, 1, "odd", None, "other")),
    ],
)
def test_bad_arguments(name, args):
    SIGNAL.refuse(name, *args)
