import numpy as np
import pytest
from oracle import LAYOUTS, TUNED_SIZE, agree, counted, sample

import gpuarr as ga
from gpuarr._numerics import _calculus

GRID = sample("f8", (4, 5))
UNEVEN = np.array([0, 1, 1.5, 3.5, 4])


@pytest.mark.parametrize("dtype", ["?", "u1", "f4"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n": 2, "axis": 0},
        {"n": 0},
        {"n": 7},
        {"n": -1},
        {"axis": 2},
        {"prepend": 0},
        {"append": [[1] * 5], "axis": 0},
    ],
    ids=str,
)
def test_diff(dtype, options):
    agree(lambda xp, x: xp.diff(x, **options), sample(dtype, (4, 5)))


@pytest.mark.parametrize("ends", [(), (9,), ([7, 8], [[1], [2]]), (None, 1.5)], ids=str)
@pytest.mark.parametrize("shape", [(0,), (1,), (2, 3)])
def test_ediff1d(shape, ends):
    agree(lambda xp, x: xp.ediff1d(x, *ends), sample("i2", shape))


@pytest.mark.parametrize("edge_order", [1, 2, 3])
@pytest.mark.parametrize(
    ("spacings", "axis"),
    [
        ((), None),
        ((0.3,), None),
        ((2, UNEVEN.tolist()), None),
        ((UNEVEN[:4].tolist(),), 0),
        (([0, 2, 4, 6, 8], 3), (1, 0)),
        ((1, 2, 3), None),
        (([1, 2],), 0),
    ],
    ids=str,
)
def test_gradient(spacings, axis, edge_order):
    agree(lambda xp, x: xp.gradient(x, *spacings, axis=axis, edge_order=edge_order), GRID)


@pytest.mark.parametrize("dtype", ["?", "u1", "f4", "c8"])
def test_gradient_dtypes(dtype):
    agree(lambda xp, x: xp.gradient(x, 0.3), sample(dtype, 6), ulps=2)


@pytest.mark.parametrize("last_step", [0.25, 0.5])
@pytest.mark.parametrize("edge_order", [1, 2])
def test_gradient_with_very_many_coordinates(last_step, edge_order):
    points = np.arange(2**22 + 1) / 4
    points[-1] = points[-2] + last_step
    heights = np.cos(points).astype("f4")
    heights[99] = np.nan
    agree(lambda xp, y, x: xp.gradient(y, x, edge_order=edge_order), heights, points)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_gradient_does_not_depend_on_the_steps_of_the_call_before(dtype, monkeypatch):
    monkeypatch.setattr(_calculus, "_MANY_POINTS", 2)
    heights = sample(dtype, 50)
    heights[7] = np.nan
    for last in (147, 147, 148, 148, 147, 148):
        points = np.append(np.arange(49) * 3.0, last)
        agree(lambda xp, y, x: xp.gradient(y, x), heights, points, ulps=2 * (dtype == "c16"))


@pytest.mark.parametrize("length", [2, 3])
@pytest.mark.parametrize("edge_order", [1, 2])
def test_gradient_of_few_points(length, edge_order):
    agree(
        lambda xp, y, x: xp.gradient(y, x, edge_order=edge_order), GRID[0, :length], UNEVEN[:length]
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, y: xp.trapezoid(y),
        lambda xp, y: xp.trapezoid(y.astype("f4"), dx=0.3, axis=0),
        lambda xp, y: xp.trapezoid(y, UNEVEN.tolist()),
        lambda xp, y: xp.trapezoid(y, UNEVEN[:4].tolist(), axis=0),
        lambda xp, y: xp.trapezoid(y, y * y),
        lambda xp, y: xp.trapezoid(y[0, :1]),
        lambda xp, y: xp.trapezoid(y, [1, 2, 3]),
    ],
)
def test_trapezoid(call):
    agree(call, GRID, ulps=8, scale=4)


