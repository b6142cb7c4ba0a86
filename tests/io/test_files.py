"""Files, and gpuarr.testing."""

import gzip
import io

import numpy as np
import pytest
from oracle import DTYPES, agree, assert_same, counted, sample

import gpuarr as ga

M = sample("f8", (3, 4))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_npy_files_are_numpy_s(dtype):
    host = sample(dtype, (3, 4)).T
    ours, theirs, x = io.BytesIO(), io.BytesIO(), ga.to_device(host)
    with counted() as counts, ga.transfers("strict"):
        np.save(ours, x)
        ours.seek(0)
        loaded = ga.load(ours)
    np.save(theirs, host)
    assert ours.getvalue() == theirs.getvalue()
    assert (counts["uploads"], counts["downloads"]) == (1, 1)
    assert_same(loaded, host)


@pytest.mark.parametrize("write", [ga.savez, ga.savez_compressed, np.savez])
def test_archives(write, tmp_path):
    x = ga.to_device(M)
    with ga.transfers("strict"):
        write(tmp_path / "a", x, host=M + 1, rows=[x[0], x[1]], label="text")
    with ga.load(tmp_path / "a.npz") as archive:
        assert sorted(archive) == sorted(archive.files) == ["arr_0", "host", "label", "rows"]
        assert "label" in archive
        assert_same([archive[name] for name in ("arr_0", "host", "rows")], [M, M + 1, M[:2]])
        with pytest.raises(TypeError, match=r"<U4.*numpy\.load"):
            archive["label"]


def test_mapped_and_big_endian_files(tmp_path):
    np.save(tmp_path / "a", M.astype(">f8"))
    mapped = ga.load(tmp_path / "a.npy", mmap_mode="r")
    assert_same(mapped, M)
    assert not mapped.flags.writeable
    with pytest.raises(ValueError, match="would reach the file"):
        ga.load(tmp_path / "a.npy", mmap_mode="r+")


def test_pickles_load_only_when_allowed(tmp_path):
    ga.to_device(M).dump(tmp_path / "a")
    with pytest.raises(ValueError, match="pickle"):
        ga.load(tmp_path / "a")
    assert_same(ga.load(tmp_path / "a", allow_pickle=True), M)


def test_text(tmp_path):
    def body(xp, a):
        path = tmp_path / "table.csv"
        xp.savetxt(path, a, delimiter=",", header="a,b,c,d")
        columns = xp.loadtxt(path, "f4", delimiter=",", usecols=(0, 2), unpack=True)
        return path.read_text(), xp.loadtxt(path, delimiter=","), columns

    agree(body, M)
    agree(lambda xp: xp.genfromtxt(["1,,3", "4,5,"], delimiter=",", filling_values=-1))
    agree(lambda xp: xp.loadtxt(["1 2.5", "3 4"], dtype="i4,f4", unpack=True))
    agree(lambda xp: xp.loadtxt(["1 2", "3 x"]))


@pytest.mark.parametrize("read", [ga.loadtxt, ga.genfromtxt])
def test_a_row_lost_to_a_spreadsheet_error_is_named(read, tmp_path):
    text = "# x,y\n1,2\n#N/A,4\n#DIV/0!,6\n7,8\n"
    (tmp_path / "a.csv").write_text(text)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    for source, options in [
        (tmp_path / "a.csv", {}),
        (str(tmp_path / "a.csv.gz"), {"encoding": "utf-16"}),
        (io.StringIO(text), {}),
    ]:
        with pytest.warns(UserWarning, match="2 row.*line 3, '#N/A,4'") as caught:
            assert read(source, delimiter=",", **options).tolist() == [[1, 2], [7, 8]]
        assert caught[0].filename == __file__
    assert read(tmp_path / "a.csv", delimiter=",", comments="#").shape == (2, 2)
    kept = ga.genfromtxt(tmp_path / "a.csv", delimiter=",", comments=None, skip_header=1)
    assert_same(kept, np.array([[1, 2], [np.nan, 4], [np.nan, 6], [7, 8]]))
    with pytest.raises(FileNotFoundError, match="absent"):
        read(tmp_path / "absent.csv")


def test_tables_that_are_not_plain_numbers_are_refused():
    with pytest.raises(TypeError, match=r"numpy\.genfromtxt"):
        ga.genfromtxt(["a b", "1 2"], names=True)
    with pytest.raises(TypeError, match="mask"):
        ga.genfromtxt(["1,", "1,2"], delimiter=",", usemask=True)


@pytest.mark.parametrize("sep", ["", ";"])
def test_raw_files(sep, tmp_path):
    def body(xp, a):
        a.T.tofile(tmp_path / "raw", sep)
        return (tmp_path / "raw").read_bytes(), xp.fromfile(tmp_path / "raw", count=7, sep=sep)

    agree(body, M)


def test_assertions_download_their_arguments():
    x = ga.to_device(M)
    with ga.transfers("strict"):
        ga.testing.assert_array_equal(x, M)
        ga.testing.assert_allclose(actual=x + 1e-12, desired=x, atol=1e-9)
        ga.testing.assert_equal({"a": [x, x.max()]}, {"a": [M, M.max()]})
        ga.testing.assert_array_less(x, x + 1)
        with pytest.raises(AssertionError, match="Mismatched elements: 12 / 12"):
            ga.testing.assert_allclose(x, x + 1)
        with pytest.raises(AssertionError, match="dtype"):
            ga.testing.assert_array_equal(x > 9, ga.zeros_like(x), strict=True)


def test_assertions_that_compare_no_arrays():
    agree(lambda xp, x: xp.testing.assert_(x.any()), sample("f4", 4))
    agree(lambda xp, x: xp.testing.assert_raises(ValueError, x.reshape, 3), sample("f4", 4))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_npy_files_of_every_version_order_and_byte_order(version, mmap_mode, tmp_path):
    for number, host in enumerate([M.T, M.astype(">f4"), M.T.astype(">c16"), M[0, 0, ...], M > 0]):
        with open(path := tmp_path / f"{number}.npy", "wb") as file:
            np.lib.format.write_array(file, host, version)
        assert_same(ga.load(path, mmap_mode), host.astype(host.dtype.newbyteorder("=")))
