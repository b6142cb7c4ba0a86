"""Stacking, splitting, rearranging and editing."""

import pickle

import numpy as np
import pytest
from oracle import LAYOUTS, TUNED_SIZE, agree, assert_same, compiled_for_gpu, counted, sample

import gpuarr as ga

V, M, T = sample("f8", 7), sample("f8", (4, 5), 1), sample("f8", (2, 3, 4), 2)
SHAPES = [(), (0,), (3,), (2, 3), (2, 0), (2, 3, 4)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ["hstack", "vstack", "dstack", "column_stack"])
def test_stacks(name, shape):
    x = sample("f8", shape)
    agree(lambda xp, a, b: getattr(xp, name)([a, b, a]), x, np.asarray(x + 1))
    agree(lambda xp, a, b: getattr(xp, name)((a, b)), x, M)


def test_stacks_take_an_array_and_options():
    agree(lambda xp, a: [xp.hstack(a), xp.vstack(a), xp.dstack(a), xp.column_stack(a)], M)
    agree(lambda xp, a: xp.hstack([a, 1, [2, 3]], dtype="f4"), V)
    agree(lambda xp, a: xp.vstack([a, a], dtype="i8"), V)
    agree(lambda xp, a: xp.hstack(x for x in (a, a)), V)
    agree(lambda xp: xp.vstack([]))
    agree(lambda xp, a: xp.vstack(a), np.array(1.0))


@pytest.mark.parametrize("shape", SHAPES)
def test_atleast(shape):
    x = sample("f8", shape)
    agree(lambda xp, a: [xp.atleast_1d(a), xp.atleast_2d(a), xp.atleast_3d(a, a)], x)
    agree(lambda xp, a: xp.unstack(a, axis=-1) if a.ndim != 1 else (), x)


@pytest.mark.parametrize(
    "layout",
    [
        lambda m, v: [[m, m], [m, m]],
        lambda m, v: [[m], [v[:5]]],
        lambda m, v: [v, 1, 2.5],
        lambda m, v: [[[v]], [[v]]],
        lambda m, v: [m, m],
        lambda m, v: m,
        lambda m, v: [[m], m],
        lambda m, v: [(m, m)],
        lambda m, v: [[m], []],
        lambda m, v: [[m], [v]],
    ],
)
def test_block(layout):
    agree(lambda xp, m, v: xp.block(layout(m, v)), M, V)


@pytest.mark.parametrize("cuts", [1, 2, 3, 9, 0, -2, [], [1, 3], [3, 1, 99], [-1]])
@pytest.mark.parametrize("name", ["split", "array_split", "hsplit", "vsplit", "dsplit"])
def test_splits(name, cuts):
    for x in (V, M, T):
        agree(lambda xp, a: getattr(xp, name)(a, cuts), x)


def test_splits_and_flips_are_views():
    def body(xp, a):
        xp.split(a, xp.asarray([2]), axis=1)[1][...] = 7
        xp.flip(a)[0] = 1
        xp.rot90(a)[0] = 2
        xp.unstack(a)[1][...] = 3
        xp.trim_zeros(a)[2] = 4
        return ()

    agree(body, M)


@pytest.mark.parametrize("reps", [0, 1, 3, (), (2, 1), (1, 2, 2), (2, 1, 0, 2), -1, 2.0])
def test_tile(reps):
    for shape in SHAPES:
        if 0 not in shape or reps not in (-1, 2.0):
            agree(lambda xp, a: xp.tile(a, reps), sample("f8", shape))


@pytest.mark.parametrize("axis", [None, 0, -1, 2])
@pytest.mark.parametrize(
    "repeats", [0, 2, [3], [1, 0, 2, 3], [0, 0, 0, 0], [0, 2, 0, 0, 1], -1, [1, -1, 1, 1], [[2]]]
)
def test_repeat(repeats, axis):
    agree(lambda xp, a: xp.repeat(a, repeats, axis), M)
    agree(lambda xp, a: a.repeat(xp.asarray(repeats), axis), M)


def test_repeat_of_odd_input():
    agree(lambda xp, a: [xp.repeat(a, 3), xp.repeat(a, 2, 0), xp.repeat(4, 2)], np.array(2.0))
    agree(lambda xp, a: [xp.repeat(a, []), xp.repeat(a, [1, 2], 0)], np.zeros((2, 0)))
    agree(lambda xp, a: xp.repeat(a, a), V)
    agree(lambda xp, a: xp.repeat(a, a > 0), V)


