"""A million operations leave memory flat, and a million pending arrays need work in proportion.

Nothing is timed: work that grew with the square of a million would not end.
"""

import contextlib
import ctypes
import multiprocessing
import pickle
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from oracle import assert_same, collected, counted

import gpuarr as ga

MILLION = 10**6
HOST = np.arange(16.0).reshape(4, 4)


class HeapInfo(ctypes.Structure):
    _fields_ = [(f"field{place}", ctypes.c_size_t) for place in range(10)]


def heap_bytes():
    """What C code holds from malloc: the hblkhd and uordblks of glibc's mallinfo2."""
    read = ctypes.CDLL(None).mallinfo2
    read.restype = HeapInfo
    info = read()
    return info.field4 + info.field7


def common_operations(x, y, scale):
    """Twenty of them."""
    z = ga.where(x > scale, x * scale + y, -y.T)
    y[1:] = z[:-1] * 0.25
    y += x
    y -= y.max(0, keepdims=True) @ x * 0 + z.sum() * 0
    return z.reshape(-1).astype("f4")


def rare_operations(x, y, places):
    """Twenty more, with those that fail."""
    y[places] = ga.sort(x.cumsum(0)[places])
    ga.add.at(y, places, x[x > 11])
    ga.fft.rfft(ga.linalg.solve(x + ga.eye(4), y)).to_host()
    memoryview(ga.to_device(HOST, memory="pinned"))
    ga.from_dlpack(x).__dlpack__(), pickle.dumps(x), ga.ones((1,) * 9) + 1
    for failure in (lambda: x + x[:3], lambda: x[0, 0], lambda: x + HOST, lambda: x[places + 9]):
        with contextlib.suppress(ValueError, RuntimeError, TypeError, IndexError):
            failure()


def check_that_memory_stays_flat():
    x, y, places = ga.to_device(HOST), ga.to_device(HOST), ga.to_device([3, 1])
    scale = float("1.5")
    watched = [x, y, places, scale, HOST, x.dtype, np.dtype("f4"), ga.ndarray, ga.add, x.device]

    def run(operations):
        for step in range(operations // 20):
            common_operations(x, y, scale)
            if step % 100 == 0:
                rare_operations(x, y, places)
        # A kernel takes memory once, when its program has become hot.
        ga.wait_for_compiler()
        ga.free_cached_memory()
        # Python keeps the names of the last few thousand attributes that C code asked for.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        memory = ga.memory_info()
        exact = memory["in_use"], memory["reserved"], list(map(sys.getrefcount, watched))
        return exact, sys.getallocatedblocks(), heap_bytes()

    run(MILLION // 20)
    (exact, blocks, heap), after = run(MILLION // 20), run(MILLION)
    assert after[0] == exact
    # A leak in a rare operation would show as 500 blocks.
    assert after[1] - blocks < 250
    assert after[2] - heap < 2**17


def test_a_million_operations_leave_memory_flat():
    # In this process, other tests' programs may still be compiling.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        child.submit(check_that_memory_stays_flat).result()


def test_a_million_held_pending_arrays():
    x = ga.to_device(np.arange(3))
    with counted() as counts:
        held = [x + k for k in range(MILLION)]
        assert_same(held[-1], np.arange(3) + MILLION - 1)
        x[:1] = 9
    assert counts["launches"] <= MILLION + 1
    assert_same(held[::9999], [np.arange(3) + k for k in range(0, MILLION, 9999)])


def test_a_chain_of_a_million_steps():
    x, one = ga.to_device(np.arange(3)), ga.to_device(np.ones(3, int))
    with counted() as counts, collected() as sources:
        for _ in range(MILLION):
            x = x + one
        assert_same(x, np.arange(3) + MILLION)
    assert counts["launches"] < MILLION / 32
    assert len(set(sources)) < 9
    assert counts["peak_bytes"] < 1000


def test_a_chain_of_a_million_views_is_freed_without_recursion():
    x = owner = ga.to_device(np.arange(3))
    for _ in range(MILLION):
        x = x[::-1]
    assert x.base is owner


def test_the_cpu_s_pool_is_bounded_and_never_raises_the_peak():
    def spare():
        info = ga.memory_info()
        return (info["reserved"] - info["in_use"]) >> 20

    with ga.Device("cpu"):
        ga.free_cached_memory()
        arrays = [ga.empty(100 << 20, "u1") for _ in range(3)]
        ga.evaluate(*arrays)
        del arrays
        assert spare() == 200
        other = ga.empty(150 << 20, "u1")
        ga.evaluate(other)
        assert spare() == 0
        del other
        assert spare() == 150
        ga.free_cached_memory()
        assert spare() == 0
