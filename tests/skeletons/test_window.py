"""The window skeleton against its definition, on whole numbers, which add exactly in any order."""

import numpy as np
import pytest
from oracle import LAYOUTS, assert_same, counted
from scipy import ndimage

import gpuarr as ga
from gpuarr._math._sliding import slide

PADDING = {
    "constant": "constant",
    "omit": "constant",
    "nearest": "edge",
    "reflect": "symmetric",
    "mirror": "reflect",
    "wrap": "wrap",
}
COMBINE = {"sum": np.add, "min": np.minimum, "max": np.maximum}


def expected(x, weights, reducer, starts, steps, shape, mode, cval):
    """Weights that cannot count are left out, as NaN."""
    for axis, (start, step, length) in enumerate(zip(starts, steps, shape, strict=True)):
        n, span = x.shape[axis], (length - 1) * step + weights.shape[axis]
        margin = max(-start, start + span - n, 0)
        beyond = {"constant_values": n} if PADDING[mode] == "constant" else {}
        places = np.pad(np.arange(n), margin, PADDING[mode], **beyond)[margin + start :][:span]
        x = np.insert(x, n, 0 if mode == "omit" else cval, axis).take(places, axis)
    windows = np.lib.stride_tricks.sliding_window_view(x, weights.shape)
    windows = windows[tuple(slice(None, None, step) for step in steps)]
    if reducer == "sum":
        taps = list(range(x.ndim, 2 * x.ndim))
        return np.einsum(windows, [..., *taps], weights, taps, [...])
    present = np.isfinite(weights)
    return COMBINE[reducer].reduce(windows[..., present] + weights[present], -1)


