"""A call or two of each public function that does real work, and the large operands that they use.

An expression that starts with "~" has several right answers, so its values are not compared.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_TOPICS = {
    "pointwise": """
        angle(z); around(a, 2); clip(a, 0.2, 0.8); i0(a); isclose(a, b); nan_to_num(a); sinc(a)
        trunc(a * 9); where(m, a, b); select([a < 0.3, a > 0.6], [a, b]); choose(u % 2, [a, b])
        piecewise(a, [a < 0.5], [1, 2]); polyval(w[:8], a); interp(a, t, w); power(a, b); a % b
        gcd(i, j); i // 7; logaddexp(a, b); arctan2(a, b); exp(z); sin(d); a.astype("float16")
        allclose(a, a); array_equal(i, j); unwrap(d * 9); vander(a[::8], 8)
        exp(d); log(d); log(a); d ** e; a ** 1.7; 10 ** a; (rgb / 255.0) ** 2.2; arctan2(d, e)
        hypot(d, e); arcsinh(d); log1p(d); d // 0.1; divmod(d, 0.1); fmod(d, e); i % 7; frexp(d)
        exp(1j * d); sqrt(Z); log(Z); tanh(Z); Z ** 0.3; polyval(v[:20], d); where(m, a, 0) / b
    """,
    "reductions": """
        sum(M, 0); prod(M, 1); ptp(a); std(M, 0); var(V, 1); average(a, weights=b); argmin(M, 0)
        count_nonzero(m); nansum(a); nanmean(M, 0); nanstd(a); nanmax(M, 1); nanargmax(a)
        cumsum(M, 0); cumprod(M, 1); nancumsum(M, 1); trace(B, 0, 1, 2); trapezoid(M); diff(M, 2)
        gradient(M); ediff1d(a); linalg.norm(a); linalg.norm(P, axis=1); linalg.norm(M, 1)
        (a - a.min()) / (a.max() - a.min()); (M - mean(M, 0)) / std(M, 0)
        (M - mean(M, 1, keepdims=True)) / sqrt(var(M, 1, keepdims=True) + 1e-5)
        var(F, 1); std(Q, 0); argmax(Q, 1); mean(W, (0, 2)); mean(rgb, 2); nanargmin(X, 1)
        average(F, 1, v[:100]); cumsum(Q, 0); gradient(W); trapezoid(d, e)
        gradient(d, e + arange(len(d))); gradient(X, v + arange(len(v)), axis=0); allclose(d, e)
        (F - mean(F, 0)) / std(F, 0)
    """,
    "order": """
        sort(a); sort(d); sort(u); sort(M); sort(M, 0); sort(P); ~argsort(a); ~argsort(M)
        ~argsort(i); lexsort(stack([i, j])); sort_complex(z); searchsorted(t, a)
        searchsorted(s, a); searchsorted(s, s); digitize(a, t); unique(i); unique(u); unique(a)
        unique(i, return_inverse=True); unique(i, return_counts=True); isin(i, j); isin(i, j[:9])
        intersect1d(i, j); union1d(i, j); setdiff1d(i, j); setxor1d(i, j); sort(i); ~argsort(d)
        lexsort(stack([a, b])); unique(a, return_inverse=True); unique(i, return_index=True)
        unique(u.reshape(-1, 16)[:, :2], axis=0); isin(a, b); interp(a, s, b)
        sort(F); sort(F, 0); sort(Q, 0); ~argsort(F, 0); sort(a.reshape(64, -1))
        sort(a.reshape(1024, -1)); sort(img, 0); unique(d)
    """,
    "selection": """
        median(a); median(d); median(u); median(M, 0); median(M, 1); median(V, 0); median(P, 0)
        median(P, 1); median(B, 2); median(M.reshape(64, -1), 1); median(M.reshape(16, -1), 0)
        nanmedian(M, 1); percentile(a, 99); quantile(a, asarray([0.25, 0.5, 0.75]))
        percentile(M, 5, 1); nanpercentile(a, 5); ~partition(a, 9); ~partition(M, 9)
        ~argpartition(a, 9); ~argpartition(M, 9)
        median(F, 0); median(F, 1); median(rgb, 2)
    """,
    "counting": """
        histogram(a, 50); histogram(a, 4096, (0, 1)); histogram(a, t); histogram(d, 50, (0, 1))
        histogram(img, 256, (0, 256)); histogram(a, 50, (0, 1), weights=b); bincount(i)
        bincount(u); bincount(u, a); bincount(u // 255); histogram2d(a, b, 64); histogramdd(P, 16)
        bincount(k, d); histogram(k, 100)
    """,
    "indexing": """
        a[m]; a[i]; M[i[:999] % len(M)]; M[:, i[:999] % len(M)]; take(a, u); nonzero(M > 0.5)
        argwhere(V > 0.9); flatnonzero(m); compress(m, a); extract(m, a); delete(a, i[:99])
        insert(a, 9, 0); take_along_axis(img, img % 9, 1); unravel_index(i, (999, 9999))
        ravel_multi_index((u, u), (256, 256)); trim_zeros(a); tril_indices(len(M))
        Q[i[::4]]; F[F[:, 0] > 0.5]; rgb[img > 99]; v[k]; X[i % len(X), j % len(X)]
    """,
    "arranging": """
        concatenate([a, b]) * 2; stack([a, b, a], -1); vstack([M, K]); hstack([M, K]); M.T.copy()
        block([[M, K], [K, M]]); append(a, b); roll(M, 9, 1); pad(V, 1); pad(M, 2, "reflect")
        tile(w, (len(M), 1)); repeat(a, 3); repeat(a, u % 3); repeat(M, 2, 0); rot90(M).copy()
        flip(M).copy(); tril(M); diag(w); eye(len(M)); meshgrid(w, w); indices(M.shape)
        linspace(0, 1, len(a)); logspace(0, 1, len(a)); packbits(m); unpackbits(u)
        kaiser(len(a), 5); hanning(len(a)); resize(w, M.shape)
        column_stack([d, e]); dstack([img, img, img]); transpose(rgb, (2, 0, 1)).copy()
        pad(X, 9, "wrap"); pad(X, 3, "mean"); pad(X, 3, "linear_ramp"); delete(F, 3, 1)
        geomspace(1, 9, len(d))
    """,
    "products": """
        M @ K; M @ w; w @ M; M.T @ w; w @ M.T; T.T @ T[:, 0]; T @ w[:16]
        Mi @ Mi; Mi.astype("int64") @ Mi; P.T @ P; P @ K[:3, :3]; T.T @ T
        T @ K[:16, :16]; K[:3, :3] @ P.T; P @ w[:3]; P[:, 0] @ P; B @ B; C @ C; dot(a, b)
        vdot(z, z); outer(w, w); kron(A, K[:4, :4]); cross(P, P[::-1]); tensordot(V, V[0], 1)
        einsum("ij,ij->i", P, P); einsum("bij,bj->bi", B, B[:, 0]); inner(A, A); cov(P.T)
        corrcoef(M[::8]); corrcoef(a, b); linalg.matrix_power(A / 999, 9); polyfit(a, b, 3)
        convolve(a, b[:31], "same"); convolve(a[::16], b[::256]); correlate(a, b[:301])
        D.T @ D; cov(T.T); vecdot(M, K); matvec(B, B[:, 0]); linalg.multi_dot([A, A, A[:, :9]])
        F @ X[:100, :10]; F.T @ F; X @ X[:, :16]; X[:4] @ X; P @ K[:3, :30]
        T.reshape(-1, 32) @ K[:32, :32]; H @ H[0]; rgb @ v[:3]; tensordot(W, v[:len(W)], (1, 0))
        tensordot(W, X[:len(W), :64], (1, 0)); cov(F.T); convolve(d, v[:200])
    """,
    "linalg": """
        linalg.det(B); linalg.det(C); linalg.slogdet(A); linalg.inv(B); linalg.inv(C)
        linalg.inv(A); linalg.solve(B, B[..., :1]); linalg.solve(C, C[..., :1]); linalg.solve(A, A)
        linalg.cholesky(B); linalg.cholesky(C); linalg.eigvalsh(B); linalg.eigvalsh(C)
        linalg.eigvalsh(A); ~linalg.eigh(B); ~linalg.eigh(C); linalg.svd(B, compute_uv=False)
        linalg.svd(C, compute_uv=False); ~linalg.svd(B); ~linalg.svd(C); ~linalg.svd(T, False)
        ~linalg.qr(A); ~linalg.qr(T); ~linalg.qr(B); linalg.lstsq(T, T[:, 0] ** 2, None)[0]
        linalg.lstsq(P, P[:, 0] ** 2, None)[0]; linalg.pinv(T); linalg.matrix_rank(T)
        linalg.cholesky(A); linalg.det(A); linalg.slogdet(B); linalg.solve(B, B); linalg.inv(E)
        linalg.cholesky(E); ~linalg.eigh(E); ~linalg.eigh(A); linalg.pinv(E[:999])
        linalg.cond(B[:999]); linalg.matrix_norm(B); linalg.vector_norm(M, axis=0)
        linalg.lstsq(F, F[:, 0] ** 2, None)[0]; ~linalg.qr(F); ~linalg.svd(F, False)
        linalg.matrix_rank(F); linalg.norm(G, 2); linalg.pinv(G[:100, :100]); ~linalg.svd(N)
        ~linalg.qr(N); linalg.inv(H); linalg.solve(G, G[0])
    """,
    "fft": """
        fft.fft(z); fft.rfft(a); fft.irfft(z); fft.fft2(M); fft.rfft(M, axis=0); fft.rfftn(V)
        fft.fftshift(M); fft.fft(z[1:]); fft.ifft(z); fft.fft(d); fft.fft(M, axis=0)
        fft.rfft2(M); fft.irfft2(z.reshape(len(M), -1)); fft.ifft2(z.reshape(len(M), -1))
        fft.fftn(V); fft.hfft(z); fft.ihfft(a); fft.fftfreq(len(a))
        fft.fft2(X); fft.rfft(F)
    """,
    "random": """
        ~random.rand(len(a)); ~random.randn(len(a)); ~random.randint(0, 99, len(a))
        ~random.poisson(a * 20); ~random.poisson(3, len(a)); ~random.poisson(300, len(a))
        ~random.binomial(99, a); ~random.gamma(a * 9); ~random.beta(a, b); ~random.geometric(a)
        ~random.exponential(a); ~random.standard_t(3, len(a)); ~random.vonmises(a, b)
        ~random.zipf(2, len(a)); ~random.permutation(len(a)); ~random.choice(len(w), len(a))
        ~random.choice(len(a), 999, False); ~random.dirichlet(w[:4], len(P))
        ~random.normal(a, b); ~random.uniform(-1, 1, len(a)); ~random.lognormal(0, 1, len(a))
        ~random.chisquare(3, len(a)); ~random.f(3, 5, len(a)); ~random.gumbel(0, 1, len(a))
        ~random.laplace(0, 1, len(a)); ~random.weibull(2, len(a)); ~random.wald(1, 2, len(a))
        ~random.logseries(0.5, len(a)); ~random.negative_binomial(5, 0.5, len(a))
        ~random.hypergeometric(50, 60, 20, len(P)); ~random.multinomial(20, [0.25] * 4, len(T))
        ~random.multivariate_normal(w[:12], E[0], len(T)); ~random.permutation(a)
    """,
}
EXPRESSIONS = [
    (topic, expression.strip())
    for topic, text in _TOPICS.items()
    for line in text.strip().splitlines()
    for expression in line.split(";")
]

Rng = np.random.Generator


def _floats(rng: Rng, *shape: int) -> NDArray[np.float32]:
    return rng.random(shape, np.float32) * np.float32(0.999) + np.float32(0.0005)


def _positive_definite(rng: Rng, *shape: int) -> NDArray[np.float32]:
    x = (_floats(rng, *shape) - 0.5) / np.float32(2 * shape[-1] ** 0.5)
    return x + x.mT + np.eye(shape[-1], dtype=np.float32)


# By the side of a matrix, n, which is 4,096 at full size.
_OPERANDS: dict[str, Callable[[Rng, int], NDArray[Any]]] = {
    **dict.fromkeys("ab", lambda rng, n: _floats(rng, n * n)),
    **dict.fromkeys("MK", lambda rng, n: _floats(rng, n, n)),
    **dict.fromkeys("ij", lambda rng, n: rng.integers(n * n // 16, size=n * n)),
    **dict.fromkeys("de", lambda rng, n: rng.random(n * n)),
    "z": lambda rng, n: _floats(rng, n * n).view(np.complex64),
    "m": lambda rng, n: _floats(rng, n * n) < 0.5,
    "u": lambda rng, n: rng.integers(256, size=n * n, dtype=np.uint8),
    "s": lambda rng, n: np.sort(_floats(rng, n * n)),
    "t": lambda rng, n: np.sort(_floats(rng, n)),
    "w": lambda rng, n: _floats(rng, n),
    "img": lambda rng, n: rng.integers(256, size=(n, n), dtype=np.uint8),
    "Mi": lambda rng, n: rng.integers(9, size=(n // 4, n // 4), dtype=np.int32),
    "V": lambda rng, n: _floats(rng, *[round(n ** (2 / 3))] * 3),
    "P": lambda rng, n: _floats(rng, n * n // 4, 3),
    "T": lambda rng, n: _floats(rng, n * n // 16, 16),
    "D": lambda rng, n: rng.random((n * n // 32, 32)),
    "A": lambda rng, n: _positive_definite(rng, n // 4, n // 4),
    "B": lambda rng, n: _positive_definite(rng, n * n // 1024, 32, 32),
    "C": lambda rng, n: _positive_definite(rng, n * n // 16, 3, 3),
    "E": lambda rng, n: _positive_definite(rng, n * n // 256, 12, 12).astype(np.float64),
    "F": lambda rng, n: rng.random((n * n // 100, 100)),
    "G": lambda rng, n: _positive_definite(rng, n // 4, n // 4).astype(np.float64),
    "H": lambda rng, n: _positive_definite(rng, n * n // 64, 6, 6).astype(np.float64),
    "N": lambda rng, n: rng.random((n // 64, 48, 48)),
    "Q": lambda rng, n: rng.random((n * n // 4, 3)),
    "W": lambda rng, n: rng.random([round(n ** (2 / 3))] * 3),
    "X": lambda rng, n: rng.random((n, n)),
    "Z": lambda rng, n: rng.random((n // 2, n)).view(np.complex128),
    "k": lambda rng, n: rng.integers(100, size=n * n),
    "v": lambda rng, n: rng.random(n),
    "rgb": lambda rng, n: rng.integers(256, size=(n, n, 3), dtype=np.uint8),
}


@functools.cache
def operand(name: str, side: int) -> NDArray[Any]:
    return _OPERANDS[name](np.random.default_rng(list(name.encode())), side)


def as_function(expression: str, xp: Any) -> tuple[Callable[..., Any], list[str]]:
    """The expression in a library's terms, and the names of the operands that it takes."""
    text = expression.removeprefix("~")
    used = compile(text, "<expression>", "eval").co_names
    names = [name for name in used if name in _OPERANDS]
    functions = {name: getattr(xp, name) for name in used if hasattr(xp, name)}
    return eval(f"lambda {', '.join(names)}: {text}", functions), names
