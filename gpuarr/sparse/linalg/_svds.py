"""A few singular triplets, from the eigenvectors of the smaller of A^H A and A A^H."""

import operator
from typing import Any

from gpuarr._core import ndarray
from gpuarr._runtime._device import Device
from gpuarr.linalg._factor import qr
from gpuarr.linalg._stacks import adjoint
from gpuarr.linalg._svd import svd, svdvals
from gpuarr.sparse._construct import device_generator
from gpuarr.sparse.linalg._eigen import eigsh
from gpuarr.sparse.linalg._operator import LinearOperator, Matrix, as_operator, vector_map
from gpuarr.sparse.linalg._vectors import magnitude, working_dtype


def svds(
    A: Any,
    k: int = 6,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    v0: Any = None,
    maxiter: int | None = None,
    return_singular_vectors: bool | str = True,
    solver: str = "arpack",
    rng: Any = None,
    options: Any = None,
    *,
    random_state: Any = None,
) -> Any:
    """(u, s, vh) for the k largest ("LM") or smallest ("SM") singular values, ascending.

    `return_singular_vectors` may be False for s alone, or "u" or "vh" for only that one.
    """
    A = as_operator("svds", A, v0)
    side, is_wide = min(A.shape), A.shape[0] < A.shape[1]
    if solver != "arpack" or options:
        kind = NotImplementedError if solver in ("arpack", "lobpcg", "propack") else ValueError
        raise kind("svds has one solver, which is built on eigsh: leave out solver and options")
    if int(k) != k or not 0 < k < side:
        raise ValueError(f"svds: k must be an integer between 0 and {side}, both excluded, not {k}")
    if ncv is not None and not k < operator.index(ncv) < side:
        raise ValueError(f"svds: ncv must lie between k and {side}, both excluded, not {ncv}")
    if which not in ("LM", "SM") or not 0 <= tol < float("inf"):
        raise ValueError(f"svds: which is 'LM' or 'SM' and tol is 0 or more, not {which=}, {tol=}")
    if return_singular_vectors not in (True, False, "u", "vh"):
        raise ValueError("svds: return_singular_vectors is True, False, 'u' or 'vh'")
    dtype = working_dtype(A.dtype)
    there, back = vector_map(A, dtype, is_wide), vector_map(A, dtype, not is_wide)
    with Device(getattr(A.A if isinstance(A, Matrix) else v0, "device", None)):
        generator = device_generator(random_state if rng is None else rng)
        # The square of the operator's size may be out of range.
        gain = magnitude(there(generator.uniform(-1, 1, side).astype(dtype)))

        def squared(v: ndarray) -> ndarray:
            return back(there(v) / gain) / gain

        normal = LinearOperator((side, side), squared, dtype=dtype)  # type: ignore[misc]
        _, basis = eigsh(normal, int(k), None, None, which, v0, ncv, maxiter, tol**2, rng=generator)
    basis = qr(basis)[0]
    image = A.rmatmat(basis) if is_wide else A.matmat(basis)
    if not return_singular_vectors:
        return svdvals(image)[::-1].copy()
    long, values, turn = svd(image, full_matrices=False)
    long, short = long[:, ::-1].copy(), basis @ adjoint(turn[::-1])
    u, v = (short, long) if is_wide else (long, short)
    return (
        None if return_singular_vectors == "vh" else u,
        values[::-1].copy(),
        None if return_singular_vectors == "u" else adjoint(v),
    )
