"""The queue's kernel gives the bits of a launch, and keeps its place among other work."""

import threading
import time

import numpy as np
import pytest
from gpu_order import late_copy, late_fill, needs_gpu
from oracle import DTYPES, sample, special_values

import gpuarr as ga

pytestmark = needs_gpu


@pytest.fixture(autouse=True)
def with_the_queue():
    """Whatever GPUARR_KERNELS says."""
    with ga.kernels("auto"):
        yield


def start_a_run():
    x = ga.empty(1)
    for _ in range(6):
        x[...] = 0


def assert_queued_alike(function, *hosts, queued=True):
    """Only the second call finds its memory in the cache, and so leaves the queue open."""
    for _ in range(2):
        arrays = [ga.to_device(host) for host in hosts]
        start_a_run()
        before = ga.counters()["queued"]
        got = function(*arrays)
        ga.evaluate(got)
        taken = ga.counters()["queued"] - before
        got = got.to_host()
    assert taken > 0 or not queued
    with ga.kernels("interpreted"):
        wanted = function(*map(ga.to_device, hosts)).to_host()
    np.testing.assert_array_equal(got, wanted, strict=True)
    assert got.tobytes() == wanted.tobytes() or np.isnan(wanted).any()


UFUNCS = """add subtract multiply divide negative square absolute sqrt maximum minimum less
less_equal greater greater_equal equal not_equal floor_divide power exp log sin cos tanh
logical_and isnan"""


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_ops_and_casts(dtype):
    values = special_values(dtype)[:40]
    for ufunc in map(ga.__dict__.get, UFUNCS.split()):
        operands = [values, abs(values[:, None]) // 2 if dtype.kind == "i" else values[:, None]]
        try:
            ufunc(*map(ga.to_device, operands[: ufunc.nin]))
        except (TypeError, ValueError):
            continue
        assert_queued_alike(ufunc, *operands[: ufunc.nin])
    assert_queued_alike(lambda x: ga.where(x == x[::-1], x[2::-1][:1], x), values)
    for target in DTYPES[dtype.kind == "c" and -2 :]:
        assert_queued_alike(lambda x, target=target: x.astype(target), sample(dtype, 50))


MAPS = {
    "broadcast": lambda x: x * x[:1] - x[..., -1:],
    "transposed": lambda x: x.T.copy() + 1,
    "reversed": lambda x: x[::-1, ..., ::-1] - 2 * x,
    "positions": lambda x: x + ga.arange(x.shape[-1]),
    "rolled": lambda x: ga.roll(x, 1, 0) - ga.roll(x, -1, -1),
    "gathered": lambda x: x[ga.arange(len(x))[::-1]] * 2,
    "joined": lambda x: ga.concatenate([x[1:], x[:1] * 2]),
    "long": lambda x: sum((x + k) * (x - k) for k in range(6)),
}


@pytest.mark.parametrize("name", MAPS)
@pytest.mark.parametrize("shape", [(2, 1), (7, 73), (3, 4, 5, 6), (33, 100), (150, 130)], ids=str)
def test_maps(name, shape):
    for dtype in ("f8", "f4", "c16"):
        assert_queued_alike(MAPS[name], sample(dtype, shape), queued=np.prod(shape) < 1000)


REDUCTIONS = ["sum", "mean", "max", "min", "argmax", "argmin", "var", "any", "prod"]
SHAPES = [
    (1,),
    (31,),
    (200,),
    (1025,),
    (5000,),
    (65536,),
    (200, 200),
    (3, 700),
    (700, 3),
    (9, 5, 7),
]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "c16", "i4", "?"])
def test_reductions_keep_their_order(shape, dtype):
    host = sample(dtype, shape)
    for name in REDUCTIONS:
        for axis in [None, 0, -1, (0, 2)][: len(shape) + (len(shape) > 1)]:
            if isinstance(axis, tuple) and name.startswith("arg"):
                continue
            assert_queued_alike(
                lambda x, name=name, axis=axis: getattr(x * x[::-1], name)(axis),
                host,
                queued=dtype in ("f8", "f4") and name != "prod" and host.size < 2000,
            )


