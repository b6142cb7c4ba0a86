"""Tells whether a constant has changed since a function was translated with it."""

from collections.abc import Mapping, MutableSequence
from types import MethodType
from typing import Any

import numpy as np


def frozen(thing: Any) -> Any:
    """Equal for things that give the same routine. It outlasts changes to a list or an array."""
    if isinstance(thing, np.ndarray | np.generic):
        return thing.dtype, thing.shape, thing.tobytes()
    if isinstance(thing, MutableSequence | tuple | set | frozenset):
        return tuple(map(frozen, thing))
    if isinstance(thing, Mapping):
        return tuple((key, frozen(item)) for key, item in thing.items())
    return (
        (type(thing), repr(thing))
        if isinstance(thing, int | float | complex | str)
        else _Identity(thing)
    )


class _Identity:
    def __init__(self, thing: Any) -> None:
        # A bound method is made anew each time that it is read.
        self._parts = (
            (thing.__func__, thing.__self__) if isinstance(thing, MethodType) else (thing,)
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and [*map(id, self._parts)] == [*map(id, other._parts)]

    def __hash__(self) -> int:
        return id(self._parts[0])
