"""The parameters of an ElementwiseKernel, and the CUDA source around its operation."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

C_TYPES = {
    "bool": "bool",
    "int8": "signed char",
    "int16": "short",
    "int32": "int",
    "int64": "long long",
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "uint32": "unsigned int",
    "uint64": "unsigned long long",
    "float16": "float16",
    "float32": "float",
    "float64": "double",
    "complex64": "complex<float>",
    "complex128": "complex<double>",
}

_KERNEL = """\
#include <gpuarr/elementwise.cuh>
{declarations}
#line 1 "preamble"
{preamble}
#line 1 "parameters"
extern "C" __global__ void {symbol}({parameters}, const gpuarr::Shaped<{ndim}> _space) {{
    gpuarr::Indexer<{ndim}> _ind(_space);
#line 1 "loop_prep"
{loop_prep}
    ;
    for (ptrdiff_t i = ptrdiff_t(blockIdx.x) * blockDim.x + threadIdx.x; i < _ind.size();
         i += ptrdiff_t(gridDim.x) * blockDim.x) {{
        _ind.set(i);
        {elements}
#line 1 "operation"
{operation}
        ;
    }}
#line 1 "after_loop"
{after_loop}
    ;
}}
"""


class Declared(NamedTuple):
    name: str
    # A dtype's name, or a letter that stands for one.
    type: str
    is_raw: bool
    is_output: bool


class Form(NamedTuple):
    """What a kernel's source depends on, for one argument. A number has no axes."""

    dtype: np.dtype[Any]
    ndim: int = 0
    is_contiguous: bool = False


def parse_parameters(text: str, is_output: bool) -> list[Declared]:
    found = []
    for part in text.split(",") if text.strip() else []:
        words = re.fullmatch(r"\s*(raw\s+)?(\w+)\s+([A-Za-z_]\w*)\s*", part, re.ASCII)
        if not words or not (words[2] in C_TYPES or re.fullmatch("[A-Za-z]", words[2])):
            raise ValueError(
                f"{part.strip()!r} is not a parameter. Write a dtype or one letter, then a name, "
                "as in 'float32 x', 'T y' or 'raw T z'"
            )
        found.append(Declared(words[3], words[2], bool(words[1]), is_output))
    return found


def kernel_code(
    symbol: str,
    declared_as: Sequence[Declared],
    forms: Sequence[Form],
    ndim: int,
    code: dict[str, str],
) -> str:
    """`code` has the user's text for each hole in the template."""
    declarations, parameters, elements = set(), [], []
    for declared, form in zip(declared_as, forms, strict=True):
        name, c_type = declared.name, C_TYPES[form.dtype.name]
        if form.dtype.kind == "c":
            declarations.add("#include <cupy/complex.cuh>")
        if declared.type not in C_TYPES:
            declarations.add(f"typedef {c_type} {declared.type};")
        element = c_type if declared.is_output else f"const {c_type}"
        array = f"gpuarr::Array<{element}, {form.ndim}, {str(form.is_contiguous).lower()}>"
        if not form.ndim:
            parameters.append(f"{element} {name}")
        elif declared.is_raw:
            parameters.append(f"const {array} {name}")
        else:
            parameters.append(f"const {array} _raw_{name}")
            index = "i" if form.is_contiguous else "_ind.get()"
            elements.append(f"{element} {'&' * declared.is_output}{name} = _raw_{name}[{index}];")
    if any(re.search(r"\bcomplex\s*<", text) for text in code.values()):
        declarations.add("#include <cupy/complex.cuh>")
    return _KERNEL.format(
        declarations="\n".join(sorted(declarations)),
        symbol=symbol,
        parameters=", ".join(parameters),
        ndim=ndim,
        elements=" ".join(elements),
        **code,
    )
