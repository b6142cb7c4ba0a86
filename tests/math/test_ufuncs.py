"""Every elementwise ufunc and dtype, on special values and in every layout."""

import decimal
import itertools
from decimal import Decimal

import numpy as np
import pytest
import scipy.special
from oracle import DTYPES, LAYOUTS, TUNED_SIZE, agree, assert_same, sample, special_values

import gpuarr as ga
from gpuarr import _core

NAMES = sorted(
    {
        ufunc.__name__
        for ufunc in vars(np).values()
        if isinstance(ufunc, np.ufunc) and ufunc.signature is None and ufunc is not np.isnat
    }
)
# Each library's versions of these are right only to the last few places.
INEXACT = {
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logaddexp", "logaddexp2"),
    *("sin", "cos", "tan", "sinh", "cosh", "tanh", "cbrt", "hypot", "power", "float_power"),
    *("arcsin", "arccos", "arctan", "arctan2", "arcsinh", "arccosh", "arctanh"),
}
# NumPy may fuse the multiplications and additions of these, for complex numbers.
INEXACT_IF_COMPLEX = {"multiply", "square", "divide", "reciprocal", "absolute", "sign", "sqrt"}
# Which of two equal zeros NumPy gives depends on the processor.
ANY_ZERO = {"maximum", "minimum", "fmax", "fmin"}


def has_loop(name, dtype):
    """Whether NumPy computes this dtype without casting it."""
    return any(types.startswith(dtype.char) for types in getattr(np, name).types)


LOOPS = [(name, dtype) for name in NAMES for dtype in DTYPES if has_loop(name, dtype)]
each_loop = pytest.mark.parametrize(("name", "dtype"), LOOPS, ids=str)


def operands_for(name, first, second):
    if getattr(np, name).nin == 1:
        return [first]
    if name == "ldexp":
        with np.errstate(all="ignore"):
            second = np.asarray(np.clip(np.nan_to_num(second) * 3, -3000, 3000)).astype("i4")
    if name == "power" and first.dtype.kind == "i":
        second = np.asarray(np.maximum(second, 0))
    return [first, second]


def function(xp, name):
    """NumPy's logaddexp loses digits near zero, so the oracle runs it in long double."""
    if xp is np and name.startswith("logaddexp"):
        return lambda a, b: getattr(np, name)(a, b, dtype=np.longdouble).astype(a.dtype)
    if xp is np and name == "nextafter":
        # As in C. Before 2.5, NumPy gives the first of two float16 zeros.
        return lambda a, b: np.where(a == b, b, np.nextafter(a, b)).astype(np.result_type(a, b))
    return getattr(xp, name)


def closeness(name, dtype):
    if dtype.kind == "c" and name in INEXACT | INEXACT_IF_COMPLEX:
        # A power's phase is as far off as its exponent times a logarithm is large.
        return {"ulps": 64 if "power" in name else 8, "scale": name in ("log1p", "expm1")}
    return {"ulps": 4 if name in INEXACT else 0, "signed_zeros": name not in ANY_ZERO}


@each_loop
def test_special_values(name, dtype):
    values = special_values(dtype)
    if dtype.kind == "c" and name in ("multiply", "square", "power", "float_power"):
        # Whether a product overflows on the way depends on that fusing, as does a phase of 1e38.
        parts = abs(values.view(np.finfo(dtype).dtype)).reshape(-1, 2)
        values = values[(parts != np.finfo(dtype).max).all(axis=1)]
    pairs = np.repeat(values, len(values)), np.tile(values, len(values))
    operands = operands_for(name, *pairs) if getattr(np, name).nin == 2 else [values]
    options = closeness(name, dtype)
    if dtype.kind == "c" and "power" in name:
        options["ulps"] *= -np.log(np.finfo(dtype).smallest_subnormal) / 16
    agree(lambda xp, *arrays: function(xp, name)(*arrays), *operands, **options)


