"""Convolution and correlation in any number of dimensions, directly or by FFTs."""

import math
import time
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from gpuarr import _core
from gpuarr._array._creation import arange, empty
from gpuarr._array._parameters import host_parameter, listed
from gpuarr._array._transfer import ascontiguousarray
from gpuarr._core import as_array, evaluate, ndarray, synchronize
from gpuarr._manipulation._rearranging import flip
from gpuarr._math._sliding import slide
from gpuarr._math._ufuncs import rint, sqrt, square
from gpuarr._numerics._convolution import EXACT_NORMS
from gpuarr._numerics._overlap_save import convolved
from gpuarr._runtime._typing import ArrayLike, Axes
from gpuarr.signal._arguments import beside, coefficients, fft_dtype

_MODES = ("full", "same", "valid")
# The boundaries of the 2-D functions, as the window skeleton names them.
# fmt: off
_BOUNDARIES = {
    "fill": "constant", "pad": "constant", "wrap": "wrap", "circular": "wrap", "symm": "reflect",
    "symmetric": "reflect",
}
# fmt: on
# What FFTs cost, in direct products: for each sample, and for the call on a GPU and on a CPU.
_FFT_SAMPLE_COST, _FFT_GPU_CALL_COST, _FFT_CPU_CALL_COST = 256, 1 << 30, 1 << 19
# Fewer outputs take as long as this many, since each is one thread's.
_GPU_OUTPUTS = 1 << 18


def _pair(function: str, in1: Any, in2: Any, mode: str) -> tuple[ndarray, ndarray]:
    """Both on one device. The smaller counts as coefficients, so it may come from the host."""
    if mode not in _MODES:
        raise ValueError(f"{function}: mode is one of {_MODES}, not {mode!r}")
    first, second = coefficients(function, in1), coefficients(function, in2)
    if first.ndim != second.ndim:
        raise ValueError(f"{function}: the shapes {first.shape} and {second.shape} differ in rank")
    if (first.size, isinstance(first, ndarray)) < (second.size, isinstance(second, ndarray)):
        signal = as_array(in2, function, first if isinstance(first, ndarray) else None)
        return beside(signal, first), signal
    signal = as_array(in1, function, second if isinstance(second, ndarray) else None)
    return signal, beside(signal, second)


