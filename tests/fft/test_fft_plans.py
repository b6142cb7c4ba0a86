"""What cuFFT is asked for, and the cache of its plans."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import LAYOUTS, assert_same, sample

import gpuarr as ga
from gpuarr import _core
from gpuarr.fft import _library, _small
from gpuarr.fft._plans import Plan, schedule


@pytest.fixture(autouse=True)
def by_the_library(monkeypatch):
    monkeypatch.setattr(_small, "is_small", lambda transform: False)


@pytest.mark.parametrize(
    ("kind", "shape", "order", "axes", "plans"),
    [
        ("complex", (2, 3, 4), "C", (1, 2), [("complex", (3, 4), 2, 1, 12, 12)]),
        ("complex", (2, 3, 4), "C", (1, 0), [("complex", (2, 3), 4, 4, 1, 1)]),
        ("complex", (2, 3, 4), "F", (0, 1), [("complex", (3, 2), 4, 1, 6, 6)]),
        ("complex", (2, 3, 4), "C", (1,), [("complex", (3,), 8, 1, 3, 3)]),
        ("complex", (1, 3, 1), "C", (1,), [("complex", (3,), 1, 1, 3, 3)]),
        ("from real", (2, 3, 7), "C", (1, 2), [("from real", (3, 7), 2, 1, 21, 12)]),
        ("from real", (8, 3), "C", (0,), [("from real", (8,), 3, 1, 8, 5)]),
        (
            "to real",
            (5, 2, 3, 4),
            "C",
            (0, 1, 2, 3),
            [("complex", (5,), 18, 18, 1, 1), ("to real", (2, 3, 4), 5, 1, 18, 24)],
        ),
    ],
)
def test_plans(kind, shape, order, axes, plans):
    passes, _ = schedule(kind, True, shape, np.empty(shape, order=order).strides, axes)
    assert [step.plan for step in passes] == [Plan(plan[0], True, *plan[1:]) for plan in plans]


def test_sizes_past_32_bits():
    (step,), _ = schedule("complex", False, (1 << 33, 4), (32, 8), (1,))
    assert step.plan.batch == 1 << 33


def as_fussy_as_cufft(plan, source, target, inverse):
    alignment = 16 if plan.double else 8
    assert source.ctypes.data % alignment == target.ctypes.data % alignment == 0
    assert 1 <= len(plan.lengths) <= 3
    assert min(plan.lengths) > 1
    assert plan.kind == "complex" or (plan.stride == 1 and not np.shares_memory(source, target))
    _library.cpu_fft(plan, source, target, inverse)
    if plan.kind == "to real":
        # Only a Hermitian spectrum comes back from its own signal.
        back = np.fft.rfftn(
            target.ravel("K").reshape(-1, *plan.lengths),
            axes=range(-len(plan.lengths), 0),
            norm="forward",
        )
        np.testing.assert_allclose(back.ravel(), source.ravel("K"), atol=1e-12)
        source[...] = np.nan


@pytest.mark.parametrize("name", ["fftn", "rfftn", "irfftn"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_rules_of_cufft_are_kept(name, layout, monkeypatch):
    monkeypatch.setitem(_core.hooks, "cpu_fft", as_fussy_as_cufft)
    rng = np.random.default_rng(0)
    for _ in range(40):
        shape = rng.integers(1, 6, rng.integers(1, 6))
        axes = rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)]
        lengths = rng.integers(1, 7, len(axes)) if rng.random() < 0.5 else shape[axes]
        host = sample("f8" if name == "rfftn" else "c16", shape)
        with ga.Device("cpu"):
            x = LAYOUTS[layout](ga, ga.to_device(host))
        want = getattr(np.fft, name)(host, lengths, axes)
        assert_same(getattr(ga.fft, name)(x, lengths, axes), want, ulps=16, scale=abs(want).max())
        assert_same(x, host)


def cached():
    return _library.plan_cache(ga.zeros(0)).cache_info()


def test_plans_are_reused_and_bounded():
    ga.free_cached_memory()
    x = ga.ones(64, "c8")
    ga.fft.ifft(ga.fft.fft(x))
    assert (cached().misses, cached().hits) == (1, 1)
    for batch in range(1, _library.MAX_PLANS + 3):
        result = ga.fft.fft(ga.ones((batch, 4), "c8"))
    assert cached().currsize == _library.MAX_PLANS
    assert_same(result[0], np.array([4, 0, 0, 0], "c8"))


def test_a_plan_holds_no_array_memory():
    x = ga.to_device(sample("c8", 10007))
    before = ga.counters()["bytes_in_use"]
    ga.fft.fft(x)
    assert ga.counters()["bytes_in_use"] <= before


def test_every_thread_gives_up_its_plans_when_memory_runs_out():
    x = ga.to_device(sample("c8", 64))
    with ThreadPoolExecutor(1) as other:
        ga.free_cached_memory()
        other.submit(ga.fft.fft, x).result()
        assert (cached().currsize, other.submit(cached).result().currsize) == (0, 1)
        ga.fft.fft(x)
        ga.set_memory_limit(1)
        try:
            with pytest.raises(ga.OutOfMemoryError):
                ga.fft.fft(x)
        finally:
            ga.set_memory_limit(None)
        assert cached().currsize == other.submit(cached).result().currsize == 0


def test_threads_transform_at_once():
    hosts = [sample("c16", (8, 96), seed) for seed in range(4)]
    start = threading.Barrier(len(hosts))

    def there_and_back(host):
        x = ga.to_device(host)
        start.wait()
        for _ in range(10):
            x = ga.fft.ifft2(ga.fft.fft2(x))
        return x

    with ThreadPoolExecutor(len(hosts)) as pool:
        assert_same(list(pool.map(there_and_back, hosts)), hosts, ulps=20 * 16, scale=1)
