"""What help() and a notebook show of ufuncs and arrays."""

import inspect
from collections.abc import Callable
from typing import Any

from gpuarr._core import ndarray, ufunc
from gpuarr._runtime._registry import method


class _OfEachUfunc:
    """A property that leaves the class its own value."""

    def __init__(self, getter: Callable[[ufunc], Any], of_class: Any) -> None:
        self._getter, self._of_class = getter, of_class

    def __get__(self, function: ufunc | None, owner: type | None = None) -> Any:
        return self._of_class if function is None else self._getter(function)


def _signature(function: ufunc) -> inspect.Signature:
    parameter = inspect.Parameter
    inputs = ["x"] if function.nin == 1 else [f"x{k + 1}" for k in range(function.nin)]
    outputs = [] if function.nout == 1 else ["out1", "out2"]
    options = {"where": True, "casting": "same_kind", "order": "K", "dtype": None, "subok": True}
    out_kind = parameter.KEYWORD_ONLY if outputs else parameter.POSITIONAL_OR_KEYWORD
    return inspect.Signature(
        [
            *(parameter(name, parameter.POSITIONAL_ONLY) for name in inputs),
            *(parameter(name, parameter.POSITIONAL_ONLY, default=None) for name in outputs),
            parameter("out", out_kind, default=None),
            *(
                parameter(name, parameter.KEYWORD_ONLY, default=default)
                for name, default in {**options, "signature": None}.items()
            ),
        ]
    )


def _docstring(function: ufunc) -> str:
    name = function.__name__
    original = f"numpy.{name}" if function._numpy else f"scipy.special.{name}"
    # NumPy's has the signature, then a summary. python -OO leaves none.
    summary = (getattr(function._numpy, "__doc__", None) or "").split("\n\n")[1:2]
    return "\n\n".join(
        [
            f"{name}{_signature(function)}",
            *summary,
            f"This is {original} on the device. Without `out`, the result is pending, and\n"
            "fuses with the elementwise calls and the reduction that follow.",
        ]
    )


for _name, _descriptor in {
    "__doc__": _OfEachUfunc(_docstring, ufunc.__doc__),
    "__signature__": _OfEachUfunc(_signature, None),
}.items():
    setattr(ufunc, _name, _descriptor)


@method("_repr_html_")
def _html(x: ndarray) -> str:
    # Its imports would slow `import gpuarr`.
    from gpuarr._tools._display import dense_html

    return dense_html(x)


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext gpuarr` calls. Adds %gpu_timeit and %as_cupy."""
    from gpuarr._tools._magics import CompatibilityMagics, TimingMagics

    shell.register_magics(TimingMagics, CompatibilityMagics)