@each_loop
def test_views_and_sizes(name, dtype):
    def check(shape, arrange):
        operands = operands_for(name, sample(dtype, shape, 1), sample(dtype, shape, 2))
        agree(
            lambda xp, *arrays: function(xp, name)(*(arrange(xp, x) for x in arrays)),
            *operands,
            **closeness(name, dtype),
        )

    for shape in [(0,), (3, 0), (1,), (31,), (33,), (255,), (257,), (TUNED_SIZE + 33,)]:
        check(shape, LAYOUTS["contiguous"])
    for layout in ("transposed", "reversed", "unaligned"):
        check((5, 7), LAYOUTS[layout])
    check((7,), lambda xp, x: xp.broadcast_to(x, (3, 7)))
    check((), LAYOUTS["contiguous"])


@pytest.fixture
def scalar_functions():
    """On the cpu device, NumPy's own loops would stand in for most of the inexact ones."""
    _core.use_numpy_loops(False)
    yield
    _core.use_numpy_loops(True)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        loop
        for loop in LOOPS
        if loop[0] in {*INEXACT, "remainder", "absolute", "sqrt"} and loop[1].char in "efdFD"
    ],
    ids=str,
)
def test_the_scalar_functions_of_a_gpu(name, dtype, scalar_functions):
    with ga.Device("cpu"):
        test_special_values(name, dtype)
        test_views_and_sizes(name, dtype)


@pytest.mark.parametrize("name", ["logaddexp", "logaddexp2"])
@pytest.mark.parametrize(("dtype", "nearest"), [("f4", 7), ("f8", 14)])
def test_logaddexp_of_probabilities_that_add_up_to_nearly_one(name, dtype, nearest):
    rng = np.random.default_rng(0)
    p = 10 ** rng.uniform(-30, -0.3, 200)
    q = p * (1 + rng.choice([-1, 1], 200) * 10 ** rng.uniform(-nearest, -1, 200))
    with decimal.localcontext(prec=80):
        unit = Decimal(1) if name == "logaddexp" else Decimal(2).ln()
        a, b = logs = (np.array([np.log1p(-p), np.log(q)]) / float(unit)).astype(dtype)
        want = [sum((Decimal(x) * unit).exp() for x in two).ln() / unit for two in logs.T.tolist()]
    got = getattr(ga, name)(ga.to_device(a), ga.to_device(b))
    assert_same(got, np.array(want, float).astype(dtype), ulps=4)


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_float32_sines_near_roots_and_far_out(name, scalar_functions):
    roots = np.arange(1, 50_000) * (np.pi / 2)
    x = np.concatenate([roots, -roots + np.pi / 4, np.geomspace(1e-40, 3e38, 20_000)]).astype("f4")
    got = getattr(ga, name)(ga.to_device(x))
    assert_same(got, getattr(np, name)(x, dtype="f8").astype("f4"), ulps=2)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_dividing_by_a_power_of_two_is_exact(dtype):
    x = np.concatenate([special_values(dtype), sample(dtype, 99) * np.finfo(dtype).tiny])
    for divisor in [
        2,
        3,
        0.25,
        -4,
        2.0**99,
        2.0**-149,
        2.0**127,
        2.0**-1074,
        0,
        np.inf,
        np.int8(8),
    ]:
        agree(lambda xp, x, divisor=divisor: x / divisor, x, signed_zeros=True)


@pytest.mark.parametrize("name", ["exp", "sinh", "cosh"])
@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex_exponentials_overflow_no_sooner_than_their_parts(name, dtype):
    sizes = np.log(np.finfo(dtype).max) + np.linspace(-2, 3, 50)
    z = np.outer(np.append(sizes, -sizes), [1, 1, 1]) + np.array([1j, 1e-20j, 1.5j])
    agree(lambda xp, z: getattr(xp, name)(z), z.astype(dtype), ulps=8)


