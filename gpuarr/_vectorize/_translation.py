"""Runs a function's bytecode on Values, down every branch, and so builds its routine."""

import functools
import inspect
import linecache
from collections import defaultdict
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._vectorize import _operations as operations
from gpuarr._vectorize._bytecode import FOR_DROPS_ITERATOR, Step, bytecode_of, is_jump
from gpuarr._vectorize._loops import Carried, Loop
from gpuarr._vectorize._paths import Mask, Path, join
from gpuarr._vectorize._routine import INT, Builder, Refusal, Register
from gpuarr._vectorize._snapshots import frozen
from gpuarr._vectorize._stack_machine import Items, Range, StackMachine
from gpuarr._vectorize._trip_counts import trip_bound
from gpuarr._vectorize._values import Value, dtype_of, is_constant, is_number, truth, usable


class Translation:
    """What the calls within one routine share."""

    def __init__(self, interrupt_flag: int | None) -> None:
        """With the number of a parameter that is the flag's address, loops end on Ctrl-C."""
        self.builder = Builder()
        # What was read from outside the function, and how to read it again.
        self.reads: list[tuple[Callable[[], Any], Any]] = []
        # See trip_bound.
        self.trip_bounds: list[list[Register] | None] = []
        self._open: list[FunctionType] = []
        self._flag = None if interrupt_flag is None else self.builder.parameter(interrupt_flag, INT)
        self._ticks = self.builder.variable(self.builder.scalar(1, INT), INT)

    def read(self, reader: Callable[[], Any]) -> Any:
        thing = reader()
        self.reads.append((reader, frozen(thing)))
        if isinstance(thing, _core.ndarray):
            raise Refusal("pass this device array as an argument, or download a number from it")
        return thing[()] if isinstance(thing, np.ndarray) and thing.ndim == 0 else thing

    def heed_interrupt(self, loop: Loop) -> None:
        """The count stands still once the flag is seen, so that the outer loops see it too."""
        if self._flag:
            builder = self.builder
            loop.stop(builder.apply("interrupted", INT, self._flag, self._ticks))
            later = builder.apply("add", INT, self._ticks, builder.scalar(1, INT))
            builder.assign(self._ticks, later, loop.running)

    def call(
        self, function: Any, args: tuple[Any, ...], keywords: dict[str, Any], mask: Mask
    ) -> Any:
        if hasattr(function, "pyfunc"):
            result = self.call(function.pyfunc, args, keywords, mask)
            otypes = getattr(function, "otypes", None)
            return operations.with_dtypes(self.builder, result, otypes) if otypes else result
        if isinstance(function, functools._lru_cache_wrapper):
            # A memoised function gives what the plain one does.
            function = function.__wrapped__
        if isinstance(function, functools.partial):
            first, named = self.read(lambda: (function.args, function.keywords))
            return self.call(function.func, (*first, *args), named | keywords, mask)
        if function is range and not is_constant(args):
            if any(dtype_of(x).kind not in "biu" for x in args):
                raise Refusal("range takes integers. Use int() on a number that may be a float")
            return Range(*{1: (0, *args, 1), 2: (*args, 1), 3: args}[len(args)])
        if operations.is_library_function(function):
            if keywords:
                raise Refusal("give this function its arguments by position")
            return operations.call(self.builder, function, *args)
        if isinstance(function, MethodType):
            return self.call(function.__func__, (function.__self__, *args), keywords, mask)
        if not isinstance(function, FunctionType):
            if not isinstance(getattr(type(function), "__call__", None), FunctionType):  # noqa: B004
                raise Refusal(f"{function!r} is not a Python function")
            return self.call(function.__call__, args, keywords, mask)
        if function in self._open:
            raise Refusal("a kernel cannot recurse. Write a loop")
        # A default may be a list that changes, and a notebook's reload replaces the code.
        self.read(lambda: (function.__code__, function.__defaults__, function.__kwdefaults__))
        bound = inspect.signature(function, follow_wrapped=False).bind(*args, **keywords)
        bound.apply_defaults()
        self._open.append(function)
        result = _Call(self, function).run(Path(mask, dict(bound.arguments), []))
        self._open.pop()
        return result


Edge = Callable[[int, Path], None]


