import numpy as np
import pytest
from oracle import agree, counted, sample

import gpuarr as ga

M = sample("f8", (3, 4))
COPYING = ["constant", "edge", "wrap", "reflect", "symmetric", "maximum", "minimum"]
COMPUTING = ["mean", "median", "linear_ramp"]
WIDTHS = [0, 2, (1, 0), (11, 17), ((0, 0), (2, 9)), [[1], [2]], -1, 1.0, (1, 2, 3)]


@pytest.mark.parametrize("width", WIDTHS, ids=str)
@pytest.mark.parametrize("mode", COPYING + COMPUTING)
def test_modes(mode, width):
    agree(lambda xp, a: xp.pad(a, width, mode), M, ulps=8 if mode in COMPUTING else 0, scale=1)


@pytest.mark.parametrize("mode", COPYING + COMPUTING)
def test_integers_and_thin_shapes(mode):
    agree(lambda xp, a: xp.pad(a, 4, mode), sample("i2", (1, 5)))
    agree(lambda xp, a: xp.pad(a, ((0, 0), (1, 2)), mode), np.zeros((0, 2)))
    agree(lambda xp, a: xp.pad(a, 1, mode), np.zeros((0, 2)))
    agree(lambda xp, a: xp.pad(a, 1, mode), np.array(2.0))


@pytest.mark.parametrize("width", [1, (2, 3), (13, 1), (20, 20)], ids=str)
@pytest.mark.parametrize("mode", ["reflect", "symmetric"])
def test_odd_reflections(mode, width):
    for x in (M, M[:1], M[:2]):
        agree(lambda xp, a: xp.pad(a, width, mode, reflect_type="odd"), x)


@pytest.mark.parametrize("values", [1.5, (1, 2), ((1, 2), (3, 4)), [[5], [6]], np.nan, (1, 2, 3)])
def test_values(values):
    agree(lambda xp, a: xp.pad(a, (1, 2), constant_values=values), M)
    agree(lambda xp, a: xp.pad(a, (1, 2), constant_values=xp.asarray(values)), M)
    agree(lambda xp, a: xp.pad(a, 3, "linear_ramp", end_values=values), M, ulps=8, scale=8)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i8", "f4", "f8"])
@pytest.mark.parametrize("flat", [0, 1])
def test_ramps_round_as_numpys_do(dtype, flat):
    """One slope of zero changes how NumPy rounds all the others."""
    x = np.array([[flat, 49, 98], [7, 3, 21]], dtype)
    agree(lambda xp, a: xp.pad(a, ((49, 7), (3, 21)), "linear_ramp"), x)
    agree(lambda xp, a: xp.linspace(0, a[0], 50, dtype=dtype), x)


@pytest.mark.parametrize("span", [1, (2, 9), ((1, 2), (3, 1)), 0, -1], ids=str)
def test_stat_length(span):
    agree(lambda xp, a: xp.pad(a, 2, "maximum", stat_length=span), M)


def test_a_constant_is_cast_to_the_dtype():
    agree(lambda xp, a: xp.pad(a, 1, constant_values=2.9), sample("i2", 4))
    agree(lambda xp, a: xp.pad(a, 1, constant_values=-1), sample("u1", 4))


def test_widths_by_axis():
    padded = ga.pad(ga.to_device(M), {-1: (1, 2)})
    np.testing.assert_array_equal(padded.to_host(), np.pad(M, ((0, 0), (1, 2))))


def test_empty_mode_keeps_the_middle():
    agree(lambda xp, a: xp.pad(a, 1, "empty")[1:-1, 1:-1], M)


def test_a_function_as_mode():
    def border(vector, width, axis, options):
        vector[: width[0]] = options["value"] + axis

    agree(lambda xp, a: xp.pad(a, (2, 1), border, value=5), M)


def test_unknown_modes_and_keywords():
    agree(lambda xp, a: xp.pad(a, 1, "mirror"), M)
    agree(lambda xp, a: xp.pad(a, 1, "edge", constant_values=1), M)
    with pytest.raises(ValueError, match="reflect_type"):
        ga.pad(ga.to_device(M), 1, "reflect", reflect_type="uneven")


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap"])
def test_one_launch(mode):
    x = ga.to_device(M)
    with counted() as counts:
        ga.evaluate(ga.pad(x, 2, mode))
    assert counts["launches"] == 1


def test_no_padding_still_copies():
    x = ga.to_device(M)
    assert not any(ga.shares_memory(ga.pad(x, 0, mode), x) for mode in COPYING + COMPUTING)
