"""`python -m gpuarr --profile`: what each line of the user's own code cost.

A trace function ends one profile and begins the next whenever the main thread moves to another of
the user's lines. So a line is charged for the libraries that it calls, for other threads' work
meanwhile, and for the pending work that it launches. Nothing is launched early, so fusion stays.
"""

import functools
import linecache
import os
import sys
import sysconfig
from collections import defaultdict
from types import FrameType
from typing import Any, Self

from gpuarr import _core
from gpuarr._runtime._callers import is_installed, module_of
from gpuarr._tools._profiling import Record
from gpuarr._tools._tables import Row, seconds_text, text_table

_HEADING = ("device time", "launches", "waits", "transfers", "elements", "line", "source")
_SIDES = ">>>>><<"
_MOST_ROWS, _LONGEST_SOURCE = 20, 60

Line = tuple[str, int]


@functools.cache
def _is_users(filename: str, module: str) -> bool:
    package = module.partition(".")[0]
    if package == "__main__":
        return not filename.startswith(os.path.dirname(_core.__file__))
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib")]
    return not (
        package == "gpuarr" or filename.startswith(("<", *libraries)) or is_installed(package)
    )


def _users_line(frame: FrameType | None) -> Line | None:
    """The innermost line of the user's, from this frame outwards."""
    while frame and not _is_users(frame.f_code.co_filename, module_of(frame)):
        frame = frame.f_back
    return (frame.f_code.co_filename, frame.f_lineno) if frame else None


def _counts() -> list[int]:
    counters = _core.counters()
    transfers = counters["uploads"] + counters["downloads"]
    return [counters["launches"], counters["waits"], transfers, counters["element_accesses"]]


class LineProfile:
    """A context manager. Its text is the table of the costliest lines."""

    def __init__(self) -> None:
        # Seconds on the device, then what _counts() lists.
        self._costs: defaultdict[Line | None, list[float]] = defaultdict(lambda: [0] * 5)
        self._line: Line | None = None

    def __enter__(self) -> Self:
        self._before, self._first = _counts(), _core.open_profile()
        sys.settrace(self._on_call)
        return self

    def __exit__(self, *exception: object) -> None:
        sys.settrace(None)
        self._charge()

    def _charge(self) -> None:
        records = [Record(*entry) for entry in _core.close_profile(self._first)]
        before, self._before = self._before, _counts()
        if records or before != self._before:
            seconds = sum(record.seconds for record in records if record.kind != "compile")
            # The program may have called reset_counters().
            counts = [max(now - then, 0) for now, then in zip(self._before, before, strict=True)]
            for column, cost in enumerate([seconds, *counts]):
                self._costs[self._line][column] += cost

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        return self._on_step if _is_users(frame.f_code.co_filename, module_of(frame)) else None

    def _on_step(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._charge()
        self._first = _core.open_profile()
        self._line = _users_line(frame.f_back if event == "return" else frame)
        return self._on_step

    def __str__(self) -> str:
        ranked = sorted(self._costs.items(), key=lambda item: item[1], reverse=True)
        rows = [_row(costs, *_described(line)) for line, costs in ranked[:_MOST_ROWS]]
        totals = [sum(costs[column] for _, costs in ranked) for column in range(5)]
        return text_table([_HEADING, *rows, _row(totals, "all", "")], _SIDES)


def _described(line: Line | None) -> tuple[str, str]:
    if line is None:
        return "elsewhere", ""
    return f"{os.path.relpath(line[0])}:{line[1]}", linecache.getline(*line).strip()


def _row(costs: list[float], place: str, source: str) -> Row:
    return (seconds_text(costs[0]), *map(str, costs[1:]), place, source[:_LONGEST_SOURCE])
