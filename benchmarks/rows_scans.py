"""Scans, selection and scatter."""

from typing import Any

import numpy as np

from benchmarks.row import Body, Row, as_new, uniform, vectors


def running_sum(name: str, inputs: Any, axis: int) -> Row:
    # NumPy's own float32 running sum is far off.
    return Row(
        name,
        1.1,
        inputs,
        lambda xp, a: xp.cumsum(a, axis),
        check=lambda got, a: float(np.max(abs(got / a.cumsum(axis, "f8") - 1))),
    )


def grid_and_points(shrink: int) -> list[Any]:
    side, count = 1024 // shrink, 2**24 // shrink**2
    i, j = np.random.default_rng(1).integers(side, size=(2, count))
    return [np.zeros((side, side), "f4"), i, j, uniform(count)]


def add_at(xp: Any, grid: Any, i: Any, j: Any, values: Any) -> Any:
    xp.add.at(grid, (i, j), values)
    return grid


def adding_at(name: str, body: Body) -> Row:
    spellings: dict[str, Body | None] = {
        "torch": lambda xp, grid, i, j, v: grid.index_put_((i, j), v, accumulate=True),
        "jax": lambda xp, grid, i, j, v: grid.at[i, j].add(v),
    }
    return Row(name, 1.05, grid_and_points, body, spellings)


ROWS = [
    running_sum("`cumsum(a)`", vectors(1), 0),
    Row("`a[a > 1]`, half kept", 0.5, vectors(1), lambda xp, a: a[a > 1], jit=False, tolerance=0),
    adding_at("`add.at(G, (i, j), v)`, N/4 values into 1024x1024", add_at),
    adding_at(
        "`add.at`, new indices",
        lambda xp, grid, i, j, v: add_at(xp, grid, as_new(xp, i), as_new(xp, j), v),
    ),
]
for _row in ROWS:
    _row.streams = True
