"""Other threads run during the cpu device's large work, and whatever they do, it stays unseen."""

import functools
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import assert_same, run_python, sample

import gpuarr as ga

SIZE = 1 << 19
HOST = sample("i8", SIZE)


@pytest.fixture(autouse=True)
def on_the_cpu_without_preemption():
    """Another thread then runs only while this one has given the GIL up."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    with ga.Device("cpu"):
        yield
    sys.setswitchinterval(interval)


def slow(xp, x):
    return xp.gcd(x * 1_000_003, 2 * 3 * 5 * 7 * 11) + x


SLOW = slow(np, HOST)


def during(work, intrude):
    """Gives both results, and whether `intrude` started before the first launch of `work` ended."""
    go, seen = threading.Event(), []

    def other():
        go.wait()
        seen.append(ga.counters()["launches"])
        with ga.Device("cpu"):
            return intrude()

    with ThreadPoolExecutor(1) as pool:
        intrusion = pool.submit(other)
        before = ga.counters()["launches"]
        go.set()
        return work(), intrusion.result(), seen == [before]


def until_overlapped(test):
    """A busy machine may not run the other thread in time."""

    @functools.wraps(test)
    def repeated(*args, **kwargs):
        assert any(test(*args, **kwargs) for _ in range(50))

    return repeated


WORKS = {
    "map": lambda x: ga.evaluate(slow(ga, x)),
    "store": lambda x: ga.add(x, slow(ga, x), out=x),
    "reduction": lambda x: ga.evaluate(slow(ga, x).sum()),
    "siblings": lambda x: ga.evaluate(ga.ptp(slow(ga, x))),
    "scan": lambda x: slow(ga, x).cumsum(),
    "window": lambda x: ga.evaluate(ga.ndimage.maximum_filter1d(x, 51)),
}


@pytest.mark.parametrize("name", WORKS)
@until_overlapped
def test_another_thread_runs(name):
    x = ga.to_device(HOST)
    return during(lambda: WORKS[name](x), lambda: None)[2]


def resize(x):
    x.resize(3, refcheck=False)


@pytest.mark.parametrize(
    "change",
    [lambda x: x.fill(0), lambda x: x[::2].sort(), lambda x: np.from_dlpack(x).fill(0), resize],
    ids=["fill", "sort", "export", "resize"],
)
@pytest.mark.parametrize("finish", [np.negative, np.sum, np.cumsum])
@until_overlapped
def test_an_operand_changes(finish, change):
    x = ga.to_device(HOST)
    pending = slow(ga, x)
    result, _, overlapped = during(lambda: finish(pending).to_host(), lambda: change(x))
    assert_same(ga.to_device(result), finish(SLOW))
    return overlapped


@until_overlapped
def test_operands_and_siblings_are_dropped():
    before = ga.counters()["bytes_in_use"]
    held = {"x": ga.to_device(HOST)}
    held["value"] = slow(ga, held["x"])
    held["least"], most = held["value"].min(), held["value"].max()
    result, _, overlapped = during(lambda: int(most), held.clear)
    assert result == SLOW.max()
    assert ga.counters()["bytes_in_use"] == before + most.nbytes
    return overlapped


@pytest.mark.parametrize("change", [lambda y: y.__iadd__(1), resize], ids=["add", "resize"])
@until_overlapped
def test_the_pending_result_changes(change):
    y, host = slow(ga, ga.to_device(HOST)), SLOW.copy()
    overlapped = during(lambda: ga.evaluate(y), lambda: change(y))[2]
    change(host)
    assert_same(y, host)
    return overlapped


@pytest.mark.parametrize(
    "read",
    [lambda y: y + 1, lambda y: y[::-1] + 1, lambda y: np.roll(y, 5), np.sum],
    ids=["step", "view", "roll", "sum"],
)
@pytest.mark.parametrize("store", [ga.copyto, lambda x, y: ga.add(x, y, out=x)], ids=["=", "+="])
@until_overlapped
def test_a_pending_value_is_read_while_a_store_destroys_its_operand(store, read):
    x = ga.to_device(HOST)
    y = slow(ga, x)
    _, result, overlapped = during(lambda: store(x, y), lambda: read(y))
    assert_same(result, read(SLOW))
    return overlapped


@until_overlapped
def test_a_store_is_read_whole_and_no_update_is_lost():
    x = ga.to_device(HOST)

    def read_and_add():
        seen = x.to_host()
        ga.add(x, 1, out=x)
        return seen

    _, seen, overlapped = during(lambda: ga.add(x, slow(ga, x), out=x), read_and_add)
    if overlapped:
        np.testing.assert_array_equal(seen, HOST + SLOW)
        assert_same(x, HOST + SLOW + 1)
    return overlapped


@until_overlapped
def test_a_target_is_shifted_during_its_store():
    x = ga.to_device(HOST)
    _, rolled, overlapped = during(lambda: ga.add(x, slow(ga, x), out=x), lambda: ga.roll(x, 1))
    assert_same(rolled, np.roll(HOST + SLOW, 1))
    return overlapped


@until_overlapped
def test_a_view_is_taken_of_a_target_that_would_have_moved():
    x = ga.to_device(HOST)
    reversed_value = slow(ga, x[::-1])
    _, view, overlapped = during(lambda: ga.copyto(x, reversed_value), lambda: x[1:])
    assert_same(view, SLOW[::-1][1:])
    assert_same(x, SLOW[::-1])
    return overlapped


def test_a_loop_of_large_work_lets_the_others_have_the_device():
    x, done = ga.to_device(HOST), []

    def loop():
        for steps in range(200):
            if done:
                return steps
            ga.evaluate(slow(ga, x))
        return None

    assert during(loop, lambda: done.append(slow(ga, x).to_host()))[0] is not None


@pytest.mark.parametrize("write", [lambda x: x.fill(0), lambda x: ga.add.at(x, x * 0, 1)])
def test_a_loop_of_reads_lets_a_write_through(write):
    sys.setswitchinterval(1e-3)
    x, done = ga.to_device(HOST), []

    def loop():
        for steps in range(200):
            if done:
                return steps
            int(slow(ga, x).max())
        return None

    assert during(loop, lambda: done.append(write(x)))[0] is not None


def test_random_steps_of_several_threads_leave_each_array_with_one_value():
    arrays = [ga.to_device(np.zeros((256, 256))) for _ in range(6)]

    def has_one_value(x):
        host = x.to_host()
        assert host.min() == host.max()

    steps = [
        lambda x, y: ga.sin(x) + y / 2,
        lambda x, y: ga.roll(x, 1, 0) - y[::-1].max(),
        lambda x, y: x.T.copy(),
        lambda x, y: ga.add(x, ga.sin(y), out=x),
        lambda x, y: ga.copyto(x, y),
        lambda x, y: ga.copyto(x, ga.cos(x[::-1])),
        lambda x, y: x.fill(3),
        lambda x, y: ga.synchronize(),
        lambda x, y: has_one_value(x[::2]),
    ]

    def work(seed):
        choices = random.Random(seed)
        for step in choices.choices(steps, k=200):
            if (result := step(*choices.choices(arrays, k=2))) is not None:
                arrays[choices.randrange(len(arrays))] = result

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    for x in arrays:
        has_one_value(x)


BUSY = """
import os, signal, threading, warnings, _thread, gpuarr as ga
x = ga.to_device([0.0] * 10**6)
def count():
    while True:
        one = ga.exp(x * 0)
        ga.add(x, one, out=x)
"""


def printed(program):
    done = run_python("-c", BUSY + program, GPUARR_DEVICE="cpu", GPUARR_CPU_THREADS=3)
    return done.returncode, done.stdout + done.stderr


def test_a_fork_and_the_exit_find_no_task_half_done():
    program = """
warnings.simplefilter("ignore", DeprecationWarning)
threading.Thread(target=count, daemon=True).start()
for _ in range(5):
    start = float(x.max())
    while float(x.max()) == start:
        pass
    if os.fork() == 0:
        x += 1
        os._exit(int(ga.ptp(x)))
    print(os.wait()[1], end="")
"""
    assert printed(program) == (0, "00000")


def test_another_thread_interrupts_an_endless_reduction():
    program = """
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
try:
    threading.Timer(0.1, _thread.interrupt_main).start()
    float(ga.sin(ga.arange(1e15)).sum())
except KeyboardInterrupt:
    print(float((x + 1).sum()), end="")
"""
    assert printed(program) == (0, "1000000.0")
