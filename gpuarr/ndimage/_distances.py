"""Distance transforms: how far each non-zero element is from the nearest zero."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuarr._array._creation import zeros
from gpuarr._array._joining import stack
from gpuarr._core import empty, ndarray, where
from gpuarr._math._ufuncs import sqrt
from gpuarr._runtime._typing import ArrayLike
from gpuarr.ndimage._arguments import Output, checked_output, image, on_host, per_axis
from gpuarr.ndimage._launching import by_scipy, on_gpu
from gpuarr.ndimage._nearest import (
    UNREACHED,
    axis_indices,
    by_chamfer,
    by_comparison,
    least_costs,
    nearest_zeros,
)
from gpuarr.ndimage._structures import connections

__all__ = ["distance_transform_bf", "distance_transform_cdt", "distance_transform_edt"]

# Up to here, more launches would cost more than the memory that they save is worth.
_FEW_ELEMENTS = 1 << 20
_STEPWISE = {
    "chessboard": "chessboard",
    **dict.fromkeys(["taxicab", "cityblock", "manhattan"], "taxicab"),
}


class _Results:
    """Which of the distances and the indices a call wants, and where it wants them."""

    def __init__(
        self,
        function: str,
        x: ndarray,
        dtype: Any,
        wanted: tuple[Any, Any],
        given: tuple[Any, Any],
        error: type[Exception] = RuntimeError,
    ) -> None:
        if not any(wanted):
            raise RuntimeError(f"{function}: return_distances or return_indices must be true")
        self._device = x.device
        self._forms = ((x.shape, np.dtype(dtype)), ((x.ndim, *x.shape), np.dtype(np.int32)))
        self._outputs: list[Output | None] = []
        for name, wants, array, (shape, own) in zip(
            ("distances", "indices"), wanted, given, self._forms, strict=True
        ):
            if array is not None and not wants:
                raise RuntimeError(f"{function}: {name} is given, so return_{name} must be true")
            if isinstance(array, ndarray) and (array.shape, array.dtype) != (shape, own):
                raise error(
                    f"{function}: {name} must be {own} of shape {shape}, not {array.dtype} of "
                    f"shape {array.shape}"
                )
            out = checked_output(function, own if array is None else array, x, shape)
            self._outputs.append(out if wants else None)

    def deliver(self, distances: ndarray | None, indices: Sequence[ndarray]) -> Any:
        """Gives the results that have no array of the caller's: none, one, or a tuple of two."""
        stacked = stack([index.astype(np.int32) for index in indices]) if indices else None
        fresh = []
        for out, result, form in zip(self._outputs, (distances, stacked), self._forms, strict=True):
            if out is not None:
                delivered = out.deliver(
                    empty(*form, device=self._device) if result is None else result
                )
                fresh += [delivered] * (out.array is None)
        return tuple(fresh) if len(fresh) > 1 else next(iter(fresh), None)


def _mask(function: str, input: Any) -> ndarray:
    return image(function, input).astype(bool, copy=False)


def _spacings(function: str, sampling: Any, ndim: int) -> list[float]:
    given = per_axis(function, "sampling", 1 if sampling is None else sampling, ndim)
    return [abs(float(spacing)) for spacing in given]


def _stand_in(x: ndarray) -> list[int]:
    """Where there is no zero at all, SciPy takes one to lie just before the first element."""
    return [-1] + [0] * (x.ndim - 1)


def _is_reached(costs: ndarray) -> ndarray:
    return costs != (np.inf if costs.dtype.kind == "f" else UNREACHED)


def _roots(costs: ndarray, indices: Sequence[ndarray], spacings: list[float]) -> ndarray:
    gaps = [(i - at) * s for i, at, s in zip(indices, _stand_in(costs), spacings, strict=True)]
    return sqrt(where(_is_reached(costs), costs, sum(gap * gap for gap in gaps)))


