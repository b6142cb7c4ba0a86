"""The interpreter gives the bits of the compiled kernels, in every skeleton, dtype and layout."""

import warnings

import numpy as np
import pytest
from gpu_order import needs_gpu
from oracle import DTYPES, LAYOUTS, bits, counted, sample, special_values

import gpuarr as ga
from gpuarr import _core

pytestmark = needs_gpu


def upload(shape, dtype="f4", seed=0, layout="contiguous"):
    return LAYOUTS[layout](ga, ga.to_device(sample(dtype, shape, seed)))


def assert_alike(compute):
    """`compute` gives a dict of arrays."""
    found = {}
    for mode in ("interpreted", "compiled"):
        with ga.kernels(mode), counted() as counts:
            results = compute()
            ga.evaluate(*results.values())
        assert (counts["interpreted"] > 0) == (mode == "interpreted")
        assert mode == "compiled" or counts["compile_waits"] == 0
        found[mode] = {name: bits(result) for name, result in results.items()}
    assert [name for name in results if found["interpreted"][name] != found["compiled"][name]] == []


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_op_and_cast(dtype):
    values = np.concatenate([special_values(dtype)[::3], sample(dtype, 60)])
    x, y = (ga.to_device(grid.ravel()) for grid in np.meshgrid(values, values))

    def compute():
        with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
            results = {str(target): x.astype(target) for target in DTYPES}
        results["where"] = ga.where(x, x, y)
        for name, ufunc in _core.ufuncs.items():
            try:
                result = ufunc(*(x, y, x, y)[: ufunc.nin])
            except (TypeError, ValueError):
                continue
            results.update(
                {(name, i): r for i, r in enumerate(result if ufunc.nout > 1 else [result])}
            )
        return results

    assert_alike(compute)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_draws(dtype):
    def compute():
        rng, size = ga.random.default_rng(0), 70_000
        return {
            "uniform": rng.random(size, dtype),
            "normal": rng.standard_normal(size, dtype).sum(),
            "gamma": rng.standard_gamma(0.7, size, dtype),
            "beta": rng.beta(2, 3, size),
            "poisson": rng.poisson(30, size),
            "binomial": rng.binomial(100, 0.3, size),
            "integers": rng.integers(0, 77, size),
        }

    assert_alike(compute)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "f8", "c16"])
def test_maps(dtype, layout):
    x, y = upload((260, 324), dtype, layout=layout), upload((260, 324), dtype, 1)
    assert_alike(lambda: {"all": x * y + y[0] + y[:, :1], "ragged": x[1:, :99] * y[:-1, 1:100]})


SHAPES = [(7,), (50, 20), (300_001,), (1000, 68), (36, 5000), (40_000, 3), (6, 700, 12)]


def along_each_axis(x, functions):
    axes = [*range(x.ndim), *[None] * (x.ndim > 1)]
    return {(name, axis): call(x, axis) for name, call in functions.items() for axis in axes}


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8", "c8", "c16"])
def test_reductions(dtype, shape):
    x, row = upload(shape, dtype), upload(shape[-1:], dtype, 1)
    functions = {
        "mean": lambda x, axis: (x * row).mean(axis),
        "var": ga.var,
        "argmax": ga.argmax,
        "prod": lambda x, axis: (1 + x / 64).prod(axis),
        "max": ga.max,
    }
    assert_alike(lambda: along_each_axis(x, functions))


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f4"])
def test_other_reductions(dtype):
    x = upload((30, 44, 50), dtype)
    assert_alike(
        lambda: {
            "apart": x.sum((0, 2)),
            "apart, short rows": x[..., :8].sum((0, 2)),
            "variance apart": x[..., :8].var((0, 2)),
            "argmin": x[::-1].argmin(1),
            "any": (x > 1).any(2),
            "masked": x.sum(where=x[0] > 0),
            "ordered": ga.subtract.reduce(x * 1, 1, initial=1, where=x > 0),
            "nested": ga.sqrt((x[..., :4] * 1.5).sum(-1)) + x[0, 0, :6].sum(),
            "nested in a sum": ((x.reshape(-1, 3) * 1.5 - x[0, 0, :3]) ** 2).sum(1).sum(),
        }
    )


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", ["i1", "f2", "f4", "f8", "c16"])
def test_scans(dtype, shape):
    x, row = upload(shape, dtype), upload(shape[-1:], dtype, 1)
    functions = {
        "sum": lambda x, axis: (x * row).cumsum(axis),
        "prod": lambda x, axis: (1 + x / 64).cumprod(axis),
    }
    assert_alike(lambda: along_each_axis(x, functions))


