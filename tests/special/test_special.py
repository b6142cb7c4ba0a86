import numpy as np
import pytest
import scipy.special
from oracle import TUNED_SIZE, agree, assert_same, compiled_for_gpu, counted, sample
from special_errors import domains, errors, on_device, other_domains, scale_of

import gpuarr as ga

DOMAINS = {dtype: domains(dtype, 500) for dtype in ("f4", "f8")}
UFUNCS = list(DOMAINS["f8"])
OTHERS = other_domains(500)
# CUDA's math library promises 10 ulps or better for most functions that these are built on.
ULPS = 16
# SciPy's own error in float64. It rounds x * x in the tails of the normal distribution, subtracts
# values of lgamma in beta and gammainc, and rounds the phase of a Bessel function.
SCIPYS_ULPS = {
    **dict.fromkeys(["erfc", "erfcx", "ndtr", "log_ndtr", "j0", "j1", "y0", "y1"], 1500),
    **dict.fromkeys(["beta", "betaln", "gammainc", "gammaincc", "chdtr", "chdtrc"], 15000),
    # It has the like errors in these, whose tails magnify any rounding.
    **dict.fromkeys(["jv", "yv", "iv", "ive", "kv", "kve", "betainc", "betaincc"], 15000),
    **dict.fromkeys(["gammaincinv", "gammainccinv", "chdtri", "betaincinv", "stdtr"], 1500),
    **dict.fromkeys(["expi", "dawsn"], 200),
    "binom": 10**5,
}
# From mpmath, where SciPy is inexact or gives up.
EXACT = [
    ("exp1", (4.8 + 0.001j,), (0.0014529929010162043 - 1.7145302055876798e-06j)),
    ("exp1", (-715 + 1j,), (-2.5144294024099675e307 + 3.903954642229246e307j)),
    ("exp1", (-20 + 3j,), (24171587.21895108 + 7456212.52602936j)),
    ("zeta", (0.5 + 49j,), (0.6664183114492562 - 0.20366296564540798j)),
    ("zeta", (-3.5 - 7j,), (-0.4133330712178882 - 1.8418264619701228j)),
    ("zeta", (-1e-09 + 1e-09j,), (-0.49999999908106146 - 9.189385311983164e-10j)),
    ("zeta", (1 + 1e-06j,), (0.5772156649015378 - 999999.9999999272j)),
    ("gammaln", (1.0000000009313226,), -5.375739784311044e-10),
    ("gammaln", (5e-324,), 744.4400719213812),
    ("digamma", (1.4616321449683622,), -9.241265521729427e-17),
    ("digamma", (-1e-09,), 999999999.4227843),
    ("beta", (2.5, 1000000.0), 1.3293378956699076e-15),
    ("beta", (-171.5, 2.0), 3.419884920872413e-05),
    ("beta", (80.1, 70.3), 2.9991296741766084e-46),
    ("betaln", (0.1, 1000000.0), 0.8711616409377844),
    ("betaln", (1000000000.0, 1000000000000.0), -7908255121.840948),
    ("betaln", (-1.5, 1000000.0), 21.58331097732164),
    ("erfc", (26.1,), 3.081217493314593e-298),
    ("erfcx", (-26.1,), 1.4020839342379247e296),
    ("erfcx", (1e200,), 5.641895835477563e-201),
    ("ndtr", (-37.3,), 8.205494844930773e-305),
    ("log_ndtr", (30.7,), -2.8458302208738193e-207),
    ("log_ndtr", (-1e100,), -5e199),
    ("erfcinv", (1e-300,), 26.209469960516124),
    ("i0", (713.0,), 6.705128263670996e307),
    ("i1", (-713.0,), -6.700424559186402e307),
    ("j0", (-977.0,), -0.017399069723677437),
    ("j0", (2.404825557695773,), -6.10876525973673e-17),
    ("j0", (999999999999.0,), -6.109903227099817e-07),
    ("j0", (1000000000000.0,), 1.0167125050040682e-07),
    ("j1", (-7.015586669815619,), -2.825339409478929e-17),
    ("y0", (5e-324,), -473.9990734230043),
    ("y0", (30000000000000.0,), -1.4503290000920315e-07),
    ("y1", (7.999999999999999,), -0.15806046173124771),
    ("y1", (999999999999.0,), 6.109903227097251e-07),
    ("y1", (30000000000000.0,), 1.3642470224991833e-08),
    ("dawsn", (0.9241388730045919,), 0.5410442246351816),
    ("dawsn", (-99999999.0,), -5.000000050000001e-09),
    ("j0", (10.0,), -0.24593576445134835),
    ("j1", (-1000000000000000.0,), -2.4468665123771328e-08),
    ("j1", (8.0,), 0.23463634685391463),
    ("y0", (8.5,), 0.27020510536578746),
    ("y1", (123456.0,), 0.00226820049362237),
    ("gammainc", (100000.0, 100300.0), 0.8286363112512076),
    ("gammainc", (300.0, 250.0), 0.0011623936310546183),
    ("gammainc", (0.5, 1e-200), 1.1283791670955125e-100),
    ("gammaincc", (100000.0, 101000.0), 0.0008084215129255907),
    ("gammaincc", (1e-18, 0.9), 2.6018393932599966e-19),
    ("gammaincc", (7.5, 690.0), 3.321225096494914e-285),
    ("gammaincc", (99.0, 100.0), 0.4468402049117042),
    ("binom", (0.75, 37000000000.5), -6.627155655713468e-20),
    ("expi", (714.5,), 2.8184750711257005e307),
    ("kv", (0.503, 1e-10), 133787.15398530656),
    ("jv", (2.5, 1e17), 1.1720710149675633e-09),
    ("yv", (0.25, 1e200), -7.605849565853397e-101),
    ("betaincc", (1e-12, 3.0, 0.1), 9.975850929939945e-13),
    ("stdtr", (0.5, -1e200), 3.207009754142229e-101),
]


