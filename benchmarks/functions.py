"""Times each public function that does real work, on large input, beside the installed peers."""

import argparse
import functools
import importlib
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import gpuarr as ga
from benchmarks.expressions import EXPRESSIONS, as_function, operand
from benchmarks.libraries import LOADERS, Library
from benchmarks.scipy_expressions import PACKAGES

PEERS = ["cupy", "torch", "jax.jit"]
BATCH_SECONDS = 0.002
# These compare every pair of elements, scan them while compiling, or loop over rows in Python.
CRAWLS = {"jax": r"isin\(., .\)|insert\(a", "cupy": "unique.*axis|.*istft"}


def parts_of(result: Any) -> Iterator[Any]:
    if isinstance(result, tuple | list):
        for item in result:
            yield from parts_of(item)
    else:
        yield result


@dataclass
class ScipyModules:
    """A library's counterparts of SciPy's modules, each imported when it is first named."""

    library: str

    def __getattr__(self, name: str) -> Any:
        module = importlib.import_module(f"{PACKAGES[self.library]}.{name}")
        setattr(self, name, module)
        return module


@dataclass
class Runner:
    """A library that speaks NumPy."""

    library: Library
    xp: Any
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    prepare: Callable[[Any], Any] = lambda function: function
    operands: dict[tuple[str, int], Any] = field(default_factory=dict)

    def call_for(self, expression: str, side: int) -> Callable[[], Any]:
        function, names = as_function(expression, self.xp, ScipyModules(self.library.xp.library))
        for name in names:
            if (name, side) not in self.operands:
                self.operands[name, side] = self.upload(operand(name, side))
        return functools.partial(self.prepare(function), *(self.operands[n, side] for n in names))

    def seconds(self, call: Callable[[], Any], repeats: int = 1) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            result = call()
            if self.xp is ga:
                ga.evaluate(*[part for part in parts_of(result) if type(part) is ga.ndarray])
        self.library.wait(result)
        return (time.perf_counter() - start) / repeats

    def warm_seconds(self, call: Callable[[], Any]) -> float:
        once = self.seconds(call)
        if once > 10 * BATCH_SECONDS:
            return once
        return min(self.seconds(call, int(BATCH_SECONDS / once) + 1) for _ in range(3))


def runner_for(name: str) -> Runner:
    library = LOADERS[name]()
    xp = library.xp
    if name == "torch":
        # NumPy's interface over PyTorch's kernels, which torch.compile uses for NumPy code.
        xp.set_default_device("cuda")
        numpy = importlib.import_module("torch._numpy")
        return Runner(
            library, numpy, lambda x: numpy.asarray(xp.upload(x)), lambda x: xp.download(x.tensor)
        )
    runner = Runner(library, xp.module, xp.upload, xp.download)
    if name == "jax.jit":
        runner.prepare = importlib.import_module("jax").jit
    return runner


def agree(ours: list[Any], theirs: list[Any]) -> bool:
    """In the 2-norm, since libraries round, and place bin edges, each in its own way."""
    return len(ours) == len(theirs) and all(
        x.shape == y.shape
        and (np.array_equal(x, y) or np.linalg.norm(x - 1.0 * y) <= 2e-3 * np.linalg.norm(y))
        for x, y in zip(ours, theirs, strict=False)
    )


def answers(runner: Runner, expression: str, side: int) -> list[Any]:
    return [
        np.asarray(part if isinstance(part, int | float) else runner.download(part))
        for part in parts_of(runner.call_for(expression, side)())
    ]


def is_right(ours: Runner, expression: str, side: int) -> bool:
    got, want = (answers(runner, expression, side) for runner in (ours, runner_for("numpy")))
    if expression.startswith("~"):
        return [x.shape for x in got] == [x.shape for x in want]
    return agree(got, want)


def crawls(peer: Runner, expression: str) -> bool:
    pattern = CRAWLS.get(peer.library.xp.library)
    return pattern is not None and re.match(pattern, expression) is not None


def peer_seconds(peer: Runner, expression: str, side: int) -> float:
    if crawls(peer, expression):
        return np.nan
    try:
        call = peer.call_for(expression, side)
        peer.seconds(call)
    except Exception:
        # The peers lack some functions, and jax.jit all whose shapes depend on the data.
        return np.nan
    return peer.warm_seconds(call)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.functions", description=__doc__)
    parser.add_argument("cases", nargs="?", default="", help='a regular expression for "topic: f"')
    parser.add_argument("--peers", nargs="*", choices=[*PEERS, "numpy"], default=PEERS)
    parser.add_argument("--side", type=int, default=4096, help="of a matrix; vectors are as large")
    options = parser.parse_args()
    ours, peers = runner_for("gpuarr"), [runner_for(name) for name in options.peers]
    header = ["Microseconds a call", "gpuarr", *options.peers, "Ratio", "Growth", "First call"]
    print("|", " | ".join(header), "|\n|---|" + "--:|" * (len(header) - 1))
    failures = 0
    for topic, expression in EXPRESSIONS:
        if not re.search(options.cases, f"{topic}: {expression}"):
            continue
        call, smaller = (ours.call_for(expression, options.side // k) for k in (1, 2))
        first, _ = ours.seconds(call), ours.seconds(smaller)
        ga.wait_for_compiler()
        seconds = ours.warm_seconds(call)
        theirs = [peer_seconds(peer, expression, options.side) for peer in peers]
        wrong = not is_right(ours, expression, options.side // 8)
        failures += wrong
        cells = [
            f"`{expression.removeprefix('~')}`" + " WRONG" * wrong,
            *(f"{value * 1e6:,.0f}" for value in (seconds, *theirs)),
            f"{seconds / np.fmin.reduce(theirs, initial=np.nan):.2f}",
            f"{seconds / ours.warm_seconds(smaller):.1f}",
            f"{first * 1e6:,.0f}",
        ]
        print("|", " | ".join("" if cell == "nan" else cell for cell in cells), "|", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
