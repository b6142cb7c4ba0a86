"""Factorisations are not unique, so they are judged by their residuals."""

import numpy as np
import pytest
from linalg_checks import LAPACK_DTYPES, adjoint, assert_close, assert_orthonormal, on_both, spd
from oracle import agree, sample

import gpuarr as ga
from gpuarr.linalg import _lapack, _small

# Each size takes another routine: alone, batched, and beyond Jacobi's limit.
SQUARE = [(1, 1), (5, 5), (70, 70), (130, 130), (2, 3, 4, 4), (3, 40, 40), (2, 70, 70)]
OBLONG = [
    (7, 3),
    (3, 7),
    (90, 40),
    (40, 90),
    (90, 3),
    (4, 6, 3),
    (4, 50, 3),
    (2, 3, 50),
    (2, 90, 40),
]

each_dtype = pytest.mark.parametrize("dtype", LAPACK_DTYPES)


@each_dtype
@pytest.mark.parametrize("shape", SQUARE, ids=str)
@pytest.mark.parametrize("upper", [False, True])
def test_cholesky_reads_one_triangle(dtype, shape, upper):
    a = spd(dtype, shape)
    unread = ~np.tri(shape[-1], dtype=bool)
    a[..., unread.T if upper else unread] = np.nan
    got, want = on_both(lambda xp, a: xp.linalg.cholesky(a, upper=upper), a)
    assert_close(got, want)
    assert not got[..., unread.T if upper else unread].any()


@pytest.mark.parametrize("shape", [(4, 4), (70, 70), (3, 4, 4)], ids=str)
def test_cholesky_refuses_an_indefinite_matrix(shape):
    a = spd("f8", shape)
    a.reshape(-1)[-1] = -1
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite") as caught:
        ga.linalg.cholesky(ga.to_device(a))
    assert ("at index 2" in str(caught.value)) == (len(shape) == 3)


@each_dtype
@pytest.mark.parametrize("shape", SQUARE + OBLONG, ids=str)
def test_qr(dtype, shape):
    a = sample(dtype, shape)
    for mode in ("reduced", "complete"):
        (q, r), _ = on_both(lambda xp, a, mode=mode: xp.linalg.qr(a, mode), a)
        assert_close(q @ r, a)
        assert_orthonormal(q)
        assert not np.tril(r, -1).any()


@pytest.mark.parametrize("shape", [(7, 3), (4, 6, 3)], ids=str)
def test_qr_r_and_raw(shape):
    a = sample("f8", shape)
    r, want = on_both(lambda xp, a: xp.linalg.qr(a, "r"), a)
    assert_close(r.mT @ r, want.mT @ want)
    (packed, scales), _ = on_both(lambda xp, a: xp.linalg.qr(a, "raw"), a)
    rebuilt = np.triu(packed.mT)
    for i in reversed(range(3)):
        v = (np.triu(packed, 1) + np.eye(3, shape[-2]))[..., i, :, None]
        rebuilt -= scales[..., i, None, None] * v * (v.mT @ rebuilt)
    assert_close(rebuilt, a)


