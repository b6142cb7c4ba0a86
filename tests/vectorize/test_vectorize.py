"""vectorize gives NumPy's values and dtypes, for functions as people write them."""

import cmath
import collections
import functools
import math
import operator
import pickle
import types

import numpy as np
import pytest
import scipy.special
from oracle import agree, assert_same, compiled_for_gpu, counted, run_python, sample

import gpuarr as ga

X = np.concatenate([[0.5, 0, -1, 2], sample("f8", 2100) * 2])
N = np.arange(1, 2105)
Z = (X + 1j * X[::-1]) / 2
SCALE, COEFFICIENTS = 2.5, [1, -0.5, 3]


def piecewise(x):
    if x < -1:
        return -1.0
    elif 0 < x <= 1 and not x == 0.5:  # noqa: SIM201
        y = x * SCALE
    else:
        y = math.exp(-x) if x > 0 or x < -0.5 else 7
    return y + 1


def guarded(x):
    return math.log(x) + 1 / x if x > 0 else 0.0


def falls_off_the_end(x):
    if x > 0:
        return x
    elif x <= 0:
        return -x


def collatz(n):
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def collatz_peak(n):
    peak = n
    for _ in range(9):
        n = 3 * n + 1 if n % 2 else n // 2
        peak = max(peak, n)
    return peak


def escape_time(c, most=50):
    z = 0
    for i in range(most):
        if z.real * z.real + z.imag * z.imag > 4:
            return i
        z = z * z + c
    return most


def escape_time_by_while(c, most=50):
    z, count = c, 0
    while abs(z) <= 2 and count < most:
        z = z**2 + c
        count += 1
    return count


def newton(x):
    root = 1
    while True:
        better = (root + abs(x) / root) / 2
        if abs(better - root) < 1e-9:
            break
        root = better
    return better


def is_prime(n):
    for d in range(2, n):
        if d * d > n:
            break
        if n % d == 0:
            return False
    return n > 1


def skips(n):
    total = 0
    for i in range(n % 17, -1, -2):
        if i % 3 == 0:
            continue
        j = 0
        while 0 <= j < i:
            j += 1
            if j == 4:
                continue
            if total > 40:
                break
            total += j
        else:
            total -= 1
    return total


def leaves_two_loops(n):
    for i in range(1, 9):
        for j in range(i, 20, n % 3 + 1):
            if i * j == n % 50:
                return i, j / 2
    return 0, 0.0


def swaps(n):
    a, b = n, 360
    while b:
        a, b = b, a % b
    pair = (0, 1)
    for _ in range(n % 30):
        pair = (pair[1], pair[0] + pair[1])
    return a + pair[0]


def horner(x):
    total = 0
    for coefficient in COEFFICIENTS:
        total = total * x + coefficient
    for i in range(len(COEFFICIENTS)):
        if total > 9:
            break
        total += COEFFICIENTS[i] * x**i
    return total


def calls_others(x, n):
    both = collatz(n) + escape_time(complex(x, 0.1), most=n % 9)
    for _ in range(2):
        both += piecewise(x) + is_prime(n)
    return both


def builtins_of(x, n):
    whole, rest = divmod(n, 7)
    return (
        max(x, 0.1, -x)
        + min((x, 1))
        + round(x)
        + int(x)
        + abs(-whole)
        + float(rest)
        + (n in (1, 5, 9))
    )


def maths(x, n):
    return (
        math.floor(x)
        + math.atan2(x, n)
        + math.log(n, 3)
        + math.hypot(x, n, 2)
        + math.gcd(n, 12)
        + math.isnan(x)
        + math.erf(x)
        + math.pi
    )


def numpys(x):
    return (
        np.where(x > 0, np.sqrt(np.abs(x)), np.clip(x, -1, 1))
        + scipy.special.expit(x)
        + np.float32(x)
    )


def bits(n):
    return (
        (n << 3 | n >> 2) ^ ~n & 0xFF,
        (n > 3) + (n > 9),
        +n > 5 and n % 2 == 0,
        2 ** (n % 5 - 2.0),
    )


CASES = {
    piecewise: [X],
    guarded: [X],
    falls_off_the_end: [X],
    collatz: [N],
    escape_time: [Z],
    escape_time_by_while: [Z],
    newton: [X],
    is_prime: [N],
    skips: [N],
    leaves_two_loops: [N],
    swaps: [N],
    horner: [X],
    calls_others: [X, N],
    builtins_of: [X, N],
    maths: [X, N],
    numpys: [X],
    bits: [N],
    lambda z: cmath.exp(z).conjugate() * cmath.phase(z): [Z],
    lambda x, y: x or y: [X, N],
    functools.partial(escape_time, most=7): [Z],
    math.sin: [X],
}


