"""B-splines and the splines through samples, against SciPy's."""

import numpy as np
import pytest
import scipy.interpolate
from oracle import counted, sample
from scipy_oracle import Host, Pair, batch_shape, pick, rising

import gpuarr as ga

INTERPOLATE = Pair(scipy.interpolate, ga.interpolate)


@pytest.mark.parametrize("extrapolate", [True, False, "periodic"])
@pytest.mark.parametrize("k", [0, 1, 2, 3, 5])
def test_bspline(k, extrapolate):
    rng = np.random.default_rng(k)
    shape, axis = batch_shape(rng, 9)
    t, c = rising(10 + k, k), sample(pick(rng, "f4", "f8", "c16"), shape)
    at = np.concatenate([np.linspace(t[k] - 0.3, t[9] + 0.3, 18), t[k : k + 1], [np.nan]])

    def body(module, t, c, at):
        spline = module.BSpline(t, c, k, extrapolate, axis)
        results = [spline(at), spline(at.reshape(4, 5), 1), spline(at, k + 1), spline(3.0)]
        for other in (spline.derivative(min(k, 2)), spline.antiderivative(2)):
            results += [other.t, other(at[:-1])]
        if c.dtype.kind != "c":
            results += [spline.integrate(-1, 30.5), spline.integrate(7, 6)]
        return results

    INTERPOLATE.agree(body, pick(rng, t, Host(t)), c, at, ulps=1024)


def test_many_points_are_taken_in_batches(monkeypatch):
    spline = ga.interpolate.BSpline(np.arange(12.0), ga.to_device(sample("f8", (2, 8))), 3, axis=1)
    points = ga.linspace(2, 9, 6000).reshape(3, -1).T.copy()
    whole = spline(points)
    ga.evaluate(whole)
    monkeypatch.setattr("gpuarr._array._scratch._LEAST_SCRATCH", 0)
    with counted() as counts:
        batched = spline(points)
    assert ga.array_equal(batched, whole)
    assert counts["peak_bytes"] <= whole.nbytes + 2 * points.nbytes


def test_repeated_knots_and_other_forms():
    def body(module, t, c, at):
        spline = module.BSpline(t, c, 2)
        pieces = module.PPoly.from_spline(spline)
        matrix = module.BSpline.design_matrix(at, t, 2).toarray()
        return spline(at), pieces(at), matrix, module.BSpline.basis_element(t[1:6])(at)

    t = np.array([0, 0, 0, 1, 2, 2, 3, 4, 4, 4.0])
    INTERPOLATE.agree(body, t, sample("f8", 7), np.linspace(0, 4, 17)[:-1])


@pytest.mark.parametrize("extrapolate", [True, "periodic"])
@pytest.mark.parametrize("k", [0, 1, 3])
def test_insert_knot(k, extrapolate):
    def body(module, t, c, knot, m):
        spline = module.BSpline(t, c, k, extrapolate, 1).insert_knot(knot, m)
        return spline.t, spline.c, spline(t[k:-k])

    t, c = rising(12 + k, k), sample("f8", (2, 11))
    for knots in (t, np.clip(t, t[k], t[11])):
        for knot in (t[k], t[k] + 1e-3, t[6], (t[6] + t[7]) / 2, t[11] - 1e-3):
            INTERPOLATE.agree(body, knots, c, float(knot), 2, ulps=256)
    spline = ga.interpolate.BSpline(t, ga.to_device(c[0]), k, extrapolate)
    for knot, m in ((t[k] - 1, 1), (t[11] + 1, 1), (t[6], 0)):
        with pytest.raises(ValueError, match="insert_knot"):
            spline.insert_knot(float(knot), m)


@pytest.mark.parametrize("ends", ["not-a-knot", "natural", "clamped", "periodic"])
def test_from_power_basis(ends):
    def body(module, x, y):
        spline = module.BSpline.from_power_basis(module.CubicSpline(x, y, bc_type=ends), ends)
        return spline.t, spline.c, spline(x * 0.9)

    for count in (4, 11):
        y = sample("f8", count)
        y[-1] = y[0]
        INTERPOLATE.agree(body, rising(count), y, ulps=4096)
    with pytest.raises(NotImplementedError, match="CubicSpline"):
        ga.interpolate.BSpline.from_power_basis(
            ga.interpolate.PchipInterpolator([0, 1], ga.ones(2))
        )


def interpolated(module, x, y, *args):
    spline = module.make_interp_spline(x, y, *args)
    return spline.t, spline.c, spline(x[1:] / 3 + x[:-1] * (2 / 3))


@pytest.mark.parametrize("count", [7, 530])
@pytest.mark.parametrize("ends", [None, "periodic"])
@pytest.mark.parametrize("k", [0, 1, 2, 3, 4, 5])
def test_make_interp_spline(k, ends, count):
    rng = np.random.default_rng(k + count)
    shape, axis = batch_shape(rng, count)
    y = sample(pick(rng, "f4", "f8", "i2", "f8" if ends else "c16"), shape)
    np.moveaxis(y, axis, 0)[-1] = np.take(y, 0, axis)
    INTERPOLATE.agree(interpolated, rising(count), y, k, None, ends, axis, ulps=4096)


@pytest.mark.parametrize(
    ("k", "ends"),
    [
        (3, "natural"),
        (3, ("clamped", [(2, 1.5)])),
        (2, (None, [(1, -1.0)])),
        (5, ([(1, 0.5), (3, 2.0)], [(2, 0.0), (1, 1.0)])),
    ],
)
@pytest.mark.parametrize("count", [2, 520])
def test_derivatives_at_the_ends(count, k, ends):
    INTERPOLATE.agree(interpolated, rising(count), sample("f8", count), k, None, ends, ulps=4096)


def test_given_knots():
    t = np.array([0, 0, 0, 1.4, 2.5, 4, 4, 4])
    INTERPOLATE.agree(interpolated, X, sample("f8", (5, 2)), 2, t)


@pytest.mark.parametrize("count", [6, 600])
def test_knots_that_leave_a_b_spline_without_samples(count):
    t = np.concatenate([[0, 0], np.linspace(0.1, 0.9, count - 2), [count, count]])
    with pytest.raises(np.linalg.LinAlgError):
        ga.interpolate.make_interp_spline(np.arange(count), ga.ones(count), 1, t)


X = np.arange(5.0)


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("BSpline", (X, X, 2), {}),
        ("BSpline", (X, X, -1), {}),
        ("BSpline", (X, X, 1.0), {}),
        ("BSpline", (X, X[:2], 1), {}),
        ("BSpline", (X % 3, X, 1), {}),
        ("BSpline", (X * 0, X, 1), {}),
        ("make_interp_spline", (X, X[1:]), {}),
        ("make_interp_spline", (X // 2, X), {}),
        ("make_interp_spline", (X, X + np.inf), {}),
        ("make_interp_spline", (X[:3], X[:3]), {}),
        ("make_interp_spline", (X, X), {"bc_type": "periodic"}),
        ("make_interp_spline", (X, X), {"bc_type": "free"}),
        ("make_interp_spline", (X, X), {"bc_type": ([(1, 0)], None)}),
        ("make_interp_spline", (X, X), {"bc_type": ((1, 0), (1, 0))}),
        ("make_interp_spline", (X, X, 1), {"bc_type": "clamped"}),
        ("make_interp_spline", (X, X, 2, np.arange(8.0)), {}),
        ("make_interp_spline", (X, X * 0, 2, np.arange(8.0)), {"bc_type": "periodic"}),
    ],
)
def test_bad_arguments(name, args, options):
    INTERPOLATE.refuse(name, *args, **options)
