"""Turns the paths that go round a loop, and out of it, into assignments to variables."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from gpuarr._vectorize._paths import Mask, Path
from gpuarr._vectorize._routine import BOOL, Block, Builder, Refusal, Register
from gpuarr._vectorize._values import (
    Inner,
    Maybe,
    Unusable,
    Value,
    common_kind,
    dtype_of,
    is_none,
    is_number,
    is_optional,
    itemised,
    kind_of,
    probes_of,
    rebuilt,
    register_of,
    same_constant,
    value_of,
)

# A name or a depth in the stack, and then an index for each tuple that it lies in.
Place = tuple[str | int, ...]
# The types of the numbers that one iteration leaves for the next. Their registers mean nothing.
Carried = dict[Place, Value]


def _mapped(path: Path, function: Callable[[Place, Any], Any]) -> Path:
    def visit(place: Place, thing: Any) -> Any:
        if isinstance(thing, tuple):
            return rebuilt(thing, (visit((*place, i), item) for i, item in enumerate(thing)))
        if isinstance(thing, Maybe):
            return Maybe(*visit(place, (thing.missing, thing.value)))
        return function(place, thing)

    names = {name: visit((name,), thing) for name, thing in path.names.items()}
    return Path(
        path.mask, names, [visit((depth,), thing) for depth, thing in enumerate(path.stack)]
    )


def _leaves(path: Path) -> dict[Place, Any]:
    leaves: dict[Place, Any] = {}
    _mapped(path, leaves.setdefault)
    return leaves


def _blank(model: Any) -> Any:
    if isinstance(model := itemised(model), tuple):
        return rebuilt(model, map(_blank, model))
    if isinstance(model, Maybe):
        return Maybe(True, _blank(model.value))
    return kind_of(model)(0) if isinstance(model, Value) else model


def _widened(thing: Any, other: Any) -> Any:
    """The thing, in a form that can hold the other too: a Maybe for None, a tuple for an array."""
    if thing is not other:
        thing, other = itemised(thing), itemised(other)
    if thing is None:
        return None if other is None else Maybe(True, _blank(value_of(other)))
    if isinstance(thing, Maybe) or is_optional(other):
        value = value_of(thing)
        return Maybe(is_none(thing), value if other is None else _widened(value, value_of(other)))
    if isinstance(thing, tuple) and isinstance(other, tuple):
        if len(thing) != len(other):
            raise Refusal("a sequence changes its length in this loop")
        return rebuilt(thing, map(_widened, thing, other))
    return thing


def _aligned(path: Path, other: Path) -> Path:
    names = {name: _widened(x, other.names.get(name, x)) for name, x in path.names.items()}
    return Path(path.mask, names, [*map(_widened, path.stack, other.stack)])


@dataclass
class Lap:
    """One way back to the loop's start: its mask, and the next value of each variable."""

    mask: Mask
    values: dict[Register, Register]


class Loop:
    """One try at a loop. If it finds more to carry, or wider types, it is `stale`: try again."""

    def __init__(self, builder: Builder, entry: Path, carried: Carried) -> None:
        self.builder, self.entry, self.carried, self.stale = builder, entry, carried, False
        self.outer, self.block = builder.block, Block(builder.block)
        self.laps: list[Lap] = []
        self.exits: list[tuple[int, Path]] = []
        self.running = builder.variable(entry.mask.register, BOOL)
        self.mask = Mask(self.running)
        before = _leaves(entry)
        self.variables = {
            place: self._declare(before.get(place, False), model)
            for place, model in carried.items()
        }
        self.start = _mapped(entry.under(self.mask), self.variables.get)
        self.start.names |= {
            str(place[0]): variable
            for place, variable in self.variables.items()
            if len(place) == 1 and place not in before
        }
        builder.block = self.block
        builder.apply("leave_unless", BOOL, self.running)

    def _declare(self, first: Any, model: Value) -> Value:
        dtype = dtype_of(model)
        source = first.register if isinstance(first, Value) else self.builder.scalar(first, dtype)
        return replace(model, register=self.builder.variable(source, dtype, self.outer))

    def _carry(self, place: Place, before: Any, now: Any) -> None:
        if not (is_number(before) and is_number(now)):
            raise Refusal(f"{place[0]!r} changes in this loop, and is not always a number")
        model = self.carried.get(place)
        kind, probes = (
            common_kind(model or before, now),
            probes_of(model or before) | probes_of(now),
        )
        if not model or (kind, probes) != (model.kind, model.probes):
            self.carried[place] = Value(self.running, kind, probes)
            self.stale = True

    def go_round(self, path: Path) -> None:
        before, values = _leaves(self.start), {}
        self.entry = _aligned(self.entry, path)
        if _leaves(self.entry).keys() - before.keys():
            # The places have moved.
            self.carried.clear()
            self.stale = True
            return
        for place, now in _leaves(_aligned(path, self.start)).items():
            if place in before and same_constant(before[place], now):
                continue
            self._carry(
                place, before.get(place, now) if len(place) == 1 else before.get(place), now
            )
            if not self.stale:
                variable = self.variables[place].register
                values[variable] = register_of(self.builder, now, variable.dtype)
        # As in a, b = b, a: a variable must be read before it is assigned.
        values = {
            variable: self.builder.variable(value, value.dtype) if value in values else value
            for variable, value in values.items()
        }
        for variable, value in values.items():
            self.builder.assign(variable, value, path.mask.register)
        self.laps.append(Lap(path.mask, values))

    def leave(self, target: int, path: Path) -> None:
        builder, mask = self.builder, path.mask.register

        def kept(place: Place, thing: Any) -> Any:
            if isinstance(thing, Inner) and self.block.holds(thing.block):
                return Unusable("it was made inside a loop, and cannot be used after it")
            if not (isinstance(thing, Value) and self.block.holds(thing.register.block)):
                return thing
            variable = self._declare(False, thing)
            builder.assign(variable.register, thing.register, mask)
            return variable

        outside = _mapped(path, kept)
        left_here = builder.variable(builder.scalar(False, BOOL), BOOL, self.outer)
        builder.assign(left_here, builder.scalar(True, BOOL), mask)
        self.exits.append((target, outside.under(Mask(left_here, self.entry.mask))))
        self.stop(mask)

    def stop(self, mask: Register) -> None:
        self.builder.assign(self.running, self.builder.scalar(False, BOOL), mask)
        self.builder.apply("leave_unless", BOOL, self.running)

    def close(self) -> list[tuple[int, Path]]:
        """Gives the paths that go on from the loop, and where."""
        self.builder.block = self.outer
        if self.stale:
            return []
        self.outer.items.append(self.block)
        if len(self.exits) == 1:
            return [(target, path.under(self.entry.mask)) for target, path in self.exits]
        return self.exits
