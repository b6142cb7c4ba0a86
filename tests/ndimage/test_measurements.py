"""Measurements under labels, and the functions that take callbacks, against SciPy."""

import numpy as np
import pytest
import scipy.ndimage
from ndimage_checks import MODES, REAL_DTYPES, blobs, like_scipy, pick, random_shape
from oracle import assert_same, counted, sample, special_values

import gpuarr as ga
from gpuarr import ndimage

STATISTICS = ["sum", "mean", "variance", "standard_deviation", "minimum", "maximum", "median"]
# Sums come in another order than SciPy's.
CLOSE = {"ulps": 256, "scale": 30}


def labelled(rng):
    """Labels that count from 0, lie far apart, or are floats, and a choice of them."""
    shape = pick(rng, [random_shape(rng), (150, 130)])
    labels = pick(rng, [scipy.ndimage.label(blobs(rng, shape))[0], rng.integers(0, 3000, shape)])
    labels.flat[0] = 1
    scale = pick(rng, [np.int32(1), np.int32(1), np.int64(-(10**9)), 0.5])
    present = rng.permutation(np.unique(labels))
    index = pick(rng, [present, present[:3].tolist(), np.array([[1, 5000], [1, 0]])])
    return labels * scale, np.multiply(index, scale)


@pytest.mark.parametrize("name", STATISTICS)
def test_statistics(name):
    rng = np.random.default_rng(len(name))
    for seed in range(10):
        labels, index = labelled(rng)
        x = sample(pick(rng, REAL_DTYPES), labels.shape, seed)
        like_scipy(name, x, labels, index, closeness=CLOSE)
        for single in ((), (abs(labels),), (labels, labels.flat[0].item())):
            like_scipy(name, x.astype("f8") if x.dtype == "f4" else x, *single, closeness=CLOSE)


@pytest.mark.parametrize("dtype", ["i1", "i8", "u8", "f2", "f4", "f8"])
def test_extremes_of_special_values(dtype):
    rng = np.random.default_rng(0)
    x, labels = rng.choice(special_values(dtype), 200), rng.integers(0, 70, 200)
    for name in ("minimum", "maximum"):
        like_scipy(name, x, labels, range(72))


def test_positions_and_centres():
    rng = np.random.default_rng(0)
    for _ in range(12):
        labels, index = labelled(rng)
        x = rng.permutation(labels.size).reshape(labels.shape).astype("f4") + 1
        for chosen in ((labels, index.ravel()), (labels, labels.flat[0].item()), ()):
            ours = [ga.to_device(a) for a in (x, *chosen[:1])] + [*chosen[1:]]
            got, want = ndimage.extrema(*ours), scipy.ndimage.extrema(x, *chosen)
            assert_same(got[:2], want[:2])
            assert got[2:] == want[2:]
            assert (ndimage.minimum_position(*ours), ndimage.maximum_position(*ours)) == want[2:]
            with np.errstate(invalid="ignore"):
                centres = scipy.ndimage.center_of_mass(x, *chosen)
            np.testing.assert_allclose(ndimage.center_of_mass(*ours), centres, rtol=1e-6)


def test_labels_broadcast_and_bad_arguments():
    x, labels = sample("f8", (4, 6)), np.arange(6) % 3
    like_scipy("mean", x, labels, [1, 2], closeness=CLOSE)
    like_scipy("sum_labels", x, labels, np.array([], int))
    like_scipy("variance", x + 1j * x[::-1], labels, 1, closeness=CLOSE)
    assert like_scipy("mean", x, labels[1:], [1]) is None
    assert like_scipy("sum_labels", x + 1j, labels, [1]) is None
    assert like_scipy("minimum", x, labels, 9) is None


def test_boxes_and_indices():
    rng = np.random.default_rng(0)
    for _ in range(10):
        labels = scipy.ndimage.label(blobs(rng, random_shape(rng, size=900)))[0] * pick(rng, [1, 2])
        like_scipy("find_objects", labels, pick(rng, [0, 3]))
        ignored = pick(rng, [None, 0])
        got = ndimage.value_indices(ga.to_device(labels), ignore_value=ignored)
        want = scipy.ndimage.value_indices(labels, ignore_value=ignored)
        assert list(got) == list(want)
        assert_same(list(got.values()), list(want.values()))
    like_scipy("find_objects", np.array(1))
    assert like_scipy("find_objects", np.ones(3)) is None
    assert like_scipy("value_indices", np.ones(3)) is None


