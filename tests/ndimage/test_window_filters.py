"""Linear filters, minima, maxima and grey morphology, with random arguments against SciPy."""

import numpy as np
import pytest
import scipy.ndimage
from ndimage_checks import FILTER_MODES, MODES, REAL_DTYPES, like_scipy, pick, random_shape
from oracle import LAYOUTS, assert_same, counted, sample

import gpuarr as ga

ROUNDS = 60
GREY = ["grey_erosion", "grey_dilation", "grey_opening", "grey_closing", "white_tophat"]
GREY += ["black_tophat", "morphological_gradient", "morphological_laplace"]


class Arguments:
    """An image, and the keywords that most filters share."""

    def __init__(self, rng, takes_complex=True, takes_axes=True, modes_per_axis=True):
        self.rng = rng
        dtype = np.dtype(pick(rng, [*REAL_DTYPES, "f4", "u1", *["c8", "c16"] * takes_complex]))
        shape = random_shape(rng, 4, 1500) if rng.random() < 0.95 else (3, 0)
        self.x = sample(dtype, shape, rng.integers(99))
        if dtype.kind in "iu":
            # Flat regions put sums on the very edge of the next integer.
            self.x = self.x * dtype.type(11) if rng.random() < 0.7 else np.full(shape, 100, dtype)
        self.count = len(shape)
        self.keywords = {"cval": pick(rng, [0.0, 0.0, 3, 2.5, 1 + 2j if dtype.kind == "c" else 1])}
        if takes_axes and rng.random() < 0.3:
            self.count = int(rng.integers(1, len(shape) + 1))
            self.keywords["axes"] = tuple(rng.permutation(len(shape))[: self.count].tolist())
        self.keywords["mode"] = pick(rng, MODES)
        if modes_per_axis and rng.random() < 0.3:
            self.keywords["mode"] = self.each(lambda: pick(rng, FILTER_MODES))
        self.dtypes = [dtype]
        if rng.random() < 0.4:
            wanted = pick(rng, ["c8", "c16"] if dtype.kind == "c" else ["u1", "i2", "f4", "f8"])
            self.dtypes.append(np.dtype(wanted))
            self.keywords["output"] = pick(rng, [self.dtypes[1], np.zeros(shape, wanted)])

    def each(self, draw):
        return [draw() for _ in range(self.count)]

    def lengths(self):
        longest = [40, 9, 5, 3][self.count - 1]
        return self.each(lambda: int(self.rng.integers(1, longest + 1)))

    def footprint_shape(self):
        """SciPy reads beyond an image that a footprint is over four times as long as."""
        return [min(n, max(4 * min(self.x.shape), 1)) for n in self.lengths()]

    def origins(self, lengths):
        return [int(self.rng.integers(-(n // 2), (n + 1) // 2)) for n in lengths]

    def axis(self):
        self.count = 1
        return int(self.rng.integers(-self.x.ndim, self.x.ndim))

    def check(self, name, *args, gain=1, **keywords):
        """Integers must be equal. Floats may differ by the rounding of a sum of that gain."""
        scale = gain * max(np.abs(self.x.astype("c16")).max(initial=0), 3)
        closeness = {"ulps": 8, "scale": scale} if gain else None
        like_scipy(name, self.x, *args, closeness=closeness, **self.keywords, **keywords)


def rounds(name, **kinds):
    rng = np.random.default_rng(list(name.encode()))
    return (Arguments(rng, **kinds) for _ in range(ROUNDS))


def random_weights(case, shape):
    rng = case.rng
    weights = pick(rng, [rng.normal(size=shape), rng.integers(-2, 3, shape), np.ones(shape) / 3])
    weights = weights + pick(rng, [0, 0, 1, -1]) * np.flip(weights)
    if "output" not in case.keywords and rng.random() < 0.15:
        weights = weights + 1j * rng.normal(size=shape)
    return weights


@pytest.mark.parametrize("name", ["correlate", "convolve"])
def test_weights_in_any_number_of_dimensions(name):
    for case in rounds(name, modes_per_axis=False):
        lengths = case.footprint_shape()
        weights = random_weights(case, lengths)
        origin = case.origins(lengths) if "axes" not in case.keywords else pick(case.rng, [0, -1])
        given = pick(case.rng, [weights, weights.tolist()])
        case.check(name, given, origin=origin, gain=np.abs(weights).sum() + 1)


@pytest.mark.parametrize("name", ["correlate1d", "convolve1d"])
def test_weights_along_one_axis(name):
    for case in rounds(name, takes_axes=False, modes_per_axis=False):
        axis, lengths = case.axis(), case.lengths()
        weights = random_weights(case, lengths)
        given, (origin,) = pick(case.rng, [weights, weights.tolist()]), case.origins(lengths)
        case.check(name, given, axis, origin=origin, gain=np.abs(weights).sum() + 1)


def test_gaussian_filter():
    for case in rounds("gaussian"):
        rng = case.rng
        sigma = pick(rng, [1, 2.3, case.each(lambda rng=rng: pick(rng, [0, 0.7, 1.5, 6]))])
        order = pick(rng, [0, 0, 1, case.each(lambda rng=rng: int(rng.integers(4)))])
        extent = pick(rng, [{}, {"truncate": 2.2}, {"radius": 3}])
        case.check("gaussian_filter", sigma, order, gain=8, **extent)


def test_gaussian_filter1d():
    for case in rounds("gaussian1d", takes_axes=False, modes_per_axis=False):
        sigma, order = case.rng.uniform(0.6, 9), int(case.rng.integers(3))
        case.check("gaussian_filter1d", sigma, case.axis(), order, gain=4)


@pytest.mark.parametrize("name", ["gaussian_laplace", "gaussian_gradient_magnitude"])
def test_gaussian_derivatives(name):
    for case in rounds(name, takes_complex=False):
        case.check(name, pick(case.rng, [1, 1.7]), gain=8, **pick(case.rng, [{}, {"truncate": 3}]))


@pytest.mark.parametrize("name", ["sobel", "prewitt"])
def test_edge_detectors(name):
    for case in rounds(name, takes_axes=False):
        case.check(name, case.axis(), gain=4**case.x.ndim)


def test_laplace():
    for case in rounds("laplace"):
        case.check("laplace", gain=16)


@pytest.mark.parametrize("name", ["generic_laplace", "generic_gradient_magnitude"])
def test_derivatives_of_ones_own(name):
    def derivative(input, axis, output, mode, cval, weight, *, middle):
        module = ga.ndimage if isinstance(input, ga.ndarray) else scipy.ndimage
        return module.correlate1d(input, [weight, middle, 1], axis, output, mode, cval)

    for case in rounds(name, takes_complex=False):
        case.check(name, derivative, extra_arguments=(2,), extra_keywords={"middle": -1}, gain=16)


@pytest.mark.parametrize("name", ["uniform_filter", "minimum_filter", "maximum_filter"])
def test_boxes(name):
    is_mean = name == "uniform_filter"
    for case in rounds(name, takes_complex=is_mean):
        if is_mean and case.x.dtype.kind in "fc" and case.dtypes[-1].kind in "iu":
            continue  # SciPy's running sum rounds as no other order does
        sizes = case.lengths()
        case.check(name, sizes, origin=case.origins(sizes), gain=8 * is_mean)
    for case in rounds(name, takes_complex=is_mean, takes_axes=False, modes_per_axis=False):
        axis, sizes = case.axis(), case.lengths()
        case.check(name + "1d", *sizes, axis, origin=case.origins(sizes)[0], gain=8 * is_mean)


@pytest.mark.parametrize("name", ["uniform_filter1d", "minimum_filter1d", "maximum_filter1d"])
@pytest.mark.parametrize(("size", "origin"), [(700, 3), (1501, -750), (2000, 0), (2500, 1249)])
@pytest.mark.parametrize("axis", [0, 1])
def test_long_boxes(name, size, origin, axis):
    x = np.moveaxis(sample("i2", (4100, 3)).cumsum(0, "i2"), 0, axis).copy()
    like_scipy(name, x, size, axis, mode=FILTER_MODES[size % 5 + axis], cval=7, origin=origin)


@pytest.mark.parametrize("name", ["minimum_filter", "maximum_filter", *GREY])
def test_footprints_and_structures(name):
    for case in rounds(name, takes_complex=False, modes_per_axis=False):
        rng, lengths = case.rng, case.footprint_shape()
        footprint = rng.random(lengths) < 0.6
        footprint.flat[rng.integers(footprint.size)] = True
        structure = rng.integers(0, 30, lengths) / pick(rng, [1, 4])
        choices = [{"footprint": footprint}, {"size": lengths}]
        if name in GREY:
            choices += [{"structure": structure}, {"structure": structure, "footprint": footprint}]
        element = pick(rng, choices)
        if "structure" in element and case.x.dtype in (bool, np.uint64, np.float32):
            case.x = case.x.astype("i2")
        origin = case.origins(lengths) if "axes" not in case.keywords else 0
        case.check(name, origin=origin, gain=0, **element)


def test_a_structure_on_float32():
    x, structure = sample("f4", (30, 40)), sample("f8", (3, 5))
    like_scipy("grey_opening", x, structure=structure, closeness={"ulps": 2, "scale": 8})


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["u1", "f8", "c16"])
def test_any_layout_also_as_its_own_output(layout, dtype):
    x = sample(dtype, (20, 30))
    on_device = LAYOUTS[layout](ga, ga.to_device(x))
    want = scipy.ndimage.gaussian_filter(on_device.to_host(), 1.5)
    assert_same(ga.ndimage.gaussian_filter(on_device, 1.5), want)
    assert ga.ndimage.gaussian_filter(on_device, 1.5, output=on_device) is on_device
    assert_same(on_device, want)


def test_a_zero_weight_hides_a_nan_except_along_one_axis():
    x = np.ones((9, 9), "f4")
    x[4, 4] = np.nan
    like_scipy("correlate", x, np.eye(3))
    like_scipy("correlate1d", x, np.array([1.0, 0, 1]))


def test_a_derivative_of_a_flat_image_is_zero():
    flat = ga.full((40, 40), 0.1, "f4")
    assert not ga.ndimage.gaussian_gradient_magnitude(flat, 2).any()
    assert not ga.ndimage.sobel(flat).any()


def test_nothing_is_transferred():
    x, weights = (ga.to_device(sample("f4", shape)) for shape in ((50, 60), (5, 5)))
    with counted() as counts:
        smooth = ga.ndimage.gaussian_filter(ga.ndimage.convolve(x, weights), 3)
        ga.evaluate(ga.ndimage.maximum_filter(smooth, 3))
    assert (counts["uploads"], counts["downloads"]) == (0, 0)
    assert counts["launches"] <= 4


@pytest.mark.parametrize(
    ("name", "args", "keywords"),
    [
        ("correlate", [np.ones(3)], {}),
        ("correlate", [np.ones((3, 0))], {}),
        ("correlate", [np.ones((3, 3))], {"origin": 2}),
        ("convolve", [np.ones((2, 2))], {"origin": 1}),
        ("convolve", [np.ones((3, 3))], {"mode": ["wrap", "wrap"]}),
        ("convolve", [np.ones((3, 3)) * 1j], {"cval": 1j}),
        ("convolve", [np.ones((3, 3)) * 1j], {"output": np.ones((4, 5))}),
        ("correlate1d", [[]], {}),
        ("correlate1d", [np.ones((3, 3))], {}),
        ("correlate1d", [[1, 2]], {"axis": 2}),
        ("correlate1d", [[1, 2]], {"mode": "edge"}),
        ("correlate1d", [[1, 2]], {"cval": 1j}),
        ("gaussian_filter", [[1, 2, 3]], {}),
        ("gaussian_filter", [1], {"order": -1}),
        ("gaussian_filter", [1], {"radius": 1.5}),
        ("gaussian_filter", [1], {"axes": (0, 0)}),
        ("gaussian_filter", [1], {"output": np.ones(3)}),
        ("gaussian_laplace", [1], {"size": 3}),
        ("uniform_filter1d", [0], {}),
        ("uniform_filter", [3], {"origin": 2}),
        ("minimum_filter", [], {}),
        ("minimum_filter", [], {"footprint": np.zeros((3, 3))}),
        ("maximum_filter", [], {"footprint": np.eye(3), "mode": ["wrap", "wrap"]}),
        ("grey_dilation", [], {}),
        ("sobel", [2], {}),
    ],
)
def test_bad_arguments(name, args, keywords):
    assert like_scipy(name, np.ones((4, 5)), *args, **keywords) is None


@pytest.mark.parametrize("name", ["maximum_filter", "grey_opening"])
def test_a_footprint_overrides_the_size(name):
    with pytest.warns(UserWarning, match="ignoring size") as caught:
        getattr(ga.ndimage, name)(ga.ones((4, 4)), 2, np.eye(3))
    assert caught[0].filename == __file__


def test_a_structure_must_have_the_footprints_shape():
    with pytest.raises(RuntimeError, match=r"shape \(2, 2\)"):
        ga.ndimage.grey_erosion(ga.ones((4, 4)), footprint=np.eye(3), structure=np.eye(2))


@pytest.mark.parametrize("mode", ["reflect", "constant", "nearest", "mirror", "wrap"])
@pytest.mark.parametrize("shape", [(300, 9), (2, 260, 5)])
def test_in_slabs_as_a_large_array_is(shape, mode, monkeypatch):
    monkeypatch.setattr("gpuarr._array._scratch._LEAST_SCRATCH", 0)
    x, options = sample("u1", shape), {"mode": mode, "cval": 3}
    close = {"output": "f8", "closeness": {"ulps": 16, "scale": 255}}
    like_scipy("gaussian_filter", x, 1.2, **options, **close)
    like_scipy("uniform_filter", x, 4, origin=1, **options, **close)
    like_scipy("gaussian_laplace", x, 0.8, **options, **close)
    like_scipy("gaussian_gradient_magnitude", x, 0.8, truncate=6, **options, **close)
    like_scipy("laplace", x, "i4", **options)
    like_scipy("sobel", x, 1, "i4", **options)
    like_scipy("grey_dilation", x, structure=sample("u1", (2, 4, 3)[-x.ndim :]), **options)
