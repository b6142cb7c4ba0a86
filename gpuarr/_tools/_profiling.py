"""Where the time went: a table of kernels, library calls, transfers and compiles."""

from typing import Any, NamedTuple, Self

import numpy as np

from gpuarr import _core
from gpuarr._tools._tables import Row, bytes_text, html_table, seconds_text, text_table

__all__ = ["profile"]

_HEADING = ("kind", "name", "device", "shape", "dtype", "calls", "time", "bytes", "GB/s")
_SIDES = "<<<<<>>>>"
_MOST_ROWS, _LONGEST_NAME = 30, 60


class Record(NamedTuple):
    """One piece of work, or the sum of several that are alike."""

    kind: str
    name: str
    device: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    nbytes: int
    seconds: float
    calls: int = 1
    interpreted: bool = False


class profile:
    """Time the work of a `with` block, in all threads and on all devices.

    >>> with profile() as p:
    ...     float(sum(exp(x)))
    >>> print(p)

    Both ends of the block call synchronize(), so the table holds the block's work and no other.
    Afterwards `records` lists that work in order, as named tuples: `kind` ("kernel", "library",
    "upload", "download" or "compile"), `name`, `device`, `shape`, `dtype`, `nbytes` read and
    written, `seconds`, `calls`, and whether a kernel's program was `interpreted`.
    """

    def __init__(self) -> None:
        self.records: list[Record] = []
        self._first: int | None = None

    def __enter__(self) -> Self:
        if self._first is not None:
            raise RuntimeError("this profile is already open: call profile() for another")
        _core.synchronize()
        self._first = _core.open_profile()
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        try:
            if kind is None:
                _core.synchronize()
        finally:
            first, self._first = self._first, None
            self.records += [Record(*entry) for entry in _core.close_profile(first)]

    def totals(self) -> list[Record]:
        """The records, with those that differ only in time summed; the slowest first."""
        groups: dict[tuple[Any, ...], list[Record]] = {}
        for record in self.records:
            groups.setdefault((*record[:5], record.interpreted), []).append(record)
        totals = (_summed(group) for group in groups.values())
        return sorted(totals, key=lambda total: -total.seconds)

    def _rows(self) -> list[Row]:
        totals = self.totals()
        rows = [_HEADING, *map(_row, totals[:_MOST_ROWS])]
        if rest := totals[_MOST_ROWS:]:
            rows.append(_summary_row(f"{len(rest)} more rows, in totals()", rest))
        return [*rows, _summary_row("all", totals)]

    def __repr__(self) -> str:
        if self._first is not None:
            return "<an open profile: its table is ready after the with block>"
        return text_table(self._rows(), _SIDES)

    def _repr_html_(self) -> str | None:
        return html_table(self._rows(), _SIDES) if self._first is None else None


def _summed(group: list[Record]) -> Record:
    return group[0]._replace(
        nbytes=sum(record.nbytes for record in group),
        seconds=sum(record.seconds for record in group),
        calls=len(group),
    )


def _row(total: Record) -> Row:
    name, nbytes, seconds = total.name, total.nbytes, total.seconds
    return (
        "interpreted" if total.interpreted else total.kind,
        name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "...",
        total.device,
        str(total.shape),
        str(total.dtype),
        str(total.calls),
        seconds_text(seconds),
        bytes_text(nbytes) if nbytes else "",
        f"{nbytes / seconds / 1e9:.1f}" if nbytes and seconds else "",
    )


def _summary_row(name: str, totals: list[Record]) -> Row:
    calls, seconds = sum(t.calls for t in totals), sum(t.seconds for t in totals)
    return ("", name, "", "", "", str(calls), seconds_text(seconds), "", "")
