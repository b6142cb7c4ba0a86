"""SciPy's filter design and windows. They make coefficients on the host, and see no signal."""

import functools
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuarr._runtime._missing import scipy_module

# fmt: off
NAMES = [
    "BadCoefficients", "bessel", "besselap", "bilinear", "bilinear_zpk", "buttap", "butter",
    "buttord", "cheb1ap", "cheb1ord", "cheb2ap", "cheb2ord", "cheby1", "cheby2", "check_COLA",
    "check_NOLA", "czt_points", "dlti", "ellip", "ellipap", "ellipord", "findfreqs", "firls",
    "firwin", "firwin2", "firwin_2d", "freqs", "freqs_zpk", "freqz", "freqz_sos", "freqz_zpk",
    "gammatone", "get_window", "group_delay", "iircomb", "iirdesign", "iirfilter", "iirnotch",
    "iirpeak", "kaiser_atten", "kaiser_beta", "kaiserord", "lfilter_zi", "lfiltic", "lp2bp",
    "lp2bp_zpk", "lp2bs", "lp2bs_zpk", "lp2hp", "lp2hp_zpk", "lp2lp", "lp2lp_zpk", "minimum_phase",
    "normalize", "remez", "savgol_coeffs", "sos2tf", "sos2zpk", "sosfilt_zi", "sosfreqz", "tf2sos",
    "tf2zpk", "windows", "zpk2sos", "zpk2tf",
]
# fmt: on


def scipy_signal() -> ModuleType:
    return scipy_module("signal", "for filter design, for windows and on the cpu device")


@functools.lru_cache(maxsize=32)
def _remembered(name: str, *args: Any, **options: Any) -> NDArray[Any]:
    return getattr(scipy_signal(), name)(*args, **options)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, tuple | list | np.ndarray) else value


def designed(name: str, *args: Any, **options: Any) -> NDArray[Any]:
    """A few coefficients from that function of SciPy's, which can take longer than the filtering.

    The result is shared between calls, so it is only for reading.
    """
    return _remembered(name, *_frozen(args), **{key: _frozen(v) for key, v in options.items()})
