"""Code that runs in the middle of a call, and calls gpuarr again: __index__, __del__, weakrefs."""

import gc
import weakref

import numpy as np
import pytest
import scipy.sparse
from oracle import assert_same
from random_programs import BRIEF, run_program

import gpuarr as ga
from gpuarr import _core

HOST = np.arange(12).reshape(3, 4)


class Index:
    def __init__(self, action):
        self.action = action

    def __index__(self):
        self.action()
        return 1


class Garbage:
    """Acts when it is collected."""

    def __init__(self, action):
        self.action, self.cycle = action, self

    def __del__(self):
        self.action()


def test_an_index_that_writes_to_the_array():
    x = ga.to_device(HOST)
    pending = x * 2
    assert_same(pending[Index(lambda: x.fill(0))], HOST[1] * 2)
    pending = x + 5
    assert_same(pending[Index(lambda: pending.fill(7))], np.full(4, 7))
    assert_same(x.sum(Index(lambda: x.fill(1))), np.full(3, 4))


@pytest.mark.parametrize("shape", [0, (1,) * 64, (4, 3)])
def test_an_index_that_resizes_the_array(shape):
    x = ga.to_device(HOST)
    with pytest.raises(RuntimeError, match="resized"):
        x[2, Index(lambda: x.resize(shape)) :] = 0
    assert_same(x.ravel(), HOST.ravel()[: x.size])


def test_an_index_cannot_resize_the_array_among_index_arrays():
    x = ga.to_device(HOST)
    with pytest.raises(ValueError, match="using it"):
        x[[2, 1], Index(lambda: x.resize(1)) :] = 0
    assert_same(x, HOST)


def test_a_length_that_empties_its_list():
    shape = []
    shape += [Index(shape.clear), 2, 3]
    assert ga.empty(shape).shape == (1, 2, 3)


def test_a_weak_reference_s_callback():
    x, seen = ga.to_device(HOST), []
    dying = x + 1
    later = dying * 2
    reference = weakref.ref(dying, lambda _: seen.append((x.fill(0), ga.synchronize())))
    del dying
    assert (reference(), len(seen)) == (None, 1)
    assert_same(later, (HOST + 1) * 2)


def test_a_finalizer_in_the_middle_of_an_evaluation():
    """A shortage collects garbage after the kernel is planned, and before it is launched."""
    for use in (ga.copy, ga.cumsum, ga.sum, ga.sort, lambda y: y @ y.T, lambda y: y[y > 9]):
        x = ga.to_device(HOST)
        want, pending = use(x * 2 + 1).to_host(), x * 2 + 1
        Garbage(lambda x=x: (x.fill(0), ga.synchronize()))
        _core.feign_shortage(0, 1)
        assert_same(use(pending), want)
        assert (_core.feign_shortage(0, 0), bool(x.any())) == (0, False)


def test_finalizers_at_every_turn():
    turns, thresholds = [], gc.get_threshold()

    def meddle():
        ga.synchronize()
        if turns[0]:
            turns.append(Garbage(meddle) and None)

    turns.append(True)
    Garbage(meddle)
    gc.set_threshold(1, 1, 10**6)
    try:
        for seed in range(2, 18):
            run_program(seed, BRIEF)
    finally:
        turns[0] = False
        gc.set_threshold(*thresholds)
    assert len(turns) > 100


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_the_parts_of_a_sparse_array_cannot_be_made_to_disagree(form):
    matrix = ga.to_device(scipy.sparse.coo_array(HOST * 1.0).asformat(form))
    for name in ("row", "col") if form == "coo" else ("indices", "indptr"):
        with pytest.raises(ValueError, match="WRITEABLE"):
            getattr(matrix, name).flags.writeable = True
        with pytest.raises(ValueError, match="resize"):
            getattr(matrix, name).resize(1)
    values = matrix.data.copy()
    matrix.data.resize(1)
    with pytest.raises(ValueError, match="resized"):
        matrix @ ga.ones(4)
    matrix.data = values
    assert_same(matrix @ ga.ones(4), HOST @ np.ones(4))
