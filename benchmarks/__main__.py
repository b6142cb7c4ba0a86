"""Times each row on gpuarr and on the installed peers, checks results, and prints the ratios."""

import argparse
import functools
import importlib
import operator
import os
import pkgutil
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import gpuarr as ga
from benchmarks.floors import copy_bandwidth, launch_timer
from benchmarks.libraries import CPU_PEERS, GPU_PEERS, LOADERS, Library, cpu_threads
from benchmarks.row import Body, Row
from gpuarr import _core

BATCH_SECONDS, BATCHES = 0.01, 7
# Less than this may stay in the GPU's cache, and has no floor.
CACHED_BYTES = 100 << 20
# Gives the seconds a call, over so many calls.
Timer = Callable[[int], float]


def all_rows() -> list[tuple[str, Row]]:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = [
        importlib.import_module(f"benchmarks.{name}") for name in names if name.startswith("rows_")
    ]
    return [
        (module.__name__.partition("rows_")[2], row) for module in modules for row in module.ROWS
    ]


def batch_timer(library: Library, call: Body, inputs: list[Any]) -> Timer:
    sample = call(*inputs)
    launch = library.launcher(sample)
    # The order in which results are asked for is part of a kernel.
    if launch:
        launch(sample)
    library.wait(sample)
    del sample
    ga.wait_for_compiler()

    def timed(repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            result = call(*inputs)
            if launch:
                launch(result)
        library.wait(result)
        return (time.perf_counter() - start) / repeats

    return timed


def median_seconds(timers: dict[str, Timer]) -> dict[str, float]:
    """The libraries take turns, so that a busy host or a cold GPU slows them alike."""
    once = {name: timed(1) for name, timed in timers.items()}
    quick = [name for name in timers if once[name] <= 0.1]
    # A slow call is timed only three times, and that was the first.
    times = {name: [] if name in quick else [once[name]] for name in timers}
    repeats = dict.fromkeys(timers, 1)
    # A few cold calls would make the batches too short.
    for name in quick * 2:
        repeats[name] = int(BATCH_SECONDS / timers[name](repeats[name])) + 3
    for turn in range(BATCHES):
        for name, timed in timers.items():
            # The others have had the host's caches since this one's last turn.
            if warming := repeats[name] // 4:
                timed(warming)
            if name in quick or turn < 2:
                times[name].append(timed(repeats[name]))
    return {name: statistics.median(times[name]) for name in timers}


def device_inputs(row: Row, library: Library, hosts: list[Any]) -> list[Any]:
    return list(row.setup(library.xp, *hosts) if row.setup else map(library.xp.upload, hosts))


def as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def error_of(row: Row, result: Any, hosts: list[Any]) -> float:
    results = tuple(ga.to_host(part) for part in as_tuple(result))
    if row.check:
        return row.check(results if isinstance(result, tuple) else results[0], *hosts)
    numpy, body = LOADERS["numpy"](), row.body_for("numpy") or row.body
    errors: list[Any] = []
    for got, want in zip(
        results, as_tuple(body(numpy.xp, *device_inputs(row, numpy, hosts))), strict=True
    ):
        if got.shape != np.shape(want):
            return np.inf
        errors.append(
            0 if np.array_equal(got, want) else np.linalg.norm(got - want) / np.linalg.norm(want)
        )
    return float(np.max(errors))


@dataclass
class Outcome:
    row: Row
    seconds: dict[str, float] = field(default_factory=dict)
    peak_bytes: dict[str, int] = field(default_factory=dict)
    # These are gpuarr's.
    launches: int = 0
    input_bytes: int = 0
    output_bytes: int = 0
    error: float | None = None

    @property
    def ratio(self) -> float:
        peers = (value for name, value in self.seconds.items() if name != "gpuarr")
        return self.seconds["gpuarr"] / min(peers, default=np.nan)

    @property
    def is_wrong(self) -> bool:
        return self.error is not None and not self.error <= self.row.tolerance


def device_bytes(values: Iterable[Any]) -> int:
    return sum(value.nbytes for value in values if isinstance(value, ga.ndarray))


def try_once(
    outcome: Outcome, name: str, library: Library, hosts: list[Any], check: bool
) -> Timer | None:
    """Notes all but the warm time. None if the library has no spelling of the row."""
    row = outcome.row
    body = row.body_for(library.xp.library)
    call = body and library.prepare(row, functools.partial(body, library.xp))
    if not call:
        return None
    inputs = device_inputs(row, library, hosts)
    library.wait(inputs)
    result = call(*inputs)
    library.wait(result)
    if name == "gpuarr":
        outcome.input_bytes = device_bytes(inputs)
        outcome.output_bytes = device_bytes(as_tuple(result))
        outcome.error = error_of(row, result, hosts) if check else None
    del result
    # Reductions share a launch only once their kernel is compiled.
    ga.wait_for_compiler()
    if library.peak:
        outcome.peak_bytes[name] = library.peak(lambda: library.wait(call(*inputs)))
    if name == "gpuarr":
        outcome.launches = ga.counters()["launches"]
    return batch_timer(library, call, inputs)


def cells(outcome: Outcome, libraries: Iterable[str], bandwidth: float | None) -> list[str]:
    def microseconds(seconds: float) -> str:
        return f"{seconds * 1e6:,.{2 if seconds < 1e-6 else 1 if seconds < 1e-4 else 0}f}"

    ratio, moved = outcome.ratio, outcome.input_bytes + outcome.output_bytes
    floor = bandwidth and outcome.row.streams and moved > CACHED_BYTES and moved / bandwidth
    # The targets are for a GPU.
    target = f"{outcome.row.target:g}" + " missed" * (ratio > outcome.row.target)
    most = outcome.row.most_launches
    return [
        outcome.row.name,
        *(microseconds(outcome.seconds[n]) if n in outcome.seconds else "" for n in libraries),
        "" if np.isnan(ratio) else f"{ratio:.2f}",
        target if bandwidth else "",
        f"{outcome.seconds['gpuarr'] / floor:.2f}" if floor else "",
        str(outcome.launches) + " missed" * bool(bandwidth and most and outcome.launches > most),
        " / ".join(
            f"{peak / 2**20:,.{2 * (peak < 2**23)}f}" for peak in outcome.peak_bytes.values()
        ),
        ("" if outcome.error is None else f"{outcome.error:.0e}") + " WRONG" * outcome.is_wrong,
    ]


def summarise(group: str, outcomes: list[Outcome]) -> None:
    mean = np.exp(np.mean(np.log([outcome.ratio for outcome in outcomes])))
    print(f"{group}: geometric mean ratio {mean:.2f}")


def import_seconds(module: str) -> float:
    program = (
        f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    )
    # An installed package has its bytecode, so the first run writes some for a checkout.
    with tempfile.TemporaryDirectory() as folder:
        variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        command = [sys.executable, "-c", program]
        return min(float(subprocess.check_output(command, env=variables)) for _ in range(6))


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "rows", nargs="?", default="", help='a regular expression for "group: name"'
    )
    parser.add_argument(
        "--peers", nargs="*", choices=list(LOADERS)[1:], help="default: all that are installed"
    )
    parser.add_argument(
        "--shrink", type=int, help="divide each side by this; default 1 on a GPU, 8 on the cpu"
    )
    parser.add_argument("--unchecked", action="store_true", help="skip NumPy's slow answers")
    options = parser.parse_args()
    on_gpu = ga.Device().type == "cuda"
    shrink = options.shrink or (1 if on_gpu else 8)
    libraries = {"gpuarr": LOADERS["gpuarr"]()}
    for name in (GPU_PEERS if on_gpu else CPU_PEERS) if options.peers is None else options.peers:
        try:
            libraries[name] = LOADERS[name]()
        except ImportError:
            print(f"{name} is not installed")
    print(
        _core.describe_gpu(None)["name"] if on_gpu else f"cpu device, {cpu_threads()} threads",
        end="; ",
    )
    if shrink > 1:
        print(f"each side of the large rows divided by {shrink}", end="; ")
    print(", ".join(f"{name} {library.version}" for name, library in libraries.items()), end="\n\n")

    bandwidth = copy_bandwidth() if on_gpu else None
    peaks = " / ".join(name for name, library in libraries.items() if library.peak)
    header = ["Microseconds a call", *libraries, "Ratio", "Target", "Over floor", "Launches"]
    header += [f"Peak MiB, {peaks}", "Error"]
    print("|", " | ".join(header), "|\n|---|" + "--:|" * (len(header) - 1))
    groups: defaultdict[str, list[Outcome]] = defaultdict(list)
    failures = 0
    for group, row in all_rows():
        if not re.search(options.rows, f"{group}: {row.name}"):
            continue
        outcome, hosts = Outcome(row), list(row.inputs(shrink))
        timers = {}
        try:
            for name, library in libraries.items():
                if timer := try_once(outcome, name, library, hosts, not options.unchecked):
                    timers[name] = timer
            outcome.seconds = median_seconds(timers)
        except Exception as error:
            print(f"| {row.name} | FAILED after {list(timers)}: {error!r:.300} |", flush=True)
            failures += 1
            continue
        print("|", " | ".join(cells(outcome, libraries, bandwidth)), "|", flush=True)
        groups[group].append(outcome)
        failures += outcome.is_wrong
    print()
    for group, outcomes in groups.items():
        summarise(group, outcomes)
    if bandwidth:
        print(f"Floor: {bandwidth / 1e12:.2f} TB/s")
        small = batch_timer(
            libraries["gpuarr"], operator.add, [ga.to_device(np.ones(1000, "f4")) for _ in range(2)]
        )
        seconds = median_seconds({"a bare launch": launch_timer(), "a small a + b": small})
        print("Microseconds:", ", ".join(f"{name} {s * 1e6:.2f}" for name, s in seconds.items()))
    if re.search(options.rows, "import"):
        imports = (f"{name} {import_seconds(name) * 1000:.0f}" for name in ("gpuarr", "numpy"))
        print("Import, ms:", ", ".join(imports))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