DOTS = {
    "plain": lambda x: x[::-1].mean(0),
    "squares": lambda x: (x**2).sum(-1),
    "all": lambda x: (x * x[::-1]).sum(),
    "by a row": lambda x: x @ x[(0,) * (x.ndim - 1)],
}


@pytest.mark.parametrize("shape", [*SHAPES, (8192,), (2, 3000)], ids=str)
@pytest.mark.parametrize("name", DOTS)
def test_dot_products_keep_their_order(name, shape):
    assert_queued_alike(DOTS[name], sample("f8", shape))


def test_a_scatter_writes_its_elements():
    def scattered(x, indices):
        x[indices] = x[:100] * 2
        return x

    assert_queued_alike(
        scattered, sample("f8", 300), np.random.default_rng(0).permutation(300)[:100]
    )


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "?", "c16"])
@pytest.mark.parametrize("shape", [(1,), (33,), (512,), (513,), (60, 50)], ids=str)
def test_a_selection_keeps_its_order(shape, dtype):
    host, mask = sample(dtype, shape), sample("f8", shape, seed=1) > 0
    mask.flat[0] = True
    x, chosen = ga.to_device(host), ga.to_device(mask)
    for _ in range(2):
        selected = x.T[chosen.T]
        start_a_run()
        np.testing.assert_array_equal(selected.to_host(), host.T[mask.T], strict=True)


def test_a_long_chain_of_narrow_and_wide_tasks_shares_launches():
    """It goes round the ring several times."""

    def chain(xp, u):
        for step in range(3000):
            u[1:-1, 1:-1] = 0.5 * (u[2:, 1:-1] + u[1:-1, :-2])
            u[step % 90] += 1
            u[:, -1] = u[:, -2]
        return u

    host = sample("f8", (90, 90))
    ga.reset_counters()
    np.testing.assert_array_equal(chain(ga, ga.to_device(host)).to_host(), chain(np, host))
    assert ga.counters()["submissions"] < ga.counters()["launches"] / 2


def test_no_task_is_lost_as_the_kernel_leaves():
    x = ga.zeros(3, "i8")
    ga.evaluate(x)
    for step in range(5000):
        x += 1
        until = time.perf_counter() + step % 100 * 1e-6
        while time.perf_counter() < until:
            pass
        if step % 7 == 0:
            assert x.tolist() == [step + 1] * 3


def test_small_transfers_pass_through_the_queue():
    for size in (1, 3, 4, 1000, 1024, 1025, 4000, 5000):
        host = sample("u1", size, seed=size)
        for _ in range(2):
            start_a_run()
            np.testing.assert_array_equal(
                ga.to_device(host)[size // 2 :].to_host(), host[size // 2 :]
            )


def test_tasks_keep_their_order_with_users_kernels():
    x, y = ga.zeros(8, "f4"), ga.zeros(8, "f4")
    for _ in range(2):
        start_a_run()
        late_fill(x, 1)
        for _ in range(3):
            x += 1
        late_copy(x, y)
        for _ in range(3):
            x += 1
        assert (x.tolist(), y.tolist()) == ([7] * 8, [4] * 8)


def test_work_on_shared_memory_follows_another_librarys():
    cupy = pytest.importorskip("cupy")
    x = ga.zeros(8)
    theirs = cupy.from_dlpack(x)
    for step in range(50):
        start_a_run()
        theirs += 1
        assert (x + 0).tolist() == [2 * step + 1] * 8
        start_a_run()
        theirs += 1
        assert x.tolist() == [2 * step + 2] * 8


def test_threads_share_the_queue():
    totals = []

    def count():
        x = ga.zeros(40)
        for step in range(3000):
            x[step % 40 :] += 1
            if step % 500 == 0:
                x[...] = ga.sort(x)
        totals.append(float(x.sum()))

    threads = [threading.Thread(target=count) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == [75 * 820] * 4