def _span(length: int, taps: int, mode: str) -> range:
    """The part of the full convolution that a mode keeps."""
    if mode == "full":
        return range(length + taps - 1)
    if mode == "same":
        return range((taps - 1) // 2, (taps - 1) // 2 + length)
    return range(min(length, taps) - 1, max(length, taps))


def _spans(function: str, x: ndarray, y: ndarray, mode: str, axes: Any = None) -> list[range]:
    lengths = [(x.shape[axis], y.shape[axis]) for axis in (range(x.ndim) if axes is None else axes)]
    if mode == "valid" and {True, False} <= {n > m for n, m in lengths if n != m}:
        raise ValueError(
            f'{function}: in mode "valid", one shape must hold the other, unlike {x.shape} and '
            f"{y.shape}"
        )
    return [_span(n, m, mode) for n, m in lengths]


def _direct(x: ndarray, kernel: ndarray, spans: list[range], mode: str, cval: Any = 0) -> ndarray:
    starts = [span.start + 1 - taps for span, taps in zip(spans, kernel.shape, strict=True)]
    shape = [len(span) for span in spans]
    return slide(x, flip(kernel), starts=starts, shape=shape, mode=mode, cval=cval)


def _larger_first(x: ndarray, y: ndarray) -> tuple[ndarray, ndarray]:
    return (x, y) if x.size >= y.size else (y, x)


def _by_fft(function: str, x: ndarray, y: ndarray, mode: str, axes: Any) -> ndarray:
    if x.ndim == 0:
        return x * y
    if x.size == 0 or y.size == 0:
        return empty(0, like=x)
    axes = range(x.ndim) if axes is None else normalize_axis_tuple(listed(axes), x.ndim, "axes")
    if not axes:
        raise ValueError(f"{function}: axes must not be empty")
    # Where either has one element, a convolution is a broadcast product.
    axes = [axis for axis in axes if x.shape[axis] > 1 and y.shape[axis] > 1]
    others = [(1 if i in axes else n for i, n in enumerate(v.shape)) for v in (x, y)]
    np.broadcast_shapes(*map(tuple, others))
    wanted = dict(zip(axes, _spans(function, x, y, mode, axes), strict=True))
    if axes:
        larger, smaller = (v.astype(fft_dtype(x, y), copy=False) for v in _larger_first(x, y))
        result = convolved(larger, smaller, wanted)
    else:
        result = x * y
    if mode == "same":
        margins = [(full - n) // 2 for full, n in zip(result.shape, x.shape, strict=True)]
        result = result[tuple(slice(m, m + n) for m, n in zip(margins, x.shape, strict=True))]
    return ascontiguousarray(result)


def fftconvolve(
    in1: ArrayLike, in2: ArrayLike, mode: str = "full", axes: Axes | None = None
) -> ndarray:
    """The convolution along the axes, by FFTs. The other axes broadcast."""
    return _by_fft("fftconvolve", *_pair("fftconvolve", in1, in2, mode), mode, axes)


def oaconvolve(
    in1: ArrayLike, in2: ArrayLike, mode: str = "full", axes: Axes | None = None
) -> ndarray:
    """The same as fftconvolve, which also works in blocks where one input is far the longer."""
    return _by_fft("oaconvolve", *_pair("oaconvolve", in1, in2, mode), mode, axes)


def _quicker_method(x: ndarray, y: ndarray, spans: list[range]) -> str:
    on_gpu = _core.gpu_limits(x) is not None
    products = max(math.prod(map(len, spans)), _GPU_OUTPUTS * on_gpu) * min(x.size, y.size)
    samples = math.prod(
        max(n, m, len(span)) for n, m, span in zip(x.shape, y.shape, spans, strict=True)
    )
    call_cost = _FFT_GPU_CALL_COST if on_gpu else _FFT_CPU_CALL_COST
    kind = np.result_type(x.dtype, y.dtype).kind
    if products <= samples * _FFT_SAMPLE_COST + call_cost or kind == "b":
        return "direct"
    if kind in "iu":
        x_norm, y_norm = (sqrt(square(v, dtype=np.float64).sum()) for v in (x, y))
        return "fft" if x_norm * y_norm < EXACT_NORMS else "direct"
    return "fft"


def _convolve(function: str, x: ndarray, y: ndarray, mode: str, method: str) -> ndarray:
    if method not in ("auto", "direct", "fft"):
        raise ValueError(f'{function}: method is "auto", "direct" or "fft", not {method!r}')
    if x.ndim == 0:
        return x * y
    if x.size == 0 or y.size == 0:
        raise ValueError(f"{function}: neither input may be empty: {x.shape} and {y.shape}")
    spans = _spans(function, x, y, mode)
    if (_quicker_method(x, y, spans) if method == "auto" else method) == "direct":
        return _direct(*_larger_first(x, y), spans, "omit")
    dtype, result = np.result_type(x.dtype, y.dtype), _by_fft(function, x, y, mode, None)
    if dtype.kind in "biu" and result.dtype.kind == "f":
        # Through int64, a sum that is too large wraps round as the direct one does.
        result = rint(result).astype(np.int64)
    return result.astype(dtype, copy=False)


def convolve(in1: ArrayLike, in2: ArrayLike, mode: str = "full", method: str = "auto") -> ndarray:
    """The convolution of two arrays of one rank."""
    return _convolve("convolve", *_pair("convolve", in1, in2, mode), mode, method)


def correlate(in1: ArrayLike, in2: ArrayLike, mode: str = "full", method: str = "auto") -> ndarray:
    """The sums of in1[k + i] * conj(in2[i]), for each shift k."""
    x, y = _pair("correlate", in1, in2, mode)
    return _convolve("correlate", x, flip(y).conj(), mode, method)


def choose_conv_method(
    in1: ArrayLike, in2: ArrayLike, mode: str = "full", measure: bool = False
) -> Any:
    """What method="auto" picks. With `measure`, the quicker by the clock, and both times."""
    x, y = _pair("choose_conv_method", in1, in2, mode)
    if not measure:
        return _quicker_method(x, y, _spans("choose_conv_method", x, y, mode))

    def seconds(method: str) -> float:
        synchronize()
        start = time.perf_counter()
        evaluate(convolve(x, y, mode, method))
        synchronize()
        return time.perf_counter() - start

    times = {method: min(seconds(method) for _ in range(3)) for method in ("fft", "direct")}
    return min(times, key=times.__getitem__), times


def correlation_lags(in1_len: int, in2_len: int, mode: str = "full") -> ndarray:
    """The shift of each element of correlate's result."""
    if mode not in _MODES:
        raise ValueError(f"correlation_lags: mode is one of {_MODES}, not {mode!r}")
    span = _span(in1_len, in2_len, mode)
    # As in SciPy, "same" is centred on the middle lag, which rounds up where correlate rounds down.
    start = (in1_len + in2_len - 1) // 2 - in1_len // 2 if mode == "same" else span.start
    first = start + 1 - in2_len
    return arange(first, first + len(span))


def _planar(function: str, in1: Any, in2: Any, mode: str, boundary: str, fillvalue: Any) -> ndarray:
    x, y = _pair(function, in1, in2, mode)
    if x.ndim != 2:
        raise ValueError(f"{function} takes two matrices, not the shapes {x.shape} and {y.shape}")
    if boundary not in _BOUNDARIES:
        raise ValueError(f'{function}: boundary is "fill", "wrap" or "symm", not {boundary!r}')
    dtype, fill = np.result_type(x.dtype, y.dtype), host_parameter(fillvalue)
    if fill.size != 1 or (fill.dtype.kind == "c" and dtype.kind != "c"):
        raise ValueError(f"{function}: fillvalue must be one number that fits {dtype}")
    spans, edge, cval = (
        _spans(function, x, y, mode),
        _BOUNDARIES[boundary],
        fill.astype(dtype).item(),
    )
    if function == "correlate2d":
        y = flip(y).conj()
        if mode == "same":
            # Unlike correlate, it centres a kernel of even length on the earlier sample.
            spans = [range(m // 2, m // 2 + n) for n, m in zip(x.shape, y.shape, strict=True)]
    if mode == "valid":
        x, y = _larger_first(x, y)
    return _direct(x, y, spans, edge, cval)


def convolve2d(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: str = "full",
    boundary: str = "fill",
    fillvalue: ArrayLike = 0,
) -> ndarray:
    """The direct convolution of two matrices. `boundary` continues the first beyond its edges."""
    return _planar("convolve2d", in1, in2, mode, boundary, fillvalue)


def correlate2d(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: str = "full",
    boundary: str = "fill",
    fillvalue: ArrayLike = 0,
) -> ndarray:
    """The direct correlation of two matrices. `boundary` continues the first beyond its edges."""
    return _planar("correlate2d", in1, in2, mode, boundary, fillvalue)
