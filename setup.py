"""Builds gpuarr._core: in parallel, and only what has changed.

GPUARR_CUDA_ARCHS lists the GPUs that the interpreter and the hand-written kernels are built for, as
in "80 90". Newer ones compile each kernel at its first use. CC, CXX and NVCC name the compilers.
"""

import os
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent / "build_support"))
import prebuilt
import toolkit

C_FLAGS = [
    # These two take 4% off the host's time for a small statement.
    *["-O3", "-fno-plt"],
    "-std=gnu11",
    "-Wall",
    "-Wextra",
    "-Wno-unused-parameter",
    "-Wno-missing-field-initializers",
]
# Each step must round as written. The loops view the same memory as several types.
LOOP_FLAGS = [
    *["-std=c++17", "-Wall", "-g0", "-ftree-vectorize", "-fno-exceptions", "-fno-rtti"],
    *["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing"],
]
# A cubin also serves the later GPUs of its generation.
DEFAULT_ARCHS = "75 80 90 100 120"
# No kernel uses a later feature. Later GPUs share this PTX, which saves a quarter of the build.
NEWEST_PTX = 90


def tool(variable: str, default: str) -> list[str]:
    return shlex.split(os.environ.get(variable, default))


def run(command: list[str]) -> None:
    """A failure ends the build with no traceback, which would bury the compiler's own message."""
    try:
        status = subprocess.run(command).returncode
    except OSError as error:
        raise SystemExit(
            f"cannot run the compiler {command[0]}: {error.strerror}. "
            "Install GCC, or set CC and CXX"
        ) from None
    if status != 0:
        raise SystemExit(f"this command failed: {shlex.join(command)}")


def architectures() -> list[int]:
    names = (os.environ.get("GPUARR_CUDA_ARCHS") or DEFAULT_ARCHS).replace(",", " ").split()
    if not names or not all(name.isdigit() for name in names):
        raise SystemExit(f'GPUARR_CUDA_ARCHS takes numbers, as in "{DEFAULT_ARCHS}", not {names}')
    return sorted(set(map(int, names)))


def nvcc_command() -> list[str]:
    archs = architectures()
    newest = min(archs[-1], NEWEST_PTX)
    return [
        *tool("NVCC", shlex.quote(str(toolkit.find() / "bin/nvcc"))),
        *["-std=c++17", "-O2", "-Ikernels", "-Xcompiler=-fPIC,-fvisibility=hidden"],
        *["--threads=0"] * (len(archs) > 1),
        *(f"-gencode=arch=compute_{min(arch, newest)},code=sm_{arch}" for arch in archs),
        f"-gencode=arch=compute_{newest},code=compute_{newest}",
        "-Xfatbin=-compress-all",
    ]


def cuda_runtime() -> list[str]:
    """Linked statically and kept private, so the extension loads where there is no CUDA."""
    folders = (f"-L{folder}" for folder in toolkit.library_folders())
    return [*folders, "-lcudart_static", "-lrt", "-Wl,--exclude-libs,ALL"]


def write_if_changed(target: Path, text: str) -> None:
    if not target.exists() or target.read_text() != text:
        target.write_text(text)


def embed_kernels(target: Path) -> None:
    """Write the files that NVRTC includes as C strings."""
    files = sorted(
        path
        for folder in ("scalar", "cuda", "window")
        for path in Path("kernels", folder).rglob("*.*h")
        if "interpreter" not in path.parts
    )
    names = "".join(f'"{path.relative_to("kernels")}",\n' for path in files)
    texts = "".join(
        '"' + "".join(f"\\{byte:03o}" for byte in path.read_bytes()) + '",\n' for path in files
    )
    code = (
        f"const int ga_embedded_count = {len(files)};\n"
        f"const char *const ga_embedded_names[] = {{\n{names}}};\n"
        f"const char *const ga_embedded_texts[] = {{\n{texts}}};\n"
    )
    write_if_changed(target, code)


