import threading
import time

import numpy as np
import pytest
from oracle import assert_same, compiled_for_gpu, counted, sample

import gpuarr as ga


def work(profile):
    """All but the compiles, which depend on what ran before."""
    return [(r.kind, r.name, r.shape, r.nbytes) for r in profile.records if r.kind != "compile"]


def test_a_fused_sum_is_an_upload_a_kernel_and_a_download():
    host = sample("f8", 1000)
    with ga.profile() as p:
        total = float(ga.sum((ga.exp(ga.to_device(host)) - 1) ** 2))
    assert total == pytest.approx(np.sum((np.exp(host) - 1) ** 2), rel=1e-13)
    assert work(p) == [
        ("upload", "from the host", (1000,), 8000),
        ("kernel", "reduce add: exp, subtract, square", (1000,), 8008),
        ("download", "to the host", (), 8),
    ]
    assert {(r.device, r.dtype) for r in p.records} == {(str(ga.Device()), np.dtype("f8"))}
    assert all(r.seconds > 0 for r in p.records if r.kind != "compile")


def test_the_block_holds_its_own_pending_work_and_no_other():
    x = ga.to_device(sample("f4", 10))
    before = ga.sin(x)
    with ga.profile() as p:
        inside = before + x
    after = ga.cos(inside).to_host()
    assert work(p) == [("kernel", "map: add", (10,), 120)]
    assert after.shape == (10,)


@pytest.mark.parametrize(
    ("body", "name", "nbytes"),
    [
        (lambda m: m + m[0], "map: add", 8 * (600 + 30 + 600)),
        (lambda m: m.copy(), "copy", 8 * 1200),
        (lambda m: ga.ones_like(m), "fill", 8 * 600),
        (lambda m: m.cumsum(1), "scan add", 8 * 1200),
        (lambda m: m.argmax(1), "reduce argmax", 8 * 620),
        (lambda m: m[m > -99], "select: greater", 8 * 1200),
        (lambda m: m @ ga.ones((30, 500)), "matmul", 8 * (600 + 15000 + 10000)),
        (lambda m: ga.sort(m), "sort", 8 * 1200),
        (lambda m: ga.fft.rfft(m, 131), "fft", 8 * 20 * 131 + 16 * 20 * 66),
        (lambda m: ga.linalg.cholesky(ga.eye(200)), "potrf", 8 * 40000 + 4),
    ],
)
def test_each_kind_of_work_has_its_name_and_bytes(body, name, nbytes):
    m = ga.to_device(sample("f8", (20, 30)))
    with ga.profile() as p:
        ga.evaluate(body(m))
    assert [entry[3] for entry in work(p) if entry[1] == name] == [nbytes]


def test_sparse_products_are_library_calls():
    a = ga.sparse.csr_array(ga.to_device(sample("f8", (5, 5))))
    with ga.profile() as p:
        a @ ga.ones(5), a @ a
    assert [r.name for r in p.records if r.kind == "library"] == [
        "sparse @ dense",
        "sparse @ sparse",
    ]


def test_records_agree_with_the_counters():
    x = ga.to_device(sample("f4", (8, 8)))
    ga.synchronize()
    with counted() as counts, ga.profile() as p:
        for _ in range(400):
            x = ga.arctan(ga.cbrt(x) * 0.5 + ga.expm1(-abs(x))) @ x / 8
        ga.to_device(x.to_host())
    kinds = [r.kind for r in p.records]
    assert kinds.count("kernel") + kinds.count("library") == counts["launches"] >= 800
    assert kinds.count("compile") == counts["compiles"]
    assert sum(r.interpreted for r in p.records) == counts["interpreted"]
    assert (kinds.count("upload"), kinds.count("download")) == (1, 1)
    assert all(r.seconds > 0 for r in p.records if r.kind != "compile")


def test_the_times_fit_inside_the_block_and_grow_with_the_work():
    large, small = ga.ones(1 << 22), ga.ones(1)
    start = time.perf_counter()
    with ga.profile() as p:
        for _ in range(3):
            large.to_host(), small.to_host()
    assert sum(r.seconds for r in p.records) < time.perf_counter() - start
    quickest = {
        shape: min(r.seconds for r in p.records if r.shape == shape)
        for shape in (large.shape, small.shape)
    }
    assert quickest[large.shape] > quickest[small.shape]


