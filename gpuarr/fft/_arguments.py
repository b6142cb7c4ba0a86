"""NumPy's and SciPy's rules for lengths, axes and norms. Pure: it sees only shapes."""

import functools
import math
import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from gpuarr._array._parameters import listed
from gpuarr._runtime._numpy_version import SINCE_NUMPY_2_6
from gpuarr.fft._plans import Axes, Kind, Shape, halved

# The power of the length by which a forward transform divides. Its inverse divides by the rest.
_NORMS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}

# Each family's kind, whether its exponent is positive, and whether norms count it as an inverse.
_FAMILIES: dict[str, tuple[Kind, bool, bool]] = {
    "fft": ("complex", False, False),
    "ifft": ("complex", True, True),
    "rfft": ("from real", False, False),
    "irfft": ("to real", True, True),
    "hfft": ("to real", True, False),
    "ihfft": ("from real", False, True),
}


class Transform(NamedTuple):
    """Along distinct axes, of which a real kind halves the last. `shape` has its lengths."""

    kind: Kind
    inverse: bool
    shape: Shape
    axes: Axes
    scale: float


def norm_factor(function: str, norm: str | None, points: int, undoes: bool) -> float:
    """What multiplies a plain sum over so many points, in a transform or in its inverse."""
    if norm not in _NORMS:
        raise ValueError(f'{function}: norm is "backward", "ortho" or "forward", not {norm!r}')
    return points ** -(1 - _NORMS[norm] if undoes else _NORMS[norm])


def check_hints(function: str, workers: int | None, plan: None = None) -> None:
    """SciPy's `workers` is a limit on threads, which changes no result."""
    if workers is not None and operator.index(workers) == 0:
        raise ValueError(f"{function}: workers must not be zero")
    if plan is not None:
        raise NotImplementedError(f"{function} takes no plan: gpuarr makes and caches its own")


def scipy_axes(function: str, ndim: int, s: Any, axes: Any) -> tuple[Shape | None, Axes]:
    """The lengths and the distinct axes. SciPy takes a number for either, and `s` alone."""
    try:
        s, axes = (
            None if given is None else tuple(map(operator.index, np.atleast_1d(listed(given))))
            for given in (s, axes)
        )
    except TypeError:
        raise ValueError(f"{function}: s and axes must hold integers") from None
    if axes is None:
        axes = range(ndim) if s is None else range(-len(s), 0)
    if s is not None and len(s) != len(axes):
        raise ValueError(f"{function}: s has {len(s)} entries, but axes has {len(axes)}")
    return s, normalize_axis_tuple(axes, ndim, "axes")


def _runs(steps: list[tuple[int, int]]) -> list[dict[int, int]]:
    """Cuts the pairs of axis and length wherever an axis comes again."""
    runs: list[dict[int, int]] = []
    for axis, length in steps:
        if not runs or axis in runs[-1]:
            runs.append({})
        runs[-1][axis] = length
    return runs


@functools.lru_cache(maxsize=1024)
def transforms(
    function: str, shape: Shape, lengths: tuple[int | None, ...], axes: Axes, norm: str | None
) -> tuple[Transform, ...]:
    """What a call does to an array of that shape: one transform, unless an axis is repeated."""
    kind, inverse, undoes = _FAMILIES[function.rstrip("2n")]
    norm_factor(function, norm, 1, undoes)
    if len(lengths) != len(axes):
        raise ValueError(f"{function}: s has {len(lengths)} entries, but axes has {len(axes)}")
    if not axes and (kind == "to real" or (kind == "from real" and not SINCE_NUMPY_2_6)):
        raise IndexError(f"{function} needs at least one axis")
    steps: list[tuple[int, int]] = []
    for given, n in zip(axes, lengths, strict=True):
        axis = normalize_axis_index(given, len(shape))
        if n is None:
            unfolds = kind == "to real" and len(steps) == len(axes) - 1
            n = 2 * (shape[axis] - 1) if unfolds else shape[axis]
        elif n == -1 and function[-1] in "2n":
            n = shape[axis]
        if n < 1:
            raise ValueError(
                f"{function}: a transform needs at least 1 point, not {n} (axis {axis} of shape "
                f"{shape})"
            )
        steps.append((axis, n))

    # NumPy starts from the last axis, unless it must end there. The order shows in repeated axes.
    direction = 1 if kind == "to real" else -1
    runs, found = _runs(steps[::direction]), []
    for run in runs:
        shape = tuple(run.get(axis, length) for axis, length in enumerate(shape))
        run_kind = kind if run is runs[-1 if kind == "to real" else 0] else "complex"
        scale = norm_factor(function, norm, math.prod(run.values()), undoes)
        found.append(Transform(run_kind, inverse, shape, tuple(run)[::direction], scale))
        if run_kind == "from real":
            shape = halved(shape, steps[-1][0])
    return tuple(found)
