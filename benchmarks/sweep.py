"""Looks for cliffs: map, reduce and scan over many shapes, axes and dtypes, against the floor."""

import argparse
import functools
import itertools
import math
import multiprocessing
import os
import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np

import gpuarr as ga
from benchmarks.floors import copy_bandwidth
from benchmarks.libraries import LOADERS, Library

BYTES = 2**27
DTYPES = ["int8", "float16", "float32", "float64", "complex128"]
# The axes marked -1 share what is left of BYTES. -2 does too, and is made odd.
SHAPES = [
    *[(-1,), (-1, -1), (-2, -2), (-1, 3), (3, -2), (-1, 4), (-1, 17), (-1, 100), (100, -2)],
    *[(-2, -2, -2), (-1, 3, 5), (5, -2, 3), (3, 5, -2), (-1, 64, 64)],
    *[(-2, 7, -2, 3), (8, -1, 32, 32), (3, -2, 5, -2, 7), (-1, -1, -1, -1, -1)],
]
REDUCTIONS = ["sum", "max", "any", "mean", "var"]
WORKS = ["broadcast", "transpose", *REDUCTIONS, "argmax", "cumsum"]
REPEATS = 6
# PyTorch takes seconds for some cases, so it first gets this share of the longest axis.
TRIAL_SHARE = 64


