"""nonzero and its kin, and the selection that they share with masks."""

import numpy as np
import pytest
from oracle import (
    DTYPES,
    LAYOUTS,
    TUNED_SIZE,
    agree,
    assert_same,
    compiled_for_gpu,
    counted,
    sample,
    special_values,
)

import gpuarr as ga
from gpuarr import _core
from gpuarr._indexing._nonzero import select


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_each_dtype(dtype):
    agree(lambda xp, x: (x.nonzero(), xp.count_nonzero(x, 0)), special_values(dtype))


@pytest.mark.parametrize("name", ["nonzero", "where", "flatnonzero", "argwhere"])
@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1,), (9,), (4, 5), (2, 1, 3, 4)], ids=str)
def test_shapes(name, shape):
    for x in (sample("?", shape), np.zeros(shape, "?"), np.ones(shape, "?")):
        agree(lambda xp, x: getattr(xp, name)(x), x)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_indices_come_in_c_order(layout):
    agree(lambda xp, x: xp.nonzero(LAYOUTS[layout](xp, x)), sample("i2", (130, 140)))


@pytest.mark.parametrize("axis", [None, 0, (0, 2), -1, 3])
def test_count_nonzero(axis):
    x = sample("u1", (3, 4, 5))
    agree(lambda xp, x: xp.asarray(xp.count_nonzero(x, axis)), x)
    agree(lambda xp, x: xp.count_nonzero(x, axis, keepdims=True), x)


@pytest.mark.parametrize("dtype", ["?", "f2", "f4", "i8", "c16"])
@pytest.mark.parametrize("length", [1, 255, 257, 9000, TUNED_SIZE, 300_001])
def test_select(dtype, length):
    values, chance = sample(dtype, length), np.random.default_rng(1).random(length)
    for share in (0.001, 0.5, 1):
        mask = chance < share
        assert_same(select(ga.to_device(mask), ga.to_device(values)), values[mask])


def test_select_from_rows_that_end_in_short_chunks():
    x = sample("f4", (150, 208))
    part = ga.to_device(x)[:, :203]
    assert_same(select(part > 0, part), x[:, :203][x[:, :203] > 0])


def test_select_over_more_tiles_than_two_levels_hold():
    at = ga.arange(9_000_001, dtype="i4")
    assert ga.array_equal(select(at & 3 == 0, at), at[::4])


def test_select_stores_only_its_result():
    x = ga.to_device(sample("f4", 100_000))
    with ga.fusion(True), counted() as counts:
        kept = select(x > 1, x * 2)
    assert (counts["launches"], counts["downloads"]) == (2, 1)
    assert counts["peak_bytes"] <= kept.nbytes + 8


def test_select_stops_at_the_count_that_it_was_given():
    x = ga.arange(50_000)
    assert_same(_core.select(x >= 0, x, 10), np.arange(10))


def test_select_compiles_for_the_gpu():
    x = ga.to_device(sample("f4", TUNED_SIZE))
    with compiled_for_gpu():
        for values in (x, x > 1, x.astype("f2"), x.astype("c16")):
            select(x > 0, values)
        ga.flatnonzero(x[:9])
