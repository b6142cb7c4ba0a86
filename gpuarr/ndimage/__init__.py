"""Image and volume processing in any number of dimensions, as in scipy.ndimage."""

from gpuarr.ndimage._fourier import *

__all__ = sorted(name for name in globals() if not name.startswith("_"))
