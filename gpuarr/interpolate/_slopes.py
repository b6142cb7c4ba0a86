"""The slopes that each kind of cubic interpolant takes at its samples, along the first axis.

`widths` and `secants` have a row for each interval: its length, and the slope of its chord.
"""

from gpuarr._array._creation import empty, zeros
from gpuarr._array._joining import concatenate
from gpuarr._core import ndarray, where
from gpuarr._manipulation._rearranging import roll
from gpuarr._math._elementwise import clip
from gpuarr._math._ufuncs import maximum, minimum, sign
from gpuarr.interpolate._tridiagonal import solve_tridiagonal

# "not-a-knot", or the order of a derivative and its value.
End = str | tuple[int, ndarray | float]

# Akima's weights count as zero below this share of the largest.
_NEGLIGIBLE_WEIGHT = 1e-9


def monotone_inner(h0: ndarray, h1: ndarray, m0: ndarray, m1: ndarray) -> ndarray:
    """A weighted harmonic mean of the secants on both sides, or zero at an extremum."""
    w0, w1 = h0 + 2 * h1, 2 * h0 + h1
    return where(sign(m0) * sign(m1) > 0, (w0 + w1) / (w0 / m0 + w1 / m1), 0)


def monotone_end(h0: ndarray, h1: ndarray, m0: ndarray, m1: ndarray) -> ndarray:
    """The slope of the parabola through the end's two intervals, limited so as not to overshoot."""
    slope = m0 + (m0 - m1) * (h0 / (h0 + h1))
    return clip(slope, minimum(3 * m0, 0), maximum(3 * m0, 0))


def pchip(widths: ndarray, secants: ndarray) -> ndarray:
    if len(widths) == 1:
        return concatenate([secants, secants])
    first = monotone_end(widths[:1], widths[1:2], secants[:1], secants[1:2])
    last = monotone_end(widths[-1:], widths[-2:-1], secants[-1:], secants[-2:-1])
    inner = monotone_inner(widths[:-1], widths[1:], secants[:-1], secants[1:])
    return concatenate([first, inner, last])


def akima(secants: ndarray, is_modified: bool) -> ndarray:
    """Of the secants on both sides, favours that which agrees with its other neighbour."""
    if len(secants) == 1:
        return concatenate([secants, secants])
    m = secants
    for _ in range(2):
        m = concatenate([2 * m[:1] - m[1:2], m, 2 * m[-1:] - m[-2:-1]])
    changes = abs(m[1:] - m[:-1])
    changes = changes + abs(m[1:] + m[:-1]) / 2 if is_modified else changes
    total = changes[:-2] + changes[2:]
    weighted = m[1:-2] + changes[:-2] / total * (m[2:-1] - m[1:-2])
    is_defined = total > _NEGLIGIBLE_WEIGHT * total.max(initial=0)
    return where(is_defined, weighted, (m[:-3] + m[3:]) / 2)


def _smooth_joins(h0: ndarray, h1: ndarray, m0: ndarray, m1: ndarray) -> list[ndarray]:
    """Equations in three slopes that make the second derivative continuous at the middle one."""
    lower, upper = h1 / (2 * (h0 + h1)), h0 / (2 * (h0 + h1))
    return [lower, upper, 3 * (lower * m0 + upper * m1)]


def _end_equation(
    end: End, h: ndarray, m: ndarray, outwards: int, is_parabola: bool
) -> tuple[ndarray | float, ndarray | float]:
    """The factor of the next slope, and the right side. h and m run inwards from the end."""
    if not isinstance(end, str):
        order, value = end
        return (0.0, value) if order == 1 else (0.5, 1.5 * m[:1] + outwards / 4 * value * h[:1])
    if len(h) == 1:
        return 0.0, m
    if is_parabola:
        return 1.0, 2 * m[:1]
    ratio = h[:1] / h[1:2]
    return 1 + ratio, ((2 + 3 * ratio) * m[:1] + ratio * ratio * m[1:2]) / (1 + ratio)


def spline(widths: ndarray, secants: ndarray, start: End, end: End) -> ndarray:
    count = len(widths) + 1
    lower, upper = (zeros((count, *widths.shape[1:]), like=widths) for _ in range(2))
    rhs = empty((count, *secants.shape[1:]), secants.dtype, like=secants)
    lower[1:-1], upper[1:-1], rhs[1:-1] = _smooth_joins(
        widths[:-1], widths[1:], secants[:-1], secants[1:]
    )
    # With three samples, both ends would ask the same of the one inner knot.
    is_parabola = count == 3 and isinstance(start, str) and isinstance(end, str)
    upper[:1], rhs[:1] = _end_equation(start, widths, secants, -1, is_parabola)
    lower[-1:], rhs[-1:] = _end_equation(end, widths[::-1], secants[::-1], 1, is_parabola)
    return solve_tridiagonal(lower, upper, rhs, False)


def periodic_spline(widths: ndarray, secants: ndarray) -> ndarray:
    lower, upper, rhs = _smooth_joins(roll(widths, 1, 0), widths, roll(secants, 1, 0), secants)
    slopes = solve_tridiagonal(lower, upper, rhs, True)
    return concatenate([slopes, slopes[:1]])
