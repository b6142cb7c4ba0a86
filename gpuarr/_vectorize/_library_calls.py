"""Conversions, ufuncs and the functions of math, as ops."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr import _core
from gpuarr._vectorize._arrays import for_each_item
from gpuarr._vectorize._operations import COMPLEX, FLOAT, OPERATORS, apply_op, operate
from gpuarr._vectorize._routine import BOOL, INT, Builder, Refusal, Register
from gpuarr._vectorize._values import (
    Value,
    as_bool,
    as_value,
    dtype_of,
    is_constant,
    is_number,
    of_kind,
    operand,
    present,
    probe_samples,
    python_kind,
    register_of,
    sample_of,
    truth,
    typed_by,
)

# Where the name in math is not the op's.
_MATH_OPS = {
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "pow": "power",
    "lgamma": "gammaln",
}
_MATH_OF_INTEGERS = ("gcd", "lcm")
_ROUNDINGS = ("floor", "ceil", "trunc")
DICT_READERS = (dict.get, dict.items, dict.keys, dict.values)


def exceeds(builder: Builder, x: Value, dtype: np.dtype[Any]) -> Register | bool:
    """Whether the whole part of x is outside the range of the integer dtype, or is not finite."""
    if np.can_cast(dtype_of(x), dtype):
        return False
    limits = np.iinfo(dtype)
    if dtype_of(x).kind == "f":
        whole = of_kind(float, builder.apply("trunc", FLOAT, x.register))
        tests = (">=", float(limits.min)), ("<", float(limits.max + 1))
    else:
        whole, own = x, np.iinfo(dtype_of(x))
        tests = (">=", max(limits.min, own.min)), ("<=", min(limits.max, own.max))
    low, high = (operate(builder, symbol, whole, limit).register for symbol, limit in tests)
    return builder.apply("logical_not", BOOL, builder.both(low, high))


def _convert(builder: Builder, kind: type, x: Any) -> Any:
    converted = kind(sample_of(x))
    if not isinstance(x, Value):
        return converted
    # NumPy's scalars are cast to its integer types, where Python's numbers must fit them.
    if dtype_of(converted).kind in "iu" and (kind is int or not issubclass(x.kind, np.integer)):
        builder.fail_if(exceeds(builder, x, dtype_of(converted)))
    return of_kind(kind, register_of(builder, x, dtype_of(converted)))


def _index(builder: Builder, x: Value) -> Value:
    """Integers that are held as floats, as powers are, count too."""
    if not any(issubclass(kind, int | np.integer) for kind in x.probes | {x.kind}):
        raise Refusal("this takes an integer. Use int() on a number that may be a float")
    if dtype_of(x).kind == "f":
        builder.fail_if(truth(builder, operate(builder, "%", x, 1)))
    return _convert(builder, int, x)


def with_dtypes(builder: Builder, result: Any, otypes: Any) -> Any:
    """What a vectorized function with these otypes makes of its Python function's result."""
    if isinstance(result, tuple):
        return tuple(with_dtypes(builder, x, [t]) for x, t in zip(result, otypes, strict=True))
    return _convert(builder, np.dtype(otypes[0]).type, present(builder, result))


def _complex(builder: Builder, real: Any, imag: Any = 0) -> Value:
    if dtype_of(real).kind == "c" or dtype_of(imag).kind == "c":
        return operate(builder, "+", real, operate(builder, "*", imag, 1j))
    return of_kind(complex, apply_op(builder, "from_parts", FLOAT, real, imag))


def _whole(op: str, builder: Builder, x: Any) -> Value:
    dtype = dtype_of(x)
    if dtype.kind in "fc":
        x = of_kind(x.kind, builder.apply(op, dtype, x.register))
    return _convert(builder, int, x)


def _where(builder: Builder, condition: Any, a: Any, b: Any) -> Value:
    def function(a: Any, b: Any) -> Any:
        return np.where(True, a, b)[()]

    dtype = function(sample_of(a), sample_of(b)).dtype
    mask = register_of(builder, as_bool(builder, condition))
    chosen = builder.apply("where", dtype, mask, *(register_of(builder, x, dtype) for x in (a, b)))
    return typed_by(function, chosen, a, b)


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
    result = apply_op(builder, own.__name__, dtypes[0], *operands)
    return Value(result, result.dtype.type, probes)


