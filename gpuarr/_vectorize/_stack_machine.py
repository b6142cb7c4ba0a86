"""Runs the steps of bytecode that do not jump, on a path's stack and names."""

import builtins
import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from types import CellType, FunctionType
from typing import Any

import numpy as np

from gpuarr._vectorize import _members as members
from gpuarr._vectorize import _operations as operations
from gpuarr._vectorize._bytecode import Step, bytecode_of
from gpuarr._vectorize._paths import Mask, Path
from gpuarr._vectorize._routine import Builder, Refusal
from gpuarr._vectorize._values import (
    Inner,
    Range,
    Unusable,
    Value,
    Vector,
    is_constant,
    operand,
    present,
    rebuilt,
)

_CONSTRUCTS = {
    "STORE_DEREF": "an inner function cannot assign to an outer name. Return the value",
    "STORE_SUBSCR": "a sequence cannot change in place. Make a new one",
}
_UNSET = Unusable("it has no value yet")
# By their flags in the instruction that makes a function. Its cells are found by their names.
_FUNCTION_ATTRIBUTES = {8: None, 16: None, 4: None, 2: "__kwdefaults__", 1: "__defaults__"}


@dataclass(frozen=True, eq=False)
class Closure(Inner):
    function: FunctionType
    maker: "StackMachine"


@dataclass(frozen=True, eq=False)
class Generator(Inner):
    """Its function is translated where its items are used."""

    machine: "StackMachine"
    arguments: dict[str, Any]