@each_dtype
@pytest.mark.parametrize("shape", [(99, 3, 5), (5, 24, 24), (3, 300, 4), (3, 80, 70)], ids=str)
def test_qr_of_stacks_with_dependent_columns(dtype, shape):
    a = sample(dtype, shape)
    agree(lambda xp, a: xp.linalg.qr(a, "raw"), a, ulps=30 * shape[-2], scale=abs(a).max())
    # What is left of each is the rounding error of the one before, and soon underflows.
    a[..., : shape[-1] // 2] = 1
    (q, r), _ = on_both(lambda xp, a: xp.linalg.qr(a), a)
    assert_close(q @ r, a)
    assert_orthonormal(q)


@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize("shape", [(1001, 3), (2, 700, 5)], ids=str)
def test_long_columns_are_factorised_in_blocks(monkeypatch, dtype, shape):
    geqrf, a = _lapack.geqrf, sample(dtype, shape)
    monkeypatch.setattr(_lapack, "_TOO_LONG", 2048)

    def checking(x, dtype):
        assert x.shape[-2] * dtype.itemsize < 2048
        return geqrf(x, dtype)

    monkeypatch.setattr(_lapack, "geqrf", checking)
    (q, r), (_, want) = on_both(lambda xp, a: xp.linalg.qr(a), a)
    assert_close(q @ r, a)
    assert_orthonormal(q)
    assert_close(abs(ga.linalg.qr(ga.to_device(a), "r").to_host()), abs(want))
    check_svd(a, full_matrices=False)
    check_svd(a.mT, full_matrices=False)


def check_eigh(a, uplo="L"):
    spoiled = a.copy()
    unread = ~np.tri(a.shape[-1], dtype=bool)
    spoiled[..., unread if uplo == "L" else unread.T] = np.nan
    if a.dtype.kind == "c":
        spoiled += 1j * np.eye(a.shape[-1])
    (w, v), (want, _) = on_both(lambda xp, a: xp.linalg.eigh(a, uplo), spoiled)
    assert_close(w, want)
    assert_close((v * w[..., None, :]) @ adjoint(v), a)
    assert_orthonormal(v)
    assert_close(*on_both(lambda xp, a: xp.linalg.eigvalsh(a, uplo), spoiled))


@each_dtype
@pytest.mark.parametrize("shape", SQUARE, ids=str)
def test_eigh(dtype, shape):
    a = sample(dtype, shape)
    check_eigh(a + adjoint(a))


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_eigh_of_the_upper_triangle(dtype):
    a = sample(dtype, (5, 5))
    check_eigh(a + adjoint(a), "u")


def check_eig(a):
    w, v = (x.to_host() for x in ga.linalg.eig(ga.to_device(a)))
    assert w.dtype == v.dtype == np.result_type(a, "c8")
    assert (w.shape, v.shape) == (a.shape[:-1], a.shape)
    assert_close(v * w[..., None, :], a @ v)
    assert_close(np.linalg.norm(v, axis=-2), np.ones(w.shape))
    want = np.linalg.eigvals(a)
    for got in (w, ga.linalg.eigvals(ga.to_device(a)).to_host()):
        nearest = abs(got[..., None, :] - want[..., None]).argmin(-1)
        assert_close(np.take_along_axis(got, nearest, -1), want)


@each_dtype
@pytest.mark.parametrize(
    "shape", [(1, 1), (5, 5), (70, 70), (2, 3, 4, 4), (300, 3, 3), (32, 32, 32)], ids=str
)
def test_eig(dtype, shape):
    check_eig(sample(dtype, shape))


@pytest.mark.parametrize("side", [2, 3, 4, 9])
def test_eig_of_awkward_stacks(side):
    a, identity = sample("f8", (50, side, side)), np.eye(side)
    permutations = identity[a[:, 0].argsort()]
    defective = np.broadcast_to(np.eye(side, k=-1) + identity, a.shape)
    a = np.concatenate([a - a.mT, a + a.mT, 0 * a, 0 * a + 1, np.sign(a), permutations, defective])
    w, v = (x.to_host() for x in ga.linalg.eig(ga.to_device(a)))
    assert_close(v * w[..., None, :], a @ v)
    assert_close(np.linalg.norm(v, axis=-2), np.ones(w.shape))
    assert_close((w**2).sum(-1), np.linalg.trace(a @ a))
    # As in LAPACK, conjugates are exact, and so are eigenvalues that a permutation reveals.
    assert (np.sort(w) == np.sort(w.conj())).all()
    assert not v.mT[w.imag == 0].imag.any()
    assert (w[-50:] == 1).all()


def test_eigenvalues_of_badly_scaled_stacks():
    a, sizes = spd("f8", (9, 5, 5)), np.logspace(-20, 20, 5)
    got = ga.linalg.eigvals(ga.to_device(a * sizes / sizes[:, None])).to_host()
    assert_close(np.sort(got.real), np.linalg.eigvalsh(a))


def test_eig_is_complex_even_where_all_eigenvalues_are_real():
    check_eig(np.diag([3.0, 1, 2]))


def check_svd(a, **options):
    (u, s, vh), (_, want, _) = on_both(lambda xp, a: xp.linalg.svd(a, **options), a)
    inner = s.shape[-1]
    assert_close(s, want)
    assert (s >= 0).all()
    assert (np.diff(s) <= 0).all()
    assert_close((u[..., :inner] * s[..., None, :]) @ vh[..., :inner, :], a)
    assert_orthonormal(u)
    assert_orthonormal(adjoint(vh))
    assert_close(*on_both(lambda xp, a: xp.linalg.svd(a, compute_uv=False, **options), a))


@each_dtype
@pytest.mark.parametrize("shape", SQUARE + OBLONG, ids=str)
@pytest.mark.parametrize("full", [False, True])
def test_svd(dtype, shape, full):
    check_svd(sample(dtype, shape), full_matrices=full)


@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize("shape", [(4096, 3, 3), (4096, 2, 5)], ids=str)
def test_svd_of_a_long_stack_of_tiny_matrices(dtype, shape):
    a = sample(dtype, shape)
    a[0], a[1], a[2, 0] = 0, 1, 0
    check_svd(a)


@each_dtype
@pytest.mark.parametrize(
    "shape",
    [
        *[(33, 33), (5, 70, 41), (3, 81, 81), (3, 113, 113), (3, 128, 128), (40, 300)],
        *[(6000, 45), (99, 1000), (170, 161)],
    ],
    ids=str,
)
def test_svd_in_one_block_and_beyond(dtype, shape):
    check_svd(sample(dtype, shape), full_matrices=False)


@pytest.mark.parametrize("shape", [(50, 50), (3, 50, 50), (6000, 40), (170, 170)], ids=str)
@pytest.mark.parametrize("digits", [3, 6.5, 8, 12, 20])
def test_svd_of_nearly_dependent_columns(shape, digits):
    u, s, vh = np.linalg.svd(sample("f8", shape), full_matrices=False)
    a = u * np.logspace(0, -digits, s.shape[-1]) @ vh
    check_svd(a, full_matrices=False)
    a[..., 3], a[..., 9] = 0, a[..., 8]
    check_svd(a, full_matrices=False)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_svd_of_smooth_kernels(dtype):
    t = np.linspace(0, 1, 80)
    for a in (1 / (1 + t[:, None] + t), np.exp(-100 * (t[:, None] - t) ** 2), np.vander(t, 50)):
        check_svd((a * (1 + 1j if dtype == "c16" else 1)).astype(dtype), full_matrices=False)


def test_svd_of_a_large_ill_conditioned_matrix_needs_no_second_try():
    a = abs(sample("f4", (512, 512))) + 9
    with ga.profile() as p:
        u, s, vh = ga.linalg.svd(ga.to_device(a))
    assert [record.name for record in p.records if "svd" in record.name] == ["gesvdp"]
    assert_close((u * s @ vh).to_host(), a)


def test_svd_of_a_matrix_that_is_all_but_diagonal():
    check_svd(np.diag(np.linspace(1, 2, 40)) + 5e-157 * sample("f8", (40, 40)))


def test_hermitian_svd():
    a = sample("c16", (3, 5, 5))
    check_svd(a + adjoint(a), hermitian=True)


def degenerate(kind, shape):
    u, s, vh = np.linalg.svd(sample("f8", shape), full_matrices=False)
    inner = s.shape[-1]
    if kind in ("zeros", "ones"):
        return getattr(np, kind)(shape)
    if kind == "identity":
        return np.broadcast_to(np.eye(*shape[-2:]), shape).copy()
    return (u * (np.logspace(0, -20, inner) if kind == "graded" else np.arange(inner) < 2)) @ vh


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("kind", ["zeros", "ones", "identity", "graded", "rank 2"])
@pytest.mark.parametrize("shape", [(5, 5), (70, 70), (90, 40), (4, 50, 3), (3, 40, 40)], ids=str)
def test_degenerate_matrices(dtype, kind, shape):
    a = degenerate(kind, shape).astype(dtype)
    check_svd(a)
    check_eigh(a.mT @ a)
    (q, r), _ = on_both(lambda xp, a: xp.linalg.qr(a), a)
    assert_close(q @ r, a)
    assert_orthonormal(q)


@pytest.mark.parametrize(("dtype", "tiny"), [("f4", 3e-22), ("c8", 3e-22), ("f8", 1e-160)])
@pytest.mark.parametrize("shape", [(5, 5), (70, 70), (3, 9, 9), (2, 2, 40, 40)], ids=str)
def test_parts_whose_squares_are_subnormal(dtype, tiny, shape):
    a = spd(dtype, shape)
    a[..., 1:, 0] *= tiny
    a[..., 0, 1:] *= tiny
    check_eigh(a)
    check_eig(a)
    a[..., 0, 0] *= tiny
    check_svd(a)
    (q, r), _ = on_both(lambda xp, a: xp.linalg.qr(a), a)
    assert_close(q @ r, a)
    assert_orthonormal(q)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8"])
@pytest.mark.parametrize("shape", [(200, 200), (3, 40, 40)], ids=str)
def test_eigh_with_a_block_of_rank_one(dtype, shape):
    a, half = spd(dtype, shape), shape[-1] // 2
    check_eigh(np.ones_like(a))
    a[..., half:, :] = a[..., half:] = 0
    a[..., half:, half:] = 1
    check_eigh(a)
    check_eigh(np.flip(a, (-2, -1)).copy())


@pytest.mark.parametrize(("dtype", "shape"), [("f4", (33, 33)), ("c16", (2, 3, 40, 40))], ids=str)
def test_eigh_repeats_a_matrix_that_the_library_spoils(monkeypatch, dtype, shape):
    syev, counts, a = _lapack.syev, [], spd(dtype, shape)

    def spoiling(x, with_vectors):
        vectors, values, info = syev(x, with_vectors)
        counts.append(info.size)
        if with_vectors and (x.shape == shape or always):
            vectors[(0,) * info.ndim] *= 1.001
            values[(0,) * info.ndim] *= 1.001
        return [vectors, values, info]

    monkeypatch.setattr(_lapack, "syev", spoiling)
    always = False
    check_eigh(a)
    assert counts[1] == 1
    always = True
    with pytest.raises(np.linalg.LinAlgError, match="did not converge"):
        ga.linalg.eigh(ga.to_device(a))


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 1e30), ("f4", 1e-30), ("f8", 1e290), ("f8", 1e-290)]
)
@pytest.mark.parametrize("shape", [(3, 4, 4), (70, 70)], ids=str)
def test_entries_whose_squares_overflow_or_underflow(dtype, scale, shape):
    a = sample(dtype, shape) * scale
    check_svd(a)
    check_eigh(a + a.mT)
    check_eig(a)
    (q, r), _ = on_both(lambda xp, a: xp.linalg.qr(a), a)
    assert_close(q @ r, a)


