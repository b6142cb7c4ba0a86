"""concatenate, stack, roll, pad and tile fuse with the work before and after them."""

import numpy as np
import pytest
from oracle import agree, assert_same, counted, sample

import gpuarr as ga

# The cpu device copies the parts of a large join.
LONG = 2**17 if ga.Device().type != "cpu" else 1000


def laplacian(xp, u):
    return xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1) - 4 * u


@pytest.mark.parametrize(
    ("body", "launches"),
    [
        (lambda xp, x: xp.concatenate([x, x[1:], x[::-1]]).max(), 1),
        (lambda xp, x: xp.concatenate([x * 2, x[:, :5] + 1], 1) * 2, 1),
        (lambda xp, x: xp.stack([x, x[::-1], x], axis=-1), 1),
        (lambda xp, x: xp.stack([x, x * 2]) - x, 1),
        (lambda xp, x: xp.stack([(x * k + 1) * x - k for k in range(3)], 1), 1),
        (lambda xp, x: xp.array([x[1] - x[0], x[2] * 2]) * 2, 1),
        (lambda xp, x: xp.roll(x, np.int8(-3), 1) - x, 1),
        (laplacian, 1),
        (lambda xp, x: xp.roll(xp.roll(x * 2, 1, 0), -7, 1), 1),
        (lambda xp, x: xp.pad(x, 2, "reflect") + 1, 1),
        (lambda xp, x: xp.pad(x * 2, 2, constant_values=3)[1:].max(0), 1),
        (lambda xp, x: xp.tile(x[:1, :50] * 2, (4, 7)).max(), 1),
        (lambda xp, x: xp.flip(x * 2) + x, 1),
        (lambda xp, x: xp.gradient(x, 0.3, axis=1), 1),
    ],
)
@pytest.mark.parametrize("length", [200, LONG])
def test_launches(body, launches, length):
    host = sample("f4", (3, length))
    x = ga.to_device(host)
    with counted() as counts:
        result = body(ga, x)
        ga.evaluate(result)
    assert (counts["launches"], counts["peak_bytes"]) == (launches, result.nbytes)
    assert_same(result, body(np, host))


@pytest.mark.parametrize(
    ("shapes", "axis", "launches"),
    [
        ([(7,)] * 100, 0, 1),
        ([(i % 5, 3) for i in range(100)], 0, 1),
        ([(4, 1)] * 30, 1, 1),
        ([(4, 3)] * 30, 1, 1),
        ([(4, 3)] * 16, 0, 2),
        ([(4, 1 + i % 3) for i in range(30)], 1, 30),
    ],
)
def test_many_stored_parts(shapes, axis, launches):
    hosts = [sample("i4", shape, seed) for seed, shape in enumerate(shapes)]
    parts = [ga.to_device(host) for host in hosts]
    with counted() as counts:
        joined = ga.concatenate(parts, axis, dtype="f8")
        ga.evaluate(joined)
    assert (counts["launches"], counts["uploads"]) == (launches, 0)
    assert_same(joined, np.concatenate(hosts, axis, dtype="f8"))


def test_many_parts_that_another_stream_has_written():
    rows = sample("i4", (40, 7))
    parts = [ga.to_device(row) for row in rows]
    with ga.Stream():
        for part in parts:
            part += 1
        inside = ga.stack(parts)
    with counted() as counts:
        after = ga.stack(parts)
        ga.evaluate(after)
    assert counts["launches"] == 1
    assert_same((inside, after), (rows + 1, rows + 1))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_stack_of_many(axis):
    def body(xp, x):
        return xp.stack(list(x), axis), xp.stack([row * 2 for row in x], axis)

    agree(body, sample("c8", (40, 3, 5)))


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect", "symmetric"])
def test_borders_of_any_width(mode):
    def body(xp, x):
        sources = [x, x[::-1, :2], x[:1] * 2, x + xp.arange(4), xp.roll(x, 1, 1), x[:, :1] - x]
        widths = [((0, 2), (3, 0)), 3, 4, ((5, 1), (0, 23))]
        return [xp.pad(source, width, mode) for width in widths for source in sources]

    agree(body, sample("i8", (3, 4)))


def test_a_part_is_never_gathered_at_an_index_that_is_not_its_own():
    def body(xp, x, order):
        return xp.concatenate([x[order - 10**9], x[:3]])

    agree(body, sample("f8", 6), np.array([5, 0, 2]) + 10**9)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize("length", [2**14, 2**17])
def test_long_parts(dtype, length):
    def body(xp, x):
        pairs = [xp.stack([x, x[::-1] + 1], axis) for axis in (0, 1)]
        return pairs, xp.concatenate([x[1:], x]), xp.tile(x, 3), xp.gradient(x)

    agree(body, sample(dtype, length))


def test_unaligned_parts():
    def body(xp, raw):
        x = raw[1:].view("i4")
        return xp.roll(x, 1), xp.concatenate([x + 1, x]), xp.stack([x] * 30)

    agree(body, sample("u1", 41))


def test_a_join_keeps_the_values_that_its_parts_had():
    def body(xp, x):
        joined, rolled = xp.concatenate([x, x[:2]]), xp.roll(x, 1)
        x[...] = xp.concatenate([x[1:], x[:1]])
        return joined, rolled

    agree(body, sample("i4", 9))


def test_indices_past_32_bits():
    length = 2**31 + 8
    ramp = ga.arange(length)
    assert (ga.roll(ramp, 3)[:5] + 0).tolist() == [length - 3, length - 2, length - 1, 0, 1]
    assert (ga.pad(ramp, 2, "reflect")[-4:] + 0).tolist() == [length - k for k in (2, 1, 2, 3)]
    assert (ga.resize(ga.arange(3), length)[-4:] + 0).tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_stacked_parts_share_a_costly_step(axis):
    def body(xp, x):
        weight = 1 / xp.sqrt(x * x + 1)
        return xp.stack([weight * x, weight, x, weight * 2 - x], axis)

    host = sample("f8", (512, 256))
    agree(body, host, ulps=4)
    x = ga.to_device(host)
    with counted() as counts:
        ga.evaluate(body(ga, x))
    assert counts["launches"] == 1


def test_equal_blocks_share_a_launch():
    def body(xp, x):
        return xp.block([[x, x[::-1] * 2], [x.T.astype("i2"), x]])

    host = sample("f4", (300, 300))
    agree(body, host)
    x = ga.to_device(host)
    with counted() as counts:
        body(ga, x)
    assert counts["launches"] == 1


@pytest.mark.parametrize("count", [25, 256, 257])
@pytest.mark.parametrize(("dtype", "length"), [("u1", 2**14 + 16), ("f8", 11_002), ("f4", 11_001)])
def test_many_large_parts(dtype, length, count):
    def body(xp, x):
        parts = list(x[::-1])
        return xp.stack(parts), xp.concatenate(parts), xp.stack(parts, 1)

    agree(body, sample(dtype, (count, length)))