def like_numpy(function, *arrays, **options):
    return agree(lambda xp, *x: xp.vectorize(function, **options)(*x), *arrays, ulps=8, scale=4)


@pytest.mark.parametrize("function", CASES, ids=lambda f: getattr(f, "__name__", "partial"))
@pytest.mark.parametrize("mode", ["interpreted", "compiled"])
def test_control_flow_and_functions(function, mode):
    with ga.kernels(mode):
        assert like_numpy(function, *CASES[function]) is not None


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "u8", "f2", "f4"])
def test_elements_are_python_s_numbers_and_the_first_sets_the_dtype(dtype):
    x = sample(dtype, 50)
    for function in (lambda x: x * 3 + 1, lambda x: x / 3, lambda x: 0 if x < 1 else x * 1.5):
        for first in (0, 1):
            x[0] = first
            assert like_numpy(function, x) is not None


def test_only_an_uncertain_dtype_costs_a_download():
    x = ga.to_device(X)
    for function, downloads in (guarded, 0), (lambda x: 0 if x < 0 else x, 1):
        with counted() as counts:
            ga.vectorize(function)(x)
        assert counts["downloads"] == downloads


def test_options():
    like_numpy(piecewise, X, otypes="f")
    like_numpy(leaves_two_loops, N, otypes=[float, np.int16])
    like_numpy(piecewise, X[:0])
    like_numpy(piecewise, X[:0], otypes=[float])
    like_numpy(lambda x, y: x - y, X[:9, None], N[::-1])

    def polynomial(p, x, mode="sum", offset=None):
        total = 0 if offset is None else offset
        for c in p[::-1]:
            total = total * x + c if mode == "sum" else c
        return total

    agree(lambda xp, x: xp.vectorize(polynomial, excluded=["p"])(p=[1, 2, 3], x=x), X)
    agree(lambda xp, x: xp.vectorize(polynomial, excluded={0})(np.ones(2), x, "sum", offset=2), X)
    agree(lambda xp, x: xp.vectorize(otypes=[int])(escape_time)(x, 9), Z)
    agree(lambda xp: xp.vectorize(collatz)(27))
    assert ga.vectorize(collatz, doc="Steps").__doc__ == "Steps"
    assert_same(
        pickle.loads(pickle.dumps(ga.vectorize(collatz)))(ga.to_device(N[:3])), np.array([0, 1, 7])
    )


def test_constants_are_read_at_each_call():
    gain, table, settings = 1, [1.0], types.SimpleNamespace(shift=0)
    function, x = ga.vectorize(lambda x: x * gain + table[0] + settings.shift), ga.to_device(X)
    results = [function(x)]
    gain = 2
    results.append(function(x))
    table[0] = 5.0
    results.append(function(x))
    settings.shift = 1
    assert_same([*results, function(x)], [X + 1, X * 2 + 1, X * 2 + 5, X * 2 + 5 + 1])


class Table:
    def __init__(self, items):
        self.items = items

    def __getitem__(self, index):
        return self.items[index]


@pytest.mark.parametrize(
    "make",
    [
        lambda table: lambda x, table=table: x * table[0],
        lambda table: lambda x, *, table=table: x * sum(table),
        lambda table: functools.partial(lambda table, x: x * table[0], table),
        lambda table: functools.partial(lambda x, table: x * table[0], table=table),
        lambda table: lambda x: x * max(table),
        lambda table: functools.partial(lambda table, x: x * table[0], Table(table)),
    ],
)
@pytest.mark.parametrize("container", [list, collections.deque, np.array])
def test_a_change_to_a_table_is_seen_however_it_is_reached(make, container):
    table = container([2.0])
    function, x = ga.vectorize(make(table)), ga.to_device(X)
    before = function(x)
    table[0] = 3.0
    assert_same([before, function(x)], [X * 2, X * 3])


def test_a_dictionary_of_parameters_is_read_through_its_methods():
    def model(x):
        for power, weight in terms.items():
            x += weight * power
        return x * terms.get(3, 1)

    terms, function, n = {1: 2}, ga.vectorize(model), ga.to_device(N)
    before = function(n)
    terms[3] = 5
    assert_same([before, function(n)], [N + 2, (N + 17) * 5])


