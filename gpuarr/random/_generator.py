"""NumPy's Generator."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr._core import ndarray
from gpuarr._runtime._typing import ArrayLike, DTypeLike, ShapeLike
from gpuarr.random import _integers, _sampling
from gpuarr.random._derived import AllDistributions
from gpuarr.random._scalars import number_without_size


class Generator(AllDistributions):
    """Draws on the device. `seed` is None, integers or a NumPy SeedSequence.

    A draw is a pending array on the device of its array parameters, or else on the current one.
    Threads may share a generator.
    """

    # Stored pickles name the class by this public path.
    __module__ = "gpuarr.random"

    def spawn(self, n_children: int) -> list[Generator]:
        """New generators with independent streams."""
        return [type(self)(seeds) for seeds in self._stream.spawn(n_children)]

    @number_without_size
    def uniform(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> ndarray:
        """Uniform in [low, high)."""
        return self._uniform(low, high, size, np.dtype(np.float64), ordered=True)

    @number_without_size
    def normal(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: ShapeLike | None = None
    ) -> ndarray:
        """Normal, with mean `loc` and standard deviation `scale`."""
        return self._normal(loc, scale, size)

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = np.int64,
        endpoint: bool = False,
    ) -> ndarray:
        """Integers from `low` up to `high`, or from 0 up to `low`, each equally likely."""
        return _integers.integers(self._stream, low, high, size, dtype, endpoint)

    def choice(
        self,
        a: ArrayLike,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> ndarray:
        """Items along an axis of `a`, or of arange(a). `shuffle=False` allows any order."""
        return _sampling.choice(self._stream, a, size, replace, p, axis)

    def permutation(self, x: ArrayLike, axis: int = 0) -> ndarray:
        """A copy of x, or arange(x), in a random order along the axis."""
        return _sampling.permutation(self._stream, x, axis)

    def permuted(
        self, x: ArrayLike, *, axis: int | None = None, out: ndarray | None = None
    ) -> ndarray:
        """A copy of x in which each vector along the axis has a random order of its own."""
        return _sampling.permuted(self._stream, x, axis, out)

    def shuffle(self, x: ndarray | list[Any], axis: int = 0) -> None:
        """Put x in a random order along the axis, in place."""
        _sampling.shuffle(self._stream, x, axis)


def default_rng(seed: Any = None) -> Generator:
    """A Generator for the seed, or for fresh entropy. A Generator is returned as it is."""
    if isinstance(seed, Generator):
        return seed
    if not isinstance(seed, AllDistributions):
        return Generator(seed)
    generator = Generator(0)
    generator._stream = seed._stream
    return generator
