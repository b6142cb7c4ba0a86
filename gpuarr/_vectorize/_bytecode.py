"""A function's bytecode, in one form for every version of Python, with its loops and live names.

Bytecode serves where source would not: a function that was typed at the prompt has none.
"""

import dis
import functools
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple


class Step(NamedTuple):
    name: str
    # For a jump, this is the index of its target.
    argument: Any
    line: int


# The machine here has no NULL beside a callable, and tests truth where it is needed.
# A cell is a local name like any other.
_IGNORED = "RESUME NOP PRECALL COPY_FREE_VARS NOT_TAKEN TO_BOOL PUSH_NULL MAKE_CELL"
_SYNONYMS = {
    **dict.fromkeys(_IGNORED.split(), "NOP"),
    **dict.fromkeys(["LOAD_FAST_CHECK", "LOAD_FAST_BORROW", "LOAD_CLOSURE"], "LOAD_FAST"),
    **dict.fromkeys(["JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"], "JUMP"),
    "LOAD_SMALL_INT": "LOAD_CONST",
    "LOAD_METHOD": "LOAD_ATTR",
    "BUILD_LIST": "BUILD_TUPLE",
    "LIST_TO_TUPLE": "NOP",
    "POP_ITER": "POP_TOP",
    "END_FOR": "POP_TOP" if sys.version_info < (3, 13) else "NOP",
}
_UNARY = {"UNARY_NEGATIVE": "neg", "UNARY_POSITIVE": "pos", "UNARY_INVERT": "invert"}
_LAST_OF_THEIR_PATH = ("JUMP", "RETURN_VALUE", "RAISE_VARARGS")
# Python 3.11 has no instruction that drops a spent iterator.
FOR_DROPS_ITERATOR = sys.version_info < (3, 12)


def _plain(given: dis.Instruction, code: CodeType) -> Iterator[tuple[str, Any]]:
    name, value = _SYNONYMS.get(given.opname, given.opname), given.argval
    if name.count("FAST") == 2:
        first, second, _ = name.replace("_BORROW", "").split("_FAST")
        yield f"{first}_FAST", value[0]
        yield f"{second[1:]}_FAST", value[1]
    elif name == "RETURN_CONST":
        yield "LOAD_CONST", value
        yield "RETURN_VALUE", None
    elif name in ("RETURN_GENERATOR", "LOAD_COMMON_CONSTANT"):
        # The second turns off Python 3.14's inlining of any() and all().
        yield "LOAD_CONST", None
    elif name in ("LOAD_DEREF", "STORE_DEREF") and value in code.co_cellvars:
        yield name.replace("DEREF", "FAST"), value
    elif name in ("MAKE_FUNCTION", "SET_FUNCTION_ATTRIBUTE"):
        yield name, given.arg or 0
    elif name == "KW_NAMES":
        yield name, code.co_consts[given.arg or 0]
    elif name in ("BINARY_OP", "COMPARE_OP", "BINARY_SUBSCR"):
        symbol = value if name == "COMPARE_OP" else given.argrepr.removesuffix("=")
        kind = "IN_PLACE" if name == "BINARY_OP" and given.argrepr.endswith("=") else "OPERATOR"
        yield ("SUBSCRIPT", None) if symbol in ("", "[]") else (kind, symbol)
    elif given.argrepr == "INTRINSIC_LIST_TO_TUPLE":
        yield "NOP", None
    elif name in _UNARY or given.argrepr == "INTRINSIC_UNARY_POSITIVE":
        yield "UNARY", _UNARY.get(name, "pos")
    else:
        yield name.replace("_FORWARD", "").replace("_BACKWARD", ""), value


def is_jump(step: Step) -> bool:
    return "JUMP" in step.name or step.name == "FOR_ITER"


class Bytecode:
    def __init__(self, code: CodeType) -> None:
        steps: list[Step] = []
        indices, line = {}, code.co_firstlineno
        for given in dis.get_instructions(code):
            indices[given.offset] = len(steps)
            line = (given.positions and given.positions.lineno) or line
            # A loop must start at its FOR_ITER, even where that has a prefix.
            if given.opname != "EXTENDED_ARG":
                steps += [Step(name, argument, line) for name, argument in _plain(given, code)]
        self.steps = [s._replace(argument=indices[s.argument]) if is_jump(s) else s for s in steps]
        # From each loop's first step, to the one after its last.
        self.loops = self._find_loops()
        # The locals that may be read from each step on, before they are next written.
        self.live = [names | {*code.co_cellvars} for names in self._find_live_names()]
        # The steps from which every way leads to a raise. They only make its message.
        self.doomed = self._leading_to("RAISE_VARARGS") - self._leading_to(
            "RETURN_VALUE", "YIELD_VALUE"
        )

    def last_before(self, index: int) -> Step:
        return next(step for step in reversed(self.steps[:index]) if step.name != "NOP")

    def _successors(self, index: int) -> list[int]:
        step = self.steps[index]
        return [index + 1] * (step.name not in _LAST_OF_THEIR_PATH) + [step.argument] * is_jump(
            step
        )

    def _leading_to(self, *names: str) -> set[int]:
        found, count = {i for i, step in enumerate(self.steps) if step.name in names}, 0
        while len(found) > count:
            count = len(found)
            for index in reversed(range(len(self.steps))):
                if found.intersection(self._successors(index)):
                    found.add(index)
        return found

    def _find_loops(self) -> dict[int, int]:
        loops = {
            step.argument: index + 1
            for index, step in enumerate(self.steps)
            if is_jump(step) and step.argument <= index
        }
        # A loop takes in the whole of any that starts inside it.
        for start in sorted(loops, reverse=True):
            for inner in sorted(loops):
                if start < inner < loops[start]:
                    loops[start] = max(loops[start], loops[inner])
        return loops

    def _find_live_names(self) -> list[frozenset[str]]:
        live = [frozenset[str]()] * (len(self.steps) + 1)
        before = None
        while live != before:
            before = live.copy()
            for index, step in reversed([*enumerate(self.steps)]):
                names = frozenset[str]().union(*(live[i] for i in self._successors(index)))
                if step.name in ("LOAD_FAST", "LOAD_FAST_AND_CLEAR"):
                    names |= {step.argument}
                elif step.name == "STORE_FAST":
                    names -= {step.argument}
                live[index] = names
        return live


bytecode_of = functools.lru_cache(maxsize=256)(Bytecode)
