"""Creation, views, assignment, attributes and conversions."""

import copy
import itertools
import pickle
import weakref

import numpy as np
import pytest
from oracle import DTYPES, LAYOUTS, agree, assert_same, counted, sample

import gpuarr as ga


def described(x):
    flags = x.flags
    long_strides = [
        stride for stride, length in zip(x.strides, x.shape, strict=True) if length > 1 and x.size
    ]
    return x, long_strides, flags.c_contiguous, flags["F"], flags.writeable, flags.aligned, x.nbytes


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_creation(dtype):
    def body(xp, model):
        made = [
            xp.zeros((2, 3), dtype),
            xp.ones((2, 3), dtype, "F"),
            xp.full(4, 3, dtype),
            xp.eye(3, 4, 1, dtype),
        ]
        made += [
            xp.zeros_like(model.T),
            xp.ones_like(model, shape=5),
            xp.full_like(model, 2.5),
            xp.zeros((), dtype),
        ]
        return (
            [described(x) for x in made],
            xp.empty_like(model.T).strides,
            xp.empty((2, 0), dtype).shape,
        )

    agree(body, sample(dtype, (2, 3)))
    agree(lambda xp: xp.arange(1, 100, 7, dtype))


CREATIONS = {
    "arange": lambda xp: [
        xp.arange(5),
        xp.arange(5.5),
        xp.arange(10, 0, -3),
        xp.arange(3, 1),
        xp.arange(stop=4),
    ],
    "arange of floats": lambda xp: [
        xp.arange(0.1, 7, 0.3),
        xp.arange(0j, 3 + 3j, 1 + 1j),
        xp.arange(*np.float16([0, 3, 0.5])),
        xp.arange(1, 2, 0.01, "f4"),
        xp.arange(0, 5, 0.5, int),
    ],
    "arange from scalars": lambda xp: [
        xp.arange(xp.asarray(4)),
        xp.arange(np.float32(3)),
        xp.arange(2**62, 2**62 + 3),
    ],
    "arange by zero": lambda xp: xp.arange(1, 5, 0),
    "arange without end": lambda xp: xp.arange(np.inf),
    "linspace": lambda xp: [
        xp.linspace(0, 1, 7),
        xp.linspace(2, -3, 5, False),
        xp.linspace(0, 10, 4, dtype=int),
    ],
    "linspace edges": lambda xp: [
        xp.linspace(0, 1, 0),
        xp.linspace(3, 4, 1),
        xp.linspace(0, 1, 3, retstep=True),
    ],
    "linspace of arrays": lambda xp: xp.linspace([0, 1], [[2.0], [5.0]], 4, axis=-1),
    "linspace count": lambda xp: xp.linspace(0, 1, -1),
    "full": lambda xp: [
        xp.full((2, 3), [1, 2, 3]),
        xp.full(2, 1j),
        xp.full(2, True),
        xp.full(2, np.float32(1)),
    ],
    "full does not fit": lambda xp: xp.full(2, 300, "u1"),
    "full of the wrong shape": lambda xp: xp.full(2, [1, 2, 3]),
    "negative": lambda xp: xp.zeros((2, -1)),
    "too big": lambda xp: xp.zeros((2**40, 2**40)),
    "too many axes": lambda xp: xp.zeros((1,) * 65),
    "float shape": lambda xp: xp.zeros(2.0),
    "array as shape": lambda xp: [
        xp.zeros(xp.asarray([2, 3])),
        xp.ones(np.array([1, 2])),
        xp.ones(xp.asarray(2)),
    ],
    "lists": lambda xp: [
        xp.array([[1, 2.5], [3, 4]]),
        xp.array([]),
        xp.array(3, ndmin=2),
        xp.array([True]),
        xp.asarray(range(3)),
    ],
    "ragged": lambda xp: xp.array([[1], [2, 3]]),
    "lists of arrays": lambda xp: [
        xp.array([xp.ones(2), [3, 4]]),
        xp.array([[xp.ones(2).sum(), 1j]]),
    ],
    "ragged arrays": lambda xp: xp.array([xp.ones(2), xp.ones(3)]),
    "no copy from a list": lambda xp: xp.asarray([1], copy=False),
    "like a host array": lambda xp: described(xp.zeros_like(np.ones((2, 3), "f4").T)),
}


