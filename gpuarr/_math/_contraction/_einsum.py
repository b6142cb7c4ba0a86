"""Einstein summation, in the order that NumPy's path search finds."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array import _transfer
from gpuarr._array._views import shape
from gpuarr._core import ndarray
from gpuarr._math._contraction._elimination import elimination_path
from gpuarr._math._contraction._steps import contract, finish, view, working_dtype
from gpuarr._math._contraction._subscripts import LETTERS, Labels, Shape, parse, split_arguments
from gpuarr._runtime._typing import Casting, Order

__all__ = ["einsum", "einsum_path"]

# The time of NumPy's greedy search grows with the cube of the number of operands.
_MOST_SEARCHED = 24


def _stand_in(shape: Shape) -> Any:
    return np.broadcast_to(False, shape)


def _unsearched_path(subscripts: str, shapes: tuple[Shape, ...], optimize: Any) -> Any:
    """`optimize`, or a path in its place where there are too many operands for NumPy's search."""
    has_limit = isinstance(optimize, list | tuple) and len(optimize) == 2
    search, limit = optimize if has_limit else (optimize, math.inf)
    if len(shapes) <= _MOST_SEARCHED or search not in (True, "greedy", "optimal"):
        return optimize
    if search == "optimal":
        raise ValueError(
            f"einsum: the 'optimal' search of {len(shapes)} operands would never end: use 'greedy'"
        )
    return ["einsum_path", *elimination_path(*parse(subscripts, shapes), shapes, limit)]


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """The order of contraction that einsum takes, and a report on it. Only shapes are read."""
    subscripts, arrays = split_arguments(operands)
    shapes = tuple(map(shape, arrays))
    optimize = _unsearched_path(subscripts, shapes, optimize)
    return np.einsum_path(subscripts, *map(_stand_in, shapes), optimize=optimize)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, (list, tuple)) else value


@functools.lru_cache(maxsize=1024)
def _plan(
    subscripts: str, shapes: tuple[Shape, ...], optimize: Any
) -> tuple[tuple[Labels, ...], Labels, list[tuple[list[int], Labels]]]:
    """The operands' labels, the result's, and each step's terms and kept labels."""
    inputs, output = parse(subscripts, shapes)
    if len(inputs) <= 2 and optimize in (False, True):
        return inputs, output, [(list(range(len(inputs))), output)]
    spare = iter(letter for letter in LETTERS if letter not in subscripts)
    letters = {
        label: chr(label) if label > 0 else next(spare, "")
        for label in sorted({label for labels in inputs for label in labels})
    }
    if not all(letters.values()):
        raise ValueError(f"einsum: at most {len(LETTERS)} different axes can take part")
    *terms, last = ("".join(map(letters.__getitem__, labels)) for labels in (*inputs, output))
    search: Any = list(optimize) if isinstance(optimize, tuple) else optimize or "greedy"
    search = _unsearched_path(subscripts, shapes, search)
    path, _ = np.einsum_path(f"{','.join(terms)}->{last}", *map(_stand_in, shapes), optimize=search)
    steps, waiting = [], list(inputs)
    for positions in map(sorted, path[1:]):
        used = {label for position in reversed(positions) for label in waiting.pop(position)}
        needed = dict.fromkeys(label for labels in (output, *waiting) for label in labels)
        waiting.append(tuple(label for label in needed if label in used))
        steps.append((positions, waiting[-1]))
    return inputs, output, steps


def einsum(
    *operands: Any,
    out: ndarray | None = None,
    optimize: Any = False,
    dtype: Any = None,
    order: Order | None = "K",
    casting: Casting = "safe",
) -> ndarray:
    """Multiply the operands and sum over the axes whose subscripts the output lacks.

    Three or more operands are contracted a few at a time even with optimize=False, in the order
    that "greedy" gives.
    """
    subscripts, objects = split_arguments(operands)
    arrays = _transfer.operands("einsum", *objects)
    inputs, output, steps = _plan(subscripts, tuple([x.shape for x in arrays]), _frozen(optimize))
    dtypes = tuple([x.dtype for x in arrays])
    if out is not None:
        _core.check_output("einsum", out)
        dtype = np.result_type(*dtypes, out.dtype) if dtype is None else dtype
    dtype = working_dtype("einsum", dtypes, dtype, casting)
    terms = list(zip(arrays, inputs, strict=True))
    if len(terms) == 1 and len(output) == len(set(inputs[0])):
        # Nothing is summed, so the result is a view, unless it stands for a scalar.
        result = view(terms[0], output).astype(dtype, copy=not output), output
    else:
        for positions, kept in steps:
            chosen = [terms.pop(position) for position in reversed(positions)]
            terms.append(contract(chosen[::-1], kept, dtype))
        (result,) = terms
    return finish("einsum", result, output, arrays, out, order, casting)
