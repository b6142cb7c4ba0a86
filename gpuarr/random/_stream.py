"""A generator's state: a key, and how far along that key's stream it has drawn."""

import copy
import functools
import math
import pickle
import threading
from typing import Any

import numpy as np
from numpy.random import SeedSequence

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._math._elementwise import as_scalar

_FORMAT = 1
# A draw starts at a multiple of this, so that the elements of a GPU thread share Philox blocks.
_ALIGNMENT = 16
_LENGTH = 2**63


@functools.lru_cache
def _numbering(shape: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
    """The count of elements, and how far a step along each axis takes their number."""
    if math.prod(shape) >= _LENGTH // 8:
        raise ValueError(f"a draw of shape {shape} is too big")
    return math.prod(shape), tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class Stream:
    def __init__(self, seed: Any) -> None:
        if isinstance(seed, ndarray):
            seed = seed.tolist()
        if isinstance(seed, np.random.BitGenerator | np.random.Generator | np.random.RandomState):
            raise TypeError(
                f"gpuarr cannot continue the stream of NumPy's {type(seed).__name__}: "
                "pass an integer seed or a SeedSequence"
            )
        # Before 2.5, NumPy follows nested lists until its stack overflows.
        if isinstance(seed, list | tuple) and any(isinstance(s, list | tuple) for s in seed):
            raise TypeError("a seed is an integer or a flat sequence of them, not a nested one")
        self._seeds = seed if isinstance(seed, SeedSequence) else SeedSequence(seed)
        self._key = int(self._seeds.generate_state(1, np.uint64)[0])
        self._position = 0
        self._lock = threading.Lock()

    def _reserve(self, count: int) -> int:
        with self._lock:
            start = self._position
            if start + count >= _LENGTH:
                raise OverflowError(f"the stream has no room for {count} more draws: seed anew")
            self._position += -(-count // _ALIGNMENT) * _ALIGNMENT
        return start

    def draw(self, sampler: str, dtype: Any, shape: tuple[int, ...], *parameters: Any) -> ndarray:
        """A pending draw by a sampler of kernels/scalar/random*.h, on its parameters' device."""
        device = None
        for value in reversed(parameters):
            device = value if type(value) is ndarray else device
        count, steps = _numbering(shape)
        positions = _core.positions(shape, self._reserve(count), steps, device)
        drawn = _core.apply("random_" + sampler, dtype, self._key, positions, *parameters)
        return drawn if shape else as_scalar(drawn)

    def draw_integers(self, word: Any, shape: tuple[int, ...], largest: Any) -> ndarray:
        """From 0 to `largest`, as uint32 or uint64."""
        is_short = type(largest) is int and largest < 2**32 - 1 and word == np.uint64
        return self.draw("short_integer" if is_short else "integer", word, shape, largest)

    def draw_some(self, sampler: str, count: int, indices: ndarray, parameter: float) -> ndarray:
        """Those elements of a float64 draw of `count`. The stream moves past all of them."""
        positions = indices + self._reserve(count)
        return _core.apply("random_" + sampler, np.float64, self._key, positions, parameter)

    def spawn(self, count: int) -> list[SeedSequence]:
        with self._lock:
            return self._seeds.spawn(count)

    def state(self) -> dict[str, Any]:
        with self._lock:
            return {
                "format": _FORMAT,
                "key": self._key,
                "position": self._position,
                "seeds": copy.deepcopy(self._seeds.state),
            }

    @classmethod
    def from_state(cls, state: Any) -> "Stream":
        if not isinstance(state, dict) or "format" not in state:
            raise TypeError("the state must be a dict from gpuarr.random's get_state()")
        if state["format"] > _FORMAT:
            raise pickle.UnpicklingError(
                f"this generator has format {state['format']}: upgrade gpuarr to open it"
            )
        stream = cls(SeedSequence(**state["seeds"]))
        stream._key, stream._position = state["key"], state["position"]
        return stream
