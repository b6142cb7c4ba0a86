"""Functions of numbers as scientists write them, which vectorize must take as they are."""

import bisect
import cmath
import collections
import itertools
import math
import numbers

import numpy as np
import pytest
from oracle import agree, sample
from scipy import special, stats

X = np.concatenate([[0.5, 0, -1, 2], sample("f8", 300) * 2])
POSITIVE = abs(X) + 0.1
N = np.arange(304) % 19
Z = X + 1j * X[::-1]
CASES = {}


def on(*arrays):
    return lambda function: CASES.setdefault(function, arrays) and function


@on(X)
def slit_intensity(angle, width=3.0):
    return np.round(np.sinc(width * np.sin(angle)) ** 2, 3) + np.around(angle, decimals=1)


@on(Z)
def phase_in_degrees(z):
    radius, turn = cmath.polar(z)
    return np.angle(z, deg=True) + np.angle(z) + cmath.rect(radius, turn / 2).real


@on(X)
def safe_sinc(x):
    if math.isclose(x, 0, abs_tol=1e-12) or np.isclose(x, 2, rtol=0.1):
        return 1.0
    return math.sin(x) / x + math.isclose(x, 1.0, rel_tol=0.2)


@on(POSITIVE)
def planck(wavelength, temperature=5.0):
    assert wavelength > 0, f"wavelength {wavelength:.3g} is not positive"
    if temperature <= 0 or wavelength > 1e9:
        raise ValueError("bad input: %r" % wavelength)  # noqa: UP031
    return 2 / wavelength**5 / math.expm1(1 / (wavelength * temperature))


@on(X, N)
def checks_types(x, n):
    if not isinstance(x, (int, float)) or not np.isscalar(x) or np.iscomplexobj(x):
        raise TypeError("a real number is needed")
    return x * n if isinstance(n, numbers.Integral) and type(x) is not complex else -x


@on(X)
def nearest_level(x):
    best = None
    for n in range(1, 12):
        level = -2.0 / n + 0.1 * n
        if best is None or abs(level - x) < abs(best - x):
            best = level
    return best


@on(X)
def best_fit(x):
    best = None
    for n in range(1, 9):
        error = abs(x - round(x * n) / n)
        if not best or error < best[0]:
            best = (error, n)
    error, n = best
    return error + n


def first_crossing(x):
    for step in range(20):
        x = x * x - 0.5
        if x > 2:
            return step
    return None


@on(X)
def reads_a_missing_result(x):
    step = first_crossing(x)
    return -1 if step is None else step + 1


@on(POSITIVE)
def converges(x):
    previous = None
    while previous == None or abs(x - previous) > 1e-9:  # noqa: E711
        previous, x = x, math.cos(x)
    return x


@on(X)
def path_length(x):
    length, last = 0.0, None
    for i in range(30):
        point = math.cos(i * x), math.sin(i / 9)
        if i > 0:
            length += math.hypot(point[0] - last[0], point[1] - last[1])
        last = point
    return length


@on(X)
def taylor(x):
    return sum((-1) ** k * x ** (2 * k) / math.factorial(2 * k) for k in range(8))


@on(X, N)
def square_wave(t, terms):
    return 4 / math.pi * sum(math.sin(k * t) / k for k in range(1, 2 * terms) if k % 2)


@on(X)
def mixture(x):
    peaks = [(-1, 0.5, 2), (1, 0.2, 1)]
    heights = [a * math.exp(-(((x - mu) / s) ** 2) / 2) for mu, s, a in peaks]
    return np.sum(heights) + np.max(heights) + np.mean(heights) + math.prod(heights)


@on(X)
def any_pole(x):
    return any(abs(x - pole) < 0.2 for pole in (1, -1)) or all(x > k for k in range(2))


@on(N, POSITIVE)
def poisson_mass(k, rate):
    return rate**k * math.exp(-rate) / math.factorial(k) + special.factorial(k) / 1e15


@on(N)
def binomial_tail(k, n=18, p=0.3):
    total = 0
    for j in range(k, n + 1):
        total += math.comb(n, j) * p**j * (1 - p) ** (n - j)
    return total


@on(POSITIVE)
def kepler(mean_anomaly, e=0.3):
    def residual(E):
        return E - e * np.sin(E) - mean_anomaly

    slope = lambda E, scale=1: scale - e * np.cos(E)  # noqa: E731
    E = mean_anomaly
    for _ in range(50):
        step = residual(E) / slope(E)
        E -= step
        if abs(step) < 1e-12:
            break
    else:
        raise RuntimeError("no convergence")
    return E


def simpson(f, low, high, n=20):
    h = (high - low) / n
    return (
        h / 3 * (f(low) + f(high) + sum((4 if i % 2 else 2) * f(low + i * h) for i in range(1, n)))
    )


@on(POSITIVE)
def comoving_distance(z, matter=0.3):
    return simpson(lambda u: 1 / math.sqrt(matter * (1 + u) ** 3 + 1 - matter) + z, 0, z)


HEIGHTS, LAPSES = [0, 1.1, 2.0, 3.2], np.array([-6.5, 0.0, 1.0, 2.8])


