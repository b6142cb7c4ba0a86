"""cupy.random, where each distribution takes a dtype, and there is one shared RandomState."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from gpuarr import random
from gpuarr._core import ndarray


def _with_dtype(draw: Callable[..., Any]) -> Callable[..., Any]:
    """The dtype comes after the other arguments. The draw is made as usual, and then cast."""
    count = len(inspect.signature(draw).parameters)

    @functools.wraps(draw, assigned=("__name__", "__doc__"))
    def cast(*args: Any, dtype: Any = None, **kwargs: Any) -> ndarray:
        if len(args) == count + 1:
            args, dtype = args[:count], args[count]
        drawn = draw(*args, **kwargs)
        return drawn if dtype is None else drawn.astype(dtype, copy=False)

    return cast


_WITHOUT_DTYPE = [
    name
    for name, draw in inspect.getmembers(random.RandomState, inspect.isfunction)
    if name in random.__all__
    and {"size", "dtype"} & set(inspect.signature(draw).parameters) == {"size"}
]


class RandomState(random.RandomState):
    """A generator with the methods of NumPy's RandomState."""

    def __init__(self, seed: Any = None, method: Any = None) -> None:
        super().__init__(seed)


for _name in _WITHOUT_DTYPE:
    setattr(RandomState, _name, _with_dtype(getattr(random.RandomState, _name)))
    globals()[_name] = _with_dtype(getattr(random, _name))


def _bit_generator(seed: Any = None, *, size: int = -1) -> random.SeedSequence:
    """The seed for a Generator. Its numbers come from gpuarr's Philox, whatever this is called."""
    return seed if isinstance(seed, random.SeedSequence) else random.SeedSequence(seed)


XORWOW = MRG32k3a = Philox4x3210 = _bit_generator

# It and gpuarr's own shared generator have one __dict__, so that a seed for either seeds both.
_current = RandomState()
_current.__dict__ = vars(random._shared)


def get_random_state() -> RandomState:
    """The generator of the module's functions."""
    return _current


def set_random_state(rs: RandomState) -> None:
    """Have the module's functions draw from this generator."""
    global _current
    if not isinstance(rs, RandomState):
        raise TypeError(f"set_random_state takes a RandomState, not {type(rs).__name__}")
    _current, random._shared.__dict__ = rs, vars(rs)


__all__ = ["XORWOW", "MRG32k3a", "Philox4x3210", "RandomState"]
__all__ += ["get_random_state", "set_random_state", *_WITHOUT_DTYPE]
