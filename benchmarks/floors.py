"""What the hardware allows, measured in the same run."""

import ctypes
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gpuarr as ga
from gpuarr import _core


def _best_seconds(queue_work: Callable[[], object]) -> float:
    times = []
    for _ in range(4):
        ga.synchronize()
        start = time.perf_counter()
        queue_work()
        ga.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def _check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"the CUDA driver gave error {status}")


def copy_bandwidth() -> float:
    """Bytes read and written a second, in the driver's own copy."""
    size, count = 2**30, 8
    source, target = ga.empty(size, "u1"), ga.empty(size, "u1")
    copy = ctypes.CDLL("libcuda.so.1").cuMemcpyDtoDAsync_v2
    arguments = [ctypes.c_uint64(n) for n in (target._address, source._address, size, 0)]

    def copy_often() -> None:
        for _ in range(count):
            _check(copy(*arguments))

    return 2 * size * count / _best_seconds(copy_often)


def launch_timer() -> Callable[[int], float]:
    """Gives the seconds a launch of an empty kernel from C, over so many launches."""
    driver = ctypes.CDLL("libcuda.so.1")
    source = 'extern "C" __global__ void nothing() {}'
    cubin = _core.nvrtc_compile(source, _core.describe_gpu(None)["architecture"])
    module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    _check(driver.cuModuleLoadData(ctypes.byref(module), cubin))
    _check(driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"nothing"))
    with tempfile.TemporaryDirectory() as folder:
        built, code = f"{folder}/bare_launch.so", Path(__file__).with_name("bare_launch.c")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", code, "-o", built], check=True)
        launch = ctypes.CDLL(built).launch_often

    def timed(count: int) -> float:
        start = time.perf_counter()
        _check(launch(driver.cuLaunchKernel, kernel, count))
        ga.synchronize()
        return (time.perf_counter() - start) / count

    return timed