@pytest.mark.parametrize(
    ("shift", "axis"),
    [(2, None), (-9, 0), (0, 1), ((1, 2), (0, -1)), (1, (0, 1)), ((1, 2), 1), (2**70, 0), (1, 3)],
)
def test_roll(shift, axis):
    for shape in SHAPES:
        agree(lambda xp, a: xp.roll(a, shift, axis), sample("f8", shape))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_can_be_gathered(layout):
    def body(xp, a):
        a = LAYOUTS[layout](xp, a)
        rolled, padded = xp.roll(a, (1, -2), (0, 1)), xp.pad(a, 2, "reflect")
        orders = [x.flags.c_contiguous for x in (rolled, padded)]
        repeated = xp.repeat(a, [2, 0, 1, 1], 0)
        return rolled, padded, orders, repeated, xp.diag(a[1], 1), xp.tile(a, 2), xp.resize(a, 33)

    agree(body, M)


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "c8", "c16"])
def test_large_gathers(dtype):
    def body(xp, a):
        return xp.roll(a, (1, -2), (0, 1)), xp.pad(a, 3), xp.repeat(a, np.arange(len(a)) % 3, 0)

    agree(body, sample(dtype, (131, TUNED_SIZE // 100)))


def test_gathers_compile_for_a_gpu():
    x = ga.to_device(sample("f4", (200, 200)))
    with compiled_for_gpu():
        ga.evaluate(ga.roll(x, 1, 0), ga.pad(x, 1), ga.diag(x[0]), *ga.triu_indices(200))


def test_a_stencil_of_rolls_is_one_launch():
    x = ga.to_device(M)
    with counted() as counts:
        ga.evaluate(ga.roll(x, 1, 0) + ga.roll(x, -1, 0) + ga.roll(x, 1, 1) + ga.roll(x, -1, 1))
    assert counts["launches"] == 1


def test_a_pending_roll_keeps_the_value_of_its_call():
    def body(xp, a):
        rolled, padded = xp.roll(a, 1, 0), xp.pad(a, 1)
        a[...] = xp.roll(a, 2, 1)
        return rolled, padded

    agree(body, M)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), (), 3, (1, 1)])
def test_flip(axis):
    agree(lambda xp, a: xp.flip(a, axis), T)


def test_turns():
    for x in (np.array(1.0), V, T):
        for name in ("flip", "fliplr", "flipud", "rot90"):
            agree(lambda xp, a, name=name: getattr(xp, name)(a), x)
    for axes in [(0, 1), (2, 0), (-1, 1), (1, 1), (0,), (0, 3)]:
        agree(lambda xp, a, axes=axes: [xp.rot90(a, k, axes) for k in range(-1, 5)], T)
    agree(lambda xp, a: [xp.rollaxis(a, i, j) for i in range(-3, 3) for j in range(-3, 4)], T)
    agree(lambda xp, a: xp.rollaxis(a, 0, 4), T)


@pytest.mark.parametrize("shape", [3, (), (0, 2), (5, 6), -1])
def test_resize(shape):
    agree(lambda xp, a: xp.resize(a, shape), M)
    agree(lambda xp, a: xp.resize(a, shape), np.zeros(0))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(3,), ((5, 4),), (6, 7), (0,), (1, 2, 1, 3, 2), (-1,)])
def test_resize_in_place(shape, order):
    def body(xp, a):
        x = a.copy(order)
        earlier = x + 1
        x.resize(*shape, refcheck=False)
        return x, earlier

    agree(body, M)


def test_resize_in_place_spares_memory_in_use():
    x = ga.to_device(V)
    view = x[1:]
    with pytest.raises(ValueError, match="viewed by another"):
        x.resize(9)
    with pytest.raises(ValueError, match="does not own"):
        view.resize(9)
    del view
    capsule = x.__dlpack__()
    with pytest.raises(ValueError, match="exported"):
        x.resize(9, refcheck=False)
    del capsule
    x.resize(2)
    assert_same(x, V[:2])


def test_append():
    agree(lambda xp, a, b: [xp.append(a, b), xp.append(b, 1j), xp.append(a, a, 1)], M, V)
    agree(lambda xp, a, b: xp.append(a, b, 0), M, V)


PLACES = [0, -1, 4, -5, 9, [], [2], [3, 0, 3, -1], [1, 9], np.array([1, 0, 0, 1], bool), 1.5]
PLACES += [slice(1, 3), slice(None, None, 2), slice(3, 0, -1), slice(2, 2), [[0, 1]]]


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("obj", PLACES, ids=str)
def test_delete_and_insert(obj, axis):
    agree(lambda xp, a: xp.delete(a, obj, axis), M)
    agree(lambda xp, a: xp.insert(a, obj, 7, axis), M)
    if isinstance(obj, list | np.ndarray) and len(obj):
        agree(lambda xp, a: xp.delete(a, xp.asarray(obj), axis), M)
        agree(lambda xp, a: xp.insert(a, xp.asarray(obj), 7, axis), M)


