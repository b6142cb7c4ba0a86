"""Every public callable, given wrong types, shapes, axes and keywords, returns or raises.

The checks are the same for both devices. They run on the cpu, where AddressSanitizer sees a stray
access, and where thousands of odd calls compile nothing. GPUARR_TEST_EXAMPLES sets how many.
"""

import contextlib
import contextvars
import ctypes
import faulthandler
import functools
import gc
import inspect
import io
import itertools
import math
import os
import resource
import signal
import sys
import time
import traceback
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import gpuarr as ga

EXAMPLES = int(os.environ.get("GPUARR_TEST_EXAMPLES", "40"))


class Raising:
    def _fail(self, *arguments, **keywords):
        raise LookupError("from the argument")

    __index__ = __float__ = __bool__ = __len__ = __iter__ = __array__ = _fail


# The arrays that the call in progress was given.
IN_USE = []


class Meddling:
    """An argument whose conversion calls gpuarr again, and changes the other arguments."""

    def __init__(self, shape):
        self.shape = shape

    def __index__(self):
        for x in IN_USE:
            with contextlib.suppress(ValueError):
                x[...] = x + x
                x.resize(self.shape, refcheck=False)
        ga.synchronize()
        return 1

    def __bool__(self):
        return bool(self.__index__())


def nested(depth):
    return functools.reduce(lambda inner, _: [inner], range(depth), 1)


def endless():
    items = []
    items.append(items)
    return items


def array(values, dtype=None):
    return ga.to_device(np.array(values, dtype))


NAMES = {"ga": ga, "np": np, **{f.__name__: f for f in (Raising, Meddling, nested, endless, array)}}
# Values are written as source, so that each call gets new ones and a failure shows them.
ARRAYS = [
    *["array([3, 0, 1])", "array([2.0, 0.5, -1])", "array([True, False, True])", "array(1)"],
    *["array([[2.0, 1, 0], [1, 3, 1], [0, 1, 4]])", "array([[1, 2, 0], [0, 1, 1]], 'i1').T"],
    *["ga.arange(3.0) * 2", "ga.ones((2, 3, 3), 'c8')", "array([0, 1], 'u1')[::-1]"],
]
ODD_ARRAYS = [
    *["ga.zeros(0)", "ga.zeros((3, 0), 'i8')", "ga.zeros((0, 0))", "ga.ones((1,) * 64, 'i4')"],
    *["array([np.nan, np.inf, -np.inf])", "array([2**63 - 1, -(2**63), -9])", "array(np.nan)"],
    *["array([2**64 - 1, 2**63, 0], 'u8')", "array([10**6, 2, -(10**6)])", "array(2**62)"],
    *["ga.broadcast_to(array(1.5, 'f2'), (3, 3))", "ga.zeros(25, 'u1')[1:].view('i8')"],
    *["np.arange(3)", "np.ma.array([1, 2, 3])", "np.array(['a', None])", "ga.sparse.eye_array(3)"],
]
INTEGERS = ["0", "1", "2", "3", "-1"]
ODD = [
    *ODD_ARRAYS,
    *["-4", "64", "65", "2**40", "2**62", "2**63 - 1", "2**63", "-(2**63)", "2**64", "10**400"],
    *[
        "None",
        "...",
        "True",
        "0.5",
        "np.nan",
        "np.inf",
        "1j",
        "np.uint64(2**63)",
        "''",
        "'\\0\\ud800'",
    ],
    *["b'x'", "()", "[]", "{}", "{1: 2}", "(0, 0)", "(-1, -1)", "(2, -3)", "(2**32, 2**32)"],
    *["(1,) * 65", "(None,) * 65", "[[1], [2, 3]]", "[9, -9]", "[array(1), 'a']", "range(3)"],
    *["slice(None, None, 0)", "slice(2**70, -(2**70), -(2**70))", "nested(70)", "nested(3000)"],
    *["endless()", "iter([1])", "object()", "Raising()", "(Raising(), 1)", "abs", "ga.add"],
    *["Meddling(0)", "Meddling((1,) * 64)", "(Meddling(1), 0)", "slice(Meddling((9, 9)), None)"],
    *["'U3'", "'>f8'", "np.longdouble", "lambda *arguments: None", "ga.Device()"],
]
# For a call to get past its first check, most of its arguments must be of the right kind.
PLAUSIBLE = {
    "axis axis1 axis2 source destination": [*INTEGERS, "None", "(0, 1)"],
    "axes": ["(1, 0)", "(0,)", "1", "None"],
    "shape size reps dims s window_shape dimensions pad_width": ["3", "(3,)", "(3, 3)", "(1, 3)"],
    "dtype": ["'i8'", "'f4'", "'u1'", "'c16'", "bool", "None"],
    "n k m N M num offset kth bins ord count start stop step ddof deg repeats shift low high "
    "minlength decimals ndmin ndim indices_or_sections maxiter seed": INTEGERS,
    "q density": ["0.5", "[0, 1]"],
    "arrays tup keys condlist choicelist choices blocks multi_index": [
        f"[{source}] * 2" for source in ARRAYS[:5]
    ],
    "A": ["ga.sparse.eye_array(3)", ARRAYS[4]],
    "op f func func1d function combine mask_func": ["ga.add", "ga.sum", "ga.negative"],
    "subscripts": ["'ij,j'", "'ii'", "'...i->...'"],
    "device": ["'cpu'"],
    "stream": ["None", "ga.Stream()"],
    "event end": ["ga.Stream().record()"],
    "in_params out_params": ["'T x'", "'raw float32 y'"],
    "code operation name": ["'k'"],
}
PLAUSIBLE = {name: sources for names, sources in PLAUSIBLE.items() for name in names.split()}
FILES = {"file", "fname", "fid"}


