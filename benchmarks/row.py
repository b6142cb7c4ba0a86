"""One line of the table. Each module named rows_*.py has a list ROWS."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr import _core

Body = Callable[..., Any]


@dataclass
class Row:
    name: str
    # gpuarr's time over the fastest peer's should be at most this.
    target: float
    # Host inputs, given how many times shorter than on a GPU the side of a matrix is.
    inputs: Callable[[int], Sequence[Any]]
    # body(xp, *inputs) gives an array or a tuple. xp is the library, with erf and gammaln added.
    body: Body
    # Other spellings, by "numpy", "cupy", "torch" or "jax". None leaves that peer out.
    # "numexpr" takes part only where it has one.
    spellings: dict[str, Body | None] = field(default_factory=dict)
    # setup(xp, *inputs) turns the host inputs into the body's. By default each is uploaded.
    setup: Body | None = None
    # Whether jax.jit and torch.compile take part.
    jit: bool = True
    torch_compile: bool = False
    # Whether moving its inputs and outputs once, within the device, is a floor worth showing.
    streams: bool = False
    # The largest |result - NumPy's| / |NumPy's|, in the 2-norm.
    tolerance: float = 1e-5
    # check(results, *inputs) gives the error, where equality with NumPy is the wrong test.
    check: Callable[..., float] | None = None
    # gpuarr should take at most this many, once its kernels are compiled.
    most_launches: int | None = None

    def body_for(self, library: str) -> Body | None:
        return self.spellings.get(library, self.body)


@functools.lru_cache(maxsize=8)
def _uniform(size: int, seed: int) -> NDArray[np.float32]:
    return np.random.default_rng(seed).random(size, np.float32) + np.float32(0.5)


def uniform(*shape: int, seed: int = 0) -> NDArray[np.float32]:
    """Between 0.5 and 1.5. Rows share these arrays, so they must not change them."""
    return _uniform(int(np.prod(shape)), seed).reshape(shape)


def vectors(count: int) -> Callable[[int], list[NDArray[np.float32]]]:
    """Inputs of 2**26 elements each."""
    return lambda shrink: [uniform(2**26 // shrink**2, seed=seed) for seed in range(count)]


def as_new(xp: Any, indices: Any) -> Any:
    """gpuarr remembers that indices are in range until their next write. This counts as one."""
    if xp.library == "gpuarr":
        _core.note_write(indices)
    return indices
