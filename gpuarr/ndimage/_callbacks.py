"""Filters that take a Python function: the one that hands it whole arrays, and those left out."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from gpuarr._array._transfer import asarray
from gpuarr._array._views import moveaxis
from gpuarr._core import empty, ndarray
from gpuarr._runtime._claims import updates
from gpuarr._runtime._typing import ArrayLike, Axes
from gpuarr.lib.stride_tricks import sliding_window_view
from gpuarr.ndimage._arguments import (
    MODES,
    OutputLike,
    Shape,
    checked_axes,
    checked_output,
    extended,
    filter_mode,
    image,
    on_host,
)

__all__ = [
    "generic_filter",
    "generic_filter1d",
    "geometric_transform",
    "vectorized_filter",
    "watershed_ift",
]


def _integers(name: str, given: Any, count: int) -> Shape:
    values = on_host(given)
    if (values.size and values.dtype.kind not in "iu") or values.shape not in ((), (count,)):
        raise ValueError(f"vectorized_filter: {name} needs an integer for each of {count} axes")
    return tuple(np.broadcast_to(values, count).tolist())


def _with_margins(x: ndarray, window: Shape, mode: Any, cval: Any, origin: Any) -> ndarray:
    """The window lies along the last axes."""
    origins = _integers("origin", 0 if origin is None else origin, len(window))
    if mode not in (*MODES, "valid"):
        raise ValueError(f"vectorized_filter: mode is 'valid' or one of {MODES}, not {mode!r}")
    if cval is not None and not mode.endswith("constant"):
        raise ValueError(f"vectorized_filter: mode {mode!r} takes no cval")
    if mode == "valid" and any(origins):
        raise ValueError("vectorized_filter: mode 'valid' takes no origin")
    if mode == "valid" or x.size == 0 or not window:
        return x
    margins = [(n // 2 + o, (n - 1) // 2 - o) for n, o in zip(window, origins, strict=True)]
    # Here alone, SciPy takes "grid-mirror" for "mirror".
    mode = "mirror" if mode == "grid-mirror" else filter_mode("vectorized_filter", mode)
    return extended(x, [(0, 0)] * (x.ndim - len(window)) + margins, mode, cval or 0)


@updates("output")
def vectorized_filter(
    input: ArrayLike,
    function: Callable[..., Any],
    *,
    size: ArrayLike | None = None,
    footprint: ArrayLike | None = None,
    output: OutputLike = None,
    mode: str = "reflect",
    cval: complex | None = None,
    origin: ArrayLike | None = None,
    axes: Axes | None = None,
    batch_memory: int = 2**30,
) -> ndarray:
    """Reduce each window by `function(windows, axis=...)`, such as gpuarr.std or gpuarr.nanmedian.

    The function gets device arrays, of at most `batch_memory` bytes if they were stored. The mode
    "valid" keeps only the windows that lie within the input.
    """
    x = image("vectorized_filter", input)
    if not callable(function) or (size is None) == (footprint is None):
        raise ValueError("vectorized_filter needs a function, and either a size or a footprint")
    axes = checked_axes("vectorized_filter", axes, x.ndim)
    taps = None if footprint is None else on_host(footprint, bool)
    window = _integers("size", size, len(axes)) if taps is None else taps.shape
    if len(window) != len(axes) or min(window, default=1) < 1:
        raise ValueError(f"vectorized_filter: a window of shape {window} does not fit axes {axes}")
    last = tuple(range(-len(axes), 0))
    padded = _with_margins(moveaxis(x, axes, last), window, mode, cval, origin)
    if x.size == 0:
        return x.copy()
    windows = sliding_window_view(padded, window, last)

    def reduced(batch: ndarray) -> ndarray:
        found = function(batch, axis=last) if taps is None else function(batch[..., taps], axis=-1)
        return asarray(found, device=x.device)

    rows = int(batch_memory // (math.prod(windows.shape[1:]) * x.itemsize))
    if rows < 1:
        raise ValueError(f"vectorized_filter: batch_memory={batch_memory} cannot hold one row")
    if not window or rows >= len(windows):
        result = reduced(windows)
    else:
        first = reduced(windows[:rows])
        result = empty(windows.shape[: x.ndim], first.dtype, device=x.device)
        result[:rows] = first
        for start in range(rows, len(windows), rows):
            result[start : start + rows] = reduced(windows[start : start + rows])
    result = moveaxis(result, last, axes)
    return checked_output("vectorized_filter", output, result).deliver(result)


def generic_filter(*args: Any, **kwargs: Any) -> NoReturn:
    """Not available, since it calls Python for each element. Use vectorized_filter."""
    raise NotImplementedError(
        "generic_filter calls Python for each element, which a GPU cannot. Use "
        "vectorized_filter(input, function, size=...), whose function reduces along an axis"
    )


def generic_filter1d(*args: Any, **kwargs: Any) -> NoReturn:
    """Not available, since it calls Python for each line. Use vectorized_filter."""
    raise NotImplementedError(
        "generic_filter1d calls Python for each line, which a GPU cannot. Use vectorized_filter "
        "with axes=, or gpuarr.pad the input and compute with slices of all its lines at once"
    )


def geometric_transform(*args: Any, **kwargs: Any) -> NoReturn:
    """Not available, since it calls Python for each element. Use map_coordinates."""
    raise NotImplementedError(
        "geometric_transform calls Python for each element, which a GPU cannot. Apply the mapping "
        "to gpuarr.indices(output_shape), and pass the result to map_coordinates"
    )


def watershed_ift(*args: Any, **kwargs: Any) -> NoReturn:
    """Not available, since its result depends on the order of a serial queue."""
    raise NotImplementedError(
        "watershed_ift floods one element at a time, which a GPU cannot. Give each element its "
        "nearest marker with distance_transform_edt(markers == 0, return_indices=True), or call "
        "SciPy's on gpuarr.to_host() of the arrays"
    )
