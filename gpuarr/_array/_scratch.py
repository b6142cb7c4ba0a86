"""Work on a large array goes in slabs, so that its scratch memory stays within twice the input."""

from gpuarr._core import ndarray

# Below this many bytes, more launches would cost more than the memory that they save is worth.
_LEAST_SCRATCH = 1 << 25


def scratch_for(*inputs: ndarray) -> int:
    """The bytes that a call may hold besides these inputs and its result."""
    return max(2 * sum([x.nbytes for x in inputs]), _LEAST_SCRATCH)


def slabs(length: int, thickest: int) -> list[range]:
    """As few as will cover an axis, of about one thickness."""
    count = -(-length // max(thickest, 1))
    return [range(k * length // count, (k + 1) * length // count) for k in range(count)]
