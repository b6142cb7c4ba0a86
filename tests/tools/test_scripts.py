"""Habits of NumPy scripts that change only their import: each works, or says what to do."""

import collections
import importlib
import math
import operator
import traceback
import typing

import numpy as np
import pytest
from oracle import assert_same, counted
from PIL import Image

import gpuarr as ga


@pytest.mark.parametrize("function", [math.trunc, math.floor, math.ceil])
@pytest.mark.parametrize("value", [-2.5, 2**62 + 1])
def test_the_math_module_rounds_a_scalar(function, value):
    assert_same(function(ga.asarray([value]).max()), function(value))
    with pytest.raises(TypeError, match=r"shape \(2,\)"):
        function(ga.asarray([value, value]))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_log2_of_a_power_of_two_is_exact(dtype):
    info = np.finfo(dtype)
    exponents = np.arange(info.minexp - info.nmant, info.maxexp)
    powers = np.ldexp(np.ones(1, dtype), exponents)
    assert_same(ga.log2(ga.to_device(powers)), exponents.astype(dtype))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_whole_powers_and_their_logarithms_are_exact(dtype):
    cases = [(b, e, b**e) for b in range(-30, 31) for e in range(12) if abs(b**e) < 2**24]
    cases += [(2, e, 2.0**e) for e in range(-120, 120)]
    cases += [(n * n, 0.5, n) for n in range(250)]
    tens = [(10, e, float(f"1e{e}")) for e in range(-20, 21)]
    bases, exponents, powers = np.array(cases + tens if dtype == "f8" else cases, dtype).T
    assert_same(ga.to_device(bases) ** ga.to_device(exponents), powers)
    _, exponents, powers = np.array(tens, dtype).T
    assert_same(ga.log10(ga.to_device(powers)), exponents)


def test_a_scalar_tells_whether_it_is_whole():
    assert [ga.log2(n).is_integer() for n in (8, 9, 0)] == [True, False, False]


def test_a_deque_of_recent_values_stays_on_the_device():
    x = ga.arange(4.0)
    recent = collections.deque(((x * step).sum() for step in range(5)), maxlen=3)
    with counted() as counts:
        got = ga.mean(recent), ga.array(recent), ga.mean(collections.deque([1, 2]))
        assert ga.shape(recent) == (3,)
    assert counts["downloads"] == 0
    assert_same(got, (np.float64(18), np.array([12.0, 18, 24]), np.float64(1.5)))


def test_setting_the_shape_points_to_reshape():
    with pytest.raises(AttributeError, match=r"x\.reshape"):
        ga.zeros(4).shape = (2, 2)


def test_the_type_takes_parameters_in_annotations():
    annotation = ga.ndarray[tuple[int], np.dtype[np.float64]]
    assert typing.get_origin(annotation) is ga.ndarray


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("vectorize", "one kernel"),
        ("ma", "reduction"),
        ("random.PCG64", "default_rng(seed)"),
        ("datetime64", "numpy.datetime64 on the host"),
    ],
)
def test_a_missing_name_comes_with_advice(name, ending):
    with pytest.raises(AttributeError) as caught:
        operator.attrgetter(name)(ga)
    assert traceback.format_exception_only(caught.value)[-1].strip().endswith(ending)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ga.arange("2000-01", "2001-01", dtype="datetime64[M]"),
        lambda: ga.arange(np.datetime64("2000-01"), np.datetime64("2001-01")),
        lambda: ga.arange("a"),
    ],
)
def test_a_range_of_dates_is_refused(call):
    with pytest.raises(TypeError, match="no dates or strings"):
        call()


def test_a_library_that_wants_a_host_pointer_is_told_to_download():
    x = ga.zeros((2, 3), np.uint8)
    with pytest.raises(AttributeError, match=r"x\.to_host\(\)"):
        Image.fromarray(x)
    assert Image.fromarray(x.to_host()).size == (3, 2)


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
