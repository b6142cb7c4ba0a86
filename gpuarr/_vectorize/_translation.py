"""Builds a function's routine, by inlining each call in the way that suits what it calls."""

import contextlib
import functools
import inspect
import itertools
import operator
from collections.abc import Callable
from dataclasses import replace
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._vectorize import _library_calls as library
from gpuarr._vectorize import _numpy_stand_ins, _python_stand_ins  # noqa: F401
from gpuarr._vectorize._control_flow import TOTAL, Call, Folding
from gpuarr._vectorize._operations import negation, operate
from gpuarr._vectorize._paths import Mask, Path
from gpuarr._vectorize._routine import Builder, Refusal
from gpuarr._vectorize._snapshots import frozen
from gpuarr._vectorize._stack_machine import Closure, Generator, StackMachine
from gpuarr._vectorize._stand_ins import Primitive, fold, stand_in_for
from gpuarr._vectorize._trip_counts import Trips
from gpuarr._vectorize._values import (
    Method,
    Range,
    Value,
    dtype_of,
    is_constant,
    is_number,
    present,
    probe_samples,
    python_kind,
    truth,
)

_DEEPEST_RECURSION = 20
_TYPE_TESTS = (
    isinstance,
    type,
    callable,
    hasattr,
    np.isscalar,
    np.ndim,
    np.iscomplexobj,
    np.isrealobj,
)
# These look at no item's value.
_ARRANGERS = (
    zip,
    enumerate,
    reversed,
    itertools.product,
    itertools.combinations,
    itertools.pairwise,
)
# Of constants, these would give iterators, which can be used only once and may never end.
_LAZY = (map, itertools.count)


def _is_one_of(function: Any, functions: tuple[Any, ...]) -> bool:
    return any(function is other for other in functions)


