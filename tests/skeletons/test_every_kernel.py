"""One quick run of every skeleton, layout class and library wrapper, for compute-sanitizer:

compute-sanitizer --report-api-errors no --error-exitcode 1 python -m pytest -k test_every_kernel
"""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from gpu_order import needs_gpu
from oracle import agree, assert_same, collected, sample, unaligned

import gpuarr as ga
from gpuarr import _core

ROOT = Path(__file__).parents[2]
# Ragged, and over 1 MiB: a smaller block is rounded up, which would hide an overrun.
SHAPE = (515, 516)
MATRIX = sample("i4", SHAPE)
VECTOR = sample("i4", 2**18 + 77, seed=1)


def written_by_index(xp, x):
    x[xp.arange(x.size) // 2] = xp.arange(x.size, dtype=x.dtype)


def merged_at(name, dtype="i4"):
    def body(xp, x):
        target = xp.ones(5000, dtype)
        getattr(xp, name).at(target, xp.arange(x.size) % 4999, x.astype(dtype))
        return target

    return body


ON_VECTORS = {
    "small map": lambda xp, x: x[:99] + 1,
    "vector map of two outputs": lambda xp, x: xp.divmod(x, 3),
    "strided and counted map": lambda xp, x: x[::-1] + xp.arange(x.size, dtype="i4"),
    "unaligned map": lambda xp, x: unaligned(xp, x),
    "shifted words": lambda xp, x: x.view("i1")[1:-1].copy()[1:].sum(),
    "small reduction": lambda xp, x: x[:99].sum(),
    "split reduction": lambda xp, x: x.sum(),
    "argmax": lambda xp, x: x.argmax(),
    "scan": lambda xp, x: x.cumsum(),
    "select": lambda xp, x: x[x > 0],
    "gather": lambda xp, x: x[x],
    "overwrite": written_by_index,
    "atomic add": merged_at("add"),
    "atomic swap": merged_at("maximum", "i1"),
    "fold": merged_at("multiply"),
    "fused window": lambda xp, x: xp.convolve(x % 9.0, x[:3] % 9.0, "same") + 1,
    "long sort": lambda xp, x: (xp.sort(x), xp.argsort(x, stable=True)),
}
ON_MATRICES = {
    "broadcast map": lambda xp, x: x + x[:, :1],
    "bands of rows": lambda xp, x: x[1:, 1:] - x[:-1, :-1],
    "large tiles": lambda xp, x: x.T.copy(),
    "small tiles": lambda xp, x: x[:, :40].T.astype("i8", "C"),
    "joined tiles": lambda xp, x: x.reshape(5, 103, 43, 12).T.copy(),
    "joined rows": lambda xp, x: x.reshape(-1, 3) + x[0, :3],
    "whole rows": lambda xp, x: x.reshape(-1, 1)[1:] + x[0, :3],
    "reduced rows": lambda xp, x: x.max(1),
    "realigned rows": lambda xp, x: x.ravel()[1:][: 8192 * 32].reshape(-1, 32).max(1),
    "reduced short rows": lambda xp, x: x.reshape(-1, 4).argmax(1),
    "nested rows": lambda xp, x: x.reshape(-1, 4).max(1) + x.reshape(4, -1).sum(0),
    "nested in a reduction": lambda xp, x: x.reshape(5, -1, 3).sum(2).argmax(1),
    "reduced shifted columns": lambda xp, x: x.view("i1")[:, 1:-1].sum(0),
    "reduced in groups of blocks": lambda xp, x: xp.tile(x, (8, 1)).reshape(-1, 86).sum(0),
    "reduced columns": lambda xp, x: x.argmin(0),
    "siblings": lambda xp, x: (xp.ptp(x), xp.ptp(x, 0)),
    "held rows": lambda xp, x: (x - x.max(1, keepdims=True)) * x.min(1)[:, None],
    "ordered reduction": lambda xp, x: xp.subtract.reduce(x, 1),
    "scanned rows": lambda xp, x: x.cumsum(1),
    "scanned columns": lambda xp, x: x.cumsum(0),
    "scanned segments": lambda xp, x: x.reshape(5, -1, 3).cumsum(1),
    "ordered scan": lambda xp, x: xp.subtract.accumulate(x, 1),
    "short sorts": lambda xp, x: (xp.sort(x[:9]), xp.argsort(x[:9], stable=True)),
    "rows sorted as one": lambda xp, x: xp.sort(x.reshape(5, -1)),
    "segmented sorts": lambda xp, x: (
        xp.sort(x.reshape(43, -1)),
        xp.argsort(x.reshape(43, -1), stable=True),
    ),
}


def spread():
    agree(lambda xp, x: x.var(), VECTOR, ulps=16)
    agree(lambda xp, x: x.var(0), MATRIX.astype("u1"), ulps=1000)


def float_products():
    powers = 2.0 ** (MATRIX % 3 - 1)
    agree(lambda xp, x: ((x * x[0]).prod(0), x.cumprod(0), x.cumprod(1)), powers)


def wide_indices():
    rows = ga.empty((3, 2**30), "u1")[:, -20001:]
    rows[...] = 1
    assert int(rows.sum()) == rows.size


def draws():
    draw = ga.random.default_rng(0).random(VECTOR.size).to_host()
    assert 0 <= draw.min() < 1e-3
    assert abs(draw.mean() - 0.5) < 4e-3


def copies():
    large = np.arange(2**21 + 77)
    assert_same(ga.to_device(large), large)
    for memory in ("pinned", "unified"):
        x = ga.to_device(VECTOR[:99], memory=memory)
        np.testing.assert_array_equal(np.asarray(x), VECTOR[:99])
        assert_same(x + 1, VECTOR[:99] + 1)


def streams():
    x = ga.to_device(VECTOR)
    with ga.Stream():
        running = x.cumsum()
    with ga.Stream():
        x += 1
        last = running[-9:] + x.sum()
    del running
    assert_same(last, VECTOR.cumsum()[-9:] + (VECTOR + 1).sum())


def products():
    for shape in [(33, 33), (65, 65), (3, 65, 65)]:
        agree(lambda xp, a: a @ a.mT, sample("i1", shape).astype("f8"))
    for dtype in ("f4", "f8"):
        tall = sample("i1", (40_001, 17)).astype(dtype)
        agree(lambda xp, a: (a @ a[:17, :9], a[:9] @ a.T.copy()), tall)


def transforms():
    for dtype in ("f4", "f8"):
        x = sample(dtype, (3, 60))
        agree(lambda xp, x: xp.fft.irfft(xp.fft.rfft(x)), x, ulps=32, scale=4)
        agree(lambda xp, z: xp.fft.fft(z), x + 1j, ulps=32, scale=60)


def sparse_products():
    dense = (MATRIX[:50, :50] * (MATRIX[:50, :50] > 6)).astype("f8")
    a = ga.to_device(scipy.sparse.csr_array(dense))
    for x in (dense[0], dense[:, :3].copy()):
        assert_same(a @ ga.to_device(x), dense @ x)
    np.testing.assert_array_equal((a @ a).to_host().toarray(), dense @ dense)


def positive_definite(shape):
    a = sample("f8", shape)
    return a @ a.mT + shape[-1] * np.eye(shape[-1])


def assert_close(got, want):
    assert_same(got, want, ulps=1000, scale=abs(want).max())


def short_rows():
    for length in (3, 4, 6):
        with ga.kernels("compiled"):
            agree(lambda xp, x: x - x.max(1, keepdims=True), MATRIX.reshape(-1, length))


def solvers():
    for shape in [(40, 40), (9, 6, 6), (9, 40, 40)]:
        host = positive_definite(shape)
        a, inverse = ga.to_device(host), np.linalg.inv(host)
        identity = ga.to_device(np.broadcast_to(np.eye(shape[-1]), shape))
        assert_close(ga.linalg.solve(a, identity), inverse)
        assert_close(ga.linalg.lu_solve(ga.linalg.lu_factor(a), identity), inverse)
        assert_close(ga.linalg.cho_solve((ga.linalg.cholesky(a), True), identity), inverse)


def factorisations():
    for shape in [(60, 60), (9, 6, 6), (9, 12, 12), (9, 40, 40)]:
        host = positive_definite(shape)
        a, values = ga.to_device(host), np.linalg.eigvalsh(host)
        assert_close(ga.linalg.eigvalsh(a), values)
        assert_close(ga.linalg.eigh(a).eigenvalues, values)
        assert_close(ga.linalg.svd(a).S, values[..., ::-1])
        r = ga.linalg.qr(a, "r").to_host()
        np.testing.assert_allclose(r.mT @ r, host @ host, atol=1e-8)
    for shape in [(40, 40), (9, 6, 6)]:
        host = positive_definite(shape)
        values = np.linalg.eigvalsh(host)
        assert_close(ga.linalg.svdvals(ga.to_device(host)), values[..., ::-1])
        found = ga.linalg.eig(ga.to_device(host)).eigenvalues.to_host()
        np.testing.assert_allclose(np.sort(found.real), values)


OTHERS = [
    spread,
    short_rows,
    float_products,
    wide_indices,
    draws,
    copies,
    streams,
    products,
    transforms,
    sparse_products,
]
CASES = {
    **{name: lambda body=body: agree(body, VECTOR) for name, body in ON_VECTORS.items()},
    **{name: lambda body=body: agree(body, MATRIX) for name, body in ON_MATRICES.items()},
    **{case.__name__: case for case in [*OTHERS, solvers, factorisations]},
}


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    CASES[name]()


@needs_gpu
def test_case_of_a_user_s_kernels():
    twice = ga.ElementwiseKernel("T x", "T y", "y = 2 * x", "twice")
    x = ga.to_device(MATRIX)
    assert_same([twice(x), twice(x.T[::-1])], [2 * MATRIX, 2 * MATRIX.T[::-1]])
    clear = ga.RawKernel('extern "C" __global__ void k(int *x) { x[threadIdx.x] = 0; }', "k")
    clear((1,), (SHAPE[1],), (x[-1],))
    assert not x[-1].any()


def test_the_cases_leave_nothing_out(monkeypatch):
    routines, lapack = set(), _core.lapack
    monkeypatch.setattr(
        _core, "lapack", lambda name, *rest: routines.add(name) or lapack(name, *rest)
    )
    with collected() as sources, ga.Device("cpu"):
        for case in CASES.values():
            case()
    text = "".join(sources)
    skeletons = [
        f"cuda/skeletons/{path.name}" for path in (ROOT / "kernels/cuda/skeletons").iterdir()
    ]
    layouts = ["GA_VECTOR", "GA_UNIFORM", "GA_STRIDED", "GA_UNALIGNED", "GA_COUNTED", "GA_STAGED"]
    states = [
        "Combined<",
        "InOrder<",
        "Extremum<",
        "Variance<",
        "Moments",
        "Segmented<",
        "Product<",
        "Index = i64",
    ]
    assert skeletons
    assert [word for word in [*skeletons, *layouts, *states] if word not in text] == []
    table = (ROOT / "csrc/vendor/lapack.h").read_text()
    assert routines == set(re.findall(r"^    X\((\w+),", table, re.MULTILINE))


def test_each_kernel_that_may_start_early_first_waits():
    """A window has a launch of its own, in csrc/device/cuda/window.c."""
    for path in (ROOT / "kernels/cuda/skeletons").iterdir():
        first = re.search(r"void gpuarr_.*\{\n *(.*)", path.read_text())[1]
        assert (first == "follow_previous_kernel();") == (path.stem != "window"), path.name
