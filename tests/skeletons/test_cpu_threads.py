"""The cpu device gives the same bits for any number of threads, and NumPy's for its functions."""

import os

import numpy as np
import pytest
from oracle import LAYOUTS, assert_same, bits, run_python, sample

import gpuarr as ga
from gpuarr import _core


@pytest.fixture(autouse=True)
def on_the_cpu():
    before = _core.set_cpu_threads(1)
    with ga.Device("cpu"):
        yield
    _core.set_cpu_threads(before)


def softmax(x, axis):
    e = ga.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def results_for(x, row):
    def value():
        return ga.exp(x * row)

    updated = x.copy()
    updated *= ga.sin(updated)
    axes = [None, *range(x.ndim)]
    return [
        *[
            value(),
            updated,
            value().astype("i1"),
            *divmod(value(), 0.3),
            value().sum(where=row > 0),
        ],
        *(
            reduce(value(), axis)
            for reduce in (ga.sum, ga.var, ga.argmax, ga.prod)
            for axis in axes
        ),
        *(scan(value(), axis) for scan in (ga.cumsum, ga.cumprod) for axis in axes),
        *(ga.maximum.accumulate(value(), axis) for axis in range(x.ndim)),
        *(ga.argmin(x, axis) for axis in axes),
        *(ga.ptp(value(), axis) for axis in axes),
        ga.subtract.reduce(value(), -1),
        ga.cumsum(value() > 1),
        ga.cumsum(x.astype("f2") * row.astype("f2")),
        value()[x > 0],
        ga.bincount((abs(x) * 9).astype("i4").ravel(), value().ravel()),
        ga.ndimage.gaussian_filter(value(), 1) + 1,
        *(softmax(x * row, axis) for axis in range(x.ndim)),
    ]


@pytest.mark.parametrize("layout", ["contiguous", "transposed", "strided"])
@pytest.mark.parametrize(
    "shape", [(300_001,), (700, 300), (30, 2500), (140_000, 3), (3, 100_003), (9, 70, 150)], ids=str
)
def test_threads_change_no_bit(shape, layout):
    x, row = (
        LAYOUTS[layout](ga, ga.to_device(sample("f4", shape))),
        ga.to_device(sample("f4", shape[-1], 1)),
    )
    found = []
    for threads in (1, 2, 5):
        ga.configure(cpu_threads=threads)
        found.append([*map(bits, results_for(x, row))])
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("shape", [(400_000,), (200_000, 2), (400, 1000)], ids=str)
def test_any_thread_may_be_the_one_whose_total_leaves_the_range(shape):
    ga.configure(cpu_threads=4)
    for large, reduce in [
        ([3e38, 3e38, -3e38, -3e38], ga.sum),
        ([2**100, 2**100, 2**-100, 2**-100], ga.prod),
    ]:
        host = np.full(shape, reduce is ga.prod, "f4")
        for first in (0, len(host) // 2, len(host) - 4):
            x = host.copy()
            x[first : first + 4].T[...] = large
            assert_same(reduce(ga.to_device(x), 0), host[0])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_transcendental_functions_have_numpy_s_bits(dtype):
    x = abs(sample(dtype, 5001)) + 0.1
    for name in ("exp", "log", "sin", "tan", "tanh", "arctan", "log1p", "cbrt"):
        assert_same(getattr(ga, name)(ga.to_device(x)), getattr(np, name)(x))


WORK = """
import os, sys, warnings, gpuarr as ga
def threads_after_work(size):
    assert float(ga.exp(ga.zeros(size) + 0).sum()) == size
    return len(os.listdir("/proc/self/task")) - idle
idle = len(os.listdir("/proc/self/task")) - 1
"""


def printed(program, **environment):
    variables = {"OMP_NUM_THREADS": None, "GPUARR_CPU_THREADS": None, **environment}
    done = run_python(
        "-c", WORK + program, GPUARR_DEVICE="cpu", OPENBLAS_NUM_THREADS=1, **variables
    )
    return (done.stdout + done.stderr).split()


def test_what_sets_the_number_of_threads():
    program = "print(threads_after_work(5000), threads_after_work(10**7))"
    assert printed(program) == ["1", str(min(len(os.sched_getaffinity(0)), 256))]
    assert printed(program, OMP_NUM_THREADS="3,1") == ["1", "3"]
    assert printed(program, OMP_NUM_THREADS=3, GPUARR_CPU_THREADS=4) == ["1", "4"]
    assert "GPUARR_CPU_THREADS:" in printed(program, GPUARR_CPU_THREADS="many")
    with pytest.raises(ValueError, match="at least 1"):
        ga.configure(cpu_threads=0)


def test_both_sides_of_a_fork_have_threads_and_no_warning():
    program = """
warnings.simplefilter("error")
threads_after_work(10**6)
if os.fork():
    os.wait()
else:
    idle = 0  # a sanitizer's own thread stays with the parent
print(threads_after_work(10**6))
"""
    assert printed(program, GPUARR_CPU_THREADS=3) == ["3", "3"]
