"""Streams and events. On the cpu device the same code runs in order."""

import pickle
import threading

import numpy as np
import pytest
from gpu_order import ON_GPU, held_up, late_copy, late_fill, needs_gpu
from oracle import assert_same, counted

import gpuarr as ga

N = 1024
ONES = np.ones(N, "f4")


def zeros(n=N, **options):
    return ga.to_device(np.zeros(n, "f4"), **options)


def test_a_stream_is_current_in_its_block_and_thread():
    default, outer, inner = ga.Stream.current(), ga.Stream(), ga.Stream()
    assert len({default, outer, inner}) == 3
    assert outer.device == ga.Device()
    seen = []
    with outer as entered:
        assert entered is outer
        with inner:
            assert ga.Stream.current() == inner
        assert ga.Stream.current() == outer
    with pytest.raises(KeyError), outer:
        raise KeyError
    assert ga.Stream.current() == default
    assert inner(ga.Stream.current)() == inner

    asked = threading.Event()
    thread = threading.Thread(target=lambda: (asked.wait(), seen.append(ga.Stream.current())))
    thread.start()
    with outer:
        asked.set()
        thread.join()
    assert seen == [default]


def test_a_block_s_work_is_fused_and_launched_by_its_end():
    x = zeros()
    ga.synchronize()
    with counted() as counts, ga.Stream():
        y = (x + 1) * 2
    assert not y._pending
    assert counts["launches"] == 1
    assert_same(y, ONES * 2)


def test_an_event_launches_what_it_is_to_time():
    start, end, x = ga.Event(), ga.Event(block=True), zeros()
    assert start.done
    start.record()
    y = x + 1
    end.record()
    assert not y._pending
    assert start.elapsed_time(end) == -end.elapsed_time(start) != 0
    assert end.done


def test_misuse():
    stream = ga.Stream()
    recorded = stream.record()
    with pytest.raises(ValueError, match="recorded first"):
        recorded.elapsed_time(ga.Event())
    with pytest.raises(ValueError, match="disable_timing"):
        recorded.elapsed_time(stream.record(ga.Event(disable_timing=True)))
    for call in (stream.wait_event, stream.record, recorded.record, recorded.elapsed_time):
        with pytest.raises(TypeError, match=r"is needed, not builtins\.int"):
            call(1)
    with pytest.raises(TypeError, match="pickled"):
        pickle.dumps(stream)
    with pytest.raises(ga.DeviceError, match="no CUDA handle"):
        _ = ga.Stream("cpu").ptr


def test_to_device_takes_a_stream():
    assert_same(zeros(device="cpu").to_device(ga.Device(), stream=ga.Stream()), ONES * 0)
    with pytest.raises(TypeError, match="Stream"):
        zeros().to_device("cpu", stream=1)


def _assigned(xp, x):
    y = xp.zeros(N, "f4")
    y[xp.arange(N)] = x
    return y


