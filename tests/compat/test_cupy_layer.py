"""The CuPy layer's modules, devices, streams and pools."""

import functools
import importlib
import importlib.util
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cupy_layer import with_layer
from gpu_order import needs_gpu
from numpy.testing import assert_allclose, assert_array_equal
from oracle import counted, sample

import gpuarr as ga


@with_layer
def test_each_module_imports_under_cupys_name(cp, cupyx):
    for name in ga.compat._modules.SOURCES:
        module = importlib.import_module(name)
        assert module.__name__ == name
        assert all(hasattr(module, member) for member in module.__all__)
    assert cupyx.scipy.sparse.linalg.__name__ == "cupyx.scipy.sparse.linalg"
    assert cp.ndarray is ga.ndarray and cp.linalg.solve is ga.linalg.solve
    # Libraries look for these to see whether they may use them.
    assert importlib.util.find_spec("cupy") and not importlib.util.find_spec("cupy.cuda.nccl")


@with_layer
def test_a_missing_name_says_what_to_use(cp, cupyx):
    for module, name, remedy in [
        (cupyx, "jit", "vectorize"),
        (cp.cuda, "texture", "map_coordinates"),
        (cp, "frompyfunc", "use vectorize"),
        (cupyx.scipy.special, "comb", "use binom"),
        (cp.cuda, "cub", "from_dlpack"),
    ]:
        with pytest.raises(AttributeError, match=f"CuPy layer: .*{remedy}"):
            getattr(module, name)
        for statement in ("from {} import {}", "import {}.{}"):
            with pytest.raises(ModuleNotFoundError, match=f"CuPy layer: .*{remedy}"):
                exec(statement.format(module.__name__, name))


@with_layer
def test_devices(cp, cupyx):
    x = cp.arange(3)
    assert isinstance(x.device, cp.cuda.Device) and x.device == cp.cuda.Device(x.device)
    assert x.device.id == int(x.device) == cp.cuda.get_device_id() == cp.cuda.runtime.getDevice()
    assert pickle.loads(pickle.dumps(x.device)).id == x.device.id
    assert b"compat" not in pickle.dumps(x)
    with cp.cuda.Device(0) as device:
        assert cp.zeros(2).device == device
    device.__enter__(), device.__exit__()
    assert device.use().id == device.use().id == 0
    free, total = device.mem_info
    assert 0 < free <= total == cp.cuda.runtime.getDeviceProperties(0)["totalGlobalMem"]
    with pytest.raises(cp.cuda.runtime.CUDARuntimeError, match="there is no device"):
        cp.cuda.Device(cp.cuda.runtime.getDeviceCount())


@needs_gpu
@with_layer
def test_a_gpus_properties_and_handle(cp, cupyx):
    found, device = cp.cuda.runtime.getDeviceProperties(0), cp.cuda.Device(0)
    assert f"{found['major']}{found['minor']}" == device.compute_capability
    assert found["warpSize"] == 32 and found["maxThreadsDim"] == (1024, 1024, 64)
    assert found["multiProcessorCount"] == device.attributes["MultiProcessorCount"] > 0
    assert cp.cuda.get_cublas_handle() == device.cublas_handle != 0
    assert cp.cuda.runtime.driverGetVersion() >= 13000 <= cp.cuda.runtime.runtimeGetVersion()


@with_layer
def test_transfers(cp, cupyx):
    host = sample("f4", (3, 4))
    x = cp.asarray(host, blocking=True)
    assert cp.asarray(x) is x and cp.array(x, copy=False) is x and cp.array(x) is not x
    assert cp.array(x, "f8", False).dtype == "f8"
    assert x.T.get().flags.c_contiguous and x.get(order="F").flags.f_contiguous
    assert_array_equal(cp.asnumpy(x.T, cp.cuda.Stream()), host.T)
    assert cp.asnumpy(host) is host
    pinned = cupyx.zeros_like_pinned(x)
    assert type(pinned) is np.ndarray and not pinned.any()
    assert x.get(out=pinned) is pinned
    pinned *= 2
    x.set(pinned)
    assert_array_equal(x.get(), 2 * host)
    with pytest.raises(ValueError, match="shape"):
        x.set(host[0])
    with pytest.raises(TypeError, match="dtype"):
        x.set(host.astype("f8"))
    cp.fromDlpack(x.toDlpack())[0, 0] = 7
    assert x[0, 0] == cp.from_dlpack(x.toDlpack())[0, 0] == 7
    # As PyTorch's to_dlpack makes them, with no version.
    cp.fromDlpack(host.__dlpack__())[0, 0] = 9
    assert host[0, 0] == 9


