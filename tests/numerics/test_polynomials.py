import numpy as np
import pytest
from oracle import agree, assert_same, counted, sample

import gpuarr as ga

X = np.linspace(-1, 1, 20)
Y = 1 - 2 * X + 3 * X**2 + sample("f8", 20) / 10
# Factorisations of small matrices whose condition number is below 100.
SOLVED = {"ulps": 1000, "scale": 1}


@pytest.mark.parametrize("p", [[], [2], [1, -2, 3], [0.5, 1j], list(range(30))], ids=len)
@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_polyval(p, dtype):
    x = sample(dtype, (3, 4))
    agree(lambda xp, x: xp.polyval(p, x), x, ulps=4)
    agree(lambda xp, x: xp.polyval(np.array(p), x), x, ulps=4)


def test_polyval_is_one_launch():
    x = ga.to_device(X)
    with counted() as counts:
        ga.evaluate(np.polyval(np.array([1.0, 2, 3, 4]), x))
    assert (counts["launches"], counts["uploads"], counts["downloads"]) == (1, 0, 0)


@pytest.mark.parametrize("name", ["polyadd", "polysub", "polymul", "polydiv"])
@pytest.mark.parametrize(
    "pair",
    [
        ([1, 2, 3, 4], [2, 1]),
        ([1.5], [1, 2, 3]),
        ([0, 0, 1, 2], [4, 0]),
        ([1, 0, -1], [1, 1]),
        ([0, 0], 2),
        ([2j, 1], [1, 1j]),
    ],
    ids=str,
)
def test_arithmetic(name, pair):
    agree(lambda xp, a, b: getattr(xp, name)(a, b), *map(np.array, pair))


@pytest.mark.parametrize("m", [-1, 0, 1, 2, 5])
def test_derivatives_and_integrals(m):
    p = np.array([3, -1, 4, 2], "i2")
    agree(lambda xp, p: xp.polyder(p, m), p)
    for k in (None, 3, [1, 2]):
        agree(lambda xp, p, k=k: xp.polyint(p, m, k), p)


@pytest.mark.parametrize(
    "zeros",
    [[], [2], [1, 2, 3], [1j, -1j, 2], [1j, 2], [[1, 2], [3, 4]], [[0, 1], [-1, 0]], [[1, 2, 3]]],
    ids=str,
)
def test_poly(zeros):
    agree(lambda xp, x: xp.poly(x), np.array(zeros), **SOLVED)


@pytest.mark.parametrize(
    "p", [[], [0, 0], [3], [2, 1], [0, 1, -3, 2, 0, 0], [1, 2, 5], [1j, 2, 1], [[1, 2]]], ids=str
)
def test_roots(p):
    def body(xp, p):
        found = xp.roots(p)
        return found[xp.argsort(found.real + found.imag / 3)]

    agree(body, np.array(p), **SOLVED)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cov": True},
        {"cov": "unscaled"},
        {"w": (X + 2).tolist()},
        {"w": [1]},
        {"deg": 0},
        {"deg": -1},
    ],
    ids=lambda options: str(options)[:20],
)
@pytest.mark.parametrize("y", [Y, np.stack([Y, X], 1), Y[1:]])
def test_polyfit(y, options):
    agree(lambda xp, x, y: xp.polyfit(x, y, **{"deg": 2, **options}), X, y, **SOLVED)


def test_polyfit_in_full():
    def body(xp, x, y):
        p, residuals, rank, singular_values, rcond = xp.polyfit(x, y, 2, full=True)
        return p, residuals, int(rank), singular_values, float(rcond)

    agree(body, X, Y, **SOLVED)


def test_polyfit_warns_of_too_few_distinct_points():
    with pytest.warns(np.exceptions.RankWarning, match="2 of the 4"):
        ga.polyfit(ga.asarray([1, 1, 1, 2, 2, 2]), ga.arange(6), 3, rcond=1e-10)


def poly1d_parts(result):
    if isinstance(result, tuple | list):
        return [poly1d_parts(part) for part in result]
    return ("poly1d", result.coeffs) if isinstance(result, np.poly1d | ga.poly1d) else result


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, p, q: [p(2), p(xp.arange(4.0)), p(q), xp.polyval(p, 1.5), xp.polyval([1, 2], q)],
        lambda xp, p, q: [
            p + q,
            1 + p,
            p - [1, 2],
            2 - p,
            p - p,
            -p,
            +p,
            p * np.float32(2),
            2 * p,
            p * q,
        ],
        lambda xp, p, q: [p / q, p / 2, 2 / q, [1, 0, 0] / q, p * q.c.sum(), p**0, q**3],
        lambda xp, p, q: [p.deriv(), p.deriv(5), p.integ(), p.integ(2, [1, 2]), xp.sort(p.r)],
        lambda xp, p, q: [xp.polyadd(p, [1]), xp.polymul([1, 1], q), xp.polydiv(p, [1, 1])],
        lambda xp, p, q: [len(p), p.order, p[0], p[2], p[3], p[-1], list(p), p.coef],
        lambda xp, p, q: [p.__setitem__(0, 7), q.__setitem__(3, 1), p, q],
        lambda xp, p, q: [str(xp.poly1d(p, variable="t")), repr(q), bool(p == +p), p == q, p == 1],
        lambda xp, p, q: [xp.poly1d([1, 2], r=True), xp.poly1d([]), xp.poly1d(np.ones(2, "f4"))],
        lambda xp, p, q: [xp.add(p, 1), str(xp.poly1d(np.poly1d([1, 2], variable="t")))],
        lambda xp, p, q: xp.poly1d([[1, 2], [3, 4]]),
        lambda xp, p, q: p**-1,
        lambda xp, p, q: p.__setitem__(-1, 1),
        lambda xp, p, q: hash(p),
    ],
)
def test_poly1d(call):
    def body(xp):
        return poly1d_parts(call(xp, xp.poly1d([0, 1, -3, 2]), xp.poly1d([2.0, 1])))

    agree(body, ulps=8)


def test_a_fit_is_evaluated_where_it_is():
    x, y = ga.to_device(X), ga.to_device(Y)
    trend = ga.poly1d(ga.polyfit(x, y, 2))
    with counted() as counts:
        ga.evaluate(fitted := trend(x))
        assert ga.asarray(trend) is trend.coeffs
    assert (counts["launches"], counts["uploads"], counts["downloads"]) == (1, 0, 0)
    assert_same(fitted, np.poly1d(np.polyfit(X, Y, 2))(X), **SOLVED)