def is_ours(value):
    module = getattr(value, "__module__", None) or type(value).__module__
    return callable(value) and module.startswith("gpuarr")


def functions(*modules):
    # These change the process for later tests.
    apart = ("configure", "set_memory_limit")
    return [
        f"{module}.{name}"
        for module in modules
        for name in eval(module, NAMES).__all__
        if is_ours(eval(f"{module}.{name}", NAMES)) and not name.startswith(apart)
    ]


def methods(receiver):
    kind = type(eval(receiver, NAMES))
    apart = {*dir(object), "__module__", "__buffer__", "__release_buffer__"} - {"__format__"}
    # spawn(2**40) is valid, and is a loop in NumPy that nothing stops before memory is full.
    apart.add("spawn")
    apart.add("__cuda_stream__")  # It takes no arguments, and needs a GPU.
    return [
        f"({receiver}).{name}"
        for name in dir(kind)
        if (not name.startswith("_") or name.endswith("__"))
        and name not in apart
        and callable(getattr(kind, name))
    ]


def callables(group):
    if group == "arrays":
        return [name for receiver in ARRAYS[4:7] for name in methods(receiver)]
    if group == "others":
        receivers = ["ga.add", "ga.power", "ga.random.default_rng(0)", "ga.sparse.eye_array(3)"]
        receivers += ["ga.sparse.eye_array(3).tocsr()", "ga.arange(3).flat", "ga.r_", "ga.mgrid"]
        receivers += ["ga.Stream()", "ga.Event()", "ga.random.RandomState(0)"]
        return [name for receiver in receivers for name in methods(receiver)]
    if group == "submodules":
        modules = "linalg fft random special sparse sparse.linalg lib.stride_tricks testing"
        return functions(*(f"ga.{name}" for name in modules.split()))
    return functions("ga")[int(group[-1]) :: 3]


@functools.cache
def compiled(source):
    return compile(source, source, "eval")


@functools.cache
def parameters_of(name):
    """The positional parameters that have no default, and the names of all the others."""
    try:
        parameters = inspect.signature(eval(name, NAMES)).parameters.values()
    except (ValueError, TypeError):
        return ["x"] * getattr(eval(name, NAMES), "nin", 1), ["out", "where", "dtype", "axis"]
    required, optional = [], []
    for p in parameters:
        if p.kind is p.VAR_POSITIONAL:
            required += [p.name] * 2
        elif p.kind is p.POSITIONAL_ONLY or (p.default is p.empty and p.kind < p.KEYWORD_ONLY):
            required.append(p.name)
        elif p.kind is not p.VAR_KEYWORD:
            optional.append(p.name)
    return required, optional


