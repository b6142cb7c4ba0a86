"""Builds a routine's instructions. csrc/program/program.h describes those of control flow."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpuarr import _core

BOOL, INT = np.dtype(bool), np.dtype(np.int64)
_CONTROL = ("variable", "assign", "leave_unless")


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

    def holds(self, register: Register) -> bool:
        block = register.block
        while block and block is not self:
            block = block.parent
        return block is self

    def flattened(self) -> Iterator[Register]:
        for item in self.items:
            if isinstance(item, Block):
                yield from (Register("loop", BOOL), *item.flattened(), Register("repeat", BOOL))
            else:
                yield item


class Builder:
    """A loop joins its parent's items when it is closed, so variables can be added ahead of it."""

    def __init__(self) -> None:
        self.block = self._outermost = Block()
        self._leaves: dict[tuple[Any, ...], Register] = {}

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
        cast = tuple(self.cast(*pair) for pair in zip(operands, dtypes, strict=True))
        return self._emit(Register(op, result, loop, cast))

    def variable(
        self, first: Register, dtype: np.dtype[Any], block: Block | None = None
    ) -> Register:
        return self._emit(
            Register("variable", dtype, dtype, (self.cast(first, dtype, block),)), block
        )

    def assign(self, variable: Register, value: Register, mask: Register) -> None:
        self.apply("assign", variable.dtype, mask, value, variable)

    def _needed_for(self, result: Register) -> list[Register]:
        everything = [*self._leaves.values(), *self.block.flattened()]
        needed = {result, *(r for r in everything if r.op in ("loop", "leave_unless", "repeat"))}
        count = 0
        while len(needed) > count:
            count = len(needed)
            for register in reversed(everything):
                if register in needed or (
                    register.op == "assign" and register.operands[2] in needed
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
