"""Index arrays, masks, and the functions that take and put."""

import numpy as np
import pytest
from oracle import DTYPES, LAYOUTS, TUNED_SIZE, agree, assert_same, counted, sample

import gpuarr as ga
from gpuarr._indexing import locate

CUBE = sample("f4", (3, 4, 5))
VECTOR = sample("f4", 7)

INDEXES = {
    "vector": lambda xp: xp.asarray([2, -1, 0]),
    "list": lambda xp: [0, -3],
    "nested list": lambda xp: [[0], [1]],
    "empty list": lambda xp: [],
    "list of bools": lambda xp: [True, False, True],
    "list of device items": lambda xp: [xp.asarray(1), xp.asarray(0)],
    "range": lambda xp: range(2),
    "inner tuple": lambda xp: ((0, 1),),
    "narrow": lambda xp: xp.asarray([1, -2], "i1"),
    "unsigned": lambda xp: xp.asarray([1, 2], "u8"),
    "big-endian": lambda xp: np.array([1, 2], ">i2"),
    "side by side": lambda xp: (slice(None), xp.asarray([[0], [3]]), xp.asarray([1, -1])),
    "apart": lambda xp: (xp.asarray([0, 1]), slice(1, None), [1, 2]),
    "integer apart": lambda xp: (1, slice(None), xp.asarray([1, 2])),
    "apart by nothing": lambda xp: (slice(None), [0, 1], ..., [1, 2]),
    "apart by a new axis": lambda xp: (slice(None), [0, 1], None, [1, 2]),
    "device integer": lambda xp: (xp.asarray(1), [1, 2]),
    "true": lambda xp: True,
    "false": lambda xp: (0, False),
    "device bool": lambda xp: xp.asarray(True),
    "whole mask": lambda xp: xp.asarray(CUBE > 0),
    "host mask": lambda xp: CUBE > 0,
    "mask of rows": lambda xp: xp.asarray(CUBE[..., 0] > 0),
    "mask of columns": lambda xp: (..., xp.asarray(CUBE[0, 0] > 0)),
    "mask and integer": lambda xp: (xp.asarray(CUBE[..., 1] > 0), 2),
    "nothing masked": lambda xp: xp.zeros(3, bool),
    "too high": lambda xp: xp.asarray([0, 3]),
    "too low": lambda xp: (slice(None), xp.asarray([-5])),
    "too high on the host": lambda xp: [3],
    "too many": lambda xp: ([0], 0, 0, 0),
    "two ellipses": lambda xp: (..., [0], ...),
    "mismatched": lambda xp: ([0, 1], [0, 1, 2]),
    "short mask": lambda xp: xp.asarray([True, False]),
    "float": lambda xp: 1.0,
    "floats": lambda xp: xp.asarray([1.0]),
    "list of floats": lambda xp: [1.0],
    "string": lambda xp: "name",
    "list of slices": lambda xp: [slice(None), 0],
    "ragged": lambda xp: [[0], [0, 1]],
}


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_index(index):
    def write(xp, x):
        x[index(xp)] = 7
        x[index(xp)] += x[index(xp)] * x[::-1][index(xp)]

    agree(lambda xp, x: x[index(xp)], CUBE)
    agree(write, CUBE)


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes(dtype):
    def body(xp, x, i):
        x[i[:2]] = x[i[2:]]
        return x[i]

    agree(body, sample(dtype, 9), np.array([1, -1, 4, 4]))


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(layout):
    def body(xp, x, i):
        x = layout(xp, x)
        x[i, 1] = x[i, 2]
        x[x > 1] = 0
        xp.put(x, [3, -2], [8, 9])
        return x, x[i], x[x > 0], xp.take(x, i * 5), xp.take(x, i, 2)

    agree(body, CUBE, np.array([2, -3]))


def test_a_bad_index_is_named_and_nothing_is_written():
    x = ga.to_device(CUBE)
    for make in (ga.asarray, np.asarray):
        index = (make([0, 1, 2]), make([0, -9, 4]))
        with pytest.raises(IndexError, match="index -9 is out of bounds for axis 1 with size 4"):
            x[index]
        with pytest.raises(IndexError, match="index -9 is out of bounds for axis 1 with size 4"):
            x[index] = 1
    for extreme in (2**63 - 1, -(2**63), 2**62):
        with pytest.raises(IndexError, match=str(extreme)):
            x[ga.asarray([extreme])] = 1
    assert_same(x, CUBE)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "i8", "u8"])
def test_the_edges_of_the_range(dtype):
    limits = np.iinfo(dtype)
    for edge in {0, 99, 100, limits.max, limits.min, max(-100, limits.min), max(-101, limits.min)}:
        i = np.array([1, edge], dtype)
        agree(lambda xp, x, i: x[i], sample("f4", 100), i)
        agree(lambda xp, x, i: x[i * 0, i], sample("f4", (1, 100, 2)), i)


