"""What a name stands for while a function is translated: a constant, a tuple, or a Value.

NumPy's vectorize passes Python's own numbers to the function, so they set a Value's `kind`. It
finds the result's dtype by one more call, with NumPy's scalars. `probes` has the types that this
call could see.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpuarr._vectorize._routine import BOOL, Block, Builder, Refusal, Register

NUMBERS = (bool, int, float, complex, np.bool_, np.number)


@dataclass(frozen=True, eq=False)
class Value:
    """A number that may differ between elements."""

    register: Register
    kind: type
    probes: frozenset[type]


@dataclass(frozen=True)
class Unusable:
    """Stands where branches left things that no one register holds. Only its use is an error."""

    reason: str


@dataclass(frozen=True, eq=False)
class Maybe:
    """None for the elements that are `missing`, and the value for the others."""

    missing: Value | bool
    value: Any


@dataclass(frozen=True, eq=False)
class Inner:
    """A function or a generator that was made in this block, and may read its Values."""

    block: Block


@dataclass(frozen=True, eq=False)
class Method(Inner):
    function: Any
    owner: Any


class Range(NamedTuple):
    """A range whose bounds may differ between elements, or the iterator over one."""

    start: Any
    stop: Any
    step: Any


class Vector(tuple[Any, ...]):
    """A small array, whose operators work on each item."""

    __slots__ = ()

    @classmethod
    def _make(cls, items: Iterable[Any]) -> "Vector":
        return cls(items)


def is_number(thing: object) -> bool:
    return isinstance(thing, (Value, *NUMBERS))


def is_constant(thing: object) -> bool:
    if isinstance(thing, slice):
        return is_constant((thing.start, thing.stop, thing.step))
    if isinstance(thing, tuple):
        return all(map(is_constant, thing))
    return not isinstance(thing, Value | Maybe | Inner | Unusable)


def python_kind(dtype: np.dtype[Any]) -> type:
    """No signed integer of 64 bits holds every uint64, which therefore stays NumPy's."""
    return np.uint64 if dtype == np.uint64 else type(np.zeros((), dtype).item())


def kind_of(number: Any) -> type:
    if not is_number(number):
        raise Refusal(f"a number is needed here, not {type(usable(number)).__name__}")
    return number.kind if isinstance(number, Value) else type(number)


def dtype_of(number: Any) -> np.dtype[Any]:
    kind = kind_of(number)
    # A subclass of int, such as an enumeration, counts as one.
    bases = (base for base in (np.generic, bool, int, float, complex) if issubclass(kind, base))
    return np.dtype(kind if (base := next(bases)) is np.generic else base)


def probes_of(number: Any) -> frozenset[type]:
    return number.probes if isinstance(number, Value) else frozenset({kind_of(number)})


def sample_of(number: Any) -> Any:
    return number.kind(1) if isinstance(number, Value) else number


def probe_samples(operands: Iterable[Any]) -> Iterable[tuple[Any, ...]]:
    return itertools.product(
        *([kind(1) for kind in x.probes] if isinstance(x, Value) else [x] for x in operands)
    )


def typed_by(function: Callable[..., Any], register: Register, *operands: Any) -> Value:
    """A Value with the types that the function gives for such operands."""
    probes = set()
    with np.errstate(all="ignore"):
        kind = type(function(*map(sample_of, operands)))
        for samples in probe_samples(operands):
            # NumPy's scalars refuse some steps that Python's numbers take, such as uint8 * 300.
            with contextlib.suppress(OverflowError, ValueError):
                probes.add(type(function(*samples)))
    return Value(register, kind, frozenset(probes))


def of_kind(kind: type, register: Register) -> Value:
    return Value(register, kind, frozenset({kind}))


def register_of(builder: Builder, number: Any, dtype: np.dtype[Any] | None = None) -> Register:
    dtype = dtype or dtype_of(number)
    return (
        builder.cast(number.register, dtype)
        if isinstance(number, Value)
        else builder.scalar(number, dtype)
    )


