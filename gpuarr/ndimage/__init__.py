"""Image and volume processing in any number of dimensions, as in scipy.ndimage."""

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.ndimage._binary import *
from gpuarr.ndimage._callbacks import *
from gpuarr.ndimage._components import *
from gpuarr.ndimage._derivatives import *
from gpuarr.ndimage._distances import *
from gpuarr.ndimage._extreme_filters import *
from gpuarr.ndimage._fourier import *
from gpuarr.ndimage._grey_morphology import *
from gpuarr.ndimage._interpolation import *
from gpuarr.ndimage._linear_filters import *
from gpuarr.ndimage._measurements import *
from gpuarr.ndimage._objects import *
from gpuarr.ndimage._rank import *
from gpuarr.ndimage._splines import *
from gpuarr.ndimage._structures import *

__all__ = sorted(name for name in globals() if not name.startswith("_"))

_explain_missing_names(globals())
