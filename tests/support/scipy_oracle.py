"""Calls a function of SciPy's and its namesake in gpuarr, and compares what they give or raise."""

import warnings

import numpy as np
from oracle import assert_same

import gpuarr as ga

ERRORS = (TypeError, ValueError, IndexError, NotImplementedError)


class Host:
    """Marks an argument that stays a NumPy array in the call of gpuarr's function."""

    def __init__(self, value):
        self.value = value


def _given(value, convert):
    if isinstance(value, Host):
        return value.value
    if isinstance(value, tuple | list):
        return type(value)(_given(item, convert) for item in value)
    return convert(value) if isinstance(value, np.ndarray) else value


def _call(function, convert, args, options):
    """The result, the classes of the warnings, and the arguments as the call left them."""
    args = _given(args, convert)
    options = {name: _given(value, convert) for name, value in options.items()}
    with warnings.catch_warnings(record=True) as caught, np.errstate(all="ignore"):
        warnings.simplefilter("always")
        with ga.transfers("strict"):
            result = function(*args, **options)
    return result, {warning.category.__name__ for warning in caught}, args


def assert_close(got, want, ulps):
    """Within so many ulps of each array's largest finite magnitude."""
    if isinstance(want, dict):
        assert list(got) == list(want)
        got, want = list(got.values()), list(want.values())
    if isinstance(want, tuple | list):
        for ours, theirs in zip(got, want, strict=True):
            assert_close(ours, theirs, ulps)
    else:
        scale = float(np.max(np.abs(want), initial=0, where=np.isfinite(want)))
        assert_same(got, want, ulps=ulps, scale=scale)


def like_scipy(theirs, ours, *args, ulps=64, **options):
    """Arrays are uploaded for `ours`, which must leave them as they were. Gives its result."""
    want, their_warnings, _ = _call(theirs, np.copy, args, options)
    got, our_warnings, left = _call(ours, ga.to_device, args, options)
    assert_close(got, want, ulps)
    assert our_warnings == their_warnings
    for after, before in zip(left, args, strict=True):
        if isinstance(before, np.ndarray):
            assert_same(after, before)
    return got


def both_refuse(theirs, ours, *args, **options):
    """SciPy raises, and gpuarr raises the same kind of error."""
    kinds = []
    for function, convert in ((theirs, np.copy), (ours, ga.to_device)):
        try:
            _call(function, convert, args, options)
        except ERRORS as error:
            kinds.append(type(error))
        else:
            raise AssertionError(f"{function.__module__} accepted {args} and {options}")
    assert issubclass(kinds[1], next(kind for kind in ERRORS if issubclass(kinds[0], kind))), kinds


class Pair:
    """One of SciPy's modules and gpuarr's, whose functions are compared by name."""

    def __init__(self, theirs, ours):
        self.modules = theirs, ours

    def _functions(self, body):
        if isinstance(body, str):
            return [getattr(module, body) for module in self.modules]
        return [
            lambda *args, module=module, **options: body(module, *args, **options)
            for module in self.modules
        ]

    def agree(self, body, /, *args, **options):
        """`body` is a function's name, or takes the module and then the arguments."""
        return like_scipy(*self._functions(body), *args, **options)

    def refuse(self, body, /, *args, **options):
        both_refuse(*self._functions(body), *args, **options)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def batch_shape(rng, length):
    """A shape of 1 to 3 axes, and the axis that has this length, which may count from the end."""
    shape = [int(n) for n in rng.integers(1, 5, rng.integers(1, 4))]
    axis = int(rng.integers(-len(shape), len(shape)))
    shape[axis] = int(length)
    return tuple(shape), axis


def rising(count, seed=0):
    """Unevenly spaced points, from about 0.5 and about 1 apart."""
    return np.random.default_rng(seed).uniform(0.5, 1.5, count).cumsum() - 0.5