@with_layer
def test_a_masked_array_gives_its_data_with_a_warning(cp, cupyx):
    with pytest.warns(UserWarning, match="under the mask") as caught:
        assert cp.asarray(np.ma.array([1, 2], mask=[True, False])).tolist() == [1, 2]
    assert caught[0].filename == __file__
    assert cp.array(np.ma.array([1, 2])).tolist() == [1, 2]


@with_layer
def test_dispatch_between_host_and_device(cp, cupyx):
    x = cp.ones((1, 3))
    assert cp.get_array_module(1, x) is cp and cp.get_array_module(np.ones(3)) is np
    assert cupyx.scipy.get_array_module(x) is cupyx.scipy
    assert cp.get_array_module(cupyx.scipy.sparse.eye(2)) is cp


@pytest.mark.skipif(not importlib.util.find_spec("dask"), reason="Dask is not installed")
@with_layer
def test_squeeze_of_a_dask_array(cp, cupyx):
    import dask.array

    squeezed = cp.squeeze(dask.array.from_array(cp.ones((1, 3)), asarray=False), axis=0)
    assert isinstance(squeezed, dask.array.Array)
    assert_array_equal(squeezed.compute().get(), np.ones(3))


@with_layer
def test_what_cupy_gets_wrong_in_silence_still_raises(cp, cupyx):
    with pytest.raises(IndexError):
        cp.arange(3)[cp.array([3])]
    with pytest.raises(cp.linalg.LinAlgError):
        cp.linalg.solve(cp.zeros((2, 2)), cp.ones(2))


@with_layer
def test_streams_and_events(cp, cupyx):
    start, stream = cp.cuda.Event(), cp.cuda.Stream(non_blocking=True)
    start.record()
    with stream:
        assert cp.cuda.get_current_stream() == stream != cp.cuda.Stream.null
        x = cp.arange(5) * 2
        end = stream.record()
    stream.synchronize()
    assert end.done and cp.cuda.get_elapsed_time(start, end) > 0 and x.sum() == 20
    called = []
    stream.launch_host_func(called.append, 1)
    stream.add_callback(lambda *given: called.append(given), 2)
    assert called == [1, (stream, 0, 2)]
    assert stream.use() == cp.cuda.get_current_stream()
    assert cp.cuda.Stream.null.use() == cp.cuda.get_current_stream()


@with_layer
def test_memory_pool(cp, cupyx):
    pool = cp.get_default_memory_pool()
    cp.cuda.set_allocator(cp.cuda.MemoryPool().malloc)
    before = pool.used_bytes()
    x = cp.asarray(np.ones(1 << 20, "u1"))
    assert pool.total_bytes() >= pool.used_bytes() >= before + x.nbytes
    pool.set_limit(size=1 << 22)
    assert pool.get_limit() == 1 << 22
    with pytest.raises(cp.cuda.memory.OutOfMemoryError):
        cp.asarray(np.ones(1 << 23, "u1"))
    pool.set_limit(0)
    del x
    cp._default_memory_pool.free_all_blocks()
    assert pool.used_bytes() <= before and pool.get_limit() == 0
    with pytest.raises(NotImplementedError, match="no other allocator"):
        cp.cuda.set_allocator(print)


@with_layer
def test_fuse_memoize_and_scatter(cp, cupyx):
    x = cp.asarray(np.arange(4.0))
    for decorate in (cp.fuse, cp.fuse(), cp.fuse(kernel_name="f")):
        with counted() as counts:
            assert_array_equal(decorate(lambda x: x * x + 1)(x).get(), [1, 2, 5, 10])
        assert counts["launches"] == 1
    fresh = cp.memoize(for_each_device=True)(lambda key: object())
    assert (first := fresh(1)) is fresh(1) is not fresh(2)
    cp.clear_memo()
    assert fresh(1) is not first
    grid = cp.zeros((2, 2))
    cupyx.scatter_add(grid, (cp.array([0, 0, 1]), cp.array([1, 1, 0])), x[1:])
    assert_array_equal(grid.get(), [[0, 3], [3, 0]])