def test_histogram_and_comprehension():
    rng = np.random.default_rng(0)
    x, labels = rng.integers(-1, 12, (20, 30)) / 2, rng.integers(0, 5, (20, 30))
    for chosen in ((), (labels,), (labels, 2), (labels, 9)):
        like_scipy("histogram", x, 0, 5, 4, *chosen)
    got = ndimage.histogram(ga.to_device(x), 0, 5, 4, ga.to_device(labels), [3, 9, 1])
    assert_same(list(got), list(scipy.ndimage.histogram(x, 0, 5, 4, labels, [3, 9, 1])))
    for index in (None, 2, [3, 9, 1]):
        like_scipy("labeled_comprehension", x, labels, index, np.ptp, "f4", -1)
        like_scipy("labeled_comprehension", x, labels, index, lambda v, at: v @ at, float, 0, True)
    assert like_scipy("labeled_comprehension", x, labels, [0.5], np.ptp, float, 0) is None
    assert like_scipy("histogram", x, 0, 5, 4, None, 1) is None


@pytest.mark.parametrize("mode", [*MODES, "valid"])
def test_vectorized_filter(mode):
    x = sample("i4", (9, 8, 5))
    like_scipy("vectorized_filter", x, np.max, size=3, mode=mode, batch_memory=9000)
    footprint = np.tri(2, 3, dtype=bool)
    like_scipy("vectorized_filter", x, np.sum, footprint=footprint, axes=(2, 0), mode=mode)
    like_scipy("vectorized_filter", x, np.min, size=4, origin=-1, cval=-3, mode=mode, output=x * 0)


@pytest.mark.parametrize(
    "name", ["generic_filter", "generic_filter1d", "geometric_transform", "watershed_ift"]
)
def test_those_left_out_say_what_to_use(name):
    with pytest.raises(NotImplementedError, match=r"vectorized_filter|map_coordinates|SciPy's"):
        getattr(ndimage, name)(ga.ones((3, 3)), np.mean)


@pytest.mark.parametrize(("scale", "bounds"), [(1, 1), (10**6, 1), (0.5, 0)])
def test_an_index_stays_on_the_device(scale, bounds):
    x, labels = sample("f8", 900), np.arange(900) % 300 * scale
    index = np.array([*range(299, 0, -2), 7, 400]) * scale
    for name in STATISTICS:
        arrays = [ga.to_device(a) for a in (x, labels, index)]
        with counted() as counts:
            got = getattr(ndimage, name)(*arrays)
            ga.evaluate(got)
        assert counts["downloads"] == (0 if name == "median" else bounds)
        like_scipy(name, x, labels, index, closeness=CLOSE)


def test_images_are_not_downloaded():
    x = ga.to_device(sample("f4", (20, 30)))
    with counted() as counts:
        ga.evaluate(ndimage.median_filter(x, 3), ndimage.zoom(x, 2), ndimage.binary_erosion(x))
        ga.evaluate(ndimage.distance_transform_edt(x > 0), ndimage.distance_transform_cdt(x > 0))
        ga.evaluate(ndimage.map_coordinates(x, x[:2]))
    assert counts["downloads"] == 0


def test_a_parameter_on_the_device_is_read_once_until_it_is_written():
    x, footprint = sample("f4", (20, 30)), np.eye(3, dtype=bool)
    labels, index = (x > 0) + 1, np.array([2, 1])
    own_x, own_labels, own_index, own = map(ga.to_device, (x, labels, index, footprint))

    def downloads():
        with counted() as counts:
            results = [
                ndimage.median_filter(own_x, footprint=own),
                ndimage.grey_opening(own_x, footprint=own),
                ndimage.binary_dilation(own_x > 1, own),
                ndimage.maximum(own_x, own_labels, own_index),
            ]
        wanted = [
            scipy.ndimage.median_filter(x, footprint=footprint),
            scipy.ndimage.grey_opening(x, footprint=footprint),
            scipy.ndimage.binary_dilation(x > 1, footprint),
            scipy.ndimage.maximum(x, labels, index),
        ]
        assert_same(results, wanted)
        return counts["downloads"]

    assert [downloads(), downloads()] == [2, 0]
    own[0][1:] = footprint[0, 1:] = True
    own_index -= 1
    index -= 1
    assert [downloads(), downloads()] == [2, 0]
    # Outside code may write it unseen.
    capsule = own.__dlpack__()
    assert downloads() == 3
    del capsule
    assert [downloads(), downloads()] == [1, 0]


def test_a_generated_structure_is_not_downloaded():
    mask = ga.to_device(sample("?", (20, 30)))
    with counted() as counts:
        cross = ndimage.generate_binary_structure(2, 1)
        ga.evaluate(ndimage.binary_opening(mask, ndimage.iterate_structure(cross, 2)))
    assert counts["downloads"] == 0


def test_histograms_download_only_bounds_and_which_labels_are_present():
    x, labels, index = sample("f8", 900), np.arange(900) % 30, np.array([4, 29, 33, 4])
    arrays = [ga.to_device(a) for a in (x, labels, index)]
    with counted() as counts:
        got = ndimage.histogram(arrays[0], -1, 1, 5, *arrays[1:])
    assert counts["downloads"] == 2
    assert got[2] is None
    for k in (0, 1, 3):
        assert_same(got[k], np.histogram(x[labels == index[k]], 5, (-1, 1))[0])