@on(POSITIVE)
def atmosphere(h):
    layer = 0
    while layer < len(HEIGHTS) - 1 and h >= HEIGHTS[layer + 1]:
        layer += 1
    return LAPSES[layer] * (h - HEIGHTS[layer]) + LAPSES[bisect.bisect(HEIGHTS, h) - 5]


@on(X)
def calibrated(x):
    return np.interp(x, HEIGHTS, LAPSES) + np.polyval([1, -2, 0.5], x) + np.searchsorted(HEIGHTS, x)


@on(N)
def atomic_mass(z):
    masses = {1: 1.008, 2: 4.0026, 6: 12.011}
    return masses[z] if z in masses else masses.get(z + 1, 0.0)


@on(X)
def series_with_labels(x):
    total = 0
    for power, (c, w) in enumerate(zip(HEIGHTS, reversed(LAPSES), strict=True)):
        total += c * w * x**power
    for i, j in itertools.product(range(2), repeat=2):
        total += i * j
    for n, term in enumerate((x, 2 * x), start=1):
        total += n * term
    return total


@on(X)
def imports_what_it_needs(x):
    import math
    from cmath import sqrt

    return math.tau * sqrt(x).imag


@on(X)
def rounds(x):
    fraction, whole = math.modf(x)
    mantissa, exponent = math.frexp(x)
    return round(x, 2) + round(x * 1e3, -1) + fraction * whole + mantissa * exponent


@on(X)
def whole_or_not(x):
    return 1 if float(x).is_integer() else np.nan_to_num(np.log(x), neginf=-9.0)


@on(X, POSITIVE)
def dipole(x, y):
    r = np.array([x, y, 0.5]) - np.array([0, 0, 1])
    return np.dot(r, [0, 1, 1]) / np.linalg.norm(r) ** 3 + (2 * r)[0] + np.sum(r**2) + r @ r


@on(X, POSITIVE)
def separation(x, y):
    return math.dist((x, y), (1, 2)) + math.fsum([x, y, 1]) + sorted([x, y, 1.0])[1]


@on(N)
def spin_name(n):
    match n % 4:
        case 0:
            return 0.0
        case 1 | 3:
            return 0.5
        case _:
            return (half := n / 2) * half


@on(POSITIVE)
def fermi_gas(x):
    return special.zeta(3, x) + special.polygamma(1, x) + special.lambertw(x).real


@on(X)
def converts_first(x):
    x = np.asarray(x, dtype=float)
    return (
        np.clip(x, a_min=-1, a_max=1) * np.sign(x)
        + max(x, -x, key=abs)
        + np.select([x < 0], [x], 2)
    )


@on(N)
def modular(n):
    return pow(3, int(n), 17) + math.isqrt(n * 1000)


@on(X, POSITIVE)
def spectrum(x, width):
    c, s = math.cos(x), math.sin(x)
    turned = np.array([[c, -s], [s, c]]) @ np.array([1, width])
    return (LAPSES * np.exp(-((x - LAPSES) ** 2) / width)).sum() + turned[1]


def legendre(n, x):
    if n < 2:
        return x if n else 1
    return ((2 * n - 1) * x * legendre(n - 1, x) - (n - 1) * legendre(n - 2, x)) / n


@on(X)
def quadrupole(x):
    return legendre(4, x) + sum(map(lambda n: legendre(n, x), (1, 2)))  # noqa: C417


@on(POSITIVE, N)
def continued_fraction(x, depth):
    tail = 0.0
    for k in reversed(range(depth)):
        tail = x / (k + 1 + tail)
    for count in itertools.count(1):
        if tail / count < 0.1:
            return tail + count


@on(POSITIVE)
def call_price(spot, strike=1.0, rate=0.02, sigma=0.3):
    d = (np.log(spot / strike) + rate + sigma**2 / 2) / sigma
    price = spot * stats.norm.cdf(d) - strike * np.exp(-rate) * stats.norm.sf(sigma - d)
    return price + stats.norm.pdf(d, scale=spot) + stats.norm.ppf(1 / (1 + spot), 1, 2)


Swing = collections.namedtuple("Swing", "angle speed")


@on(POSITIVE)
def pendulum(length, dt=0.05):
    def rates(y):
        state = Swing(*y)
        return np.array([state.speed, -9.8 / length * np.sin(state.angle)])

    y, drift = np.array([1.0, 0.0]), np.zeros(2)
    for _ in range(10):
        y = y + dt * rates(y + dt / 2 * rates(y))
        drift = drift + 0.5
    return y[0] + drift[1]


@on(X)
def lorenz(x):
    state = [x, 1.0, 1.0]
    for _ in range(20):
        a, b, c = state
        rates = 10 * (b - a), a * (28 - c) - b, a * b - 8 / 3 * c
        state = [s + 0.005 * rate for s, rate in zip(state, rates, strict=True)]
    return state[2]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
def test_it_gives_numpy_s_values(function):
    got = agree(lambda xp, *x: xp.vectorize(function)(*x), *CASES[function], ulps=64, scale=8)
    assert got is not None
