"""Values chosen by a list of conditions."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr._array._creation import zeros_like
from gpuarr._array._dtypes import result_type
from gpuarr._array._transfer import asarray, operands
from gpuarr._array._views import ndim
from gpuarr._core import as_array, ndarray, where
from gpuarr._math._elementwise import weak_operands
from gpuarr._runtime._typing import ArrayLike

__all__ = ["piecewise", "select"]


def _items(sequence: Any) -> list[Any]:
    if isinstance(sequence, ndarray):
        return [sequence[i, ...] for i in range(len(sequence))]
    return list(sequence)


def select(condlist: Any, choicelist: Any, default: Any = 0) -> ndarray:
    """At each place, the choice of the first condition that holds, or else the default."""
    count = len(condlist)
    if count != len(choicelist) or count == 0:
        raise ValueError(
            f"select needs one choice for each of at least one condition, but has {count} "
            f"conditions and {len(choicelist)} choices"
        )
    given = weak_operands("select", *_items(condlist), *_items(choicelist), default)
    conditions, choices = given[:count], given[count:]
    for place, condition in enumerate(conditions):
        if not isinstance(condition, ndarray) or condition.dtype != bool:
            raise TypeError(f"select: condition {place} is not an array of bools")
    if any(choice is None for choice in choices):
        raise TypeError("select: a choice or the default is None, which is not a number")
    dtype, device = result_type(*choices), conditions[0].device
    *choices, result = (
        asarray(choice, device=device).astype(dtype, copy=False) for choice in choices
    )
    for condition, choice in zip(reversed(conditions), reversed(choices), strict=True):
        result = where(condition, choice, result)
    return result


def piecewise(x: ArrayLike, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> ndarray:
    """Each function, or constant, where its condition holds; one more serves everywhere else.

    A function is called on a vector of just its own elements. The last condition wins.
    """
    x = as_array(x, "piecewise")
    listed = isinstance(condlist, list | tuple) or ndim(condlist) > 0
    given = _items(condlist) if listed and not _is_one_mask(condlist, x) else [condlist]
    conditions = [mask.astype(bool, copy=False) for mask in operands("piecewise", x, *given)[1:]]
    if len(funclist) == len(conditions) + 1:
        conditions.append(~sum(conditions, zeros_like(x, bool)))
    if len(funclist) != len(conditions):
        raise ValueError(
            f"piecewise: {len(conditions)} conditions need as many functions, or one more, "
            f"not {len(funclist)}"
        )
    result = zeros_like(x)
    for condition, piece in zip(conditions, _items(funclist), strict=True):
        if not callable(piece):
            result[condition] = piece
        elif (chosen := x[condition]).size:
            result[condition] = piece(chosen, *args, **kw)
    return result


def _is_one_mask(condlist: Any, x: ndarray) -> bool:
    """Whether it is a vector's one condition, and not a list of conditions."""
    if isinstance(condlist, ndarray | np.ndarray):
        return x.ndim > 0 and condlist.ndim == 1
    return x.ndim > 0 and ndim(condlist[0]) == 0
