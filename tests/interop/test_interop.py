"""Memory shared with NumPy, PyTorch, CuPy, JAX and Numba, with work queued on either side."""

import gc
import os
import warnings
import weakref

import numpy as np
import pytest
from gpu_order import ON_GPU, SOURCE, late_fill, needs_gpu
from oracle import DTYPES, assert_same, counted, sample

import gpuarr as ga

M = sample("f4", (3, 4))
ONES = np.ones(1024, "f4")
VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "stepped": lambda x: x[1:, ::2],
    "0-d": lambda x: x[1, 2, ...],
    "empty": lambda x: x[:0],
}


class Described:
    """An array that is known only by its __cuda_array_interface__."""

    __cuda_array_interface__ = None

    def __init__(self, owner=None, **changes):
        base = {"version": 3, "shape": (3, 4), "typestr": "<f4", "data": (4096, False)}
        self.owner = owner
        self.__cuda_array_interface__ = {
            **(base if owner is None else owner.__cuda_array_interface__),
            **changes,
        }


def library(name):
    if not ON_GPU:
        pytest.skip("needs a GPU")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pytest.importorskip(name)


@pytest.fixture(scope="module")
def torch():
    torch = library("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs PyTorch with CUDA")
    return torch


@pytest.fixture(scope="module")
def cupy():
    return library("cupy")


@pytest.fixture(scope="module")
def jnp():
    # JAX would take most of the GPU's memory.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if library("jax").default_backend() != "gpu":
        pytest.skip("needs JAX with CUDA")
    return library("jax.numpy")


@pytest.fixture(scope="module")
def numba_cuda():
    return library("numba.cuda")


@pytest.mark.parametrize("owner", ["numpy", "gpuarr"])
def test_numpy_and_gpuarr_both_write_while_work_is_pending(owner):
    if owner == "numpy":
        x, early = ga.from_dlpack(host := M.copy()), M + 1
    else:
        x = ga.to_device(M, "cpu") * 1
        early = x + 1
        host = np.from_dlpack(x)
    doubled, total = x * 2, (x + 0).max()
    host[...] = 3
    tripled = x * 3
    x += tripled
    np.testing.assert_array_equal(host, np.full_like(M, 12))
    np.testing.assert_array_equal(ga.to_host(early), M + 1)
    assert_same([doubled, total, tripled], [M * 2, M.max(), np.full_like(M, 9)])


def test_two_imports_of_the_same_memory_are_known_to_overlap():
    host = np.arange(100_000.0)
    a, b = ga.from_dlpack(host), ga.from_dlpack(host[::-1])
    assert ga.may_share_memory(a, b)
    a[...] = b
    np.testing.assert_array_equal(host, np.arange(100_000.0)[::-1])


def test_a_host_array_with_index_but_no_sequence_slots_is_an_index_array():
    class Tensor(dict):
        def __index__(self):
            raise TypeError("only one element converts")

        def __array__(self, dtype=None, copy=None):
            return np.array([2, 0])

    assert_same(ga.to_device(M)[Tensor()], M[[2, 0]])


def test_an_array_on_the_cpu_is_no_cuda_array():
    assert not hasattr(ga.ones(3, device="cpu"), "__cuda_array_interface__")


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({}, BufferError, "GPU"),
        ({"shape": (3, -4)}, BufferError, "has shape"),
        ({"shape": (1.5,)}, BufferError, "cannot be read"),
        ({"shape": (2**62, 4)}, BufferError, "reaches"),
        ({"strides": (4,)}, BufferError, "strides"),
        ({"strides": (-4096, 4)}, BufferError, "reaches"),
        ({"data": (0, False)}, BufferError, "reaches"),
        ({"data": 4096}, BufferError, "cannot be read"),
        ({"stream": 0}, BufferError, "stream 0"),
        ({"typestr": ">f4"}, TypeError, "dtype >f4"),
        ({"typestr": "<V2"}, TypeError, "dtype"),
        ({"mask": Described()}, TypeError, "mask"),
    ],
)
def test_an_interface_that_cannot_be_used(changes, error, message):
    with pytest.raises(error, match=message):
        ga.asarray(Described(**changes))


