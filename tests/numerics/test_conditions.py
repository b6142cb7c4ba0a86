"""select and piecewise."""

import numpy as np
import pytest
from oracle import agree, counted

import gpuarr as ga

X = np.linspace(-2, 2, 9)


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x: xp.select([x < 0, x < 1], [x, x * x]),
        lambda xp, x: xp.select([x < 0, x[:, None] > 1], [1, 2], -1.5),
        lambda xp, x: xp.select([x < 0], [x.astype("f4")], 0.1),
        lambda xp, x: xp.select(xp.stack([x < 0, x > 1]), xp.stack([x, -x])),
        lambda xp, x: xp.select([True, False], [x, -x]),
        lambda xp, x: xp.select([x], [x]),
        lambda xp, x: xp.select([x < 0], [x, x]),
        lambda xp, x: xp.select([], []),
        lambda xp, x: xp.piecewise(x, [x < 0, x < -1], [-1, lambda t: t * t]),
        lambda xp, x: xp.piecewise(x, [x < 0], [lambda t, k: t - k * t.min(), 7], 2),
        lambda xp, x: xp.piecewise(x, x > 0, [1, 2]),
        lambda xp, x: xp.piecewise(x, [x > 9], [lambda t: t.max()]),
        lambda xp, x: xp.piecewise(x.astype(int), [x > 0], [2.5]),
        lambda xp, x: xp.piecewise(x.reshape(3, 3), [x.reshape(3, 3) > 0], [lambda t: -t, 3]),
        lambda xp, x: xp.piecewise(x.max(), [False, True], [1, lambda t: -t]),
        lambda xp, x: xp.piecewise(x, [x > 0], [1, 2, 3]),
    ],
)
def test_select_and_piecewise(call):
    agree(call, X)


def test_select_fuses_with_its_conditions_and_choices():
    x = ga.to_device(X)
    with counted() as counts:
        ga.evaluate(np.select([np.isposinf(x), np.isreal(x)], [np.angle(x), np.sinc(x)]))
    assert (counts["launches"], counts["downloads"]) == (1, 0)
