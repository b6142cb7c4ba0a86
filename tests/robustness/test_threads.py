"""Eight threads on shared and private arrays, and settings that stay with their thread or task."""

import asyncio
import contextlib
import itertools
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
import scipy.sparse
from oracle import assert_same, run_python, sample
from random_programs import BRIEF, run_program

import gpuarr as ga
from gpuarr import _core

THREADS = 8


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def in_threads(work):
    """Runs work(number) in every thread, all starting together. Half have a stream of their own."""
    start = threading.Barrier(THREADS)

    def run(number):
        start.wait()
        with ga.Stream() if number % 2 else contextlib.nullcontext():
            return work(number)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


def test_private_programs_while_others_launch_everything():
    def work(number):
        for seed in range(2 + number % 4, 18, 4):
            run_program(seed, BRIEF)
            ga.synchronize()

    in_threads(work)


def test_a_shared_pending_value_is_read_while_its_source_is_overwritten():
    host = sample("i4", 5000)
    for _ in range(20):
        source = ga.to_device(host)
        pending = (source ^ 21) * 3

        def work(number, source=source, pending=pending):
            if number % 4 == 0:
                source[number::2] = 0
            if number % 2:
                assert int(pending.sum()) == ((host ^ 21) * 3).sum()
            assert_same(pending + number, (host ^ 21) * 3 + number)

        in_threads(work)


