"""An order of contraction for very many operands, by bucket elimination. Pure: it sees shapes."""

import math
from collections.abc import Sequence

from gpuarr._math._contraction._subscripts import Labels, Shape


def elimination_path(
    inputs: Sequence[Labels], output: Labels, shapes: Sequence[Shape], limit: float
) -> list[tuple[int, ...]]:
    """Steps as einsum_path lists them: each takes terms away, and appends their contraction.

    A step takes all the terms that have one label, that whose terms span the fewest elements.
    Where its result would have more than `limit` elements, one last step takes all that is left.
    """
    lengths: dict[int, int] = {}
    for labels, shape in zip(inputs, shapes, strict=True):
        for label, length in zip(labels, shape, strict=True):
            lengths[label] = max(length, lengths.get(label, 0))
    terms = [set(labels) for labels in inputs]
    path: list[tuple[int, ...]] = []
    while True:
        spans: dict[int, set[int]] = {}
        for term in terms:
            for label in term.difference(output):
                spans.setdefault(label, set()).update(term)
        if not spans:
            break
        _, summed = min((math.prod(map(lengths.__getitem__, s)), x) for x, s in spans.items())
        others = [term for term in terms if summed not in term]
        kept = spans[summed] & set(output).union(*others)
        if math.prod(map(lengths.__getitem__, kept)) > limit:
            break
        path.append(tuple(place for place, term in enumerate(terms) if summed in term))
        terms = [*others, kept]
    return [*path, tuple(range(len(terms)))] if len(terms) > 1 else path
