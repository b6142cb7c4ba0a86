"""Splines and the geometric transforms, in every order and mode, against SciPy."""

import numpy as np
import pytest
import scipy.ndimage
from ndimage_checks import MODES, like_scipy, pick, random_shape
from oracle import LAYOUTS, assert_same, sample

import gpuarr as ga
from gpuarr import ndimage

# Rounding grows with the coefficients, which in order 5 reach 7.5 times the values for each axis.
CLOSE = {"ulps": 64, "scale": 4}
# Before 1.18, SciPy's prefilter is inexact for short axes in these modes.
INEXACT_IF_SHORT = ("reflect", "grid-mirror", "nearest")


def random_image(rng, mode, least_dims=1):
    shape = (6,) * (least_dims - 1) + random_shape(rng, 4 - least_dims, 300 // least_dims)
    if mode in INEXACT_IF_SHORT:
        shape = tuple(n + 22 for n in shape[:2])
    return sample(pick(rng, ["f4", "f4", "f8", "f8", "c8"]), shape, int(rng.integers(99)))


@pytest.mark.parametrize("mode", MODES)
def test_spline_filters(mode):
    rng = np.random.default_rng(len(mode))
    for order in range(6):
        x = random_image(rng, mode)
        close = {"ulps": 16, "scale": 8.0**x.ndim}
        like_scipy("spline_filter", x, order, x.dtype, mode, closeness=close)
        like_scipy("spline_filter1d", x.real, order, 0, mode=mode, closeness=close)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", range(6))
def test_transforms(order, mode):
    rng = np.random.default_rng([order, MODES.index(mode)])
    for _ in range(2):
        options = {"order": order, "mode": mode, "cval": pick(rng, [0, 1.5]), "closeness": CLOSE}
        options["prefilter"] = pick(rng, [True, True, False])
        x = random_image(rng, mode)
        points = rng.uniform(-1, 2, (7, 40, x.ndim)) * x.shape * rng.choice([0.4, 1, 4], (7, 1, 1))
        points[0] = np.round(2 * points[0]) / 2
        points = np.moveaxis(points, -1, 0).astype(pick(rng, ["f4", "f8", "i4"]))
        like_scipy("map_coordinates", x, points, **options)
        inner = rng.uniform(0.3, 0.7, (1001, x.ndim)) * np.subtract(x.shape, 1)
        like_scipy("map_coordinates", x, inner.T.astype(points.dtype), **options)
        like_scipy("shift", x, pick(rng, [rng.normal(0, 3, x.ndim), 0.5, -2]), **options)
        grid_mode = (
            mode not in ("constant", "wrap") and x.dtype.kind != "c" and pick(rng, [False, True])
        )
        like_scipy("zoom", x, rng.uniform(0.4, 2.2, x.ndim), grid_mode=grid_mode, **options)
        shape = random_shape(rng, 3, 300)
        matrix, offset = rng.normal(0, 1, (x.ndim, len(shape))), rng.normal(3, 2, x.ndim)
        like_scipy("affine_transform", x, matrix, offset, shape, **options)
        x = random_image(rng, mode, 2)
        axes = tuple(rng.permutation(x.ndim)[:2].tolist())
        angle = pick(rng, [rng.uniform(-400, 400), 90, -180])
        # The last bit of the angle's sine moves a point in proportion to its distance.
        options["closeness"] = {
            "ulps": CLOSE["ulps"],
            "scale": 4 + max(x.shape) / 8 * (x.dtype == "f8"),
        }
        like_scipy("rotate", x, angle, axes, pick(rng, [False, True]), **options)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "i8"])
def test_integers_round_and_saturate(dtype):
    rng = np.random.default_rng(0)
    for shape in [(50,), (20, 30), (6, 7, 8), (3, 4, 3, 4)]:
        x = rng.integers(-128, 256, shape).astype(dtype)
        for order in (0, 1):
            like_scipy("shift", x, 0.1, order=order, cval=-7.5)
            like_scipy("zoom", x, 1.7, order=order, mode="grid-wrap", grid_mode=True)
        like_scipy("shift", x, 0.37, mode="mirror")
        like_scipy("shift", x.astype("f4") * 2, 0.5, dtype, order=1)


@pytest.mark.parametrize("shape", [(5, 700), (3, 4, 130), (40, 3, 2), (400, 330)])
def test_zoom_along_long_and_short_inner_axes(shape):
    like_scipy("zoom", sample("f4", shape), 1.5, closeness=CLOSE)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", range(1, 6))
