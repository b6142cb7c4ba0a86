"""The kernel and the grid that a GPU of 132 multiprocessors takes for a layout. Needs no GPU."""

import numpy as np
import pytest
from gpu_order import needs_gpu
from oracle import LAYOUTS, collected

import gpuarr as ga
from gpuarr import _core

THREADS = 256


def stored(*shape, dtype="f4"):
    return ga.to_device(np.ones(shape, dtype))


def plan_of(compute):
    with collected(_core.collect_kernel_plans) as plans:
        ga.evaluate(compute())
    return plans[-1]


M, WIDE, THIN = stored(1024, 1024), stored(4, 2**18), stored(2**18, 4)
# (work, what its plan has)
PLANS = {
    "a small map takes an element a thread": (lambda: M[0] + 1, {"width": 1, "grid": (4, 1)}),
    "a large map takes vectors": (lambda: M + 1, {"width": 4, "unroll": 2, "grid": (512, 1)}),
    "bytes take wider ones": (lambda: M.view("u1") + 1, {"width": 16, "step": 1}),
    "misaligned rows go across a warp": (lambda: M[:, 1:] + 1, {"width": 4, "step": 32}),
    "a thread searches five rows alone": (
        lambda: M[:1000].reshape(5, -1).argmax(0),
        {"unroll": 6, "block": (1, THREADS, 1, 1)},
    ),
    "a stencil takes bands of rows": (lambda: M[1:, 1:] - M[:-1, :-1], {"grid": (128 * 8, 1)}),
    "stacked columns are stored together": (
        lambda: ga.stack([ga.sin(M), M * 2, M, -M, M + 1], -1),
        {"width": 2, "step": 1},
    ),
    "short rows of columns go whole": (
        lambda: THIN[:, :1] * M[0, :3],
        {"width": 3, "unroll": 2, "grid": (512, 1)},
    ),
    "but not those of draws": (
        lambda: ga.random.default_rng(0).random((2**18, 3), "f4") * THIN[:, :1],
        {"width": 4},
    ),
    "a transpose goes by tiles": (lambda: M + M.T, {"kind": "tile", "grid": (256, 1)}),
    "a small sum takes one block": (lambda: M[0].sum(), {"kind": "reduce", "grid": (1, 1)}),
    "blocks share a large sum": (lambda: M.sum(), {"grid": (1, 128), "block": (32, 1, 8, 1)}),
    "rows lie along a warp": (lambda: M.sum(1), {"grid": (256, 1), "block": (32, 1, 2, 4)}),
    "columns lie across a warp": (lambda: M.sum(0), {"block": (1, 32, 8, 1)}),
    "few values need no lanes": (lambda: WIDE.argmax(0), {"block": (1, THREADS, 1, 1)}),
    "a short sum is a map": (lambda: THIN.sum(1), {"kind": "map"}),
    "rows are scanned as one": (lambda: M.cumsum(1), {"kind": "scan", "grid": (128, 1)}),
    "columns are scanned apart": (lambda: WIDE.cumsum(0), {"kind": "scan_columns"}),
    "a mask selects": (lambda: M[M > 0], {"kind": "select", "grid": (128, 1)}),
}


@pytest.mark.parametrize("name", PLANS)
def test_plan(name):
    compute, wanted = PLANS[name]
    plan = plan_of(compute)
    assert {key: plan[key] for key in wanted} == wanted


def test_few_long_columns_are_cut_in_segments():
    plan = plan_of(lambda: THIN.cumsum(0))
    assert plan["grid"][1] == -(-len(THIN) // plan["segment"]) > 1


@needs_gpu
def test_a_product_with_a_vector_reads_its_matrix_as_it_lies():
    rows, columns = plan_of(lambda: M @ M[0]), plan_of(lambda: M[0] @ M)
    assert rows["block"] != columns["block"]
    assert plan_of(lambda: M[0] @ M.T)["block"] == rows["block"]
    assert plan_of(lambda: M.T @ M[0])["block"] == columns["block"]


def test_only_a_far_reach_takes_64_bit_indices():
    rows = ga.empty((3, 2**30), "u1")[:, :99]
    assert [plan_of(lambda x=x: x + 1)["index_bits"] for x in (rows[:2], rows)] == [32, 64]


def test_a_long_program_holds_fewer_chunks_at_once():
    light, heavy = plan_of(M.sum), plan_of(lambda: sum(ga.sin(M * k) for k in range(9)).sum())
    assert heavy["part"] < light["part"] == light["unroll"] == heavy["unroll"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(40, 50), (1000, 20), (300, 1001), (30, 70, 90)], ids=str)
def test_the_order_of_floats_does_not_depend_on_the_program(shape, layout):
    x, row = LAYOUTS[layout](ga, stored(*shape, dtype="f8")), stored(shape[-1], dtype="u1")

    def pending():
        return ga.exp(x - row).astype("f4")

    value = pending()
    ga.evaluate(value)
    for function in (ga.sum, ga.var, ga.cumsum):
        for axis in range(len(shape)):
            fused, plain = (plan_of(lambda y=y: function(y, axis)) for y in (pending(), value))  # noqa: B023
            assert fused | {"part": 0} == plain | {"part": 0}
