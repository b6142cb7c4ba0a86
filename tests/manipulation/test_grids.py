"""Diagonals, triangles, grids and flat indices."""

import numpy as np
import pytest
from oracle import agree, sample

import gpuarr as ga

V, M, T = sample("f8", 4), sample("f8", (4, 6), 1), sample("f8", (3, 3, 3), 2)


@pytest.mark.parametrize("k", [0, 1, -2, 9, -9])
@pytest.mark.parametrize("name", ["diag", "diagflat", "diagonal", "tril", "triu"])
def test_diagonals_and_triangles(name, k):
    for x in (V, M, T, np.zeros(0), np.zeros((0, 3)), np.array(1.0), M > 0, M + np.inf):
        agree(lambda xp, a: getattr(xp, name)(a, k), x)


def test_diagonal_is_a_read_only_view():
    def body(xp, a):
        diagonal = a.diagonal(1, 2, 0)
        a += 1
        return diagonal, diagonal.flags.writeable

    agree(body, T)
    agree(lambda xp, a: a.diagonal(0, 1, -2), T)


def test_trace():
    def body(xp, a):
        return a.trace(), xp.trace(a[0], 1), xp.trace(a, -1, 1, 2, "f4"), xp.trace(a, 7)

    agree(body, sample("i1", (3, 3, 3)))
    agree(lambda xp, a, out: xp.trace(a, out=out), sample("i1", (3, 3, 3)), np.zeros(3, int))


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("shape", [(3, 3), (2, 5), (7, 3), (9, 3), (4, 1), (0, 3), (3, 3, 3), (3,)])
@pytest.mark.parametrize("values", [5, [1, 2], list(range(20)), []])
def test_fill_diagonal(shape, values, wrap):
    agree(lambda xp, a: xp.fill_diagonal(a, values, wrap), sample("f8", shape))


def test_fill_diagonal_of_a_view_from_itself():
    agree(lambda xp, a: xp.fill_diagonal(a.T[::-1], a[0] * 2), M)
    agree(lambda xp, a: xp.fill_diagonal(xp.broadcast_to(a, a.shape), 0), M)
    agree(lambda xp, a: xp.fill_diagonal(a[:2], 0), T)


@pytest.mark.parametrize("k", [0, 2, -1, 9, -9])
@pytest.mark.parametrize(("n", "m"), [(4, None), (3, 6), (6, 2), (0, 2), (2, 0)])
def test_triangle_indices(n, m, k):
    agree(lambda xp: [xp.tril_indices(n, k, m), xp.triu_indices(n, k, m), xp.tri(n, m, k, "i2")])


@pytest.mark.parametrize(("n", "m", "k"), [(3000, None, -1), (3, 500_000, 400_000), (900, 40, 3)])
def test_triangle_indices_of_large_matrices(n, m, k):
    agree(lambda xp: [xp.tril_indices(n, k, m), xp.triu_indices(n, k, m)])


def test_indices_from_arrays():
    agree(lambda xp, a: [xp.tril_indices_from(a, 1), xp.triu_indices_from(a, -1)], M)
    agree(lambda xp, a: [xp.diag_indices_from(a), xp.diag_indices(2)], T)
    agree(lambda xp, a: xp.diag_indices_from(a), M)
    agree(lambda xp, a: xp.triu_indices_from(a), T)
    agree(lambda xp: xp.mask_indices(4, xp.triu, 1))


@pytest.mark.parametrize("copy", [True, False])
@pytest.mark.parametrize("sparse", [True, False])
@pytest.mark.parametrize("indexing", ["xy", "ij", "yx"])
def test_meshgrid(indexing, sparse, copy):
    def body(xp, a, b):
        options = {"indexing": indexing, "sparse": sparse, "copy": copy}
        return [xp.meshgrid(*xi, **options) for xi in [(), (a,), (a, b), (a, 3, [1, 2])]]

    agree(body, V, sample("i2", (3, 1)))


@pytest.mark.parametrize("shape", [(), (3,), (2, 0), (2, 3, 2)])
def test_indices(shape):
    agree(lambda xp: [xp.indices(shape), xp.indices(shape, "f4", sparse=True)])


def test_fromfunction():
    agree(lambda xp: xp.fromfunction(lambda i, j, k: i * k + j, (3, 4), dtype="i4", k=10))


@pytest.mark.parametrize(
    "key",
    [
        np.s_[:5],
        np.s_[1:2:0.25],
        np.s_[-1:1:7j],
        np.s_[0:3, 5:1:-2],
        np.s_[0:1:3j, :2],
        np.s_[0:1:1j, 0.5:2],
        np.s_[0:3,],
        np.s_[np.float32(0) : np.float32(1) : np.float32(0.3), :2],
    ],
    ids=str,
)
def test_grids(key):
    agree(lambda xp: [xp.mgrid[key], xp.ogrid[key], xp.r_[key]])


@pytest.mark.parametrize("directive", ["0", "-1", "0,2", "1,2,0", "0,3,1", "0,3,-2", "1,3,0", "x"])
def test_directives(directive):
    agree(lambda xp, a: xp.r_[directive, a, [1, 2, 3, 4]], V)
    agree(lambda xp, a: xp.r_[directive, a, 0:4], V)
    agree(lambda xp, a: xp.r_[directive, a, a], M)


