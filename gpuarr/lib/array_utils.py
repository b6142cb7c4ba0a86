"""Helpers for code that works with axes."""

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names

__all__ = ["normalize_axis_index", "normalize_axis_tuple"]

_explain_missing_names(globals())
