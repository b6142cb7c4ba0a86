"""Sets of integers that lie close together, as tables with an entry for each integer."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gpuarr._array._creation import zeros
from gpuarr._array._lookup import fetch_from_vector
from gpuarr._core import ndarray
from gpuarr._indexing._nonzero import flatnonzero
from gpuarr._indexing._scattering import scatter_into
from gpuarr._math._scanning import cumsum
from gpuarr._math._ufuncs import minimum
from gpuarr._sorting._ranks import Span, span_of, word_for


class Table(NamedTuple):
    """A flag for each integer of the span. One more, which is never set, stands for all others."""

    span: Span
    flags: ndarray

    def members(self) -> ndarray:
        """Sorted. Waits."""
        return self.span.elements(flatnonzero(self.flags))

    def holds(self, x: ndarray) -> ndarray:
        return fetch_from_vector(self.flags, _entries(self.span, x))

    def places(self, x: ndarray) -> ndarray:
        """Where each element is among the members."""
        up_to = cumsum(self.flags, dtype=word_for(self.span.bits + 1))
        return fetch_from_vector(up_to, _entries(self.span, x)).astype(np.int64) - 1


def _entries(span: Span, x: ndarray) -> ndarray:
    return minimum(span.offsets(x).astype(np.uint64), span.length).astype(np.int64)


def table_of(x: ndarray, most_entries: int) -> Table | None:
    """None if the integers lie too far apart. May wait."""
    span = span_of(x)
    if span.length > most_entries:
        return None
    flags = zeros(span.length + 1, bool, device=x.device)
    scatter_into(flags, _entries(span, x), True)
    return Table(span, flags)
