"""Arrays as a notebook shows them. A picture is reduced on the device, to a few thousand cells."""

import base64
import struct
import zlib
from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpuarr._core import ndarray
from gpuarr._statistics._histograms import bincount
from gpuarr._tools._tables import bytes_text

if TYPE_CHECKING:
    from gpuarr.sparse._array import SparseArray

_MOST_CELLS, _LONG_SIDE, _SHORT_SIDE = 64, 160, 12
_RISING = [(35, 25, 85), (40, 105, 150), (60, 180, 130), (250, 230, 70)]
_SIGNED = [(30, 90, 175), (245, 245, 245), (190, 35, 40)]
_ENTRIES = [(240, 240, 240), (15, 55, 130)]
_NOT_FINITE = (255, 0, 255)


def _block_shape(shape: tuple[int, ...]) -> list[int]:
    return [-(-length // _MOST_CELLS) for length in shape]


def _runs(length: int, block: int) -> Iterator[tuple[slice, int]]:
    """The whole blocks along an axis, and then any shorter one."""
    whole = length - length % block
    yield slice(whole), block
    if whole < length:
        yield slice(whole, None), length - whole


def _means(x: ndarray, height: int, width: int) -> NDArray[Any]:
    blocks = x.reshape(-1, height, x.shape[1] // width, width)
    values = abs(blocks) if x.dtype.kind == "c" else blocks
    # Dividing first keeps the sum of huge values finite.
    return (values.astype(float, copy=False) * (1 / (height * width))).sum((1, 3)).to_host()


def block_means(x: ndarray) -> NDArray[Any]:
    height, width = _block_shape(x.shape)
    return np.block(
        [
            [_means(x[rows, columns], h, w) for columns, w in _runs(x.shape[1], width)]
            for rows, h in _runs(x.shape[0], height)
        ]
    )


def block_counts(matrix: "SparseArray") -> NDArray[Any]:
    height, width = _block_shape(matrix.shape)
    down, across = -(-matrix.shape[0] // height), -(-matrix.shape[1] // width)
    rows, columns = matrix._coordinates()
    cells = rows // height * across + columns // width
    return bincount(cells, minlength=down * across).to_host().reshape(down, across)


def _coloured(levels: NDArray[Any], stops: list[tuple[int, int, int]]) -> NDArray[np.uint8]:
    """Levels run from 0 to 1, or are not finite."""
    places = np.linspace(0, 1, len(stops))
    pixels = np.stack([np.interp(levels, places, part) for part in zip(*stops, strict=True)], -1)
    pixels[~np.isfinite(levels)] = _NOT_FINITE
    return pixels.round().astype(np.uint8)


def _png(pixels: NDArray[np.uint8]) -> bytes:
    height, width, _ = pixels.shape
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels)),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def _image(pixels: NDArray[np.uint8], height: int, width: int, meaning: str) -> str:
    encoded = base64.b64encode(_png(pixels)).decode()
    return (
        f'<img alt="{meaning}" src="data:image/png;base64,{encoded}"'
        f' style="width:{width}px;height:{height}px;image-rendering:pixelated;display:inline;'
        'margin:0">'
    )


def _figure(pixels: NDArray[np.uint8], shape: tuple[int, ...], meaning: str, *notes: str) -> str:
    height, width = (max(_LONG_SIDE * length // max(shape), _SHORT_SIDE) for length in shape)
    lines = "<br>".join([_image(pixels, height, width, meaning), *notes])
    return f'<div style="font-size:smaller">{lines}</div>'


def _heat_map(x: ndarray) -> str:
    # A broadcast can be far larger than memory, and one line along its axis says it all.
    distinct = x[tuple(slice(None if stride else 1) for stride in x.strides)]
    means = block_means(distinct)
    finite = means[np.isfinite(means)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    stops = _SIGNED if low < 0 < high else _RISING
    if stops is _SIGNED:
        low, high = min(low, -high), max(high, -low)
    # Halves, since the whole range may overflow.
    levels = (means / 2 - low / 2) / (high / 2 - low / 2 or 1)
    scale = _image(_coloured(np.linspace(0, 1, 32)[None], stops), 8, 64, "colour scale")
    notes = [f"{low:.3g} {scale} {high:.3g}"] if finite.size else []
    if x.dtype.kind == "c":
        notes.append("absolute values")
    if means.shape != distinct.shape:
        notes.append("means of {} &times; {} blocks".format(*_block_shape(distinct.shape)))
    if finite.size < means.size:
        notes.append("magenta: NaN or infinity")
    return _figure(_coloured(levels, stops), x.shape, "heat map", *notes)


def _sparsity_picture(matrix: "SparseArray") -> str:
    counts = block_counts(matrix)
    # Even one entry in a large block must show.
    levels = np.where(counts, 0.4 + 0.6 * counts / max(counts.max(), 1), 0)
    block = "" if counts.shape == matrix.shape else " in {} &times; {} blocks"
    note = "stored entries" + block.format(*_block_shape(matrix.shape))
    return _figure(_coloured(levels, _ENTRIES), matrix.shape, "sparsity pattern", note)


def _card(title: str, facts: list[str], *parts: str) -> str:
    return (
        f"<div><b>{escape(title)}</b> &nbsp; {' &middot; '.join(map(escape, facts))}"
        '<div style="display:flex;flex-wrap:wrap;gap:1.5em;align-items:flex-start;margin-top:.4em">'
        f"{''.join(parts)}</div></div>"
    )


def dense_html(x: ndarray) -> str:
    facts = [f"shape {x.shape}", str(x.dtype), str(x.device), bytes_text(x.nbytes)]
    if x.memory != "device":
        facts.append(f"{x.memory} memory")
    picture = _heat_map(x) if x.ndim == 2 and x.size else ""
    values = f'<pre style="margin:0;font:13px/1.3 monospace">{escape(str(x))}</pre>'
    return _card("gpuarr.ndarray", facts, picture, values)


def sparse_html(a: "SparseArray") -> str:
    nbytes = a.data.nbytes + a._pattern.rows.nbytes + a._pattern.columns.nbytes
    facts = [f"shape {a.shape}", str(a.dtype), str(a.device), f"{a.nnz:,} stored entries"]
    picture = _sparsity_picture(a._as_matrix()) if all(a.shape) else ""
    return _card(f"gpuarr.sparse.{type(a).__name__}", [*facts, bytes_text(nbytes)], picture)
