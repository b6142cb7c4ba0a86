import itertools

import numpy as np
import pytest
from oracle import DTYPES, LAYOUTS, agree, counted, sample

import gpuarr as ga


def whole(dtype, shape, seed=0):
    """Small whole numbers, whose products are exact in any order."""
    values = sample("i1", shape, seed) % 4
    return (values + 1j * np.flip(values) if np.dtype(dtype).kind == "c" else values).astype(dtype)


SHAPES = [
    *[
        ((5,), (5,)),
        ((3, 5), (5,)),
        ((5,), (5, 4)),
        ((3, 5), (5, 4)),
        ((1, 5), (5, 1)),
        ((3, 1), (1, 4)),
    ],
    *[
        ((2, 3, 5), (5, 4)),
        ((3, 5), (2, 5, 4)),
        ((2, 3, 5), (2, 5, 4)),
        ((2, 3, 5), (5,)),
        ((5,), (2, 5, 4)),
    ],
    *[
        ((2, 1, 3, 5), (6, 5, 4)),
        ((0, 5), (5, 4)),
        ((3, 0), (0, 4)),
        ((0,), (0,)),
        ((0, 3, 5), (5, 4)),
    ],
    *[((3, 5), (4, 5)), ((2, 3, 5), (3, 5, 4)), ((), (5,)), ((70, 130), (130, 33))],
]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_shapes(dtype):
    for left, right in SHAPES:
        a, b = whole(dtype, left), whole(dtype, right, 1)
        agree(lambda xp, a, b: a @ b, a, b)
        agree(lambda xp, a, b: xp.dot(a, b), a, b)


@pytest.mark.parametrize("dtype", ["f8", "c8"])
def test_shapes_large_enough_for_the_library(dtype):
    longer = {3: 37, 4: 33, 5: 16000}
    for shapes in SHAPES:
        left, right = (tuple(longer.get(length, length) for length in shape) for shape in shapes)
        if len(left) < 4:
            agree(lambda xp, a, b: a @ b, whole(dtype, left), whole(dtype, right, 1))
    agree(lambda xp, a, b: a @ b, whole(dtype, (2, 1, 33, 35)), whole(dtype, (6, 35, 34), 1))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize(
    "shape",
    [
        (70, 65, 67),
        (130, 200, 190),
        (380, 129, 370),
        (730, 40, 700),
        (40, 3001, 50),
        (500, 600, 300),
    ],
    ids=str,
)
def test_each_size_of_tile_and_then_the_library(dtype, shape):
    m, k, n = shape

    def body(xp, a, b):
        return a @ b, b.T @ a.T, a[1:, 3:] @ b[3:].conj(), xp.stack([a[:33], a[-33:]]) @ b

    agree(body, whole(dtype, (m, k)), whole(dtype, (k, n), 1))


@pytest.mark.parametrize("columns", [1, 3, 8])
def test_thin_products(columns):
    def body(xp, p, r):
        return p.T @ p, p @ r, r @ p.T, p @ r[0], p[:, 0] @ p

    agree(body, whole("f4", (300_001, columns)), whole("f4", (columns, columns), 1))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    "shape", [(9, 16, 100_003), (17, 5, 40_000), (32, 32, 1024), (16, 16, 5001)], ids=str
)
def test_small_results_of_a_long_inner_axis(dtype, shape):
    m, n, k = shape
    a, b = whole(dtype, (3, k, m)), whole(dtype, (n, k), 1)
    agree(lambda xp, a, b: (a[0].T @ a[1], a.mT @ b.T, b @ a[2], b @ b.T), a, b)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    "small", [(16, 16), (10, 7), (3, 30), (33, 3), (17, 17), (30, 32), (60, 9)], ids=str
)
def test_a_tall_matrix_times_a_small_one(dtype, small):
    def body(xp, a, b):
        by_columns, stack = xp.asfortranarray(a), a[1:].reshape(4, -1, len(b))
        return (
            *(a @ b, by_columns @ b, b.T @ a.T, b.T @ by_columns.T, a[1:, 1:] @ b[1:, 1:]),
            *(stack @ b, stack[:, 1:] @ b, stack @ xp.stack([b, b[::-1], b + 1, b * 2])),
            b.T @ stack.mT,
        )

    agree(body, whole(dtype, (50_005, small[0])), whole(dtype, small, 1))


def test_a_row_of_a_tall_product_keeps_its_nan_to_itself():
    a, b = whole("f4", (50_000, 11)), whole("f4", (11, 9), 1) + 1
    a[::1000, -1], a[7::1000, 0] = np.nan, np.inf
    agree(lambda xp, a, b: (a @ b, a[:, 1:-1] @ b[1:-1], b.T @ a.T), a, b)


