"""Binary images in the form that a device works on: packed into bits on a GPU, and bool on cpu.

Either form takes `&` and `|`, and `a & ~b`. kernels/ndimage/bits.cuh has the layout.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._lookup import packed
from gpuarr._core import empty, ndarray
from gpuarr.ndimage._arguments import Shape
from gpuarr.ndimage._launching import (
    filtered_by_scipy,
    for_axes,
    integers,
    launch,
    on_gpu,
    table_beside,
)


class Layout(NamedTuple):
    """Of a binary image that has at least one axis and one pixel."""

    shape: Shape
    word_shape: Shape
    words: int
    fields: bytes


@functools.lru_cache(maxsize=64)
def layout_of(shape: Shape) -> Layout:
    *rows, length = shape
    word_shape = (*rows, -(-length // 32))
    words = math.prod(word_shape)
    fields = integers(words, word_shape[-1], length, len(rows)) + for_axes(rows)
    return Layout(shape, word_shape, words, fields)


def to_bits(x: ndarray, inverted: bool = False) -> ndarray:
    """Where x is not zero, or where it is."""
    if not on_gpu(x):
        return x == 0 if inverted else x != 0
    layout = layout_of(x.shape)
    bits = empty(layout.word_shape, np.uint32, device=x.device)
    arguments = (packed(x, bool), x.size, layout.fields, -inverted)
    launch("morphology.pack", layout.words, (bits,), arguments)
    return bits


def from_bits(bits: ndarray, layout: Layout, inverted: bool = False) -> ndarray:
    if not on_gpu(bits):
        return ~bits if inverted else bits
    pixels = empty(layout.shape, bool, device=bits.device)
    launch("morphology.unpack", 2 * layout.words, (pixels,), (bits, layout.fields, -inverted))
    return pixels


def runs_of(footprint: NDArray[np.bool_]) -> NDArray[np.int64]:
    """A row for each run of True along the last axis: its first's indices, and then its length."""
    changes = np.argwhere(np.diff(footprint, prepend=False, append=False))
    return np.column_stack([changes[::2], changes[1::2, -1] - changes[::2, -1]])


@functools.lru_cache(maxsize=32)
def _runs_around(structure: bytes, shape: Shape, centre: Shape) -> NDArray[np.int32]:
    return (runs_of(np.frombuffer(structure, bool).reshape(shape)) - [*centre, 0]).astype(np.int32)


class Structure:
    """The pixels around each that a structure picks, when its element `centre` lies on that one."""

    def __init__(self, structure: NDArray[np.bool_], centre: Shape, image: ndarray) -> None:
        self.structure, self.centre, self._image = structure, centre, image

    @functools.cached_property
    def _runs(self) -> ndarray:
        runs = _runs_around(self.structure.tobytes(), self.structure.shape, self.centre)
        return table_beside(self._image, runs, np.int32)

    def spread(
        self, value: bool, bits: ndarray, layout: Layout, mask: ndarray | None, border: bool
    ) -> ndarray:
        """A pixel in the mask gets the value if a neighbour has it, and otherwise the opposite."""
        if not on_gpu(bits):
            origin = [c - n // 2 for c, n in zip(self.centre, self.structure.shape, strict=True)]
            options = {"mask": mask, "border_value": int(border != value), "origin": origin}
            return (
                filtered_by_scipy("binary_erosion", bits ^ value, self.structure, **options) ^ value
            )
        out = empty(layout.word_shape, np.uint32, device=bits.device)
        neighbours = (self._runs, len(self._runs), layout.fields)
        launch(
            "morphology.dilate", layout.words, (out,), (bits, mask, *neighbours, -border, value - 1)
        )
        return out