class Translation:
    """What the calls within one routine share."""

    def __init__(self, interrupt_flag: int | None) -> None:
        self.builder = Builder()
        self.trips = Trips(self.builder, interrupt_flag)
        # What was read from outside the function, and how to read it again.
        self.reads: list[tuple[Callable[[], Any], Any]] = []
        # Whether the call by which NumPy finds the dtypes may take other branches than the rest.
        self.probe_strays = False
        self._open: list[CodeType] = []
        self._spent: list[Generator] = []

    def read(self, reader: Callable[[], Any]) -> Any:
        thing = reader()
        self.reads.append((reader, frozen(thing)))
        if isinstance(thing, _core.ndarray):
            raise Refusal("pass this device array as an argument, or download a number from it")
        return thing[()] if isinstance(thing, np.ndarray) and thing.ndim == 0 else thing

    def call(
        self, function: Any, args: tuple[Any, ...], keywords: dict[str, Any], mask: Mask
    ) -> Any:
        if isinstance(function, Primitive):
            return function.translate(self.builder, *(present(self.builder, x) for x in args))
        if isinstance(function, Closure):
            return self._inline(function.function, function.maker, args, keywords, mask)
        if isinstance(function, Method):
            return self.call(function.function, (function.owner, *args), keywords, mask)
        if function is fold and isinstance(args[1], Generator):
            return self._fold(mask, *args)
        if hasattr(function, "pyfunc"):
            result = self.call(function.pyfunc, args, keywords, mask)
            otypes = getattr(function, "otypes", None)
            return library.with_dtypes(self.builder, result, otypes) if otypes else result
        if isinstance(function, functools._lru_cache_wrapper):
            # A memoised function gives what the plain one does.
            function = function.__wrapped__
        if isinstance(function, functools.partial):
            first, named = self.read(lambda: (function.args, function.keywords))
            return self.call(function.func, (*first, *args), named | keywords, mask)
        if isinstance(function, MethodType) and not stand_in_for(function):
            return self.call(function.__func__, (function.__self__, *args), keywords, mask)
        if library.is_library_function(function):
            return self._call_library(function, args, keywords, mask)
        if isinstance(function, FunctionType):
            # A default may be a list that changes, and a notebook's reload replaces the code.
            self.read(lambda: (function.__code__, function.__defaults__, function.__kwdefaults__))
            return self._inline(function, None, args, keywords, mask)
        if not isinstance(getattr(type(function), "__call__", None), FunctionType):  # noqa: B004
            raise Refusal(f"{function!r} is not a Python function")
        return self.call(function.__call__, args, keywords, mask)

    def _inline(
        self,
        function: Any,
        maker: StackMachine | None,
        args: tuple[Any, ...],
        keywords: dict[str, Any],
        mask: Mask,
    ) -> Any:
        code = function.__code__
        if self._open.count(code) >= _DEEPEST_RECURSION:
            raise Refusal("a kernel cannot recurse, but to a small constant depth. Write a loop")
        bound = inspect.signature(function, follow_wrapped=False).bind(*args, **keywords)
        bound.apply_defaults()
        # inspect renames the argument of a comprehension.
        arguments = {".0": args[0]} if ".0" in code.co_varnames[:1] else dict(bound.arguments)
        machine = StackMachine(function, maker, self.builder, self.read, self.call)
        if code.co_flags & inspect.CO_GENERATOR:
            return Generator(self.builder.block, machine, arguments)
        self._open.append(code)
        result = Call(machine, self.trips).run(Path(mask, arguments, []))
        self._open.pop()
        return result

    def _fold(
        self, mask: Mask, combine: Any, items: Generator, total: Any, until: bool | None = None
    ) -> Any:
        if items in self._spent or items.block is not self.builder.block:
            raise Refusal("a generator is used once, where it is made. Write a list")
        self._spent.append(items)
        call = Call(items.machine, self.trips, Folding(combine, until, lengthens=total == ()))
        return call.run(Path(mask, items.arguments | {TOTAL: total}, []))

    def _call_library(
        self, function: Any, args: tuple[Any, ...], keywords: dict[str, Any], mask: Mask
    ) -> Any:
        builder, varies = self.builder, not is_constant((*args, *keywords.values()))
        if _is_one_of(function, _ARRANGERS):
            return self._arranged(function, args, keywords, mask)
        if (varies or _is_one_of(function, _LAZY)) and (stand_in := stand_in_for(function)):
            return _typed_like(
                function, self._inline(stand_in, None, args, keywords, mask), args, keywords
            )
        if varies and _is_one_of(function, _TYPE_TESTS):
            return self._test_type(function, *args)
        if varies and function is range:
            start, stop, step = {1: (0, *args, 1), 2: (*args, 1), 3: args}[len(args)]
            builder.fail_if(truth(builder, negation(builder, step)))
            return Range(*(library.call(builder, operator.index, x) for x in (start, stop, step)))
        if isinstance(function, type) and hasattr(function, "_make"):
            return function(*args, **keywords)
        if varies and function is len and not isinstance(args[0], Range):
            return len(present(builder, *args))
        if varies and function is dict.get and not is_constant(args[1]):
            return self._inline(_get, None, args, keywords, mask)
        return library.call(builder, function, *args, **keywords)

    def _arranged(
        self, function: Any, args: tuple[Any, ...], keywords: dict[str, Any], mask: Mask
    ) -> Any:
        if function is reversed and isinstance(args[0], range):
            return args[0][::-1]
        if function is reversed and isinstance(args[0], Range) and args[0].step == 1:
            start, stop = (operate(self.builder, "-", end, 1) for end in args[0][1::-1])
            return Range(start, stop, -1)
        if any(isinstance(x, Range) for x in args):
            raise Refusal(f"{function.__name__} takes sequences of one length for all elements")
        sequences = (
            self.call(tuple, (x,), {}, mask) if isinstance(x, Generator) else x for x in args
        )
        return tuple(function(*sequences, **keywords))

    def _test_type(self, test: Any, thing: Any, *others: Any) -> Any:
        if not isinstance(thing, Value):
            if isinstance(thing, Closure) and test is callable:
                return True
            raise Refusal(f"{test.__name__} takes a number or a constant here")
        answer = test(thing.kind(1), *others)
        if any(test(kind(1), *others) != answer for kind in thing.probes):
            self.probe_strays = True
            kinds = {python_kind(dtype_of(kind(1))) for kind in thing.probes | {thing.kind}}
            if len({test(kind(1), *others) for kind in kinds}) > 1:
                raise Refusal("this number's type differs between elements")
        return answer


def _get(table: Any, key: Any, default: Any = None) -> Any:
    return table[key] if key in table else default  # noqa: SIM401


def _typed_like(function: Any, result: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """A stand-in's result, with the probes that the library's own function gives."""
    if not (
        isinstance(result, Value)
        and library.package_of(function) in ("math", "numpy", "scipy")
        and all(is_number(x) or is_constant(x) for x in args)
        and is_constant((*keywords.values(),))
    ):
        return result
    probes = set()
    for samples in probe_samples(args):
        with np.errstate(all="ignore"), contextlib.suppress(TypeError, ValueError, OverflowError):
            probe = function(*samples, **keywords)
            probes.add(probe.dtype.type if isinstance(probe, np.ndarray) else type(probe))
    return replace(result, probes=frozenset(probes))
