"""Functions of other libraries that re-stride their arguments, or write to them."""

import operator

import numpy as np
import pytest
import scipy.linalg
import scipy.ndimage
import skimage.measure
import skimage.util
import xarray as xr
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from oracle import sample
from PIL import Image

import gpuarr as ga

IMAGE = sample("f8", (12, 16))
CROPS = [np.s_[:], np.s_[2:10, 4:12], np.s_[::-1, ::2], np.s_[4:8, ::-4]]


def assert_equal(got, want):
    np.testing.assert_array_equal(ga.to_host(got), want, strict=True)


@pytest.mark.parametrize("name", ["circulant", "toeplitz", "hankel"])
@pytest.mark.parametrize("part", [np.s_[0], np.s_[::-2, 3]])
def test_scipy_s_special_matrices(name, part):
    function = getattr(scipy.linalg, name)
    with ga.allow_scalar(), ga.transfers("auto"):
        assert_equal(function(ga.to_device(IMAGE)[part]), function(IMAGE[part]))


@pytest.mark.parametrize("crop", CROPS, ids=str)
@pytest.mark.parametrize("order", "CF")
def test_blocks_and_windows_of_a_crop(crop, order):
    host = np.asarray(IMAGE, order=order)
    for function in (
        lambda x: skimage.measure.block_reduce(x, 2, np.max),
        lambda x: skimage.util.view_as_blocks(x, (2, 4)),
        lambda x: sliding_window_view(x, (2, 3)),
        lambda x: as_strided(x, x.shape[::-1], x.strides[::-1]),
        lambda x: as_strided(x, (2, 2)),
        lambda x: as_strided(x[:0], (0, 3), x.strides),
        as_strided,
    ):
        assert_equal(function(ga.to_device(host)[crop]), function(host[crop]))


def test_as_strided_reaches_the_base_and_no_further():
    x = ga.arange(10.0) * 2
    view = as_strided(x[5:6], (2, 3), (-16, 8))
    assert view.tolist() == [[10, 12, 14], [6, 8, 10]]
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 0
    for strides in (8,), (-8,):
        with pytest.raises(ValueError):
            as_strided(x[5:], (7,), strides)


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
@pytest.mark.parametrize("part", [np.s_[:], np.s_[0], np.s_[::2, :1], np.s_[:, None]], ids=str)
def test_numpy_s_generators(make, part):
    x = ga.to_device(IMAGE)[part]
    for seed in range(4):
        with pytest.raises(TypeError, match=r"gpuarr\.random\.shuffle"):
            make(seed).shuffle(x)
    assert_equal(x, IMAGE[part])
    assert_equal(make(0).permutation(x), make(0).permutation(IMAGE[part]))
    assert_equal(
        np.random.default_rng(0).permuted(x), np.random.default_rng(0).permuted(IMAGE[part])
    )
    with pytest.raises(TypeError):
        np.random.default_rng(0).permuted(x, out=x)
    shuffled = IMAGE[part].copy()
    make(0).shuffle(shuffled)
    x[...] = x[make(0).permutation(len(x))]
    assert_equal(x, shuffled)


def test_other_compiled_code_may_move_rows():
    x = ga.arange(6).reshape(3, 2)
    operator.setitem(x, 0, x[2])
    assert x.tolist() == [[4, 5], [2, 3], [4, 5]]


@pytest.mark.parametrize("name", ["label", "binary_erosion", "binary_opening", "sobel", "laplace"])
def test_ndimage_cannot_fill_a_device_array(name):
    function, out = getattr(scipy.ndimage, name), ga.zeros(IMAGE.shape, "i4")
    with pytest.raises(TypeError, match=r"out\[\.\.\.\] = result"):
        function(ga.to_device(IMAGE > 0), output=out)
    assert not out.any()


def test_outputs_that_a_library_would_leave_unfinished():
    x, out = ga.to_device(IMAGE), ga.zeros(IMAGE.shape)
    for call in (
        lambda: scipy.ndimage.morphological_gradient(x, 3, output=out),
        lambda: scipy.ndimage.distance_transform_edt(x, distances=out),
        lambda: scipy.ndimage.gaussian_filter(IMAGE, 1, output=out),
        lambda: IMAGE.mean(0, out=out[0]),
        lambda: IMAGE.std(0, out=out[0]),
    ):
        with ga.transfers("auto"), pytest.raises(TypeError, match=r"out\[\.\.\.\] = result"):
            call()
    assert not out.any()


@pytest.mark.parametrize(
    "key",
    [
        np.s_[[0, 2], [1, 3]],
        np.s_[[0, 2], 1:, [1, 3, 0]],
        np.s_[1, :, [3, 0, 1, 2]],
        np.s_[::-2, [3, 0], -1],
        np.s_[[True, False, True], [0, 1], [4]],
        np.s_[[2, 0]],
    ],
    ids=str,
)
def test_xarray_assigns_to_every_combination_of_its_indices(key):
    want, got = xr.DataArray(np.zeros((3, 4, 5))), xr.DataArray(ga.zeros((3, 4, 5)))
    values = sample("f8", want[key].shape)
    for ours, theirs in ((1.0, 1.0), (ga.to_device(values), values)):
        got[key], want[key] = ours, theirs
        assert_equal(got.data, want.data)


def test_a_library_that_wants_a_host_pointer_is_told_to_download():
    x = ga.zeros((2, 3), np.uint8)
    with pytest.raises(AttributeError, match=r"x\.to_host\(\)"):
        Image.fromarray(x)
    assert Image.fromarray(x.to_host()).size == (3, 2)


def test_an_array_is_no_dtype():
    x = ga.ones(3, "f4")
    for call in (np.dtype, lambda x: np.zeros(2, x), lambda x: ga.zeros(2, x), x.astype):
        with pytest.raises(TypeError):
            call(x)
    assert np.dtype(x.sum()) == np.result_type(x, 1.0) == ga.finfo(x).dtype == "f4"
