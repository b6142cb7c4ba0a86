"""SciPy's rules for the arguments that most of ndimage's functions share, with its exception types.

A function computes its result as a new array, often a pending one, and `Output.deliver` stores it.
An output that overlaps the input therefore needs no care of its own.
"""

import math
import operator
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike, NDArray

from gpuarr import _core
from gpuarr._array._remembered import host_copy
from gpuarr._array._transfer import asarray, operands, to_host
from gpuarr._core import ndarray
from gpuarr._manipulation._padding import pad

Shape = tuple[int, ...]
OutputLike: TypeAlias = ndarray | DTypeLike | None

# Filters treat each mode with "grid-" as the plain one. Interpolation tells two of them apart.
FILTER_MODES = ("reflect", "constant", "nearest", "mirror", "wrap")
MODES = (*FILTER_MODES, "grid-mirror", "grid-constant", "grid-wrap")
_PAD_MODES = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect", "wrap": "wrap"}
# Asking whether these are iterable would be wrong, or slow.
_SINGLE = (str, int, float, type(None))


def image(function: str, input: Any) -> ndarray:
    """The input as an array, under the transfer guard."""
    return input if type(input) is ndarray else operands(function, input)[0]


def real_image(function: str, input: Any) -> ndarray:
    x = image(function, input)
    if x.dtype.kind == "c":
        raise TypeError(f"{function} does not take complex input")
    return x


def on_host(parameter: Any, dtype: Any = None) -> NDArray[Any]:
    """A small parameter that steers the work, such as a footprint, from the host or a device."""
    if isinstance(parameter, ndarray):
        parameter = host_copy(parameter)
    return np.asarray(parameter if type(parameter) is np.ndarray else to_host(parameter), dtype)


def on_device(parameter: Any, x: ndarray, dtype: Any = None) -> ndarray:
    """A small parameter that kernels read, such as weights, on the device of x."""
    return asarray(parameter, dtype, device=x.device)


def cast(values: ndarray, dtype: np.dtype[Any]) -> ndarray:
    """The values as a filter stores them: fractions are cut off, on the way to bool too."""
    if dtype.kind == "b" and values.dtype.kind == "f":
        values = values.astype(np.uint8)
    return values.astype(dtype, copy=False)


class Output(NamedTuple):
    """A checked `output` argument: the result's dtype, and the caller's array if there is one."""

    dtype: np.dtype[Any]
    array: ndarray | None = None

    def deliver(self, result: ndarray) -> ndarray:
        """The result in this dtype, or the caller's array with the result stored in it.

        The result must not be the input itself, nor a view of it: pass `x.copy()`.
        """
        result = cast(result, self.dtype)
        if self.array is None:
            return result
        self.array[...] = result
        return self.array


def names_dtype(output: Any) -> bool:
    return isinstance(output, type | np.dtype | str)


def checked_output(
    function: str, output: Any, x: ndarray, shape: Shape | None = None, is_complex: bool = False
) -> Output:
    """`output` is None for the dtype of x, a dtype, or an array. `shape` defaults to that of x."""
    shape = x.shape if shape is None else shape
    if output is None:
        return Output(np.promote_types(x.dtype, np.complex64) if is_complex else x.dtype)
    if names_dtype(output):
        checked = Output(np.dtype(output))
        if checked.dtype.kind not in ("iufc" if isinstance(output, str) else "biufc"):
            raise RuntimeError(f"{function}: output must have a numeric dtype, not {output!r}")
        if is_complex and checked.dtype.kind != "c" and not isinstance(output, str):
            warnings.warn("promoting specified output dtype to complex", stacklevel=3)
            return Output(np.promote_types(checked.dtype, np.complex64))
    else:
        _core.check_output(function, output)
        if output.device != x.device:
            raise ValueError(f"{function}: the input is on {x.device}, output on {output.device}")
        if output.shape != shape:
            raise RuntimeError(
                f"{function}: output has shape {output.shape}, but the result has shape {shape}"
            )
        checked = Output(output.dtype, output)
    if is_complex and checked.dtype.kind != "c":
        raise RuntimeError(f"{function}: output must have a complex dtype, not {checked.dtype}")
    return checked


def checked_mode(function: str, mode: Any) -> str:
    """One of MODES, with "grid-mirror" under its other name, "reflect"."""
    if not isinstance(mode, str) or mode not in MODES:
        raise RuntimeError(f"{function}: mode must be one of {MODES}, not {mode!r}")
    return "reflect" if mode == "grid-mirror" else mode


