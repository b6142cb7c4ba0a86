"""The errors of the factorisations and solvers on hard matrices, beside LAPACK's.

Errors are found in long double, and counted in epsilons of the matrix's dtype. As a script, this
prints both for the functions and dtypes that it is given, such as `svd,eigh f4,c16`.
"""

import functools
import sys
import types
import warnings

import numpy as np
import scipy.linalg
from linalg_checks import adjoint

import gpuarr as ga

# Orthogonal transformations keep the small values of these only if they are done with care.
GRADED = ["graded", "far apart"]
SCALED = [*GRADED, "scaled columns", "scaled rows", "huge", "tiny"]
REGULAR = ["random", "clustered", "ill conditioned", "offset", *SCALED]
KINDS = [*REGULAR, "low rank", "kernel", "decaying"]


def wide(x):
    return np.asarray(x, np.result_type(x, np.longdouble))


def noise(rng, dtype, shape):
    x = rng.standard_normal(shape)
    return x + 1j * rng.standard_normal(shape) if dtype.kind == "c" else x


def hard(kind, dtype, shape, hermitian=False):
    """A stack of one kind. Hermitian ones have no eigenvalue below zero, but for rounding."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(shape)
    limits, (*stack, m, n), inner = np.finfo(dtype), shape, min(shape[-2:])
    eps = float(limits.eps)
    u = np.linalg.qr(noise(rng, dtype, (*stack, m, inner))).Q
    v = u if hermitian else np.linalg.qr(noise(rng, dtype, (*stack, n, inner))).Q
    spectra = {
        "clustered": 1 + np.arange(inner) % 2 + 8 * eps * np.arange(inner),
        "ill conditioned": np.geomspace(1, eps**0.6, inner),
        "decaying": np.geomspace(1, eps**1.5, inner),
        "low rank": np.arange(inner) < 2,
    }
    a = u * spectra.get(kind, np.linspace(1, 0.1, inner)) @ adjoint(v)
    rows, columns = np.linspace(0, 1, m)[:, None], np.linspace(0, 1, n)
    if kind == "kernel":
        a = np.exp(-np.geomspace(80, 3, a.size // (m * n)) * (rows - columns)[..., None] ** 2)
        a = np.moveaxis(a, -1, 0).reshape(shape)
    elif kind == "offset":
        a += eps**-0.25
    elif kind == "graded":
        a *= eps ** (0.75 * (rows + columns))
    elif kind == "far apart":
        low, right = np.arange(m)[:, None] >= inner // 2, np.arange(n) >= inner // 2
        a *= (low == right) * np.where(low, float(limits.tiny) ** 0.6, 1)
    elif kind in ("scaled columns", "scaled rows"):
        sizes = eps ** (rng.permutation(columns if kind == "scaled columns" else rows) / 2)
        a *= np.outer(sizes, sizes) if hermitian else sizes
    elif kind in ("huge", "tiny"):
        a *= float(limits.max) * eps**0.5 if kind == "huge" else float(limits.tiny) / eps**0.75
    return ((a + adjoint(a)) / 2 if hermitian else a).astype(dtype)


def size(x):
    return np.sqrt((abs(x) ** 2).sum((-2, -1)))


def distance(got, want):
    return size(wide(got) - want) / size(wide(want))


def skew(q):
    """How far the columns are from orthonormal."""
    return distance(adjoint(wide(q)) @ wide(q), np.eye(q.shape[-1]))


def triangular_factor(a):
    """The R of a tall matrix's QR factorisation, by Gram-Schmidt."""
    a, r = wide(a).copy(), np.zeros_like(wide(a[..., : a.shape[-1], :]))
    for i in range(a.shape[-1]):
        q = a[..., i, None] / size(a[..., i, None])[..., None, None]
        r[..., i, None, i:] = adjoint(q) @ a[..., i:]
        a[..., i:] -= q * r[..., i, None, i:]
    return r


