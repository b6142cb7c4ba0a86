"""Everyday NumPy on large float32 arrays: reductions, views, joins, masks, products and draws."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.row import Body, Row, uniform
from benchmarks.rows_basic import matrices
from benchmarks.rows_fused import softmax

Inputs = Callable[[int], list[Any]]


def long_vectors(count: int) -> Inputs:
    return lambda shrink: [uniform(2**24 // shrink**2, seed=seed) for seed in range(count)]


def rows_of(length: int) -> Inputs:
    return lambda shrink: [uniform(2**24 // shrink**2 // length, length)]


def points(shrink: int) -> list[Any]:
    return [uniform(2**22 // shrink**2, 3)]


def states(count: int) -> Inputs:
    return lambda shrink: [uniform(3, count // shrink**2)]


def integers(side: int, end: int, dtype: str) -> Inputs:
    rng = np.random.default_rng(0)
    return lambda shrink: [rng.integers(end, size=(side // shrink, side // shrink)).astype(dtype)]


def near_identities(shrink: int) -> list[Any]:
    return [uniform(2**14 // shrink**2, 32, 32) - 1 + 40 * np.eye(32, dtype="f4")]


def row(
    name: str,
    inputs: Inputs,
    body: Body,
    launches: int | None = None,
    check: Callable[..., float] | None = None,
    tolerance: float = 1e-5,
    **spellings: Body | None,
) -> Row:
    return Row(
        name,
        1.05,
        inputs,
        body,
        spellings,
        torch_compile=True,
        streams=launches == 1,
        tolerance=tolerance,
        check=check,
        most_launches=launches,
    )


def layer_norm(xp: Any, m: Any) -> Any:
    spread = m.var(1, keepdims=True, **({"correction": 0} if xp.library == "torch" else {}))
    return (m - m.mean(1, keepdims=True)) / xp.sqrt(spread + 1e-5)


def laplacian(xp: Any, m: Any) -> Any:
    return xp.roll(m, 1, 0) + xp.roll(m, -1, 0) + xp.roll(m, 1, 1) + xp.roll(m, -1, 1) - 4 * m


def runge_kutta_step(xp: Any, y: Any) -> Any:
    def slope(y: Any) -> Any:
        return xp.stack([10 * (y[1] - y[0]), y[0] * (28 - y[2]) - y[1], y[0] * y[1] - 2 * y[2]])

    k1 = slope(y)
    k2 = slope(y + 0.005 * k1)
    k3 = slope(y + 0.005 * k2)
    k4 = slope(y + 0.01 * k3)
    return y + 0.01 / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def scale_where_large(xp: Any, v: Any) -> Any:
    v[v > 0.5] *= 0.3
    return v


def torch_nanstd(xp: Any, a: Any) -> Any:
    return ((a - a.nanmean()) ** 2).nanmean().sqrt()


def torch_convolve(xp: Any, a: Any, taps: Any, padding: int) -> Any:
    return xp.conv1d(a[None, None], taps.flip(0)[None, None], padding=padding)[0, 0]


def jax_draw(name: str, *arguments: Any) -> Any:
    random = importlib.import_module("jax.random")
    return getattr(random, name)(random.key(0), *arguments)


def relative_error(want: Callable[..., Any]) -> Callable[..., float]:
    """Against `want` of the inputs in float64, where NumPy's float32 is further off than ours."""

    def check(got: Any, *inputs: Any) -> float:
        exact = want(*(x.astype("f8") for x in inputs))
        return float(np.linalg.norm(got - exact) / np.linalg.norm(exact))

    return check


