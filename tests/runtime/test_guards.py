"""The scalar guard, the transfer guard, and their settings."""

import asyncio
import importlib
import itertools
import operator
import threading

import numpy as np
import pytest
from oracle import DTYPES, assert_same, counted, run_python

import gpuarr as ga

ONE_ELEMENT = {
    "read": lambda v, m: v[3],
    "read matrix": lambda v, m: m[1, np.int64(0)],
    "write": lambda v, m: m.__setitem__((0, 1), 5),
    "iterate": lambda v, m: next(iter(v)),
    "unpack": lambda v, m: [*v],
    "flat": lambda v, m: next(m.flat),
    "flat index": lambda v, m: m.flat[2],
    "flat write": lambda v, m: m.flat.__setitem__(2, 0),
}


@pytest.mark.parametrize("name", ONE_ELEMENT)
def test_one_element_needs_permission(name):
    v, m = ga.arange(4), ga.ones((2, 2))
    with pytest.raises(ga.ScalarIndexingError, match="allow_scalar"):
        ONE_ELEMENT[name](v, m)
    assert m.tolist() == [[1, 1], [1, 1]]
    with ga.allow_scalar():
        ONE_ELEMENT[name](v, m)
        with ga.allow_scalar(False), pytest.raises(ga.ScalarIndexingError):
            ONE_ELEMENT[name](v, m)


def test_what_is_explicit_or_in_bulk_is_always_allowed():
    v, m = ga.arange(5), ga.eye(2)
    iter(v)
    assert [v.item(3), int(v[3, ...]), v[3:4].item(), int(v[3, ...][()]), int(v[v.argmax()])] == [
        3,
        3,
        3,
        3,
        4,
    ]
    assert [row.tolist() for row in m] == [[1, 0], [0, 1]]
    assert (3 in v, str(v), list(v[:0])) == (True, "[0 1 2 3 4]", [])


@ga.allow_scalar()
def test_a_read_is_a_copy():
    x = ga.arange(3)
    x[0], x[2] = x[2], x[0]
    assert [int(element) for element in x] == [2, 1, 0]


SPELLINGS = [
    ga.dot,
    np.dot,
    ga.vdot,
    ga.matmul,
    np.matmul,
    operator.matmul,
    operator.add,
    np.add,
    operator.lt,
]


@pytest.mark.parametrize(
    "function", SPELLINGS, ids=lambda function: f"{function.__module__}.{function.__name__}"
)
def test_a_host_operand_is_the_same_error_for_every_pair_and_order(function):
    for host_dtype, device_dtype in itertools.product(DTYPES, repeat=2):
        host, x = np.ones(3, host_dtype), ga.ones(3, device_dtype)
        for position, pair in [(1, (host, x)), (2, (x, host))]:
            with (
                counted() as counts,
                pytest.raises(ga.TransferError, match=rf"operand {position} .*\(3,\).*to_device"),
            ):
                function(*pair)
            assert counts["uploads"] == counts["downloads"] == 0


@pytest.mark.parametrize(
    ("host_dtype", "device_dtype"), [("f8", "f4"), ("f4", "f4"), ("i8", "f8"), ("f2", "c8")]
)
def test_three_ones_give_three(host_dtype, device_dtype):
    host, x = np.ones(3, host_dtype), ga.ones(3, device_dtype)
    assert ga.dot(ga.to_device(host), x).item() == 3.0
    with ga.transfers("auto"), counted() as counts:
        assert [np.dot(host, x).item(), ga.dot(x, host).item(), (host @ x).item()] == [3.0] * 3
    assert counts["uploads"] == 3


def test_host_arrays_are_found_wherever_they_hide():
    x, host = ga.ones(3), np.ones(3)
    for call in [
        lambda: x + [host],  # noqa: RUF005
        lambda: ga.sum(host),
        lambda: ga.where(x > 0, host, 0),
        lambda: ga.add(x, x, out=x, where=host > 0),
        lambda: ga.concatenate([x, host]),
        lambda: ga.clip(x, host, None),
    ]:
        with pytest.raises(ga.TransferError, match="to_device"):
            call()


