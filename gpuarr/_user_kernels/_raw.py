"""Kernels and modules written in CUDA C++."""

from __future__ import annotations

import math
import operator
import os
from collections.abc import Iterable, Sequence
from typing import IO, Any

from gpuarr import _core
from gpuarr._core import DeviceError, ndarray
from gpuarr._runtime._device import _CPU, Device, _numbered
from gpuarr._runtime._streams import Stream, on_stream
from gpuarr._runtime._typing import DTypeLike
from gpuarr._sharing._cuda_array import MemoryPointer, adopted
from gpuarr._user_kernels._compiling import (
    Compiled,
    Source,
    compile_source,
    parameter_codes,
    strings,
)
from gpuarr._user_kernels._parameters import Parameter, decoded, pack_arguments

# In the order of CUfunction_attribute.
_ATTRIBUTES = (
    "max_threads_per_block",
    "shared_size_bytes",
    "const_size_bytes",
    "local_size_bytes",
    "num_regs",
    "ptx_version",
    "binary_version",
    "cache_mode_ca",
    "max_dynamic_shared_size_bytes",
    "preferred_shared_memory_carveout",
)
LARGEST_GRID, _LARGEST_BLOCK = (2**31 - 1, 65535, 65535), (1024, 1024, 64)
_SEQUENCES, _PLAIN = (tuple, list), {ndarray, int, float}


def gpu_for(name: str, arrays: Iterable[ndarray] = ()) -> int:
    """The number of the arrays' device, or else of the current one."""
    found = {x._device_number for x in arrays}
    if len(found) > 1:
        names = " and ".join(str(_numbered(device)) for device in sorted(found))
        raise ValueError(f"{name}: the arrays are on {names}. Move them with x.to_device()")
    device = found.pop() if found else _core.start_device(None)
    if device == _CPU:
        raise DeviceError(
            f"{name} is CUDA code, which the cpu device cannot run. Put its arrays on a GPU, or "
            "write the step with gpuarr's functions, which run on both"
        )
    return device


def _extents(what: str, given: Any, largest: tuple[int, ...]) -> tuple[int, ...]:
    try:
        found = tuple(map(operator.index, given if isinstance(given, _SEQUENCES) else (given,)))
    except TypeError:
        raise TypeError(f"{what} is a tuple of 1 to 3 integers, not {given!r}") from None
    padded = (*found, 1, 1)[:3]
    if not 1 <= len(found) <= 3 or min(found) < 0 or any(map(operator.gt, padded, largest)):
        raise ValueError(f"{what} is 1 to 3 lengths, of at most {largest}, not {given!r}")
    return padded


def _unwrapped(argument: Any) -> Any:
    return argument.ptr if isinstance(argument, MemoryPointer) else adopted(argument)


class Loaded:
    """A module in one GPU's memory."""

    def __init__(self, source: Source | bytes, device: int) -> None:
        self._architecture = _core.describe_gpu(_numbered(device))["architecture"]
        self._source = source
        self.compiled = (
            Compiled(source, {}, "")
            if isinstance(source, bytes)
            else compile_source(source, self._architecture)
        )
        self.handle = _core.load_module(device, self.compiled.cubin)
        self.shares_globals = False
        self._codes: dict[str, list[int]] | None = None

    def codes(self, name: str) -> list[int] | None:
        if isinstance(self._source, bytes):
            return None
        if self._codes is None:
            # One compile serves all the module's kernels.
            names = list(self.compiled.symbols)
            self._codes = parameter_codes(self._source, self._architecture, names) or {}
        if name not in self._codes:
            self._codes.update(parameter_codes(self._source, self._architecture, [name]) or {})
        return self._codes.get(name)