def test_in_slabs_as_a_large_array_is(order, mode, monkeypatch):
    monkeypatch.setattr("gpuarr._array._scratch._LEAST_SCRATCH", 0)
    rng = np.random.default_rng([order, MODES.index(mode)])
    few = (
        23 if mode in INEXACT_IF_SHORT and np.lib.NumpyVersion(scipy.__version__) < "1.18.0" else 3
    )
    for shape in [(150,), (70, 24), pick(rng, [(few, 40, 24), (40, 24, few)])]:
        x = sample(pick(rng, ["u1", "i2", "f4", "c8"]), shape)
        close = {"ulps": 64, "scale": 20 * abs(x.astype("D")).max()}
        output = x.dtype if x.dtype.kind in "fc" else np.dtype("f8")
        options = {"order": order, "mode": mode, "cval": pick(rng, [0, 2]), "closeness": close}
        options.update(output=output, prefilter=pick(rng, [True, True, False]))
        # Only the axes that are long enough for SciPy's prefilter move.
        moves = np.greater(shape, 3)
        like_scipy("shift", x, rng.normal(0, 40, x.ndim) * moves, **options)
        like_scipy("zoom", x, rng.uniform(0.4, 2.2, x.ndim) ** moves, **options)
        like_scipy("spline_filter", x, max(order, 2), output, "grid-wrap", closeness=close)
        if x.ndim > 1:
            like_scipy("rotate", x, 25.3, tuple(np.flatnonzero(moves).tolist()), **options)
        if moves.all():
            points = rng.uniform(-1.2, 2.2, (300, x.ndim)) * shape
            points[:50] = np.round(points[:50])
            like_scipy("map_coordinates", x, points.T.copy(), **options)


@pytest.mark.parametrize("order", [0, 1, 3])
def test_axes_that_do_not_move(order):
    x = sample("u1", (9, 12, 3))
    like_scipy("zoom", x, (1.7, 1.3, 1), order=order)
    like_scipy("zoom", x, (1, 1.3, 1), order=order, mode="grid-constant", grid_mode=True)
    like_scipy("shift", x, (0.3, 0, 0), order=order, cval=5)
    shear = [[1, 0, 0], [0.31, 0.9, 0], [0, 0, 1]]
    like_scipy("affine_transform", x, shear, order=order)
    for dtype in ("u2", "f4", "c8"):
        x = sample(dtype, (40, 50, 3))
        like_scipy("rotate", x, 25.3, order=order, cval=2, closeness=CLOSE)


def test_masks_stay_masks():
    mask = sample("?", (9, 12))
    for order in (0, 1):
        like_scipy("zoom", mask, 2.3, order=order)
        like_scipy("rotate", mask, 90, order=order, cval=1)


@pytest.mark.parametrize("angle", [30, 45, -45, 60, 135, 270])
def test_the_usual_angles_pick_the_same_neighbours(angle):
    like_scipy("rotate", sample("u1", (21, 30)), angle, order=0)


def test_the_forms_of_an_affine_matrix():
    x = sample("f8", (9, 8))
    homogeneous = np.array([[0.9, 0.2, 1], [-0.1, 1.1, 0.5], [0, 0, 1]])
    for matrix in (homogeneous, homogeneous[:2], [0.7, 1.3], np.diag([0.5, 2])):
        like_scipy("affine_transform", x, matrix, 0.25, output=np.zeros((4, 6)), closeness=CLOSE)
    for matrix in (homogeneous + 1, np.eye(4), [1, 2, 3], np.ones((2, 1))):
        assert like_scipy("affine_transform", x, matrix) is None


def test_coordinates_that_are_not_finite():
    points = np.array([[np.nan, np.inf, -np.inf, 1e30, 1]], "f4")
    for order in (0, 1, 2, 3):
        like_scipy("map_coordinates", sample("f4", 5), points, order=order, cval=7, closeness=CLOSE)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_an_output_that_is_the_input(layout):
    x = sample("f8", (9, 20))
    own = LAYOUTS[layout](ga, ga.to_device(x))
    assert ndimage.shift(own, 1.25, own, order=1) is own
    assert_same(own, scipy.ndimage.shift(x, 1.25, order=1), **CLOSE)


def test_empty_results_and_bad_arguments():
    x = sample("f8", (4, 5))
    like_scipy("zoom", x, 0.01)
    like_scipy("zoom", x, 1)
    like_scipy("shift", np.ones((0, 3)), 1)
    for name, *args in (
        ("shift", x, (1, 2, 3)),
        ("shift", x, 1, None, 6),
        ("shift", x, 1, None, 1, "edge"),
        ("shift", np.array(1.0), 1),
        ("shift", x + 1j, 1, np.zeros((4, 5))),
        ("zoom", x, -1),
        ("zoom", x, 2, np.zeros((4, 5))),
        ("rotate", x[0], 10),
        ("rotate", x, 10, (0, 2)),
        ("rotate", x, 10, (0, 1, 1)),
        ("map_coordinates", x, np.ones((3, 2))),
        ("map_coordinates", x, np.ones(2)),
        ("map_coordinates", x, np.ones((2, 2), complex)),
    ):
        assert like_scipy(name, *args) is None
    with pytest.warns(UserWarning, match="grid-constant"):
        ndimage.zoom(ga.to_device(x), 2, grid_mode=True)
