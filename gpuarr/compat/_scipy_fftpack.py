"""cupyx.scipy.fftpack, from which programs take their plans."""

from gpuarr.compat._scipy_fft import get_fft_plan

__all__ = ["get_fft_plan"]
