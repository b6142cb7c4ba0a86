"""RawKernel, RawModule and ElementwiseKernel. Compiling and checking arguments need no GPU."""

import io
import pickle

import numpy as np
import pytest
from gpu_order import late_fill, needs_gpu
from oracle import DTYPES, LAYOUTS, assert_same, counted, run_python, sample

import gpuarr as ga
from gpuarr._user_kernels import _compiling
from gpuarr._user_kernels._compiling import Source, compile_source, parameter_codes
from gpuarr._user_kernels._elementwise import _iteration_space
from gpuarr._user_kernels._elementwise_source import Form
from gpuarr._user_kernels._parameters import Parameter, decoded, pack_arguments

AXPY = r"""
extern "C" __global__ void axpy(float a, const float *x, float *y, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
"""
axpy = ga.RawKernel(AXPY, "axpy")
X = np.arange(12, dtype="f4")

SIZES = {
    "const float *__restrict__": 8,
    "volatile int *": 8,
    "char *": 8,
    "void *": 8,
    "Unknown *": 8,
    "float2 *": 8,
    "float4 *": 8,
    "__half *": 8,
    "const Pair *": 8,
    "bool": 1,
    "unsigned char": 1,
    "int": 4,
    "size_t": 8,
    "float": 4,
    "__half": 2,
    "double2": 16,
    "Pair": 8,
}
PAIR = np.array((1, 2.5), [("a", "i4"), ("b", "f4")])


@pytest.fixture(scope="module")
def parameters():
    code = f"""
    #include <cuda_fp16.h>
    struct Pair {{ int a; float b; }};
    struct Unknown;
    extern "C" __global__ void every({", ".join(SIZES)}) {{}}
    """
    source = Source(code, ("-DN=3", "-DP=2", "--std=c++14"), ())
    codes = parameter_codes(source, 90, ["every"])["every"]
    found = {name: decoded(code, SIZES[name]) for name, code in zip(SIZES, codes, strict=True)}
    return {**found, "unknown": Parameter(4)}


def packed(parameter, value):
    return pack_arguments("k", [parameter], [value])[0][0]


@pytest.mark.parametrize(
    ("parameter", "value", "expected"),
    [
        ("bool", True, np.True_),
        ("int", -3, np.int32(-3)),
        ("int", np.int64(3), np.int32(3)),
        ("size_t", 2**63, np.uint64(2**63)),
        ("float", 0.1, np.float32(0.1)),
        ("float", 2, np.float32(2)),
        ("float", np.array(0.1, ">f8"), np.float32(0.1)),
        ("__half", 1.5, np.float16(1.5)),
        ("double2", 1 + 2j, np.complex128(1 + 2j)),
        ("double2", (1, 2), np.complex128(1 + 2j)),
        ("Pair", PAIR, PAIR),
        ("void *", None, np.uint64(0)),
        ("unknown", np.float32(1), np.float32(1)),
    ],
)
def test_a_value_takes_its_parameter_s_type(parameters, parameter, value, expected):
    assert packed(parameters[parameter], value) == expected.tobytes()


@pytest.mark.parametrize(
    ("parameter", "dtypes"),
    [
        ("const float *__restrict__", "float32"),
        ("volatile int *", "int32 uint32"),
        ("float2 *", "float32 complex64"),
        ("__half *", "float16"),
        *((name, None) for name in ("char *", "void *", "Unknown *", "const Pair *")),
    ],
)
def test_the_dtypes_that_a_pointer_takes(parameters, parameter, dtypes):
    for dtype in map(np.dtype, DTYPES):
        x = ga.empty(16, dtype)
        if dtypes is None or dtype.name in dtypes.split():
            assert packed(parameters[parameter], x) == np.uint64(x._address).tobytes()
        else:
            with pytest.raises(TypeError, match=f"parameter 1 is a pointer to .* dtype {dtype}"):
                packed(parameters[parameter], x)


