"""Views of a pending array are read through its inputs, and still share its memory."""

import numpy as np
import pytest
from oracle import agree, assert_same, counted, sample

import gpuarr as ga

VIEWS = {
    "slice": lambda xp, y: y[1:, ::-2],
    "row": lambda xp, y: y[2],
    "element": lambda xp, y: y[1, 2, 3, ...],
    "transpose": lambda xp, y: y.transpose(2, 0, 1),
    "new axis": lambda xp, y: y[:, None],
    "split": lambda xp, y: y.reshape(2, 2, 6, 4, 2),
    "flat": lambda xp, y: y.reshape(-1)[5:],
    "regrouped": lambda xp, y: y.reshape(6, 32),
    "diagonal": lambda xp, y: y.diagonal(1, 0, 2),
    "broadcast": lambda xp, y: xp.broadcast_to(y[0], (3, 6, 8)),
    "windows": lambda xp, y: xp.lib.stride_tricks.sliding_window_view(y, 3, 1),
    "of a view": lambda xp, y: y[::-1].T[2:][:, 1],
    "imaginary": lambda xp, y: y.imag[1:],
    "real": lambda xp, y: y.real.T,
    "bytes": lambda xp, y: y.copy().view("u1")[..., 3:],
    "empty": lambda xp, y: y[:0],
}
BASES = {
    "cheap": lambda xp, x: x * 2,
    "long": lambda xp, x: ((x + 1) * 2 - x) * 4 + x[::-1],
    "broadcast": lambda xp, x: x + x[0, :, :1],
    "Fortran": lambda xp, x: x.copy("F"),
    "constant": lambda xp, x: xp.ones_like(x),
    "counted": lambda xp, x: xp.arange(x.size).reshape(x.shape) - x,
    "gathered": lambda xp, x: x[xp.asarray([3, 3, 0, -1])],
    "rolled": lambda xp, x: xp.roll(x, 2, 1),
    "joined": lambda xp, x: xp.concatenate([x[..., 5:] * 2, x[..., :5]], 2),
    "complex": lambda xp, x: x + 1j * x[::-1],
}


@pytest.mark.parametrize("view", VIEWS)
def test_views_have_numpys_values(view):
    def body(xp, x):
        return [VIEWS[view](xp, base(xp, x)) * 2 for base in BASES.values()]

    agree(body, sample("i2", (4, 6, 8)).astype("f8"))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x * 2)[1:].sum(),
        lambda x: (x * 2).T + x,
        lambda x: ga.exp(x)[::2].max(1),
        lambda x: (x * x).ravel()[1:] + 1,
        lambda x: (x * 1j + 2).imag.sum(),
        lambda x: ga.diff(x * 2),
        lambda x: ga.arange(3600).reshape(60, 60) * x,
    ],
)
def test_the_base_is_never_stored(function):
    x = ga.to_device(sample("f4", (60, 60)))
    with counted() as counts:
        result = function(x)
        ga.evaluate(result)
    assert (counts["launches"], counts["peak_bytes"]) == (1, result.nbytes)
    with ga.fusion(False):
        assert_same(result, function(x).to_host())


def test_slices_of_a_costly_value_compute_it_once():
    x = ga.to_device(sample("f8", 100))
    with ga.profile() as log:
        y = ga.exp(x)
        ga.evaluate(y[2:] * 2 + y[1:-1] + y[:-2])
    assert [record.name.count("exp") for record in log.records if record.kind == "kernel"] == [1, 0]


def test_a_cheap_value_is_stored_once_many_views_have_been_read():
    y = ga.to_device(sample("f8", (50, 4))) * 2
    rows = [y[i] + 1 for i in range(50)]
    assert "evaluated" in ga.explain(y)
    assert_same(ga.stack(rows), y.to_host() + 1)


def test_a_base_and_its_views_see_each_others_writes():
    def body(xp, x):
        y = x * 2
        tail, turned = y[1:], y.T
        before = tail + 0
        y += 1
        after = turned + 0
        tail[0] = 7
        x[...] = 0
        return y, tail, turned, before, after

    agree(body, sample("i4", (3, 5)))


def test_what_is_known_of_a_view_ends_with_a_write_to_its_base():
    def body(xp, x):
        mask = x > 0
        tail = mask[1:]
        first = xp.nonzero(tail)
        mask ^= True
        return first, xp.nonzero(tail)

    agree(body, np.array([1, 1, 1, -1, 1]))


def test_pending_views_know_their_memory():
    y, other = ga.arange(10) * 2, ga.arange(10) * 2
    assert y[1:].base is y
    assert ga.may_share_memory(y[1:], y[:2])
    assert not ga.may_share_memory(y[2:], y[:2])
    assert not ga.may_share_memory(y[1:], other[1:])
    assert not ga.shares_memory(y[1:], other)
    assert ga.shares_memory(y[::3], y[::2])
    with pytest.raises(ValueError, match="outside"):
        ga.lib.stride_tricks.as_strided(other[1:], (10,), (8,))
    view = other[1:]
    with pytest.raises(ValueError, match="resize"):
        other.resize(20)
    assert view.tolist() == list(range(2, 20, 2))


def test_any_strides_over_any_layout():
    rng = np.random.default_rng(0)
    host = np.arange(24).reshape(2, 3, 4)
    x, pushed = ga.to_device(host), 0
    cuts = [slice(None), slice(1), slice(None, None, -1)]
    for _ in range(2000):
        axes, start = rng.permutation(3), rng.integers(24)
        cut = tuple(cuts[k] for k in rng.integers(3, size=3))
        shape, steps = rng.integers(1, 4, 2), rng.integers(-6, 13, 2)
        offsets = start + np.tensordot(steps, np.indices(shape), 1)
        if offsets.min() < 0 or offsets.max() >= 24:
            continue
        want = (host + host[cut]).transpose(axes).copy().ravel()[offsets]
        base = (x + x[cut]).transpose(axes).copy()
        view = ga.lib.stride_tricks.as_strided(base.reshape(-1)[start:], shape, steps * 8)
        assert_same(view + 0, want)
        pushed += "pending" in ga.explain(base)
    assert pushed > 100


def test_equal_views_share_their_steps():
    x = ga.to_device(np.arange(12.0).reshape(3, 4))
    y = x * 2
    result = y[0] * y[1] + y[0] - y[1]
    assert ga.explain(result).count("multiply") == 3
    y[...] = x * 3
    again = y[0] * y[1]
    assert result.tolist() == [-8, 12, 40, 76]
    assert again.tolist() == [0, 45, 108, 189]
