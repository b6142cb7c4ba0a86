"""Products of two whole arrays."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from gpuarr._array._joining import stack
from gpuarr._array._parameters import listed
from gpuarr._array._transfer import operands
from gpuarr._array._views import moveaxis
from gpuarr._core import matmul, ndarray
from gpuarr._math._contraction._plans import stack_part
from gpuarr._math._elementwise import as_scalar
from gpuarr._math._ufuncs import multiply
from gpuarr._runtime._typing import ArrayLike


def _merged(x: ndarray, *groups: list[int]) -> ndarray:
    """One axis for each group of axes: a view where the strides allow."""
    order = [axis for group in groups for axis in group]
    return x.transpose(order).reshape([math.prod(x.shape[i] for i in group) for group in groups])


def _stack_of_matrices(x: ndarray, free: list[int], summed: list[int]) -> ndarray:
    """Leading free axes index a stack, where one matrix would be a copy."""
    layout = tuple(range(x.ndim)), x.shape, x.strides
    stacked = stack_part(layout, tuple(axis for axis in free if x.shape[axis] != 1))
    rows = [axis for axis in free if axis not in stacked]
    return _merged(x, list(stacked), rows, summed) if stacked else _merged(x, rows, summed)


def _contracted(function: str, x: ndarray, y: ndarray, x_axes: Any, y_axes: Any) -> ndarray:
    x_axes = normalize_axis_tuple(listed(x_axes), x.ndim)
    y_axes = normalize_axis_tuple(listed(y_axes), y.ndim)
    if [x.shape[i] for i in x_axes] != [y.shape[i] for i in y_axes]:
        raise ValueError(
            f"{function}: shapes {x.shape} and {y.shape} do not match along axes {x_axes} and "
            f"{y_axes}"
        )
    rows = [axis for axis in range(x.ndim) if axis not in x_axes]
    columns = [axis for axis in range(y.ndim) if axis not in y_axes]
    # The summed axes take the larger operand's order, so that at worst the smaller is copied.
    pairs = sorted(
        zip(x_axes, y_axes, strict=True),
        key=lambda pair: -abs(x.strides[pair[0]] if x.size >= y.size else y.strides[pair[1]]),
    )
    x_summed, y_summed = [i for i, _ in pairs], [j for _, j in pairs]
    if not rows and not columns:
        return matmul(_merged(x, x_summed), _merged(y, y_summed))
    if not pairs:
        product = multiply(_merged(x, rows, []), _merged(y, [], columns), order="C")
    elif rows:
        product = matmul(_stack_of_matrices(x, rows, x_summed), _merged(y, y_summed, columns))
    else:
        product = matmul(_merged(x, [], x_summed), _stack_of_matrices(y, columns, y_summed).mT)
    return product.reshape([*(x.shape[i] for i in rows), *(y.shape[i] for i in columns)])


def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> ndarray:
    """Sum products over the last `axes` axes of a and the first of b, or over two lists of axes."""
    x, y = operands("tensordot", a, b)
    if not np.iterable(axes):
        count = operator.index(axes)
        axes = range(-count, 0), range(count)
    x_axes, y_axes = axes
    result = _contracted("tensordot", x, y, x_axes, y_axes)
    result._stands_for_scalar = False
    return result


def inner(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """Sum products over the last axis of each array."""
    x, y = operands("inner", a, b)
    if x.ndim == 0 or y.ndim == 0:
        return x * y
    if x.ndim == y.ndim == 1 and x.shape == y.shape:
        return matmul(x, y)
    return as_scalar(_contracted("inner", x, y, -1, -1))


def outer(a: ArrayLike, b: ArrayLike, out: ndarray | None = None) -> ndarray:
    """The matrix of products of each element of a with each of b."""
    x, y = operands("outer", a, b)
    return multiply(x.reshape(-1, 1), y if y.ndim == 1 else y.reshape(-1), out)


def kron(a: ArrayLike, b: ArrayLike) -> ndarray:
    """The Kronecker product: a block for each element of a, which is b times that element."""
    x, y = operands("kron", a, b)
    if x.ndim == 0 or y.ndim == 0:
        return x * y
    ndim = max(x.ndim, y.ndim)
    blocks, block = ((1,) * (ndim - array.ndim) + array.shape for array in (x, y))
    product = multiply(
        x.reshape([n for length in blocks for n in (length, 1)]),
        y.reshape([n for length in block for n in (1, length)]),
        order="C",
    )
    return product.reshape(list(map(operator.mul, blocks, block)))


def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> ndarray:
    """The cross products of broadcast stacks of vectors with three components."""
    x, y = operands("cross", a, b)
    if axis is not None:
        axisa = axisb = axisc = axis
    u = moveaxis(x, normalize_axis_index(axisa, x.ndim, "axisa"), -1)
    v = moveaxis(y, normalize_axis_index(axisb, y.ndim, "axisb"), -1)
    if u.shape[-1] != 3 or v.shape[-1] != 3:
        raise ValueError(
            f"cross needs vectors of 3 components, but those in shapes {x.shape} and {y.shape} "
            f"have {u.shape[-1]} and {v.shape[-1]}"
        )
    place = normalize_axis_index(axisc, max(u.ndim, v.ndim), "axisc")
    components = [
        u[..., i] * v[..., j] - u[..., j] * v[..., i] for i, j in ((1, 2), (2, 0), (0, 1))
    ]
    return moveaxis(stack(components, axis=-1), -1, place)