@pytest.mark.parametrize("options", [{}, {"axis": 0}, {"discont": 5}, {"period": 3}], ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_unwrap(dtype, options):
    agree(lambda xp, x: xp.unwrap(x, **options), GRID.astype(dtype) * 4, ulps=8, scale=20)


@pytest.mark.parametrize("period", [4, 5, 4.0])
def test_unwrap_integers_and_half_periods(period):
    agree(lambda xp, x: xp.unwrap(x, period=period), np.array([0, 2, 0, 6, 0, 3, 1, -9, 7]))


@pytest.mark.parametrize(
    "options", [{}, {"left": -7, "right": 9}, {"period": -2.7}, {"period": 0}], ids=str
)
@pytest.mark.parametrize("dtype", ["i1", "f8", "c16"])
def test_interp(dtype, options):
    x = np.concatenate([GRID.ravel() * 3, UNEVEN, [np.nan, np.inf, -np.inf]])
    if dtype == "c16":
        x = x[:-3]
    agree(
        lambda xp, *xs: xp.interp(*xs, **options),
        x,
        UNEVEN,
        sample(dtype, 5),
        ulps=4 * (dtype == "c16"),
        scale=1,
    )


@pytest.mark.parametrize(
    ("xs", "ys"),
    [
        ([1], [5]),
        ([0, 1, 1, 2], [1, 2, 3, 4]),
        ([0, 1, 2], [np.inf, np.inf, 1]),
        ([0, 1, 2], [1, np.nan, 3]),
        ([-np.inf, 1, np.inf], [1, 2, 2]),
        ([], []),
        ([0, 1], [1]),
    ],
    ids=str,
)
def test_interp_in_odd_tables(xs, ys):
    agree(lambda xp, x: xp.interp(x, xs, ys, -1), np.array([-1, 0, 0.5, 1, 1.5, 2, 3, np.nan]))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    def body(xp, *arrays):
        x, knots, heights = (LAYOUTS[layout](xp, array) for array in arrays)
        return xp.interp(x, knots, heights), xp.diff(x), xp.gradient(x, axis=0)

    agree(body, GRID, UNEVEN, GRID[0])


def test_interp_is_one_launch():
    host = sample("f8", TUNED_SIZE * 2)
    agree(lambda xp, *arrays: xp.interp(*arrays), host, UNEVEN, GRID[0])
    agree(lambda xp, x: xp.interp(1.2, x, x), UNEVEN)
    x, knots = ga.to_device(host), ga.to_device(UNEVEN)
    with counted() as counts:
        ga.evaluate(np.interp(x, knots, knots))
    assert (counts["launches"], counts["downloads"]) == (1, 0)


def test_interp_of_nothing_in_an_empty_table():
    """As NumPy does since 2.5."""
    empty = ga.ones(0, "f4")
    nothing = ga.interp(empty, empty, empty)
    assert (nothing.shape, nothing.dtype) == ((0,), np.float64)


@pytest.mark.parametrize("points", [[False, True], [True, False, True], [False, True, True]])
def test_gradient_with_bool_coordinates(points):
    agree(lambda xp, f, x: xp.gradient(f, x), sample("f8", len(points)), np.array(points))


@pytest.mark.parametrize("points", [[0, 1, 2, 3], [0, 1, 2, 4], [-np.inf, 1, 2, np.inf]], ids=str)
@pytest.mark.parametrize("hole", [1.5, np.nan, np.inf])
def test_gradient_leaves_out_the_middle_point_only_between_equal_steps(points, hole):
    heights = np.array([[1, hole, 4, 9], [2, 3, 5, 7]])
    agree(lambda xp, y, x: xp.gradient(y, x, axis=1), heights, np.array(points))


def test_gradient_at_coordinates_does_not_wait():
    y, x = ga.to_device(GRID[0]), ga.to_device(UNEVEN)
    with counted() as counts:
        ga.evaluate(ga.gradient(y, x))
    assert counts["waits"] == 0
