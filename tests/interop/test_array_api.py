"""The standard's entry points, and DLPack."""

import ctypes
import gc
import threading
import weakref

import numpy as np
import pytest
from oracle import DTYPES, LAYOUTS, agree, assert_same, counted, run_python, sample

import gpuarr as ga

M = sample("f8", (3, 4))
ON_GPU = ga.Device().type == "cuda"


def test_namespace():
    x = ga.zeros(2)
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2025.12") is ga
    assert ga.__array_api_version__ == "2025.12"
    with pytest.raises(ValueError, match=r"2031\.12"):
        x.__array_namespace__(api_version="2031.12")


def test_inspection():
    info = ga.__array_namespace_info__()
    assert info.default_device() == ga.zeros(1).device
    assert info.devices() == tuple(ga.devices())
    assert info.default_dtypes(device=info.default_device())["real floating"] == ga.float64
    assert list(info.dtypes(kind="complex floating")) == ["complex64", "complex128"]
    assert ga.zeros((1,) * info.capabilities()["max dimensions"]).size == 1
    with pytest.raises(ValueError, match="not a device"):
        info.dtypes(device="tpu")


class Managed(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def inside(capsule):
    return Managed.from_address(pointer_in(capsule, b"dltensor_versioned"))


class Foreign:
    """Another library's array over the memory of x, with some fields of its tensor changed."""

    def __init__(self, x, **changes):
        self.x, self.changes, self.deletions = x, changes, 0
        self.deleter = Deleter(self.delete)

    def delete(self, managed):
        self.deletions += 1
        self.original(managed)

    def __dlpack_device__(self):
        return self.x.__dlpack_device__()

    def __dlpack__(self, **options):
        self.options = options
        capsule = self.x.__dlpack__(**options)
        managed = inside(capsule)
        self.original = Deleter(managed.deleter)
        managed.deleter = ctypes.cast(self.deleter, ctypes.c_void_p)
        for field, value in self.changes.items():
            setattr(managed, field, value)
        return capsule


class Legacy:
    def __init__(self, x):
        self.x, self.__dlpack_device__ = x, x.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.x.__dlpack__(stream=stream)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_goes_both_ways(dtype):
    host = sample(dtype, (2, 3))
    np.testing.assert_array_equal(
        np.from_dlpack(ga.to_device(host), device="cpu"), host, strict=True
    )
    assert_same(ga.from_dlpack(host), host)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_goes_both_ways(layout):
    x = LAYOUTS[layout](ga, ga.to_device(M))
    np.testing.assert_array_equal(np.from_dlpack(x, device="cpu"), M)
    producer = Foreign(x)
    assert_same(ga.from_dlpack(producer) + 0, M)
    assert_same(ga.from_dlpack(LAYOUTS[layout](np, M)) + 0, M)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1,) * 9])
def test_odd_shapes(shape):
    host = sample("f4", shape)
    producer = Foreign(ga.to_device(host))
    assert_same(ga.from_dlpack(producer), host)
    assert producer.deletions == 1


def test_an_own_array_keeps_negative_strides():
    agree(lambda xp, a: [y := xp.from_dlpack(a[:, ::-1]), y.strides, xp.shares_memory(y, a)], M)


def test_negative_strides_are_exported_as_a_copy_or_not_at_all():
    x = ga.to_device(M)[::-1]
    capsule = x.__dlpack__(max_version=(1, 0))
    assert (inside(capsule).flags, inside(capsule).strides[:2]) == (2, [4, 1])
    with pytest.raises(BufferError, match="negative stride"):
        x.__dlpack__(copy=False)


def test_the_tensor_describes_the_array():
    x = ga.to_device(M)[1:, ::2]
    capsule = x.__dlpack__(max_version=(1, 3))
    tensor = inside(capsule)
    assert (tensor.major, tensor.flags, tensor.data) == (1, 0, x._address)
    assert (tensor.device_type, tensor.device_id) == x.__dlpack_device__()
    assert x.__dlpack_device__()[0] == (2 if ON_GPU else 1)
    assert (tensor.shape[:2], tensor.strides[:2]) == ([2, 2], [4, 2])
    assert (tensor.code, tensor.bits, tensor.lanes) == (2, 64, 1)


def test_writes_show_on_both_sides_and_nothing_is_read_late():
    x = ga.to_device(M)
    before = x + 1
    producer = Foreign(x)
    borrowed = ga.from_dlpack(producer)
    assert borrowed.device == x.device
    assert producer.options.get("stream") == (1 if ON_GPU else None)
    of_x, of_borrowed, filled = x * 2, borrowed * 2, ga.zeros(M.shape)
    filled[...] = borrowed
    borrowed[0] = 5
    x[1:] = 5
    assert_same([before, of_x, of_borrowed, filled], [M + 1, M * 2, M * 2, M])
    assert_same([x, borrowed], [np.full_like(M, 5)] * 2)
    del borrowed
    assert producer.deletions == 1
    assert (x + 1)._pending


