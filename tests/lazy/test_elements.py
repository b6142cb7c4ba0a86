"""Loops over single elements take short ways (csrc/lazy/drafts.h), which must not show."""

import numpy as np
import pytest
from oracle import agree, assert_same, counted, sample

import gpuarr as ga

STATEMENTS = [
    "u[i] = u[j] + v[k]",
    "u[i] = 2 * (u[i] - v[j]) - u[i]",
    "u[i] -= u[j] * 3",
    "v[i] = -u[j]",
    "u[i], u[j] = u[j], u[i]",
    "u[i], v[j] = v[j] + u[k], u[i]",
    "s = u[i]",
    "t = u[i] - v[j]",
    "s = s + u[i]",
    "s = t = v[k]",
    "u[i] = s",
    "v[j] = t - s",
    "u[i] = s = u[i] - t",
    "u[j] = v[j] = u[j] + u[i]",
    "u[i] = 1",
    "u[i] = xp.maximum(u[j], s)",
    "u[i] = v[j] > u[k]",
    "u[i] = u[:3].sum() - u[i]",
    "u[:2] = u[i] - v[j]",
    "u -= u[k]",
    "w = u - v[i]",
    "v[i] = w[j]",
    "u = u.copy()",
    "v = v[::-1]",
    "p = u[i, ...]; p += v[j]",
    "m[i, j] = m[j, i] + u[k]",
    "u[i] = m[j][k] - m[k, j]",
    "u[i] = u[j] + u[k] + v[i] + v[j] + v[k] + m[i, j] + m[j, k] + m[k, i] + s - t + 1 - v[0]",
    "t = v[k] * 2; u[i] = u[j] - t; v[j] = u[i] + t",
    "s = u[i] + 1; t = s * v[j]; u[k] = s; v[i] = t",
    "u[i] = 0 if u[j] > v[k] else s",
]


@pytest.fixture(autouse=True)
def with_elements():
    with ga.allow_scalar():
        yield


@pytest.mark.parametrize("seed", range(40))
def test_random_loops(seed):
    rng = np.random.default_rng(seed)
    dtype = ["f8", "f4", "i8", "i4", "f8", "c16", "i2", "f8"][seed % 8]
    usable = [text for text in STATEMENTS if dtype != "c16" or not (">" in text or "max" in text)]
    lines = [
        f"i, j, k = {tuple(rng.integers(5, size=3).tolist())}; {text}"
        for text in rng.choice(rng.choice(usable, 8), 150)
    ]
    code = compile("\n".join(lines), "<loop>", "exec")

    def body(xp, u, v, m):
        names = {"xp": xp, "u": u, "v": v, "m": m, "s": u[0], "t": v[0], "w": u * 2}
        # Whole numbers stay exact, however a sum is ordered.
        for array in (u, v, m):
            array[...] = xp.rint(array.real) % 7 if dtype != "c16" else xp.rint(array.real)
        with np.errstate(all="ignore"):
            exec(code, names)
        return [names[name] for name in "uvmstw"]

    agree(body, sample(dtype, 5), sample(dtype, 5, seed=1), sample(dtype, (5, 5), seed=2))


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "c8"])
@pytest.mark.parametrize("name", ["divide", "multiply", "subtract", "sqrt", "exp", "tanh", "abs"])
def test_elements_have_the_bits_of_a_whole_array(name, dtype):
    function = getattr(ga, name)
    x, y = (ga.to_device(abs(sample(dtype, 40, seed)).astype(dtype) + 1) for seed in (0, 1))
    wanted = function(*(x, y)[: function.nin])
    got = ga.empty_like(wanted)
    for i in range(len(x)):
        got[i] = function(*(x[i], y[i])[: function.nin])
    assert_same(got, wanted.to_host())


@pytest.mark.parametrize("length", [2, 7, 40])
def test_a_backlog_of_stores_keeps_its_order(length):
    # Views of two widths overlap in part, and the whole-array steps let the stores pile up.
    places = np.random.default_rng(length).integers(length, size=(3000, 4)).tolist()

    def body(xp, wide, ballast):
        narrow = wide.view("i4")
        for step, (i, j, k, kind) in enumerate(places):
            if step % 200 == 0:
                for _ in range(20):
                    ballast += ballast[::-1] * 3
            if (kind + step) % 3:
                wide[i] = wide[j] * 3 - wide[k]
            else:
                narrow[2 * i + j % 2] = narrow[2 * j + k % 2] + narrow[k] + step
        return wide

    with np.errstate(over="ignore"):
        agree(body, sample("i8", length), sample("i8", 20_000))


def test_an_element_outlives_its_array():
    x = ga.to_device(np.arange(2.0**12))
    value = x[5] * 2 + x[6]
    del x
    other = ga.to_device(np.zeros(2**12))
    assert (float(value), float(other[5])) == (16, 0)


def test_an_element_that_is_read_during_a_subscript_keeps_its_value():
    x, kept = ga.to_device(np.arange(3.0)), []

    class Index:
        def __index__(self):
            kept.append(x[1])
            return 1

    x[Index()] = 7
    assert (x.tolist(), set(map(float, kept))) == ([0, 7, 2], {1})


def test_a_recurrence_takes_one_launch_a_step_and_no_memory():
    x = ga.to_device(np.ones(100))
    with counted() as counts:
        for i in range(1, 100):
            x[i] += 0.5 * x[i - 1]
    assert (counts["launches"], counts["waits"], counts["peak_bytes"]) == (99, 0, 0)
