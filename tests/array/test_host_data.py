"""Host data as people have it, by each way in: the same values as from a clean array."""

import array
import collections

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same, counted, sample, unaligned

import gpuarr as ga

CLEAN = sample("f8", (5, 4))


def read_only(host):
    host = host.copy()
    host.flags.writeable = False
    return host


def mapped(folder, host, mode="r"):
    np.save(folder / "data.npy", host)
    return np.load(folder / "data.npy", mmap_mode=mode)


def field(host):
    records = np.zeros(host.shape, [("flag", "u1"), ("value", ">f8")])
    records["value"] = host
    return records["value"]


FORMS = {
    "big-endian": lambda folder: CLEAN.astype(">f8"),
    "unaligned": lambda folder: unaligned(np, CLEAN),
    "read-only": lambda folder: read_only(CLEAN),
    "Fortran": lambda folder: np.asfortranarray(CLEAN),
    "reversed": lambda folder: CLEAN[::-1, ::-1].copy()[::-1, ::-1],
    "mapped": lambda folder: mapped(folder, CLEAN),
    "mapped, Fortran, big-endian": lambda folder: mapped(folder, CLEAN.astype(">f8", order="F")),
    "a record's field": lambda folder: field(CLEAN),
    "matrix": lambda folder: CLEAN.view(np.matrix),
    "memoryview": lambda folder: memoryview(CLEAN.astype(">f8")),
    "rows": lambda folder: [array.array("d", row) for row in CLEAN],
    "deque": lambda folder: collections.deque(CLEAN),
    "DataFrame": lambda folder: pd.DataFrame(CLEAN, index=list("edcba")),
    "Series in a list": lambda folder: [pd.Series(row, index=[3, 2, 1, 0]) for row in CLEAN],
}


def assigned(index):
    def way(host):
        x = ga.zeros(np.shape(host))
        x[index] = host
        return x

    return way


def copied(host):
    ga.copyto(x := ga.empty(np.shape(host)), host)
    return x


WAYS = {
    "to_device": ga.to_device,
    "pinned": lambda host: ga.to_device(host, memory="pinned"),
    "asarray": ga.asarray,
    "array": lambda host: ga.array(host, "f8", order="F"),
    "full": lambda host: ga.full(np.shape(host), host),
    "assignment": assigned(...),
    "scatter": assigned(np.arange(5)),
    "copyto": copied,
    "operand": ga.transfers("auto")(lambda host: ga.add(ga.zeros(()), host)),
    "joined": ga.transfers("auto")(lambda host: ga.stack([host, ga.zeros(np.shape(host))])[0]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_in(form, tmp_path):
    host = FORMS[form](tmp_path)
    for way in WAYS.values():
        x = way(host)
        assert_same(x, CLEAN)
        x[...] = 0
    np.testing.assert_array_equal(np.asarray(host), CLEAN)


def test_indices(tmp_path):
    x, rows = ga.to_device(CLEAN), np.array([4, 0, 2])
    forms = [rows.astype(">i2"), unaligned(np, rows), mapped(tmp_path, rows), pd.Index(rows)]
    for index in [*forms, pd.Series(rows, index=[2, 1, 0]), array.array("b", rows)]:
        assert_same([x[index], ga.take(x, index, 0)], [CLEAN[rows]] * 2)
    assert_same(x[pd.Series(CLEAN[:, 0]) > 0], CLEAN[CLEAN[:, 0] > 0])


def test_every_way_out(tmp_path):
    x, zeros = ga.to_device(CLEAN), CLEAN * 0
    for out in [mapped(tmp_path, zeros, "r+"), field(zeros), unaligned(np, zeros)]:
        assert x.to_host(out) is out
        np.testing.assert_array_equal(out, CLEAN)
    with pytest.raises(ValueError, match="read-only"):
        x.to_host(mapped(tmp_path, zeros))


def test_a_read_only_mapping_that_is_shared_stays_read_only(tmp_path):
    x = ga.from_dlpack(mapped(tmp_path, CLEAN))
    for each in (x, x.base, x[1:]):
        with pytest.raises(ValueError, match="WRITEABLE"):
            each.flags.writeable = True
    assert_same(x * 2, CLEAN * 2)


def test_pandas_columns():
    frame = pd.DataFrame({"n": [1, 2], "x": [0.5, None], "name": ["a", "b"]})
    assert_same(ga.to_device(frame[["n", "x"]]), np.array([[1, 0.5], [2, np.nan]]))
    assert_same(ga.to_device(frame["n"].astype("Int64")), np.array([1, 2]))
    assert_same(ga.to_device(frame["x"].astype("Float64")), np.array([0.5, np.nan]))
    for unfit in (frame, frame["name"], pd.Series(pd.to_datetime(["2020-01-01"]))):
        with pytest.raises(TypeError, match=r"object|datetime64"):
            ga.to_device(unfit)


MASKED = np.ma.masked_less(CLEAN, 0)
REFUSALS = {
    **{name: lambda way=way: way(MASKED) for name, way in WAYS.items()},
    "in a list": lambda: ga.to_device(list(MASKED)),
    "beside a device array": lambda: ga.array([ga.zeros(4), MASKED[0]]),
    "an element": lambda: ga.ones(3) + np.ma.masked,
    "an element in a list": lambda: ga.array([1.0, np.ma.masked]),
    "an assigned element": lambda: ga.ones(3).fill(np.ma.masked),
    "an index": lambda: ga.ones(3)[np.ma.masked_equal([0, 1], 1)],
    "a mask": lambda: ga.ones((5, 4))[MASKED > 0],
}


def test_a_deque_of_recent_values_stays_on_the_device():
    x = ga.arange(4.0)
    recent = collections.deque(((x * step).sum() for step in range(5)), maxlen=3)
    with counted() as counts:
        got = ga.mean(recent), ga.array(recent), ga.mean(collections.deque([1, 2]))
        assert ga.shape(recent) == (3,)
    assert counts["downloads"] == 0
    assert_same(got, (np.float64(18), np.array([12.0, 18, 24]), np.float64(1.5)))


@pytest.mark.parametrize("name", REFUSALS)
def test_a_mask_is_never_dropped(name):
    with pytest.raises(TypeError, match="mask"):
        REFUSALS[name]()
