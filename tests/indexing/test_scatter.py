"""ufunc.at and scatter."""

import operator

import numpy as np
import pytest
from oracle import (
    DTYPES,
    LAYOUTS,
    TUNED_SIZE,
    agree,
    assert_same,
    compiled_for_gpu,
    counted,
    sample,
)

import gpuarr as ga
from gpuarr import _core
from gpuarr._indexing._scattering import _spread_out, scatter_into

UFUNCS = sorted(name for name, op in _core.ufuncs.items() if op._numpy)
MILLION = 1_000_000


def indices(length, count, seed=0):
    return np.random.default_rng(seed).integers(-length, length, count)


def at(name):
    def body(xp, x, index, *values):
        getattr(xp, name).at(x, index, *values)

    return body


def scattered(default, index, values, combine=lambda new, old: new, where=True):
    result = default.copy()
    *index, values, where = np.broadcast_arrays(*index, values, where)
    for place in np.ndindex(values.shape):
        if where[place]:
            element = tuple(part[place] for part in index)
            result[element] = combine(values[place], result[element])
    return result


@pytest.mark.parametrize("name", UFUNCS)
def test_at_of_each_ufunc(name):
    index, values = np.array([2, 0, 2, -1, 2]), np.array([2, 3, 1, 2, 3])
    exact = "ll->l" in getattr(np, name).types or "l->l" in getattr(np, name).types
    x = np.array([5, 4, 3, 2]) if exact else np.array([0.5, 0.25, 0.375, 0.75])
    operands = [values if exact or name == "ldexp" else values / 2][: getattr(np, name).nin - 1]
    agree(at(name), x, index, *operands, ulps=32)


@pytest.mark.parametrize("name", ["add", "multiply", "maximum", "minimum", "subtract"])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_at_of_each_dtype(name, dtype):
    x, values = sample("i1", 9).astype(dtype), sample("i1", 14, 1).astype(dtype)
    if dtype.kind == "c":
        values += 1j * values[::-1]
    agree(at(name), x, indices(9, 14), values)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *(("add", dtype) for dtype in ("?", "i1", "i4", "i8", "f4", "f8", "c8")),
        *(("maximum", dtype) for dtype in ("i1", "u2", "f2", "u4", "f4", "c16")),
        *(("minimum", dtype) for dtype in ("?", "i8", "f8")),
        *(("bitwise_" + op, dtype) for op in ("and", "or", "xor") for dtype in ("u1", "i8")),
        ("subtract", "f4"),
    ],
)
def test_many_values_for_each_element(name, dtype):
    count = 3 * TUNED_SIZE + 1
    x, values = sample("i1", 301).astype(dtype), sample("i1", count, 1).astype(dtype)
    agree(at(name), x, indices(301, count), values)


