"""Whole expressions, written as a NumPy user writes them."""

from typing import Any

import numpy as np

from benchmarks.row import Row, uniform, vectors


def black_scholes(xp: Any, price: Any, strike: Any, years: Any) -> Any:
    rate, volatility = 0.02, 0.3
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(price / strike) + (rate + volatility**2 / 2) * years) / spread
    d2 = d1 - spread
    n1, n2 = (0.5 * (1 + xp.erf(d * 0.5**0.5)) for d in (d1, d2))
    return price * n1 - strike * xp.exp(-rate * years) * n2


def haversine(xp: Any, latitude: Any, longitude: Any) -> Any:
    home_latitude, home_longitude = 0.3, -0.2
    across = xp.sin((latitude - home_latitude) / 2) ** 2
    along = (
        xp.cos(latitude)
        * float(np.cos(home_latitude))
        * xp.sin((longitude - home_longitude) / 2) ** 2
    )
    return 2 * 6371 * xp.arcsin(xp.sqrt(across + along))


def stencil(xp: Any, u: Any) -> Any:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]


def softmax(xp: Any, x: Any) -> Any:
    e = xp.exp(x - xp.max(x, axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def adam(xp: Any, p: Any, g: Any, m: Any, v: Any) -> tuple[Any, Any, Any]:
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g * g
    return p - 0.001 * (m / 0.65) / (xp.sqrt(v / 0.01) + 1e-8), m, v


def dirichlet(xp: Any, alpha: Any, x: Any) -> Any:
    return xp.gammaln(alpha.sum(1)) - xp.gammaln(alpha).sum(1) + ((alpha - 1) * xp.log(x)).sum(1)


def nearest_centre(xp: Any, points: Any, centres: Any) -> Any:
    return ((points[:, None, :] - centres[None, :, :]) ** 2).sum(2).argmin(1)


def excess_distance(labels: Any, points: Any, centres: Any) -> float:
    """Near ties may go either way."""
    points, centres = points.astype("f8"), centres.astype("f8")
    squares = (points**2).sum(1)[:, None] - 2 * points @ centres.T + (centres**2).sum(1)
    return float(np.max(squares[np.arange(len(labels)), labels] / squares.min(1) - 1))


# numexpr has neither erf nor gammaln. It gets NumPy's reductions, which beat its own.
def haversine_numexpr(xp: Any, latitude: Any, longitude: Any) -> Any:
    chord = "sin((a - a0) / 2) ** 2 + cos(a) * c * sin((b - b0) / 2) ** 2"
    home = {"a0": 0.3, "b0": -0.2, "c": float(np.cos(0.3))}
    return xp.evaluate(f"2 * 6371 * arcsin(sqrt({chord}))", a=latitude, b=longitude, **home)


def stencil_numexpr(xp: Any, u: Any) -> Any:
    around = {"n": u[:-2, 1:-1], "s": u[2:, 1:-1], "w": u[1:-1, :-2], "e": u[1:-1, 2:]}
    return xp.evaluate("n + s + w + e - 4 * c", c=u[1:-1, 1:-1], **around)


def softmax_numexpr(xp: Any, x: Any) -> Any:
    e = xp.evaluate("exp(x - top)", x=x, top=x.max(axis=1, keepdims=True))
    return xp.evaluate("e / total", e=e, total=e.sum(axis=1, keepdims=True))


def adam_numexpr(xp: Any, p: Any, g: Any, m: Any, v: Any) -> tuple[Any, Any, Any]:
    m = xp.evaluate("a * m + b * g", m=m, g=g, a=0.9, b=0.1)
    v = xp.evaluate("a * v + b * g * g", v=v, g=g, a=0.999, b=0.001)
    constants = {"rate": 0.001, "a": 0.65, "b": 0.01, "tiny": 1e-8}
    return (
        xp.evaluate("p - rate * (m / a) / (sqrt(v / b) + tiny)", p=p, m=m, v=v, **constants),
        m,
        v,
    )


def nearest_centre_numexpr(xp: Any, points: Any, centres: Any) -> Any:
    return xp.evaluate("(p - c) ** 2", p=points[:, None, :], c=centres).sum(2).argmin(1)


ROWS = [
    Row("Black-Scholes", 1.05, vectors(3), black_scholes),
    Row("haversine distance", 1.05, vectors(2), haversine, {"numexpr": haversine_numexpr}),
    Row(
        "5-point stencil, float64",
        1.05,
        lambda s: [uniform(8192 // s, 8192 // s).astype("f8")],
        stencil,
        {"numexpr": stencil_numexpr},
        tolerance=0,
    ),
    Row(
        "row softmax, 16384x4096",
        1.05,
        lambda s: [uniform(16384 // s, 4096 // s)],
        softmax,
        {"numexpr": softmax_numexpr},
    ),
    Row("Adam step", 1.05, vectors(4), adam, {"numexpr": adam_numexpr}),
    Row(
        "`sum((a - b) ** 2)`",
        1.05,
        vectors(2),
        lambda xp, a, b: ((a - b) ** 2).sum(),
        {"numexpr": lambda xp, a, b: xp.evaluate("(a - b) ** 2", a=a, b=b).sum()},
    ),
    Row("`sum(gammaln(a))`", 1.05, vectors(1), lambda xp, a: xp.gammaln(a).sum()),
    Row(
        "Dirichlet log-density",
        1.05,
        lambda s: [x.reshape(-1, 8) for x in vectors(2)(s)],
        dirichlet,
    ),
    Row(
        "nearest of 64 centres",
        1.05,
        lambda s: [uniform(2**18 // s**2, 16), uniform(64, 16, seed=1)],
        nearest_centre,
        {"numexpr": nearest_centre_numexpr},
        check=excess_distance,
    ),
]
for _row in ROWS:
    _row.torch_compile = _row.streams = True
    _row.most_launches = 1
