"""Binary morphology and connected components, against SciPy."""

import numpy as np
import pytest
import scipy.ndimage
from ndimage_checks import blobs, like_scipy, pick, random_shape
from oracle import LAYOUTS, assert_same

import gpuarr as ga
from gpuarr import ndimage


def random_mask(rng):
    shape = pick(rng, [random_shape(rng, 4), random_shape(rng, 2, 8000), (5, 64), (3, 4, 97)])
    return blobs(rng, shape)


def connections(rng, ndim):
    """Any structure that label takes."""
    structure = rng.random((3,) * ndim) < 0.35
    usual = scipy.ndimage.generate_binary_structure(ndim, int(rng.integers(1, ndim + 1)))
    return pick(rng, [None, usual, structure | np.flip(structure)])


@pytest.mark.parametrize("seed", range(3))
def test_label(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        x = random_mask(rng)
        output = pick(rng, [None, None, np.int64, np.uint8, np.zeros(x.shape, "u2")])
        like_scipy("label", x * pick(rng, [True, 0.5, -3]), connections(rng, x.ndim), output)


def test_label_follows_one_long_winding_path():
    x = np.ones((301, 200), bool)
    x[1::4, 1:] = x[3::4, :-1] = False
    assert like_scipy("label", x)[1] == like_scipy("label", x.T)[1] == 1


@pytest.mark.parametrize("name", ["erosion", "dilation", "opening", "closing"])
def test_random_structures(name):
    rng = np.random.default_rng(len(name))
    for _ in range(50):
        x = random_mask(rng)
        window = [*rng.integers(1, 4, x.ndim - 1), pick(rng, [1, 2, 3, 5, 70])]
        structure = rng.random(window) < pick(rng, [0.6, 0.6, 0.99])
        origin = [int(rng.integers(-(n // 2), (n + 1) // 2)) for n in window]
        # Without its centre, a structure may never come to rest.
        rests = structure[tuple(n // 2 + o for n, o in zip(window, origin, strict=True))]
        options = {
            "iterations": pick(rng, [1, 1, 2, 19, -1 if rests else 3]),
            "mask": pick(rng, [None, blobs(rng, x.shape)]),
            "border_value": pick(rng, [0, 1]),
            "output": pick(rng, [None, None, np.zeros(x.shape, "i2")]),
            "brute_force": True,
        }
        shaped = pick(rng, [{"structure": structure, "origin": origin}] * 2 + [{}, {"axes": (-1,)}])
        like_scipy(f"binary_{name}", x * pick(rng, [True, 0.5]), **options, **shaped)


def test_propagation_holes_and_hit_or_miss():
    rng = np.random.default_rng(0)
    for _ in range(50):
        x = random_mask(rng)
        structure = connections(rng, x.ndim)
        if structure is not None:
            structure[(1,) * x.ndim] = True
        output = pick(rng, [None, None, np.zeros(x.shape, bool)])
        like_scipy("binary_fill_holes", x, structure, output)
        seeds = rng.random(x.shape) < 0.01
        like_scipy("binary_propagation", seeds, structure, x, output, pick(rng, [0, 1]))
        hit, miss = rng.random((2, *[2] * x.ndim)) < 0.3
        like_scipy(
            "binary_hit_or_miss", x, hit, pick(rng, [None, miss]), output, pick(rng, [0, -1])
        )
    like_scipy("binary_fill_holes", blobs(rng, (20, 30, 3)), axes=(0, 1))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_an_output_that_is_the_input(layout):
    x = blobs(np.random.default_rng(1), (20, 45)).astype("i4")
    own = LAYOUTS[layout](ga, ga.to_device(x))
    ndimage.binary_dilation(own, output=own)
    want, count = scipy.ndimage.label(scipy.ndimage.binary_dilation(x))
    assert ndimage.label(own, output=own) == count
    assert_same(own, want)


@pytest.mark.parametrize("name", ["grey_opening", "grey_closing", "white_tophat", "black_tophat"])
def test_a_mask_keeps_its_heights_between_two_grey_steps(name):
    x, structure = blobs(np.random.default_rng(1), (9, 12)), np.ones((3, 3), bool)
    want = getattr(scipy.ndimage, name)(x, structure=structure)
    assert_same(getattr(ndimage, name)(ga.to_device(x), structure=structure), want.view("u1") != 0)


def test_structures():
    for rank in range(4):
        for connectivity in range(4):
            like_scipy("generate_binary_structure", rank, connectivity)
    rng = np.random.default_rng(0)
    for shape in [(3,), (3, 3), (2, 5), (4, 3, 2)]:
        for iterations in (1, 2, 3):
            like_scipy(
                "iterate_structure", rng.random(shape) < 0.5, iterations, pick(rng, [None, 1])
            )


@pytest.mark.parametrize("x", [np.ones((0, 3)), np.array(2), np.zeros((2, 40)), np.ones((2, 64))])
@pytest.mark.parametrize(
    "name", ["label", "binary_erosion", "binary_dilation", "binary_fill_holes"]
)
def test_empty_and_uniform_input(name, x):
    like_scipy(name, x)


def test_bad_arguments():
    x = np.eye(4)
    for structure in (np.ones(3), np.ones((3, 5))):
        assert like_scipy("label", x, structure) is None
    assert like_scipy("label", x, output=np.zeros(3, int)) is None
    assert like_scipy("label", x + 1j) is None
    with pytest.raises(AssertionError, match="symmetric"):
        ndimage.label(ga.to_device(x), np.tri(3))
    for kwargs in (
        {"structure": np.ones(3)},
        {"structure": np.ones((0, 3))},
        {"iterations": 1.5},
        {"mask": np.ones(4)},
        {"output": np.zeros((4, 4), complex)},
    ):
        assert like_scipy("binary_erosion", x, **kwargs) is None
    with pytest.raises(ga.TransferError):
        ndimage.binary_erosion(ga.to_device(x), mask=x)