@pytest.mark.parametrize("name", ["maximum", "minimum", "fmax", "fmin"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_extremes_with_nans(name, dtype):
    kinds = np.array([np.nan, -np.nan, -np.inf, -2, -1, 0, 1, 2, np.inf], dtype)
    x, first, second = (part.ravel() for part in np.meshgrid(kinds, kinds, kinds))
    agree(at(name), x, np.tile(np.arange(x.size), 2), np.concatenate([first, second]))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
def test_adding_keeps_subnormals(dtype):
    tiny = np.finfo(dtype).smallest_subnormal
    x = np.array([tiny, 0, 3 * tiny, 1], dtype)
    values = np.tile(np.array([0, tiny, -tiny, tiny], dtype), 5000)
    agree(at("add"), x, np.tile(np.arange(4), 5000), values)


@pytest.mark.parametrize(
    ("name", "dtype", "values"),
    [
        ("add", "i8", np.array([0.5, 0.75, -2.5])),
        ("add", "u1", np.array([300, -1, 2])),
        ("add", "i4", np.array([2**40 + 1, -1, 2])),
        ("add", "?", np.array([-1, 1, 0])),
        ("add", "f8", np.array([1j, 2, 3 + 1j])),
        ("add", "f4", np.array([0.5, 2, 3])),
        ("add", "u8", np.array([-1, 2, 3])),
        ("subtract", "u4", np.array([True, False, True])),
        ("maximum", "i4", np.array([2**32 + 7, -(2**32) + 9, 2])),
        ("logical_or", "?", np.array([0.5, 0, 0])),
        ("logical_and", "f4", np.array([0.5, 2, 0])),
        ("divide", "i8", np.array([2, 1, 3])),
        ("bitwise_or", "f4", np.array([1, 2, 3])),
        ("power", "i8", np.array([2, -1, 3])),
    ],
)
def test_values_of_another_dtype(name, dtype, values):
    agree(at(name), np.array([5, 3]).astype(dtype), np.array([0, 0, 1]), values)


@pytest.mark.parametrize(
    "index",
    [
        ([0, 0, 2], [1, 1, 3]),
        [2, 2],
        (slice(None), [0, 0]),
        (..., None, [[1], [1]]),
        slice(None, None, -2),
        np.array([True, False, True]),
        (np.array([], int),),
        ...,
        ([0, 3],),
        ([0], [-5]),
        ([0.0],),
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["add", "multiply"])
def test_at_takes_any_index(index, name):
    agree(lambda xp, x: getattr(xp, name).at(x, index, 2), sample("i8", (3, 4)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_of_the_target(layout):
    def body(xp, x, i, j, values):
        x = LAYOUTS[layout](xp, x)
        np.add.at(x, (i, j), values)
        xp.floor_divide.at(x, (i, j), 2)
        x[i[::2], j[::2]] = values[::2]
        return x

    agree(body, sample("i8", (3, 5)), indices(3, 20), indices(5, 20, 1), sample("i8", 20))


@pytest.mark.parametrize("name", ["add", "multiply"])
def test_operands_that_read_the_target(name):
    def body(xp, x):
        before = x * 2
        getattr(xp, name).at(x, x % 50, x[::-1])
        getattr(xp, name).at(x, (x + 1) % 50, x + 1)
        return before

    agree(body, np.arange(50) * 7 % 11)


def test_values_from_another_import_of_the_target():
    x = ga.to_device(np.arange(9999))
    target, values = ga.from_dlpack(x), ga.from_dlpack(x)
    ga.add.at(target, slice(1, None), values[:-1])
    assert_same(x[1:], 2 * np.arange(9998) + 1)


@pytest.mark.parametrize("name", ["add", "maximum", "floor_divide"])
@pytest.mark.parametrize("dtype", ["?", "u1", "u8", "f2"])
def test_python_numbers_as_values(name, dtype):
    x = np.full(2, 9).astype(dtype)
    for value in (3, -1, 300, 2.5):
        agree(lambda xp, x, v=value: getattr(xp, name).at(x, [0, 0], v), x)


@pytest.mark.parametrize(
    "body",
    [
        lambda xp, x: xp.add.at(x, [0]),
        lambda xp, x: xp.negative.at(x, [0], 1),
        lambda xp, x: xp.add.at(x, [0, 1], x),
        lambda xp, x: xp.add.at(x, [0], x[:2]),
        lambda xp, x: xp.add.at([1, 2], [0], 1),
        lambda xp, x: xp.bitwise_or.at(x, [], 1.5),
    ],
)
def test_bad_arguments(body):
    agree(body, sample("i8", 4))


def test_at_obeys_the_guards():
    x = ga.zeros(3)
    with pytest.raises(ga.TransferError):
        ga.add.at(x, [0, 1], np.ones(2))
    with pytest.raises(ga.TransferError):
        np.add.at(np.zeros(3), [0, 1, 2], x)
    with pytest.raises(ValueError, match="read-only"):
        ga.add.at(ga.broadcast_to(x, (2, 3)), [0], 1)


def test_a_bad_index_leaves_the_target_unchanged():
    x = ga.zeros((2, 3))
    with pytest.raises(IndexError, match=r"index 3 .* axis 1 .* size 3"):
        ga.add.at(x, (ga.asarray([0, 1]), ga.asarray([1, 3])), 1)
    assert not x.any()


def test_add_at_stores_nothing():
    x, values = ga.to_device(np.zeros((30, 30), "f4")), ga.to_device(sample("f4", 100_000))
    i, j = ga.to_device(indices(30, 100_000)), ga.to_device(indices(30, 100_000, 1))
    with ga.fusion(True), counted() as counts:
        ga.add.at(x, (i, j), ga.exp(values))
    assert counts["peak_bytes"] < 1000
    assert counts["uploads"] == 0


def test_one_value_into_one_cell():
    default = ga.zeros((1, 1), int)
    result = ga.scatter(default, tuple(ga.indices((1, 1))), [[5]], lambda new, old: new)
    assert_same(result, np.array([[5]]))
    assert not default.any()


@pytest.mark.parametrize("target_rank", range(6))
@pytest.mark.parametrize("source_rank", [0, 1, 2, 5])
def test_ranks(target_rank, source_rank):
    default = sample("i8", (2, 3, 2, 1, 2)[:target_rank])
    values = sample("i8", (3, 2, 1, 2, 2)[:source_rank], 1)
    index = tuple(indices(n, values.shape, axis) for axis, n in enumerate(default.shape))
    operands = ga.to_device(default), tuple(map(ga.to_device, index)), ga.to_device(values)
    assert_same(ga.scatter(*operands), scattered(default, index, values))
    for combine in (np.add, lambda new, old: 3 * old - new):
        assert_same(ga.scatter(*operands, combine), scattered(default, index, values, combine))


def test_a_million_values_into_one_cell():
    default, index = ga.zeros((2, 2), int), (ga.ones(MILLION, int), 0)
    values, total = ga.arange(MILLION), MILLION * (MILLION - 1) // 2
    for combine, want in [
        (None, MILLION - 1),
        (ga.add, total),
        (ga.maximum, MILLION - 1),
        (ga.subtract, MILLION // 2),
        (lambda new, old: old + new, total),
    ]:
        assert_same(ga.scatter(default, index, values, combine), np.array([[0, 0], [want, 0]]))


@pytest.mark.parametrize(
    ("dtype", "combine", "value", "want"),
    [
        ("u1", "add", 1, MILLION % 256),
        ("c16", "add", 1 + 2j, MILLION * (1 + 2j)),
        ("f4", "add", 2.0**-149, MILLION * 2.0**-149),
        ("f2", "maximum", 3, 3),
    ],
)
def test_a_million_equal_values(dtype, combine, value, want):
    result = ga.scatter(ga.zeros(1, dtype), (ga.zeros(MILLION, int),), value, getattr(ga, combine))
    assert_same(result, np.array([want], dtype))


@pytest.mark.parametrize(
    "combine", [None, np.maximum, operator.add, np.subtract, lambda new, old: 2 * old + new]
)
def test_where_drops_values_and_their_indices(combine):
    default, values, index = sample("i8", 5), sample("i8", (3, 10)), indices(5, 10)
    index[::3] = 10**12
    mask = (index < 5) & sample("?", (3, 10))
    result = ga.scatter(
        ga.to_device(default), (index,), ga.to_device(values), combine, ga.to_device(mask)
    )
    assert_same(result, scattered(default, (index,), values, combine or (lambda a, b: a), mask))


def test_an_index_for_the_first_axis_scatters_rows():
    rows, mask = ga.arange(6).reshape(3, 2), ga.asarray([[True], [False], [True]])
    result = ga.scatter(ga.zeros((2, 2), int), ([1, 7, 1],), rows, ga.add, mask)
    assert_same(result, np.array([[0, 0], [4, 6]]))


def long_function(new, old):
    for _ in range(40):
        old = (old * 3 + new) % 1009
    return old


@pytest.mark.parametrize("fusion", [True, False])
@pytest.mark.parametrize(
    "combine",
    [
        lambda new, old: old,
        lambda new, old: 7,
        lambda new, old: np.where(new > old, new - old, old * 2),
        lambda new, old: old[...] * 2 + new,
        lambda new, old: abs(new) ** (old % 3),
        long_function,
    ],
)
def test_any_elementwise_function_combines(combine, fusion):
    default, values, index = sample("i8", 4), sample("i8", 9, 1), indices(4, 9)
    with ga.fusion(fusion):
        result = ga.scatter(ga.to_device(default), (index,), ga.to_device(values), combine)
    assert_same(result, scattered(default, (index,), values, combine))


def test_the_last_value_wins():
    for length, count in [(100, 5 * TUNED_SIZE), (5_000_000, 40)]:
        index, values = indices(50, count), sample("i1", count)
        want = np.zeros(length, "i1")
        want[index] = values
        assert_same(ga.scatter(ga.zeros(length, "i1"), (index,), ga.to_device(values)), want)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("add", "f4"), ("add", "?"), ("add", "c16"), ("minimum", "i2"), ("bitwise_xor", "i8")],
)
def test_a_crowd_is_spread_over_copies(name, dtype):
    want, values = sample("i1", (2, 3)).astype(dtype), sample("i1", 3000, 1).astype(dtype)
    x, index = ga.to_device(want), indices(5, 3000) % 5
    offsets = ga.to_device(index * x.itemsize)
    _spread_out(x, offsets, ga.to_device(values), getattr(ga, name), None, index.shape)
    getattr(np, name).at(want.reshape(-1), index, values)
    assert_same(x, want)


def test_unique_offsets_need_no_sort():
    x, offsets = ga.to_device(np.arange(5)), ga.to_device(np.array([32, 0]))
    with ga.fusion(True), counted() as counts:
        scatter_into(x, offsets, 7, lambda new, old: new - old, unique=True)
    assert counts["launches"] == 2
    assert_same(x, np.array([7, 1, 2, 3, 3]))


@pytest.mark.parametrize(
    ("error", "message", "arguments"),
    [
        (IndexError, "index 3", (([3],), 1)),
        (IndexError, "too many", (([0], [0]), 1)),
        (IndexError, "integers", (([0.5],), 1)),
        (ValueError, "broadcast", (([0, 1],), [1, 2, 3])),
        (TypeError, "function", (([0],), 1, "add")),
        (TypeError, "two inputs", (([0],), 1, np.sin)),
        (TypeError, "one array", (([0],), 1, lambda new, old: (new, old))),
        (TypeError, "bool", (([0],), 1, None, [1])),
    ],
)
def test_scatter_refuses(error, message, arguments):
    with pytest.raises(error, match=message):
        ga.scatter(ga.zeros(3), *arguments)


def test_scatters_compile_for_the_gpu():
    cases = {
        ga.add: ("?", "u4", "i8", "f4", "f8", "c8"),
        ga.maximum: ("i1", "f2", "i4", "u8", "f4"),
        ga.fmin: ("f8",),
        ga.bitwise_and: ("u2", "i8"),
        ga.subtract: ("f2", "c16"),
        None: ("?", "c16"),
    }
    offsets = ga.to_device(np.zeros((2, 2), int))
    with compiled_for_gpu():
        for combine, dtypes in cases.items():
            for dtype in dtypes:
                values = ga.to_device(np.ones((2, 2), dtype))
                scatter_into(ga.to_device(np.ones((1, 1), dtype)), offsets, values, combine)
