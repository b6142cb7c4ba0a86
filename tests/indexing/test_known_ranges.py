"""Indices that are in range by their own steps need no check. No other may go without one."""

import numpy as np
import pytest
from oracle import agree, counted, sample

import gpuarr as ga

IN_RANGE = [
    "(k + 1) % 50",
    "xp.clip(k, 0, 49)",
    "xp.maximum(xp.minimum(k, 49), -50)",
    "k & 31",
    "xp.arange(100) // 2",
    "49 - xp.arange(50)",
    "(k % 7) * 7 + k % 2",
    "xp.where(k > 0, 3, k % 5)",
    "k.astype('u1') // 6",
]


@pytest.mark.parametrize("text", IN_RANGE)
def test_no_wait(text):
    def body(xp, x, k):
        return x[eval(text)]

    hosts = np.arange(50.0), sample("i8", 100)
    agree(body, *hosts)
    arrays = list(map(ga.to_device, hosts))
    with counted() as counts:
        ga.evaluate(body(ga, *arrays))
    assert (counts["waits"], counts["launches"]) == (0, 1)


def test_draws_and_other_spellings_do_not_wait():
    x, k = ga.to_device(np.ones((50, 50))), ga.to_device(sample("i8", (50, 3)))
    with counted() as counts:
        ga.evaluate(x[ga.random.randint(50, size=9)], ga.take_along_axis(x, k % 50, 1))
        ga.add.at(x, (k % 50, k & 7), 1)
    assert counts["waits"] == 0


# Each makes positions of up to 49 from a 50 x 50 matrix, with so many waits of its own.
POSITIONS = {
    "xp.argsort(m[0])": 0,
    "xp.argsort(m, 0)[::-1, 3]": 0,
    "xp.lexsort((m[0], m[1]))": 0,
    "xp.argsort(m[0])[xp.argsort(m[1])]": 0,
    "(m + 2 * xp.eye(50)).argmax(1)": 0,
    "(m + 2 * xp.eye(50) + xp.arange(9)[:, None, None]).argmax(2)[3]": 0,
    "xp.searchsorted(xp.sort(m[0, 1:]), 2 * m[1])": 0,
    "xp.array([3, 49, 0])": 0,
    "xp.flatnonzero(m[0] >= m[0, -1:])": 1,
    "xp.nonzero(m > 0.1)[0]": 1,
    "xp.nonzero(m > 0.1)[1]": 1,
}
MATRIX = np.random.default_rng(0).random((50, 50))


@pytest.mark.parametrize("text", POSITIONS)
def test_positions_are_checked_only_for_a_shorter_axis(text):
    def body(xp, x, m):
        return x[eval(text)]

    agree(body, np.arange(50.0), MATRIX)
    x, m = ga.to_device(np.arange(50.0)), ga.to_device(MATRIX)
    with counted() as counts:
        ga.evaluate(body(ga, x, m))
    assert counts["waits"] == POSITIONS[text]
    with pytest.raises(IndexError, match="index 49"):
        body(ga, x[:49], m)


def write_element(k):
    with ga.allow_scalar():
        k[0] = k[1] + 50


