"""Interpolation on grids and between scattered points, against SciPy's."""

import numpy as np
import pytest
import scipy.interpolate
from oracle import LAYOUTS, counted, sample
from scipy.sparse.linalg import spsolve
from scipy_oracle import Host, Pair, assert_close, pick, rising

import gpuarr as ga
from gpuarr.interpolate import _radial

INTERPOLATE = Pair(scipy.interpolate, ga.interpolate)
SPLINES = ["slinear", "cubic", "quintic"]


def on_grid(module, grid, values, points, method, nu=None, **options):
    # By default SciPy stops iterating for a spline at six digits.
    if method in SPLINES and module is scipy.interpolate:
        options["solver"] = spsolve
    return module.RegularGridInterpolator(grid, values, method, **options)(points, nu=nu)


@pytest.mark.parametrize("method", ["linear", "nearest", "pchip", *SPLINES])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_grids(rank, method):
    rng = np.random.default_rng(rank + len(method))
    shape = (6, 8, 7)[:rank]
    grid = [rising(n, n)[:: pick(rng, 1, -1)].copy() for n in shape]
    dtype = pick(rng, "f8", "f4" if method in ("linear", "nearest") else "f8")
    values = sample(dtype, shape + pick(rng, (), (2,), (1, 3)))
    points = np.stack([rng.uniform(axis.min(), axis.max(), (3, 5)) for axis in grid], -1)
    points[0, 0] = [axis[0] for axis in grid]
    INTERPOLATE.agree(
        on_grid, [pick(rng, v, Host(v)) for v in grid], values, points, method, ulps=1024
    )
    points = points * 1.2 - 0.5
    if method != "pchip":
        points[1, 1, 0] = np.nan
    for fill in (None, -7):
        options = {"bounds_error": False, "fill_value": fill, "ulps": 4096}
        INTERPOLATE.agree(on_grid, grid, values, points, method, **options)


def test_forms_of_points_and_values():
    grid, values = (rising(5), rising(4, 1)), sample("c16", (5, 4))
    across = np.linspace(1, 2, 3)
    for points in [(across[:, None], across), (1.5, 2), [1.5, 2], np.zeros((0, 2)), np.ones(4) * 2]:
        INTERPOLATE.agree("interpn", grid, values, points)
    INTERPOLATE.agree(
        "interpn", grid, sample("i2", (5, 4)), (across, across), "splinef2d", ulps=256
    )
    INTERPOLATE.agree("interpn", (grid[0], np.ones(1)), values[:, :1], (across, 1))
    INTERPOLATE.agree(on_grid, grid, values.real, (across, 2), "cubic", (1, 2), ulps=1024)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_no_wait_without_a_check_of_bounds(layout):
    grid, host = (rising(5), rising(4)), (sample("f4", (5, 4)), abs(sample("f4", (9, 2))) + 1)
    values, points = (LAYOUTS[layout](ga, ga.to_device(v)) for v in host)
    interpolator = ga.interpolate.RegularGridInterpolator(grid, values, bounds_error=False)
    with counted() as counts:
        ga.evaluate(got := interpolator(points))
    assert counts["downloads"] == 0
    assert_close(got, scipy.interpolate.interpn(grid, *host, bounds_error=False), 8)


def test_a_grid_stores_two_numbers_for_each_coordinate_and_then_frees_them():
    axis, points = ga.linspace(0, 1, 5), ga.to_device(np.full((1000, 3), 0.3, "f4"))
    interpolator = ga.interpolate.RegularGridInterpolator([axis] * 3, ga.ones((5, 5, 5)))
    ga.evaluate(interpolator.values)
    before = ga.counters()["bytes_in_use"]
    with counted() as counts:
        ga.evaluate(values := interpolator(points))
    assert counts["peak_bytes"] < 8 * values.nbytes
    assert counts["bytes_in_use"] - before < 2 * values.nbytes


@pytest.mark.parametrize("neighbors", [None, 12])
@pytest.mark.parametrize("kernel", _radial._KERNELS)
def test_radial_functions(kernel, neighbors, monkeypatch):
    monkeypatch.setattr(_radial, "_BATCH_ELEMENTS", 2000)
    rng = np.random.default_rng(len(kernel))
    rank = pick(rng, 2, 3)
    y, d = sample("f8", (30, rank)), sample(pick(rng, "f4", "c16"), (30, *pick(rng, (), (2, 1))), 1)
    options = neighbors, pick(rng, 0.1, np.linspace(0.05, 1, 30)), kernel, 2.0, pick(rng, None, 2)

    def body(module, y, d, x, *options):
        return module.RBFInterpolator(y, d, *options)(x)

    INTERPOLATE.agree(body, y, d, sample("f8", (70, rank), 2), *options, ulps=1 << 16)


def test_radial_functions_pass_through_their_samples():
    y, d = sample("f8", (40, 2)), sample("f8", 40, 1)
    fit = ga.interpolate.RBFInterpolator(y, ga.to_device(d), kernel="linear", degree=-1)
    assert_close(fit(ga.to_device(y)), d, 1024)
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        ga.interpolate.RBFInterpolator(y * [1, 0], ga.to_device(d))


A, M = np.arange(3.0), np.ones((3, 3))


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("interpn", ((A, A), M, [1, 2.5]), {}),
        ("interpn", ((A, A), M, [1, np.nan]), {}),
        ("interpn", ((A, A), M, [[1, 1, 1]]), {}),
        ("interpn", ((A, A), M, [1, 1], "cubic"), {}),
        ("interpn", ((A, A), M, [1, 1], "smooth"), {}),
        ("interpn", ((A, A % 2), M, [1, 1]), {}),
        ("interpn", ((A, A[1:]), M, [1, 1]), {}),
        ("interpn", ((A, A, A), M, [1, 1, 1]), {}),
        ("interpn", ((A, A), M, [1, 1]), {"fill_value": 1j}),
        ("RegularGridInterpolator", ((A, A), M), {"solver": spsolve}),
        (on_grid, ((A, A), M, [1, 1], "linear", (1, 0)), {}),
        ("RBFInterpolator", (A, A), {}),
        ("RBFInterpolator", (M, A[1:]), {}),
        ("RBFInterpolator", (M, A), {}),
        ("RBFInterpolator", (A[:, None], A), {"kernel": "gaussian"}),
        ("RBFInterpolator", (A[:, None], A), {"kernel": "bump"}),
        ("RBFInterpolator", (A[:, None], A), {"degree": -2}),
        ("RBFInterpolator", (A[:, None], A), {"smoothing": A[1:]}),
    ],
)
def test_bad_arguments(name, args, options):
    INTERPOLATE.refuse(name, *args, **options)
