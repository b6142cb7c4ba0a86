"""A result's bits depend on its operand's values and layout, and not on how it was computed."""

import numpy as np
import pytest
from oracle import LAYOUTS, bits, sample

import gpuarr as ga

SMALL = [(37,), (3000,), (50, 20), (6, 300), (5, 7, 130)]
LARGE = [(70_001,), (1000, 20), (150, 200), (17, 2500), (20, 33, 40), (3, 2000, 4), (9000, 3)]
HUGE = [(2_100_003,), (1100, 1900), (3, 10, 66_000)]


def upload(shape, dtype="f4", seed=0, layout="contiguous"):
    return LAYOUTS[layout](ga, ga.to_device(sample(dtype, shape, seed)))


def of_many_inputs(shape):
    inputs = [upload(shape[i % len(shape) :], seed=i) for i in range(12)]
    return lambda: sum(inputs[1:], inputs[0])


def of_a_short_sum(shape):
    points, centre = upload((*shape, 3)), upload(3, seed=1)
    return lambda: ga.sqrt(((points - centre) ** 2).sum(-1))


def of(function, *recipes):
    """Each recipe gives an input, from the shape."""

    def prepare(shape):
        inputs = [recipe(shape) for recipe in recipes]
        return lambda: function(*inputs)

    return prepare


def laid_out(layout, dtype="f4"):
    return lambda shape: upload(shape, dtype, 1, layout)


def row(shape):
    return upload(shape[-1:], seed=2)


def column(shape):
    return upload((*shape[:-1], 1), seed=3)


def middle(shape):
    return upload([n if i == len(shape) // 2 else 1 for i, n in enumerate(shape)], seed=4)


# Each takes a shape, and gives a function that records a new pending array of it.
PROGRAMS = {
    "one op": of(lambda x: x * 3, upload),
    "row": of(lambda x, v: ga.exp(x - v), upload, row),
    "column": of(lambda x, v: x * v, upload, column),
    "outer": of(lambda u, v: u * v, column, row),
    "one broadcast input": lambda shape: of(lambda v: ga.broadcast_to(v, shape) + 1, middle)(shape),
    "transposed": of(lambda x, v: x + v, laid_out("transposed"), row),
    "both orders": of(lambda x, y: x - y, upload, laid_out("transposed")),
    "reordering copy": of(lambda x: x.copy("C"), laid_out("transposed")),
    "reversed": of(lambda x, y: x * y, laid_out("reversed"), laid_out("strided")),
    "misaligned": of(lambda x, y: x + y, laid_out("offset"), laid_out("unaligned")),
    "narrow inputs": of(lambda x, y: x * y, laid_out("offset", "f2"), laid_out("offset", "i2")),
    "wide inputs": of(lambda x, v: (x * v).astype("f4"), laid_out("contiguous", "f8"), row),
    "float64": of(lambda x, v: x / 7 + v, laid_out("contiguous", "u1"), row),
    "float16": of(lambda x, v: (x + v).astype("f2"), upload, column),
    "complex": of(lambda x, v: x + 1j * v, upload, row),
    "heavy": of(lambda x, v: ga.sin(x) * ga.tanh(v) + ga.special.erf(x) ** 3, upload, column),
    "many inputs": of_many_inputs,
    "short sum inside": of_a_short_sum,
}


def near_one(y):
    return 1 + y / 1024


def real(y):
    return abs(y) if y.dtype.kind == "c" else y


# (a last elementwise step, the consumer)
CONSUMERS = {
    "sum": (None, lambda y, axis, mask: y.sum(axis)),
    "mean": (None, lambda y, axis, mask: y.mean(axis)),
    "var": (None, lambda y, axis, mask: y.var(axis)),
    "sum where": (None, lambda y, axis, mask: y.sum(axis, where=mask)),
    "prod": (near_one, lambda y, axis, mask: y.prod(axis)),
    "prod out of range": (None, lambda y, axis, mask: y.prod(axis)),
    "max": (lambda y: y * 0, lambda y, axis, mask: y.max(axis)),
    "logaddexp": (real, lambda y, axis, mask: ga.logaddexp.reduce(y, axis)),
    "cumsum": (None, lambda y, axis, mask: y.cumsum(axis)),
    "cumprod": (near_one, lambda y, axis, mask: y.cumprod(axis)),
}


def assert_reproducible(record, consume, note=None):
    stored = record()
    ga.evaluate(stored)
    want = bits(consume(stored))
    same = {"pending": bits(consume(record())) == want}
    with ga.fusion(False):
        same["unfused"] = bits(consume(record())) == want
    assert all(same.values()), (note, same)


def check(program, shape, consumers, axes):
    record, mask = PROGRAMS[program](shape), upload(shape[-1:], seed=9) > -1
    for name in consumers:
        last_step, consume = CONSUMERS[name]
        for axis in axes:
            if not (name.startswith("cum") and isinstance(axis, tuple)):
                assert_reproducible(
                    (lambda step=last_step: step(record())) if last_step else record,
                    lambda y, consume=consume, axis=axis: consume(y, axis, mask),
                    (name, shape, axis),
                )


def all_axes(shape):
    several = {1: [], 2: [None], 3: [None, (0, 1), (0, 2), (1, 2)]}[len(shape)]
    return [*range(len(shape)), *several]


def test_a_sum_equals_itself():
    m = upload((1000, 20))
    y = ga.exp(m - m[0])
    assert y._pending
    assert y.sum() == y.sum()


@pytest.mark.parametrize("program", PROGRAMS)
def test_sums(program):
    for shape in SMALL + LARGE:
        check(program, shape, ["sum"], all_axes(shape))


@pytest.mark.parametrize("consumer", list(CONSUMERS)[1:])
def test_other_consumers(consumer):
    """Each program with one shape, and each shape with some program."""
    shapes, shift = SMALL + LARGE, list(CONSUMERS).index(consumer)
    for i, program in enumerate(PROGRAMS):
        shape = shapes[(i + shift) % len(shapes)]
        check(program, shape, [consumer], all_axes(shape))


@pytest.mark.parametrize("program", ["row", "wide inputs", "both orders"])
@pytest.mark.parametrize("shape", HUGE, ids=str)
def test_millions_of_values(shape, program):
    check(program, shape, ["sum", "var", "cumsum"], all_axes(shape) if len(shape) < 3 else [0, 1])


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("length", [3000, 70_001])
def test_dot(length, program):
    record = PROGRAMS[program]((length,))
    other = upload(length, seed=5)
    assert_reproducible(record, lambda y: ga.dot(y, other))


@pytest.mark.parametrize("name", ["max", "min"])
def test_which_zero_ends_a_long_search(name):
    x = np.full(40_000, 1 if name == "min" else -1, "f4")
    x[[1500, 2100, 9000]] = [-0.0, 0.0, 0.0]
    x = ga.to_device(x)
    assert_reproducible(lambda: x * 1, getattr(ga, name))


@pytest.mark.parametrize("norm", ["backward", "ortho"])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "ifft2"])
def test_transforms(name, norm):
    record = PROGRAMS["row" if name == "rfft" else "complex"]((30, 100))
    assert_reproducible(record, lambda y: getattr(ga.fft, name)(y, norm=norm))
