"""Shows an array's pending work."""

from typing import Any

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._tools._tables import text_table

__all__ = ["explain"]

# The first operand of these is where an array starts.
_BY_ADDRESS = ("fetch", "search_left", "search_right")


class _Text(str):
    """Shows at a prompt as it prints."""

    def __repr__(self) -> str:
        return str(self)


def _listing(steps: list[tuple[str, Any, Any]], result: int) -> list[tuple[str, str]]:
    names: list[str] = []
    rows: list[tuple[str, str]] = []
    inputs = 0
    for place, (op, dtype, detail) in enumerate(steps):
        if op == "scalar":
            names.append(str(detail))
            continue
        if op in ("load", "position"):
            name = f"x{inputs}"
            inputs += 1
            value = f"{'array' if op == 'load' else 'counter'} of shape {detail}"
        elif op == "nested":
            name = f"t{len(rows) - inputs}"
            value = f"{detail[0]}.reduce({names[detail[1]]}) of {detail[2]} values"
        else:
            name = f"t{len(rows) - inputs}"
            operands = [names[earlier] for earlier in detail]
            if op in _BY_ADDRESS:
                operands[0] = "array"
            value = f"{op}({', '.join(operands)})"
        names.append("result" if place == result else name)
        rows.append((f"  {names[-1]} = {value}", str(dtype)))
    if steps[result][0] == "scalar":
        rows.append((f"  result = {names[result]}", str(steps[result][1])))
    return rows


def explain(x: ndarray, *, source: bool = False) -> str:
    """The steps that one kernel would fuse to compute x. Nothing is evaluated.

    For a view they are its base's, and for x[mask] those at full size. With `source`, the kernel's
    CUDA text follows, on either device. Products, writes and most reductions run at their call:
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
    steps, result, text = program
    listing = text_table(_listing(steps, result), "<<")
    return _Text(
        f"{heading}: pending, one kernel\n{listing}" + (f"\n\n{text}" if source and text else "")
    )
