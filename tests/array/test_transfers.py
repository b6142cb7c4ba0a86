"""Uploads, downloads, kinds of memory, devices and NumPy's protocols."""

import math
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.special
from oracle import DTYPES, LAYOUTS, assert_same, counted, run_python, sample, special_values

import gpuarr as ga

HOST_VISIBLE = pytest.mark.parametrize("memory", ["pinned", "unified"])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_round_trip(dtype):
    values = sample(dtype, (4, 5))
    hosts = [layout(np, values) for layout in LAYOUTS.values()]
    hosts += [
        values.astype(dtype.newbyteorder()),
        np.broadcast_to(values[0], (3, 5)),
        values[:0],
        values[0, 0, ...],
        special_values(dtype),
    ]
    for host in hosts:
        assert_same(ga.to_device(host), host.astype(dtype), signed_zeros=True)


def test_large_transfers():
    host = np.arange(9_000_001, dtype="i4")
    x = ga.to_device(host)
    assert int(x.sum()) == host.sum()
    assert np.array_equal((x + 1).to_host(), host + 1)


@pytest.mark.parametrize("memory", ["device", "pinned", "unified"])
def test_nothing_is_shared(memory):
    host = np.arange(4.0)
    x = ga.to_device(host, memory=memory)
    twin = ga.to_device(x, memory=memory)
    host[:] = 0
    x.to_host()[:] = 0
    twin[:] = 0
    assert (x.tolist(), x.memory, twin.memory) == ([0, 1, 2, 3], memory, memory)


def test_download_into():
    values = sample("f4", (3, 4))
    x = ga.to_device(values)
    for out in [
        *(layout(np, np.zeros_like(values)) for layout in LAYOUTS.values()),
        np.zeros((3, 4), ">f4"),
    ]:
        assert x.to_host(out=out) is out
        assert np.array_equal(out, values)
    with pytest.raises(ValueError, match=r"\(4, 3\).*\(3, 4\)"):
        x.to_host(np.zeros((4, 3), "f4"))
    with pytest.raises(TypeError, match="float64"):
        x.to_host(np.zeros((3, 4)))
    with pytest.raises(ValueError, match="read-only"):
        x.to_host(np.broadcast_to(values, (3, 4)))


def test_other_libraries_spellings():
    x = ga.arange(3)
    for host in (ga.asnumpy(x), ga.to_host(x), x.get(), x.to_numpy()):
        assert (type(host), host.tolist()) == (np.ndarray, [0, 1, 2])
    assert (ga.get_array_module(1, x), ga.get_array_module(host)) == (ga, np)


def test_a_masked_array_is_refused():
    masked = np.ma.array([1, 2], mask=[0, 1])
    for upload in (
        ga.to_device,
        ga.asarray,
        lambda m: ga.array([m]),
        lambda m: ga.ones(2).__setitem__(..., m),
    ):
        with pytest.raises(TypeError, match="mask"):
            upload(masked)


def test_device_memory_has_no_buffer_and_numpy_gets_a_copy():
    x = ga.arange(3)
    with pytest.raises(BufferError, match=r"to_host.*pinned.*unified") as caught:
        memoryview(x)
    # Numba tries a kernel's arguments as buffers first, and goes on only after a TypeError.
    assert isinstance(caught.value, TypeError)
    assert not np.asarray(x).flags.writeable
    assert np.array(x).flags.writeable
    assert np.asarray(x, "f4").dtype == "f4"
    with pytest.raises(ValueError, match="to_host"):
        np.asarray(x, copy=False)


@HOST_VISIBLE
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_export(memory, dtype):
    host = sample(dtype, (4, 6))
    view = memoryview(ga.to_device(host, memory=memory)[::-1, 1::2])
    want = memoryview(host[::-1, 1::2])
    assert (view.format, view.shape, view.strides, view.readonly) == (
        want.format,
        want.shape,
        want.strides,
        False,
    )
    assert view.tobytes() == want.tobytes()


@HOST_VISIBLE
def test_each_side_sees_the_others_writes_in_order(memory):
    x = ga.zeros(1_000_000, memory=memory)
    x += 1
    before_export = x * 2
    host = np.asarray(x)
    assert host[-1] == 1
    host[:] = 5
    during_export, total = x + 1, x.sum()
    host[:] = 7
    x[1:] *= 2
    assert (host[0], host[-1]) == (7, 14)
    assert [before_export.item(-1), during_export.item(-1), total.item()] == [2, 6, 5e6]
    del host
    with counted() as counts:
        x + 1
    assert counts["launches"] == 0


@HOST_VISIBLE
def test_an_export_keeps_its_memory_and_its_flags(memory):
    host = np.asarray(ga.ones(5, memory=memory))
    assert host.tolist() == [1] * 5
    assert memoryview(ga.broadcast_to(ga.ones(1, memory=memory), 3)).readonly


