"""One test body runs on NumPy and on gpuarr; values, dtypes, shapes and exceptions must agree."""

import contextlib
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np

import gpuarr as ga
from gpuarr import _core

INTEGERS = [np.dtype(f"{kind}{size}") for size in (1, 2, 4, 8) for kind in "iu"]
FLOATS = [np.dtype(name) for name in ("f2", "f4", "f8")]
COMPLEXES = [np.dtype("c8"), np.dtype("c16")]
DTYPES = [np.dtype(bool), *INTEGERS, *FLOATS, *COMPLEXES]

# On a GPU, work on fewer elements takes one plain kernel; more take the tuned ones.
TUNED_SIZE = 1 << 14


def sample(dtype, shape, seed=0):
    """Seeded values: small integers, or standard normals."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "biu":
        low, high = {"b": (0, 2), "i": (-9, 10), "u": (0, 10)}[dtype.kind]
        return np.asarray(rng.integers(low, high, shape)).astype(dtype)
    values = rng.standard_normal(shape)
    return np.asarray(
        values + 1j * rng.standard_normal(shape) if dtype.kind == "c" else values
    ).astype(dtype)


def special_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = {
            0,
            1,
            2,
            3,
            7,
            12,
            info.bits - 1,
            info.bits,
            100,
            info.max - 1,
            info.max,
            info.min,
            info.min + 1,
        }
        return np.array(sorted(values | ({-1, -2, -7} if info.min else set())), dtype)
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, 0.5, 1, 2.5, info.max, np.inf]
    if dtype.kind == "f":
        sizes += [info.smallest_normal, 0.1, 1.5, 2, 3, 100]
    reals = np.array([*sizes, *(-float(size) for size in sizes), np.nan], info.dtype)
    if dtype.kind == "f":
        return reals
    return np.stack(np.meshgrid(reals, reals), axis=-1).view(dtype).ravel()


def unaligned(xp, x):
    """The same values, one byte past an aligned address."""
    room = xp.zeros(x.nbytes + 1, "u1")[1:].view(x.dtype).reshape(x.shape)
    room[...] = x
    return room


def every_other(xp, x):
    room = xp.zeros((*x.shape, 2), x.dtype)[..., 1]
    room[...] = x
    return room


def offset(xp, x):
    room = xp.zeros(x.size + 1, x.dtype)[1:].reshape(x.shape)
    room[...] = x
    return room


def reversed_(xp, x):
    backward = (slice(None, None, -1),) * x.ndim + (...,)
    return x[backward].copy()[backward]


# Each gives the values of x in another layout.
LAYOUTS = {
    "contiguous": lambda xp, x: x,
    "transposed": lambda xp, x: x.T.copy().T,
    "reversed": reversed_,
    "strided": every_other,
    "offset": offset,
    "unaligned": unaligned,
}


def tolerance(dtype, ulps):
    return ulps * float(np.finfo(dtype).eps) if np.dtype(dtype).kind in "fc" else 0


def assert_same(got, want, *, ulps=0, scale=0, signed_zeros=False):
    """Exact by default. Otherwise |got - want| <= ulps * eps * (|want| + scale)."""
    if isinstance(want, tuple | list):
        assert isinstance(got, tuple | list)
        assert len(got) == len(want)
        for ours, theirs in zip(got, want, strict=True):
            assert_same(ours, theirs, ulps=ulps, scale=scale, signed_zeros=signed_zeros)
        return
    if not isinstance(want, np.ndarray | np.generic):
        assert type(got) is type(want)
        assert got == want or (got != got and want != want)
        return
    assert isinstance(got, ga.ndarray), f"a {type(got).__name__} came back"
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    got, want = got.to_host(), np.asarray(want)
    if ulps and want.dtype.kind in "fc":
        relative = tolerance(want.dtype, ulps)
        absolute = relative * (scale + float(np.finfo(want.dtype).smallest_normal))
        got, want = (x.astype(np.result_type(x.dtype, "f8")) for x in (got, want))
        if want.dtype.kind == "c":
            # An infinite part must be the same. NumPy would allow the other part no rounding.
            for ours, theirs in ((got.real, want.real), (got.imag, want.imag)):
                same = np.isinf(theirs) & (ours == theirs) & ~np.isnan(want)
                ours[same] = theirs[same] = 0
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(got, want, relative, absolute)
    else:
        np.testing.assert_array_equal(got, want)
    if signed_zeros and want.dtype.kind == "f":
        np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


def bits(result):
    """A NaN's sign and payload are no part of its value."""
    host = np.ascontiguousarray(result.to_host())
    if host.dtype.kind not in "fc":
        return host.tobytes()
    parts = host.view(host.real.dtype)
    return np.where(np.isnan(parts), np.nan, parts).tobytes()


def agree(body, *arrays, **closeness):
    """Runs body(xp, *arrays) on both, and compares results and what is left in the arrays.

    Where NumPy raises, gpuarr must raise the same kind of error. Gives gpuarr's result.
    """
    theirs, ours = [x.copy("K") for x in arrays], [ga.to_device(x) for x in arrays]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", np.exceptions.ComplexWarning)
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                want = body(np, *theirs)
        except (TypeError, ValueError, IndexError, ArithmeticError) as error:
            kind = next(kind for kind in type(error).__mro__ if "._" not in kind.__module__)
            try:
                body(ga, *ours)
            except kind:
                return None
            raise AssertionError(f"NumPy raised {error!r}, and gpuarr did not") from None
        got = body(ga, *ours)
    assert_same(got, want, **closeness)
    assert_same(ours, theirs, **closeness)
    return got


@contextlib.contextmanager
def counted():
    """Fills a dict with the block's counters; `peak_bytes` is the rise above the start."""
    counts = {}
    ga.reset_counters()
    start = ga.counters()["bytes_in_use"]
    yield counts
    counts.update(ga.counters())
    counts["peak_bytes"] -= start


@contextlib.contextmanager
def collected(collect=_core.collect_kernel_sources):
    """Fills a list with the source of each launch's GPU kernel, or its plan, on any device."""
    found = []
    collect(found)
    try:
        yield found
    finally:
        collect(None)


@contextlib.contextmanager
def compiled_for_gpu(architecture=90):
    """Compiles the GPU kernel of each launch in the block with NVRTC, on any device."""
    with collected() as sources:
        yield sources
    assert sources
    for source in dict.fromkeys(sources):
        assert _core.nvrtc_compile(source, architecture).startswith(b"\x7fELF")


def run_python(*arguments, **environment):
    """A child interpreter that imports the same gpuarr. A value of None unsets a variable."""
    paths = filter(None, [str(Path(ga.__file__).parent.parent), os.environ.get("PYTHONPATH")])
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(paths), **environment}
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env={name: str(value) for name, value in variables.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
