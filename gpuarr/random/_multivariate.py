"""Distributions over vectors."""

import itertools
import warnings
from typing import Any

import numpy as np

from gpuarr._array._creation import zeros
from gpuarr._array._joining import stack
from gpuarr._array._transfer import asarray, get_array_module
from gpuarr._array._views import broadcast_to
from gpuarr._core import evaluate, ndarray, where
from gpuarr._math._ufuncs import exp, maximum
from gpuarr.random._parameters import as_shape, real, refuse, shaped, trials, uploaded, within
from gpuarr.random._stream import Stream


def dirichlet(stream: Stream, alpha: Any, size: Any) -> ndarray:
    alpha = real("alpha", alpha)
    if np.ndim(alpha) != 1:
        raise ValueError(f"alpha must be a vector, and it has shape {np.shape(alpha)}")
    refuse(alpha < 0, "alpha < 0")
    shape = (*as_shape(size), alpha.size)
    largest = float(alpha.max()) if alpha.size else 0.0
    alpha = asarray(alpha)
    if largest == 0:
        return zeros(shape, device=alpha.device)
    # As logarithms, since all the gamma variates of a row may underflow when alpha is small.
    unit = min(largest, 1.0)
    logs = stream.draw("log_gamma", np.float64, shape, alpha, unit)
    evaluate(logs)
    weights = exp((logs - logs.max(-1, keepdims=True)) / unit)
    return weights / weights.sum(-1, keepdims=True)


def multinomial(stream: Stream, n: Any, pvals: Any, size: Any) -> ndarray:
    """Halves the outcomes again and again, with a binomial draw for each split."""
    n, pvals = trials(n), within("pvals", pvals, 1)
    if np.ndim(pvals) == 0 or pvals.shape[-1] == 0:
        raise ValueError(f"pvals must have a last axis of outcomes, not shape {np.shape(pvals)}")
    # As in NumPy, the last outcome takes whatever probability the others leave.
    rest = 1 - pvals[..., :-1].sum(-1, keepdims=True)
    refuse(rest < -1e-12, "sum(pvals[:-1]) > 1.0. Normalise pvals in float64")
    shape, (n, rest) = shaped(size, n, rest[..., 0])
    *batch, outcomes = pvals.shape
    with rest.device:
        leaves = zeros((*batch, 1 << (outcomes - 1).bit_length()))
        leaves[..., :outcomes] = pvals
        leaves[..., outcomes - 1, None] = maximum(rest, 0)[..., None]
        levels = [leaves]
        while levels[-1].shape[-1] > 1:
            levels.append(levels[-1][..., ::2] + levels[-1][..., 1::2])
        counts = broadcast_to(asarray(n, np.int64), shape)[..., None]
    for parts, whole in reversed(list(itertools.pairwise(levels))):
        share = where(whole > 0, parts[..., ::2] / whole, 0)
        first = stream.draw("binomial", np.float64, counts.shape, counts, share)
        evaluate(first)
        counts = stack([first, counts - first], -1).reshape(*shape, parts.shape[-1])
    return counts[..., :outcomes].copy()


def _factor(cov: Any, method: str, tol: float) -> tuple[Any, bool]:
    """F with F.T @ F = cov, and whether cov is symmetric and positive semidefinite."""
    xp = get_array_module(cov)
    if method == "cholesky":
        return xp.linalg.cholesky(cov).T, True
    if method == "eigh":
        values, vectors = xp.linalg.eigh(cov)
        return (vectors * xp.sqrt(abs(values))).T, not (values < -tol).any()
    _, values, rows = xp.linalg.svd(cov)
    factor = xp.sqrt(values)[:, None] * rows
    return factor, xp.allclose(factor.T @ factor, cov, rtol=tol, atol=tol)


def multivariate_normal(
    stream: Stream, mean: Any, cov: Any, size: Any, check_valid: str, tol: float, method: str
) -> ndarray:
    if method not in ("svd", "eigh", "cholesky"):
        raise ValueError(f"method must be 'svd', 'eigh' or 'cholesky', not {method!r}")
    if check_valid not in ("warn", "raise", "ignore"):
        raise ValueError(f"check_valid must be 'warn', 'raise' or 'ignore', not {check_valid!r}")
    mean, cov, shape = real("mean", mean), real("cov", cov), as_shape(size)
    if np.ndim(mean) != 1 or np.shape(cov) != 2 * mean.shape:
        raise ValueError(
            "mean must be a vector and cov a square matrix of its length, and they have shapes "
            f"{np.shape(mean)} and {np.shape(cov)}"
        )
    factor, valid = _factor(cov, method, tol)
    if not valid and check_valid != "ignore":
        complaint = "covariance is not symmetric positive-semidefinite"
        if check_valid == "raise":
            raise ValueError(complaint)
        warnings.warn(complaint, RuntimeWarning, stacklevel=3)
    mean, factor = uploaded(mean, factor)
    with mean.device:
        return stream.draw("normal", np.float64, shape + mean.shape, 1.0) @ factor + mean
