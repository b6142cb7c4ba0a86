"""Overrides a setting for the current thread or task."""

import functools
import inspect
from typing import Any, cast

from gpuarr import _core
from gpuarr._runtime._registry import Function

# The order of ga_setting in csrc/base/settings.h.
DEVICE, ALLOW_SCALAR, TRANSFERS, FUSION, TF32, STREAM, KERNELS = range(7)


class Scope(_core.Scope):
    """A context manager and decorator."""

    def __call__(self, function: Function) -> Function:
        def plain(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            with self:
                return await function(*args, **kwargs)

        wrapper = coroutine if inspect.iscoroutinefunction(function) else plain
        return cast(Function, functools.wraps(function)(wrapper))
