"""The window skeleton, on which convolutions and filters stand. Its entry is `slide`."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpuarr import _core
from gpuarr._array._transfer import asarray
from gpuarr._core import ndarray

Reducer = Literal["sum", "min", "max"]
Order = Literal["quick", "exact", "folded"]
Weights = ndarray | NDArray[Any]
Sliding = Callable[[ndarray], ndarray]

# In the order of the enums in kernels/window/rules.h.
_REDUCERS = ("sum", "min", "max")
_EDGES = ("constant", "nearest", "reflect", "mirror", "wrap", "omit")
_ORDERS = ("quick", "exact", "folded")
# GA_HOST_WEIGHT_BYTES: so many travel with a launch, and need no upload.
_HOST_WEIGHT_BYTES = 2048


def work_dtype(dtype: np.dtype[Any], reducer: Reducer = "sum") -> np.dtype[Any]:
    """The narrowest dtype that a window can work in for results of this one."""
    if reducer == "sum" and dtype.kind in "biu":
        return np.dtype(np.int32 if dtype.itemsize <= 4 else np.int64)
    return np.promote_types(dtype, np.float32)


def footprint_weights(footprint: Weights, heights: Any, reducer: Reducer) -> Weights:
    """Weights for a minimum or a maximum: the heights, and off the footprint what cannot win."""
    return np.where(footprint, heights, np.inf if reducer == "min" else -np.inf)


def slide(
    x: ndarray, window: Weights | tuple[int, ...], reducer: Reducer = "sum", **rules: Any
) -> ndarray:
    """Correlate x with a window: `result[i] = sum(window[k] * x[starts + i * steps + k] for k)`.

    The result is a pending C-contiguous array. `sliding` explains the arguments.
    """
    return sliding(x.dtype, window, reducer, **rules)(x)


def sliding(
    input_dtype: np.dtype[Any],
    window: Weights | tuple[int, ...],
    reducer: Reducer = "sum",
    *,
    starts: Sequence[int] | None = None,
    steps: Sequence[int] | None = None,
    shape: Sequence[int] | None = None,
    mode: str = "constant",
    cval: complex = 0,
    dtype: DTypeLike | None = None,
    work: DTypeLike | None = None,
    order: Order = "quick",
    negligible: float = -1.0,
    divisor: float = 1.0,
    wraps_as: np.dtype[Any] | None = None,
) -> Sliding:
    """`slide` as a function of x, which may be kept. Nothing is flipped or conjugated.

    window      Weights with the rank of x, on the host or on its device, or a shape for a plain
                box. "min" and "max" add each weight to its tap, and take bools as a footprint.
                They propagate NaN.
    starts      By default `-(length // 2)`, which centres the window. An origin of SciPy's is
                subtracted from that. "valid" starts at 0, and "full" at `1 - length`.
    shape       Of the result; by default that of x. The windows may reach any way beyond x.
    mode, cval  What lies there: SciPy's "constant", "nearest", "reflect", "mirror" or "wrap".
                In a sum, "omit" is a zero that even an infinite weight leaves at zero.
    dtype       Of the result; by default what NumPy gives for x times the weights.
    work        The dtype that taps are cast to and combined in: float32, float64 or, for a sum,
                complex64, complex128, int32 or int64. By default the narrowest that serves.
    order       "exact" rounds each product, and "folded" also takes the taps of a window along one
                axis in the order of SciPy's correlate1d. Both need real weights and steps of 1.
    negligible  A sum leaves out the taps whose real weights are no larger than this.
    divisor     Of each inexact result, before it is cast.
    wraps_as    An integer dtype, within which each tap plus its weight wraps round.
    """
    weights = None if isinstance(window, tuple) else window
    taps = window if isinstance(window, tuple) else window.shape
    natural = input_dtype
    if weights is not None and reducer != "sum" and weights.dtype == np.bool_:
        weights = footprint_weights(weights, -0.0, reducer)
    elif weights is not None:
        natural = np.promote_types(natural, weights.dtype)
    dtype = natural if dtype is None else np.dtype(dtype)
    work = work_dtype(np.promote_types(natural, dtype), reducer) if work is None else np.dtype(work)
    wrap = (0, 0) if wraps_as is None else (np.iinfo(wraps_as).min, 256**wraps_as.itemsize)
    with np.errstate(over="ignore"):
        constant = np.array(cval).astype(work)
        if isinstance(weights, np.ndarray):
            weights = np.array(weights, work, order="C")
        elif weights is not None:
            weights = weights.astype(work, copy=False)
    uploads = isinstance(weights, np.ndarray) and weights.nbytes > _HOST_WEIGHT_BYTES
    starts = [-(length // 2) for length in taps] if starts is None else starts
    axes = (taps, starts, (1,) * len(taps) if steps is None else steps)
    codes = (_REDUCERS.index(reducer), _EDGES.index(mode), _ORDERS.index(order))
    rest = (dtype, constant, *codes, negligible, divisor, wrap)

    def apply(x: ndarray) -> ndarray:
        beside = asarray(weights, device=x.device) if uploads else weights
        return _core.slide(x, beside, *axes, x.shape if shape is None else shape, *rest)

    return apply
