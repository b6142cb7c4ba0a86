"""Image and volume processing in any number of dimensions, as in scipy.ndimage."""

from gpuarr.ndimage._derivatives import *
from gpuarr.ndimage._extreme_filters import *
from gpuarr.ndimage._fourier import *
from gpuarr.ndimage._grey_morphology import *
from gpuarr.ndimage._linear_filters import *

__all__ = sorted(name for name in globals() if not name.startswith("_"))
