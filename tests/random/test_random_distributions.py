"""Seeded statistical tests, and NumPy's shapes, dtypes and refusals."""

import numpy as np
import pytest
from oracle import INTEGERS, agree, assert_same, counted
from scipy import stats

import gpuarr as ga
from gpuarr.random import default_rng

N = 200_000
# With about 100 tests, a sound sampler fails some test for one seed in a thousand.
UNLIKELY = 1e-5


def assert_follows(draws, distribution):
    """Pearson's test on quantile bins, which are finer in the tails."""
    tails = [1e-4, 1e-3, 1e-2]
    edges = np.unique(distribution.ppf([*tails, *np.arange(1, 40) / 40, *np.subtract(1, tails)]))
    edges = edges[distribution.sf(edges) * draws.size > 5]
    expected = np.diff([0, *distribution.cdf(edges), 1]) * draws.size
    counts = np.bincount(np.searchsorted(edges, draws.ravel()), minlength=edges.size + 1)
    assert stats.chisquare(counts, expected).pvalue > UNLIKELY


CASES = [
    ("random", {}, stats.uniform()),
    ("random", {"dtype": "f4"}, stats.uniform()),
    ("uniform", {"low": -2, "high": 5}, stats.uniform(-2, 7)),
    ("standard_normal", {}, stats.norm()),
    ("standard_normal", {"dtype": "f4"}, stats.norm()),
    ("normal", {"loc": 3, "scale": 0.5}, stats.norm(3, 0.5)),
    ("lognormal", {"mean": 1, "sigma": 0.5}, stats.lognorm(0.5, scale=np.e)),
    ("standard_exponential", {"dtype": "f4"}, stats.expon()),
    ("exponential", {"scale": 3}, stats.expon(scale=3)),
    ("standard_gamma", {"shape": 0.7, "dtype": "f4"}, stats.gamma(0.7)),
    *[("gamma", {"shape": a, "scale": 2}, stats.gamma(a, 0, 2)) for a in (0.02, 1, 2.5, 1e5)],
    ("gamma", {"shape": 1e22}, stats.norm(1e22, 1e11)),
    *[("chisquare", {"df": df}, stats.chi2(df)) for df in (1, 7)],
    *[("beta", {"a": a, "b": b}, stats.beta(a, b)) for a, b in ((0.5, 0.5), (0.05, 3), (40, 9))],
    *[("poisson", {"lam": lam}, stats.poisson(lam)) for lam in (0.01, 3, 9.99, 10, 47.5, 1e5)],
    ("poisson", {"lam": 1e18}, stats.norm(1e18, 1e9)),
    *[
        ("binomial", {"n": n, "p": p}, stats.binom(n, p))
        for n, p in ((1, 0.3), (19, 0.5), (20, 0.5), (90, 0.85), (10**9, 4e-9), (10**6, 0.3))
    ],
    ("binomial", {"n": 4 * 10**18, "p": 0.5}, stats.norm(2e18, 1e9)),
    ("integers", {"low": -3, "high": 4}, stats.randint(-3, 4)),
    ("integers", {"low": -128, "high": 128, "dtype": "i1"}, stats.randint(-128, 128)),
]


@pytest.mark.parametrize(
    ("method", "parameters", "distribution"), CASES, ids=[f"{case[0]}-{case[1]}" for case in CASES]
)
def test_distribution(method, parameters, distribution):
    with counted() as counts:
        draws = getattr(default_rng(0), method)(**parameters, size=N)
        ga.evaluate(draws)
    assert (counts["launches"], counts["uploads"], counts["downloads"]) == (1, 0, 0)
    assert draws.dtype == getattr(np.random.default_rng(0), method)(**parameters, size=1).dtype
    draws = draws.to_host()
    assert_follows(draws, distribution)
    ranks = stats.rankdata(draws)
    for lag in (1, 2, 3):
        assert abs(np.corrcoef(ranks[lag:], ranks[:-lag])[0, 1]) < 5 / np.sqrt(N)