def test_hypot_neither_overflows_nor_underflows():
    a = np.ldexp(sample("f8", 2090).clip(-1, 1), np.arange(-1070, 1020))
    agree(lambda xp, a, b: xp.hypot(a, b), a, a * sample("f8", a.size, 1), ulps=2)


@pytest.mark.parametrize("name", NAMES)
def test_result_dtypes(name):
    ours, theirs = getattr(ga, name), getattr(np, name)
    kinds = [*DTYPES, True, 2, 2.0, 2j]
    for operands in itertools.product(kinds, repeat=theirs.nin):
        if not any(isinstance(kind, np.dtype) for kind in operands):
            continue

        def call(xp, function, operands=operands):
            results = function(
                *(xp.ones(0, kind) if isinstance(kind, np.dtype) else kind for kind in operands)
            )
            return [x.dtype for x in (results if isinstance(results, tuple) else [results])]

        try:
            want = call(np, theirs)
        except TypeError:
            with pytest.raises(TypeError):
                call(ga, ours)
        else:
            assert call(ga, ours) == want, operands


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_casts(source):
    for target in DTYPES:
        values = special_values(source)
        if source.kind in "fc" and target.kind in "iu":
            # What does not fit is undefined.
            real, limits = values.real.astype("f8"), np.iinfo(target)
            values = values[(real > limits.min - 1) & (real < limits.max)]
        agree(lambda xp, x, target=target: x.astype(target), values, signed_zeros=True)


@pytest.mark.parametrize("dtype", ["i8", "u8", "f8", "c8", "c16"])
def test_any_bit_but_a_sign_makes_a_wide_item_true(dtype):
    size = np.dtype(dtype).itemsize
    single_bits = np.packbits(np.eye(8 * size, dtype=bool), 1).view(dtype).ravel()
    values = np.append(single_bits, np.zeros(8 * size + 5, dtype))
    agree(lambda xp, x: x.astype(bool), np.random.default_rng(0).permutation(values))


def test_float16_changes_only_its_sign_bit():
    every = np.arange(2**16, dtype="u2").view("f2")
    agree(lambda xp, x: ((-x).view("u2"), abs(x).view("u2")), every)


def test_float16_rounds_once_and_to_even():
    halves = np.arange(0x7C00, dtype="u2").view("f2")
    ties = (halves[:-1].astype("f8") + halves[1:]) / 2
    agree(
        lambda xp, x: x.astype("f2"),
        np.concatenate([ties, ties * (1 + 2.0**-40), [65519.9, 65520]]),
    )
    agree(lambda xp, x: x.astype("f4"), halves)


def test_floats_that_do_not_fit_give_the_same_integers_on_every_device():
    x = ga.to_device(np.array([np.nan, np.inf, -1e30, -1.0]))
    assert x.astype("i4").tolist() == [-(2**31)] * 3 + [-1]
    assert x.astype("i8").tolist() == [-(2**63)] * 3 + [-1]
    assert x.astype("u1").tolist() == [0, 0, 0, 255]


@pytest.mark.parametrize(
    "name", ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
)
def test_integer_comparisons_are_exact(name):
    signed, unsigned = (
        special_values("i8")[:, None],
        np.append(special_values("u8"), np.uint64(2**63)),
    )
    agree(lambda xp, a, b: [getattr(xp, name)(a, b), getattr(xp, name)(b, a)], signed, unsigned)
    for dtype, number in itertools.product(
        ["u1", "i8", "u8"], [-1, 300, 2**63 + 5, 10**30, -(10**30)]
    ):
        agree(
            lambda xp, x, n=number: [getattr(xp, name)(x, n), getattr(xp, name)(n, x)],
            special_values(dtype),
        )


