"""Hard data, and the criterion for being at least as accurate as NumPy.

The true answer is NumPy's in long double. Each function gives its outputs a *scale*: the size of
the result, or where terms can cancel, the size that it would have if they did not. An error is
counted in units of eps * scale, and the worst output counts. gpuarr's error may be at most the
larger of NumPy's and ULPS.
"""

import functools

import numpy as np
import pytest

import gpuarr as ga

ULPS = 8

needs_long_double = pytest.mark.skipif(
    np.finfo(np.longdouble).eps > 2.0**-60, reason="long double is too narrow to judge float64"
)

# Either side of each change of method: a nested reduction (16 values, and 2**14 in all), a block
# or a tile (1024), and a kernel for large arrays (2**14).
LENGTHS = [15, 17, 1000, 1025, 2**14 - 1, 2**14 + 1, 100_000]
MATRICES = [(1100, 16), (1100, 17), (16, 1100), (20_000, 3), (130, 1030)]
CASES = [
    *[((length,), 0) for length in LENGTHS],
    *[(shape, axis) for shape in MATRICES for axis in (0, 1)],
    ((40, 50, 30), (0, 2)),
]
# A GPU splits these among many blocks.
LARGE_CASES = [((3_000_001,), 0), ((700_000, 3), 0), ((4000, 600), 0)]


def _ramp(shape):
    return np.linspace(0, 1, np.prod(shape)).reshape(shape)


# Each takes a generator, a shape, and an offset that leaves about 8 bits for the spread.
KINDS = {
    "offset": lambda rng, shape, far: far + rng.standard_normal(shape),
    "drift": lambda rng, shape, far: far + 2 * _ramp(shape),
    "constant": lambda rng, shape, far: np.full(shape, 0.1),
    "cancelling": lambda rng, shape, far: rng.standard_normal(shape),
    "wide range": lambda rng, shape, far: 10 ** rng.uniform(-12, 12, shape),
    "tiny": lambda rng, shape, far: 1e-14 * (100 + rng.standard_normal(shape)),
    "early outlier": lambda rng, shape, far: rng.random(shape) + 1e4 * (_ramp(shape) == 0),
}


@functools.lru_cache(maxsize=4)
def hard(kind, shape, dtype, seed=0):
    rng, far = np.random.default_rng(seed), 101325.0 if dtype in ("f4", "c8") else 1.7e13
    x = KINDS[kind](rng, shape, far)
    if dtype[0] == "c":
        x = x - 0.5j * KINDS[kind](rng, shape, far)
    x = x.astype(dtype)
    x.flags.writeable = False
    return x


def mostly_true(shape):
    """A mask that leaves some values in every row and column."""
    return np.indices(shape).sum(0) % 7 != 3


def extended(x):
    return x.astype({"f": np.longdouble, "c": np.clongdouble}.get(x.dtype.kind, x.dtype))


def pairwise_sum(x, axis, keepdims=False):
    """NumPy adds pairwise only along the fastest axis, and even long double drifts otherwise."""
    axes = np.lib.array_utils.normalize_axis_tuple(axis, x.ndim)
    rows = np.moveaxis(x, axes, range(-len(axes), 0))
    total = np.ascontiguousarray(rows).reshape(*rows.shape[: -len(axes)], -1).sum(-1)
    return np.expand_dims(total, axes) if keepdims else total


def error_of(got, truth, scale):
    limits = np.finfo(got.dtype)
    unit = np.maximum(limits.eps * np.abs(scale), limits.smallest_subnormal)
    return np.max(np.abs(extended(np.asarray(got)) - truth) / unit)


def assert_accurate(body, *arrays, truth=None, scale=None, note=""):
    """Judges body(xp, *arrays). The scale is by default the true answer's own size."""
    if truth is None:
        truth = body(np, *map(extended, arrays))
    with np.errstate(all="ignore"):
        theirs = body(np, *arrays)
    ours = body(ga, *map(ga.to_device, arrays)).to_host()
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    ours, theirs = (error_of(x, truth, truth if scale is None else scale) for x in (ours, theirs))
    allowed = max(theirs, ULPS) if np.isfinite(theirs) else ULPS
    assert ours <= allowed, f"{note}: an error of {ours:.3g}, where NumPy's is {theirs:.3g}"
