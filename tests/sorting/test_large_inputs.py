"""The methods that only large arrays repay: narrowed keys, counting, tables and guided searches."""

import numpy as np
import pytest
from oracle import agree, assert_same, sample, special_values

import gpuarr as ga
from gpuarr._array import _lookup
from gpuarr._sorting import _ranks

SIZE = 70_001


@pytest.fixture(autouse=True)
def small_counts_as_large(monkeypatch):
    monkeypatch.setattr(_ranks, "_MANY_KEYS", 1 << 12)
    monkeypatch.setattr(_lookup, "_repays_a_guide", lambda vector, values: vector.size > 99)


def integers(dtype, bits, end, shape=SIZE, seed=0):
    """Spread over so many bits, at the low end of the dtype, around zero, or at the high end."""
    limits, top = np.iinfo(dtype), (1 << min(bits, np.iinfo(dtype).bits)) - 1
    lowest = [limits.min, max(-(top + 1) // 2, limits.min), limits.max - top][end]
    return np.random.default_rng(seed).integers(lowest, lowest + top, shape, dtype, endpoint=True)


def with_specials(dtype, shape=SIZE, seed=0):
    rng = np.random.default_rng(seed)
    ordinary = sample(dtype, shape, seed).round(1)
    return np.where(rng.random(shape) < 0.3, rng.choice(special_values(dtype), shape), ordinary)


def sort_and_argsort(xp, x):
    return xp.sort(x, stable=True), xp.argsort(x, stable=True)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "i4", "u4", "i8", "u8"])
@pytest.mark.parametrize("bits", [0, 5, 10, 16, 31, 47, 48, 64])
def test_integers_of_any_span(dtype, bits):
    for end, shape in enumerate([SIZE, (1, SIZE), (3, 5000)]):
        agree(sort_and_argsort, integers(dtype, bits, end, shape))


@pytest.mark.parametrize("dtype", ["?", "f2", "f4", "f8", "c8", "c16"])
def test_other_dtypes(dtype):
    x = with_specials(dtype) if dtype != "?" else sample(dtype, SIZE)
    assert_same(ga.argsort(ga.to_device(x)), np.argsort(x, stable=True))


@pytest.mark.parametrize("odd", [0, np.inf, -0.0, np.nan, complex(1, -0.0)])
def test_complex_numbers_keep_their_bits(odd):
    x = (sample("c8", SIZE) * 9).round() + 0j
    x[::97] = odd
    order = np.argsort(x, stable=True)
    assert_same(ga.sort(ga.to_device(x)), x[order], signed_zeros=True)


@pytest.mark.parametrize("widths", [(3, 4), (20, 20), (30, 34), (40, 30, 2), (64, 1, 64)], ids=str)
def test_keys_that_share_words(widths):
    few = np.random.default_rng(0).integers(40, size=(len(widths), SIZE))
    keys = [integers("i8", bits, 1, 40)[at] for bits, at in zip(widths, few, strict=True)]
    agree(lambda xp, *keys: xp.lexsort(keys), *keys, with_specials("f4"))
    agree(lambda xp, *keys: xp.unique(xp.stack(keys, 1), True, True, True, 0), *keys)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "u8"])
@pytest.mark.parametrize("bits", [0, 7, 15, 40])
def test_sets_of_integers(dtype, bits):
    for end in range(3):
        x, y = integers(dtype, bits, end), integers(dtype, max(bits - 1, 0), end, 5000, 1)
        agree(lambda xp, x: (xp.unique(x), *xp.unique(x[1:].reshape(7, -1), False, True)), x)
        agree(lambda xp, x, y: (xp.isin(x, y), xp.isin(x, y, invert=True)), x, y)
    agree(lambda xp, x, y: xp.isin(x, y), x, np.arange(-200, 200, 3, dtype="i2"))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
@pytest.mark.parametrize("equal_nan", [False, True])
def test_unique_of_floats(dtype, equal_nan):
    x = with_specials("f4").astype(dtype)
    agree(lambda xp, x: xp.unique(x, True, True, True, equal_nan=equal_nan), x)


@pytest.mark.parametrize("dtype", ["u1", "i4", "i8", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_guided_searches(dtype, side):
    special, ordinary = special_values(dtype), sample(dtype, SIZE)
    values = np.concatenate([special, ordinary[::2], sample(dtype, SIZE, 1)])
    tables = [ordinary, ordinary[:300], ordinary[:1].repeat(300)]
    tables += [np.append(ordinary[:300], extreme) for extreme in special]
    for table in [*tables, special.repeat(99)]:
        agree(lambda xp, x, v: xp.searchsorted(x, v, side), np.sort(table), values)


def test_a_guided_search_of_an_unsorted_vector_stays_inside_it():
    x = ga.to_device(sample("f8", 5000))
    for vector in (x, x[::-1]):
        places = ga.searchsorted(vector, x).to_host()
        assert 0 <= places.min() <= places.max() <= len(x)
