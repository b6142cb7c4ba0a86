"""Ctrl-C, exit and fork, each in an interpreter of its own."""

import textwrap

import pytest
from oracle import run_python

import gpuarr as ga

needs_gpu = pytest.mark.skipif(ga.Device().type == "cpu", reason="needs a GPU")

PRELUDE = """
import faulthandler, itertools, os, signal, subprocess, sys, threading
import numpy as np, gpuarr as ga

faulthandler.dump_traceback_later(50, exit=True)

def interrupt(action, after=0.05):
    def handle(*signal_and_frame):
        signal.setitimer(signal.ITIMER_REAL, 0)
        raise KeyboardInterrupt

    # An alarm arrives even while this thread holds the GIL. It repeats until the handler has run,
    # since Python 3.12 can overlook a signal.
    signal.signal(signal.SIGALRM, handle)
    try:
        signal.setitimer(signal.ITIMER_REAL, after, 0.5)
        action()
    except KeyboardInterrupt:
        return
    sys.exit("it ran to its end")
"""


def succeeds(code, **environment):
    done = run_python("-W", "error", "-c", PRELUDE + textwrap.dedent(code), **environment)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def test_ctrl_c_at_any_point_of_a_loop_leaves_every_array_whole():
    succeeds("""
        host = np.arange(40_000)
        x, count = ga.to_device(host), ga.to_device(host * 0)
        held = [x * 2]

        def step():
            held[0] = x * 2 + count * 0
            ga.add(count, 1, out=count)
            x[x < 0] = x[x[:9]].cumsum().sum()

        def loop():
            while True:
                step()

        step()
        for attempt in range(40):
            interrupt(loop, 0.001 + attempt / 7000)
            assert (x.to_host() == host).all() and (held[0].to_host() == host * 2).all()
            assert np.ptp(count.to_host()) == 0

        # These loops run no Python code.
        endless = ga.broadcast_to(x[:1], (2**50, 1))
        interrupt(lambda: sum(map(len, endless)))
    """)


def test_ctrl_c_during_a_compile(tmp_path):
    succeeds(
        """
        from gpuarr import _core
        from gpuarr._runtime import _kernel_cache
        sources = []
        _core.collect_kernel_sources(sources)
        with ga.Device("cpu"):
            ga.evaluate(ga.sin(ga.ones(9)))
        _kernel_cache.cached_kernel(sources[0], 90)

        def compile_for_ever():
            for number in itertools.count():
                _kernel_cache.cached_kernel(f"{sources[0]} // {number}", 90)

        interrupt(compile_for_ever)
        x = ga.to_device(np.arange(9))
        pending = x * 5 - 1
        interrupt(lambda: [pending.to_host() for _ in itertools.count()], 0.01)
        assert pending.tolist() == list(range(-1, 44, 5))
        """,
        GPUARR_CACHE_DIR=tmp_path,
    )


def test_ctrl_c_stops_an_endless_reduction_on_the_cpu():
    succeeds("""
        def press_ctrl_c_soon():
            return subprocess.Popen(["sh", "-c", f"sleep 0.05; kill -INT {os.getpid()}"])

        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            finger = press_ctrl_c_soon()
            sys.exit(int(ga.ones(2**50, "u1", device="cpu").sum()))
        except KeyboardInterrupt:
            finger.wait()
        # A handler that raises nothing does not spoil the answer.
        signal.signal(signal.SIGINT, lambda *signal_and_frame: None)
        with press_ctrl_c_soon():
            assert int(ga.ones(2**30, "u1", device="cpu").sum()) == 2**30
    """)


@needs_gpu
def test_ctrl_c_during_a_wait():
    succeeds("""
        def slow_sum(n):
            return (ga.arange(n) % 7).sum()

        slow_sum(2**31).item()
        for wait in (lambda total: ga.synchronize(), int):
            total = slow_sum(7 * 2**33)
            interrupt(lambda: [wait(total) for _ in itertools.count()], 0.01)
            assert int(total) == 21 * 2**33
    """)


def test_exit_with_work_pending_and_exports_alive():
    output = succeeds("""
        import atexit
        x = ga.to_device(np.arange(2**20, dtype="f4"))
        pending, spectrum = x * 2, ga.fft.rfft(x)
        pinned, unified = (ga.to_device(np.ones(9), memory=kind) for kind in ("pinned", "unified"))
        exports = [memoryview(pinned), np.asarray(unified), x.__dlpack__(), ga.from_dlpack(x)]
        exports += [exports, pinned + 1]

        def busy():
            while True:
                (x + 1).to_host()
                started.set()

        started = threading.Event()
        atexit.register(lambda: os.write(1, b"%d" % int(pending.max())))
        threading.Thread(target=busy, daemon=True).start()
        started.wait()
    """)
    assert output == str(2**21 - 2)


FORK = """
import multiprocessing, warnings
warnings.simplefilter("ignore", DeprecationWarning)
x = ga.to_device(np.arange(2**21))
pending = x * 2
assert int(x.sum()) == 2**41 - 2**20

def use_inherited(name):
    return int(globals()[name].sum())

def use_new(device):
    del globals()["x"]
    return int(ga.arange(2**21, device=device).sum())

def in_child(function, argument):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function, [argument]).get(60)
"""


def test_the_cpu_device_works_in_a_forked_child():
    succeeds(
        FORK + "assert in_child(use_inherited, 'pending') == 2**42 - 2**21", GPUARR_DEVICE="cpu"
    )


@needs_gpu
def test_a_forked_child_is_told_to_spawn():
    succeeds(
        FORK
        + textwrap.dedent("""
        for job in [(use_inherited, "x"), (use_inherited, "pending"), (use_new, "cuda")]:
            try:
                in_child(*job)
                sys.exit("the child used the GPU")
            except ga.DeviceError as error:
                assert '"spawn"' in str(error)
        assert in_child(use_new, "cpu") == int(x.sum()) == int(pending.sum()) // 2
        """)
    )


def test_ctrl_c_never_leaves_a_scope_open():
    succeeds("""
        def state():
            return [ga._core.get_setting(setting) for setting in range(6)]

        def loop():
            while True:
                with ga.allow_scalar(), ga.transfers("auto"), device, stream:
                    pass

        device, stream = ga.Device("cpu"), ga.Stream()
        before = state()
        for attempt in range(300):
            interrupt(loop, 0.0005 + attempt / 1e6)
            assert state() == before
    """)