def exact_singular_values(a):
    """By one-sided Jacobi rotations, which find even the small values of a graded matrix."""
    a = triangular_factor(a if a.shape[-2] >= a.shape[-1] else a.mT)
    count = a.shape[-2]
    order = list(range(count + count % 2))
    for _ in range(30):
        largest = 0
        for _ in order[1:]:
            pairs = zip(order[: len(order) // 2], order[::-1], strict=False)
            i, j = np.array([pair for pair in pairs if max(pair) < count]).T
            x, y = a[..., i, :], a[..., j, :]
            xx, yy, xy = np.vecdot(x, x).real, np.vecdot(y, y).real, np.vecdot(x, y)
            largest = max(largest, (abs(xy) / np.sqrt(xx * yy)).max())
            half = np.where(xy == 0, 1, (yy - xx) / 2)
            tangent = (xy / (half + np.copysign(np.hypot(half, abs(xy)), half)))[..., None]
            cosine = 1 / np.hypot(1, abs(tangent))
            a[..., i, :] = cosine * (x - tangent.conj() * y)
            a[..., j, :] = cosine * (y + tangent * x)
            order.insert(1, order.pop())
        if largest < 1e-10:
            return -np.sort(-np.sqrt(np.vecdot(a, a).real))
    raise AssertionError("the rotations did not converge")


def rayleigh_quotients(left, a, right):
    """Their error is the square of the vectors'."""
    left, right = wide(left), wide(right)
    lengths = np.linalg.vector_norm(left, axis=-2) * np.linalg.vector_norm(right, axis=-2)
    return np.vecdot(left, wide(a) @ right, axis=-2).real / lengths


def in_double(a):
    return a.astype(np.result_type(a, "f8"))


def value_errors(name, got, want, kind):
    errors = {name: distance(got[..., None], want[..., None])}
    if kind in GRADED:
        errors[f"small {name}"] = abs(got / want - 1).max(-1)
    return errors


def of_svd(kind, dtype, shape):
    a = hard(kind, dtype, shape)
    if kind in GRADED:
        want = exact_singular_values(a)
    else:
        u, _, vh = np.linalg.svd(in_double(a), full_matrices=False)
        want = -np.sort(-abs(rayleigh_quotients(u, a, adjoint(vh))))

    def errors(library):
        u, s, vh = library.svd(a, full_matrices=False)
        return {
            "residual": distance(wide(u) * s[..., None, :] @ wide(vh), a),
            "skew": np.maximum(skew(u), skew(adjoint(vh))),
            **value_errors("values", s, want, kind),
            **value_errors("values alone", library.svdvals(a), want, kind),
        }

    return errors


def exact_eigenvalues(kind, a):
    if kind in GRADED:
        return exact_singular_values(a)[..., ::-1]
    v = np.linalg.eigh(in_double(a)).eigenvectors
    return np.sort(rayleigh_quotients(v, a, v))


def of_eigh(kind, dtype, shape):
    a = hard(kind, dtype, shape, hermitian=True)
    want = exact_eigenvalues(kind, a)

    def errors(library):
        w, v = library.eigh(a)
        return {
            "residual": distance(wide(v) * w[..., None, :] @ adjoint(wide(v)), a),
            "skew": skew(v),
            **value_errors("values", w, want, kind),
            **value_errors("values alone", library.eigvalsh(a), want, kind),
        }

    return errors


def of_eig(kind, dtype, shape):
    a, similar = hard(kind, dtype, shape), hard(kind, dtype, shape, hermitian=True)
    want = exact_eigenvalues(kind, similar)
    if kind == "random":
        # An exact similarity, which only balancing undoes.
        sizes = np.ldexp(1.0, np.random.default_rng(0).integers(-20, 20, shape[-1]))
        similar = (similar * sizes / sizes[:, None]).astype(dtype)

    def errors(library):
        w, v = map(wide, library.eig(a))
        return {
            "residual": size(wide(a) @ v - v * w[..., None, :]) / size(wide(a)),
            "length": abs(np.linalg.vector_norm(v, axis=-2) - 1).max(-1),
            **value_errors("values alone", np.sort(library.eigvals(similar)), want, kind),
        }

    return errors


def of_qr(kind, dtype, shape):
    a = hard(kind, dtype, shape)

    def errors(library):
        q, r = library.qr(a)
        # Each column is held to its own size.
        sizes = np.linalg.vector_norm(wide(a), axis=-2, keepdims=True)
        return {"residual": distance(wide(q) @ wide(r) / sizes, a / sizes), "skew": skew(q)}

    return errors


def of_cholesky(kind, dtype, shape):
    a = hard(kind, dtype, shape, hermitian=True)
    roots = np.sqrt(wide(a).diagonal(0, -2, -1).real)
    sizes = roots[..., None] * roots[..., None, :]
    b = right_hand_sides(a)[1]

    def errors(library):
        factor = library.cholesky(a)
        return {
            "residual": distance(wide(factor) @ adjoint(wide(factor)) / sizes, a / sizes),
            "cho_solve": backward_error(a, library.cho_solve(factor, b), b),
        }

    return errors


def right_hand_sides(a):
    """Solutions, which are the shortest if there are others, and the right-hand sides."""
    x = wide(noise(np.random.default_rng(1), a.dtype, (*a.shape[:-2], a.shape[-1], 8)))
    if a.shape[-2] < a.shape[-1]:
        x = adjoint(wide(a)) @ x[..., : a.shape[-2], :] / abs(a).max()
    return x, (wide(a) @ x).astype(a.dtype)


def backward_error(a, x, b):
    a, x = wide(a), wide(x)
    return size(a @ x - b) / size(abs(a) @ abs(x))


def exact_log_determinant(a):
    sizes = abs(wide(a)).max(-1, keepdims=True)
    return np.log(abs(triangular_factor(a / sizes).diagonal(0, -2, -1)) * sizes[..., 0]).sum(-1)


def of_solve(kind, dtype, shape):
    a = hard(kind, dtype, shape)
    x, b = right_hand_sides(a)
    logarithm, identity = exact_log_determinant(a), np.eye(shape[-1])
    upper = np.triu(hard(kind, dtype, shape, hermitian=True))
    c = right_hand_sides(upper)[1]

    def errors(library):
        solved = library.solve(a, b)
        found = {
            "residual": backward_error(a, solved, b),
            "solution": distance(solved, x),
            "inv": backward_error(a, library.inv(a), identity),
            "lu_solve": backward_error(a, library.lu_solve(a, b), b),
            "solve_triangular": backward_error(upper, library.solve_triangular(upper, c), c),
        }
        # A single number, whose error in an ill-conditioned matrix is a matter of luck.
        if kind not in ("ill conditioned", "offset"):
            error = abs(library.slogdet(a)[1] - logarithm)
            found["slogdet"] = error / (abs(logarithm) + shape[-1])
        return found

    return errors


def of_lstsq(kind, dtype, shape):
    a = hard(kind, dtype, shape)
    x, b = right_hand_sides(a)

    def errors(library):
        # The error in one order of the rows can be a fluke, so this is the mean of two.
        inverses = library.pinv(a), library.pinv(a[..., ::-1, :].copy())[..., ::-1]
        found = {"pinv": np.sqrt(np.multiply(*(distance(wide(y) @ b, x) for y in inverses)))}
        if a.ndim == 2:
            solved = library.lstsq(a, b)[0]
            found |= {"residual": backward_error(a, solved, b), "solution": distance(solved, x)}
        return found

    return errors


def on_device(function):
    def call(*arrays, **options):
        result = function(*map(ga.to_device, arrays), **options)
        return tuple(map(ga.to_host, result)) if isinstance(result, tuple) else result.to_host()

    return call


def each_matrix(function):
    def call(*stacks, **options):
        if stacks[0].ndim == 2:
            return function(*stacks, **options)
        results = [call(*matrices, **options) for matrices in zip(*stacks, strict=True)]
        if isinstance(results[0], tuple):
            return tuple(map(np.stack, zip(*results, strict=True)))
        return np.stack(results)

    return call


def slogdet_by_lapack(a):
    return None, np.log(abs(in_double(scipy.linalg.lu_factor(a)[0].diagonal()))).sum()


def eigh_by_lapack(a):
    """The cpu device calls NumPy's build of LAPACK, whose residuals can be 14 times SciPy's."""
    if ga.Device().type == "cpu" and np.finfo(a.dtype).bits == 64:
        return np.linalg.eigh(a)
    return scipy.linalg.eigh(a, driver="evd")


def library(adapt, module, **others):
    others |= {
        "lu_solve": lambda a, b: module.lu_solve(module.lu_factor(a), b),
        "cho_solve": lambda factor, b: module.cho_solve((factor, True), b),
    }
    names = "svd svdvals eigh eigvalsh eig eigvals qr cholesky solve inv solve_triangular slogdet"
    functions = {x: getattr(module, x, None) for x in [*names.split(), "pinv", "lstsq"]} | others
    return types.SimpleNamespace(**{name: adapt(f) for name, f in functions.items()})


OURS = library(on_device, ga.linalg)
# NumPy's drivers, but in the matrix's own precision, except where ours work in double too.
LAPACK = library(
    each_matrix,
    scipy.linalg,
    eigh=eigh_by_lapack,
    eigvalsh=functools.partial(scipy.linalg.eigvalsh, driver="evd"),
    qr=functools.partial(scipy.linalg.qr, mode="economic"),
    cholesky=functools.partial(scipy.linalg.cholesky, lower=True),
    solve=lambda a, b: scipy.linalg.lu_solve(scipy.linalg.lu_factor(a), b),
    inv=lambda a: LAPACK.solve(a, np.eye(len(a), dtype=a.dtype)),
    slogdet=slogdet_by_lapack,
    pinv=np.linalg.pinv,
    lstsq=np.linalg.lstsq,
)

# The shapes lie on both sides of each change of method.
SYSTEMS = [
    (3, 3),
    (16, 16),
    (17, 17),
    (100, 100),
    (20, 3, 3),
    (3, 17, 17),
    (2, 64, 64),
    (2, 65, 65),
]
FUNCTIONS = {
    "svd": (
        of_svd,
        KINDS,
        [(4, 4), (32, 32), (33, 33), (20, 3, 3), (3, 32, 32), (3, 50, 8), (90, 20), (40, 90)],
    ),
    "eigh": (
        of_eigh,
        KINDS,
        [(4, 4), (32, 32), (20, 4, 4), (20, 5, 5), (3, 32, 32), (3, 33, 33), (70, 70)],
    ),
    "eig": (of_eig, KINDS, [(5, 5), (6, 6), (20, 4, 4), (8, 16, 16), (3, 33, 33)]),
    "qr": (of_qr, KINDS, [(5, 3), (90, 40), (40, 90), (20, 5, 3), (3, 80, 70), (2, 70, 70)]),
    "cholesky": (of_cholesky, REGULAR, SYSTEMS[:1] + SYSTEMS[3:]),
    "solve": (of_solve, REGULAR, SYSTEMS),
    "lstsq": (of_lstsq, KINDS, [(20, 5), (33, 5), (60, 40), (40, 60), (3, 50, 8)]),
}


def compare(function, kind, dtype, shape):
    """For each measure, our error and LAPACK's: the largest of the stack."""
    errors, eps = FUNCTIONS[function][0](kind, dtype, shape), np.finfo(dtype).eps
    ours = errors(OURS)
    # NumPy's lstsq overflows in its residuals, which are not measured.
    with np.errstate(over="ignore"):
        theirs = errors(LAPACK)
    return {x: (float(ours[x].max() / eps), float(theirs[x].max() / eps)) for x in ours}


def main(functions, dtypes):
    warnings.simplefilter("ignore")
    for function in functions.split(","):
        _, kinds, shapes = FUNCTIONS[function]
        for dtype, shape, kind in (
            (d, s, k) for d in dtypes.split(",") for s in shapes for k in kinds
        ):
            try:
                found = compare(function, kind, dtype, shape)
                cells = [f"{name} {x:.3g} / {y:.3g}" for name, (x, y) in found.items()]
            except (np.linalg.LinAlgError, ga.DeviceError, ValueError) as error:
                cells = [repr(error)]
            print(" | ".join([function, dtype, str(shape), kind, *cells]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
