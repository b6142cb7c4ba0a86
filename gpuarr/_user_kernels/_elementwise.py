"""A kernel made from a line of CUDA C++ that computes one element."""

import math
import operator
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gpuarr import _core
from gpuarr._array._transfer import as_operand
from gpuarr._core import ndarray
from gpuarr._runtime._device import Device, _numbered
from gpuarr._runtime._scope import DEVICE
from gpuarr._runtime._streams import Stream, on_stream
from gpuarr._sharing._cuda_array import adopted, c_strides
from gpuarr._user_kernels._compiling import Source, strings
from gpuarr._user_kernels._elementwise_source import C_TYPES, Form, kernel_code, parse_parameters
from gpuarr._user_kernels._parameters import pack_address, pack_number
from gpuarr._user_kernels._raw import LARGEST_GRID, Entry, Loaded, gpu_for

_READY = (ndarray, int, float, complex, np.generic)
_MOST_PLANS = 1024

_Ints = tuple[int, ...]


class Plan(NamedTuple):
    """What calls with arguments of the same dtypes and layouts have in common."""

    device: Device
    dtypes: list[np.dtype[Any]]
    shape: tuple[int, ...]
    # None if there are no elements.
    entry: Entry | None = None
    configuration: tuple[Any, ...] = ()
    # The bytes before and after each array's address, and those of the last parameter.
    frames: tuple[tuple[bytes, bytes], ...] = ()
    space: bytes = b""


def _iteration_space(
    shape: _Ints, layouts: list[tuple[_Ints, _Ints]], merge_axes: bool
) -> tuple[_Ints, list[_Ints]]:
    """The shape to loop over in C order, and the strides in it of each (shape, strides)."""
    # NumPy's iterator works them out, on arrays whose elements have no bytes to read.
    nothing = np.empty((), [])
    views = [as_strided(nothing, *layout) for layout in layouts]
    views = [np.broadcast_to(view, shape) for view in (nothing, *views)]
    space, *operands = np.nditer(views, order="C").itviews if merge_axes else views
    return space.shape, [operand.strides for operand in operands]


def _outline(x: Any) -> Any:
    """All that a Plan takes from an argument."""
    return (x.dtype, x.shape, x.strides, x._device_number) if isinstance(x, ndarray) else type(x)


def _words(*values: int) -> bytes:
    return struct.pack(f"{len(values)}q", *values)


def _is_same_view(a: ndarray, b: ndarray) -> bool:
    return (a._address, a.shape, a.strides) == (b._address, b.shape, b.strides)


