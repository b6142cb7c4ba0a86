"""Random programs of every kind of operation, run on NumPy and on gpuarr, and compared exactly.

They mix views, overlapping writes and late reads. A seed fixes a program. To run seeds 0 to 99,999:

    PYTHONPATH=. python tests/support/random_programs.py 0 100000 --processes 8

On a GPU add --brief: its programs are shorter and more alike, and so need few kernels.
"""

import argparse
import contextlib
import multiprocessing
import random
import time
import traceback
from typing import NamedTuple

import numpy as np

import gpuarr as ga
from gpuarr import _core


class Style(NamedTuple):
    dtypes: list[str]
    ops: list[str]
    steps: int
    depth: int
    # One seed in so many has tens of thousands of elements an array, and one has millions.
    medium: int
    large: int


FULL = Style(
    dtypes=["i8", "i8", "i4", "i2", "u1", "u8", "f4", "f8"],
    ops=["add", "subtract", "multiply", "maximum", "minimum"],
    steps=24,
    depth=2,
    medium=100,
    large=2000,
)
BRIEF = Style(dtypes=["i8"], ops=["add"], steps=7, depth=1, medium=50, large=200)


class Program:
    """One library's side. Its choices depend on the seed and on shapes, so both make the same."""

    def __init__(self, xp, seed, style):
        self.xp, self.style, self.rng = xp, style, random.Random(seed)
        self.dtype = np.dtype(self.rng.choice(style.dtypes))
        side = 1500 if seed % style.large == 1 else 150 if seed % style.medium == 1 else 6
        self.largest = 2 * (side + 3) ** 2
        shape = side + self.rng.randrange(3), side + self.rng.randrange(3)
        hosts = np.random.default_rng(seed).integers(-99, 99, (2, *shape)).astype(self.dtype)
        self.pinned = side == 6 and self.rng.random() < 0.2
        self.variables = [self.upload(hosts[0]), self.upload(hosts[1], self.pinned)]
        self.exportable, self.export = self.variables[1] if self.pinned else None, None
        # These outlive the statements that use them, so what gpuarr learns of them can go stale.
        self.held_mask = self.upload(hosts[0] > 0)
        self.held_places = self.upload(hosts[1, 0].astype("i8") % shape[0])
        self.held_selection = self.variables[0][self.held_mask]
        self.streams = [ga.Stream(), ga.Stream()] if xp is ga and seed % 4 == 3 else []

    def upload(self, host, pinned=False):
        if self.xp is np:
            return host.copy()
        return ga.to_device(host, memory="pinned" if pinned else "device")

    def chance(self, probability):
        return self.rng.random() < probability

    def op(self):
        return getattr(self.xp, self.rng.choice(self.style.ops))

    def axis(self):
        return self.rng.randrange(2)

    def view(self, x, shape):
        """Some view of x that has the shape, or broadcasts to it."""
        x = x.T if self.chance(0.3) else x
        cuts = []
        for have, want in zip(x.shape, shape, strict=True):
            want = want if have >= want else 1
            step = 2 if 2 * want - 2 < have and self.chance(0.3) else 1
            first = self.rng.randrange(have - (want - 1) * step)
            last = first + (want - 1) * step
            backward = slice(last, first - 1 if first else None, -step)
            cuts.append(backward if self.chance(0.3) else slice(first, last + 1, step))
        return x[tuple(cuts)]

    def part(self):
        """A variable, or a view of at least half of each of its axes."""
        x = self.rng.choice(self.variables)
        if self.chance(0.5):
            return x
        return self.view(x, [self.rng.randint((n + 1) // 2, n) for n in x.shape])

    def operand(self, shape):
        x = self.rng.choice(self.variables)
        fits = all(have in (1, want) for have, want in zip(x.shape, shape, strict=True))
        return x if fits and self.chance(0.7) else self.view(x, shape)

    def combined(self, x, shape):
        for _ in range(self.rng.randint(0, self.style.depth)):
            other = self.operand(shape) if self.chance(0.6) else self.rng.randrange(1, 9)
            x = self.op()(x, other)
        return x

    def value(self, shape=None):
        """An expression of any shape, or one that broadcasts to the given shape."""
        x = self.part() if shape is None else self.operand(shape)
        return self.combined(x, shape or x.shape)

    def filling(self, shape):
        x = self.value(shape)
        return x if x.shape == shape else self.xp.broadcast_to(x, shape)

    def mask(self, shape):
        return self.filling(shape) > self.rng.randrange(50)

    def summable(self, shape=None):
        """Values whose sums are exact in any order."""
        x = self.value(shape)
        return (x > 0).astype(self.dtype) if self.dtype.kind == "f" else x

    def indices(self, length, shape):
        """From the host, or computed from the variables. Some are negative."""
        if self.dtype.kind != "f" and self.chance(0.5):
            return self.filling(shape).astype("i8") % (2 * length) - length
        host = np.random.default_rng(self.rng.getrandbits(32)).integers(-length, length, shape)
        return self.upload(host)

    def source(self, x):
        """NumPy does not always copy an overlapping source first, and gpuarr does."""
        return x.copy() if self.xp is np else x

    def keep(self, x):
        """A matrix becomes a variable, to be read late. Anything else is compared at once."""
        if isinstance(x, tuple) or x.ndim != 2 or not 0 < x.size <= self.largest:
            return x
        self.variables.append(x if x.dtype == self.dtype else x.astype(self.dtype))
        return None

    def step(self):
        (statement,) = self.rng.choices(STATEMENTS, WEIGHTS)
        scopes = self.streams or [contextlib.nullcontext()] * 2
        with self.rng.choice([*scopes, contextlib.nullcontext()]):
            result = statement(self, self.xp)
        return None if result is None else self.keep(result)


STATEMENTS, WEIGHTS = [], []


def statement(weight=1):
    def register(function):
        STATEMENTS.append(function)
        WEIGHTS.append(weight)

    return register


@statement(14)
def define(p, xp):
    return p.value()


@statement(2)
def copy(p, xp):
    return p.part().copy(p.rng.choice("CFK"))


@statement(4)
def forget(p, xp):
    if len(p.variables) > 2:
        del p.variables[p.rng.randrange(len(p.variables))]


@statement(2)
def read(p, xp):
    return (p.rng.choice(p.variables),)


@statement(6)
def assign(p, xp):
    target = p.part()
    target[...] = p.source(p.value(target.shape))


@statement(8)
def update(p, xp):
    target = p.part()
    where = p.mask(target.shape) if p.chance(0.2) else True
    p.op()(target, p.value(target.shape), out=target, where=where)


@statement(2)
def choose(p, xp):
    x = p.value()
    return xp.where(p.mask(x.shape), x, p.value(x.shape)) if p.chance(0.7) else xp.clip(x, 3, 40)


@statement()
def create(p, xp):
    x = p.part()
    return x + (xp.arange(x.shape[1]).astype(x.dtype) if p.chance(0.5) else xp.ones_like(x))


@statement(3)
def reduce(p, xp):
    name = p.rng.choice(["sum", "sum", "max", "argmin", "any"])
    x = p.summable() if name == "sum" else p.value()
    return getattr(x, name)(p.rng.choice([0, 1, None]), keepdims=True)


@statement(3)
def reduce_short_axis(p, xp):
    """The results are used, and written back, while they may still be pending."""
    x, axis = p.value(), p.axis()
    if x.shape[axis] > 16:
        x = x[:8] if axis == 0 else x[:, :8]
    y = p.op()(x, p.operand(x.shape))
    result = p.op()(x.max(axis), y.min(axis))
    kind, target = p.rng.randrange(4), p.rng.choice(p.variables)
    if kind == 0 and target.shape[1] >= len(result):
        target[0, : len(result)] += result
        return y
    if kind == 1:
        return result.argmax(), result[result > 0], xp.maximum.accumulate(result)
    return p.op()(y.max(axis, keepdims=True), x.min(axis, keepdims=True)) if kind == 2 else result


@statement(5)
def reduce_together(p, xp):
    """Totals meet each other, their own rows and other rows, while they may still be pending."""
    x, axis, kind = p.value(), p.rng.choice([0, 1, 1, None]), p.rng.randrange(6)
    peak = (
        x.max(axis, keepdims=True)
        if axis is None or p.chance(0.5)
        else xp.expand_dims(x.max(axis), axis)
    )
    if kind == 0:
        p.keep(peak)
        return p.op()(x.min(axis, keepdims=True), p.combined(peak, peak.shape))
    if kind == 1:
        return p.op()(x, p.view(peak, x.shape))
    shifted = p.combined(x - peak, x.shape)
    if kind == 2:
        p.keep(shifted)
    count = (shifted > 0).sum(axis, x.dtype, keepdims=True)
    if kind == 3:
        return count + peak
    if kind == 4:
        x[...] = p.op()(shifted, count)
    return p.op()(shifted, count) + shifted.min(axis, keepdims=True)


@statement(3)
def return_to_short_rows(p, xp):
    """Short totals meet their own rows, with or without keepdims, and may be kept or written."""
    x, axis = p.value(), p.axis()
    length = p.rng.randint(2, 4)
    x = x[:length] if axis == 0 else x[:, :length]
    low = p.op()(x.min(axis), p.rng.randrange(1, 9))
    shifted = p.combined(x - xp.expand_dims(low, axis), x.shape)
    peak, kind = shifted.max(axis, keepdims=True), p.rng.randrange(5)
    if kind == 0:
        return p.op()(shifted.max(axis), low)
    if kind == 1:
        p.keep(peak)
    elif kind == 2:
        x[...] = p.op()(shifted, peak)
        return low, peak
    elif kind == 3:
        (x[:1] if axis == 0 else x[:, :1])[...] = peak
    return p.op()(peak, shifted)


@statement()
def reduce_into(p, xp):
    x, target = p.value(), p.rng.choice(p.variables)
    if target.shape[1] >= x.shape[1]:
        x.max(0, out=target[-1, : x.shape[1]])
    return xp.subtract.reduce(x, 1, keepdims=True)


@statement(2)
def scan(p, xp):
    x = p.summable()
    if p.chance(0.2):
        return xp.add.reduceat(x, [0, len(x) // 2], dtype=x.dtype)
    op = p.rng.choice([xp.add, xp.add, xp.maximum, xp.subtract])
    return op.accumulate(x, p.axis(), x.dtype, x if p.chance(0.3) else None)


@statement(3)
def gather(p, xp):
    x, shape = p.value(), p.part().shape
    kind = p.rng.randrange(4)
    if kind == 0:
        return x[p.indices(x.shape[0], shape), p.indices(x.shape[1], shape)]
    if kind == 1:
        return xp.take_along_axis(x, p.indices(x.shape[1], x.shape), 1)
    if kind == 2:
        return x[p.indices(len(x), (1, shape[0]))[0]]
    return xp.take(x, p.indices(x.size, shape))


@statement(3)
def scatter(p, xp):
    target, shape = p.part(), p.part().shape
    # With repeats, NumPy's last value is the last in C order only for C-ordered operands.
    index = tuple(p.source(p.indices(length, shape)) for length in target.shape)
    op = p.rng.choice([None, None, xp.add, xp.maximum, xp.multiply])
    if op is None:
        target[index] = p.source(p.filling(shape))
    elif op is not xp.add or p.dtype.kind != "f":
        op.at(target, index, p.source(p.filling(shape)))


@statement()
def refused_write(p, xp):
    target = p.part()
    try:
        target[p.upload(np.array([0, len(target)]))] = 1
    except IndexError:
        return None
    raise AssertionError("an index out of range was taken")


@statement(2)
def select(p, xp):
    x = p.value()
    mask = p.mask(x.shape)
    return p.rng.choice([lambda: x[mask], lambda: x[mask[:, 0]], lambda: xp.nonzero(mask)])()


@statement(2)
def assign_where(p, xp):
    target = p.part()
    mask = p.mask(target.shape)
    target[mask] = p.filling(target.shape)[mask] if p.chance(0.5) else 5


@statement(6)
def update_where(p, xp):
    """Selections are combined and stored, and one is left to be read after later writes."""
    target = p.part()
    mask = p.mask(target.shape)
    mask = mask[:, 0] if p.chance(0.3) else mask
    chosen = p.op()(target[mask], p.filling(target.shape)[mask] if p.chance(0.7) else 3)
    if p.chance(0.3):
        mask[0, ...] ^= True
    elif p.chance(0.5):
        target[mask] = chosen
    else:
        target[mask] += chosen
    chosen *= 2
    earlier, p.held_selection = p.held_selection, chosen
    return (earlier, earlier.any()) if p.chance(0.8) else ((chosen > 0).sum(),)


@statement(4)
def use_held_indices(p, xp):
    mask, places, x = p.held_mask, p.held_places, p.variables[0]
    index, kind = p.rng.choice([mask, places]), p.rng.randrange(5)
    if kind == 0:
        mask[p.rng.randrange(len(mask))] ^= True
    elif kind == 1:
        places[p.rng.randrange(len(places)) :] = p.rng.randrange(-len(x), len(x) + 2)
    elif len(x) >= len(mask) and (index is places or x.shape == mask.shape):
        try:
            return x[index] if kind < 4 else x.__setitem__(index, 2)
        except IndexError:
            return x[:1]
    return None


@statement(2)
def transform_elements(p, xp):
    x = p.value()
    # Not signbit: NumPy leaves the sign of maximum(0.0, -0.0) to the processor.
    exact = ["absolute", "negative", "sign", "square", "logical_not"]
    name = p.rng.choice(exact + (["floor", "isnan"] if p.dtype.kind == "f" else ["invert"]))
    if p.style == BRIEF:
        return -x
    if p.chance(0.5):
        return getattr(xp, name)(x)
    name = p.rng.choice(["floor_divide", "remainder", "less", "equal", "logical_xor"])
    return getattr(xp, name)(x, p.operand(x.shape) if p.dtype.kind != "f" else 4)


@statement(2)
def call_a_library(p, xp):
    """Rounding gives back the zeros and ones that went in."""
    x, kind = (p.value()[:9, :9] > 0).astype("f8"), p.rng.randrange(3)
    if kind == 0:
        return xp.rint(xp.fft.ifft(xp.fft.fft(x, axis=0), axis=0).real) + 0.0
    if kind == 1:
        matrix = x @ x.T + xp.eye(len(x))
        return xp.rint(xp.linalg.solve(matrix, matrix @ x)) + 0.0
    return (ga.sparse.csr_array(x) if xp is ga else x) @ x.T


@statement(2)
def sort(p, xp):
    x, kind = p.value(), p.rng.randrange(5)
    if kind == 0:
        return x.sort(p.axis())
    if kind == 1:
        return xp.sort(x, p.rng.choice([0, 1, None]))
    if kind == 2:
        return xp.argsort(x, p.axis(), stable=True)
    if kind == 3:
        return xp.searchsorted(xp.sort(p.part()[0]), x)
    return xp.unique(x, return_counts=True)


@statement()
def count(p, xp):
    x = p.value()
    if p.chance(0.5):
        return xp.isin(x, p.part()[0])
    return xp.bincount((p.indices(9, x.shape) + 9).ravel())


@statement(2)
def multiply_matrices(p, xp):
    a, b = p.summable()[:, :30], p.summable()[:30]
    inner = min(a.shape[1], len(b))
    a, b = a[:, :inner], b[:inner]
    if p.chance(0.3):
        return xp.einsum("ij,jk->ki", a, b)
    target = p.part()
    if p.chance(0.5) and len(target) <= len(a) and target.shape[1] <= b.shape[1]:
        return xp.matmul(a[: len(target)], b[:, : target.shape[1]], out=target)
    return a @ b


@statement(4)
def rearrange(p, xp):
    x, axis = p.value(), p.axis()
    return p.rng.choice(
        [
            lambda: xp.concatenate([x, p.filling(x.shape)], axis),
            lambda: xp.roll(x, 2, axis),
            lambda: xp.rot90(x),
            lambda: xp.repeat(x, 2, axis),
            lambda: xp.tile(x, (1, 2)),
            lambda: xp.pad(x, 1, p.rng.choice(["constant", "edge", "wrap"])),
            lambda: xp.tril(x),
            lambda: xp.diff(x, axis=axis),
            lambda: xp.delete(x, 0, axis),
            lambda: x.reshape(x.shape[::-1], copy=True),
            lambda: xp.fill_diagonal(x, 3),
        ]
    )()


@statement(6)
def view_a_value(p, xp):
    """The view outlives the statement, and so may its base. Both may be written later."""
    x = p.value().copy()
    if p.chance(0.5):
        p.keep(x)
    kind = p.rng.randrange(4)
    if kind == 0:
        return x.reshape(x.shape[::-1])
    if kind == 1:
        return x.reshape(-1)[None, p.rng.randrange(x.size) :][:, : len(x) + 2]
    view = p.view(x, [p.rng.randint(1, n) for n in x.shape])
    return view if kind == 2 else p.combined(view, view.shape)


@statement(5)
def join(p, xp):
    shape, axis = list(p.part().shape), p.axis()
    count = p.rng.choice([2, 2, 3, 4, 9, 26]) if max(shape) < 100 else 2
    if p.chance(0.4):
        return xp.stack([p.filling((1, shape[1]))[0] for _ in range(count)], axis)
    parts = []
    for _ in range(count):
        shape[axis] = p.rng.randint(1, shape[axis] + 1)
        parts.append(p.filling(tuple(shape)))
    return xp.concatenate(parts, axis)


@statement(5)
def stack_of_steps(p, xp):
    """Its parts have enough steps to stay a node, which later statements meet."""
    length, axis = p.part().shape[1], p.axis()

    def part():
        x = p.filling((1, length))[0]
        return p.op()(p.op()(x, p.operand((1, length))[0]), 3)

    stacked = xp.stack([part() for _ in range(p.rng.randint(2, 4))], axis)
    if p.chance(0.3):
        p.keep(stacked)
    return p.combined(stacked, stacked.shape)


@statement(5)
def shift(p, xp):
    x, kind = p.value(), p.rng.randrange(4)
    if kind == 0:
        widths = [(p.rng.randrange(3), p.rng.choice([0, 1, 9])) for _ in x.shape]
        return xp.pad(x, widths, p.rng.choice(["constant", "edge", "wrap", "reflect", "symmetric"]))
    rolled = p.combined(xp.roll(x, p.rng.randrange(-9, 9), p.rng.choice([0, 1, None])), x.shape)
    if kind == 1:
        x[...] = rolled
    return rolled


@statement(2)
def use_the_buffer(p, xp):
    """The host writes to exported memory, and the export may outlive the statement."""
    if p.pinned:
        export = np.asarray(p.exportable)
        export[p.rng.randrange(len(export))] += 1
        p.export = export if p.chance(0.5) else None


@statement()
def share_by_dlpack(p, xp):
    """While the capsule lives, nothing that reads the memory is deferred."""
    x = p.rng.choice(p.variables)
    p.capsule = x.__dlpack__(max_version=(1, 0)) if xp is ga else None
    return xp.from_dlpack(x)


@statement()
def evaluate(p, xp):
    chosen = p.rng.choices(p.variables, k=2)
    if xp is ga:
        ga.evaluate(*chosen)


def compare(got, want):
    if isinstance(want, tuple):
        for ours, theirs in zip(got, want, strict=True):
            compare(ours, theirs)
    elif want is None:
        assert got is None
    else:
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if got.to_host().tobytes() != want.tobytes():
            np.testing.assert_array_equal(got.to_host(), want)


@contextlib.contextmanager
def nesting_from(size):
    before = _core.nest_from(size)
    try:
        yield
    finally:
        _core.nest_from(before)


def run_program(seed, style=FULL):
    theirs, ours = Program(np, seed, style), Program(ga, seed, style)
    with ga.fusion(seed % 8 != 7), nesting_from(2**14 * (seed % 3 == 2)), np.errstate(all="ignore"):
        for _ in range(style.steps):
            compare(ours.step(), theirs.step())
    for place in ours.rng.sample(range(len(ours.variables)), len(ours.variables)):
        compare(ours.variables[place], theirs.variables[place])


def outcome(job):
    """None if the program passes."""
    try:
        run_program(*job)
    except Exception:
        return f"seed {job[0]} failed:\n{traceback.format_exc()}"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("start", type=int, help="the first seed")
    parser.add_argument("stop", type=int, help="one more than the last seed")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--brief", action="store_true", help="programs that need few kernels")
    parser.add_argument("--seconds", type=float, default=1e6, help="stop after this long")
    options = parser.parse_args()
    seeds, style = range(options.start, options.stop), BRIEF if options.brief else FULL
    deadline, done, failed = time.monotonic() + options.seconds, 0, 0
    with (
        multiprocessing.get_context("spawn").Pool(options.processes) as pool,
        contextlib.suppress(multiprocessing.TimeoutError),
    ):
        outcomes = pool.imap(outcome, ((seed, style) for seed in seeds))
        while done < len(seeds) and time.monotonic() < deadline:
            # A worker that has crashed never answers.
            if failure := outcomes.next(min(deadline - time.monotonic(), 600)):
                print(failure, flush=True)
                failed += 1
            done += 1
    large = sum(seed % style.large == 1 for seed in seeds[:done])
    print(f"{done} of {len(seeds)} programs ran, {large} of them on millions; {failed} failed")
    return failed > 0 or done < len(seeds)


if __name__ == "__main__":
    raise SystemExit(main())
