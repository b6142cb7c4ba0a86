"""Compiles the kernels of the commonest lone operations, and stores them in the package.

The build runs this with the new extension. The arguments are the GPUs' architectures.
"""

import itertools
import operator
import os
import sys
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import gpuarr as ga
from gpuarr import _core, _shipped_kernels

DTYPES = ["float32", "float64"]
# A small array has plainer kernels than a large one.
SIDES = [32, 1024]
ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv]
REDUCTIONS = ["sum", "mean", "var", "max", "min", "argmax", "argmin"]


def operations(dtype: str, side: int) -> Iterator[Callable[[], ga.ndarray]]:
    matrix, other = (ga.to_device(np.ones((side, side), dtype)) for _ in range(2))
    vector = matrix.reshape(-1)
    indices, mask = (ga.to_device(np.ones(vector.size, kind)) for kind in (np.intp, bool))
    yield partial(ga.zeros_like, matrix)
    yield matrix.copy
    yield matrix.T.copy
    for op, operand in itertools.product(ARITHMETIC, (other, other.T, other[0], 3.0)):
        yield partial(op, matrix, operand)
    for name, axis in itertools.product(REDUCTIONS, (None, 0, 1)):
        yield partial(getattr(matrix, name), axis)
    yield vector.cumsum
    yield lambda: vector[indices]
    yield lambda: vector[mask]
    yield lambda: vector[vector > 0]
    yield lambda: vector[vector < 2]


def common_sources() -> list[str]:
    sources: list[str] = []
    _core.collect_kernel_sources(sources)
    try:
        with ga.Device("cpu"), ga.fusion(True):
            for dtype, side in itertools.product(DTYPES, SIDES):
                for operation in operations(dtype, side):
                    ga.evaluate(operation())
    finally:
        _core.collect_kernel_sources(None)
    return sorted(set(sources))


def main() -> None:
    jobs = {
        _shipped_kernels.name_of(*job): job
        for job in itertools.product(common_sources(), map(int, sys.argv[1:]))
    }

    def cubin_for(name: str) -> bytes:
        return _shipped_kernels.read(name) or _core.nvrtc_compile(*jobs[name])

    draft = _shipped_kernels.ARCHIVE.with_suffix(".draft")
    with (
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
        zipfile.ZipFile(draft, "w") as archive,
    ):
        for name, cubin in zip(jobs, pool.map(cubin_for, jobs), strict=True):
            # An entry made this way has a fixed date, so that builds are reproducible.
            archive.writestr(zipfile.ZipInfo(name), cubin, zipfile.ZIP_DEFLATED)
    draft.replace(_shipped_kernels.ARCHIVE)


if __name__ == "__main__":
    main()
