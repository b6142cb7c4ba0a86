"""Filters that run forwards and then backwards, which cancels their phase."""

import functools
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import linalg
from gpuarr._array._creation import arange, zeros
from gpuarr._array._joining import concatenate
from gpuarr._array._parameters import host_parameter
from gpuarr._array._views import moveaxis
from gpuarr._core import ndarray
from gpuarr._indexing._taking import take
from gpuarr._manipulation._gathering import along
from gpuarr._manipulation._padding import pad
from gpuarr._manipulation._rearranging import flip
from gpuarr._runtime._typing import ArrayLike
from gpuarr.signal._arguments import as_batch, beside, on_axis, signal_and_axis
from gpuarr.signal._design import scipy_signal
from gpuarr.signal._extension import PADTYPES, extended
from gpuarr.signal._filtering import cascade, filter_dtype, lfilter, polynomial, sections


def _padded(
    function: str, x: ndarray, axis: int, padtype: str | None, padlen: int, dtype: np.dtype[Any]
) -> tuple[ndarray, Any]:
    """A longer copy of x, and the index that takes the padding off again."""
    if padtype is not None and padtype not in PADTYPES:
        raise ValueError(f"{function}: padtype is one of {(*PADTYPES, None)}, not {padtype!r}")
    padlen = 0 if padtype is None else max(operator.index(padlen), 0)
    if (length := x.shape[axis]) <= padlen:
        raise ValueError(
            f"{function}: the signal has {length} samples, and must be longer than padlen, which "
            f"is {padlen}"
        )
    # An odd extension would overflow in integers.
    x = x if x.dtype.kind in "fc" else x.astype(dtype)
    padded = extended(x, axis, padlen, padlen, PADTYPES[padtype or "constant"])
    return padded.astype(dtype, "C", copy=False), along(axis, slice(padlen, padlen + length))


def _gustafsson(b: NDArray[Any], a: NDArray[Any], x: ndarray, irlen: int | None) -> ndarray:
    """Starts each pass from the states that make the order of the passes matter least.

    Time is the last axis. The states reach `irlen` samples into the signal.
    """

    def forwards(x: ndarray) -> ndarray:
        return lfilter(b, a, x)

    def backwards(x: ndarray) -> ndarray:
        return lfilter(b, a, x[..., ::-1])[..., ::-1]

    y, length, order = backwards(forwards(x)), x.shape[-1], max(len(b), len(a)) - 1
    if order == 0:
        return y
    reach = length if irlen is None or length <= 2 * irlen else irlen
    # A row for each delay: its response alone, and that filtered backwards.
    once, _ = lfilter(b, a, zeros((order, reach), like=x), zi=np.eye(order))
    twice = backwards(once)
    kept = arange(length, like=x)
    if reach < length:
        kept = concatenate([kept[:reach], kept[-reach:]])
        once, twice = (pad(rows, ((0, 0), (0, reach))) for rows in (once, twice))
    gap = twice - once
    mismatch = take(forwards(backwards(x)) - y, kept, -1, mode="clip")
    effects = concatenate([gap, -gap[:, ::-1]]).T
    states = linalg.lstsq(effects, mismatch.reshape(-1, len(kept)).T, np.finfo(float).eps)[0]
    correction = (states.T @ concatenate([twice, once[:, ::-1]])).reshape(mismatch.shape)
    y[..., :reach] += correction[..., :reach]
    if reach < length:
        y[..., -reach:] += correction[..., reach:]
    return y


@functools.lru_cache(maxsize=32)
def _steady_delays(b: bytes, b_dtype: Any, a: bytes, a_dtype: Any) -> NDArray[Any]:
    return scipy_signal().lfilter_zi(np.frombuffer(b, b_dtype), np.frombuffer(a, a_dtype))


def filtfilt(
    b: ArrayLike,
    a: ArrayLike,
    x: ArrayLike,
    axis: int = -1,
    padtype: str | None = "odd",
    padlen: int | None = None,
    method: str = "pad",
    irlen: int | None = None,
) -> ndarray:
    """lfilter, forwards and then backwards."""
    x, axis = signal_and_axis("filtfilt", x, axis)
    b, a = (host_parameter(polynomial("filtfilt", *named)) for named in (("b", b), ("a", a)))
    if method == "gust":
        return moveaxis(_gustafsson(b, a, moveaxis(x, axis, -1), irlen), -1, axis)
    if method != "pad":
        raise ValueError(f'filtfilt: method is "pad" or "gust", not {method!r}')
    steady = _steady_delays(b.tobytes(), b.dtype, a.tobytes(), a.dtype)
    padlen = 3 * max(len(b), len(a)) if padlen is None else padlen
    y, inside = _padded("filtfilt", x, axis, padtype, padlen, filter_dtype("filtfilt", steady, x))
    states = beside(y, on_axis(steady, axis, y.ndim))
    for _ in range(2):
        y = flip(lfilter(b, a, y, axis, states * y[along(axis, slice(1))])[0], axis)
    return y[inside]


@functools.lru_cache(maxsize=32)
def _steady_states(rows: bytes, dtype: np.dtype[Any]) -> NDArray[Any]:
    return scipy_signal().sosfilt_zi(np.frombuffer(rows, dtype).reshape(-1, 6)).ravel()


def sosfiltfilt(
    sos: ArrayLike,
    x: ArrayLike,
    axis: int = -1,
    padtype: str | None = "odd",
    padlen: int | None = None,
) -> ndarray:
    """sosfilt, forwards and then backwards."""
    x, axis = signal_and_axis("sosfiltfilt", x, axis)
    rows = sections("sosfiltfilt", sos)
    if padlen is None:
        first_order_sections = int((rows[:, [2, 5]] == 0).sum(0).min())
        padlen = 3 * (2 * len(rows) - first_order_sections + 1)
    steady = _steady_states(rows.tobytes(), rows.dtype)
    dtype = filter_dtype("sosfiltfilt", steady, x)
    y, inside = _padded("sosfiltfilt", x, axis, padtype, padlen, dtype)
    states, forwards = beside(y, steady), as_batch(y, axis)
    for batch in (forwards, forwards[:, ::-1]):
        cascade(rows, batch, batch, states * batch[:, 0, :, None])
    return y[inside]