CALLS = {
    "python int too large": lambda xp, f, i: i.astype("u1") + 300,
    "python int negative": lambda xp, f, i: i.astype("u1") + -1,
    "python int past float": lambda xp, f, i: f + 10**400,
    "divide by large int": lambda xp, f, i: i.astype("u1") / 300,
    "numpy scalar is strong": lambda xp, f, i: f * np.float64(0.1),
    "numpy scalar on the left": lambda xp, f, i: [
        np.float32(2) - f,
        np.int8(0) < i,
        np.array(2.0) * f,
    ],
    "float overflows its dtype": lambda xp, f, i: f * 1e300,
    "lists": lambda xp, f, i: [f + [1, 2, 3, 4], (1.5, 2, 3, 4) * i, i - range(4)],  # noqa: RUF005
    "scalars only": lambda xp, f, i: [xp.add(1, 2.5), xp.sqrt(4), xp.less(1, 2)],
    "dtype": lambda xp, f, i: [xp.add(i, i, dtype="f4"), xp.divide(f, 200, dtype="f8")],
    "dtype refused": lambda xp, f, i: xp.add(f, f, dtype="i8"),
    "dtype with unsafe casting": lambda xp, f, i: xp.add(f, 1.5, dtype="i8", casting="unsafe"),
    "casting no": lambda xp, f, i: xp.add(f, i, casting="no"),
    "signature": lambda xp, f, i: xp.add(i, i, signature="dd->d"),
    "out": lambda xp, f, i: xp.multiply(i, 2, out=f) is f,
    "out by position": lambda xp, f, i: xp.negative(i, f),
    "out refused": lambda xp, f, i: xp.add(f, 1, out=i),
    "out with unsafe casting": lambda xp, f, i: xp.multiply(f, 9, out=(i,), casting="unsafe"),
    "out broadcasts inputs": lambda xp, f, i: xp.add(i[0], 1, out=f),
    "out too small": lambda xp, f, i: xp.add(f, 1, out=f[0]),
    "out read-only": lambda xp, f, i: xp.add(f, 1, out=xp.broadcast_to(f, (3, 4))),
    "out overlaps": lambda xp, f, i: xp.add(f[:, :-1], f[::-1, 1:], out=f[:, 1:]),
    "where": lambda xp, f, i: xp.add(i, 100, out=f, where=i > 0),
    "where broadcasts": lambda xp, f, i: xp.negative(f, out=f, where=[True, False, False, True]),
    "where false": lambda xp, f, i: xp.negative(f, out=f, where=False),
    "where not bool": lambda xp, f, i: xp.negative(f, out=f, where=i),
    "two outputs": lambda xp, f, i: [xp.modf(f), xp.frexp(f), divmod(i, 3), divmod(7, f)],
    "two outputs into inputs": lambda xp, f, i: xp.divmod(i[0], i[1], out=(i[1], i[0])),
    "one of two outputs": lambda xp, f, i: xp.modf(f, out=(f, None)),
    "shapes": lambda xp, f, i: f + i[:, :3],
    "unknown keyword": lambda xp, f, i: xp.add(f, f, axis=0),
    "too few": lambda xp, f, i: xp.add(f),
    "string": lambda xp, f, i: xp.add(f, "1"),
    "negative power": lambda xp, f, i: i**-1,
    "negative powers": lambda xp, f, i: 2**i,
    "negative powers unselected": lambda xp, f, i: xp.power(2, i, out=i, where=i >= 0),
    "exact integer power": lambda xp, f, i: xp.asarray([3, 7, 94906267]) ** xp.asarray([39, 22, 2]),
    "power shortcuts": lambda xp, f, i: [
        f**2,
        abs(f) ** 0.5,
        f**-1,
        f**1,
        f**2.0,
        i**2,
        (i > 0) ** 2,
    ],
    "operators": lambda xp, f, i: [
        -f,
        +f,
        ~i,
        i // 2,
        i % -3,
        i << 2,
        64 >> abs(i),
        i & 3,
        5 | i,
        i ^ i[0],
    ],
    "bool minus": lambda xp, f, i: (f > 0) - (i > 0),
    "in place refuses to narrow": lambda xp, f, i: i.__iadd__(1.5),
    "in place": lambda xp, f, i: [
        f.__imul__(i),
        f.__itruediv__(3),
        i.__ipow__(2),
        i.__ifloordiv__(2),
    ],
    "select": lambda xp, f, i: [
        xp.where(i, f, 0),
        xp.where(f > 0, 1, 2.5),
        xp.where(True, i, f[0]),
    ],
    "select with one choice": lambda xp, f, i: xp.where(f > 0, 1),
    "clip": lambda xp, f, i: [
        f.clip(-0.5, 0.5),
        xp.clip(i, None, 3),
        xp.clip(i, f, 4),
        f.clip(min=0),
    ],
    "clip past the dtype": lambda xp, f, i: xp.clip(i.astype("u1"), -1, 300),
    "clip crossed": lambda xp, f, i: xp.clip(f, 1, -1, out=f),
    "clip nan": lambda xp, f, i: xp.clip(f, np.nan, 1),
    "round": lambda xp, f, i: [
        f.round(),
        xp.round(f, 2),
        (f * 500).round(-2),
        (i * 15).round(-1),
        i.round(1),
    ],
    "round complex": lambda xp, f, i: (f + 1j * f[::-1]).round(1),
    "isclose": lambda xp, f, i: [
        xp.isclose(f, f + 1e-5),
        xp.isclose(i, 1),
        xp.allclose(f, f),
        xp.array_equal(f, i),
    ],
}


