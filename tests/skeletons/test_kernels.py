"""NVRTC compiles every op and dtype, and every skeleton and layout class, without a GPU."""

import warnings
from pathlib import Path

import numpy as np
import pytest
from oracle import DTYPES, LAYOUTS, TUNED_SIZE, compiled_for_gpu

import gpuarr as ga
from gpuarr import _core


def real(shape, dtype):
    return ga.to_device(np.ones(shape, dtype))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_op_and_cast(dtype):
    x = real(4, dtype)
    with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
        results = [x.astype(target) for target in DTYPES]
    results += [ga.where(x, x, x), x.round(), x < real(4, "u8")]
    for ufunc in _core.ufuncs.values():
        if ufunc._numpy is not None and any(
            types.startswith(dtype.char) for types in ufunc._numpy.types
        ):
            operands = (x, real(4, "i4")) if ufunc is ga.ldexp else (x,) * ufunc.nin
            results += ufunc(*operands) if ufunc.nout == 2 else [ufunc(*operands)]
    with compiled_for_gpu():
        ga.evaluate(*results)


@pytest.mark.parametrize("dtype", ["?", "f2", "f4", "c16"])
def test_every_map_layout(dtype):
    x = real((256, 320), dtype)
    views = [layout(ga, x) for layout in LAYOUTS.values()]
    with compiled_for_gpu() as sources:
        for view in views:
            ga.evaluate(x + view)
        ga.evaluate(x + x[:, :1])
        ga.evaluate(x[:, :99] + x[:, 1:100])
        ga.evaluate(x.reshape(16, 16, 320).T.copy())
    classes = ("GA_VECTOR", "GA_UNIFORM", "GA_STAGED", "GA_STRIDED", "STEP = 32")
    unused = [word for word in classes if not any(word in source for source in sources)]
    # One complex128 fills the widest load.
    assert unused == (["GA_VECTOR"] if dtype == "c16" else [])


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "f8", "c8"])
def test_every_reducer_and_reduce_layout(dtype):
    x = real((TUNED_SIZE // 64, 64), dtype)
    with compiled_for_gpu():
        ga.evaluate(x.max(0), x.argmin(1), x.var(), x[:, 1:].prod())
        ga.evaluate(x.reshape(-1, 4).sum(1), x[:2].any())
        ga.equal.reduce(x > 0) if dtype == "?" else ga.subtract.reduce(x, 1, initial=1, where=x > 0)


@pytest.mark.parametrize("dtype", ["f2", "i4", "c16"])
def test_every_reducer_among_stages(dtype):
    x = real((TUNED_SIZE // 64, 64), dtype)
    with compiled_for_gpu() as sources:
        ga.evaluate(x.var(0), x.max(0))
        ga.evaluate((x - x.mean(1, keepdims=True)) / x.max(1)[:, None])
    assert all(name in "".join(sources) for name in ("siblings.cuh", "rows.cuh"))


@pytest.mark.parametrize("architecture", [75, 120])
def test_every_skeleton_on_the_oldest_and_the_newest_gpus(architecture):
    x, at = real((TUNED_SIZE // 64, 64), "f4"), ga.to_device(np.zeros(9, int))
    with compiled_for_gpu(architecture) as sources:
        ga.evaluate(ga.maximum(x, 0).astype("f2"))
        ga.evaluate(x.T.copy(), (x - x[0]).sum(), x.cumsum(0), x.cumprod(1), x[x > 0])
        ga.evaluate(ga.convolve(x.ravel() * 2, x[0, :3], "same") + 1)
        ga.evaluate(ga.ptp(x, 0), x / x.sum(1, keepdims=True))
        ga.evaluate(x.reshape(-1, 8) / x.reshape(-1, 8).sum(1, keepdims=True))
        ga.add.at(x[0], at, 1)
        ga.multiply.at(x[0], at, 2)
    skeletons = (Path(__file__).parents[2] / "kernels/cuda/skeletons").iterdir()
    assert [path.name for path in skeletons if path.name not in "".join(sources)] == []


def test_64_bit_indices():
    rows = ga.empty((3, 2**30), "u1")[:, :TUNED_SIZE]
    with compiled_for_gpu() as sources:
        rows[...] = 1
        ga.evaluate(rows.argmax(), rows.sum(0))
    assert all("Index = i64" in source for source in sources)


def test_a_compile_error():
    with pytest.raises(ga.CompileError, match="undefined"):
        _core.nvrtc_compile("__global__ void f() { g(); }", 90)


def test_integers_that_are_used_twice_in_each_step():
    """NVRTC never ends on this if it tries to fold the steps as constants."""
    x = real(4, "i8")
    with compiled_for_gpu():
        for _ in range(60):
            x = x * x
        ga.evaluate(x)