def test_concatenators():
    agree(lambda xp, a: [xp.r_[0, a, 1.5], xp.c_[a, a], xp.c_[1, 2], xp.r_[a]], V.astype("f4"))
    agree(lambda xp, a, b: xp.c_[a, b, 0:4], V, M)
    agree(lambda xp, a: xp.r_[a, "0"], V)


def test_ix():
    agree(lambda xp, a: xp.ix_([0, 2], a > 0, [], np.array([1])), V)
    agree(lambda xp, a: a[xp.ix_([0, 2], [5, 1, 1])], M)
    agree(lambda xp, a: xp.ix_(a), M)


@pytest.mark.parametrize("order", "CFK")
@pytest.mark.parametrize("mode", ["raise", "wrap", "clip", ("clip", "wrap"), "fold"])
def test_ravel_multi_index(mode, order):
    for rows in ([0, 3, 2], [0, 4, 1], [-1, 0, 0], [0.0, 1, 2]):
        agree(
            lambda xp, a: xp.ravel_multi_index((a, [[5], [0]]), (4, 6), mode, order), np.array(rows)
        )
    agree(lambda xp, a: xp.ravel_multi_index(a, (4, 6), mode, order), np.array([[1, 2], [3, 4]]))
    agree(lambda xp: xp.ravel_multi_index((1, 2), (4, 6), mode, order))
    agree(lambda xp: xp.ravel_multi_index((1,), (4, 6), mode, order))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("flat", [7, [[0, 23], [5, 6]], [24], [-1], [1.0], np.zeros(0, int)])
def test_unravel_index(flat, order):
    agree(lambda xp, a: xp.unravel_index(a, (2, 3, 4), order), np.array(flat))


def test_the_place_of_a_maximum_needs_no_allow_scalar():
    agree(lambda xp, a: a[xp.unravel_index(a.argmax(), a.shape)], M)


# A power magnifies the rounding of its exponent by ln(value), which is below 8 here.
@pytest.mark.parametrize(
    "call",
    [
        lambda xp: xp.logspace(0, 3, 7),
        lambda xp: xp.logspace(0, 3, 5, False, 2, "f4"),
        lambda xp: xp.logspace([0, 1], 3, 4, base=xp.asarray([[2.0], [3.0]]), axis=-1),
        lambda xp: xp.geomspace(1, 1000, 7),
        lambda xp: xp.geomspace(-1, -64, 6, endpoint=False),
        lambda xp: xp.geomspace(1j, 100j, 5),
        lambda xp: xp.geomspace(xp.asarray([1, 2]), 50, 4, axis=1),
        lambda xp: [xp.geomspace(2, 3, 1), xp.geomspace(2, 3, 0)],
        lambda xp: xp.geomspace(0, 3),
    ],
)
def test_geometric_sequences(call):
    agree(call, ulps=64)


def test_geomspace_hits_its_ends():
    agree(lambda xp: xp.geomspace(0.3, 77.7, 9)[::8])
    assert ga.geomspace(1, 256, 9, dtype="f4").dtype == np.float32


@pytest.mark.parametrize("dtype", ["i1", "f4", "c16"])
def test_vander(dtype):
    def body(xp, a):
        return xp.vander(a), xp.vander(a, 6, increasing=True), xp.vander(a, 0)

    agree(body, sample(dtype, 4), ulps=16)
    agree(lambda xp, a: xp.vander(a), M)


@pytest.mark.parametrize("grid", ["mgrid", "ogrid", "r_"])
@pytest.mark.parametrize("dtype", ["i4", "f4", "f8"])
def test_grids_with_bounds_on_the_device(grid, dtype):
    def body(xp, x):
        low, high, make = x.min(), x.max(), getattr(xp, grid)
        return make[low:high], make[low:high:3j], make[low:high:5j, :high:low]

    agree(body, np.array([1, 5], dtype))


def test_an_order_of_none_is_c():
    agree(lambda xp: xp.unravel_index([1, 5], (2, 3), None))
    agree(lambda xp: xp.ravel_multi_index(([1], [0]), (2, 3), order=None))


def test_geomspace_of_single_precision_ends_is_double():
    agree(lambda xp: xp.geomspace(np.float32(1), np.float32(4), 2))


@pytest.mark.parametrize("grid", [np.mgrid, np.ogrid], ids=["mgrid", "ogrid"])
@pytest.mark.parametrize("dtype", ["i4", "f4", "f8"])
def test_numpy_s_own_grids_download_their_bounds(grid, dtype):
    def grids(x):
        low, high = x.min(), x.max()
        return [grid[low:high:3j], *grid[low:high:5j, :high:low], *grid[low:high, 0:2]]

    host = np.array([1, 5], dtype)
    for got, want in zip(grids(ga.to_device(host)), grids(host), strict=True):
        assert type(got) is np.ndarray
        np.testing.assert_array_equal(got, want, strict=True)
