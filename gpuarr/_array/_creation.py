"""New arrays. All but the empty ones are pending, so they cost no memory until they must."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._dtypes import is_weak, result_type
from gpuarr._array._elements import host_scalar
from gpuarr._array._parameters import listed
from gpuarr._array._transfer import array, asarray, to_host
from gpuarr._array._views import moveaxis, slowest_first
from gpuarr._core import empty, ndarray, where
from gpuarr._runtime._registry import hook
from gpuarr._runtime._typing import ArrayLike, DeviceLike, DTypeLike, Order, ShapeLike

__all__ = [
    "arange",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "identity",
    "linspace",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


def device_for(device: Any, *models: Any) -> Any:
    """`device` if given; else that of the first gpuarr array, or None for the current one."""
    if device is None:
        for model in models:
            if isinstance(model, ndarray):
                return model.device
    return device


def _ndarray(
    shape: Any,
    dtype: Any = None,
    buffer: Any = None,
    offset: int = 0,
    strides: Any = None,
    order: Any = None,
) -> ndarray:
    if buffer is not None or offset or strides is not None:
        raise TypeError(
            "gpuarr.ndarray() takes no buffer, offset or strides: upload data with to_device(), "
            "and restride it with lib.stride_tricks.as_strided()"
        )
    return empty(shape, dtype, order or "C")


@hook
def construct(args: tuple[Any, ...], keywords: dict[str, Any] | None) -> ndarray:
    return _ndarray(*args, **keywords or {})


def full(
    shape: ShapeLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order | None = "C",
    *,
    device: DeviceLike | None = None,
    memory: str = "device",
    like: ndarray | None = None,
) -> ndarray:
    """A new array filled with a value, or with an array broadcast to the shape."""
    device = device_for(device, like, fill_value)
    if type(fill_value) is float and dtype is None:
        return _core.create(shape, None, None, order, device, memory, fill_value)
    if type(fill_value) is not int or dtype is None:
        fill_value = asarray(fill_value, device=device)
    return _core.create(
        shape, None, fill_value.dtype if dtype is None else dtype, order, device, memory, fill_value
    )


def zeros(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order | None = "C",
    *,
    device: DeviceLike | None = None,
    memory: str = "device",
    like: ndarray | None = None,
) -> ndarray:
    """A new array of zeros."""
    return _core.create(shape, None, dtype, order, device_for(device, like), memory, 0)


def ones(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Order | None = "C",
    *,
    device: DeviceLike | None = None,
    memory: str = "device",
    like: ndarray | None = None,
) -> ndarray:
    """A new array of ones."""
    return _core.create(shape, None, dtype, order, device_for(device, like), memory, 1)


def _like(model: Any, fill: Any, dtype: Any, order: Any, shape: Any, device: Any) -> ndarray:
    if not isinstance(model, ndarray):
        # Only the form of a host model matters, so it needs no upload.
        host = model if isinstance(model, np.ndarray) else to_host(model)
        axes = slowest_first(host.strides)
        model = zeros(
            [host.shape[axis] for axis in axes],
            host.dtype.newbyteorder("=") if dtype is None else dtype,
            device=device,
        )
        model = model if axes == sorted(axes) else model.transpose(np.argsort(axes))
    if shape is None:
        return _core.create(None, model, dtype, order, device, None, fill)
    dtype, device = model.dtype if dtype is None else dtype, device_for(device, model)
    if order in ("K", None) and np.ndim(shape := listed(shape)) == 1 and len(shape) == model.ndim:
        return laid_out_like(model, shape, dtype, device, fill)
    if order in ("A", "K", None):
        order = "F" if order == "A" and model.flags.fnc else "C"
    return _core.create(shape, None, dtype, order, device, None, fill)


def laid_out_like(model: ndarray, shape: Any, dtype: Any, device: Any, fill: Any = None) -> ndarray:
    """A new array of another shape, whose axes lie in memory in the order of the model's."""
    if model._c_contiguous or model._f_contiguous:
        order = "C" if model._c_contiguous else "F"
        return _core.create(shape, None, dtype, order, device, None, fill)
    axes = slowest_first(model.strides)
    form = zeros([shape[axis] for axis in axes], dtype, device=device).transpose(np.argsort(axes))
    return _core.create(None, form, dtype, "K", device, None, fill)


