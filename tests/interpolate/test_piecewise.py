"""Piecewise polynomials and the cubic interpolants, against SciPy's."""

import pickle

import numpy as np
import pytest
import scipy.interpolate
from oracle import LAYOUTS, counted, sample
from scipy_oracle import Host, Pair, assert_close, batch_shape, pick, rising

import gpuarr as ga

INTERPOLATE = Pair(scipy.interpolate, ga.interpolate)


def points_around(x):
    """Within the breakpoints, on them, beyond them, and a NaN."""
    return np.concatenate(
        [np.linspace(x.min() - 0.4, x.max() + 0.6, 21), x[:3], x[-1:], [np.nan] * 3]
    )[:26]


def everything(curve, at, limits):
    results = [curve.c, curve.x, curve(at), curve(at[:24].reshape(4, 6), 1), curve(limits[0], 5)]
    results += [curve.derivative(nu)(at) for nu in (0, 2, 9, -1)]
    return [*results, curve.antiderivative(2)(at), curve.integrate(*limits)]


@pytest.mark.parametrize("extrapolate", [None, False, "periodic"])
@pytest.mark.parametrize("seed", range(5))
def test_ppoly(seed, extrapolate):
    rng = np.random.default_rng(seed)
    shape, axis = batch_shape(rng, pick(rng, 1, 6))
    axis %= len(shape)
    c = sample(pick(rng, "f4", "f8", "c16", "i2"), (*shape[:axis], pick(rng, 1, 4), *shape[axis:]))
    x = rising(shape[axis] + 1, seed)
    x = x[::-1].copy() if seed % 2 and extrapolate != "periodic" else x
    limits = pick(rng, (x[0] + 0.1, x[-1]), (9.0, -2.5), (x[0] / 2 + x[-1] / 2, x[0]))

    def body(module, c, x, at):
        return everything(module.PPoly(c, x, extrapolate, axis), at, limits)

    INTERPOLATE.agree(body, c, pick(rng, x, Host(x)), points_around(x), ulps=256)


@pytest.mark.parametrize("extrapolate", [True, False])
@pytest.mark.parametrize("degree", [0, 1, 3, 5])
def test_roots(degree, extrapolate):
    def body(module, c, x):
        one, several = module.PPoly(c[..., 0], x), module.PPoly(c, x, extrapolate)
        return one.solve(0.3, False, extrapolate), list(several.roots())

    x = rising(13)[:: -1 if degree == 3 else 1].copy()
    INTERPOLATE.agree(body, sample("f8", (degree + 1, 12, 2), degree), x)


def test_roots_of_flat_touching_and_lower_pieces():
    c = np.array([[0, -1, 0.25], [0, 0, 0], [1, -1, 0.25], [0, 1, -1], [0, 2, 0]]).T
    INTERPOLATE.agree(lambda module, c: module.PPoly(c, [-0.5, 0, 1, 2, 3, 4]).roots(), c)


def test_extend_at_both_ends():
    def body(module, c, more):
        curve = module.PPoly(c, [0, 1, 2.5])
        curve.extend(more, [3, 4])
        curve.extend(2 * more, [-2, -1])
        return curve.c, curve.x

    INTERPOLATE.agree(body, sample("f8", (2, 2)), sample("c16", (4, 2)))


ENDS = ["not-a-knot", "natural", "clamped", "periodic", ("not-a-knot", "clamped"), "given"]


@pytest.mark.parametrize("ends", ENDS)
@pytest.mark.parametrize("count", [2, 3, 4, 5, 300])
def test_cubic_spline(count, ends):
    rng = np.random.default_rng(count + ENDS.index(ends))
    shape, axis = batch_shape(rng, count)
    x, y = rising(count), sample(pick(rng, "f4", "f8", "c16", "i4"), shape)
    if ends == "periodic":
        np.moveaxis(y, axis, 0)[-1] = np.take(y, 0, axis)
    elif ends == "given":
        rest = np.delete(shape, axis)
        ends = pick(rng, list, reversed)(
            [(1, sample("f8", rest, 1)), (2, Host(sample("f8", rest, 2)))]
        )
        ends = tuple(ends)

    def body(module, x, y, ends, at):
        curve = module.CubicSpline(x, y, axis, ends)
        # A parabola's leading coefficient is zero only up to the others' rounding errors.
        return curve.c, curve(at), curve(at, 1) + curve(at)

    INTERPOLATE.agree(body, x, y, ends, points_around(x), ulps=256)


