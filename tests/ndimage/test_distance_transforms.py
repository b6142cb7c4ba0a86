"""The distance transforms, with SciPy's choice among equally near zeros."""

import numpy as np
import pytest
from ndimage_checks import blobs, like_scipy, pick, random_shape

from gpuarr.ndimage import _distances

NAMES = ["distance_transform_edt", "distance_transform_cdt", "distance_transform_bf"]


def random_mask(rng, size=6000):
    long_lines = [(size // 9, 9), (7, size // 7), (2, size // 10, 5)]
    shape = pick(rng, [random_shape(rng, 4, size), random_shape(rng, 2, size), *long_lines])
    few_zeros = rng.random(shape) > pick(rng, [2, 8, 40]) / np.prod(shape)
    return pick(rng, [blobs(rng, shape), few_zeros])


@pytest.mark.parametrize("seed", range(3))
def test_euclidean(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        x = random_mask(rng)
        like_scipy("distance_transform_edt", x, return_indices=pick(rng, [False, True]))
        like_scipy(
            "distance_transform_edt", x * 0.5, rng.uniform(0.2, 3, x.ndim), closeness={"ulps": 4}
        )
        like_scipy(
            "distance_transform_edt", x, 2.0 ** rng.integers(-1, 2, x.ndim), return_indices=True
        )


def test_squares_beyond_int32():
    x = np.ones((50_000, 2), bool)
    x[3, 1] = False
    like_scipy("distance_transform_edt", x)


@pytest.mark.parametrize("metric", ["chessboard", "taxicab"])
def test_steps(metric):
    rng = np.random.default_rng(len(metric))
    for _ in range(40):
        like_scipy("distance_transform_cdt", random_mask(rng), metric)
    for _ in range(12):
        x = blobs(rng, random_shape(rng, 3, 600))
        own = pick(rng, [metric, rng.random((3,) * x.ndim) < 0.5])
        like_scipy("distance_transform_cdt", x, own, return_indices=True)


@pytest.mark.parametrize("metric", ["euclidean", "CityBlock", "chessboard"])
def test_brute_force(metric):
    rng = np.random.default_rng(len(metric))
    for _ in range(15):
        x = random_mask(rng, 300)
        sampling = pick(rng, [None, 2.0 ** rng.integers(-1, 2, x.ndim)])
        like_scipy("distance_transform_bf", x, metric, sampling, return_indices=True)


@pytest.mark.parametrize("name", NAMES)
def test_outputs_and_uniform_input(name):
    for x in (np.ones((3, 40)), np.zeros((3, 4)), np.ones((0, 3))):
        like_scipy(name, x, return_indices=True)
    x = 1 - np.eye(5, 7)
    distances, indices = (
        np.zeros(x.shape, "i4" if "cdt" in name else "f8"),
        np.indices(x.shape, "i4"),
    )
    like_scipy(name, x, distances=distances)
    like_scipy(name, x, return_indices=True, indices=indices)
    like_scipy(name, x, return_distances=False, return_indices=True)
    for kwargs in (
        {"return_distances": False},
        {"indices": indices},
        {"distances": distances.astype("f4")},
        {"distances": distances[1:]},
        {"return_indices": True, "indices": indices.astype("i8")},
        {"sampling": (1, 2, 3)} if "edt" in name else {"metric": "straight"},
    ):
        assert like_scipy(name, x, **kwargs) is None


@pytest.mark.parametrize("seed", range(2))
def test_the_methods_for_large_arrays(seed, monkeypatch):
    monkeypatch.setattr(_distances, "_FEW_ELEMENTS", 0)
    monkeypatch.setattr("gpuarr._array._scratch._LEAST_SCRATCH", 0)
    rng = np.random.default_rng(seed)
    thin = [rng.random(shape) < 0.9 for shape in [(1,), (77,), (1, 1, 9), (1, 3, 35), (2, 33, 1)]]
    for x in [np.ones((9, 3, 5)), *thin, *(random_mask(rng) for _ in range(10))]:
        like_scipy("distance_transform_edt", x)
        like_scipy("distance_transform_edt", x, 2.0 ** rng.integers(-1, 2, x.ndim))
        like_scipy("distance_transform_cdt", x, pick(rng, ["chessboard", "taxicab"]))
