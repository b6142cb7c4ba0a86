"""Makes the source and the options of a kernel for CuPy fit NVRTC, which has no host headers."""

import re
from collections.abc import Sequence

import numpy as np

from gpuarr._user_kernels._compiling import strings

# What stands in for a header of the host's. NVRTC has the functions of the last row built in.
_STAND_INS = {
    "stdint.h|cstdint|inttypes.h": "#include <cuda/std/cstdint>",
    "limits.h|climits": "#include <cuda/std/climits>",
    "math.h|cmath|float.h|cfloat": "#include <cupy/math_constants.h>",
    "stdio.h|cstdio|stdlib.h|cstdlib|stddef.h|cstddef|assert.h|cassert|cuda.h|cuda_runtime.h": "",
}
# The names that CuPy's ElementwiseKernel has without an #include, and what supplies them.
_IMPLIED = {
    r"u?int\d+_t": "#include <cuda/std/cstdint>",
    "M_PI|INFINITY|NAN|CUDART_(INF|NAN)(_F)?": "#include <cupy/math_constants.h>",
    "atomicAdd|atomicMax|atomicMin": "#include <cupy/atomics.cuh>",
}


def without_host_headers(code: str) -> str:
    for names, stand_in in _STAND_INS.items():
        code = re.sub(rf'#[ \t]*include[ \t]*[<"]({names})[>"]', stand_in, code)
    return code


def full_preamble(preamble: str, *other_code: str) -> str:
    """The preamble after the headers for the names that the code uses, and does not define."""
    code = "\n".join([preamble, *other_code])
    headers = [
        header
        for names, header in _IMPLIED.items()
        if re.search(rf"\b({names})\b", code)
        and not re.search(rf"\b(typedef[\w ]+|using|define|double|float)\s+({names})\b[^(]", code)
    ]
    return "\n".join([*headers, '#line 1 "preamble"', without_host_headers(preamble)])


def with_sized_types(parameters: str) -> str:
    """CuPy takes any of NumPy's names for a dtype, so its `float x` is `float64 x`."""
    return re.sub(
        r"\b\w{2,}(?=\s+\w+\s*(,|$))",
        lambda word: np.dtype(word[0]).name if word[0] in np.sctypeDict else word[0],
        parameters,
    )


def nvrtc_options(options: Sequence[str]) -> tuple[str, ...]:
    """Leaves out nvcc's level of optimisation. NVRTC always has the highest."""
    return tuple(each for each in strings("options", options) if not re.fullmatch(r"-O\d", each))
