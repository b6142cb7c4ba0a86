"""The coefficients of the spline that passes through an array's values.

The recursive filter that gives them has a response that falls at least twofold with each step. So
a window of a few dozen weights equals it to rounding, and has no serial dependence.
"""

import functools
import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from gpuarr._array._lookup import packed
from gpuarr._array._scratch import scratch_for, slabs
from gpuarr._core import empty, ndarray
from gpuarr._manipulation._gathering import with_length
from gpuarr._math._elementwise import from_parts
from gpuarr._math._sliding import Sliding, slide, sliding
from gpuarr._runtime._claims import updates
from gpuarr._runtime._typing import ArrayLike
from gpuarr.ndimage._arguments import (
    OutputLike,
    Shape,
    cast,
    checked_mode,
    checked_output,
    extended,
    image,
)
from gpuarr.ndimage._passes import DType, along
from gpuarr.ndimage._slabs import slab_axis, slice_of

__all__ = ["spline_filter", "spline_filter1d"]

# The B-spline of each order at the integers, up to a factor.
_KNOT_VALUES = {2: (1, 6, 1), 3: (1, 4, 1), 4: (1, 76, 230, 76, 1), 5: (1, 26, 66, 26, 1)}
# SciPy filters under the mirror mode wherever it has no exact rule.
_EXTENSIONS = {"reflect": "reflect", "nearest": "reflect", "grid-wrap": "wrap"}


def checked_order(function: str, order: Any, least: int = 0) -> int:
    if not least <= order <= 5:
        raise RuntimeError(f"{function}: the spline's order lies from {least} to 5, not {order}")
    return operator.index(order)


def working_dtype(input: DType, output: DType) -> DType:
    """float32 between floats that are no wider, and otherwise float64, as in SciPy."""
    return np.dtype(np.float32 if input.char in "efF" and output.char in "efF" else np.float64)


@functools.cache
def _inverse_weights(order: int, dtype: DType) -> NDArray[np.float64]:
    """The inverse of sampling the B-spline, out to where the rest is lost in rounding."""
    poles = [root for root in np.roots(_KNOT_VALUES[order]) if abs(root) < 1]
    reach = math.ceil(math.log(np.finfo(dtype).eps / 4) / math.log(max(map(abs, poles))))
    distances = abs(np.arange(-reach, reach + 1))
    factors = [(1 - pole) / (1 + pole) * pole**distances for pole in poles]
    weights = functools.reduce(lambda a, b: np.convolve(a, b, "same"), factors)
    return np.real(weights / weights.sum())


@functools.lru_cache(maxsize=64)
def _prefilter(order: int, work: DType, source: DType, ndim: int, axis: int, edge: str) -> Sliding:
    weights = _inverse_weights(order, work).reshape(along(axis, -1, ndim))
    return sliding(source, weights, mode=edge, dtype=work, work=work)


