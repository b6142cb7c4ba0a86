"""What the tests of gpuarr.linalg share."""

import numpy as np
from oracle import assert_same, sample

import gpuarr as ga

LAPACK_DTYPES = ["f4", "f8", "c8", "c16"]


def adjoint(a):
    return a.mT.conj()


def spd(dtype, shape):
    """Hermitian, with eigenvalues from 1 to about 10."""
    a = sample(dtype, shape)
    product = a @ adjoint(a) / shape[-1]
    return (product + adjoint(product)) / 2 + np.eye(shape[-1], dtype=dtype)


def pivoting(dtype, shape):
    """Well conditioned and not symmetric, with its largest elements off the diagonal."""
    a = sample(dtype, shape) / (2 * shape[-1]) + 2 * np.eye(*shape[-2:], dtype=dtype)
    return np.roll(a, 1, -2)


def on_both(body, *arrays):
    """gpuarr's result on the host, and NumPy's. Their forms agree, and the inputs are unharmed."""
    ours = [ga.to_device(x) for x in arrays]
    got, want = body(ga, *ours), body(np, *arrays)
    several = isinstance(want, tuple)
    for x, y in zip(got, want, strict=True) if several else [(got, want)]:
        assert (x.dtype, x.shape) == (y.dtype, y.shape)
        assert x.flags.c_contiguous or not y.flags.c_contiguous
    assert_same(ours, list(arrays))
    return (tuple(x.to_host() for x in got) if several else got.to_host()), want


def assert_close(got, want):
    """LAPACK's own test: at most 30 n eps, relative to the largest element."""
    assert got.shape == want.shape
    side = max(want.shape[-2:], default=1)
    bound = 30 * side * float(np.finfo(got.dtype).eps) * float(abs(want).max(initial=0))
    assert abs(got - want).max(initial=0) <= bound


def assert_orthonormal(q):
    gram = adjoint(q) @ q
    assert abs(gram - np.eye(q.shape[-1])).max() <= 30 * q.shape[-2] * np.finfo(q.dtype).eps
