"""Python's operators, as ops."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._vectorize._arrays import for_each_item, has_array
from gpuarr._vectorize._routine import BOOL, INT, Builder, Refusal
from gpuarr._vectorize._values import (
    Maybe,
    Value,
    as_value,
    dtype_of,
    is_constant,
    is_none,
    is_number,
    kind_of,
    of_kind,
    operand,
    probes_of,
    sample_of,
    select,
    truth,
    typed_by,
)

FLOAT, COMPLEX = np.dtype(float), np.dtype(complex)
# Each has Python's function, and the op.
OPERATORS: dict[str, tuple[Callable[..., Any], str]] = {
    "+": (operator.add, "add"),
    "-": (operator.sub, "subtract"),
    "*": (operator.mul, "multiply"),
    "/": (operator.truediv, "divide"),
    "//": (operator.floordiv, "floor_divide"),
    "%": (operator.mod, "remainder"),
    "**": (operator.pow, "power"),
    "&": (operator.and_, "bitwise_and"),
    "|": (operator.or_, "bitwise_or"),
    "^": (operator.xor, "bitwise_xor"),
    "<<": (operator.lshift, "left_shift"),
    ">>": (operator.rshift, "right_shift"),
    "<": (operator.lt, "less"),
    "<=": (operator.le, "less_equal"),
    ">": (operator.gt, "greater"),
    ">=": (operator.ge, "greater_equal"),
    "==": (operator.eq, "equal"),
    "!=": (operator.ne, "not_equal"),
    "neg": (operator.neg, "negative"),
    "pos": (operator.pos, "positive"),
    "invert": (operator.invert, "invert"),
    "abs": (abs, "absolute"),
}
_TAKE_THEIR_OPERANDS_DTYPE = ("<", "<=", ">", ">=", "==", "!=", "abs")


def apply_op(builder: Builder, op: str, loop: np.dtype[Any], *operands: Any) -> Any:
    """Constants take the loop's dtype at once, as NumPy's weak scalars do."""
    registers = (x.register if isinstance(x, Value) else builder.scalar(x, loop) for x in operands)
    if op == "power" and not isinstance(operands[1], Value) and operands[1] == 2:
        return builder.apply("square", loop, next(registers))
    return builder.apply(op, loop, *registers)


def check_digits(builder: Builder, x: Any) -> None:
    """Fails where an integer is held as a float, as a power is, and may have lost digits."""
    if kind_of(x) is float and any(np.dtype(kind).kind in "iu" for kind in probes_of(x)):
        builder.fail_if(truth(builder, operate(builder, ">", operate(builder, "abs", x), 2.0**53)))


def _check_integers(builder: Builder, symbol: str, *operands: Any) -> None:
    """Fails where Python's integers would raise, or a result would be wrong and not show it."""
    if symbol == "%":
        check_digits(builder, operands[0])
    if not {*map(kind_of, operands)} <= {int, bool}:
        return
    if symbol in ("//", "%"):
        builder.fail_if(truth(builder, negation(builder, operands[1])))
    # Products overflow in loops, as factorials. A check on every step would cost too much.
    if symbol == "*" and builder.block.parent and all(isinstance(x, Value) for x in operands):
        size = builder.apply("absolute", FLOAT, apply_op(builder, "multiply", FLOAT, *operands))
        builder.fail_if(
            builder.apply("greater", FLOAT, size, builder.scalar(2.0**63 - 4096, FLOAT))
        )


def operate(builder: Builder, symbol: str, *operands: Any) -> Any:
    function, op = OPERATORS[symbol]
    if symbol in ("==", "!=") and any(isinstance(x, Maybe) for x in operands):
        a, b = operands if isinstance(operands[0], Maybe) else operands[::-1]
        if_none = operate(builder, symbol, is_none(b), True)
        return select(builder, a.missing, if_none, operate(builder, symbol, a.value, b))
    if symbol not in ("==", "!="):
        operands = tuple(operand(builder, x) for x in operands)
    if has_array(operands):
        return for_each_item(functools.partial(operate, builder, symbol), operands)
    if not any(isinstance(x, Value) for x in operands):
        if symbol not in ("+", "*") and not is_constant(operands):
            raise Refusal(f"{symbol} is for numbers here, not tuples")
        try:
            return function(*operands)
        except (ZeroDivisionError, OverflowError):
            # Perhaps no element takes this branch, so the kernel computes it, and does not raise.
            operands = (as_value(builder, operands[0]), *operands[1:])
    if symbol in ("==", "!=") and not all(map(is_number, operands)):
        return symbol == "!="
    dtypes = [dtype_of(x) for x in operands]
    _check_integers(builder, symbol, *operands)
    # The sample 1 makes sure of no error but those of the types.
    samples = [sample_of(x) if symbol in ("**", "<<") or x else type(x)(1) for x in operands]
    divides_by_constant = symbol in ("/", "//", "%") and not isinstance(operands[1], Value)
    models = (operands[0], samples[1]) if divides_by_constant else operands
    with np.errstate(all="ignore"):
        loop = dtype_of(function(*samples))
    if symbol in _TAKE_THEIR_OPERANDS_DTYPE:
        loop = INT if dtypes == [BOOL] else np.result_type(*samples)
    if symbol == "**" and loop == INT and isinstance(operands[1], Value):
        # Python gives a float for a negative power.
        whole = typed_by(function, apply_op(builder, op, FLOAT, *operands), *operands)
        return Value(
            whole.register, float, whole.probes | ({float} if int in whole.probes else set())
        )
    return typed_by(function, apply_op(builder, op, loop, *operands), *models)


def negation(builder: Builder, thing: Any) -> Any:
    holds = truth(builder, thing)
    return (
        not holds
        if isinstance(holds, bool)
        else of_kind(bool, builder.apply("logical_not", BOOL, holds))
    )
