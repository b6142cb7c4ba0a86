"""A write that reads across its target moves the array, where that saves a copy."""

import numpy as np
import pytest
from oracle import agree, assert_same, counted

import gpuarr as ga

# Over the size from which only an array's margins are copied.
COUNT = 2**21
# The array's shape, the part that is written, and an overlapping one that is read.
CASES = {
    "vector": (COUNT, np.s_[1:-1], np.s_[2:]),
    "one end": (COUNT, np.s_[7:], np.s_[:-7]),
    "matrix": ((2048, 1024), np.s_[1:-1, 1:-1], np.s_[2:, :-2]),
    "uneven margins": ((2048, 1024), np.s_[3:-1, :-5], np.s_[:-4, 5:]),
    "whole rows": ((2048, 1024), np.s_[:-1], np.s_[1:]),
    "volume": ((128, 128, 128), np.s_[1:-1, 2:-1, 1:-3], np.s_[2:, 3:, :-4]),
    "new axis": ((2048, 1024), np.s_[1:, None, 1:], np.s_[:-1, None, :-1]),
    "backwards": ((2048, 1024), np.s_[:0:-1], np.s_[1:]),
}


def numbered(shape, order="C"):
    return np.arange(COUNT, dtype="f8").reshape(shape, order=order)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("name", CASES)
def test_values(name, order):
    shape, written, read = CASES[name]

    def body(xp, u):
        before = u.copy()
        u[written] = 2 * u[read]
        u[written] += before[read] - u[read]
        named = u[read] + u[written]
        u[written] = named
        u[written] *= 3
        return before, named

    agree(body, numbered(shape, order))


def test_only_the_margins_are_copied():
    u = ga.to_device(numbered((2048, 1024)))
    # A store that waits for its kernel starts again, so the second round is the one counted.
    for _ in range(2):
        with ga.profile() as profile:
            before = u.copy()
            u[1:-1, 1:-1] += 0.1 * (before[2:, 1:-1] + before[:-2, 1:-1])
    assert sum(np.prod(record.shape) for record in profile.records) == COUNT


def test_a_small_array_and_its_copy_take_two_launches():
    def body(xp, p):
        old = p.copy()
        p[1:-1] = sum(old[shift : shift + 98] for shift in [0, 1, 2] * 4)
        return old

    agree(body, np.arange(100.0))
    p = ga.to_device(np.arange(100.0))
    with counted() as counts:
        ga.evaluate(body(ga, p))
    assert counts["launches"] == 2


@pytest.mark.parametrize(
    ("copy", "launches"),
    [(lambda x: x.copy(), 0), (lambda x: x.T.copy(), 1), (lambda x: x[:4].copy(), 1)],
)
def test_a_copy_takes_over_memory_that_no_array_has(copy, launches):
    host = np.arange(25.0).reshape(5, 5)
    x = ga.to_device(host)
    first, second, doubled = copy(x), copy(x), 2 * x
    del x
    with counted() as counts:
        ga.evaluate(first)
    assert counts["launches"] == launches
    first[0] = -1
    assert_same(second, copy(host))
    assert_same(doubled, 2 * host)


def test_a_view_keeps_the_array_where_it_is():
    def body(xp, u):
        row = u[5]
        u[1:] = u[:-1] + 1
        row += 1
        return row

    agree(body, numbered((2048, 1024)))


def test_a_view_of_another_dtype_moves_its_base():
    def body(xp, u):
        words = u.view("u2")[1:]
        words[...] = words[::-1] + 1

    agree(body, np.arange(COUNT))


def test_what_was_known_of_the_values_is_forgotten():
    x, index = ga.ones(COUNT), ga.to_device(np.arange(COUNT))
    ga.evaluate(x[index])
    index[1:] = index[:-1] + 2
    with pytest.raises(IndexError):
        x[index]


def test_the_old_memory_is_freed():
    u = ga.to_device(numbered(COUNT))
    with counted() as counts:
        for _ in range(3):
            u[1:] = u[:-1] + 1
    assert counts["peak_bytes"] == u.nbytes
    assert_same(u[-2:], np.arange(COUNT - 2.0, COUNT))


def test_a_broadcast_keeps_the_old_buffer_of_an_input_that_is_overwritten():
    def body(xp, x):
        gaps = x[:, None] - x
        x += 1
        return gaps

    agree(body, np.arange(100.0))
    x = ga.to_device(np.arange(100.0))
    with counted() as counts:
        gaps = body(ga, x)
    assert counts["launches"] == 1 and counts["peak_bytes"] < gaps.nbytes / 10
