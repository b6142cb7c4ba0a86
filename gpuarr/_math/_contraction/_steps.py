"""Contracts labelled arrays: as a matrix product, or else as one fused product and sum."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._transfer import deliver
from gpuarr._core import matmul, ndarray
from gpuarr._math._contraction._plans import Arrangement, SumFirst, arrange, plan_pair, plan_product
from gpuarr._math._contraction._subscripts import Labels
from gpuarr._math._elementwise import as_scalar

# An array, and a label for each of its axes.
Term = tuple[ndarray, Labels]


def view(term: Term, wanted: Labels) -> ndarray:
    """A view with an axis for each wanted label, of length 1 where the term has none."""
    x, labels = term
    shape, strides, _ = arrange((labels, x.shape, x.strides), wanted)
    return _core.strided(x, shape, strides)


def _summed_product(terms: Sequence[Term], kept: Labels, dtype: np.dtype[Any]) -> Term:
    views, summed, labels = plan_product(
        tuple([(labels, x.shape, x.strides) for x, labels in terms]), kept
    )
    wide = np.dtype(np.float32) if dtype.char == "e" else dtype
    result: Any = None
    for (x, _), aligned in zip(terms, views, strict=True):
        if aligned:
            x = _core.strided(x, aligned.shape, aligned.strides)
        if not x.dtype == dtype == wide:
            x = x.astype(dtype, copy=False).astype(wide, copy=False)
        result = x if result is None else result * x
    if summed:
        result = result.sum(summed, wide)
    return result if wide is dtype else result.astype(dtype), labels


def _matrices(x: ndarray, how: Arrangement | None) -> ndarray:
    return _core.strided(x, how.shape, how.strides).reshape(how.merged) if how else x


def contract(terms: Sequence[Term], kept: Labels, dtype: np.dtype[Any]) -> Term:
    """Multiplies the terms and sums over all labels but `kept`, whose order is only a wish."""
    if len(terms) != 2:
        return _summed_product(terms, kept, dtype)
    (a, a_labels), (b, b_labels) = terms
    plan = plan_pair((a_labels, a.shape, a.strides), (b_labels, b.shape, b.strides), kept)
    if plan is None:
        return _summed_product(terms, kept, dtype)
    if isinstance(plan, SumFirst):
        terms = list(terms)
        terms[plan.operand] = _summed_product([terms[plan.operand]], plan.kept, dtype)
        return contract(terms, kept, dtype)
    if plan.swapped:
        a, b = b, a
    a, b = _matrices(a, plan.left), _matrices(b, plan.right)
    product = matmul(a, b, dtype=dtype, casting="unsafe")
    return product if product.shape == plan.shape else product.reshape(plan.shape), plan.labels


@functools.lru_cache(maxsize=256)
def working_dtype(
    function: str, dtypes: tuple[np.dtype[Any], ...], wanted: Any, casting: Any
) -> np.dtype[Any]:
    """The dtype that is wanted, or else the operands' common one. Each must cast to it."""
    dtype = np.result_type(*dtypes) if wanted is None else np.dtype(wanted)
    for position, given in enumerate(dtypes):
        if not np.can_cast(given, dtype, casting):
            raise TypeError(
                f"{function}: cannot cast operand {position + 1} from {given} to {dtype} under "
                f"the rule {casting!r}"
            )
    return dtype


def finish(
    function: str,
    result: Term,
    labels: Labels,
    arrays: Sequence[ndarray],
    out: Any,
    order: Any,
    casting: Any,
) -> ndarray:
    """The result with its axes as `labels` lists them, in `out` or laid out as `order` asks."""
    x = result[0] if result[1] == labels else view(result, labels)
    if order in ("A", "a"):
        order = "F" if all(array.flags.f_contiguous for array in arrays) else "C"
    if order not in ("K", None):
        x = x.astype(x.dtype, order, copy=False)
    return as_scalar(x) if out is None else deliver(function, x, out, casting)
