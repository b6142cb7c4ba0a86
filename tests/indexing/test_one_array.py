"""An index with one array or short list, among integers and slices."""

import itertools

import numpy as np
import pytest
from oracle import assert_same, counted, sample

import gpuarr as ga

BASIC = [1, -2, slice(None), slice(1, 3), slice(None, None, -2), slice(0, 0)]


@pytest.mark.parametrize("chosen", [[2, -3, 0], [1], [0, 2, 0], np.array([[2], [-1]])], ids=str)
def test_every_place_among_basic_entries(chosen):
    host = sample("f8", (3, 4, 5))
    on_device = chosen if isinstance(chosen, list) else ga.to_device(chosen)
    for count in (0, 1, 2):
        for basic, place in itertools.product(
            itertools.product(BASIC, repeat=count), range(count + 1)
        ):
            theirs, ours = ((*basic[:place], at, *basic[place:]) for at in (chosen, on_device))
            wanted, x = host.copy(), ga.to_device(host)
            assert_same(x[ours], wanted[theirs])
            values = sample("f8", wanted[theirs].shape, seed=1)
            wanted[theirs], x[ours] = values, ga.to_device(values)
            assert_same(x, wanted)


def test_swapping_rows_waits_only_for_a_pivot_on_the_device():
    a = ga.to_device(np.arange(6).reshape(3, 2))
    with counted() as counts:
        a[[0, 2]] = a[[2, 0]]
    assert counts["waits"] == 0
    pivot = a[:, 0].argmin()
    a[[1, pivot]] = a[[pivot, 1]]
    assert a.tolist() == [[4, 5], [0, 1], [2, 3]]


@pytest.mark.parametrize("index", [(1, [0, 4]), (slice(2), [-5]), (0, [2**70]), (3, [0])], ids=str)
def test_an_index_out_of_range_is_refused_as_numpy_does(index):
    errors = []
    for xp in (np, ga):
        with pytest.raises(IndexError) as caught:
            xp.zeros((3, 4))[index]
        errors.append(str(caught.value))
    assert errors[0] == errors[1] or index[1] == [2**70]
