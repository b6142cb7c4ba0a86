"""Times loops of small statements, and whole programs made of them, beside NumPy on one core."""

import argparse
import contextlib
import importlib
import statistics
import textwrap
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.small_programs import PROGRAMS

# CuPy would take seconds for the full count, and has its pace within the short one.
STEPS, SHORT_STEPS = 2000, 100
# A slow library's call is not repeated once it has taken this long in all.
ENOUGH_SECONDS = 0.1

# `i` runs from 100 to 199, again and again.
STATEMENTS = """
A[i] -= 0.5 * A[i - 1]
A[:, i] = A[:, i - 1] * 0.5 + c
v += 0.01 * w
big += 0.01 * big[::-1]
U[1:-1, 1:-1] = 0.25 * (U[2:, 1:-1] + U[:-2, 1:-1] + U[1:-1, 2:] + U[1:-1, :-2]); \
U[0] = 1; U[:, -1] = U[:, -2]
v -= (v @ w) * 1e-3 * w
v[i] = A[i, :i] @ w[:i]
v[...] = S @ v
v /= linalg.norm(v)
v -= v.mean()
v[v > 0.9] *= 0.5
v[...] = v[order]
Y[...] = Y + 0.001 * stack([Y[1] - Y[0], Y[0] * (2 - Y[2]) - Y[1], Y[0] * Y[1] - Y[2]])
U[...] = 0.5 * (roll(U, 1, 0) + roll(U, -1, 1))
v[...] = concatenate([v[1:], v[:1]])
v *= 0.999; done = float(abs(v).max()) < 0
""".strip().splitlines()

# Lengths that change at every step, products between writes, and single elements.
VARIANTS = """
A[i, :i] -= 1e-3 * A[i - 1, :i]
A[i, :i] += 1e-3 * S[i, 0] * S[:i, 1]
v[:i] -= 1e-3 * xp.dot(S[i, :i], v[:i]) * w[:i]
A[i, 0] -= S[i, :i] @ S[:i, 0]
v[i] = 0.5 * (v[i - 1] + w[i])
A[i, i] /= 1 + c[i]
""".strip().splitlines()


def operands() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    shapes: dict[str, Any] = {
        "v": 200,
        "w": 200,
        "c": 200,
        "big": 50_000,
        "A": (200, 200),
        "U": (64, 64),
    }
    arrays = {name: rng.random(shape) for name, shape in shapes.items()}
    mixing = rng.random((200, 200))
    arrays["S"] = mixing / mixing.sum(axis=1, keepdims=True)
    return arrays | {"Y": rng.random((3, 200)), "order": rng.permutation(200)}


class Library:
    def __init__(self, name: str) -> None:
        self.name, self.xp = name, importlib.import_module(name)
        self.upload = getattr(self.xp, "to_device", self.xp.array)
        self.allow_scalar = getattr(self.xp, "allow_scalar", contextlib.nullcontext)

    def download(self, x: Any) -> Any:
        return x.get() if self.name == "cupy" else x.to_host() if self.name == "gpuarr" else x

    def wait(self, results: tuple[Any, ...]) -> None:
        if self.name == "gpuarr":
            self.xp.evaluate(*results)
            self.xp.synchronize()
        elif self.name == "cupy":
            self.xp.cuda.Device().synchronize()

    def time(self, function: Callable[..., Any], inputs: list[Any]) -> tuple[float, list[Any]]:
        """The seconds of one call, and its results."""
        arrays = tuple(map(self.upload, inputs))
        self.wait(arrays)
        with self.allow_scalar():
            start = time.perf_counter()
            results = function(self.xp, *arrays)
            self.wait(results)
            seconds = time.perf_counter() - start
        return seconds, list(map(self.download, results))

    def time_a_step(self, statement: str, inputs: list[Any], repeats: int) -> float:
        """In microseconds."""
        steps = SHORT_STEPS if self.name == "cupy" else STEPS
        (times,) = compare([self], loop_of(statement, steps), inputs, repeats)
        return min(times) / steps * 1e6


def loop_of(statement: str, steps: int) -> Callable[..., Any]:
    names = ", ".join(operands())
    source = f"""
        def loop(xp, {names}):
            linalg, stack, roll, concatenate = xp.linalg, xp.stack, xp.roll, xp.concatenate
            for i in indices:
                {statement}
            return {names}
    """
    scope: dict[str, Any] = {"indices": [100 + step % 100 for step in range(steps)]}
    exec(textwrap.dedent(source), scope)
    return scope["loop"]


def compare(
    libraries: list[Library], function: Callable[..., Any], inputs: list[Any], repeats: int
) -> Iterator[list[float]]:
    """Each library's seconds for each call. Their results must agree with the first's."""
    expected = None
    for library in libraries:
        times: list[float] = []
        while len(times) < repeats and sum(times[1:]) < ENOUGH_SECONDS:
            seconds, results = library.time(function, inputs)
            times.append(seconds)
        expected = expected or results
        for got, wanted in zip(results, expected, strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-6, atol=1e-9)
        yield times


def print_row(*cells: str | float) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:,.2f}" for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|---|" + "--:|" * (len(names) - 1))


def time_statements(libraries: list[Library], statements: list[str], repeats: int) -> None:
    print_header("Microseconds a statement", *(library.name for library in libraries))
    inputs, rows = list(operands().values()), []
    for statement in statements:
        # This warms the libraries up, and checks their results.
        list(compare(libraries, loop_of(statement, SHORT_STEPS), inputs, 1))
        rows.append([library.time_a_step(statement, inputs, repeats) for library in libraries])
        print_row(f"`{statement}`", *rows[-1])
    print_row("Geometric mean", *map(statistics.geometric_mean, zip(*rows, strict=True)))
    print()


def time_programs(libraries: list[Library], repeats: int) -> None:
    names = [library.name for library in libraries]
    print_header("Milliseconds", *names, f"{names[-1]}, first run")
    for name, (program, inputs) in PROGRAMS.items():
        runs = list(compare(libraries, program, inputs(), repeats))
        print_row(name, *(min(seconds) * 1e3 for seconds in runs), runs[-1][0] * 1e3)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.small_statements", description=__doc__)
    parser.add_argument("libraries", nargs="*", default=["numpy", "cupy", "gpuarr"])
    parser.add_argument("--repeats", type=int, default=5, help="the least of these times counts")
    options = parser.parse_args()
    libraries = list(map(Library, options.libraries))
    time_statements(libraries, STATEMENTS, options.repeats)
    time_statements(libraries, VARIANTS, options.repeats)
    time_programs(libraries, options.repeats)


if __name__ == "__main__":
    main()