def arguments_for(name, rng, odd):
    """Plausible sources, but for a few that are taken from `odd`."""
    required, optional = parameters_of(name)
    keywords = rng.sample(optional, min(len(optional), rng.randrange(3)))
    if rng.random() < 0.03:
        keywords.append("no_such_keyword")
    names = required + keywords
    sources = [rng.choice(PLAUSIBLE.get(parameter, ARRAYS)) for parameter in names]
    for source in odd if names else ():
        sources[rng.randrange(len(names))] = source
    # A number would be taken for a file descriptor.
    sources = ["BytesIO()" if n in FILES else s for n, s in zip(names, sources, strict=True)]
    return sources[: len(required)], dict(zip(keywords, sources[len(required) :], strict=True))


def consume(result):
    """Runs whatever the result has left pending."""
    if isinstance(result, tuple | list):
        for item in result[:9]:
            if not isinstance(item, list):
                consume(item)
    elif isinstance(result, ga.ndarray) and result.size < 2**16:
        assert result.to_host().shape == result.shape
    elif ga.sparse.issparse(result) and max(result.shape) < 2**8:
        consume(result.toarray())


class Lengthy(BaseException):
    """Some calls are valid and all but endless, such as diff(x, 2**40). They must be stoppable."""


class Patience:
    """Sends SIGINT, the one signal that stops a reduction, once a call has had its share of CPU."""

    def __init__(self):
        self.libc, self.timer, self.end = ctypes.CDLL("librt.so.1"), ctypes.c_void_p(), math.inf
        self.in_flight_until = 0
        event = (ctypes.c_int * 16)(0, 0, signal.SIGINT)
        clock = time.CLOCK_PROCESS_CPUTIME_ID
        assert self.libc.timer_create(clock, event, ctypes.byref(self.timer)) == 0

    def allow(self, seconds):
        """0 is for ever."""
        now = time.process_time()
        # On a busy machine, the signal for one call can arrive during the next.
        if now > self.end:
            self.in_flight_until = time.monotonic() + 1
        self.end = now + seconds / 2 if seconds else math.inf
        times = (ctypes.c_long * 4)(0, int(seconds * 1e9), 0, int(seconds * 1e9))
        assert self.libc.timer_settime(self.timer, 0, times, None) == 0

    def stop(self, number, frame):
        # The frame may be this handler's own, within a callback that an earlier signal interrupted.
        callbacks = [getattr(callback, "__code__", None) for callback in gc.callbacks]
        if any(outer.f_code in callbacks for outer, _ in traceback.walk_stack(frame)):
            # Python would drop the exception, and pytest would then keep the call's arrays alive.
            self.allow(0.01)
            return
        is_due = time.process_time() > self.end
        if is_due or time.monotonic() > self.in_flight_until:
            self.allow(0)
            raise Lengthy if is_due else KeyboardInterrupt


PATIENCE = Patience()


def attempt(name, positional, keywords):
    def value(source):
        return eval(compiled(source), NAMES, {"BytesIO": io.BytesIO})

    function, arguments = value(name), list(map(value, positional))
    options = {keyword: value(source) for keyword, source in keywords.items()}
    passed = [getattr(function, "__self__", None), *arguments, *options.values()]
    IN_USE[:] = [x for x in passed if isinstance(x, ga.ndarray)]
    with contextlib.suppress(Lengthy):
        PATIENCE.allow(0.3)
        try:
            result = function(*arguments, **options)
        except (SystemError, ga.DeviceError, NameError, StopIteration):
            raise
        except Exception:
            return
        finally:
            PATIENCE.allow(0)
        consume(result)


