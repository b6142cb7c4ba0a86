"""The transforms and their helpers, against numpy.fft."""

import itertools

import numpy as np
import pytest
from gpu_order import ON_GPU
from oracle import DTYPES, LAYOUTS, agree, assert_same, counted, sample

import gpuarr as ga
from gpuarr.fft import _small

ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
MANY_AXES = ["fftn", "ifftn", "rfftn", "irfftn"]
FROM_REAL = {"rfft", "ihfft", "rfft2", "rfftn"}

# A transform's error is a few eps for each halving of its length, relative to its largest bins.
ULPS = 16


@pytest.fixture(autouse=True, params=["library", "own kernel"] if ON_GPU else ["library"])
def way(request, monkeypatch):
    if request.param == "library":
        monkeypatch.setattr(_small, "is_small", lambda transform: False)
    return request.param


def signal(name, shape, double=True):
    """For the transforms to real it is not Hermitian, so the bins that NumPy ignores count."""
    return sample(("f4", "f8")[double] if name in FROM_REAL else ("c8", "c16")[double], shape)


def check(name, host, *args, layout="contiguous", **kwargs):
    def body(xp, x):
        x = LAYOUTS[layout](xp, x)
        return getattr(xp.fft, name)(x, *args, **kwargs), x

    want, _ = body(np, host)
    got, kept = body(ga, ga.to_device(host))
    assert_same(got, want, ulps=ULPS, scale=float(abs(want).max(initial=0)))
    assert_same(kept, host)
    return got, want


@pytest.mark.parametrize("name", ONE_AXIS)
@pytest.mark.parametrize("n", [None, 1, 2, 3, 6, 7, 16, 31])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_one_axis(name, n, axis):
    got, _ = check(name, signal(name, (6, 7, 4)), n, axis)
    assert got.flags.c_contiguous


@pytest.mark.parametrize("name", MANY_AXES)
@pytest.mark.parametrize(
    "axes",
    [None, (2,), (0, 1), (3, 4), (4, 3), (1, 2), (0, 4), (2, 3, 4), (3, 0, 1), (1, 2, 3, 4)],
)
def test_many_axes(name, axes):
    got, _ = check(name, signal(name, (3, 4, 2, 5, 6)), axes=axes)
    assert got.flags.c_contiguous


@pytest.mark.parametrize("name", MANY_AXES)
@pytest.mark.parametrize(
    ("s", "axes"),
    [
        ((3, 9), (0, 1)),
        ((8, 2), (2, 0)),
        ((-1, -1), (1, 2)),
        ((1, 4), (0, 1)),
        ((4, 1), (0, 1)),
        ((1, 1, 1), (0, 1, 2)),
        ((7, 3), (1, 1)),
        ((3, 6, 8), (2, 0, 2)),
        ((3, 6, 8), (0, 0, 1)),
    ],
)
def test_lengths_and_repeated_axes(name, s, axes):
    check(name, signal(name, (4, 5, 6)), s, axes)


@pytest.mark.parametrize("name", [*ONE_AXIS, *MANY_AXES, "fft2", "ifft2", "rfft2", "irfft2"])
@pytest.mark.parametrize("norm", [None, "backward", "ortho", "forward"])
def test_norms(name, norm):
    check(name, signal(name, (2, 5, 6), double=False), norm=norm)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft", "fft2", "rfft2", "irfft2"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("double", [False, True])
def test_layouts_are_followed_and_inputs_kept(name, layout, double):
    got, want = check(name, signal(name, (3, 6, 8), double), layout=layout)
    assert got.strides == want.strides


