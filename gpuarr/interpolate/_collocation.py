"""Finds the spline that passes through samples, from a banded system of its B-splines' values."""

import operator
from typing import Any

from numpy.lib.array_utils import normalize_axis_index
from numpy.linalg import LinAlgError

from gpuarr import linalg
from gpuarr._array._creation import arange
from gpuarr._array._joining import concatenate, stack
from gpuarr._array._transfer import asarray
from gpuarr._array._views import broadcast_arrays, broadcast_to, moveaxis
from gpuarr._core import ndarray
from gpuarr._indexing._taking import take
from gpuarr._manipulation._padding import pad
from gpuarr._math._elementwise import from_parts, isclose
from gpuarr._math._ufuncs import isfinite, minimum
from gpuarr._runtime._typing import ArrayLike
from gpuarr._sorting._ordering import argsort
from gpuarr.interpolate._basis import basis_at
from gpuarr.interpolate._bspline import BSpline, basis_count, knot_rules
from gpuarr.interpolate._tables import coordinates, in_double, require
from gpuarr.sparse._array import coo_array
from gpuarr.sparse.linalg._banded import BandedSolver, block_side

_NAME = "make_interp_spline"
_NAMED_ENDS = {"clamped": 1, "natural": 2}
# Up to this size, one dense factorisation takes less than the banded one's many launches.
_DENSE_SIZE = 512

# The orders of the derivatives that are given at an end, and their values.
Derivatives = list[tuple[int, ndarray]]


def _derivatives(end: Any, y: ndarray, k: int) -> Derivatives:
    if isinstance(end, str) and end in _NAMED_ENDS:
        end = [(_NAMED_ENDS[end], 0.0)]
    try:
        pairs = [(operator.index(order), value) for order, value in (() if end is None else end)]
    except (TypeError, ValueError):
        raise ValueError(
            f'{_NAME}: an end is None, "clamped", "natural", or a list of pairs of an order and '
            f"that derivative's value, not {end!r}"
        ) from None
    if any(not 0 <= order <= k for order, _ in pairs):
        raise ValueError(f"{_NAME}: the order of an end's derivative must be from 0 to {k}")
    shape = (1, *y.shape[1:])
    return [(order, broadcast_to(asarray(v, device=y.device), shape)) for order, v in pairs]


def _periodic_knots(x: ndarray, k: int) -> ndarray:
    cycle = x[:-1] if k % 2 else concatenate([x[:1], (x[:-2] + x[1:-1]) / 2])
    turns, places = divmod(arange(-k, len(x) + k, like=x), len(cycle))
    t = take(cycle, places, mode="clip") + turns * (x[-1:] - x[:1])
    t[-k - 1 : len(t) - k] = x[-1:]
    return t


def _knots(x: ndarray, k: int, has_derivatives: bool) -> ndarray:
    if k == 0:
        return concatenate([x, x[-1:]])
    if has_derivatives:
        return pad(x, k, "edge")
    # "Not-a-knot": there is no knot at the samples next to the ends, or between them.
    inner, skipped = (x if k % 2 else (x[:-1] + x[1:]) / 2), (k + 1) // 2
    return concatenate([x[:1]] * (k + 1) + [inner[skipped:-skipped]] + [x[-1:]] * (k + 1))


def _equations(t: ndarray, k: int, parts: list[tuple[ndarray, int]]) -> tuple[ndarray, ndarray]:
    """A row of columns and one of entries for each point of each part, which names a derivative."""
    found = [basis_at(t, k, x, nu) for x, nu in parts]
    columns = concatenate([first for first, _ in found])[:, None] + arange(k + 1, like=t)
    return columns, concatenate([stack(values, 1) for _, values in found])