@pytest.fixture
def contained(tmp_path, monkeypatch):
    """A valid call may ask for all the memory there is, from gpuarr, NumPy or Python."""
    monkeypatch.chdir(tmp_path)
    # Nothing else would end a kernel that never does.
    faulthandler.dump_traceback_later(max(300, 2 * EXAMPLES), exit=True, file=sys.__stderr__)
    limits = resource.getrlimit(resource.RLIMIT_AS)
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    tightest = min(mapped + 2**29, *(limit % 2**64 for limit in limits))
    resource.setrlimit(resource.RLIMIT_AS, (tightest, limits[1]))
    previous = signal.signal(signal.SIGINT, PATIENCE.stop)
    with ga.Device("cpu"), warnings.catch_warnings(action="ignore"):
        ga.set_memory_limit(ga.memory_info()["in_use"] + 2**25)
        yield
        ga.set_memory_limit(None)
    signal.signal(signal.SIGINT, previous)
    resource.setrlimit(resource.RLIMIT_AS, limits)
    faulthandler.cancel_dump_traceback_later()


@pytest.mark.parametrize("group", ["ga 0", "ga 1", "ga 2", "arrays", "others", "submodules"])
def test_every_callable(group, contained):
    names = callables(group)
    assert len(names) > 90

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.randoms(use_true_random=True), st.lists(st.sampled_from(ODD), min_size=4, max_size=9))
    def call_each(rng, odd):
        for name in names:
            call = name, *arguments_for(name, rng, rng.sample(odd, rng.choice([1, 1, 1, 2])))
            try:
                # A call may enter a scope that nothing leaves.
                contextvars.copy_context().run(attempt, *call)
            except Exception as error:
                error.add_note(f"calling {call}")
                raise

    call_each()


def test_every_sampler_ends_for_extreme_parameters(contained):
    extremes, drawn = [0, 5e-324, 0.5, 1, 2**63 - 1, 1e100, np.inf, np.nan], 0
    for name in methods("ga.random.default_rng(0)"):
        sample, (required, optional) = eval(name, NAMES), parameters_of(name)
        count = len(required) + optional.index("size") if "size" in optional else 9
        for parameters in itertools.product(extremes, repeat=count) if count <= 3 else ():
            with contextlib.suppress(ValueError, TypeError, OverflowError, MemoryError):
                drawn += len(sample(*parameters, size=9).to_host()) == 9
    assert drawn > 500
    huge = ga.random.default_rng(0).noncentral_chisquare(1, 1e100)
    assert float(huge) == pytest.approx(1e100)


TOO_BIG = {
    "zeros": lambda: ga.zeros((2**32, 2**32)),
    "bytes": lambda: ga.empty(2**62, "f8"),
    "eye": lambda: ga.eye(2**32),
    "arange": lambda: ga.arange(2**62),
    "broadcast": lambda: ga.ones((2**32, 1)) + ga.ones(2**32),
    "broadcast_to": lambda: ga.broadcast_to(ga.ones(1), (2**32, 2**32)),
    "reshape": lambda: ga.ones(0).reshape(2**32, 2**32),
    "tile": lambda: ga.tile(ga.ones(4), (2**31, 2**31)),
    "repeat": lambda: ga.repeat(ga.ones(4), 2**62),
    "pad": lambda: ga.pad(ga.ones((1, 1)), 2**32),
    "product": lambda: ga.ones((2**32, 0)) @ ga.ones((0, 2**32)),
    "draw": lambda: ga.random.default_rng(0).random((2**32, 2**32)),
    "dimensions": lambda: ga.ones((1,) * 65),
}


@pytest.mark.parametrize("name", TOO_BIG)
def test_a_shape_that_overflows(name, contained):
    with pytest.raises(ValueError, match=r"big|large|cannot fit|reshape|64"):
        TOO_BIG[name]()


@pytest.mark.parametrize("function", [ga.array, ga.to_device, ga.sum, ga.exp, ga.shape, ga.block])
def test_lists_nested_too_deep(function, contained):
    for lists in (nested(65), nested(3000), endless()):
        with pytest.raises(ValueError, match="64"):
            function(lists)
    assert ga.array(nested(64)).ndim == 64


def test_64_dimensions_broadcast(contained):
    deep = (1,) * 63 + (2,)
    assert ga.broadcast_shapes(deep, 1, (3, 1)) == (1,) * 62 + (3, 2)
    assert ga.broadcast_to(ga.ones(2), deep).shape == deep
    assert ga.broadcast_arrays(ga.ones(2), ga.ones(deep))[0].shape == deep
