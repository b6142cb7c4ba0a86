"""Products keep clear of the layouts on which cuBLAS reads out of bounds."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from oracle import sample

from gpuarr import _core

# An element of this size makes 2**31 bytes a line of 8, so that small arrays can try every case.
ITEMSIZE, LIMIT = 2**28, 8
SHAPES = [(3, 4, 5), (1, 4, 5), (3, 1, 1), (9, 2, 3), (2, 9, 3), (2, 3, 9), (1, 9, 3), (1, 1, 9)]


def layouts(rows, columns, count):
    for transposed, padding, shared in itertools.product([0, 1], [0, 1, LIMIT], [False, True]):
        lines, length = (columns, rows) if transposed else (rows, columns)
        leading = length + padding * (lines > 1)
        yield transposed, leading, 0 if shared or count == 1 else lines * leading


def matrices(memory, count, rows, columns, layout):
    transposed, leading, batch_stride = layout[:3]
    steps = np.array([batch_stride, *((1, leading) if transposed else (leading, 1))])
    return as_strided(memory, (count, rows, columns), steps * memory.itemsize)


def cases():
    for (m, n, k), count in itertools.product(SHAPES, [1, 3]):
        for a, b in itertools.product(layouts(m, k, count), layouts(k, n, count)):
            yield (m, n, k, count), a, b


def memory_for(operand, plan):
    """What cuBLAS is given: the memory under the operand, or a packed copy."""
    transposed, _, batch_stride, repacked = plan
    if not repacked:
        return operand
    kept = operand if batch_stride else operand[:1]
    return (kept.mT if transposed else kept).copy()


@pytest.mark.parametrize("architecture", [80, 90, 100, 110, 120, 121])
def test_plans_give_the_product_and_avoid_the_bugs(architecture):
    memory = sample("i1", 2000).astype(int)
    for sizes, a, b in cases():
        m, n, k, count = sizes
        left, right = matrices(memory, count, m, k, a), matrices(memory[999:], count, k, n, b)
        want = left @ right
        (m, n, k, count), a, b, swapped = _core.plan_gemm(architecture, ITEMSIZE, sizes, a, b)
        if swapped:
            left, right, want = right.mT, left.mT, want.mT
        left, right = memory_for(left, a), memory_for(right, b)
        got = matrices(left, count, m, k, a) @ matrices(right, count, k, n, b)
        assert got.ravel().tolist() == want.ravel().tolist()
        assert a[1] >= (m if a[0] else k)
        assert b[1] >= (k if b[0] else n)
        if 90 <= architecture < 120:
            assert max(a[1], b[1], n) < LIMIT
        if architecture >= 120 and count > 1:
            assert 0 not in (a[2], b[2])


@pytest.mark.parametrize(("architecture", "itemsize"), [(80, ITEMSIZE), (90, 16)])
def test_other_products_are_not_copied(architecture, itemsize):
    for case in cases():
        _, a, b, swapped = _core.plan_gemm(architecture, itemsize, *case)
        assert (a, b, swapped) == ((*case[1], False), (*case[2], False), False)


@pytest.mark.parametrize("itemsize", [2, 4, 8, 16])
def test_the_limit_is_in_bytes(itemsize):
    for leading, repacked in [(2**31 // itemsize - 1, False), (2**31 // itemsize, True)]:
        plan = _core.plan_gemm(90, itemsize, (12, 64, 1024, 1), (0, leading, 0), (0, 64, 0))
        assert plan[1] == (False, 1024 if repacked else leading, 0, repacked)


def test_a_shared_matrix_is_never_copied_for_each_of_the_stack():
    sizes, a, b, swapped = _core.plan_gemm(120, 4, (500, 2, 500, 99), (0, 500, 0), (0, 2, 1000))
    assert (sizes, a[3], b[3], swapped) == ((198, 500, 500, 1), True, False, True)