def test_broadcast_input():
    agree(
        lambda xp, x: xp.fft.fft2(xp.broadcast_to(x, (4, 6))), sample("c16", 6), ulps=ULPS, scale=24
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes(dtype):
    # With a power of two NumPy's float16 scale factor is exact.
    host = sample(dtype, (2, 8))
    for name in ONE_AXIS:
        if name in FROM_REAL and dtype.kind == "c":
            with pytest.raises(TypeError, match="needs real input"):
                getattr(ga.fft, name)(ga.to_device(host))
        else:
            check(name, host, 8)
    check("irfft2", host, (2, 8))


@pytest.mark.parametrize("name", ["fftn", "rfftn", "irfftn"])
@pytest.mark.parametrize("shape", [(1 << 16,), (10007,), (256, 129), (127, 131), (32, 33, 34)])
def test_large_and_prime_lengths(name, shape):
    check(name, signal(name, shape, double=False))


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.parametrize("n", [127, 360, 1000, 1024, 1025, 2048, 3**7, 127 * 113, 10**5, 2**18])
@pytest.mark.parametrize("double", [False, True])
def test_lengths_of_many_factors(name, n, double):
    check(name, signal(name, n, double), n)
    check(name, signal(name, (n // 3, 2), double), n, 0)


@pytest.mark.parametrize("n", [4, 256, 4096])
def test_a_constant_has_exact_zeros(n):
    agree(lambda xp, x: (xp.fft.fft(x), xp.fft.rfft(x), xp.fft.ifft(x)), np.full(n, 3.0))


@pytest.mark.parametrize("shape", [(8, 12), (7, 9), (64, 256), (6, 5, 8), (3, 4, 5, 6)])
def test_a_transform_to_real_keeps_its_input(shape):
    def body(xp, x):
        spectrum = xp.fft.rfftn(x)
        doubled = spectrum * 2
        axes = range(len(shape))
        backs = [xp.fft.irfftn(given, shape, axes) for given in (spectrum, doubled, spectrum)]
        return spectrum, doubled, backs, xp.fft.irfft(spectrum), xp.fft.hfft(spectrum), spectrum

    host = sample("f8", shape)
    agree(body, host, ulps=ULPS, scale=host.size)


def test_ignored_imaginary_parts_may_be_anything():
    host = sample("c16", (3, 5))
    host.imag[:, ::4] = np.nan
    check("irfft", host)


@pytest.mark.parametrize("name", ONE_AXIS)
def test_empty_arrays(name):
    check(name, signal(name, (0, 6)))
    with pytest.raises(ValueError, match="at least 1 point"):
        getattr(ga.fft, name)(ga.zeros((3, 0)))
    padded = getattr(ga.fft, name)(ga.zeros((3, 0)), 4)
    assert_same(padded, getattr(np.fft, name)(np.zeros((3, 1)), 4))


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x: xp.fft.fft(x, 0),
        lambda xp, x: xp.fft.fft(x, -3),
        lambda xp, x: xp.fft.fft(x, 4.0),
        lambda xp, x: xp.fft.fft(x, np.int8(4)),
        lambda xp, x: xp.fft.fft(x, axis=2),
        lambda xp, x: xp.fft.fft(x, norm="none"),
        lambda xp, x: xp.fft.fft(x[0, 0, ...]),
        lambda xp, x: xp.fft.fft([1, 2, 3]),
        lambda xp, x: xp.fft.irfft(x[:, :1]),
        lambda xp, x: xp.fft.fft2(x[0]),
        lambda xp, x: xp.fft.fftn(x, (3,), (0, 1)),
        lambda xp, x: xp.fft.fftn(x, (3, 0), (0, 1)),
        lambda xp, x: xp.fft.fftn(x, np.array([3, 4]), np.array([0, 1])),
        lambda xp, x: xp.fft.fftn(x, axes=()),
        lambda xp, x: xp.fft.rfftn(x.real, axes=()),
        lambda xp, x: xp.fft.rfft2(x),
        lambda xp, x: xp.fft.fft(x, out=x) is x,
        lambda xp, x: xp.fft.ifftn(x, out=x[::-1]),
        lambda xp, x: xp.fft.irfft(x, 6, out=x.imag),
        lambda xp, x: xp.fft.ihfft(x.real, out=xp.zeros((4, 4), "c16")),
        lambda xp, x: xp.fft.fft(x, out=xp.zeros((4, 5), "c16")),
        lambda xp, x: xp.fft.fft(x, out=xp.zeros((4, 6))),
        lambda xp, x: np.fft.fft2(x),
    ],
)
def test_arguments(call):
    agree(call, sample("c16", (4, 6)), ulps=ULPS, scale=24)


@pytest.mark.parametrize("arguments", [{"s": (4,)}, {"s": (None, 4), "axes": (0, 1)}])
def test_deprecated_lengths_warn(arguments):
    host = sample("c16", (3, 5))
    with pytest.warns(DeprecationWarning, match="axes") as caught:
        ga.fft.fftn(ga.to_device(host), **arguments)
    assert caught[0].filename == __file__
    with pytest.warns(DeprecationWarning, match="None"):
        check("fftn", host, **arguments)


def test_host_arrays_are_refused():
    with pytest.raises(ga.TransferError, match="fft"):
        ga.fft.fft(np.ones(4))
    with pytest.raises(TypeError, match="out"):
        ga.fft.fft(ga.ones(4), out=np.ones(4, "c16"))


@pytest.mark.parametrize(
    ("name", "order", "axes", "launches"),
    [
        ("fftn", "C", (0, 1, 2), 1),
        ("fftn", "F", (0, 1, 2), 1),
        ("fftn", "C", (2, 1), 1),
        ("fftn", "C", (0, 1), 1),
        ("fftn", "C", (0, 2), 2),
        ("fftn", "C", (1,), 3),
        ("rfftn", "C", (0, 1, 2), 1),
        ("ifftn", "C", (0, 1, 2), 2),
        ("irfftn", "C", (2,), 3),
        ("irfftn", "C", (0, 1, 2), 4),
    ],
)
def test_launches(name, order, axes, launches, way):
    launches = launches if way == "library" else len(axes)
    x = ga.to_device(signal(name, (4, 5, 6)).copy(order))
    with counted() as counts:
        ga.evaluate(getattr(ga.fft, name)(x, axes=axes))
    assert (counts["launches"], counts["uploads"], counts["downloads"]) == (launches, 0, 0)


def test_scaling_fuses_with_a_pending_input():
    host = sample("c16", 64)
    x = ga.to_device(host)
    with counted() as counts:
        product = x * x
        result = ga.fft.ifft(product)
        ga.evaluate(result)
    assert counts["launches"] == 2
    assert_same([result, product], [np.fft.ifft(host * host), host * host], ulps=ULPS, scale=1)


@pytest.mark.parametrize(("n", "d"), [*itertools.product([1, 2, 7, 8], [1.0, 0.3]), (5, 2)])
def test_frequencies(n, d):
    agree(lambda xp: (xp.fft.fftfreq(n, d), xp.fft.rfftfreq(np.int64(n), d)))


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequency_arguments(name):
    ours, theirs = getattr(ga.fft, name), getattr(np.fft, name)
    assert_same(ours(6, ga.asarray(0.5)), theirs(6, 0.5))
    assert_same(ours(6, dtype="f4"), theirs(6).astype("f4"))
    assert ours(6, device="cpu").device == "cpu"
    for n, error in ((2.0, ValueError), (-1, ValueError), (0, ZeroDivisionError)):
        with pytest.raises(error):
            ours(n)
    with pytest.raises(TypeError, match="floating"):
        ours(6, dtype=int)


@pytest.mark.parametrize("axes", [None, 0, -1, (0, 2), [1], (), 3])
def test_shifts(axes):
    host = sample("f8", (3, 4, 5))
    agree(lambda xp, x: (xp.fft.fftshift(x, axes), xp.fft.ifftshift(x, axes)), host)


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "arguments"),
    [
        ("fft", (2**20,), "f8", {}),
        ("ifft", (2**14, 70), "f4", {"norm": "ortho"}),
        ("fft", (3, 2**12, 90), "f4", {}),
        ("fft", (2**14, 70), "f8", {"norm": "forward"}),
        ("fft", (1025, 1025), "i2", {"n": 1100}),
        ("fft2", (1023, 1026), "f4", {}),
        ("ifft2", (1024, 1024), "f8", {"s": (1001, 64), "axes": (0, 1)}),
        ("fftn", (6, 50, 35, 100), "f8", {"axes": (3, 0, 2)}),
    ],
    ids=str,
)
def test_a_large_real_array_is_transformed_by_half(name, shape, dtype, arguments):
    got, want = check(name, sample(dtype, shape), **arguments)
    assert got.flags.c_contiguous == want.flags.c_contiguous
