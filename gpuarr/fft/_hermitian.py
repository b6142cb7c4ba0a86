"""SciPy's transforms of Hermitian signals along several axes."""

from typing import Any, Unpack

from gpuarr._core import as_array, ndarray
from gpuarr._runtime._typing import ArrayLike, Axes, FFTNorm, ShapeLike
from gpuarr.fft._arguments import scipy_axes
from gpuarr.fft._transforms import Hints, irfftn, rfftn

# They are the real transforms of the conjugate, with the roles of forward and inverse exchanged.
_MIRRORED_NORMS: dict[FFTNorm | None, FFTNorm] = {
    None: "forward",
    "backward": "forward",
    "forward": "backward",
}


def _axes(function: str, x: ndarray, s: Any, axes: Any) -> tuple[Any, Any]:
    s, axes = scipy_axes(function, x.ndim, s, axes)
    if not axes:
        raise ValueError(f"{function} needs at least one axis")
    return s, axes


def hfftn(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes | None = None,
    norm: FFTNorm | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The real transform of a Hermitian signal, of which x is half along the last of the axes."""
    x = as_array(x, "hfftn")
    x = x.astype("f4") if x.dtype == "f2" else x.conj()
    return irfftn(x, *_axes("hfftn", x, s, axes), _MIRRORED_NORMS.get(norm, norm), **hints)


def ihfftn(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes | None = None,
    norm: FFTNorm | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The inverse of hfftn."""
    x = as_array(x, "ihfftn")
    return rfftn(x, *_axes("ihfftn", x, s, axes), _MIRRORED_NORMS.get(norm, norm), **hints).conj()


def hfft2(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes | None = (-2, -1),
    norm: FFTNorm | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """hfftn along two axes, by default the last."""
    return hfftn(x, s, axes, norm, **hints)


def ihfft2(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes | None = (-2, -1),
    norm: FFTNorm | None = None,
    **hints: Unpack[Hints],
) -> ndarray:
    """The inverse of hfft2."""
    return ihfftn(x, s, axes, norm, **hints)
