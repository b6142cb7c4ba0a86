"""The stream is promised for ever: these values must never change."""

import copy
import hashlib
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import TUNED_SIZE, assert_same, compiled_for_gpu, counted

import gpuarr as ga
from gpuarr.random import default_rng

# Counter, key and result, from Random123's known-answer tests of Philox4x32-10.
PUBLISHED = [
    "00000000 00000000 00000000 00000000 00000000 00000000 6627e8d5 e169c58d bc57ac4c 9b00dbd8",
    "ffffffff ffffffff ffffffff ffffffff ffffffff ffffffff 408f276d 41c83b0e a20bc7c6 6d5451fd",
    "243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 d16cfe09 94fdcceb 5001e420 24126ea1",
]
SIZES = [37, 2 * TUNED_SIZE + 3]


def philox(counter, key):
    x, y, z, w = (np.asarray(part, "u8") for part in counter)
    low, high = key
    for _ in range(10):
        first, second = x * 0xD2511F53, z * 0xCD9E8D57
        x, y, z, w = second >> 32 ^ y ^ low, second % 2**32, first >> 32 ^ w ^ high, first % 2**32
        low, high = (low + 0x9E3779B9) % 2**32, (high + 0xBB67AE85) % 2**32
    return x, y, z, w


def words(seed, count, dtype, start=0):
    """The stream as docs/reference/random.md defines it."""
    key = np.random.SeedSequence(seed).generate_state(2).tolist()
    sharing = 16 // np.dtype(dtype).itemsize
    numbers = np.arange(count // sharing + 1, dtype="u8") + start // sharing
    blocks = philox((numbers % 2**32, numbers >> 32, 0, sharing), key)
    return np.stack(blocks, axis=-1).astype("u4").ravel().view(dtype)[:count]


def uniforms(seed, count, dtype, start=0):
    bits, size = np.finfo(dtype).nmant + 1, np.dtype(dtype).itemsize
    return ((words(seed, count, f"u{size}", start) >> 8 * size - bits) / 2**bits).astype(dtype)


@pytest.mark.parametrize("line", PUBLISHED)
def test_the_reference_is_philox(line):
    numbers = [int(word, 16) for word in line.split()]
    assert list(philox(numbers[:4], numbers[4:6])) == numbers[6:]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("dtype", ["u4", "u8"])
def test_words(dtype, size):
    got = default_rng(1).integers(np.iinfo(dtype).max, size=size, dtype=dtype, endpoint=True)
    assert_same(got, words(1, size, dtype))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("count", [1, 99, 2**31 + 5, 2**32 - 1, 2**32, 2**32 + 1])
def test_integers_are_the_high_halves_of_products(count, size):
    # None of these words is redrawn.
    want = words(7, size, "u8").astype(object) * count >> 64
    assert_same(default_rng(7).integers(count, size=size), want.astype("i8"))


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_uniforms(dtype, size, fused):
    with ga.fusion(fused):
        rng = default_rng(2)
        rng.random(17)
        assert_same(rng.random(size, dtype), uniforms(2, size, dtype, start=32))


@pytest.mark.parametrize("shape", [(128, 256), (129, 255), (3, 5, 7)])
def test_positions_run_in_c_order_in_any_kernel(shape):
    want = uniforms(3, np.prod(shape), "f4").reshape(shape)

    def draw():
        return default_rng(3).random(shape, "f4")

    assert_same(draw().max(axis=0), want.max(axis=0))
    assert_same(draw().argmin(axis=-1), want.argmin(axis=-1))
    assert_same((draw() < 0.5).sum(), (want < 0.5).sum())
    out = ga.empty(shape, "f4", order="F")
    assert default_rng(3).random(dtype="f4", out=out) is out
    assert_same(out, want)
    out = ga.empty(shape, "f4")[..., ::-1]
    assert_same(default_rng(3).random(dtype="f4", out=out), want)


def test_positions_past_32_bits():
    rng = default_rng(4)
    rng.random(2**34 - 32)
    assert_same(rng.random(SIZES[1], "f4"), uniforms(4, SIZES[1], "f4", start=2**34 - 32))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_normals_and_exponentials_follow_their_formulas(dtype):
    size = np.dtype(dtype).itemsize
    word = words(5, 2 * TUNED_SIZE, f"u{size}")
    waits = -np.log((word + 0.5) / 2.0 ** (8 * size))
    got = default_rng(5).standard_exponential(word.size, dtype)
    assert_same(got, waits.astype(dtype), ulps=2, scale=1)

    turn = word[1::2]
    angle = turn.view(f"i{size}") * (np.pi / 2 ** (8 * size + 1))
    pairs = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    pairs = np.where(turn[:, None] & 2, pairs[:, ::-1], pairs)
    radius = np.sqrt(2 * got.to_host()[::2].astype("f8")) * np.where(turn & 1, -1, 1)
    want = (pairs * radius[:, None]).ravel().astype(dtype)
    assert_same(default_rng(5).standard_normal(word.size, dtype), want, ulps=6)


DIGESTS = [
    ("standard_normal", "f4", "15170c59c743fab0"),
    ("standard_normal", "f8", "109dd2eae1825355"),
    ("standard_exponential", "f4", "f3f1c321931977ec"),
    ("standard_exponential", "f8", "937d2b2c6d34c8d5"),
]


@pytest.mark.parametrize(("method", "dtype", "digest"), DIGESTS)
def test_the_same_bits_on_every_device(method, dtype, digest):
    draws = getattr(default_rng(6), method)(2**20, dtype).to_host()
    assert hashlib.sha256(draws).hexdigest()[:16] == digest
    assert_same(getattr(default_rng(6), method)(99, dtype), draws[:99])


def test_every_sampler_compiles_for_a_gpu():
    rng = default_rng(0)
    with compiled_for_gpu():
        for size in SIZES:
            for dtype, word in (("f4", "u4"), ("f8", "u8")):
                draws = rng.random(size, dtype) + rng.standard_normal(size, dtype)
                draws = draws + rng.standard_exponential(size, dtype)
                (draws + rng.integers(9, size=size, dtype=word)).to_host()
        draws = rng.standard_gamma(2, 3, "f4") + rng.gamma(2, size=3) + rng.beta(1, 2, 3)
        (draws + rng.poisson(2, 3) + rng.binomial(9, 0.5, 3)).to_host()
        rng.dirichlet([1, 2]).to_host()


def test_only_draws_number_the_elements_that_a_chunk_lacks():
    with compiled_for_gpu() as sources:
        ga.evaluate(default_rng(0).random(SIZES[1]))
        ga.evaluate(ga.arange(SIZES[1]))
    assert ["GA_NUMBERED" in source for source in sources] == [True, False]


def test_a_monte_carlo_sum_allocates_no_array():
    rng, n = default_rng(7), 10**9 if ga.Device().type == "cuda" else 10**7
    with counted() as counts:
        x, y = rng.random(n), rng.random(n)
        inside = int((x * x + y * y < 1).sum())
    assert counts["launches"] == 1
    assert counts["peak_bytes"] < 4096
    assert abs(4 * inside / n - np.pi) < 5 * 1.65 / np.sqrt(n)


def test_a_draw_has_the_value_of_its_call():
    rng = default_rng(8)
    first, second = rng.random(16), rng.random(16)
    want = uniforms(8, 32, "f8")
    assert_same([second, first, first], [want[16:], want[:16], want[:16]])


def test_a_refused_call_draws_nothing():
    rng = default_rng(9)
    for refused in (
        lambda: rng.normal(scale=-1),
        lambda: rng.random((2**31, 2**31)),
        lambda: rng.random(3, out=ga.empty(4)),
    ):
        with pytest.raises(ValueError):
            refused()
    assert_same(rng.random(5), uniforms(9, 5, "f8"))


def test_threads_share_out_the_stream():
    rng = default_rng(10)
    with ThreadPoolExecutor(4) as pool:
        draws = list(pool.map(lambda _: rng.random(16).to_host(), range(400)))
    np.testing.assert_array_equal(np.sort(draws, None), np.sort(uniforms(10, 6400, "f8")))


@pytest.mark.parametrize("kind", [ga.random.Generator, ga.random.RandomState])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda rng: pickle.loads(pickle.dumps(rng))])
def test_a_copy_continues_the_stream(kind, clone):
    rng = kind(11)
    rng.random(3)
    twin = clone(rng)
    assert type(twin) is kind
    assert_same([rng.random(5), twin.random(5)], [uniforms(11, 5, "f8", start=16)] * 2)


