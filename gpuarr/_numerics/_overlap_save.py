"""Convolution by FFTs. Along an axis far longer than the kernel, the signal is cut into blocks.

The blocks overlap by the kernel's length, and the outputs that wrap round are thrown away. Their
transforms are short enough to run on chip, and the kernel's own costs next to nothing.
"""

from typing import NamedTuple

from gpuarr import _core, fft
from gpuarr._array._views import expand_dims, moveaxis
from gpuarr._core import ndarray
from gpuarr._manipulation._padding import pad

# A block is at least this many kernels long, so that most of it is kept.
_KERNELS_PER_BLOCK = 6
# Fewer would not repay cutting the signal.
_FEWEST_BLOCKS = 4
# For one axis, and for several.
_SHORTEST_BLOCK, _SHORTEST_SIDE = 1024, 256


class _Blocks(NamedTuple):
    """Along one axis. Block i transforms `size` samples from `origin + i * step`."""

    size: int
    number: int
    origin: int
    kept: slice

    @property
    def step(self) -> int:
        return self.kept.stop - self.kept.start


def _blocks(length: int, taps: int, wanted: range, shortest: int) -> _Blocks:
    # One transform must be long enough that nothing wraps round into the wanted outputs.
    whole = max(wanted.stop, length + taps - 1 - wanted.start)
    size = 1 << (max(_KERNELS_PER_BLOCK * taps, shortest) - 1).bit_length()
    if whole <= _FEWEST_BLOCKS * size:
        size = fft.next_fast_len(whole, real=True)
        return _Blocks(size, 1, 0, slice(wanted.start, wanted.stop))
    count = -(-len(wanted) // (size - taps + 1))
    return _Blocks(size, count, wanted.start - taps + 1, slice(taps - 1, size))


def _cut(x: ndarray, plans: dict[int, _Blocks]) -> ndarray:
    """The planned axes number the blocks, and as many new ones at the end run through each."""
    widths, used = [(0, 0)] * x.ndim, [slice(None)] * x.ndim
    for axis, plan in plans.items():
        end = plan.origin + (plan.number - 1) * plan.step + plan.size
        widths[axis] = max(-plan.origin, 0), max(end - x.shape[axis], 0)
        used[axis] = slice(max(plan.origin, 0), end)
    padded = pad(x[tuple(used)], widths)
    shape, strides = list(padded.shape), list(padded.strides)
    for axis, plan in plans.items():
        shape.append(plan.size)
        strides.append(strides[axis])
        shape[axis], strides[axis] = plan.number, strides[axis] * plan.step
    return _core.strided(padded, shape, strides).copy()


def convolved(x: ndarray, kernel: ndarray, wanted: dict[int, range]) -> ndarray:
    """The wanted part of the full convolution along each of those axes. The other axes broadcast.

    Both arrays have one inexact dtype.
    """
    ndim, shortest = x.ndim, _SHORTEST_BLOCK if len(wanted) == 1 else _SHORTEST_SIDE
    plans = {
        axis: _blocks(x.shape[axis], kernel.shape[axis], wanted[axis], shortest)
        for axis in sorted(wanted)
    }
    sizes, axes = [plan.size for plan in plans.values()], range(ndim, ndim + len(plans))
    is_real = x.dtype.kind != "c"
    forward, inverse = (fft.rfftn, fft.irfftn) if is_real else (fft.fftn, fft.ifftn)
    if all(p.origin == 0 and p.step == len(wanted[axis]) for axis, p in plans.items()):
        whole = tuple(plans)
        spectrum = forward(x, sizes, whole) * forward(kernel, sizes, whole, "forward")
        part = (plans[axis].kept if axis in plans else slice(None) for axis in range(ndim))
        return inverse(spectrum, sizes, whole, "forward")[tuple(part)]
    lone_block = expand_dims(moveaxis(kernel, tuple(plans), range(-len(plans), 0)), tuple(plans))
    response = forward(lone_block, sizes, axes, "forward")
    sums = inverse(forward(_cut(x, plans), sizes, axes) * response, sizes, axes, "forward")

    # Each axis within the blocks goes back behind the axis that numbers them, and joins it.
    kept = sums[(..., *(plan.kept for plan in plans.values()))]
    shape = [
        n * plans[axis].step if axis in plans else n for axis, n in enumerate(kept.shape[:ndim])
    ]
    places = [axis + rank + 1 for rank, axis in enumerate(plans)]
    joined = moveaxis(kept, axes, places).reshape(shape)
    return joined[
        tuple(slice(len(wanted[axis]) if axis in wanted else None) for axis in range(ndim))
    ]
