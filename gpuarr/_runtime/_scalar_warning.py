"""allow_scalar("warn"): counts each line's accesses to single elements, and names a loop."""

import warnings
from collections import Counter

from gpuarr._runtime._callers import caller
from gpuarr._runtime._registry import hook

__all__ = ["ScalarIndexingWarning"]

_HARMLESS_ACCESSES = 1000

_accesses: Counter[tuple[str, int]] = Counter()


class ScalarIndexingWarning(RuntimeWarning):
    """One line has read or written many single elements, under allow_scalar("warn")."""


@hook
def count_element() -> None:
    frame, _, level = caller()
    line = frame.f_code.co_filename, frame.f_lineno
    _accesses[line] += 1
    if _accesses[line] == _HARMLESS_ACCESSES + 1:
        warnings.warn(
            f"{line[0]}:{line[1]} has read or written over {_HARMLESS_ACCESSES:,} single "
            "elements of device arrays, and each is a launch or a wait on a GPU. Replace the loop "
            "with slices, an index array or where(), put its body in gpuarr.vectorize, or "
            "download the array once with x.get()",
            ScalarIndexingWarning,
            stacklevel=level,
        )
