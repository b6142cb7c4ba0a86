"""Files in NumPy's formats: NumPy reads or writes them, and each array is transferred once."""

from __future__ import annotations

import contextlib
import os
import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np

from gpuarr._array._creation import device_for
from gpuarr._array._transfer import to_device, to_host
from gpuarr._core import ndarray
from gpuarr._runtime._device import Device
from gpuarr._runtime._registry import method
from gpuarr._runtime._typing import ArrayLike, DTypeLike

# fmt: off
__all__ = [
    "fromfile", "genfromtxt", "load", "loadtxt", "save", "savetxt", "savez", "savez_compressed",
]
# fmt: on


def _for_writing(value: Any) -> Any:
    return to_host(value) if isinstance(value, ndarray | list | tuple) else value


def _write(file: Any, write: Callable[[Any], object], suffix: str = "") -> None:
    """Call write() with the open file, or with a path that takes the file's place on success."""
    if hasattr(file, "write") or not isinstance(file, str | bytes | os.PathLike):
        write(file)
        return
    # Its imports would slow `import gpuarr`.
    from gpuarr._io._atomic_write import write_path

    write_path(os.fsdecode(file).removesuffix(suffix) + suffix, write)


def save(file: Any, arr: ArrayLike, allow_pickle: bool = True) -> None:
    """Write an array to a .npy file."""
    host = _for_writing(arr)
    _write(file, lambda target: np.save(target, host, allow_pickle), ".npy")


class _Deferred:
    """Downloads when NumPy comes to write it, so that the host holds one array at a time."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asanyarray(_for_writing(self._value), dtype)


def _archive(write: Any, file: Any, args: Any, allow_pickle: bool, kwds: dict[str, Any]) -> None:
    named = {name: _Deferred(value) for name, value in kwds.items()}

    def write_all(target: Any) -> None:
        write(target, *map(_Deferred, args), allow_pickle=allow_pickle, **named)

    write_archive(file, write_all)


def write_archive(file: Any, write_all: Callable[[Any], object]) -> None:
    """A failure of write_all leaves no .npz file that seems whole."""
    if hasattr(file, "write"):
        from gpuarr._io._atomic_write import write_open_file

        # After a failure, NumPy would close what it has written as a valid archive.
        write_open_file(file, write_all)
    else:
        _write(file, write_all, ".npz")


def savez(file: Any, *args: Any, allow_pickle: bool = True, **kwds: Any) -> None:
    """Write arrays to a .npz file, under their keywords or as arr_0, arr_1 and so on."""
    _archive(np.savez, file, args, allow_pickle, kwds)


def savez_compressed(file: Any, *args: Any, allow_pickle: bool = True, **kwds: Any) -> None:
    """savez(), with compression."""
    _archive(np.savez_compressed, file, args, allow_pickle, kwds)


class NpzFile(Mapping[str, ndarray]):
    """The arrays of a .npz file. Each look-up reads one and uploads it."""

    def __init__(self, archive: Any) -> None:
        self._archive, self._device = archive, Device()
        self.files: list[str] = archive.files

    def __getitem__(self, name: str) -> ndarray:
        return _uploaded("load", self._archive[name], self._device)

    def __contains__(self, name: object) -> bool:
        return name in self._archive

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __repr__(self) -> str:
        return repr(self._archive)

    def close(self) -> None:
        """Close the file."""
        self._archive.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _uploaded(function: str, host: Any, device: Any = None) -> Any:
    if isinstance(host, list):
        # The columns of a structured dtype, with unpack=True.
        return [_uploaded(function, column, device) for column in host]
    if not isinstance(host, np.ndarray) or host.dtype.kind not in "biufc":
        what = f"dtype {host.dtype}" if isinstance(host, np.ndarray) else type(host).__name__
        raise TypeError(
            f"{function}: the data has {what}, and gpuarr's arrays hold only numbers. Read it with "
            f"numpy.{function}, and upload the numeric parts with to_device()"
        )
    return to_device(host, device)


def load(file: Any, mmap_mode: Any = None, allow_pickle: bool = False, **options: Any) -> Any:
    """The array of a .npy file, or a mapping of those in a .npz file.

    With mmap_mode "r" or "c" the file is uploaded from its mapping, with no copy on the host.
    """
    if mmap_mode not in (None, "r", "c", "readonly", "copyonwrite"):
        raise ValueError(
            f"load: with mmap_mode={mmap_mode!r} writes would reach the file, which those to a "
            "device array cannot. Use 'r' or 'c', and save() the result"
        )
    loaded = np.load(file, mmap_mode, allow_pickle, **options)
    if isinstance(loaded, np.lib.npyio.NpzFile):
        return NpzFile(loaded)
    x = loaded if isinstance(loaded, ndarray) else _uploaded("load", loaded)
    x._read_only = mmap_mode in ("r", "readonly")
    return x


_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")


def _noting_errors(lines: Iterable[Any], found: list[str]) -> Iterator[Any]:
    for number, line in enumerate(lines, 1):
        if isinstance(line, str) and line.startswith(_SPREADSHEET_ERRORS):
            found.append(f"line {number}, {line.strip()[:40]!r}")
        yield line


def _read_table(read: Any, fname: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """NumPy takes a row that starts with a spreadsheet's #N/A for a comment, and says nothing."""
    chose_comments, encoding = len(args) > 1 or "comments" in options, options.get("encoding")
    if chose_comments or encoding == "bytes" or not isinstance(fname, os.PathLike | Iterable):
        return read(fname, *args, **options)
    skipped: list[str] = []
    with contextlib.ExitStack() as stack:
        if isinstance(fname, str | os.PathLike):
            file = np.lib.npyio.DataSource().open(os.fspath(fname), "rt", encoding)
            fname = stack.enter_context(file)
        table = read(_noting_errors(fname, skipped), *args, **options)
    if skipped:
        warnings.warn(
            f"{read.__name__} skipped {len(skipped)} row(s) as comments, since they start with a "
            f"spreadsheet's error. The first is {skipped[0]}. genfromtxt(..., comments=None) "
            "reads such a cell as NaN",
            stacklevel=3,
        )
    return table