class ElementwiseKernel:
    """A kernel that runs `operation`, in CUDA C++, for each element of its broadcast arguments.

    >>> squared = ElementwiseKernel("T x, T y", "T z", "z = (x - y) * (x - y)", "squared")

    A parameter's type is a dtype's name, or a letter that takes its argument's dtype. One marked
    `raw` is not broadcast, and the operation indexes it. `i` is the element's number in C order,
    and `_ind.size()` the number of elements.
    """

    __module__ = "gpuarr"

    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        reduce_dims: bool = True,
        preamble: str = "",
        no_return: bool = False,
        return_tuple: bool = False,
        *,
        options: Sequence[str] = (),
        loop_prep: str = "",
        after_loop: str = "",
    ) -> None:
        self._code = {
            "operation": operation,
            "preamble": preamble,
            "loop_prep": loop_prep,
            "after_loop": after_loop,
        }
        if not all(isinstance(text, str) for text in (in_params, out_params, *self._code.values())):
            raise TypeError("an ElementwiseKernel's parameters and code are strings")
        if not (isinstance(name, str) and name.isidentifier() and name.isascii()):
            raise ValueError(f"a kernel's name is an identifier of C, not {name!r}")
        inputs, outputs = parse_parameters(in_params, False), parse_parameters(out_params, True)
        self.name, self.nin, self.nout = name, len(inputs), len(outputs)
        self._declared = inputs + outputs
        names = ["i", "_ind", *(declared.name for declared in self._declared)]
        if len(set(names)) < len(names) or not self._declared:
            raise ValueError(f"{name} needs parameters with distinct names, other than i and _ind")
        self._options = strings("options", options)
        self._reduce_dims, self._no_return = reduce_dims, no_return
        self._return_tuple = return_tuple
        self._entries: dict[tuple[Any, ...], Entry] = {}
        self._plans: dict[tuple[Any, ...], Plan] = {}

    def _operand(self, position: int, args: tuple[Any, ...]) -> Any:
        declared, value = self._declared[position], args[position]
        if declared.is_output:
            value = adopted(value)
            _core.check_output(self.name, value)
            if value._read_only:
                raise ValueError(f"{self.name}: the output {declared.name} is read-only")
        elif not isinstance(value, _READY):
            near = next((str(x.device) for x in args if isinstance(x, ndarray)), None)
            value = as_operand(value, near, self.name, position)
        return value

    def _dtypes(self, args: list[Any]) -> list[np.dtype[Any]]:
        """Arrays must match their parameters. Numbers decide only the letters that are left."""
        chosen: dict[str, np.dtype[Any]] = {}
        given = list(zip(self._declared, args, strict=False))
        for declared, x in given:
            if isinstance(x, ndarray):
                fixed = np.dtype(declared.type) if declared.type in C_TYPES else x.dtype
                if x.dtype != (wanted := chosen.setdefault(declared.type, fixed)):
                    raise TypeError(
                        f"{self.name}: `{declared.type} {declared.name}` is {wanted} here, but its "
                        f"array has dtype {x.dtype}. Convert it with astype()"
                    )
        for name in {declared.type for declared in self._declared} - chosen.keys():
            # A Python integer is an int64, whatever its value.
            numbers = [0 if type(x) is int else x for d, x in given if d.type == name]
            if name not in C_TYPES and not numbers:
                raise TypeError(f"{self.name}: no argument says what {name} is: pass the outputs")
            chosen[name] = np.dtype(name) if name in C_TYPES else np.result_type(*numbers)
            if chosen[name].name not in C_TYPES:
                raise TypeError(f"{self.name}: gpuarr cannot compute with dtype {chosen[name]}")
        return [chosen[declared.type] for declared in self._declared]

    def _shape(self, args: list[Any], size: int | None) -> tuple[int, ...]:
        pairs = zip(self._declared, args, strict=False)
        looped = [(d, x.shape) for d, x in pairs if isinstance(x, ndarray) and not d.is_raw]
        if size is not None:
            if looped or operator.index(size) < 0:
                raise ValueError(f"{self.name}: size= is a count, for when all arrays are raw")
            return (operator.index(size),)
        if not looped and any(declared.is_raw for declared in self._declared):
            raise ValueError(f"{self.name}: all its arrays are raw, so it needs size=")
        shapes = {shape for _, shape in looped}
        shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
        for declared, own in looped:
            if declared.is_output and own != shape:
                raise ValueError(
                    f"{self.name}: the output {declared.name} has shape {own}, but the arguments "
                    f"broadcast to {shape}"
                )
        return shape

    def _safe_inputs(self, args: list[Any], outputs: list[ndarray]) -> list[Any]:
        """Copies the inputs that a thread might read after another has written them."""
        inputs = args[: self.nin]
        for position, x in enumerate(inputs):
            if not isinstance(x, ndarray):
                continue
            is_safe = x._items_aligned
            for other, out in enumerate(outputs, self.nin):
                if _core.may_overlap(x, out):
                    is_raw = self._declared[position].is_raw or self._declared[other].is_raw
                    is_safe = is_safe and not is_raw and _is_same_view(x, out)
            if not is_safe:
                inputs[position] = x.copy()
        return inputs

    def _source(self, ndim: int, forms: tuple[Form, ...]) -> Source:
        symbol = f"elementwise_{self.name}"
        code = kernel_code(symbol, self._declared, forms, ndim, self._code)
        return Source(code, self._options, ())

    def _plan(self, args: list[Any], size: int | None, block: int) -> Plan:
        dtypes, shape = self._dtypes(args), self._shape(args, size)
        device = gpu_for(self.name, [x for x in args if isinstance(x, ndarray)])
        plan = Plan(_numbered(device), dtypes, shape)
        if 0 in shape:
            return plan
        layouts = [(x.shape, x.strides) if isinstance(x, ndarray) else None for x in args]
        layouts += [(shape, c_strides(shape, dtype.itemsize)) for dtype in dtypes[len(args) :]]
        pairs = zip(self._declared, layouts, strict=True)
        looped = [layout for declared, layout in pairs if layout and not declared.is_raw]
        space, steps = _iteration_space(shape, looped, self._reduce_dims)
        count, space, remaining = math.prod(shape), space or (1,), iter(steps)

        forms, frames = [], []
        for declared, layout, dtype in zip(self._declared, layouts, dtypes, strict=True):
            if layout is None:
                forms.append(Form(dtype))
                frames.append((b"", b""))
                continue
            own, strides = layout if declared.is_raw else (space, next(remaining))
            own, strides = own or (1,), strides or (0,)
            forms.append(Form(dtype, len(own), strides == c_strides(own, dtype.itemsize)))
            frames.append((_words(math.prod(own), *own), _words(*strides)))

        key = (device, len(space), *forms)
        if key not in self._entries:
            module = Loaded(self._source(len(space), tuple(forms)), device)
            self._entries[key] = Entry(module, f"elementwise_{self.name}", self.name)
        entry = self._entries[key]
        return plan._replace(
            entry=entry,
            configuration=entry.configured(min(-(-count // block), LARGEST_GRID[0]), block),
            frames=tuple(frames),
            space=_words(count, *space),
        )

    def _packed(self, plan: Plan, args: list[Any]) -> list[bytes]:
        packed = []
        for x, dtype, (head, tail) in zip(args, plan.dtypes, plan.frames, strict=True):
            try:
                packed.append(
                    head + pack_address(x._address) + tail if head else pack_number(dtype, x)
                )
            except (TypeError, OverflowError) as error:
                name = self._declared[len(packed)].name
                raise type(error)(f"{self.name}: {name} is {dtype}, but {error}") from None
        return [*packed, plan.space]

    def _run(self, args: list[Any], size: int | None, block: int) -> list[ndarray]:
        """The arguments are aligned, and no input is in an output's way."""
        key = (size, block, _core.get_setting(DEVICE), *map(_outline, args))
        plan = self._plans.get(key)
        if plan is None:
            if len(self._plans) >= _MOST_PLANS:
                self._plans.clear()
            plan = self._plans[key] = self._plan(args, size, block)
        for dtype in plan.dtypes[len(args) :]:
            args.append(_core.empty(plan.shape, dtype, device=plan.device))
        inputs, outputs = args[: self.nin], args[self.nin :]
        if plan.entry:
            read = [x for x in inputs if isinstance(x, ndarray)]
            plan.entry.launch(plan.configuration, self._packed(plan, args), outputs, read)
        return outputs

    def __call__(
        self,
        *args: Any,
        size: int | None = None,
        block_size: int = 128,
        stream: Stream | None = None,
    ) -> Any:
        """Run it on the inputs, and on the outputs if they follow. Returns the outputs."""
        if len(args) not in (self.nin, self.nin + self.nout):
            raise TypeError(
                f"{self.name} takes {self.nin} inputs, then its {self.nout} outputs or none, but "
                f"{len(args)} arguments were given"
            )
        if operator.index(block_size) <= 0:
            raise ValueError(f"block_size is a positive number of threads, not {block_size}")
        operands = [self._operand(position, args) for position in range(len(args))]
        arrays = [x for x in operands if isinstance(x, ndarray)]
        if stream is not None:
            with on_stream(stream, _numbered(gpu_for(self.name, arrays))):
                return self(*operands, size=size, block_size=block_size)

        _core.evaluate(*arrays)
        given = operands[self.nin :]
        aligned = [out if out._items_aligned else out.copy() for out in given]
        size = None if size is None else operator.index(size)
        made = self._run(self._safe_inputs(operands, aligned) + aligned, size, block_size)
        for out, written in zip(given, aligned, strict=True):
            if written is not out:
                out[...] = written
        outputs = tuple(given or made)
        if self._no_return:
            return None
        return outputs[0] if self.nout == 1 and not self._return_tuple else outputs

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_entries": {}, "_plans": {}}

    def __repr__(self) -> str:
        return f"<gpuarr.ElementwiseKernel {self.name}>"
