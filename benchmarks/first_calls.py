"""Sums the first calls of the rows, in a new process for each library and state of its caches."""

import argparse
import os
import subprocess
import sys
import tempfile
import time

from benchmarks.__main__ import all_rows, device_inputs
from benchmarks.libraries import LOADERS

GROUPS = ["basic", "fused", "indexing", "scans"]
# The last is the driver's, which NVRTC uses too.
CACHES = ["GPUARR_CACHE_DIR", "CUPY_CACHE_DIR", "PYTORCH_KERNEL_CACHE_PATH", "CUDA_CACHE_PATH"]
# Inputs are slow to make, and a quarter of each side has the same kernels.
SHRINK = 4


def first_seconds(name: str) -> float:
    library, total = LOADERS[name](), 0.0
    for group, row in all_rows():
        if group in GROUPS and (body := row.body_for(name)):
            inputs = device_inputs(row, library, list(row.inputs(SHRINK)))
            library.wait(inputs)
            start = time.perf_counter()
            result = body(library.xp, *inputs)
            library.wait(result)
            total += time.perf_counter() - start
    return total


def seconds_in_new_process(name: str, folder: str) -> float:
    command = [sys.executable, "-m", "benchmarks.first_calls", "--here", name]
    variables = {**os.environ, **dict.fromkeys(CACHES, folder)}
    return float(subprocess.check_output(command, env=variables))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.first_calls", description=__doc__)
    parser.add_argument("libraries", nargs="*", default=["gpuarr", "cupy", "torch"])
    parser.add_argument("--here", metavar="LIBRARY", help="time one library in this process")
    options = parser.parse_args()
    if options.here:
        print(first_seconds(options.here))
        return
    print("| First calls, seconds | Caches empty | Kernels on disk |\n|---|--:|--:|")
    for name in options.libraries:
        with tempfile.TemporaryDirectory() as full, tempfile.TemporaryDirectory() as empty:
            # This run also brings NVIDIA's libraries from the disk, which the first would pay for.
            seconds_in_new_process(name, full)
            times = (seconds_in_new_process(name, folder) for folder in (empty, full))
            print(f"| {name} |", " | ".join(f"{seconds:.2f}" for seconds in times), "|", flush=True)


if __name__ == "__main__":
    main()