def test_no_update_of_a_shared_array_is_lost():
    rows, total = ga.to_device(np.zeros((THREADS, 300), "i4")), ga.to_device(np.zeros(300, "i4"))
    places = ga.to_device(np.arange(600) // 2)

    def work(number):
        before = []
        for _ in range(25):
            before.append(rows[number] + 0)
            rows[number] += 1
            ga.add(total, 1, out=total)
            ga.add.at(total, places, 1)
        return [int(row.sum()) for row in before]

    assert in_threads(work) == [list(range(0, 7500, 300))] * THREADS
    assert_same(total, np.full(300, THREADS * 25 * 3, "i4"))


def test_no_update_is_lost_while_kernels_are_compiled(tmp_path):
    program = """
import threading, numpy as np, gpuarr as ga
c = ga.to_device(np.zeros(1000, "i2"))
def work():
    with ga.Stream():
        for _ in range(200):
            ga.add(c, 1, out=c)
            s = c + 0
threads = [threading.Thread(target=work) for _ in range(8)]
for step in (threading.Thread.start, threading.Thread.join):
    for thread in threads:
        step(thread)
print(set(c.tolist()))
"""
    done = run_python("-c", program, GPUARR_CACHE_DIR=tmp_path)
    assert done.stdout == "{1600}\n", done.stderr


def assign(target, index, value):
    target[index] = value


# Each reads x and writes it. A write between the two would be lost.
UPDATES = {
    "ufunc": lambda xp, x: xp.multiply(x, 2, out=x),
    "operator": lambda xp, x: x.__imul__(x.T),
    "masked ufunc": lambda xp, x: xp.negative(x, out=x, where=xp.eye(4, dtype=bool)),
    "two outputs": lambda xp, x: xp.divmod(x[:2], 3, out=(x[:2], x[2:])),
    "checked exponents": lambda xp, x: xp.power(x, xp.full(4, 2), out=x),
    "assignment": lambda xp, x: assign(x, ..., x.T),
    "product": lambda xp, x: xp.matmul(x, x, out=x),
    "reduction": lambda xp, x: xp.add.reduce(x, 0, out=x[0]),
    "accumulate": lambda xp, x: xp.add.accumulate(x, 0, out=x),
    "cumsum": lambda xp, x: xp.cumsum(x, 0, out=x),
    "at": lambda xp, x: xp.floor_divide.at(x, xp.arange(4) // 2, 2),
    "reduceat": lambda xp, x: xp.add.reduceat(x, [0, 2], out=x[:2]),
    "masked assignment": lambda xp, x: assign(x, xp.eye(4, dtype=bool), 0),
    "flat": lambda xp, x: assign(x.T.flat, slice(3), 0),
    "copyto": lambda xp, x: xp.copyto(x, 0, where=xp.eye(4, dtype=bool)),
    "sort": lambda xp, x: x.sort(0),
    "partition": lambda xp, x: x[:2].partition(0, 0),
}


def while_reclaiming(nth, switch, call):
    """The nth allocation fails, and `switch` runs as the hook that reclaims memory."""
    with mock.patch.dict(_core.hooks, reclaim_memory=switch):
        _core.feign_shortage(nth, 1)
        try:
            call()
        finally:
            _core.feign_shortage(0, 0)


def between_statements(nth, switch, call):
    """`switch` runs as the nth of the core's functions returns to Python."""
    returns = itertools.count()

    def observe(frame, event, function):
        is_core = event == "c_return" and getattr(function, "__self__", None) is _core
        if is_core and next(returns) == nth:
            switch()

    sys.setprofile(observe)
    try:
        call()
    finally:
        sys.setprofile(None)


@pytest.mark.parametrize("name", UPDATES)
def test_a_call_reads_and_writes_as_one_when_it_lets_another_thread_run(name):
    host = (np.arange(16).reshape(4, 4) * 7 + 9) % 16
    first, last = host.copy(), host + 100
    for outcome in (first, last):
        UPDATES[name](np, outcome)

    def with_a_rival(interrupted, nth):
        x = ga.to_device(host)
        reader = x + 0  # the write must first store it, which takes memory
        rival = threading.Thread(target=lambda: ga.add(x, 100, out=x))

        def switch():
            rival.start()
            rival.join(0.005)

        interrupted(nth, switch, lambda: UPDATES[name](ga, x))
        if rival.ident is None:
            return False
        rival.join()
        assert x.tolist() in ((first + 100).tolist(), last.tolist())
        assert_same(reader, host)
        return True

    switches = [
        next(nth for nth in itertools.count() if not with_a_rival(interrupted, nth))
        for interrupted in (while_reclaiming, between_statements)
    ]
    assert switches[0] > 0


def test_a_forked_child_does_not_wait_for_a_thread_that_it_lacks():
    program = """
import os, signal, threading, gpuarr as ga
x, inside, done = ga.zeros(3), threading.Event(), threading.Event()
threading.Thread(target=ga._core.update, args=(x, lambda: (inside.set(), done.wait()))).start()
inside.wait()
if os.fork() == 0:
    signal.alarm(20)
    x += 1
    os._exit(int(x.sum()))
done.set()
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python("-c", program, GPUARR_DEVICE="cpu").stdout == "3\n"


INDEX_USERS = {
    "subscript": lambda x, i: x[i],
    "subscript with a slice": lambda x, i: x[:, i],
    "assignment": lambda x, i: x.__setitem__((slice(None), i), 1),
    "take": lambda x, i: x.take(i, 1),
    "along an axis": lambda x, i: ga.take_along_axis(x, i[None], 1),
    "put": lambda x, i: x.put(i, 1),
    "choose": lambda x, i: ga.choose(i, x),
    "reduceat": lambda x, i: ga.add.reduceat(x, i),
    "bincount": lambda x, i: ga.bincount(i),
    "sorter": lambda x, i: ga.searchsorted(x[0], x[1], sorter=i),
    "sparse": lambda x, i: on_cpu(scipy.sparse.eye_array(4, format="csr"))[i].data,
}


def on_cpu(host):
    return ga.to_device(host, "cpu")


def with_a_switch_before_line(line, use):
    """As if another thread then spoilt the indices. Gives the lines that ran."""
    x, indices, lines = on_cpu(np.ones((4, 4))), on_cpu(np.arange(4)), []

    def trace(frame, event, argument):
        lines.append(event)
        if len(lines) == line:
            indices[1:] = -(2**40)
        return trace if "gpuarr" in frame.f_code.co_filename else None

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        result = use(x, indices)
    except (IndexError, ValueError):
        result = None
    finally:
        sys.settrace(previous)
    assert result is None or 0 <= result.min() <= result.max() <= 4
    return len(lines)


@pytest.mark.parametrize("name", INDEX_USERS)
def test_indices_that_change_between_their_check_and_their_use(name):
    lines = with_a_switch_before_line(0, INDEX_USERS[name])
    for line in range(1, min(lines, 400)):
        with_a_switch_before_line(line, INDEX_USERS[name])


def test_libraries_on_shared_operands():
    dense = sample("i1", (48, 48)).astype("f8") + 100 * np.eye(48)
    shared, sparse = ga.to_device(dense), ga.to_device(scipy.sparse.csr_array(dense))

    def work(number):
        host = sample("i1", 48, seed=number).astype("f8")
        for _ in range(5):
            x = ga.to_device(host)
            assert_same(shared @ x, dense @ host)
            assert_same(sparse @ x, dense @ host)
            assert_same(ga.linalg.solve(shared, shared @ x), host, ulps=100, scale=9)
            assert_same(ga.fft.fft(x), np.fft.fft(host), ulps=100, scale=99)
            assert_same(ga.sort(x), np.sort(host))
            if number == 0:
                ga.free_cached_memory()

    in_threads(work)


def test_each_thread_gets_the_count_of_its_own_mask():
    def work(number):
        x = ga.arange(5000)
        return {len(x[x < 100 + number]) for _ in range(50)}

    assert in_threads(work) == [{100 + number} for number in range(THREADS)]


def test_large_transfers_at_once():
    def work(number):
        host = np.arange(2**21 + 9) + number
        assert np.array_equal(ga.to_device(host).to_host(), host)

    in_threads(work)


def test_threads_never_get_the_same_draws():
    rng = ga.random.default_rng(0)
    draws = in_threads(lambda number: [rng.random(4).to_host() for _ in range(20)])
    assert np.unique(draws).size == THREADS * 20 * 4


def test_arrays_die_in_other_threads():
    ga.synchronize()
    before = ga.counters()["bytes_in_use"]
    made = in_threads(lambda number: [ga.to_device(np.ones(9)) + k for k in range(50)])
    in_threads(lambda number: made[number - 1].clear())
    assert ga.counters()["bytes_in_use"] <= before


def observed_settings(x):
    """Whether scalar indexing, fusion and unasked uploads are on."""
    seen = [False, (x + 1)._pending, False]
    with contextlib.suppress(ga.ScalarIndexingError):
        seen[0] = x[0].ndim == 0
    with contextlib.suppress(ga.TransferError):
        seen[2] = (x + np.ones(3)).ndim == 1
    return seen


@contextlib.contextmanager
def settings_for(number):
    wanted = [bool(number >> bit & 1) for bit in range(3)]
    mode = "auto" if wanted[2] else "explicit"
    with ga.allow_scalar(wanted[0]), ga.fusion(wanted[1]), ga.transfers(mode):
        yield wanted


def test_each_thread_has_its_own_settings():
    x, all_inside = ga.to_device(np.ones(3)), threading.Barrier(THREADS, timeout=60)

    def work(number):
        with settings_for(number) as wanted:
            all_inside.wait()
            seen = observed_settings(x)
            all_inside.wait()
        assert (seen, observed_settings(x)) == (wanted, [False, True, False])

    in_threads(work)


def test_each_task_has_its_own_settings():
    x = ga.to_device(np.ones(3))

    async def work(number):
        with settings_for(number) as wanted:
            for _ in range(number + 1):
                await asyncio.sleep(0)
                assert observed_settings(x) == wanted

    async def main():
        await asyncio.gather(*map(work, range(THREADS)))
        return observed_settings(x)

    assert asyncio.run(main()) == [False, True, False]


def test_scopes_that_end_out_of_order_undo_their_own_setting():
    def generator():
        with ga.allow_scalar():
            yield

    x, suspended = ga.to_device(np.ones(3)), generator()
    next(suspended)
    with ga.fusion(False):
        suspended.close()
        assert observed_settings(x) == [False, False, False]
    assert observed_settings(x) == [False, True, False]
    suspended = generator()
    next(suspended)
    with ga.allow_scalar():
        suspended.close()
        assert observed_settings(x) == [True, True, False]
    assert observed_settings(x) == [False, True, False]


def test_a_shared_selection_and_a_moving_array():
    host = sample("i4", 3000)
    for _ in range(10):
        x, moving = ga.to_device(host), ga.to_device(np.arange(3000))
        chosen = x[x > 0] + 1

        def work(number, x=x, chosen=chosen, moving=moving):
            if number % 4 == 0:
                x[x > 0] -= 1
            moving[...] = ga.roll(moving, number)
            assert_same(chosen * 2, (host[host > 0] + 1) * 2)
            assert moving.to_host().sum() == 3000 * 2999 // 2

        in_threads(work)


def test_an_array_is_not_resized_under_a_call_that_uses_it():
    x = ga.to_device(np.zeros((2, 3)))

    def resize_meanwhile(row):
        with ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match="another call"):
            pool.submit(x.resize, 1, refcheck=False).result()
        return row

    assert_same(ga.apply_along_axis(resize_meanwhile, 1, x), np.zeros((2, 3)))
    x.resize(1, refcheck=False)
    assert x.shape == (1,)
