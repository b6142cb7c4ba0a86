"""Memory runs out at each allocation in turn: nothing is lost, and the next call works."""

import gc
import itertools
import os

import numpy as np
import pytest
import scipy.sparse
from oracle import assert_same, sample

import gpuarr as ga
from gpuarr import _core

HOST = sample("i1", (24, 24)).astype("f8") + 99 * np.eye(24)
PLACES = np.arange(48) * 7 % 24


class State:
    """What a user holds: arrays, a view, and pending values that read them."""

    def __init__(self, xp):
        upload = ga.to_device if xp is ga else lambda host: host.copy()
        self.x, self.places = upload(HOST), upload(PLACES)
        self.sparse = upload(scipy.sparse.csr_array(np.tril(HOST)))
        self.row = self.x[3]
        self.double = self.x * 2
        self.shifted = self.double + self.x.T
        self.orphaned = upload(HOST) - self.row

    def arrays(self):
        return [self.x, self.places, self.double, self.shifted, self.orphaned, self.sparse.data]


def assign(target, index, value):
    target[index] = value


CALLS = {
    "upload": lambda xp, s: assign(s.x, ..., HOST[::-1]),
    "update": lambda xp, s: xp.add(s.x, s.double, out=s.x),
    "overlapping write": lambda xp, s: assign(s.x, ..., s.x.T),
    "two outputs": lambda xp, s: xp.divmod(s.x, 7, out=(s.x, s.double)),
    "write to a pending array": lambda xp, s: assign(s.double, slice(2, 5), s.row),
    "reduce": lambda xp, s: s.shifted.sum(0),
    "reduce into": lambda xp, s: s.shifted.max(0, out=s.row),
    "scan into": lambda xp, s: xp.cumsum(s.double, 0, out=s.x),
    "gather": lambda xp, s: s.shifted[s.places],
    "scatter": lambda xp, s: assign(s.x, s.places, s.double[s.places]),
    "add at": lambda xp, s: xp.add.at(s.x, s.places, s.row),
    "select": lambda xp, s: s.shifted[s.double > 0].copy(),
    "masked write": lambda xp, s: assign(s.x, s.double > 0, s.shifted[s.double > 0]),
    "sort in place": lambda xp, s: s.x.sort(0),
    "unique": lambda xp, s: xp.unique(s.shifted, return_counts=True),
    "join into": lambda xp, s: xp.concatenate([s.double[:9], s.shifted[9:]], out=s.x),
    "product into": lambda xp, s: xp.matmul(s.x, s.double, out=s.x),
    "solve": lambda xp, s: xp.linalg.solve(s.double, s.x),
    "eigenvalues": lambda xp, s: xp.linalg.eigvalsh(s.shifted),
    "transform": lambda xp, s: xp.fft.irfft(xp.fft.rfft(s.shifted)),
    "sparse": lambda xp, s: (s.sparse.T @ s.sparse + s.sparse) @ s.shifted,
}


def assert_close(got, want):
    if want is not None:
        assert_same(got, want, ulps=64, scale=999)


def with_shortage(name, granted, refused):
    """Whether the call reached the shortage. If it fails it changes nothing, and then works."""
    ours, theirs = State(ga), State(np)
    before, want = State(np).arrays(), CALLS[name](np, theirs)
    _core.feign_shortage(granted, refused)
    try:
        got, message = CALLS[name](ga, ours), None
    except ga.OutOfMemoryError as error:
        message = str(error)
    finally:
        reached = _core.feign_shortage(0, 0) < refused
    if message:
        assert refused > 1, "one refusal is worth a second try"
        assert " bytes on " in message
        assert_same(ours.arrays(), before)
        got = CALLS[name](ga, ours)
    assert_close(got, want)
    assert_close(ours.arrays(), theirs.arrays())
    return reached


@pytest.fixture
def quick_collections():
    """Each shortage collects garbage, which would walk all that earlier tests imported."""
    gc.collect()
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.mark.parametrize("refused", [1, 10**6], ids=["passing", "lasting"])
@pytest.mark.parametrize("name", CALLS)
def test_a_shortage_at_every_allocation(name, refused, quick_collections):
    in_use = ga.counters()["bytes_in_use"]
    allocations = next(n for n in itertools.count() if not with_shortage(name, n, refused))
    assert allocations > 0
    ga.free_cached_memory()
    assert ga.counters()["bytes_in_use"] <= in_use


