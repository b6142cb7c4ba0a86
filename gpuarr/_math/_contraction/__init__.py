"""Sums of products over chosen axes."""

from gpuarr._math._contraction._einsum import einsum, einsum_path
from gpuarr._math._contraction._tensors import cross, inner, kron, outer, tensordot
from gpuarr._math._contraction._vectors import matvec, vecdot, vecmat

# fmt: off
__all__ = [
    "cross", "einsum", "einsum_path", "inner", "kron", "matvec", "outer", "tensordot", "vecdot",
    "vecmat",
]
# fmt: on
