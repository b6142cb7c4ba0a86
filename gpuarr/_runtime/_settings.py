"""The guards' and the evaluator's settings."""

import atexit
import operator
import os
from typing import Any, Literal

import numpy as np

from gpuarr import _core
from gpuarr._runtime._device import Device, device_number
from gpuarr._runtime._scope import ALLOW_SCALAR, DEVICE, FUSION, KERNELS, TRANSFERS, Scope

__all__ = ["allow_scalar", "configure", "fusion", "kernels", "transfers"]

_MODES = ("auto", "explicit", "strict")
_KERNEL_MODES = ("auto", "interpreted", "compiled")
# As in csrc/base/settings.h.
SCALAR_WARN = 2
_SWITCH_WORDS = {"1": 1, "true": 1, "yes": 1, "on": 1, "0": 0, "false": 0, "no": 0, "off": 0}


def _switch(name: str, enabled: Any) -> int:
    if not isinstance(enabled, int | np.bool_):
        raise TypeError(f"{name} takes True or False, not {enabled!r}")
    return int(bool(enabled))


def _scalar_mode(name: str, mode: Any) -> int:
    if isinstance(mode, str) and mode == "warn":
        return SCALAR_WARN
    if not isinstance(mode, int | np.bool_):
        raise TypeError(f"{name} takes True or False, or 'warn', not {mode!r}")
    return int(bool(mode))


def _mode(mode: str) -> int:
    if mode not in _MODES:
        raise ValueError(f"the transfer mode is 'auto', 'explicit' or 'strict', not {mode!r}")
    return _MODES.index(mode)


def _kernel_mode(mode: str) -> int:
    if mode not in _KERNEL_MODES:
        raise ValueError(f"kernels are 'auto', 'interpreted' or 'compiled', not {mode!r}")
    return _KERNEL_MODES.index(mode)


def _thread_count(count: int) -> int:
    if operator.index(count) < 1:
        raise ValueError(f"the cpu device needs at least 1 thread, not {count}")
    return operator.index(count)


def transfer_mode() -> str:
    return _MODES[_core.get_setting(TRANSFERS)]


def allow_scalar(enabled: bool | Literal["warn"] = True) -> Scope:
    """Permit reading and writing single elements, in a `with` block or a decorated function.

    With "warn", a line that passes 1,000 accesses gets one ScalarIndexingWarning.
    """
    return Scope(ALLOW_SCALAR, _scalar_mode("allow_scalar()", enabled))


def transfers(mode: str) -> Scope:
    """Choose which transfers may happen unasked, in a `with` block or a decorated function.

    "auto" uploads NumPy operands. "explicit", the default, refuses them.
    "strict" also refuses NumPy's own downloads, such as np.asarray(x).
    """
    return Scope(TRANSFERS, _mode(mode))


def fusion(enabled: bool) -> Scope:
    """With False, launch each operation at its call. The results have the same bits."""
    return Scope(FUSION, _switch("fusion()", enabled))


def kernels(mode: str) -> Scope:
    """Choose how a GPU runs programs, in a `with` block or a decorated function.

    "auto", the default, interprets a program until it is hot and its kernel is compiled, and
    queues small tasks. "interpreted" uses no such kernel, and "compiled" waits for each; both
    launch every task. All give the same bits.
    """
    return Scope(KERNELS, _kernel_mode(mode))


def configure(
    *,
    device: Device | str | None = None,
    allow_scalar: bool | Literal["warn"] | None = None,
    transfers: str | None = None,
    fusion: bool | None = None,
    kernels: str | None = None,
    cpu_threads: int | None = None,
) -> None:
    """Set the defaults for every thread of the process."""
    chosen = {
        DEVICE: None if device is None else _core.start_device(device),
        ALLOW_SCALAR: None if allow_scalar is None else _scalar_mode("allow_scalar=", allow_scalar),
        TRANSFERS: None if transfers is None else _mode(transfers),
        FUSION: None if fusion is None else _switch("fusion=", fusion),
        KERNELS: None if kernels is None else _kernel_mode(kernels),
    }
    if cpu_threads is not None:
        _core.set_cpu_threads(_thread_count(cpu_threads))
    for setting, value in chosen.items():
        if value is not None:
            _core.set_default(setting, value)


def _read_environment() -> None:
    for variable, setting, parse in [
        ("GPUARR_DEVICE", DEVICE, device_number),
        ("GPUARR_ALLOW_SCALAR", ALLOW_SCALAR, _parse_scalar_mode),
        ("GPUARR_TRANSFERS", TRANSFERS, _mode),
        ("GPUARR_FUSION", FUSION, _parse_switch),
        ("GPUARR_KERNELS", KERNELS, _kernel_mode),
    ]:
        if text := os.environ.get(variable, "").strip().lower():
            try:
                _core.set_default(setting, parse(text))
            except ValueError as error:
                raise ValueError(f"{variable}: {error}") from None


def _default_thread_count() -> int:
    if text := os.environ.get("GPUARR_CPU_THREADS", "").strip():
        if not (text.isdecimal() and int(text) > 0):
            raise ValueError(f"GPUARR_CPU_THREADS: use a positive integer, not {text!r}")
        return int(text)
    # OpenMP's may list a number for each level of nesting. Its faults are not gpuarr's to raise.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return (outermost.isdecimal() and int(outermost)) or len(os.sched_getaffinity(0))


def _parse_switch(text: str) -> int:
    if text not in _SWITCH_WORDS:
        raise ValueError(f"use 1 or 0, not {text!r}")
    return _SWITCH_WORDS[text]


def _parse_scalar_mode(text: str) -> int:
    if text != "warn" and text not in _SWITCH_WORDS:
        raise ValueError(f"use 1 or 0, or warn, not {text!r}")
    return _SWITCH_WORDS.get(text, SCALAR_WARN)


_read_environment()
_core.set_cpu_threads(_default_thread_count())
# Neither may leave another thread's task on the cpu device half done.
atexit.register(_core.pin_gil)
os.register_at_fork(
    before=_core.pin_gil,
    after_in_parent=lambda: _core.unpin_gil(False),
    after_in_child=lambda: _core.unpin_gil(True),
)
