"""Whole programs on small arrays, as scientists write them. Each returns a tuple of arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

Results = tuple[Any, ...]


def vortex_flow(xp: Any, vorticity: Any) -> Results:
    """A driven cavity by stream function and vorticity, with walls and a convergence test."""
    w, psi = vorticity, xp.zeros_like(vorticity)
    h, viscosity = 1 / (len(w) - 1), 0.05
    dt = 0.2 * h * h / viscosity
    for _ in range(20):
        for _ in range(10):
            before = psi.copy()
            around = psi[2:, 1:-1] + psi[:-2, 1:-1] + psi[1:-1, 2:] + psi[1:-1, :-2]
            psi[1:-1, 1:-1] = 0.25 * (around + h * h * w[1:-1, 1:-1])
        w[0, :] = -2 * psi[1, :] / h**2
        w[-1, :] = -2 * psi[-2, :] / h**2 - 2 / h
        w[:, 0] = -2 * psi[:, 1] / h**2
        w[:, -1] = -2 * psi[:, -2] / h**2
        u = (psi[2:, 1:-1] - psi[:-2, 1:-1]) / (2 * h)
        v = (psi[1:-1, :-2] - psi[1:-1, 2:]) / (2 * h)
        carried = u * (w[1:-1, 2:] - w[1:-1, :-2]) + v * (w[2:, 1:-1] - w[:-2, 1:-1])
        spread = w[2:, 1:-1] + w[:-2, 1:-1] + w[1:-1, 2:] + w[1:-1, :-2] - 4 * w[1:-1, 1:-1]
        w[1:-1, 1:-1] += dt * (viscosity * spread / h**2 - carried / (2 * h))
        if 0 < abs(psi - before).max() < 1e-12:
            break
    return w, psi


def orbits(xp: Any, position: Any, mass: Any) -> Results:
    """Leapfrog steps of bodies under gravity."""
    velocity = xp.zeros_like(position)
    for _ in range(100):
        x, y, z = position[:, 0:1], position[:, 1:2], position[:, 2:3]
        dx, dy, dz = x.T - x, y.T - y, z.T - z
        pull = (dx**2 + dy**2 + dz**2 + 0.01) ** -1.5
        acceleration = xp.stack([(dx * pull) @ mass, (dy * pull) @ mass, (dz * pull) @ mass], 1)
        velocity += 1e-4 * acceleration
        position += 1e-3 * velocity
    return position, velocity


def gram_schmidt(xp: Any, a: Any) -> Results:
    n = a.shape[1]
    q, r = xp.zeros_like(a), xp.zeros((n, n))
    for k in range(n):
        r[k, k] = xp.linalg.norm(a[:, k])
        q[:, k] = a[:, k] / r[k, k]
        for j in range(k + 1, n):
            r[k, j] = xp.dot(q[:, k], a[:, j])
            a[:, j] -= q[:, k] * r[k, j]
    return q, r


def cholesky(xp: Any, a: Any) -> Results:
    for i in range(len(a)):
        for j in range(i):
            a[i, j] -= a[i, :j] @ a[j, :j]
            a[i, j] /= a[j, j]
        a[i, i] = xp.sqrt(a[i, i] - a[i, :i] @ a[i, :i])
    return (a,)


def tridiagonal_sweeps(xp: Any, d: Any) -> Results:
    """The Thomas algorithm, for a system in each row."""
    upper = xp.zeros_like(d)
    for j in range(1, d.shape[1]):
        pivot = 4 + upper[:, j - 1]
        upper[:, j] = -1 / pivot
        d[:, j] = (d[:, j] + d[:, j - 1]) / pivot
    for j in range(d.shape[1] - 2, -1, -1):
        d[:, j] -= upper[:, j] * d[:, j + 1]
    return (d,)


def lorenz_ensemble(xp: Any, state: Any) -> Results:
    """Classical Runge-Kutta steps."""

    def slope(s: Any) -> Any:
        x, y, z = s
        return xp.stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    dt = 0.002
    for _ in range(200):
        k1 = slope(state)
        k2 = slope(state + dt / 2 * k1)
        k3 = slope(state + dt / 2 * k2)
        k4 = slope(state + dt * k3)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return (state,)


def kepler(xp: Any, mean_anomaly: Any, eccentricity: Any) -> Results:
    """Damped Newton steps, for the elements that have not yet converged."""
    anomaly = mean_anomaly.copy()
    for _ in range(100):
        residual = anomaly - eccentricity * xp.sin(anomaly) - mean_anomaly
        active = abs(residual) > 1e-11
        if not active.any():
            break
        slope = 1 - eccentricity[active] * xp.cos(anomaly[active])
        anomaly[active] -= 0.25 * residual[active] / slope
    return (anomaly,)


def conjugate_gradients(xp: Any, a: Any, b: Any) -> Results:
    x, r, p = xp.zeros_like(b), b.copy(), b.copy()
    squared = r @ r
    for _ in range(200):
        ap = a @ p
        step = squared / (p @ ap)
        x += step * p
        r -= step * ap
        before, squared = squared, r @ r
        if xp.sqrt(squared) < 1e-10:
            break
        p = r + squared / before * p
    return (x,)


def sparse_rows(xp: Any, starts: Any, columns: Any, values: Any, x: Any) -> Results:
    """A compressed sparse matrix times a vector, row by row."""
    y = xp.empty(len(starts) - 1)
    for i in range(len(y)):
        row = slice(int(starts[i]), int(starts[i + 1]))
        y[i] = values[row] @ x[columns[row]]
    return (y,)


def elimination(xp: Any, a: Any) -> Results:
    """Gaussian elimination with partial pivoting."""
    for k in range(len(a) - 1):
        pivot = k + int(xp.argmax(abs(a[k:, k])))
        a[[k, pivot]] = a[[pivot, k]]
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= xp.outer(a[k + 1 :, k], a[k, k + 1 :])
    return (a,)


def uniform(*shapes: int | tuple[int, ...]) -> list[Any]:
    rng = np.random.default_rng(0)
    return [0.9 * rng.random(shape) for shape in shapes]


def positive_definite(n: int) -> Any:
    (root,) = uniform((n, n))
    return root @ root.T + np.eye(n)


PROGRAMS: dict[str, tuple[Callable[..., Results], Callable[[], list[Any]]]] = {
    "Vortex flow, 64²": (vortex_flow, lambda: [np.zeros((64, 64))]),
    "Vortex flow, 200²": (vortex_flow, lambda: [np.zeros((200, 200))]),
    "Orbits of 100 bodies": (orbits, lambda: uniform((100, 3), 100)),
    "Gram-Schmidt, 200 by 50": (gram_schmidt, lambda: uniform((200, 50))),
    "Cholesky by elements, 60²": (cholesky, lambda: [positive_definite(60)]),
    "Tridiagonal sweeps, 300²": (tridiagonal_sweeps, lambda: uniform((300, 300))),
    "Lorenz ensemble of 100": (lorenz_ensemble, lambda: uniform((3, 100))),
    "Kepler's equation, masked, 2,000": (kepler, lambda: uniform(2000, 2000)),
    "Conjugate gradients, 200²": (
        conjugate_gradients,
        lambda: [positive_definite(200), *uniform(200)],
    ),
    "Sparse product by rows, 500": (
        sparse_rows,
        lambda: [np.arange(0, 4008, 8), np.arange(4000) * 7 % 500, *uniform(4000, 500)],
    ),
    "Elimination with pivots, 150²": (elimination, lambda: uniform((150, 150))),
}