@needs_gpu
class TestInterface:
    def test_its_fields(self):
        x = ga.to_device(M)
        assert x.__cuda_array_interface__ == {
            "version": 3,
            "shape": (3, 4),
            "typestr": "<f4",
            "descr": [("", "<f4")],
            "data": (x.data.ptr, False),
            "strides": None,
            "stream": 1,
        }
        view = ga.broadcast_to(x[1:, ::-1], (2, 4)).__cuda_array_interface__
        assert (view["data"], view["strides"]) == ((x.data.ptr + 28, True), (16, -4))
        assert x[:0].__cuda_array_interface__["data"] == (0, False)

    def test_the_owner_lives_as_long_as_any_view(self):
        owner = Described(ga.to_device(M)[::-1])
        alive, view = weakref.ref(owner), ga.asarray(owner)[1:]
        del owner
        gc.collect()
        assert alive()
        assert_same(view, M[::-1][1:])
        del view
        assert not alive()

    def test_read_only_memory_stays_so(self):
        x = ga.asarray(Described(ga.broadcast_to(ga.to_device(M), M.shape)))
        with pytest.raises(ValueError, match="read-only"):
            x[...] = 0
        with pytest.raises(ValueError, match="WRITEABLE"):
            x.setflags(write=True)

    @pytest.mark.parametrize("memory", ["device", "pinned", "unified"])
    def test_each_kind_of_memory(self, memory):
        x = ga.to_device(M, memory=memory)
        shared = ga.asarray(Described(x))
        shared += 1
        assert shared.memory == memory
        assert_same(x, M + 1)

    def test_memory_that_is_not_the_gpu_s(self):
        x = ga.to_device(M)
        for wrong in (Described(x, data=(M.ctypes.data, False)), Described(x, shape=(2**38, 4))):
            with pytest.raises(BufferError, match="not all memory that a GPU can address"):
                ga.asarray(wrong)
        assert_same(x + 1, M + 1)

    def test_it_is_taken_wherever_an_array_is_with_no_transfer(self):
        x, target = ga.to_device(M), ga.empty_like(ga.to_device(M))
        other = Described(x)
        with counted() as counts:
            target[...] = other
            copies = [ga.array(other), ga.to_device(other), x * 0 + other, target]
            joined = [ga.array([other, other]), ga.stack([other, x])]
            assert ga.shares_memory(ga.asarray(other, copy=False), x)
        assert (counts["uploads"], counts["downloads"]) == (0, 0)
        x[...] = 0
        assert_same(copies + joined, [M] * 4 + [np.stack([M, M])] * 2)
        np.testing.assert_array_equal(ga.to_host(other), M * 0)


class Torch:
    def __init__(self, torch):
        self.torch, self.upload = torch, lambda host: torch.tensor(host, device="cuda")
        self.take = {"dlpack": torch.from_dlpack, "interface": self.as_tensor}

    def as_tensor(self, x):
        return self.torch.as_tensor(Described(x), device="cuda")

    def download(self, t):
        return t.cpu().numpy()

    def address(self, t):
        return t.data_ptr()

    def side_stream(self):
        return self.torch.cuda.stream(self.torch.cuda.Stream())

    def late_fill(self, t, value):
        self.torch.cuda._sleep(40_000_000)
        t.fill_(value)


class CuPy:
    def __init__(self, cupy):
        self.cupy, self.upload, self.download = cupy, cupy.asarray, cupy.asnumpy
        self.take = {"dlpack": cupy.from_dlpack, "interface": cupy.asarray}

    def address(self, c):
        return c.data.ptr

    def side_stream(self):
        self.stream = self.cupy.cuda.Stream(non_blocking=True)
        return self.stream

    def late_fill(self, c, value):
        arguments = (c, np.int32(c.size), np.float32(value))
        self.cupy.RawKernel(SOURCE, "late_fill")((1,), (256,), arguments)


@pytest.fixture(params=["torch", "cupy"])
def other(request):
    return {"torch": Torch, "cupy": CuPy}[request.param](request.getfixturevalue(request.param))


TAKE = {"dlpack": ga.from_dlpack, "interface": ga.asarray}