@pytest.mark.parametrize(
    ("parameter", "make", "error", "message"),
    [
        ("int", lambda x: 1.0, TypeError, "is int32, but 1.0 was given"),
        ("int", lambda x: 2**31, OverflowError, "out of its range"),
        ("unsigned char", lambda x: np.int64(-1), OverflowError, "out of its range"),
        ("float", lambda x: 1j, TypeError, "1j was given"),
        ("float", lambda x: "1", TypeError, "a str was given"),
        ("float", lambda x: x.sum(), TypeError, r"x\.item\(\)"),
        ("size_t", lambda x: x, TypeError, "an array was given"),
        ("double2", lambda x: (1, 2, 3), TypeError, "not 2 numbers"),
        ("Pair", lambda x: np.float32(1), TypeError, "struct of 8 bytes, but 4 bytes"),
        ("unknown", lambda x: 1, TypeError, "NumPy scalar"),
        ("void *", lambda x: X, ga.TransferError, "to_device"),
        ("void *", lambda x: 1.5, TypeError, "not an array"),
        ("void *", lambda x: 4096, ValueError, "not an address in GPU memory"),
        ("void *", lambda x: -1, ValueError, "not .* address"),
        ("void *", lambda x: x[::2], ValueError, "not C-contiguous"),
        ("void *", lambda x: x[::-1], ValueError, "not C-contiguous"),
        ("void *", lambda x: x.reshape(3, 4).T, ValueError, "not C-contiguous"),
        ("void *", lambda x: x.reshape(3, 4).T + 1, ValueError, "not C-contiguous"),
        ("void *", lambda x: ga.broadcast_to(x, (2, 12)), ValueError, "not C-contiguous"),
        ("void *", lambda x: ga.broadcast_to(x, 12), ValueError, "read-only"),
        ("float4 *", lambda x: x[1:], ValueError, "multiple of 16 bytes"),
    ],
)
def test_an_argument_that_does_not_fit(parameters, parameter, make, error, message):
    with pytest.raises(error, match=message):
        packed(parameters[parameter], make(ga.to_device(X)))


