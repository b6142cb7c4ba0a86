"""Eight threads on shared and private arrays, and settings that stay with their thread or task."""

import asyncio
import contextlib
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from oracle import assert_same, sample
from random_programs import BRIEF, run_program

import gpuarr as ga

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
