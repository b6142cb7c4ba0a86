import numpy as np
import pytest
from oracle import LAYOUTS, TUNED_SIZE, agree, counted, sample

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
