"""A function, translated for one set of argument types and constants."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._vectorize._library_calls import exceeds
from gpuarr._vectorize._operations import check_digits
from gpuarr._vectorize._paths import Mask
from gpuarr._vectorize._routine import Refusal, Register
from gpuarr._vectorize._snapshots import frozen
from gpuarr._vectorize._translation import Translation
from gpuarr._vectorize._values import (
    Maybe,
    Value,
    Vector,
    as_value,
    dtype_of,
    is_number,
    present,
    probes_of,
    python_kind,
    select,
    usable,
    value_of,
)

# Work is left pending only if it must end soon, since Ctrl-C cannot stop it then.
_MOST_PENDING_TRIPS, _MOST_PENDING_WORK = 2**22, 2**38

# Makes the function's arguments, positional and by keyword, from one thing for each operand.
Arranger = Callable[[Sequence[Any]], tuple[tuple[Any, ...], dict[str, Any]]]


class Routines(NamedTuple):
    results: list[object]
    # Whether Python would raise, unless it never could.
    failed: object | None


def _mark_for(dtype: np.dtype[Any]) -> Any:
    """An unlikely first result, which failed elements give. It saves a second pass to find none."""
    if dtype.kind in "fc":
        return dtype.type(np.nan)
    return np.uint8(2) if dtype.kind == "b" else dtype.type(np.iinfo(dtype).max)


class Specialisation:
    def __init__(
        self,
        function: Any,
        arrange: Arranger,
        dtypes: Sequence[np.dtype[Any]],
        heeds_interrupt: bool,
    ) -> None:
        self.name, self.heeds_interrupt = (
            getattr(function, "__qualname__", repr(function)),
            heeds_interrupt,
        )
        self._translation = translation = Translation(len(dtypes) if heeds_interrupt else None)
        builder = translation.builder
        parameters = []
        for number, dtype in enumerate(dtypes):
            kind = python_kind(dtype)
            parameters.append(
                Value(builder.parameter(number, np.dtype(kind)), kind, frozenset({dtype.type}))
            )
        try:
            result = usable(translation.call(function, *arrange(parameters), Mask(builder.active)))
            if isinstance(value_of(result), tuple):
                result = present(builder, result)
            self.gives_tuple = isinstance(result, tuple) and not isinstance(result, Vector)
            self.results = result if self.gives_tuple else (result,)
            if not all(is_number(usable(value_of(x))) for x in self.results):
                raise Refusal("it must return a number or a tuple of numbers, on every path")
        except Refusal as refusal:
            raise self._error(refusal) from None
        self._routines: dict[tuple[np.dtype[Any], ...], Routines] = {}

    def _error(self, refusal: Refusal) -> TypeError:
        return TypeError(f"vectorize cannot translate {self.name}: {refusal}")

    def is_current(self) -> bool:
        """Whether the globals, closures and attributes that it read still have those values."""
        return all(frozen(read()) == value for read, value in self._translation.reads)

    def certain_dtypes(self) -> list[np.dtype[Any]] | None:
        """The results' dtypes, unless they depend on the path that the first element takes."""
        options = [
            {dtype_of(kind(1)) for kind in probes_of(value_of(result))} for result in self.results
        ]
        for result, dtypes in zip(self.results, options, strict=True):
            # None is stored as NaN, which needs floats.
            if isinstance(result, Maybe) and any(dtype.kind not in "fc" for dtype in dtypes):
                return None
        if self._translation.probe_strays or any(len(dtypes) != 1 for dtypes in options):
            return None
        return [dtypes.pop() for dtypes in options]

    def ends_soon(self, operands: Sequence[Any], size: int) -> bool:
        def magnitude(term: Register) -> float:
            value = term.detail if term.op == "scalar" else operands[term.detail]
            return math.inf if isinstance(value, ndarray) else abs(complex(value))

        bounds = self._translation.trips.bounds
        trips = math.prod(
            math.inf if terms is None else 1 + sum(map(magnitude, terms)) for terms in bounds
        )
        return not bounds or (trips <= _MOST_PENDING_TRIPS and trips * size <= _MOST_PENDING_WORK)

    def _stored(self, result: Any, dtype: np.dtype[Any]) -> Register:
        """The result in the dtype. Where NumPy could not store it, that is a failure."""
        builder = self._translation.builder
        if dtype_of(value_of(result)).kind == "c" and dtype.kind not in "cb":
            raise TypeError(f"{self.name} gives complex numbers, which {dtype} cannot hold")
        if isinstance(result, Maybe) and dtype.kind not in "iu":
            result = select(builder, result.missing, dtype.kind != "b" and np.nan, result.value)
        result = present(builder, result)
        value = result if isinstance(result, Value) else as_value(builder, result)
        if dtype.kind in "iu":
            builder.fail_if(exceeds(builder, value, dtype))
            check_digits(builder, value)
        return builder.cast(value.register, dtype)

    def _finished(self, dtypes: Sequence[np.dtype[Any]]) -> Routines:
        builder = self._translation.builder
        earlier = builder.failures.copy()
        registers = [*map(self._stored, self.results, dtypes)]
        failures, builder.failures = builder.failures, earlier
        if not failures:
            return Routines([*map(builder.finish, registers)], None)
        failed, mark = builder.either(failures), _mark_for(dtypes[0])
        registers[0] = builder.apply(
            "where", mark.dtype, failed, builder.scalar(mark, mark.dtype), registers[0]
        )
        return Routines([*map(builder.finish, registers)], builder.finish(failed))

    def compute(
        self, dtypes: Sequence[np.dtype[Any]], operands: tuple[Any, ...]
    ) -> tuple[list[ndarray], ndarray | None]:
        """The results, and if an element may have failed, a mask of those that did."""
        key = tuple(dtypes)
        if key not in self._routines:
            try:
                self._routines[key] = self._finished(dtypes)
            except Refusal as refusal:
                raise self._error(refusal) from None
        routines = self._routines[key]

        def run(routine: object) -> ndarray:
            return _core.call_routine(routine, operands, self.heeds_interrupt)

        first, failed = run(routines.results[0]), None
        if routines.failed is not None:
            _core.evaluate(first)
            mark = _mark_for(dtypes[0])
            if (first == mark if mark == mark else first != first).any():
                failed = run(routines.failed)
            first = first.astype(dtypes[0], copy=False)
        return [first, *map(run, routines.results[1:])], failed