class StackMachine:
    def __init__(
        self,
        function: FunctionType,
        maker: "StackMachine | None",
        builder: Builder,
        read: Callable[[Callable[[], Any]], Any],
        call: Callable[[Any, tuple[Any, ...], dict[str, Any], Mask], Any],
    ) -> None:
        self.function, self.maker = function, maker
        self.builder, self.read, self.call = builder, read, call
        self.code = bytecode_of(function.__code__)
        self.keywords: tuple[str, ...] = ()
        # Those of the path that is being run, which inner functions read.
        self.names: dict[str, Any] = {}

    def items(self, thing: Any, mask: Mask) -> tuple[Any, ...]:
        if isinstance(thing, Generator):
            thing = present(self.builder, self.call(tuple, (thing,), {}, mask))
        if isinstance(thing, Range):
            raise Refusal("a sequence must have the same length for all elements")
        if isinstance(thing, Value):
            raise Refusal("a number has no items")
        return tuple(thing)

    def _local(self, name: str) -> Any:
        if name not in self.names:
            raise Refusal(f"{name!r} has no value yet")
        return self.names[name]

    def _enclosed(self, name: str) -> Any:
        code = self.function.__code__
        if name in code.co_cellvars:
            return self._local(name)
        if self.maker:
            return self.maker._enclosed(name)
        cell = (self.function.__closure__ or ())[code.co_freevars.index(name)]
        return self.read(lambda: cell.cell_contents)

    def _global(self, name: str) -> Any:
        for names in (self.function.__globals__, vars(builtins)):
            if name in names:
                return names[name]
        raise NameError(f"name {name!r} is not defined", name=name)

    def _item(self, table: Any, key: Any) -> Any:
        if isinstance(table, Value | Range):
            raise Refusal("only a sequence of one length for all elements has an index")
        if not is_constant(key):
            return members.look_up(self.builder, table, key)
        if isinstance(table, Vector) and isinstance(key, slice):
            return rebuilt(table, table[key])
        reader = functools.partial(operator.getitem, table, key)
        try:
            # A snapshot of any other table, such as a data frame, misses changes to its items.
            is_plain = isinstance(table, tuple | list | dict | np.ndarray)
            return reader() if is_plain else self.read(reader)
        except LookupError:
            # Perhaps no element takes this branch.
            self.builder.fail_if(True)
            return 0

    def _set_attributes(self, closure: Closure, flags: int, stack: list[Any]) -> Closure:
        for flag, name in _FUNCTION_ATTRIBUTES.items():
            if flags & flag:
                value = stack.pop()
                if name:
                    setattr(closure.function, name, value)
        return closure

    def _dictionary(self, keys: Any, values: Any, index: int) -> dict[Any, Any]:
        later = (step.name for step in self.code.steps[index:])
        if not is_constant((*keys, *(() if "CALL_FUNCTION_EX" in later else values))):
            raise Refusal("a dictionary holds only constants. Use local names, or a tuple")
        return dict(zip(keys, values, strict=True))

    def run(self, step: Step, index: int, path: Path) -> None:
        builder, stack, argument, mask = self.builder, path.stack, step.argument, path.mask

        def pop(count: int) -> list[Any]:
            return [stack.pop() for _ in range(count)][::-1]

        def use(count: int) -> list[Any]:
            return [present(builder, thing) for thing in pop(count)]

        match step.name:
            case "NOP" | "GET_ITER":
                pass
            case "LOAD_CONST":
                stack.append(argument)
            case "LOAD_FAST":
                code = self.function.__code__
                # A cell may be empty when a closure takes it.
                is_cell = argument in code.co_cellvars + code.co_freevars
                stack.append(path.names.get(argument, _UNSET) if is_cell else self._local(argument))
            case "LOAD_FAST_AND_CLEAR":
                stack.append(path.names.pop(argument, _UNSET))
            case "STORE_FAST":
                path.names[argument] = stack.pop()
                if path.names[argument] is _UNSET:
                    del path.names[argument]
            case "LOAD_GLOBAL":
                stack.append(self.read(functools.partial(self._global, argument)))
            case "LOAD_DEREF":
                stack.append(self._enclosed(argument))
            case "LOAD_ATTR" | "IMPORT_FROM":
                (owner,) = use(1) if step.name == "LOAD_ATTR" else stack[-1:]
                reader = functools.partial(members.attribute, builder, owner, argument)
                is_outer = is_constant(owner) and not isinstance(owner, Vector)
                stack.append(self.read(reader) if is_outer else reader())
            case "IMPORT_NAME":
                level, names = pop(2)
                stack.append(__import__(argument, self.function.__globals__, None, names, level))
            case "POP_TOP":
                stack.pop()
            case "COPY":
                stack.append(stack[-argument])
            case "SWAP":
                stack[-1], stack[-argument] = stack[-argument], stack[-1]
            case "OPERATOR" | "IN_PLACE" if argument == "@":
                stack.append(self.call(np.dot, tuple(pop(2)), {}, mask))
            case "OPERATOR" | "UNARY":
                stack.append(
                    operations.operate(builder, argument, *pop(1 + (step.name == "OPERATOR")))
                )
            case "IN_PLACE":
                target, other = use(2)
                # A list is held as a tuple, so its other names would not see the change.
                if isinstance(target, tuple | list | np.ndarray):
                    raise Refusal(f"a sequence cannot change in place. Write a = a {argument} b")
                stack.append(operations.operate(builder, argument, target, other))
            case "UNARY_NOT":
                stack.append(operations.negation(builder, stack.pop()))
            case "IS_OP" | "CONTAINS_OP":
                a, b = pop(2)
                test = members.is_same if step.name == "IS_OP" else members.is_among
                found = test(builder, a, b)
                stack.append(operations.negation(builder, found) if argument else found)
            case "SUBSCRIPT":
                table, key = pop(2)
                stack.append(self._item(operand(builder, table, ()), present(builder, key)))
            case "BINARY_SLICE":
                table, start, stop = pop(3)
                stack.append(self._item(present(builder, table), slice(start, stop)))
            case "BUILD_SLICE":
                stack.append(slice(*pop(argument)))
            case "BUILD_TUPLE":
                stack.append(tuple(pop(argument)))
            case "LIST_EXTEND" | "LIST_APPEND":
                more = self.items(use(1)[0], mask) if step.name == "LIST_EXTEND" else pop(1)
                stack[-argument] = (*present(builder, stack[-argument]), *more)
            case "UNPACK_SEQUENCE":
                items = self.items(operand(builder, stack.pop(), (0,) * argument), mask)
                if len(items) != argument:
                    raise Refusal(f"there are {len(items)} values for {argument} names")
                stack += items[::-1]
            case "BUILD_MAP":
                pairs = pop(2 * argument)
                stack.append(self._dictionary(pairs[::2], pairs[1::2], index))
            case "BUILD_CONST_KEY_MAP":
                stack.append(self._dictionary(stack.pop(), pop(argument), index))
            case "DICT_MERGE":
                first, second = use(2)
                stack.append(dict(**first, **second))
            case "MAKE_FUNCTION":
                code = stack.pop()
                cells = tuple(CellType() for _ in code.co_freevars)
                function = FunctionType(code, self.function.__globals__, closure=cells)
                closure = Closure(builder.block, function, self)
                stack.append(self._set_attributes(closure, argument, stack))
            case "SET_FUNCTION_ATTRIBUTE":
                stack.append(self._set_attributes(stack.pop(), argument, stack))
            case "KW_NAMES":
                self.keywords = argument
            case "CALL_FUNCTION_EX":
                keywords = stack.pop() if isinstance(stack[-1], dict) else {}
                function, spread = use(2)
                stack.append(self.call(function, self.items(spread, mask), keywords, mask))
            case "CALL" | "CALL_KW":
                names, self.keywords = stack.pop() if step.name == "CALL_KW" else self.keywords, ()
                # A comprehension's iterator is in the place of a method's self, and is not counted.
                count = argument + (self.code.last_before(index).name == "GET_ITER")
                given, plain = pop(count), count - len(names)
                keywords = dict(zip(names, given[plain:], strict=True))
                stack.append(self.call(use(1)[0], tuple(given[:plain]), keywords, mask))
            case _:
                raise Refusal(
                    _CONSTRUCTS.get(
                        step.name, "a kernel has only numbers, and tuples of them, in local names"
                    )
                )
