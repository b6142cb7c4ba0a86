"""einsum and the products that are special cases of it.

The samples are small integers in every dtype, so sums are exact in any order.
"""

import numpy as np
import pytest
from oracle import DTYPES, LAYOUTS, agree, assert_same, counted, sample

import gpuarr as ga


def whole(dtype, shape, seed=0):
    values = sample("i1", shape, seed) // 3
    if np.dtype(dtype).kind == "c":
        values = values + 1j * (sample("i1", shape, seed + 100) // 3)
    return np.asarray(values).astype(dtype)


def arrays(shapes, dtype="f8"):
    return [whole(dtype, shape, seed) for seed, shape in enumerate(shapes)]


SUMMATIONS = [
    ("", [()]),
    ("i", [(4,)]),
    ("ba", [(2, 3)]),
    ("aB", [(2, 3)]),
    ("ii", [(3, 3)]),
    ("ii->i", [(3, 3)]),
    ("iji->j", [(3, 2, 3)]),
    ("i...i->...i", [(3, 2, 4, 3)]),
    ("ijk->ki", [(2, 3, 4)]),
    ("ij->i", [(3, 1)]),
    (",", [(), ()]),
    (",ij", [(), (2, 3)]),
    ("i,i", [(4,), (4,)]),
    ("i,j", [(2,), (3,)]),
    ("ij,ji", [(2, 3), (3, 2)]),
    ("ij,ij->i", [(2, 3), (2, 3)]),
    ("ij,j", [(2, 3), (3,)]),
    ("i,ij", [(2,), (2, 3)]),
    (" ij , jk -> ik ", [(2, 3), (3, 4)]),
    ("ij,jk->ki", [(2, 3), (3, 4)]),
    ("ij,jk->", [(2, 3), (3, 4)]),
    ("ij,kl->li", [(2, 3), (4, 5)]),
    ("ij,jk->ijk", [(2, 3), (3, 4)]),
    ("iij,jkk->ik", [(2, 2, 3), (3, 4, 4)]),
    ("bij,bjk->bik", [(5, 2, 3), (5, 3, 4)]),
    ("ibj,kjb->kbi", [(2, 5, 3), (4, 3, 5)]),
    ("ijk,jil->kl", [(3, 4, 5), (4, 3, 2)]),
    ("abc,bd->adc", [(2, 3, 40), (3, 4)]),
    ("bd,abc->cda", [(3, 4), (2, 3, 40)]),
    ("abc,dbe->acde", [(2, 3, 40), (2, 3, 33)]),
    ("...ij,...jk", [(5, 1, 2, 3), (6, 3, 4)]),
    ("i...,i...->...", [(3, 4, 1), (3, 2)]),
    ("ij,jk", [(2, 1), (3, 4)]),
    ("ij,jk", [(1, 3), (3, 1)]),
    ("ij,jk", [(2, 1), (1, 4)]),
    ("ij,jk", [(2, 0), (0, 4)]),
    ("ij,jk", [(0, 3), (3, 4)]),
    ("bij,bjk->bik", [(0, 2, 3), (1, 3, 4)]),
    ("i,ij,j", [(2,), (2, 3), (3,)]),
    ("ij,ij,ij->j", [(2, 3)] * 3),
    ("ij,jk,kl", [(2, 3), (3, 4), (4, 5)]),
    ("ij,jk,ki", [(2, 3), (3, 4), (4, 2)]),
    ("ia,ja,ka->ijk", [(2, 5), (3, 5), (4, 5)]),
    ("ea,fb,abcd,gc,hd->efgh", [(2, 3), (2, 3), (3, 3, 3, 3), (2, 3), (2, 3)]),
]


@pytest.mark.parametrize(("subscripts", "shapes"), SUMMATIONS)
@pytest.mark.parametrize("layout", ["contiguous", "transposed", "reversed"])
def test_einsum(subscripts, shapes, layout):
    agree(
        lambda xp, *xs: xp.einsum(subscripts, *(LAYOUTS[layout](xp, x) for x in xs)),
        *arrays(shapes),
    )


@pytest.mark.parametrize("seed", range(4))
def test_random_summations(seed):
    rng = np.random.default_rng(seed)
    for _ in range(30):
        lengths = dict(zip("abcde", rng.integers(1, 5, 5), strict=True))
        terms = [
            "".join(rng.choice(list(lengths), rng.integers(0, 4)))
            for _ in range(rng.integers(1, 5))
        ]
        used = rng.permutation(sorted(set("".join(terms))))
        subscripts = f"{','.join(terms)}->{''.join(used[: rng.integers(0, len(used) + 1)])}"
        broadcast = [rng.choice(list(lengths)) for _ in terms]
        hosts = arrays(
            [1 if letter == short else lengths[letter] for letter in term]
            for term, short in zip(terms, broadcast, strict=True)
        )
        got = ga.einsum(subscripts, *map(ga.to_device, hosts))
        assert_same(got, np.einsum(subscripts, *hosts))


@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes_are_kept(dtype):
    agree(
        lambda xp, a, b: [
            xp.einsum("ij->j", a),
            xp.einsum("ij,kj", a, b),
            xp.inner(a, b),
            xp.vecdot(a, b),
            xp.vecmat(a, b.T),
        ],
        *arrays([(4, 3), (4, 3)], dtype),
    )


def test_float16_adds_in_float32():
    ones = ga.ones(5000, "f2")
    assert float(ga.einsum("i,i", ones, ones)) == float(ga.vecdot(ones, ones)) == 5000


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, a, b: xp.einsum(a, [0, 1], b, [1, 2]),
        lambda xp, a, b: xp.einsum(a, [30, 1], b, (1, 2)),
        lambda xp, a, b: xp.einsum(a, [..., 1], b, [1, 2], [2, ...]),
        lambda xp, a, b: xp.einsum(a, [0, 52]),
        lambda xp, a, b: xp.einsum(a, [0, "j"]),
        lambda xp, a, b: xp.einsum("ij,->ij", a, 2.0),
        lambda xp, a, b: xp.einsum("ij,j", a, [1, 2, 3]),
        lambda xp, a, b: xp.einsum("ij,jk", a, b, dtype="c16"),
        lambda xp, a, b: xp.einsum("ij,jk", a, b, dtype="f4"),
        lambda xp, a, b: xp.einsum("ij,jk", a / 2, b, dtype="i4", casting="unsafe"),
        lambda xp, a, b: xp.einsum("ij,ij", a / 2, a, dtype="i4", casting="unsafe"),
        lambda xp, a, b: xp.einsum("ij,jk", a, b, casting="no"),
        lambda xp, a, b: xp.einsum("ij,jk", a, b, casting="loose"),
        lambda xp, a, b: xp.einsum("ij,jk", a, b, order="X"),
        lambda xp, a, b: xp.einsum("ij,jk", a, b, order="F").flags.f_contiguous,
        lambda xp, a, b: xp.einsum("ij,jk", a, b).flags.c_contiguous,
        lambda xp, a, b: xp.einsum("ij,jk", a, b, out=xp.ones((3, 3), "c16")),
        lambda xp, a, b: xp.einsum("ij,jk", a, b, out=xp.ones((3, 3), "f4")),
        lambda xp, a, b: xp.einsum("ij,jk", a, b, out=xp.ones((3, 3), "f4"), casting="same_kind"),
        lambda xp, a, b: xp.einsum("ij,jk", a, b, out=xp.ones((3, 4))),
        lambda xp, a, b: xp.einsum("ij,jk", a, b, out=b) is b,
        lambda xp, a, b: xp.einsum("ij,jk", a, b, unknown=1),
        lambda xp, a, b: xp.einsum(),
        lambda xp, a, b: xp.einsum("ij"),
        lambda xp, a, b: np.einsum("ij,jk", a, b),
    ],
)
def test_einsum_arguments(call):
    agree(call, whole("f4", (3, 3)), whole("f8", (3, 3), 1))


