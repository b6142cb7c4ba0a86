"""Where the CuPy layer's arrays and functions differ from gpuarr's own."""

import copy
import ctypes
import gc
import importlib
import inspect
import pickle
import weakref

import numpy as np
import pytest
from cupy_layer import with_layer
from gpu_order import needs_gpu
from numpy.testing import assert_allclose, assert_array_equal
from oracle import sample

import gpuarr as ga


@with_layer
def test_the_functions_that_upload_numpys_arrays(cp, cupyx):
    from gpuarr.compat._host_arrays import _UPLOADING

    for module, entries in _UPLOADING.items():
        for name, parameters in (entry.split(":") for entry in entries.split()):
            signature = inspect.signature(getattr(importlib.import_module(module), name))
            assert set(parameters.split(",")) <= set(signature.parameters), name
    host = np.arange(5.0)
    assert_array_equal(cp.fft.fftshift(host).get(), np.fft.fftshift(host))
    assert_array_equal(cp.diag(v=host, k=1).get(), np.diag(host, 1))
    assert_array_equal(cp.tile(host, np.array([2])).get(), np.tile(host, 2))
    assert cp.allclose(cp.asarray(host), host).get() and not cp.array_equal([1], [2]).item()
    with pytest.raises(TypeError, match="host array"):
        cp.exp(host)


@with_layer
def test_the_functions_that_leave_numpys_arrays_on_the_host(cp, cupyx):
    host = np.arange(6.0).reshape(2, 3)
    assert type(cp.sum(host, axis=0)) is type(cp.clip(host, 1, 2)) is np.ndarray
    assert cp.max(host) == cp.max(cp.asarray(host)).get() == 5


@with_layer
def test_lstsq_drops_the_noise_of_single_precision(cp, cupyx):
    a = (sample("f8", (20, 2)) @ sample("f8", (2, 6), seed=1)).astype("f4")
    b = sample("f4", 20, seed=2)
    x, _, rank, _ = cp.linalg.lstsq(cp.asarray(a), cp.asarray(b))
    assert rank == 2 < np.linalg.lstsq(a, b)[2]
    assert_allclose(x.get(), np.linalg.lstsq(a, b, 1e-5)[0], rtol=1e-3)


@with_layer
def test_a_transform_that_may_overwrite_does(cp, cupyx):
    host = sample("c16", (4, 6))
    x, fft = cp.asarray(host), cupyx.scipy.fft
    fft.fft(x), fft.fft(x, 5, overwrite_x=True), fft.irfft(x, overwrite_x=True)
    assert_array_equal(x.get(), host)
    assert fft.fft2(x, overwrite_x=True) is x
    assert_allclose(x.get(), np.fft.fft2(host))
    cupyx.scipy.fftpack.ifftn(x, None, None, True)
    assert_allclose(x.get(), host)


@with_layer
def test_dense_results_of_a_sparse_matrix_are_plain_arrays(cp, cupyx):
    host = sample("f8", (3, 3))
    matrix = cupyx.scipy.sparse.csr_matrix(cp.asarray(host))
    assert_allclose((matrix.todense() * matrix.A).get(), host * host)
    assert_allclose((matrix.sum(0) * matrix.sum(1)).get(), np.outer(host.sum(1), host.sum(0)))


@with_layer
def test_random_dtypes_and_states(cp, cupyx):
    random = cp.random
    own, shared = random.RandomState(1), random.get_random_state()
    assert random.poisson(2.0, 3, dtype="i4").dtype == own.poisson(2.0, 3, "i4").dtype == "i4"
    assert random.gamma(2.0, 1.0, 3, "f4").dtype == "f4" and random.gamma(2.0).dtype == "f8"
    random.seed(5), own.seed(5)
    random.set_random_state(own)
    first = random.rand(4)
    random.set_random_state(shared)
    assert (random.rand(4) == first).all() and (own.rand(4) == shared.rand(4)).all()
    draws = [random.Generator(random.XORWOW(seed)).random() for seed in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]