def test_a_compile_error_shows_the_user_s_line():
    with pytest.raises(ga.CompileError, match=r"kernel\.cu\(4\).*\n.*y\[i\] \+= b \* x\[i\]"):
        compile_source(Source(AXPY.replace("a * x", "b * x"), (), ()), 90)
    with pytest.raises(ga.CompileError, match="cuda/std/cstdint"):
        compile_source(Source("#include <stdint.h>", (), ()), 90)
    with pytest.raises(ga.CompileError, match="--nonsense"):
        compile_source(Source(AXPY, ("--nonsense",), ()), 90)
    kernel = ga.ElementwiseKernel("T x", "T y", "y = x;\ny = oops(x)")
    with pytest.raises(ga.CompileError, match=r"operation\(2\).*\n.*y = oops\(x\)"):
        compile_source(kernel._source(1, (Form(X.dtype, 1),) * 2), 90)


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """Lists NVRTC's runs. Only an empty folder on disk stands between calls and the compiler."""
    monkeypatch.setenv("GPUARR_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(_compiling, "_cached_build", _compiling._cached_build.__wrapped__)
    runs, build = [], ga._core.nvrtc_build
    monkeypatch.setattr(ga._core, "nvrtc_build", lambda *job: runs.append(job) or build(*job))
    return runs


def test_the_disk_cache_keeps_the_code_the_symbols_and_the_warnings(builds):
    code = "#include <cuda_fp16.h>\ntemplate <class T> __global__ void f(T *x) { int unused; }"
    source = Source(code, (), ("f<float>",))
    first = compile_source(source, 90), parameter_codes(source, 90, ["f<float>"])
    assert (compile_source(source, 90), parameter_codes(source, 90, ["f<float>"])) == first
    assert len(builds) == 2
    assert "unused" in first[0].log


def test_the_disk_cache_tells_sources_options_gpus_and_headers_apart(builds, monkeypatch):
    source = Source(AXPY, (), ())
    compile_source(source, 90)
    compile_source(source, 80)
    for other in ({"code": AXPY + " "}, {"options": ("-DN=1",)}, {"names": ("axpy",)}):
        compile_source(source._replace(**other), 90)
    monkeypatch.setattr(_compiling, "_header_versions", list)
    compile_source(source, 90)
    assert len(builds) == 6


@pytest.mark.parametrize(
    "code", ["#include <mine.h>", '#include "{}/mine.h"', '#define H "{}/mine.h"\n#include H']
)
def test_an_edited_header_is_read_again(code, tmp_path):
    source = Source(code.format(tmp_path), ("-I", str(tmp_path)) if "<" in code else (), ())
    for name in ("first", "second"):
        (tmp_path / "mine.h").write_text(f'extern "C" __global__ void {name}() {{}}')
        assert list(compile_source(source, 90).symbols) == [name]


def test_the_cpu_device_refuses_cuda():
    x = ga.to_device(X, "cpu")
    module = ga.RawModule(code=AXPY)
    with ga.Device("cpu"):
        for call in (
            lambda: axpy((1,), (12,), (2, x, x, 12)),
            lambda: module.get_function("axpy")((1,), (12,), (2, x, x, 12)),
            lambda: module.get_global("table"),
            lambda: ga.ElementwiseKernel("T x", "T y", "y = x")(x),
            axpy.compile,
        ):
            with pytest.raises(ga.DeviceError, match="cpu device cannot run"):
                call()
    with pytest.raises(ga.DeviceError, match="cpu device"):
        _ = x.data.ptr


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: ga.RawKernel(AXPY, "axpy", "-O3"), TypeError, "tuple of strings"),
        (lambda: ga.RawKernel(AXPY, "axpy", backend="nvcc"), ValueError, "nvrtc"),
        (lambda: ga.RawKernel(AXPY.encode(), "axpy"), TypeError, "a string"),
        (lambda: ga.RawModule(), TypeError, "either code"),
        (lambda: axpy((1,), (1,), ga.ones(4)), TypeError, "in a tuple"),
        (lambda: ga.ElementwiseKernel("float x", "T y", ""), ValueError, "not a parameter"),
        (lambda: ga.ElementwiseKernel("T i", "T y", ""), ValueError, "distinct names"),
        (lambda: ga.ElementwiseKernel("T x", "T y", "", "a b"), ValueError, "identifier"),
    ],
)
def test_bad_definitions(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize(
    ("inputs", "call", "error", "message"),
    [
        ("T a, T b", lambda k, x: k(x), TypeError, "takes 2 inputs"),
        ("T a, T b", lambda k, x: k(x, x.astype("f8")), TypeError, "`T b` is float32 here"),
        ("T a, int32 b", lambda k, x: k(x, x), TypeError, "`int32 b` is int32 here"),
        ("T a, T b", lambda k, x: k(x, x[:5]), ValueError, "broadcast"),
        ("T a, T b", lambda k, x: k(x, X), ga.TransferError, "to_device"),
        ("T a", lambda k, x: k(x, x[:1]), ValueError, r"output y has shape \(1,\)"),
        ("T a", lambda k, x: k(x, X), TypeError, "host|NumPy"),
        ("T a", lambda k, x: k(x, ga.broadcast_to(x, 12)), ValueError, "read-only"),
        ("T a", lambda k, x: k(x, size=3), ValueError, "size="),
        ("raw T a", lambda k, x: k(x), ValueError, "needs size="),
        ("U a", lambda k, x: k(x), TypeError, "what T is"),
    ],
)
def test_bad_elementwise_calls(inputs, call, error, message):
    with pytest.raises(error, match=message):
        call(ga.ElementwiseKernel(inputs, "T y", "y = a"), ga.to_device(X))


@pytest.mark.parametrize("dtype", ["f2", "c8", "u1"])
def test_elementwise_source_compiles(dtype):
    kernel = ga.ElementwiseKernel("T x, raw T r, T s", "T y", "y = 2 * x + r[i] * s; y += x")
    dtype = np.dtype(dtype)
    forms = (Form(dtype, 2), Form(dtype, 3), Form(dtype), Form(dtype, 2, True))
    assert list(compile_source(kernel._source(2, forms), 90).symbols) == ["elementwise_kernel"]


@pytest.mark.parametrize(
    ("shape", "layouts", "merges", "expected"),
    [
        ((3, 1, 4), [((3, 1, 4), (32, 7, 8))], True, ((12,), [(8,)])),
        ((3, 1, 4), [((3, 1, 4), (32, 7, 8))], False, ((3, 1, 4), [(32, 0, 8)])),
        ((2, 3, 4), [((3, 4), (-32, -8))], True, ((2, 12), [(0, -8)])),
        ((3, 4), [((3, 4), (32, 8)), ((3, 4), (8, 24))], True, ((3, 4), [(32, 8), (8, 24)])),
        ((2**40,), [], True, ((2**40,), [])),
    ],
)
def test_an_elementwise_kernel_keeps_c_order_as_it_merges_axes(shape, layouts, merges, expected):
    assert _iteration_space(shape, layouts, merges) == expected


@needs_gpu
class TestRawKernel:
    def test_pending_operands_are_evaluated_and_pending_readers_kept(self):
        y = ga.to_device(X)
        before = y * 10
        with counted() as counts:
            axpy((1,), (32,), (2, ga.arange(12, dtype="f4") + 1, y, 12))
        assert (counts["uploads"], counts["downloads"]) == (0, 0)
        assert_same([before, y], [X * 10, X + 2 * (X + 1)])
        assert (y + 1)._pending

    def test_views_addresses_and_streams(self):
        x, y = ga.to_device(X), ga.zeros(12, "f4")
        axpy((1,), (32,), (1, x[4:], y[8:], 4), stream=ga.Stream())
        axpy(1, 32, [1, x.data.ptr + 4, y.data, 2])
        axpy((0,), (32,), (1, x[:0], y[:0], 0))
        assert y.tolist() == [1, 2, 0, 0, 0, 0, 0, 0, 4, 5, 6, 7]

    @pytest.mark.parametrize(
        ("grid", "block", "options", "error", "message"),
        [
            ((1,), (64, 32), {}, ValueError, "1 to 1024 threads"),
            ((1,), (0,), {}, ValueError, "1 to 1024 threads"),
            ((1, 65536), (1,), {}, ValueError, "grid"),
            ((-1,), (1,), {}, ValueError, "grid"),
            ((1, 1, 1, 1), (1,), {}, ValueError, "grid"),
            ((1.0,), (1,), {}, TypeError, "grid"),
            ((1,), (1,), {"shared_mem": 1 << 20}, ValueError, "shared_mem"),
            ((1,), (1,), {"stream": ga.Stream("cpu")}, ValueError, "stream is on cpu"),
        ],
    )
    def test_bad_launches(self, grid, block, options, error, message):
        x = ga.to_device(X)
        with pytest.raises(error, match=message):
            axpy(grid, block, (1, x, x, 12), **options)
        assert_same(x, X)

    def test_bad_arguments_and_names(self):
        x = ga.to_device(X)
        with pytest.raises(TypeError, match=r"takes 4 arguments \(float32; a pointer to float32"):
            axpy((1,), (1,), (x, x, 12))
        with pytest.raises(TypeError, match=r"parameter 3 .* dtype float64"):
            axpy((1,), (1,), (1, x, ga.zeros(12), 12))
        with pytest.raises(ValueError, match="no kernel named 'saxpy', only axpy"):
            ga.RawKernel(AXPY, "saxpy").compile()
        with pytest.raises(ValueError, match='extern "C"'):
            ga.RawKernel(AXPY.replace('extern "C"', ""), "axpy").compile()

    def test_templates_structs_globals_and_warnings(self):
        code = r"""
        struct Pair { int a; float b; };
        __constant__ float table[4];
        __device__ int calls;
        template <class T> __global__ void scale(T *x, Pair pair, T by) {
            int unused;
            x[threadIdx.x] = table[threadIdx.x] * by + pair.a + pair.b;
            atomicAdd(&calls, 1);
        }
        """
        module = ga.RawModule(code=code, name_expressions=["scale<float>", "scale<double>"])
        module.compile(log := io.StringIO())
        assert "unused" in log.getvalue()
        module.get_global("table", "f4")[...] = X[:4]
        for name, dtype in (("scale<float>", "f4"), ("scale<double>", "f8")):
            x = ga.empty(4, dtype)
            module.get_function(name)((1,), (4,), (x, PAIR, 2), stream=ga.Stream())
            assert_same(x, (X[:4] * 2 + 3.5).astype(dtype))
        with pytest.raises(ValueError, match="variable named 'other'"):
            module.get_global("other")
        calls = module.get_global("calls", "i4")
        del module
        assert calls.tolist() == [8]

    def test_a_cubin_or_a_namespace_leaves_the_check_of_sizes(self, tmp_path):
        architecture = ga._core.describe_gpu(None)["architecture"]
        (tmp_path / "k.cubin").write_bytes(compile_source(Source(AXPY, (), ()), architecture).cubin)
        for module in (
            ga.RawModule(path=tmp_path / "k.cubin"),
            ga.RawModule(code=f"namespace inner {{ {AXPY} }}"),
        ):
            kernel, y = module.get_function("axpy"), ga.to_device(X)
            kernel((1,), (12,), (np.float32(2), y.copy(), y, np.int32(12)))
            assert_same(y, X * 3)
            with pytest.raises(TypeError, match="4 bytes, but 8 bytes"):
                kernel((1,), (12,), (np.float64(2), y, y, np.int32(12)))

    def test_much_shared_memory_and_a_cooperative_launch(self):
        code = r"""
        #include <cooperative_groups.h>
        extern "C" __global__ void swap(int *x) {
            extern __shared__ int held[];
            held[13000] = x[1 - blockIdx.x];
            cooperative_groups::this_grid().sync();
            x[blockIdx.x] = held[13000];
        }
        """
        kernel = ga.RawKernel(code, "swap", enable_cooperative_groups=True)
        kernel.max_dynamic_shared_size_bytes = 60000
        x = ga.to_device(np.array([1, 2], "i4"))
        kernel((2,), (1,), (x,), shared_mem=60000)
        assert x.tolist() == [2, 1]
        assert kernel.attributes["max_dynamic_shared_size_bytes"] == 60000
        assert kernel.attributes["max_threads_per_block"] == kernel.max_threads_per_block

    def test_a_table_of_addresses_is_in_order_with_other_streams(self):
        code = 'extern "C" __global__ void first(float **rows, float *y) { *y = *rows[0]; }'
        kernel, x, y = ga.RawKernel(code, "first"), ga.empty(4, "f4"), ga.empty(1, "f4")
        rows = ga.to_device(np.array([x._address], "u8"))
        for value in (1, 2):
            with ga.Stream():
                late_fill(x, value)
            kernel((1,), (1,), (rows, y), stream=ga.Stream())
            assert y.tolist() == [value]

    def test_pickles_and_profiles(self):
        axpy.compile()
        kernel, y = pickle.loads(pickle.dumps(axpy)), ga.to_device(X)
        with ga.profile() as profile:
            kernel((1,), (12,), (1, y, y, 12))
        assert [(record.kind, record.name) for record in profile.records] == [("kernel", "axpy")]
        assert_same(y, X * 2)

    def test_a_wild_write_is_an_error_and_no_crash(self):
        code = """if True:
            import gpuarr as ga
            wild = ga.RawKernel('extern "C" __global__ void k(int *p) { *p = 1; }', "k")
            x = ga.ones(4)
            wild((1,), (1,), (None,))
            for _ in range(2):
                try:
                    float(x.sum())
                except ga.DeviceError as error:
                    print(error)
        """
        done = run_python("-c", code)
        assert (done.returncode, done.stderr) == (0, "")
        assert done.stdout.count("restart the process") == 2


@needs_gpu
class TestElementwiseKernel:
    difference = ga.ElementwiseKernel("T x, T y", "T z", "z = x - y", "difference")

    @pytest.mark.parametrize("dtype", [d for d in DTYPES if d != np.dtype(bool)], ids=str)
    def test_every_dtype(self, dtype):
        a, b = sample(dtype, (3, 1)), sample(dtype, 5, seed=1)
        assert_same(self.difference(ga.to_device(a), ga.to_device(b)), a - b)

    @pytest.mark.parametrize("layout", LAYOUTS)
    def test_every_layout(self, layout):
        host = sample("f8", (3, 4))
        x, out = (LAYOUTS[layout](ga, ga.to_device(host)) for _ in range(2))
        assert_same(self.difference(x, 1), host - 1)
        assert self.difference(x, 2, out) is out
        np.testing.assert_array_equal(out.to_host(), host - 2)

    @pytest.mark.parametrize("shape", [(), (0,), (1, 1), (2, 0, 3), (100_001,)])
    def test_odd_shapes(self, shape):
        host = sample("f4", shape)
        assert_same(self.difference(ga.to_device(host), 1.5), np.asarray(host - np.float32(1.5)))

    def test_numbers(self):
        assert self.difference(5, 2.5).tolist() == 2.5
        with pytest.raises(TypeError, match=r"y is int64, but 0\.5 was given"):
            self.difference(ga.arange(3), 0.5)

    def test_an_input_that_overlaps_the_output_is_read_first(self):
        host = np.arange(1 << 20, dtype="f4")
        x = ga.to_device(host)
        before = x + 0
        self.difference(x[::-1], x, x)
        assert_same([x, before], [host[::-1] - host, host])

    def test_raw_arrays_several_outputs_and_more_code(self):
        kernel = ga.ElementwiseKernel(
            "T x, raw T r",
            "T y, int64 place, bool odd",
            "y = twice(x) + r[_ind.size() - 1 - i] + offset; place = i; odd = i % 2",
            preamble="__device__ T twice(T x) { return 2 * x; }",
            loop_prep="const T offset = r.shape()[0] * SCALE",
            options=("-DSCALE=10",),
        )
        x, place = ga.to_device(X), np.arange(12)
        expected = 2 * X + X.reshape(3, 4).T.ravel()[::-1] + 40
        assert_same(kernel(x, x.reshape(3, 4).T), [expected, place, place % 2 == 1])

    def test_size_and_a_raw_output(self):
        count = ga.ElementwiseKernel("", "raw int32 bins", "atomicAdd(&bins[i % 3], 1)")
        assert count(ga.zeros(3, "i4"), size=1000, stream=ga.Stream()).tolist() == [334, 333, 333]

    def test_the_index_along_each_axis(self):
        operation = "y += 10 * _ind.get()[0] + _ind.get()[1]"
        kernel = ga.ElementwiseKernel("", "int64 y", operation, reduce_dims=False)
        assert kernel(ga.ones((2, 3), "i8")).tolist() == [[1, 2, 3], [11, 12, 13]]

    def test_sizes_and_values_compile_nothing_new(self):
        arrays = [ga.to_device(X)[:n] for n in (5, 7, 12)]
        self.difference(arrays[0], 0)
        with counted() as counts:
            for k, x in enumerate(arrays):
                self.difference(x, k)
        assert (counts["compiles"], counts["launches"]) == (0, 3)
