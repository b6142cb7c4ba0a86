"""Medians, quantiles and partitions of rows long enough to be selected, and not sorted."""

import numpy as np
import pytest
from oracle import LAYOUTS, agree, assert_same, sample, special_values

import gpuarr as ga

# A warp's row, a block's, one that a block cannot hold, and rows that several blocks share.
SHAPES = [(5, 97), (3, 512), (2, 4097), (2, 20001), (1, 150_001), (2, 70_000)]
DTYPES = ["?", "i1", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
KINDS = {
    "normal": lambda x: x,
    "ascending": np.sort,
    "constant": np.ones_like,
    "few values": np.round,
    "close": lambda x: 1 + np.round(x * 9) * np.finfo(x.dtype).eps,
    "close, with outliers": lambda x: np.where(x > 3, -1e30, 1 + x * 1e-5).astype(x.dtype),
    "all sizes": lambda x: x**9,
    "two halves": lambda x: np.broadcast_to(np.arange(x.shape[1]) % 2 * 9, x.shape).astype(x.dtype),
}


def check_partition(host, kth, axis=-1):
    # With AVX-512, NumPy's default sort can misplace float16 values beside infinities.
    x, ordered = ga.to_device(host), np.sort(host, axis, "stable")
    indices = ga.argpartition(x, kth, axis).to_host()
    assert (np.diff(np.sort(indices, axis), axis=axis) == 1).all()
    for parted in (ga.partition(x, kth, axis).to_host(), np.take_along_axis(host, indices, axis)):
        runs = np.split(parted, [kth % host.shape[axis], kth % host.shape[axis] + 1], axis)
        assert parted.dtype == host.dtype
        np.testing.assert_array_equal(
            np.concatenate([np.sort(r, axis, "stable") for r in runs], axis), ordered
        )


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("kind", KINDS)
def test_any_spread_of_values(shape, dtype, kind):
    host = KINDS[kind](sample(dtype, shape))
    agree(lambda xp, x: (xp.median(x, 1), xp.quantile(x, [0, 1], 1)), host)
    agree(lambda xp, x: xp.quantile(x, 0.37, 1), host)


@pytest.mark.parametrize("shape", [(3, 600), (1, 70_000)], ids=str)
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_and_its_special_values(shape, dtype):
    values = special_values(dtype)
    host = np.random.default_rng(0).choice(values[values == values], shape)
    for q in (0, 0.3, 0.5, 1):
        agree(lambda xp, x, q=q: xp.quantile(x, q, 1, method="higher"), host)
    check_partition(np.random.default_rng(1).choice(values, shape), -40)


@pytest.mark.parametrize("shape", [(4, 600), (4, 70_000)], ids=str)
def test_nans_spoil_their_row_or_are_skipped(shape):
    host = sample("f4", shape)
    host[0, -1], host[1, ::2], host[2] = -np.nan, np.nan, np.nan
    agree(lambda xp, x: (xp.median(x, 1), xp.nanmedian(x, 1)), host)
    agree(lambda xp, x: (xp.quantile(x, 0, 1), xp.nanquantile(x, [0.25, 1], 1)), host)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_and_axis(layout):
    def body(xp, x):
        x = LAYOUTS[layout](xp, x)
        return xp.median(x), xp.median(x, 1), xp.percentile(x, [[10], [60]], (0, 1), keepdims=True)

    agree(body, sample("f8", (2, 300, 3)))


@pytest.mark.parametrize("shape", SHAPES[1:], ids=str)
@pytest.mark.parametrize("kth", [0, 300, -1])
def test_partition(shape, kth):
    check_partition(np.round(sample("f4", shape), 2), kth)


def test_partition_along_the_first_axis_and_in_place():
    host = sample("f8", (700, 3))
    check_partition(host, 20, 0)
    x = ga.to_device(host)
    x.partition(20, 0)
    assert_same(ga.sort(x[:21], 0), np.sort(host, 0)[:21])
