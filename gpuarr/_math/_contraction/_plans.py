"""How labelled arrays line up for one step of a contraction. Pure: it sees shapes and strides.

An axis of length 1 broadcasts, so it counts as absent. Axes of one array that share a label are
one axis, their diagonal.
"""

import functools
import math
from collections.abc import Iterable
from typing import NamedTuple

from gpuarr._math._contraction._subscripts import Labels, Shape

# Matrices with fewer rows than this are quicker copied into one than multiplied as a stack.
_MIN_STACKED_ROWS = 32


# An array's labels, shape and strides.
Layout = tuple[Labels, Shape, tuple[int, ...]]


class Arrangement(NamedTuple):
    """A view of an operand, and the shape to give that view, which copies only if it must."""

    shape: Shape
    strides: tuple[int, ...]
    merged: Shape


class SumFirst(NamedTuple):
    """An operand has labels that nothing else needs, and is smaller without them."""

    operand: int
    kept: Labels


class MatmulPlan(NamedTuple):
    left: Arrangement | None  # None if the operand fits as it is
    right: Arrangement | None
    swapped: bool
    labels: Labels
    shape: Shape


@functools.lru_cache(maxsize=4096)
def long_axes(layout: Layout) -> dict[int, tuple[int, int]]:
    """Each label's length and stride, from the slowest axis to the fastest. Do not change it."""
    axes: dict[int, tuple[int, int]] = {}
    for label, length, stride in zip(*layout, strict=True):
        if length != 1:
            axes[label] = length, stride + axes.get(label, (0, 0))[1]
    return dict(sorted(axes.items(), key=lambda item: -abs(item[1][1])))


@functools.lru_cache(maxsize=4096)
def arrange(layout: Layout, *groups: Labels) -> Arrangement:
    """Puts the axes in the order of the groups, and merges those of each group."""
    axes = long_axes(layout)
    chosen = [[axes.get(label, (1, 0)) for label in group] for group in groups]
    return Arrangement(
        tuple(length for group in chosen for length, _ in group),
        tuple(stride for group in chosen for _, stride in group),
        tuple(math.prod(length for length, _ in group) for group in chosen),
    )


def _runs(layout: Layout, labels: Iterable[int]) -> list[Labels]:
    """Splits the labels where their axes cannot merge without a copy."""
    axes = long_axes(layout)
    runs: list[Labels] = []
    for label in labels:
        if runs and axes[runs[-1][-1]][1] == math.prod(axes[label]):
            runs[-1] += (label,)
        else:
            runs.append((label,))
    return runs


@functools.lru_cache(maxsize=4096)
def stack_part(layout: Layout, free: Labels) -> Labels:
    """The leading free labels that save a copy if they index a stack, as `a` in abc,bd->acd."""
    runs = _runs(layout, free)
    if len(runs) == 2 and arrange(layout, runs[1]).merged[0] >= _MIN_STACKED_ROWS:
        return runs[0]
    return ()


def _unless_fitting(layout: Layout, *groups: Labels) -> Arrangement | None:
    arrangement = arrange(layout, *groups)
    return None if arrangement == (*layout[1:], layout[1]) else arrangement


def _plan_matmul(left: Layout, right: Layout, kept: Labels) -> MatmulPlan | None:
    # The second factor gives the result its fastest axis.
    if swapped := bool(kept) and kept[-1] not in long_axes(right):
        left, right = right, left
    a, b = long_axes(left), long_axes(right)
    # Shared axes take the larger operand's order, so that at worst the smaller is copied.
    larger = a if math.prod(left[1]) >= math.prod(right[1]) else b
    shared = [label for label in larger if label in a and label in b]
    stack = tuple(label for label in shared if label in kept)
    inner = tuple(label for label in shared if label not in kept)
    rows = tuple(label for label in a if label not in b)
    columns = tuple(label for label in b if label not in a)
    if not inner or not (rows or columns):
        return None
    if not stack:
        stack = stack_part(left, rows) or stack_part(right, columns)
        rows, columns = (tuple(x for x in free if x not in stack) for free in (rows, columns))
    stacked = [(label,) for label in stack]
    labels = stack + rows + columns
    return MatmulPlan(
        _unless_fitting(left, *stacked, rows, inner),
        _unless_fitting(right, *stacked, inner, columns),
        swapped,
        labels,
        tuple((a | b)[label][0] for label in labels),
    )


@functools.lru_cache(maxsize=4096)
def plan_pair(left: Layout, right: Layout, kept: Labels) -> MatmulPlan | SumFirst | None:
    """None where the step is just an elementwise product and a sum."""
    for operand, (own, other) in enumerate(((left, right), (right, left))):
        needed = (*kept, *(label for label in long_axes(other) if label not in kept))
        if not set(long_axes(own)).issubset(needed):
            return SumFirst(operand, needed)
    return _plan_matmul(left, right, kept)


@functools.lru_cache(maxsize=4096)
def plan_product(
    layouts: tuple[Layout, ...], kept: Labels
) -> tuple[tuple[Arrangement | None, ...], tuple[int, ...], Labels]:
    """Views that broadcast together, the axes to sum over, and the labels that are left."""
    used = {label for labels, _, _ in layouts for label in labels}
    if used.issubset(kept):
        space = tuple(label for label in kept if label in used)
    else:
        # A view evaluates its source, so the largest term keeps its order and may stay pending.
        largest = max(layouts, key=lambda layout: math.prod(layout[1]))[0]
        space = (*sorted(used.difference(largest)), *dict.fromkeys(largest))
    return (
        tuple(
            None if layout[0] == space[len(space) - len(layout[0]) :] else arrange(layout, space)
            for layout in layouts
        ),
        tuple(axis for axis, label in enumerate(space) if label not in kept),
        tuple(label for label in space if label in kept),
    )