@pytest.mark.parametrize(
    "subscripts",
    [
        *["ij", "ij,jk,kl", "i,jk", "ijk,kl", "ijk...,kl", "ij,kj", "ii,jk", "i1,jk", "i.j,jk"],
        *["......,jk", "ij,jk->ii", "ij,jk->z", "ij,jk->i->k", "ij,jk-k", "...j,jk->k", "...,..."],
    ],
)
def test_bad_subscripts(subscripts):
    with pytest.raises(ValueError, match="einsum"):
        ga.einsum(subscripts, ga.ones((2, 3)), ga.ones((3, 4)))


@pytest.mark.parametrize(
    "optimize",
    [True, "greedy", "optimal", ("greedy", 10), ["einsum_path", (0, 2), (0, 1)], ["wrong"]],
)
def test_paths(optimize):
    hosts = arrays([(2, 8), (8, 3), (3, 9)])
    agree(lambda xp, *xs: xp.einsum("ij,jk,kl", *xs, optimize=optimize), *hosts)
    agree(lambda xp, *xs: xp.einsum_path("ij,jk,kl", *xs, optimize=optimize), *hosts)


def test_a_chain_is_contracted_in_the_cheap_order():
    a, b, v = map(ga.to_device, arrays([(200, 200), (200, 200), (200,)]))
    with counted() as counts:
        ga.evaluate(ga.einsum("ij,jk,k", a, b, v))
    assert counts["launches"] == 2
    assert counts["peak_bytes"] <= 2 * v.nbytes