def test_the_last_of_repeated_indices_wins():
    def body(xp, i, values):
        assigned, augmented = xp.zeros(10), xp.ones(10)
        assigned[i] = values
        augmented[i] += values
        return assigned, augmented

    agree(body, sample("i8", 2_000_000), sample("f8", 2_000_000))


@pytest.mark.parametrize("length", [40, 700])
@pytest.mark.parametrize("step", [1, -1, 3, -2])
def test_the_last_value_wins_in_a_view_and_from_the_target_itself(length, step):
    def body(xp, x, y, i):
        view = x[::step]
        view[i % len(view) // 2 * 2] = y[:100]
        xp.put(y, i % length - length, y[99::-1].copy())
        y[i % 150] = y[:100]

    agree(body, sample("f4", length), sample("f4", max(length, 150)), abs(sample("i4", 100)))


def test_indices_are_left_as_they_were():
    host = np.array([-1, 0, -3])
    agree(lambda xp, x, i: (x[i, i], x[host], xp.take(x, i, 1, mode="wrap")), CUBE, host)
    assert host.tolist() == [-1, 0, -3]


def test_a_read_keeps_its_value_through_later_writes():
    def body(xp, x, i):
        before = x[i]
        i[...] = 99
        x[...] = 0
        return before

    agree(body, VECTOR, np.array([1, 2]))


def test_writes_that_read_their_target():
    def body(xp, x, i):
        x[i] = x
        x[...] = x[i]
        i[i] = i[::-1].copy()

    size = 4 * TUNED_SIZE
    order = np.random.default_rng(0).permutation(size)
    x, i = ga.to_device(sample("f4", size)), ga.to_device(order)
    body(ga, x, i)
    want = np.empty_like(order)
    want[order] = order[::-1]
    assert_same([x, i], [sample("f4", size), want])


@pytest.mark.parametrize(
    "value", [300, 2.9, [1, 2], [1, 2, 3], [[1, 2]], [[1], [2]], np.array([1.5, 2.5]), None, "a"]
)
def test_assigned_values(value):
    def by_index(xp, x):
        x[[0, 2]] = value

    def by_mask(xp, x):
        x[x > 1] = value

    for body in (by_index, by_mask):
        agree(body, np.array([0, 5, 1, 7], "i1"))


def test_a_row_is_assigned_through_a_mask_of_rows():
    def body(xp, x, row):
        x[x[:, 0, 0] > 0] = row
        x[x[..., 1] > 0] = row[:, None].T

    agree(body, CUBE, sample("f8", 5))


def test_masked_writes_to_windows_that_overlap():
    def body(xp, x, mask):
        windows = xp.lib.stride_tricks.as_strided(x, (5, 3), (4, 4))
        windows[mask] = 9
        kept = x.copy()
        windows[~mask] = xp.arange(13)
        return kept

    agree(body, VECTOR, np.arange(15).reshape(5, 3) % 10 == 1)


def test_read_only_targets_are_refused():
    def target(xp):
        return xp.broadcast_to(xp.zeros(1), 3)

    agree(lambda xp: target(xp).__setitem__([0], 1))
    agree(lambda xp: xp.put(target(xp), [0], 1))
    agree(lambda xp: xp.putmask(target(xp), [1, 0, 1], 1))
    agree(lambda xp: xp.put_along_axis(target(xp), np.array([0]), 1, 0))


def test_waits():
    x, i = ga.to_device(CUBE), ga.to_device([0, -1])
    with counted() as counts:
        ga.evaluate(x[[0, 1], :, [1, 2]], x[CUBE > 0], ga.take(x, i, mode="clip"))
        x[x > 1] = 0
        x[[0, 1]] = 2
    assert counts["downloads"] == 0
    with counted() as counts:
        ga.evaluate(x[i, i[:, None], i], x[i, i])
    assert (counts["downloads"], counts["uploads"]) == (1, 0)


def test_a_read_fuses_into_a_sum():
    x, i = ga.to_device(VECTOR), ga.to_device(sample("u1", 100_000) % 7)
    with counted() as counts:
        float((x[i] * 2).sum())
    assert counts["launches"] == 2
    assert counts["peak_bytes"] < 10_000


@pytest.mark.parametrize("index", [..., 1, (1, 2, 3), (None, slice(None, None, -2)), ([1], -1)])
def test_locate(index):
    array, offsets = locate(ga.to_device(CUBE), index)
    assert_same(array.reshape(-1)[offsets // 4], CUBE[index])


@pytest.mark.parametrize("mode", ["raise", "wrap", "clip", "other"])
@pytest.mark.parametrize("indices", [2, [[0, -1]], [7, -70], [], [True, False]], ids=str)
def test_take_and_put(indices, mode):
    for axis in (None, 0, -2, 3):
        agree(lambda xp, x, axis=axis: xp.take(x, indices, axis, mode=mode), CUBE)
        agree(lambda xp, x, i, axis=axis: x.take(i, axis, mode=mode), CUBE, np.asarray(indices))
    for values in (5, [1, 2, 3], []):
        agree(lambda xp, x, values=values: x.put(indices, values, mode), CUBE)


@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (3, 0)])
def test_take_from_small_shapes(shape):
    for indices in (0, [0], []):
        for axis in (None, 0, -1):
            for mode in ("raise", "wrap"):
                agree(
                    lambda xp, x, given=(indices, axis, None, mode): xp.take(x, *given),
                    sample("f4", shape),
                )


def test_take_into_out():
    agree(lambda xp, x, out: xp.take(x, [1, 2], out=out) is out, VECTOR, np.zeros(2, "f4"))
    agree(lambda xp, x, out: xp.take(x, [1, 2], out=out), VECTOR, np.zeros(3, "f4"))
    agree(lambda xp, x: xp.take(x, np.arange(7)[::-1], out=x), VECTOR)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((3, 2, 5), 1), ((1, 4, 9), -1), ((6, 1, 1), 0), ((4,), None), ((2, 2, 2), 0), ((3, 4), 1)],
)
def test_along_axis(shape, axis):
    indices = np.random.default_rng(0).integers(-3, 3, shape)
    for i in (indices, indices + 70, indices * 1.0):
        agree(lambda xp, x, i: xp.take_along_axis(x, i, axis), CUBE, i)
        agree(lambda xp, x, i: xp.put_along_axis(x, i, i * 2, axis), CUBE, i)


