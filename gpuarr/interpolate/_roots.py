"""The real roots of all the pieces of a piecewise polynomial at once.

Between two roots of its derivative a polynomial is monotonic, and bisection finds its root there if
it has one. So the search goes from the highest derivative down. Unlike a companion matrix, it does
not mind leading coefficients that vanish.
"""

import math
from collections.abc import Sequence

from gpuarr._array._creation import ones, zeros, zeros_like
from gpuarr._array._joining import concatenate, stack
from gpuarr._core import ndarray, where
from gpuarr._math._elementwise import clip
from gpuarr._math._ufuncs import arcsinh, sign, sinh
from gpuarr._numerics._calculus import diff
from gpuarr.interpolate._power_basis import differentiated, horner

# An end piece is searched to this many times its width.
_FARTHEST = 1e80
_HALVINGS = 64


def _bisected(rows: Sequence[ndarray], edges: ndarray, unit: ndarray) -> tuple[ndarray, ndarray]:
    """Whether the sign changes between each two rows of edges, and where it does."""
    signs = sign(horner(rows, edges))
    # On this scale, a root near the piece and one far away both come out with all their digits.
    scaled = arcsinh(edges / unit)
    place, step = scaled[:-1], scaled[1:] - scaled[:-1]
    for halvings in range(1, _HALVINGS + 1):
        trial = place + step * 0.5**halvings
        place = where(horner(rows, sinh(trial) * unit) * signs[:-1] >= 0, trial, place)
    return signs[:-1] * signs[1:] < 0, clip(sinh(place) * unit, edges[:-1], edges[1:])


def real_roots(rows: Sequence[ndarray], x: ndarray, counts_jumps: bool, is_open: bool) -> ndarray:
    """Piece by piece, and in rising order within each. Open end pieces go on for ever."""
    # With a term in x, even a constant has a value for each edge.
    rows = rows if len(rows) > 1 else [zeros_like(rows[0]), *rows]
    widths = diff(x)
    unit, ends = where(widths == 0, 1, abs(widths)), stack([0 * widths, widths])
    if is_open:
        far = _FARTHEST * sign(x[-1:] - x[:1])
        ends[0, :1], ends[1, -1:] = -far * unit[:1], far * unit[-1:]
    edges = ends = stack([ends.min(0), ends.max(0)])
    for order in range(len(rows) - 2, 0, -1):
        changes, roots = _bisected(differentiated(rows, order), edges, unit)
        edges = concatenate([ends[:1], where(changes, roots, edges[1:]), ends[1:]])
    changes, roots = _bisected(rows, edges, unit)

    # Each piece offers its start, a NaN, and then its edges with the roots between them.
    offers = zeros((len(widths), 2 * len(edges) + 1), like=x)
    taken = zeros(offers.shape, bool, like=x)
    is_flat = (stack(rows) == 0).all(0)
    offers[:, 1], offers[:, 2::2], offers[:, 3::2] = math.nan, edges.T, roots.T
    taken[:, :2] = (is_flat & (widths != 0))[:, None]
    taken[:, 2::2], taken[:, 3::2] = ((horner(rows, edges) == 0) & ~is_flat).T, changes.T
    if counts_jumps:
        taken[1:, 0] |= sign(horner(rows, widths)[:-1]) * sign(rows[-1][1:]) < 0
    found = where(offers == widths[:, None], x[1:, None], x[:-1, None] + offers)[taken]
    is_new = ones(len(found), bool, like=x)
    is_new[1:] = found[1:] != found[:-1]
    return found[is_new]
