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


ROWS = [
    Row("Black-Scholes", 1.05, vectors(3), black_scholes),
    Row("haversine distance", 1.05, vectors(2), haversine),
    Row(
        "5-point stencil, float64",
        1.05,
        lambda s: [uniform(8192 // s, 8192 // s).astype("f8")],
        stencil,
        tolerance=0,
    ),
    Row("row softmax, 16384x4096", 1.05, lambda s: [uniform(16384 // s, 4096 // s)], softmax),
    Row("Adam step", 1.05, vectors(4), adam),
    Row("`sum((a - b) ** 2)`", 1.05, vectors(2), lambda xp, a, b: ((a - b) ** 2).sum()),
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
        check=excess_distance,
    ),
]
for _row in ROWS:
    _row.torch_compile = _row.streams = True
    _row.most_launches = 1
