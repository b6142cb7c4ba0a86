"""A Python function of elements, beside a hand-written CUDA kernel that CuPy launches."""

import functools
from typing import Any

import numpy as np

from benchmarks.row import Row

MOST = 200
SOURCE = """
extern "C" __global__ void escape_time(const double2 *c, long long *times, int count, int most) {
    const int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= count) return;
    double re = 0, im = 0;
    int i = 0;
    for (; i < most && re * re + im * im <= 4; i++) {
        const double next = re * re - im * im + c[at].x;
        im = 2 * re * im + c[at].y;
        re = next;
    }
    times[at] = i;
}
"""


def escape_time(c: complex, most: int) -> int:
    re = im = 0.0
    for i in range(most):
        if re * re + im * im > 4:
            return i
        re, im = re * re - im * im + c.real, 2 * re * im + c.imag
    return most


def plane(shrink: int) -> list[Any]:
    side = np.linspace(-1.5, 1.5, 4096 // shrink)
    return [side - 0.5 + 1j * side[:, None]]


@functools.cache
def prepared(make: Any, *arguments: Any, **options: Any) -> Any:
    return make(*arguments, **options)


def by_hand(xp: Any, c: Any) -> Any:
    # Python rounds each product, so the kernel must too.
    kernel = prepared(xp.RawKernel, SOURCE, "escape_time", options=("--fmad=false",))
    times = xp.empty(c.shape, np.int64)
    kernel((-(-c.size // 256),), (256,), (c, times, np.int32(c.size), np.int32(MOST)))
    return times


def share_of_wrong_samples(times: Any, c: Any) -> float:
    return float(np.mean(times[::64, ::64] != np.vectorize(escape_time)(c[::64, ::64], MOST)))


ROWS = [
    Row(
        "`vectorize`, Mandelbrot, 4096²",
        1.2,
        plane,
        lambda xp, c: prepared(xp.vectorize, escape_time)(c, MOST),
        {"cupy": by_hand, "torch": None, "jax": None, "numpy": None},
        jit=False,
        tolerance=0,
        check=share_of_wrong_samples,
    )
]
