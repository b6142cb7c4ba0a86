"""Compiles hot programs in the background, while the interpreter runs them.

csrc/device/cuda/compile/background.c decides which are hot. A thread here ends when none is left.
"""

import contextlib
import os
import threading
import time
import warnings

from gpuarr import _core
from gpuarr._core import CompileError, DeviceError
from gpuarr._runtime._registry import hook

__all__ = ["wait_for_compiler"]

_MOST_THREADS = 8
# Once the main thread has ended, programs that cost this much still go to the disk cache, for a
# short while.
_COST_AT_EXIT, _SECONDS_AT_EXIT = 1e-3, 1.0

_SECONDS_BETWEEN_SIGNAL_CHECKS = 0.1

_has_warned = _is_missing = False


@hook
def prepare_compiler() -> None:
    """A fault is left for the first compile to report."""
    from gpuarr._runtime._kernel_cache import compiler_release

    with contextlib.suppress(DeviceError):
        compiler_release()


@hook
def compile_kernel(source: str, architecture: int) -> bytes:
    # Its imports would slow `import gpuarr`.
    from gpuarr._runtime._kernel_cache import cached_kernel

    return cached_kernel(source, architecture)


@hook
def warn_of_no_kernel(cause: Exception) -> None:
    global _has_warned
    if not _has_warned:
        _has_warned = True
        message = f"gpuarr will interpret programs that it cannot compile, more slowly: {cause}"
        warnings.warn(message, RuntimeWarning, stacklevel=2)


def _compile_hottest(least_cost: float) -> bool:
    """False if there was no program to compile."""
    global _is_missing
    claim = _core.claim_hottest_program(least_cost)
    if claim is None:
        return False
    source, architecture, outcome = claim
    cubin = None
    try:
        if not _is_missing:
            cubin = compile_kernel(source, architecture)
    except (CompileError, DeviceError) as error:
        _is_missing = isinstance(error, DeviceError)
        warn_of_no_kernel(error)
    finally:
        outcome.append(cubin)
    return True


class _Compiler(threading.Thread):
    """Not a daemon, so that a short script leaves its hot kernels on disk."""

    def __init__(self) -> None:
        super().__init__(name="gpuarr compiler", daemon=False)
        # Before Python 3.13, Ctrl-C in join() makes a running thread count as ended.
        self.finished = threading.Event()

    def run(self) -> None:
        try:
            self._compile_all()
        finally:
            self.finished.set()

    def _compile_all(self) -> None:
        while threading.main_thread().is_alive():
            if not _compile_hottest(0):
                return
        deadline = time.monotonic() + _SECONDS_AT_EXIT
        while time.monotonic() < deadline and _compile_hottest(_COST_AT_EXIT):
            pass


def _compilers() -> list[_Compiler]:
    return [thread for thread in threading.enumerate() if isinstance(thread, _Compiler)]


@hook
def wake_compiler() -> None:
    spare_cores = max(len(os.sched_getaffinity(0)) // 2, 1)
    if len(_compilers()) < min(spare_cores, _MOST_THREADS):
        # Python starts no thread while it exits. The program then stays interpreted.
        with contextlib.suppress(RuntimeError):
            _Compiler().start()


def wait_for_compiler() -> None:
    """Compile each program that has been interpreted so far, and wait until all are loaded.

    Call it after a first run, and before one that you time. Results never depend on it.
    """
    for _ in range(min(_core.want_every_kernel(), _MOST_THREADS)):
        wake_compiler()
    for thread in _compilers():
        # One that another thread is only just starting has claimed nothing. A wait with no
        # timeout would miss a Ctrl-C that comes just as it begins.
        while thread.is_alive() and not thread.finished.wait(_SECONDS_BETWEEN_SIGNAL_CHECKS):
            pass
    while _compile_hottest(0):
        pass
    _core.load_compiled_kernels()
