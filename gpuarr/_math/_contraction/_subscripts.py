"""Reads einsum's subscripts. Pure: it sees only shapes."""

import operator
import re
from collections.abc import Sequence
from typing import Any

from gpuarr._array._parameters import listed

# A letter's label is its code. The axes under an ellipsis count back from -1, so they broadcast.
Labels = tuple[int, ...]
Shape = tuple[int, ...]

LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def _spelled(sublist: Any) -> str:
    letters = []
    for item in listed(sublist):
        if item is not ... and not 0 <= operator.index(item) < len(LETTERS):
            raise ValueError(f"einsum: subscript {item} is not within [0, {len(LETTERS)})")
        letters.append("..." if item is ... else LETTERS[item])
    return "".join(letters)


def split_arguments(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts as a string, and the operands, also for the interleaved form."""
    if len(arguments) < 2:
        raise ValueError("einsum needs subscripts and at least one operand")
    if isinstance(arguments[0], str):
        return arguments[0], arguments[1:]
    if isinstance(arguments[0], bytes):
        return arguments[0].decode("ascii"), arguments[1:]
    inputs = ",".join(map(_spelled, arguments[1::2]))
    if len(arguments) % 2:
        return f"{inputs}->{_spelled(arguments[-1])}", arguments[:-1:2]
    return inputs, arguments[::2]


def _labels(term: str, unnamed: int) -> Labels:
    before, dots, after = term.partition("...")
    if not re.fullmatch("[A-Za-z]*", before + after):
        raise ValueError(f"einsum: {term!r} is not made of letters and at most one '...'")
    return (*map(ord, before), *range(-unnamed if dots else 0, 0), *map(ord, after))


def check_lengths(function: str, inputs: Sequence[Labels], shapes: Sequence[Shape]) -> None:
    lengths: dict[int, int] = {}
    for labels, shape in zip(inputs, shapes, strict=True):
        own: dict[int, int] = {}
        for label, length in zip(labels, shape, strict=True):
            if own.setdefault(label, length) != length or (
                length != 1 and lengths.setdefault(label, length) != length
            ):
                raise ValueError(
                    f"{function}: the operands' shapes {', '.join(map(str, shapes))} "
                    + (
                        f"disagree on the length of {chr(label)!r}"
                        if label > 0
                        else "do not broadcast"
                    )
                )


def _output(term: str | None, inputs: Sequence[Labels]) -> Labels:
    used = [label for labels in inputs for label in labels]
    unnamed = -min([0, *used])
    if term is None:
        return tuple(sorted({label for label in used if label < 0 or used.count(label) == 1}))
    if unnamed and "..." not in term:
        raise ValueError("einsum: the operands have axes under '...', so the output needs it too")
    output = _labels(term, unnamed)
    for label in output:
        if label not in used:
            raise ValueError(f"einsum: the output's subscript {chr(label)!r} is in no operand")
        if output.count(label) > 1:
            raise ValueError(f"einsum: the output has the subscript {chr(label)!r} more than once")
    return output


def parse(subscripts: str, shapes: tuple[Shape, ...]) -> tuple[tuple[Labels, ...], Labels]:
    """The labels of each operand's axes, and of the result's."""
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(shapes):
        raise ValueError(
            f"einsum: {subscripts!r} describes {len(terms)} operands, but {len(shapes)} were given"
        )
    inputs = []
    for term, shape in zip(terms, shapes, strict=True):
        inputs.append(_labels(term, len(shape) - len(term.replace("...", ""))))
        if len(inputs[-1]) != len(shape):
            raise ValueError(f"einsum: subscripts {term!r} do not fit an operand of shape {shape}")
    check_lengths("einsum", inputs, shapes)
    return tuple(inputs), _output(right if arrow else None, inputs)
