"""A 0-d array that stands for a scalar does what NumPy's scalar, or Python's number, does."""

import array
import copy
import datetime
import inspect
import math
import operator
import pickle
from collections import deque
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from oracle import agree, assert_same, counted

import gpuarr as ga

SEQUENCES = [[1, 2], (1,), "ab", b"a", bytearray(b"a"), deque([1]), array.array("i", [1])]


@pytest.mark.parametrize("sequence", SEQUENCES, ids=lambda s: type(s).__name__)
def test_a_scalar_repeats_a_sequence(sequence):
    count = (ga.arange(5) > 1).sum()
    assert sequence * count == count * sequence == operator.imul(count, sequence) == sequence * 3
    grown = copy.copy(sequence)
    assert (operator.imul(grown, count) is grown) == hasattr(sequence, "__imul__")
    with pytest.raises(TypeError):
        sequence * ga.arange(5.0).sum()


def test_an_array_multiplies_a_list():
    agree(lambda xp: [[1, 2] * xp.asarray(3), [1, 2] + xp.arange(3).sum()])  # noqa: RUF005


@pytest.mark.parametrize("op", [operator.add, operator.mul, operator.truediv, operator.mod])
@pytest.mark.parametrize("other", [Fraction(1, 3), Decimal("2.5"), datetime.timedelta(1)])
@pytest.mark.parametrize("dtype", ["i8", "f8"])
def test_arithmetic_with_python_s_other_numbers(op, other, dtype):
    agree(lambda xp: repr(op(xp.arange(3, dtype=dtype).sum(), other)))
    agree(lambda xp: str(op(other, xp.arange(3, dtype=dtype).sum())))


def test_members_that_only_scalars_have():
    whole, half = ga.arange(4).sum(), ga.arange(4).mean()
    assert (whole.bit_count(), whole.numerator, whole.denominator) == (2, 6, 1)
    assert (half.as_integer_ratio(), half.hex()) == ((3, 2), (1.5).hex())
    assert not hasattr(ga.asarray(1), "numerator")


DERIVED = {
    "asarray": lambda xp, s: xp.asarray(s),
    "asarray with dtype": lambda xp, s: xp.asarray(s, s.dtype),
    "array": lambda xp, s: xp.array(s),
    "copy": lambda xp, s: xp.copy(s),
    "require": lambda xp, s: xp.require(s),
    "ascontiguousarray": lambda xp, s: xp.ascontiguousarray(s),
    "atleast_1d": lambda xp, s: xp.atleast_1d(s),
    "atleast_3d": lambda xp, s: xp.atleast_3d(s),
    "expand_dims": lambda xp, s: xp.expand_dims(s, 0),
    "broadcast_arrays": lambda xp, s: xp.broadcast_arrays(s, s)[0],
    "as_strided": lambda xp, s: xp.lib.stride_tricks.as_strided(s, (1,), (0,)),
    "einsum": lambda xp, s: xp.einsum("...", s),
    "flip": lambda xp, s: xp.flip(s),
    "ellipsis": lambda xp, s: s[...],
    "new axis": lambda xp, s: s[None],
    "no index": lambda xp, s: s[()],
    "reshape": lambda xp, s: s.reshape(1, 1),
    "reshape to ()": lambda xp, s: s.reshape(()),
    "ravel": lambda xp, s: s.ravel(),
    "squeeze": lambda xp, s: s.squeeze(),
    "T": lambda xp, s: s.T,
    "transpose": lambda xp, s: s.transpose(),
    "view": lambda xp, s: s.view(s.dtype),
    "real": lambda xp, s: s.real,
    "byteswap": lambda xp, s: s.byteswap().byteswap(),
}


@pytest.mark.parametrize("name", DERIVED)
@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_a_view_of_a_scalar_is_a_copy(name, dtype):
    def body(xp):
        total = xp.arange(4).astype(dtype).sum()
        derived = alias = DERIVED[name](xp, total)
        derived += 1
        return total, derived, alias, bool(xp.isscalar(alias))

    agree(body)