@pytest.mark.parametrize("name", CREATIONS)
def test_creation_call(name):
    agree(CREATIONS[name])


@pytest.mark.parametrize("dtype", ["U3", "M8[s]", "O", "g", "G", [("a", "f4")]], ids=str)
def test_other_dtypes_are_named(dtype):
    for make in (
        lambda: ga.zeros(2, dtype),
        lambda: ga.to_device(np.zeros(2, dtype)),
        lambda: ga.ones(2).astype(dtype),
    ):
        with pytest.raises(TypeError) as caught:
            make()
        assert str(np.dtype(dtype)) in str(caught.value)


INDICES = [
    *[
        np.s_[1],
        np.s_[-1, ::2],
        np.s_[..., 1:],
        np.s_[None, :, None],
        np.s_[::-1, ..., ::-2],
        np.s_[5:],
        (),
    ],
    *[
        np.s_[1, 2, 3, ...],
        np.s_[:, np.int8(1)],
        np.s_[-99:99, 3:1:-1],
        np.s_[:: 2**62],
        np.s_[...],
    ],
    *[np.s_[3], np.s_[:, -5], np.s_[:, :, :, :], np.s_[..., ...], np.s_[::0], np.s_[1.5:], 10**30],
]


@pytest.mark.parametrize("index", INDICES, ids=repr)
def test_basic_indexing(index):
    def write(xp, x):
        x[index] = -x[index][...]
        x[index] += 1

    x = sample("i4", (3, 4, 5))
    agree(lambda xp, x: described(x[index]), x)
    agree(write, x)


def assigning(index, value):
    return lambda xp, x: x.__setitem__(index, value(xp, x) if callable(value) else value)


VIEWS = {
    "reshape": lambda xp, x: [
        x.reshape(6, -1),
        x.reshape((4, 6), order="F"),
        xp.reshape(x, -1),
        x.reshape(2, 1, 12, order="A"),
    ],
    "reshape size": lambda xp, x: [x.reshape(5, -1)],
    "reshape unknowns": lambda xp, x: [x.reshape(-1, -1)],
    "reshape without copy": lambda xp, x: [x.reshape(-1, copy=False)],
    "transpose": lambda xp, x: [
        x.T,
        x.mT,
        x.transpose(1, 0, 2),
        xp.transpose(x, (-1, 0, 1)),
        x.swapaxes(0, 1),
        xp.moveaxis(x, 0, -1),
    ],
    "transpose twice": lambda xp, x: [x.transpose(0, 0, 1)],
    "transpose axis": lambda xp, x: [x.transpose(0, 1, 3)],
    "ravel": lambda xp, x: [x.ravel(), x.ravel("F"), x.ravel("K"), x.flatten("A")],
    "squeeze": lambda xp, x: [x[:1, :, :1].squeeze(), x[:1].squeeze(0), xp.expand_dims(x, (0, -1))],
    "squeeze long axis": lambda xp, x: [x.squeeze(0)],
    "broadcast": lambda xp, x: [xp.broadcast_to(x[:, :1], (5, 2, 3, 4))],
    "broadcast shape": lambda xp, x: [xp.broadcast_to(x, (3, 4))],
    "parts": lambda xp, x: [x.real, x.imag, x.real.imag, x.conj()],
    "view": lambda xp, x: [x.view("i8"), x.view()],
    "view of another size": lambda xp, x: [x.view("f4"), x.view("c16"), x.view("u1")],
    "view that does not divide": lambda xp, x: [x[..., :3].view("c16")],
    "copies": lambda xp, x: [
        x.copy(),
        x.copy("F"),
        xp.copy(x),
        copy.deepcopy(x),
        xp.asfortranarray(x),
        xp.ascontiguousarray(x),
    ],
    "astype": lambda xp, x: [x.astype("c16"), x.astype("f4", "C"), x.astype("c8", copy=False)],
    "astype casting": lambda xp, x: [x.astype("f4", casting="safe")],
    "join": lambda xp, x: [
        xp.concatenate([x, x.real[:1]]).copy(),
        xp.stack([x, x], -1).copy(),
        xp.concatenate([x, x], None),
    ],
    "rows": lambda xp, x: list(x),
}