def test_rearranging_gives_a_writable_view():
    def body(xp, a):
        xp.einsum("ii->i", a)[...] = 7
        xp.einsum("ij->ji", a)[0] = 5
        xp.einsum("ij->i", a[:, :1])[...] = 9
        return xp.einsum("ij->ji", xp.broadcast_to(a, (3, 3))).flags.writeable

    agree(body, whole("f8", (3, 3)))


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ji,kj->ik", [(30, 20), (40, 30)]),
        ("ij,jk->ki", [(20, 30), (30, 40)]),
        ("bji,bkj->bik", [(5, 30, 20), (5, 40, 30)]),
        ("ibj,jbk->bik", [(20, 5, 30), (30, 5, 40)]),
        ("abij,ijcd->cdab", [(4, 5, 6, 7), (6, 7, 3, 2)]),
        ("abc,bd->adc", [(5, 20, 40), (20, 30)]),
    ],
)
def test_a_matrix_product_copies_nothing(subscripts, shapes):
    a, b = map(ga.to_device, arrays(shapes))
    with counted() as counts:
        result = ga.einsum(subscripts, a, b)
        ga.evaluate(result)
    assert (counts["launches"], counts["peak_bytes"]) == (1, result.nbytes)
    assert counts["downloads"] == counts["uploads"] == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda a, b: ga.einsum("ij,ij->i", a + 1, b * 2),
        lambda a, b: ga.einsum("ij,ij,ij->", a + 1, b, b),
        lambda a, b: ga.einsum("ij,ij->ij", a, b).sum(),
        lambda a, b: ga.vecdot(a - b, a - b),
        lambda a, b: ga.outer(a, b[0]).max(),
    ],
)
def test_products_and_sums_fuse(call):
    a, b = map(ga.to_device, arrays([(40, 50), (40, 50)]))
    with counted() as counts:
        ga.evaluate(call(a, b))
    assert counts["launches"] == 1
    assert counts["peak_bytes"] < a.nbytes


@pytest.mark.parametrize(
    ("shapes", "axes"),
    [
        ([(2, 3, 4), (3, 4, 5)], 2),
        ([(2, 3), (3, 4)], 1),
        ([(2, 3), (4,)], 0),
        ([(), ()], 0),
        ([(2, 3), (2, 3)], 2),
        ([(3, 4, 5), (4, 3, 2)], ([1, 0], [0, 1])),
        ([(3, 4, 5), (2, 3)], (0, -1)),
        ([(3, 4), (2,)], ((), ())),
        ([(2, 0), (0, 3)], 1),
        ([(0, 2), (2, 3)], 1),
        ([(2, 3), (4, 2)], 1),
        ([(2, 1), (4, 2)], 1),
        ([(2, 2), (2, 2)], ([0, 0], [0, 1])),
        ([(2, 2), (2, 2)], ([0], [0, 1])),
        ([(2, 2), (2, 2)], 3),
    ],
)
def test_tensordot(shapes, axes):
    result = agree(lambda xp, a, b: xp.tensordot(a, b, axes), *arrays(shapes))
    assert result is None or result.flags.c_contiguous


PAIRS = [
    [(), ()],
    [(), (2, 3)],
    [(3,), (3,)],
    [(3,), (4,)],
    [(1,), (3,)],
    [(2, 3), (3,)],
    [(3,), (3, 3)],
    [(4, 1, 3), (2, 3)],
    [(4, 3, 3), (4, 3)],
    [(4, 3), (4, 3, 3)],
    [(3, 3), (5, 4, 3)],
    [(2, 3, 3), (5, 3, 3)],
    [(0, 3), (3,)],
    [(2, 0), (0,)],
]


