"""A multifrontal LU factorisation, as stacks of dense ones.

The fronts of one depth of the dissection are independent. Those of like size are padded to one
shape, and cuBLAS and cuSOLVER take them as a stack. What elimination leaves of a front is added to
its parent. Rows are exchanged only among a front's pivots, and a pivot that is still tiny is
replaced, so the factors are those of a nearby matrix, and the caller must refine its solutions.
"""

from typing import Any, NamedTuple

import numpy as np

from gpuarr._array._creation import zeros
from gpuarr._array._joining import concatenate
from gpuarr._array._lookup import fetch
from gpuarr._array._transfer import to_device
from gpuarr._core import evaluate, ndarray, positions, where
from gpuarr._indexing._scattering import scatter_into
from gpuarr._math._ufuncs import add
from gpuarr.linalg import _lapack
from gpuarr.linalg._solve import identity_for
from gpuarr.linalg._stacks import main_diagonal
from gpuarr.sparse._pattern import Pattern, gather
from gpuarr.sparse.linalg._dissection import Depth, Indices, Members, dissect, graph_of

# For a matrix whose rows and columns have a largest element near 1.
_SMALLEST_PIVOT = 2.0**-26


class _Stack(NamedTuple):
    """Fronts of one shape. The vertex that pads them is one past the last."""

    start: int  # in its depth's buffer
    pivots: ndarray
    boundary: ndarray
    # Where the boundary's rows start in the parents' buffer, and its columns within those rows.
    parent_rows: ndarray
    parent_columns: ndarray


class _Level(NamedTuple):
    """A depth's stacks, the length of their buffer, and where the matrix's entries go in it."""

    stacks: list[_Stack]
    length: int
    entries: ndarray
    places: ndarray


class _Layout:
    """Where the fronts of a depth lie in one buffer, and where their vertices lie in them."""

    def __init__(self, depth: Depth, size: int) -> None:
        self.depth, self.size, count = depth, size, depth.parents.size
        pivots, others = (np.bincount(x.fronts, minlength=count) for x in depth[1:])
        kinds = 2 * np.frexp(pivots + others)[1] + (2 * pivots > others)
        self.groups = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]
        self.starts, self.sides, self.widths = np.empty((3, count), np.int64)
        self.length = 0
        for group in self.groups:
            width = self.widths[group] = pivots[group].max()
            side = self.sides[group] = width + others[group].max()
            self.starts[group] = self.length + np.arange(group.size) * side**2
            self.length += group.size * int(side) ** 2
        fronts, vertices = (np.concatenate(both) for both in zip(*depth[1:], strict=True))
        slots = [_ranks(depth.pivots), _ranks(depth.boundary) + self.widths[depth.boundary.fronts]]
        keys = fronts * size + vertices
        order = np.argsort(keys, kind="stable")
        self.keys, self.slots = keys[order], np.concatenate(slots)[order]

    def slots_of(self, fronts: Indices, vertices: Indices) -> Indices:
        """Padding, whose rows and columns are zero, may be added anywhere: it gets slot 0."""
        found = self.slots.take(
            np.searchsorted(self.keys, fronts * self.size + vertices), mode="clip"
        )
        return np.where(vertices < self.size, found, 0)

    def row_starts(self, fronts: Indices, slots: Indices) -> Indices:
        return self.starts[fronts] + slots * self.sides[fronts]

    def _table(self, members: Members, group: Indices) -> Indices:
        chosen = np.isin(members.fronts, group)
        ranks = _ranks(members)[chosen]
        table = np.full((group.size, ranks.max(initial=-1) + 1), self.size)
        table[np.searchsorted(group, members.fronts[chosen]), ranks] = members.vertices[chosen]
        return table

    def stack(self, group: Indices, above: "_Layout", device: Any) -> _Stack:
        pivots, boundary = (self._table(members, group) for members in self.depth[1:])
        parents = self.depth.parents[group, None].astype(np.int64)
        slots = above.slots_of(parents, boundary)
        tables = pivots, boundary, above.row_starts(parents, slots), slots
        return _Stack(int(self.starts[group[0]]), *(to_device(x, device) for x in tables))


def _ranks(members: Members) -> Indices:
    """Each vertex's place among those of its front."""
    counts = np.bincount(members.fronts)
    return np.arange(members.fronts.size) - np.repeat(np.cumsum(counts) - counts, counts)


def host_graph(pattern: Pattern) -> Any:
    """A compressed pattern's entries, as the edges of SciPy's graph."""
    return graph_of(np.diff(pattern.rows.to_host()), pattern.columns.to_host())