def test_a_long_stack_of_tiny_matrices():
    agree(lambda xp, a: (a @ a.mT, a @ a[0], a @ a[0, 0]), whole("f4", (20_000, 3, 3)))


@pytest.mark.parametrize(("left", "right"), list(itertools.product(LAYOUTS, repeat=2)))
def test_layouts(left, right):
    large = [((66, 65), (65, 67)), ((3, 46, 45), (3, 45, 47)), ((520, 510), (510,))]
    for dtype, shapes in [("f4", ((6, 5), (5, 7))), *itertools.product(["f4", "c16"], large)]:
        agree(
            lambda xp, a, b: LAYOUTS[left](xp, a) @ LAYOUTS[right](xp, b),
            whole(dtype, shapes[0]),
            whole(dtype, shapes[1], 1),
        )


def test_views_that_blas_can_and_cannot_take():
    def body(xp, a):
        m = a[0]
        repeated = xp.broadcast_to(m[0], m.shape)
        return (
            m[:4, :3] @ m[1:4, 2:],
            m[::2] @ m.T,
            a.mT @ a,
            a[::-1] @ a,
            a[:, :3] @ m,
            repeated @ m,
            m[:, :1] @ m[:1],
        )

    agree(body, whole("f8", (4, 6, 6)))
    # Those of float16 go to the library whatever their size.
    agree(body, whole("f2", (4, 6, 6)))


def test_transposed_views_need_no_copy():
    a = ga.to_device(sample("f4", (256, 48)))
    with counted() as counts:
        product = a.T @ a[:, 8:40]
    assert (counts["launches"], counts["peak_bytes"]) == (1, product.nbytes)


def test_mixed_dtypes_promote():
    for left, right in itertools.product(["?", "u1", "i8", "f2", "f4", "c8"], repeat=2):
        agree(
            lambda xp, a, b: (a @ b, a[0].dot(b[:, 0])),
            whole(left, (3, 4)),
            whole(right, (4, 2), 1),
        )


def test_integers_are_exact():
    agree(lambda xp, a: a @ a, np.array([[2**30 + 1, 3], [5, 2**29 + 7]]))
    agree(lambda xp, a: a @ a, sample("i1", (90, 90)))


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "i8"])
def test_large_integer_products_wrap(dtype):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(2**63, size=shape) for shape in ((2, 260, 19), (19, 257)))
    a, b = ((x % 4 == 0 if dtype == "?" else x).astype(dtype) for x in (a, b))
    agree(lambda xp, a, b: (a @ b, b.T @ a.mT, a[:, ::-1] @ a.mT), a, b)


def test_float32_keeps_its_precision():
    agree(lambda xp, a: a @ a, sample("f4", (256, 256)), ulps=16, scale=16)


def test_float16_adds_in_float32():
    agree(lambda xp, a: (a @ a.T, a[0] @ a[0]), np.ones((8, 6000), "f2"))


CALLS = {
    "vdot": lambda xp, a: (xp.vdot(a, a[::-1]), xp.vdot(a.T, a.ravel())),
    "vdot sizes": lambda xp, a: xp.vdot(a, a[0]),
    "out": lambda xp, a: xp.matmul(a[0], a[1], out=a[2].T),
    "out is an input": lambda xp, a: xp.matmul(a, a, out=a),
    "out of the wrong shape": lambda xp, a: xp.matmul(a[0], a[0, :, :1], out=a[1]),
    "out of the wrong dtype": lambda xp, a: xp.matmul(a, a, out=xp.zeros(a.shape)),
    "in place": lambda xp, a: a.__imatmul__(a[0]),
    "dot out": lambda xp, a: xp.dot(a[0], a[1], out=a[2]),
    "dtype": lambda xp, a: xp.matmul(a, a, dtype="c8"),
    "axes": lambda xp, a: xp.matmul(a, a[:, :2], axes=[(0, 2), (0, 1), (2, 0)]),
    "axes of a vector": lambda xp, a: xp.matmul(a[0, 0], a, axes=[0, (0, 2), 0]),
    "order": lambda xp, a: (c := xp.matmul(a, a, order="F"), c.flags.f_contiguous),
    "scalar": lambda xp, a: a @ 2,
    "list": lambda xp, a: [1, 2, 3] @ a,
    "numpy's own": lambda xp, a: (np.matmul(a, a), np.dot(a[0], a[1]), np.vdot(a, a)),
}


@pytest.mark.parametrize("name", CALLS)
def test_call(name):
    agree(CALLS[name], whole("c16", (3, 3, 3)))