def test_reloaded_code_is_translated_again():
    function, x = ga.vectorize(lambda x: x + 1), ga.to_device(X)
    before = function(x)
    function.pyfunc.__code__ = (lambda x: x - 1).__code__
    assert_same([before, function(x)], [X + 1, X - 1])


def interpolates(x):
    knots = (-1.0, 0.0, 0.5, 3.0)
    for i in range(len(knots) - 1):
        if knots[i] <= x < knots[i + 1]:
            return (x - knots[i]) / (knots[i + 1] - knots[i])
    return -1.0


def test_the_branch_that_leaves_a_loop_may_index_a_table():
    assert like_numpy(interpolates, X) is not None


def test_constants_raise_nothing_on_a_branch_that_no_element_takes():
    def series(x):
        total = 0.0
        for k in range(4):
            if k > abs(x):
                total += 1 / k + math.log(k) + 7 % k
        return total

    assert like_numpy(series, X) is not None


def test_steps_that_only_python_s_integers_allow():
    pixels = np.arange(1, 256, dtype="u1")
    for function in (lambda p: p * 300, lambda p: p**-2, lambda p: -1 * p):
        assert like_numpy(function, pixels, otypes=[float]) is not None
        assert like_numpy(function, pixels) is None
    assert like_numpy(lambda p: 0.0 if p < 9 else p * 300 / 7, pixels) is not None


def test_an_inner_vectorized_function_keeps_its_otypes():
    inner = np.vectorize(lambda x: x * 1.5, otypes=[int])
    assert like_numpy(lambda x: inner(x) + 0.25, X) is not None


def plus_one(function):
    @functools.wraps(function)
    def wrapper(*args, **keywords):
        return function(*args, **keywords) + 1

    return wrapper


def test_decorators_and_unpacked_arguments():
    def line(x, slope=2, shift=0):
        return x * slope + shift if x > 0 else -x

    for function in (
        plus_one(plus_one(line)),
        functools.cache(line),
        lambda x, slope: line(x, *[slope], 1) + line(*(x, 1), shift=slope),
        lambda x, slope: operator.mul(x, slope) + any((x > 1, x < -1)) + all([x, slope > 9]),
    ):
        agree(lambda xp, x, n, f=function: xp.vectorize(f)(x, slope=n), X, N)


@pytest.mark.parametrize("function", [escape_time, escape_time_by_while])
def test_it_fuses_with_the_steps_around_it(function):
    z = ga.to_device(Z)
    with counted() as counts:
        total = (ga.vectorize(function)(z[1:] * 2, 30) + 1).sum()
        assert int(total) == (np.vectorize(function)(Z[1:] * 2, 30) + 1).sum()
    assert (counts["launches"], counts["downloads"]) == (1, 1)
    assert "if not" in ga.explain(ga.vectorize(function)(z))


def test_a_pending_result_keeps_its_value_in_any_use():
    def body(xp, z, n):
        times = xp.vectorize(escape_time)(z)
        again = functools.reduce(lambda t, _: xp.vectorize(skips)(t % 17 + 1), range(4), times)
        z[...] = 0
        n[xp.vectorize(skips)(n) % 7 > 3] = 0
        return times[::2], times.cumsum(), times.reshape(-1, 4).max(1), times[times > 3], again

    agree(body, Z, N)


def test_windows_before_and_after_it():
    def body(xp, n):
        smooth = functools.partial(xp.convolve, v=xp.ones(3, int), mode="same")
        return xp.vectorize(escape_time)(smooth(xp.vectorize(escape_time)(n / 2000)) / 99)

    for mode in ("interpreted", "compiled"):
        with ga.kernels(mode):
            agree(body, N)


def test_reductions_before_and_after_it():
    def body(xp, z):
        times = xp.vectorize(escape_time)(z - z.real.min(1, keepdims=True))
        return times - times.max(1, keepdims=True), times.min(), times.sum()

    with ga.kernels("compiled"), compiled_for_gpu():
        agree(body, np.tile(Z, (12, 1)))


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_search_sees_a_variable_s_last_value(axis):
    def body(xp, n):
        steps = xp.vectorize(collatz_peak)
        return steps(n).argmax(axis), steps(n).argmin(axis)

    agree(body, N.reshape(8, -1))


def test_routines_compile_for_the_gpu():
    with compiled_for_gpu():
        ga.vectorize(calls_others)(ga.to_device(X), ga.to_device(N))
        times = ga.vectorize(escape_time)(ga.to_device(Z))
        (ga.convolve(times, ga.ones(3)) + times[:1]).sum()


def catches(x):
    try:
        return 1 / x
    except ZeroDivisionError:
        return 0.0