class Case(NamedTuple):
    work: str
    axes: tuple[int, ...]
    pattern: tuple[int, ...]
    dtype: str
    offset: int

    @property
    def shape(self) -> tuple[int, ...]:
        left = BYTES / np.dtype(self.dtype).itemsize / math.prod(n for n in self.pattern if n > 0)
        side = math.ceil(left ** (1 / sum(n < 0 for n in self.pattern)))
        step = 16 if side > 100 else 4
        return tuple({-1: -(-side // step) * step, -2: side | 1}.get(n, n) for n in self.pattern)

    def __str__(self) -> str:
        shape = "x".join(map(str, self.shape))
        return f"{self.work} {list(self.axes)} of {shape} {self.dtype}" + " offset" * self.offset


def works(rank: int) -> Iterator[tuple[str, tuple[int, ...]]]:
    axes = tuple(range(rank))
    for count in range(rank + 1):
        for chosen in itertools.combinations(axes, count):
            yield "broadcast", chosen
            yield from ((work, chosen) for work in REDUCTIONS if chosen)
    for axis in axes:
        yield "argmax", (axis,)
        yield "cumsum", (axis,)
    for order in sorted({axes[::-1], axes[1:] + axes[:1], axes[-1:] + axes[:-1]} - {axes}):
        yield "transpose", order


def all_cases() -> list[Case]:
    return [
        Case(work, axes, pattern, dtype, offset)
        for dtype, offset, pattern in itertools.product(DTYPES, (0, 1), SHAPES)
        for work, axes in works(len(pattern))
        # PyTorch, which checks the results, has no order for complex numbers.
        if "max" not in work or np.dtype(dtype).kind != "c"
    ]


def operands(case: Case, shape: tuple[int, ...], room: Any) -> list[Any]:
    """Views of `room`. The second starts half way, so that no cache helps."""
    x = room[case.offset : case.offset + math.prod(shape)].reshape(shape)
    if case.work != "broadcast":
        return [x]
    shape = tuple(1 if axis in case.axes else n for axis, n in enumerate(shape))
    return [x, room[len(room) // 2 :][: math.prod(shape)].reshape(shape)]


def run_gpuarr(case: Case, x: Any, y: Any = None) -> Any:
    if case.work in ("broadcast", "transpose"):
        result = x + y if case.work == "broadcast" else x.transpose(case.axes).copy()
    else:
        result = getattr(x, case.work)(case.axes if case.work in REDUCTIONS else case.axes[0])
    ga.evaluate(result)
    return result


def run_torch(case: Case, x: Any, y: Any = None) -> Any:
    if case.work in ("broadcast", "transpose"):
        return x + y if case.work == "broadcast" else x.permute(case.axes).contiguous()
    if case.work in ("mean", "var"):
        # PyTorch has neither for integers.
        x = x.double() if case.dtype == "int8" else x
        return x.mean(case.axes) if case.work == "mean" else x.var(case.axes, correction=0)
    method = getattr(x, "amax" if case.work == "max" else case.work)
    return method(case.axes if case.work in REDUCTIONS else case.axes[0])


def agrees(torch: Any, case: Case, got: Any, want: Any) -> bool:
    if case.work in ("mean", "var"):
        rounding = torch.finfo(got.dtype).eps * (1 if case.dtype == "float16" else 1000)
        return got.shape == want.shape and torch.allclose(got, want, rounding, rounding)
    # A running sum in float16 is rounded at other places.
    return (case.work, case.dtype) == ("cumsum", "float16") or torch.equal(got, want)


def room_for(dtype: str, for_any: bool) -> Any:
    """Enough for two operands. It holds -1, 0 and 1, so that sums are exact.

    `any` gets nearly all zeros, since it may stop reading at a true value.
    """
    places = ga.arange(8 * BYTES // np.dtype(dtype).itemsize)
    return (places % 1_000_003 == 7 if for_any else places * 7919 % 1009 % 3 - 1).astype(dtype)


@ga.kernels("compiled")
def compile_kernels(cases: list[Case]) -> None:
    """Fills the disk cache."""
    for case in cases:
        room = ga.empty(8 * BYTES // np.dtype(case.dtype).itemsize, case.dtype)
        run_gpuarr(case, *operands(case, case.shape, room))


def seconds_for(library: Library, call: Callable[[], Any], repeats: int) -> float:
    library.wait(None)
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    library.wait(None)
    return (time.perf_counter() - start) / repeats


def warm_seconds(library: Library, call: Callable[[], Any]) -> float:
    """The first batch may have to wait for the memory pool to grow."""
    return min(seconds_for(library, call, REPEATS) for _ in range(2))


def against_torch(torch: Library, case: Case, room: Any, result: Any, ours: float) -> float:
    """PyTorch's time, or infinity if it is slower on a small share. Checks gpuarr's result."""
    trial_shape = list(case.shape)
    trial_shape[int(np.argmax(trial_shape))] = max(max(trial_shape) // TRIAL_SHARE, 2)
    trial, whole = operands(case, tuple(trial_shape), room), operands(case, case.shape, room)
    if all(seconds_for(torch, lambda: run_torch(case, *trial), 1) > ours for _ in range(2)):
        return math.inf
    if not agrees(torch.xp, case, torch.xp.from_dlpack(result), run_torch(case, *whole)):
        raise AssertionError(f"wrong result for {case}")
    once = seconds_for(torch, lambda: run_torch(case, *whole), 1)
    return once if once > 2 * ours else warm_seconds(torch, lambda: run_torch(case, *whole))


class Timing(NamedTuple):
    case: Case
    seconds: float
    over_floor: float
    over_torch: float

    @property
    def is_cliff(self) -> bool:
        return self.over_floor > 2 or self.over_torch > 1.1


def measure(cases: list[Case], torch: Library | None) -> Iterator[Timing]:
    gpuarr, bandwidth = LOADERS["gpuarr"](), copy_bandwidth()
    groups = defaultdict(list)
    for case in cases:
        groups[case.dtype, case.work == "any"].append(case)
    for kind, group in groups.items():
        room = room_for(*kind)
        their_room = torch and torch.xp.from_dlpack(room.copy())
        for case in group:
            inputs = operands(case, case.shape, room)
            result = run_gpuarr(case, *inputs)
            ours = warm_seconds(gpuarr, functools.partial(run_gpuarr, case, *inputs))
            floor = sum(x.nbytes for x in (*inputs, result)) / bandwidth
            theirs = against_torch(torch, case, their_room, result, ours) if torch else math.inf
            yield Timing(case, ours, ours / floor, ours / theirs)


def summarise(timings: list[Timing]) -> None:
    print(
        "\n| Work | Dtype | Cases | Median over floor | Worst | Over 2x floor | Over 1.1x PyTorch |"
    )
    print("|---|---|" + "--:|" * 5)
    for work, dtype in itertools.product(WORKS, DTYPES):
        group = [t for t in timings if (t.case.work, t.case.dtype) == (work, dtype)]
        if ratios := [t.over_floor for t in group]:
            print(
                f"| {work} | {dtype} | {len(group)} | {statistics.median(ratios):.2f} "
                f"| {max(ratios):.1f} | {sum(ratio > 2 for ratio in ratios)} "
                f"| {sum(t.over_torch > 1.1 for t in group)} |"
            )


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("cases", nargs="?", default="", help="a regular expression")
    parser.add_argument("--alone", action="store_true", help="no PyTorch, and so no check")
    parser.add_argument("--all", action="store_true", help="list every case, not just the cliffs")
    options = parser.parse_args()
    if ga.Device().type != "cuda":
        parser.error("the sweep needs a GPU")
    cases = [case for case in all_cases() if re.search(options.cases, str(case))]
    # Neighbouring cases share kernels, so each process takes runs of them.
    with ProcessPoolExecutor(os.cpu_count(), multiprocessing.get_context("spawn")) as pool:
        compiled = pool.map(
            compile_kernels, (cases[at : at + 32] for at in range(0, len(cases), 32))
        )
        torch = None if options.alone else LOADERS["torch"]()
        list(compiled)
    timings = []
    ga.configure(kernels="compiled")
    for timing in measure(cases, torch):
        timings.append(timing)
        if options.all or timing.is_cliff:
            print(
                f"{timing.case}: {timing.seconds * 1e6:.0f} us, {timing.over_floor:.2f}x floor, "
                f"{timing.over_torch:.2f}x PyTorch"
            )
    summarise(timings)
    return 0


if __name__ == "__main__":
    sys.exit(main())
