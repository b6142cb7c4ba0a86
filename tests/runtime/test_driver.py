"""A driver or a library that is missing, old, full or broken. fake_driver.c plays the driver."""

import re

import pytest
from cuda import pathfinder
from fake_driver import build, compile_library, with_driver
from oracle import run_python

import gpuarr as ga
from gpuarr._runtime import _libraries


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return build(tmp_path_factory.mktemp("driver"))


def test_an_old_driver_is_an_error_that_names_the_one_to_install(tmp_path):
    said = with_driver(
        build(tmp_path, but=["cuFuncGetParamInfo"]),
        """
        variable("version").value = 12020
        assert message(lambda: ga.ones(3)) == message(ga.devices)
        print(message(ga.Device), float(ga.ones(3, device="cpu").sum()))
        """,
    )
    assert re.fullmatch(r".*supports CUDA 12\.2.*install driver 580 or later.* 3\.0\n", said)


@pytest.mark.parametrize(("code", "remedy"), [(803, "reboot"), (3, '"spawn"'), (999, "cuInit")])
def test_a_driver_that_fails_to_start_is_no_reason_to_use_the_cpu(driver, code, remedy):
    program = f"variable('init_error').value = {code}; print(message(lambda: ga.ones(3)))"
    assert remedy in with_driver(driver, program)


@pytest.mark.parametrize(("code", "cause"), [(100, "sees no GPU"), (34, "no NVIDIA driver")])
def test_no_gpu_and_no_driver(driver, code, cause):
    said = with_driver(
        driver,
        f"""
        variable("init_error").value = {code}
        print(ga.ones(3).device, message(lambda: ga.Device("cuda")))
        """,
    )
    assert said.startswith("cpu cannot use cuda:0")
    assert said.count(cause) == 2


@pytest.mark.parametrize("name", _libraries.SONAMES)
def test_a_missing_or_old_library(name, monkeypatch):
    def missing(name):
        raise pathfinder.DynamicLibNotFoundError(name)

    class Old:
        abs_path = f"/usr/lib/lib{name}.so.11"

    monkeypatch.setattr(_libraries, "_load_beside_another", lambda name: None)
    for load in (missing, lambda name: Old):
        monkeypatch.setattr(pathfinder, "load_nvidia_dynamic_lib", load)
        with pytest.raises(ga.DeviceError, match=rf"{name}.*pip install 'gpuarr\[cuda\]'"):
            _libraries.find_library.__wrapped__(name)


CUDA_12 = {"nvrtc": 12, "cublas": 12, "cusparse": 12, "cusolver": 11, "cufft": 11}
DESCRIPTOR_FUNCTIONS = ["CreateMatDescr", "DestroyMatDescr"] + [
    f"{verb}Mat{field}"
    for verb in ("Get", "Set")
    for field in ("DiagType", "FillMode", "IndexBase", "Type")
]


def test_cuda_13_s_libraries_load_beside_those_of_cuda_12(tmp_path):
    for name, ending in CUDA_12.items():
        soname = f"lib{name}.so.{ending}"
        source = f"int {name}GetProperty(int which, int *n) {{ return *n = which ? 5 : 12, 0; }}"
        source += "int nvrtcVersion(void) { return 1; } int nvrtcCreateProgram(void) { return 1; }"
        # All that CUDA 13's cuSOLVER needs of whichever cuSPARSE was loaded first.
        for function in DESCRIPTOR_FUNCTIONS if name == "cusparse" else ():
            source += f"void cusparse{function}(void) {{}}"
        script = tmp_path / "versions"
        script.write_text(f"{soname} {{ global: *; }};")
        compile_library(source, tmp_path / soname, f"-Wl,--version-script={script}")
    program = """
import ctypes, pathlib, sys
for path in pathlib.Path(sys.argv[1]).glob("lib*"):
    ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
from gpuarr import _core
from gpuarr._runtime import _libraries
paths = {name: _libraries.find_library(name) for name in _libraries.SONAMES}
assert not any(sys.argv[1] in path for path in paths.values()), paths
assert _libraries.library_version("cusparse", paths["cusparse"]) >= (12, 6)
assert _core.nvrtc_version()[0] == 13
assert _core.nvrtc_compile("__global__ void nothing() {}", 90)
"""
    done = run_python("-c", program, tmp_path, GPUARR_DEVICE="cpu")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("capability", 70, "7.0, and CUDA 13 needs 7.5"), ("has_pools", 0, "no memory pools")],
)
def test_a_gpu_that_cannot_be_used(driver, name, value, cause):
    program = f"variable({name!r}).value = {value}; print(message(lambda: ga.ones(3)))"
    assert cause in with_driver(driver, program)


