"""SciPy and scikit-learn on gpuarr's arrays, against what they give for NumPy's.

SciPy reads SCIPY_ARRAY_API at import, and other tests need it unset. So each test's body runs
in a child process.
"""

import functools
import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import scipy
import sklearn
from oracle import agree, assert_same, counted, sample
from scipy import fft, signal, special, stats
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score

import gpuarr as ga

X, Y = sample("f8", (4, 30)), sample("f8", (4, 30), seed=1)
BODIES = {}


@pytest.fixture(scope="module", autouse=True)
def child():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SCIPY_ARRAY_API", "1")
            pool.submit(int).result()
        in_child.pool = pool
        yield


def run_body(name, arguments):
    with warnings.catch_warnings(action="error"), sklearn.config_context(array_api_dispatch=True):
        BODIES[name](**arguments)


def in_child(body):
    BODIES[body.__name__] = body

    @functools.wraps(body)
    def test(**arguments):
        in_child.pool.submit(run_body, body.__name__, arguments).result()

    return test


# These neither download an array nor index an element.
ON_DEVICE = {
    "fft": lambda x, y: fft.ifft(fft.fft(x, norm="ortho"), n=16),
    "rfftn": lambda x, y: fft.irfftn(fft.fftshift(fft.rfftn(x), axes=0), x.shape, (0, 1)),
    "fftconvolve": lambda x, y: signal.fftconvolve(x, y),
    "erf": lambda x, y: special.erf(x) + special.ndtr(y),
    "gammaln": lambda x, y: special.gammaln(x * x) * special.expit(y),
    "logsumexp": lambda x, y: special.logsumexp(x, axis=1),
    "softmax": lambda x, y: special.softmax(x, axis=1),
    "sem": lambda x, y: stats.sem(x, axis=1),
    "entropy": lambda x, y: stats.entropy(x * x, axis=1),
}


@pytest.mark.parametrize("name", ON_DEVICE)
@in_child
def test_scipy_stays_on_the_device(name):
    # Before 1.18, scipy.stats reads an element to learn whether an array is lazy.
    peeks = name in ("sem", "entropy") and np.lib.NumpyVersion(scipy.__version__) < "1.18.0"
    with ga.transfers("strict"), ga.allow_scalar(peeks):
        agree(lambda xp, x, y: ON_DEVICE[name](x, y), X, Y, ulps=200, scale=1)


STATISTICS = {
    "describe": lambda x, y: stats.describe(x, axis=1)[1:],
    "zscore": lambda x, y: stats.zscore(x, axis=1),
    "ttest_ind": lambda x, y: tuple(stats.ttest_ind(x, y, axis=1)),
    "pearsonr": lambda x, y: tuple(stats.pearsonr(x, y, axis=1)),
}


@pytest.mark.parametrize("name", STATISTICS)
@in_child
def test_scipy_stats(name):
    with ga.allow_scalar():
        agree(lambda xp, x, y: STATISTICS[name](x, y), X, Y, ulps=1000, scale=1)


@in_child
def test_the_guard_names_the_library():
    with pytest.raises(ga.ScalarIndexingError, match=r"library \(scipy, in .*allow_scalar"):
        stats.zscore(ga.to_device(X))
    with pytest.raises(ga.ScalarIndexingError, match="Work on whole arrays"):
        ga.to_device(X)[0, 0]


@in_child
def test_strict_transfers_show_what_scipy_computes_on_the_host():
    agree(lambda xp, x: fft.dct(x), X)
    with ga.transfers("strict"), pytest.raises(ga.TransferError):
        fft.dct(ga.to_device(X))


def assert_fits_alike(fit, data, ulps):
    want = fit(*data)
    on_device = [ga.to_device(part) for part in data]
    with ga.transfers("strict"):
        got = fit(*on_device)
    assert_same(got, want, ulps=ulps, scale=1)


@pytest.mark.parametrize("solver", ["full", "covariance_eigh"])
@in_child
def test_pca(solver):
    def fit(x, y):
        model = PCA(2, svd_solver=solver).fit(x)
        return model.components_, model.explained_variance_, model.transform(x)

    assert_fits_alike(fit, datasets.load_iris(return_X_y=True), ulps=1e5)


@in_child
def test_ridge():
    def fit(x, y):
        model = Ridge(0.1, solver="svd").fit(x, y)
        return model.coef_, model.predict(x)

    data = datasets.load_diabetes(return_X_y=True)
    assert_fits_alike(fit, data, ulps=1e5)
    scores = cross_val_score(Ridge(solver="svd"), *map(ga.to_device, data), cv=2)
    np.testing.assert_allclose(scores, cross_val_score(Ridge(solver="svd"), *data, cv=2), 1e-10)


@in_child
@ga.allow_scalar()
def test_linear_discriminant_analysis():
    def fit(x, y):
        model = LinearDiscriminantAnalysis().fit(x, y)
        # The sign of a singular vector is arbitrary.
        return model.coef_, model.predict(x), model.predict_proba(x), abs(model.transform(x))

    assert_fits_alike(fit, datasets.load_iris(return_X_y=True), ulps=1e5)


@in_child
@ga.allow_scalar()
def test_logistic_regression():
    x, y = datasets.load_iris(return_X_y=True)
    x -= x.mean(0)
    want = LogisticRegression().fit(x, y)
    on_device = ga.to_device(x)
    with counted() as counts:
        got = LogisticRegression().fit(on_device, ga.to_device(y))
    assert counts["launches"] > int(want.n_iter_[0])
    assert_same(got.predict(on_device), want.predict(x))
    assert_same(got.coef_, want.coef_, ulps=1e7, scale=1)
    assert_same(got.predict_proba(on_device), want.predict_proba(x), ulps=1e7, scale=1)
