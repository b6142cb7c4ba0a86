"""Keeps other threads' writes out of a function that reads an array and then writes it.

csrc/lazy/claims.h says how.
"""

import functools
from collections.abc import Callable
from typing import Any, cast

from gpuarr import _core
from gpuarr._runtime._registry import Function


def updates(parameter: str) -> Callable[[Function], Function]:
    """The function holds a claim on the array that is passed for this parameter, if one is."""

    def decorate(function: Function) -> Function:
        code = function.__code__
        positional = code.co_varnames[: code.co_argcount]
        position = positional.index(parameter) if parameter in positional else len(positional)

        @functools.wraps(function)
        def claiming(*args: Any, **kwargs: Any) -> Any:
            target = args[position] if position < len(args) else kwargs.get(parameter)
            if isinstance(target, tuple) and target:
                target = target[0]
            return _core.update(target, function, *args, **kwargs)

        return cast(Function, claiming)

    return decorate
