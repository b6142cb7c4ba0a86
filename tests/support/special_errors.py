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
    positive = [even(0, 4), even(0, 30), even(0, 700), decades(tiny, 1)]
    fractions = np.concatenate(unit[:3])
    shapes = [np.tile(part, 3) for part in (even(0, 30), decades(1e-2, 1e4))]
    beta_shapes = [
        (even(0, 30), even(0, 30)),
        (decades(1e-6, 10), decades(1e-6, 10)),
        (decades(1e-2, 1e3), decades(1e-2, 1e3)),
    ]
    others = decades(1, 3000)
    beta_integrals = pairs(
        *((a, b, even(0, 1)) for a, b in beta_shapes),
        (near + 1, others, rng.beta(near + 1, others)),
        (even(0, 3), even(0, 3), decades(tiny, 1)),
    )
    orders = decades(20, 500)
    cylinders = pairs(
        (even(-10, 10), even(0, 5)),
        (even(-60, 60), even(0, 60)),
        (np.floor(even(-5, 30)), decades(1e-3, 600)),
        (even(0, 3), decades(1e-12, 1)),
        (orders, orders + np.cbrt(orders) * even(-7, 20)),
    )
    powers = pairs((decades(1e-3, 1e3), even(-3, 3)), (even(0, 2), signed(decades(tiny, 1))))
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
        **{name: [positive] for name in ("k0", "k0e", "k1", "k1e", "exp1", "loggamma")},
        **dict.fromkeys(("jv", "yv", "iv", "ive", "kv", "kve"), cylinders),
        **dict.fromkeys(("betainc", "betaincc"), beta_integrals),
        **{name: [[2 * x for x in xs] for xs in incomplete] for name in ("chdtr", "chdtrc")},
        **{name: [shapes, [fractions] * 2] for name in ("gammaincinv", "gammainccinv", "chdtri")},
        "betaincinv": pairs(
            (even(0.1, 30), even(0.1, 30), even(0, 1)),
            (decades(0.1, 1e3), decades(0.1, 1e3), decades(1e-30, 1)),
            (decades(0.1, 1e3), decades(0.1, 1e3), 1 - decades(eps, 1)),
        ),
        "stdtr": pairs((decades(0.1, 1e6), even(-8, 8)), (even(0, 9), signed(decades(1e-9, 1e9)))),
        "binom": pairs(
            (np.floor(even(0, 120)), np.floor(even(-2, 60))),
            (even(-30, 30), np.floor(even(0, 40))),
            (even(-30, 60), even(-30, 60)),
        ),
        "expi": [[signed(part) for part in [*positive, even(40, 50)]]],
        **{name: [[*unit, -decades(tiny, 1e30)]] for name in ("ellipk", "ellipe")},
        **{name: [[*line, even(-80, 80)]] for name in ("log_expit", "exprel", "dawsn")},
        **dict.fromkeys(("boxcox", "boxcox1p"), powers),
        "kl_div": pairs((decades(1e-9, 1e9), decades(1e-9, 1e9)), (near, near * even(0.3, 3))),
        "huber": pairs((even(0, 3), even(-6, 6))),
    }
    return {
        name: [np.concatenate(parts).astype(dtype) for parts in operands]
        for name, operands in found.items()
    }