@pytest.mark.parametrize("layout", ["contiguous", "transposed", "strided", "reversed"])
@pytest.mark.parametrize("name", VIEWS)
def test_view(name, layout):
    def body(xp, x):
        x = LAYOUTS[layout](xp, x)
        return [(*described(view), xp.may_share_memory(view, x)) for view in VIEWS[name](xp, x)]

    agree(body, sample("c8", (2, 3, 4)))


def test_reshape_copies_only_where_numpy_does():
    rng = np.random.default_rng(0)
    host = np.arange(4**4).reshape(4, 4, 4, 4)
    x = ga.to_device(host)
    for _ in range(300):
        index = tuple(slice(None, rng.choice([1, 2, 4]), rng.choice([1, 1, 2])) for _ in range(4))
        axes = rng.permutation(4) if rng.random() < 0.3 else range(4)
        shape = [1, 1, 1]
        for _ in range(host[index].size.bit_length() - 1):
            shape[rng.integers(3)] *= 2
        want, got = (
            host[index].transpose(axes).reshape(shape),
            x[index].transpose(axes).reshape(shape),
        )
        assert_same(got, want)
        assert ga.may_share_memory(got, x) == np.shares_memory(want, host)


ASSIGNMENTS = {
    "scalar": assigning(np.s_[1:], 7),
    "float truncates": assigning(np.s_[1:], -2.7),
    "nan": assigning(np.s_[1:], np.nan),
    "too large": assigning(np.s_[1:], 2**40),
    "complex": assigning(np.s_[1:], 1j),
    "none": assigning(np.s_[1:], None),
    "list": assigning(np.s_[:, 1], [1.5, 2, 3]),
    "host array": assigning(np.s_[::-1], np.arange(4.0)),
    "leading ones": assigning(0, lambda xp, x: x[None, 2:] * 2),
    "wrong shape": assigning(0, lambda xp, x: x),
    "transposed self": assigning(np.s_[:, :3], lambda xp, x: x[:, :3].T),
    "delete": lambda xp, x: x.__delitem__(0),
    "fill": lambda xp, x: x[::2].fill(9),
    "real": lambda xp, x: setattr(x, "real", 4),
    "imag": lambda xp, x: setattr(x, "imag", 4),
    "flat": lambda xp, x: (
        setattr(x.T, "flat", [1, 2, 3, 4, 5]),
        x.flat.__setitem__(np.s_[::5], 0),
        x.T.flat[2:7],
    ),
    "copyto": lambda xp, x: (xp.copyto(x, x[::-1] * 2, where=x > 0), xp.copyto(x[0], 3)),
    "copyto casting": lambda xp, x: xp.copyto(x, x * 0.5),
    "read-only": lambda xp, x: (x.setflags(write=False), x[1:].fill(0)),
}


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_assignment(name):
    agree(ASSIGNMENTS[name], sample("i4", (3, 4)))


def test_overlapping_assignment_copies_its_source_first():
    x = ga.arange(100_000)
    x[::2] = x[:50_000]
    assert np.array_equal(x[::2].to_host(), np.arange(50_000))


def test_dropping_imaginary_parts_warns():
    z = ga.ones(2, "c8")
    for drop in (lambda: z.astype("f4"), lambda: ga.ones(2).__setitem__(..., z)):
        with pytest.warns(np.exceptions.ComplexWarning):
            drop()


