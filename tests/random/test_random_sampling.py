import collections
import math

import numpy as np
import pytest
from oracle import agree, assert_same, counted
from scipy import stats

import gpuarr as ga
from gpuarr.random import default_rng

UNLIKELY = 1e-5


def assert_frequencies(outcomes, probabilities):
    counts = collections.Counter(outcomes)
    assert set(counts) == set(probabilities)
    expected = np.array(list(probabilities.values())) * counts.total()
    assert stats.chisquare([counts[key] for key in probabilities], expected).pvalue > UNLIKELY


@pytest.mark.parametrize("place", [list, ga.to_device])
def test_choice_follows_its_weights(place):
    draws = default_rng(0).choice(5, 50_000, p=place([0, 0.2, 0.7, 0.1, 0]))
    assert_frequencies(draws.tolist(), {1: 0.2, 2: 0.7, 3: 0.1})


def test_choice_takes_items_along_an_axis():
    draws = default_rng(1).choice(ga.asarray([[1, 2, 3], [4, 5, 6]]), 9000, axis=1)
    assert_frequencies(zip(*draws.tolist(), strict=True), {(k, k + 3): 1 / 3 for k in (1, 2, 3)})


def test_weighted_choice_without_replacement():
    rng, p = default_rng(2), [0.6, 0.3, 0, 0.1]
    pairs = [tuple(rng.choice(4, 2, replace=False, p=p).tolist()) for _ in range(500)]
    chances = {(i, j): p[i] * p[j] / (1 - p[i]) for i in (0, 1, 3) for j in (0, 1, 3) if i != j}
    assert_frequencies(pairs, chances)


@pytest.mark.parametrize("population", [3000, 50_000, 10**15])
def test_choice_without_replacement(population):
    draws = default_rng(3).choice(population, 3000, replace=False).to_host()
    assert np.unique(draws).size == 3000
    assert 0 <= draws.min() <= draws.max() < population
    for half in np.split(draws, 2):
        assert stats.kstest(half / population, "uniform").pvalue > UNLIKELY


def test_every_order_is_equally_likely():
    rng = default_rng(4)
    rows = rng.permuted(ga.broadcast_to(ga.arange(4), (6000, 4)), axis=1).tolist()
    assert_frequencies(map(tuple, rows), dict.fromkeys(map(tuple, rows), 1 / math.factorial(4)))
    orders = [tuple(rng.permutation(3).tolist()) for _ in range(300)]
    assert_frequencies(orders, dict.fromkeys(orders, 1 / 6))


def test_a_permutation_sorts_the_streams_words():
    # So many that a hundred pairs share their high halves.
    n = 1 << 20
    keys = default_rng(5).integers(2**64, size=n, dtype="u8").to_host()
    with counted() as counts:
        order = default_rng(5).permutation(n)
    assert counts["uploads"] == counts["downloads"] == 0
    assert_same(order, np.argsort(keys))


@pytest.mark.parametrize("axis", [0, -1])
def test_shuffle_moves_whole_slices_in_place(axis):
    host = np.arange(120.0).reshape(10, 12)
    x = ga.to_device(host)
    want = host.take(default_rng(6).permutation(host.shape[axis]).to_host(), axis)
    assert_same(default_rng(6).permutation(x, axis), want)
    assert_same(x, host)
    assert default_rng(6).shuffle(x, axis) is None
    assert_same(x, want)


def test_the_old_spellings():
    x = ga.arange(20)
    ga.random.seed(7)
    ga.random.shuffle(x)
    rng = default_rng(7)
    assert_same(x, rng.permutation(20).to_host())
    assert_same(ga.random.permutation(9), rng.permutation(9).to_host())
    assert_same(ga.random.choice(x, 5), rng.choice(x, 5).to_host())
    with pytest.raises(ValueError, match="1-dimensional"):
        ga.random.choice(x.reshape(4, 5))


def test_host_data_meets_the_transfer_guard():
    rng = default_rng(8)
    for method in (rng.choice, rng.permutation, rng.permuted, rng.shuffle):
        with pytest.raises(ga.TransferError):
            method(np.arange(3))


def test_a_list_is_shuffled_as_an_array_is():
    items = list("abcdefgh")
    default_rng(8).shuffle(items)
    assert items == ["abcdefgh"[place] for place in default_rng(8).permutation(8).tolist()]
    with pytest.raises(NotImplementedError, match="axis"):
        default_rng(8).shuffle([[1, 2]], axis=1)
    with pytest.raises(TypeError, match="tuple"):
        default_rng(8).shuffle((1, 2))


SHAPES_AND_REFUSALS = """
    choice(5) | choice(5, ()) | choice(5, (2, 3)) | choice([1.5, 2]) | choice(xp.ones((2, 3), "f4"))
    choice(xp.ones((2, 3)), (4, 5), axis=1) | choice(xp.ones(3), axis=1) | choice(0) | choice(0, 0)
    choice(-1) | choice(2.5) | choice([]) | choice(xp.ones(0), 0) | choice(3, 4, replace=False)
    choice(4, (2, 2), False) | choice(99, replace=False) | choice(2, p=[1]) | choice(2, p=[[1, 0]])
    choice(2, p=[0.5, 0.6]) | choice(2, p=[1.5, -0.5]) | choice(2, p=xp.asarray([np.nan, 1]))
    choice(2, 2, False, [1, 0]) | choice(3, p=np.full(3, 1 / 3, "f4")) | choice(2, p=[1, 0])
    permutation(0) | permutation([1.5, 2]) | permutation(xp.ones((0, 2))) | permutation(2.5)
    permutation(xp.ones(3), 1) | permuted(xp.ones((2, 3))) | permuted(xp.ones(3), out=xp.ones(4))
    permuted(xp.ones((2, 3)), axis=0, out=xp.ones((2, 3))) | shuffle(xp.asarray(1))
    shuffle(xp.broadcast_to(xp.ones(1), 3))
"""


@pytest.mark.parametrize("call", SHAPES_AND_REFUSALS.strip().replace("\n", "|").split("|"))
def test_shapes_dtypes_and_refusals(call):
    def body(xp):
        draws = xp.asarray(eval("xp.random.default_rng(0)." + call.strip()))
        return draws.shape, draws.dtype

    agree(body)