def other_domains(count):
    """The same in double precision, for complex arguments and for functions that are no ufuncs."""
    rng = np.random.default_rng(0)

    def even(low, high):
        return rng.uniform(low, high, count)

    def whole(low, high):
        return rng.integers(low, high, count)

    def rings(low, high):
        return np.exp(even(np.log(low), np.log(high)) + 1j * even(-np.pi, np.pi))

    by_axis = even(-12, 12) + rings(1e-12, 0.1)
    plane = [rings(1e-3, 3), rings(1, 25), by_axis, by_axis * 1j]
    found = {
        **{f"complex {name}": [plane] for name in ("gamma", "erf", "erfc", "erfcx")},
        **{f"complex {name}": [[*plane, rings(10, 1e9)]] for name in ("loggamma", "digamma")},
        "wofz": [[*plane, rings(10, 1e12) ** 0.5 * 1j]],
        "lambertw": [
            [
                rings(1e-2, 1e3),
                rings(1e-300, 1e300),
                rings(1e-3, 1) - 1 / np.e,
                by_axis,
                10 ** even(-2, 7) - 0.36,
            ],
            [*(whole(-2, 3) for _ in range(4)), whole(0, 1)],
        ],
        "Riemann zeta": [[even(-30, 30), even(-2, 2), even(-160, 100)]],
        "Hurwitz zeta": [[even(1, 30), whole(2, 6) * 2], [10 ** even(-3, 3), even(-20, 20)]],
        "polygamma": [[whole(1, 12)], [10 ** even(-3, 3)]],
        "spherical_jn": [[whole(0, 8), whole(0, 80)], [even(-10, 10), even(0, 120)]],
        "sph_harm_y": [[whole(0, 40)], [whole(-20, 20)], [even(0, np.pi)], [even(0, 2 * np.pi)]],
        **{f"complex {name}": [[*plane, rings(30, 600), by_axis * 6]] for name in ("exp1", "expi")},
        "complex zeta": [[*plane[:3], 0.5 + 1j * even(-100, 100)]],
        **{
            f"complex {name}": [
                [even(-5, 5), even(-40, 40), whole(-3, 9), even(0, 9), even(0, 99)],
                [*plane, rings(10, 500)],
            ]
            for name in ("jv", "iv", "kv")
        },
    }
    return {name: list(map(np.concatenate, operands)) for name, operands in found.items()}


