"""What the iterations share. Each download waits for the device, so they ask for few."""

import math
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._array._joining import stack
from gpuarr._core import ndarray, where
from gpuarr._math._elementwise import complex_parts
from gpuarr._math._ufuncs import conjugate


def working_dtype(*dtypes: Any) -> np.dtype[Any]:
    """The float or complex dtype in which an iteration over these runs."""
    known = [dtype for dtype in dtypes if dtype is not None]
    return np.result_type(np.float32, *(dtype if dtype.kind in "fc" else float for dtype in known))


def inner(x: ndarray, y: ndarray) -> ndarray:
    return _core.matmul(conjugate(x) if x.dtype.kind == "c" else x, y)


def real_inner(x: ndarray, y: ndarray) -> ndarray:
    """The real part of the inner product."""
    product = inner(x, y)
    return complex_parts(product)[0] if product.dtype.kind == "c" else product


def length(x: ndarray) -> float:
    return math.sqrt(float(real_inner(x, x)))


def magnitude(x: ndarray) -> float:
    """A power of two near the largest element, or 1 if that is 0 or not finite. Waits."""
    largest = float(abs(x).max(initial=0))
    return 2.0 ** (math.frexp(largest)[1] - 1) if 0 < largest < math.inf else 1.0


def download(*scalars: ndarray) -> list[Any]:
    """In one wait."""
    return stack(scalars).tolist()


def coefficients(basis: ndarray, x: ndarray) -> ndarray:
    """The inner products of the rows of the basis with x."""
    return (basis @ x.conj()).conj()


def unit(x: ndarray, norm: ndarray) -> ndarray:
    """x / norm, or x where that is zero."""
    return x / where(norm > 0, norm, 1)


def rotation(a: Any, b: float) -> tuple[float, Any, Any]:
    """(c, s, r) with c a + s b = r and c b - conj(s) a = 0, for a real b."""
    if b == 0:
        return 1.0, 0.0, a
    size, phase = math.hypot(abs(a), b), a / abs(a) if a else 1.0
    return abs(a) / size, phase * b / size, phase * size
