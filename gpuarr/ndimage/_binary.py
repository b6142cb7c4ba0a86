"""Binary morphology. A whole call works on packed images, and unpacks only its result."""

import operator
from typing import Any

import numpy as np

from gpuarr._array._creation import zeros_like
from gpuarr._array._transfer import operands
from gpuarr._core import ndarray
from gpuarr._runtime._claims import updates
from gpuarr._runtime._typing import ArrayLike, Axes
from gpuarr.ndimage._arguments import (
    Output,
    OutputLike,
    checked_axes,
    checked_origins,
    checked_output,
    mirrored_origin,
    names_dtype,
    on_host,
    real_image,
    window_shape,
)
from gpuarr.ndimage._bits import Structure, from_bits, layout_of, to_bits
from gpuarr.ndimage._components import is_symmetric, seeded_components
from gpuarr.ndimage._structures import connections

__all__ = [
    "binary_closing",
    "binary_dilation",
    "binary_erosion",
    "binary_fill_holes",
    "binary_hit_or_miss",
    "binary_opening",
    "binary_propagation",
]

# The value that each spreads to its neighbours.
_DILATE, _ERODE = True, False
# Steps between two tests of whether the image still changes, each of which waits for the device.
_STEPS_PER_TEST = 16


class _Morphology:
    """One call's checked arguments, and the steps on packed images of its shape."""

    def __init__(
        self, function: str, input: Any, mask: Any, output: Any, border_value: Any, axes: Any
    ) -> None:
        self.function, x = function, real_image(function, input)
        self.axes, self.shape = checked_axes(function, axes, x.ndim), x.shape
        self.border = bool(operator.index(border_value))
        if mask is not None:
            mask = operands(function, x, mask)[1]
            if mask.shape != x.shape:
                raise RuntimeError(f"{function}: mask has shape {mask.shape}, and input {x.shape}")
        # SciPy gives bool unless it is given an array.
        self.out = Output(np.dtype(bool))
        if output is not None and not names_dtype(output):
            self.out = checked_output(function, output, x)
            if self.out.dtype.kind == "c":
                raise TypeError(f"{function} does not take a complex output")
        # The kernels need an axis and a pixel.
        self.input = self._stand_in(x)
        self.layout = layout_of(self.input.shape)
        self.mask = None if mask is None else to_bits(self._stand_in(mask))

    def _stand_in(self, x: ndarray) -> ndarray:
        if x.size == 0:
            return zeros_like(x, shape=(1,) * x.ndim)
        return x if x.ndim else x[None]

    def neighbours(self, structure: Any, origin: Any, mirrored: bool = False) -> Structure:
        own = connections(len(self.axes), 1) if structure is None else on_host(structure, bool)
        shape = window_shape(self.function, "structure", own.shape, self.axes, len(self.shape))
        origins = checked_origins(self.function, origin, self.axes, shape)
        if mirrored:
            own, origins = (
                own[(slice(None, None, -1),) * own.ndim + (...,)],
                list(map(mirrored_origin, origins, shape)),
            )
        centre = tuple(length // 2 + o for length, o in zip(shape, origins, strict=True))
        return Structure(own.reshape(shape or 1), centre or (0,), self.input)

    def spread(
        self, value: bool, bits: ndarray, structure: Any, origin: Any, iterations: Any
    ) -> ndarray:
        """Dilates or erodes so many times, or for under 1 until nothing changes."""
        iterations = operator.index(iterations)
        near = self.neighbours(structure, origin, mirrored=value)

        def step(bits: ndarray) -> ndarray:
            return near.spread(value, bits, self.layout, self.mask, self.border)

        if iterations < 1 and (joining := _as_connections(near)) is not None:
            return self._flooded(value, bits, step(bits), joining)
        done = 0
        while iterations < 1 or done < iterations:
            earlier, bits, done = bits, step(bits), done + 1
            if done % _STEPS_PER_TEST == 0 and not (bits != earlier).any():
                break
        return bits

    def _flooded(self, value: bool, bits: ndarray, once: ndarray, joining: Any) -> ndarray:
        """The value fills each component of the mask that it has reached after one step."""
        mask = to_bits(zeros_like(self.input), inverted=True) if self.mask is None else self.mask
        reached = seeded_components(mask, self.layout, joining, once if value else mask & ~once)
        return bits | reached if value else bits & ~reached

    def result(self, bits: ndarray, inverted: bool = False) -> ndarray:
        pixels = from_bits(bits, self.layout, inverted)
        if pixels.shape != self.shape:
            pixels = pixels.reshape(()) if not self.shape else zeros_like(pixels, shape=self.shape)
        return self.out.deliver(pixels)

    def run(
        self, values: tuple[bool, ...], structure: Any, origin: Any, iterations: Any
    ) -> ndarray:
        bits = to_bits(self.input)
        structure = structure if structure is None else on_host(structure, bool)
        for value in values:
            bits = self.spread(value, bits, structure, origin, iterations)
        return self.result(bits)


def _as_connections(near: Structure) -> Any:
    """The structure as `label` takes it, if it is such a one and holds its centre. Else None."""
    structure, centre = near.structure, near.centre
    if any(place not in ((1, 0), (3, 1)) for place in zip(structure.shape, centre, strict=True)):
        return None
    if not (structure[centre] and is_symmetric(structure)):
        return None
    full = np.zeros((3,) * structure.ndim, bool)
    full[tuple(slice(1 - c, 2 + c) for c in centre)] = structure
    return full


@updates("output")
def binary_erosion(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    iterations: int = 1,
    mask: ArrayLike | None = None,
    output: OutputLike = None,
    border_value: int = 0,
    origin: ArrayLike = 0,
    brute_force: bool = False,
    *,
    axes: Axes | None = None,
) -> ndarray:
    """True where the structure, by default a cross, fits within the non-zero elements.

    Only elements in `mask` change. With `iterations` under 1, it repeats until none does.
    `brute_force` picks among SciPy's methods, which all give this result.
    """
    call = _Morphology("binary_erosion", input, mask, output, border_value, axes)
    return call.run((_ERODE,), structure, origin, iterations)


@updates("output")
def binary_dilation(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    iterations: int = 1,
    mask: ArrayLike | None = None,
    output: OutputLike = None,
    border_value: int = 0,
    origin: ArrayLike = 0,
    brute_force: bool = False,
    *,
    axes: Axes | None = None,
) -> ndarray:
    """The union of the structure's copies at each non-zero element. See binary_erosion."""
    call = _Morphology("binary_dilation", input, mask, output, border_value, axes)
    return call.run((_DILATE,), structure, origin, iterations)


@updates("output")
def binary_opening(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    iterations: int = 1,
    output: OutputLike = None,
    origin: ArrayLike = 0,
    mask: ArrayLike | None = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Axes | None = None,
) -> ndarray:
    """Erosions and then as many dilations, which removes what is thinner than the structure."""
    call = _Morphology("binary_opening", input, mask, output, border_value, axes)
    return call.run((_ERODE, _DILATE), structure, origin, iterations)


@updates("output")
def binary_closing(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    iterations: int = 1,
    output: OutputLike = None,
    origin: ArrayLike = 0,
    mask: ArrayLike | None = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Axes | None = None,
) -> ndarray:
    """Dilations and then as many erosions, which fills gaps that are thinner than the structure."""
    call = _Morphology("binary_closing", input, mask, output, border_value, axes)
    return call.run((_DILATE, _ERODE), structure, origin, iterations)


@updates("output")
def binary_propagation(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    output: OutputLike = None,
    border_value: int = 0,
    origin: ArrayLike = 0,
    *,
    axes: Axes | None = None,
) -> ndarray:
    """Dilate within the mask until nothing changes."""
    call = _Morphology("binary_propagation", input, mask, output, border_value, axes)
    return call.run((_DILATE,), structure, origin, 0)


@updates("output")
def binary_fill_holes(
    input: ArrayLike,
    structure: ArrayLike | None = None,
    output: OutputLike = None,
    origin: ArrayLike = 0,
    *,
    axes: Axes | None = None,
) -> Any:
    """Also true at the zeros that no path of zeros joins to the border.

    As in SciPy, it gives None if `output` is an array.
    """
    call = _Morphology("binary_fill_holes", input, None, output, 1, axes)
    call.mask = to_bits(call.input, inverted=True)
    outside = call.spread(_DILATE, zeros_like(call.mask), structure, origin, 0)
    filled = call.result(outside, inverted=True)
    return filled if call.out.array is None else None


@updates("output")
def binary_hit_or_miss(
    input: ArrayLike,
    structure1: ArrayLike | None = None,
    structure2: ArrayLike | None = None,
    output: OutputLike = None,
    origin1: ArrayLike = 0,
    origin2: ArrayLike | None = None,
    *,
    axes: Axes | None = None,
) -> Any:
    """True where `structure1` covers only non-zero elements, and `structure2` only zeros.

    `structure2` defaults to the complement of `structure1`. As in SciPy, it gives None if `output`
    is an array.
    """
    call = _Morphology("binary_hit_or_miss", input, None, output, 0, axes)
    hit = connections(len(call.axes), 1) if structure1 is None else on_host(structure1, bool)
    miss = call.neighbours(
        ~hit if structure2 is None else structure2, origin1 if origin2 is None else origin2
    )
    bits = to_bits(call.input)
    fits = call.spread(_ERODE, bits, hit, origin1, 1)
    found = call.result(fits & ~miss.spread(_DILATE, bits, call.layout, None, False))
    return found if call.out.array is None else None