def test_a_gpu_without_concurrent_managed_access(driver):
    with_driver(
        driver,
        """
        variable("shares_unified_memory").value = 0
        assert "concurrent managed access" in message(lambda: ga.empty(3, memory="unified"))
        assert ga.to_device(np.ones(3), memory="pinned").tolist() == [1, 1, 1]
        """,
    )


def test_listing_gpus_starts_none_and_a_full_one_is_left_alone(driver):
    with_driver(
        driver,
        """
        variable("gpus").value, variable("full").value = 4, 0b0010
        found = ga.devices()
        assert found == ["cuda:0", "cuda:1", "cuda:2", "cuda:3", "cpu"]
        assert all(ga._core.describe_gpu(gpu)["architecture"] == 90 for gpu in found[:4])
        assert variable("opened").value == 0
        message(lambda: ga.empty(3, device=found[1]), ga.OutOfMemoryError)
        with found[2], ga.Stream(found[3]):
            assert ga.empty(3).device == "cuda:2"
            assert ga._core.describe_gpu(None)["architecture"] == 90
        assert variable("opened").value == 0b1100
        """,
    )


@pytest.mark.parametrize("theirs", [-1, 0, 1])
def test_work_on_one_gpu_does_not_move_other_libraries(driver, theirs):
    with_driver(
        driver,
        f"""
        variable("gpus").value = 4
        library.cuCtxSetCurrent(ctypes.c_long({theirs + 1}))
        x = ga.to_device(np.ones(3), "cuda:2")
        (x + x).to_host()
        del x
        ga.synchronize()
        assert library.current_gpu() == {theirs}
        """,
    )


def test_another_library_s_array_is_taken_on_its_own_gpu(driver):
    with_driver(
        driver,
        """
        import contextlib, types
        variable("gpus").value = 4
        library.cuCtxSetCurrent(ctypes.c_long(1))
        source = ga.empty(3, device="cuda:2")

        class Foreign:
            device, current = 2, library.current_gpu
            def __dlpack_device__(self):
                return 2, self.device
            def __dlpack__(self, **options):
                assert type(self).current() == self.device
                return source.__dlpack__(**options)

        class Tensor(Foreign):
            current = lambda: entered[-1]

        @contextlib.contextmanager
        def device(number):
            entered.append(number)
            yield
            entered.pop()

        class Empty(Foreign):
            __cuda_array_interface__ = dict(shape=(0,), typestr="<f4", data=(0, False), stream=1)

        entered, space = [0], types.SimpleNamespace
        sys.modules["torch"] = space(Tensor=Tensor, cuda=space(device=device))
        for x in (ga.from_dlpack(Foreign()), ga.from_dlpack(Tensor()), ga.asarray(Empty())):
            assert x.device == "cuda:2"
        assert (library.current_gpu(), entered) == (0, [0])
        """,
    )


@pytest.mark.parametrize("export", ["x.__dlpack__()", "x.__cuda_array_interface__"])
def test_an_export_opens_the_pool_to_the_gpus_that_can_reach_it(driver, export):
    with_driver(
        driver,
        f"""
        variable("gpus").value = 4
        x = ga.empty(3, device="cuda:1")
        assert variable("peers").value == 0
        {export}
        assert variable("peers").value == 0b0101
        """,
    )


