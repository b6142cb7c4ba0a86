"""Checks a distribution's parameters where they are: on the host if it can, else by a flag."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._array._remembered import check_once
from gpuarr._array._transfer import asarray, host_array
from gpuarr._core import ndarray
from gpuarr._sharing._cuda_array import adopted

_ARRAYS = (ndarray, np.ndarray)


def real(name: str, value: Any) -> Any:
    """A float, or a float64 array on the host or the device."""
    if type(value) in (int, float):
        return float(value)
    value = numbers(value)
    if value.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be real, not {value.dtype}")
    if value.ndim == 0 and not isinstance(value, ndarray):
        return float(value)
    return value.astype(np.float64, copy=False)


def numbers(value: Any) -> Any:
    """An array, on the device only if the value or one of its items is."""
    if isinstance(value, list | tuple) and any(isinstance(item, ndarray) for item in value):
        return asarray(value)
    value = adopted(value)
    return asarray(value) if isinstance(value, ndarray) else host_array(value)


def anywhere(condition: Any) -> bool:
    return condition if type(condition) is bool else bool(condition.any())


def refuse(condition: Any, message: str) -> None:
    if anywhere(condition):
        raise ValueError(message)


def checked(name: str, given: Any, is_invalid: Callable[[Any], Any], fault: str) -> Any:
    """As real(). An array on the device takes a wait, unless it is unchanged since it passed."""
    value = real(name, given)
    if type(value) is ndarray:
        check_once(given, fault, lambda: refuse(is_invalid(value), fault))
    else:
        refuse(is_invalid(value), fault)
    return value


def non_negative(name: str, value: Any) -> Any:
    return checked(name, value, lambda x: x < 0, f"{name} < 0")


def positive(name: str, value: Any) -> Any:
    return checked(name, value, lambda x: x <= 0, f"{name} <= 0")


def within(name: str, value: Any, highest: float) -> Any:
    fault = f"{name} < 0, {name} > {highest:g} or {name} is NaN"
    return checked(name, value, lambda x: (x < 0) | (x > highest) | (x != x), fault)


def trials(n: Any, name: str = "n") -> Any:
    """An int, or an integer array on the host or the device."""
    n = numbers(n)
    if n.ndim == 0 and not isinstance(n, ndarray):
        n = int(n.item())
    elif not np.can_cast(n.dtype, np.int64):
        raise TypeError(f"{name} must be integers that int64 holds, not {n.dtype}")
    refuse(n < 0, f"{name} < 0")
    return n


def float_dtype(function: str, dtype: Any) -> np.dtype[Any]:
    chosen: np.dtype[Any] = np.dtype(dtype)
    if chosen.char not in "fd" or not chosen.isnative:
        raise TypeError(f"{function} draws float32 or float64, not {chosen}")
    return chosen


def as_shape(size: Any) -> tuple[int, ...]:
    if size is None:
        return ()
    if type(size) is int:
        shape: tuple[int, ...] = (size,)
    elif isinstance(size, (tuple, list)):
        shape = tuple(map(operator.index, size))
    else:
        return as_shape(size.tolist() if np.ndim(size) else operator.index(size))
    if shape and min(shape) < 0:
        raise ValueError(f"negative dimensions are not allowed, and size is {shape}")
    return shape


def side_by_side(*values: Any) -> list[Any]:
    """The values, with those on the host uploaded if any is on a device."""
    return uploaded(*values) if ndarray in map(type, values) else list(values)


def uploaded(*values: Any) -> list[Any]:
    device = next((value.device for value in values if isinstance(value, ndarray)), None)
    return [
        asarray(value, device=device) if isinstance(value, np.ndarray) else value
        for value in values
    ]


def shaped(size: Any, *values: Any) -> tuple[tuple[int, ...], list[Any]]:
    """The shape of a draw, and its parameters as scalars or as arrays on one device."""
    shape = as_shape(size)
    shapes = [value.shape for value in values if isinstance(value, _ARRAYS)]
    if not shapes:
        return shape, list(values)
    common = shapes[0] if not shape and len(shapes) == 1 else np.broadcast_shapes(shape, *shapes)
    if size is not None and common != shape:
        listed = " and ".join(map(str, shapes))
        raise ValueError(f"parameters of shape {listed} do not broadcast to size {shape}")
    return common, uploaded(*values)