WRITES = {
    "in place": lambda k: k.__iadd__(1),
    "slice": lambda k: k[:1].fill(50),
    "element": write_element,
    "scatter": lambda k: ga.add.at(k, [0], 50),
    "mask": lambda k: k.__setitem__(k == 49, 50),
    "bytes": lambda k: k[:1].view("u1")[1:2].fill(1),
    "scan": lambda k: ga.cumsum(k, out=k),
    "upload": lambda k: ga.copyto(k, ga.to_device(np.full(k.shape, 50))),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("text", POSITIONS)
def test_positions_are_checked_once_written(text, write):
    k = eval(text, {"xp": ga, "m": ga.to_device(MATRIX)})
    WRITES[write](k)
    with pytest.raises(IndexError):
        ga.zeros(50)[k]
    assert len(ga.bincount(k, minlength=50)) > 50


@pytest.mark.parametrize("read", ["k.view('u1')[1:-7].view('i8')", "k.view('u1').view('f8') + 50"])
def test_the_bytes_of_positions_are_not_positions(read):
    k = eval(read, {"k": ga.argsort(ga.to_device(MATRIX[0]))})
    with pytest.raises(IndexError):
        ga.zeros(50)[k.astype("i8")]


@pytest.mark.parametrize(("minlength", "waits"), [(0, 1), (49, 1), (50, 0), (60, 0)])
def test_bincount_waits_only_to_learn_its_length(minlength, waits):
    def body(xp, m):
        return xp.bincount(m.argmin(1), minlength=minlength)

    agree(body, MATRIX)
    m = ga.to_device(MATRIX)
    with counted() as counts:
        body(ga, m)
    assert counts["waits"] == waits


@pytest.mark.parametrize("text", ["xp.nonzero(v > 0.5)[0]", "xp.argsort(v)[::-2]"])
def test_a_store_at_distinct_positions_is_one_launch(text):
    def body(xp, v):
        k = eval(text)
        with counted() as counts:
            v[k] = k * 2.0
        assert counts["waits"] == 0 and counts["launches"] == (xp is ga)

    agree(body, MATRIX[0])


@pytest.mark.parametrize(
    "text",
    [
        "xp.nonzero(m > 0.5)[0]",
        "xp.nonzero(m > 0.5)[1]",
        "xp.argsort(m).reshape(-1)",
        "xp.broadcast_to(xp.argsort(m[0]), (40, 50))",
        "xp.broadcast_to(xp.arange(50), (50, 50))[m > 0.5]",
        "m.argmax(1)",
    ],
)
def test_the_last_value_wins_at_positions_that_repeat(text):
    def body(xp, v, m):
        k = eval(text)
        v[k] = xp.arange(float(k.size)).reshape(k.shape)

    agree(body, np.zeros(50), MATRIX)


def test_the_place_of_a_maximum_is_unravelled_with_no_wait():
    def body(xp, m, shape=(50, 50)):
        with counted() as counts:
            place = xp.unravel_index(m.argmax(), shape)
            flat = xp.ravel_multi_index(place, shape)
        assert counts["waits"] == 0
        return *place, flat

    agree(body, MATRIX)
    with pytest.raises(ValueError, match="out of bounds"):
        body(ga, ga.arange(2500), (50, 49))


@pytest.mark.parametrize("last", [-601, -600, -1, 599, 600])
@pytest.mark.parametrize("count", [2, 513])
def test_a_grid_of_indices(count, last):
    def body(xp, x, rows, columns):
        x[xp.ix_(rows, columns)] += 1
        return x[rows[:, None], columns], x[columns[:, None], rows]

    agree(body, sample("f8", (600, 600)), np.arange(7), np.append(np.arange(1, count), last))


def test_a_grid_that_is_used_again_is_not_checked_again():
    x, k = ga.zeros((600, 600)), ga.to_device(np.arange(600))
    for _ in range(3):
        with counted() as counts:
            ga.evaluate(x[k[:, None], k[None, :9]])
    assert (counts["waits"], counts["launches"]) == (0, 1)


@pytest.mark.parametrize(("first", "dtype"), [(0, "u1"), (0, "u8"), (-1, "i4"), (0, "i8")])
def test_sums_of_an_unchanged_index_stop_waiting(first, dtype):
    def body(xp, x, k):
        for _ in range(2):
            with counted() as counts:
                total = x[k + 1] + x[k.astype("i2") - 1] + x[49 - k - 1]
        assert counts["waits"] == 0
        with pytest.raises(IndexError):
            x[k + 2]
        k[:1] += 50
        with pytest.raises(IndexError):
            x[k + 1]
        return total

    k = np.append(first, np.arange(600) % 49)
    agree(body, np.arange(50.0), k.astype(dtype))


def test_a_reduction_is_not_measured_before_it_has_run():
    ones, x = ga.to_device(np.ones((20_000, 100), "i1")), ga.zeros((50, 50))
    for _ in range(3):
        # Leaves valid indices in the memory that the totals are likely to get.
        ga.evaluate(ga.zeros(20_000, "i8"))
        totals = ones.sum(1)
        with pytest.raises(IndexError, match="index 100"):
            x[totals, totals]


def random_index(rng, depth):
    if depth == 0:
        return rng.choice(["k", "k", "xp.arange(64)", "(7 - xp.arange(64))", "(k > 0)"])
    a, b = random_index(rng, depth - 1), random_index(rng, rng.integers(depth))
    n, dtype = (
        rng.choice([-3, 0, 1, 2, 9, 63, 64, 65, 127]),
        rng.choice(["i1", "u1", "i4", "u8", "i8"]),
    )
    number = f"xp.asarray({n}).astype('{dtype}')"
    b = b if rng.random() < 0.3 else number
    forms = [f"({a} {sign} {b})" for sign in ("+", "-", "*", "//", "%", "%", "&")]
    forms += [f"xp.{name}({a}, {b})" for name in ("minimum", "maximum")]
    return rng.choice([*forms, f"xp.where(k > 3, {a}, {b})", f"{a}.astype('{dtype}')"])


@pytest.mark.parametrize("seed", range(8))
def test_random_indices_raise_as_in_numpy(seed):
    rng = np.random.default_rng(seed)
    k = np.append(rng.integers(-300, 300, 60), [0, -1, 2**63 - 1, -(2**63)])
    for _ in range(150):
        text = random_index(rng, rng.integers(1, 4)).replace("xp.asarray", "np.int64")
        length = rng.choice([1, 8, 63, 64, 65, 127, 256])

        def body(xp, x, k, text=text):
            with np.errstate(all="ignore"):
                return x[eval(text)]

        agree(body, np.arange(length), k)


@pytest.mark.parametrize(("low", "dtype"), [(0, "i8"), (-9, "i8"), (-64, "i1"), (0, "u1")])
def test_random_indices_from_a_measured_array_raise_as_in_numpy(low, dtype):
    rng = np.random.default_rng(0)
    host = np.arange(low, low + 64).astype(dtype)
    arrays = {np: host, ga: ga.to_device(host)}
    for _ in range(200):
        text = random_index(rng, rng.integers(1, 3)).replace("xp.asarray", "np.int64")

        def body(xp, x, text=text):
            with np.errstate(all="ignore"):
                return x[eval(text, {"xp": xp, "np": np, "k": arrays[xp]})]

        agree(body, np.arange(rng.choice([8, 54, 55, 63, 64, 65, 127])))