def test_a_refused_allocation_leaves_the_pool_empty(driver):
    with_driver(
        driver,
        """
        message(lambda: ga.empty(2**31, "u1"), ga.OutOfMemoryError)
        assert ga.memory_info()["reserved"] == 0
        """,
    )


def test_destructors_do_not_wait_and_what_they_leave_does_not_pile_up(driver):
    with_driver(
        driver,
        """
        waits, blocks = variable("waits"), variable("host_blocks")
        in_use = variable("in_use", ctypes.c_long)
        x = ga.empty(3)
        before = blocks.value, in_use.value
        for collect in (ga.synchronize, x.to_host, ga.free_cached_memory):
            doomed = [ga.empty(2**25, "u1", memory=m) for m in ("pinned", "unified", "device")]
            doomed += [doomed[-1].data.ptr, ga.empty(2**25, "u1").__dlpack__(stream=2)]
            waited = waits.value
            del doomed
            assert waits.value == waited
            collect()
            assert (blocks.value, in_use.value) == before
        for _ in range(9):
            ga.empty(3, memory="pinned")
            assert blocks.value == before[0] + 1
        for _ in range(9):
            ga.empty(2**25, "u1").data.ptr
            assert in_use.value == before[1] + 2**25
        """,
    )


def test_a_few_medium_blocks_are_kept_from_the_pool(driver):
    with_driver(
        driver,
        """
        in_use = variable("in_use", ctypes.c_long)
        ga.empty(3)
        ga.free_cached_memory()
        before = in_use.value
        for _ in range(9):
            ga.empty(2**21 + 5, "u1")
            assert in_use.value == before + 2**21 + 16
        for size in range(2**21, 2**24, 2**17):
            ga.empty(size, "u1")
            assert in_use.value <= before + 2**26
        ga.free_cached_memory()
        assert in_use.value == before
        """,
    )


def test_cached_blocks_make_way_for_arrays_kernels_and_scratch(driver):
    with_driver(
        driver,
        """
        capacity, in_use = (variable(name, ctypes.c_long) for name in ("capacity", "in_use"))
        ga.configure(kernels="compiled")
        host = np.arange(2**17)
        x = ga.to_device(host)

        def fill_the_pool():
            # All that is left is the room for one result.
            capacity.value = 2**30
            ga.free_cached_memory()
            ga.empty(2**22, "u1")
            capacity.value = in_use.value + 2**22 + x.nbytes

        # The first scan loads a kernel, and the second takes scratch alone.
        for call in (lambda: ga.empty(2**22, "u1"), (x + 1).to_host, x.cumsum, x.cumsum):
            fill_the_pool()
            call()

        ga.free_cached_memory()
        capacity.value = in_use.value + x.nbytes
        for call in (lambda: ga.empty(2**22), (x * x).to_host, x.cumsum):
            assert "Delete arrays" in message(call, ga.OutOfMemoryError)
        assert (x.to_host() == host).all()
        del x, call
        ga.free_cached_memory()
        assert in_use.value == 0
        """,
    )


def test_after_a_fatal_error_each_call_says_to_restart(driver):
    with_driver(
        driver,
        """
        x = ga.to_device(np.ones((3, 3)))
        pending = x + 1
        variable("failure").value = 700
        calls = [ga.synchronize, x.to_host, pending.to_host, x.sum, ga.memory_info, x.__repr__]
        calls += [lambda: ga.empty(3), lambda: x @ x, lambda: ga.sort(x), lambda: ga.fft.fft(x)]
        for call in calls:
            assert "restart the process" in message(call)
        assert float(ga.ones(3, device="cpu").sum()) == 3
        """,
    )


def test_a_forked_child_gets_an_error_that_pickles(driver):
    with_driver(
        driver,
        """
        import multiprocessing
        x = ga.to_device(np.ones(3))

        def use():
            return x.to_host()

        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert '"spawn"' in message(lambda: pool.apply_async(use).get(60))
        assert use().tolist() == [1, 1, 1]
        """,
    )