def test_insert_arranges_its_values():
    agree(lambda xp, a: xp.insert(a, 1, [1, 2, 3, 4], axis=1), M)
    agree(lambda xp, a: xp.insert(a, [1], a[:, :2], axis=1), M)
    agree(lambda xp, a: xp.insert(a, [3, 0, 3, 3], a, axis=0), M)
    agree(lambda xp, a: xp.insert(a, 2, a), V)
    agree(lambda xp, a: xp.insert(a, [1, 2], a), V)
    agree(lambda xp, a: xp.insert(a, 1, 2.7), np.arange(3))


@pytest.mark.parametrize("trim", ["fb", "f", "B", "x"])
def test_trim_zeros(trim):
    for x in (np.pad(V, (2, 3)), np.zeros(3), np.zeros(0), np.pad(M, ((1, 2), (3, 0)))):
        agree(lambda xp, a: [xp.trim_zeros(a, trim), xp.trim_zeros(a, trim, -1)], x)


def test_apply():
    agree(lambda xp, a: xp.apply_along_axis(lambda v, k: v.max() * k, 1, a, 2), T)
    agree(lambda xp, a: xp.apply_along_axis(xp.diag, 1, a), T)
    agree(lambda xp, a: xp.apply_along_axis(len, 0, a), M)
    agree(lambda xp, a: xp.apply_along_axis(xp.sum, 0, a[:, :0]), M)
    agree(lambda xp, a: xp.apply_over_axes(xp.max, a, [0, -1]), T)
    agree(lambda xp, a: xp.apply_over_axes(lambda x, axis: x.ravel(), a, 0), T)
    with ga.allow_scalar():
        agree(lambda xp, a: list(xp.ndenumerate(a)), M[:2, :2])