def as_value(builder: Builder, constant: Any) -> Value:
    return of_kind(kind_of(constant), register_of(builder, constant))


def truth(builder: Builder, thing: Any) -> Register | bool:
    if isinstance(thing, Value):
        return builder.cast(thing.register, BOOL)
    if isinstance(thing, Maybe):
        return truth(builder, select(builder, thing.missing, False, as_bool(builder, thing.value)))
    if isinstance(thing, Vector):
        raise Refusal("an array is neither true nor false. Use any() or all()")
    return bool(usable(thing))


def as_bool(builder: Builder, thing: Any) -> Value | bool:
    holds = truth(builder, thing)
    return holds if isinstance(holds, bool) else of_kind(bool, holds)


def is_none(thing: Any) -> Value | bool:
    return thing.missing if isinstance(thing, Maybe) else usable(thing) is None


def value_of(thing: Any) -> Any:
    return thing.value if isinstance(thing, Maybe) else thing


def present(builder: Builder, thing: Any) -> Any:
    """For a use in which None would raise."""
    if isinstance(thing, Maybe):
        builder.fail_if(truth(builder, thing.missing))
    return usable(value_of(thing))


def operand(builder: Builder, thing: Any, instead: Any = 0) -> Any:
    """Even a None for all elements is no refusal: a loop's later laps may be the ones to use it."""
    builder.fail_if(thing is None)
    return instead if thing is None else present(builder, thing)


def common_kind(a: Any, b: Any) -> type:
    """One that holds the values of both."""
    if kind_of(a) is kind_of(b):
        return kind_of(a)
    return python_kind(np.result_type(dtype_of(a), dtype_of(b)))


def same_constant(a: object, b: object) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, (*NUMBERS, str)) and repr(a) == repr(b))


def itemised(thing: Any) -> Any:
    """A constant list or array as a tuple, since only those can differ between elements."""
    if isinstance(thing, list):
        return tuple(thing)
    return Vector(thing) if isinstance(thing, np.ndarray) and thing.ndim else thing


def is_optional(thing: Any) -> bool:
    return thing is None or isinstance(thing, Maybe)


def choose(builder: Builder, mask: Register, a: Any, b: Any) -> Any:
    """a where the mask holds, and b elsewhere."""
    if same_constant(a, b):
        return a
    a, b = itemised(a), itemised(b)
    if unusable := [x for x in (a, b) if isinstance(x, Unusable)]:
        return unusable[0]
    if is_optional(a) or is_optional(b):
        first, second = (value_of(y if x is None else x) for x, y in ((a, b), (b, a)))
        missing = choose(builder, mask, is_none(a), is_none(b))
        return Maybe(missing, choose(builder, mask, first, second))
    if isinstance(a, tuple) and isinstance(b, tuple):
        if len(a) != len(b):
            return Unusable("a sequence must have the same length for all elements")
        return rebuilt(a, (choose(builder, mask, *pair) for pair in zip(a, b, strict=True)))
    if not (is_number(a) and is_number(b)):
        kinds = ("a number" if is_number(x) else type(x).__name__ for x in (a, b))
        return Unusable("it is {} for some elements, and {} for others".format(*kinds))
    kind = common_kind(a, b)
    dtype = dtype_of(kind(1))
    chosen = builder.apply("where", dtype, mask, *(register_of(builder, x, dtype) for x in (a, b)))
    return Value(chosen, kind, probes_of(a) | probes_of(b))


def select(builder: Builder, condition: Any, a: Any, b: Any) -> Any:
    """a if condition else b"""
    holds = truth(builder, condition)
    return (a if holds else b) if isinstance(holds, bool) else choose(builder, holds, a, b)


def rebuilt(model: tuple[Any, ...], items: Iterable[Any]) -> tuple[Any, ...]:
    """A named tuple stays one."""
    return getattr(model, "_make", tuple)(items)


def usable(thing: Any) -> Any:
    if isinstance(thing, Unusable):
        raise Refusal(thing.reason)
    return thing
