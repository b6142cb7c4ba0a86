"""What a name stands for while a function is translated: a constant, a tuple, or a Value.

NumPy's vectorize passes Python's own numbers to the function, so they set a Value's `kind`. It
finds the result's dtype by one more call, with NumPy's scalars. `probes` has the types that this
call could see.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuarr._vectorize._routine import BOOL, Builder, Refusal, Register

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


def is_number(thing: object) -> bool:
    return isinstance(thing, (Value, *NUMBERS))


def is_constant(thing: object) -> bool:
    return (
        all(map(is_constant, thing)) if isinstance(thing, tuple) else not isinstance(thing, Value)
    )


def python_kind(dtype: np.dtype[Any]) -> type:
    """No signed integer of 64 bits holds every uint64, which therefore stays NumPy's."""
    return np.uint64 if dtype == np.uint64 else type(np.zeros((), dtype).item())


def kind_of(number: Any) -> type:
    if not is_number(number):
        raise Refusal(f"a number is needed here, not {type(number).__name__}")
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
    return bool(thing)


def common_kind(a: Any, b: Any) -> type:
    """One that holds the values of both."""
    if kind_of(a) is kind_of(b):
        return kind_of(a)
    return python_kind(np.result_type(dtype_of(a), dtype_of(b)))


def same_constant(a: object, b: object) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, (*NUMBERS, str)) and repr(a) == repr(b))


def choose(builder: Builder, mask: Register, a: Any, b: Any) -> Any:
    """a where the mask holds, and b elsewhere."""
    if same_constant(a, b):
        return a
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        return rebuilt(a, (choose(builder, mask, *pair) for pair in zip(a, b, strict=True)))
    if not (is_number(a) and is_number(b)):
        kinds = ("a number" if is_number(x) else type(x).__name__ for x in (a, b))
        return Unusable("it is {} for some elements, and {} for others".format(*kinds))
    kind = common_kind(a, b)
    dtype = dtype_of(kind(1))
    chosen = builder.apply("where", dtype, mask, *(register_of(builder, x, dtype) for x in (a, b)))
    return Value(chosen, kind, probes_of(a) | probes_of(b))


def rebuilt(model: tuple[Any, ...], items: Iterable[Any]) -> tuple[Any, ...]:
    """A named tuple stays one."""
    return getattr(model, "_make", tuple)(items)


def usable(thing: Any) -> Any:
    if isinstance(thing, Unusable):
        raise Refusal(thing.reason)
    return thing