def special(xp):
    return scipy.special if xp is np else ga.special


def test_every_ufunc_is_covered():
    ufuncs = {getattr(ga.special, name) for name in ga.special.__all__}
    assert {f.__name__ for f in ufuncs if isinstance(f, ga.ufunc)} == {*UFUNCS, "wofz"}


@pytest.mark.parametrize("dtype", DOMAINS)
@pytest.mark.parametrize("name", UFUNCS)
def test_across_the_domain(name, dtype):
    arguments = DOMAINS[dtype][name]
    function = getattr(scipy.special, name)
    got = function(*map(ga.to_device, arguments))
    assert (type(got), got.dtype) == (ga.ndarray, dtype)
    want = function(*(x.astype("f8") for x in arguments))
    if name == "digamma":
        # SciPy loses digits just above a pole, so the reflection is done here.
        x = arguments[0].astype("f8")
        left = (x < -0.5) & (x != np.rint(x))
        want[left] = function(1 - x[left]) - np.pi / np.tan(np.pi * (x - np.rint(x))[left])
    if name == "betaincinv":
        # SciPy stops early at some tiny roots. There the integral is a power of x.
        a, b, p = (x.astype("f8") for x in arguments)
        tiny = (want * b < 1e-14) & (want > 1e-300)
        want[tiny] *= (p / scipy.special.betainc(a, b, want).clip(1e-300))[tiny] ** (1 / a[tiny])
    # Near the roots of these, SciPy is exact only in absolute terms.
    scale = 1 if name in ("gammaln", "loggamma", "digamma") else scale_of(name, *arguments)
    error = errors(got.to_host(), want, scale)
    allowed = ULPS + (SCIPYS_ULPS.get(name, 0) if dtype == "f8" else 0)
    assert error.max() <= allowed, [x[error.argmax()] for x in arguments]


@pytest.mark.parametrize("dtype", DOMAINS)
@pytest.mark.parametrize("name", UFUNCS)
def test_poles_and_infinities(name, dtype):
    edges = np.array([0, -0.0, 0.5, -0.5, 1, -1, 2, -2, 3, -4, np.inf, -np.inf, np.nan], dtype)
    arguments = [x.ravel() for x in np.meshgrid(*[edges] * getattr(ga.special, name).nin)]
    got, want = on_device(name, *arguments), getattr(scipy.special, name)(*arguments)
    wrong = errors(got, want.astype("f8"), 1) > ULPS
    if name in ("jv", "iv", "ive", "binom", "betaincinv"):
        # These have limits where SciPy gives up.
        wrong &= ~(np.isnan(want) & (np.isinf(arguments).any(0) | (arguments[-1] == 0)))
    if name in ("gammaincinv", "gammainccinv", "chdtri"):
        # SciPy lets a probability outside [0, 1] through at this shape.
        wrong &= ~((arguments[0] == 0) & np.signbit(arguments[0]))
    assert not wrong.any(), np.transpose([*arguments, got, want])[wrong].tolist()


