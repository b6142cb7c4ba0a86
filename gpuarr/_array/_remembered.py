"""What has been read or derived from a device array, kept until that is next written.

A footprint or a filter's coefficients steer the work from the host. With this, a loop that is given
them on the device waits for them once. csrc/lazy/value_cache.h does the same for masks and indices.
"""

import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from numpy.typing import NDArray

from gpuarr._core import evaluate, ndarray

Reading = TypeVar("Reading")

_LARGEST_COPY = 1 << 16
# By an array's id and the function: a reference that drops the entry, the version, the result and
# the options.
_readings: dict[tuple[int, Any], tuple[Any, int, Any, Hashable]] = {}


def _note(x: ndarray, read: Any, version: int, reading: Any, options: Hashable = ()) -> None:
    key, drop = (id(x), read), _readings.pop
    if version:
        _readings[key] = weakref.ref(x, lambda _: drop(key, None)), version, reading, options


def remembered(x: ndarray, read: Callable[..., Reading], *options: Hashable) -> Reading:
    """read(x, *options), which depends on x's values alone. Only the latest options are kept."""
    evaluate(x)
    version, known = x._version, _readings.get((id(x), read))
    if known and known[1] == version and known[3] == options:
        return known[2]
    reading = read(x, *options)
    _note(x, read, version, reading, options)
    return reading


def check_once(x: Any, question: Hashable, check: Callable[[], None]) -> None:
    """Calls check(), which raises if x's values do not suit, unless those have passed it before."""
    known = _readings.get((id(x), question))
    version = x._version if type(x) is ndarray else 0
    if not known or known[1] != version:
        check()
        _note(x, question, version, None)


def host_copy(x: ndarray) -> NDArray[Any]:
    """x on the host. A small one is downloaded once."""
    if x.nbytes > _LARGEST_COPY:
        return x.to_host()
    return remembered(x, ndarray.to_host).copy()


def with_host_copy(x: ndarray, values: NDArray[Any]) -> ndarray:
    """x, which was just made from these values, and so need not be downloaded."""
    if x.nbytes <= _LARGEST_COPY:
        _note(x, ndarray.to_host, x._version, values.copy())
    return x