def empty_like(
    prototype: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: Order | None = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """A new array of the prototype's form, whose elements are not set."""
    return _like(prototype, None, dtype, order, shape, device)


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order | None = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """Zeros, in the form of `a`."""
    return _like(a, 0, dtype, order, shape, device)


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order | None = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """Ones, in the form of `a`."""
    return _like(a, 1, dtype, order, shape, device)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order | None = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> ndarray:
    """The value, in the form of `a`."""
    if type(fill_value) is not int:
        fill_value = asarray(fill_value, device=device_for(device, a))
    return _like(a, fill_value, dtype, order, shape, device)


def counting(length: int, device: Any = None, trailing: int = 0) -> ndarray:
    """0 to length - 1 as pending int64, followed by `trailing` axes of length 1."""
    return _core.positions((length,) + (1,) * trailing, 0, (1,) + (0,) * trailing, device)


def flat_indices(shape: tuple[int, ...], device: Any) -> ndarray:
    """Each element's number in C order, as pending int64."""
    steps = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return _core.positions(shape, 0, steps, device)


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
    like: ndarray | None = None,
) -> ndarray:
    """Evenly spaced values from `start` up to, and not including, `stop`."""
    device = device_for(device, like, start, stop, step)
    if stop is None:
        if start is None:
            raise TypeError("arange() requires stop to be specified.")
        start, stop = None, start
    start, step = 0 if start is None else start, 1 if step is None else step
    if dtype is None and (plain := _plain_range(start, stop, step, device)) is not None:
        return plain
    start, stop, step = map(host_scalar, (start, stop, step))
    for x in (start, stop, step):
        if isinstance(x, str | np.datetime64 | np.timedelta64):
            raise TypeError(f"arange: gpuarr has no dates or strings, such as {x!r}: use NumPy's")
    if dtype is None:
        dtype = np.result_type(np.intp, *(np.asarray(x).dtype for x in (start, stop, step)))
    length = _arange_length(start, stop, step)
    # NumPy rounds the first two values to the dtype, and takes the step from them.
    first_two = np.zeros(2, dtype)
    with np.errstate(all="ignore"):
        for place in range(min(length, 2)):
            first_two[place] = start + step if place else start
        if first_two.dtype == bool:
            if length > 2:
                raise TypeError(
                    "arange() is only supported for booleans when the result has at most length 2."
                )
            return array(first_two[:length], device=device)
        work = first_two.astype(np.float32) if first_two.dtype == np.float16 else first_two
        delta = work[1] - work[0]
    if first_two.dtype.kind in "iu":
        steps = work.astype(np.int64)
        values = _core.positions(length, int(steps[0]), int(delta.astype(np.int64)), device)
    else:
        places = counting(length, device)
        values = where(
            places < 2,
            where(places == 0, work[0], work[1]),
            work[0] + places.astype(work.dtype) * delta,
        )
    return values.astype(first_two.dtype, copy=False)


def _plain_range(start: Any, stop: Any, step: Any, device: Any) -> ndarray | None:
    """For Python's numbers that are small enough for NumPy's count in floats to be exact."""
    if type(start) is type(stop) is type(step) is int:
        if step == 0 or max(abs(start), abs(stop), abs(step)) >= 2**31:
            return None
        return _core.positions(len(range(start, stop, step)), start, step, device)
    if not all(type(x) in (int, float) and abs(x) < 2**53 for x in (start, stop, step)):
        return None
    first, second = float(start), float(start + step)
    delta = second - first
    # The formula for the later values must give the first two as well.
    if first + delta != second or (first == 0 and math.copysign(1, first) < 0):
        return None
    return first + counting(_arange_length(start, stop, step), device) * delta


def _arange_length(start: Any, stop: Any, step: Any) -> int:
    if step == 0:
        raise ZeroDivisionError("arange: the step is zero")
    span = stop - start
    quotient = span / step
    if isinstance(quotient, complex | np.complexfloating):
        quotient = min(quotient.real, quotient.imag)
    elif quotient == 0 and span != 0:
        return int(not np.signbit(quotient))
    if not math.fabs(quotient) < 2**63:
        raise ValueError(f"arange: cannot count from {start} to {stop} in steps of {step}")
    return max(math.ceil(quotient), 0)


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`."""
    num = operator.index(num)
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    device = device_for(device, start, stop)
    ends = [x if is_weak(x) else asarray(x, device=device) for x in (start, stop)]
    work = result_type(*ends, 1.0)
    # Python's floats round as the device's do, and spare it the same arithmetic for each element.
    is_plain = not retstep and all(type(x) in (int, float) for x in ends)
    first: Any
    first, last = map(float, ends) if is_plain else (asarray(x, work, device=device) for x in ends)
    span, intervals = last - first, num - 1 if endpoint else num
    places = counting(num, device, 0 if is_plain else span.ndim)
    step: Any = np.nan
    if intervals > 0:
        step = span / intervals
        values = places.astype(work) * step
        # A step that underflows would make all its values equal. NumPy then rounds all in this way.
        if not is_plain or step == 0:
            any_zero = is_plain or (step == 0).any()
            values = where(any_zero, places.astype(work) / intervals * span, values)
    else:
        values = places.astype(work) * span
    values = values + first
    if endpoint and num > 1:
        values = where(places == intervals, last, values)
    if axis != 0:
        values = moveaxis(values, 0, axis)
    if dtype is not None:
        if np.dtype(dtype).kind in "iu":
            values = _core.ufuncs["floor"](values)
        values = values.astype(dtype, copy=False)
    return (values, step) if retstep else values


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = float,
    order: Order | None = "C",
    *,
    device: DeviceLike | None = None,
    like: ndarray | None = None,
) -> ndarray:
    """Ones on diagonal `k`, and zeros elsewhere."""
    diagonals = _core.positions((N, N if M is None else M), 0, (-1, 1), device_for(device, like))
    return (diagonals == operator.index(k)).astype(dtype, order)


def identity(n: int, dtype: DTypeLike | None = None, *, like: ndarray | None = None) -> ndarray:
    """The identity matrix."""
    return eye(n, dtype=dtype, like=like)
