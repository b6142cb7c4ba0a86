"""Hands Python functions to the C core, as hooks or as members of its types."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

from gpuarr import _core

Function = TypeVar("Function", bound=Callable[..., Any])


def namespace() -> ModuleType:
    """The package itself, for the protocols that hand it to other libraries or search it."""
    return sys.modules["gpuarr"]


def hook(function: Function) -> Function:
    """Let the core call the function by its name."""
    _core.hooks[function.__name__] = function
    return function


def method(name: str, owner: type = _core.ndarray) -> Callable[[Function], Function]:
    """Make the function a method too, with its first argument as the receiver."""

    def attach(function: Function) -> Function:
        setattr(owner, name, _core.as_method(function))
        return function

    return attach


def attribute(
    name: str,
    getter: Callable[[Any], Any],
    setter: Callable[[Any, Any], None] | None = None,
    owner: type = _core.ndarray,
) -> None:
    setattr(owner, name, property(getter, setter))