def test_stored_pickles_open():
    stored = (
        b"ccopy_reg\n_reconstructor\n(cgpuarr.random\nGenerator\nc__builtin__\nobject\nN"
        b"tR(dVformat\nI1\nsVkey\nL9986919024197907781L\nsVposition\nI16\nsVseeds\n(dVent"
        b"ropy\nI12\nsVspawn_key\n(tsVpool_size\nI4\nsVn_children_spawned\nI0\nssb."
    )
    assert_same(pickle.loads(stored).random(5), uniforms(12, 5, "f8", start=16))
    with pytest.raises(pickle.UnpicklingError, match="upgrade"):
        pickle.loads(stored.replace(b"\nI1\n", b"\nI2\n"))


def test_seeds():
    rng = default_rng([1, 2**70])
    assert default_rng(rng) is rng
    assert_same(rng.random(5), uniforms([1, 2**70], 5, "f8"))
    for seed in (np.random.SeedSequence(13), np.int8(13), ga.asarray(13)):
        assert_same(default_rng(seed).random(5), uniforms(13, 5, "f8"))
    assert float(default_rng().random()) != float(default_rng().random())
    for seed, error in ((-1, ValueError), (1.5, TypeError), (np.random.PCG64(1), TypeError)):
        with pytest.raises(error):
            default_rng(seed)


def test_spawned_streams_differ_and_repeat():
    def firsts(rng):
        return [float(child.random()) for child in (*rng.spawn(2), *copy.deepcopy(rng).spawn(2))]

    assert firsts(default_rng(14)) == firsts(default_rng(14))
    assert len({*firsts(default_rng(14)), float(default_rng(14).random())}) == 5


def test_a_seed_that_holds_itself():
    endless = []
    endless.append(endless)
    with pytest.raises(TypeError, match="nested"):
        ga.random.default_rng(endless)


def test_the_old_spellings_share_one_stream():
    ga.random.seed(15)
    assert_same(ga.random.rand(4, 4), uniforms(15, 16, "f8").reshape(4, 4))
    state = ga.random.get_state()
    for _ in range(2):
        assert_same(ga.random.random(5, dtype="f4"), uniforms(15, 5, "f4", start=16))
        ga.random.set_state(state)
    old, new = ga.random.RandomState(16), default_rng(16)
    assert_same(old.randn(2, 3), new.standard_normal((2, 3)).to_host())
    assert_same(old.randint(3, 9, 5), new.integers(3, 9, 5).to_host())
    assert_same(default_rng(old).random(3), new.random(3).to_host())
    assert_same(old.random_sample(3), new.random(3).to_host())
