"""Finds CUDA 13's headers and compiler: an installed Toolkit's, or else NVIDIA's wheels'."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
import tomllib
from pathlib import Path

# One release for all the parts: the compiler's own dependencies are unpinned.
WHEELS = ["cuda-toolkit[cudart,nvrtc,cublas,cusolver,cufft,cusparse,cccl,nvcc,nvvm,crt]==13.0.*"]

_NEEDED = [
    "bin/nvcc",
    *(
        f"include/{name}.h"
        for name in ("cuda", "nvrtc", "cublas_v2", "cusolverDn", "cufft", "cusparse")
    ),
]


def _is_toolkit(root: Path) -> bool:
    if not all((root / name).is_file() for name in _NEEDED):
        return False
    return bool(
        re.search(rb"#define CUDA_VERSION 13\d\d\d", (root / "include/cuda.h").read_bytes())
    )


def installed() -> Path | None:
    """CUDA_HOME or CUDA_PATH if set; else the Toolkit of the nvcc on PATH, or /usr/local/cuda."""
    if named := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        roots = [Path(named)]
    else:
        nvcc = shutil.which("nvcc")
        roots = [*([Path(nvcc).resolve().parent.parent] if nvcc else []), Path("/usr/local/cuda")]
    return next(filter(_is_toolkit, roots), None)


def find() -> Path:
    from_wheels = (Path(folder, "nvidia", "cu13") for folder in sys.path)
    root = installed() or next(filter(_is_toolkit, from_wheels), None)
    if root is None:
        raise SystemExit(f"building gpuarr needs CUDA 13: pip install '{WHEELS[0]}'")
    return root


def missing_wheels() -> list[str]:
    return [] if installed() else WHEELS


def library_folders() -> list[Path]:
    return [find() / name for name in ("lib64", "lib")]


def include_flags() -> list[str]:
    # NumPy is not there yet when the Makefile asks for the requirements.
    import numpy

    folders = [sysconfig.get_path("include"), numpy.get_include(), find() / "include"]
    return [f"-isystem{folder}" for folder in folders]


if __name__ == "__main__":
    # For the Makefile.
    if sys.argv[1] == "includes":
        print(shlex.join(include_flags()))
    else:
        project = tomllib.loads(Path("pyproject.toml").read_text())
        print(*project["build-system"]["requires"], *missing_wheels(), sep="\n")