class Analysis:
    """All that follows from a canonical csr pattern. `levels` is empty if that is singular."""

    def __init__(self, pattern: Pattern) -> None:
        from scipy.sparse.csgraph import maximum_bipartite_matching

        graph, size, device = host_graph(pattern), pattern.shape[0], pattern.rows.device
        self.levels: list[_Level] = []
        # Column `partners[i]` is numbered i, which puts an entry on each place of the diagonal.
        # A symmetric pattern, as of a saddle point, would lose more by that than it gains.
        partners = np.arange(size)
        if not graph.diagonal().all() and (graph != graph.T).nnz:
            partners = maximum_bipartite_matching(graph, "column")
            if partners.min() < 0:
                return
        numbers = np.argsort(partners).astype(graph.indices.dtype)
        self.unknowns = to_device(numbers, device)
        degrees, columns = np.diff(graph.indptr), numbers[graph.indices]
        rows, graph = np.repeat(np.arange(size), degrees), graph_of(degrees, columns.copy())
        depths = list(dissect(graph + graph.T))

        # An entry belongs to the front that eliminates its row or its column, whichever goes first.
        depth_of, front_of = np.empty(size, np.uint8), np.empty(size, np.int64)
        for number, depth in enumerate(depths):
            depth_of[depth.pivots.vertices], front_of[depth.pivots.vertices] = (
                number,
                depth.pivots[0],
            )
        owners = np.where(depth_of[rows] > depth_of[columns], rows, columns)
        entry_depths, above = depth_of[owners], None
        for number, depth in enumerate(depths):
            layout, entries = _Layout(depth, size), np.flatnonzero(entry_depths == number)
            fronts = front_of[owners[entries]]
            row, column = (layout.slots_of(fronts, x[entries]) for x in (rows, columns))
            stacks = [layout.stack(group, above or layout, device) for group in layout.groups]
            tables = (
                to_device(x, device) for x in (entries, layout.row_starts(fronts, row) + column)
            )
            self.levels.insert(0, _Level(stacks, layout.length, *tables))
            above = layout


class _Factors(NamedTuple):
    """For fronts [[P, U], [L, S]], where P holds the pivots."""

    stack: _Stack
    inverse: ndarray  # of P
    upper: ndarray  # inverse @ U
    lower: ndarray  # L


def _eliminate(stack: _Stack, buffer: ndarray, size: int) -> tuple[_Factors, ndarray]:
    """The factors, and the Schur complements."""
    (count, width), rest = stack.pivots.shape, stack.boundary.shape[1]
    side = width + rest
    fronts = buffer[stack.start : stack.start + count * side**2].reshape(count, side, side)
    block = fronts[:, :width, :width]
    main_diagonal(block)[...] += stack.pivots == size
    lu, exchanges, _ = _lapack.getrf(block, buffer.dtype)
    if rest:
        diagonal = main_diagonal(lu)
        diagonal[...] = where(abs(diagonal) < _SMALLEST_PIVOT, _SMALLEST_PIVOT, diagonal)
    sides = concatenate([identity_for(block, buffer.dtype), fronts[:, :width, width:]], -1)
    solved = _lapack.getrs(lu, exchanges, sides, buffer.dtype)
    upper, lower = solved[..., width:], fronts[:, width:, :width].copy()
    evaluate(lower)
    return _Factors(stack, solved[..., :width], upper, lower), fronts[
        :, width:, width:
    ] - lower @ upper


class FrontalSolver:
    """Called with a matrix b, gives an x for which matrix @ x is close to b."""

    def __init__(self, analysis: Analysis, values: ndarray) -> None:
        self.unknowns, self.factors = analysis.unknowns, []
        step = values.itemsize
        remainders: list[tuple[_Stack, ndarray]] = []
        for level in analysis.levels:
            buffer = zeros(level.length, values.dtype, device=values)
            scatter_into(buffer, level.places * step, gather(values, level.entries), unique=True)
            while remainders:
                stack, remainder = remainders.pop()
                places = stack.parent_rows[:, :, None] + stack.parent_columns[:, None, :]
                scatter_into(buffer, places * step, remainder, add)
            for stack in level.stacks:
                factors, remainder = _eliminate(stack, buffer, self.unknowns.size)
                self.factors.append(factors)
                remainders.append((stack, remainder))

    def __call__(self, b: ndarray) -> ndarray:
        x = zeros((len(b) + 1, b.shape[1]), b.dtype, device=b)
        x[:-1] = b
        across = positions(b.shape[1:], 0, (x.itemsize,), x.device)

        def rows(vertices: ndarray) -> ndarray:
            return vertices[..., None] * (b.shape[1] * x.itemsize) + across

        halfway = []
        for stack, inverse, _, lower in self.factors:
            halfway.append(inverse @ fetch(x, rows(stack.pivots)))
            scatter_into(x, rows(stack.boundary), -(lower @ halfway[-1]), add)
        for stack, _, upper, _ in reversed(self.factors):
            solved = halfway.pop() - upper @ fetch(x, rows(stack.boundary))
            # Only the padding repeats, and all its values are zero.
            scatter_into(x, rows(stack.pivots), solved, unique=True)
        return fetch(x, rows(self.unknowns.astype(np.int64)))