@with_layer
def test_arrays_over_a_pointer(cp, cupyx):
    x = cp.arange(6.0)
    cp.ndarray((2, 2), float, x.data + 16, order="F")[0] = -1
    cp.ndarray(2, memptr=x.data, strides=(40,))[...] += 10
    assert x.tolist() == [10, 1, -1, 3, -1, 15] and x[2:].data.mem.size == 48
    with pytest.raises(ValueError, match="outside"):
        cp.ndarray(6, float, x.data + 8)
    with pytest.raises(TypeError, match="MemoryPointer"):
        cp.ndarray(6, float, 4096)


@with_layer
def test_copies_of_bytes(cp, cupyx):
    host = np.frombuffer(cp.cuda.alloc_pinned_memory(16), "i4")
    host[:] = [1, 2, 3, 4]
    first, second = cp.cuda.alloc(16), cp.get_default_memory_pool().malloc(16)
    first.copy_from_host(host.ctypes.data, 16)
    second.memset(0xFF, 16)
    (second + 4).copy_from_device(first + 12 - 4, 8)
    second.copy_to_host(host.ctypes.data_as(ctypes.c_void_p), 16)
    assert host.tolist() == [-1, 3, 4, -1]


@needs_gpu
@with_layer
def test_unowned_memory_keeps_its_owner(cp, cupyx):
    owner = cp.arange(4.0)
    pointer = cp.cuda.MemoryPointer(cp.cuda.UnownedMemory(owner.data.ptr, 32, owner), 8)
    assert pointer.ptr == owner.data.ptr + 8
    x, alive = cp.ndarray(3, float, pointer), weakref.ref(owner)
    del owner, pointer
    assert alive() is not None and x.tolist() == [1, 2, 3]


@with_layer
def test_a_subclass_keeps_its_class_through_operators_and_views(cp, cupyx):
    class Tagged(cp.ndarray):
        def __new__(cls, *args, tag=None):
            self = super().__new__(cls, *args)
            self.tag = tag
            return self

        def __init__(self, *args, tag=None):
            super().__init__(*args)

        def __array_finalize__(self, model):
            self.tag = getattr(model, "tag", "none")

        def flatten(self):
            return "its own"

    x = Tagged((2, 3), "f4", tag="metres")
    x[...] = cp.arange(3)
    x += 1
    for made in (x, x * 2, cp.ones(3) - x, -x, x > 1, x[0], x.T, x.reshape(6), copy.copy(x)):
        assert type(made) is Tagged and made.tag == "metres"
    assert x.flatten() == "its own" and cp.ones(1).view(Tagged).tag == "none"
    assert type(x.view(cp.ndarray)) is type(cp.exp(x)) is type(np.exp(x)) is cp.ndarray
    assert x.view("i4").tag == "metres" and x.view("i4", cp.ndarray).dtype == "i4"
    host = x.get()
    for f in (np.sort, np.cumsum, np.linalg.pinv, np.fft.fft, np.median, lambda x: x[x > 1]):
        assert_allclose(f(x).get(), f(host), rtol=1e-5)


@with_layer
def test_a_subclass_is_pickled_and_collected(cp, cupyx):
    global Stored

    class Stored(cp.ndarray):
        pass

    plain = cp.asarray(np.ones(4))
    x = (plain + 1).view(Stored)
    plain[...], x.tag = 5, 7
    again = pickle.loads(pickle.dumps(x))
    assert type(again) is Stored and again.tag == 7 and again.tolist() == [2, 2, 2, 2]
    x.itself, alive = x, weakref.ref(x)
    del x
    gc.collect()
    assert alive() is None


@with_layer
def test_a_subclass_whose_hooks_would_be_ignored_is_refused(cp, cupyx):
    with pytest.raises(TypeError, match="__array_ufunc__"):
        type("Quantity", (cp.ndarray,), {"__array_ufunc__": print})
    with pytest.raises(TypeError, match="not a subclass"):
        cp.ones(2).view(type=np.ndarray)


def test_without_the_layer_there_are_no_subclasses():
    with pytest.raises(TypeError, match="cannot be subclassed"):
        type("Mine", (ga.ndarray,), {})