@pytest.mark.parametrize("protocol", TAKE)
class TestPyTorchAndCuPy:
    def test_every_dtype(self, other, protocol):
        for dtype in DTYPES:
            host = sample(dtype, (2, 3))
            assert_same(TAKE[protocol](other.upload(host)), host)
            theirs = other.take[protocol](ga.to_device(host))
            np.testing.assert_array_equal(other.download(theirs), host, strict=True)

    @pytest.mark.parametrize("view", VIEWS)
    def test_views_are_shared(self, other, protocol, view):
        expected = VIEWS[view](M)
        theirs, ours = VIEWS[view](other.upload(M)), VIEWS[view](ga.to_device(M))
        imported, exported = TAKE[protocol](theirs), other.take[protocol](ours)
        assert_same(imported + 0, expected + 0)
        np.testing.assert_array_equal(other.download(exported), expected, strict=True)
        if expected.size:
            assert imported.data.ptr == other.address(theirs)
            assert ours.data.ptr == other.address(exported)

    def test_both_write_while_work_is_pending(self, other, protocol):
        x = ga.to_device(M) * 1
        early = x + 1
        theirs = other.take[protocol](x)
        doubled = x * 2
        theirs[...] = 3
        tripled = x * 3
        x += tripled
        np.testing.assert_array_equal(other.download(theirs), np.full_like(M, 12))
        assert_same([early, doubled, tripled], [M + 1, M * 2, np.full_like(M, 9)])

    @pytest.mark.parametrize("ours", [ga.Stream.current, ga.Stream], ids=["default", "side"])
    def test_an_import_follows_the_producer_s_stream(self, other, protocol, ours):
        # The first round compiles, which would hide a missing wait.
        for value in (1, 2):
            theirs = other.upload(ONES * 0)
            ga.synchronize()
            with other.side_stream(), ours():
                other.late_fill(theirs, value)
                result = TAKE[protocol](theirs) + 0
            assert_same(result, ONES * value)

    @pytest.mark.parametrize("ours", [ga.Stream.current, ga.Stream], ids=["default", "side"])
    def test_the_consumer_s_stream_follows_gpuarr(self, other, protocol, ours):
        for value in (1, 2):
            x = ga.to_device(ONES * 0)
            with ours(), other.side_stream():
                late_fill(x, value)
                theirs = other.take[protocol](x)
                np.testing.assert_array_equal(other.download(theirs), ONES * value)
                late_fill(x, -value)
                np.testing.assert_array_equal(other.download(theirs), ONES * -value)

    def test_memory_is_not_reused_under_a_consumer_that_has_let_go(self, other, protocol):
        for _ in range(2):
            x, seen, delay = ga.to_device(ONES), other.upload(ONES * 0), other.upload(ONES)
            ga.synchronize()
            with other.side_stream():
                theirs = other.take[protocol](x)
                other.late_fill(delay, 0)
                seen += theirs
                del x, theirs
                reusers = [ga.full(1024, 7, "f4") for _ in range(4)]
                ga.evaluate(*reusers)
                np.testing.assert_array_equal(other.download(seen), ONES)
            # Their blocks would otherwise be the first that the next round reuses.
            del reusers

    def test_memory_outlives_its_first_owner(self, other, protocol):
        imported = TAKE[protocol](other.upload(M))
        exported = other.take[protocol](ga.to_device(M))
        gc.collect()
        _reusers = [(other.upload(M * 0), ga.to_device(M * 0)) for _ in range(4)]
        assert_same(imported, M)
        np.testing.assert_array_equal(other.download(exported), M)
        held = ga.counters()["bytes_in_use"]
        del exported
        assert ga.counters()["bytes_in_use"] == held - M.nbytes


def test_their_arrays_are_operands_and_kernel_arguments(other):
    theirs, x = other.upload(ONES), ga.to_device(ONES)
    assert_same([x + theirs, ga.add(theirs, 1)], [ONES * 2] * 2)
    for index in (np.array([1, 2]), np.array([1]), ONES > 0):
        assert_same(x[other.upload(index)], ONES[index])
    assert_same(ga.random.default_rng(0).normal(theirs, 0), ONES.astype("f8"))
    ga.ElementwiseKernel("T x", "T y", "y += 2 * x")(x, theirs)
    np.testing.assert_array_equal(other.download(theirs), ONES * 3)
    late_fill(theirs, 5)
    np.testing.assert_array_equal(other.download(theirs), ONES * 5)


def test_tensors_that_are_not_their_memory_are_refused(torch):
    for tensor, message in [
        (torch.ones(3, device="cuda", requires_grad=True), "grad"),
        (torch.ones(3, device="cuda", dtype=torch.bfloat16), "dtype"),
        (torch.ones(3, device="cuda", dtype=torch.complex64).conj(), "conjugate"),
        (torch.ones(3, device="cuda", dtype=torch.complex64).conj().imag, "resolve_neg"),
    ]:
        for take in TAKE.values():
            with pytest.raises((BufferError, RuntimeError), match=message):
                take(tensor)