@pytest.mark.parametrize(("name", "arguments", "want"), EXACT)
def test_where_scipy_is_inexact(name, arguments, want):
    got = on_device(name, *(np.array([x, x]) for x in arguments))
    # An exponential magnifies the rounding of its exponent.
    exponent = abs(np.log(abs(want))) if name in ("beta", "gammainc", "gammaincc", "stdtr") else 0
    if name == "zeta":
        exponent = abs(arguments[0].imag) * np.log(10 + abs(arguments[0].imag))
    assert errors(got, np.array([want, want]), 0).max() <= ULPS + 2 * exponent


def test_float32_gammaln_keeps_its_digits_at_roots_and_seams():
    near = [at * (1 + np.arange(-500, 500) * 2.0**-23) for at in (0.5, 1, 2, 3, 8)]
    x = np.concatenate([*near, np.linspace(0, 12, 20_000), np.geomspace(1e-44, 4e36, 5000)])
    x = x.astype("f4")
    assert errors(on_device("gammaln", x), scipy.special.gammaln(x.astype("f8")), 0).max() <= 2.5


def test_incomplete_gamma_of_huge_orders():
    a = 10.0 ** np.arange(12, 300, 7)
    # The first correction to a half is 1 / (3 sqrt(2 pi a)), and the next is 1e-20 here.
    want = 0.5 + 1 / (3 * np.sqrt(2 * np.pi * a))
    assert_same(ga.special.gammainc(ga.to_device(a), ga.to_device(a)), want, ulps=4)


def test_each_compiles_for_a_gpu():
    both = [ga.to_device(np.ones(3, dtype)) for dtype in DOMAINS]
    functions = [getattr(ga.special, name) for name in UFUNCS]
    with compiled_for_gpu():
        for first in range(0, len(functions), 10):
            sum(f(*[x] * f.nin) for f in functions[first : first + 10] for x in both).to_host()
        x = both[1]
        (ga.special.zeta(x) + ga.special.lambertw(x) + ga.special.sph_harm_y(2, 1, x, x)).to_host()


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "i4", "u8", "f2"])
def test_other_dtypes_take_the_first_loop_that_holds_them(dtype):
    # As SciPy 1.18 does. Earlier versions give float64 for them all.
    host = sample(dtype, 9)
    want = scipy.special.erf(host.astype(np.promote_types(dtype, "f4")))
    assert_same(ga.special.erf(ga.to_device(host)), want, ulps=ULPS)


@pytest.mark.parametrize("name", ["gammaln", "ellipk", "log_expit"])
def test_complex_input_is_refused(name):
    with pytest.raises(TypeError, match="complex128"):
        getattr(ga.special, name)(ga.ones(3, complex))


@pytest.mark.parametrize("name", OTHERS)
def test_complex_arguments_and_other_functions(name):
    arguments = OTHERS[name]
    got, want = on_device(name, *arguments), getattr(scipy.special, name.split()[-1])(*arguments)
    assert got.dtype == want.dtype
    if name == "Riemann zeta":
        # SciPy loses digits next to the zeros below 0, so the reflection is done here.
        s = arguments[0][arguments[0] < -1]
        sine = np.sin(np.pi * (s / 2 - np.rint(s / 2))) * (-1) ** np.rint(s / 2)
        factor = sine / np.pi * (2 * np.pi) ** s * scipy.special.gamma(1 - s)
        want[arguments[0] < -1] = factor * scipy.special.zeta(1 - s)
    # SciPy rounds the exponents of the error functions, and the phase of a Bessel function. It
    # loses more in two functions, which EXACT therefore has too.
    error = errors(got, want, scale_of(name, *arguments))
    scipys = {"complex exp1": 10**4, "complex zeta": 10**8}.get(name, 2000)
    assert error.max() <= scipys, [x[error.argmax()] for x in arguments]


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize("name", ["gamma", "loggamma", "digamma", "erf", "erfc", "erfcx", "wofz"])
def test_complex_poles_cuts_and_infinities(name, dtype):
    edges = [0, -0.0, 0.5, -0.5, 1, -1, 2, -2.5, np.inf, -np.inf, np.nan]
    z = np.array([complex(x, y) for x in edges for y in edges], dtype)
    got = getattr(scipy.special, name)(ga.to_device(z)).to_host()
    want = getattr(scipy.special, name)(z)
    if name == "gamma":
        # SciPy 1.17 gave zero for some of these.
        want[np.isinf(z)] = complex(np.nan, np.nan)
    assert got.dtype == dtype
    assert z[errors(got, want.astype("c16"), 1) > 64].tolist() == []


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_the_axes_and_cuts_of_the_complex_integrals_and_bessel_functions(dtype):
    edges = [0, -0.0, 0.5, -0.5, 3, -3, 50, -50, np.nan]
    z = np.array([complex(x, y) for x in edges for y in edges if x or y], dtype)
    v = np.array([0, 0.5, -0.75, 3, -3], z.real.dtype)[:, None]
    for name, *arguments in [("exp1", z), ("expi", z), *((f, v, z) for f in ("jv", "iv", "kv"))]:
        got, want = on_device(name, *arguments), getattr(scipy.special, name)(*arguments)
        assert got.dtype == want.dtype
        assert errors(got, want.astype("c16"), 0.01).max() < 500, name