class Entry:
    """A kernel in one GPU's memory."""

    def __init__(self, module: Loaded, name: str, label: str | None = None) -> None:
        self.module, self.name = module, label or name
        symbols = module.compiled.symbols
        self._handle, self.sizes = _core.find_kernel(module.handle, symbols.get(name, name))
        if not self._handle:
            raise ValueError(
                f"there is no kernel named {name!r}"
                + (f", only {', '.join(sorted(symbols))}" if symbols else "")
                + '. Declare it extern "C" __global__, or list it in RawModule\'s name_expressions'
            )
        self._most_threads = self.attribute("max_threads_per_block")
        self._most_shared = self.attribute("max_dynamic_shared_size_bytes")

    def attribute(self, name: str, *new: int) -> int:
        index = _ATTRIBUTES.index(name)
        value = _core.kernel_attribute(self.module.handle, self._handle, index, *new)
        if name == "max_dynamic_shared_size_bytes":
            self._most_shared = value
        return value

    def configured(
        self, grid: Any, block: Any, shared_mem: int = 0, cooperative: bool = False
    ) -> tuple[Any, ...]:
        """The checked shape of a launch."""
        grid, block = _extents("grid", grid, LARGEST_GRID), _extents("block", block, _LARGEST_BLOCK)
        if not 0 < math.prod(block) <= self._most_threads:
            raise ValueError(
                f"{self.name} runs with 1 to {self._most_threads} threads a block, not {block}"
            )
        if not 0 <= operator.index(shared_mem) <= self._most_shared:
            raise ValueError(
                f"{self.name} can have 0 to {self._most_shared} bytes of shared_mem, not "
                f"{shared_mem}. Set kernel.max_dynamic_shared_size_bytes for more"
            )
        return grid, block, shared_mem, cooperative

    def launch(
        self,
        configuration: tuple[Any, ...],
        packed: list[bytes],
        written: list[ndarray],
        read: list[ndarray],
        reaches_further: bool = False,
    ) -> None:
        if 0 in configuration[0]:
            return
        reaches_further |= self.module.shares_globals
        _core.launch_kernel(
            *(self.module.handle, self._handle, self.name, *configuration),
            *(tuple(packed), (*written, *read), len(written), reaches_further),
        )


