"""Splits a transform into calls that cuFFT can make. Pure: it sees only shapes and strides.

One call transforms up to three axes of a dense array, and has one batch. So the axes must be the
fastest in memory (the signals are packed), or the slowest (they are interleaved). Other layouts
take a copy first. A real transform is always packed, with its halved axis the fastest.
"""

import functools
import itertools
import math
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

Shape = tuple[int, ...]
Axes = tuple[int, ...]
Kind = Literal["complex", "from real", "to real"]

MAX_RANK = 3


class Plan(NamedTuple):
    """What the library is told. Strides and distances count elements."""

    kind: Kind
    double: bool
    lengths: Shape
    batch: int
    stride: int
    source_distance: int
    target_distance: int


class Pass(NamedTuple):
    plan: Plan
    axes: Axes
    source_shape: Shape
    source_strides: tuple[int, ...]
    target_shape: Shape
    target_strides: tuple[int, ...]


class Schedule(NamedTuple):
    passes: tuple[Pass, ...]
    # The result's axes keep the order that they have in the input's memory.
    result_strides: tuple[int, ...]


def halved(shape: Shape, axis: int) -> Shape:
    return (*shape[:axis], shape[axis] // 2 + 1, *shape[axis + 1 :])


def same_layout(shape: Shape, first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    return first == second or all(
        length == 1 or a == b for length, a, b in zip(shape, first, second, strict=True)
    )


def memory_order(shape: Shape, strides: tuple[int, ...]) -> Axes:
    """The axes longer than 1, from the slowest to the fastest."""
    longer = (axis for axis, length in enumerate(shape) if length > 1)
    return tuple(sorted(longer, key=lambda axis: -abs(strides[axis])))


def dense_strides(shape: Shape, order: Axes, itemsize: int) -> tuple[int, ...]:
    strides, step = [itemsize] * len(shape), itemsize
    for axis in reversed(order):
        strides[axis] = step
        step *= shape[axis]
    return tuple(strides)


def _run(order: Iterable[int], axes: Collection[int]) -> Axes:
    return tuple(itertools.takewhile(axes.__contains__, order))[:MAX_RANK]


def _moved_last(order: Axes, group: Axes) -> Axes:
    return (*(axis for axis in order if axis not in group), *group)


def _complex_groups(order: Axes, axes: Collection[int]) -> list[tuple[Axes, Axes]]:
    """For each pass, the order of all axes in memory, and the axes that it transforms."""
    groups, left = [], set(axes)
    while left:
        group = _run(reversed(order), left)[::-1] or _run(order, left)
        if not group:
            group = tuple(axis for axis in order if axis in left)[-MAX_RANK:]
            order = _moved_last(order, group)
        groups.append((order, group))
        left.difference_update(group)
    return groups


def _pass(kind: Kind, double: bool, shape: Shape, order: Axes, group: Axes) -> Pass:
    """`shape` is that of the real side, if there is one."""
    size = 16 if double else 8
    source, target = (
        (shape, size // 2 if kind == real else size)
        if kind in ("complex", real)
        else (halved(shape, group[-1]), size)
        for real in ("from real", "to real")
    )
    batch = math.prod(shape[axis] for axis in order if axis not in group)
    packed = order[-1] == group[-1]
    source_distance, target_distance = (
        math.prod(side[axis] for axis in group) if packed else 1 for side, _ in (source, target)
    )
    lengths = tuple(shape[axis] for axis in group)
    return Pass(
        Plan(
            kind, double, lengths, batch, 1 if packed else batch, source_distance, target_distance
        ),
        group,
        source[0],
        dense_strides(source[0], order, source[1]),
        target[0],
        dense_strides(target[0], order, target[1]),
    )


@functools.lru_cache(maxsize=1024)
def schedule(
    kind: Kind, double: bool, shape: Shape, strides: tuple[int, ...], axes: Axes
) -> Schedule:
    """Plans for distinct `axes`, at least one, all longer than 1. A real kind halves the last.

    `shape` is not empty and has the transform's lengths; `strides` are the input's.
    """
    order = given = memory_order(shape, strides)

    def complex_passes(shape: Shape, order: Axes, axes: Collection[int]) -> list[Pass]:
        return [_pass("complex", double, shape, *step) for step in _complex_groups(order, axes)]

    if kind == "complex":
        passes = complex_passes(shape, order, axes)
    else:
        others = [axis for axis in order if axis in axes[:-1]]
        group = (*others[1 - MAX_RANK :], axes[-1])
        order = _moved_last(order, group)
        real = _pass(kind, double, shape, order, group)
        rest = complex_passes(halved(shape, axes[-1]), order, others[: 1 - MAX_RANK])
        passes = [real, *rest] if kind == "from real" else [*rest, real]
    itemsize = (8 if double else 4) * (1 if kind == "to real" else 2)
    return Schedule(tuple(passes), dense_strides(passes[-1].target_shape, given, itemsize))
