"""A mask or an index array that is used again costs no second wait, until its values change."""

import numpy as np
import pytest
from oracle import counted

import gpuarr as ga


def assign(x, values):
    x[...] = values


def through_a_view(x, values):
    x[::-1] = values[::-1]


def scatter(x, values):
    x[ga.arange(len(x))] = values


def as_output(x, values):
    ga.multiply(values, values.dtype.type(1), out=x)


def resize_and_assign(x, values):
    x.resize(2 * len(values), refcheck=False)
    x.resize(len(values), refcheck=False)
    x[:] = values


WRITES = [assign, through_a_view, scatter, as_output, resize_and_assign]
MAKERS = {"stored": ga.array, "pending": lambda values: ga.array(values).copy()}


def test_the_second_use_does_not_wait():
    x, index = ga.arange(10), ga.array([1, -2, 7])
    mask = x % 3 == 0
    x[index], x[mask]
    with counted() as counts:
        x[index] += 10
        x[mask] += 100
        ga.add.at(x, index, 1000)
        ga.arange(11)[index]
    assert counts["downloads"] == 0
    assert x.tolist() == [100, 1011, 2, 103, 4, 5, 106, 1017, 1018, 109]


def test_a_shorter_axis_is_checked_anew():
    index = ga.array([0, 7])
    assert ga.arange(8)[index].tolist() == [0, 7]
    for _ in range(2):
        with pytest.raises(IndexError, match="index 7 is out of bounds for axis 0 with size 7"):
            ga.arange(7)[index]
        with pytest.raises(IndexError, match="axis 1 with size 7"):
            ga.zeros((8, 7))[index, index]


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("write", WRITES)
def test_a_write_is_seen(write, make):
    x, index, mask = ga.arange(3), MAKERS[make]([0, 1, 2]), MAKERS[make]([True, False, False])
    x[index], x[mask]
    write(index, ga.array([0, 3, 1]))
    write(mask, ga.array([False, True, True]))
    assert x[mask].tolist() == [1, 2]
    with pytest.raises(IndexError, match="index 3"):
        x[index]


def test_a_write_by_another_library_is_seen():
    x, index = ga.arange(3), ga.to_device([0, 1], memory="pinned")
    x[index]
    shared = np.asarray(index)
    x[index]
    shared[0] = 3
    with pytest.raises(IndexError, match="index 3"):
        x[index]
    del shared
    with pytest.raises(IndexError, match="index 3"):
        x[index]
