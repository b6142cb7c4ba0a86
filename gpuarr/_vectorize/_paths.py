"""A path is the state of those elements that have come one way through a function.

All paths are computed for all elements. A mask says whose a path is, and paths that meet are joined
by choosing between their values.
"""

from dataclasses import dataclass
from typing import Any

from gpuarr._vectorize._routine import BOOL, Builder, Register
from gpuarr._vectorize._values import choose


@dataclass(frozen=True, eq=False)
class Mask:
    register: Register
    # A mask that holds wherever this one does.
    parent: "Mask | None" = None
    # If it is given, this mask is the parent's elements for which the condition is `wanted`.
    condition: Register | None = None
    wanted: bool = True

    def ancestors(self) -> list["Mask"]:
        return [self, *(self.parent.ancestors() if self.parent else [])]

    def split(self, builder: Builder, condition: Register, wanted: bool) -> "Mask":
        holds = condition if wanted else builder.apply("logical_not", BOOL, condition)
        return Mask(builder.both(self.register, holds), self, condition, wanted)


@dataclass
class Path:
    mask: Mask
    names: dict[str, Any]
    stack: list[Any]

    def under(self, mask: Mask) -> "Path":
        return Path(mask, self.names.copy(), self.stack.copy())


def _are_complements(a: Mask, b: Mask) -> bool:
    return a.parent is b.parent and a.condition is b.condition is not None and a.wanted != b.wanted


def _join_two(builder: Builder, a: Path, b: Path) -> Path:
    if _are_complements(a.mask, b.mask):
        a, b = (a, b) if a.mask.wanted else (b, a)
        assert a.mask.parent and a.mask.condition
        mask, selector = a.mask.parent, a.mask.condition
    else:
        shared = next(mask for mask in a.mask.ancestors() if mask in b.mask.ancestors())
        selector = a.mask.register
        mask = Mask(builder.either((selector, b.mask.register)), shared)
    # A name that one path never set is not read by its elements.
    names = a.names | b.names
    for name in filter(b.names.__contains__, a.names):
        names[name] = choose(builder, selector, a.names[name], b.names[name])
    stack = [choose(builder, selector, *pair) for pair in zip(a.stack, b.stack, strict=True)]
    return Path(mask, names, stack)


def join(builder: Builder, paths: list[Path]) -> Path:
    """The two sides of a branch are joined first, which gives back the mask from before it."""
    paths = paths.copy()
    while len(paths) > 1:
        pairs = ((i, j) for j in range(len(paths)) for i in range(j))
        sides = ((i, j) for i, j in pairs if _are_complements(paths[i].mask, paths[j].mask))
        i, j = next(sides, (len(paths) - 2, len(paths) - 1))
        paths[i] = _join_two(builder, paths[i], paths.pop(j))
    return paths[0]
