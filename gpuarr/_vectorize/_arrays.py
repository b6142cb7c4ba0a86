"""Small arrays inside a function, such as np.array([x, y]), which are held item by item."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuarr._vectorize._routine import Refusal
from gpuarr._vectorize._values import Vector, is_constant

SEQUENCES = (tuple, list, range, np.ndarray)


def has_array(operands: tuple[Any, ...]) -> bool:
    """Host arrays among constants do not count, since NumPy computes with those."""
    kinds = Vector if is_constant(operands) else Vector | np.ndarray
    return any(isinstance(x, kinds) for x in operands)


def flattened(thing: Any) -> tuple[Any, ...]:
    if isinstance(thing, SEQUENCES):
        return tuple(itertools.chain.from_iterable(map(flattened, thing)))
    return (thing,)


def for_each_item(function: Callable[..., Any], operands: Sequence[Any]) -> Vector:
    sequences = [x for x in operands if isinstance(x, SEQUENCES)]
    if len({*map(len, sequences)}) != 1 or any(
        isinstance(item, SEQUENCES) for x in sequences for item in x
    ):
        raise Refusal("this takes numbers, or arrays of one dimension and one length")
    columns = (x if isinstance(x, SEQUENCES) else itertools.repeat(x) for x in operands)
    return Vector(map(function, *columns))
