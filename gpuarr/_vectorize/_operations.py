"""Python's operators, and the functions of numbers that need no translation, as ops."""

import functools
import operator
from collections.abc import Callable
from types import MethodType
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._vectorize._routine import BOOL, INT, Builder, Refusal
from gpuarr._vectorize._values import (
    Value,
    as_value,
    choose,
    dtype_of,
    is_constant,
    is_number,
    of_kind,
    probe_samples,
    python_kind,
    register_of,
    sample_of,
    truth,
    typed_by,
    usable,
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
# Where the name in math is not the op's.
_MATH_OPS = {
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "pow": "power",
    "lgamma": "gammaln",
}
_MATH_OF_INTEGERS = ("gcd", "lcm")
_DICT_READERS = (dict.get, dict.items, dict.keys, dict.values)
_ROUNDINGS = ("floor", "ceil", "trunc")


def _apply(builder: Builder, op: str, loop: np.dtype[Any], *operands: Any) -> Any:
    """Constants take the loop's dtype at once, as NumPy's weak scalars do."""
    registers = (x.register if isinstance(x, Value) else builder.scalar(x, loop) for x in operands)
    if op == "power" and not isinstance(operands[1], Value) and operands[1] == 2:
        return builder.apply("square", loop, next(registers))
    return builder.apply(op, loop, *registers)


def operate(builder: Builder, symbol: str, *operands: Any) -> Any:
    if symbol not in OPERATORS:
        raise Refusal(f"elements have no operator {symbol}")
    function, op = OPERATORS[symbol]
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
        whole = typed_by(function, _apply(builder, op, FLOAT, *operands), *operands)
        return Value(
            whole.register, float, whole.probes | ({float} if int in whole.probes else set())
        )
    return typed_by(function, _apply(builder, op, loop, *operands), *models)


def negation(builder: Builder, thing: Any) -> Any:
    holds = truth(builder, thing)
    return (
        not holds
        if isinstance(holds, bool)
        else of_kind(bool, builder.apply("logical_not", BOOL, holds))
    )


def contains(builder: Builder, items: Any, thing: Any) -> Any:
    if is_constant((items, thing)):
        return thing in items
    tests = (_convert(builder, bool, operate(builder, "==", thing, item)) for item in items)
    return functools.reduce(functools.partial(operate, builder, "|"), tests, False)


def attribute(builder: Builder, owner: Any, name: str) -> Any:
    if isinstance(owner, dict) and getattr(type(owner), name, None) in _DICT_READERS:
        return MethodType(getattr(dict, name), owner)
    if not isinstance(owner, Value):
        return getattr(owner, name)
    if name == "conjugate":
        return functools.partial(np.conjugate, owner)
    if name not in ("real", "imag"):
        raise Refusal(f"elements have only real, imag and conjugate, not {name}")
    dtype = dtype_of(owner)
    if dtype.kind == "c":
        part = builder.apply(f"{name}_part", dtype, owner.register)
    else:
        part = register_of(builder, owner if name == "real" else 0, dtype_of(sample_of(owner).real))
    return typed_by(operator.attrgetter(name), part, owner)


def _convert(builder: Builder, kind: type, x: Any) -> Any:
    converted = kind(sample_of(x))
    return (
        of_kind(kind, register_of(builder, x, dtype_of(converted)))
        if isinstance(x, Value)
        else converted
    )


def with_dtypes(builder: Builder, result: Any, otypes: Any) -> Any:
    """What a vectorized function with these otypes makes of its Python function's result."""
    if isinstance(result, tuple):
        return tuple(with_dtypes(builder, x, [t]) for x, t in zip(result, otypes, strict=True))
    return _convert(builder, np.dtype(otypes[0]).type, usable(result))


def _complex(builder: Builder, real: Any, imag: Any = 0) -> Value:
    if dtype_of(real).kind == "c" or dtype_of(imag).kind == "c":
        return operate(builder, "+", real, operate(builder, "*", imag, 1j))
    return of_kind(complex, _apply(builder, "from_parts", FLOAT, real, imag))


def _extreme(symbol: str, builder: Builder, *items: Any) -> Any:
    """As Python's: a later item wins only if it compares so, which a NaN never does."""

    def better(best: Any, item: Any) -> Any:
        wins = truth(builder, operate(builder, symbol, item, best))
        return (
            (item if wins else best)
            if isinstance(wins, bool)
            else choose(builder, wins, item, best)
        )

    return functools.reduce(better, items[0] if len(items) == 1 else items)


def _whole(op: str, builder: Builder, x: Any) -> Value:
    dtype = dtype_of(x)
    rounded = builder.apply(op, dtype, x.register) if dtype.kind in "fc" else x.register
    return of_kind(int, builder.cast(rounded, INT))


def _round(builder: Builder, x: Any, digits: Any = None) -> Value:
    if digits is not None:
        raise Refusal("round takes no digits here. Round the result, with its round method")
    return _whole("rint", builder, x)


def _pow(builder: Builder, x: Any, y: Any, modulus: Any = None) -> Any:
    if modulus is not None:
        raise Refusal("pow takes no modulus here. Write a loop that squares")
    return operate(builder, "**", x, y)


def _any_or_all(symbol: str, builder: Builder, items: Any) -> Any:
    tests = (_convert(builder, bool, item) for item in items)
    return functools.reduce(functools.partial(operate, builder, symbol), tests)


def _where(builder: Builder, condition: Any, a: Any, b: Any) -> Value:
    def function(a: Any, b: Any) -> Any:
        return np.where(True, a, b)[()]

    dtype = function(sample_of(a), sample_of(b)).dtype
    mask = register_of(builder, _convert(builder, bool, condition))
    chosen = builder.apply("where", dtype, mask, *(register_of(builder, x, dtype) for x in (a, b)))
    return typed_by(function, chosen, a, b)


def _clip(builder: Builder, x: Any, low: Any, high: Any) -> Any:
    for ufunc, bound in ((np.maximum, low), (np.minimum, high)):
        if bound is not None:
            x = call(builder, ufunc, x, bound)
    return x


def _ufunc(builder: Builder, ufunc: Any, *operands: Any) -> Value:
    own = _core.ufuncs.get(ufunc.__name__)
    if own is None or own.nout > 1 or len(operands) != own.nin:
        raise Refusal(f"gpuarr has no {ufunc.__name__} of {len(operands)} elements with one result")

    def signature(*samples: Any) -> tuple[np.dtype[Any], ...]:
        if own._numpy is not None:
            weak = (type(x) if type(x) in (int, float, complex) else dtype_of(x) for x in samples)
            return own._numpy.resolve_dtypes((*weak, None))
        common = np.result_type(*samples)
        return (common if common in (np.float32, np.complex64) else np.result_type(common, FLOAT),)

    dtypes = signature(*map(sample_of, operands))
    probes = frozenset(signature(*samples)[-1].type for samples in probe_samples(operands))
    result = _apply(builder, own.__name__, dtypes[0], *operands)
    return Value(result, result.dtype.type, probes)


def _math(builder: Builder, function: Any, *operands: Any) -> Any:
    name, loop = function.__name__, COMPLEX if function.__module__ == "cmath" else FLOAT
    if loop == FLOAT and any(dtype_of(x).kind == "c" for x in operands):
        raise Refusal(f"math.{name} takes no complex number. Use cmath or NumPy")
    if name in _ROUNDINGS:
        return _whole(name, builder, *operands)
    if name == "log" and len(operands) == 2:
        return operate(builder, "/", *(call(builder, function, x) for x in operands))
    if name == "phase":
        parts = (attribute(builder, operands[0], part) for part in ("imag", "real"))
        return of_kind(float, _apply(builder, "arctan2", FLOAT, *parts))
    if name in ("hypot", *_MATH_OF_INTEGERS) and len(operands) > 2:
        return functools.reduce(functools.partial(call, builder, function), operands)
    # Python's remainder is IEEE's, and NumPy's is %.
    op = "IEEE remainder" if name == "remainder" else _MATH_OPS.get(name, name)
    result = _apply(builder, op, INT if name in _MATH_OF_INTEGERS else loop, *operands)
    return of_kind(python_kind(result.dtype), result)


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    abs: lambda builder, x: operate(builder, "abs", x),
    pow: _pow,
    divmod: lambda builder, x, y: (operate(builder, "//", x, y), operate(builder, "%", x, y)),
    round: _round,
    any: functools.partial(_any_or_all, "|"),
    all: functools.partial(_any_or_all, "&"),
    min: functools.partial(_extreme, "<"),
    max: functools.partial(_extreme, ">"),
    sum: lambda builder, items, start=0: functools.reduce(
        functools.partial(operate, builder, "+"), items, start
    ),
    len: lambda builder, items: len(items),
    complex: _complex,
}
_SYMBOLS = {function: symbol for symbol, (function, _) in OPERATORS.items()}
# NumPy's and gpuarr's alike.
_BY_NAME: dict[str, Callable[..., Any]] = {
    "where": _where,
    "clip": _clip,
    "real": lambda builder, x: attribute(builder, x, "real"),
    "imag": lambda builder, x: attribute(builder, x, "imag"),
}


