"""Subclasses of cupy.ndarray. Importing it lets ndarray have them.

The core takes an instance of one as it takes any array, and makes only plain ones. So a subclass
gets its own operators and methods, which view their results as that class.
"""

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any

from gpuarr import _core
from gpuarr._array import _views
from gpuarr._core import ndarray
from gpuarr._runtime._registry import hook, method

__all__: list[str] = []

_BINARY = "add sub mul truediv floordiv mod pow and or xor lshift rshift"
_SPECIAL = "lt le eq ne gt ge neg pos abs invert getitem copy deepcopy"
_METHODS = """
    astype clip conj conjugate copy diagonal flatten ravel reshape round squeeze swapaxes transpose
"""
_KEEP_CLASS = [
    *(f"__{side}{name}__" for name in _BINARY.split() for side in ("", "r")),
    *(f"__{name}__" for name in _SPECIAL.split()),
    *_METHODS.split(),
]
_NEVER_CALLED = ("__array_ufunc__", "__array_function__", "__array_wrap__")


def _viewed_as(kind: Any, x: ndarray, model: ndarray | None) -> ndarray:
    view = _core.view_as(x, kind)
    if finalize := getattr(view, "__array_finalize__", None):
        finalize(model)
    return view


def _keeping_class(inherited: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(inherited)
    def keeps_class(x: ndarray, *args: Any, **kwargs: Any) -> Any:
        result = inherited(x, *args, **kwargs)
        return _viewed_as(type(x), result, x) if type(result) is ndarray else result

    return keeps_class


@method("view")
def _view(x: ndarray, dtype: Any = None, type: Any = None) -> ndarray:
    """The same bytes as another dtype, or as another class of array."""
    if type is None and inspect.isclass(dtype) and issubclass(dtype, ndarray):
        dtype, type = None, dtype
    kind, view = type or x.__class__, _views._view(x, dtype)
    return view if kind is ndarray else _viewed_as(kind, view, x)


@hook
def construct_subclass(kind: type, plain: ndarray) -> ndarray:
    return _viewed_as(kind, plain, None)


def _reduce(x: ndarray) -> tuple[Any, ...]:
    return operator.methodcaller("view", type(x)), (x.view(ndarray),), getattr(x, "__dict__", None)


def _init_subclass(kind: type) -> None:
    for name in _NEVER_CALLED:
        if getattr(kind, name, None) is not getattr(ndarray, name, None):
            raise TypeError(
                f"{kind.__name__} defines {name}, which gpuarr's operators would not call. Let "
                "the class hold an array instead of being one"
            )
    members: dict[str, Any] = {
        "__reduce__": _reduce,
        **{name: _keeping_class(getattr(ndarray, name)) for name in _KEEP_CLASS},
        "T": property(_keeping_class(ndarray.transpose)),
    }
    for name, member in members.items():
        if getattr(kind, name) is getattr(ndarray, name):
            setattr(kind, name, member)


ndarray.__init_subclass__ = classmethod(_init_subclass)  # type: ignore[assignment]