ONE, TWO, MATRIX = long_vectors(1), long_vectors(2), matrices(4096, 1)
REDUCTIONS = [
    row("layer norm", MATRIX, layer_norm, 1),
    row("layer norm, rows of 50", rows_of(50), layer_norm, 1),
    row("softmax, rows of 10", rows_of(10), softmax, 1),
    row("unit vectors of `P`", points, lambda xp, p: p / xp.sqrt((p * p).sum(1))[:, None], 1),
    row("`ptp(a)`", ONE, lambda xp, a: xp.ptp(a), 1, torch=lambda xp, a: a.max() - a.min()),
    row("`a.min(), a.max()`", ONE, lambda xp, a: (a.min(), a.max()), 1),
    row(
        "`(a - a.min()) / (a.max() - a.min())`",
        ONE,
        lambda xp, a: (a - a.min()) / (a.max() - a.min()),
        2,
    ),
    row("`nanstd(a)`", ONE, lambda xp, a: xp.nanstd(a), 2, torch=torch_nanstd),
    row(
        '`img.astype("f4").sum(1)`',
        integers(8192, 256, "u1"),
        lambda xp, img: img.astype("f4").sum(1),
        1,
        torch=lambda xp, img: img.float().sum(1),
    ),
    row(
        "`cumprod(M, 1)`",
        lambda shrink: [1 + (m - 1) / 64 for m in MATRIX(shrink)],
        lambda xp, m: xp.cumprod(m, 1),
        1,
    ),
]
VIEWS = [
    row("`(a * 2)[1:].sum()`", ONE, lambda xp, a: (a * 2)[1:].sum(), 1),
    row("`(M * 2).T + M`", MATRIX, lambda xp, m: (m * 2).T + m, 1),
    row("a Laplacian of four `roll` calls", MATRIX, laplacian, 1),
    row(
        "`pad(V, 1)`",
        lambda shrink: [uniform(256 // shrink, 256 // shrink, 256)],
        lambda xp, v: xp.pad(v, 1),
        1,
        torch=lambda xp, v: xp.nn.functional.pad(v, (1,) * 6),
    ),
    row(
        '`pad(M, 2, "reflect")`',
        MATRIX,
        lambda xp, m: xp.pad(m, 2, "reflect"),
        1,
        torch=lambda xp, m: xp.nn.functional.pad(m[None], (2,) * 4, "reflect")[0],
    ),
    row("`tile(M[:512], (8, 2))`", MATRIX, lambda xp, m: xp.tile(m[: len(m) // 8], (8, 2)), 1),
    row("`gradient(M)`", MATRIX, lambda xp, m: tuple(xp.gradient(m)), 2),
    row(
        "`cross(P, P[::-1])`",
        points,
        lambda xp, p: xp.cross(p, p[::-1]),
        1,
        torch=lambda xp, p: xp.linalg.cross(p, p.flip(0)),
    ),
]
JOINS_AND_MASKS = [
    row("`concatenate([a, b]) * 2`", TWO, lambda xp, a, b: xp.concatenate([a, b]) * 2, 1),
    row(
        "`concatenate([a, b, c]).sum()`",
        long_vectors(3),
        lambda xp, *parts: xp.concatenate(parts).sum(),
        1,
    ),
    row("`stack([a, b, a], -1)`", TWO, lambda xp, a, b: xp.stack([a, b, a], -1), 1),
    row(
        "`stack` of 100 arrays of 2**17",
        lambda shrink: list(uniform(100, 2**17 // shrink**2)),
        lambda xp, *parts: xp.stack(parts),
        2,
    ),
    row("a Runge-Kutta step that stacks, 3x2**16", states(2**16), runge_kutta_step, 4),
    row("a Runge-Kutta step that stacks, 3x2**22", states(2**22), runge_kutta_step, 4),
    row(
        "`v[v > .5] *= .3`",
        ONE,
        scale_where_large,
        1,
        jax=lambda xp, v: xp.where(v > 0.5, v * 0.3, v),
    ),
]
PRODUCTS = [
    row(
        "`convolve(a[::16], b[::256])`",
        TWO,
        lambda xp, a, b: xp.convolve(a[::16], b[::256]),
        torch=lambda xp, a, b: torch_convolve(xp, a[::16], b[::256], len(b[::256]) - 1),
    ),
    row(
        '`convolve(a, b[:31], "same")`',
        TWO,
        lambda xp, a, b: xp.convolve(a, b[:31], "same"),
        torch=lambda xp, a, b: torch_convolve(xp, a, b[:31], 15),
    ),
    row("`P.T @ P`", points, lambda xp, p: p.T @ p, check=relative_error(lambda p: p.T @ p)),
    row("`P @ K`, 3x3", lambda shrink: [*points(shrink), uniform(3, 3)], lambda xp, p, k: p @ k),
    row("`Mi @ Mi`, 1024x1024 int32", integers(1024, 9, "i4"), lambda xp, m: m @ m, torch=None),
    row("`det(B / 40)`, 16,384 of 32x32", near_identities, lambda xp, b: xp.linalg.det(b / 40)),
    row("`corrcoef(M[::8])`", MATRIX, lambda xp, m: xp.corrcoef(m[::8])),
]
COUNTS_AND_DRAWS = [
    row(
        "`histogram(img, 256, (0, 256))`",
        integers(4096, 256, "u1"),
        lambda xp, img: xp.histogram(img, 256, (0, 256))[0],
        torch=lambda xp, img: xp.histc(img.float(), 256, 0, 256),
    ),
    row(
        "`random.poisson(a * 20).mean()`",
        lambda shrink: [a - 0.5 for a in ONE(shrink)],
        lambda xp, a: xp.random.poisson(a * 20).mean(),
        check=relative_error(lambda a: a.mean() * 20),
        tolerance=0.02,
        torch=lambda xp, a: xp.poisson(a * 20).mean(),
        jax=lambda xp, a: jax_draw("poisson", a * 20).mean(),
    ),
    row(
        "`random.permutation(len(a)).max()`",
        ONE,
        lambda xp, a: xp.random.permutation(len(a)).max(),
        torch=lambda xp, a: xp.randperm(len(a), device=a.device).max(),
        # A draw that reads no input would be computed while compiling.
        jax=lambda xp, a: jax_draw("permutation", xp.arange(len(a)) * (a > 0)).max(),
    ),
]
ROWS = [*REDUCTIONS, *VIEWS, *JOINS_AND_MASKS, *PRODUCTS, *COUNTS_AND_DRAWS]
