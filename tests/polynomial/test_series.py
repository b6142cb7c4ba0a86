"""gpuarr.polynomial against numpy.polynomial."""

import operator
import pickle

import numpy as np
import pytest
from oracle import agree, assert_same, counted, sample

import gpuarr as ga

FAMILIES = [
    ("polynomial", "poly", "Polynomial"),
    ("chebyshev", "cheb", "Chebyshev"),
    ("legendre", "leg", "Legendre"),
    ("hermite", "herm", "Hermite"),
    ("hermite_e", "herme", "HermiteE"),
    ("laguerre", "lag", "Laguerre"),
]
X = np.linspace(-1, 1, 30)
C, TABLE = np.array([0.5, -2, 1.5, 1, 0.25]), np.cos(np.arange(24.0)).reshape(2, 3, 4)
CLOSE = {"ulps": 10**4, "scale": 10}

FUNCTIONS = """
    val(x, c) | val(x, [1, 2]) | val(x.astype("f4"), c.astype("f4")) | val(0.3, c) | val(x, c[:1])
    val(x * 1j, c) | val(x, t) | val(x[:4], t, tensor=False) | val(x.astype("f4") // 1, c)
    val2d(x, x[::-1], t[0]) | val2d(x, x[1:], t[0]) | val3d(x, x * x, -x, t) | grid2d(x, c, t[1])
    grid3d(c, x, c, t) | vander(x, 4) | vander(t, 0) | vander(x, -1) | vander(x, 1.5)
    vander2d(x, x * x, [1, 2]) | vander3d(x, -x, x * x, [2, 1, 1]) | vander2d(x, x, [1])
    fit(x, x**4, 3) | fit(x, x[:, None] ** abs(c[1:2]), 2, w=x + 2) | fit(x, x**3, [3, 1])
    fit(x * 1j, x, 2) | fit(x, x**4, 2, full=True)[1][0] | fit(x, c, 1) | fit(x, x, -1)
    fit(x, x, 1.5) | fit(x, x, 1, w=c) | add(c, c[:2]) | sub(c, c) | mul(c, c[1:]) | mulx(c)
    mul(c * 1j, [2]) | pow(c[:3], 3) | pow(c, -1) | pow(c, 5, 4) | add(t, c) | trim(c, 0.3)
    der(c) | der(t, 2, 0.5, -1) | der(c, 9) | der(c, -1) | int(c) | int(t, 2, [1, 2], 0.5, 3, 1)
    int(c[:1] * 0, 1, 2) | int(c, 1, [1, 2]) | roots(c[:2]) | roots(c[:1]) | fromroots(c)
    val(x, []) | companion(c) | companion(c[:2]) | companion(c[:1])
"""
METHODS = """
    p(x) | p(0.5) | p + p * p | 2 - p / 4 | -(p**2) * 3 | p - [1, 2] | p + P(c) | p / p | p / 0
    p.deriv(2) | p.integ(2, [1, 2], lbnd=1) | p.convert([0, 2], xp.polynomial.Legendre)
    P.cast(xp.polynomial.Chebyshev(c)) | p(P([1, 2])) | p.cutdeg(2) | p.truncate(0) | p.trim(0.3)
    p.linspace(5) | P.fit(x * 3 + 5, x**5, 2) | P.fit(x, x**5, 2, [], full=True)[0] | P.basis(3)
    P.identity([1, 5]) | P.fromroots(c) | P.fromroots(c[:3], None).roots() | P(t)
    P(c, [1]) | P([]) | p.convert()
    (p == p.copy(), p != p + 1, p.degree(), len(p)) | P(c, symbol="1") | P([3, 0.5, 1]).roots()
"""


def calls(table):
    return [call.strip() for call in table.strip().replace("\n", "|").split("|")]


@pytest.mark.parametrize(("module", "prefix", "_"), FAMILIES)
def test_functions(module, prefix, _, subtests):
    for call in calls(FUNCTIONS):

        def body(xp, x, c, t, call=call):
            return eval(f"xp.polynomial.{module}.{prefix}{call}")

        with subtests.test(call):
            agree(body, X, C, TABLE, **({**CLOSE, "ulps": 64} if "f4" in call else CLOSE))


@pytest.mark.parametrize(("_", "__", "name"), FAMILIES)
def test_classes(_, __, name, subtests):
    for call in calls(METHODS):

        def body(xp, x, c, t, call=call):
            P = getattr(xp.polynomial, name)
            result = eval(call, {"P": P, "p": P(c, [-2, 3]), "xp": xp, "x": x, "c": c, "t": t})
            if hasattr(result, "coef"):
                return result.coef, result.domain.tolist(), type(result).__name__
            # Whether real roots have a complex dtype depends on NumPy's version.
            return result.astype(complex) if "roots()" in call else result

        with subtests.test(call):
            agree(body, X, C, TABLE, **CLOSE)


@pytest.mark.parametrize(("module", "prefix", "_"), FAMILIES[1:])
def test_conversion_to_and_from_powers(module, prefix, _):
    for name in (f"{prefix}2poly", f"poly2{prefix}"):
        function = operator.attrgetter(f"polynomial.{module}.{name}")
        agree(lambda xp, c, function=function: function(xp)(c), C, **CLOSE)


def test_a_series_is_evaluated_in_one_pass():
    p, x = ga.polynomial.Chebyshev(C, [0, 2]), ga.to_device(sample("f8", 1000))
    with counted() as counts:
        ga.evaluate(p(x))
    assert (counts["launches"], counts["uploads"], counts["downloads"]) == (1, 0, 0)
    with pytest.raises(ga.TransferError):
        p(X)


def test_a_series_prints_pickles_and_downloads():
    p, host = ga.polynomial.Legendre(C, [0, 2]), np.polynomial.Legendre(C, [0, 2])
    assert (p.to_host(), repr(p), str(p)) == (host, repr(host), str(host))
    assert pickle.loads(pickle.dumps(p)) == p


def test_a_fit_of_too_high_a_degree_warns():
    with pytest.warns(np.exceptions.RankWarning):
        ga.polynomial.Polynomial.fit(ga.arange(3), ga.ones(3), 5)


def test_gauss_quadrature():
    assert_same(ga.polynomial.legendre.leggauss(5), np.polynomial.legendre.leggauss(5))
