import numpy as np
import pytest
from oracle import TUNED_SIZE, agree, counted, sample

import gpuarr as ga

REDUCTIONS = ["nansum", "nanprod", "nanmin", "nanmax", "nanmean", "nanvar", "nanstd"]
OTHERS = ["nanargmin", "nanargmax", "nancumsum", "nancumprod"]
# Sums and products of a few terms of size 1, in any order.
SUMS = {"ulps": 16, "scale": 1}


def with_holes(dtype, shape=(4, 6)):
    """Row 1 is all NaN, and no column is."""
    x = sample(dtype, shape)
    if x.dtype.kind in "fc":
        x[1] = x[0, ::2] = x[2, -1] = np.nan
    return x


@pytest.mark.parametrize("name", REDUCTIONS + OTHERS)
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_axes(name, axis):
    agree(lambda xp, x: getattr(xp, name)(x, axis), with_holes("f8"), **SUMS)


@pytest.mark.parametrize("name", REDUCTIONS + OTHERS)
@pytest.mark.parametrize("dtype", ["i1", "f2", "c8"])
def test_dtypes(name, dtype):
    agree(lambda xp, x: getattr(xp, name)(x, 0), with_holes(dtype), **SUMS)


@pytest.mark.parametrize("name", REDUCTIONS + OTHERS)
def test_nothing_but_nans_or_nothing(name):
    for x in (np.full(3, np.nan), np.zeros(0), np.array(2.0)):
        agree(lambda xp, x: getattr(xp, name)(x), x)


@pytest.mark.parametrize("name", ["nanargmin", "nanargmax"])
@pytest.mark.parametrize("axis", [None, 0, -1, 2])
def test_positions_among_nans_and_infinities(name, axis):
    def body(xp, x):
        find = getattr(xp, name)
        found = find(x, axis, keepdims=True)
        return found, find(x, axis), find(x, axis, xp.zeros_like(found), keepdims=True)

    for other in (np.inf, -np.inf, 1, np.nan):
        agree(body, np.array([[np.nan, other], [other, 2]]))
        agree(body, np.array([[np.nan, other]]))


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("numbers", [0, 1, 50])
def test_a_few_numbers_among_many_nans(axis, numbers):
    x = np.full((50, 50), np.nan)
    x[np.arange(numbers) - 1, np.arange(numbers) - 3] = 1
    agree(lambda xp, x: xp.nanargmax(x, axis), x)


def test_an_answer_that_was_given_up_is_not_taken_for_the_next():
    x = ga.to_device(np.full(2**22, np.nan, "f4"))
    for _ in range(70):
        ga.evaluate(ga.sort(x[: 2**16]))
        # This fails while its question about NaNs is still on the way.
        with pytest.raises(TypeError):
            ga.nanargmin(x, (0,))
        assert not ga._core.request_any(x > 0)


def test_a_slice_of_only_nans_leaves_out_alone():
    out = ga.full(4, 7)
    with pytest.raises(ValueError, match="All-NaN"):
        ga.nanargmax(ga.to_device(with_holes("f4")), 1, out)
    assert out.to_host().tolist() == [7] * 4


@pytest.mark.parametrize("name", REDUCTIONS)
def test_where_out_and_keepdims(name):
    extra = {} if name in ("nanmean", "nanvar", "nanstd") else {"initial": 0.5}

    def body(xp, x, mask, out):
        return getattr(xp, name)(x, 0, out=out, keepdims=True, where=mask, **extra) is out

    agree(body, with_holes("f8"), sample("u1", (4, 6)) > 1, np.zeros((1, 6)), **SUMS)


@pytest.mark.parametrize(
    "options",
    [
        {"ddof": 1},
        {"ddof": 3},
        {"correction": 1},
        {"ddof": 1, "correction": 1},
        {"dtype": "i8"},
        {"mean": 0.25},
    ],
    ids=str,
)
def test_variance_options(options):
    agree(lambda xp, x: xp.nanstd(x, 1, **options), with_holes("f8"), **SUMS)


def test_infinities_are_values():
    x = np.array([[np.nan, -np.inf, -np.inf], [np.inf, np.nan, np.inf], [np.inf, 1, np.nan]])
    agree(lambda xp, x: [getattr(xp, name)(x, 1) for name in REDUCTIONS + OTHERS], x)


@pytest.mark.parametrize("dtype", ["i2", "f2", "f8", "c8"])
@pytest.mark.parametrize("options", [{}, {"nan": 7, "posinf": 1.5, "neginf": -2}, {"copy": False}])
def test_nan_to_num(dtype, options):
    x = np.array([1, 2, 3, 4] if dtype == "i2" else [np.nan, np.inf, -np.inf, -0.0], dtype)
    if dtype == "c8":
        x.imag = x.real[::-1]
    agree(lambda xp, x: xp.nan_to_num(x, **options), x, signed_zeros=True)


def test_the_test_for_nans_fuses():
    host = with_holes("f4", (64, TUNED_SIZE // 4))
    agree(lambda xp, x: xp.nanvar(x), host, ulps=32)
    x = ga.to_device(host)
    with counted() as counts:
        ga.evaluate(*(getattr(np, name)(x) for name in REDUCTIONS))
    assert counts["downloads"] == 0
    assert counts["peak_bytes"] < x.size