def recurses(n):
    return 1 if n < 2 else n * recurses(n - 1)


def extends_a_list(x):
    terms = alias = [x, 1.0]
    terms += [2.0]
    return len(alias)


def appends(x):
    terms = []
    terms.append(x)
    return terms[0]


def shortens(x):
    terms = (x, 1.0)
    for _ in range(int(x)):
        terms = (terms[-1],)
    return terms[-1]


def reuses_a_generator(x):
    terms = (x * k for k in (1, 2))
    return sum(terms) - sum(terms)


@pytest.mark.parametrize(
    ("function", "reason", "line"),
    [
        (catches, "cannot catch", "except ZeroDivisionError:"),
        (recurses, "cannot recurse", "n * recurses(n - 1)"),
        (appends, "in place", "terms.append(x)"),
        (shortens, "changes its length", "terms"),
        (reuses_a_generator, "used once", "sum(terms) - sum(terms)"),
        (lambda x: len([k for k in (1, 2) if k > x]), "same length", "if k > x"),
        (lambda x: isinstance(max(0, x), int), "type differs", "isinstance"),
        (lambda x: np.sum([x, 1], axis=0), "axis", "np.sum([x, 1], axis=0)"),
        (extends_a_list, "in place", "terms += [2.0]"),
        (lambda x: catches(x) + 1, "catches", "except ZeroDivisionError:"),
        (lambda x: N[int(x)], "index", "N[int(x)]"),
        (lambda x: x + np.random.rand(), "once for each element", "np.random.rand()"),
        (lambda x: math.factorial(x), "takes an integer", "math.factorial(x)"),
        (
            lambda x: x + next(iter(COEFFICIENTS)),
            "once for each element",
            "next(iter(COEFFICIENTS))",
        ),
        (lambda x: str(x), "str is not among", "str(x)"),
        (lambda x: x >> 1, "unsupported operand", "x >> 1"),
    ],
)
def test_a_refusal_shows_the_line(function, reason, line):
    with pytest.raises(TypeError, match=reason) as caught:
        ga.vectorize(function)(ga.to_device(X))
    assert line in str(caught.value).splitlines()[-1]


@pytest.mark.parametrize("bounds", [(0, None), (None, 0.5)])
def test_clip_on_one_side(bounds):
    low, high = bounds
    agree(lambda xp, x: xp.vectorize(lambda x: np.clip(x, low, high))(x), X)


def test_other_refusals():
    x = ga.to_device(X)
    with pytest.raises(TypeError, match="str for"):
        ga.vectorize(lambda x: "low" if x < 0 else 1)(x)
    with pytest.raises(NotImplementedError, match="axis"):
        ga.vectorize(sum, signature="(n)->()")
    with pytest.raises(ga.TransferError):
        ga.vectorize(guarded)(X)
    with pytest.raises(TypeError, match="in parts"):
        ga.vectorize(lambda n: skips(skips(skips(skips(skips(n))))))(ga.to_device(N))


def test_ctrl_c_ends_a_loop_that_would_not_and_no_source_is_needed():
    program = """
import os, signal, subprocess, gpuarr as ga

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

def endless(n):
    while n != 0:
        for i in range(3):
            n += 2
    return n + 7

x = ga.arange(3000) * -6
for mode in ("interpreted", "compiled"):
    with ga.kernels(mode):
        ga.vectorize(endless)(x)
        subprocess.Popen(f"sleep 0.5; kill -INT {os.getpid()}", shell=True)
        try:
            ga.vectorize(endless)(x + 1)
        except KeyboardInterrupt:
            print(int(ga.vectorize(endless)(x).sum()))
"""
    done = run_python("-c", program)
    assert (done.stdout.split(), done.stderr) == (["21000"] * 2, "")


@pytest.mark.parametrize("repeats", [1204, 1202, 1201])
def test_a_loop_over_more_elements_than_a_gpu_has_threads(repeats):
    n = N[:1001]
    with ga.kernels("interpreted"):
        got = ga.vectorize(collatz_peak)(ga.to_device(np.tile(n, repeats)))
        assert_same(got, np.tile(np.vectorize(collatz_peak)(n), repeats))


@pytest.mark.parametrize("items", ["range(3)", "(1, 2)"])
def test_a_loop_whose_jumps_need_more_than_a_byte(items):
    names = {}
    exec(
        f"def f(n):\n for i in {items}:\n  n += i\n" + "  m = n; n = m\n" * 200 + " return n", names
    )
    assert like_numpy(names["f"], N) is not None