class _Call:
    """One call of a Python function, which is inlined."""

    def __init__(self, translation: Translation, function: FunctionType) -> None:
        self.translation, self.builder, self.function = translation, translation.builder, function
        self.code = bytecode_of(function.__code__)
        self.machine = StackMachine(function, self.builder, translation.read, translation.call)
        self.line = function.__code__.co_firstlineno

    def run(self, entry: Path) -> Any:
        ends: list[Path] = []
        try:
            if self.function.__code__.co_exceptiontable:
                raise Refusal("a kernel has no exceptions, so no try or with, and cannot yield")
            self._run_region(0, len(self.code.steps), entry, lambda _, path: ends.append(path))
        except (Refusal, TypeError) as error:
            if isinstance(error, TranslationError):
                raise
            raise TranslationError(self.function, self.line, str(error)) from None
        if not ends:
            return 0
        if any(is_number(path.stack[0]) and dtype_of(path.stack[0]).kind in "fc" for path in ends):
            # NumPy stores None as NaN.
            for path in ends:
                path.stack[0] = np.nan if path.stack[0] is None else path.stack[0]
        return join(self.builder, ends).stack[0]

    def _run_region(
        self, start: int, end: int, entry: Path, leave: Edge, is_body: bool = False
    ) -> None:
        """Takes the steps in order, each for the join of the paths that reach it."""
        waiting: defaultdict[int, list[Path]] = defaultdict(list, {start: [entry]})

        def go(target: int, path: Path) -> None:
            path.names = {n: x for n, x in path.names.items() if n in self.code.live[target]}
            if start < target < end:
                waiting[target].append(path)
            else:
                leave(target, path)

        for index in range(start, end):
            if index not in waiting:
                continue
            path = join(self.builder, waiting.pop(index))
            if index in self.code.loops and not (is_body and index == start):
                self._run_loop(index, path, go)
            else:
                self._run_step(index, path, go)

    def _run_loop(self, start: int, entry: Path, go: Edge) -> None:
        end, carried = self.code.loops[start], Carried()
        if self.code.steps[start].name == "FOR_ITER" and isinstance(entry.stack[-1], Items):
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
        bounds = self.translation.trip_bounds
        earlier_loops = len(bounds)
        while True:
            del bounds[earlier_loops:]
            loop = Loop(self.builder, entry, carried)

            def leave(target: int, path: Path, loop: Loop = loop) -> None:
                loop.go_round(path) if target == start else loop.leave(target, path)

            self._run_region(start, end, loop.start.under(loop.mask), leave, True)
            self.translation.heed_interrupt(loop)
            exits = loop.close()
            if not loop.stale:
                break
        bounds.append(trip_bound(loop.laps))
        for target, path in exits:
            go(target, path)

    def _run_step(self, index: int, path: Path, go: Edge) -> None:
        step = self.code.steps[index]
        self.line = step.line
        if step.name == "RETURN_VALUE":
            go(len(self.code.steps), Path(path.mask, {}, path.stack[-1:]))
        elif is_jump(step):
            self._jump(step, index + 1, path, go)
        else:
            self.machine.run(step, index, path)
            go(index + 1, path)

    def _branch(self, path: Path, condition: Any) -> tuple[Path | None, Path | None]:
        """The elements for which it is true, and the others."""
        holds = truth(self.builder, usable(condition))
        if isinstance(holds, bool):
            return (path, None) if holds else (None, path)
        true, false = (path.mask.split(self.builder, holds, wanted) for wanted in (True, False))
        return path.under(true), path.under(false)

    def _jump(self, step: Step, following: int, path: Path, go: Edge) -> None:
        jumps: Path | None = path
        stays: Path | None = None
        if step.name == "FOR_ITER":
            stays, jumps = self._next_item(path)
        elif step.name != "JUMP":
            tested = path.stack[-1] if step.name.endswith("OR_POP") else path.stack.pop()
            jumps, stays = self._branch(
                path, usable(tested) is None if "NONE" in step.name else tested
            )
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
        if isinstance(iterator, Items):
            goes_on, ends = self._branch(path, len(iterator.left) > 0)
            if goes_on:
                goes_on.stack[-1:] = Items(iterator.left[1:]), iterator.left[0]
        else:
            at, stop, step = iterator
            if isinstance(step, Value):
                more = operate(
                    ">",
                    operate(
                        "*", operate("-", stop, at), operations.call(self.builder, np.sign, step)
                    ),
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