def _whole_euclidean(x: ndarray, spacings: list[float]) -> ndarray:
    """The result's own memory holds two arrays of int32 squares until their roots replace them."""
    out = empty(x.shape, np.float64, device=x.device)
    lower, upper = out.reshape(-1).view(np.int32).reshape(2, *x.shape)
    squares = least_costs(x, "euclidean", spacings, (upper, lower))
    axis = next((k for k, length in enumerate(x.shape) if length > 1), 0)
    indices, length, start = axis_indices(x), x.shape[axis], 0
    # The roots of half the remaining squares fit before those squares. The last few overlap theirs,
    # so that the assignment takes them through a buffer.
    while left := length - start:
        end = length if left <= max(length // 8, 1) else start + left // 2
        slab = (*[slice(None)] * axis, slice(start, end))
        own = [i[start:end] if k == axis else i for k, i in enumerate(indices)]
        out[slab] = _roots(squares[slab], own, spacings)
        start = end
    return out


def _euclidean(
    x: ndarray, spacings: list[float], wants_indices: bool
) -> tuple[ndarray, list[ndarray]]:
    if not on_gpu(x):
        out = {"distances": empty(x.shape, np.float64, device=x.device)}
        if wants_indices:
            # Where there is no zero, SciPy leaves some of these unwritten.
            out["indices"] = zeros((x.ndim, *x.shape), np.int32, device=x.device)
        by_scipy("distance_transform_edt", out, x, spacings, return_indices=wants_indices)
        return out["distances"], list(out.get("indices", []))
    is_whole = set(spacings) == {1} and sum(length * length for length in x.shape) < UNREACHED
    metric = "euclidean" if is_whole else "scaled"
    if wants_indices:
        # SciPy's ties go to the least index on the last axis.
        costs, indices = nearest_zeros(x.T, metric, spacings[::-1])
        costs, pairs = costs.T.copy(), zip(indices[::-1], _stand_in(x), strict=True)
        indices = [where(_is_reached(costs), i.T, at) for i, at in pairs]
        return _roots(costs, axis_indices(x), spacings), indices
    if is_whole and x.size > _FEW_ELEMENTS:
        return _whole_euclidean(x, spacings), []
    costs = least_costs(x, metric, spacings)
    if is_whole:
        return _roots(costs, axis_indices(x), spacings), []
    costs[...] = _roots(costs, axis_indices(x), spacings)
    return costs, []


def _stepwise(x: ndarray, metric: str) -> ndarray:
    """Gives -1 where there is no zero."""
    if not on_gpu(x):
        steps = empty(x.shape, np.int32, device=x.device)
        by_scipy("distance_transform_cdt", {"distances": steps}, x, metric)
        return steps
    steps = least_costs(x, metric, [1.0] * x.ndim)
    steps[...] = where(steps == UNREACHED, -1, steps)
    return steps


def distance_transform_edt(
    input: ArrayLike,
    sampling: ArrayLike | None = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: ndarray | None = None,
    indices: ndarray | None = None,
) -> Any:
    """The exact Euclidean distance to the nearest zero, in float64, and that zero's indices.

    `sampling` is the spacing of the elements along each axis. Results are stored in `distances`
    and `indices` if those are given, and are otherwise returned.
    """
    function = "distance_transform_edt"
    x = _mask(function, input)
    x = x if x.ndim else x[None]
    results = _Results(
        function, x, np.float64, (return_distances, return_indices), (distances, indices)
    )
    spacings = _spacings(function, sampling, x.ndim)
    return results.deliver(*_euclidean(x, spacings, return_indices) if x.size else (None, []))


def distance_transform_cdt(
    input: ArrayLike,
    metric: str | ArrayLike = "chessboard",
    return_distances: bool = True,
    return_indices: bool = False,
    distances: ndarray | None = None,
    indices: ndarray | None = None,
) -> Any:
    """The steps to the nearest zero, in int32, and that zero's indices. See distance_transform_edt.

    `metric` is "chessboard", "taxicab", or the steps allowed, as a structure of 3 along each axis.
    """
    function = "distance_transform_cdt"
    x = _mask(function, input)
    wanted = (return_distances, return_indices)
    results = _Results(function, x, np.int32, wanted, (distances, indices), ValueError)
    if not isinstance(metric, str):
        structure = on_host(metric, bool)
    elif metric in _STEPWISE:
        structure = connections(x.ndim, x.ndim if metric == "chessboard" else 1)
    else:
        raise ValueError(
            f"{function}: metric is one of {list(_STEPWISE)} or an array, not {metric!r}"
        )
    if structure.shape != (3,) * x.ndim:
        raise ValueError(
            f"{function}: metric must have shape {(3,) * x.ndim}, not {structure.shape}"
        )
    if x.size == 0 or x.ndim == 0:
        return results.deliver(where(x, -1, 0), [])
    if isinstance(metric, str) and not return_indices:
        return results.deliver(_stepwise(x, _STEPWISE[metric]), [])
    steps, nearest = by_chamfer(x, structure, return_indices)
    return results.deliver(where(steps == UNREACHED, -1, steps), nearest)


def distance_transform_bf(
    input: ArrayLike,
    metric: str = "euclidean",
    sampling: ArrayLike | None = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: ndarray | None = None,
    indices: ndarray | None = None,
) -> Any:
    """As distance_transform_edt, or in uint32 for the metrics "chessboard" and "taxicab".

    Only the indices are found by brute force, which breaks ties as SciPy does.
    """
    function = "distance_transform_bf"
    x, name = _mask(function, input), metric.lower()
    if name != "euclidean" and name not in _STEPWISE:
        raise RuntimeError(
            f"{function}: metric is one of {['euclidean', *_STEPWISE]}, not {metric!r}"
        )
    name = _STEPWISE.get(name, name)
    dtype = np.float64 if name == "euclidean" else np.uint32
    results = _Results(function, x, dtype, (return_distances, return_indices), (distances, indices))
    spacings = _spacings(function, sampling, x.ndim)
    found = where(x, sys.float_info.max**0.5 if name == "euclidean" else -1, 0)
    if x.size == 0 or x.ndim == 0:
        return results.deliver(found, [])
    if return_distances and name == "euclidean":
        found = where(x.all(), found, _euclidean(x, spacings, False)[0])
    elif return_distances:
        found = _stepwise(x, name)
    return results.deliver(found, by_comparison(x, name, spacings) if return_indices else [])
