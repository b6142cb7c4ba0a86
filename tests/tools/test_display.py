import base64
import io
import re
from html import escape

import numpy as np
import pytest
from oracle import counted, sample
from PIL import Image

import gpuarr as ga
from gpuarr._tools import _display

MAGENTA, EMPTY = (255, 0, 255), (240, 240, 240)


def pictures(array):
    found = re.findall(r'base64,([^"]+)"', array._repr_html_())
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(text)))) for text in found]


def block_sums(host, height, width):
    by_rows = np.add.reduceat(host, range(0, host.shape[0], height), 0)
    return np.add.reduceat(by_rows, range(0, host.shape[1], width), 1)


@pytest.mark.parametrize(
    ("shape", "size"), [((), "2 B"), ((3000,), "6 kB"), ((0, 3), "0 B"), ((2, 3, 4), "48 B")]
)
def test_every_array_shows_its_facts_and_its_text(shape, size):
    host = sample("i2", shape)
    page = ga.to_device(host)._repr_html_()
    assert f"shape {shape} &middot; int16 &middot; {ga.Device()} &middot; {size}<" in page
    assert f">{host}</pre>" in page
    assert "<img" not in page


def test_other_kinds_of_memory_are_named():
    assert "pinned memory" in ga.to_device([1], memory="pinned")._repr_html_()


def test_a_formatter_s_text_stays_text():
    with ga.printoptions(formatter={"all": lambda value: "<script>"}):
        page = ga.ones(1)._repr_html_()
    assert escape("[<script>]") in page
    assert "<script>" not in page


@pytest.mark.parametrize(
    ("shape", "block"), [((5, 7), (1, 1)), ((128, 64), (2, 1)), ((203, 131), (4, 3))]
)
@pytest.mark.parametrize("dtype", ["i1", "f2", "c8"])
def test_the_cells_are_the_means_of_blocks(shape, block, dtype):
    host = sample(dtype, shape[::-1]).T
    values = (abs(host) if host.dtype.kind == "c" else host).astype(float)
    want = block_sums(values, *block) / block_sums(np.ones(shape), *block)
    np.testing.assert_allclose(_display.block_means(ga.to_device(host)), want, 1e-6, 1e-14)


def test_a_large_matrix_is_reduced_on_the_device():
    x = ga.to_device(sample("f4", (1001, 1003)))
    ga.synchronize()
    with ga.transfers("strict"), counted() as counts, ga.profile() as p:
        picture, _ = pictures(x)
    assert picture.shape == (63, 63, 3)
    assert sum(r.nbytes for r in p.records if r.kind == "download") < x.nbytes / 100
    assert counts["peak_bytes"] < x.nbytes / 100


def test_the_colours_follow_the_values():
    (rising,), _ = pictures(ga.arange(4.0).reshape(1, 4))
    assert [tuple(pixel) for pixel in rising] == _display._RISING
    huge = np.finfo(float).max
    signed = ga.to_device([[-huge, 0, huge, np.nan, np.inf]])
    assert [tuple(pixel) for pixel in pictures(signed)[0][0]] == [*_display._SIGNED, *[MAGENTA] * 2]
    assert "NaN or infinity" in signed._repr_html_()


def test_one_nan_shows_in_a_large_matrix():
    x = ga.ones((640, 640))
    x[95:96, 205:206] = np.nan
    assert np.argwhere((pictures(x)[0] == MAGENTA).all(-1)).tolist() == [[9, 20]]
    assert (pictures(x * np.nan)[0] == MAGENTA).all()


def test_a_broadcast_larger_than_memory_is_shown():
    row = ga.broadcast_to(ga.arange(640.0), (10**12, 640))
    assert pictures(row)[0].shape == (1, 64, 3)
    assert "5.12 PB" in row._repr_html_()


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_a_sparse_array_shows_where_its_entries_are(format):
    host = sample("f8", (203, 131)) * (sample("f8", (203, 131), 1) > 2)
    a = ga.sparse.csr_array(host).asformat(format)
    counts = block_sums((host != 0).astype(int), 4, 3)
    np.testing.assert_array_equal(_display.block_counts(a), counts)
    np.testing.assert_array_equal((pictures(a)[0] != EMPTY).any(-1), counts > 0)
    assert f"{format}_array" in a._repr_html_()
    assert f"{counts.sum()} stored entries" in a._repr_html_()


def test_sparse_arrays_of_extreme_shapes_are_shown():
    n = 10**12
    corner = ga.sparse.coo_array(([1.0], ([n - 1], [0])), shape=(n, n))
    assert np.argwhere((pictures(corner)[0] != EMPTY).any(-1)).tolist() == [[63, 0]]
    assert (pictures(ga.sparse.csr_array((3, 4)))[0] == EMPTY).all()
    assert pictures(ga.sparse.coo_array(np.ones(5)))[0].shape == (1, 5, 3)
    assert pictures(ga.sparse.csr_array((0, 4))) == []
