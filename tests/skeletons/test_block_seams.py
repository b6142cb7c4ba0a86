"""Sizes and values at which the cpu device changes its way of working. A GPU must agree too."""

import numpy as np
import pytest
from oracle import INTEGERS, agree, assert_same, sample, special_values

import gpuarr as ga


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_division_beside_whole_quotients(dtype):
    limits = np.iinfo(dtype)
    powers = [sign * 2**bits for bits in range(limits.bits + 1) for sign in (1, -1)]
    divisors = {*special_values(dtype).tolist(), *(p + gap for p in powers for gap in (-1, 0, 1))}
    pairs = [
        (power // b * b + gap if b else power, b)
        for b in sorted(divisors)
        for power in powers
        for gap in (-1, 0, 1)
    ]
    a, b = np.array([p for p in pairs if limits.min <= min(p) <= max(p) <= limits.max], dtype).T
    agree(lambda xp, a, b: (a // b, a % b), a.copy(), b.copy())


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u4", "i8", "u8"])
def test_quotients_by_one_divisor_for_a_row(dtype):
    divisors = special_values(dtype)
    a = np.tile(np.concatenate([divisors, sample(dtype, 300)]), (divisors.size, 1))
    agree(lambda xp, a, b: (a // b[:, None], a // 7, (a // b[:, None]).sum(1)), a, divisors)


def test_the_sign_of_every_float16():
    agree(lambda xp, x: (-x, abs(x)), np.arange(2**16, dtype="u2").view("f2"))


@pytest.mark.parametrize("dtype", ["i1", "i2", "f4", "f8", "c16"])
@pytest.mark.parametrize("length", [15, 16, 17, 127, 129, 1025, 4097])
def test_a_column_is_repeated_to_the_end_of_each_row(length, dtype):
    def body(xp, x, column):
        room = xp.zeros((len(x), length + 1), dtype)
        room[:, :-1] = column
        return room, x - column, 3 - x, x[:, ::-1].copy(), x[:, ::3].copy()

    agree(body, sample(dtype, (5, length)), sample(dtype, (5, 1), 1))


@pytest.mark.parametrize("dtype", ["?", "i1", "f4", "c8"])
@pytest.mark.parametrize(
    "shape", [(9, 51, 5), (9, 52, 5), (3, 161, 161), (2, 3, 1025), (2, 3, 2**16 + 1)], ids=str
)
def test_reductions_along_a_middle_axis(shape, dtype):
    def body(xp, x):
        views = x, x[:, ::-1], x[::-1, :, 1:], x.transpose(1, 0, 2).copy().transpose(1, 0, 2)
        return [(v.argmax(1), v.argmin(1), v.max(1), v.sum(1), v.any((0, 1))) for v in views]

    # Few values, so that ties are common and sums are exact.
    x = (sample("i1", shape) // 4).astype(dtype)
    if x.dtype.kind in "fc":
        x[sample("f4", shape, 1) > 2.3] = np.nan
    agree(body, x)


@pytest.mark.parametrize("shape", [(9, 52, 5), (3, 161, 161), (2, 3, 2**16 + 1)], ids=str)
def test_variance_along_a_middle_axis(shape):
    x = sample("i1", shape).astype("f8")
    assert_same(ga.to_device(x).var(1), x.var(1), ulps=shape[1] * 4)


@pytest.mark.parametrize("length", [5, 37, 161, 1025])
def test_equal_rows_have_equal_sums_on_the_cpu(length):
    rows = ga.to_device(np.tile(sample("f4", length), (3000, 1)), "cpu")
    assert len(set(rows.sum(1).tolist())) == 1


@pytest.mark.parametrize("nbytes", [1, 2**17 - 1, 2**17, 2**22 + 1])
def test_cpu_memory_starts_a_cache_line(nbytes):
    arrays = [ga.zeros(nbytes, "u1", device="cpu") for _ in range(4)]
    assert {np.from_dlpack(x).ctypes.data % 64 for x in arrays} == {0}


SHIFTS = [
    lambda xp, x: xp.roll(x, (3, -70), (0, -1)),
    lambda xp, x: xp.roll(x[::-1], 1) - x,
    lambda xp, x: xp.roll(x, 2, -1) + xp.roll(x, -2, -1) * xp.arange(x.shape[-1]),
    lambda xp, x: xp.pad(x, 2, constant_values=7),
    lambda xp, x: xp.pad(x + xp.arange(x.shape[-1]), (1, 3), "edge"),
    lambda xp, x: xp.pad(x, (0, 4), "reflect"),
    lambda xp, x: xp.pad(x, (3, 1), "symmetric"),
    lambda xp, x: xp.pad(x, [(0, 0)] * (x.ndim - 1) + [(x.shape[-1] * 3, 5)], "reflect"),
    lambda xp, x: xp.tile(x, 2),
    lambda xp, x: xp.concatenate([x[1:], x[:1] * 2, x[:2]]),
    lambda xp, x: xp.where(xp.arange(x.shape[-1])[::-1] * 3 < 11, x, 0),
    lambda xp, x: xp.where(xp.arange(x.shape[-1]).astype("u4") - 9 < 20, x, 1),
]


@pytest.mark.parametrize("shape", [(5000,), (70, 90), (1400, 3), (5, 30, 31)], ids=str)
def test_large_shifts_of_shifts(shape):
    def body(xp, x):
        return [
            outer(xp, inner(xp, x)[::step])
            for inner in SHIFTS
            for outer in SHIFTS
            for step in (1, -1)
        ]

    agree(body, sample("i4", shape))


@pytest.mark.parametrize("dtype", ["u1", "f4", "c16"])
@pytest.mark.parametrize("shape", [(400, 384), (301, 451), (130, 3, 350)], ids=str)
def test_large_transposes(shape, dtype):
    def body(xp, x, y):
        y[::-1] += x.T
        return x.T.copy(), x[::-1].T + y

    agree(body, sample(dtype, shape), sample(dtype, shape[::-1], 1))


@pytest.mark.parametrize("length", [128, 1024, 1500])
def test_steps_that_are_the_same_along_a_row(length):
    def body(xp, x, rows):
        scale = (rows[:, None] + xp.arange(len(rows))[:, None]) * 2
        return x[rows], x[rows, ::-1], (x[rows] * scale).sum(1), (scale - x[rows]).cumsum(1)

    agree(body, sample("i8", (9, length)), sample("i8", 7) % 9)