@with_layer
def test_fft_and_its_plan_cache(cp, cupyx):
    host, cache = sample("c8", (4, 6)), cp.fft.config.get_plan_cache()
    x, fft = cp.asarray(host), cupyx.scipy.fft
    with fft.get_fft_plan(x) as plan:
        got = fft.fftn(x.copy(), None, 1, "ortho", True, plan=plan)
    assert_allclose(got.get(), np.fft.fft(host, norm="ortho"), rtol=1e-4, atol=1e-4)
    for size in (0, 2, 16):
        cache.set_size(size)
        # Such primes are left to the library, and so need plans.
        for n in (131, 137, 139):
            assert_allclose(fft.fft(x, n).get(), np.fft.fft(host, n), rtol=1e-4, atol=1e-4)
        assert (cache.get_size(), cache.get_curr_size()) == (size, min(size, 3))
    assert ThreadPoolExecutor().submit(cache.get_curr_size).result() == 0
    cache.clear()
    assert cache.get_curr_size() == 0


@with_layer
def test_designs_and_windows_come_on_the_device(cp, cupyx):
    from scipy import signal

    ours, host = cupyx.scipy.signal, sample("f8", 50)
    b, a = ours.butter(2, cp.array([0.1, 0.4]), "bandpass")
    assert isinstance(b, cp.ndarray)
    want = signal.filtfilt(*signal.butter(2, [0.1, 0.4], "bandpass"), host)
    assert_allclose(ours.filtfilt(b, a, cp.asarray(host)).get(), want)
    assert_array_equal(ours.windows.triang(5).get(), signal.windows.triang(5))


@with_layer
def test_sparse_matrices_from_diagonals(cp, cupyx):
    from scipy import sparse

    data, offsets = sample("f8", (3, 6)), [-2, 0, 3]
    got = cupyx.scipy.sparse.dia_matrix((cp.asarray(data), offsets), shape=(4, 5))
    assert cupyx.scipy.sparse.isspmatrix_csr(got)
    assert_array_equal(got.get().toarray(), sparse.dia_array((data, offsets), (4, 5)).toarray())


@with_layer
def test_benchmark_runs_the_work_that_it_times(cp, cupyx):
    x = cp.asarray(np.ones(10))
    with counted() as counts:
        times = cupyx.profiler.benchmark(cp.exp, (x,), n_repeat=5, n_warmup=1)
    assert counts["launches"] == 6 and times.gpu_times.shape == (1, 5)
    assert times.cpu_times.shape == (5,) and "GPU-0" in str(times)


@with_layer
def test_marks_and_error_states_let_the_work_run(cp, cupyx):
    with cupyx.profiler.time_range("step", color_id=0), cupyx.errstate(linalg="ignore"):
        cp.cuda.nvtx.RangePush("inner")
        assert cupyx.profiler.time_range()(cp.ones)(2).sum() == 2
        with pytest.raises(cp.linalg.LinAlgError):
            cp.linalg.inv(cp.zeros((2, 2)))


@with_layer
def test_scipy_takes_the_arrays(cp, cupyx):
    from scipy import fft, ndimage, signal, special, stats

    host = sample("f8", (4, 30))
    for function in [
        fft.rfft,
        special.erf,
        functools.partial(special.logsumexp, axis=1),
        functools.partial(ndimage.gaussian_filter, sigma=1.5),
        functools.partial(stats.zscore, axis=1),
        lambda x: signal.fftconvolve(x, x[:2, :5]),
    ]:
        assert_allclose(function(cp.asarray(host)).get(), function(host), atol=1e-9)


@with_layer
def test_scikit_learn_takes_the_arrays(cp, cupyx):
    import sklearn
    from sklearn.decomposition import PCA
    from sklearn.linear_model import Ridge

    X, y = sample("f8", (40, 5)), sample("f8", 40, seed=1)
    with sklearn.config_context(array_api_dispatch=True):
        for fit in [
            lambda X, y: PCA(2, svd_solver="full").fit_transform(X),
            lambda X, y: Ridge(solver="svd").fit(X, y).predict(X),
        ]:
            assert_allclose(fit(cp.asarray(X), cp.asarray(y)).get(), fit(X, y), atol=1e-9)