CONVERSIONS = {
    "numbers": lambda xp, x: (
        float(x.sum()),
        int(x.max() + 0.5),
        complex(x.min() * 1j),
        bool(x[:1, :1]),
        round(x.max() / 2),
    ),
    "item": lambda xp, x: (
        x.item(5),
        x.item(-1),
        x.item(1, 2),
        x.T.item((2, 1)),
        x[:1, :1].item(),
        x.tolist(),
    ),
    "item of many": lambda xp, x: x.item(),
    "item out of range": lambda xp, x: x.item(12),
    "truth of many": lambda xp, x: bool(x),
    "truth of none": lambda xp, x: bool(x[:0]),
    "float of many": lambda xp, x: float(x),
    "index": lambda xp, x: ("abcdefghijkl"[x.argmax()], x[x.sum(1).argmin()], x[: x.argmin()]),
    "float as index": lambda xp, x: [1][x.mean()],
    "contains": lambda xp, x: (x.item(3) in x, 99 in x),
    "format": lambda xp, x: (f"{x.max() / 4:.3f}", f"{x.max():4d}", f"{x.max()}", f"{x}"),
    "bytes": lambda xp, x: (x.tobytes(), x.tobytes("F")),
    "length": lambda xp, x: (len(x), xp.shape([x, x]), xp.ndim(x), xp.size(x, 1), x.itemsize),
    "length of a scalar": lambda xp, x: len(x[0, 0, ...]),
    "iterate a scalar": lambda xp, x: iter(x[0, 0, ...]),
    "hash": lambda xp, x: hash(x),
    "hash of a scalar": lambda xp, x: hash(x.sum()),
}


@pytest.mark.parametrize("name", CONVERSIONS)
def test_conversion(name):
    agree(CONVERSIONS[name], sample("i8", (3, 4)))


def test_a_scalar_rebinds_and_a_0d_array_changes():
    def body(xp, x):
        total, cell = x.sum(), x[0, ...]
        kept_total, kept_cell = total, cell
        total += 0.5
        cell += 1
        return total, kept_total, kept_cell, round(total, 0)

    agree(body, np.arange(3))


def test_base_and_lifetime():
    x = ga.zeros(8)
    view, alive = x[1:][::2], weakref.ref(x)
    assert (x.base, x.flags.owndata, view.base is x, view.flags.owndata) == (
        None,
        True,
        True,
        False,
    )
    del x
    assert alive() is not None
    del view
    assert alive() is None


@pytest.mark.parametrize("protocol", range(2, pickle.HIGHEST_PROTOCOL + 1))
def test_pickle(protocol):
    for dtype in DTYPES:
        host = sample(dtype, (3, 4)).T
        restored = pickle.loads(pickle.dumps(ga.to_device(host), protocol))
        assert_same(restored, host)
        assert (restored.device, restored.strides, restored.flags.writeable) == (
            ga.Device(),
            host.strides,
            True,
        )
    assert pickle.loads(pickle.dumps(ga.zeros(2, memory="pinned"), protocol)).memory == "pinned"
    assert pickle.loads(pickle.dumps(ga.add, protocol)) is ga.add


def test_a_pickle_from_an_absent_gpu_opens_on_the_current_device():
    restore, (version, values, details) = ga.arange(3).__reduce__()
    x = restore(version, values, {**details, "device": "cuda:63"})
    assert (x.device, x.tolist()) == (ga.Device(), [0, 1, 2])
    with pytest.raises(pickle.UnpicklingError, match="upgrade"):
        restore(version + 1, values, details)


