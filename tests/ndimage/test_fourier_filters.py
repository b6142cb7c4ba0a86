"""The filters of Fourier transforms, against SciPy."""

import numpy as np
import pytest
from ndimage_checks import like_scipy, pick, random_shape
from oracle import sample

NAMES = ["fourier_gaussian", "fourier_uniform", "fourier_ellipsoid", "fourier_shift"]
# The factors are at most 1. SciPy's ball loses digits near frequency 0.
CLOSE = {"ulps": 256, "scale": 1}


@pytest.mark.parametrize("name", NAMES)
def test_random_arguments(name):
    rng = np.random.default_rng(0)
    for seed in range(40):
        shape = random_shape(rng, size=300)
        x = sample(pick(rng, ["f4", "f8", "c8", "c16", "i2"]), shape, seed)
        widths = pick(rng, [2.5, 0, rng.uniform(1, 4, len(shape)).tolist()])
        axis = int(rng.integers(-len(shape), len(shape)))
        n = pick(rng, [-1, 2 * shape[axis] - 1])
        output = pick(rng, [None, None, np.complex64, np.zeros(shape, "c16")])
        like_scipy(name, x, widths, n, axis, output, closeness=CLOSE)


@pytest.mark.parametrize("name", NAMES)
def test_empty_input_and_bad_arguments(name):
    like_scipy(name, np.ones((0, 3)), 2)
    x = np.ones((2, 3), "c8")
    for kwargs in ({"axis": 2}, {"output": np.int32}, {"output": np.zeros(3, "c8")}):
        assert like_scipy(name, x, 2, **kwargs) is None
    assert like_scipy(name, x, 2, output=np.float32) is None
    assert like_scipy(name, x, [1, 2, 3]) is None
