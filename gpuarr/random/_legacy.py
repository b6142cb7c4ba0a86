"""NumPy's older spellings, on the same stream. As in CuPy, the common ones take a dtype."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuarr._core import ndarray
from gpuarr._runtime._typing import ArrayLike, DTypeLike, ShapeLike
from gpuarr.random import _integers, _sampling
from gpuarr.random._derived import AllDistributions
from gpuarr.random._parameters import float_dtype
from gpuarr.random._scalars import number_without_size
from gpuarr.random._stream import Stream


class RandomState(AllDistributions):
    """A generator with the methods of NumPy's RandomState."""

    # Stored pickles name the class by this public path.
    __module__ = "gpuarr.random"

    def seed(self, seed: Any = None) -> None:
        """Start the stream of this seed, or of fresh entropy."""
        self._stream = Stream(seed)

    def get_state(self) -> dict[str, Any]:
        """What set_state needs to return to this point."""
        return self._stream.state()

    def set_state(self, state: dict[str, Any]) -> None:
        """Return to the point of a get_state()."""
        self._stream = Stream.from_state(state)

    def random_sample(
        self, size: ShapeLike | None = None, dtype: DTypeLike | None = np.float64
    ) -> ndarray:
        """Uniform in [0, 1)."""
        return self.random(size, dtype)

    def rand(self, *shape: int, dtype: DTypeLike | None = np.float64) -> ndarray:
        """Uniform in [0, 1)."""
        return self.random(shape or None, dtype)

    def randn(self, *shape: int, dtype: DTypeLike | None = np.float64) -> ndarray:
        """Normal, with mean 0 and standard deviation 1."""
        return self.standard_normal(shape or None, dtype)

    def randint(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = int,
    ) -> ndarray:
        """Integers in [low, high), or in [0, low), each equally likely."""
        return _integers.integers(self._stream, low, high, size, dtype, endpoint=False)

    @number_without_size
    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = np.float64,
    ) -> ndarray:
        """Uniform between `low` and `high`, in either order."""
        return self._uniform(low, high, size, float_dtype("uniform", dtype), ordered=False)

    @number_without_size
    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: ShapeLike | None = None,
        dtype: DTypeLike | None = np.float64,
    ) -> ndarray:
        """Normal, with mean `loc` and standard deviation `scale`."""
        return self._normal(loc, scale, size, dtype)

    def choice(
        self,
        a: ArrayLike,
        size: ShapeLike | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
    ) -> ndarray:
        """Items of the vector `a`, or of arange(a)."""
        if np.ndim(a) > 1:
            raise ValueError(f"a must be 1-dimensional, and it has shape {np.shape(a)}")
        return _sampling.choice(self._stream, a, size, replace, p, 0)

    def permutation(self, x: ArrayLike) -> ndarray:
        """A copy of x, or arange(x), in a random order along the first axis."""
        return _sampling.permutation(self._stream, x, 0)

    def shuffle(self, x: ndarray | list[Any]) -> None:
        """Put x in a random order along the first axis, in place."""
        _sampling.shuffle(self._stream, x, 0)