def test_the_parts_of_a_vector_are_scalars():
    def body(xp, x):
        first, _ = xp.unstack(x)
        first += 1
        return first

    agree(body, np.arange(2.0))


@pytest.mark.parametrize(
    "write",
    [
        lambda s: s.__setitem__(None, 1),
        lambda s: s.__setitem__(s > 0, 1),
        lambda s: s.fill(1),
        lambda s: ga.put(s, 0, 1),
        lambda s: ga.putmask(s, True, 1),
        lambda s: ga.place(s, True, 1),
        lambda s: ga.copyto(s, 1),
        lambda s: ga.subtract.at(s, (), 5),
        lambda s: ga.sign(s, out=s),
        lambda s: setattr(s, "real", 1),
        lambda s: setattr(s, "flat", 1),
        lambda s: s.flat.__setitem__(0, 1),
    ],
)
def test_a_write_to_a_scalar_is_not_lost(write):
    total = ga.arange(4.0).sum()
    with ga.allow_scalar():
        write(total)
    assert total.item() == 1


ARGUMENTS = {"a": 2, "n": 5, "p": 0.5, "low": 3, "left": 0, "mode": 1, "right": 2}
NOT_ONE_VALUE = ("dirichlet", "multinomial", "multivariate_normal")


def draws(kind):
    for name, method in inspect.getmembers(getattr(ga.random, kind), inspect.isfunction):
        parameters = inspect.signature(method).parameters
        if "size" in parameters and name[0] != "_" and name not in NOT_ONE_VALUE:
            needed = [p for p in list(parameters.values())[1:] if p.default is p.empty]
            yield pytest.param(kind, name, [ARGUMENTS.get(p.name, 2) for p in needed], id=name)


@pytest.mark.parametrize(("kind", "name", "args"), [*draws("Generator"), *draws("RandomState")])
@pytest.mark.parametrize("size", [None, ()])
def test_a_draw_is_as_weak_as_numpy_s(kind, name, args, size):
    def body(xp):
        rng = xp.random.default_rng(0) if kind == "Generator" else xp.random.RandomState(0)
        drawn = getattr(rng, name)(*args, size=size)
        return (xp.ones(2, "f4") * drawn).dtype, xp.asarray(drawn).dtype, xp.isscalar(drawn)

    assert body(ga) == body(np)


def one(xp):
    """A draw of a Python float that is 1."""
    return xp.random.uniform(1, 1)


def whole(xp, value):
    return xp.random.randint(value, value + 1)