def test_totals_sum_repeats_and_the_table_shows_them():
    x = ga.to_device(sample("f8", 125_000))
    ga.evaluate(x.sum())
    with ga.profile() as p:
        for _ in range(3):
            ga.evaluate(x.sum())
        assert "open profile" in repr(p)
    (total,) = p.totals()
    assert (total.calls, total.nbytes) == (3, 3 * 1_000_008)
    assert total.seconds == sum(r.seconds for r in p.records)
    heading, row, last = str(p).splitlines()
    assert heading.split()[-3:] == ["time", "bytes", "GB/s"]
    assert row.split()[-3:] == ["3", "MB", f"{total.nbytes / total.seconds / 1e9:.1f}"]
    assert last.split()[:2] == ["all", "3"]
    assert ">reduce add</td>" in p._repr_html_()


def test_a_long_table_is_cut_but_counts_everything():
    with ga.profile() as p:
        for length in range(1, 41):
            ga.to_device(np.ones(length))
    *_, rest, last = str(p).splitlines()
    assert len(p.totals()) == 40
    assert rest.split()[:3] == ["10", "more", "rows,"]
    assert last.split()[:2] == ["all", "40"]


def test_profiles_nest_and_overlap():
    first, second = ga.profile(), ga.profile()
    first.__enter__()
    ga.to_device(np.ones(1))
    with pytest.raises(RuntimeError, match="already open"):
        first.__enter__()
    with second:
        ga.to_device(np.ones(2))
        first.__exit__(None)
        ga.to_device(np.ones(3))
    assert [r.shape for r in first.records] == [(1,), (2,)]
    assert [r.shape for r in second.records] == [(2,), (3,)]


def test_an_exception_closes_the_profile_and_keeps_its_records():
    with pytest.raises(ZeroDivisionError), ga.profile() as p:
        ga.to_device(np.ones(1)), 1 / 0
    ga.to_device(np.ones(2))
    with ga.profile() as empty:
        pass
    assert [r.shape for r in p.records] == [(1,)]
    assert empty.records == []


def test_profiles_open_and_close_while_another_thread_works():
    m, done, results = ga.to_device(np.eye(70)), threading.Event(), []

    def multiply():
        while not done.is_set():
            results.append(float((m @ m).sum()))

    thread = threading.Thread(target=multiply)
    thread.start()
    names = set()
    try:
        while thread.is_alive() and (len(results) < 50 or "matmul" not in names):
            with ga.profile() as p:
                time.sleep(1e-3)
            names.update(r.name for r in p.records)
    finally:
        done.set()
        thread.join()
    assert "matmul" in names
    assert set(results) == {70}


def test_explain_lists_the_steps_and_evaluates_nothing():
    host = sample("f4", (2, 3))
    x, k = ga.to_device(host), ga.to_device(np.arange(3, dtype="i2"))
    y = (ga.exp(x) - 1.5) * k
    with counted() as counts:
        text = ga.explain(y)
    assert counts["launches"] == counts["compiles"] == counts["peak_bytes"] == 0
    assert [" ".join(line.split()) for line in repr(text).splitlines()] == [
        f"float32 array of shape (2, 3) on {x.device}: pending, one kernel",
        "x0 = array of shape (2, 3) float32",
        "t0 = exp(x0) float32",
        "t1 = subtract(t0, 1.5) float32",
        "x1 = array of shape (3,) int16",
        "t2 = cast(x1) float32",
        "result = multiply(t1, t2) float32",
    ]
    assert_same(y, (np.exp(host) - 1.5) * np.arange(3, dtype="i2"), ulps=4, scale=1)
    assert ga.explain(y).endswith("evaluated, no pending steps")


@pytest.mark.parametrize("shape", [(3, 2), (200, 300)])
def test_the_source_is_that_of_the_kernel_that_runs(shape):
    x = ga.to_device(sample("f4", shape))
    y = x.T * 2 + ga.to_device(sample("f4", shape[::-1]))
    text = ga.explain(y, source=True)
    with compiled_for_gpu() as sources:
        ga.evaluate(y)
    # On a GPU, a launch that has to compile starts again, and so lists its source twice.
    assert {text.split("\n\n", 1)[1]} == set(sources)


def test_explain_shows_constants_counters_and_gathers():
    assert "result = 7" in ga.explain(ga.full(3, 7))
    assert "counter of shape (5,)" in ga.explain(ga.arange(5))
    assert "result = fetch(array, " in ga.explain(ga.ones(9)[[1, 2]])
    with pytest.raises(TypeError, match="expected a gpuarr array"):
        ga.explain(np.ones(3))
