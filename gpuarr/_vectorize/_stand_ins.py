"""A stand-in is a library's function, written in the Python that vectorize translates.

Where the library's function would raise, its stand-in need only raise something.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from gpuarr._vectorize._arrays import SEQUENCES, flattened
from gpuarr._vectorize._library_calls import call
from gpuarr._vectorize._operations import apply_op
from gpuarr._vectorize._routine import Builder
from gpuarr._vectorize._values import Vector, dtype_of, of_kind

_Function = TypeVar("_Function", bound=Callable[..., Any])
_BY_NAME: defaultdict[str, dict[str, Callable[..., Any]]] = defaultdict(dict)


def stands_for(*paths: str) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        for path in paths:
            module, _, name = path.rpartition(".")
            for own in (module, module.replace("numpy", "gpuarr").replace("scipy", "gpuarr")):
                _BY_NAME[name][own] = function
        return function

    return register


def stand_in_for(function: Any) -> Callable[..., Any] | None:
    name = getattr(function, "__name__", "")
    for path, stand_in in _BY_NAME.get(name, {}).items():
        # The owner is a module, or an object in one whose methods these are.
        module, _, member = path.rpartition(".")
        owner = sys.modules.get(path) or vars(sys.modules.get(module, sys)).get(member)
        if owner is not None and getattr(owner, name, None) == function:
            return stand_in
    return None


@dataclass(frozen=True)
class Primitive:
    """What stand-ins need besides Python. `translate` gets the builder, and a call's arguments."""

    translate: Callable[..., Any]

    def __call__(self, *args: Any) -> Any:
        raise NotImplementedError("a stand-in is translated, and never run")


@Primitive
def op(builder: Builder, name: str, loop: type, *operands: Any) -> Any:
    """A row of ops.def."""
    result = apply_op(builder, name, np.dtype(loop), *operands)
    return of_kind(type(result.dtype.type(0).item()), result)


@Primitive
def is_held_as(builder: Builder, x: Any, kinds: str) -> bool:
    return dtype_of(x).kind in kinds


@Primitive
def is_sequence(builder: Builder, x: Any) -> bool:
    return isinstance(x, SEQUENCES)


@Primitive
def flat(builder: Builder, items: Any) -> Any:
    return Vector(flattened(items))


@Primitive
def array_of(builder: Builder, items: Any, dtype: Any) -> Any:
    kind = np.dtype(dtype or np.result_type(*map(dtype_of, flattened(items)))).type

    def converted(x: Any) -> Any:
        return Vector(map(converted, x)) if isinstance(x, SEQUENCES) else call(builder, kind, x)

    return converted(items)


def fold(combine: Any, items: Any, total: Any, until: bool | None = None) -> Any:
    """Stops once the total's truth is `until`. A generator does the same at each of its yields."""
    for item in items:
        total = combine(total, item)
        if until is not None and bool(total) == until:
            break
    return total