def test_an_order_and_hurwitz_s_arguments_are_real():
    for function in (ga.special.jv, ga.special.zeta, ga.vectorize(scipy.special.kv)):
        with pytest.raises(TypeError, match="real"):
            function(ga.ones(3, complex), 2)


def test_scipys_wrappers_reach_the_device():
    s, x = scipy.special, np.array([1.5, 4])
    agree(lambda xp, x: (s.zeta(x), s.zeta(x, 3), s.lambertw(x, 1)), x, ulps=ULPS)


def test_a_narrow_voigt_profile_keeps_its_digits():
    z = np.linspace(0, 40, 300)[:, None] + 1j * np.geomspace(1e-200, 1, 30)
    np.testing.assert_allclose(on_device("wofz", z).real, scipy.special.wofz(z).real, 1e-12)


def test_bessel_functions_of_large_order_near_their_turning_point():
    v = np.geomspace(100, 1e6, 40)[:, None]
    x = v + np.cbrt(v) * np.linspace(-20, 20, 41)
    for name in ("jv", "yv"):
        want = getattr(scipy.special, name)(v, x)
        assert errors(on_device(name, v, x), want, (x > v) / np.cbrt(v)).max() < 1e6


def test_incomplete_beta_of_huge_shapes():
    a, distance = np.array([1e6, 9.9e8, 1.1e9, 1e11])[:, None], np.array([-9, -1, 0, 0.1, 5])
    x = 0.25 + distance * np.sqrt(3 / 64 / a)
    want = scipy.special.betainc(a, 3 * a, x)
    np.testing.assert_allclose(on_device("betainc", a, 3 * a, x), want, 1e-9)
    np.testing.assert_allclose(on_device("betaincinv", a, 3 * a, want), x, 1e-11)


X = np.array([-3.25, -1, -0.3, 0, 1e-200, 0.25, 1, 2.5, 40, np.inf, np.nan])
N = np.arange(-1, 6)[:, None]


@pytest.mark.parametrize(
    "body",
    [
        lambda s, n, x: s.zeta(x),
        lambda s, n, x: s.zeta(x.astype("f4")),
        lambda s, n, x: s.zeta(n, x[:-2]),
        lambda s, n, x: s.zeta(2.5, x[:-2], out=x[:-2].copy()),
        lambda s, n, x: s.polygamma(n[1:], x[:-2]),
        lambda s, n, x: s.polygamma(0, x),
        lambda s, n, x: s.polygamma(3, x[:-2]),
        lambda s, n, x: s.multigammaln(x[6:9] + 1, 4),
        lambda s, n, x: s.multigammaln(x[6:9], 4),
        lambda s, n, x: s.multigammaln(x[6:9], 1.5),
        lambda s, n, x: s.lambertw(x[:-1]),
        lambda s, n, x: s.lambertw(x[:-1], n, tol=1e-15),
        lambda s, n, x: s.spherical_jn(n, x),
        lambda s, n, x: s.spherical_jn(n[1:], x[1::2], derivative=True),
        lambda s, n, x: s.sph_harm_y(n[1:], -2, x[:9], 0.7),
        lambda s, n, x: s.binom(n + 50, 25),
        lambda s, n, x: s.huber(1.5, x.astype("f4")),
        lambda s, n, x: s.chdtr(3, x, out=x.copy(), where=x > 0.5),
        lambda s, n, x: s.boxcox(x, 0.5, x.copy()),
        lambda s, n, x: s.kl_div(x),
    ],
)
def test_calls(body):
    agree(lambda xp, n, x: body(special(xp), n, x), N, X, ulps=256, scale=1e-3)


