"""Checks arguments against a kernel's parameters, and turns them into the bytes of a launch."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpuarr import _core
from gpuarr._core import TransferError, ndarray

pack_address = struct.Struct("Q").pack

# As in include/gpuarr/signature.cuh.
_POINTER, _CONSTANT = 1 << 40, 1 << 41
_PYTHON_KINDS = {bool: "b", int: "i", float: "f", complex: "c"}
_ACCEPTED_KINDS = {"b": "biu", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}


class Parameter(NamedTuple):
    size: int
    # None if only the size is known.
    is_pointer: bool | None = None
    is_constant: bool = False
    # The rest describe the value, or what a pointer points to. A struct has no dtype.
    dtype: np.dtype[Any] | None = None
    lanes: int = 1
    alignment: int = 1
    may_hold_addresses: bool = True

    def __str__(self) -> str:
        if self.is_pointer is None:
            return f"a value of {self.size} bytes"
        if self.dtype is None:
            return "a pointer" if self.is_pointer else f"a struct of {self.size} bytes"
        name = f"{self.dtype}" if self.lanes == 1 else f"{self.lanes} x {self.dtype}"
        return f"a pointer to {name}" if self.is_pointer else name


def decoded(code: int, size: int) -> Parameter:
    kind, itemsize, lanes = chr(code & 0xFF), code >> 8 & 0xFF, code >> 16 & 0xFF
    dtype = None if kind == "V" else np.dtype(f"{'u' if kind == 'P' else kind}{itemsize}")
    is_pointer, is_constant = bool(code & _POINTER), bool(code & _CONSTANT)
    return Parameter(size, is_pointer, is_constant, dtype, lanes, code >> 24 & 0xFFFF, kind in "VP")


def _is_bytes(dtype: np.dtype[Any]) -> bool:
    return dtype.itemsize == 1 and dtype.kind in "iu"


def _can_read(parameter: Parameter, given: np.dtype[Any]) -> bool:
    """As in C, signedness is no obstacle, and a char pointer reads anything."""
    wanted = parameter.dtype
    if wanted is None or wanted == given or (_is_bytes(wanted) and parameter.lanes == 1):
        return True
    if wanted.kind == "f" and given.kind == "c":
        return parameter.lanes % 2 == 0 and given.itemsize == 2 * wanted.itemsize
    return wanted.kind in "biu" and given.kind in "biu" and wanted.itemsize == given.itemsize


def _pack_array(parameter: Parameter, x: ndarray) -> bytes:
    if parameter.is_pointer is False or parameter.size != 8:
        raise TypeError("an array was given. Pass x.item(), or make the parameter a pointer")
    if not _can_read(parameter, x.dtype):
        raise TypeError(
            f"the array has dtype {x.dtype}. Convert it with astype(), or reinterpret its bytes "
            "with view()"
        )
    if not x._c_contiguous:
        raise ValueError(
            f"the array, of shape {x.shape} and strides {x.strides}, is not C-contiguous. Pass "
            "gpuarr.ascontiguousarray(x), which is a copy, or x.T if x is in Fortran order"
        )
    if x._read_only and parameter.is_pointer and not parameter.is_constant:
        raise ValueError("the array is read-only. Declare the parameter const, or pass x.copy()")
    address = x._address if x.size else 0
    alignment = parameter.alignment if parameter.is_pointer else x.itemsize
    if address % alignment:
        raise ValueError(f"the array does not start at a multiple of {alignment} bytes: copy it")
    return pack_address(address)


def _array_at(parameter: Parameter, address: int) -> ndarray:
    """The first byte behind a bare address, which a GPU must be able to reach."""
    if not 0 < address < 1 << 63 or address % parameter.alignment:
        raise ValueError(f"{address} is not an aligned address")
    try:
        return _core.borrow_bytes(address, 1, None)
    except BufferError:
        raise ValueError(f"{address} is not an address in GPU memory") from None


def pack_number(dtype: np.dtype[Any], value: Any) -> bytes:
    """The value as that dtype. Only floats are rounded."""
    kind = _PYTHON_KINDS.get(type(value))
    if kind is None:
        if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
            value = value.item()
        kind = next((kind for base, kind in _PYTHON_KINDS.items() if isinstance(value, base)), "O")
    if kind not in _ACCEPTED_KINDS[dtype.kind]:
        raise TypeError(f"{_described(value)} was given")
    try:
        return np.array(value, dtype).tobytes()
    except OverflowError:
        raise OverflowError(f"{value} is out of its range") from None


def _pack_value(parameter: Parameter, value: Any) -> bytes:
    """The bytes of an argument that is on the host."""
    if parameter.is_pointer:
        if isinstance(value, np.ndarray):
            raise TransferError("a NumPy array was given. Upload it with gpuarr.to_device()")
        raise TypeError(f"{_described(value)} was given, not an array")
    dtype = parameter.dtype
    if dtype is not None and parameter.lanes == 1:
        return pack_number(dtype, value)
    if dtype is not None:
        is_complex = isinstance(value, complex | np.complexfloating)
        items = (value.real, value.imag) if is_complex else value
        if not isinstance(items, tuple | list | np.ndarray) or np.size(items) != parameter.lanes:
            raise TypeError(f"{_described(value)} was given, not {parameter.lanes} numbers")
        return b"".join(pack_number(dtype, item) for item in items)
    if not isinstance(value, np.generic | np.ndarray) or value.dtype.hasobject:
        raise TypeError(
            f"{_described(value)} was given. Its type is not known, so pass a NumPy scalar or "
            "record, such as numpy.float32(x)"
        )
    if value.nbytes != parameter.size:
        raise TypeError(f"{value.nbytes} bytes of {value.dtype} were given")
    return np.asarray(value, value.dtype.newbyteorder("=")).tobytes()


def _described(value: Any) -> str:
    return repr(value) if type(value) in _PYTHON_KINDS else f"a {type(value).__name__}"


def pack_arguments(
    kernel: str, parameters: list[Parameter], arguments: Sequence[Any]
) -> tuple[list[bytes], list[ndarray], list[ndarray]]:
    """Each argument's bytes, then the arrays that the kernel may write, and those that it reads."""
    packed: list[bytes] = []
    written: list[ndarray] = []
    read: list[ndarray] = []
    for parameter, value in zip(parameters, arguments, strict=True):
        try:
            if isinstance(value, ndarray):
                (read if parameter.is_constant else written).append(value)
                packed.append(_pack_array(parameter, value))
            elif parameter.is_pointer and (value is None or _is_integer(value)):
                # As memory that is shared, it makes the launch wait.
                written += [_array_at(parameter, int(value))] if value else []
                packed.append(pack_address(value or 0))
            else:
                packed.append(_pack_value(parameter, value))
        except (TypeError, ValueError, OverflowError) as error:
            place = f"{kernel}: parameter {len(packed) + 1} is {parameter}"
            raise type(error)(f"{place}, but {error}") from None
    return packed, written, read


def _is_integer(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)
