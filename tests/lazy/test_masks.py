"""Work through one mask runs at full size with no wait, and x[mask] is still an ordinary array."""

import copy
import operator
import pickle

import numpy as np
import pytest
from oracle import agree, assert_same, counted, sample

import gpuarr as ga


def scale(xp, x, y):
    x[x > 0.5] *= 0.3


def combine(xp, x, y):
    m = abs(x) < 2
    x[m] = x[m] ** 2 + y[m]


def repeat_the_mask(xp, x, y):
    x[x > 0] = xp.sqrt(x[x > 0]) - y[x > 0]


def choose_and_cast(xp, x, y):
    m = y > 0
    x[m] = xp.where(x[m] < 0, x[m].astype("f4"), y[m] / y[0, 0, ...])


def move_rows(xp, x, y):
    m = y[:, 0] > 0
    x[m] += y[m] * y[1]


def fill(xp, x, y):
    x[x < y] = 3


def through_a_view(xp, x, y):
    x[::-2].T[y[1::2].T > 0] -= 1


@pytest.mark.parametrize(
    "update", [scale, combine, repeat_the_mask, choose_and_cast, move_rows, fill, through_a_view]
)
def test_an_update_is_one_launch_and_no_wait(update):
    hosts = [sample("f8", (50, 3), seed) for seed in range(2)]
    x, y = map(ga.to_device, hosts)
    with counted() as counts:
        update(ga, x, y)
    assert (counts["launches"], counts["downloads"]) == (1, 0)
    assert counts["peak_bytes"] <= x.size
    update(np, *hosts)
    assert_same([x, y], hosts)


@pytest.mark.parametrize(("rows", "waits"), [(50, 0), (5000, 1)])
def test_long_rows_are_selected_first_only_in_a_large_array(rows, waits):
    hosts = [sample("f8", (rows, 40), seed) for seed in range(2)]
    x, y = map(ga.to_device, hosts)
    with counted() as counts:
        move_rows(ga, x, y)
    assert counts["waits"] == waits
    move_rows(np, *hosts)
    assert_same([x, y], hosts)


def test_a_piecewise_function_stays_pending():
    host = sample("f8", 99)
    x = ga.to_device(host)
    with counted() as counts:
        y, m = ga.zeros_like(x), x > 0
        y[m] = ga.sqrt(x[m])
        y[~m] = -x[~m]
        ga.evaluate(y)
    assert (counts["launches"], counts["downloads"]) == (1, 0)
    assert_same(y, np.where(host > 0, np.sqrt(abs(host)), -host))


@pytest.mark.parametrize("name", ["sum", "prod", "any", "all"])
def test_exact_reductions_need_no_length(name):
    host = sample("i4", (40, 3))
    x = ga.to_device(host)
    with counted() as counts:
        totals = [getattr(x[m], name)() for m in (x > 0, x[:, 0] > 0, x != x)]
    assert (counts["launches"], counts["downloads"]) == (3, 0)
    assert_same(
        totals, [getattr(host[m], name)() for m in (host > 0, host[:, 0] > 0, host != host)]
    )


def test_a_float_sum_has_the_bits_of_the_stored_selection():
    x = ga.to_device(sample("f4", 50_000))
    stored = ga.to_device(x[x > 0].to_host())
    assert x[x > 0].sum() == stored.sum()


def test_a_mask_is_counted_once():
    x = ga.to_device(sample("f8", 50))
    m = x > 0
    with counted() as counts:
        assert len(x[m]) == len(x[m] * 2) == len(ga.nonzero(m)[0])
    assert counts["downloads"] == 1


def test_elements_outside_the_mask_neither_raise_nor_fetch():
    def body(xp, x, powers, indices):
        m = powers >= 0
        x[m] = x[m] ** powers[m] + 2 ** powers[m] + x[indices[m]]

    agree(body, np.arange(4), np.array([2, -1, 0, -5]), np.array([3, 10**12, -1, 4]))


