"""Makes gpuarr.fft a back end for scipy.fft.set_backend. SciPy keeps the calls on other arrays."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from gpuarr._core import ndarray
from gpuarr.fft import _hermitian, _real_transforms, _transforms
from gpuarr.fft._arguments import scipy_axes

__ua_domain__ = "numpy.scipy.fft"

_signature = functools.cache(inspect.signature)


def __ua_function__(method: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    name = method.__name__
    homes = [home for home in (_transforms, _hermitian, _real_transforms) if hasattr(home, name)]
    if not homes:
        return NotImplemented
    call = _signature(method).bind(*args, **kwargs)
    call.apply_defaults()
    options = call.arguments
    if not isinstance(x := options.pop("x"), ndarray):
        return NotImplemented
    # Where SciPy's rules differ from NumPy's.
    if "axes" in options:
        options["s"], options["axes"] = scipy_axes(name, x.ndim, options["s"], options["axes"])
    return getattr(homes[0], name)(x.astype("f4") if x.dtype == "f2" else x, **options)
