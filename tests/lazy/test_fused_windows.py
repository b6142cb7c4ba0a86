"""A window runs inside the map that needs it, with its pending input, and that cannot be seen."""

import numpy as np
import pytest
from oracle import assert_same, compiled_for_gpu, counted, sample

import gpuarr as ga
from gpuarr import ndimage
from gpuarr._math._sliding import slide


def smooth(x, **keywords):
    return ndimage.gaussian_filter1d(x, 1.5, 0, **keywords)


def into(x, y):
    x[::-1] += smooth(y) * 2
    return x


def own_output(x, y):
    x += smooth(x * 2)
    return x


def held(x, y):
    smoothed = smooth(x)
    return smoothed > y, smoothed


def overwritten_input(x, y):
    weights = y[0, :5].copy()
    result = ndimage.correlate1d(x + 1, weights) - x
    x[...], weights[...] = 0, 0
    return result


# Each program, and its launches once its kernels are compiled.
PROGRAMS = {
    "before": (lambda x, y: smooth(ga.log1p(x * x) - y[0]), 1),
    "after": (lambda x, y: ga.where(smooth(x) > y, x, y[:, :1]), 1),
    "both, with counters": (lambda x, y: smooth(x + ga.arange(x.shape[1])) * ga.arange(70), 1),
    "weights on the device": (lambda x, y: ndimage.convolve(x * 2, y[:3, :4], mode="wrap") + 1, 1),
    "extreme of integers": (lambda x, y: ndimage.maximum_filter((x * 9).astype("i1"), 3) == 4, 1),
    "complex": (lambda x, y: abs(ga.convolve(x.ravel() * 1j, y[0, :9] + 0j)), 2),
    "a view of the input": (lambda x, y: smooth((x * 2)[1:, ::2], mode="constant", cval=3), 1),
    "a broadcast input": (lambda x, y: smooth(ga.broadcast_to(x[0] * 2, x.shape)) + y, 1),
    "two windows": (lambda x, y: ga.hypot(smooth(x), smooth(y)), 2),
    "one window twice": (lambda x, y: ga.square(smooth(x)) + x, 1),
    "a window of a window": (lambda x, y: smooth(smooth(x) - y) * 2, 2),
    "an output": (lambda x, y: smooth(x, output=y), 1),
    "an update": (into, 1),
    "an update of the input": (own_output, 1),
    "held": (held, 1),
    "overwritten input": (overwritten_input, 4),
    "a transposed input": (lambda x, y: smooth(x.T * 2), 2),
    "a transposed operand": (lambda x, y: smooth(x[:, :50]) + y[:, :50].T, 2),
    "a long window": (lambda x, y: ndimage.uniform_filter1d(x * 2, 400) + 1, 2),
    "a view of the result": (lambda x, y: smooth(x)[1:] * 2, 2),
    "a broadcast result": (lambda x, y: smooth(x[0]) + y, 2),
    "a reduction": (lambda x, y: (smooth(x * 2) > y).sum(), 2),
    "a scan": (lambda x, y: smooth(x).cumsum(1), 2),
    "a join": (lambda x, y: ga.stack([smooth(x), smooth(y)]), None),
}


def run(program):
    x, y = (ga.to_device(sample("f4", (50, 70), seed)) for seed in range(2))
    with counted() as counts:
        results = program(x, y)
        results = results if isinstance(results, tuple) else (results,)
        ga.evaluate(*results)
    return results, counts["launches"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_bits_are_those_of_separate_launches(name):
    program, launches = PROGRAMS[name]
    with ga.fusion(False):
        want = [result.to_host() for result in run(program)[0]]
    with ga.kernels("interpreted"):
        assert_same(run(program)[0], want)
    with ga.kernels("compiled"):
        got, count = run(program)
    assert_same(got, want)
    assert launches in (None, count)


@pytest.mark.parametrize("name", ["both, with counters", "extreme of integers", "held"])
def test_fused_windows_compile(name):
    with compiled_for_gpu(), ga.kernels("compiled"):
        run(PROGRAMS[name][0])


def test_no_window_waits_for_the_compiler():
    x = ga.to_device(sample("f4", (50, 70)))
    with ga.kernels("auto"), counted() as counts:
        ga.evaluate(ga.tanh(smooth(ga.cbrt(x) + 5)) - 3)
    assert counts["compile_waits"] == 0


def test_a_sum_of_many_windows_holds_few_at_once():
    x = ga.to_device(sample("f4", (200, 300)))
    with counted() as counts:
        ga.evaluate(sum(ndimage.uniform_filter1d(x, size) for size in range(2, 14)))
    assert counts["peak_bytes"] <= 3 * x.nbytes


def test_a_large_window_is_computed_once():
    x = ga.to_device(sample("f4", (50, 70)))
    smoothed, out = ndimage.gaussian_filter1d(x, 15), ga.empty_like(x)
    out[...] = smoothed * 2
    assert "evaluated" in ga.explain(smoothed)
    np.testing.assert_array_equal(out.to_host(), smoothed.to_host() * 2)


def test_explain_shows_the_window():
    x = ga.to_device(sample("f4", (50, 70)))
    assert "t1 = window(t0)" in ga.explain(smooth(x * 2) + 1)


def random_program(seed):
    """Windows among writes, views, shifts and joins, with arrays dropped at random."""
    rng = np.random.default_rng(seed)
    shape = [(9, 9), (40, 40), (6, 6, 6), (300,)][seed % 4]
    arrays = [ga.to_device(rng.normal(size=shape).astype("f4")) for _ in range(3)]

    def pick(choices):
        return choices[rng.integers(len(choices))]

    def window(a, b):
        taps = tuple(rng.integers(1, 4, len(shape)).tolist())
        weights = pick([taps, rng.normal(size=taps).astype("f4"), b[tuple(map(slice, taps))]])
        return slide(a, weights, pick(["sum", "max"]), mode=pick(["wrap", "constant"]))

    steps = [window] * 4 + [
        lambda a, b: a * 0.5 + b,
        lambda a, b: ga.add(a, b, out=a),
        lambda a, b: ga.multiply(b, 0.25, out=a),
        lambda a, b: pick([a.T, a[::-1]]),
        lambda a, b: ga.roll(a, 1, 0) - b,
        lambda a, b: ga.tanh(a) + b[:1],
        lambda a, b: a - b.max(0),
        lambda a, b: ga.concatenate([a[:2], b[2:]]),
    ]
    for _ in range(14):
        arrays.append(pick(steps)(pick(arrays), pick(arrays)))
        if len(arrays) > 4 and rng.random() < 0.7:
            del arrays[rng.integers(len(arrays))]
    return arrays


def test_random_programs():
    for seed in range(40):
        with ga.fusion(False):
            want = [array.to_host() for array in random_program(seed)]
        assert_same(random_program(seed), want)
