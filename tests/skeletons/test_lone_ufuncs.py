"""On the cpu device, a lone ufunc may take NumPy's loop, and must keep the bits of a fused one."""

import numpy as np
import pytest
from oracle import DTYPES, sample, special_values

import gpuarr as ga

UFUNCS = sorted(
    {u.__name__ for u in vars(np).values() if isinstance(u, np.ufunc) and not u.signature}
    & set(dir(ga))
)


def results(function, *operands):
    found = function(*operands)
    parts = found if isinstance(found, tuple) else (found,)
    ga.evaluate(*parts)
    return [part.to_host().ravel() for part in parts]


def in_short_rows(x):
    """The same values, with gaps that keep the rows from being taken as one line."""
    if np.ndim(x) == 0:
        return x
    room = ga.empty((len(x) // 8, 9), x.dtype, device="cpu")
    room[:, :8] = x.reshape(-1, 8)
    return room[:, :8]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", UFUNCS)
def test_a_line_has_the_bits_of_rows(name, dtype):
    function, values = getattr(ga, name), special_values(dtype)
    pairs = [grid.ravel()[:8000] for grid in np.meshgrid(values, values)]
    x, y = (
        ga.to_device(np.append(pair, sample(dtype, 8192 - pair.size, seed)), device="cpu")
        for seed, pair in enumerate(pairs)
    )
    for operands in ((x, y), (x[::2], y[::-2]), (x, values[1]), (values[-1], y)):
        operands = operands[-function.nin :]
        if not any(map(np.ndim, operands)):
            continue
        try:
            wanted = results(function, *map(in_short_rows, operands))
        except (TypeError, ValueError) as refusal:
            with pytest.raises(type(refusal)):
                function(*operands)
            continue
        for got, want in zip(results(function, *operands), wanted, strict=True):
            if want.dtype.kind in "fc":
                got, want = (part.view(want.real.dtype) for part in (got, want))
                np.testing.assert_array_equal(np.isnan(got), np.isnan(want))
                got, want = got[~np.isnan(want)], want[~np.isnan(want)]
            assert got.tobytes() == want.tobytes()


def test_float32_rounds_to_float16_as_in_numpy():
    """Each float16, the middle of each gap, and the float32 values on either side of those."""
    upper = np.arange(2**20, dtype="u4") << 12
    x = np.concatenate([upper - 1, upper, upper + 1]).view("f4")
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(
            ga.to_device(x, device="cpu").astype("f2").to_host(), x.astype("f2")
        )


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_ldexp_rounds_once_at_any_exponent(dtype):
    x = np.append(special_values(dtype), sample(dtype, 100))[:, None]
    exponents = np.append(np.arange(-2300, 2300), [-(2**31), 2**31 - 1]).astype("i4")
    got = ga.ldexp(*(ga.to_device(operand, device="cpu") for operand in (x, exponents)))
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(got.to_host(), np.ldexp(x, exponents), strict=True)
