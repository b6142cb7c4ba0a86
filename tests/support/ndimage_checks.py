"""One call runs on scipy.ndimage and on gpuarr.ndimage, and the results or errors must agree."""

import warnings

import numpy as np
import scipy.ndimage
from oracle import assert_same

import gpuarr as ga

FILTER_MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
MODES = [*FILTER_MODES, "grid-mirror", "grid-constant", "grid-wrap"]
REAL_DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_shape(rng, most_dims=3, size=3000):
    """Of up to about `size` elements, often with an axis of one element, or a long last axis."""
    ndim = int(rng.integers(1, most_dims + 1))
    shape = []
    for left in range(ndim, 0, -1):
        room = max(size / np.prod(shape), 1) ** (1 / left)
        shape.append(int(rng.integers(1, pick(rng, [3, room + 2, room + 2, room + 2]))))
    return tuple(shape)


def blobs(rng, shape):
    """A random mask, from single pixels to large smooth regions, and from sparse to full."""
    noise = scipy.ndimage.gaussian_filter(rng.random(shape), pick(rng, [0, 1, 3]))
    return noise > np.quantile(noise, pick(rng, [0.02, 0.3, 0.5, 0.7, 0.98]))


def _copied(value, copy):
    return copy(value) if isinstance(value, np.ndarray) else value


def like_scipy(name, *args, closeness=None, **kwargs):
    """NumPy arrays among the arguments go to the device, and must end as SciPy leaves them."""
    calls = [
        ([_copied(a, copy) for a in args], {k: _copied(v, copy) for k, v in kwargs.items()})
        for copy in (np.copy, ga.to_device)
    ]
    (their_args, their_kwargs), (our_args, our_kwargs) = calls
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            want = getattr(scipy.ndimage, name)(*their_args, **their_kwargs)
    except (TypeError, ValueError, IndexError, RuntimeError) as error:
        try:
            getattr(ga.ndimage, name)(*our_args, **our_kwargs)
        except type(error):
            return None
        raise AssertionError(f"SciPy raised {error!r}, and gpuarr did not") from None
    got = getattr(ga.ndimage, name)(*our_args, **our_kwargs)
    try:
        assert_same(got, want, **closeness or {})
        for ours, theirs in zip(*([*a, *k.values()] for a, k in calls[::-1]), strict=True):
            if isinstance(theirs, np.ndarray):
                assert_same(ours, theirs, **closeness or {})
    except AssertionError as error:
        described = [f"{a.dtype}{a.shape}" if isinstance(a, np.ndarray) else a for a in args]
        error.add_note(f"{name} of {described}, {kwargs}")
        raise
    return got
