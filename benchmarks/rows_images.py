"""ndimage, beside CuPy's. Each row's name is the expression that it times."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.ndimage

from benchmarks.row import uniform
from benchmarks.scipy_expressions import expression_row


def image(shrink: int) -> Any:
    return uniform(4096 // shrink, 4096 // shrink)


def volume(shrink: int) -> Any:
    return uniform(*[round(256 / shrink ** (2 / 3))] * 3)


@functools.cache
def blobs(source: Callable[[int], Any], shrink: int, sigma: float) -> Any:
    return scipy.ndimage.gaussian_filter(source(shrink), sigma) > 1


@functools.cache
def regions(shrink: int) -> Any:
    return scipy.ndimage.label(blobs(image, shrink, 4))


INPUTS: dict[str, Callable[[int], Any]] = {
    "M": image,
    "V": volume,
    "K": lambda shrink: uniform(7, 7),
    "K3": lambda shrink: uniform(3, 3, 3),
    "img": lambda shrink: (255 * (image(shrink) - 0.5)).astype("u1"),
    "mask": lambda shrink: blobs(image, shrink, 4),
    "mask3": lambda shrink: blobs(volume, shrink, 2),
    "labels": lambda shrink: regions(shrink)[0],
    "index": lambda shrink: np.arange(regions(shrink)[1]) + 1,
    "coords": lambda shrink: 0.93 * np.indices(image(shrink).shape, "f4") + 7.3,
}


row = functools.partial(expression_row, "ndimage", INPUTS)

ROWS = [
    row("gaussian_filter(M, 1)"),
    row("gaussian_filter(M, 8)"),
    row("gaussian_filter(V, 2)"),
    row("uniform_filter(M, 31)"),
    row("maximum_filter(M, 31)"),
    row("convolve(M, K)"),
    row("convolve(V, K3)"),
    row("hypot(sobel(M, 0), sobel(M, 1))"),
    row("median_filter(M, 3)"),
    row("median_filter(M, 9)"),
    row("median_filter(V, 3)"),
    row("median_filter(img, 15)"),
    row("map_coordinates(M, coords, order=1)"),
    row("zoom(V[:128], 2, order=1)"),
    row("rotate(M, 30, reshape=False)"),
    row("shift(M, (1.5, 2.25))"),
    # CuPy refuses iterations without brute_force.
    row(
        "binary_opening(mask, iterations=3)",
        cupy="binary_opening(mask, iterations=3, brute_force=True)",
    ),
    row("binary_fill_holes(mask)"),
    row("distance_transform_edt(mask)"),
    row("distance_transform_edt(mask3)"),
    row("label(mask)[0]"),
    row("label(mask3)[0]"),
    row("mean(M, labels, index)"),
]
