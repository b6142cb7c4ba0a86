import numpy as np
import pytest
from oracle import LAYOUTS, TUNED_SIZE, agree, counted, sample

import gpuarr as ga

METHODS = [
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
    "lower",
    "higher",
    "midpoint",
    "nearest",
]
AXES = [None, 0, -1, (2, 0), 3]
CUBE = sample("f8", (3, 4, 5))
HOLES = np.where(sample("f8", (3, 4, 5), seed=1) > 0.5, np.nan, CUBE)
HOLES[1, 2] = np.nan
# Sixteenths land on ranks and half ranks, where the methods break ties.
FRACTIONS = np.concatenate([np.arange(17) / 16, [0.01, 0.3, 0.99]])


@pytest.mark.parametrize("name", ["median", "nanmedian"])
@pytest.mark.parametrize("axis", AXES, ids=str)
@pytest.mark.parametrize("keepdims", [False, True])
def test_median_axes(name, axis, keepdims):
    for x in (CUBE, HOLES):
        agree(lambda xp, x: getattr(xp, name)(x, axis, keepdims=keepdims), x)


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f4", "c8"])
def test_median_dtypes(dtype):
    agree(lambda xp, x: (xp.median(x, 0), xp.median(x, 1)), sample(dtype, (4, 5)))


@pytest.mark.parametrize("length", [1, 2, 3, 6])
def test_one_nan_anywhere_spoils_only_its_row(length):
    x = np.where(np.eye(length + 1, length), -np.nan, sample("f8", (length + 1, length)))
    agree(lambda xp, x: (xp.median(x, 1), xp.quantile(x, [0, 0.4], 1)), x)
    agree(lambda xp, x: xp.percentile(x, 0, 1, method="lower"), x)


def test_median_of_extreme_values():
    top = np.finfo("f8").max
    agree(lambda xp, x: xp.median(x, 1), np.array([[top] * 3, [1, np.inf, np.inf]]))
    agree(lambda xp, x: xp.median(x, 1), np.array([[-np.inf, np.inf], [1, np.inf]]))
    agree(lambda xp, x: xp.median(x), np.array([126, 127], "i1"))
    agree(lambda xp, x: xp.median(x), np.array([60000, 65000], "f2"))


@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (3, 0)])
def test_nothing_or_one_value(shape):
    x, axis = np.ones(shape), -1 if shape else None
    agree(lambda xp, x: (xp.median(x, axis), xp.nanmedian(x, axis)), x)
    agree(lambda xp, x: xp.quantile(x, [0.5, 1], axis), x)
    agree(lambda xp, x: xp.nanquantile(x, 0.5, axis), x)


@pytest.mark.parametrize("method", METHODS)
def test_methods(method):
    # Row k has k values, so the rows have every count from 0 to 8.
    x = np.where(np.tri(9, 8, -1), sample("f8", (9, 8)), np.nan)
    agree(lambda xp, x: xp.nanquantile(x, FRACTIONS, 1, method=method), x)
    agree(lambda xp, x: xp.quantile(x, FRACTIONS, 1, method=method), x)


@pytest.mark.parametrize("dtype", ["?", "i2", "f2", "f4"])
@pytest.mark.parametrize("q", [0.3, 1, [0.3], np.float32(0.3)], ids=repr)
def test_result_dtype_follows_q(dtype, q):
    agree(lambda xp, x: xp.quantile(x, q), sample(dtype, 9))


@pytest.mark.parametrize("name", ["percentile", "nanpercentile"])
@pytest.mark.parametrize("axis", AXES, ids=str)
@pytest.mark.parametrize("q", [30, [5, 50]], ids=str)
def test_percentile_shapes(name, axis, q):
    agree(lambda xp, x: getattr(xp, name)(x, q, axis, keepdims=axis != 0), HOLES)


@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
@pytest.mark.parametrize("axis", [None, 1, (0, 2)], ids=str)
def test_weights(name, axis):
    weights = sample("u1", CUBE.shape) % 4 + np.isfinite(HOLES) * (CUBE > -1)

    def body(xp, x, w):
        return getattr(xp, name)(x, FRACTIONS, axis, method="inverted_cdf", weights=w)

    assert agree(body, CUBE, weights) is not None
    assert agree(body, HOLES, weights + 1.0) is not None


@pytest.mark.parametrize(
    "weights", [[0, 1, 2, 0], [0, 0, 0, 0], [1, -1, 1, 1], [1, np.inf, 1, 1], [1, 2]], ids=str
)
def test_weights_along_one_axis(weights):
    agree(lambda xp, x: xp.quantile(x, [0, 1], 1, method="inverted_cdf", weights=weights), CUBE)


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x: xp.quantile(x, 1.5),
        lambda xp, x: xp.quantile(x, np.nan),
        lambda xp, x: xp.quantile(x, xp.asarray([0.5, -0.1])),
        lambda xp, x: xp.percentile(x, 101),
        lambda xp, x: xp.quantile(x, 0.5, method="best"),
        lambda xp, x: xp.quantile(x, 0.5, weights=x),
        lambda xp, x: xp.quantile(x * 1j, 0.5),
    ],
)
def test_bad_arguments(call):
    assert agree(call, CUBE) is None


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_and_the_input_is_kept(layout):
    agree(lambda xp, x: xp.median(LAYOUTS[layout](xp, x), 1), CUBE)


def test_a_matrix_of_quantiles():
    agree(lambda xp, x: xp.percentile(x, [[0, 100], [20, 30]], (2, 0), keepdims=True), CUBE)


def test_out_and_q_on_the_device():
    agree(
        lambda xp, x, q, out: xp.quantile(x, q, 0, out) is out,
        CUBE,
        FRACTIONS[:2],
        np.zeros((2, 4, 5)),
    )


def test_long_rows_stay_on_the_device():
    host = sample("f4", (2, TUNED_SIZE + 1))
    agree(lambda xp, x: (xp.median(x), xp.percentile(x, 90, 1)), host)
    x = ga.to_device(host)
    with counted() as counts:
        results = [np.median(x), np.nanmedian(x, 1), np.nanpercentile(x, 90, 1)]
    assert (counts["uploads"], counts["downloads"]) == (0, 0)
    assert ga.isscalar(results[0])