def awkward(dtype, side):
    """Zeros on the diagonals, repeated values and low ranks, which can stall QR iteration."""
    a, ramp = sample(dtype, (12, side, side)), np.arange(side)
    a[1], a[2], a[3], a[4] = 0, 1, np.eye(side, k=1), np.roll(np.eye(side), 1, 0)
    a[5], a[6] = np.triu(np.tril(a[5], 1)) * (ramp % 3 > 0), a[6] * (ramp % 2)
    a[7], a[8] = a[7, :, :2] @ a[7, :2], np.linalg.qr(a[8]).Q
    a[9] = np.diag(abs(ramp - side // 2)) + np.eye(side, k=1)
    a[10] = np.eye(side) + a[10] * np.finfo(dtype).eps
    return a


@each_dtype
@pytest.mark.parametrize("side", [9, 16, 17, 32])
def test_vectors_of_awkward_matrices(dtype, side):
    a = awkward(dtype, side)
    check_svd(a)
    check_svd(a[..., :9])
    check_eigh(a + adjoint(a))


@pytest.fixture
def sabotage(monkeypatch):
    """Makes the next call of each named routine give one matrix NaNs, and the info it maps to."""
    run, decomposition, spoilt = _lapack.run, _small.decomposition, {}

    def spoiling(routine, *results):
        *results, info = results
        if routine in spoilt:
            first = (0,) * info.ndim + (...,)
            for result in (x for x in results if x is not None):
                result[first] = np.nan
            info[first] = spoilt.pop(routine)
        return [*results, info]

    monkeypatch.setattr(_lapack, "run", lambda name, *rest: spoiling(name, *run(name, *rest)))
    monkeypatch.setattr(_small, "decomposition", lambda *x: spoiling("small", *decomposition(*x)))
    yield spoilt
    assert not spoilt


def check_eigh_of_any(a):
    check_eigh(a + adjoint(a))


def small_or(routine):
    """The cpu device has no kernel for small matrices."""
    return routine if ga.Device().type == "cpu" else "small"


QUICK_AND_SURE = [
    (check_svd, (17, 9), small_or("gesvd"), "small_jacobi"),
    (check_svd, (3, 32, 32), small_or("gesvd"), "small_jacobi"),
    (check_svd, (2, 3, 9, 9), small_or("gesvd"), "small_jacobi"),
    (check_svd, (3, 9, 50), small_or("gesvd"), "small_jacobi"),
    (check_svd, (50, 10), "gesvd", "small_jacobi"),
    (check_svd, (150, 130), "gesvdp", "gesvd"),
    (check_svd, (2, 130, 140), "gesvdp", "gesvd"),
    (check_eigh_of_any, (9, 9), small_or("syevd"), "small_jacobi"),
    (check_eigh_of_any, (3, 31, 31), small_or("syev_batched"), "small_jacobi"),
    (check_eigh_of_any, (3, 33, 33), "syev_batched", "syevd"),
    (check_eig, (9, 4, 4), "small_eig", "geev"),
    (check_eig, (2, 40, 40), "geev", None),
]


@each_dtype
@pytest.mark.parametrize(
    ("check", "shape", "quick", "sure"),
    QUICK_AND_SURE,
    ids=lambda x: getattr(x, "__name__", str(x)),
)
def test_a_sure_routine_stands_behind_each_quick_one(sabotage, dtype, check, shape, quick, sure):
    a = sample(dtype, shape)
    for admitted in (1,) if check is check_eig else (0, 1):
        sabotage[quick] = admitted
        check(a)
    if sure:
        sabotage |= {quick: 1, sure: 1}
        with pytest.raises(np.linalg.LinAlgError, match="did not converge"):
            check(a)


@pytest.mark.parametrize(("dtype", "scale"), [("c8", 1e-30), ("c8", 1e30), ("c16", 1e-200)])
def test_lu_repeats_the_complex_matrices_whose_pivots_cannot_be_squared(dtype, scale):
    # The library takes a stack as long as this.
    a = sample(dtype, (140, 20, 20))
    a[1] *= scale
    a[2, :, 5] = 0
    with ga.profile() as p:
        got = ga.linalg.slogdet(ga.to_device(a)).logabsdet.to_host()
    np.testing.assert_allclose(got, np.linalg.slogdet(a).logabsdet, 1e-5)
    assert sum("getrf" in record.name for record in p.records) == 2
    with ga.profile() as p:
        ga.linalg.slogdet(ga.to_device(a[2:]))
    assert sum("getrf" in record.name for record in p.records) == 1


def test_stacks_too_long_for_one_library_call():
    a = sample("f8", (70_000, 2, 2))
    check_svd(a)
    check_eigh(a + a.mT)
    (q, r), _ = on_both(lambda xp, a: xp.linalg.qr(a), a)
    assert_close(q @ r, a)
    assert_close(*on_both(lambda xp, a: xp.linalg.cholesky(a), spd("f8", a.shape)))
    assert_close(*on_both(lambda xp, a: xp.linalg.inv(a), spd("f8", a.shape)))


@each_dtype
@pytest.mark.parametrize("shape", [(1, 1), (5, 5), (2, 3, 4, 4), (40, 40)], ids=str)
def test_determinants(dtype, shape):
    a = spd(dtype, shape)[..., ::-1, :] / (1 + 2j if dtype in ("c8", "c16") else -2)
    agree(lambda xp, a: (xp.linalg.det(a), xp.linalg.slogdet(a)), a, ulps=500, scale=1)


def test_determinants_of_singular_and_extreme_matrices():
    a = np.array([np.ones((3, 3)), np.zeros((3, 3)), np.diag([1e300, 1e300, -1e-300])])
    agree(lambda xp, a: (xp.linalg.det(a), xp.linalg.slogdet(a)), a, ulps=5000)
    agree(lambda xp, a: (xp.linalg.det(a), xp.linalg.slogdet(a)), a[0])