READERS = {
    "map": lambda xp, x: x + 1,
    "reduce": lambda xp, x: x.sum(),
    "scan": lambda xp, x: x.cumsum(),
    "gather": lambda xp, x: xp.take(x, xp.arange(N) // 2, mode="clip"),
    "scatter": _assigned,
    "select": lambda xp, x: x[x > 0],
    "sort": lambda xp, x: xp.sort(x),
    "matmul": lambda xp, x: x.reshape(32, 32) @ x.reshape(32, 32),
    "fft": lambda xp, x: xp.fft.fft(x),
    "solve": lambda xp, x: xp.linalg.solve(xp.eye(32, dtype="f4"), x.reshape(32, 32)),
    "download": lambda xp, x: xp.asarray(ga.to_host(x)),
    "pinned": lambda xp, x: ga.to_device(x, memory="pinned") if xp is ga else x,
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(("first", "second"), [(0, 1), (1, 0), (1, 2)])
def test_a_read_follows_a_write_on_another_stream(reader, first, second):
    streams = [ga.Stream.current(), ga.Stream(), ga.Stream()]
    # The first round compiles, which would hide a missing wait.
    for value in (1, 2):
        x = zeros()
        with streams[first]:
            late_fill(x, value)
        with streams[second]:
            result = READERS[reader](ga, x)
        assert_same(result, READERS[reader](np, ONES * value), ulps=4, scale=1)


WRITERS = {
    "fill": lambda x: x.fill(7),
    "upload": lambda x: ga.copyto(x, ONES * 7),
    "scatter": lambda x: ga.put(x, ga.arange(N), 7, mode="clip"),
    "sort": lambda x: x[::-1].sort(),
    "matmul": lambda x: ga.matmul(m := ga.ones((32, 32), "f4"), m, out=x.reshape(32, 32)),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_write_follows_a_read_on_another_stream(writer):
    host = np.arange(N, dtype="f4")
    for _ in range(2):
        x, seen = ga.to_device(host), zeros()
        with ga.Stream():
            late_copy(x, seen)
        with ga.Stream():
            WRITERS[writer](x)
        assert_same(seen, host)


@pytest.mark.parametrize("n", [N, 1 << 20], ids=["cached", "pooled"])
@pytest.mark.parametrize("reuser", [ga.Stream, ga.Stream.current], ids=["side", "default"])
def test_memory_that_is_freed_early_is_not_reused_early(n, reuser):
    for _ in range(2):
        x, seen = ga.to_device(np.ones(n, "f4")), zeros(n)
        with ga.Stream():
            late_copy(x, seen)
        del x
        with reuser():
            others = [ga.full(n, 7, "f4") for _ in range(4)]
        assert_same([seen, others[0]], [np.ones(n, "f4"), np.full(n, 7, "f4")])
        del others


def test_order_holds_past_hundreds_of_other_arrays():
    for _ in range(2):
        x, others = zeros(), [zeros(4) for _ in range(600)]
        with ga.Stream():
            late_fill(x, 1)
        with ga.Stream():
            for other in others:
                other += 1
            y = x + 0
        assert_same(y, ONES)


def test_the_host_and_synchronize_wait_for_every_stream():
    for memory in ("pinned", "unified"):
        x = zeros(memory=memory)
        with ga.Stream():
            late_fill(x, 1)
        np.testing.assert_array_equal(np.asarray(x), ONES)
    with ga.Stream() as stream:
        late_fill(x, 2)
    filled = stream.record()
    ga.synchronize()
    assert filled.done


def test_random_work_on_many_streams_gives_the_results_of_one():
    rng = np.random.default_rng(0)
    streams = [ga.Stream.current(), *(ga.Stream() for _ in range(20))]
    hosts = [rng.integers(0, 9, 1 << 20 if ON_GPU else 64) for _ in range(5)]
    arrays = [ga.to_device(host) for host in hosts]
    for step, a, b, c in rng.integers(0, 5, (200, 4)):
        with streams[rng.integers(len(streams))]:
            for state in (hosts, arrays):
                if step == 0:
                    state[a] = state[b] * 3 + state[c]
                elif step == 1:
                    state[a] += state[b][::-1].copy()
                elif step == 2:
                    state[a] = state[b] - state[c].sum()
                elif step == 3:
                    state[a] = state[b].cumsum()
                else:
                    state[a][::2] = state[b][1::2] + 1
    assert_same(arrays, hosts)


def test_threads_with_a_stream_each():
    x, totals = ga.to_device(np.arange(1 << 16)), {}

    def work(k):
        with ga.Stream():
            totals[k] = [int((x * k + step).sum()) for step in range(20)]

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    host = np.arange(1 << 16)
    assert totals == {k: [int((host * k + step).sum()) for step in range(20)] for k in range(4)}


@needs_gpu
def test_pinned_copies_and_kernels_do_not_wait():
    stream = ga.Stream()
    source, result, x = ga.to_device(ONES, memory="pinned"), zeros(memory="pinned"), zeros()

    @stream
    def step():
        x[...] = source
        y = ga.to_device(source) + x + result.sum()
        ga.evaluate(y)
        result[...] = y

    step()
    with held_up(stream):
        step()
    np.testing.assert_array_equal(np.asarray(result), ONES * (2 + 2 * N))


@needs_gpu
def test_a_stream_runs_beside_one_that_is_held_up():
    slow, quick = ga.Stream(), ga.Stream()
    shared, result = ga.to_device(ONES), zeros(memory="pinned")

    @quick
    def step():
        result[...] += shared * shared.sum()

    step()
    with slow:
        late = shared + 1
    with held_up(slow):
        with slow:
            late = shared + 1
        step()
        quick.synchronize()
        np.testing.assert_array_equal(np.asarray(result), ONES * 2 * N)
    assert_same(late, ONES * 2)


@needs_gpu
def test_wait_event_holds_a_stream_and_not_the_host():
    slow, follower = ga.Stream(), ga.Stream()
    with held_up(slow):
        follower.wait_event(slow.record())
        followed = follower.record()
        assert not followed.done
    followed.synchronize()
    assert followed.done


@needs_gpu
def test_a_stream_s_wait_covers_earlier_work_on_the_default_stream():
    x, stream = zeros(), ga.Stream()
    late_fill(x, 1)
    filled = ga.Stream.current().record()
    stream.synchronize()
    assert filled.done


@pytest.mark.parametrize("memory", ["device", "pinned", "unified"])
@pytest.mark.parametrize("length", [3, 1 << 14, 1 << 15])
def test_an_upload_behind_slow_work_has_taken_its_values(memory, length):
    pinned = np.asarray(ga.to_device(np.ones(length, "f4"), memory="pinned"))
    for host in (np.ones(length, "f4"), pinned):
        late_fill(zeros(), 1)
        x = ga.to_device(host, memory=memory)
        host[...] = 2
        assert_same(x, np.ones(length, "f4"))
