"""Times each ufunc alone on one thread of the cpu device, beside NumPy's."""

import copy
import statistics
import timeit
from collections.abc import Iterator
from typing import Any

import numpy as np

import gpuarr as ga

SIZE, TARGET, TURNS, RETRIES = 2**18, 1.15, 5, 4
DTYPES = ["uint8", "int32", "int64", "float16", "float32", "float64", "complex64", "complex128"]
UFUNCS = sorted(
    {u.__name__ for u in vars(np).values() if isinstance(u, np.ufunc) and not u.signature}
    & set(dir(ga))
)


def cases(function: np.ufunc) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """Each dtype that it has a loop for. A second operand is an array, and then a number."""
    for dtype in map(np.dtype, DTYPES):
        if not any(types[0] == dtype.char for types in function.types):
            continue
        draws = np.random.default_rng(0).random((2, SIZE))
        a, b = (draws * 6 + 1 if dtype.kind in "iu" else draws * 0.9 + 0.05).astype(dtype)
        if function is not np.ldexp:
            yield dtype.name, (a, b)[: function.nin]
        if function.nin == 2:
            yield f"{dtype} and a number", (a, 3)


def time_over_numpy(name: str, hosts: tuple[Any, ...]) -> float:
    theirs, ours = getattr(np, name), getattr(ga, name)
    arrays = [ga.to_device(x) if np.ndim(x) else x for x in hosts]

    def evaluate() -> None:
        result = ours(*arrays)
        ga.evaluate(*(result if ours.nout > 1 else [result]))

    turns = [
        [min(timeit.repeat(run, number=1, repeat=3)) for run in (evaluate, lambda: theirs(*hosts))]
        for _ in range(TURNS)
    ]
    own, numpys = np.min(turns, axis=0)
    return float(own / numpys)


def main() -> None:
    ga.configure(device="cpu", cpu_threads=1)
    np.seterr(all="ignore")
    ratios = []
    for name in UFUNCS:
        for operands, hosts in cases(getattr(np, name)):
            ratios.append(time_over_numpy(name, hosts))
            if ratios[-1] > TARGET:
                # Another process, or where the arrays happen to lie, can slow one try.
                retries = [time_over_numpy(name, copy.deepcopy(hosts)) for _ in range(RETRIES)]
                ratios[-1] = statistics.median([ratios[-1], *retries])
            if ratios[-1] > TARGET:
                print(f"{name} of {operands}: {ratios[-1]:.2f}x NumPy", flush=True)
    print(
        f"{len(ratios)} cases: geometric mean {statistics.geometric_mean(ratios):.2f}, median "
        f"{statistics.median(ratios):.2f}, and {sum(r > TARGET for r in ratios)} over {TARGET}"
    )


if __name__ == "__main__":
    main()