DERIVED = [
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("logistic", (1, 2), stats.logistic(1, 2)),
    ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
    ("rayleigh", (3,), stats.rayleigh(0, 3)),
    ("weibull", (0.6,), stats.weibull_min(0.6)),
    ("pareto", (2.5,), stats.lomax(2.5)),
    ("power", (0.3,), stats.powerlaw(0.3)),
    ("standard_cauchy", (), stats.cauchy()),
    ("standard_t", (2.5,), stats.t(2.5)),
    ("f", (3, 8), stats.f(3, 8)),
    *[("noncentral_chisquare", (0.5, c), stats.ncx2(0.5, c)) for c in (0, 3, 900)],
    *[("noncentral_chisquare", pair, stats.ncx2(*pair)) for pair in ((1.1, 2), (3, 0), (7, 900))],
    ("noncentral_f", (3, 8, 2), stats.ncf(3, 8, 2)),
    *[("triangular", (1, 1 + 4 * c, 5), stats.triang(c, 1, 4)) for c in (0, 0.25)],
    *[("wald", (mean, 2), stats.invgauss(mean / 2, 0, 2)) for mean in (0.1, 3)],
    ("wald", (1e20, 2), stats.levy(0, 2)),
    ("vonmises", (9, 0), stats.uniform(-np.pi, 2 * np.pi)),
    ("vonmises", (0, 2), stats.vonmises_line(2)),
    *[("vonmises", (1 + 2 * np.pi, k), stats.norm(1, k**-0.5)) for k in (9e5, 1e20)],
    *[("geometric", (p,), stats.geom(p)) for p in (0.7, 1e-9)],
    *[("negative_binomial", (n, 0.3), stats.nbinom(n, 0.3)) for n in (0.5, 40)],
    *[("logseries", (p,), stats.logser(p)) for p in (0.3, 0.99)],
    ("zipf", (2.5,), stats.zipf(2.5)),
    *[
        ("hypergeometric", (good, bad, sample), stats.hypergeom(good + bad, good, sample))
        for good, bad, sample in [
            (1, 1, 1),
            (7, 13, 12),
            (900, 40, 30),
            (3, 10**4, 900),
            (600, 500, 800),
        ]
    ],
]


@pytest.mark.parametrize(
    ("method", "parameters", "distribution"), DERIVED, ids=[f"{c[0]}-{c[1]}" for c in DERIVED]
)
def test_derived_distribution(method, parameters, distribution):
    with counted() as counts:
        draws = getattr(default_rng(0), method)(*parameters, size=N)
        ga.evaluate(draws)
    if method != "zipf":
        # A parameter's logarithm, say, is computed before it is broadcast.
        assert counts["launches"] <= 2
        assert counts["uploads"] == counts["downloads"] == 0
    assert draws.dtype == getattr(np.random.default_rng(0), method)(*parameters, size=1).dtype
    assert_follows(draws.to_host(), distribution)
    assert ga.isscalar(getattr(ga.random, method)(*parameters))


