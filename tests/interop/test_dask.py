"""Dask arrays of gpuarr chunks on two worker processes, against the same work on NumPy chunks."""

import os

import dask
import dask.array as da
import numpy as np
import pytest
from dask.sizeof import sizeof
from dask.tokenize import tokenize
from distributed import Client, LocalCluster
from oracle import assert_same, counted, run_python, sample

import gpuarr as ga

VALUES = sample("f8", (12, 8))
VALUES_WITH_GAPS = np.where(VALUES > 1, np.nan, VALUES)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 2}
    local = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(dashboard_address="127.0.0.1:0", **local, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        # A chunk that NumPy tries to download is an error on these workers.
        client.run(ga.configure, transfers="strict")
        yield client


def chunked(xp, values=VALUES):
    return da.from_array(xp.asarray(values), chunks=(6, 4))


def describe(chunk):
    return type(chunk), str(chunk.device), os.getpid()


def assert_agrees(client, got, want, **closeness):
    """The workers hold gpuarr chunks, which add up to the NumPy-backed result."""
    kept = client.persist(got)
    chunks = client.gather(client.map(describe, client.futures_of(kept)))
    assert {chunk[:2] for chunk in chunks} == {(ga.ndarray, str(ga.Device()))}
    assert os.getpid() not in {chunk[2] for chunk in chunks}
    assert_same(client.compute(kept).result(), want.compute(scheduler="sync"), **closeness)


def laplacian(block):
    return np.roll(block, 1, 0) + np.roll(block, -1, 1) - 2 * block


OPERATIONS = {
    "elementwise": lambda x: da.where(x > 0, np.exp(x), x * 2) + 1,
    "sum": lambda x: x.sum(),
    "max": lambda x: x.max(axis=1),
    "mean": lambda x: x.mean(axis=0),
    "std": lambda x: x.std(),
    "cumsum": lambda x: x.cumsum(axis=0),
    "matmul": lambda x: x @ x.T,
    "tensordot": lambda x: da.tensordot(x, x, axes=(0, 0)),
    "rechunk": lambda x: x.rechunk((4, 8)),
    "slices": lambda x: x[[7, 1, 2], ::-2],
    "overlap reflect": lambda x: x.map_overlap(laplacian, depth=1, boundary="reflect"),
    "overlap constant": lambda x: x.map_overlap(laplacian, depth=1, boundary=0),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_on_a_cluster(client, name):
    got, want = (OPERATIONS[name](chunked(xp)) for xp in (ga, np))
    assert_agrees(client, got, want, ulps=64, scale=1)


def test_nanmean(client):
    got, want = (da.nanmean(chunked(xp, VALUES_WITH_GAPS), axis=0) for xp in (ga, np))
    assert_agrees(client, got, want, ulps=16, scale=1)


def test_chunks_travel_between_workers(client):
    workers = sorted(client.nthreads())
    assert len(workers) == 2
    halves = [client.persist(chunked(ga) * (i + 1), workers=w) for i, w in enumerate(workers)]
    for future in client.futures_of(halves):
        assert future.exception() is None
    holders = [{*client.who_has(client.futures_of(half)).popitem()[1]} for half in halves]
    assert holders == [{worker} for worker in workers]
    assert sum(client.nbytes(summary=False)[f.key] for f in client.futures_of(halves[0])) == 768
    assert_agrees(client, halves[0] + halves[1], chunked(np) + chunked(np) * 2)


def test_host_chunks_are_uploaded_by_the_workers(client):
    moved = chunked(np).to_backend("gpuarr")
    assert moved.to_backend("gpuarr") is moved
    assert_agrees(client, moved.mean(axis=0), chunked(np).mean(axis=0), ulps=16, scale=1)
    back = client.compute(moved.to_backend("numpy")).result()
    assert type(back) is np.ndarray
    np.testing.assert_array_equal(back, VALUES)


CREATIONS = {
    "ones": lambda: da.ones((5, 4), chunks=3),
    "zeros": lambda: da.zeros(5, dtype="i4", chunks=3),
    "full": lambda: da.full(5, 2.5, chunks=3),
    "empty": lambda: da.empty((0, 4), chunks=2),
    "arange": lambda: da.arange(2, 9, chunks=3),
}


@pytest.mark.parametrize("name", CREATIONS)
def test_the_backend_creates_gpuarr_chunks(client, name):
    with dask.config.set({"array.backend": "gpuarr"}):
        got = CREATIONS[name]()
    assert_agrees(client, got, CREATIONS[name]())


@pytest.mark.parametrize("generator", [da.random.default_rng, da.random.RandomState])
def test_the_backend_draws_each_chunk_from_its_own_stream(client, generator):
    with dask.config.set({"array.backend": "gpuarr"}):
        draws = [generator(seed).standard_normal((2, 2000), chunks=(1, -1)) for seed in (5, 5, 6)]
    first, again, other = (client.compute(x).result().to_host() for x in draws)
    np.testing.assert_array_equal(first, again)
    assert np.unique([first, other]).size == 8000
    assert abs(first.mean()) < 0.07
    assert abs(first.std() - 1) < 0.05


def test_an_array_larger_than_the_workers_memory(client):
    limit, shape = 2**23, (64, 2**16)
    assert 8 * np.prod(shape) > 2 * limit
    counting = da.arange(np.prod(shape), dtype="f8", chunks=shape[1]).reshape(shape)
    got, want = (
        x.map_blocks(np.cumsum, axis=1, dtype="f8").max()
        for x in (counting.to_backend("gpuarr"), counting)
    )
    client.run(ga.set_memory_limit, limit)
    try:
        assert_agrees(client, got, want)
    finally:
        client.run(ga.set_memory_limit, None)


def spill(dask_worker):
    """The bytes of device memory that a worker frees by writing its chunks to disk."""
    before = ga.counters()["bytes_in_use"]
    while dask_worker.data.fast:
        dask_worker.data.evict()
    return before - ga.counters()["bytes_in_use"]


def test_spilled_chunks_leave_the_device_and_return(client):
    kept = client.persist(chunked(np).to_backend("gpuarr"))
    assert {future.exception() for future in client.futures_of(kept)} == {None}
    assert sum(client.run(spill).values()) >= VALUES.nbytes
    assert_agrees(client, kept + 1, chunked(np) + 1)


def test_a_guard_on_a_worker_reaches_the_client(client):
    place = chunked(ga).argmax()
    with pytest.raises(ga.ScalarIndexingError, match=r"library \(dask, in .*client\.run"):
        client.compute(place).result()
    client.run(ga.configure, allow_scalar=True)
    try:
        # A key that has failed may still be remembered, so this one has another name.
        assert int(client.compute(chunked(ga).argmin()).result()) == VALUES.argmin()
    finally:
        client.run(ga.configure, allow_scalar=False)
    with ga.allow_scalar():
        assert int(place.compute(scheduler="threads")) == VALUES.argmax()


def test_a_gpuarr_operand_leaves_the_work_to_dask():
    x, whole = chunked(ga), ga.to_device(VALUES)
    for total in (x + whole, whole + x, np.add(whole, x)):
        assert isinstance(total, da.Array)
        assert_same(total.compute(scheduler="sync"), VALUES * 2)
    with counted() as counts, pytest.raises(TypeError, match="dask Array"):
        ga.exp(x)
    assert counts["downloads"] == 0


def test_tokens_and_sizes():
    x = ga.to_device(VALUES)
    with counted() as counts:
        token = tokenize(x)
    assert counts["downloads"] == 1
    assert token == tokenize(x.copy())
    assert len({token, tokenize(VALUES), tokenize(x + 1), tokenize(x.reshape(8, 12))}) == 4
    assert sizeof(x[:3]) == 3 * 8 * 8


def test_the_type_serves_as_meta():
    doubled = chunked(np).map_blocks(ga.to_device, dtype="f8", meta=ga.ndarray)
    assert isinstance(doubled._meta, ga.ndarray)
    assert doubled._meta.shape == (0, 0)


@pytest.mark.parametrize(
    "imports",
    [
        "import gpuarr; assert 'dask' not in sys.modules; import dask.array",
        "import dask.array, gpuarr",
        # A worker that unpickles one of the backend's functions.
        "import gpuarr._interop._dask, dask.array",
    ],
)
def test_any_order_of_imports_registers(imports):
    check = "assert dask.array.chunk_types.is_valid_chunk_type(gpuarr.ndarray)"
    finished = run_python("-W", "error", "-c", f"import sys; {imports}; {check}")
    assert finished.returncode == 0, finished.stderr
