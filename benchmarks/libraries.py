"""The libraries under test, behind one interface."""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import gpuarr as ga
from benchmarks.row import Body, Row
from gpuarr import _core


class Namespace:
    """A module with a few more names. `library` is that of Row.spellings."""

    def __init__(self, library: str, module: Any, special: Any, **more: Any) -> None:
        self.library, self.module, self.special = library, module, special
        self.erf, self.gammaln = special.erf, special.gammaln
        vars(self).update(more)

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, getattr(self.module, name))
        return getattr(self.module, name)


@dataclass
class Library:
    xp: Namespace
    version: str
    # wait(result) returns once the device is idle.
    wait: Callable[[Any], object]
    prepare: Callable[[Row, Body], Body | None] = lambda row, body: body
    # peak(work) runs work(), and gives the most bytes that arrays held beyond those at the start.
    peak: Callable[[Callable[[], object]], int] | None = None
    # Gives what to call on each such result, so that no work is dropped or merged with the next.
    launcher: Callable[[Any], Callable[[Any], object] | None] = lambda result: None


def cpu_threads() -> int:
    count: int = _core.set_cpu_threads(1)
    _core.set_cpu_threads(count)
    return count


def _gpuarr() -> Library:
    def evaluate_parts(parts: tuple[Any, ...]) -> None:
        ga.evaluate(*[part for part in parts if type(part) is ga.ndarray])

    def launcher(result: Any) -> Callable[[Any], object] | None:
        if isinstance(result, tuple):
            return evaluate_parts
        return ga.evaluate if type(result) is ga.ndarray else None

    def peak(work: Callable[[], object]) -> int:
        ga.reset_counters()
        start = ga.counters()["bytes_in_use"]
        work()
        return ga.counters()["peak_bytes"] - start

    xp = Namespace("gpuarr", ga, ga.special, upload=ga.to_device, download=ga.to_host)
    return Library(
        xp, ga.__version__, lambda result: ga.synchronize(), peak=peak, launcher=launcher
    )


def _numpy() -> Library:
    special = importlib.import_module("scipy.special")
    xp = Namespace("numpy", np, special, upload=np.array, download=np.array)
    return Library(xp, np.__version__, lambda result: None)


def _numexpr() -> Library:
    numexpr, special = map(importlib.import_module, ("numexpr", "scipy.special"))
    numexpr.set_num_threads(cpu_threads())

    def evaluate(expression: str, **operands: Any) -> Any:
        """A literal would be a double, so each number is an operand, in single precision."""
        singles = {k: np.float32(v) if type(v) is float else v for k, v in operands.items()}
        return numexpr.evaluate(expression, singles)

    xp = Namespace("numexpr", np, special, upload=np.array, download=np.array, evaluate=evaluate)
    return Library(
        xp,
        numexpr.__version__,
        lambda result: None,
        lambda row, body: body if "numexpr" in row.spellings else None,
    )


def _cupy() -> Library:
    cupy, special = map(importlib.import_module, ("cupy", "cupyx.scipy.special"))
    pool = cupy.get_default_memory_pool()

    def peak(work: Callable[[], object]) -> int:
        used = [pool.used_bytes()]

        def allocate(size: int) -> Any:
            memory = pool.malloc(size)
            used.append(pool.used_bytes())
            return memory

        with cupy.cuda.using_allocator(allocate):
            work()
        return max(used) - used[0]

    xp = Namespace("cupy", cupy, special, upload=cupy.asarray, download=cupy.asnumpy)
    return Library(xp, cupy.__version__, lambda result: cupy.cuda.Device().synchronize(), peak=peak)


def _torch() -> Library:
    torch = importlib.import_module("torch")
    xp = Namespace(
        "torch",
        torch,
        torch.special,
        upload=lambda host: torch.from_numpy(host).cuda(),
        download=lambda x: torch.as_tensor(x).cpu().numpy(),
        max=torch.amax,
    )
    return Library(xp, torch.__version__, lambda result: torch.cuda.synchronize())


def _torch_compile() -> Library:
    library = _torch()
    torch = library.xp.module

    def compiled(row: Row, body: Body) -> Body | None:
        # All the bodies count as one function, which would turn dynamic and then stay eager.
        torch.compiler.reset()
        return torch.compile(body, dynamic=False) if row.torch_compile else None

    library.prepare = compiled
    return library


def _jax() -> Library:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax, special = map(importlib.import_module, ("jax", "jax.scipy.special"))
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")
    xp = Namespace("jax", jax.numpy, special, upload=jax.device_put, download=np.asarray)
    return Library(
        xp,
        jax.__version__,
        jax.block_until_ready,
        lambda row, body: jax.jit(body) if row.jit else None,
    )


CPU_PEERS = ["numpy", "numexpr"]
GPU_PEERS = ["cupy", "torch", "jax.jit", "torch.compile"]
LOADERS = {
    "gpuarr": _gpuarr,
    "numpy": _numpy,
    "numexpr": _numexpr,
    "cupy": _cupy,
    "torch": _torch,
    "jax.jit": _jax,
    "torch.compile": _torch_compile,
}
