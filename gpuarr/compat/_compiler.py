"""cupy.cuda.compiler."""

from gpuarr._core import CompileError as CompileException

__all__ = ["CompileException"]
