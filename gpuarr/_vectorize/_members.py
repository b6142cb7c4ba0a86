"""The attributes and the items of things."""

import functools
import operator
from types import MethodType
from typing import Any

import numpy as np

from gpuarr._vectorize._library_calls import DICT_READERS, call
from gpuarr._vectorize._operations import negation, operate
from gpuarr._vectorize._routine import Builder, Refusal
from gpuarr._vectorize._values import (
    Method,
    Range,
    Value,
    Vector,
    as_bool,
    dtype_of,
    is_constant,
    is_none,
    present,
    register_of,
    sample_of,
    select,
    truth,
    typed_by,
)

_LONGEST_TABLE = 40
_NUMPY_METHODS = "all any clip conj conjugate dot max mean min prod round sum"
_METHODS: dict[str, Any] = {name: getattr(np, name) for name in _NUMPY_METHODS.split()}
_METHODS["is_integer"] = lambda x: x % 1 == 0


def is_same(builder: Builder, a: Any, b: Any) -> Any:
    if a is None or b is None:
        return is_none(b if a is None else a)
    if a is not ... and b is not ... and not is_constant((a, b)):
        raise Refusal("compare elements with ==")
    return a is b


def is_among(builder: Builder, thing: Any, items: Any) -> Any:
    if isinstance(items := present(builder, items), Range):
        raise Refusal("compare with the ends of this range")
    if is_constant((items, thing)):
        return thing in items
    tests = (as_bool(builder, operate(builder, "==", thing, item)) for item in items)
    return functools.reduce(functools.partial(operate, builder, "|"), tests, False)


def look_up(builder: Builder, table: Any, key: Any) -> Any:
    """table[key], for a key that differs between elements, as a choice among all of the items."""
    if len(table) > _LONGEST_TABLE or not isinstance(key, Value):
        raise Refusal(
            f"an index that differs between elements must be one number, for a table of up to "
            f"{_LONGEST_TABLE} items. Look the values up with table[indices], and pass those"
        )
    compare = functools.partial(operate, builder)
    if isinstance(table, dict):
        builder.fail_if(truth(builder, negation(builder, is_among(builder, key, table))))
    else:
        key = call(builder, operator.index, key)
        key = select(builder, compare("<", key, 0), compare("+", key, len(table)), key)
        builder.fail_if(
            truth(builder, compare("|", compare("<", key, 0), compare(">=", key, len(table))))
        )
        table = dict(enumerate(table))
    found = next(iter(table.values()), 0)
    for own_key, item in [*table.items()][1:]:
        found = select(builder, compare("==", key, own_key), item, found)
    return found


def attribute(builder: Builder, owner: Any, name: str) -> Any:
    if isinstance(owner, dict) and getattr(type(owner), name, None) in DICT_READERS:
        return MethodType(getattr(dict, name), owner)
    if isinstance(owner, Vector) and name in ("real", "imag"):
        return Vector(attribute(builder, item, name) for item in owner)
    if isinstance(owner, Value | Vector) and name not in ("real", "imag"):
        if name not in _METHODS:
            raise Refusal(f"gpuarr has no {name} of a number or of a small array")
        return Method(builder.block, _METHODS[name], owner)
    if isinstance(owner, tuple | list) and name in ("append", "extend", "insert", "pop", "sort"):
        raise Refusal("a sequence cannot change in place. Write a comprehension, or a running sum")
    if not isinstance(owner, Value):
        return getattr(owner, name)
    dtype = dtype_of(owner)
    if dtype.kind == "c":
        part = builder.apply(f"{name}_part", dtype, owner.register)
    else:
        part = register_of(builder, owner if name == "real" else 0, dtype_of(sample_of(owner).real))
    return typed_by(operator.attrgetter(name), part, owner)