@pytest.mark.parametrize("name", ["inner", "outer", "kron", "cross", "vecdot", "matvec", "vecmat"])
@pytest.mark.parametrize("shapes", PAIRS)
def test_two_operand_products(name, shapes):
    a, b = whole("c8", shapes[0]), whole("f8", shapes[1], 1)
    agree(lambda xp, a, b: getattr(xp, name)(a, b), a, b)
    agree(lambda xp, a, b: getattr(np, name)(LAYOUTS["transposed"](xp, a), b), a, b)


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, a, b: xp.vecdot(a, b, axis=0),
        lambda xp, a, b: xp.vecdot(a, b[0], axis=-2, keepdims=True),
        lambda xp, a, b: xp.vecdot(a, b, keepdims=True),
        lambda xp, a, b: xp.vecdot(a, b, axes=[0, 2]),
        lambda xp, a, b: xp.vecdot(a, b, axes=[(0,), (2,), ()]),
        lambda xp, a, b: xp.vecdot(a, b, axes=[0, 2], axis=0),
        lambda xp, a, b: xp.vecdot(a, b, axis=3),
        lambda xp, a, b: xp.vecdot(a, b, dtype="f4"),
        lambda xp, a, b: xp.vecdot(a, b, dtype="i4"),
        lambda xp, a, b: xp.vecdot(a, b, out=b[0]),
        lambda xp, a, b: xp.vecdot(a, b, out=xp.ones((3, 3), "i8")),
        lambda xp, a, b: xp.matvec(a, b, axes=[(2, 0), 1, 0]),
        lambda xp, a, b: xp.matvec(a, b, axes=[(2, 0), 1]),
        lambda xp, a, b: xp.vecmat(a, b, axes=[0, (1, 0), 1]),
        lambda xp, a, b: xp.vecmat(a, b, order="F").flags.f_contiguous,
        lambda xp, a, b: xp.cross(a, b, axis=0),
        lambda xp, a, b: xp.cross(a, b[0], 1, 0, 1),
        lambda xp, a, b: xp.cross(a, b, axisc=3),
        lambda xp, a, b: xp.cross(a > 0, b > 0),
        lambda xp, a, b: xp.outer(a[0, 0], b[1, 1], out=a[2]),
        lambda xp, a, b: xp.kron(a.astype("f4"), 2.0),
    ],
)
def test_product_arguments(call):
    agree(call, *arrays([(3, 3, 3), (3, 3, 3)]))


def test_many_dimensions():
    host = whole("f8", (1,) * 60 + (2, 3))
    agree(
        lambda xp, a: (xp.vecdot(a, a), xp.matvec(a, a[..., 0, :]), xp.einsum("...i,...i", a, a)),
        host,
    )


def test_cross_rejects_plane_vectors():
    with pytest.raises(ValueError, match="3 components"):
        ga.cross(ga.ones(2), ga.ones(2))


@pytest.mark.parametrize(
    "name", ["inner", "outer", "kron", "cross", "vecdot", "matvec", "vecmat", "tensordot", "einsum"]
)
def test_host_operands_are_refused(name):
    subscripts = ["ij,jk"] if name == "einsum" else []
    with pytest.raises(ga.TransferError, match=f"{name}: operand 2"):
        getattr(ga, name)(*subscripts, ga.ones((3, 3)), np.ones((3, 3)))


@pytest.mark.parametrize("output", ["", "a", "ka"])
def test_einsum_of_hundreds_of_operands(output):
    letters = "abcdefghijk"
    terms = [letters[i % 10 : i % 10 + 2] for i in range(400)]
    factors = [1 + sample("f8", (2, 2), seed) / 100 for seed in range(400)]
    merged = [np.prod(factors[i::10], 0) for i in range(10)]
    want = np.einsum(f"{','.join(terms[:10])}->{output}", *merged)
    subscripts, arrays = f"{','.join(terms)}->{output}", list(map(ga.to_device, factors))
    assert_same(ga.einsum(subscripts, *arrays), want, ulps=400)
    path, _ = ga.einsum_path(subscripts, *arrays)
    assert len(path) <= len(letters) + 2
    assert_same(ga.einsum(subscripts, *arrays, optimize=path), want, ulps=400)
    assert ga.einsum_path(subscripts, *arrays, optimize=("greedy", 1))[0][1:] == [tuple(range(400))]
    assert_same(ga.einsum(subscripts, *arrays, optimize=("greedy", 1)), want, ulps=400)
    with pytest.raises(ValueError, match="greedy"):
        ga.einsum(subscripts, *arrays, optimize="optimal")


def test_einsum_of_many_operands_that_broadcast():
    factors = [sample("i8", (1 + i % 2, 3), i) % 2 + 1 for i in range(30)]
    agree(lambda xp, *arrays: xp.einsum(",".join(["...i"] * 30), *arrays), *factors)


@pytest.mark.parametrize("other", [(30,), (30, 3)], ids=str)
def test_tensordot_over_a_middle_axis_makes_no_copy(other):
    a, b = arrays([(4, 5, 30, 8, 40), other])
    agree(lambda xp, a, b: (xp.tensordot(a, b, (2, 0)), xp.tensordot(b, a, (0, 2))), a, b)
    x, y = ga.to_device(a), ga.to_device(b)
    with counted() as counts:
        ga.evaluate(ga.tensordot(x, y, (2, 0)), ga.tensordot(y.reshape(30, -1)[:, 0], x, (0, 2)))
    assert counts["peak_bytes"] < x.nbytes / 2
