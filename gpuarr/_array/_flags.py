"""ndarray.flags."""

from typing import Any

from gpuarr._core import ndarray
from gpuarr._runtime._registry import attribute, method

_SHOWN = ("c_contiguous", "f_contiguous", "owndata", "writeable", "aligned", "writebackifcopy")
_LETTERS = dict(zip("CFOWAX", _SHOWN, strict=True))


class Flags:
    """What NumPy's flags tell of an array's memory. Only `writeable` can be set."""

    __slots__ = ("_array",)
    writebackifcopy = False

    def __init__(self, array: ndarray) -> None:
        self._array = array

    c_contiguous = contiguous = property(lambda self: self._array._c_contiguous)
    f_contiguous = fortran = property(lambda self: self._array._f_contiguous)
    aligned = property(lambda self: self._array._aligned)
    owndata = property(lambda self: self._array.base is None)
    forc = property(lambda self: self.f_contiguous or self.c_contiguous)
    fnc = property(lambda self: self.f_contiguous and not self.c_contiguous)
    behaved = property(lambda self: self.aligned and self.writeable)
    carray = property(lambda self: self.behaved and self.c_contiguous)
    farray = property(lambda self: self.behaved and self.fnc)

    @property
    def writeable(self) -> bool:
        return not self._array._read_only

    @writeable.setter
    def writeable(self, value: bool) -> None:
        base = self._array.base
        if value and (self._array._sealed or (base is not None and base._read_only)):
            raise ValueError("cannot set WRITEABLE flag to True of this array")
        self._array._read_only = not value

    def _name_of(self, key: str) -> str:
        name = _LETTERS.get(key, key.lower())
        if not key.isupper() or name.startswith("_") or not hasattr(self, name):
            raise KeyError(f"Unknown flag {key!r}")
        return name

    def __getitem__(self, key: str) -> bool:
        return getattr(self, self._name_of(key))

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, self._name_of(key), value)

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {getattr(self, name)}\n" for name in _SHOWN)


attribute("flags", Flags)


@method("setflags")
def _set_flags(x: ndarray, write: bool | None = None, align: Any = None, uic: Any = None) -> None:
    """Make the array writable or read-only."""
    if align is not None or uic:
        raise ValueError("only write= can be set on a gpuarr array")
    if write is not None:
        Flags(x).writeable = write
