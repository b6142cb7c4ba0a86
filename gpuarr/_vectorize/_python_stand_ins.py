"""Stand-ins for Python's built-in functions, and for those of its standard library."""

import math
import operator
from typing import Any

from gpuarr._vectorize._stand_ins import fold, is_held_as, op, stands_for


@stands_for("builtins.tuple", "builtins.list")
def _tuple(items: Any) -> Any:
    return fold(lambda found, item: (*found, item), items, ())


@stands_for("builtins.map")
def _map(function: Any, *sequences: Any) -> Any:
    if len(sequences) == 1:
        return (function(item) for item in sequences[0])
    return (function(*items) for items in zip(*sequences, strict=False))


@stands_for("itertools.count")
def _count(start: Any = 0, step: Any = 1) -> Any:
    return range(start, 2**62 if step > 0 else -(2**62), step)


@stands_for("builtins.sum")
def _sum(items: Any, start: Any = 0) -> Any:
    return fold(operator.add, items, start)


@stands_for("math.prod")
def _prod(items: Any, *, start: Any = 1) -> Any:
    return fold(operator.mul, items, start)


@stands_for("math.fsum")
def _fsum(items: Any) -> Any:
    def add(state: Any, item: Any) -> Any:
        total = state[0] + item
        share = total - state[0]
        return total, state[1] + ((state[0] - (total - share)) + (item - share))

    total, lost = fold(add, items, (0.0, 0.0))
    return total + lost if math.isfinite(total) else total


@stands_for("builtins.any")
def _any(items: Any) -> Any:
    return fold(lambda _, item: bool(item), items, False, True)


@stands_for("builtins.all")
def _all(items: Any) -> Any:
    return fold(lambda _, item: bool(item), items, True, False)


def _extreme(beats: Any, items: Any, key: Any, default: Any) -> Any:
    """A later item wins only if it compares so, which a NaN never does."""

    def better(best: Any, item: Any) -> Any:
        if best is None:
            return item
        return item if (beats(key(item), key(best)) if key else beats(item, best)) else best

    found = fold(better, items[0] if len(items) == 1 else items, None)
    if found is not None:
        return found
    if default is ...:
        raise ValueError
    return default


@stands_for("builtins.min")
def _min(*items: Any, key: Any = None, default: Any = ...) -> Any:
    return _extreme(operator.lt, items, key, default)


@stands_for("builtins.max")
def _max(*items: Any, key: Any = None, default: Any = ...) -> Any:
    return _extreme(operator.gt, items, key, default)


@stands_for("builtins.sorted")
def _sorted(items: Any, *, reverse: bool = False) -> Any:
    def insert(found: Any, item: Any) -> Any:
        later: Any = ()
        for other in found[::-1]:
            item, larger = (other, item) if other <= item else (item, other)
            later = (larger, *later)
        return (item, *later)

    ascending = fold(insert, items, ())
    return ascending[::-1] if reverse else ascending


@stands_for("bisect.bisect_right")
def _count_up_to(a: Any, x: Any) -> Any:
    return len(a) - sum(x < item for item in a)


@stands_for("bisect.bisect_left")
def _count_below(a: Any, x: Any) -> Any:
    return sum(item < x for item in a)


@stands_for("builtins.divmod", "numpy.divmod")
def _divmod(x: Any, y: Any) -> Any:
    return x // y, x % y


@stands_for("builtins.pow")
def _pow(base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is None:
        return base**exp
    # Products must fit 64 bits.
    assert exp >= 0 and abs(mod) <= 3_037_000_499
    power, base = 1 % mod, base % mod
    while exp:
        power = power * base % mod if exp & 1 else power
        base, exp = base * base % mod, exp >> 1
    return power


def _halves(x: Any) -> Any:
    """Veltkamp's parts of x, whose products are exact."""
    spread = x * 134217729.0
    high = spread - (spread - x)
    return high, x - high


@stands_for("builtins.round")
def _round(number: Any, ndigits: Any = None) -> Any:
    if is_held_as(number, "biu") and (ndigits is None or ndigits >= 0):
        return int(number)
    if ndigits is None:
        return int(op("rint", float, number))
    scale = 10 ** abs(ndigits)
    if ndigits < 0:
        count, rest = divmod(number, scale)
        rounded = (count + (2 * rest > scale or (2 * rest == scale and count % 2 == 1))) * scale
        return rounded if math.isfinite(number) else number
    scaled = number * float(scale)
    whole = op("rint", float, scaled)
    if abs(scaled - whole) == 0.5:
        # Python rounds the exact product, so what the product has lost breaks the tie.
        (a, b), (c, d) = _halves(number), _halves(float(scale))
        lost = a * c - scaled + a * d + b * c + b * d
        whole = scaled + math.copysign(0.5, lost) if lost else whole
    return whole / float(scale) if abs(scaled) < 2.0**53 else number


@stands_for("math.isclose", "cmath.isclose")
def _isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    assert rel_tol >= 0 and abs_tol >= 0
    gap = abs(a - b)
    return a == b or (gap < math.inf and gap <= max(rel_tol * max(abs(a), abs(b)), abs_tol))


# These three count in floats, which are exact up to 2**53 and close beyond it.
@stands_for("math.perm")
def _perm(n: Any, k: Any = None) -> Any:
    n, k = operator.index(n), operator.index(n if k is None else k)
    assert n >= 0 and k >= 0
    product = float(k <= n)
    for i in range(min(k, 171)):
        product *= n - i
    return product


@stands_for("math.factorial")
def _factorial(n: Any) -> Any:
    return _perm(n)


@stands_for("math.comb")
def _comb(n: Any, k: Any) -> Any:
    n, k = operator.index(n), operator.index(k)
    assert n >= 0 and k >= 0
    ways = float(k <= n)
    for i in range(min(k, n - k, 1100)):
        whole, rest = divmod(ways, i + 1)
        ways = whole * (n - i) + rest * (n - i) // (i + 1) if ways < math.inf else ways
    return ways


@stands_for("math.isqrt")
def _isqrt(n: Any) -> Any:
    root = int(math.sqrt(operator.index(n)))
    return root - (root * root > n)


@stands_for("math.modf", "numpy.modf")
def _modf(x: Any) -> Any:
    return op("fractional_part", float, x), op("trunc", float, x)


@stands_for("math.frexp", "numpy.frexp")
def _frexp(x: Any) -> Any:
    return op("mantissa", float, x), int(op("exponent", float, x))


@stands_for("math.dist")
def _dist(p: Any, q: Any) -> Any:
    return math.hypot(0.0, *[a - b for a, b in zip(p, q, strict=True)])


@stands_for("cmath.phase")
def _phase(z: Any) -> Any:
    return math.atan2(z.imag, z.real)


@stands_for("cmath.polar")
def _polar(z: Any) -> Any:
    return float(abs(z)), _phase(z)


@stands_for("cmath.rect")
def _rect(r: Any, phi: Any) -> Any:
    return complex(r * math.cos(phi), r * math.sin(phi))