def filter_mode(function: str, mode: Any) -> str:
    """One of FILTER_MODES."""
    return checked_mode(function, mode).removeprefix("grid-")


def constant_for(x: ndarray, cval: Any) -> Any:
    """cval in the dtype of x, whether or not it fits."""
    if type(cval) is float and cval == 0 and math.copysign(1, cval) > 0:
        return x.dtype.type()
    with np.errstate(invalid="ignore", over="ignore"):
        return on_host(cval).astype(x.dtype)[()]


def extended(x: ndarray, widths: Any, mode: str, cval: Any) -> ndarray:
    """x with so many more elements before and after on each axis, by a filter's mode."""
    if mode == "constant":
        return pad(x, widths, constant_values=constant_for(x, cval))
    return pad(x, widths, _PAD_MODES[mode])


def checked_axes(function: str, axes: Any, ndim: int) -> tuple[int, ...]:
    """Distinct axes that count from 0, in the order given. None means all."""
    if axes is None:
        return tuple(range(ndim))
    if np.isscalar(axes):
        axes = (axes,)
    elif not isinstance(axes, Iterable):
        raise ValueError(f"{function}: axes must be an integer, integers or None, not {axes!r}")
    given = [operator.index(axis) for axis in axes]
    found = tuple(normalize_axis_index(axis, ndim, function) for axis in given)
    if len(set(found)) < len(found):
        raise ValueError(f"{function}: axes must be unique, unlike {given}")
    return found


def per_axis(function: str, name: str, value: Any, count: int) -> list[Any]:
    """A value for each of `count` axes, from one for all or a sequence, on the host or a device."""
    if isinstance(value, ndarray):
        value = host_copy(value).tolist()
    if isinstance(value, _SINGLE) or not np.iterable(value):
        return [value] * count
    values = [item.item() if isinstance(item, ndarray) else item for item in value]
    if len(values) != count:
        raise RuntimeError(
            f"{function}: {name} needs one value, or one for each of {count} axes, "
            f"not {len(values)}"
        )
    return values


def spread(values: Sequence[Any], axes: Sequence[int], ndim: int, default: Any) -> list[Any]:
    """The values of some axes, with the default for the others.

    As in SciPy, values for all the axes stay in their order, whatever that of `axes`.
    """
    if len(axes) == ndim:
        return list(values)
    given = dict(zip(axes, values, strict=True))
    return [given.get(axis, default) for axis in range(ndim)]


def window_shape(function: str, name: str, shape: Shape, axes: Sequence[int], ndim: int) -> Shape:
    """The shape of weights or a footprint for `axes`, with a length of 1 on the other axes."""
    if len(shape) != len(axes) or 0 in shape:
        raise RuntimeError(
            f"{function}: {name} must have {len(axes)} dimensions and not be empty, but has "
            f"shape {shape}"
        )
    return tuple(spread(shape, sorted(axes), ndim, 1))


def checked_origins(function: str, origin: Any, axes: Sequence[int], window: Shape) -> list[int]:
    """An origin for each axis of the window, which has all of the input's axes.

    The window of output i starts at input `i - length // 2 - origin`.
    """
    if type(origin) is int and origin == 0:
        return [0] * len(window)
    given = [operator.index(o) for o in per_axis(function, "origin", origin, len(axes))]
    origins = spread(given, axes, len(window), 0)
    for o, length in zip(origins, window, strict=True):
        if not 0 <= length // 2 + o < length:
            raise ValueError(
                f"{function}: invalid origin {o}; for a window of {length} it lies from "
                f"{-(length // 2)} to {(length - 1) // 2}"
            )
    return origins


def mirrored_origin(origin: int, length: int) -> int:
    """The origin of a window that has been reversed, as convolution and dilation do."""
    return -origin - (length + 1) % 2


def checked_footprint(
    function: str, size: Any, footprint: Any, axes: Sequence[int], ndim: int
) -> NDArray[np.bool_]:
    """The footprint, or else a full one of that size, on the host and with all `ndim` axes."""
    if footprint is not None:
        if size is not None:
            warnings.warn("ignoring size because footprint is set", stacklevel=4)
        footprint = on_host(footprint, bool)
    elif size is None:
        raise RuntimeError(f"{function} needs a size or a footprint")
    else:
        footprint = np.ones(per_axis(function, "size", size, len(axes)), bool)
    return footprint.reshape(window_shape(function, "footprint", footprint.shape, axes, ndim))
