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
        absolute(z); arccos(a); arccosh(a + 1); arctan(a); arctanh(a); cbrt(a); cosh(a); sinh(a)
        tan(a); exp2(a); expm1(a); log10(a); log2(a); logaddexp2(a, b); float_power(d, e)
        copysign(a, b); fmax(a, b); heaviside(a, b); ldexp(a, k); modf(a * 9); nextafter(a, b)
        spacing(a); reciprocal(a); rint(a * 9); sign(a); signbit(a); degrees(a); conj(z)
        isfinite(a); isposinf(a); isreal(z); lcm(k, 6); bitwise_count(i); left_shift(i, k % 8)
        bitwise_xor(i, j); logical_and(m, a); array_equiv(M, M); asarray_chkfinite(a)
        real_if_close(z); fromfunction(lambda row, column: row * column, M.shape)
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
        (F - mean(F, 0)) / std(F, 0); nanmin(a); nanprod(M, 1); nanvar(M, 0); nancumprod(M, 1)
        cumulative_sum(a, include_initial=True); apply_over_axes(sum, V, [0, 2]); any(a > 1)
        gradient(d, arange(len(d)) * 1.0)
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
        sort(a.reshape(1024, -1)); sort(img, 0); unique(d); unique_all(i); ~unique_values(i)
    """,
    "selection": """
        median(a); median(d); median(u); median(M, 0); median(M, 1); median(V, 0); median(P, 0)
        median(P, 1); median(B, 2); median(M.reshape(64, -1), 1); median(M.reshape(16, -1), 0)
        nanmedian(M, 1); percentile(a, 99); quantile(a, asarray([0.25, 0.5, 0.75]))
        percentile(M, 5, 1); nanpercentile(a, 5); ~partition(a, 9); ~partition(M, 9)
        ~argpartition(a, 9); ~argpartition(M, 9)
        median(F, 0); median(F, 1); median(rgb, 2); nanquantile(M, 0.3, 0)
    """,
    "counting": """
        histogram(a, 50); histogram(a, 4096, (0, 1)); histogram(a, t); histogram(d, 50, (0, 1))
        histogram(img, 256, (0, 256)); histogram(a, 50, (0, 1), weights=b); bincount(i)
        bincount(u); bincount(u, a); bincount(u // 255); histogram2d(a, b, 64); histogramdd(P, 16)
        bincount(k, d); histogram(k, 100); histogram_bin_edges(a, 50)
    """,
    "indexing": """
        a[m]; a[i]; M[i[:999] % len(M)]; M[:, i[:999] % len(M)]; take(a, u); nonzero(M > 0.5)
        argwhere(V > 0.9); flatnonzero(m); compress(m, a); extract(m, a); delete(a, i[:99])
        insert(a, 9, 0); take_along_axis(img, img % 9, 1); unravel_index(i, (999, 9999))
        ravel_multi_index((u, u), (256, 256)); trim_zeros(a); tril_indices(len(M))
        Q[i[::4]]; F[F[:, 0] > 0.5]; rgb[img > 99]; v[k]; X[i % len(X), j % len(X)]
        ~(x := a.copy(), put(x, i, b))[0]; (x := a.copy(), putmask(x, m, b))[0]
        (x := a.copy(), place(x, m, b))[0]; (x := a.copy(), copyto(x, b, where=m))[0]
        (x := M.copy(), put_along_axis(x, argmax(K, 1)[:, None], 0, 1))[0]
        (x := M.copy(), fill_diagonal(x, 0))[0]; triu_indices(len(M), 1); mask_indices(len(M), triu)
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
        geomspace(1, 9, len(d)); asfortranarray(M); diagflat(w); identity(len(M)); tri(len(M))
        triu(M, 1); full_like(a, 2); blackman(len(a)); hamming(len(a)); bartlett(len(a))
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
        vecmat(w, M); polymul(a[::16], w); polyder(a); polyint(a); polyadd(a, w)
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
        ~linalg.qr(N); linalg.inv(H); linalg.solve(G, G[0]); linalg.svdvals(A)
        ~linalg.svd(X[:100, :100] * 0.8 ** arange(100) @ X[-100:, :100])
        ~linalg.eigvals(H[:99]); ~linalg.eig(G[:256, :256]); linalg.tensorinv(A, 1)
        scipy.linalg.expm(A); scipy.linalg.solve_triangular(A, A); ~scipy.linalg.lu_factor(A)
        scipy.linalg.lu_solve(scipy.linalg.lu_factor(G), G); scipy.linalg.cho_solve((A, True), A)
        scipy.linalg.toeplitz(w); scipy.linalg.circulant(w); scipy.linalg.block_diag(A, A, A)
    """,
    "fft": """
        fft.fft(z); fft.rfft(a); fft.irfft(z); fft.fft2(M); fft.rfft(M, axis=0); fft.rfftn(V)
        fft.fftshift(M); fft.fft(z[1:]); fft.ifft(z); fft.fft(d); fft.fft(M, axis=0)
        fft.rfft2(M); fft.irfft2(z.reshape(len(M), -1)); fft.ifft2(z.reshape(len(M), -1))
        fft.fftn(V); fft.hfft(z); fft.ihfft(a); fft.fftfreq(len(a))
        fft.fft2(X); fft.rfft(F); fft.ifftn(V); fft.irfftn(V); fft.ifftshift(V)
        scipy.fft.dct(M); scipy.fft.idct(M); scipy.fft.dctn(M); scipy.fft.idctn(V); scipy.fft.dst(M)
        scipy.fft.idstn(M); scipy.fft.hfft2(M); scipy.fft.ihfft2(M)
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
        ~random.noncentral_chisquare(3, 2, len(a)); ~random.noncentral_f(3, 5, 2, len(a))
        ~random.pareto(3, len(a)); ~random.rayleigh(1, len(a)); ~random.standard_cauchy(len(a))
        ~random.triangular(0, 1, 3, len(a)); ~random.logistic(0, 1, len(a))
        ~random.power(3, len(a)); ~(x := a.copy(), random.shuffle(x))[0]
    """,
}
# Calls in the module of SciPy's that the topic names. The tables of rows have its other functions.
_SCIPY_TOPICS = {
    "special": """
        beta(a, b); betaln(a, b); betaincc(a, b, a); boxcox1p(a, b); chdtri(b * 9, a); dawsn(a * 9)
        digamma(a * 9); ellipe(a); entr(a); erf(a); erfc(a * 4); erfcinv(a); erfcx(a * 9); erfinv(a)
        expit(a); exprel(a); gamma(a * 9); gammainc(a * 9, b * 9); gammaincc(a * 9, b * 9)
        i0e(a * 20); i1(a * 20); i1e(a * 20); iv(2.5, a * 20); ive(2.5, a * 20); j0(a * 20)
        j1(a * 20); jv(2.5, a * 20); k0e(a * 20); k1e(a * 20); kv(2.5, a * 20); kve(2.5, a * 20)
        log_ndtr(a * 9 - 6); log_softmax(M, 1); logit(a); logsumexp(M, 1); logsumexp(a); ndtr(a)
        ndtri(a); rel_entr(a, b); softmax(M, 0); spherical_jn(3, a * 20); stdtr(5, a); wofz(z * 9)
        xlog1py(a, b); xlogy(a, b); y0(a * 20); y1(a * 20); yv(2.5, a * 20 + 1)
    """,
    "ndimage": """
        affine_transform(M, eye(2) * 0.9 + 0.05); binary_closing(blobs); binary_dilation(blobs)
        binary_erosion(blobs); binary_hit_or_miss(blobs); binary_propagation(M > 0.999, mask=blobs)
        black_tophat(M, 5); center_of_mass(M); convolve1d(M, w[:9]); correlate(M, K[:3, :3])
        correlate1d(M, w[:9], 0); distance_transform_cdt(blobs); fourier_gaussian(Z, 2)
        fourier_ellipsoid(Z, 9); fourier_shift(Z, 2.5); fourier_uniform(Z, 9); laplace(M)
        gaussian_filter1d(M, 3); gaussian_gradient_magnitude(M, 2); gaussian_laplace(M, 2)
        grey_closing(M, 5); grey_dilation(M, 5); grey_erosion(img, 5); grey_opening(M, 5)
        maximum(M, labels, arange(64)); minimum(M, labels, arange(64))
        maximum_filter1d(M, 15); minimum_filter(V, 3); minimum_filter1d(M, 15, 0); prewitt(M)
        morphological_gradient(M, 3); morphological_laplace(M, 3); percentile_filter(M, 20, 5)
        rank_filter(M, 2, 3); spline_filter(M); spline_filter1d(M); uniform_filter1d(M, 15)
        median(M, labels, arange(64))
        standard_deviation(M, labels, arange(64)); sum_labels(M, labels, arange(64))
        variance(M, labels, arange(64)); white_tophat(M, 5); histogram(M, 0, 1, 50)
    """,
    "signal": """
        chirp(d, 1, 1, 9); coherence(a, b); convolve2d(M, K[:5, :5], "same"); correlate(a, w)
        correlate2d(M, K[:5, :5], "valid"); csd(a, b); czt(M); decimate(X, 4); detrend(M)
        filtfilt(v[:9], v[:1], X); hilbert(M); medfilt(a, 5); medfilt2d(M)
        lombscargle(d[::256] * 99, e[::256], v); oaconvolve(a, w); periodogram(M); resample(M, 999)
        sawtooth(d * 99); square(d * 99); stft(a); wiener(X); zoom_fft(M, 0.5)
        istft(z[:len(z) // 129 * 129].reshape(129, -1))
    """,
    "interpolate": """
        interpn((linspace(0, 1, len(W)),) * 3, W, Q); make_interp_spline(cumsum(v), v)(d * 9)
        PchipInterpolator(cumsum(v), v)(d * 9); Akima1DInterpolator(cumsum(v), v)(d * 9 + 1)
        RBFInterpolator(Q[:500], v[:1] * Q[:500, 0] ** 2)(Q[::64])
    """,
}


def _listed(text: str) -> list[str]:
    return [call.strip() for line in text.strip().splitlines() for call in line.split(";")]


EXPRESSIONS = [(topic, call) for topic, text in _TOPICS.items() for call in _listed(text)] + [
    (module, f"scipy.{module}.{call}")
    for module, text in _SCIPY_TOPICS.items()
    for call in _listed(text)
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
    "blobs": lambda rng, n: np.kron(rng.random((n // 16, n // 16)), np.ones((16, 16))) < 0.5,
    "labels": lambda rng, n: np.kron(np.arange(64).reshape(8, 8), np.ones((n // 8, n // 8), int)),
    "rgb": lambda rng, n: rng.integers(256, size=(n, n, 3), dtype=np.uint8),
}


@functools.cache
def operand(name: str, side: int) -> NDArray[Any]:
    return _OPERANDS[name](np.random.default_rng(list(name.encode())), side)


def as_function(expression: str, xp: Any, scipy: Any) -> tuple[Callable[..., Any], list[str]]:
    """The expression in a library's terms, and the names of the operands that it takes."""
    text = expression.removeprefix("~")
    used = compile(text, "<expression>", "eval").co_names
    names = [name for name in used if name in _OPERANDS]
    functions = {name: getattr(xp, name) for name in used if hasattr(xp, name)}
    return eval(f"lambda {', '.join(names)}: {text}", {**functions, "scipy": scipy}), names
