"""The counterpart of numpy.lib."""

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.lib import array_utils, stride_tricks

__all__ = ["array_utils", "stride_tricks"]

_explain_missing_names(globals())
