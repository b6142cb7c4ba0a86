"""The tapering windows, from bartlett to kaiser."""

import pytest
from oracle import agree


@pytest.mark.parametrize("length", [-1, 0, 1, 2, 7, 12, 4.5])
def test_windows(length):
    for name in ("bartlett", "blackman", "hamming", "hanning"):
        agree(lambda xp, name=name: getattr(xp, name)(length), ulps=8, scale=1)
    # The rounding of its argument is magnified by beta.
    agree(lambda xp: xp.kaiser(length, 8.6), ulps=64)
