"""The elementwise ufuncs, under all of NumPy's names for them."""

from typing import cast

from gpuarr._core import ndarray, ufunc, ufuncs
from gpuarr._runtime._registry import attribute

# fmt: off
__all__ = [
    "abs",
    "absolute",
    "acos",
    "acosh",
    "add",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_count",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "cbrt",
    "ceil",
    "conj",
    "conjugate",
    "copysign",
    "cos",
    "cosh",
    "deg2rad",
    "degrees",
    "divide",
    "divmod",
    "equal",
    "exp",
    "exp2",
    "expm1",
    "fabs",
    "float_power",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "frexp",
    "gcd",
    "greater",
    "greater_equal",
    "heaviside",
    "hypot",
    "invert",
    "isfinite",
    "isinf",
    "isnan",
    "lcm",
    "ldexp",
    "left_shift",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logaddexp2",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "mod",
    "modf",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "power",
    "rad2deg",
    "radians",
    "reciprocal",
    "remainder",
    "right_shift",
    "rint",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "spacing",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "true_divide",
    "trunc",
]
# fmt: on

absolute = abs = ufuncs["absolute"]
add = ufuncs["add"]
arccos = acos = ufuncs["arccos"]
arccosh = acosh = ufuncs["arccosh"]
arcsin = asin = ufuncs["arcsin"]
arcsinh = asinh = ufuncs["arcsinh"]
arctan = atan = ufuncs["arctan"]
arctan2 = atan2 = ufuncs["arctan2"]
arctanh = atanh = ufuncs["arctanh"]
bitwise_and = ufuncs["bitwise_and"]
bitwise_count = ufuncs["bitwise_count"]
bitwise_or = ufuncs["bitwise_or"]
bitwise_xor = ufuncs["bitwise_xor"]
cbrt = ufuncs["cbrt"]
ceil = ufuncs["ceil"]
conjugate = conj = ufuncs["conjugate"]
copysign = ufuncs["copysign"]
cos = ufuncs["cos"]
cosh = ufuncs["cosh"]
deg2rad = ufuncs["deg2rad"]
degrees = ufuncs["degrees"]
divide = true_divide = ufuncs["divide"]
divmod = cast("ufunc[tuple[ndarray, ndarray]]", ufuncs["divmod"])
equal = ufuncs["equal"]
exp = ufuncs["exp"]
exp2 = ufuncs["exp2"]
expm1 = ufuncs["expm1"]
fabs = ufuncs["fabs"]
float_power = ufuncs["float_power"]
floor = ufuncs["floor"]
floor_divide = ufuncs["floor_divide"]
fmax = ufuncs["fmax"]
fmin = ufuncs["fmin"]
fmod = ufuncs["fmod"]
frexp = cast("ufunc[tuple[ndarray, ndarray]]", ufuncs["frexp"])
gcd = ufuncs["gcd"]
greater = ufuncs["greater"]
greater_equal = ufuncs["greater_equal"]
heaviside = ufuncs["heaviside"]
hypot = ufuncs["hypot"]
invert = bitwise_invert = bitwise_not = ufuncs["invert"]
isfinite = ufuncs["isfinite"]
isinf = ufuncs["isinf"]
isnan = ufuncs["isnan"]
lcm = ufuncs["lcm"]
ldexp = ufuncs["ldexp"]
left_shift = bitwise_left_shift = ufuncs["left_shift"]
less = ufuncs["less"]
less_equal = ufuncs["less_equal"]
log = ufuncs["log"]
log10 = ufuncs["log10"]
log1p = ufuncs["log1p"]
log2 = ufuncs["log2"]
logaddexp = ufuncs["logaddexp"]
logaddexp2 = ufuncs["logaddexp2"]
logical_and = ufuncs["logical_and"]
logical_not = ufuncs["logical_not"]
logical_or = ufuncs["logical_or"]
logical_xor = ufuncs["logical_xor"]
maximum = ufuncs["maximum"]
minimum = ufuncs["minimum"]
modf = cast("ufunc[tuple[ndarray, ndarray]]", ufuncs["modf"])
multiply = ufuncs["multiply"]
negative = ufuncs["negative"]
nextafter = ufuncs["nextafter"]
not_equal = ufuncs["not_equal"]
positive = ufuncs["positive"]
power = pow = ufuncs["power"]
rad2deg = ufuncs["rad2deg"]
radians = ufuncs["radians"]
reciprocal = ufuncs["reciprocal"]
remainder = mod = ufuncs["remainder"]
right_shift = bitwise_right_shift = ufuncs["right_shift"]
rint = ufuncs["rint"]
sign = ufuncs["sign"]
signbit = ufuncs["signbit"]
sin = ufuncs["sin"]
sinh = ufuncs["sinh"]
spacing = ufuncs["spacing"]
sqrt = ufuncs["sqrt"]
square = ufuncs["square"]
subtract = ufuncs["subtract"]
tan = ufuncs["tan"]
tanh = ufuncs["tanh"]
trunc = ufuncs["trunc"]


attribute("identity", lambda function: getattr(function._numpy, "identity", None), owner=ufunc)
attribute("nargs", lambda function: function.nin + function.nout, owner=ufunc)
attribute("signature", lambda function: None, owner=ufunc)