def test_numpy_functions_reach_gpuarr_without_a_download():
    host = sample("f8", (3, 4))
    x = ga.to_device(host)

    def calls(a):
        return [
            np.sqrt(abs(a)),
            np.add.reduce(a),
            np.max(a, axis=1),
            np.where(a > 0, a, 0),
            np.zeros(2, like=a),
            np.clip(a, 0, 1),
        ]

    with counted() as counts:
        results = calls(x)
    assert counts["downloads"] == 0
    assert_same(results, calls(host), ulps=2, scale=1)


def test_other_array_types_get_their_turn():
    class Wrapper:
        def __array_ufunc__(self, *args, **kwargs):
            return "ufunc"

        def __array_function__(self, *args):
            return "function"

        def __radd__(self, other):
            return "operator"

    x = ga.ones(2)
    assert (np.add(x, Wrapper()), np.dot(x, Wrapper()), x + Wrapper()) == (
        "ufunc",
        "function",
        "operator",
    )


def test_log_gamma_inside_a_sum_is_one_launch_from_any_thread():
    host = np.array([2.0, 3.5, 5.0])
    alpha = ga.to_device(host)
    with counted() as counts, ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda _: float(ga.sum(scipy.special.gammaln(alpha))), range(40)))
    assert counts["launches"] == 40
    assert sums == pytest.approx([scipy.special.gammaln(host).sum()] * 40, rel=1e-14)


@pytest.mark.parametrize(
    "function",
    [math.lgamma, scipy.special.struve, scipy.special.ber, np.datetime_as_string],
    ids=str,
)
def test_what_cannot_run_on_the_device_says_so_briefly(function):
    alpha = ga.ones(3)
    operands = (alpha,) * getattr(function, "nin", 1)
    for call in (lambda: function(*operands), lambda: ga.mapreduce(function, ga.add, *operands)):
        with (
            counted() as counts,
            pytest.raises(TypeError, match="cannot run on the device") as caught,
        ):
            call()
        assert counts["downloads"] == 0
        assert len(str(caught.value)) < 300


def test_devices():
    current, cpu = ga.Device(), ga.Device("cpu")
    assert current in ga.devices()
    assert (ga.devices()[-1], str(cpu), repr(cpu)) == (cpu, "cpu", "Device('cpu')")
    with cpu:
        on_cpu = ga.arange(3)
    assert (on_cpu.device, ga.ones(1).device, ga.zeros_like(on_cpu).device) == (cpu, current, cpu)
    moved = on_cpu.to_device(current)
    assert (moved.device, moved.to_device("cpu").tolist()) == (current, [0, 1, 2])
    for device in ga.devices()[:-1]:
        with ga.transfers("auto"), pytest.raises(ga.TransferError, match="two devices"):
            on_cpu + ga.ones(3, device=device)
    with pytest.raises(ga.DeviceError, match="cuda:63"):
        ga.Device("cuda:63")


def test_without_a_gpu_the_cpu_is_the_default_with_one_warning():
    program = "import gpuarr as ga; print(ga.ones(1).device, ga.ones(2).device)"
    done = run_python("-W", "always", "-c", program, GPUARR_DEVICE=None, CUDA_VISIBLE_DEVICES="")
    assert (done.stdout, done.stderr.count("running on the cpu device")) == ("cpu cpu\n", 1)
    assert done.stderr.startswith("<string>:1: RuntimeWarning")
    done = run_python("-c", program, GPUARR_DEVICE="cuda", CUDA_VISIBLE_DEVICES="")
    assert "DeviceError: cannot use cuda:0" in done.stderr


def test_import_touches_no_cuda_library():
    done = run_python("-c", "import gpuarr; print(open('/proc/self/maps').read())")
    assert "_core" in done.stdout
    assert not re.search(r"libcu(da|blas|fft|solver|sparse)|libnvrtc", done.stdout)


def test_the_report():
    done = run_python("-m", "gpuarr")
    assert done.returncode == 0, done.stdout
    assert re.search(r"nvrtc 13\.\d+ at /", done.stdout)
    assert f"default device: {ga.Device()}, where 1 + 2 + 3 = 6" in done.stdout


def test_memory_limit():
    x = ga.to_device(np.ones(1000))
    pending = x * 2
    ga.free_cached_memory()
    ga.set_memory_limit(ga.memory_info()["in_use"] + 100)
    try:
        with pytest.raises(ga.OutOfMemoryError, match="8000 bytes"):
            ga.evaluate(pending)
    finally:
        ga.set_memory_limit(None)
    assert float(pending.sum()) == 2000


def test_more_memory_than_there_is():
    with pytest.raises(ga.OutOfMemoryError, match=str(2**50)):
        ga.empty(2**50, "u1")
    assert float(ga.ones(3).sum()) == 3
