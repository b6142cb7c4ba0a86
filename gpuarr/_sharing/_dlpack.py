"""DLPack: arrays shared with other libraries. The capsules are made in csrc/py/dlpack.c."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import Any

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._runtime._device import Device, device_number
from gpuarr._runtime._registry import method
from gpuarr._runtime._typing import DeviceLike

# As in csrc/py/dlpack.h.
_CPU, _CUDA, _PINNED, _MANAGED = 1, 2, 3, 13
_VERSION = (1, 0)
_LEGACY_STREAM, _NO_SYNC = 1, -1


@method("__dlpack_device__")
def _dlpack_device(x: ndarray, /) -> tuple[int, int]:
    """DLPack's type and number for the array's memory."""
    if x.device.type == "cpu":
        return _CPU, 0
    if x.memory == "pinned":
        return _PINNED, 0
    return _CUDA if x.memory == "device" else _MANAGED, int(str(x.device).partition(":")[2])


def _device_named(place: tuple[int, int]) -> Device:
    if place == (_CPU, 0):
        return Device("cpu")
    if place[0] == _CUDA:
        return Device(f"cuda:{place[1]}")
    raise BufferError(f"gpuarr cannot export to DLPack device {place}")


def _obstacle(x: ndarray) -> str | None:
    """Why a consumer cannot be given this very memory."""
    if x.size == 0:
        return None
    if not x._items_aligned:
        return "its elements are not aligned"
    if any(stride < 0 and length > 1 for stride, length in zip(x.strides, x.shape, strict=True)):
        return "it has a negative stride, on which some consumers abort"
    return None


def _must_wait(place: tuple[int, int], stream: Any) -> bool:
    """gpuarr works on the legacy stream. Any other consumer is given finished work."""
    if stream is None:
        return place[0] != _CUDA
    if place[0] == _CPU:
        raise ValueError(f"memory on the host has no streams, so stream={stream!r} must be None")
    stream = operator.index(stream)
    if stream < _NO_SYNC:
        raise ValueError(f"{stream} is not a CUDA stream")
    return place[0] != _CUDA or stream not in (_NO_SYNC, _LEGACY_STREAM)


@method("__dlpack__")
def _dlpack(
    x: ndarray,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A DLPack capsule. Until its consumer lets go, work on this memory is not deferred."""
    own = _dlpack_device(x)
    place = own if dl_device is None else (int(dl_device[0]), int(dl_device[1]))
    target = x.device if place == own else _device_named(place)
    must_wait = _must_wait(place, stream)
    reachable = target == x.device or (target.type == "cpu" and x.memory != "device")
    obstacle = _obstacle(x) if reachable else f"it is on {x.device}, not {target}"
    if obstacle and copy is not None and not copy:
        raise BufferError(f"cannot share the array without a copy: {obstacle}")
    copied = bool(copy or obstacle)
    if not reachable:
        x = x.to_device(target)
    elif copied:
        x = _core.create(None, x, None, "K", None, x.memory, x)
    versioned = max_version is not None and max_version[0] >= _VERSION[0]
    if x._read_only and not versioned:
        raise BufferError(
            "the array is read-only, which DLPack before 1.0 cannot say: export x.copy()"
        )
    return _core.export_dlpack(x, place, versioned, copied, must_wait)


def gpu_of(producer: Any) -> Device | None:
    """The GPU that an array of any library names through DLPack, if it names one."""
    if not hasattr(producer, "__dlpack_device__"):
        return None
    kind, ordinal = producer.__dlpack_device__()
    return Device(f"cuda:{int(ordinal)}") if kind in (_CUDA, _MANAGED) else None


def _on_its_gpu(producer: Any, export: Callable[[], Any]) -> Any:
    """A stream's handle means that of the current GPU, so the producer's must be current."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(producer, torch.Tensor):
        # PyTorch keeps a note of its own, which can differ from CUDA's current context.
        with torch.cuda.device(producer.device):
            return export()
    return _core.call_on_gpu(device_number(gpu_of(producer)), export)


def _imported(producer: Any, may_move: bool, copy: bool | None) -> ndarray:
    if not hasattr(producer, "__dlpack__"):
        raise AttributeError(
            f"from_dlpack needs an array with a __dlpack__ method, not {type(producer).__name__}"
        )
    # PyTorch exports such a tensor's memory and says nothing of the sign.
    if hasattr(producer, "resolve_neg") and producer.is_neg():
        raise BufferError("the tensor is a negated view of its memory: pass t.resolve_neg()")
    kind = int(producer.__dlpack_device__()[0])
    stream = {"stream": _LEGACY_STREAM} if kind in (_CUDA, _MANAGED) else {}
    wishes: dict[str, Any] = {"max_version": _VERSION}
    if copy is not None and not copy:
        wishes["copy"] = False
    if may_move and kind not in (_CPU, _CUDA, _PINNED, _MANAGED):
        wishes["dl_device"] = (_CPU, 0)

    def export() -> Any:
        try:
            return producer.__dlpack__(**stream, **wishes)
        except TypeError:
            # A producer from before DLPack 1.0, which never copies.
            return producer.__dlpack__(**stream)

    return _core.import_dlpack(_on_its_gpu(producer, export) if stream else export())


def from_dlpack(
    x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None
) -> ndarray:
    """An array over another library's memory, on the device where that lies.

    It is a copy if `copy` is true, or if `device` names another device.
    """
    source = x if isinstance(x, ndarray) else _imported(x, device is not None, copy)
    shared = source[...]
    if device is None or Device(device) == shared.device:
        return shared.copy("K") if copy else shared
    if copy is not None and not copy:
        raise BufferError(f"the array is on {shared.device}, so {device} can have only a copy")
    return shared.to_device(device)
