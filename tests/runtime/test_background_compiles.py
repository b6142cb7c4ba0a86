"""When programs are interpreted, and when compiled. The driver is fake, and NVRTC real."""

import pytest
from fake_driver import build, with_driver

HELPERS = """
import threading, time, warnings
from gpuarr import _core

def run(size=200_000, times=1, op=ga.exp):
    # Gives how many of the launches were interpreted. They are too large for the queue.
    x = ga.to_device(np.ones(size, "f4"))
    before = ga.counters()["interpreted"]
    for _ in range(times):
        ga.evaluate(op(x) + 1)
    return ga.counters()["interpreted"] - before

def compilers():
    return [thread for thread in threading.enumerate() if thread.name == "gpuarr compiler"]

def hold_the_compiler():
    released, compile_ = threading.Event(), _core.nvrtc_compile
    _core.nvrtc_compile = lambda *job: released.wait(60) and compile_(*job)
    return released

def cached():
    return len(os.listdir(os.environ["GPUARR_CACHE_DIR"]))
"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return build(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def check(driver, tmp_path):
    return lambda code: with_driver(driver, HELPERS, code, cache=tmp_path / "cache")


def test_new_code_starts_no_compiler(check):
    check("""
        x = ga.to_device(np.ones((400, 400)))
        ga.evaluate(ga.exp(x), x.T.copy(), x.sum(0), x.var(), x.cumsum(0), x.cumprod(1))
        counts = ga.counters()
        assert counts["interpreted"] == counts["launches"] > 0
        assert counts["compiles"] == counts["compile_waits"] == 0
        assert not compilers()
        """)


def test_the_first_compile_and_linalg_import_nothing(check):
    check("""
        ga.Device()
        before = set(sys.modules)
        run(op=ga.linalg.norm), ga.wait_for_compiler()
        assert ga.counters()["compiles"] > 0 and set(sys.modules) == before
        """)


def test_a_gpu_may_be_used_and_interrupted_while_it_starts(check):
    check("""
        from gpuarr._runtime._registry import hook

        def interrupt():
            raise KeyboardInterrupt

        def use():
            made.append(ga.to_device(np.ones(3)))

        @hook
        def prepare_compiler():
            if meanwhile:
                meanwhile.pop()()

        made, meanwhile = [], [use, interrupt]
        message(use, KeyboardInterrupt)
        assert variable("opened").value == 0
        use()
        ga.evaluate(made[0] + made[1])
        """)


def test_a_hot_program_gets_its_kernel_unasked(check):
    check("""
        released = hold_the_compiler()
        assert run(times=500) == 500
        released.set()
        for thread in compilers():
            thread.join()
        with ga.profile() as profile:
            assert (run(), run(op=ga.sin)) == (0, 1)
        kernels = [record.interpreted for record in profile.records if record.kind == "kernel"]
        assert kernels == [False, True] and "interpreted" in str(profile)
        assert (ga.counters()["compiles"], ga.counters()["compile_waits"]) == (1, 0)
        """)


def test_waiting_compiles_all_that_was_interpreted(check):
    check("""
        assert run() == run(op=ga.sin) == 1
        ga.wait_for_compiler()
        assert ga.counters()["compiles"] == 2
        assert run() == run(op=ga.sin) == 0
        """)


def test_the_setting_forces_each_way(check):
    check("""
        with ga.kernels("interpreted"):
            assert run(times=500) == 500 and not compilers()
        with ga.kernels("compiled"):
            assert run() == 0 and ga.counters()["compile_waits"] == 1
        assert run() == 0
        ga.configure(kernels="interpreted")
        assert run() == 1
        assert "'compiled'" in message(lambda: ga.kernels("jit"), ValueError)
        """)


MISSING = """
from cuda import pathfinder
from gpuarr._runtime import _libraries

def missing(name):
    raise pathfinder.DynamicLibNotFoundError(name)

pathfinder.load_nvidia_dynamic_lib, _libraries._load_beside_another = missing, lambda name: None
"""
FAILING = """
compile_ = _core.nvrtc_compile
_core.nvrtc_compile = lambda source, architecture: compile_("no C++", architecture)
"""
UNLOADABLE = 'variable("refuses_cubins").value = 1'


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(MISSING, "gpuarr[cuda]"), (FAILING, "could not compile"), (UNLOADABLE, "cuModuleLoadData")],
    ids=["missing", "failing", "unloadable"],
)
def test_without_a_compiler_programs_stay_interpreted(check, fault, cause):
    said = check(f"""
        warnings.simplefilter("always")
        exec({fault!r})
        for op in (ga.exp, ga.sin, ga.exp):
            assert run(times=100, op=op) == 100
            ga.wait_for_compiler()
        """)
    assert said.count("RuntimeWarning") == 1
    assert cause in said


def test_a_gpu_that_the_build_left_out_compiles_at_the_call(check):
    check("""
        variable("refuses_fatbins").value = 1
        assert run() == 0 and ga.counters()["compile_waits"] == 1
        """)


def test_a_short_script_leaves_its_hot_kernel_on_disk(check):
    assert check("run(times=300); run(op=ga.sin)") == ""
    check("""
        assert cached() == 1
        _core.nvrtc_compile = None
        with ga.kernels("compiled"):
            run()
        """)


def test_the_host_runs_only_a_little_ahead_while_a_kernel_is_due(check):
    check("""
        released = hold_the_compiler()
        variable("is_busy").value = 1
        threading.Timer(0.3, released.set).start()
        x = ga.to_device(np.ones(1 << 24, "f4"))
        for _ in range(5000):
            ga.evaluate(ga.exp(x).sum())
        assert 0 < ga.counters()["interpreted"] < 1000
        """)


def test_ctrl_c_and_fork_in_the_middle_of_a_compile(check):
    said = check("""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        warnings.simplefilter("ignore", DeprecationWarning)
        started, compile_ = threading.Event(), _core.nvrtc_compile
        _core.nvrtc_compile = lambda *job: started.set() or compile_(*job)
        run(times=100, op=ga.special.gammaln)
        started.wait()
        if os.fork() == 0:
            assert float(ga.ones(3, device="cpu").sum()) == 3
            sys.exit()
        assert os.wait()[1] == 0
        ga.wait_for_compiler()

        released = hold_the_compiler()
        run()
        threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        message(ga.wait_for_compiler, KeyboardInterrupt)
        released.set()
        ga.wait_for_compiler()
        assert run() == 0

        started.clear()
        run(times=100, op=ga.special.digamma)
        started.wait()
        """)
    assert said == ""
