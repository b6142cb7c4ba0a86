"""Sorts and searches. On a GPU, each class of row length takes other kernels."""

import numpy as np
import pytest
from oracle import DTYPES, LAYOUTS, agree, assert_same, counted, sample, special_values

import gpuarr as ga

# Around the limits of counting, of the two blocks that merge, of segments and of single rows.
SHAPES = [
    *[(3, 1), (700, 2), (211, 7), (60, 20), (45, 21), (33, 32), (9, 100), (3, 1024), (5, 1025)],
    *[(1, 4096), (3, 3000), (1, 4097), (7, 5000), (2, 40_000), (1, 300_001)],
]


def awkward(dtype, shape, seed=0):
    """Ordinary values, among many copies of the special ones and of NaN with either sign."""
    rng, special = np.random.default_rng(seed), special_values(dtype)
    if special.dtype.kind == "f":
        special = np.append(special, -special[-1:])
    return np.where(rng.random(shape) < 0.4, rng.choice(special, shape), sample(dtype, shape, seed))


def assert_stably_sorted(x):
    on_device = ga.to_device(x)
    order = np.argsort(x, stable=True)
    assert_same(ga.argsort(on_device), order)
    assert_same(ga.sort(on_device), np.take_along_axis(x, order, -1), signed_zeros=True)
    assert_same(on_device, x)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8", "u4", "u8"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_row_lengths(shape, dtype):
    assert_stably_sorted(awkward(dtype, shape))


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes(dtype):
    for shape in [(40, 9), (4, 300), (2, 4500), (1, 4500)]:
        assert_stably_sorted(awkward(dtype, shape))


@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_long_rows_of_one_sign(dtype):
    x = np.abs(sample(dtype, (6, 5000))) + 1
    x[1] *= -1
    x[2, 77] = -1
    x[3, 1:] *= -1
    if dtype == "f4":
        x[4], x[5, 1:] = -np.nan, -np.nan
    assert_stably_sorted(x)


@pytest.mark.parametrize(
    "shape", [(257, 4100), (191, 2**14 + 1), (9, 2**22 - 1), (2, 2**22)], ids=str
)
def test_long_rows_together_in_batches_and_alone(shape):
    x = np.random.default_rng(0).integers(-999, 999, shape).astype("f4")
    on_device, want = ga.to_device(x), np.sort(x)
    assert_same(ga.sort(on_device), want)
    order = ga.argsort(on_device).to_host()
    np.testing.assert_array_equal(np.take_along_axis(x, order, 1), want)
    assert ((np.diff(want) > 0) | (np.diff(order) > 0)).all()


def test_more_long_rows_than_blocks():
    x = sample("i4", (1100, 4100))
    assert_same(ga.sort(ga.to_device(x)), np.sort(x))


@pytest.mark.skipif(ga.Device() == ga.Device("cpu"), reason="needs a GPU's memory and speed")
@pytest.mark.parametrize(
    "shape", [(2**31 + 2**20,), (2**18 + 3, 2**13), (2**21 + 1, 2**10)], ids=str
)
def test_past_two_to_the_31(shape):
    if ga.memory_info()["total"] < 40 * 2**30:
        pytest.skip("needs 40 GiB")
    # Each row is a falling count, so its sorted form is known.
    length = shape[-1]
    rising = ga.arange(length, dtype="u4")
    result = ga.sort(ga.zeros(shape, "u4") + ((length - 1) - rising))
    assert (result == rising).all()
    del result, rising
    ga.free_cached_memory()


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "u8", "f2", "f4", "f8"])
def test_descending(dtype):
    x = awkward(dtype, (3, 200))
    levels = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    order = np.argsort(np.where(x != x, 1, -levels), stable=True)
    assert_same(ga.argsort(ga.to_device(x), descending=True), order)
    want = np.take_along_axis(x, order, -1)
    assert_same(ga.sort(ga.to_device(x), descending=True, stable=True), want, signed_zeros=True)


def test_complex_nans_keep_their_classes_in_both_directions():
    nan = np.nan
    rising = [(1, 0), (1, 1), (2, 0), (1, nan), (2, nan), (nan, 1), (nan, 2), (nan, nan)]
    z = ga.to_device(np.array(rising).view("c16").ravel())
    assert ga.argsort(z[::-1]).tolist() == [7, 6, 5, 4, 3, 2, 1, 0]
    assert ga.argsort(z, descending=True).tolist() == [2, 1, 0, 4, 3, 6, 5, 7]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("axis", [0, 1, -1, None, 3])
def test_axes_and_layouts(axis, layout):
    def copies(xp, x):
        x = layout(xp, x)
        values, order = xp.sort(x, axis), x.argsort(axis, "stable")
        return values, order, values.strides, order.strides

    def in_place(xp, x):
        x = layout(xp, x)
        return x.sort(axis), x

    agree(copies, sample("i4", (3, 4, 5)))
    agree(in_place, sample("i4", (3, 4, 5)))


@pytest.mark.parametrize("shape", [(), (0,), (4, 0), (0, 4), (0, 5000), (1,)], ids=str)
@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_small_shapes(shape, dtype):
    for axis in (0, -1, None):
        agree(lambda xp, x, axis=axis: xp.sort(x, axis), sample(dtype, shape))
        agree(lambda xp, x, axis=axis: xp.argsort(x, axis), sample(dtype, shape))


def test_a_sorted_copy_shares_nothing():
    def body(xp, x):
        xp.sort(x[:1])[...] = 5
        before = x + 1
        x[::2].sort()
        return before

    agree(body, sample("f4", 9))