@pytest.mark.parametrize("dtype", ["?", "i1", "i8", "f2", "f8", "c8"])
def test_printing(dtype):
    for shape in [(), (0,), (2, 0), (5,), (3, 4), (1001,), (40, 50), (2, 600), (7, 1, 13, 12)]:
        agree(lambda xp, x: (repr(x), str(x), str(x.T)), sample(dtype, shape))
    with np.printoptions(threshold=5, edgeitems=1, precision=2, linewidth=30):
        agree(lambda xp, x: (repr(x), str(x)), sample(dtype, (4, 2, 9)))


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))), ids=str)
def test_order_k(axes):
    def body(xp, x):
        x = x.transpose(axes)
        repeated = [xp.broadcast_to(part, x.shape) for part in (x[:1], x[:, :1], x[..., :1])]
        return [
            [part.ravel("K") for part in (x, *repeated)],
            [xp.empty_like(part, shape=(4, 2, 3)).strides for part in (x, x[..., ::2])],
            [xp.concatenate([x, x + 1], axis).strides for axis in range(3)],
            xp.concatenate([x, x + 1], 1),
        ]

    agree(body, sample("i8", (3, 4, 5)))


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x: xp.asarray(view := x[::2], order="A") is view,
        lambda xp, x: [xp.array([[1], [2]], ndmax=2), xp.array(x[None], ndmax=1)],
        lambda xp, x: xp.array([[1], [2]], ndmax=1),
        lambda xp, x: xp.array([1], ndmin=2, ndmax=1),
        lambda xp, x: xp.array(x, ndmin=65),
        lambda xp, x: xp.array(x, copy="never"),
        lambda xp, x: xp.copyto(x, 4, where=[0, 2, 0, 1]),
        lambda xp, x: xp.copyto(x, 4, where=x),
    ],
)
def test_rare_options_of_array_and_copyto(call):
    agree(call, sample("f4", 4))


def test_as_strided_checks_bounds_on_request():
    with pytest.raises(ValueError, match="outside"):
        ga.lib.stride_tricks.as_strided(ga.ones(4, "f4"), (5,), check_bounds=True)


@pytest.mark.parametrize("is_pending", [False, True])
def test_setting_the_shape_changes_that_array_alone(is_pending):
    host = np.arange(12.0)
    x = ga.to_device(host) + 0 if is_pending else ga.to_device(host)
    earlier, evens = x * 2, x[::2]
    x.shape, evens.shape = (3, -1), (2, 3)
    x[0] = -1
    host.reshape(3, 4)[0] = -1
    assert_same(x, host.reshape(3, 4))
    assert_same(evens, host[::2].reshape(2, 3))
    assert_same(earlier, np.arange(12.0) * 2)


def test_a_shape_that_cannot_be_set():
    x = ga.zeros((2, 3))
    for array in (x.T, x.sum()):
        with pytest.raises(AttributeError, match=r"x\.reshape"):
            array.shape = -1
    with pytest.raises(ValueError, match="reshape"):
        x.shape = 5
    assert x.shape == (2, 3)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ga.arange("2000-01", "2001-01", dtype="datetime64[M]"),
        lambda: ga.arange(np.datetime64("2000-01"), np.datetime64("2001-01")),
        lambda: ga.arange("a"),
    ],
)
def test_a_range_of_dates_is_refused(call):
    with pytest.raises(TypeError, match="no dates or strings"):
        call()


def test_printing_downloads_only_what_it_shows():
    huge = ga.broadcast_to(ga.to_device(np.arange(10**4)), (10**6, 10**4))
    with counted() as counts:
        text = repr(huge)
    assert text == repr(np.broadcast_to(np.arange(10**4), huge.shape))
    assert (counts["downloads"], counts["peak_bytes"]) == (1, 36 * 8)


def test_ranges_of_python_floats_have_numpy_s_bits():
    starts = [0, -0.0, 0.1, -0.3, 1, 1e15, 1e-20, -7.25]
    for start, step, count in itertools.product(
        starts, [0.1, -0.3, 1, 0.7, 1e-18], [-1, 0.5, 2, 99]
    ):
        arguments = start, float(start + count * step), step
        assert ga.arange(*arguments).to_host().tobytes() == np.arange(*arguments).tobytes()
