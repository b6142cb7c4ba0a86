"""Histograms of so many values that a GPU counts them in shared memory."""

import numpy as np
import pytest
from oracle import LAYOUTS, agree, sample, special_values

SIZE = 20_003


@pytest.mark.parametrize(
    "dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
)
def test_every_dtype_between_even_and_uneven_edges(dtype):
    x = np.concatenate([sample(dtype, SIZE), special_values(dtype)])
    for edges in ([-2, 0, 1, 1, 2, 7, 7], np.linspace(-3, 9, 25), [-np.inf, 0.1, np.inf]):
        agree(lambda xp, x, edges=edges: xp.histogram(x, edges)[0], x)
    agree(lambda xp, x: xp.histogram(x, np.float32([0.1, 0.5, 2.5]))[0], x)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_values_on_the_edges_and_beside_them(dtype):
    edges = np.linspace(-1, 2, 101, dtype=dtype)
    x = np.tile([edges, np.nextafter(edges, 9), np.nextafter(edges, -9)], 70)
    agree(lambda xp, x: xp.histogram(x, edges)[0], x)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "i4", "i8"])
@pytest.mark.parametrize("start", [0, 1, 15])
def test_bincount_from_any_address(dtype, start):
    agree(lambda xp, x: xp.bincount(x[start:], minlength=3), abs(sample(dtype, SIZE)))


@pytest.mark.parametrize("bins", [300, 9000, 15_000])
def test_many_bins(bins):
    x = np.random.default_rng(0).integers(bins, size=70 * bins, dtype="i4")
    agree(lambda xp, x: (xp.bincount(x), xp.histogram(x, np.arange(0, bins, 3))[0]), x)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    agree(lambda xp, x: xp.histogram(LAYOUTS[layout](xp, x), 9, (-1, 2)), sample("f8", (150, 131)))


def test_points_in_a_grid():
    x = sample("f8", (SIZE, 3))
    agree(lambda xp, x: xp.histogramdd(x, (3, 4, 5), [(-1, 1)] * 3)[0], x)