@pytest.mark.parametrize(
    "options",
    [{"kind": "heapsort"}, {"kind": "bubble"}, {"order": "a"}, {"kind": "stable", "stable": True}],
    ids=str,
)
def test_options(options):
    agree(lambda xp, x: xp.sort(x, **options), sample("f4", 5))


def test_a_read_only_array_is_not_sorted_in_place():
    agree(lambda xp, x: xp.broadcast_to(x, (2, 5)).sort(), sample("f4", 5))


def test_lexsort():
    keys = [awkward("f4", (3, 50)), sample("c8", (3, 50)).round(), sample("?", (3, 50))]
    agree(lambda xp, *keys: (xp.lexsort(keys), xp.lexsort(keys, 0)), *keys)
    agree(lambda xp, keys: xp.lexsort(keys), sample("i8", (3, 5000)))
    agree(lambda xp, keys: xp.lexsort(keys), sample("i8", 3))
    agree(lambda xp, a: xp.lexsort([a, a[1:]]), sample("i8", 3))
    agree(lambda xp: xp.lexsort([]))


@pytest.mark.parametrize("dtype", ["i1", "i4", "f4", "c8"])
def test_sort_complex(dtype):
    agree(lambda xp, x: xp.sort_complex(x), sample(dtype, (2, 6)))


@pytest.mark.parametrize("kth", [0, -2, [1, 3], 6, -7, 1.0, True], ids=str)
def test_partition(kth):
    def body(xp, x):
        parted, order = xp.partition(x, kth), x.argpartition(kth)
        x.partition(kth)
        results = [y[:, kth].copy() for y in (parted, x)]
        x.sort()
        return results, xp.sort(parted), xp.sort(order)

    agree(body, sample("f4", (3, 6)))


def ranked(x, axis, descending):
    """Sorted, with NaNs last in either direction."""
    flip = (np.negative if x.dtype.kind == "f" else np.invert) if descending else np.asarray
    return flip(np.sort(flip(x), axis))


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f8"])
@pytest.mark.parametrize("kth", [0, 17, [3, -1]])
def test_descending_partition(dtype, kth):
    host = awkward(dtype, (40, 3))
    x, want = ga.to_device(host), ranked(host, 0, True)
    order = ga.argpartition(x, kth, 0, descending=True).to_host()
    parted = ga.partition(x, kth, 0, descending=True).to_host()
    x.partition(kth, 0, descending=True)
    for got in (parted, x.to_host(), np.take_along_axis(host, order, 0)):
        np.testing.assert_array_equal(got[kth], want[kth])
        np.testing.assert_array_equal(
            ranked(got[: np.min(kth) % 40], 0, True), want[: np.min(kth) % 40]
        )


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f4"])
@pytest.mark.parametrize(("k", "axis"), [(0, 0), (3, 0), (5, -1), (700, 1), (9, None)])
@pytest.mark.parametrize("mode", ["largest", "smallest"])
def test_top_k(dtype, k, axis, mode):
    host = awkward(dtype, (6, 700))
    want = ranked(host, axis, mode == "largest").take(range(k), axis or 0)
    for in_order in (True, False):
        found = ga.top_k(ga.to_device(host), k, axis=axis, mode=mode, sorted=in_order)
        values, places = map(ga.to_host, found)
        assert (values.dtype, places.dtype) == (host.dtype, np.int64)
        np.testing.assert_array_equal(np.take_along_axis(host, places, axis), values)
        assert np.diff(np.sort(places, axis), axis=axis or 0).all()
        got = values if in_order else ranked(values, axis, mode == "largest")
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize(("k", "mode"), [(-1, "largest"), (4, "largest"), (1, "best")])
def test_top_k_refuses(k, mode):
    with pytest.raises(ValueError, match=r"top_k|out of bounds"):
        ga.top_k(ga.ones(3), k, mode=mode)


def test_argpartition_splits_at_kth():
    x = sample("f4", 99)
    order = ga.argpartition(ga.to_device(x), 40).to_host()
    assert x[order[:40]].max() <= x[order[40]] <= x[order[41:]].min()


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f4", "f8", "c8"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(dtype, side):
    table = np.sort(awkward(dtype, 60))
    agree(lambda xp, a, v: xp.searchsorted(a, v, side), table, awkward(dtype, (5, 20), 1))


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted_where_the_imaginary_parts_decide(dtype, side):
    table = np.sort((np.arange(90) % 3 + 1j * sample("f8", 90)).astype(dtype))
    # On a GPU, the later ones go through the queue.
    agree(lambda xp, a: [xp.searchsorted(a, a[i:], side) for i in range(6)], table)


def test_searchsorted_arguments():
    table, values = np.sort(sample("f4", 20)), sample("f8", 9, 1)
    agree(
        lambda xp, a, v: (a.searchsorted(v), a[::2].searchsorted(v), a[:0].searchsorted(v)),
        table,
        values,
    )
    agree(lambda xp, a: (xp.searchsorted(a, 0.1), xp.searchsorted(a, [0, 1])), table)
    agree(lambda xp, a: xp.searchsorted(a, 300), np.arange(5, dtype="i1"))
    agree(lambda xp, a: xp.searchsorted(a, 0, "middle"), table)
    agree(lambda xp, a: xp.searchsorted(a.reshape(4, 5), 0), table)
    for sorter in (np.argsort(values), np.arange(8), np.full(9, 9), np.zeros(9)):
        agree(lambda xp, a, v, s: xp.searchsorted(a, v, sorter=s), values, table, sorter)


def test_sorts_stay_on_the_device():
    x = ga.to_device(sample("c8", (3, 5000)))
    with counted() as counts:
        ga.evaluate(ga.sort(x, 0), ga.argsort(x.real), ga.lexsort(x), ga.isin(x, x[0]))
    assert (counts["downloads"], counts["uploads"]) == (0, 0)