class RawModule:
    """CUDA C++ source with several kernels, or the `path` of a cubin or PTX file.

    `name_expressions` lists the kernels that are not extern "C", such as "scale<float>".
    The source is compiled at its first use on each GPU.
    """

    __module__ = "gpuarr"

    def __init__(
        self,
        *,
        code: str | None = None,
        path: str | os.PathLike[str] | None = None,
        options: Sequence[str] = (),
        backend: str = "nvrtc",
        enable_cooperative_groups: bool = False,
        name_expressions: Sequence[str] | None = None,
    ) -> None:
        if backend != "nvrtc":
            raise ValueError(
                f"the only backend is 'nvrtc', not {backend!r}. RawModule(path=...) loads a cubin "
                "that nvcc has built"
            )
        options = strings("options", options)
        names = strings("name_expressions", name_expressions or ())
        self._source: Source | bytes
        if isinstance(code, str) and path is None:
            self._source = Source(code, options, names)
        elif code is None and path is not None and not options and not names:
            with open(os.fspath(path), "rb") as file:
                self._source = file.read()
        else:
            raise TypeError("give either code=, a string, or path= with no options or names")
        self._cooperative = bool(enable_cooperative_groups)
        self._loaded: dict[int, Loaded] = {}
        self._kernels: dict[str, RawKernel] = {}

    def _on(self, device: int) -> Loaded:
        return self._loaded.get(device) or self._loaded.setdefault(
            device, Loaded(self._source, device)
        )

    def compile(self, log_stream: IO[str] | None = None) -> None:
        """Compile now, for the current device. The compiler's warnings go to `log_stream`."""
        log = self._on(gpu_for("a RawModule")).compiled.log
        if log_stream is not None:
            log_stream.write(log)

    def get_function(self, name: str) -> RawKernel:
        """The kernel with that name, or with that entry of `name_expressions`."""
        if name not in self._kernels:
            kernel = RawKernel.__new__(RawKernel)
            kernel._join(self, name)
            if Device().type == "cuda":
                kernel.compile()
            self._kernels[name] = kernel
        return self._kernels[name]

    def get_global(self, name: str, dtype: DTypeLike | None = "uint8") -> ndarray:
        """A vector over the memory of a `__device__` or `__constant__` variable."""
        loaded = self._on(gpu_for("a RawModule"))
        address, nbytes = _core.find_global(loaded.handle, loaded.compiled.symbols.get(name, name))
        if not address:
            raise ValueError(f"there is no __device__ or __constant__ variable named {name!r}")
        loaded.shares_globals = True
        return _core.borrow_bytes(address, nbytes, loaded).view(dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_loaded": {}, "_kernels": {}}


class RawKernel:
    """The extern "C" kernel `name` of some CUDA C++ source, compiled at its first use on each GPU.

    Call it as `kernel(grid, block, args)`.
    """

    __module__ = "gpuarr"

    def __init__(
        self,
        code: str,
        name: str,
        options: Sequence[str] = (),
        backend: str = "nvrtc",
        *,
        enable_cooperative_groups: bool = False,
    ) -> None:
        module = RawModule(
            code=code,
            options=options,
            backend=backend,
            enable_cooperative_groups=enable_cooperative_groups,
        )
        self._join(module, name)

    def _join(self, module: RawModule, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a kernel's name is a string, not {name!r}")
        self._module, self.name = module, name
        self._entries: dict[int, tuple[Entry, list[Parameter]]] = {}

    def _on(self, device: int) -> tuple[Entry, list[Parameter]]:
        if device not in self._entries:
            entry = Entry(self._module._on(device), self.name)
            codes = entry.module.codes(self.name)
            parameters = (
                [Parameter(size) for size in entry.sizes]
                if codes is None
                else [decoded(*pair) for pair in zip(codes, entry.sizes, strict=True)]
            )
            self._entries.setdefault(device, (entry, parameters))
        return self._entries[device]

    def _entry(self) -> Entry:
        return self._on(gpu_for(self.name))[0]

    def compile(self, log_stream: IO[str] | None = None) -> None:
        """Compile now, for the current device. The compiler's warnings go to `log_stream`."""
        self._entry()
        self._module.compile(log_stream)

    @property
    def attributes(self) -> dict[str, int]:
        """What the driver reports on the current device, such as `num_regs`."""
        return {name: self._entry().attribute(name) for name in _ATTRIBUTES}

    @property
    def max_threads_per_block(self) -> int:
        """The largest block that the kernel's registers allow."""
        return self._entry().attribute("max_threads_per_block")

    @property
    def max_dynamic_shared_size_bytes(self) -> int:
        """The largest `shared_mem` on the current device. Set it to go past 48 KiB."""
        return self._entry().attribute("max_dynamic_shared_size_bytes")

    @max_dynamic_shared_size_bytes.setter
    def max_dynamic_shared_size_bytes(self, nbytes: int) -> None:
        self._entry().attribute("max_dynamic_shared_size_bytes", nbytes)

    def __call__(
        self,
        grid: Sequence[int],
        block: Sequence[int],
        args: Sequence[Any],
        *,
        shared_mem: int = 0,
        stream: Stream | None = None,
    ) -> None:
        """Check the arguments against the kernel's parameters, and launch it without waiting."""
        if not isinstance(args, _SEQUENCES):
            raise TypeError(f"{self.name}: the arguments go in a tuple, not {type(args).__name__}")
        args = [arg if type(arg) in _PLAIN else _unwrapped(arg) for arg in args]
        arrays = [arg for arg in args if isinstance(arg, ndarray)]
        device = gpu_for(self.name, arrays)
        if stream is not None:
            with on_stream(stream, _numbered(device)):
                return self(grid, block, args, shared_mem=shared_mem)
        entry, parameters = self._on(device)
        if len(args) != len(parameters):
            raise TypeError(
                f"{self.name} takes {len(parameters)} arguments "
                f"({'; '.join(map(str, parameters))}), but {len(args)} were given"
            )
        _core.evaluate(*arrays)
        packed, written, read = pack_arguments(self.name, parameters, args)
        reaches_further = any(parameter.may_hold_addresses for parameter in parameters)
        configuration = entry.configured(grid, block, shared_mem, self._module._cooperative)
        entry.launch(configuration, packed, written, read, reaches_further)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_entries": {}}

    def __repr__(self) -> str:
        return f"<gpuarr.RawKernel {self.name}>"