def _package_of(function: Any) -> str:
    return (getattr(function, "__module__", None) or "").partition(".")[0]


def is_library_function(function: Any) -> bool:
    """Anything else is the user's own, and is translated."""
    if any(function is reader for reader in _DICT_READERS):
        return True
    return isinstance(function, type | np.ufunc | _core.ufunc) or _package_of(function) in (
        "builtins",
        "_operator",
        "math",
        "cmath",
        "numpy",
        "scipy",
        "gpuarr",
    )


def call(builder: Builder, function: Any, *operands: Any) -> Any:
    """A call of a library function."""
    operands, name = tuple(map(usable, operands)), getattr(function, "__name__", repr(function))
    if "random" in (getattr(function, "__module__", None) or "") or function in (print, next):
        raise Refusal(f"{name} would be called once, not once for each element")
    if isinstance(function, np.ufunc | _core.ufunc):
        if isinstance(function, np.ufunc) and is_constant(operands):
            return function(*operands)
        return _ufunc(builder, function, *operands)
    if is_constant(operands):
        try:
            return function(*operands)
        except (ArithmeticError, ValueError):
            if not (operands and all(map(is_number, operands))):
                raise
            # As in operate, perhaps no element takes this branch.
            operands = tuple(as_value(builder, x) for x in operands)
    if function in _FUNCTIONS:
        return _FUNCTIONS[function](builder, *operands)
    if function in _SYMBOLS:
        return operate(builder, _SYMBOLS[function], *operands)
    if isinstance(function, type) and issubclass(function, int | float | np.bool_ | np.number):
        return _convert(builder, function, *operands)
    if _package_of(function) in ("math", "cmath"):
        return _math(builder, function, *operands)
    if _package_of(function) in ("numpy", "gpuarr") and name in _BY_NAME:
        return _BY_NAME[name](builder, *operands)
    raise Refusal(f"{name} is not among the functions of elements that gpuarr has")
