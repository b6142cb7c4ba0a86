"""Marks for NVIDIA's profilers. They record nothing: deferred work would not lie between them."""

import contextlib
from collections.abc import Iterator
from typing import Any

__all__ = ["Mark", "RangePop", "RangePush", "profile", "start", "stop", "time_range"]


def _mark(*args: Any, **kwargs: Any) -> None:
    """Records nothing. Use `python -m gpuarr --profile` to find the lines that cost most."""


Mark = RangePush = RangePop = start = stop = _mark


@contextlib.contextmanager
def time_range(*args: Any, **kwargs: Any) -> Iterator[None]:
    """A block or a decorator that records nothing."""
    yield


profile = time_range