def check(rng, x_shape, taps, steps=None):
    """One window, with the rest of its arguments at random."""
    ndim = len(taps)
    reducer = rng.choice(["sum", "sum", "min", "max"])
    dtypes = ["f4", "f4", "f8", "i2", "u1"] + ["c8", "c16", "i8", "f2"] * (reducer == "sum")
    dtype = np.dtype(rng.choice(dtypes))
    x = rng.integers(0, 5, x_shape).astype(dtype)
    weights = rng.integers(-2, 3, taps).astype("f4" if dtype.kind == "f" else "i2")
    if dtype.kind == "c":
        x, weights = x + 1j * np.flip(x), (weights - 1j * np.flip(weights)).astype(dtype)
    window = weights
    if rng.random() < 0.3:
        window, weights = taps, np.full(taps, int(reducer == "sum"))
    elif reducer != "sum" and rng.random() < 0.5:
        window = weights >= weights.flat[0]
        weights = np.where(window, 0, np.nan)
    if window is not taps and rng.random() < 0.5:
        window = LAYOUTS[rng.choice(list(LAYOUTS))](ga, ga.to_device(window))
    steps = steps or (1,) * ndim
    starts = [int(rng.integers(-length, 2)) if length > 1 else 0 for length in taps]
    shape = [
        max((n + (int(rng.integers(-length, length)) if length > 1 else 0)) // step, 1)
        for n, length, step in zip(x_shape, taps, steps, strict=True)
    ]
    mode = rng.choice([mode for mode in PADDING if reducer == "sum" or mode != "omit"])
    result_dtype = np.promote_types(dtype, "i4" if dtype.kind in "iu" else "f4")
    layout = rng.choice(list(LAYOUTS)) if rng.random() < 0.5 else None
    on_device = LAYOUTS[layout](ga, ga.to_device(x)) if layout else ga.to_device(x)
    x = ga.to_host(on_device).astype(np.promote_types(dtype, "f8"))
    got = slide(
        on_device,
        window,
        reducer,
        starts=starts,
        steps=steps,
        shape=shape,
        mode=mode,
        cval=3,
        dtype=result_dtype,
    )
    if isinstance(window, ga.ndarray) and window.dtype == bool:
        weights = np.where(ga.to_host(window), 0, np.nan)
    elif isinstance(window, ga.ndarray):
        weights = ga.to_host(window)
    want = expected(x, weights, reducer, starts, steps, shape, mode, 3).astype(result_dtype)
    case = (x_shape, taps, steps, starts, shape, reducer, dtype, mode, layout, type(window))
    assert got.flags.c_contiguous
    np.testing.assert_array_equal(ga.to_host(got), want, str(case), strict=True)


@pytest.mark.parametrize("seed", range(6))
def test_random_windows(seed):
    rng = np.random.default_rng(seed)
    for _ in range(50):
        ndim = int(rng.integers(1, 6))
        longest = round(6000 ** (1 / ndim))
        x_shape = tuple(int(rng.choice([1, 3, rng.integers(2, longest + 1)])) for _ in range(ndim))
        taps = tuple(
            int(rng.choice([1, 1, 2, 3, rng.integers(2, 40 // ndim**2 + 3)])) for _ in x_shape
        )
        steps = tuple(map(int, rng.choice([1, 1, 2, 5], ndim))) if rng.random() < 0.2 else None
        check(rng, x_shape, taps, steps)


@pytest.mark.parametrize(
    ("x_shape", "taps"),
    [
        ((70_000,), (33,)),
        ((300, 270), (3, 4)),
        ((300, 100, 3), (1, 18, 1)),
        ((40, 50, 45), (17, 1, 1)),
        ((50,), (13_000,)),
        ((9, 40), (120, 130)),
        ((5, 4, 9), (24, 25, 26)),
        ((2,) * 8 + (1,) * 9 + (2,), (1,) * 4 + (2,) + (1,) * 13),
    ],
)
def test_many_tiles_and_windows_beyond_shared_memory(x_shape, taps):
    rng = np.random.default_rng(len(x_shape) + taps[0])
    for _ in range(1 if max(taps) > 20 and x_shape[0] < 99 else 3):
        check(rng, x_shape, taps)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("length", [1, 2, 5, 18, 37])
@pytest.mark.parametrize("symmetry", [1, -1, 0])
def test_the_folded_order_gives_scipys_bits(symmetry, length, axis):
    rng = np.random.default_rng(length)
    x, weights = rng.normal(size=(70, 50)), rng.normal(size=length)
    weights = weights + symmetry * weights[::-1]
    window = np.expand_dims(weights, 1 - axis)
    got = slide(ga.to_device(x), window, mode="mirror", order="folded")
    assert_same(got, ndimage.correlate1d(x, weights, axis, mode="mirror"))


def test_the_exact_order_gives_scipys_bits_and_skips_what_it_does():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(20, 30, 25)), rng.normal(size=(3, 4, 5))
    x[9, 9, 9], weights[1], weights[0, 0, 0] = np.nan, 0, 1e-17
    got = slide(ga.to_device(x), weights, mode="wrap", order="exact", negligible=2.0**-52)
    assert_same(got, ndimage.correlate(x, weights, mode="wrap"))


@pytest.mark.parametrize("reducer", COMBINE)
@pytest.mark.parametrize("length", [3, 40])
def test_a_nan_reaches_only_its_windows(reducer, length):
    x = np.ones(200, "f4")
    x[100] = np.nan
    got = ga.to_host(slide(ga.to_device(x), (length,), reducer, starts=[0]))
    assert np.flatnonzero(np.isnan(got)).tolist() == list(range(101 - length, 101))


def test_small_weights_on_the_host_need_no_upload():
    x = ga.to_device(np.ones((9, 9), "f4"))
    with counted() as counts:
        ga.evaluate(slide(x, np.ones((7, 7), "f4")))
    assert (counts["launches"], counts["uploads"], counts["downloads"]) == (1, 0, 0)


def test_no_axes_and_no_elements():
    assert_same(slide(ga.to_device(np.array(2.0)), np.array(3.0)), np.array(6.0))
    assert slide(ga.empty((0, 3)), (3, 3)).shape == (0, 3)
    with pytest.raises(ValueError, match="empty array"):
        slide(ga.empty(0), (3,), shape=(2,))
