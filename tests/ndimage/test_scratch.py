"""On a GPU, a call holds at most twice its inputs besides them and its result.

What is allocated depends on shapes alone, so the fake driver shows it. Its kernels do nothing.
"""

import pytest
from fake_driver import build, with_driver

MEASURE = """
from gpuarr.ndimage import *
from gpuarr._array import _scratch

def launch(module, name, grid, block, written, read):
    ga.evaluate(*(x for x in written + read if isinstance(x, ga.ndarray)))

ga._core.launch_prebuilt = launch
ga.configure(kernels="interpreted")
_scratch._LEAST_SCRATCH = 0

def measure(calls, shape, dtypes):
    for dtype in dtypes:
        x = ga.empty(shape, dtype)
        names = {**globals(), "x": x, "points": ga.empty((x.ndim, 100))}
        for call in calls:
            ga.reset_counters()
            before = ga.counters()["bytes_in_use"]
            result = eval(call, names)
            ga.evaluate(result)
            ratio = (ga.counters()["peak_bytes"] - before - result.nbytes) / x.nbytes
            assert ratio <= 2, f"{call} of {dtype}{shape} holds {ratio:.2f} times its input"
            del result
"""

SPLINES = [
    "zoom(x, 0.5)",
    "zoom(x, 1.3, order=1)",
    "zoom(x, 1.3, order=5, mode='grid-wrap')",
    "shift(x, 0.5, mode='nearest')",
    "shift(x, 0.5, cval=1, prefilter=False)",
    "rotate(x, 30)",
    "rotate(x, 30, (-1, -2), order=2, mode='grid-constant')",
    "map_coordinates(x, points)",
]
FILTERS = [
    "gaussian_filter(x, 1)",
    "gaussian_filter(x, 1, output='f4', mode='wrap')",
    "gaussian_laplace(x, 0.7, output='f4')",
    "gaussian_gradient_magnitude(x, 0.7)",
    "grey_dilation(x, structure=np.ones((2,) * x.ndim))",
    "median_filter(x, 3)",
    "spline_filter(x)",
]
MASKS = [
    "distance_transform_edt(x)",
    "distance_transform_edt(x, 0.5)",
    "distance_transform_cdt(x)",
    "binary_opening(x, iterations=3)",
    "zoom(x, 1.5, order=0)",
]
SIGNALS = [
    "sosfiltfilt(np.array([[1, 2, 1, 1, -1, 0.3]] * 4, x.dtype), x)",
    "lfilter([1, 2, 1], [1, -1, 0.3], x)",
    "resample_poly(x, 3, 2, axis=1)",
    "savgol_filter(x, 31, 3)",
    "wiener(x, noise=1)",
]


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return build(tmp_path_factory.mktemp("driver"))


@pytest.mark.parametrize("shape", [(1200, 900), (260, 40, 110)])
def test_images(driver, shape):
    with_driver(
        driver,
        MEASURE,
        f"measure({SPLINES}, {shape}, ['u1', 'f4', 'c8'])\n",
        f"measure({FILTERS}, {shape}, ['u1', 'f4'])\n",
        f"measure({MASKS}, {shape}, ['?'])\n",
    )


def test_signals(driver):
    names = "from gpuarr.signal import *\n"
    with_driver(driver, MEASURE, names, f"measure({SIGNALS}, (16, 2**16), ['f4', 'f8'])")
