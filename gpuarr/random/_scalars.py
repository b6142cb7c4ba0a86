"""What a draw of one value stands for: in NumPy, most that have no `size` are Python's numbers."""

import functools
from typing import Any, cast

from gpuarr._core import ndarray
from gpuarr._runtime._registry import Function


def single(drawn: ndarray, size: Any, as_number: bool) -> ndarray:
    """Marks a new 0-d draw as an array if size is (), and else as Python's or NumPy's scalar."""
    drawn._stands_for_scalar = size is None
    drawn._stands_for_number = size is None and as_number
    return drawn


def number_without_size(method: Function) -> Function:
    """Makes the method's draw stand for a Python number when it has no size and no axis."""
    names = method.__code__.co_varnames[: method.__code__.co_argcount]

    @functools.wraps(method)
    def draw(*args: Any, **kwargs: Any) -> Any:
        drawn = method(*args, **kwargs)
        if drawn.ndim:
            return drawn
        given = dict(zip(names, args, strict=False), **kwargs)
        return drawn if drawn is given.get("out") else single(drawn, given.get("size"), True)

    return cast("Function", draw)