@pytest.mark.parametrize("name", CALLS)
def test_call(name):
    agree(CALLS[name], sample("f4", (3, 4)), sample("i8", (3, 4)))


def test_where_refuses_a_python_int_that_does_not_fit():
    with pytest.raises(OverflowError):
        ga.where(ga.ones(2, bool), ga.ones(2, "u1"), 300)


def test_results_keep_their_operands_layout():
    def body(xp, x):
        t, p = x.T, x.transpose(1, 0, 2)
        results = [
            t + 1,
            t + t.copy(),
            p * p,
            p + p[0, 0],
            x[::-1, ::2] - 1,
            xp.add(t, 1, order="C"),
        ]
        return [
            r.strides
            for r in (
                *results,
                xp.negative(x, order="F"),
                xp.negative(t, order="A"),
                p.astype("f4"),
            )
        ]

    agree(body, sample("f8", (2, 3, 4)))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_log2_of_a_power_of_two_is_exact(dtype):
    info = np.finfo(dtype)
    exponents = np.arange(info.minexp - info.nmant, info.maxexp)
    powers = np.ldexp(np.ones(1, dtype), exponents)
    assert_same(ga.log2(ga.to_device(powers)), exponents.astype(dtype))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_whole_powers_and_their_logarithms_are_exact(dtype, scalar_functions):
    cases = [(b, e, b**e) for b in range(-30, 31) for e in range(12) if abs(b**e) < 2**24]
    cases += [(2, e, 2.0**e) for e in range(-120, 120)]
    cases += [(n * n, 0.5, n) for n in range(250)]
    tens = [(10, e, float(f"1e{e}")) for e in range(-20, 21)]
    bases, exponents, powers = np.array(cases + tens if dtype == "f8" else cases, dtype).T
    assert_same(ga.to_device(bases) ** ga.to_device(exponents), powers)
    _, exponents, powers = np.array(tens, dtype).T
    assert_same(ga.log10(ga.to_device(powers)), exponents)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u4", "i8", "u8"])
def test_powers_of_integers_wrap(dtype):
    bases, largest = sample(dtype, 700), np.iinfo(dtype).max
    exponents = np.random.default_rng(0).integers(largest, size=700, dtype=dtype, endpoint=True)
    exponents[:300] %= 5

    def body(xp, a, b):
        return a**b, a**0, a**7, a**largest, 3**b, xp.power(a, b, out=b)

    agree(body, bases, exponents)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("n", [0, 3, -100, 100, 101, -140, np.int8(-7), 2**20])