def is_fresh(target: Path, command: list[str]) -> bool:
    listing, record = target.with_suffix(".d"), target.with_suffix(".command")
    if not (
        target.exists()
        and listing.exists()
        and record.exists()
        and record.read_text() == str(command)
    ):
        return False
    needs = [
        Path(name)
        for name in shlex.split(listing.read_text().replace("\\\n", " ").split(":", 1)[1])
    ]
    return all(path.exists() and path.stat().st_mtime <= target.stat().st_mtime for path in needs)


class Build(build_ext):
    def run(self) -> None:
        if self.editable_mode:
            # In place of a temporary folder: the one that `build_ext --inplace` goes on with.
            self.build_temp = (
                f"build/temp.{sysconfig.get_platform()}-{sys.implementation.cache_tag}"
            )
        super().run()

    def command_for(self, source: Path) -> list[str]:
        common = ["-O2", "-fPIC", "-fvisibility=hidden", "-Icsrc", "-Ikernels"]
        if "cpu" in source.parts:
            # A tight loop that happens to straddle two cache lines takes a third longer.
            common.append("-falign-loops=64")
        if prebuilt.is_module(source):
            return [*nvcc_command(), "-Icsrc", "--fmad=false", *prebuilt.own_flags(source)]
        if source.suffix == ".cu":
            return nvcc_command()
        if source.suffix == ".cpp":
            return [*tool("CXX", "c++"), *common, *LOOP_FLAGS, *tool("CXXFLAGS", "")]
        return [*tool("CC", "cc"), *common, *C_FLAGS, *toolkit.include_flags(), *tool("CFLAGS", "")]

    def compile_one(self, source: Path) -> Path:
        target = Path(self.build_temp, "_".join(source.parts[-4:]) + ".o")
        command = [*self.command_for(source), "-MMD", "-MF", str(target.with_suffix(".d"))]
        command += ["-c", str(source), "-o", str(target)]
        if self.force or not is_fresh(target, command):
            target.with_suffix(".command").unlink(missing_ok=True)
            run(command)
            target.with_suffix(".command").write_text(str(command))
        return target

    def make_fatbin(self, module: str, parts: list[Path]) -> tuple[str, Path]:
        fatbin = Path(self.build_temp, module.replace("/", "_") + ".fatbin")
        newest = max(part.stat().st_mtime for part in parts)
        if not fatbin.exists() or fatbin.stat().st_mtime < newest:
            # An interrupted build must leave no file that looks finished.
            partial = fatbin.with_suffix(".partial.fatbin")
            run(prebuilt.fatbin_command(module, parts, partial, nvcc_command()))
            partial.replace(fatbin)
        return module, fatbin

    def compile_all(self, sources: list[Path]) -> list[Path]:
        """Gives the object files, of which the last holds the modules' fatbins."""
        objects: list[Path] = []
        modules: dict[str, list[Path]] = {}
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for source, file in zip(sources, pool.map(self.compile_one, sources), strict=True):
                if prebuilt.is_module(source):
                    modules.setdefault(prebuilt.module_name(source), []).append(file)
                else:
                    objects.append(file)
            images = list(pool.map(self.make_fatbin, modules, modules.values()))
        table = Path(self.build_temp, "prebuilt_images.c")
        write_if_changed(table, prebuilt.embedding_source(images))
        return [*objects, self.compile_one(table)]

    def build_extension(self, ext: Extension) -> None:
        embedded, library = (
            Path(self.build_temp, "embedded_kernels.c"),
            Path(self.get_ext_fullpath(ext.name)),
        )
        for path in (embedded, library):
            path.parent.mkdir(parents=True, exist_ok=True)
        embed_kernels(embedded)
        objects = self.compile_all([*map(Path, ext.sources), embedded])
        link = [
            *tool("CXX", "c++"),
            "-shared",
            *map(str, objects),
            *cuda_runtime(),
            "-pthread",
            "-ldl",
            "-lm",
            "-o",
            str(library),
        ]
        run([*link, *tool("LDFLAGS", "")])


# The slow files go first.
sources = [
    *sorted(Path("kernels").rglob("*.cu")),
    *sorted(Path("kernels/cpu").glob("*.cpp")),
    *sorted(Path("csrc").rglob("*.c")),
]
setup(
    ext_modules=[Extension("gpuarr._core", list(map(str, sources)))],
    cmdclass={"build_ext": Build},
)
