"""numpy.testing's assertions, for arrays on any device. Each downloads its arguments."""

import functools
from collections.abc import Callable
from typing import Any

import numpy.testing
from numpy.testing import assert_, assert_no_warnings, assert_raises, assert_raises_regex

from gpuarr._core import ndarray
from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names

__all__ = [
    "assert_",
    "assert_allclose",
    "assert_almost_equal",
    "assert_approx_equal",
    "assert_array_almost_equal",
    "assert_array_almost_equal_nulp",
    "assert_array_equal",
    "assert_array_less",
    "assert_array_max_ulp",
    "assert_equal",
    "assert_no_warnings",
    "assert_raises",
    "assert_raises_regex",
]


def _downloaded(value: Any) -> Any:
    if isinstance(value, ndarray):
        return value.to_host()[()] if value._stands_for_scalar else value.to_host()
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_downloaded, value))
    if isinstance(value, dict):
        return {key: _downloaded(item) for key, item in value.items()}
    return value


def _on_host(assertion: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(assertion, assigned=("__name__", "__qualname__"))
    def check(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return assertion(*_downloaded(args), **_downloaded(kwargs))

    check.__doc__ = f"Download the arguments, and call numpy.testing.{assertion.__name__}."
    return check


assert_allclose = _on_host(numpy.testing.assert_allclose)
assert_almost_equal = _on_host(numpy.testing.assert_almost_equal)
assert_approx_equal = _on_host(numpy.testing.assert_approx_equal)
assert_array_almost_equal = _on_host(numpy.testing.assert_array_almost_equal)
assert_array_almost_equal_nulp = _on_host(numpy.testing.assert_array_almost_equal_nulp)
assert_array_equal = _on_host(numpy.testing.assert_array_equal)
assert_array_less = _on_host(numpy.testing.assert_array_less)
assert_array_max_ulp = _on_host(numpy.testing.assert_array_max_ulp)
assert_equal = _on_host(numpy.testing.assert_equal)

_explain_missing_names(globals())