def test_a_spline_is_smooth_on_knots_of_very_uneven_spacing():
    """SciPy is no oracle here: its pivoting loses four digits."""
    x, y = (10.0 ** np.random.default_rng(0).uniform(-5, 0, 2000)).cumsum(), sample("f8", 2000)
    slopes = ga.interpolate.CubicSpline(x, ga.to_device(y)).c[2].to_host()
    h, secants = np.diff(x)[:-1], np.diff(y)[:-1] / np.diff(x)[:-1]
    # The terms of the jump in the second derivative at each knot.
    terms = [slopes[:-2], 2 * slopes[1:-1], -3 * secants[:-1]] / h[:-1]
    terms = np.vstack([terms, [slopes[2:], 2 * slopes[1:-1], -3 * secants[1:]] / h[1:]])
    assert (abs(terms.sum(0)) <= 16 * np.finfo(float).eps * abs(terms).sum(0)).all()


@pytest.mark.parametrize("count", [2, 3, 4, 40])
@pytest.mark.parametrize("dtype", ["f8", "u1"])
def test_local_cubics(count, dtype):
    shape, axis = batch_shape(np.random.default_rng(count), count)

    def body(module, x, y, at):
        curves = [
            module.PchipInterpolator(x, y, axis),
            module.Akima1DInterpolator(x, y, axis),
            module.Akima1DInterpolator(x, y, axis, method="makima", extrapolate=True),
            module.CubicHermiteSpline(x, y, y * 0.5j, axis, False),
        ]
        return [(curve.c, curve(at)) for curve in curves]

    x = rising(count)
    INTERPOLATE.agree(
        body, x, sample(dtype, shape) // (1 if dtype == "f8" else 4), points_around(x)
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_one_wait(layout):
    host = rising(9), sample("f8", (9, 2)), 5 * sample("f4", (3, 4))
    x, y, at = (LAYOUTS[layout](ga, ga.to_device(v)) for v in host)
    with counted() as counts:
        got = ga.interpolate.CubicSpline(x, y)(at)
        ga.evaluate(got)
    assert counts["downloads"] == 1
    assert_close(got, scipy.interpolate.CubicSpline(*host[:2])(host[2]), 64)


def test_a_pickle_gives_the_same_curve():
    curve = ga.interpolate.PchipInterpolator([0, 1, 3], [2, 0, 5])
    assert_close(pickle.loads(pickle.dumps(curve))([0.5, 2]), curve([0.5, 2]).to_host(), 0)


def test_tables_that_no_longer_fit_are_not_read():
    curve = ga.interpolate.PPoly(ga.ones((2, 2)), [0, 1, 2])
    curve.x = ga.arange(99.0)
    with pytest.raises(ValueError, match="does not fit"):
        curve(50)


def test_host_samples_and_points_meet_the_transfer_guard():
    with pytest.raises(ga.TransferError):
        ga.interpolate.CubicSpline(X, X)
    with pytest.raises(ga.TransferError):
        ga.interpolate.CubicSpline(X, ga.ones(5))(X)


X = np.arange(5.0)


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("PPoly", (X[1:], X), {}),
        ("PPoly", (X[None], X), {}),
        ("PPoly", (X[None, 1:], X % 3), {}),
        ("PPoly", (X[None, 1:], X), {"axis": 1}),
        ("CubicSpline", (X[:1], X[:1]), {}),
        ("CubicSpline", (X, X[1:]), {}),
        ("CubicSpline", (X // 2, X), {}),
        ("CubicSpline", (X * 1j, X), {}),
        ("CubicSpline", (X, X + np.nan), {}),
        ("CubicSpline", (np.append(X[1:], np.inf), X), {}),
        ("CubicSpline", (X, X), {"bc_type": "periodic"}),
        ("CubicSpline", (X, X), {"bc_type": "free"}),
        ("CubicSpline", (X, X), {"bc_type": ("periodic", "natural")}),
        ("CubicSpline", (X, X), {"bc_type": ((3, 0), (1, 0))}),
        ("CubicSpline", (X, X), {"bc_type": ((1, [0, 0]), (1, 0))}),
        ("CubicHermiteSpline", (X, X, X[1:]), {}),
        ("PchipInterpolator", (X, X * 1j), {}),
        ("Akima1DInterpolator", (X, X), {"method": "other"}),
    ],
)
def test_bad_arguments(name, args, options):
    INTERPOLATE.refuse(name, *args, **options)