@pytest.mark.parametrize("bitorder", ["big", "little"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_bits(axis, bitorder):
    for shape in [(3, 19), (16, 0)]:
        agree(lambda xp, a: xp.packbits(a, axis, bitorder), sample("i2", shape) % 3)
    for count in (None, 0, 5, -3, 200, -200):
        agree(
            lambda xp, a, count=count: xp.unpackbits(a, axis, count, bitorder),
            sample("u1", (2, 3)) * 27,
        )
    agree(lambda xp, a: xp.packbits(a), V)
    agree(lambda xp, a: xp.unpackbits(a), V)


@pytest.mark.parametrize("dtype", ["u1", "i4", "c16"])
def test_byteswap(dtype):
    agree(lambda xp, a: [a.byteswap(), a[:, ::2].byteswap(inplace=True)], sample(dtype, (3, 4)))


def test_results_have_numpy_s_order():
    def body(xp, a):
        results = xp.tile(a, 1), xp.block(a), xp.unpackbits(a, 0), xp.delete(a, 1, 0)
        return results, [x.flags.f_contiguous for x in results]

    agree(body, sample("u1", (3, 4)).T)


def test_fields():
    def body(xp, a):
        a.setfield(2, "f8", 8)
        return a.getfield("f8", 0), a.getfield("u1", 15)

    agree(body, sample("c16", 3))
    agree(lambda xp, a: a.getfield("f8", 4), V)


def test_dump(tmp_path):
    x = ga.to_device(M)
    x.dump(tmp_path / "x")
    assert_same(pickle.loads((tmp_path / "x").read_bytes()), M)
    assert_same(pickle.loads(x.dumps()), M)


def test_sources():
    agree(lambda xp: xp.fromiter((i * i for i in range(9)), "i2", 4))
    agree(lambda xp: xp.frombuffer(bytes(range(12)), "u2", 3, 2))
    agree(lambda xp: xp.frombuffer(bytes(8)).fill(1))
    agree(lambda xp: xp.fromstring("1, 2.5", sep=","))
    agree(lambda xp, a: xp.asarray_chkfinite(a, "f4"), V)
    agree(lambda xp: xp.asarray_chkfinite([1, np.inf]))


@pytest.mark.parametrize("flags", [None, "C", ["F", "W"], ["OWNDATA"], "AE", "CF"])
def test_require(flags):
    def body(xp, a):
        views = (a, a.T, a[::2], xp.broadcast_to(a, a.shape))
        results = [xp.require(x, requirements=flags) for x in views]
        kept = [xp.shares_memory(x, a) for x in results]
        return results, kept, [xp.isfortran(x) for x in results]

    agree(body, M)


def test_questions():
    agree(lambda xp, a: [xp.shares_memory(a[::2], y) for y in (a[1::2], a[::3], a + 1, a[:0])], V)
    agree(lambda xp, a: [xp.common_type(a), xp.min_scalar_type(a), xp.iterable(a)], V.astype("f4"))
    agree(lambda xp, a: xp.min_scalar_type(a), np.array(300))


def test_broadcast():
    def body(xp, a):
        both = xp.broadcast(a[:2, None], [1, 2, 3])
        return both.shape, both.size, both.ndim, both.numiter, list(both)

    with ga.allow_scalar():
        agree(body, V)
    agree(lambda xp, a: [isinstance(a.flat, xp.flatiter), xp.broadcast(a, 1).shape], M)
    agree(lambda xp, a: xp.broadcast(a, a.T), M)


def test_a_ufunc_describes_its_loops():
    assert (ga.hypot.types, ga.hypot.ntypes) == (["ee->e", "ff->f", "dd->d"], 3)
    agree(lambda xp: xp.divide.resolve_dtypes((np.dtype("i1"), float, None)))


def test_errstate_refuses_what_it_cannot_do():
    with ga.errstate(divide="ignore"):
        assert ga.geterr()["divide"] == "ignore"
        assert np.float64(1) / 0 == np.inf
    with pytest.raises(ValueError, match="isfinite"):
        ga.errstate(all="raise")
    with pytest.raises(ValueError, match="isfinite"):
        ga.seterr(over="raise")


def test_stride_tricks():
    def body(xp, a):
        tricks = xp.lib.stride_tricks
        windows = tricks.sliding_window_view(a, (2, 3))
        twice = tricks.sliding_window_view(a, (2, 2), (1, 1))
        strided = tricks.as_strided(a, (3, 4), (8, 16))
        return windows, windows.flags.writeable, twice, strided, tricks.as_strided(a, (2, 6))

    agree(body, M)
    for window in (3, (5, 1), (-1, 1)):
        agree(lambda xp, a, w=window: xp.lib.stride_tricks.sliding_window_view(a, w), M)
    with pytest.raises(ValueError, match="outside"):
        ga.lib.stride_tricks.as_strided(ga.to_device(V), (8,), (8,))


STAYING = {
    "tile": lambda x: np.tile(x, 2),
    "repeat": lambda x: np.repeat(x, 2),
    "roll": lambda x: np.roll(x, 2),
    "pad": lambda x: np.pad(x, 2),
    "pad_mean": lambda x: np.pad(x, 2, "mean"),
    "pad_ramp": lambda x: np.pad(x, 2, "linear_ramp"),
    "block": lambda x: np.block([[x], [x]]),
    "insert": lambda x: np.insert(x, 1, 0),
    "delete": lambda x: np.delete(x, 1),
    "diag": lambda x: np.diag(x[0]),
    "triu": np.triu,
    "meshgrid": lambda x: np.meshgrid(x, x)[0],
    "vander": lambda x: np.vander(x[0]),
    "windows": lambda x: np.lib.stride_tricks.sliding_window_view(x, 2, 0),
}


@pytest.mark.parametrize("name", STAYING)
def test_numpy_s_functions_keep_the_data_on_the_device(name):
    x = ga.to_device(M)
    with counted() as counts:
        result = STAYING[name](x)
        ga.evaluate(result)
    assert (counts["uploads"], counts["downloads"]) == (0, 0)
    assert_same(result, STAYING[name](M), ulps=8, scale=1)


def test_results_are_on_the_device_of_their_operand():
    x = ga.to_device(M, "cpu")
    results = [getattr(ga, name)(x, 2) for name in ("tile", "roll", "resize", "delete", "append")]
    results += [ga.pad(x, 1, mode) for mode in ("constant", "wrap", "mean", "linear_ramp")]
    results += [ga.repeat(x, [1, 0, 2, 1], 0), ga.insert(x, [0, 2], 1), ga.insert(x, 1, 1)]
    results += [ga.delete(x, [0, 2]), ga.diag(x[0]), ga.tril(x), *ga.triu_indices_from(x)]
    results += [ga.r_[0:2, x[0], 1], ga.block([x[0], 1]), ga.geomspace(x, 2), ga.packbits(x > 0)]
    assert {str(result.device) for result in results} == {"cpu"}


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ga.vstack([x, V]),
        lambda x: ga.block([x, V]),
        lambda x: ga.append(x, V),
        lambda x: ga.insert(x, 1, V),
        lambda x: ga.meshgrid(x, V),
        lambda x: ga.r_[x, V],
        lambda x: ga.pad(V, 1),
    ],
)
def test_host_operands_meet_the_transfer_guard(call):
    with pytest.raises(ga.TransferError):
        call(ga.to_device(V))


def test_python_numbers_joined_to_an_array():
    agree(lambda xp, x: xp.concatenate([1.5, x, 2], axis=None), sample("f4", 4))
    agree(lambda xp, x: xp.append(x, 2**63), np.array([1, 2**64 - 1], "u8"))


def test_a_diagonal_has_a_whole_number():
    for call in (
        lambda k: ga.tri(3, k=k),
        lambda k: ga.tril(ga.eye(3), k),
        lambda k: ga.triu(ga.eye(3), k),
    ):
        with pytest.raises(TypeError, match="integer"):
            call(0.5)