@pytest.fixture
def room(quick_collections):
    """Limits memory to so many more bytes."""
    ga.free_cached_memory()
    in_use = ga.memory_info()["in_use"]
    yield lambda nbytes: ga.set_memory_limit(in_use + nbytes)
    ga.set_memory_limit(None)


def test_a_pending_reduction_needs_no_more_memory_and_gives_up_its_input(room):
    host = np.arange(2.0**15)
    room(host.nbytes + 5 * 8)
    totals = [ga.to_device(host + i).sum() for i in range(5)]
    assert [float(total) for total in totals] == [(host + i).sum() for i in range(5)]


def test_a_limit_of_any_size(room):
    theirs, outcomes = State(np), set()
    for nbytes in range(HOST.nbytes * 3, HOST.nbytes * 12, 2000):
        ours = State(ga)
        room(nbytes)
        for name in ("solve", "unique", "transform"):
            try:
                assert_close(CALLS[name](ga, ours), CALLS[name](np, theirs))
                outcomes.add("done")
            except ga.OutOfMemoryError as error:
                outcomes.add("set_memory_limit()" in str(error))
        ga.set_memory_limit(None)
        assert_same(ours.arrays(), theirs.arrays())
    assert outcomes == {"done", True}


def test_garbage_and_plans_make_way(room):
    matrix = ga.to_device(scipy.sparse.csr_array(HOST))
    ga.evaluate(matrix.data)
    room(2**20)
    spare = ga.memory_info()["limit"] - ga.memory_info()["in_use"]
    ga.set_memory_limit(None)
    ga.evaluate(matrix.T @ ga.ones(24), matrix.tocsc().data, ga.fft.fft(ga.ones(24)))
    cycle = [ga.empty(2**19, "u1")]
    cycle.append(cycle)
    del cycle
    room(2**20)
    assert ga.empty(spare, "u1").size == spare


BIG = np.arange(2**17, dtype="f8")

REMNANTS = {
    "a small copy": lambda big: big[:10].copy(),
    "a sample": lambda big: big[::1000] * 2,
    "a mask": lambda big: big > 5,
    "a gather": lambda big: big[[3, 1, 4]],
    "a difference": lambda big: (big[1:] - big[:-1]).astype("f2"),
    "a broadcast of a column": lambda big: big[::200, None] - big[::-300],
    "a broadcast too big to store": lambda big: big[7:1007, None] - big[1000:0:-1],
}