def test_host_memory_is_shared_on_the_cpu_device():
    host = M.copy()
    x = ga.from_dlpack(host, copy=False)
    assert x.device == "cpu"
    total, rolled, copied = x.sum(0), ga.roll(x, 1), ga.from_dlpack(host, copy=True)
    host[...] = 0
    x[0] = 1
    assert host.sum() == 4
    assert_same([total, rolled, copied], [M.sum(0), np.roll(M, 1), M], ulps=4, scale=1)


def test_device_asks_for_a_copy_only_where_it_must():
    x = ga.from_dlpack(M, device=ga.Device())
    assert x.device == ga.Device()
    assert_same(x, M)
    if ON_GPU:
        with pytest.raises(BufferError, match="copy"):
            ga.from_dlpack(M, device=ga.Device(), copy=False)
        with pytest.raises(BufferError, match="copy"):
            np.from_dlpack(x, device="cpu", copy=False)
    with pytest.raises(BufferError, match="cannot export"):
        x.__dlpack__(dl_device=(10, 0))


@pytest.mark.parametrize("memory", ["pinned", "unified"])
def test_memory_that_the_host_can_address_is_shared_with_it(memory):
    x = ga.to_device(M, memory=memory)
    x += 1
    host = np.from_dlpack(x, device="cpu", copy=False)
    np.testing.assert_array_equal(host, M + 1)
    host[...] = 3
    assert_same(x, np.full_like(M, 3))


def test_streams():
    x = ga.to_device(M)
    for stream in (-1, 1, 2):
        if ON_GPU:
            assert "dltensor" in repr(x.__dlpack__(stream=stream))
        else:
            with pytest.raises(ValueError, match="stream"):
                x.__dlpack__(stream=stream)


def test_read_only_arrays():
    x = ga.broadcast_to(ga.to_device(M), M.shape)
    producer = Foreign(x)
    borrowed = ga.from_dlpack(producer)
    with pytest.raises(ValueError, match="read-only"):
        borrowed[...] = 0
    with pytest.raises(ValueError, match="WRITEABLE"):
        borrowed.setflags(write=True)
    del borrowed
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__()


def test_legacy_capsules():
    assert_same(ga.from_dlpack(Legacy(ga.to_device(M))), M)
    borrowed = ga.from_dlpack(Legacy(M))
    assert_same(borrowed, M)
    assert not borrowed.flags.writeable
    np.testing.assert_array_equal(np.from_dlpack(Legacy(ga.to_device(M, "cpu"))), M)


def test_no_strides_mean_c_order_and_the_offset_counts():
    x = ga.to_device(M)
    producer = Foreign(x[:2], strides=None, byte_offset=32)
    assert_same(ga.from_dlpack(producer), M[1:])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"major": 2}, "DLPack 1, not 2"),
        ({"code": 4, "bits": 16}, "no dtype"),
        ({"lanes": 4}, "no dtype"),
        ({"ndim": 65}, "65 dimensions"),
        ({"device_type": 10}, "cannot address"),
        ({"data": None}, "no data"),
        ({"strides": (ctypes.c_int64 * 2)(2**62 - 1, 1)}, "impossible stride"),
    ],
)
def test_a_tensor_that_cannot_be_used_is_given_back(changes, message):
    producer = Foreign(ga.to_device(M), **changes)
    with pytest.raises(BufferError, match=message):
        ga.from_dlpack(producer)
    assert producer.deletions == 1


def test_a_capsule_is_consumed_once():
    producer = Legacy(M)
    capsule = M.__dlpack__()
    producer.__dlpack__ = lambda **options: capsule
    ga.from_dlpack(producer)
    with pytest.raises(BufferError, match="unused"):
        ga.from_dlpack(producer)
    with pytest.raises(AttributeError, match="__dlpack__"):
        ga.from_dlpack([1])


def test_memory_lives_as_long_as_its_last_user():
    host = M.copy()
    alive = weakref.ref(host)
    view = ga.from_dlpack(host)[1:]
    del host
    assert_same(view, M[1:])
    del view
    assert alive() is None

    gc.collect()
    with counted() as counts:
        start = ga.counters()["bytes_in_use"]
        ga.to_device(M).__dlpack__()
        consumers = [np.from_dlpack(ga.to_device(M), device="cpu")]
        thread = threading.Thread(target=consumers.clear)
        thread.start()
        thread.join()
    assert counts["bytes_in_use"] == start


def test_shared_memory_may_outlive_the_program():
    code = (
        "import numpy as np, gpuarr as ga; x = ga.ones(3); capsule = x.__dlpack__();"
        "a = np.from_dlpack(x, device='cpu'); b = ga.from_dlpack(a); c = np.from_dlpack(b)"
    )
    done = run_python("-c", code)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_two_complex_zeros_have_the_standard_s_sign_and_not_numpy_s(dtype):
    far = ga.asarray([complex(np.inf, 2), complex(np.inf, -2), complex(-np.inf, 2)], dtype)
    assert ga.signbit(ga.tanh(far).imag).tolist() == [False, True, False]
    assert not ga.signbit(ga.expm1(ga.asarray(complex(-0.0, 0), dtype)).real)
