"""An array's elements as Python objects, and the iterator `flat`."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from gpuarr import _core
from gpuarr._array._transfer import asarray
from gpuarr._array._views import broadcast_to, may_share_memory, ndim, shape
from gpuarr._core import ScalarIndexingError, ndarray
from gpuarr._runtime._callers import advice_for_library
from gpuarr._runtime._registry import attribute, hook, method

method("__complex__")(_core.to_complex)


@hook
def refuse_element(doing: str, in_bulk: str) -> NoReturn:
    remedy = advice_for_library("allow_scalar()", "allow_scalar=True") or (
        f"Work on whole arrays or slices, {in_bulk}, or permit it inside "
        "`with gpuarr.allow_scalar():`"
    )
    raise ScalarIndexingError(
        f"{doing} one element of a gpuarr array is refused, because a loop that does so crawls on "
        f"a GPU. {remedy}"
    )


def _place(x: ndarray, flat_index: Any) -> tuple[int, ...]:
    flat_index = operator.index(flat_index)
    if not -x.size <= flat_index < x.size:
        raise IndexError(f"index {flat_index} is out of bounds for size {x.size}")
    return tuple(map(int, np.unravel_index(flat_index % x.size, x.shape)))


@method("item")
def _item(x: ndarray, *index: Any) -> Any:
    """Download one element, by flat index or by one index for each axis, as a Python number."""
    if len(index) == 1 and isinstance(index[0], tuple):
        index = index[0]
    if not index:
        return _core.to_item(x)
    if len(index) == 1 and x.ndim != 1:
        index = _place(x, index[0])
    if len(index) != x.ndim:
        raise ValueError("incorrect number of indices for array")
    return _core.to_item(x[(*map(operator.index, index), ...)])


@method("tolist")
def _tolist(x: ndarray) -> Any:
    """Download the elements as nested lists of Python numbers."""
    return x.to_host().tolist()


@method("tobytes")
def _tobytes(x: ndarray, order: Any = "C") -> bytes:
    """Download the elements as bytes."""
    return x.ravel("C" if order == "K" else order).to_host().tobytes()


@method("fill")
def _fill(x: ndarray, value: Any) -> None:
    """Set every element to the value."""
    if ndim(value):
        raise ValueError(f"fill takes a scalar, not shape {shape(value)}")
    x[...] = value


@method("__contains__")
def _contains(x: ndarray, value: Any) -> bool:
    return bool(_core.any(x == value))


def _to_integer(rounding: Callable[[Any], int]) -> None:
    """Without these, math.floor() would round a large integer to a float first."""

    @method(f"__{rounding.__name__}__")
    def round_scalar(x: ndarray) -> int:
        if x.ndim:
            name = rounding.__name__
            raise TypeError(
                f"math.{name}() takes a 0-d array, not shape {x.shape}: use gpuarr.{name}()"
            )
        return rounding(x.item())


for _rounding in (math.trunc, math.floor, math.ceil):
    _to_integer(_rounding)


@method("is_integer")
def _is_integer(x: ndarray) -> bool:
    """Whether a 0-d array holds a whole number, as for NumPy's scalars. It downloads the value."""
    return float(x).is_integer()


def host_scalar(x: Any) -> Any:
    """The scalar of Python's or NumPy's with the value of a 0-d array. All else stays as it is."""
    if not isinstance(x, ndarray):
        return x
    return x.item() if x._stands_for_number else x.to_host()[()]


def _of_host_scalar(name: str) -> Callable[[ndarray], Any]:
    def get(x: ndarray) -> Any:
        if not x._stands_for_scalar:
            raise AttributeError(f"'gpuarr.ndarray' object has no attribute {name!r}")
        return getattr(host_scalar(x), name)

    return get


# Members that only scalars have. Each downloads the value.
for _name in ("as_integer_ratio", "bit_count", "bit_length", "denominator", "hex", "numerator"):
    attribute(_name, _of_host_scalar(_name))


@method("__hash__")
def _hash(x: ndarray) -> int:
    if not x._stands_for_scalar:
        raise TypeError("unhashable type: 'gpuarr.ndarray'")
    return hash(x.item())


class FlatIterator:
    """The elements in C order. Taking them one by one needs allow_scalar()."""

    def __init__(self, base: ndarray) -> None:
        self.base, self.index = base, 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[ndarray]:
        return self

    def __next__(self) -> ndarray:
        if self.index >= len(self):
            raise StopIteration
        element = self[self.index]
        self.index += 1
        return element

    def _element(self, index: int) -> tuple[ndarray, tuple[int, ...]]:
        array = self.base if self.base.ndim else self.base[None]
        return array, _place(array, index)

    def __getitem__(self, index: Any) -> ndarray:
        if isinstance(index, int | np.integer):
            array, place = self._element(int(index))
            return array[place]
        return self.base.reshape(-1)[index].copy()

    def __setitem__(self, index: Any, values: Any) -> None:
        _core.update(self.base, self._assign, index, values)

    def _assign(self, index: Any, values: Any) -> None:
        _core.check_output("flat", self.base)
        if isinstance(index, int | np.integer):
            array, place = self._element(int(index))
            array[place] = values
            return
        vector = self.base.reshape(-1)
        values = asarray(values, vector.dtype, device=vector.device).reshape(-1)
        if values.size > 1:
            # NumPy repeats the values as often as it takes.
            chosen = vector[index]
            rounds = -(-chosen.size // values.size)
            values = (
                broadcast_to(values, (rounds, values.size))
                .reshape(-1)[: chosen.size]
                .reshape(chosen.shape)
            )
        if values.size:
            vector[index] = values
        if not may_share_memory(vector, self.base):
            self.base[...] = vector.reshape(self.base.shape)

    def copy(self) -> ndarray:
        """The elements as a new 1-D array."""
        return self.base.flatten()


def _set_flat(x: ndarray, values: Any) -> None:
    FlatIterator(x)[:] = values


attribute("flat", FlatIterator, _set_flat)
