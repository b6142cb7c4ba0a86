"""Deleting something never waits for the GPU with the GIL held, and spoils no captured graph.

Each case has a process of its own, since its failure is a deadlock or a broken context.
"""

import textwrap

import pytest
from gpu_order import needs_gpu
from oracle import run_python

pytestmark = needs_gpu

PRELUDE = """
import faulthandler, gc, threading
import numpy as np, gpuarr as ga

def pinned():
    return ga.to_device(np.ones(1000), memory="pinned")

def unified():
    return ga.to_device(np.ones(1000), memory="unified")

def large():
    return ga.to_device(np.ones(10**6))

def address_given_out():
    x = large()
    assert x.data.ptr
    return x

def exported_for_a_stream():
    return large().__dlpack__(stream=2)

def borrowed():
    return ga.from_dlpack(library.ones(1000, **on_gpu))

def kernel():
    function = ga.RawKernel('extern "C" __global__ void nothing() {}', "nothing")
    function((1,), (1,), ())
    return function

def fft_plan():
    plan = "cuda:0", False, False, True, (1009,), 1, 1, 1009, 1009
    return ga._core.prepare_fft(*plan)
"""
OWN = [
    "pinned",
    "unified",
    "large",
    "address_given_out",
    "exported_for_a_stream",
    "kernel",
    "fft_plan",
]

UNDER_A_CALLBACK = """
import cupy as library
doomed = {}()
ga.synchronize()
faulthandler.dump_traceback_later(5, exit=True)
deleted = threading.Event()
library.cuda.Stream.null.launch_host_func(lambda _: deleted.wait(), None)
del doomed
gc.collect()
deleted.set()
ga.free_cached_memory()
assert ga.memory_info()["in_use"] == ga.memory_info()["reserved"] == 0
"""

IN_A_CAPTURE = """
import torch as library
on_gpu = dict(device="cuda")
doomed, t = {}(), library.zeros(4, device="cuda")
graph = library.cuda.CUDAGraph()
with library.cuda.graph(graph):
    t += 1
    del doomed
    gc.collect()
    t += 1
graph.replay()
assert t.tolist() == [2] * 4
assert float(ga.ones(5).sum()) == 5
"""


def run(code):
    done = run_python("-c", PRELUDE + textwrap.dedent(code))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("maker", OWN)
def test_deleting_while_a_host_callback_is_queued(maker):
    pytest.importorskip("cupy")
    run(UNDER_A_CALLBACK.format(maker))


@pytest.mark.parametrize("maker", [*OWN, "borrowed"])
def test_deleting_while_pytorch_captures_a_graph(maker):
    pytest.importorskip("torch")
    run(IN_A_CAPTURE.format(maker))
