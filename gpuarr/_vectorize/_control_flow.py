"""Runs one function's bytecode on Values, down every branch and round every loop."""

import functools
import itertools
import linecache
from collections import defaultdict
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from gpuarr._vectorize import _operations as operations
from gpuarr._vectorize._bytecode import FOR_DROPS_ITERATOR, Step, is_jump
from gpuarr._vectorize._library_calls import call, is_stand_in
from gpuarr._vectorize._loops import Carried, Loop
from gpuarr._vectorize._paths import Path, join
from gpuarr._vectorize._routine import Refusal
from gpuarr._vectorize._stack_machine import StackMachine
from gpuarr._vectorize._trip_counts import Trips
from gpuarr._vectorize._values import Maybe, Range, Value, is_none, present, truth

# A range of constants is unrolled up to this length, if its loop indexes a table or builds a list.
_LONGEST_UNROLLED = 64
# The name of a generator's running total.
TOTAL = "<total>"


class _Items(NamedTuple):
    """An iterator whose loop is unrolled."""

    left: tuple[Any, ...]


class Folding(NamedTuple):
    """What a generator does with its items. See fold."""

    combine: Any
    until: bool | None
    lengthens: bool


Edge = Callable[[int, Path], None]


class Call:
    """One call of a Python function, which is inlined."""

    def __init__(self, machine: StackMachine, trips: Trips, folding: Folding | None = None) -> None:
        self.machine, self.trips, self.folding = machine, trips, folding
        self.builder, self.function, self.code = machine.builder, machine.function, machine.code
        self.line = self.function.__code__.co_firstlineno

    def run(self, entry: Path) -> Any:
        ends: list[Path] = []
        try:
            for step, handler in itertools.pairwise(self.code.steps):
                if step.name == "PUSH_EXC_INFO":
                    self.line = handler.line
                    raise Refusal("a kernel cannot catch an exception, so has no try or with")
            self._run_region(0, len(self.code.steps), entry, lambda _, path: ends.append(path))
        except (Refusal, TypeError) as error:
            # For a stand-in, the line to show is its caller's.
            if isinstance(error, TranslationError) or is_stand_in(self.function):
                raise
            raise TranslationError(self.function, self.line, str(error)) from None
        self.builder.active = entry.mask.register
        if not ends:
            return 0
        end = join(self.builder, ends)
        self.machine.names = end.names
        return end.stack[0]

    def _run_region(
        self, start: int, end: int, entry: Path, leave: Edge, is_body: bool = False
    ) -> None:
        """Takes the steps in order, each for the join of the paths that reach it."""
        waiting: defaultdict[int, list[Path]] = defaultdict(list, {start: [entry]})

        def go(target: int, path: Path) -> None:
            path.names = {
                n: x for n, x in path.names.items() if n in self.code.live[target] or n == TOTAL
            }
            if start < target < end:
                waiting[target].append(path)
            else:
                leave(target, path)

        for index in range(start, end):
            if index not in waiting:
                continue
            path = join(self.builder, waiting.pop(index))
            self.builder.active, self.machine.names = path.mask.register, path.names
            if index in self.code.doomed:
                self.builder.fail_if(True)
            elif index in self.code.loops and not (is_body and index == start):
                self._run_loop(index, path, go)
            else:
                self._run_step(index, path, go)

    def _needs_unrolling(self, start: int, entry: Path) -> bool:
        body = range(start, self.code.steps[start].argument)
        names = {self.code.steps[i].name for i in body}
        # A list that is being built lies under the iterator.
        if "LIST_APPEND" in names and any(type(x) is tuple for x in entry.stack[:-1]):
            return True
        return (self.folding is not None and self.folding.lengthens) or any(
            self.code.steps[i].name == "SUBSCRIPT" and self.code.last_before(i).name != "LOAD_CONST"
            for i in body
        )

    def _iterator(self, start: int, entry: Path) -> Range | _Items:
        items = present(self.builder, entry.stack[-1])
        if isinstance(items, range) and (
            items[_LONGEST_UNROLLED:] or not self._needs_unrolling(start, entry)
        ):
            return Range(items.start, items.stop, items.step)
        if isinstance(items, Range | _Items):
            return items
        return _Items(self.machine.items(items, entry.mask))

    def _run_loop(self, start: int, entry: Path, go: Edge) -> None:
        end, carried = self.code.loops[start], Carried()
        if self.code.steps[start].name == "FOR_ITER":
            entry.stack[-1] = self._iterator(start, entry)
        if self.code.steps[start].name == "FOR_ITER" and isinstance(entry.stack[-1], _Items):
            # A last branch that leaves the loop lies past the jump back, and needs its lap's item.
            end = max(end, self.code.steps[start].argument)
            laps = [entry]
            while laps:
                path = join(self.builder, laps)
                laps.clear()
                self._run_region(
                    start,
                    end,
                    path,
                    lambda to, p: laps.append(p) if to == start else go(to, p),
                    True,
                )
            return
        bounds, failures = self.trips.bounds, self.builder.failures
        earlier_loops, earlier_failures = len(bounds), len(failures)
        while True:
            del bounds[earlier_loops:], failures[earlier_failures:]
            loop = Loop(self.builder, entry, carried)

            def leave(target: int, path: Path, loop: Loop = loop) -> None:
                loop.go_round(path) if target == start else loop.leave(target, path)

            self._run_region(start, end, loop.start.under(loop.mask), leave, True)
            self.trips.end_lap(loop)
            exits, entry = loop.close(), loop.entry
            if not loop.stale:
                break
        self.trips.note(loop)
        for target, path in exits:
            go(target, path)

    def _run_step(self, index: int, path: Path, go: Edge) -> None:
        step = self.code.steps[index]
        self.line = step.line
        if step.name == "RETURN_VALUE":
            self._return(path, go)
        elif step.name == "YIELD_VALUE":
            self._yield(index + 1, path, go)
        elif is_jump(step):
            self._jump(step, index + 1, path, go)
        else:
            self.machine.run(step, index, path)
            go(index + 1, path)

    def _return(self, path: Path, go: Edge) -> None:
        result = path.names[TOTAL] if self.folding else path.stack[-1]
        go(len(self.code.steps), Path(path.mask, path.names, [result]))

    def _yield(self, following: int, path: Path, go: Edge) -> None:
        assert self.folding
        combine, until, _ = self.folding
        total = self.machine.call(combine, (path.names[TOTAL], path.stack[-1]), {}, path.mask)
        path.names[TOTAL], path.stack[-1] = total, None
        sides = (None, path) if until is None else self._branch(path, total)
        stops, goes_on = sides[::-1] if until is False else sides
        if stops:
            self._return(stops, go)
        if goes_on:
            go(following, goes_on)

    def _branch(self, path: Path, condition: Any) -> tuple[Path | None, Path | None]:
        """The elements for which it is true, and the others."""
        holds = truth(self.builder, condition)
        if isinstance(holds, bool):
            return (path, None) if holds else (None, path)
        true, false = (path.mask.split(self.builder, holds, wanted) for wanted in (True, False))
        return path.under(true), path.under(false)

    def _jump(self, step: Step, following: int, path: Path, go: Edge) -> None:
        jumps: Path | None = path
        stays: Path | None = None
        if step.name == "FOR_ITER":
            # A loop whose body always leaves it has no jump back.
            path.stack[-1] = self._iterator(following - 1, path)
            stays, jumps = self._next_item(path)
        elif step.name != "JUMP":
            tested = path.stack[-1] if step.name.endswith("OR_POP") else path.stack.pop()
            jumps, stays = self._branch(path, is_none(tested) if "NONE" in step.name else tested)
            if isinstance(tested, Maybe) and (known := stays if "NONE" in step.name else jumps):
                known.names |= {name: tested.value for name, x in path.names.items() if x is tested}
            if "FALSE" in step.name or "NOT_NONE" in step.name:
                jumps, stays = stays, jumps
            if stays and step.name.endswith("OR_POP"):
                stays.stack.pop()
        # A path that leaves a loop goes first, so that the compiler knows who is left.
        edges = [(step.argument, jumps), (following, stays)]
        for target, taken in sorted(edges, key=lambda edge: edge[0] < following):
            if taken:
                go(target, taken)

    def _next_item(self, path: Path) -> tuple[Path | None, Path | None]:
        operate, iterator = functools.partial(operations.operate, self.builder), path.stack[-1]
        if isinstance(iterator, _Items):
            goes_on, ends = self._branch(path, len(iterator.left) > 0)
            if goes_on:
                goes_on.stack[-1:] = _Items(iterator.left[1:]), iterator.left[0]
        else:
            at, stop, step = iterator
            if isinstance(step, Value):
                more = operate(
                    ">",
                    operate("*", operate("-", stop, at), call(self.builder, np.sign, step)),
                    0,
                )
            else:
                more = operate("<" if step > 0 else ">", at, stop)
            goes_on, ends = self._branch(path, more)
            if goes_on:
                goes_on.stack[-1:] = Range(operate("+", at, step), stop, step), at
        if ends and FOR_DROPS_ITERATOR:
            ends.stack.pop()
        return goes_on, ends


class TranslationError(TypeError):
    def __init__(self, function: FunctionType, line: int, reason: str) -> None:
        file = function.__code__.co_filename
        text = linecache.getline(file, line, function.__globals__).strip()
        super().__init__(
            f"vectorize cannot translate {function.__qualname__}: {reason}\n"
            f'  File "{file}", line {line}' + (f"\n    {text}" if text else "")
        )
