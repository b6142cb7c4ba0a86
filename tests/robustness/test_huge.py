"""Arrays past 2**31 and 2**32 elements, checked against formulas.

On the cpu device the same bodies run at a small size, which tests the formulas.
"""

import fcntl
import gc

import numpy as np
import pytest
from oracle import assert_same

import gpuarr as ga

ON_GPU = ga.Device().type == "cuda"
# A prime, so that an index that has wrapped around finds another value.
PERIOD = 251
BOUNDARY = 2**31 if ON_GPU else 2**16
# A length has no convenient factor, and stays past its boundary when a mask drops 1 in PERIOD.
LENGTHS = {"2**31": BOUNDARY * 65 // 64 + 77, "2**32": 2 * BOUNDARY * 65 // 64 + 77}
MEMORY = 36 << 30


@pytest.fixture(autouse=True)
def alone_on_the_gpu(tmp_path_factory):
    """Parallel workers take turns, and each gives its memory back."""
    if not ON_GPU:
        yield
        return
    if ga.memory_info()["total"] < MEMORY * 1.1:
        pytest.skip(f"needs a GPU with {MEMORY >> 30} GiB")
    with open(tmp_path_factory.getbasetemp().parent / "huge.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        gc.collect()
        ga.set_memory_limit(ga.memory_info()["in_use"] + MEMORY)
        yield
        ga.set_memory_limit(None)
        ga.free_cached_memory()


def pattern(n):
    x = (ga.arange(n) % PERIOD).astype("u1")
    ga.evaluate(x)
    return x


def pattern_sum(n):
    periods, rest = divmod(n, PERIOD)
    return periods * (PERIOD * (PERIOD - 1) // 2) + rest * (rest - 1) // 2


def assert_follows(x, formula):
    """Compares a vector with formula(int64 places) at both ends and around each boundary."""
    for middle in (0, BOUNDARY // 2, BOUNDARY, 2 * BOUNDARY, x.size):
        start, stop = max(middle - 2000, 0), min(middle + 2000, x.size)
        assert_same(x[start:stop], formula(np.arange(start, stop)).astype(x.dtype))


def check_map(n):
    x = pattern(n)
    assert_follows(x, lambda i: i % PERIOD)
    assert_follows(x * 3 + 1, lambda i: i % PERIOD * 3 + 1)
    assert_follows(x[::-1] ^ x, lambda i: (n - 1 - i) % PERIOD ^ i % PERIOD)
    x[1:] = x[:-1]
    assert_follows(x, lambda i: np.maximum(i - 1, 0) % PERIOD)


def check_transpose(n):
    rows, columns = n // 1000, 1000
    turned = pattern(rows * columns).reshape(rows, columns).T.copy()
    assert_follows(turned.reshape(-1), lambda i: (i % rows * columns + i // rows) % PERIOD)


def check_reduce(n):
    x = pattern(n)
    assert int(x.sum()) == pattern_sum(n)
    assert int(ga.count_nonzero(x)) == n - -(-n // PERIOD)
    assert float(x.mean()) == pytest.approx(pattern_sum(n) / n, rel=1e-12)
    rows = n // PERIOD
    table = x[: rows * PERIOD].reshape(rows, PERIOD)
    assert_same(table.sum(0), np.arange(PERIOD, dtype="u8") * rows)
    assert (table.sum(1) == pattern_sum(PERIOD)).all()


def check_argmax(n):
    x = pattern(n)
    x[n - 9 :] = 255
    assert int(x.argmax()) == n - 9
    assert int((~x).argmin()) == n - 9


def check_scan(n):
    x = pattern(n)
    assert_follows(x.cumsum(dtype="u1"), lambda i: pattern_sum(i + 1))
    rows = n // 1000
    down = ga.ones((rows, 1000), "u1").cumsum(0, "u1")
    assert_follows(down.reshape(-1), lambda i: i // 1000 + 1)


def far_places(n):
    return np.array([0, BOUNDARY - 1, BOUNDARY, BOUNDARY + 1, n - 300, -1, -n + 5])


def check_gather(n):
    x, far = pattern(n), far_places(n)
    for index in (far, ga.to_device(far)):
        assert_same(x[index], (far % n % PERIOD).astype("u1"))
    with pytest.raises(IndexError, match=str(n)):
        x[ga.to_device([0, n])]
    assert_follows(x[n - 1 - ga.arange(n)], lambda i: (n - 1 - i) % PERIOD)
    assert_same(ga.take(x, ga.to_device(far)), (far % n % PERIOD).astype("u1"))


def check_scatter(n):
    x, far = ga.zeros(n, "u1"), ga.to_device(far_places(n))
    x[far] = ga.arange(1, 8, dtype="u1")
    ga.add.at(x, ga.concatenate([far, far]), np.uint8(10))
    assert_same(x[far], np.arange(21, 28, dtype="u1"))
    assert int(x.sum()) == sum(range(21, 28))
    x[ga.arange(n - 1000) + 1000] = 1
    assert int(x.sum()) == n - 1000 + 21 + 27


def check_mask(n):
    x = pattern(n)
    kept = x[x != 0]
    assert kept.size == n - -(-n // PERIOD)
    assert_follows(kept, lambda i: i % (PERIOD - 1) + 1)
    assert_same(ga.flatnonzero(x == 0)[-50:], np.arange(-(-n // PERIOD))[-50:] * PERIOD)
    x[x == 0] = 255
    assert_follows(x, lambda i: np.where(i % PERIOD, i % PERIOD, 255))


def check_counting(n):
    counts = np.full(PERIOD, n // PERIOD) + (np.arange(PERIOD) < n % PERIOD)
    x = pattern(n)
    assert_same(ga.bincount(x), counts)
    x[: n - 9], x[n - 9 :] = 0, 1
    assert_same(ga.searchsorted(x, ga.arange(3, dtype="u1")), np.array([0, n - 9, n]))


def check_transfers(n):
    x = pattern(n)
    host = x.to_host()
    np.testing.assert_array_equal(host[::4099], np.arange(0, n, 4099) % PERIOD)
    host[-1] += 1
    assert_same(ga.flatnonzero(ga.to_device(host) != x), np.array([n - 1]))


CHECKS = {name[6:]: check for name, check in globals().items() if name.startswith("check_")}


@pytest.mark.parametrize("name", CHECKS)
def test_past_both_boundaries(name):
    for n in LENGTHS.values():
        CHECKS[name](n)


def test_sorting_one_row_past_2_to_the_31():
    """One row past 2**32 would take 50 GiB."""
    n = LENGTHS["2**31"]
    assert_follows(ga.sort((n - 1 - ga.arange(n)).astype("u4")), lambda i: i)


def test_sorting_rows_past_2_to_the_32():
    rows = 2 * BOUNDARY // 1000 + 9
    keys = (ga.arange(rows)[:, None] + ga.arange(1000)[::-1]).astype("u4")
    assert_follows(ga.sort(keys).reshape(-1), lambda i: i // 1000 + i % 1000)


def test_a_product_past_2_to_the_32():
    rows = 2 * BOUNDARY // 1024 + 9
    matrix = ga.zeros((rows, 1024), "f4")
    matrix[:, -1] = ga.arange(rows) % PERIOD
    assert_same(matrix @ ga.ones(1024, "f4"), (np.arange(rows) % PERIOD).astype("f4"))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8"])
def test_products_of_rows_that_lie_2_to_the_31_bytes_apart(dtype):
    length = BOUNDARY // np.dtype(dtype).itemsize + 64
    a, b = (np.arange(rows * 1024).reshape(rows, 1024) % 3 for rows in (12, 64))
    view, other = ga.empty((12, length), dtype)[:, :1024], ga.asarray(b, dtype)
    view[...] = ga.asarray(a, dtype)
    want = (a @ b.T).astype(dtype)
    for rough in (False, True):
        with ga.tf32(rough):
            assert_same(view @ other.T, want)
            assert_same(other @ view.T, want.T.copy())
            assert_same(view.T @ other[:12], (a.T @ b[:12]).astype(dtype))


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_products_of_rows_that_are_2_to_the_31_bytes_long(dtype):
    length = BOUNDARY // np.dtype(dtype).itemsize + 64
    rows, weights = ga.zeros((2, length), dtype), np.array([[1, 2], [3, 4]], dtype)
    rows[:, -2:] = ga.asarray(weights)
    assert_same(rows @ rows.T, weights @ weights.T)
    assert_same(rows[1] @ rows.T, weights[1] @ weights.T)
    for left in (weights, weights[1]):
        product = ga.asarray(left) @ rows
        assert product.flags.c_contiguous
        assert_same(product[..., -2:].copy(), left @ weights)
        assert int(ga.count_nonzero(product)) == left.size


def test_qr_of_columns_that_are_2_to_the_31_bytes_long():
    rows = (BOUNDARY // 4 // 5 + 9) * 5
    r = ga.linalg.qr((ga.arange(rows)[:, None] % 5 == ga.arange(5)).astype("f4"), "r")
    np.testing.assert_allclose(abs(r.to_host()) / np.sqrt(rows / 5), np.eye(5), rtol=0, atol=1e-3)


IMAGE_FUNCTIONS = {
    "gaussian_filter": lambda x: ga.ndimage.gaussian_filter(x, 0.5),
    "median_filter": lambda x: ga.ndimage.median_filter(x, 3),
    "percentile_filter": lambda x: ga.ndimage.percentile_filter(x, 30, (2, 5, 5)),
    "shift": lambda x: ga.ndimage.shift(x, 0.25, order=1),
    "rotate": lambda x: ga.ndimage.rotate(x, 10, (1, 2), reshape=False, order=0),
    "binary_opening": lambda x: ga.ndimage.binary_opening(x),
    "binary_fill_holes": lambda x: ga.ndimage.binary_fill_holes(x),
    "distance_transform_cdt": lambda x: ga.ndimage.distance_transform_cdt(x),
    "distance_transform_edt": lambda x: ga.ndimage.distance_transform_edt(x),
    "scaled_distance_transform": lambda x: ga.ndimage.distance_transform_edt(x, (2, 1, 0.5)),
    "cubic_zoom": lambda x: ga.ndimage.zoom(x, (1, 1.13, 1.07)),
    "cubic_rotation": lambda x: ga.ndimage.rotate(x, 10, (1, 2), reshape=False),
}


def stacked_slabs():
    """A slab between planes of zeros, and a volume of its copies that passes the boundary."""
    shape = (8, 1100, 1030) if ON_GPU else (8, 30, 45)
    slab = ga.random.default_rng(0).integers(1, 200, shape, "u1")
    slab[0] = slab[-1] = 0
    slab *= ga.ndimage.uniform_filter(slab, (1, 5, 5)) > 95
    return slab, ga.tile(slab, (BOUNDARY // slab.size + 3, 1, 1))


@pytest.mark.parametrize("name", IMAGE_FUNCTIONS)
def test_image_functions_of_a_huge_volume(name):
    slab, volume = stacked_slabs()
    function = IMAGE_FUNCTIONS[name]
    got, want = function(volume), function(ga.tile(slab, (3, 1, 1)))
    assert want.any()
    assert ga.array_equal(got[:16], want[:16])
    assert ga.array_equal(got[-16:], want[-16:])


@pytest.mark.parametrize("order", [0, 1, 3])
def test_a_zoom_along_every_axis_of_a_huge_volume(order):
    slab, volume = stacked_slabs()
    options = {"order": order, "mode": "grid-wrap", "grid_mode": True}
    got, want = (ga.ndimage.zoom(x, (2, 1.13, 0.77), **options) for x in (volume, slab))
    for copy in (got[:16], got[-16:]):
        assert ga.array_equal(copy, want)


def test_labels_and_measurements_of_a_huge_volume():
    slab, volume = stacked_slabs()
    (labels, count), (own, own_count) = ga.ndimage.label(volume), ga.ndimage.label(slab)
    assert count == own_count * len(volume) // len(slab)
    earlier, index = count - own_count, np.arange(own_count) + 1
    assert ga.array_equal(labels[-8:], ga.where(own, own + earlier, 0))
    sums = ga.ndimage.sum_labels(volume, labels, index + earlier)
    assert ga.array_equal(sums, ga.ndimage.sum_labels(slab, own, index))


@pytest.mark.parametrize("mode", ["interpreted", "compiled"])
def test_a_window_slides_along_one_long_axis(mode):
    n = LENGTHS["2**31"]
    x, difference = pattern(n), ga.to_device(np.array([1, 255], "u1"))
    with ga.kernels(mode):
        drops = ga.convolve(x + 7, difference, "valid") != 1
        ga.evaluate(drops)
    assert_same(ga.flatnonzero(drops)[-2:], np.arange(PERIOD - 1, n - 1, PERIOD)[-2:])
    assert int(drops.sum()) == (n - 1) // PERIOD