def _solved(rows: ndarray, columns: ndarray, entries: ndarray, rhs: ndarray) -> ndarray:
    if rhs.dtype.kind == "c":
        parts = _solved(rows, columns, entries, stack([rhs.real, rhs.imag], -1))
        return from_parts(parts[..., 0], parts[..., 1])
    size, places = len(rhs), broadcast_arrays(rows[:, None], columns)
    matrix = coo_array((entries.ravel(), tuple(i.ravel() for i in places)), (size, size))
    flat = rhs.reshape(size, rhs.size // size)
    if size <= _DENSE_SIZE:
        return linalg.solve(matrix.toarray(), flat).reshape(rhs.shape)
    solver = BandedSolver(matrix, block_side(matrix))
    if (concatenate([pivots.ravel() for pivots in solver.pivots()]) == 0).any():
        raise LinAlgError(f"{_NAME}: the collocation matrix is singular")
    return solver(flat).reshape(rhs.shape)


def _periodic_coefficients(x: ndarray, y: ndarray, t: ndarray, k: int) -> ndarray:
    size = len(x) - 1

    def folded(index: ndarray) -> ndarray:
        """Interleaves the two halves of the cycle, which makes its matrix banded."""
        twice = index % size * 2
        return minimum(twice, 2 * size - 1 - twice)

    columns, entries = _equations(t, k, [(x[:-1], 0)])
    rows = folded(arange(size, like=x))
    rhs = take(y, argsort(rows), 0, mode="clip")
    solution = _solved(rows, folded(columns - k // 2), entries, rhs)
    return take(solution, folded(arange(size + k, like=x) - k // 2), 0, mode="clip")


def _coefficients(
    x: ndarray, y: ndarray, t: ndarray, k: int, start: Derivatives, end: Derivatives
) -> ndarray:
    parts = [(x[:1], nu) for nu, _ in start] + [(x, 0)] + [(x[-1:], nu) for nu, _ in end]
    rhs = concatenate([value for _, value in start] + [y] + [value for _, value in end])
    return _solved(arange(len(rhs), like=x), *_equations(t, k, parts), rhs)


def _ends(bc_type: Any, y: ndarray, k: int) -> list[Derivatives]:
    if bc_type is None or isinstance(bc_type, str):
        bc_type = (None if bc_type in ("not-a-knot", "periodic") else bc_type,) * 2
    if not isinstance(bc_type, tuple | list) or len(bc_type) != 2:
        raise ValueError(f"{_NAME}: bc_type must have one condition for each end: {bc_type!r}")
    return [_derivatives(end, y, k) for end in bc_type]


def make_interp_spline(
    x: ArrayLike,
    y: ArrayLike,
    k: int = 3,
    t: ArrayLike | None = None,
    bc_type: Any = None,
    axis: int = 0,
    check_finite: bool = True,
) -> BSpline:
    """The spline of degree k through the samples y at x.

    `bc_type` is "periodic", or a condition for both ends, or a pair of them. A condition is None,
    "clamped", "natural", or a list of pairs of an order and that derivative's value.
    """
    y = in_double(_NAME, y, x if isinstance(x, ndarray) else None)
    x, k, axis = (
        coordinates(_NAME, "x", x, y),
        operator.index(k),
        normalize_axis_index(axis, y.ndim),
    )
    y, is_periodic = moveaxis(y, axis, 0), isinstance(bc_type, str) and bc_type == "periodic"
    if x.shape != y.shape[:1] or len(x) < 1 + is_periodic or k < 0:
        raise ValueError(
            f"{_NAME} cannot fit degree {k} to {len(y)} samples at x of shape {x.shape}"
        )
    start, end = _ends(bc_type, y, k)
    rules = [(x[1:] > x[:-1], "x must be strictly increasing")]
    rules += [(isfinite(v), "x and y must be finite") for v in (x, y) if check_finite]
    if is_periodic:
        rules.append(
            (isclose(y[:1], y[-1:], atol=1e-15), "periodic samples must end as they start")
        )
    require(_NAME, *rules)

    if k == 0 or (k == 1 and t is None):
        if start or end or t is not None:
            raise ValueError(f"{_NAME}: degree {k} leaves no freedom for these knots or ends")
        return BSpline.construct_fast(_knots(x, k, True), y.copy(), k, axis=axis)
    if is_periodic:
        if t is not None:
            raise NotImplementedError(f"{_NAME}: a periodic spline chooses its own knots")
        t = _periodic_knots(x, k)
        return BSpline.construct_fast(t, _periodic_coefficients(x, y, t, k), k, "periodic", axis)
    t = _knots(x, k, bool(start or end)) if t is None else coordinates(_NAME, "t", t, y)
    if (freedom := basis_count(_NAME, t, k) - len(x)) != len(start + end):
        raise ValueError(
            f"{_NAME}: {len(t)} knots and {len(x)} samples leave room for {freedom} derivatives at "
            f"the ends, not {len(start)} + {len(end)}"
        )
    inside = (x >= t[k, ...]) & (x <= t[-k - 1, ...])
    require(_NAME, *knot_rules(t, k), (inside, "x must lie between t[k] and t[-k - 1]"))
    return BSpline.construct_fast(t, _coefficients(x, y, t, k, start, end), k, axis=axis)