@pytest.mark.parametrize(
    "body",
    [
        lambda xp, x, m: x.__setitem__(m, x[~m]),
        lambda xp, x, m: x.__setitem__(x > 0, x[x > 1]),
        lambda xp, x, m: x[m] + x[x > 0],
        lambda xp, x, m: x[m] + x,
        lambda xp, x, m: x[m] + x[:1],
        lambda xp, x, m: x[m] ** -1,
        lambda xp, x, m: operator.imul(x[m], 0.5),
        lambda xp, x, m: x[:, None][m] + x[m],
        lambda xp, x, m: x[:, None][m] + x[:, None][m[:, None]],
        lambda xp, x, m: xp.add(x[m], 1, out=x[m]),
        lambda xp, x, m: x.__setitem__(m, x[m] / 2),
        lambda xp, x, m: m.__setitem__(m, x[m] > 2),
    ],
)
def test_other_masks_and_operands_act_as_in_numpy(body):
    agree(body, np.array([4, -2, 1, 3, 0]), np.array([True, True, False, True, False]))


def test_a_selection_keeps_the_values_and_the_mask_of_its_call():
    def body(xp, x):
        m = x > 0
        first, scaled = x[m], x[m] * 2
        alias = scaled
        scaled += 1
        x[m] = scaled
        m[:5] ^= True
        x[m] = 0
        return first, scaled, alias, first + scaled, x[m]

    agree(body, sample("i4", 30))


@pytest.mark.parametrize(
    "use",
    [
        lambda xp, s: (s.shape, s.strides, s.size, s.nbytes, s.flags.c_contiguous, len(s), s.ndim),
        lambda xp, s: s.T,
        lambda xp, s: s.transpose(0),
        lambda xp, s: s.reshape(-1, 1),
        lambda xp, s: s[1:],
        lambda xp, s: (s.__setitem__(slice(1), 9), s),
        lambda xp, s: bool(s),
        lambda xp, s: float(s),
        lambda xp, s: s.tolist(),
        lambda xp, s: str(s),
        lambda xp, s: s @ s,
        lambda xp, s: divmod(s, 2),
        lambda xp, s: xp.zeros_like(s),
        lambda xp, s: xp.concatenate([s, s]),
        lambda xp, s: xp.roll(s, 1),
        lambda xp, s: xp.arange(5)[s],
        lambda xp, s: xp.arange(25).reshape(5, 5)[s, s],
        lambda xp, s: xp.arange(3)[s > 1],
        lambda xp, s: xp.add(xp.arange(3), 1, out=s),
        lambda xp, s: xp.arange(3).sum(where=s > 1),
        lambda xp, s: xp.lib.stride_tricks.as_strided(s, (2,), (16,)),
        lambda xp, s: xp.from_dlpack(s),
        lambda xp, s: pickle.loads(pickle.dumps(s)),
        lambda xp, s: copy.copy(s),
        lambda xp, s: np.cumsum(s),
    ],
)
def test_any_other_use_sees_an_ordinary_array(use):
    agree(lambda xp, x: use(xp, x[x > 0]), np.array([4, -2, 1, 3, 0]))


def test_a_long_computation_moves_to_the_selected_elements():
    x = ga.to_device(np.arange(100_000))
    with counted() as counts:
        few = x[x < 3]
        for _ in range(200):
            few = few + 1
        assert few.tolist() == [200, 201, 202]
    assert counts["peak_bytes"] < x.nbytes / 4


def test_selections_do_not_keep_their_sources_alive():
    block = np.arange(2**20)
    with counted() as counts:
        kept = []
        for _ in range(10):
            batch = ga.to_device(block)
            kept.append(batch[batch < 2])
    assert counts["peak_bytes"] <= 3.2 * block.nbytes
    assert ga.concatenate(kept).tolist() == [0, 1] * 10


def test_explain_evaluates_neither_a_selection_nor_a_view():
    x = ga.to_device(np.arange(6.0))
    with counted() as counts:
        selected, view = ga.explain(ga.exp(x[x > 2])), ga.explain(ga.exp(x)[1:])
    assert counts["launches"] == 0
    assert selected.startswith("float64 array selected by a mask")
    assert view.startswith("float64 view of shape (5,)")
    assert "= exp(x0)" in selected
    assert "= exp(x0)" in view


def test_updates_of_an_array_that_stays_pending_never_wait():
    def body(xp, x, v):
        with counted() as counts:
            for _ in range(100):
                x = x + v * 0.25
                x[x > 1] -= 2
                v[x < -1] *= -1
        assert counts["downloads"] == 0
        return x

    agree(body, sample("f8", 20), sample("f8", 20, 1))
