"""The rules of deferred evaluation, seen through counters()."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import TUNED_SIZE, agree, assert_same, collected, counted, sample

import gpuarr as ga
from benchmarks.libraries import LOADERS
from benchmarks.rows_fused import adam, black_scholes, haversine, nearest_centre, softmax, stencil

N = TUNED_SIZE * 2


def arrays(count, shape=N, dtype="f4"):
    return [ga.to_device(abs(sample(dtype, shape, seed)) + 0.5) for seed in range(count)]


def test_nothing_runs_until_it_is_needed():
    (a,) = arrays(1)
    with counted() as counts:
        loss = (ga.exp(a) - 1) ** 2 + ga.arange(N) * ga.ones(N)
        assert (loss.shape, loss.dtype, loss.strides) == ((N,), np.float64, (8,))
    assert (counts["launches"], counts["peak_bytes"]) == (0, 0)
    with counted() as counts:
        float(loss.sum())
    assert (counts["launches"], counts["downloads"], counts["peak_bytes"]) == (1, 1, 8)


@pytest.mark.parametrize(
    ("function", "count", "launches"),
    [(black_scholes, 3, 1), (adam, 4, 1), (haversine, 2, 1), (stencil, 1, 1), (softmax, 1, 1)],
)
def test_expressions_fuse_and_keep_their_bits(function, count, launches):
    xp, inputs = LOADERS["gpuarr"]().xp, arrays(count, (256, 128))

    def run():
        results = function(xp, *inputs)
        return results if isinstance(results, tuple) else (results,)

    # A softmax is one launch only once its kernel is there.
    with ga.kernels("compiled"), counted() as counts:
        fused = run()
        ga.evaluate(fused[-1])
        ga.evaluate(*fused)
    assert counts["launches"] == launches
    assert counts["peak_bytes"] <= 1.02 * sum(x.nbytes for x in fused)
    with ga.fusion(False):
        assert_same(fused, [x.to_host() for x in run()])


def test_each_step_rounds_to_its_dtype():
    def body(xp, half, single):
        large = half * 500
        return large / 500, xp.isinf(large), single * single - single, single * 2.0**-140 * 0.125

    agree(body, np.array([2, 400], "f2"), sample("f4", 1000))


def test_a_cheap_broadcast_is_never_stored():
    points, centres = arrays(1, (2000, 16))[0], arrays(1, (50, 16))[0]
    with counted() as counts:
        nearest_centre(ga, points, centres)
    assert (counts["launches"], counts["peak_bytes"]) == (1, 2000 * 8)


def test_a_costly_value_is_evaluated_before_it_is_broadcast():
    row, matrix = arrays(1, 8)[0], arrays(1, (50, 8))[0]
    for operand, launches in [(row + 1, 0), (ga.exp(row), 1), (row % 0.3, 1)]:
        with counted() as counts:
            matrix + operand
        assert counts["launches"] == launches


def test_the_cpu_device_stores_a_cheap_value_before_a_wide_broadcast():
    host = np.arange(300.0)
    x = ga.to_device(host)
    for operand, stored in [(x.copy(), False), (ga.arange(300), False), (x / 3, True)]:
        with counted() as counts:
            table = x[:, None] * operand
        assert counts["launches"] == (stored and x.device.type == "cpu")
    assert_same(table, host[:, None] * (host / 3))


def test_the_cpu_device_stores_a_view_of_one_that_holds_a_reduction():
    host = np.arange(2.0**16).reshape(256, 256)
    x = ga.to_device(host, device="cpu")
    centres = x[:8, :8] / x.sum(0)[:8]
    differences = x.reshape(-1, 1, 8) - centres[None]
    assert "divide" not in str(ga.explain(differences))
    assert_same(differences, host.reshape(-1, 1, 8) - host[:8, :8] / host.sum(0)[:8])


def test_a_value_is_stored_when_computed_for_the_second_time():
    costly = ga.exp(arrays(1)[0])
    peaks = []
    for _ in range(3):
        with counted() as counts:
            ga.evaluate(costly.sum())
        peaks.append(counts["peak_bytes"] // costly.nbytes)
    assert peaks == [0, 1, 0]


def test_a_pending_value_is_the_value_at_its_call():
    def body(xp, x):
        doubled, through_a_view = x * 2, x[::-1] + 1
        chained = doubled + 1
        x += doubled
        kept = x * 3
        x[...] = kept
        x[1:] = x[:-1]
        return doubled, through_a_view, chained, kept

    agree(body, sample("i8", N))


def test_a_store_inlines_its_right_hand_side():
    x, y = arrays(2, (64, 512))
    with counted() as counts:
        x += y * 2 + 1
        x[...] = x * x - y
        x[1] = x[0] * 2
        x[:, ::2] = x[:, 1::2] + 1
    assert (counts["launches"], counts["peak_bytes"]) == (4, 0)


def test_a_write_spares_the_readers_of_other_elements():
    (x,) = arrays(1)
    other_half = x[: N // 2] * 2
    with counted() as counts:
        x[N // 2 :] = 0
    assert (counts["launches"], counts["peak_bytes"], other_half.size) == (1, 0, N // 2)


def test_long_and_wide_graphs_are_cut():
    def body(xp, *inputs):
        x = total = inputs[0]
        for step in range(700):
            x = x * 3 + step
        for _ in range(40):
            total = total + total
        return x, total, sum(inputs)

    agree(body, *(sample("i8", 10, seed) for seed in range(50)))


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_graph_is_cut_at_its_own_cap_whatever_is_recorded_beside_it(count):
    chains, cuts = arrays(count, 8, "f8"), {}
    starts = [x.to_host() for x in chains]
    for step in range(150):
        with counted() as counts:
            chains = [x + x for x in chains]
        if counts["launches"]:
            cuts[step] = counts["launches"]
    assert cuts == {64: count, 128: count}
    assert_same(chains, [x * 2.0**150 for x in starts])


def test_a_program_too_large_for_one_kernel_runs_in_steps():
    def body(xp, x):
        for step in range(31):
            x = xp.where(step % 2, x, np.int8(step)) if step % 3 == 0 else xp.where(True, x, 1)
            x = xp.where(x, x, 2)
        held = [x + k for k in range(40)]
        return held[-1], sum(held)

    agree(body, sample("i4", 9))


def test_memory_that_only_pending_values_hold_is_bounded():
    gc.collect()
    block, total = np.ones(2**23), 0
    with counted() as counts:
        for _ in range(10):
            total = total + ga.to_device(block)[:4]
    assert counts["peak_bytes"] <= 4 * block.nbytes
    assert total.tolist() == [10] * 4


def test_synchronize_launches_everything():
    held = [x + 1 for x in arrays(2, 5)]
    ga.synchronize()
    with counted() as counts:
        ga.evaluate(*held)
    assert counts["launches"] == 0


def test_scalars_and_lengths_compile_nothing_new():
    (x,) = arrays(1)

    def run(steps):
        for step in steps:
            ga.evaluate(x[: N - step] * float(step) + step)
            ga.evaluate(x[step * 4 :].sum())

    with collected() as first:
        run([0])
    with collected() as later:
        run(range(1, 50))
    assert set(later) == set(first)


def test_threads_share_arrays_while_kernels_compile():
    shared = ga.to_device(np.arange(1000))
    pending = shared * 7

    def work(number):
        own = ga.zeros(1000, "i8")[:]
        for _ in range(20):
            for _ in range(number):
                own += 1
            own += pending % (number + 2) * 0 + shared[::-1] // 1000
            shared[:1] = 0
        return int(own.sum()), int((pending + number).sum())

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [
            (20_000 * n, 7 * 499_500 + 1000 * n) for n in range(8)
        ]


def test_nothing_leaks():
    gc.collect()
    before = ga.counters()["bytes_in_use"]
    x, y = arrays(2, (8, 8))
    x += ga.exp(y.T) @ x - x.mean(0)
    with pytest.raises(ValueError, match="broadcast"):
        x + y[:3] * 2
    del x, y
    assert ga.counters()["bytes_in_use"] == before


def test_an_array_that_is_overwritten_from_its_own_elements_takes_one_launch():
    def body(xp, u):
        before, row = u + 1, u[2].copy()
        with counted() as counts:
            rolled = xp.roll(u, 1, 0) * 2
            u[...] = rolled
        assert xp is np or (counts["launches"], counts["peak_bytes"]) == (1, u.nbytes)
        u += 1
        return before, row, rolled

    agree(body, sample("i4", (5, 6)))
    agree(body, np.asfortranarray(sample("i4", (5, 6))))


def test_an_array_whose_address_others_have_stays_where_it_is():
    viewed, shared = (ga.to_device(np.arange(4)) for _ in range(2))
    view = viewed[1:]
    with ThreadPoolExecutor(1) as pool:
        address = pool.submit(lambda: shared._address).result()
    for x in (viewed, shared):
        x[...] = ga.roll(x, 1)
    assert view.tolist() == [0, 1, 2]
    assert (shared._address, shared.tolist()) == (address, [3, 0, 1, 2])
