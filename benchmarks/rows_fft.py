"""Fourier transforms, convolution and einsum."""

from typing import Any

from benchmarks.row import Row, uniform


def complex_image(shrink: int) -> list[Any]:
    side = 4096 // shrink
    # Without its mean, whose one bin would hide the error in all the others.
    return [(uniform(side, 2 * side) - 1).view("c8")]


def stacks(shrink: int) -> list[Any]:
    return [uniform(64, 512 // shrink, 512 // shrink, seed=seed) for seed in range(2)]


def two_vectors(shrink: int) -> list[Any]:
    return [uniform(2**24 // shrink**2, seed=seed) - 1 for seed in range(2)]


def conv1d(xp: Any, a: Any, b: Any) -> Any:
    return xp.nn.functional.conv1d(a[None], b[:31].flip(0)[None, None], padding="same")[0]


ROWS = [
    Row(
        '`convolve(a, b[:31], "same")`, 2^24',
        1.05,
        two_vectors,
        lambda xp, a, b: xp.convolve(a, b[:31], "same"),
        {"torch": conv1d},
    ),
    Row(
        "`convolve(a[::16], b[::256])`, 2^24",
        1.05,
        two_vectors,
        lambda xp, a, b: xp.convolve(a[::16], b[::256]),
        {"torch": None, "jax": None},
    ),
    Row("`fft2(Z)`, 4096x4096", 1.05, complex_image, lambda xp, z: xp.fft.fft2(z), jit=False),
    Row(
        "`irfft2(rfft2(M))`, 4096x4096",
        1.05,
        lambda shrink: [uniform(4096 // shrink, 4096 // shrink) - 1],
        lambda xp, m: xp.fft.irfft2(xp.fft.rfft2(m)),
        jit=False,
    ),
    Row(
        '`einsum("bij,bkj->bik")`, 64x512x512',
        1.05,
        stacks,
        lambda xp, a, b: xp.einsum("bij,bkj->bik", a, b),
        jit=False,
    ),
]
