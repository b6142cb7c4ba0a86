"""Filters along one axis, given as polynomials or as second-order sections."""

from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._creation import empty
from gpuarr._array._joining import concatenate
from gpuarr._array._parameters import host_parameter
from gpuarr._array._views import broadcast_to
from gpuarr._core import ndarray
from gpuarr._manipulation._gathering import along, with_length
from gpuarr._math._sliding import slide
from gpuarr._runtime._typing import ArrayLike
from gpuarr.signal._arguments import (
    Coefficients,
    as_batch,
    beside,
    coefficients,
    on_axis,
    signal_and_axis,
)
from gpuarr.signal._recursion import SECTIONS_AT_ONCE, Filter, run

WithDelays = tuple[ndarray, ndarray]


def filter_dtype(function: str, *arrays: Coefficients | None) -> np.dtype[Any]:
    dtype = np.result_type(*(x.dtype for x in arrays if x is not None))
    if dtype.char not in "fdFD":
        raise NotImplementedError(
            f"{function} cannot compute in {dtype}: give it float32 or float64 coefficients"
        )
    return dtype


def polynomial(function: str, name: str, values: Any) -> Coefficients:
    vector = coefficients(function, values)
    if vector.ndim > 1 or vector.size == 0:
        raise ValueError(
            f"{function}: {name} must be a vector that is not empty, not of shape {vector.shape}"
        )
    return vector if vector.ndim else vector[None]


def sections(function: str, sos: Any) -> NDArray[Any]:
    rows = np.atleast_2d(host_parameter(coefficients(function, sos)))
    if rows.ndim != 2 or rows.shape[1] != 6 or rows.size == 0:
        raise ValueError(f"{function}: sos must have shape (sections, 6), not {rows.shape}")
    if (rows[:, 3] != 1).any():
        raise ValueError(f"{function}: sos[:, 3] must be all ones. Divide each row by it")
    return rows


def _finite_response(
    taps: Coefficients, x: ndarray, axis: int, zi: ndarray | None
) -> ndarray | WithDelays:
    length, order = x.shape[axis], len(taps) - 1
    y = slide(
        x,
        on_axis(taps[::-1], axis, x.ndim),
        starts=with_length((0,) * x.ndim, axis, -order),
        shape=with_length(x.shape, axis, length if zi is None else length + order),
        mode="omit",
    )
    if zi is None:
        return y
    y[along(axis, slice(order))] += zi
    return y[along(axis, slice(length))], y[along(axis, slice(length, None))].copy()


def _direct_form(b: Coefficients, a: Coefficients, dtype: np.dtype[Any]) -> Filter:
    rows = np.zeros((2, max(len(b), len(a))), dtype)
    rows[0, : len(b)], rows[1, : len(a)] = host_parameter(b), host_parameter(a)
    if rows[1, 0] == 0:
        raise ValueError("lfilter: a[0] must not be zero")
    with np.errstate(all="ignore"):
        return Filter("direct", rows / rows[1, 0])


def _batch_and_result(x: ndarray, axis: int, dtype: np.dtype[Any]) -> tuple[ndarray, ndarray]:
    """A signal that must be converted is then filtered in place."""
    y = empty(x.shape, dtype, like=x) if x.dtype == dtype else x.astype(dtype, "C")
    return as_batch(x if x.dtype == dtype else y, axis), y


def _delays(zi: ndarray, x: ndarray, axis: int, order: int) -> ndarray:
    shape = with_length(x.shape, axis, order)
    if (
        zi.ndim != x.ndim
        or zi.shape[axis] != order
        or any(given not in (1, wanted) for given, wanted in zip(zi.shape, shape, strict=True))
    ):
        raise ValueError(f"lfilter: zi must have shape {shape}, not {zi.shape}")
    return broadcast_to(zi, shape)


@overload
def lfilter(
    b: ArrayLike, a: ArrayLike, x: ArrayLike, axis: int = -1, zi: None = None
) -> ndarray: ...
@overload
def lfilter(b: ArrayLike, a: ArrayLike, x: ArrayLike, axis: int, zi: ArrayLike) -> WithDelays: ...
@overload
def lfilter(b: ArrayLike, a: ArrayLike, x: ArrayLike, *, zi: ArrayLike) -> WithDelays: ...
def lfilter(
    b: ArrayLike, a: ArrayLike, x: ArrayLike, axis: int = -1, zi: ArrayLike | None = None
) -> ndarray | WithDelays:
    """x filtered by the ratio of the polynomials b and a. Given zi, also the final delays."""
    x, axis = signal_and_axis("lfilter", x, axis)
    b, a = polynomial("lfilter", "b", b), polynomial("lfilter", "a", a)
    if zi is not None:
        zi = _delays(beside(x, coefficients("lfilter", zi)), x, axis, max(len(b), len(a)) - 1)
    dtype = filter_dtype("lfilter", b, a, x, zi)
    if len(a) == 1:
        if isinstance(b, ndarray) or isinstance(a, ndarray):
            b, a = beside(x, b), beside(x, a)
        return _finite_response(b.astype(dtype) / a.astype(dtype), x, axis, zi)
    batch, y = _batch_and_result(x, axis, dtype)
    initial = None if zi is None else as_batch(zi, axis).mT
    final = run(_direct_form(b, a, dtype), as_batch(y, axis), batch, initial)
    return (
        y if final is None else (y, final.mT.reshape(with_length(x.shape, axis, final.shape[-1])))
    )


def cascade(rows: NDArray[Any], y: ndarray, x: ndarray, initial: ndarray | None) -> list[Any]:
    """Like run(), for any number of sections. Gives the final states of each group of them."""
    finals = []
    for first in range(0, len(rows), SECTIONS_AT_ONCE):
        group = Filter("sections", rows[first : first + SECTIONS_AT_ONCE].astype(y.dtype))
        states = None if initial is None else initial[..., 2 * first :][..., : group.state_size]
        finals.append(run(group, y, y if first else x, states))
    return finals


@overload
def sosfilt(sos: ArrayLike, x: ArrayLike, axis: int = -1, zi: None = None) -> ndarray: ...
@overload
def sosfilt(sos: ArrayLike, x: ArrayLike, axis: int, zi: ArrayLike) -> WithDelays: ...
@overload
def sosfilt(sos: ArrayLike, x: ArrayLike, *, zi: ArrayLike) -> WithDelays: ...
def sosfilt(
    sos: ArrayLike, x: ArrayLike, axis: int = -1, zi: ArrayLike | None = None
) -> ndarray | WithDelays:
    """x filtered by a cascade of second-order sections. Given zi, also the final delays."""
    x, axis = signal_and_axis("sosfilt", x, axis)
    rows = sections("sosfilt", sos)
    zi = None if zi is None else beside(x, coefficients("sosfilt", zi))
    dtype = filter_dtype("sosfilt", rows, x, zi)
    batch, y = _batch_and_result(x, axis, dtype)
    if zi is None:
        cascade(rows, as_batch(y, axis), batch, None)
        return y
    shape = (len(rows), *with_length(x.shape, axis, 2))
    if zi.shape != shape:
        raise ValueError(f"sosfilt: zi must have shape {shape}, not {zi.shape}")
    (outer, _, inner), count = batch.shape, len(rows)
    initial = zi.reshape(count, outer, 2, inner).transpose(1, 3, 0, 2)
    finals = cascade(rows, as_batch(y, axis), batch, initial.reshape(outer, inner, 2 * count))
    final = concatenate(finals, -1).reshape(initial.shape)
    return y, final.transpose(2, 0, 3, 1).reshape(shape)
