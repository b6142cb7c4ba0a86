"""Connected components. kernels/ndimage/label.cu says how a GPU finds them."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr._array._creation import counting, zeros
from gpuarr._core import empty, ndarray
from gpuarr._math._ufuncs import bitwise_count
from gpuarr._runtime._claims import updates
from gpuarr._runtime._typing import ArrayLike
from gpuarr.ndimage._arguments import OutputLike, checked_output, names_dtype, on_host, real_image
from gpuarr.ndimage._bits import Layout, layout_of, to_bits
from gpuarr.ndimage._launching import by_scipy, filtered_by_scipy, launch, on_gpu, table_beside
from gpuarr.ndimage._structures import connections

__all__ = ["label"]


def _label_dtype(size: int) -> np.dtype[Any]:
    return np.dtype(np.int32 if size < 2**31 - 2 else np.int64)


def is_symmetric(structure: NDArray[np.bool_]) -> bool:
    elements = structure.tobytes()
    return elements == elements[::-1]


@functools.lru_cache(maxsize=16)
def _earlier_rows(structure: bytes, ndim: int) -> NDArray[np.int32]:
    """The offsets of the neighbours that lie in earlier rows."""
    chosen = np.frombuffer(structure, bool)
    offsets = np.argwhere(chosen.reshape((3,) * ndim)).astype(np.int32) - 1
    return offsets[: np.count_nonzero(chosen[: chosen.size // 2 - 1])]


class _Runs:
    """The runs of set pixels in a GPU's packed image, each with the first run of its component."""

    def __init__(self, bits: ndarray, layout: Layout, structure: NDArray[np.bool_]) -> None:
        self._layout, self._device = layout, bits.device
        self._dtype = _label_dtype(math.prod(layout.shape))
        starts = bits
        if structure.flat[structure.size // 2 - 1]:
            starts = empty(bits.shape, bits.dtype, device=self._device)
            launch("label.find_starts", layout.words, (starts,), (bits, layout.fields))
        totals = bitwise_count(starts.reshape(-1)).cumsum(dtype=self._dtype)
        self._arrays = (bits, starts, totals)
        earlier_rows = _earlier_rows(structure.tobytes(), structure.ndim)
        neighbours = table_beside(bits, earlier_rows, np.int32)

        # The kernels read run 0 even if there is none.
        self.count = totals[-1:].item()
        parents = counting(max(self.count, 1), self._device).astype(self._dtype)
        self._launch("join_rows", layout.words, parents, neighbours, len(neighbours), layout.fields)
        self._roots = empty(parents.size, self._dtype, device=self._device)
        launch(self._kernel("find_roots"), parents.size, (self._roots, parents), (parents.size,))

    def _kernel(self, name: str) -> str:
        return f"label.{name}_i{8 * self._dtype.itemsize}"

    def _launch(self, name: str, threads: int, out: ndarray, *arguments: Any) -> None:
        launch(self._kernel(name), threads, (out,), (*self._arrays, *arguments))

    def labelled(self) -> tuple[ndarray, int]:
        layout, roots = self._layout, self._roots
        is_root = roots == counting(roots.size, self._device)
        numbers = is_root.cumsum(dtype=self._dtype)
        labels = empty(layout.shape, self._dtype, device=self._device)
        self._launch("paint", 4 * layout.words, labels, roots, numbers, layout.fields)
        return labels, numbers[-1:].item() if self.count else 0

    def reached_from(self, seeds: ndarray) -> ndarray:
        words = self._layout.words
        marks = zeros(self._roots.size, np.uint8, device=self._device)
        self._launch("mark_seeded", words, marks, self._roots, seeds, words)
        reached = empty(seeds.shape, seeds.dtype, device=self._device)
        self._launch("keep_marked", words, reached, self._roots, marks, words)
        return reached


def seeded_components(
    bits: ndarray, layout: Layout, structure: NDArray[np.bool_], seeds: ndarray
) -> ndarray:
    """The components of a packed image that hold one of the seeds. `structure` is as for label."""
    if on_gpu(bits):
        return _Runs(bits, layout, structure).reached_from(seeds)
    return filtered_by_scipy("binary_propagation", seeds & bits, structure, bits)


@updates("output")
def label(input: ArrayLike, structure: ArrayLike | None = None, output: OutputLike = None) -> Any:
    """Number the connected regions of non-zero elements from 1, in the order of their first ones.

    `structure` has 3 elements along each axis, and says which neighbours connect: by default those
    that share a face. Gives the labels and their count, or only the count if `output` is an array.
    """
    x = real_image("label", input)
    structure = connections(x.ndim, 1) if structure is None else on_host(structure, bool)
    if structure.ndim != x.ndim:
        raise RuntimeError(f"label: structure has {structure.ndim} dimensions, and input {x.ndim}")
    if structure.shape != (3,) * x.ndim:
        raise ValueError(f"label: structure's lengths must all be 3, not {structure.shape}")
    if isinstance(output, ndarray) and output.shape != x.shape:
        raise ValueError(f"label: output has shape {output.shape}, and input {x.shape}")
    if output is None or names_dtype(output):
        output = _label_dtype(x.size) if output is None else np.dtype(output)
    out = checked_output("label", output, x)

    if x.size == 0 or x.ndim == 0:
        labels = x != 0
        count = labels.sum().item()
    elif not is_symmetric(structure):
        raise AssertionError("label: the structure must be symmetric about its centre")
    elif on_gpu(x):
        labels, count = _Runs(to_bits(x), layout_of(x.shape), structure).labelled()
    else:
        labels = empty(x.shape, _label_dtype(x.size), device=x.device)
        count = by_scipy("label", {"output": labels}, to_bits(x), structure)
    if count > _largest_label(out.dtype):
        raise RuntimeError(f"label: an output of {out.dtype} cannot tell {count} labels apart")
    labels = out.deliver(labels)
    return (labels, count) if out.array is None else count


def _largest_label(dtype: np.dtype[Any]) -> int:
    if dtype.kind in "fc":
        return 2 ** (np.finfo(dtype).nmant + 1)
    return 1 if dtype.kind == "b" else np.iinfo(dtype).max