def loadtxt(fname: Any, *args: Any, like: ndarray | None = None, **options: Any) -> Any:
    """Read a table of numbers with numpy.loadtxt, whose arguments it takes, and upload it."""
    table = _read_table(np.loadtxt, fname, args, options)
    return _uploaded("loadtxt", table, device_for(None, like))


def genfromtxt(fname: Any, *args: Any, like: ndarray | None = None, **options: Any) -> Any:
    """Read a table with gaps with numpy.genfromtxt, whose arguments it takes, and upload it."""
    table = _read_table(np.genfromtxt, fname, args, options)
    return _uploaded("genfromtxt", table, device_for(None, like))


def fromfile(
    file: Any,
    dtype: DTypeLike | None = float,
    count: int = -1,
    sep: str = "",
    offset: int = 0,
    *,
    like: ndarray | None = None,
) -> ndarray:
    """Read raw bytes, or text if `sep` is given, as a vector."""
    host = np.fromfile(file, dtype, count, sep, offset)
    return _uploaded("fromfile", host, device_for(None, like))


def savetxt(fname: Any, X: Any, *args: Any, **options: Any) -> None:
    """Write a vector or a matrix with numpy.savetxt, whose arguments it takes."""
    host = _for_writing(X)
    _write(fname, lambda target: np.savetxt(target, host, *args, **options))


@method("tofile")
def _tofile(x: ndarray, fid: Any, /, sep: str = "", format: str = "%s") -> None:
    """Write the elements in C order, as raw bytes, or as text if `sep` is given."""
    host = x.ravel().to_host()
    _write(fid, lambda target: host.tofile(target, sep, format))


@method("dump")
def _dump(x: ndarray, file: Any) -> None:
    """Write the array's pickle to a path or an open file."""

    def write(target: Any) -> None:
        with (
            open(target, "wb")
            if isinstance(target, str)
            else contextlib.nullcontext(target) as opened
        ):
            pickle.dump(x, opened)

    _write(file, write)
