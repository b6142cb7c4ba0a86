"""Changes of the sample rate, by a polyphase filter or after a recursive one."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core
from gpuarr._array._creation import empty, zeros
from gpuarr._array._dtypes import kernel_suffix
from gpuarr._array._lookup import packed
from gpuarr._core import ndarray
from gpuarr._manipulation._gathering import along, with_length
from gpuarr._math._reductions import amax, amin, mean
from gpuarr._math._sliding import slide
from gpuarr._math._ufuncs import subtract
from gpuarr._runtime._typing import ArrayLike
from gpuarr._statistics._quantiles import median
from gpuarr.signal._arguments import (
    Coefficients,
    as_batch,
    beside,
    coefficients,
    element_strides,
    fft_dtype,
    on_axis,
    packed_integers,
    signal_and_axis,
)
from gpuarr.signal._design import designed, scipy_signal
from gpuarr.signal._extension import MODES, extended
from gpuarr.signal._filtering import lfilter, sosfilt
from gpuarr.signal._zero_phase import filtfilt, sosfiltfilt

# As in kernels/signal/polyphase.cu.
_THREADS, _OUTPUTS_PER_THREAD = 256, 8
_FEW_OUTPUTS = 1 << 18
_BACKGROUNDS: dict[str, Callable[..., ndarray]] = {
    "mean": mean,
    "median": median,
    "minimum": amin,
    "maximum": amax,
}


def _on_cpu(
    y: NDArray[Any], x: NDArray[Any], taps: NDArray[Any], up: int, down: int, first: int
) -> None:
    # Zeros before the taps delay the first output to a time that upfirdn keeps.
    skipped = -(-first // down)
    whole = scipy_signal().upfirdn(np.pad(taps, (skipped * down - first, 0)), x, up, down, 1)
    wanted = whole[:, skipped : skipped + y.shape[1]]
    y[:, : wanted.shape[1]], y[:, wanted.shape[1] :] = wanted, 0


def _on_gpu(
    y: ndarray, x: ndarray, taps: ndarray, count: int, up: int, down: int, first: int
) -> None:
    outer, _, inner = x.shape
    # A warp's outputs lie together, unless that would leave a thread too few of its own.
    periods = -(-min(_THREADS // inner, count // _OUTPUTS_PER_THREAD) // up) or 1
    spacing = periods * up
    # A small result needs a thread for each output to fill the GPU.
    if spacing > count or y.size < _FEW_OUTPUTS:
        spacing = max(count, 1)
    tiles = -(-count // (spacing * _OUTPUTS_PER_THREAD))
    sizes = count, up, down, len(taps), first, spacing, tiles, periods * down
    job = packed_integers(*x.shape, *sizes, *element_strides(x))
    name, blocks = (
        "resample_" + kernel_suffix(y.dtype),
        -(-outer * tiles * spacing * inner // _THREADS),
    )
    _core.launch_prebuilt("signal/polyphase", name, blocks, _THREADS, (y,), (x, taps, job))


def _polyphase(
    taps: Coefficients,
    x: ndarray,
    axis: int,
    rates: tuple[int, int],
    first: int,
    count: int,
    mode: str,
    cval: Any,
) -> ndarray:
    """`count` samples of the upsampled and filtered signal: at `first`, and every `down` after."""
    (up, down), dtype = rates, np.result_type(taps.dtype, x.dtype, np.float32)
    shape, x = with_length(x.shape, axis, count), x.astype(dtype, copy=False)
    if x.size == 0:
        return zeros(shape, dtype, like=x)
    if mode != "constant" or cval != 0:
        margin = -(-len(taps) // up)
        x, first = extended(x, axis, margin, margin, mode, cval), first + margin * up
    if up == 1:
        window = on_axis(taps[::-1].astype(dtype), axis, x.ndim)
        starts = with_length((0,) * x.ndim, axis, first + 1 - len(taps))
        steps = with_length((1,) * x.ndim, axis, down)
        return slide(x, window, starts=starts, steps=steps, shape=shape, mode="omit")
    y, taps = empty(shape, dtype, like=x), packed(beside(x, taps, dtype))
    x = as_batch(x, axis)
    if _core.gpu_limits(x):
        _on_gpu(y, x, taps, count, up, down, first)
    else:
        _core.call_on_cpu(_on_cpu, (as_batch(y, axis),), (x, taps, up, down, first))
    return y


def _taps(function: str, values: Any) -> Coefficients:
    taps = coefficients(function, values)
    if taps.ndim != 1 or taps.size == 0:
        raise ValueError(
            f"{function}: the filter must be a vector that is not empty, not of shape {taps.shape}"
        )
    return taps


def _rates(function: str, up: Any, down: Any) -> tuple[int, int]:
    if not all(rate == int(rate) and 1 <= rate < 2**31 for rate in (up, down)):
        raise ValueError(
            f"{function}: up and down must be integers from 1 to 2**31, not {up} and {down}"
        )
    return int(up), int(down)


def upfirdn(
    h: ArrayLike,
    x: ArrayLike,
    up: int = 1,
    down: int = 1,
    axis: int = -1,
    mode: str = "constant",
    cval: complex = 0,
) -> ndarray:
    """Puts up - 1 zeros between the samples, filters by h, and keeps every down-th sample."""
    x, axis = signal_and_axis("upfirdn", x, axis)
    taps, (up, down) = _taps("upfirdn", h), _rates("upfirdn", up, down)
    if (mode := mode.lower()) not in MODES:
        raise ValueError(f"upfirdn: mode is one of {MODES}, not {mode!r}")
    count = ((x.shape[axis] - 1) * up + len(taps) - 1) // down + 1
    return _polyphase(taps, x, axis, (up, down), 0, max(count, 0), mode, cval)


def _low_pass(order: int, factor: int, window: Any) -> NDArray[np.float64]:
    return designed("firwin", order + 1, 1 / factor, window=window)


def resample_poly(
    x: ArrayLike,
    up: int,
    down: int,
    axis: int = 0,
    window: Any = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: complex | None = None,
) -> ndarray:
    """x at up / down times its rate. `window` names the filter's window, or is its taps."""
    x, axis = signal_and_axis("resample_poly", x, axis)
    up, down = _rates("resample_poly", up, down)
    if padtype not in (*MODES, *_BACKGROUNDS):
        raise ValueError(
            f"resample_poly: padtype is one of {(*MODES, *_BACKGROUNDS)}, not {padtype!r}"
        )
    if cval is not None and padtype != "constant":
        raise ValueError(f'resample_poly: cval is for padtype "constant", not {padtype!r}')
    if up == down:
        return x.copy()
    common = math.gcd(up, down)
    up, down = up // common, down // common
    if isinstance(window, str | tuple | int | float):
        taps: Coefficients = _low_pass(20 * max(up, down), max(up, down), window)
        taps = taps.astype(x.dtype) if x.dtype.kind in "fc" else taps
    else:
        taps = _taps("resample_poly", window)
    place = (up, down), (len(taps) - 1) // 2, -(-x.shape[axis] * up // down)
    if padtype in MODES:
        return _polyphase(taps * up, x, axis, *place, padtype, 0 if cval is None else cval)
    background = _BACKGROUNDS[padtype](x, axis, keepdims=True)
    centred = subtract(x, background, dtype=fft_dtype(x))
    return _polyphase(taps * up, centred, axis, *place, "constant", 0) + background


