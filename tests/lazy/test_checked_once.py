"""An array that has passed a call's check takes no second wait, until it is written."""

import numpy as np
import pytest
from oracle import assert_same, counted

import gpuarr as ga

CALLS = {
    "average": (lambda x: ga.average(ga.ones((2, 4)), 1, x), ZeroDivisionError),
    "geometric": (ga.random.geometric, ValueError),
    "exponential": (ga.random.exponential, ValueError),
    "binomial": (lambda x: ga.random.binomial(9, x), ValueError),
}


@pytest.mark.parametrize("is_pending", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_until_a_write(name, is_pending):
    call, error = CALLS[name]
    x = ga.full(4, 0.25) if is_pending else ga.to_device(np.full(4, 0.25))
    call(x)
    with counted() as counts:
        call(x)
    assert counts["waits"] == 0
    x[:1] = -0.75
    for _ in range(2):
        with pytest.raises(error):
            call(x)


def test_each_check_is_its_own():
    x = ga.to_device(np.array([[0.0, 2.0], [1.0, -2.0]]))
    assert_same(ga.average(x, 1, x), np.array([2.0, -5.0]))
    with pytest.raises(ZeroDivisionError):
        ga.average(x, 0, x)
    row = x[0]
    ga.random.exponential(row)
    with pytest.raises(ValueError, match="p > 1"):
        ga.random.binomial(9, row)


def test_memory_that_the_host_may_write_is_always_checked():
    x = ga.to_device(np.ones(3), memory="pinned")
    host = np.asarray(x)
    ga.random.exponential(x)
    host[0] = -1
    with pytest.raises(ValueError, match="scale < 0"):
        ga.random.exponential(x)
