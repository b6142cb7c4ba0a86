"""Launching kernels that nvcc built. The one for small linear systems stands for them all."""

import numpy as np
import pytest
from oracle import assert_same, counted, unaligned

import gpuarr as ga
from gpuarr import _core

on_gpu = pytest.mark.skipif(_core.gpu_limits(ga.empty(0)) is None, reason="needs a GPU")


def divide(x, b, a, kernel="small_solve_4_f64", module="linalg/small_solve", sizes=None):
    """x[:] = b / a, as systems of one unknown."""
    info = ga.empty(len(x), "i4")
    # The kernel's outputs come last, so all of its arrays count as written.
    _core.launch_prebuilt(
        module, kernel, 1, 128, (None, None, a, b, x, info), sizes or (len(x), 1, 1)
    )


def test_arrays_of_the_cpu_device_are_refused():
    x = ga.ones(3, device="cpu")
    assert _core.gpu_limits(x) is None
    with pytest.raises(ValueError, match="on one GPU"):
        divide(x, x, x)


@on_gpu
def test_pending_inputs_are_evaluated_and_pending_readers_keep_their_values():
    x = ga.to_device(np.full(3, 7.0))
    before = x + 1
    divide(x, ga.arange(3.0) * 4, ga.full(3, 2.0))
    assert_same((x, before), (np.arange(3.0) * 2, np.full(3, 8.0)))
    with counted() as counts:
        ga.evaluate((x + 1) * 2)
    assert counts["launches"] == 1


@on_gpu
def test_a_launch_is_counted_and_profiled_and_compiles_nothing():
    x, a = ga.empty(3), ga.to_device(np.ones(3))
    # A profile first launches all pending work, which may be an earlier test's.
    ga.synchronize()
    with counted() as counts, ga.profile() as profile:
        divide(x, a, a)
    assert (counts["launches"], counts["compiles"]) == (1, 0)
    assert "small_solve_4_f64" in str(profile)


@on_gpu
def test_streams_stay_in_order():
    x, first, second = ga.empty(3), ga.Stream(), ga.Stream()
    with first:
        total = ga.ones((3, 1 << 24)).cumsum(axis=1)[:, -1].copy()
        ga.evaluate(total)
    with second:
        divide(x, total, ga.full(3, 2.0))
    assert_same(x, np.full(3, 2.0**23))


@on_gpu
@pytest.mark.parametrize(
    ("error", "match", "mistake"),
    [
        (ValueError, "no module", {"module": "linalg/absent"}),
        (ValueError, "no kernel", {"kernel": "absent"}),
        (TypeError, "takes 9 arguments", {"sizes": (3, 1)}),
        (ValueError, "too large", {"sizes": (1 << 32, 1, 1)}),
        (TypeError, "has 4 bytes", {"sizes": (None, 1, 1)}),
        (TypeError, "has 4 bytes", {"sizes": (b"abc", 1, 1)}),
    ],
)
def test_mistakes_are_errors(error, match, mistake):
    with pytest.raises(error, match=match):
        divide(ga.empty(3), ga.ones(3), ga.ones(3), **mistake)


@on_gpu
def test_unaligned_arrays_are_refused():
    with pytest.raises(ValueError, match="aligned"):
        divide(ga.empty(3), unaligned(ga, ga.ones(3)), ga.ones(3))


def test_a_function_stands_in_for_a_kernel_on_the_cpu_device():
    def double(out, x, factor):
        assert not x.flags.writeable
        out[...] = factor * x

    out = ga.ones(3, device="cpu")
    earlier = out + 1
    _core.call_on_cpu(double, (out,), (ga.arange(3.0, device="cpu"), 2))
    assert (out.tolist(), earlier.tolist()) == ([0, 2, 4], [2, 2, 2])
