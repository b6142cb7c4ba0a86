"""The types of the arguments that many functions share."""

from collections.abc import Sequence
from typing import Literal, SupportsIndex, TypeAlias

import numpy.typing
from numpy.typing import DTypeLike as DTypeLike

from gpuarr._core import ndarray
from gpuarr._runtime._device import Device

# Whether a host array is accepted depends on the transfer guard, which no checker can see.
ArrayLike: TypeAlias = ndarray | numpy.typing.ArrayLike
# An array stands for its device.
DeviceLike: TypeAlias = Device | str | ndarray
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Axis: TypeAlias = SupportsIndex
Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex]

Order: TypeAlias = Literal["K", "A", "C", "F"]
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
IndexMode: TypeAlias = Literal["raise", "wrap", "clip"]
Side: TypeAlias = Literal["left", "right"]
SortKind: TypeAlias = Literal["quicksort", "mergesort", "heapsort", "stable"]
FFTNorm: TypeAlias = Literal["backward", "ortho", "forward"]