def test_ldexp_by_a_number_is_exact(dtype, n):
    x = np.concatenate([special_values(dtype), sample(dtype, 99) * np.finfo(dtype).tiny])
    with np.errstate(all="ignore"):
        agree(lambda xp, x: xp.ldexp(x, n), x, signed_zeros=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_powers_by_multiples_of_a_half(dtype):
    sizes = np.exp(sample("f8", 3000)).astype(dtype)
    bases = np.concatenate([special_values(dtype), sizes, -sizes])
    exponents = np.arange(-20, 21, dtype=dtype)[:, None] / 2
    with np.errstate(all="ignore"):
        want = (bases.astype(np.longdouble) ** exponents).astype(dtype)
    got = ga.to_device(bases) ** ga.to_device(exponents)
    assert_same(got, want, ulps=2, signed_zeros=True)
    # A kernel is compiled for such an exponent if it is a scalar.
    with ga.kernels("compiled"):
        for exponent in (3, -1.5):
            assert_same(ga.to_device(bases) ** exponent, got[int(20 + 2 * exponent)].to_host())


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_powers_by_any_exponent(dtype):
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 20_000))
    largest = np.log(np.finfo(dtype).max) * 1.2
    pairs = [(abs(x), 3 * y), (1 + x / 2, 60 * y), (np.full_like(x, 10), largest / 2.3 * y)]
    pairs += [(np.exp(largest / 1.21 * x), 1.2 * y), (1 + x / 1000, 1e5 * y), (x.round(), y)]
    bases, exponents = np.concatenate(pairs, 1).astype(dtype)
    with np.errstate(all="ignore"):
        want = (bases.astype(np.longdouble) ** exponents).astype(dtype)
    assert_same(ga.to_device(bases) ** ga.to_device(exponents), want, ulps=2, signed_zeros=True)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_floor_division_next_to_whole_quotients(dtype, scalar_functions):
    rng, digits = np.random.default_rng(0), np.finfo(dtype).nmant + 4
    wholes = np.round(2 ** rng.uniform(-2, digits, 20_000)) * rng.choice([-1, 1], 20_000)
    divisors = sample(dtype, 20_000)
    with np.errstate(all="ignore"):
        products = (wholes * divisors).astype(dtype)
        near = np.stack([products, np.nextafter(products, -np.inf), np.nextafter(products, np.inf)])
    agree(lambda xp, a, b: (a // b, a % b, *xp.divmod(a * 1, b)), near, divisors, signed_zeros=True)


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_near_and_far_angles_side_by_side(name):
    angles = sample("f4", TUNED_SIZE * 4)
    angles[::7] *= 1e9
    with ga.kernels("compiled"):
        got = getattr(ga, name)(ga.to_device(angles))
        assert_same(got, getattr(np, name)(angles.astype("f8")).astype("f4"), ulps=2)


@pytest.mark.parametrize("name", ["gammaln", "erf"])
@pytest.mark.parametrize("dtype", ["i1", "i8", "f2", "f4", "f8"])
def test_special_functions(name, dtype):
    values = np.concatenate([special_values(dtype), abs(sample(dtype, 200) * 5)])
    # SciPy overflows at the smallest subnormal float64, where the logarithm is finite.
    values = values[(values == 0) | ~(abs(values.astype("f8")) < 1e-308)]
    with np.errstate(all="ignore"):
        # SciPy chooses this dtype itself since 1.18.
        want = getattr(scipy.special, name)(values.astype(np.promote_types(dtype, "f4")))
    got = getattr(scipy.special, name)(ga.to_device(values))
    assert_same(got, want, ulps=6, scale=name == "gammaln")


def test_the_loop_that_numpy_2_6_added_for_positive():
    flags = sample("?", 5000)
    assert_same(ga._core.apply("positive", np.dtype(bool), ga.to_device(flags)), flags)