class Coefficients(NamedTuple):
    """Of the spline through a real array, along some of its axes. They are made when asked for.

    The array is first extended by `padding` elements at each end of those axes. With an `order`
    under 2, its values are the coefficients.
    """

    x: ndarray
    axes: tuple[int, ...]
    order: int
    mode: str
    dtype: DType
    padding: int = 0
    cval: float = 0.0

    @property
    def shape(self) -> Shape:
        if not self.padding:
            return self.x.shape
        return tuple(n + 2 * self.padding * (k in self.axes) for k, n in enumerate(self.x.shape))

    @property
    def reach(self) -> int:
        return len(_inverse_weights(self.order, self.dtype)) // 2 if self.order > 1 else 0

    @property
    def arrays_at_once(self) -> int:
        """How many of their size it takes to make them."""
        if self.order < 2:
            return int(self.x.dtype != self.dtype or not self.x._c_contiguous)
        return 2 if self.padding or len(self.axes) > 1 else 1

    def _padded(self, axis: int, rows: range) -> ndarray:
        """These rows of the extended array."""
        padding, length = self.padding, self.x.shape[axis]
        widths = [(padding * (k in self.axes),) * 2 for k in range(self.x.ndim)]
        widths[axis] = max(padding - rows.start, 0), max(rows.stop - padding - length, 0)
        part = self.x[slice_of(axis, range(max(rows.start - padding, 0), rows.stop - padding))]
        return extended(part, widths, self.mode.removeprefix("grid-"), self.cval)

    def _filtered(self, x: ndarray, axes: Iterable[int]) -> ndarray:
        edge = _EXTENSIONS.get(self.mode, "mirror")
        for axis in axes if self.order > 1 else ():
            if x.shape[axis] > 1:
                x = _prefilter(self.order, self.dtype, x.dtype, x.ndim, axis, edge)(x)
        return packed(x, self.dtype)

    def whole(self) -> ndarray:
        """A packed array, which may be x."""
        axis = self.axes[0]
        return self._filtered(
            self._padded(axis, range(self.shape[axis])) if self.padding else self.x, self.axes
        )

    def slab(self, axis: int, rows: range) -> ndarray:
        """As `whole`, for some rows of one of the axes. Under "grid-wrap", they may wrap round."""
        x, reach, length = self.x, self.reach, self.shape[axis]
        if not reach and rows.start >= 0 and rows.stop <= length:
            return packed(x[slice_of(axis, rows)], self.dtype)
        start = rows.start - reach
        if self.padding:
            x = self._padded(axis, range(max(start, 0), min(rows.stop + reach, length)))
            start = min(start, 0)
        weights = _inverse_weights(self.order, self.dtype) if reach else np.ones(1)
        x = slide(
            x,
            weights.reshape(along(axis, -1, x.ndim)),
            starts=along(axis, start, x.ndim, 0),
            shape=with_length(x.shape, axis, len(rows)),
            mode=_EXTENSIONS.get(self.mode, "mirror"),
            dtype=self.dtype,
            work=self.dtype,
        )
        return self._filtered(x, (k for k in self.axes if k != axis))


def _filtered(function: str, x: ndarray, order: int, axes: Any, output: Any, mode: Any) -> ndarray:
    out = checked_output(function, output, x, is_complex=x.dtype.kind == "c")
    if order < 2:
        return out.deliver(x.astype(out.dtype))
    mode, dtype = checked_mode(function, mode), working_dtype(x.dtype, out.dtype)
    if x.size <= 1:
        return out.deliver(x.astype(out.dtype))

    def along_each(part: ndarray) -> ndarray:
        if out.dtype.kind not in "fc":
            for axis in axes:
                part = cast(Coefficients(part, (axis,), order, mode, dtype).whole(), out.dtype)
            return part.copy()
        spline = Coefficients(part, tuple(axes), order, mode, dtype)
        if len(axes) == 1 or x.size * dtype.itemsize <= scratch_for(x):
            result = spline.whole()
            return result.copy() if result is part else result
        result, axis = empty(x.shape, dtype, like=x), slab_axis(x.shape, axes)
        row_bytes = 2 * result.nbytes // x.shape[axis]
        for rows in slabs(x.shape[axis], scratch_for(x) // row_bytes):
            result[slice_of(axis, rows)] = spline.slab(axis, rows)
        return result

    if x.dtype.kind == "c":
        return out.deliver(from_parts(along_each(x.real), along_each(x.imag)))
    return out.deliver(along_each(x))


@updates("output")
def spline_filter1d(
    input: ArrayLike,
    order: int = 3,
    axis: int = -1,
    output: OutputLike = np.float64,
    mode: str = "mirror",
) -> ndarray:
    """The coefficients of the spline of this order through the values along one axis."""
    order, x = checked_order("spline_filter1d", order), image("spline_filter1d", input)
    axes = [normalize_axis_index(axis, x.ndim)] if order > 1 else []
    return _filtered("spline_filter1d", x, order, axes, output, mode)


@updates("output")
def spline_filter(
    input: ArrayLike, order: int = 3, output: OutputLike = np.float64, mode: str = "mirror"
) -> ndarray:
    """The coefficients of the spline through all the values, for calls with `prefilter=False`."""
    order, x = checked_order("spline_filter", order, 2), image("spline_filter", input)
    return _filtered("spline_filter", x, order, range(x.ndim), output, mode)