def _math(builder: Builder, function: Any, *operands: Any) -> Any:
    name, loop = function.__name__, COMPLEX if function.__module__ == "cmath" else FLOAT
    if loop == FLOAT and any(dtype_of(x).kind == "c" for x in operands):
        raise Refusal(f"math.{name} takes no complex number. Use cmath or NumPy")
    if name in _ROUNDINGS:
        return _whole(name, builder, *operands)
    if name == "log" and len(operands) == 2:
        return operate(builder, "/", *(call(builder, function, x) for x in operands))
    if name in ("hypot", *_MATH_OF_INTEGERS) and len(operands) > 2:
        return functools.reduce(functools.partial(call, builder, function), operands)
    # Python's remainder is IEEE's, and NumPy's is %.
    op = "IEEE remainder" if name == "remainder" else _MATH_OPS.get(name, name)
    result = apply_op(builder, op, INT if name in _MATH_OF_INTEGERS else loop, *operands)
    return of_kind(python_kind(result.dtype), result)


_FUNCTIONS: dict[Any, Callable[..., Any]] = {complex: _complex, operator.index: _index}
_SYMBOLS = {function: symbol for symbol, (function, _) in OPERATORS.items()}


def package_of(function: Any) -> str:
    return (getattr(function, "__module__", None) or "").partition(".")[0]


def is_stand_in(function: Any) -> bool:
    return getattr(function, "__globals__", {}).get("__package__") == __package__


def is_library_function(function: Any) -> bool:
    """Anything else is the user's own, and is translated."""
    if any(function is reader for reader in DICT_READERS):
        return True
    if is_stand_in(function):
        return False
    return isinstance(function, type | np.ufunc | _core.ufunc) or package_of(function) in (
        "builtins",
        "_operator",
        "_bisect",
        "math",
        "cmath",
        "numpy",
        "scipy",
        "gpuarr",
    )


def call(builder: Builder, function: Any, *operands: Any, **keywords: Any) -> Any:
    """A call of a library function."""
    name = getattr(function, "__name__", repr(function))
    if "random" in (getattr(function, "__module__", None) or "") or function in (print, next):
        raise Refusal(f"{name} would be called once, not once for each element")
    if function is bool and operands:
        return as_bool(builder, *operands)
    takes_numbers = (
        function in (abs, int, float)
        or isinstance(function, np.ufunc)
        or package_of(function) == "math"
    )
    operands = tuple((operand if takes_numbers else present)(builder, x) for x in operands)
    if is_constant((*operands, *keywords.values())) and not isinstance(function, _core.ufunc):
        try:
            with np.errstate(all="ignore"):
                return function(*operands, **keywords)
        except (ArithmeticError, ValueError):
            if not (operands and all(map(is_number, operands))):
                raise
            # As in operate, perhaps no element takes this branch.
            operands = tuple(as_value(builder, x) for x in operands)
    if keywords:
        raise Refusal(f"gpuarr has no {name} of elements that takes {', '.join(keywords)}=")
    is_where = name == "where" and package_of(function) in ("numpy", "gpuarr")
    if is_where or isinstance(function, np.ufunc | _core.ufunc):
        if not all(map(is_number, operands)):
            return for_each_item(functools.partial(call, builder, function), operands)
        return _where(builder, *operands) if is_where else _ufunc(builder, function, *operands)
    if function in _FUNCTIONS:
        return _FUNCTIONS[function](builder, *operands)
    if function in _SYMBOLS:
        return operate(builder, _SYMBOLS[function], *operands)
    if isinstance(function, type) and issubclass(function, int | float | np.bool_ | np.number):
        return _convert(builder, function, *operands)
    if package_of(function) in ("math", "cmath"):
        return _math(builder, function, *operands)
    raise Refusal(f"{name} is not among the functions of elements that gpuarr has")
