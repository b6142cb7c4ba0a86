"""A function, translated for one set of argument types and constants."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._vectorize._paths import Mask
from gpuarr._vectorize._routine import BOOL, Refusal, Register
from gpuarr._vectorize._snapshots import frozen
from gpuarr._vectorize._translation import Translation
from gpuarr._vectorize._values import (
    Value,
    dtype_of,
    is_number,
    probes_of,
    python_kind,
    register_of,
    usable,
)

# Work is left pending only if it must end soon, since Ctrl-C cannot stop it then.
_MOST_PENDING_TRIPS, _MOST_PENDING_WORK = 2**22, 2**38

# Makes the function's arguments, positional and by keyword, from one thing for each operand.
Arranger = Callable[[Sequence[Any]], tuple[tuple[Any, ...], dict[str, Any]]]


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
            result = usable(
                translation.call(function, *arrange(parameters), Mask(builder.scalar(True, BOOL)))
            )
            self.gives_tuple = isinstance(result, tuple)
            self.results = tuple(map(usable, result)) if self.gives_tuple else (result,)
            if not all(map(is_number, self.results)):
                raise Refusal("it must return a number or a tuple of numbers, on every path")
        except Refusal as refusal:
            raise self._error(refusal) from None
        self._routines: dict[tuple[int, np.dtype[Any]], object] = {}

    def _error(self, refusal: Refusal) -> TypeError:
        return TypeError(f"vectorize cannot translate {self.name}: {refusal}")

    def is_current(self) -> bool:
        """Whether the globals, closures and attributes that it read still have those values."""
        return all(frozen(read()) == value for read, value in self._translation.reads)

    def certain_dtypes(self) -> list[np.dtype[Any]] | None:
        """The results' dtypes, unless they depend on the path that the first element takes."""
        options = [{dtype_of(kind(1)) for kind in probes_of(result)} for result in self.results]
        return (
            [dtypes.pop() for dtypes in options]
            if all(len(dtypes) == 1 for dtypes in options)
            else None
        )

    def ends_soon(self, operands: Sequence[Any], size: int) -> bool:
        def magnitude(term: Register) -> float:
            value = term.detail if term.op == "scalar" else operands[term.detail]
            return math.inf if isinstance(value, ndarray) else abs(complex(value))

        bounds = self._translation.trip_bounds
        trips = math.prod(
            math.inf if terms is None else 1 + sum(map(magnitude, terms)) for terms in bounds
        )
        return not bounds or (trips <= _MOST_PENDING_TRIPS and trips * size <= _MOST_PENDING_WORK)

    def compute(self, output: int, dtype: np.dtype[Any], operands: tuple[Any, ...]) -> ndarray:
        if (output, dtype) not in self._routines:
            builder, result = self._translation.builder, self.results[output]
            if dtype_of(result).kind == "c" and dtype.kind not in "cb":
                raise TypeError(f"{self.name} gives complex numbers, which {dtype} cannot hold")
            try:
                self._routines[output, dtype] = builder.finish(
                    builder.cast(register_of(builder, result), dtype)
                )
            except Refusal as refusal:
                raise self._error(refusal) from None
        return _core.call_routine(self._routines[output, dtype], operands, self.heeds_interrupt)
