"""Seeded random index expressions, valid and not, against NumPy."""

import numpy as np
import pytest
from oracle import agree, sample

import gpuarr as ga


def random_array(rng, length, block):
    shape = tuple(1 if rng.random() < 0.3 else n for n in block[rng.integers(len(block)) :])
    reach = length + (rng.random() < 0.05)
    return rng.integers(-reach, max(reach, 1), shape)


def random_index(rng, shape):
    """Entries, and for each whether it is to be uploaded."""
    block = [(2,), (3,), (2, 3), (1,), (0,)][rng.choice(5, p=[0.3, 0.3, 0.25, 0.1, 0.05])]
    entries, axis = [], 0
    while axis < len(shape) + (rng.random() < 0.03) and rng.random() < 0.9:
        length = shape[axis] if axis < len(shape) else 2
        kind = rng.choice(
            ["array", "list", "mask", "slice", "int", "new", "dots", "bool"],
            p=[0.27, 0.1, 0.13, 0.2, 0.12, 0.08, 0.07, 0.03],
        )
        if kind in ("array", "list"):
            array = random_array(rng, length, block)
            entries.append(array.tolist() if kind == "list" else array)
        elif kind == "mask":
            covered = list(shape[axis : axis + rng.integers(1, 3)] or (2,))
            covered[-1] += rng.random() < 0.05
            mask = np.zeros(covered, bool)
            mask.flat[rng.permutation(mask.size)[: block[-1]]] = True
            entries.append(mask)
            axis += mask.ndim - 1
        elif kind == "slice":
            ends = [None if rng.random() < 0.6 else int(rng.integers(-5, 6)) for _ in range(2)]
            entries.append(slice(*ends, [None, 2, -1, -2][rng.integers(4)]))
        elif kind == "int":
            entries.append(int(random_array(rng, length, (1,))[0]))
        else:
            entries.append({"new": None, "dots": ..., "bool": np.array(rng.random() < 0.8)}[kind])
            axis += (rng.integers(2) if kind == "dots" else 0) - 1
        axis += 1
    return [(entry, isinstance(entry, np.ndarray) and rng.random() < 0.6) for entry in entries]


def cases(seed, count):
    rng = np.random.default_rng(seed)
    while count:
        shape = tuple(rng.choice([0, 1, 3, 4], rng.integers(1, 5), p=[0.03, 0.12, 0.45, 0.4]))
        entries = random_index(rng, shape)
        if any(isinstance(entry, list | np.ndarray) for entry, _ in entries):
            count -= 1
            yield rng, sample("f4", shape, count), entries


def spelled(xp, entries):
    return tuple(xp.asarray(entry) if upload else entry for entry, upload in entries)


# Planning is the same on both devices, and a GPU compiles a kernel for most expressions.
COUNT = 1500 if ga.Device() == ga.Device("cpu") else 50


@pytest.mark.parametrize("backward", [False, True])
def test_reads(backward):
    for _, x, entries in cases(int(backward), COUNT):

        def read(xp, x, entries=entries):
            return (x[::-1] if backward else x)[spelled(xp, entries)]

        agree(read, x)


def test_writes():
    for rng, x, entries in cases(2, COUNT):
        try:
            shape = x[spelled(np, entries)].shape
        except IndexError:
            shape = ()
        shape = [1 if rng.random() < 0.2 else n for n in shape[rng.integers(2) :]]
        if rng.random() < 0.1:
            shape = [int(rng.integers(1, 3)), *shape]

        def write(xp, x, values, entries=entries):
            x[spelled(xp, entries)] = values

        agree(write, x, sample("f4", shape, 7))
