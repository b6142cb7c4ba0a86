"""Shows an array's pending work."""

import functools
import itertools
from typing import Any

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._tools._tables import text_table

__all__ = ["explain"]

# The first operand of these is where an array starts.
_BY_ADDRESS = ("fetch", "search_left", "search_right")
_CONTROL = {
    "assign": "if {0}: {2} = {1}",
    "loop": "loop:",
    "leave_unless": "if not {0}: break",
    "repeat": "end of loop",
}


class _Text(str):
    """Shows at a prompt as it prints."""

    def __repr__(self) -> str:
        return str(self)


def _total(reducer: str, value: str, axis_bits: int, is_divided: bool) -> str:
    name = "var" if reducer == "var" else "mean" if is_divided else f"{reducer}.reduce"
    axes = tuple(axis for axis in range(axis_bits.bit_length()) if axis_bits >> axis & 1)
    return f"{name}({value}, axis={axes if len(axes) > 1 else axes[0]})"


def _listing(steps: list[tuple[str, Any, Any]], result: int) -> list[tuple[str, str]]:
    rows: list[tuple[str, str]] = []
    inputs, temporaries = itertools.count(), itertools.count()

    def expression(op: str, detail: Any) -> str:
        if op in ("load", "position"):
            return f"{'array' if op == 'load' else 'counter'} of shape {detail}"
        if op == "nested":
            return f"{detail[0]}.reduce({name_of(detail[1])}) of {detail[2]} values"
        if op == "reduce":
            return _total(detail[0], name_of(detail[1]), *detail[2:])
        operands = [name_of(place) for place in detail]
        if op in _BY_ADDRESS:
            operands[0] = "array"
        return f"{op}({', '.join(operands)})"

    @functools.cache
    def name_of(place: int) -> str:
        """Lists the step, after its operands."""
        op, dtype, detail = steps[place]
        if op == "scalar":
            return str(detail)
        if op in _CONTROL:
            rows.append(("  " + _CONTROL[op].format(*map(name_of, detail)), ""))
            return ""
        value = expression(op, detail)
        name = f"x{next(inputs)}" if op in ("load", "position") else f"t{next(temporaries)}"
        name = "result" if place == result else name
        rows.append((f"  {name} = {value}", str(dtype)))
        return name

    for place in range(len(steps)):
        name_of(place)
    if steps[result][0] == "scalar":
        rows.append((f"  result = {name_of(result)}", str(steps[result][1])))
    return rows


def explain(x: ndarray, *, source: bool = False) -> str:
    """The steps that one kernel would fuse to compute x. Nothing is evaluated.

    For a view they are its base's, and for x[mask] those at full size. With `source`, the kernel's
    CUDA text follows, on either device. Products, writes and small reductions run at their call:
    profile() shows those.
    """
    program = _core.pending_program(x)
    # Asking for a selection's shape would evaluate it.
    extent = "selected by a mask" if _core.is_selection(x) else f"of shape {x.shape}"
    view = "view" if program and x.base is not None else "array"
    heading = f"{x.dtype} {view} {extent} on {x.device}"
    if program is None:
        return _Text(f"{heading}: evaluated, no pending steps")
    if not program:
        return _Text(f"{heading}: pending, with more steps than one kernel holds")
    steps, result, text, follows = program
    kernel = "one kernel after the reductions that it reads" if follows else "one kernel"
    listing = text_table(_listing(steps, result), "<<")
    return _Text(
        f"{heading}: pending, {kernel}\n{listing}" + (f"\n\n{text}" if source and text else "")
    )