@pytest.mark.parametrize("size", [100, 100_004])
@pytest.mark.parametrize("dtype", ["?", "i2", "i8", "f4", "c16"])
def test_indexing(dtype, size):
    x, at = upload(size, dtype), abs(upload(size, "i8", 1)) * 7

    def merged(ufunc):
        target = x.copy()
        ufunc.at(target, at, x)
        return target

    def compute():
        written = x.copy()
        written[ga.arange(size)[::-1]] = x
        return {
            "select": (x * x)[at > 20],
            "gather": x[at],
            "search": ga.searchsorted(ga.sort(x), x),
            "overwrite": written,
            "atomic": merged(ga.maximum),
            "fold": merged(ga.multiply),
            "segments": ga.add.reduceat(x, ga.arange(0, size, 37)),
            "ordered scan": ga.subtract.accumulate(x.reshape(4, -1) * 1, 0),
        }

    assert_alike(compute)


def test_more_values_than_shared_memory_holds():
    inputs = [upload(70_000, "c16", seed) for seed in range(15)]

    def terms():
        return [x * x for x in inputs]

    def deep():
        *rest, total = terms()
        for term in rest:
            total = term - total
        return total

    assert_alike(lambda: {"map": deep(), "sum": deep().sum(), "scan": deep().cumsum()})


def test_more_steps_than_a_parameter_holds():
    x = upload(5000, "?")

    def compute():
        total = x
        for i in range(60):
            total = (total + np.array([0.5, 1j])[i % 2].item()).astype("c8" if i % 2 else "c16")
        return {
            "long": total,
            "bools": ga.where(x[:4000], sum(x[i : i + 4000] * i for i in range(15)), 0),
        }

    assert_alike(compute)


def test_64_bit_indices():
    rows = ga.empty((3, 2**30), "u1")[:, -40_000:]
    rows[...] = upload(rows.shape, "u1")
    assert_alike(lambda: {"map": rows * 1.5, "sum": (rows / 3).sum(1), "scan": rows.cumsum(1)})


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_products_in_and_out_of_range(dtype):
    """A compiled kernel multiplies plainly where a thread's own products stay normal."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    spreads = info.maxexp * np.geomspace(1e-3, 0.3, 40)[:, None]
    host = np.exp2(rng.uniform(-1, 1, (40, 3001)) * spreads).astype(dtype)
    host[::3, 700], host[::3, 900] = info.smallest_subnormal * 5, info.max
    host[1::7, 2000], host[2::7, 2500], host[::2, ::13] = 0, np.inf, -1.5
    x = ga.to_device(host)
    assert_alike(
        lambda: {"rows": x.cumprod(1), "all": x.cumprod(), "mild": x[1:3, :1999].cumprod()}
    )
    assert_alike(lambda: {"rows": x.prod(1), "columns": x.prod(0)})
    tall, thin = ga.to_device(host.T.copy()), ga.to_device(host.reshape(4, -1).T.copy())
    assert_alike(lambda: {"wide": x.cumprod(0), "tall": tall.cumprod(0), "thin": thin.cumprod(0)})


@pytest.mark.parametrize(("dtype", "length"), [("u1", 2**16), ("i2", 256), ("u2", 300), ("?", 999)])
def test_narrow_integers_added_as_float32(dtype, length):
    x = upload((2**18 // length, length), dtype)
    stored = x.astype("f4")
    ga.evaluate(stored)
    assert_alike(lambda: {"sum": x.astype("f4").sum(1), "mean": x.mean(0, "f4")})
    with ga.kernels("compiled"):
        assert bits(x.astype("f4").mean(1)) == bits(stored.mean(1))


@pytest.mark.parametrize("largest_exponent", [1, 16, 60, 100, 127])
def test_fast_paths_of_float32(largest_exponent):
    """Each range keeps some warps on a fast path, up to its edges, and sends others off it."""
    rng, size = np.random.default_rng(0), 2**22
    exponents = rng.integers(-largest_exponent, largest_exponent, (2, size))
    fractions = rng.integers(2**23, size=(2, size))
    fractions[:, ::3] = rng.choice([0, 1, 2**22, 2**23 - 2, 2**23 - 1], fractions[:, ::3].shape)
    signs = rng.integers(2, size=(2, size))
    x, y = ga.to_device((signs << 31 | exponents + 127 << 23 | fractions).astype("u4").view("f4"))
    assert_alike(
        lambda: {
            "quotient": x / y,
            "as the divisor": 3 / (x * 1),
            "root": ga.sqrt(abs(x)),
            "logarithm": ga.log(abs(x)),
            "sine": ga.sin(x),
            "cosine": ga.cos(y),
        }
    )
