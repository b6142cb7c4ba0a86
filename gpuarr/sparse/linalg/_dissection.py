"""The order in which a sparse factorisation eliminates unknowns: nested dissection, on the host.

Only the pattern is needed, as a symmetric graph. At each depth every connected part gives up a
separator, and what is left of it falls into the parts of the next depth. A part's *front* is the
dense matrix over its separator, which it eliminates, and its *boundary*: its neighbours in earlier
separators. All the parts of a depth are handled together.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.integer[Any]]

# A part of at most this size is eliminated whole.
_LEAF_SIZE = 48
# A vertex with more neighbours than this, times the root of its part's size, would defeat a search.
_HUB_DEGREE = 8


class Members(NamedTuple):
    """Vertices with the front that each belongs to, in the order of the fronts."""

    fronts: Indices
    vertices: Indices


class Depth(NamedTuple):
    parents: Indices  # of each front, among those of the depth before
    pivots: Members
    boundary: Members


def graph_of(degrees: Indices, heads: Indices) -> Any:
    """SciPy's graph, from the number of edges that leave each vertex, and where they lead."""
    from scipy.sparse import csr_array

    starts = np.concatenate([[0], np.cumsum(degrees)]).astype(heads.dtype)
    return csr_array((np.ones(heads.size), heads, starts), (degrees.size,) * 2)


def _searched(degrees: Indices, heads: Indices, roots: Indices) -> Indices:
    """The vertices in breadth-first order, from one root in each part."""
    from scipy.sparse.csgraph import breadth_first_order

    graph = graph_of(np.append(degrees, roots.size), np.append(heads, roots.astype(heads.dtype)))
    return breadth_first_order(graph, degrees.size, return_predecessors=False)[1:]


def _last_of_each(order: Indices, parts: Indices, count: int) -> Indices:
    lasts = np.empty(count, order.dtype)
    lasts[parts[order]] = order
    return lasts


def _separators(tails: Indices, heads: Indices, degrees: Indices, parts: Indices) -> NDArray[Any]:
    """Marks the edge of the half of each part that a search from a far vertex reaches first."""
    sizes, vertices = np.bincount(parts), np.arange(parts.size)
    order = _searched(degrees, heads, _last_of_each(vertices, parts, sizes.size))
    order = _searched(degrees, heads, _last_of_each(order, parts, sizes.size))
    order = order[np.argsort(parts[order].astype(np.min_scalar_type(sizes.size)), kind="stable")]
    late = np.empty(parts.size, bool)
    late[order] = vertices >= np.repeat(np.cumsum(sizes) - sizes // 2, sizes)
    marks = np.zeros(parts.size, bool)
    marks[tails[late[heads] > late[tails]]] = True
    hubs = degrees > (_HUB_DEGREE * np.sqrt(sizes))[parts]
    marks = np.where(np.isin(parts, parts[hubs]), hubs, marks)
    return marks | (sizes <= _LEAF_SIZE)[parts]


def _mates(graph: Any) -> Indices:
    """Pairs each vertex that has no diagonal entry with a neighbour that has, or with itself.

    Eliminated without its mate, such a vertex could be left with no pivot.
    """
    from scipy.sparse.csgraph import maximum_bipartite_matching

    mates, has_entry = np.arange(graph.shape[0]), graph.diagonal() != 0
    if not has_entry.all():
        weak, strong = mates[~has_entry], mates[has_entry]
        found = maximum_bipartite_matching(graph[weak][:, strong], "column")
        weak, strong = weak[found >= 0], strong[found[found >= 0]]
        mates[weak], mates[strong] = strong, weak
    return mates


def dissect(graph: Any) -> Iterator[Depth]:
    """The depths of a symmetric csr graph, from the last to be eliminated to the first."""
    from scipy.sparse.csgraph import connected_components

    size, heads = graph.shape[0], graph.indices
    tails = np.repeat(np.arange(size, dtype=heads.dtype), np.diff(graph.indptr))
    # The vertices that are left are numbered anew at each depth. These are their first numbers.
    names, parents, mates = np.arange(size), np.zeros(size, np.intp), _mates(graph)
    # The edges from them to the separators so far.
    inner = outer = names[:0]
    while names.size:
        degrees = np.bincount(tails, minlength=names.size)
        count, parts = connected_components(graph_of(degrees, heads), connection="strong")
        taken = _separators(tails, heads, degrees, parts)
        taken |= taken[mates]
        order = np.flatnonzero(taken)
        order = order[np.argsort(parts[order], kind="stable")]
        keys = np.sort(parts[inner].astype(np.int64) * size + outer)
        keys = keys[np.diff(keys, prepend=-1) > 0]
        yield Depth(
            parents[_last_of_each(order, parts, count)],
            Members(parts[order], names[order]),
            Members(*np.divmod(keys, size)),
        )
        left = ~taken
        numbers = (np.cumsum(left) - 1).astype(heads.dtype)
        from_left, to_left, stays = left[tails], left[heads], left[inner]
        cut, kept = from_left > to_left, from_left & to_left
        inner = numbers[np.concatenate([inner[stays], tails[cut]])]
        outer = np.concatenate([outer[stays], names[heads[cut]]])
        tails, heads = numbers[tails[kept]], numbers[heads[kept]]
        names, parents, mates = names[left], parts[left], numbers[mates[left]]
