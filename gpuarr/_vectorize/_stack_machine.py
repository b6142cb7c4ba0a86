"""Runs the steps of bytecode that do not jump, on a path's stack and names."""

import builtins
import functools
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from gpuarr._vectorize import _operations as operations
from gpuarr._vectorize._bytecode import Step, bytecode_of
from gpuarr._vectorize._paths import Mask, Path
from gpuarr._vectorize._routine import Builder, Refusal
from gpuarr._vectorize._values import Value, is_constant, usable

# A range of constants is unrolled up to this length, if its loop may index a table with it.
_LONGEST_UNROLLED = 64
_CONSTRUCTS = {
    "RAISE_VARARGS": "a kernel cannot raise an exception. Return NaN or a code instead",
    "LOAD_ASSERTION_ERROR": "a kernel cannot raise an exception. Return NaN or a code instead",
    "IMPORT_NAME": "import the module outside the function",
    "MAKE_CELL": "define the inner function outside this one, or write a plain loop",
    "MAKE_FUNCTION": "define the inner function outside this one, or write a plain loop",
    "RETURN_GENERATOR": "a kernel cannot yield",
}


class Range(NamedTuple):
    start: Any
    stop: Any
    step: Any


class Items(NamedTuple):
    """An iterator whose loop is unrolled."""

    left: tuple[Any, ...]


class StackMachine:
    def __init__(
        self,
        function: FunctionType,
        builder: Builder,
        read: Callable[[Callable[[], Any]], Any],
        call: Callable[[Any, tuple[Any, ...], dict[str, Any], Mask], Any],
    ) -> None:
        self.function, self.builder, self.read, self.call = function, builder, read, call
        self.code = bytecode_of(function.__code__)
        self.keywords: tuple[str, ...] = ()

    def _iterator(self, items: Any, index: int) -> Range | Items:
        if isinstance(items, Range):
            return items
        if isinstance(items, Value):
            raise Refusal("a loop goes over a range, or over constants")
        if isinstance(items, range):
            start = next(
                i
                for i in range(index, len(self.code.steps))
                if self.code.steps[i].name == "FOR_ITER"
            )
            body = self.code.steps[start : self.code.steps[start].argument]
            if items[_LONGEST_UNROLLED:] or not any(step.name == "SUBSCRIPT" for step in body):
                return Range(items.start, items.stop, items.step)
        return Items(tuple(items))

    def _outer_name(self, step: Step) -> Any:
        function, name = self.function, step.argument
        if step.name == "LOAD_DEREF":
            cell = dict(
                zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
            )[name]
            return cell.cell_contents
        for names in (function.__globals__, vars(builtins)):
            if name in names:
                return names[name]
        raise NameError(f"name {name!r} is not defined", name=name)

    def run(self, step: Step, index: int, path: Path) -> None:
        builder, stack, argument = self.builder, path.stack, step.argument

        def pop(count: int) -> list[Any]:
            return [usable(stack.pop()) for _ in range(count)][::-1]

        match step.name:
            case "NOP":
                pass
            case "LOAD_CONST":
                stack.append(argument)
            case "LOAD_FAST":
                if argument not in path.names:
                    raise Refusal(f"{argument!r} has no value yet")
                stack.append(path.names[argument])
            case "STORE_FAST":
                path.names[argument] = stack.pop()
            case "LOAD_GLOBAL" | "LOAD_DEREF":
                stack.append(self.read(functools.partial(self._outer_name, step)))
            case "LOAD_ATTR":
                (owner,) = pop(1)
                reader = functools.partial(operations.attribute, builder, owner, argument)
                stack.append(self.read(reader) if is_constant(owner) else reader())
            case "POP_TOP":
                stack.pop()
            case "COPY":
                stack.append(stack[-argument])
            case "SWAP":
                stack[-1], stack[-argument] = stack[-argument], stack[-1]
            case "OPERATOR" | "UNARY":
                stack.append(
                    operations.operate(builder, argument, *pop(1 + (step.name == "OPERATOR")))
                )
            case "IN_PLACE":
                target, operand = pop(2)
                # A list is held as a tuple, so its other names would not see the change.
                if isinstance(target, tuple | list | np.ndarray):
                    raise Refusal(f"a sequence cannot change in place. Write a = a {argument} b")
                stack.append(operations.operate(builder, argument, target, operand))
            case "UNARY_NOT":
                stack.append(operations.negation(builder, *pop(1)))
            case "IS_OP":
                a, b = pop(2)
                if not is_constant((a, b)) and a is not None and b is not None:
                    raise Refusal("compare elements with ==")
                stack.append((a is b) != bool(argument))
            case "CONTAINS_OP":
                found = operations.contains(builder, *pop(2)[::-1])
                stack.append(operations.negation(builder, found) if argument else found)
            case "SUBSCRIPT":
                table, key = pop(2)
                if isinstance(table, Value) or not is_constant(key):
                    raise Refusal(
                        "an index must be the same for all elements. "
                        "Look the values up with table[indices], and pass those"
                    )
                reader = functools.partial(operator.getitem, table, key)
                # A snapshot of any other table, such as a data frame, misses changes to its items.
                is_plain = isinstance(table, tuple | list | dict | np.ndarray)
                stack.append(reader() if is_plain else self.read(reader))
            case "BUILD_TUPLE":
                stack.append(tuple(pop(argument)))
            case "LIST_EXTEND":
                stack[-2:] = [(*stack[-2], *stack[-1])]
            case "LIST_APPEND":
                stack[-2:] = [(*stack[-2], stack[-1])]
            case "BUILD_MAP" if any(s.name == "CALL_FUNCTION_EX" for s in self.code.steps[index:]):
                pairs = pop(2 * argument)
                stack.append(dict(zip(pairs[::2], pairs[1::2], strict=True)))
            case "DICT_MERGE":
                first, second = pop(2)
                stack.append(dict(**first, **second))
            case "CALL_FUNCTION_EX":
                keywords = stack.pop() if isinstance(stack[-1], dict) else {}
                function, spread = pop(2)
                stack.append(self.call(function, tuple(spread), keywords, path.mask))
            case "BINARY_SLICE":
                table, start, stop = pop(3)
                stack.append(table[start:stop])
            case "BUILD_SLICE":
                stack.append(slice(*pop(argument)))
            case "UNPACK_SEQUENCE":
                items = tuple(*pop(1))
                if len(items) != argument:
                    raise Refusal(f"there are {len(items)} values for {argument} names")
                stack += items[::-1]
            case "GET_ITER":
                stack.append(self._iterator(pop(1)[0], index))
            case "KW_NAMES":
                self.keywords = argument
            case "CALL" | "CALL_KW":
                names, self.keywords = stack.pop() if step.name == "CALL_KW" else self.keywords, ()
                function, *given = pop(argument + 1)
                plain = argument - len(names)
                keywords = dict(zip(names, given[plain:], strict=True))
                stack.append(self.call(function, tuple(given[:plain]), keywords, path.mask))
            case _:
                raise Refusal(
                    _CONSTRUCTS.get(
                        step.name, "a kernel has only numbers, and tuples of them, in local names"
                    )
                )