@pytest.mark.parametrize("name", REMNANTS)
def test_memory_that_only_a_pending_array_keeps_makes_way(name, room):
    room(BIG.nbytes * 3 // 2)
    remnant = REMNANTS[name](ga.to_device(BIG))
    assert remnant._pending
    again = ga.to_device(BIG)
    ga.set_memory_limit(None)
    assert_same([remnant, again], [REMNANTS[name](BIG), BIG])


def test_reclaiming_stores_nothing_that_would_take_more_than_it_frees(room):
    room(BIG.nbytes * 4)
    big = ga.to_device(BIG)
    remnants = [big[k : k + len(BIG) // 2] + 1 for k in range(3)]
    del big
    before = ga.memory_info()["in_use"]
    with pytest.raises(ga.OutOfMemoryError):
        ga.empty(BIG.nbytes * 4, "u1")
    assert ga.memory_info()["in_use"] == before
    assert_same(remnants[2], BIG[2 : 2 + len(BIG) // 2] + 1)


@pytest.mark.parametrize(
    "make_huge",
    [
        lambda: ga.zeros(2**40),
        lambda: (a := ga.to_device(BIG))[:, None] - a,
        lambda: ga.broadcast_to(ga.to_device(BIG[:1]), 2**40) + 1,
    ],
)
def test_a_huge_pending_array_does_not_lift_the_cap_on_dead_memory(make_huge):
    huge, before, kept = make_huge(), ga.counters()["bytes_in_use"], []
    for _ in range(12):
        kept.append(ga.empty(before + 2**25, "u1")[:10].copy())
    assert ga.counters()["bytes_in_use"] - before <= 4 * (before + 2**25)
    assert huge._pending


WRITES = {
    "operator": lambda xp, a: a.__iadd__(1),
    "slice": lambda xp, a: assign(a, slice(5, 9), 0),
    "reversal": lambda xp, a: assign(a, ..., a[::-1]),
    "scatter": lambda xp, a: assign(a, xp.arange(9) * 2, 0),
    "sort": lambda xp, a: a[::-1].sort(),
}
BROADCASTS = {
    "outer": lambda xp, a: a[:, None] - a,
    "strided": lambda xp, a: a[:2:-3, None] * a[1:],
    "gather": lambda xp, a: a[(xp.arange(1000)[:, None] + xp.arange(1000)) % 1000],
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("broadcast", BROADCASTS)
def test_a_write_copies_the_input_of_a_value_too_big_to_store(broadcast, write, room):
    host = BIG[:1000].astype("i4")
    a = ga.to_device(host)
    got, want = BROADCASTS[broadcast](ga, a), BROADCASTS[broadcast](np, host)
    room(host.nbytes * 10)
    WRITES[write](ga, a)
    WRITES[write](np, host)
    assert_same([a, got.max(1)], [host, want.max(1)])
    ga.set_memory_limit(None)
    assert_same(got, want)


def test_a_write_copies_only_the_columns_that_are_read(room):
    def outer(xp, m):
        return xp.broadcast_to(m[::-1, None, 3:5], (512, 512, 2)) - m[:, 7, None]

    host = BIG.reshape(512, 256)
    m = ga.to_device(host)
    got = outer(ga, m)
    room(host.nbytes * 17 // 16)
    m += 1
    ga.set_memory_limit(None)
    assert_same([m, got], [host + 1, outer(np, host)])


def test_a_selection_needs_no_more_room_than_its_elements(room):
    x = ga.to_device(np.arange(2**18))
    few = x[x < 3] * 2
    room(x.nbytes + 2**19)
    x += 1
    assert few.tolist() == [0, 2, 4]


def test_a_selection_gives_up_its_source_when_memory_is_short(room):
    x = ga.to_device(np.arange(2**18))
    few = x[x < 3]
    room(x.nbytes + 2**19)
    del x
    ga.empty(2**18)
    assert few.tolist() == [0, 1, 2]


def test_a_late_error_names_the_pending_array_s_shape(room):
    room(2**20)
    with pytest.raises(ga.OutOfMemoryError, match=r"48000000 bytes.*pending.*\(2000, 3000\)"):
        ga.ones((2000, 3000))[0].to_host()


needs_a_whole_gpu = pytest.mark.skipif(
    ga.Device().type == "cpu" or "PYTEST_XDIST_WORKER" in os.environ,
    reason="needs a GPU to itself",
)


@needs_a_whole_gpu
def test_a_refused_allocation_leaves_the_gpu_to_others():
    ga.free_cached_memory()
    before = ga.memory_info()
    with pytest.raises(ga.OutOfMemoryError):
        ga.empty(before["free"] + 2**28, "u1")
    after = ga.memory_info()
    assert after["reserved"] <= before["reserved"]
    assert after["free"] > before["free"] // 2


@needs_a_whole_gpu
def test_a_gpu_that_is_really_full():
    ours, theirs, ballast = State(ga), State(np), []
    for nbytes in (2**32, 2**28, 2**24, 2**21, 2**12):
        with pytest.raises(ga.OutOfMemoryError, match=f"cannot allocate {nbytes} bytes"):
            ballast.extend(ga.empty(nbytes, "u1") for _ in itertools.count())
    readers = ["reduce", "select", "unique", "solve", "transform", "sparse"]
    for name in readers:
        with pytest.raises(ga.OutOfMemoryError):
            ballast.extend(CALLS[name](ga, ours) for _ in range(999))
    # Now the pool holds it all, and kernels, handles and plans need some from the driver.
    ballast.clear()
    for name in readers:
        assert_close(CALLS[name](ga, ours), CALLS[name](np, theirs))
    assert_same(ours.arrays(), theirs.arrays())
    ga.free_cached_memory()
