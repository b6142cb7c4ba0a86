"""cupyx.scipy.fftpack's complex transforms, and the plans that programs take from it."""

from collections.abc import Callable
from typing import Any

from gpuarr.compat import _scipy_fft
from gpuarr.compat._scipy_fft import get_fft_plan

__all__ = ["fft", "fft2", "fftn", "get_fft_plan", "ifft", "ifft2", "ifftn"]


def _along_one_axis(newer: Any) -> Callable[..., Any]:
    def transform(
        x: Any, n: int | None = None, axis: int = -1, overwrite_x: bool = False, plan: Any = None
    ) -> Any:
        return newer(x, n, axis, None, overwrite_x)

    return _scipy_fft.named_after(newer, transform)


def _along_axes(newer: Any, default_axes: Any = None) -> Callable[..., Any]:
    def transform(
        x: Any,
        shape: Any = None,
        axes: Any = default_axes,
        overwrite_x: bool = False,
        plan: Any = None,
    ) -> Any:
        return newer(x, shape, axes, None, overwrite_x)

    return _scipy_fft.named_after(newer, transform)


fft, ifft = map(_along_one_axis, (_scipy_fft.fft, _scipy_fft.ifft))
fftn, ifftn = map(_along_axes, (_scipy_fft.fftn, _scipy_fft.ifftn))
fft2, ifft2 = (_along_axes(newer, (-2, -1)) for newer in (_scipy_fft.fft2, _scipy_fft.ifft2))
