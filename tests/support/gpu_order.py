"""Kernels that hold a stream up, so that tests of order can fail and need no clock."""

import contextlib
import ctypes
import gc

import numpy as np
import pytest

import gpuarr as ga

ON_GPU = ga.Device().type == "cuda"
needs_gpu = pytest.mark.skipif(not ON_GPU, reason="needs a GPU")

SOURCE = r"""
__device__ unsigned long long nanoseconds() {
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__device__ void dawdle() {
    for (const auto start = nanoseconds(); nanoseconds() - start < 20000000;) {}
}

extern "C" __global__ void late_fill(float *x, int n, float value) {
    dawdle();
    for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = value;
}

extern "C" __global__ void late_copy(const float *x, float *y, int n) {
    dawdle();
    for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = x[i];
}

// Ends when the host sets the flag, or gives up after ten seconds.
extern "C" __global__ void gate(unsigned long long flag) {
    const auto start = nanoseconds();
    while (!*(volatile int *)flag && nanoseconds() - start < 10000000000) {}
}
"""
_module = ga.RawModule(code=SOURCE)


def late_fill(x, value):
    """Returns long before x is written."""
    if ON_GPU:
        _module.get_function("late_fill")((1,), (256,), (x, len(x), value))
    else:
        x[...] = value


def late_copy(x, y):
    """Returns long before x is read."""
    if ON_GPU:
        _module.get_function("late_copy")((1,), (256,), (x, y, x.size))
    else:
        y[...] = x


@contextlib.contextmanager
def held_up(stream):
    """Nothing in the stream runs until the block ends, and nothing in the block may wait for it.

    Loading a kernel waits for the GPU, so the block's kernels must have run before. So does
    freeing one, which an earlier test's garbage might do.
    """
    flag = ga.to_device(np.zeros(1, "i4"), memory="pinned")
    gc.collect()
    ga.synchronize()
    _module.get_function("gate")((1,), (1,), (flag._address,), stream=stream)
    opened = stream.record()
    try:
        yield
        assert not opened.done, "the block waited for the stream"
    finally:
        ctypes.c_int.from_address(flag._address).value = 1
        stream.synchronize()
