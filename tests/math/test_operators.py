"""Operators between an array and Python's other objects, and the byte order of dtypes."""

import array
import dataclasses
import operator
from collections import deque
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from oracle import DTYPES, agree, assert_same, special_values

import gpuarr as ga

EQUALITIES = [operator.eq, operator.ne]
COMPARISONS = [*EQUALITIES, operator.lt, operator.le, operator.gt, operator.ge]


@dataclasses.dataclass
class Record:
    value: int


@pytest.mark.parametrize("other", [None, "a", b"a", np.str_("a"), {}, {1}, Record(1), int, ...])
@pytest.mark.parametrize("op", COMPARISONS)
def test_what_is_no_number_equals_no_element(op, other):
    agree(lambda xp, x: (op(x, other), op(other, x)), np.arange(6).reshape(2, 3))


EXACT = [
    *map(Fraction, ["1", "1/2", "1/10", "-5/2", 2**63 - 1, 2**64 + 1, 10**400, -(10**400)]),
    Fraction(1, 10**400),
    *map(Decimal, ["0", "0.1", "2.5", "inf", "-inf"]),
]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_fractions_and_decimals_compare_exactly(dtype):
    values = special_values(dtype)
    values = values[values == values]
    x = ga.to_device(values)
    for other in EXACT:
        for op in EQUALITIES if dtype.kind == "c" else COMPARISONS:
            assert_same(op(x, other), op(values, other))
            assert_same(op(other, x), op(other, values))
    assert (x != Decimal("nan")).all()


def test_an_object_s_own_equality_is_refused():
    class Even:
        def __eq__(self, other):
            return isinstance(other, int) and other % 2 == 0

        __hash__ = None

    with pytest.raises(TypeError, match="for each element"):
        operator.eq(ga.arange(3), Even())
    assert ga.arange(4).sum() == Even()


class HasArray:
    def __array__(self, dtype=None, copy=None):
        return np.array([0, 5, 2])


@pytest.mark.parametrize(
    "other", [deque([0, 5, 2]), array.array("i", [0, 5, 2]), bytearray([0, 5, 2]), HasArray()]
)
@pytest.mark.parametrize("op", [operator.eq, operator.lt, operator.mul, operator.iadd])
def test_array_likes_are_operands(op, other):
    with ga.transfers("auto"):
        agree(lambda xp, x: op(x, other), np.arange(3))


def test_array_likes_meet_the_transfer_guard():
    with pytest.raises(ga.TransferError):
        operator.eq(ga.arange(3), array.array("i", [0, 1, 2]))


@pytest.mark.parametrize(
    "op", [operator.mul, operator.add, operator.isub, operator.truediv, operator.eq]
)
def test_a_polynomial_beside_an_array_is_its_coefficients(op):
    agree(lambda xp, x: op(x, xp.poly1d([1, 2, 3])), np.array([1, 5, 3]))
    agree(lambda xp, x: op(x.sum(), xp.poly1d([1, 2, 3])), np.array([1, 5, 3]))
    agree(lambda xp: op(np.float64(2), xp.poly1d([1, 2, 3])))


class Overrides:
    def __array_ufunc__(self, ufunc, how, *inputs, **options):
        return ufunc, how, [x is self for x in inputs], list(options)


@pytest.mark.parametrize(
    "op", [operator.add, operator.pow, operator.matmul, divmod, operator.eq, operator.lt]
)
def test_an_object_with_only_array_ufunc_gets_the_call(op):
    assert op(ga.ones(2), Overrides()) == op(np.ones(2), Overrides())
    assert op(Overrides(), ga.ones(2)) == op(Overrides(), np.ones(2))


def test_an_operator_that_declines_leaves_the_call_to_array_ufunc():
    class Declines(Overrides):
        def __eq__(self, other):
            return NotImplemented

        __hash__ = None

    assert (ga.ones(2) == Declines()) == (np.ones(2) == Declines())


@pytest.mark.parametrize("op", [operator.iadd, operator.imul, operator.ipow, operator.imod])
def test_in_place_with_xarray_writes_in_place(op):
    xr = pytest.importorskip("xarray")

    def body(xp, m):
        for row in m:
            op(row, xr.DataArray(xp.full(3, 2.0)))

    agree(body, np.arange(6.0).reshape(2, 3))


@pytest.mark.parametrize("members", [{}, {"__array_ufunc__": None}])
def test_in_place_never_rebinds_in_silence(members):
    other = type("Other", (), {"__radd__": lambda self, x: "reflected", **members})()
    assert ga.ones(2) + other == "reflected"
    with pytest.raises(TypeError, match="in place"):
        operator.iadd(ga.ones(2), other)


def test_numpy_s_ufunc_methods_take_the_array_by_keyword():
    agree(
        lambda xp, x: (
            np.add.reduce(array=x),
            np.add.accumulate(array=x, axis=1),
            np.add.reduceat(array=x, indices=[0, 1]),
            np.add.reduceat(x, indices=[0, 1]),
        ),
        np.arange(6).reshape(2, 3),
    )


SWAPPED = np.dtype("f4").newbyteorder()


@pytest.mark.parametrize(
    "ask",
    [
        lambda x: x.astype(SWAPPED),
        lambda x: x.astype(SWAPPED, copy=False),
        lambda x: x.view(SWAPPED),
        lambda x: x.getfield(SWAPPED),
        lambda x: x.sum(dtype=SWAPPED),
        lambda x: x.cumsum(dtype=SWAPPED),
        lambda x: ga.add(x, x, dtype=SWAPPED),
        lambda x: ga.asarray(x, SWAPPED),
        lambda x: ga.array([1, 2], SWAPPED),
        lambda x: ga.array(1, SWAPPED),
        lambda x: ga.empty(2, SWAPPED),
        lambda x: ga.full(2, 1.0, SWAPPED),
        lambda x: ga.zeros_like(x, SWAPPED),
        lambda x: ga.arange(2, dtype=SWAPPED),
        lambda x: ga.linspace(0, 1, dtype=SWAPPED),
        lambda x: ga.eye(2, dtype=SWAPPED),
        lambda x: ga.concatenate([x, x], dtype=SWAPPED),
        lambda x: ga.fromiter([1, 2], SWAPPED),
        lambda x: ga.fromstring("1 2", SWAPPED, sep=" "),
    ],
)
def test_the_other_byte_order_is_refused(ask):
    with pytest.raises(TypeError, match="byte order"):
        ask(ga.ones(2, "f4"))


def test_data_in_the_other_byte_order_is_uploaded():
    want = np.array([1, 2], "f4")
    host = want.astype(SWAPPED)
    for upload in (ga.asarray, ga.to_device, lambda x: ga.frombuffer(x.tobytes(), x.dtype)):
        assert_same(upload(host), want)
    assert_same(ga.asarray(host[0, ...]), want[0, ...])
    assert_same(ga.ones_like(host), np.ones_like(want))
    assert ga.asarray(host).byteswap().tobytes() == host.tobytes()