WEAK_USES = [
    lambda xp, x: x * (2 * one(xp) - one(xp) / 4),
    lambda xp, x: x * (xp.random.rand() * 0 + xp.random.randn() * 0),
    lambda xp, x: x * abs(-one(xp)) * (one(xp) + 1j),
    lambda xp, x: x * divmod(one(xp), 2)[1],
    lambda xp, x: x * ((one(xp) > 0) * 2.0),
    lambda xp, x: x * ((one(xp) > 0) + (one(xp) > 0)),
    lambda xp, x: x * round(one(xp), 2),
    lambda xp, x: x * copy.copy(one(xp)) * pickle.loads(pickle.dumps(one(xp))),
    lambda xp, x: x * xp.sqrt(one(xp)),
    lambda xp, x: x * xp.asarray(one(xp)),
    lambda xp, x: x * (one(xp) * np.float32(2)),
    lambda xp, x: x * (one(xp) * x.sum()),
    lambda xp, x: x + whole(xp, 3),
    lambda xp, x: x + whole(xp, 300),
    lambda xp, x: x < whole(xp, 300),
    lambda xp, x: x > whole(xp, -1),
    lambda xp, x: x / 10 == one(xp) / 10,
    lambda xp, x: x ** whole(xp, 2),
    lambda xp, x: (2 ** whole(xp, 70), whole(xp, 2) ** -1, 1 << whole(xp, 70)),
    lambda xp, x: operator.iadd(x, whole(xp, 3)),
    lambda xp, x: operator.setitem(x, slice(1), whole(xp, 300)),
    lambda xp, x: operator.setitem(x, [1], whole(xp, 300)),
    lambda xp, x: xp.copyto(x, whole(xp, 3)),
    lambda xp, x: xp.where(x > 1, x, one(xp)),
    lambda xp, x: xp.maximum(x, one(xp)),
    lambda xp, x: xp.clip(x, one(xp), 2),
    lambda xp, x: xp.select([x > 1], [x], one(xp)),
    lambda xp, x: xp.choose([0, 1, 0], [x, one(xp)]),
    lambda xp, x: xp.r_[x, one(xp)],
    lambda xp, x: xp.concatenate([x, one(xp)], None),
    lambda xp, x: xp.union1d(x, one(xp)),
    lambda xp, x: x * one(xp).real + one(xp).imag + (one(xp) * 1j).imag,
    lambda xp, x: xp.append(x, one(xp)),
    lambda xp, x: xp.dot(x, one(xp)),
    lambda xp, x: xp.kron(x, one(xp)),
    lambda xp, x: xp.linspace(x.min(), one(xp), 3),
    lambda xp, x: xp.quantile(x, one(xp)),
    lambda xp, x: xp.trapezoid(x, dx=one(xp)),
    lambda xp, x: xp.gradient(x, one(xp)),
    lambda xp, x: xp.isclose(x, one(xp)),
    lambda xp, x: xp.result_type(x, one(xp)),
    lambda xp, x: [5, 6][one(xp) > 0],
    lambda xp, x: xp.random.randint(whole(xp, -3), whole(xp, -2), 2),
    lambda xp, x: x @ one(xp),
]


@pytest.mark.parametrize("use", WEAK_USES)
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_a_weak_draw_acts_as_a_python_number(use, dtype):
    agree(use, np.arange(3, dtype=dtype))


def test_a_weak_draw_does_not_wait():
    x, labels = ga.ones(3, "f4"), ga.arange(3, dtype="i4")
    with counted() as counts:
        y = x * (ga.random.normal() * math.pi) + (ga.random.randint(5) + 1)
        ga.evaluate(y, labels == ga.random.randint(3))
    assert y.dtype == "f4"
    assert counts["downloads"] == 0


@pytest.mark.parametrize("function", [math.trunc, math.floor, math.ceil])
@pytest.mark.parametrize("value", [-2.5, 2**62 + 1])
def test_the_math_module_rounds_a_scalar(function, value):
    assert_same(function(ga.asarray([value]).max()), function(value))
    with pytest.raises(TypeError, match=r"shape \(2,\)"):
        function(ga.asarray([value, value]))


def test_a_scalar_tells_whether_it_is_whole():
    assert [ga.log2(n).is_integer() for n in (8, 9, 0)] == [True, False, False]


def test_a_draw_into_out_leaves_it_an_array():
    out = ga.zeros(())
    assert ga.random.default_rng(0).random(out=out) is out
    assert_same(ga.zeros(1, "f4") * out, np.zeros(1))


@pytest.mark.parametrize("index", [(0, ...), np.s_[:], [0]], ids=str)
@pytest.mark.parametrize("dtype", ["i1", "i4", "u2"])
@pytest.mark.parametrize("value", [7, 2**40 + 5, -(2**31) - 1])
def test_a_scalar_that_an_integer_cannot_hold(value, dtype, index):
    def body(xp, target, values):
        target[index] = values.sum()

    agree(body, np.zeros(2, dtype), np.array([value]))


@pytest.mark.parametrize("value", [-2.5, 1e20, np.inf, np.nan])
def test_a_float_that_an_integer_cannot_hold(value):
    def body(xp, target, values):
        target[:1] = values.max()

    agree(body, np.zeros(2, "i8"), np.array([value]))
