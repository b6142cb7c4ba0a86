"""Linear maps that are known only by their products with vectors."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gpuarr._array._creation import zeros
from gpuarr._array._joining import concatenate
from gpuarr._array._transfer import asarray
from gpuarr._core import TransferError, empty, ndarray
from gpuarr.sparse import _arithmetic, _products
from gpuarr.sparse._assembly import issparse

Map = Callable[[ndarray], Any]


def dense_operand(function: str, x: Any, *others: Any) -> ndarray:
    """x as a dense array, under the transfer guard, on the device of the others."""
    x = _arithmetic.operands(function, *others, x)[-1]
    return x if isinstance(x, ndarray) else asarray(x)


class LinearOperator:
    """LinearOperator(shape, matvec, rmatvec=None, matmat=None, dtype=None, rmatmat=None)

    A matrix given by functions on device arrays: matvec(v) is A @ v, and rmatvec(v) is A^H @ v.
    A subclass defines _matvec or _matmat, and may define _rmatvec, _rmatmat or _adjoint.
    """

    __module__ = "gpuarr.sparse.linalg"
    __array_ufunc__ = None
    ndim = 2

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return super().__new__(_Functions if cls is LinearOperator else cls)

    def __init__(self, dtype: Any, shape: Any) -> None:
        self.dtype: Any = None if dtype is None else np.dtype(dtype)
        self.shape = tuple(map(operator.index, shape))
        if len(self.shape) != 2 or min(self.shape) < 0:
            raise ValueError(f"an operator's shape is two lengths, not {self.shape}")

    def _defines(self, name: str) -> bool:
        return getattr(type(self), name) is not getattr(LinearOperator, name)

    def _matvec(self, x: ndarray) -> Any:
        if not self._defines("_matmat"):
            raise NotImplementedError(f"{type(self).__name__} must define _matvec or _matmat")
        return self._matmat(x.reshape(-1, 1))

    def _rmatvec(self, x: ndarray) -> Any:
        if self._defines("_adjoint"):
            return self._adjoint().matvec(x)
        if not self._defines("_rmatmat"):
            raise NotImplementedError("this operator has no rmatvec, so its adjoint is not known")
        return self._rmatmat(x.reshape(-1, 1))

    def _by_columns(self, product: Map, X: ndarray, rows: int) -> ndarray:
        if X.shape[1] == 0:
            return empty((rows, 0), np.result_type(X.dtype, self.dtype or X.dtype), device=X)
        return concatenate([product(X[:, j : j + 1]) for j in range(X.shape[1])], axis=1)

    def _matmat(self, X: ndarray) -> Any:
        return self._by_columns(self.matvec, X, self.shape[0])

    def _rmatmat(self, X: ndarray) -> Any:
        return self._by_columns(self.rmatvec, X, self.shape[1])

    def _adjoint(self) -> "LinearOperator":
        return _Functions(
            self.shape[::-1], self.rmatvec, self.matvec, self.rmatmat, self.dtype, self.matmat
        )

    def _transpose(self) -> "LinearOperator":
        return _derived(
            self.shape[::-1],
            self.dtype,
            lambda x: (self.H @ x.conj()).conj(),
            lambda x: (self @ x.conj()).conj(),
        )

    def _apply(self, name: str, product: Map, x: Any, rows: int, columns: int) -> ndarray:
        x = dense_operand(name, x)
        if name.endswith("vec"):
            fits = x.shape in ((columns,), (columns, 1))
        else:
            fits = x.ndim == 2 and x.shape[0] == columns
        if not fits:
            raise ValueError(f"{name}: dimension mismatch between {self.shape} and {x.shape}")
        y, shape = dense_operand(f"the result of {name}", product(x), x), (rows, *x.shape[1:])
        if y.shape != shape and not (name.endswith("vec") and y.size == rows):
            raise ValueError(f"{name} gave shape {y.shape}, where {shape} was expected")
        return y if y.shape == shape else y.reshape(shape)

    def matvec(self, x: Any) -> ndarray:
        """A @ x, for x of shape (n,) or (n, 1)."""
        return self._apply("matvec", self._matvec, x, *self.shape)

    def rmatvec(self, x: Any) -> ndarray:
        """A^H @ x, for x of shape (m,) or (m, 1)."""
        return self._apply("rmatvec", self._rmatvec, x, *self.shape[::-1])

    def matmat(self, X: Any) -> ndarray:
        """A @ X, for a matrix X."""
        return self._apply("matmat", self._matmat, X, *self.shape)

    def rmatmat(self, X: Any) -> ndarray:
        """A^H @ X, for a matrix X."""
        return self._apply("rmatmat", self._rmatmat, X, *self.shape[::-1])

    def adjoint(self) -> "LinearOperator":
        """The conjugate transpose."""
        return self._adjoint()

    def transpose(self) -> "LinearOperator":
        """The operator whose matvec multiplies by the transpose."""
        return self._transpose()

    H = property(adjoint)
    T = property(transpose)

    def dot(self, x: Any) -> Any:
        """The product with an array, another operator or a scalar."""
        if isinstance(x, LinearOperator):
            if self.shape[1] != x.shape[0]:
                raise ValueError(f"cannot multiply operators of shapes {self.shape} and {x.shape}")
            return _derived(
                (self.shape[0], x.shape[1]),
                _promoted(self, x),
                lambda v: self @ (x @ v),
                lambda v: x.H @ (self.H @ v),
            )
        if _arithmetic.is_scalar(x):
            return _derived(
                self.shape,
                _promoted(self, x),
                lambda v: x * (self @ v),
                lambda v: x.conjugate() * (self.H @ v),
            )
        x = dense_operand("dot", x)
        return self.matvec(x) if x.shape[1:] in ((), (1,)) else self.matmat(x)

    def __call__(self, x: Any) -> Any:
        return self.dot(x)

    __mul__ = __call__

    def __rmul__(self, x: Any) -> Any:
        return self.dot(x) if _arithmetic.is_scalar(x) else self.T.dot(dense_operand("dot", x).T).T

    def __matmul__(self, x: Any) -> Any:
        return self.dot(_not_scalar(x))

    def __rmatmul__(self, x: Any) -> Any:
        return self.__rmul__(_not_scalar(x))

    def __truediv__(self, x: Any) -> Any:
        if not _arithmetic.is_scalar(x):
            raise ValueError("an operator can only be divided by a scalar")
        return self.dot(1 / x)

    def __neg__(self) -> Any:
        return self.dot(-1)

    def __add__(self, x: Any) -> Any:
        if not isinstance(x, LinearOperator):
            return NotImplemented
        if self.shape != x.shape:
            raise ValueError(f"cannot add operators of shapes {self.shape} and {x.shape}")
        return _derived(
            self.shape,
            _promoted(self, x),
            lambda v: self @ v + x @ v,
            lambda v: self.H @ v + x.H @ v,
        )

    def __sub__(self, x: Any) -> Any:
        return self + -x if isinstance(x, LinearOperator) else NotImplemented

    def __pow__(self, exponent: Any) -> Any:
        if self.shape[0] != self.shape[1] or not isinstance(exponent, int | np.integer):
            raise ValueError("only a square operator has powers, and they are integers")
        if exponent < 0:
            raise ValueError(f"an operator's power cannot be negative, as {exponent} is")

        def repeat(factor: LinearOperator, v: ndarray) -> ndarray:
            for _ in range(exponent):
                v = factor @ v
            return v if exponent else v.copy()

        return _derived(
            self.shape, self.dtype, lambda v: repeat(self, v), lambda v: repeat(self.H, v)
        )

    def __repr__(self) -> str:
        return f"<{self.shape[0]}x{self.shape[1]} LinearOperator with dtype={self.dtype}>"


def _not_scalar(x: Any) -> Any:
    if _arithmetic.is_scalar(x):
        raise ValueError("matmul: an operand is a scalar. Use * for scalars")
    return x


def _promoted(*parts: Any) -> Any:
    known = [x for part in parts if (x := getattr(part, "dtype", part)) is not None]
    return np.result_type(*known) if known else None


class _Functions(LinearOperator):
    def __init__(
        self,
        shape: Any,
        matvec: Map | None,
        rmatvec: Map | None = None,
        matmat: Map | None = None,
        dtype: Any = None,
        rmatmat: Map | None = None,
    ) -> None:
        super().__init__(dtype, shape)
        self._given = matvec, rmatvec, matmat, rmatmat
        if dtype is None:
            self.dtype = self.matvec(zeros(self.shape[1], np.int8)).dtype

    def _vector_product(self, adjoint: bool, x: ndarray) -> Any:
        for_vectors, for_matrices = self._given[adjoint::2]
        if for_vectors is not None:
            return for_vectors(x)
        if for_matrices is None:
            raise NotImplementedError(f"this operator has no {'r' * adjoint}matvec")
        return for_matrices(x.reshape(-1, 1))

    def _matvec(self, x: ndarray) -> Any:
        return self._vector_product(False, x)

    def _rmatvec(self, x: ndarray) -> Any:
        return self._vector_product(True, x)

    def _matmat(self, X: ndarray) -> Any:
        return (self._given[2] or super()._matmat)(X)

    def _rmatmat(self, X: ndarray) -> Any:
        return (self._given[3] or super()._rmatmat)(X)


def _derived(shape: Any, dtype: Any, product: Map, adjoint_product: Map) -> LinearOperator:
    return _Functions(shape, product, adjoint_product, product, dtype, adjoint_product)


class Matrix(LinearOperator):
    """A sparse or dense matrix on a device."""

    def __init__(self, A: Any) -> None:
        super().__init__(A.dtype, A.shape)
        self.A = A

    def _matmat(self, X: ndarray) -> Any:
        return self.A @ X

    def _rmatmat(self, X: ndarray) -> Any:
        return (self.A.T @ X.conj()).conj()

    def _matvec(self, x: ndarray) -> Any:
        return self._matmat(x)

    def _rmatvec(self, x: ndarray) -> Any:
        return self._rmatmat(x)

    def _transpose(self) -> LinearOperator:
        return Matrix(self.A.T)


def as_operator(function: str, A: Any, *others: Any) -> LinearOperator:
    if isinstance(A, LinearOperator):
        return A
    if hasattr(A, "shape") and hasattr(A, "matvec"):
        if type(A).__module__.startswith("scipy."):
            raise TransferError(
                f"{function}: SciPy's LinearOperator computes on the host. Make one of "
                "gpuarr.sparse.linalg's, from matrices uploaded with gpuarr.to_device()"
            )
        optional = (getattr(A, name, None) for name in ("rmatvec", "matmat", "dtype", "rmatmat"))
        return _Functions(A.shape, A.matvec, *optional)
    if not _arithmetic.is_operand(A) or _arithmetic.is_scalar(A):
        raise TypeError(f"{function} needs a matrix or a LinearOperator, not {type(A).__name__}")
    A = _arithmetic.operands(function, A, *(x for x in others if isinstance(x, ndarray)))[0]
    if A.ndim > 2:
        raise ValueError(f"{function} needs a matrix, not shape {A.shape}")
    return Matrix(A if A.ndim == 2 else A.reshape(1, A.shape[0]))


def aslinearoperator(A: Any) -> LinearOperator:
    """A sparse or dense matrix, or an object with `shape` and `matvec`, as a LinearOperator."""
    return as_operator("aslinearoperator", A)


def vector_map(A: LinearOperator, dtype: np.dtype[Any], adjoint: bool = False) -> Map:
    """A's product with vectors of a dtype, for an inner loop: a matrix is converted only once."""
    if not isinstance(A, Matrix):
        return A.rmatvec if adjoint else A.matvec
    matrix, dtype = A.A, np.result_type(dtype, A.dtype)
    if adjoint:
        matrix = matrix.T.conj() if A.dtype.kind == "c" else matrix.T
    if issparse(matrix):
        return _products.by_rows(matrix, dtype).__matmul__
    return matrix.astype(dtype, copy=False).__matmul__
