"""Rows that end within a thread's chunk. What lies beyond them may be read, but must not count."""

import math

import numpy as np
import pytest
from oracle import TUNED_SIZE, agree, assert_same, sample

import gpuarr as ga


def fenced(xp, x, fence, lead=0):
    """The same values, in rows that are aligned but for `lead` and have `fence` all around."""
    room = xp.full((*x.shape[:-1], (x.shape[-1] + lead) // 16 * 16 + 16), fence, x.dtype)
    rows = room[..., lead : lead + x.shape[-1]]
    rows[...] = x
    return rows


def signs(dtype, shape, seed=0):
    """The sums of -1, 0 and 1 stay small, and so are exact in any order."""
    return sample("i1", shape, seed).clip(-1, 1).astype(dtype)


@pytest.mark.parametrize("lead", [0, 1])
@pytest.mark.parametrize(("dtype", "fence"), [("i1", 127), ("f2", np.nan), ("f4", np.inf)])
@pytest.mark.parametrize("length", [3, 5, 17, 44, 513])
def test_neighbours_do_not_count(length, dtype, fence, lead):
    def body(xp, x):
        x = fenced(xp, x, fence, lead)
        return x.sum(), x.sum(0), x.sum(1), x.max(1), x.argmax(), x.cumsum(0), x[x > 0]

    agree(body, signs(dtype, (TUNED_SIZE // length + 40, length)))


@pytest.mark.parametrize("dtype", ["i1", "i2", "f2", "f4"])
@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("length", [257, 1055])
def test_results_go_on_after_a_row_that_ends_early(length, count, dtype):
    def body(xp, x):
        return x.sum(1), x.max(1), x.argmin(1), x.mean(1), x[..., ::-1].any(1)

    agree(body, 2 + signs(dtype, (TUNED_SIZE // length + 3, count, length)))


@pytest.mark.parametrize("axis", [None, 0, 1, 2, (0, 2)], ids=str)
def test_variance_of_ragged_rows(axis):
    x = sample("f4", (143, 7, 37)) + 1000
    rows = fenced(ga, ga.to_device(x), np.nan)
    assert_same(rows.var(axis), x.var(axis, "f8").astype("f4"), ulps=4000)
    rows[...] = 0.1
    assert not rows.var(axis).any()


@pytest.mark.parametrize("dtype", ["i2", "i4", "i8"])
@pytest.mark.parametrize("shape", [(TUNED_SIZE + 1,), (1001, 17), (70, 257)], ids=str)
def test_an_index_beyond_the_row_is_not_followed(shape, dtype):
    def body(xp, x, i):
        i = fenced(xp, i, np.iinfo(dtype).max)
        return x[i], x[i].sum(), x[i].max(-1), x[i].cumsum(0)

    agree(body, sample("i8", 10), sample(dtype, shape, 1))


def test_a_parameter_beyond_the_row_is_not_drawn_from():
    rates = ga.full((1001, 17), 50.0)
    draws = [ga.random.default_rng(0).poisson(x) for x in (rates, fenced(ga, rates, np.inf))]
    assert_same(draws[1], draws[0].to_host())


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2"])
def test_sums_of_small_integers_pass_32_bits(dtype):
    extreme = True if dtype == "?" else np.iinfo(dtype).min or np.iinfo(dtype).max
    agree(
        lambda xp, x: (x.sum(), x.sum(0), x.sum(1), x.sum(0, "u8"), x.sum(1, "i8")),
        np.full((200_001, 5), extreme, dtype),
    )


@pytest.mark.parametrize("shape", [(40_000, 100), (200_000, 17), (9_000, 7, 61)], ids=str)
def test_more_blocks_than_one_group_holds(shape):
    x = sample("i4", shape)
    x[-3] = 10
    agree(lambda xp, x: (x.sum(0), x.argmax(0), x.astype("i1").copy().sum((0, -1))), x)
    assert_same(ga.to_device(x.astype("f8")).var(0), x.var(0), ulps=len(x) // 8)


@pytest.mark.parametrize("columns", [2, 3, 17, 100])
def test_a_running_product_multiplies_in_order(columns):
    """Any other order overflows."""
    factors = np.where(np.arange(400_000 // columns) % 2, 2.0**-100, 2.0**100).astype("f4")
    agree(lambda xp, x: x.cumprod(0), np.repeat(factors[:, None], columns, 1))


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "f4"])
@pytest.mark.parametrize(
    "shape", [(1, 70_001, 3), (5, 4_003, 2), (3, 1_081, 15), (90, 171, 3), (7, 2_126, 3)], ids=str
)
def test_running_values_down_short_rows_that_start_anywhere(shape, dtype):
    steps = signs("i1", shape)
    x = (steps.cumsum(1) // 8 if dtype != "?" else steps.cumsum(1) > 9).astype(dtype)
    agree(
        lambda xp, x, steps: (xp.maximum.accumulate(x, 1), steps.cumsum(1, dtype)),
        x,
        steps.astype(dtype),
    )


@pytest.mark.parametrize("step", [1, -1, 3])
@pytest.mark.parametrize(
    ("dtype", "columns"),
    [("?", 3), ("u1", 3), ("f2", 8), ("f4", 3), ("f8", 2), ("c16", 4), ("c16", 5)],
)
def test_stacked_columns_are_stored_to_the_last_row(dtype, columns, step):
    def body(xp, x):
        parts = [xp.where(row != 0, row, x[0])[::step] for row in x]
        with ga.kernels("compiled"):
            return xp.stack(parts, -1), xp.stack([row[:-77] for row in x], -1)

    agree(body, signs(dtype, (columns, 2**18 + 48)))


@pytest.mark.parametrize(
    ("dtype", "length"), [("f4", 3), ("i4", 6), ("f4", 13), ("f8", 3), ("f8", 7), ("c8", 5)]
)
def test_short_rows_made_from_columns(dtype, length):
    def body(xp, x, index):
        column, row = x[..., 1:2], x[0, 0]
        with ga.kernels("compiled"):
            updated = x.copy()
            updated *= column[::-1]
            inner = xp.zeros((x.size + 2,), dtype)
            inner[1:-1].reshape(x.shape)[...] = column + row
            results = column * row, xp.where(index > 0, column, row[index]), updated, inner
            if xp is ga:
                for result in results:
                    ga.evaluate(result)
        return results

    shape = (3, TUNED_SIZE // 3 + 41, length)
    agree(body, signs(dtype, shape), signs("i1", shape, 1))


@pytest.mark.parametrize("seed", range(60))
def test_random_shapes(seed):
    rng = np.random.default_rng(seed)
    shape = [int(n) for n in rng.choice([2, 3, 4, 5, 7, 9, 17, 32, 44], rng.integers(1, 5))]
    shape = shape[: 1 + (math.prod(shape) < 9000) * 3]
    size = TUNED_SIZE << int(rng.integers(1, 7))
    shape.insert(rng.integers(len(shape) + 1), size // math.prod(shape) + int(rng.integers(1, 4)))
    dtype, lead = ["i1", "i2", "f4", "f8", "c16"][seed % 5], int(rng.integers(2))
    axes = tuple(int(axis) for axis in rng.permutation(len(shape)))
    chosen = axes[: rng.integers(1, len(axes))]
    other = signs(dtype, [1 if axis in chosen else n for axis, n in enumerate(shape)], 1)

    def body(xp, x, other):
        x = fenced(xp, x, 99, lead) if seed % 3 == 0 else x
        scans = x.cumsum(axes[0]), xp.add.reduceat(x, [0, 1], axes[-1])
        return (
            x + other,
            (x * other).sum(chosen),
            x.argmin(axes[0]),
            scans,
            x.transpose(axes).copy(),
        )

    agree(body, signs(dtype, shape), other)


@pytest.mark.parametrize("dtype", ["i1", "f2", "f4", "f8", "c8"])
@pytest.mark.parametrize("row_bytes", [64, 128, 256])
def test_rows_that_all_start_off_a_vector(dtype, row_bytes):
    length = row_bytes // np.dtype(dtype).itemsize
    whole = (sample("i1", (2**17 // length, length + 16)) % 4).astype(dtype).ravel()

    def body(xp, x):
        for skipped in (1, 2, 3, 5, 7, 13):
            rows = x[skipped:][: 2**17].reshape(-1, length)
            yield from (rows.sum(1), rows[:, :-1].sum(1), rows[:, :-3].argmax(1))

    with ga.kernels("compiled"):
        agree(lambda xp, x: list(body(xp, x)), whole)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(67, 1031), (34, 2050), (5, 23, 301)], ids=str)
def test_stencils_in_bands_of_rows(dtype, shape):
    def body(xp, u, target):
        middle = u[..., 1:-1, :]
        vertical = u[..., :-2, 1:-1] + u[..., 2:, 1:-1]
        target[..., 1:-1, 1:-1] = vertical + middle[..., :-2] + middle[..., 2:]
        return u[..., :0:-1, 1:] - u[..., -2::-1, :-1]

    with ga.kernels("compiled"):
        agree(body, sample(dtype, shape), sample(dtype, shape, 1))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(5, 30_001), (6, 30_000), (3, 5, 9001)], ids=str)
def test_searches_down_a_few_rows(dtype, shape):
    x = (sample("i1", shape) % 4).astype(dtype)
    x.ravel()[::97] = np.nan
    with ga.kernels("compiled"):
        agree(lambda xp, x: (x.argmax(-2), x[..., ::-1, 1:].argmin(-2)), x)
