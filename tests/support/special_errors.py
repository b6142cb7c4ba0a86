"""The worst error of each special function on the current device, as in docs/reference/special.md.

Prints float32's and float64's, against mpmath. The tests take the same domains to SciPy.
"""

import numpy as np
import scipy.special

import gpuarr as ga


def domains(dtype, count):
    """For each function, seeded arguments across its domain, its poles and its tails."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    tiny, huge, eps = 4 * float(info.smallest_normal), float(info.max) / 4, float(info.eps)

    def even(low, high):
        return rng.uniform(low, high, count)

    def decades(low, high):
        return np.exp(even(np.log(low), np.log(high)))

    def signed(x):
        return x * rng.choice([-1, 1], count)

    def pairs(*parts):
        return tuple(zip(*parts, strict=True))

    near_poles = -np.floor(even(0, 30)) + signed(decades(100 * eps, 0.5))
    gammas = [even(0, 3), even(-30, 30), even(-170, 172), signed(decades(tiny, 1)), near_poles]
    line = [even(-6, 6), even(-40, 40), signed(decades(tiny, huge))]
    unit = [even(0, 1), decades(tiny, 1), 1 - decades(eps, 1), 0.5 + signed(decades(eps, 0.1))]
    waves = [even(0, 30), decades(tiny, 1), decades(1, 1000)]
    near, large = decades(1e-3, 1e3), decades(1, 1e5)
    betas = pairs(
        (even(0, 20), even(0, 20)),
        (even(-20, 20), even(-20, 20)),
        (decades(1e-20, 80), decades(1e-3, 80)),
        (decades(1e-3, 1e3), decades(1e2, 1e3)),
    )
    incomplete = pairs(
        (even(0, 30), even(0, 30)),
        (decades(1e-20, 1), decades(1e-20, 10)),
        (decades(1e-3, 2), even(0, 3)),
        (near, near * even(0.5, 1.5)),
        (large, abs(large + np.sqrt(large) * even(-4, 4))),
    )
    found = {
        "gamma": [gammas],
        "gammaln": [[*gammas, decades(1, huge / 1000)]],
        "digamma": [[*gammas, decades(1, huge), 1.46163214496836 + signed(decades(eps, 0.1))]],
        "beta": betas,
        "betaln": betas,
        "gammainc": incomplete,
        "gammaincc": incomplete,
        **{name: [line] for name in ("erf", "erfc", "erfcx", "ndtr", "log_ndtr")},
        "erfinv": [[signed(part) for part in unit]],
        "erfcinv": [[2 * part for part in unit]],
        "ndtri": [unit],
        "expit": [[*line, even(-800, 800)]],
        "logit": [unit],
        "xlogy": pairs((even(-9, 9), decades(tiny, huge)), (even(-9, 9), even(0, 2))),
        "xlog1py": pairs((even(-9, 9), decades(tiny, huge)), (even(-9, 9), even(-1, 1))),
        "entr": [[*unit, decades(1, huge / 1000)]],
        "rel_entr": pairs(
            (decades(tiny, huge / 2000), decades(tiny, huge)), (near, near * even(0.3, 3))
        ),
        **{name: [[*line, even(-709, 709)]] for name in ("i0", "i0e", "i1", "i1e")},
        **{name: [[signed(part) for part in waves]] for name in ("j0", "j1")},
        **{name: [waves] for name in ("y0", "y1")},
    }
    return {
        name: [np.concatenate(parts).astype(dtype) for parts in operands]
        for name, operands in found.items()
    }


def scale_of(name, x):
    """What an error is measured against, besides the value, where a function crosses zero."""
    if name in ("j0", "j1", "y0", "y1"):
        return np.where(abs(x) > 0.5, np.sqrt(2 / np.pi / abs(x)), 0)
    if name in ("gammaln", "digamma"):
        return x < 0
    return float(name == "betaln")


def errors(got, want, scale):
    """In units of epsilon. A wrong infinity or NaN is an infinite error."""
    info = np.finfo(got.dtype)
    with np.errstate(all="ignore"):
        rounded = want.astype(got.dtype)
        unit = float(info.eps) * (abs(want) + scale)
        error = abs(got - want) / (unit + float(info.smallest_normal))
    same = (got == rounded) | (np.isnan(got) & np.isnan(want))
    return np.where(np.isfinite(got) & np.isfinite(rounded), error, np.where(same, 0, np.inf))


def by_mpmath(name, *arguments):
    import mpmath as mp

    def erfc(x):
        return mp.erfc(max(min(x, 1000), -1000))

    def erfcx(x):
        if x > 1000:
            return mp.hyperu(0.5, 0.5, x * x) / root
        return mp.exp(max(x, -1000) ** 2) * erfc(x)

    def erfcinv(y):
        start = float(scipy.special.erfcinv(float(y)))
        return start + (mp.erfc(start) - y) * mp.exp(mp.mpf(start) ** 2) * root / 2

    def log_ndtr(x):
        t = x / mp.sqrt(2)
        return mp.log(erfcx(-t) / 2) - t * t if x < 0 else mp.log1p(-erfc(t) / 2)

    mp.mp.dps = 40
    root = mp.sqrt(mp.pi)
    function = {
        "gammaln": lambda x: mp.loggamma(x).real,
        "betaln": lambda a, b: mp.log(abs(mp.beta(a, b))),
        "gammainc": lambda a, x: mp.gammainc(a, 0, x, regularized=True),
        "gammaincc": lambda a, x: mp.gammainc(a, x, regularized=True),
        "erfc": erfc,
        "erfcx": erfcx,
        "erfcinv": erfcinv,
        "ndtr": lambda x: erfc(-x / mp.sqrt(2)) / 2,
        "ndtri": lambda p: -mp.sqrt(2) * erfcinv(2 * p),
        "log_ndtr": log_ndtr,
        "expit": mp.sigmoid,
        "logit": lambda p: mp.log(p / (1 - p)),
        "xlogy": lambda x, y: x * mp.log(y),
        "xlog1py": lambda x, y: x * mp.log1p(y),
        "entr": lambda x: -x * mp.log(x),
        "rel_entr": lambda x, y: x * mp.log(x / y),
        "i0": lambda x: mp.besseli(0, x).real,
        "i1": lambda x: mp.besseli(1, x).real,
        "i0e": lambda x: mp.besseli(0, x).real * mp.exp(-abs(x)),
        "i1e": lambda x: mp.besseli(1, x).real * mp.exp(-abs(x)),
        "y0": lambda x: mp.bessely(0, x),
        "y1": lambda x: mp.bessely(1, x),
    }.get(name) or getattr(mp, name)
    rows = np.transpose(arguments).tolist()
    return np.array([float(function(*map(mp.mpf, row))) for row in rows])


def on_device(name, *arguments):
    return getattr(ga.special, name)(*map(ga.to_device, arguments)).to_host()


def worst_error(name, arguments):
    got, want = on_device(name, *arguments), by_mpmath(name, *arguments)
    return errors(got, want, scale_of(name, arguments[0])).max()


if __name__ == "__main__":
    singles, doubles = domains("f4", 300), domains("f8", 300)
    for name in singles:
        print(f"{name:10}", *(f"{worst_error(name, d[name]):8.1f}" for d in (singles, doubles)))
