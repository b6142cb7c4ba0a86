"""Gives the core the machine code of a generated kernel."""

from gpuarr._runtime._registry import hook


@hook
def compile_kernel(source: str, architecture: int) -> bytes:
    # Their imports would slow `import gpuarr`.
    from gpuarr._runtime._kernel_cache import cached_kernel
    from gpuarr._shipped_kernels import shipped_kernel

    return shipped_kernel(source, architecture) or cached_kernel(source, architecture)