@pytest.mark.parametrize("mode", ["auto", "explicit", "strict"])
def test_a_host_output_is_always_refused(mode):
    x, host = ga.ones(3), np.zeros(3)
    for call in [
        lambda: np.add(x, x, out=host),
        lambda: host.__iadd__(x),
        lambda: x[None].sum(0, out=host),
        lambda: np.copyto(host, x),
    ]:
        with ga.transfers(mode), pytest.raises(ga.TransferError, match="to_host"):
            call()
    assert not host.any()


def test_numpy_downloads_in_bulk_unless_strict():
    class Asked(list):
        def __array__(self, dtype=None, copy=None):
            self.append(dtype)
            return np.ones(3)

    x, host = ga.arange(3.0), np.ones(3)
    for download in [np.asarray, np.array, host.dot, lambda x: np.zeros(3).__setitem__(..., x)]:
        with counted() as counts:
            download(x)
        # NumPy's dot asks for two copies, and reads only the dtype of the first.
        download(requests := Asked())
        assert counts["downloads"] == (len(requests) if download == host.dot else 1)
        with ga.transfers("strict"), pytest.raises(ga.TransferError, match="to_host"):
            download(x)
    with ga.transfers("strict"):
        assert_same(x + [1, 2, 3] + np.float32(1) + np.array(1), np.array([3.0, 5, 7]))  # noqa: RUF005


def test_lists_of_device_arrays_stay_on_the_device():
    x = ga.arange(3)
    with counted() as counts:
        total = ga.sum([x, x * 2], axis=0)
    assert counts["uploads"] == counts["downloads"] == 0
    assert total.tolist() == [0, 3, 6]


def reads_an_element():
    try:
        return int(ga.arange(2)[1]) == 1
    except ga.ScalarIndexingError:
        return False


def test_settings_are_private_to_a_thread_and_a_task():
    seen, inside, checked = [], threading.Event(), threading.Event()

    def permitted():
        with ga.allow_scalar():
            inside.set()
            checked.wait()
            seen.append(reads_an_element())

    thread = threading.Thread(target=permitted)
    thread.start()
    inside.wait()
    seen.append(reads_an_element())
    checked.set()
    thread.join()

    async def task():
        await asyncio.sleep(0)
        return reads_an_element()

    async def both():
        return await asyncio.gather(ga.allow_scalar()(task)(), task())

    assert [*seen, *asyncio.run(both())] == [False, True, True, False]


def test_configure_sets_the_default():
    ga.configure(allow_scalar=True)
    try:
        assert reads_an_element()
    finally:
        ga.configure(allow_scalar=False)
    assert not reads_an_element()


def test_bad_settings():
    with pytest.raises(ValueError, match="'strict'"):
        ga.transfers("never")
    with pytest.raises(TypeError, match="True or False"):
        ga.allow_scalar(reads_an_element)
    with pytest.raises(ValueError, match="cuda:N"):
        ga.Device("gpu")


@pytest.mark.parametrize("installed", [False, True])
def test_the_guard_tells_an_installed_package_from_the_users_own(installed, tmp_path, monkeypatch):
    name = f"peeking_{installed}"
    (tmp_path / name).mkdir()
    (tmp_path / name / "__init__.py").write_text("def peek(x):\n    return x[0]\n")
    if installed:
        (tmp_path / f"{name}-1.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    advice = rf"another library \({name}, in peek" if installed else "Work on whole arrays"
    with pytest.raises(ga.ScalarIndexingError, match=advice):
        importlib.import_module(name).peek(ga.ones(2))


def test_environment_variables():
    program = (
        "import gpuarr as ga, numpy as np; x = ga.ones(2) + np.ones(2); "
        "print(ga.counters()['launches'], x[1])"
    )
    done = run_python(
        "-c", program, GPUARR_ALLOW_SCALAR="1", GPUARR_TRANSFERS="auto", GPUARR_FUSION="0"
    )
    assert done.stdout == "2 2.0\n", done.stderr
    assert "GPUARR_FUSION: use 1 or 0" in run_python("-c", program, GPUARR_FUSION="maybe").stderr
