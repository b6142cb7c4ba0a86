"""Kernels as programs for CuPy write them."""

import numpy as np
import pytest
from cupy_layer import with_layer
from gpu_order import needs_gpu
from numpy.testing import assert_allclose, assert_array_equal
from oracle import sample

from gpuarr._user_kernels._compiling import compile_source
from gpuarr._user_kernels._elementwise_source import Form

FOR_NVCC = """
#include <stdint.h>
#include <stdio.h>
#include "math.h"
#include <cfloat>
#include <limits.h>
__constant__ float step[1];
extern "C" __global__ void count(float *x) {
    x[threadIdx.x] = uint8_t(threadIdx.x) * step[0] + (FLT_MAX < INFINITY && M_PI < INT_MAX);
}
"""
ATOMICS = (
    "float64 x",
    "raw int total, raw float16 half, raw float32 low, raw double high",
    """
    atomicAdd(&total[0], -int32_t(x)); atomicAdd(&half[0], 1);
    atomicMin(&low[0], x); atomicMax(&high[0], x * M_PI);
    """,
)


@with_layer
def test_what_cupy_supplies_compiles(cp, cupyx):
    assert compile_source(cp.RawModule(code=FOR_NVCC, options=("-O3",))._source, 90).log == ""
    forms = tuple(Form(np.dtype(code), 1, True) for code in ("f8", "i8", "f2", "f4", "f8"))
    own = """
    typedef int int32_t;
    const double M_PI = 3;
    __device__ float atomicMin(float *place, float value) { return *place = value; }
    """
    for preamble in ("", own):
        kernel = cp.ElementwiseKernel(*ATOMICS, preamble=preamble)
        assert compile_source(kernel._source(1, forms), 90).log == ""


@needs_gpu
@with_layer
def test_atomics(cp, cupyx):
    outputs = [cp.zeros(1, code) for code in ("i8", "f2", "f4", "f8")]
    cp.ElementwiseKernel(*ATOMICS)(cp.arange(-100.0, 900.0), *outputs)
    assert [x.item() for x in outputs] == [-399500, 1000, -100, 899 * np.pi]


@needs_gpu
@with_layer
def test_a_module_for_nvcc_on_an_array_in_fortran_order(cp, cupyx):
    module = cp.RawModule(code=FOR_NVCC, options=("-O3",), backend="nvcc")
    cp.ndarray(1, cp.float32, module.get_global("step"))[...] = 2
    count, x = module.get_function("count"), cp.zeros((2, 3), "f4", "F")
    count((1,), (6,), (x,))
    assert x.tolist() == [[1, 5, 9], [3, 7, 11]] and count.num_regs > 0 and count.code == FOR_NVCC
    with pytest.raises(ValueError, match="contiguous"):
        count((1,), (3,), (x[0],))


@needs_gpu
@with_layer
def test_reduction_kernel(cp, cupyx):
    norm = cp.ReductionKernel("T x, T c", "T y", "(x - c) * (x - c)", "a + b", "y = sqrt(a)", "0")
    host = sample("f8", (3, 70, 900))
    x = cp.asarray(host)
    for axis in (None, 0, -1, (0, 2)):
        want = np.sqrt(np.sum((host - 2) ** 2, axis, keepdims=True))
        assert_allclose(norm(x, 2, axis=axis, keepdims=True).get(), want, strict=True)
    out = cp.ones(3)
    assert norm(x[:, :0], x[0, 0], out=out, axis=(1, 2)) is out and not out.any()
    with pytest.raises(ValueError, match=r"shape \(\)"):
        norm(x, 2, out=out)

    pair = "struct Best { double value; long long at; __device__ Best(double v, long long j = 0)"
    largest = cp.ReductionKernel(
        "float64 x",
        "int64 at, float64 share",
        "Best(x, _J)",
        "a.value >= b.value ? a : b",
        "at = a.at; share = a.value * _out_ind.size() / _in_ind.size()",
        "-1e300",
        reduce_type="Best",
        preamble=pair + " : value(v), at(j) {} };",
    )
    at, share = largest(x, axis=2)
    assert_array_equal(host.max(2), np.take_along_axis(host, at.get()[..., None], 2)[..., 0])
    assert_allclose(share.get(), host.max(2) / 900)


@needs_gpu
@with_layer
def test_raw_kernels_take_cupys_options(cp, cupyx):
    code = 'extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }'
    x = cp.ones(4, cp.float32)
    cp.RawKernel(code, "twice", backend="nvcc", jitify=True)((1,), (4,), (x,))
    cp.RawModule(code=code, jitify=False).get_function("twice")((1,), (4,), (x,))
    assert_array_equal(x.get(), [4, 4, 4, 4])


@needs_gpu
@with_layer
def test_a_pointer_to_floats_takes_complex_numbers_of_that_precision(cp, cupyx):
    code = 'extern "C" __global__ void conjugate(float *z) { z[2 * threadIdx.x + 1] *= -1; }'
    conjugate, z = cp.RawKernel(code, "conjugate"), cp.array([1 + 2j, 3j], cp.complex64)
    conjugate((1,), (2,), (z,))
    assert z.tolist() == [1 - 2j, -3j]
    with pytest.raises(TypeError, match="complex128"):
        conjugate((1,), (2,), (z.astype(complex),))
