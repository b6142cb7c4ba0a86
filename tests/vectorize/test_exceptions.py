"""A vectorized function raises what NumPy's would, for the first element that fails."""

import math

import numpy as np
import pytest
from oracle import agree, assert_same, counted

import gpuarr as ga


def outcome(xp, function, x, **options):
    try:
        return ga.to_host(xp.vectorize(function, **options)(xp.asarray(x)))
    except Exception as error:
        return type(error), str(error)


def checked_root(x):
    if x < 0:
        raise LookupError(f"{x} has no root")
    return math.sqrt(x)


def never_ends_once_failed(x):
    root = checked_root(x)
    while not root * root > x + 1 > 0:
        root += 1
    return root


def fails_in_a_loop(n):
    while n != 1:
        for _ in range(2):
            assert n > 0
        n //= 2
    return n == 1


def finds_nothing(n):
    found = None
    for k in range(1, 5):
        if n % 7 == k:
            found = k
    return found + 1


@pytest.mark.parametrize(
    ("function", "good", "bad", "otypes"),
    [
        (lambda x: x, -(2.0**63), np.nan, "l"),
        (lambda x: x, 2.0**63 - 1024, 2.0**63, "l"),
        (lambda x: x, -0.9, -1.0, "B"),
        (lambda x: x, 2.0**64 - 2048, np.inf, "L"),
        (lambda x: 1 if x < 9 else x, 1.0, np.inf, None),
        (lambda n: n + 1, 254, 255, "B"),
        (lambda n: n * n, np.int32(46340), np.int32(46341), None),
        (lambda n: (n, n - 1), 1, 0, "lH"),
        (lambda n: n if n else None, 1, 0, "l"),
        (lambda x: int(x) / 2, 1.5, np.nan, None),
        (lambda x: x - math.floor(x), 1.5, -np.inf, None),
        (lambda x: round(x) > 1, 1.5, np.inf, None),
        (lambda x: np.int8(x), 127.5, 128.0, None),
        (lambda n: 7 // n, 2, 0, None),
        (lambda n: 7 % n, 2, 0, None),
        (lambda n: 1 if n else 1 // 0, 2, 0, None),
        (lambda n: (4, 5)[n], -2, 2, None),
        (lambda n: {1: 2.0}[n], 1, 2, None),
        (lambda n: sum(range(0, 9, n)), 2, 0, None),
        (lambda n: max(k for k in range(n)), 3, 0, None),
        (lambda n: math.factorial(n), 18, -1, None),
        (checked_root, 2.0, -3.0, None),
        (never_ends_once_failed, 2.0, -3.0, None),
        (fails_in_a_loop, 9, -9, None),
        (finds_nothing, 2, 6, None),
    ],
)
def test_an_element_that_fails_raises_numpy_s_error(function, good, bad, otypes):
    x = np.full((3, 400), good)
    assert agree(lambda xp, x: xp.vectorize(function, otypes)(x), x) is not None
    x[1, 7] = bad
    error = outcome(np, function, x, otypes=otypes)
    assert isinstance(error, tuple)
    assert outcome(ga, function, x, otypes=otypes) == error


def test_the_error_is_the_first_element_s_and_says_where_it_is():
    function = ga.vectorize(lambda x, y, shift: checked_root(x - y + shift))
    with pytest.raises(LookupError, match=r"-1\.0 has no root") as caught:
        function(ga.asarray([[9.0], [1], [0]]), ga.arange(5), 1)
    assert "(1, 3)" in caught.value.__notes__[0]


@pytest.mark.parametrize(
    "function",
    [
        math.factorial,
        lambda n: 3**n,
        lambda n: 3**n % 7,
        lambda n: int(2.0**n) % 7,
        lambda n: 1 / math.prod(range(1, n)),
    ],
)
def test_an_integer_that_a_kernel_cannot_hold_raises(function):
    with pytest.raises(OverflowError):
        ga.vectorize(function)(ga.asarray([2, 70]))


def test_a_power_whose_last_digits_are_lost_raises():
    with pytest.raises(OverflowError, match="53"):
        ga.vectorize(lambda k: 3**k)(ga.asarray([2, 39]))


def test_nothing_is_raised_for_an_item_after_the_one_that_decides():
    function = lambda n: any(6 // (n - k) == 6 for k in range(9))  # noqa: E731
    assert agree(lambda xp, n: xp.vectorize(function)(n), np.arange(1, 30)) is not None


def test_the_check_does_not_compute_the_function_again():
    n = ga.to_device(np.arange(1, 3000))
    with counted() as counts:
        halves = ga.vectorize(lambda n: 6000 // n)(n)
        assert_same(halves, 6000 // np.arange(1, 3000))
    assert counts["launches"] <= 2


@pytest.mark.parametrize("digits", [-2, 0, 1, 2, 3, 15])
def test_round_breaks_ties_as_python_does(digits):
    x = np.append(np.arange(-3000, 3000) * 5 / 10.0 ** (digits + 1), [1e300, np.inf, np.nan, 0])
    assert_same(
        ga.vectorize(lambda x: round(x, digits))(ga.to_device(x)),
        np.array([round(item, digits) for item in x.tolist()]),
        ulps=0,
    )


def test_counts_are_exact_while_a_float_holds_them():
    n, k = np.ogrid[:57, :60]
    assert agree(lambda xp, n, k: xp.vectorize(math.comb)(n, k), n, k) is not None
    assert agree(lambda xp, n, k: xp.vectorize(math.perm)(n, k), n[:19], k) is not None