def _antialiasing_filter(ftype: Any, q: int, n: int | None, dtype: np.dtype[Any]) -> Any:
    """Taps, rows of sections, or a tuple of b and a."""
    design = scipy_signal()
    if ftype == "fir":
        return _low_pass(20 * q if n is None else n, q, "hamming").astype(dtype)
    if ftype == "iir":
        return designed("cheby1", 8 if n is None else n, 0.05, 0.8 / q, output="sos").astype(dtype)
    if not isinstance(ftype, design.dlti):
        raise ValueError(f'decimate: ftype is "iir", "fir" or a dlti, not {ftype!r}')
    roots, ratio = ftype.to_zpk(), ftype.to_tf()
    if len(roots.poles) == 0:
        return ratio.num / ratio.den
    if np.iscomplex([*roots.poles, roots.gain]).any():
        return ratio.num, ratio.den
    return design.zpk2sos(roots.zeros, roots.poles, roots.gain).astype(dtype)


def decimate(
    x: ArrayLike,
    q: int,
    n: int | None = None,
    ftype: Any = "iir",
    axis: int = -1,
    zero_phase: bool = True,
) -> ndarray:
    """Every q-th sample of x, after a low-pass filter of order n."""
    x, axis = signal_and_axis("decimate", x, axis)
    q, n = operator.index(q), None if n is None else operator.index(n)
    _rates("decimate", 1, q)
    dtype = x.dtype if x.dtype.char in "fdFD" else np.dtype(np.float64)
    filter = _antialiasing_filter(ftype, q, n, dtype)
    if isinstance(filter, tuple):
        y = (filtfilt if zero_phase else lfilter)(filter[0], filter[1], x, axis)
    elif filter.ndim == 2:
        y = (sosfiltfilt if zero_phase else sosfilt)(filter, x, axis)
    else:
        delay = (len(filter) - 1) // 2 if zero_phase else 0
        return _polyphase(filter, x, axis, (1, q), delay, -(-x.shape[axis] // q), "constant", 0)
    return y[along(axis, slice(None, None, q))].copy()
