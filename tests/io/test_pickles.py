"""Stored pickles open in every later release, and damaged ones raise.

A file in tests/fixtures never changes. To add a release's: python tests/io/test_pickles.py
"""

import operator
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from oracle import DTYPES, assert_same

import gpuarr as ga

FIXTURES = Path(__file__).parents[1] / "fixtures"
TABLE = np.arange(6).reshape(2, 3)
FORMATS = ("csr", "csc", "coo")


def everything():
    generator, legacy = ga.random.default_rng(1), ga.random.RandomState(2)
    generator.random(5), legacy.rand(5)
    x = ga.to_device(TABLE)
    return {
        "dtypes": [x.astype(dtype) for dtype in DTYPES],
        "layouts": [x.T, x[:, ::-2], x[:0], x * 2],
        "scalar": x.sum(),
        "pinned": ga.to_device(TABLE, memory="pinned"),
        "sparse": [ga.to_device(scipy.sparse.coo_array(TABLE).asformat(f)) for f in FORMATS],
        "generators": [generator, legacy],
        "draws": [each.random(3).tolist() for each in copies([generator, legacy])],
        "others": [ga.add, ga.special.erf, ga.Device("cpu")],
        "error": ga.OutOfMemoryError("full"),
    }


def copies(objects):
    return pickle.loads(pickle.dumps(objects))


STORED = {path.stem: path.read_bytes for path in sorted(FIXTURES.glob("*.pickle"))}
STORED["this release"] = lambda: pickle.dumps(everything())


@pytest.mark.parametrize("release", dict.fromkeys(["0.1.0", *STORED]))
def test_a_stored_pickle_opens(release):
    found = pickle.loads(STORED[release]())
    assert_same(found["dtypes"], [TABLE.astype(dtype) for dtype in DTYPES])
    assert_same(found["layouts"], [TABLE.T, TABLE[:, ::-2], TABLE[:0], TABLE * 2])
    assert (found["layouts"][0].flags.f_contiguous, found["layouts"][0].device) == (
        True,
        ga.Device(),
    )
    total = found["scalar"]
    total += 1
    assert (int(total), int(found["scalar"])) == (16, 15)
    assert memoryview(found["pinned"]).tolist() == TABLE.tolist()
    assert tuple(matrix.format for matrix in found["sparse"]) == FORMATS
    assert_same([matrix.toarray() for matrix in found["sparse"]], [TABLE] * 3)
    assert [each.random(3).tolist() for each in found["generators"]] == found["draws"]
    assert found["others"] == [ga.add, ga.special.erf, ga.Device("cpu")]
    assert (type(found["error"]), str(found["error"])) == (ga.OutOfMemoryError, "full")


def test_a_stored_pickle_finds_functions_and_classes_that_have_moved():
    """Release 0.1.0 wrote it, with each public function and class under its own name."""
    found = pickle.loads((FIXTURES / "names/0.1.0.pickle").read_bytes())
    assert found["named"] == {name: operator.attrgetter(name)(ga) for name in found["named"]}
    assert float(found["polynomial"](3)) == 5
    assert found["unique"].counts.tolist() == [2]
    assert (found["records"][0].kind, found["records"][0].shape) == ("kernel", (3,))
    raw, elementwise = found["kernels"]
    assert (raw.name, raw._module._source.names) == ("k", ())
    assert [parameter.name for parameter in elementwise._declared] == ["x", "y"]


def test_a_new_pickle_names_no_private_module_but_that_of_its_format():
    # That class has another name inside the package.
    public = [getattr(ga, name) for name in ga.__all__ if name != "flatiter"]
    data = pickle.dumps([each for each in public if callable(each)], 5)
    texts = {text for _, text, _ in pickletools.genops(data) if str(text).startswith("gpuarr._")}
    assert texts <= {"gpuarr._core", "gpuarr._pickling"}


@pytest.mark.parametrize("form", ["dense", *FORMATS])
def test_a_pickle_in_which_any_one_number_is_wrong(form):
    """Each shape, length and version in turn. It raises, or gives an array that can be used."""
    host = TABLE if form == "dense" else scipy.sparse.coo_array(TABLE).asformat(form)
    data, raised = pickle.dumps(ga.to_device(host), 5), 0
    places = [at + 1 for op, _, at in pickletools.genops(data) if op.name == "BININT1"]
    for place in places:
        for wrong in (0, 1, 200):
            try:
                x = pickle.loads(data[:place] + bytes([wrong]) + data[place + 1 :])
            except (ValueError, TypeError, pickle.UnpicklingError):
                raised += 1
            else:
                assert int((x @ ga.ones(x.shape[1], int)).sum()) == TABLE.sum()
    assert raised > 5


def test_a_sparse_pickle_whose_indices_are_out_of_range():
    restore, (*header, (data, indices, indptr)) = ga.sparse.csr_array(TABLE).__reduce__()
    for parts in [
        (data[1:], indices, indptr),
        (data, indices + 9, indptr),
        (data, indices, -indptr),
    ]:
        with pytest.raises(ValueError, match="ind"):
            restore(*header, parts)


def test_a_pickle_from_a_later_release_says_to_upgrade():
    for x in (ga.ones(3), ga.sparse.eye_array(3)):
        restore, (version, *rest) = x.__reduce__()
        with pytest.raises(pickle.UnpicklingError, match="upgrade"):
            restore(version + 1, *rest)


if __name__ == "__main__":
    with open(FIXTURES / f"{ga.__version__}.pickle", "xb") as file:
        pickle.dump(everything(), file, protocol=5)
