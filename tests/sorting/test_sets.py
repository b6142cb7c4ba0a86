"""unique and the set functions."""

import numpy as np
import pytest
from oracle import agree, assert_same, counted, sample

import gpuarr as ga

WITH_NANS = np.array([7, np.nan, 3, 7, -np.nan, 3, -np.inf, 5], "f4")
INPUTS = {
    "bool": sample("?", 9),
    "int8": sample("i1", (4, 9)),
    "long": sample("i8", 30_000) * sample("i8", 30_000, 1),
    "nans": WITH_NANS,
    "float16": WITH_NANS.astype("f2"),
    "only nans": WITH_NANS[[1, 1]],
    "complex": np.append(sample("c8", 40).round(), [complex(1, np.nan), np.nan]).astype("c8"),
    "empty": sample("f4", (0, 3)),
    "scalar": sample("f4", ()),
}


@pytest.mark.parametrize("equal_nan", [True, False])
@pytest.mark.parametrize("x", INPUTS.values(), ids=INPUTS)
def test_unique(x, equal_nan):
    for wanted in [(False, False, False), (False, False, True), (True, True, True)]:
        agree(lambda xp, x, wanted=wanted: xp.unique(x, *wanted, equal_nan=equal_nan), x)


@pytest.mark.parametrize("shape", [(30, 3), (6, 2, 3), (9,), (0, 2), (3, 0)], ids=str)
@pytest.mark.parametrize("axis", [0, -1, 3])
def test_unique_slices(shape, axis):
    agree(lambda xp, x: xp.unique(x, True, True, True, axis), sample("u1", shape) % 2)


def test_rows_with_nans_are_distinct():
    agree(lambda xp, x: xp.unique(x.reshape(-1, 2)[[0, 1, 0, 1]], axis=0), WITH_NANS)


def test_the_array_api_family():
    x, want = ga.to_device(WITH_NANS), np.unique(WITH_NANS, True, True, True, equal_nan=False)
    everything = ga.unique_all(x)
    assert everything._fields == ("values", "indices", "inverse_indices", "counts")
    assert_same(everything, want)
    assert_same(ga.unique_values(x), want[0])
    assert_same(ga.unique_inverse(x).inverse_indices, want[2])
    assert_same(ga.unique_counts(x).counts, want[3])


def test_unique_downloads_only_its_size():
    x = ga.to_device(INPUTS["long"])
    with counted() as counts:
        ga.evaluate(*ga.unique_all(x))
    assert (counts["downloads"], counts["uploads"]) == (1, 0)


PAIRS = {
    "integers": (sample("i8", (3, 4)), sample("i8", 9, 1)),
    "mixed": (sample("i1", 12), WITH_NANS),
    "nans": (WITH_NANS, WITH_NANS[:3]),
    "first empty": (sample("i8", 0), sample("i8", 4)),
    "second empty": (sample("i8", 4), sample("i8", 0)),
    "both empty": (sample("i8", 0), sample("i8", 0)),
    "scalars": (np.array(3), np.array(3)),
}


@pytest.mark.parametrize("pair", PAIRS.values(), ids=PAIRS)
def test_set_functions(pair):
    for name in ("isin", "intersect1d", "union1d", "setdiff1d", "setxor1d"):
        agree(lambda xp, a, b, name=name: getattr(xp, name)(a, b), *pair)
    agree(lambda xp, a, b: xp.isin(a, b, invert=True), *pair)
    agree(lambda xp, a, b: xp.intersect1d(a, b, return_indices=True), *pair)


def test_assume_unique():
    pair = np.array([5, 1, 9, 3]), np.array([3, 8, 5])
    for name in ("isin", "intersect1d", "setdiff1d", "setxor1d"):
        agree(lambda xp, a, b, name=name: getattr(xp, name)(a, b, assume_unique=True), *pair)
    agree(lambda xp, a, b: xp.intersect1d(a, b, True, True), *pair)


def test_isin_is_exact_across_signedness():
    signed, unsigned = ga.asarray([-1, 2**62, 2**62 + 1]), ga.asarray([2**64 - 1, 2**62 + 1], "u8")
    assert ga.isin(signed, unsigned).tolist() == [False, False, True]
    assert ga.isin(unsigned, signed).tolist() == [False, True]


@pytest.mark.parametrize("kind", ["sort", "table", "hash"])
def test_isin_kinds(kind):
    agree(lambda xp, a: xp.isin(a, [3, 5], kind=kind), sample("i8", 20))
    agree(lambda xp, a: xp.isin(a, [3, 5], kind=kind), WITH_NANS)


def test_isin_with_a_python_int_past_int64():
    large = np.array([1, 2**64 - 1], "u8")
    agree(lambda xp, x: [xp.isin(2**64 - 1, x), xp.isin(x, 2**64 - 2)], large)


@pytest.mark.parametrize("assume_unique", [False, True])
@pytest.mark.parametrize("dtype", ["i1", "f4"])
def test_setxor1d_promotes_a_python_number_as_numpy_does(dtype, assume_unique):
    agree(lambda xp, a: xp.setxor1d(a, 2, assume_unique), np.array([[1, 2], [5, 3]], dtype))
