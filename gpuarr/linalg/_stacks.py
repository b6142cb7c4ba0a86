"""Checks and elementwise steps on stacks of matrices, which the functions of linalg share."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from gpuarr import _core
from gpuarr._core import as_array, evaluate, ndarray, where
from gpuarr._math._elementwise import clip, complex_parts
from gpuarr._math._ufuncs import isnan, ldexp, maximum

MATRIX_AXES = (-2, -1)
# A balanced matrix can be scaled up so far in double precision, and still be squared.
HEADROOM = 2.0**450


def matrices(function: str, a: Any) -> ndarray:
    x = as_array(a, function)
    if x.ndim < 2:
        raise LinAlgError(f"{function} needs a matrix or a stack of them, not shape {x.shape}")
    return x


def square_matrices(function: str, a: Any) -> ndarray:
    x = matrices(function, a)
    if x.shape[-2] != x.shape[-1]:
        raise LinAlgError(f"{function}: the last 2 dimensions must be square, not shape {x.shape}")
    return x


def working_dtype(function: str, *arrays: ndarray) -> np.dtype[Any]:
    """The dtype of the result, in which integers count as float64."""
    codes = {x.dtype.char if x.dtype.kind in "fc" else "d" for x in arrays}
    if "e" in codes:
        raise TypeError(f"{function}: float16 is unsupported in linalg. Convert it to float32")
    return np.result_type(*codes)


def real_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(dtype.char.lower())


def in_double(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.promote_types(dtype, np.float64)


def widened(x: ndarray) -> ndarray:
    return x.astype(in_double(x.dtype), copy=False)


def c_ordered(x: ndarray, dtype: Any = None) -> ndarray:
    return x.astype(dtype or x.dtype, "C", copy=False)


def adjoint(x: ndarray) -> ndarray:
    return x.mT.conj()


def squared_sizes(x: ndarray) -> ndarray:
    if x.dtype.kind != "c":
        return x * x
    real, imag = complex_parts(x)
    return real * real + imag * imag


def diagonal_numbers(x: ndarray) -> ndarray:
    """Pending, in the shape of x: 0 on the main diagonals, positive above and negative below."""
    return _core.positions(x.shape, 0, (0,) * (x.ndim - 2) + (-1, 1), x.device)


def main_diagonal(x: ndarray) -> ndarray:
    *steps, down, across = x.strides
    return _core.strided(x, (*x.shape[:-2], min(x.shape[-2:])), (*steps, down + across))


def triangle(x: ndarray, upper: bool) -> ndarray:
    """Pending, with zeros on the other side of the diagonal."""
    return where(diagonal_numbers(x) >= 0 if upper else diagonal_numbers(x) <= 0, x, 0)


def identities(stack: tuple[int, ...], rows: int, columns: int, dtype: Any, device: Any) -> ndarray:
    steps = (0,) * len(stack) + (-1, 1)
    return (_core.positions((*stack, rows, columns), 0, steps, device) == 0).astype(dtype, "C")


def any_set(flags: ndarray) -> bool:
    """Waits for the answer."""
    return bool(flags if flags.size == 1 else flags.any())


def failure(function: str, problem: str, failed: ndarray) -> LinAlgError:
    """The error for the first matrix whose flag is set."""
    if failed.ndim:
        place = np.unravel_index(int((failed != 0).argmax()), failed.shape)
        problem += f" (at index {', '.join(map(str, place))} of a stack of shape {failed.shape})"
    return LinAlgError(f"{function}: {problem}")


def require_none(function: str, problem: str, failed: ndarray) -> None:
    if any_set(failed):
        raise failure(function, problem, failed)


def holds_nan(x: ndarray, keepdims: bool = False) -> ndarray:
    return isnan(x).any(MATRIX_AXES, keepdims=keepdims)


def poisoned(a: ndarray, x: ndarray) -> ndarray:
    """x, with only NaNs for each matrix of `a` that has one."""
    return where(holds_nan(a, keepdims=True), np.nan, x)


def largest_part(x: ndarray) -> ndarray:
    """For each matrix, with its axes kept. It is finite only if the whole matrix is."""
    sizes = maximum(*map(abs, complex_parts(x))) if x.dtype.kind == "c" else abs(x)
    return sizes.max(MATRIX_AXES, keepdims=True, initial=0)


def balancing_scale(largest: ndarray, slack: int = 0) -> ndarray:
    """A power of two that brings `largest` close to 1, or at least down to 2**slack.

    LAPACK's drivers scale so against overflow and underflow; not all of cuSOLVER's do.
    """
    limit = np.finfo(largest.dtype).maxexp - 2
    exponent = _core.apply("exponent", largest.dtype, largest)
    if slack:
        exponent = exponent - clip(exponent, 0, slack)
    scale = ldexp(largest.dtype.type(1), -clip(exponent, -limit, limit))
    evaluate(scale)
    return scale


def as_columns(function: str, a: ndarray, b: ndarray) -> ndarray:
    """The right-hand sides `b` as matrices. Only a 1-D `b` is a vector."""
    columns = b[:, None] if b.ndim == 1 else b
    if b.ndim == 0 or columns.shape[-2] != a.shape[-2]:
        raise ValueError(
            f"{function}: shapes {a.shape} and {b.shape} do not match. b must be one vector of "
            f"length {a.shape[-2]}, or matrices with as many rows; for a stack of vectors, "
            "pass b[..., None]"
        )
    if columns.ndim > 2 and a.shape[:-2] != columns.shape[:-2]:
        try:
            np.broadcast_shapes(a.shape[:-2], columns.shape[:-2])
        except ValueError:
            raise ValueError(
                f"{function}: the stacks of shapes {a.shape} and {b.shape} do not broadcast"
            ) from None
    return columns


def shaped_as(b: ndarray, solutions: ndarray) -> ndarray:
    """Undoes as_columns."""
    return c_ordered(solutions[..., 0] if b.ndim == 1 else solutions)
