"""Large stacks of computed parts stay pending, and the work on them runs by parts."""

import numpy as np
import pytest
from oracle import agree, assert_same, counted, sample

import gpuarr as ga
from benchmarks.rows_everyday import runge_kutta_step

LENGTH = 2**14 + 3


def slope(xp, y, axis=0):
    x, y, z = xp.moveaxis(y, axis, 0)
    return xp.stack([10 * (y - x), x * (28 - z) - y, x * y - 2 * z], axis)


def states(axis=0, dtype="f8"):
    return np.moveaxis(sample(dtype, (3, LENGTH)), 0, axis).copy()


@pytest.mark.parametrize("axis", [0, 1])
def test_an_euler_step_is_one_launch(axis):
    want = states(axis)
    y = ga.to_device(want)
    with counted() as counts:
        for _ in range(5):
            y, want = y + 0.001 * slope(ga, y, axis), want + 0.001 * slope(np, want, axis)
        ga.evaluate(y)
    assert counts["launches"] == 5
    assert_same(y, want)


@pytest.mark.parametrize(
    ("length", "divisor", "steps", "launches"), [(200, 1, 5, 20), (LENGTH, 10, 3, 12)]
)
def test_a_runge_kutta_step_takes_a_launch_a_stage(length, divisor, steps, launches):
    want = sample("f8", (3, length)) / divisor
    y = ga.to_device(want)
    with counted() as counts:
        for _ in range(steps):
            y, want = runge_kutta_step(ga, y), runge_kutta_step(np, want)
        ga.evaluate(y)
    assert counts["launches"] == launches
    assert_same(y, want)


USES = {
    "alone": lambda xp, k, y: k,
    "with a row and a column": lambda xp, k, y: k * y[0] + y[:, :1] + xp.arange(LENGTH),
    "with its twin": lambda xp, k, y: k - slope(xp, y * 2),
    "with one along another axis": lambda xp, k, y: k + slope(xp, y.T, 1).T,
    "with a transposed operand": lambda xp, k, y: k + y.copy("F"),
    "broadcast": lambda xp, k, y: k * xp.arange(2)[:, None, None],
    "twice": lambda xp, k, y: (k + 1, k * y, k),
    "sliced": lambda xp, k, y: ((k + y)[1:, ::2], k[2]),
    "rolled": lambda xp, k, y: xp.roll(k + y, 1, 0),
    "stacked again": lambda xp, k, y: xp.stack([k * 2 + y * 3, k * 4 - y]),
    "reduced": lambda xp, k, y: (k.max(), (k * y).min(0), k - k.max(1, keepdims=True)),
    "selected": lambda xp, k, y: k[y > 0],
    "gathered": lambda xp, k, y: k + y[:, xp.arange(LENGTH)[::-1]],
    "too long for its parts": lambda xp, k, y: sum((k * n + y for n in range(20)), k),
}


@pytest.mark.parametrize("dtype", ["i2", "f8"])
@pytest.mark.parametrize("use", USES)
def test_any_use(use, dtype):
    agree(lambda xp, y: USES[use](xp, slope(xp, y), y), states(dtype=dtype))


def test_parts_of_several_dtypes():
    agree(lambda xp, y: xp.stack([y[0] > 0, y[1] * 2 + y[0] * 3 - 1, y[2].astype("i1")]), states())


def test_writes_to_its_input_and_to_itself():
    def body(xp, y):
        k = slope(xp, y)
        later = k + y
        y += 0.5 * slope(xp, y)
        k[1] = 0
        other = slope(xp, y)
        other *= 2
        return y, k, later, other

    agree(body, states())


def test_it_does_not_keep_its_inputs_from_an_allocation():
    size = 2**20
    start = ga.memory_info()["in_use"]
    inputs = [ga.to_device(np.full(size, n, "f8")) for n in range(8)]
    stacked = ga.stack([sum(inputs[:4]), sum(inputs[4:])])
    del inputs
    ga.set_memory_limit(start + 11 * 8 * size)
    try:
        ga.to_device(np.zeros(6 * size))
    finally:
        ga.set_memory_limit(None)
    assert_same(stacked, np.repeat([[6.0], [22.0]], size, 1))


def test_explain_lists_each_part():
    y = ga.to_device(states())
    text = ga.explain(y + 0.5 * slope(ga, y), source=True)
    assert "pending, one kernel" in text
    assert "result = stack(t3, t8, t13)" in text
