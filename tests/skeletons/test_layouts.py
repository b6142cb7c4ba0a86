"""Each way of walking memory that the skeletons have, at sizes that take the tuned kernels."""

import itertools

import numpy as np
import pytest
from oracle import LAYOUTS, TUNED_SIZE, agree, compiled_for_gpu, sample

import gpuarr as ga

# One of each size of element.
SIZES = ["i1", "f2", "f4", "f8", "c16"]
AROUND_BLOCKS = [1, 31, 32, 33, 255, 256, 257, 1023, 1025, 4095, 4097]


@pytest.mark.parametrize("dtype", SIZES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_map(dtype, layout):
    def body(xp, a, b, out):
        target = LAYOUTS[layout](xp, out)
        target += b
        return LAYOUTS[layout](xp, a) - b, target

    for shape in [(TUNED_SIZE + 1001,), (131, 257), (67, 5, 64), (9001, 3)]:
        agree(body, *(sample(dtype, shape, seed) for seed in range(3)))


@pytest.mark.parametrize("dtype", SIZES)
def test_every_tail(dtype):
    for extra in [*range(18), *AROUND_BLOCKS]:
        agree(lambda xp, a: (a + a, a[1:] - a[:-1]), sample(dtype, TUNED_SIZE + 1 + extra))


@pytest.mark.parametrize("dtype", SIZES)
def test_broadcasts_and_windows(dtype):
    def body(xp, m):
        m[1:-1, 1:-1] += m[2:, 2:] - m[:-2, :-2]
        return m + m[0], m - m[:, :1], m[:, :1] + m[:1], m[:, :-3] + m[:, :-3], m[::2, ::-1] + m[0]

    for shape in [(160, 320), (20000, 4), (70, 1001)]:
        agree(body, sample(dtype, shape))


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))), ids=str)
def test_transposed_copies(axes):
    for dtype, shape in [("f4", (65, 17, 130)), ("c16", (33, 40, 19)), ("?", (70, 70, 70))]:
        agree(lambda xp, a: a.transpose(axes).copy(), sample(dtype, shape))


@pytest.mark.parametrize("dtype", ["i1", "f4", "c16"])
@pytest.mark.parametrize(
    "shape", [(8, 40, 9, 32), (3, 31, 5, 17, 7), (2001, 3, 5), (5, 2001, 3), (12,) * 4], ids=str
)
def test_short_axes_share_a_tile(shape, dtype):
    agree(lambda xp, a, b: b + a.T, sample(dtype, shape), sample(dtype, shape[::-1], 1))


@pytest.mark.parametrize("dtype", ["i1", "f2", "f4"])
@pytest.mark.parametrize("shape", [(515, 131), (1301, 45), (259, 7, 23)], ids=str)
def test_transposes_into_long_ragged_rows(shape, dtype):
    agree(
        lambda xp, a, b: (a.T.copy(), b - a.T), sample(dtype, shape), sample(dtype, shape[::-1], 1)
    )


@pytest.mark.parametrize("shape", [(70, 128, 2), (70, 64, 4), (40, 250, 2), (9, 2000, 2)], ids=str)
def test_a_stack_of_the_smallest_tiles(shape):
    with compiled_for_gpu():
        for dtype in ("i1", "f8"):
            agree(lambda xp, a: a.mT.copy(), sample(dtype, shape))


def test_many_transposed_operands():
    agree(
        lambda xp, first, *rest: first + sum(x.T for x in rest),
        *(sample("f8", (150, 150), seed) for seed in range(8)),
    )


def test_many_dimensions():
    x = np.arange(2**15).reshape((2,) * 15 + (1,) * 49)
    axes = [i * 7 % 64 for i in range(64)]
    got = ga.to_device(x).transpose(axes).copy()
    assert np.array_equal(got.to_host().ravel(), x.transpose(axes).ravel())
    assert (
        got.sum(tuple(range(0, 64, 2))).ravel().tolist()
        == x.transpose(axes).sum(tuple(range(0, 64, 2))).ravel().tolist()
    )


def test_any_byte_is_a_true_bool():
    x = ga.to_device(np.tile(np.array([0, 1, 2, 255], "u1"), TUNED_SIZE)).view(bool)
    assert int(x.sum()) == 3 * TUNED_SIZE
    assert (~x)[:4].tolist() == [True, False, False, False]


def test_offsets_past_32_bits():
    """Only the touched pages of the 5 GiB are real on the cpu device."""
    rows = ga.empty((5, 2**30), "u1")[:, : TUNED_SIZE + 7]
    values = sample("u1", rows.shape)
    rows[...] = values
    rows += rows[::-1]
    values += values[::-1]
    assert np.array_equal(rows.to_host(), values)
    for axis in (None, 0, 1):
        assert np.array_equal(rows.sum(axis).to_host(), values.sum(axis))
        assert np.array_equal(rows.argmax(axis).to_host(), values.argmax(axis))


# Short, odd and long axes in each place, so that chunks cross rows and columns are cut in segments.
AWKWARD_SHAPES = [(20001, 3), (3, 20001), (3001, 17), (401, 100)]
AWKWARD_SHAPES += [(2001, 3, 5), (5, 4001, 3), (41, 70, 7)]


@pytest.mark.parametrize("dtype", ["i1", "f2", "f4", "c16"])
@pytest.mark.parametrize("layout", ["contiguous", "offset"])
@pytest.mark.parametrize("shape", AWKWARD_SHAPES, ids=str)
def test_awkward_shapes(shape, layout, dtype):
    axes = range(len(shape))
    choices = [*itertools.combinations(axes, 1), *itertools.combinations(axes, 2)]

    def body(xp, a):
        a = LAYOUTS[layout](xp, a)
        totals = [a.sum(chosen, keepdims=True) for chosen in choices]
        spread = [a + total.astype(dtype).copy() for total in totals]
        return totals, spread, [a.cumsum(axis) for axis in axes], a.T.copy()

    # The sums of -1, 0 and 1 stay small, and so are exact in any order.
    agree(body, sample("i1", shape).clip(-1, 1).astype(dtype))


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f4"])
@pytest.mark.parametrize("shape", [(2**23,), (3, 2**21 + 1), (2**20, 5)], ids=str)
@pytest.mark.parametrize("period", [1, 3, 2**19 + 1, 2**23 - 1])
def test_any_and_all_stop_only_once_they_are_decided(dtype, shape, period):
    """Twos have no bit in common with a true bool."""
    marks = (np.arange(np.prod(shape)) % period == period - 1).reshape(shape)
    axis = int(np.argmax(shape))
    agree(
        lambda xp, x, y: (x.any(axis), y.all(axis), xp.logical_xor.reduce(x, axis)),
        (2 * marks).astype(dtype),
        (2 * ~marks).astype(dtype),
    )
