"""Long index arrays are checked by the launch that uses them, on memory that can be discarded."""

import numpy as np
import pytest
from oracle import agree, assert_same, counted, sample

import gpuarr as ga

COUNT, SIDE = 2**22 + 5, 100


@pytest.fixture
def places():
    return np.random.default_rng(0).integers(-SIDE, SIDE, (2, COUNT))


def bytes_checked_apart(profile):
    return sum(r.nbytes for r in profile.records if r.name.startswith("reduce"))


def test_a_gather_reads_most_of_its_indices_once(places):
    places = places.reshape(1, -1)
    host = sample("f4", SIDE)
    x, index = ga.to_device(host), ga.to_device(places[0])
    with ga.profile() as profile:
        ga.evaluate(result := x[index])
    assert 0 < bytes_checked_apart(profile) < places.nbytes / 3
    assert_same(result, host[places[0]])
    with counted() as counts:
        ga.evaluate(x[index])
    assert counts["waits"] == 0


@pytest.mark.parametrize("name", ["add", "maximum", "bitwise_xor"])
def test_a_merge_reads_most_of_its_indices_once(name, places):
    want, values = sample("i4", (SIDE, SIDE)), sample("i4", COUNT, 1)
    x, rows, columns, on_device = map(ga.to_device, (want, *places, values))
    earlier, want_earlier = x + 1, want + 1
    with ga.profile() as profile:
        getattr(ga, name).at(x, (rows, columns), on_device)
    assert 0 < bytes_checked_apart(profile) < places.nbytes / 3
    getattr(np, name).at(want, tuple(places), values)
    assert_same(x, want)
    assert_same(earlier, want_earlier)


def test_a_store_of_a_number(places):
    want = sample("f8", 3 * SIDE)
    x = ga.to_device(want)
    x[ga.to_device(places[0])] = want[places[0]] = 7
    assert_same(x, want)


@pytest.mark.parametrize("at", [0, COUNT // 2, COUNT - 1])
@pytest.mark.parametrize("bad", [SIDE, -SIDE - 1, 2**63 - 1, -(2**63)])
def test_a_bad_index_raises_and_writes_nothing(bad, at, places):
    host = sample("f4", (SIDE, SIDE))
    places[1, at] = bad
    x, rows, columns = map(ga.to_device, (host, *places))
    for _ in range(2):
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds for axis 1"):
            ga.add.at(x, (rows, columns), 1.0)
    with pytest.raises(IndexError, match=f"index {bad} is out of bounds for axis 1"):
        x[rows, columns]
    with pytest.raises(IndexError, match=f"index {bad} is out of bounds for axis 0"):
        x[0][columns] = 5
    assert_same(x, host)


# Each has one long axis, along which the work is cut in two.
INDICES = {
    "rows": lambda i, j: (i[: 2**22].reshape(-1, 16), j[: 2**22].reshape(-1, 16)),
    "few rows": lambda i, j: (i[: 2**22].reshape(4, -1), j[: 2**20]),
    "transposed": lambda i, j: (i[: 2**22].reshape(-1, 64).T, j[: 2**22].reshape(-1, 64).T),
    "reversed, and one number": lambda i, j: (i[::-1], j[:1]),
    "pending": lambda i, j: (i * 1, j // 2 - i // 3),
    "one known to be in range": lambda i, j: (i, j % SIDE),
    "later axes": lambda i, j: (slice(None), i, j),
    "earlier axes": lambda i, j: (i, j, slice(None)),
}


@pytest.mark.parametrize("name", INDICES)
def test_layouts_of_indices(name, places):
    def body(xp, x, i, j, *unchecked):
        index = INDICES[name](i, j)
        if len(index) == 3:
            x = xp.stack([x, x + 1], 0 if name == "later axes" else 2)
        taken = x[index]
        # By now the range is known, and nothing is tried.
        assert taken.strides == x[index].strides
        totals = x.astype("i4")
        xp.add.at(totals, INDICES[name](*unchecked), taken.astype("i4"))
        return taken, totals

    agree(body, sample("i2", (SIDE, SIDE)), *places, *places[::-1].copy())


def test_no_index_fits_an_empty_axis(places):
    with pytest.raises(IndexError, match="with size 0"):
        ga.zeros(0, "f4")[ga.to_device(places[0])]
