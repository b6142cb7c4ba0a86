"""The CUDA modules that nvcc builds ahead of time, and that the extension carries as fatbins.

Each kernels/NAME.cu is the module NAME, except for the sorts, which have host code and are linked.
A line "// nvcc: FLAGS" in a module's source gives it flags of its own. A line
"// module: NAME" makes the source a further part of that module; all its parts need -rdc=true.
"""

import hashlib
import re
import shlex
from pathlib import Path

KERNELS = Path("kernels")


def is_module(source: Path) -> bool:
    return source.suffix == ".cu" and not source.is_relative_to(KERNELS / "sort")


def module_name(source: Path) -> str:
    named = re.search(r"^// module: (.*)$", source.read_text(), re.MULTILINE)
    return named[1] if named else source.relative_to(KERNELS).with_suffix("").as_posix()


def own_flags(source: Path) -> list[str]:
    lines = re.findall(r"^// nvcc: (.*)$", source.read_text(), re.MULTILINE)
    return shlex.split(" ".join(lines))


def fatbin_command(module: str, parts: list[Path], fatbin: Path, nvcc: list[str]) -> list[str]:
    """It starts from object files, because `nvcc -c` is the one form that ccache caches."""
    objects = list(map(str, parts))
    if "-rdc=true" in own_flags(KERNELS / f"{module}.cu"):
        # The device link drops the PTX, so a GPU that the build left out cannot run this module.
        return [*nvcc, "-dlink", "-fatbin", "-cudadevrt=none", *objects, "-o", str(fatbin)]
    return ["objcopy", "-Obinary", "--only-section=.nv_fatbin", *objects, str(fatbin)]


def embedding_source(images: list[tuple[str, Path]]) -> str:
    """C that defines ga_prebuilt_images, from modules' names and their fatbins."""
    lines, rows = ['#include "device/cuda/compile/prebuilt.h"'], []
    for number, (module, path) in enumerate(images):
        symbol = f"ga_fatbin_{number}"
        lines += [
            # The digest makes the text change whenever the file does.
            f"// {hashlib.sha256(path.read_bytes()).hexdigest()}",
            f'__asm__(".pushsection .rodata; .balign 16; {symbol}: .incbin \\"{path}\\"; "',
            '        ".popsection");',
            f'extern const char {symbol}[] __attribute__((visibility("hidden")));',
        ]
        rows.append(f'{{"{module}", {symbol}}},')
    table = ["const ga_prebuilt_image ga_prebuilt_images[] = {", *rows, "{NULL}};\n"]
    return "\n".join(lines + table)