@pytest.mark.parametrize("place", [np.array, ga.to_device])
def test_multinomial(place):
    # The last probability counts as what the others leave.
    n, pvals = np.array([7, 900]), np.array([[0.1, 0, 0.5, 0.15, 1], [0.3, 0.3, 0.4, 0, 0]])
    rows = default_rng(11).multinomial(place(n), place(pvals), (N // 10, 2)).to_host()
    assert (rows.sum(-1) == n).all()
    pvals[0, -1] = 0.25
    for (row, outcome), p in np.ndenumerate(pvals):
        if p:
            assert_follows(rows[:, row, outcome], stats.binom(n[row], p))
        else:
            assert not rows[:, row, outcome].any()


def test_draws_of_different_kinds_are_independent():
    rng = default_rng(1)
    draws = [rng.random(N), rng.random(N, "f4"), rng.standard_normal(N), rng.poisson(3, N)]
    draws += [draws[2] ** 2, default_rng(2).random(N)]
    correlations = np.corrcoef([x.to_host() for x in draws]) - np.eye(len(draws))
    assert abs(correlations).max() < 6 / np.sqrt(N)


@pytest.mark.parametrize("dtype", ["u4", "u8"])
def test_integers_have_no_bias(dtype):
    # Without rejection, a remainder favours the first third, and a product every third value.
    third = 2 ** (np.iinfo(dtype).bits - 2)
    draws = default_rng(3).integers(3 * third, size=N, dtype=dtype).to_host()
    assert_follows(draws % 3, stats.randint(0, 3))
    assert_follows(draws // third, stats.randint(0, 3))


@pytest.mark.parametrize("dtype", [np.dtype(bool), *INTEGERS])
def test_integers_reach_the_ends_of_the_dtype(dtype):
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    rng = default_rng(4)
    for draws, want in (
        (rng.integers(least, least + 2, 99, dtype), {least, least + 1}),
        (rng.integers(most - 1, most + 1, 99, dtype), {most - 1, most}),
        (rng.integers(most, most, 99, dtype, endpoint=True), {most}),
    ):
        assert draws.dtype == dtype
        assert set(draws.tolist()) == want
    for low, high in ((least - 1, 1), (0, most + 2)):
        with pytest.raises(ValueError, match="out of bounds"):
            rng.integers(low, high, dtype=dtype)


@pytest.mark.parametrize("place", [list, np.array, ga.to_device])
def test_each_element_has_its_own_parameters(place):
    rng, size = default_rng(5), (N // 10, 2)
    for draws, distributions in (
        (rng.normal(place([0, 9]), place([1, 3]), size), [stats.norm(), stats.norm(9, 3)]),
        (rng.uniform(place([0, -1]), 1, size), [stats.uniform(), stats.uniform(-1, 2)]),
        (rng.gamma(2, place([1, 3]), size), [stats.gamma(2), stats.gamma(2, 0, 3)]),
        (rng.poisson(place([2, 50]), size), [stats.poisson(2), stats.poisson(50)]),
        (rng.binomial(place([5, 99]), 0.4, size), [stats.binom(5, 0.4), stats.binom(99, 0.4)]),
        (rng.standard_t(place([1, 9]), size), [stats.t(1), stats.t(9)]),
        (rng.zipf(place([3, 4]), size), [stats.zipf(3), stats.zipf(4)]),
        (rng.integers(place([-4, 0]), [0, 7], size), [stats.randint(-4, 0), stats.randint(0, 7)]),
    ):
        for column, distribution in zip(draws.to_host().T, distributions, strict=True):
            assert_follows(column, distribution)


def test_parameters_are_read_at_the_call():
    scale = ga.zeros(4)
    draws = default_rng(6).normal(7, scale)
    scale += 1
    assert_same(draws, np.full(4, 7.0))


def test_tiny_shapes_give_the_corners():
    draws = default_rng(7).beta(1e-310, 3e-310, N).to_host()
    assert set(draws) == {0, 1}
    assert_follows(draws, stats.bernoulli(0.25))
    rows = default_rng(7).dirichlet([1e-310, 3e-310], N).to_host()
    assert_follows(rows[:, 0], stats.bernoulli(0.25))


def test_dirichlet():
    alpha = np.array([0.3, 2, 0, 5])
    rows = default_rng(8).dirichlet(alpha, N).to_host()
    np.testing.assert_allclose(rows.sum(axis=1), 1, rtol=1e-15)
    assert not rows[:, 2].any()
    for k in (0, 1, 3):
        assert_follows(rows[:, k], stats.beta(alpha[k], alpha.sum() - alpha[k]))


@pytest.mark.parametrize("place", [np.array, ga.to_device])
@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_multivariate_normal(method, place):
    mean, cov = np.array([1.0, -2, 0]), np.array([[2, 0.6, -0.5], [0.6, 1, 0], [-0.5, 0, 3]])
    rng = default_rng(9)
    rows = rng.multivariate_normal(mean, place(cov), N, method=method).to_host()
    distances = np.einsum("ni,ij,nj->n", rows - mean, np.linalg.inv(cov), rows - mean)
    assert_follows(distances, stats.chi2(3))
    np.testing.assert_allclose(np.cov(rows.T), cov, atol=5 * np.sqrt(18 / N))
    indefinite = place([[1.0, 2], [2, 1]])
    with pytest.raises(ValueError):
        rng.multivariate_normal([0, 0], indefinite, check_valid="raise", method=method)
    if method != "cholesky":
        with pytest.warns(RuntimeWarning, match="positive-semidefinite"):
            rng.multivariate_normal([0, 0], indefinite, method=method)


SHAPES_AND_REFUSALS = """
    random() | random(()) | random((2, 0)) | random(np.array([2, 3])) | random(-1) | random(2.0)
    random(dtype="f2") | random(out=xp.empty(3, "f4")) | random(2, out=xp.empty(3))
    standard_normal(out=xp.empty((2, 3))) | standard_exponential(3, method="inv")
    standard_gamma([1, 2], out=xp.empty((3, 2))) | standard_gamma([1, 2], out=xp.empty(3))
    uniform(2, 1) | uniform(0, np.inf) | uniform(-1e308, [1e308]) | uniform([[0], [1]], [2, 3, 4])
    normal(0, -1) | normal(0, xp.asarray([1, -1])) | normal(1j) | normal(xp.zeros((2, 1)), [1, 2])
    normal([0, 1], size=3) | normal([[0], [1]], size=2) | normal(xp.zeros(0)) | lognormal(0, -1)
    normal(xp.zeros(2, "f4")) | exponential(-1) | gamma(-1) | gamma(1, -1) | gamma([1, 2])
    beta(0, 1) | beta(1, [1, 0]) | chisquare(0) | poisson(-1) | poisson(np.nan) | poisson(1e19)
    poisson() | binomial(-1, 0.5) | binomial(1, 1.5) | binomial(1, np.nan)
    binomial(np.ones(2), 0.5) | binomial(3.0, [0.5, 1]) | binomial(xp.asarray([1, -1]), 0.5)
    integers(0) | integers(5, 5) | integers(5, 4, endpoint=True) | integers(0, size=0) | integers(5)
    integers(5, dtype=float) | integers(5.5) | integers([1, 2], [[3], [4]]) | integers([3, 0])
    integers([2**64, 1], dtype="u8") | integers(xp.asarray([1, 300]), dtype="u1")
    integers(xp.asarray([1, 2], "u1"), 2**40) | integers(-1, xp.asarray([2**63], "u8"))
    dirichlet([1, 2]) | dirichlet([1, 2], (3, 4)) | dirichlet([1, -1]) | dirichlet([[1, 2]])
    multivariate_normal([0, 0], np.eye(2)) | multivariate_normal([0, 0], np.eye(2), (3, 4))
    multivariate_normal([0, 0], np.eye(3)) | multivariate_normal(0, np.eye(1))
    multivariate_normal([0], [[1]], method="qr") | multivariate_normal([0], [[1]], check_valid="")
    laplace(0, -1) | laplace([0, 1], xp.ones((3, 1))) | laplace([0, 1], size=3) | logistic(0, -1)
    gumbel(0, -1) | rayleigh(-1) | weibull(-1) | pareto(0) | power(0) | standard_t(0) | f(1, 0)
    noncentral_chisquare(1, -1) | noncentral_f(0, 1, 1) | triangular(1, 0, 2) | triangular(0, 3, 2)
    triangular(1, 1, 1) | triangular(0, [1, 2], xp.asarray(2)) | wald(0, 1) | vonmises(0, -1)
    vonmises(0, 1, 0) | geometric(0) | geometric(1.5) | geometric(np.nan) | logseries(1) | zipf(1)
    zipf(np.nan) | negative_binomial(0, 0.5) | negative_binomial(1, 0) | negative_binomial(1, 1e-19)
    negative_binomial(np.nan, 0.5) | multinomial(3, [1]) | multinomial(3, []) | multinomial(3, 1)
    multinomial(-1, [1]) | multinomial(3, [0.6, 0.6, 0]) | multinomial(3, [0.5, 0.5], (2, 0))
    multinomial([[1], [2]], np.eye(3)) | multinomial([1, 2], [1, 0], 3)
    hypergeometric([3, 4], xp.asarray([[1], [2]]), 2) | hypergeometric(3, 4, 8)
    hypergeometric(-1, 4, 2) | hypergeometric(10**9, 1, 1) | hypergeometric(xp.ones(2), 2, 1)
"""


@pytest.mark.parametrize("call", SHAPES_AND_REFUSALS.strip().replace("\n", "|").split("|"))
def test_shapes_dtypes_and_refusals(call):
    def body(xp):
        draws = xp.asarray(eval("xp.random.default_rng(0)." + call.strip()))
        return draws.shape, draws.dtype

    agree(body)


@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        ("normal", (3, 0)),
        *[("hypergeometric", counts) for counts in [(0, 5, 3), (5, 0, 3), (4, 5, 9), (0, 0, 0)]],
        ("normal", (0, np.nan)),
        ("uniform", (2, 2)),
        ("exponential", (0,)),
        ("gamma", (0,)),
        ("gamma", (np.nan,)),
        ("gamma", (np.inf,)),
        ("beta", (np.nan, 1)),
        ("poisson", (0,)),
        ("binomial", (0, 0.5)),
        ("binomial", (7, 0)),
        ("binomial", (7, 1)),
        ("dirichlet", ([0, 0],)),
        ("dirichlet", ([2],)),
        ("laplace", (3, 0)),
        ("weibull", (0,)),
        ("weibull", (np.nan,)),
        ("noncentral_chisquare", (1, np.nan)),
        ("vonmises", (0, np.nan)),
        ("geometric", (1,)),
        ("geometric", (1e-300,)),
        ("negative_binomial", (3, 1)),
        ("logseries", (0,)),
        ("zipf", (np.inf,)),
        ("multinomial", (4, [0, 1, 0])),
    ],
)
def test_degenerate_parameters(method, parameters):
    agree(lambda xp: getattr(xp.random.default_rng(0), method)(*parameters, size=5), ulps=1)


def test_bytes():
    assert [len(ga.random.bytes(length)) for length in (0, 1, 8, 13)] == [0, 1, 8, 13]
    drawn = default_rng(0).bytes(N)
    assert drawn == default_rng(0).bytes(N)
    assert stats.chisquare(np.bincount(np.frombuffer(drawn, np.uint8))).pvalue > UNLIKELY


def test_the_old_spellings():
    rng = ga.random.RandomState(10)
    assert_follows(rng.uniform(3, 1, N, dtype="f4").to_host(), stats.uniform(1, 2))
    assert (
        rng.normal(np.zeros(3), np.ones(3), dtype="f4").dtype == rng.rand(dtype="f4").dtype == "f4"
    )
    assert rng.randn()._stands_for_scalar
