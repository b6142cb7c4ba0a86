"""ReductionKernel, as passes of one ElementwiseKernel.

Each output's values are dealt among `_parts` threads. The first pass maps and reduces the inputs,
and later ones reduce the partial results of the pass before. The last has one part, and stores.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from gpuarr import _core
from gpuarr._array._transfer import asarray, operands
from gpuarr._array._views import broadcast_to
from gpuarr._core import ndarray
from gpuarr._runtime._streams import Stream
from gpuarr._user_kernels._elementwise_source import C_TYPES, Declared, parse_parameters
from gpuarr.compat._kernel_source import with_sized_types
from gpuarr.compat._kernels import ElementwiseKernel

__all__ = ["ReductionKernel"]

_MOST_THREADS, _LEAST_PER_THREAD, _PARTIAL_BYTES = 1 << 18, 32, 64

_STATE = "raw uint8 _earlier, bool _is_first, int64 _length, int64 _parts, int64 _whole"
_OPERATION = """\
typedef {reduce_type} _type_reduce;
static_assert(sizeof(_type_reduce) <= {partial_bytes}, "reduce_type is too large");
struct _Count {{ ptrdiff_t count; __device__ ptrdiff_t size() const {{ return count; }} }};
const _Count _out_ind{{_ind.size() / _parts}}, _in_ind{{_out_ind.size() * _whole}};
const ptrdiff_t _i = i / _parts;
_type_reduce a = _type_reduce({identity});
for (ptrdiff_t _J = i % _parts; _J < _length; _J += _parts) {{
    const ptrdiff_t _at = _i * _length + _J, _j = _i + _J * _out_ind.size();
    const _type_reduce b = [&]() -> _type_reduce {{
        if (!_is_first) return reinterpret_cast<const _type_reduce *>(&_earlier[0])[_at];
        {loads}
        return _type_reduce({map_expr});
    }}();
    a = ({reduce_expr});
}}
if (_parts > 1) {{
    reinterpret_cast<_type_reduce *>(&_later[0])[i] = a;
}} else {{
    {stores}
    {post_map_expr};
}}"""


def _whole_arrays(declared: list[Declared]) -> list[str]:
    return [f"raw {d.type} {'' if d.is_raw else '_all_'}{d.name}" for d in declared]


def _elements(declared: list[Declared], template: str) -> str:
    looped = (d for d in declared if not d.is_raw)
    return " ".join(template.format(C_TYPES.get(d.type, d.type), d.name) for d in looped)


class ReductionKernel:
    """A kernel that maps its broadcast inputs, reduces them, and maps the totals, in CUDA C++.

    `reduce_expr` combines `a` and `b`, and `post_map_expr` stores the total `a` in the outputs.
    """

    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: Any,
        name: str = "reduce_kernel",
        reduce_type: str | None = None,
        reduce_dims: bool = True,
        preamble: str = "",
        options: Sequence[str] = (),
    ) -> None:
        self._inputs = parse_parameters(with_sized_types(in_params), False)
        self._outputs = parse_parameters(with_sized_types(out_params), True)
        if not self._outputs:
            raise ValueError(f"{name} needs an output")
        self.name, self.identity = name, identity
        self.nin, self.nout = len(self._inputs), len(self._outputs)
        # It is never run: it knows the rules that choose the dtypes.
        self._signature = ElementwiseKernel(in_params, out_params, "", name)
        reduce_type = reduce_type or self._outputs[0].type
        operation = _OPERATION.format(
            reduce_type=C_TYPES.get(reduce_type, reduce_type),
            partial_bytes=_PARTIAL_BYTES,
            identity="" if identity is None else identity,
            loads=_elements(self._inputs, "const {0} {1} = _all_{1}[_at];"),
            stores=_elements(self._outputs, "{0} &{1} = _all_{1}[_i];"),
            map_expr=map_expr,
            reduce_expr=reduce_expr,
            post_map_expr=post_map_expr,
        )
        self._pass = ElementwiseKernel(
            ", ".join([*_whole_arrays(self._inputs), _STATE]),
            ", ".join([*_whole_arrays(self._outputs), "raw uint8 _later"]),
            operation,
            name,
            preamble=preamble,
            options=options,
        )

    def _reduce(self, inputs: list[ndarray], outputs: list[ndarray], whole: int) -> None:
        count, length, is_first = outputs[0].size, whole, True
        earlier = _core.empty(1, np.uint8, device=outputs[0].device)
        while count:
            parts = max(1, min(length // _LEAST_PER_THREAD, _MOST_THREADS // count))
            nbytes = count * parts * _PARTIAL_BYTES if parts > 1 else 1
            later = _core.empty(nbytes, np.uint8, device=earlier.device)
            state = earlier, is_first, length, parts, whole
            self._pass(*inputs, *state, *outputs, later, size=count * parts)
            if parts == 1:
                return
            earlier, length, is_first = later, parts, False

    def __call__(
        self,
        *args: Any,
        out: ndarray | None = None,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        stream: Stream | None = None,
    ) -> Any:
        """Reduce the inputs over these axes, into the outputs if they follow. Returns those."""
        if stream is not None:
            with stream:
                return self(*args, out=out, axis=axis, keepdims=keepdims)
        args = args if out is None else (*args, out)
        if len(args) not in (self.nin, self.nin + self.nout):
            raise TypeError(
                f"{self.name} takes {self.nin} inputs, then its {self.nout} outputs or none, but "
                f"{len(args)} arguments were given"
            )
        arrays = operands(self.name, *args)
        dtypes = self._signature._dtypes(list(args))
        inputs = [asarray(x, dtype) for x, dtype in zip(arrays[: self.nin], dtypes, strict=False)]
        pairs = list(zip(self._inputs, inputs, strict=True))
        shape = np.broadcast_shapes(*(x.shape for declared, x in pairs if not declared.is_raw))
        everything = range(len(shape))
        reduced = sorted(normalize_axis_tuple(everything if axis is None else axis, len(shape)))
        kept = [k for k in everything if k not in reduced]
        whole = math.prod(shape[k] for k in reduced)
        if not whole and self.identity is None:
            raise ValueError(f"{self.name} has no identity, so it cannot reduce an empty axis")

        wanted = tuple(shape[k] if k in kept else 1 for k in (everything if keepdims else kept))
        outputs = list(args[self.nin :]) or [
            _core.empty(wanted, dtype, device=arrays[0].device) for dtype in dtypes[self.nin :]
        ]
        if any(output.shape != wanted for output in outputs):
            raise ValueError(f"{self.name}: each output must have shape {wanted}")
        inputs = [
            x if declared.is_raw else broadcast_to(x, shape).transpose(*kept, *reduced)
            for declared, x in pairs
        ]
        self._reduce(inputs, outputs, whole)
        return outputs[0] if self.nout == 1 else tuple(outputs)