def scale_of(name, x, *others):
    """What an error is measured against, besides the value, where a function crosses zero."""
    if name in ("jv", "yv", "spherical_jn"):
        z = abs(others[0].astype("f8"))
        height = 1 / z if name == "spherical_jn" else np.sqrt(2 / np.pi / z)
        return np.where((z > x) & (z > 0.5), height, 0)
    if name in ("complex jv", "complex iv", "complex kv"):
        # The slope, which is as large as the wave's height where the value crosses zero.
        slope = getattr(scipy.special, f"{name[-2:]}p")(x, *others)
        return abs(slope) * np.minimum(abs(others[0]) / (1 + abs(x)), 1)
    if name in ("iv", "ive"):
        return np.where(x < 0, getattr(scipy.special, name)(-x.astype("f8"), *others), 0)
    if name == "expi":
        return abs(x - 0.5) < 0.5
    if name == "kl_div":
        return x
    if name in ("j0", "j1", "y0", "y1"):
        return np.where(abs(x) > 0.5, np.sqrt(2 / np.pi / abs(x)), 0)
    if name in ("gammaln", "digamma"):
        return x < 0
    return float(
        name in ("betaln", "complex loggamma", "complex digamma", "complex zeta", "sph_harm_y")
    )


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

    def lower_beta(a, b, x):
        return mp.betainc(a, b, 0, x, regularized=True)

    def upper_beta(a, b, x):
        with mp.workdps(340):
            return lower_beta(b, a, 1 - x)

    def stdtr(df, t):
        tail = lower_beta(df / 2, 0.5, df / (df + t * t)) / 2
        return tail if t < 0 else 1 - tail

    def gamma_quantile(a, tail, upper):
        x = mp.mpf(
            (scipy.special.gammainccinv if upper else scipy.special.gammaincinv)(
                float(a), float(tail)
            )
        )
        if x < 1e-307:
            return x
        if tail > 0.5:
            tail, upper = 1 - tail, not upper
        excess = mp.gammainc(a, *((x,) if upper else (0, x)), regularized=True) - tail
        return x + (excess if upper else -excess) * mp.gamma(a) * mp.exp(x) / x ** (a - 1)

    def beta_quantile(a, b, p):
        x = mp.mpf(scipy.special.betaincinv(float(a), float(b), float(p)))
        if x < 1e-307 or x > 1 - 1e-15:
            return x
        for _ in range(8):
            step = (lower_beta(a, b, x) - p) * mp.beta(a, b) / x ** (a - 1) / (1 - x) ** (b - 1)
            x -= step
            if abs(step) < 1e-12 * min(x, 1 - x):
                break
        return x

    def bessel_k(v, x):
        # At a large order, mpmath's series can cancel unnoticed.
        with mp.workdps(240 if v > 400 else 40):
            return mp.besselk(v, x)

    def faddeeva(z):
        return mp.exp(-z * z) * mp.erfc(-1j * z)

    def spherical_jn(n, x):
        return mp.besselj(n + 0.5, abs(x)) * mp.sqrt(mp.pi / 2 / abs(x)) * mp.sign(x) ** n

    def harmonic(n, m, theta, phi):
        return mp.spherharm(n, m, theta, phi) if abs(m) <= n else 0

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
        "k0": lambda x: mp.besselk(0, x),
        "k1": lambda x: mp.besselk(1, x),
        "k0e": lambda x: mp.besselk(0, x) * mp.exp(x),
        "k1e": lambda x: mp.besselk(1, x) * mp.exp(x),
        "jv": mp.besselj,
        "yv": mp.bessely,
        "iv": lambda v, x: mp.besseli(abs(v) if mp.isint(v) else v, x),
        "kv": bessel_k,
        "ive": lambda v, x: mp.besseli(abs(v) if mp.isint(v) else v, x) * mp.exp(-x),
        "kve": lambda v, x: bessel_k(v, x) * mp.exp(x),
        "betainc": lower_beta,
        "betaincc": upper_beta,
        "betaincinv": beta_quantile,
        "gammaincinv": lambda a, p: gamma_quantile(a, p, False),
        "gammainccinv": lambda a, q: gamma_quantile(a, q, True),
        "chdtr": lambda v, x: mp.gammainc(v / 2, 0, x / 2, regularized=True),
        "chdtrc": lambda v, x: mp.gammainc(v / 2, x / 2, regularized=True),
        "chdtri": lambda v, q: 2 * gamma_quantile(v / 2, q, True),
        "stdtr": stdtr,
        "binom": mp.binomial,
        "exp1": mp.e1,
        "expi": mp.ei,
        "log_expit": lambda x: -mp.log1p(mp.exp(-x)) if x > -1000 else x,
        "exprel": lambda x: mp.expm1(max(min(x, 1000), -1000)) / min(x, 1000),
        "dawsn": lambda x: mp.exp(-x * x) * mp.erfi(x) * root / 2 if abs(x) < 1e9 else 0.5 / x,
        "boxcox": lambda x, power: mp.expm1(power * mp.log(x)) / power,
        "boxcox1p": lambda x, power: mp.expm1(power * mp.log1p(x)) / power,
        "kl_div": lambda x, y: x * mp.log(x / y) - x + y,
        "huber": lambda delta, r: r * r / 2 if abs(r) <= delta else delta * (abs(r) - delta / 2),
        "wofz": faddeeva,
        "complex erfcx": lambda z: faddeeva(1j * z),
        "complex jv": mp.besselj,
        "complex iv": lambda v, z: mp.besseli(abs(v) if mp.isint(v) else v, z),
        "complex kv": mp.besselk,
        "complex exp1": mp.e1,
        "complex expi": mp.ei,
        "lambertw": lambda z, k: mp.lambertw(z, int(k)),
        "polygamma": lambda n, x: mp.psi(int(n), x),
        "Hurwitz zeta": mp.workdps(150)(lambda s, q: mp.zeta(s, q).real),
        "spherical_jn": spherical_jn,
        "sph_harm_y": harmonic,
    }.get(name) or getattr(mp, name.split()[-1])
    rows = zip(*(x.tolist() for x in arguments), strict=True)
    values = np.array([complex(function(*map(mp.mpmathify, row))) for row in rows])
    return values if values.imag.any() else values.real


def on_device(name, *arguments):
    return getattr(ga.special, name.split()[-1])(*map(ga.to_device, arguments)).to_host()


def worst_error(name, arguments):
    got, want = on_device(name, *arguments), by_mpmath(name, *arguments)
    return errors(got, want, scale_of(name, *arguments)).max()


if __name__ == "__main__":
    singles, doubles = domains("f4", 300), domains("f8", 300)
    for name in singles:
        print(f"{name:10}", *(f"{worst_error(name, d[name]):8.1f}" for d in (singles, doubles)))
    for name, arguments in other_domains(300).items():
        print(f"{name:19}", f"{worst_error(name, arguments):8.1f}")