@pytest.mark.parametrize("condition", [[0, 2, 1], [True], [1, 0, 0, 0, 0], [0, 0, 0, 0, 1], [[1]]])
def test_compress(condition):
    for axis in (None, 0, 1):
        agree(lambda xp, x, c, axis=axis: xp.compress(c, x, axis), CUBE, np.array(condition))
        agree(lambda xp, x, axis=axis: x.compress(condition, axis), CUBE)


def test_extract():
    agree(lambda xp, x: (xp.extract(x > 0, x), xp.extract(x[0] // 1, x)), CUBE)
    agree(lambda xp, x: xp.compress(x > 0, x), VECTOR)


@pytest.mark.parametrize("function", ["place", "putmask"])
@pytest.mark.parametrize("values", [3, [1, 2, 3], [], CUBE * 2, VECTOR, np.ones(2, "c8")])
def test_place_and_putmask(function, values):
    for mask in (CUBE.T > 0, CUBE > 0, CUBE > 9, VECTOR > 0):
        agree(lambda xp, x, mask: getattr(xp, function)(x.T, mask, values), CUBE, mask)


@pytest.mark.parametrize("mode", ["raise", "wrap", "clip"])
@pytest.mark.parametrize("which", [[0, 2, 1, 1, 0], [[-1], [4], [0], [1]], 1, [True] * 5, [0.5]])
def test_choose(which, mode):
    which = np.array(which)
    agree(lambda xp, a, x: xp.choose(a, x, mode=mode), which, CUBE)
    agree(lambda xp, a, x: a.choose([x[0], 2, x[1, 0]], mode=mode), which, CUBE)


def test_numpy_reaches_these_functions():
    x = ga.to_device(VECTOR)
    assert_same(np.take(x, np.array([1, 2])), VECTOR[1:3])
    assert_same(np.compress(VECTOR > 0, x), VECTOR[VECTOR > 0])


@pytest.mark.parametrize(("places", "distinct"), [([4, 0, -2], True), ([4, 0, -1], False)])
def test_indices_that_are_stored_through_again_are_checked_for_repeats(places, distinct):
    def body(xp, x, longer, index, values):
        for step in range(4):
            with counted() as counts:
                x[index] = values + step
        assert xp is np or (counts["launches"] == 1, counts["downloads"]) == (distinct, 0)
        kept = x.copy()
        # Along another length, and after a write, other indices meet.
        for step in range(3):
            longer[index] = values + step
        index[1, ...] = 4
        for step in range(3):
            x[index] = values - step
        return kept

    agree(body, np.zeros((5, 2)), np.zeros((6, 2)), np.array(places), sample("f8", (3, 2)))


def test_indices_among_whole_axes_are_checked_once():
    def body(xp, x, i):
        first = x[:, i]
        with counted() as counts:
            others = x[..., i], x[:, i, :], x[..., i, :], x[:, i, i], x[..., i, i, i], x[i, :, :]
        assert counts["downloads"] == 0
        return first, others

    agree(body, sample("i4", (3, 3, 4)), np.array([[2, -3], [0, 2]]))
    for index in (slice(None),) * 3, (..., slice(None), slice(None), slice(None)), (slice(None),):
        agree(lambda xp, x, i, index=index: x[(*index, i)], sample("i4", (4, 3, 4)), np.array([3]))
