"""Discrete Fourier transforms, as in numpy.fft and scipy.fft."""

from gpuarr._runtime._missing import explain_missing_names as _explain_missing_names
from gpuarr.fft._backend import __ua_domain__, __ua_function__
from gpuarr.fft._frequencies import fftfreq, fftshift, ifftshift, rfftfreq
from gpuarr.fft._hermitian import hfft2, hfftn, ihfft2, ihfftn
from gpuarr.fft._lengths import next_fast_len, prev_fast_len
from gpuarr.fft._real_transforms import dct, dctn, dst, dstn, idct, idctn, idst, idstn

# fmt: off
from gpuarr.fft._transforms import (
    fft,
    fft2,
    fftn,
    hfft,
    ifft,
    ifft2,
    ifftn,
    ihfft,
    irfft,
    irfft2,
    irfftn,
    rfft,
    rfft2,
    rfftn,
)

__all__ = [
    "dct", "dctn", "dst", "dstn", "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "hfft2",
    "hfftn", "idct", "idctn", "idst", "idstn", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft",
    "ihfft2", "ihfftn", "irfft", "irfft2", "irfftn", "next_fast_len", "prev_fast_len", "rfft",
    "rfft2", "rfftfreq", "rfftn",
]
# fmt: on

_explain_missing_names(globals())