def test_harmonics_of_single_precision_angles():
    angles = X[:9].astype("f4")
    # SciPy 1.17 gave double precision.
    want = scipy.special.sph_harm_y(4, N, angles, angles).astype("c8")
    got = ga.special.sph_harm_y(4, *map(ga.to_device, (N, angles, angles)))
    assert_same(got, want, ulps=256, scale=1e-3)


def test_a_sum_of_special_functions_is_one_pass():
    host = np.linspace(0.5, 9, 4 * TUNED_SIZE)
    x = ga.to_device(host)
    with counted() as counts:
        total = (scipy.special.psi(x) * ga.special.gammainc(x, 2) + ga.special.i0e(x)).sum()
        ga.evaluate(total)
    assert counts["launches"] == 1
    assert counts["peak_bytes"] < x.nbytes
    want = scipy.special.psi(host) * scipy.special.gammainc(host, 2) + scipy.special.i0e(host)
    assert_same(total, want.sum(), ulps=64)


ROWS = np.array(
    [[1, 2, 3], [1e3, 1e3, -1e3], [-np.inf, 0, 1], [-np.inf] * 3, [np.inf, 0, 1], [np.nan, 0, 1]]
)


@pytest.mark.parametrize("name", ["logsumexp", "softmax", "log_softmax"])
class TestSumsOfExponentials:
    @pytest.mark.parametrize(
        ("dtype", "axis"), [("f8", None), ("f4", -1), ("f8", (0, 2)), ("i8", 0), ("f8", 3)]
    )
    def test_axes(self, name, dtype, axis):
        x = sample(dtype, (4, 5, 6))
        agree(lambda xp, x: getattr(special(xp), name)(x, axis=axis), x, ulps=32, scale=1)

    def test_extreme_rows(self, name):
        agree(lambda xp, x: getattr(special(xp), name)(x, axis=1), ROWS, ulps=8, scale=1)

    def test_scalar(self, name):
        agree(lambda xp, x: getattr(special(xp), name)(x), np.array(2.5), ulps=8)

    def test_stays_on_the_device(self, name):
        x = ga.to_device(sample("f4", (TUNED_SIZE // 64, 64)))
        with counted() as counts:
            ga.evaluate(getattr(ga.special, name)(x, axis=1))
        assert counts["uploads"] == counts["downloads"] == 0
        assert counts["launches"] <= 4


@pytest.mark.parametrize("return_sign", [False, True])
@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_logsumexp_with_weights(dtype, return_sign):
    a, b = sample(dtype, (6, 3)), np.array([1.0, -0.5, 0])
    a[0, 2] = np.inf

    def body(xp, a, b):
        return special(xp).logsumexp(a, 1, b, keepdims=True, return_sign=return_sign)

    agree(body, a, b, ulps=64, scale=1)


def test_logsumexp_keeps_small_terms():
    agree(lambda xp, x: special(xp).logsumexp(x), np.array([0.0, -40]), ulps=4)


def test_logsumexp_of_nothing():
    agree(lambda xp, x: special(xp).logsumexp(x, axis=1, return_sign=True), np.ones((2, 0)))
    agree(lambda xp, x: special(xp).logsumexp(x, b=x), np.ones(0))


def test_logsumexp_of_a_complex_infinity_has_its_angle():
    agree(lambda xp, x: special(xp).logsumexp(x), np.array([1, complex(np.inf, 0.75)]), ulps=4)


def test_logsumexp_broadcasts_a_to_the_weights():
    agree(lambda xp, b: special(xp).logsumexp(2.0, b=b), np.array([1.0, 2, 3]), ulps=4)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_beta_of_two_poles(dtype):
    poles = np.array([0, -1, -2, -3, -171, -172, -(2.0**40)], dtype)
    got = ga.special.beta(ga.to_device(poles[:, None]), ga.to_device(poles))
    assert_same(got, scipy.special.beta(poles[:, None], poles))
