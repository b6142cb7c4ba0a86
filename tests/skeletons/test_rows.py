"""The rows skeleton's own way to store gives the bits of separate launches."""

import pytest
from gpu_order import needs_gpu
from oracle import bits, collected, compiled_for_gpu, sample

import gpuarr as ga


def normalised(x):
    return (x - x.mean(-1, keepdims=True)) / x.max(-1, keepdims=True)


def assert_as_unfused(body, x):
    with ga.kernels("compiled"), collected() as sources:
        fused = bits(body(x))
    assert any("skeletons/rows.cuh" in source for source in sources)
    with ga.fusion(False), ga.kernels("interpreted"):
        assert fused == bits(body(x))


def test_rows_that_are_no_vectors_are_stored_whole():
    source = ga.explain(normalised(ga.empty((3001, 50), "f4")), source=True)
    assert "GA_ABUTTING" in source
    with compiled_for_gpu():
        ga.evaluate(normalised(ga.ones((3001, 50), "f4").copy()))


@needs_gpu
@pytest.mark.parametrize("length", [17, 35, 50, 127, 250])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_short_rows_of_any_length(dtype, length):
    assert_as_unfused(normalised, ga.to_device(sample(dtype, (3001, length))))


@needs_gpu
@pytest.mark.parametrize("dtype", ["?", "f2"])
def test_narrow_results_and_a_store_in_place(dtype):
    def body(x):
        x = x.copy()
        ga.evaluate(x)
        x -= x.max(1, keepdims=True)
        return (x - x.min(1, keepdims=True)).astype(dtype)

    assert_as_unfused(body, ga.to_device(sample("f4", (3001, 51))))
