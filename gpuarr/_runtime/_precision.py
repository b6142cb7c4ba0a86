"""Trades the accuracy of matrix products for speed, on request."""

from gpuarr._runtime._scope import TF32, Scope
from gpuarr._runtime._settings import _switch

__all__ = ["tf32"]


def tf32(enabled: bool = True) -> Scope:
    """Let float32 and complex64 products use TF32, in a `with` block or a decorated function.

    The GPU may then round each factor to 11 significant bits; it still adds in float32.
    Other dtypes, the solvers and factorisations of gpuarr.linalg, and the cpu device ignore it.
    """
    return Scope(TF32, _switch("tf32()", enabled))
