"""Times code that runs for the first time: in a new process, with empty caches and CUDA started."""

import argparse
import importlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

# The last is the driver's, which NVRTC uses too.
CACHES = ["GPUARR_CACHE_DIR", "CUPY_CACHE_DIR", "PYTORCH_KERNEL_CACHE_PATH", "CUDA_CACHE_PATH"]
MODULES = {"gpuarr": "gpuarr", "numpy": "numpy", "cupy": "cupy", "torch": "torch._numpy"}

# `a` is 1000 x 1000, `v` the same flattened, `k` integers below 100, and `s` has 1,000 elements.
CELLS = """
exp(-a * a) + 1; (a - a.mean(0)) / a.std(0); where(a > 0.5, sqrt(a), 0).sum(); cumsum(a * 2, axis=1)
a[a > 0.9] * 3; histogram(a, 50)[0]; sin(a[1:] - a[:-1]).max(1); median(a, 0)
roll(a, 1, 0) - a; argmax(abs(a - 0.5), 1); clip(a * 300, 0, 255).astype("u1"); log1p(a).var()
"""
EVERYDAY = """
a + a.T; a**2.5; a // 0.1; a % 0.1; tanh(a); arctan2(a, s); hypot(a, s); log10(a); floor(a); sign(a)
isnan(a); maximum(a, s); logical_and(a > 0.2, a < 0.8); around(a, 2); isclose(a, s); nan_to_num(a)
a.sum(); a.prod(1); a.min(0); ptp(a); a.argmin(); a.any(); count_nonzero(a); average(a, 1, s)
cumprod(a, 0); diff(a); gradient(a)[0]; cov(a); corrcoef(a); trace(a); nanmean(a); nanmax(a, 1)
sort(v); argsort(v); sort(a, 1); unique(k); searchsorted(sort(s), v); percentile(v, 90); bincount(k)
nonzero(a > 0.5)[0]; argwhere(a > 0.99); v[k]; take(a, k[:50], 0)
take_along_axis(a, k[:1000, None], 1)
concatenate([a, a]); stack([a, a], -1); tile(s, (9, 3)); repeat(s, 7); pad(a, 2); flip(a).copy()
tril(a); diag(s); outer(s, s); kron(a[:30, :30], a[:30, :30]); cross(a[:, :3], a[:, 3:6])
linspace(0, 1, 10**6); arange(10**6); eye(1000); meshgrid(s, s)[0] + 0; interp(v, sort(s), s)
convolve(v, s[:9]); a @ s; a @ a; einsum("ij,ij->i", a, a); linalg.norm(a); fft.rfft(a)
random.rand(1000, 1000); random.randn(1000, 1000); random.randint(0, 9, 10**6); a.astype("f4")
"""
UNARY = ["exp", "sin", "sqrt", "tanh", "abs"]
NEW_EXPRESSIONS = ";".join(f"{f}(s) * 2 + {g}(s - 1)" for f, g in itertools.product(UNARY, UNARY))
# What each measures, and how its times are summed up.
GROUPS: dict[str, tuple[str, Callable[[Iterable[float]], float]]] = {
    "Twelve cells, in all": (CELLS, sum),
    "An everyday function, median": (EVERYDAY, statistics.median),
    "A new expression of 1,000 elements, median": (NEW_EXPRESSIONS, statistics.median),
}


def first_seconds(library: str, expressions: str) -> dict[str, float]:
    """One value of each result is read. An expression that the library lacks is left out."""
    xp = importlib.import_module(MODULES[library])
    if library == "torch":
        importlib.import_module("torch").set_default_device("cuda")
    rng = np.random.default_rng(0)
    a, k, s = rng.random((1000, 1000)), rng.integers(100, size=10**6), rng.random(1000)
    names: dict[str, Any] = {name: getattr(xp, name) for name in [*dir(xp)] if name[0] != "_"}
    upload = getattr(xp, "to_device", xp.asarray)
    names |= {"a": upload(a), "v": upload(a.ravel()), "k": upload(k), "s": upload(s)}
    times = {}
    for text in filter(None, map(str.strip, expressions.replace("\n", ";").split(";"))):
        code, start = compile(text, "<cell>", "eval"), time.perf_counter()
        try:
            result = eval(code, names)
            if library == "gpuarr":
                xp.evaluate(result)
            result.ravel()[:1].tolist()
        except (NameError, NotImplementedError, TypeError):
            if library == "gpuarr":
                raise
        else:
            times[text] = time.perf_counter() - start
    assert library != "gpuarr" or xp.counters()["compile_waits"] == 0
    return times


def in_new_process(library: str, group: str) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.first_runs", library, "--here", group]
    with tempfile.TemporaryDirectory() as empty:
        variables = {**os.environ, **dict.fromkeys(CACHES, empty), "OMP_NUM_THREADS": "1"}
        return json.loads(subprocess.check_output(command, env=variables))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.first_runs", description=__doc__)
    parser.add_argument("libraries", nargs="*", default=list(MODULES))
    parser.add_argument("--each", action="store_true", help="list each expression's time")
    parser.add_argument("--here", choices=GROUPS, help="time one group in this process")
    options = parser.parse_args()
    if options.here:
        print(json.dumps(first_seconds(options.libraries[0], GROUPS[options.here][0])))
        return
    print("| Milliseconds |", " | ".join(options.libraries), "|")
    print("|---|" + "--:|" * len(options.libraries))
    for group, (_, summary) in GROUPS.items():
        runs = [in_new_process(library, group) for library in options.libraries]
        rows = {group: [summary(run.values()) for run in runs]}
        if options.each:
            rows |= {f"`{text}`": [run.get(text, np.nan) for run in runs] for text in runs[0]}
        for name, times in rows.items():
            print(f"| {name} |", " | ".join(f"{t * 1000:,.2f}" for t in times), "|", flush=True)


if __name__ == "__main__":
    main()
