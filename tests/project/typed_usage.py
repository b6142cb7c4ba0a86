"""What users' type checkers must see. mypy checks this file, and nothing runs it."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import gpuarr as ga


def arrays(host: NDArray[np.float32]) -> None:
    x = ga.to_device(host)
    assert_type(x, ga.ndarray)
    assert_type(ga.sum((ga.exp(x) - 1) ** 2, axis=0), ga.ndarray)
    assert_type(x.astype("f8").T[1:].mean(keepdims=True) @ x, ga.ndarray)
    assert_type(ga.add.reduce(ga.where(x > 0, x, 0)), ga.ndarray)
    assert_type(ga.where(x > 0), tuple[ga.ndarray, ...])
    assert_type(ga.modf(x), tuple[ga.ndarray, ga.ndarray])
    assert_type(x.device, ga.Device)
    assert_type(x.to_host(), NDArray[Any])
    np.asarray(x)
    x.real = 0
    assert_type(ga.atleast_2d([1, 2]), ga.ndarray)
    ga.zeros((2, np.int64(3)), np.float32, "F", device=x.device).sum(axis=(0, -1))
    ga.maximum(x, 0).mean(axis=np.intp(0), dtype="f8", where=[True, False])


def submodules(x: ga.ndarray) -> None:
    assert_type(ga.linalg.solve(x, x), ga.ndarray)
    assert_type(ga.fft.rfft(x), ga.ndarray)
    assert_type(ga.special.gammaln(x), ga.ndarray)
    assert_type(ga.random.default_rng(0).normal(size=3), ga.ndarray)
    assert_type(ga.sparse.csr_array(x).toarray(), ga.ndarray)
    assert_type(ga.to_device(ga.sparse.csr_array(x)).nnz, int)
    assert_type(ga.sparse.linalg.cg(x, x), tuple[ga.ndarray, int])


@ga.allow_scalar()
def decorated(x: ga.ndarray) -> float:
    return float(x[0])


def settings(x: ga.ndarray) -> None:
    with ga.Device("cpu") as device, ga.transfers("auto"), ga.profile() as p:
        assert_type(decorated(x), float)
    assert_type(device, ga.Device)
    assert_type(p.records[0].seconds, float)


def mistakes(x: ga.ndarray) -> None:
    """mypy reports any of these comments that has no error to silence."""
    x.to_hots()  # type: ignore[attr-defined]
    x.sum(axes=0)  # type: ignore[call-arg]
    ga.zeroes(3)  # type: ignore[attr-defined]
    ga.add(x, x, output=x)  # type: ignore[call-arg]
    ga.zeros(3, order="Z")  # type: ignore[arg-type]
    ga.sum(x, axis=0.5)  # type: ignore[arg-type]
    ga.cumsum(x, axis=(0, 1))  # type: ignore[arg-type]
    ga.mean(x, out=np.empty(3))  # type: ignore[arg-type]
    ga.fft.fft(x, norm="unitary")  # type: ignore[arg-type]
