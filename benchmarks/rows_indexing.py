"""Gathers and sorts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.row import Row, as_new, uniform, vectors


def vector_and_indices(shrink: int) -> list[Any]:
    (a,) = vectors(1)(shrink)
    return [a, np.random.default_rng(1).integers(a.size, size=a.size // 4)]


def sorting(name: str, inputs: Callable[[int], list[Any]]) -> Row:
    return Row(
        name,
        1,
        inputs,
        lambda xp, a: xp.sort(a),
        spellings={"torch": lambda xp, a: xp.sort(a).values},
        tolerance=0,
    )


def rows_of(length: int) -> Callable[[int], list[Any]]:
    return lambda shrink: [uniform(max(2**24 // shrink**2 // length, 1), length)]


ROWS = [
    Row("`a[i]`, N/4 random indices", 1.05, vector_and_indices, lambda xp, a, i: a[i], tolerance=0),
    Row(
        "`a[i]`, new indices",
        1.05,
        vector_and_indices,
        lambda xp, a, i: a[as_new(xp, i)],
        tolerance=0,
    ),
    sorting("`sort(a)`", vectors(1)),
    sorting("`sort` of N/4 in rows of 16", rows_of(16)),
    sorting("`sort` of N/4 in rows of 512", rows_of(512)),
]
