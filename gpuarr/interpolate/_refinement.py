"""New knots for a spline, on which it keeps its values."""

from gpuarr._array._creation import arange
from gpuarr._array._joining import concatenate
from gpuarr._array._lookup import packed, pick
from gpuarr._core import ndarray, where
from gpuarr.interpolate._tables import trailed


def cubic_knots(x: ndarray, bc_type: str) -> ndarray:
    """The knots of the cubic B-splines that span the splines with these breakpoints and ends."""
    if bc_type == "periodic":
        pieces = len(x) - 1
        places = arange(-3, pieces + 4, like=x)
        repeated = pick(packed(x), places % pieces) + places // pieces * (x[-1:] - x[:1])
        return concatenate([repeated[:3], x, repeated[-3:]])
    if bc_type not in ("not-a-knot", "natural", "clamped"):
        raise TypeError(
            'from_power_basis: bc_type is "not-a-knot", "natural", "clamped" or "periodic", '
            f"not {bc_type!r}"
        )
    inner = x[2:-2] if bc_type == "not-a-knot" else x[1:-1]
    return concatenate([x[:1]] * 4 + [inner] + [x[-1:]] * 4)


def with_knot(
    t: ndarray, c: ndarray, k: int, knot: ndarray, is_periodic: bool
) -> tuple[ndarray, ndarray]:
    """The new knots and coefficients, by Boehm's rule. The knot lies in the base interval."""
    count = len(t) - k - 1
    first = int((t[k + 1 : count] <= knot).sum().item())
    after = first + k + 1
    # Only k coefficients are new, and each lies between two old ones.
    left, right = t[first + 1 : after], t[after : after + k]
    shares = trailed(where(knot > left, (knot - left) / (right - left), 0), c.ndim - 1)
    blended = shares * c[first + 1 : after] + (1 - shares) * c[first : after - 1]
    c = concatenate([c[: first + 1], blended, c[after - 1 :]])
    t = concatenate([t[:after], knot[None], t[after:]])
    if not is_periodic:
        return t, c
    # The first and the last k coefficients are equal, and the outer knots repeat the inner ones.
    pieces, period = count + 1 - k, t[-k - 1, ...] - t[k, ...]
    if pieces - k <= first < k:
        raise ValueError(f"insert_knot: this periodic spline has too few knots for degree {k}")
    if first >= pieces - k:
        t[:k], c[:k] = t[pieces : pieces + k] - period, c[pieces : pieces + k]
    if first < k:
        t[count + 2 :], c[pieces : pieces + k] = t[k + 1 : 2 * k + 1] + period, c[:k]
    return t, c
