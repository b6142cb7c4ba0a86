"""Times the cpu device beside NumPy, over many operations, shapes, axes and dtypes."""

import argparse
import itertools
import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import gpuarr as ga

# At 32 MiB, chance decides whether malloc reuses memory, so no dtype makes an array near that size.
N, TARGET, TURNS = 3 * 2**20, 1.5, 7
DTYPES = ["uint8", "int32", "int64", "float16", "float32", "float64", "complex128"]
SHAPES = [
    *[(N,), (1536, 2048), (N // 4, 4), (4, N // 4), (N // 3, 3), (N // 37, 37)],
    *[(147, 147, 147), (8, N // 32, 4)],
]
# Each is Python source, in the arrays `a` and `b` and the library `xp`.
ARITHMETIC = [
    *["a + b", "a * 3", "a / b", "a // 7", "a % 7", "a ** 2", "-a", "abs(a)", "a < b"],
    *["xp.sqrt(a)", "xp.maximum(a, b)", "xp.where(a < b, a, b)", "a.copy()"],
]
FUNCTIONS = ["xp.exp(a)", "xp.log(a)", "xp.sin(a)", "xp.tanh(a)"]
SHIFTS = ["xp.roll(a, 1, -1) - a", "xp.pad(a, (0, 1))"]
STEPS = ["a[..., ::2] + b[..., ::2]", "a[..., ::-1] + b"]
BROADCASTS = ["a + b[0]", "a + b[..., :1]"]
REDUCTIONS = ["sum", "prod", "mean", "var", "max", "argmax", "any", "all", "cumsum"]


class Case(NamedTuple):
    group: str
    source: str
    shape: tuple[int, ...]
    dtype: str

    def __str__(self) -> str:
        return f"{self.source} of {'x'.join(map(str, self.shape))} {self.dtype}"


def works(rank: int, dtype: str) -> Iterator[tuple[str, str]]:
    if rank == 1:
        divides_whole = re.compile("//|%").search
        for source in ARITHMETIC:
            if not (dtype == "complex128" and divides_whole(source)):
                yield "arithmetic", source
        if dtype in ("float32", "float64"):
            yield from (("functions", source) for source in FUNCTIONS)
    else:
        yield from (("broadcasts", source) for source in BROADCASTS)
        yield "transposes", "a.T.copy()"
    yield from (("shifts", source) for source in SHIFTS)
    yield from (("steps", source) for source in STEPS)
    for name, axis in itertools.product(REDUCTIONS, range(rank)):
        yield name, f"a.{name}({axis})"


def host_operands(shape: tuple[int, ...], dtype: str) -> list[Any]:
    """Floats stay near 1, so that long products neither overflow nor vanish."""
    draws = np.random.default_rng(0).random((2, *shape))
    scaled = draws * 100 + 1 if np.issubdtype(dtype, np.integer) else np.exp((draws - 0.5) / 50)
    return [half.astype(dtype) for half in scaled]


def check(case: Case, got: Any, call: Callable[..., Any], hosts: list[Any]) -> None:
    want = call(np, *hosts)
    if want.dtype.kind not in "fc":
        return np.testing.assert_array_equal(got, want, str(case))
    if hosts[0].dtype.kind == "f" and case.group in REDUCTIONS:
        # NumPy's narrow running totals drift, or stop growing, down a long column.
        want = call(np, *(x.astype("float64") for x in hosts)).astype(want.dtype)
    share = {"float16": 2e-3, "float32": 1e-3}.get(want.dtype.name, 1e-9)
    limits = np.finfo(want.dtype)
    # A running sum may overflow one step sooner or later.
    got, want = np.minimum(got, limits.max), np.minimum(want, limits.max)
    finest = float(limits.smallest_subnormal)
    return np.testing.assert_allclose(got, want, share, finest, err_msg=str(case))


def time_over_numpy(case: Case, hosts: list[Any], arrays: list[Any]) -> float:
    call = eval(f"lambda xp, a, b: {case.source}")
    check(case, call(ga, *arrays).to_host(), call, hosts)
    runs: list[Callable[[], Any]] = [
        lambda: ga.evaluate(call(ga, *arrays)),
        lambda: call(np, *hosts),
    ]
    best = [np.inf, np.inf]
    for turn in range(TURNS):
        for side, run in enumerate(runs):
            start = time.perf_counter()
            run()
            best[side] = min(best[side], time.perf_counter() - start)
        if turn > 0 and max(best) > 0.02:
            break
    return best[0] / best[1]


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.cpu_sweep", description=__doc__)
    parser.add_argument("cases", nargs="?", default="", help="a regular expression")
    parser.add_argument("--all", action="store_true", help="list every case, not just the misses")
    options = parser.parse_args()
    ga.configure(device="cpu")
    np.seterr(all="ignore")
    groups: defaultdict[str, list[float]] = defaultdict(list)
    for dtype, shape in itertools.product(DTYPES, SHAPES):
        cases = [Case(*work, shape, dtype) for work in works(len(shape), dtype)]
        if not (cases := [case for case in cases if re.search(options.cases, str(case))]):
            continue
        hosts = host_operands(shape, dtype)
        arrays = [ga.to_device(x) for x in hosts]
        for case in cases:
            ratio = time_over_numpy(case, hosts, arrays)
            groups[case.group].append(ratio)
            if options.all or ratio > TARGET:
                print(f"{case}: {ratio:.2f}x NumPy", flush=True)
    print(f"\n| Work | Cases | Median over NumPy | Worst | Over {TARGET}x |\n|---|" + "--:|" * 4)
    for group, ratios in groups.items():
        print(
            f"| {group} | {len(ratios)} | {statistics.median(ratios):.2f} | {max(ratios):.1f} "
            f"| {sum(ratio > TARGET for ratio in ratios)} |"
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
