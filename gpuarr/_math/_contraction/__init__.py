"""Sums of products over chosen axes."""

from gpuarr._math._contraction._tensors import cross, inner, kron, outer, tensordot
from gpuarr._math._contraction._vectors import matvec, vecdot, vecmat

__all__ = ["cross", "inner", "kron", "matvec", "outer", "tensordot", "vecdot", "vecmat"]
