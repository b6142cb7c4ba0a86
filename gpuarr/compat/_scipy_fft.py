"""cupyx.scipy.fft's transforms, whose fifth argument is SciPy's `overwrite_x` and not `out`."""

import contextlib
from collections.abc import Callable
from typing import Any

from gpuarr import fft as _ours
from gpuarr._array._views import ndim
from gpuarr._core import ndarray
from gpuarr.fft import __ua_domain__, __ua_function__
from gpuarr.fft._arguments import scipy_axes

# fmt: off
__all__ = [
    "__ua_domain__", "__ua_function__", "fft", "fft2", "fftn", "get_fft_plan", "hfft", "ifft",
    "ifft2", "ifftn", "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftn",
]
# fmt: on


def get_fft_plan(
    a: Any, shape: Any = None, axes: Any = None, value_type: str = "C2C"
) -> contextlib.nullcontext[None]:
    """A token for `plan=` or a `with` block. gpuarr makes and caches the real plans itself."""
    return contextlib.nullcontext()


def _delivered(result: ndarray, x: Any, overwrite_x: bool) -> ndarray:
    """Where it can, CuPy transforms in place, and programs then read `x` and drop the result."""
    fits = isinstance(x, ndarray) and (x.shape, x.dtype) == (result.shape, result.dtype)
    if not (overwrite_x and fits and x.flags.forc and x.flags.writeable):
        return result
    x[...] = result
    return x


def _along_one_axis(ours: Any) -> Callable[..., Any]:
    def transform(
        x: Any,
        n: int | None = None,
        axis: int = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: Any = None,
    ) -> Any:
        return _delivered(ours(x, n, axis, norm, workers=workers), x, overwrite_x)

    return named_after(ours, transform)


def _along_axes(ours: Any, default_axes: Any = None) -> Callable[..., Any]:
    def transform(
        x: Any,
        s: Any = None,
        axes: Any = default_axes,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: Any = None,
    ) -> Any:
        s, axes = scipy_axes(ours.__name__, ndim(x), s, axes)
        return _delivered(ours(x, s, axes, norm, workers=workers), x, overwrite_x)

    return named_after(ours, transform)


def named_after(ours: Any, transform: Callable[..., Any]) -> Callable[..., Any]:
    transform.__name__ = transform.__qualname__ = ours.__name__
    transform.__doc__ = ours.__doc__
    return transform


fft, ifft, rfft, irfft, hfft, ihfft = map(
    _along_one_axis, (_ours.fft, _ours.ifft, _ours.rfft, _ours.irfft, _ours.hfft, _ours.ihfft)
)
fftn, ifftn, rfftn, irfftn = map(_along_axes, (_ours.fftn, _ours.ifftn, _ours.rfftn, _ours.irfftn))
fft2, ifft2, rfft2, irfft2 = (
    _along_axes(ours, (-2, -1)) for ours in (_ours.fft2, _ours.ifft2, _ours.rfft2, _ours.irfft2)
)