def test_pytorch_is_given_a_copy_of_a_reversed_view(torch):
    tensor = torch.from_dlpack(ga.to_device(M)[::-1])
    np.testing.assert_array_equal(tensor.cpu().numpy(), M[::-1])


def test_reversed_views_are_shared_with_cupy(cupy):
    assert_same(ga.asarray(cupy.asarray(M)[::-1]) + 0, M[::-1] + 0)
    np.testing.assert_array_equal(cupy.asarray(ga.to_device(M)[::-1]).get(), M[::-1])


def test_pytorch_can_work_on_a_gpuarr_stream(torch):
    stream, x = ga.Stream(), ga.to_device(ONES)
    tensor = torch.from_dlpack(x)
    for value in (1, 2):
        with stream, torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            Torch(torch).late_fill(tensor, value)
            assert_same(x + 0, ONES * value)


def test_cupy_s_kernels_give_the_same_results(cupy):
    definition = (
        "T x, raw T table, float32 weight",
        "T y, float32 size",
        "y = conj(x) * table[i % table.size()] + T(weight); size = x.real() * x.imag()",
    )
    x, table = sample("c8", (3, 4)), sample("c8", 5, seed=1)
    theirs = cupy.ElementwiseKernel(*definition)(cupy.asarray(x).T, cupy.asarray(table), 0.5)
    ours = ga.ElementwiseKernel(*definition)(ga.to_device(x).T, ga.to_device(table), 0.5)
    assert_same(ours, [np.ascontiguousarray(part.get()) for part in theirs], ulps=4, scale=1)


@pytest.mark.parametrize("protocol", TAKE)
def test_from_jax(jnp, protocol):
    for dtype in ("?", "u1", "i4", "f2", "f4", "c8"):
        host = sample(dtype, (2, 3))
        theirs = jnp.asarray(host)
        with counted() as counts:
            x = TAKE[protocol](theirs)
        assert (x.data.ptr, counts["uploads"]) == (theirs.unsafe_buffer_pointer(), 0)
        assert_same(x, host)
    with pytest.raises(ValueError, match="read-only"):
        x[...] = 0

    ones = jnp.ones((4096, 4096))
    for value in (1, 2):
        theirs = ones * value
        for _ in range(8):
            theirs = theirs @ ones / 4096
        assert float(TAKE[protocol](theirs).min()) == value


@pytest.mark.parametrize("take", ["from_dlpack", "asarray"])
def test_to_jax(jnp, take):
    for value in (1, 2):
        x = ga.to_device(ONES * 0)
        with ga.Stream():
            late_fill(x, value)
        with ga.transfers("strict"):
            theirs = getattr(jnp, take)(x)
        np.testing.assert_array_equal(np.asarray(theirs + 1), ONES * value + 1)
    if take == "from_dlpack":
        assert theirs.unsafe_buffer_pointer() == x.data.ptr


@pytest.mark.filterwarnings("ignore:.*Grid size")
def test_numba(numba_cuda, monkeypatch):
    # numba-cuda 0.30 cannot compile without this name, which NumPy 2.5 removed.
    monkeypatch.setattr(np, "row_stack", lambda arrays: np.vstack(arrays), raising=False)
    cuda = numba_cuda

    @cuda.jit
    def slowly_add(x, times):
        for _ in range(times):
            cuda.atomic.add(x, cuda.threadIdx.x, 1)

    x = ga.to_device(ONES) * 2
    before = x + 0
    slowly_add[1, 512](x[::2], 3)
    assert_same([before, x], [ONES * 2, np.tile(np.float32([5, 2]), 512)])

    stream = cuda.stream()
    for times in (1, 100_000):
        theirs = cuda.to_device(ONES, stream=stream)
        slowly_add[1, 1024, stream](theirs, times)
        with ga.Stream():
            shared = ga.asarray(theirs)
            assert_same(shared + 0, ONES + times)
    late_fill(shared, 7)
    np.testing.assert_array_equal(theirs.copy_to_host(), ONES * 7)
    np.testing.assert_array_equal(cuda.as_cuda_array(before).copy_to_host(), ONES * 2)
