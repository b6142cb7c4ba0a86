"""Builds a routine's instructions. csrc/program/program.h describes those of control flow."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpuarr import _core

BOOL, INT = np.dtype(bool), np.dtype(np.int64)
_CONTROL = ("variable", "assign", "leave_unless")
_LOOPING = ("loop", "leave_unless", "repeat")


class Refusal(Exception):
    """Says what cannot be translated. The translator adds the line."""


@dataclass(eq=False)
class Register:
    op: str
    dtype: np.dtype[Any]
    loop: np.dtype[Any] = BOOL
    operands: tuple["Register", ...] = ()
    # A scalar's value, or a parameter's number.
    detail: Any = None
    # The block that it stands in.
    block: "Block | None" = None
    varies: bool = False


@dataclass(eq=False)
class Block:
    """The routine's own instructions, or those of one loop."""

    parent: "Block | None" = None
    items: list["Register | Block"] = field(default_factory=list)

    def holds(self, block: "Block | None") -> bool:
        while block and block is not self:
            block = block.parent
        return block is self

    def flattened(self) -> Iterator[Register]:
        for item in self.items:
            if isinstance(item, Block):
                yield Register("loop", BOOL, block=item)
                yield from item.flattened()
                yield Register("repeat", BOOL, block=item)
            else:
                yield item


class Builder:
    """A loop joins its parent's items when it is closed, so variables can be added ahead of it."""

    def __init__(self) -> None:
        self.block = self._outermost = Block()
        self._leaves: dict[tuple[Any, ...], Register] = {}
        self._computed: dict[tuple[Any, ...], Register] = {}
        # The mask of the elements whose step is being translated.
        self.active = self.scalar(True, BOOL)
        # Masks of the elements for which Python would raise an exception.
        self.failures: list[Register] = []

    def parameter(self, number: int, dtype: np.dtype[Any]) -> Register:
        return self._leaves.setdefault(("load", number), Register("load", dtype, dtype, (), number))

    def scalar(self, value: Any, dtype: np.dtype[Any]) -> Register:
        try:
            with np.errstate(all="ignore"):
                held = np.array(value, dtype)
        except (OverflowError, TypeError, ValueError):
            raise Refusal(f"{value!r} does not fit {dtype}") from None
        key = ("scalar", dtype, held.tobytes())
        return self._leaves.setdefault(key, Register("scalar", dtype, dtype, (), held))

    def _emit(self, register: Register, block: Block | None = None) -> Register:
        # What depends on no variable is computed once, ahead of all loops.
        register.varies = register.op in _CONTROL or any(x.varies for x in register.operands)
        register.block = (block or self.block) if register.varies else self._outermost
        register.block.items.append(register)
        return register

    def cast(self, source: Register, dtype: np.dtype[Any], block: Block | None = None) -> Register:
        if source.dtype == dtype:
            return source
        if source.op == "scalar" and np.can_cast(source.dtype, dtype):
            return self.scalar(source.detail, dtype)
        return self._emit(Register("cast", dtype, source.dtype, (source,)), block)

    def apply(self, op: str, loop: np.dtype[Any], *operands: Register) -> Register:
        try:
            *dtypes, result = _core.op_signature(op, loop)
        except TypeError:
            raise Refusal(f"gpuarr has no {op} of one {loop} element") from None
        first = operands[0]
        if (
            first.dtype.kind == "c"
            and dtypes[0].kind == "f"
            and (first.op != "scalar" or first.detail.imag)
        ):
            raise Refusal(f"{op} takes a real number")
        cast = tuple(self.cast(*pair) for pair in zip(operands, dtypes, strict=True))
        if op in _CONTROL:
            return self._emit(Register(op, result, loop, cast))
        if op == "logical_and" and cast[0] is self.scalar(True, BOOL):
            return cast[1]
        # An outer loop's value of a variable may be out of date in an inner one's second lap.
        key = (op, loop, self.block if any(x.varies for x in cast) else None, *cast)
        if key not in self._computed:
            self._computed[key] = self._emit(Register(op, result, loop, cast))
        return self._computed[key]

    def variable(
        self, first: Register, dtype: np.dtype[Any], block: Block | None = None
    ) -> Register:
        return self._emit(
            Register("variable", dtype, dtype, (self.cast(first, dtype, block),)), block
        )

    def assign(self, variable: Register, value: Register, mask: Register) -> None:
        self.apply("assign", variable.dtype, mask, value, variable)
        self._computed = {k: r for k, r in self._computed.items() if variable not in r.operands}

    def fail_if(self, condition: Register | bool) -> None:
        """Notes that Python raises for the active elements that have the condition."""
        if condition is False:
            return
        mask = self.active if condition is True else self.both(self.active, condition)
        if self.block is self._outermost:
            self.failures.append(mask)
            return
        failed = self.variable(self.scalar(False, BOOL), BOOL, self._outermost)
        self.assign(failed, self.scalar(True, BOOL), mask)
        self.failures.append(failed)

    def both(self, a: Register, b: Register) -> Register:
        return self.apply("logical_and", BOOL, a, b)

    def either(self, masks: Iterable[Register]) -> Register:
        return functools.reduce(functools.partial(self.apply, "logical_or", BOOL), masks)

    def _needed_for(self, result: Register) -> list[Register]:
        everything = [*self._leaves.values(), *self.block.flattened()]
        needed, count = {result}, 0
        while len(needed) > count:
            count = len(needed)
            loops = {r.block for r in needed if r.op in ("assign", "loop") and r.block}
            loops |= {loop.parent for loop in loops if loop.parent}
            for register in reversed(everything):
                if (
                    register in needed
                    or (register.op == "assign" and register.operands[2] in needed)
                    or (register.op in _LOOPING and register.block in loops)
                ):
                    needed |= {register, *register.operands}
        return [register for register in everything if register in needed]

    def finish(self, result: Register) -> object:
        """The core's routine that gives this result."""
        code = self._needed_for(result)
        scalars = [register for register in code if register.op == "scalar"]
        most_steps, most_scalars = _core.routine_limits()
        if len(code) > most_steps or len(scalars) > most_scalars:
            raise Refusal(
                f"it has {len(code)} steps and {len(scalars)} constants, where a kernel holds "
                f"{most_steps} and {most_scalars}. Vectorize it in parts"
            )
        numbers = {register: number for number, register in enumerate(code)}

        def arguments(register: Register) -> list[int]:
            if register.op == "scalar":
                return [scalars.index(register)]
            return (
                [register.detail]
                if register.op == "load"
                else [*map(numbers.__getitem__, register.operands)]
            )

        return _core.make_routine(
            tuple((r.op, r.dtype, r.loop, bytes(arguments(r))) for r in code),
            b"".join(register.detail.tobytes().ljust(16, b"\0") for register in scalars),
            numbers[result],
        )
