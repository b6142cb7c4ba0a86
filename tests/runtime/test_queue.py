"""The host's side of the queue of small tasks. The driver is fake, and logs what it runs."""

import pytest
from fake_driver import build, with_driver

HELPERS = """
x, large = ga.to_device(np.ones(100)), ga.to_device(np.ones(1 << 18))

def small(count=1):
    for _ in range(count):
        ga.add(x, 1, out=x)

def big():
    ga.add(large, 1, out=large)

def log():
    # What has run since the last call: K for a kernel, and m, r, p, c or y for a queued map,
    # reduction, packing, copy or reply. f is a formula.
    ga.synchronize()
    assert variable("overtaken").value == 0
    letters = variable("stream_log", ctypes.c_char * 65536).raw[: variable("logged").value]
    variable("logged").value = 0
    return letters.decode()

def counts():
    found = ga.counters()
    ga.reset_counters()
    return found["launches"], found["queued"], found["submissions"]

log(), counts()
"""


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    driver = build(tmp_path_factory.mktemp("driver"))
    return lambda code: with_driver(driver, HELPERS, code)


def test_runs_of_small_tasks_share_a_launch_and_keep_their_place(check):
    check("""
        small(100)
        assert (log(), counts()) == ("KK" + "m" * 98, (100, 98, 3))
        for _ in range(2):
            small(3), big()
        assert (log(), counts()) == ("mmmK" * 2, (8, 6, 4))
        # Ones and twos go back to launches of their own, whichever follows which.
        for length in (1, 2, 1, 2, 2, 2):
            small(length), big()
        assert log() == "mK" + "K" * 14
        """)


def test_a_few_small_tasks_hide_behind_a_long_one(check):
    check("""
        long = ga.empty(1 << 21, "u1")
        long[...] = 0
        small(8)
        assert log() == "K" * 7 + "m" * 2
        long[...] = 0
        log(), small(5)
        assert log().endswith("mmm")
        """)


def test_every_length_of_a_product_joins_the_queue(check):
    check("""
        def triangle():
            with ga.allow_scalar():
                for i in range(1, 51):
                    x[i] -= x[:i] @ x[-i:] / ga.linalg.norm(x) * x.mean()

        triangle(), log(), counts(), triangle()
        assert set(log()) == {"f", "r"}
        launches, queued, submissions = counts()
        assert (queued, submissions) == (launches, 1)
        """)


def test_single_elements_join_a_run_as_formulas(check):
    check("""
        small(9), log(), small()
        with ga.allow_scalar():
            x[1] = 0.5 * (x[0] + x[2])
            x[2] /= ga.sqrt(x[2] * x.sum())
            x[3] = 4
            x[4] = ga.arctan(x[4])
        assert log() == "mfrffm"
        """)


def test_a_small_selection_joins_the_queue(check):
    check("""
        def select():
            small(3), ga.evaluate(ga._core.select(x > 0, x, 5)), small()

        select(), log(), select()
        assert log() == "mmmpm"
        """)


def test_other_work_closes_the_queue(check):
    check("""
        stream, shared = ga.Stream(), ga.to_device(np.ones(3), memory="pinned")
        exported = np.asarray(shared)

        def on_the_stream():
            with stream:
                small()

        def with_no_queue():
            with ga.kernels("interpreted"):
                small()

        for work in (big, on_the_stream, with_no_queue, lambda: ga.add(shared, 1, out=shared)):
            small(9), log(), small(3), work(), small(2)
            assert log()[:4] == "mmmK", work
        for work in (ga.Event().record, x.__dlpack__, lambda: ga.empty(1 << 22), shared.tolist):
            small(3), counts(), work(), small()
            assert counts()[2] == 1, work
        """)


def test_a_kernel_that_leaves_is_replaced(check):
    check("""
        small(9), log(), counts()
        for _ in range(5):
            small(4), library.leave_queue()
        assert (log(), counts()) == ("m" * 20, (20, 20, 5))
        """)


def test_the_ring_wraps_round_and_holds_the_host_back_when_full(check):
    check("""
        small(9), log(), counts()
        for _ in range(100):
            small(100), library.take_records()
        assert (log(), counts()) == ("m" * 10000, (10000, 10000, 1))
        small(10000)
        ran = log()
        assert len(ran) == 10000 and 0 < ran.count("K") < 10
        """)


def test_small_transfers_join_a_run(check):
    check("""
        host = np.arange(1000, dtype="u1")
        ga.to_device(host), small(9), log()
        for size in range(700, 1000):
            small(2)
            # No reply comes, so the download takes the ordinary way.
            assert (ga.to_device(host[:size]).to_host() == host[:size]).all()
        assert log() == "mmcy" * 300
        """)


def test_failures_and_forks_are_reported_by_the_call(check):
    check("""
        small(9), log()
        variable("failure").value = 1
        assert "cuLaunchKernelEx" in message(small)
        variable("failure").value = 0
        small(2)
        assert log() == "mm"
        small(3)
        if os.fork() == 0:
            os._exit("forked" not in message(small))
        assert os.wait()[1] == 0
        """)


def test_a_short_upload_does_not_wait(check):
    check("""
        for length, waits in [(1 << 13, 0), (1 << 14, 1)]:
            big()
            before = variable("waits").value
            ga.to_device(np.ones(length))
            assert variable("waits").value - before == waits
    """)
