"""Work on a large image goes in slabs, so that its scratch memory stays within twice the input."""

from collections.abc import Sequence

from gpuarr._core import ndarray

# Below this many bytes, more launches would cost more than the memory that they save is worth.
_LEAST_SCRATCH = 1 << 23


def scratch_for(*inputs: ndarray) -> int:
    """The bytes that a call may hold besides these inputs and its result."""
    return max(2 * sum(x.nbytes for x in inputs), _LEAST_SCRATCH)


def slab_axis(shape: Sequence[int], axes: Sequence[int]) -> int:
    """The first of the axes that is not far shorter than the others. Its slabs are the densest."""
    longest = max(shape[axis] for axis in axes)
    return next(axis for axis in axes if 4 * shape[axis] >= longest)


def slabs(length: int, thickest: int) -> list[range]:
    """As few as will cover an axis, of about one thickness."""
    count = -(-length // max(thickest, 1))
    return [range(k * length // count, (k + 1) * length // count) for k in range(count)]


def slice_of(axis: int, rows: range) -> tuple[slice, ...]:
    return (*(slice(None),) * axis, slice(rows.start, rows.stop))
