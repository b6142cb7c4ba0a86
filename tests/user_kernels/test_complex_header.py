"""<cupy/complex.cuh>, the complex numbers of users' kernels."""

import numpy as np
import pytest
from gpu_order import needs_gpu
from numpy.testing import assert_allclose

import gpuarr as ga
from gpuarr._user_kernels._compiling import Source, compile_source, parameter_codes
from gpuarr._user_kernels._elementwise_source import Form

SAME_NAMES = "real imag abs conj sqrt exp expm1 log log2 log10 log1p sin cos tan sinh cosh tanh"
# Each is C++, then Python, in the complex numbers a and b.
FORMULAS = {
    **{f"{name}(a)": f"np.{name}(a)" for name in [*SAME_NAMES.split(), "isnan", "isfinite"]},
    **{f"a{name}(a)": f"np.arc{name}(a)" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{
        same: same
        for op in ("+", "-", "*", "/", "==", "!=", "<", ">=")
        for same in (f"a {op} b", f"2 {op} b", f"a {op} 0.5")
    },
    "-a + +b": "b - a",
    "a * complex<double>(0, 1) + complex<float>(2)": "a * 1j + 2",
    "a * float16(2.f) + true": "a * 2 + 1",
    "((T(a) += 1) *= b) /= 2.0": "(a + 1) * b / 2",
    "pow(a, 2) + pow(a, b) + pow(2.0, b)": "a**2 + a**b + 2**b",
    "max(a, b) - min(a, b)": "np.maximum(a, b) - np.minimum(a, b)",
    "polar(norm(a), arg(b))": "abs(a) ** 2 * b / abs(b)",
    "thrust::conj(thrust::complex<double>(proj(a)))": "a.conj()",
    "T(reinterpret_cast<const T::value_type *>(&a)[1], b.real())": "a.imag + 1j * b.real",
    "T()": "0 * a",
}
every_formula = ga.ElementwiseKernel(
    "T a, T b",
    "raw T out",
    "".join(f"out[{k} * _ind.size() + i] = {code};\n" for k, code in enumerate(FORMULAS)),
)


def test_every_formula_compiles_without_a_warning():
    forms = (Form(np.dtype("c8"), 1, True),) * 3
    assert compile_source(every_formula._source(1, forms), 90).log == ""


@needs_gpu
@pytest.mark.parametrize(("dtype", "rtol"), [("c8", 1e-5), ("c16", 1e-13)])
def test_every_formula_has_numpys_value(dtype, rtol):
    a, b = np.array([[1 + 2j, -0.5 + 0.25j, 0.75 - 1j], [0.5 - 1j, 2 + 0.5j, 0.75 - 1j]], dtype)
    out = ga.empty((len(FORMULAS), 3), dtype)
    every_formula(ga.to_device(a), ga.to_device(b), out)
    for found, formula in zip(out.to_host(), FORMULAS.values(), strict=True):
        assert_allclose(found, eval(formula), rtol=rtol, err_msg=formula)


@pytest.mark.parametrize("options", [(), ("-std=c++11",), ("--std=c++14",), ("-std=c++20",)])
def test_a_raw_kernel_takes_complex_arrays_and_keeps_its_own_names(options):
    code = """
    #include <cupy/complex.cuh>
    __constant__ float ga, pi;
    extern "C" __global__ void spin(complex<float> *z, complex<double> by) {
        __shared__ complex<float> tile[32];
        tile[threadIdx.x] = z[threadIdx.x] * by * ga * pi;
        __syncthreads();
        z[threadIdx.x] = exp(tile[31 - threadIdx.x]) * sqrt(2.f);
    }
    """
    source = Source(code, options, ())
    assert "spin" in compile_source(source, 90).symbols
    assert [chr(code & 255) for code in parameter_codes(source, 90, ["spin"])["spin"]] == ["c", "c"]
