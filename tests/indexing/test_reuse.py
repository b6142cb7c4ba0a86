"""Masks, index arrays and elements that are used again cost no wait, until their values change."""

import numpy as np
import pytest
from oracle import counted, sample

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


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u8", "f2", "f8", "c16"])
def test_a_loop_over_elements_waits_twice_for_each_kilobyte(dtype):
    host = sample(dtype, 2048 // np.dtype(dtype).itemsize + 3)
    x = ga.to_device(host)
    with counted() as counts, ga.allow_scalar():
        assert [element.item() for element in x[::-1]] == host[::-1].tolist()
    assert (counts["waits"], counts["launches"]) == (6, 0)


@pytest.mark.parametrize("write", WRITES)
def test_elements_are_read_again_after_a_write(write):
    x = ga.array([1, 2, 3])
    with ga.allow_scalar():
        assert [int(x[i]) for i in (0, 1, 2)] == [1, 2, 3]
        earlier = x[1]
        write(x, ga.array([4, 5, 6]))
        assert [int(x[i]) for i in (0, 1, 2)] == [4, 5, 6]
        assert int(earlier) == 2


def test_elements_are_read_again_after_another_librarys_write():
    x = ga.to_device(np.arange(3), memory="pinned")
    host = np.asarray(x)
    assert [x.item(i) for i in range(3)] == [0, 1, 2]
    host += 1
    assert [x.item(i) for i in range(3)] == [1, 2, 3]


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("outside", [10, -11])
def test_slices_of_an_index_array_share_a_check(write, outside):
    x, indices = ga.arange(10), ga.array([0, 9, -10, 3, -1, 5], "i4")
    with counted() as counts:
        parts = [x[indices[i : i + 1]] for i in range(6)]
    assert counts["waits"] == 2
    assert ga.concatenate(parts).tolist() == [0, 9, 0, 3, 9, 5]
    with pytest.raises(IndexError):
        x[:9][indices[1:2]]
    write(indices, ga.array([0, 1, 2, 3, 4, outside], "i4"))
    assert [x[indices[i : i + 1]].item() for i in range(5)] == [0, 1, 2, 3, 4]
    with pytest.raises(IndexError):
        x[indices[5:]]
