"""The callable that vectorize() gives."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from gpuarr import _core
from gpuarr._core import ndarray
from gpuarr._vectorize._snapshots import frozen

if TYPE_CHECKING:
    from gpuarr._vectorize._specialisation import Arranger, Specialisation

_MOST_KEPT = 64


def _operand(given: Any) -> Any:
    """A number stays one, so that it can bound a loop."""
    if isinstance(given, int | float | complex | np.generic):
        return np.asarray(given, np.int64 if type(given) is int else None)[()]
    return _core.as_array(given, "vectorize")


def _element(operand: Any, index: Sequence[Any] = ()) -> Any:
    """The one that is broadcast to the index, or the first."""
    if not isinstance(operand, ndarray):
        return operand
    places = index[len(index) - operand.ndim :] or (0,) * operand.ndim
    window = tuple(slice(i % n, i % n + 1) for i, n in zip(places, operand.shape, strict=True))
    return (operand[window] if window else operand).to_host().flat[0]


class vectorize:
    """Apply a Python function of numbers to each element, in one kernel.

    The function is translated, with its branches, its loops and the functions that it calls.
    `otypes` gives the results' dtypes, and `excluded` the arguments to pass as they are.
    Without a function, this is a decorator.
    """

    def __init__(
        self,
        pyfunc: Callable[..., Any] | None = None,
        otypes: str | Iterable[DTypeLike] | None = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        if signature is not None:
            raise NotImplementedError(
                "vectorize takes no signature, since its function sees single numbers. "
                "Write the function with an axis argument, as in x.sum(axis=-1)"
            )
        if otypes is not None and not isinstance(otypes, Iterable):
            raise ValueError("otypes is a string of type codes, or a list of dtypes")
        try:
            self.otypes = None if otypes is None else [np.dtype(code) for code in otypes]
        except TypeError as error:
            raise ValueError(f"vectorize: otypes has an invalid dtype: {error}") from None
        self.excluded, self.cache, self.signature = set(excluded or ()), cache, None
        self.pyfunc: Callable[..., Any] | None = None
        self._doc = doc
        self._specialisations: dict[tuple[Any, ...], Specialisation] = {}
        if pyfunc is not None:
            self._wrap(pyfunc)

    def _wrap(self, pyfunc: Callable[..., Any]) -> None:
        if not callable(pyfunc):
            raise TypeError("vectorize takes a function. As a decorator, it takes only keywords")
        functools.update_wrapper(self, pyfunc, updated=())
        self.pyfunc = pyfunc
        self.__doc__ = self._doc or pyfunc.__doc__

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_specialisations": {}}

    def _specialised(
        self,
        key: tuple[Any, ...],
        arrange: "Arranger",
        operands: Sequence[Any],
        heeds_interrupt: bool,
    ) -> "Specialisation":
        # The translator would slow `import gpuarr`.
        from gpuarr._vectorize._specialisation import Specialisation

        dtypes = [operand.dtype for operand in operands]
        key = (*key, *dtypes, heeds_interrupt)
        found = self._specialisations.get(key)
        if found is None or not found.is_current():
            if len(self._specialisations) >= _MOST_KEPT:
                self._specialisations.clear()
            found = self._specialisations[key] = Specialisation(
                self.pyfunc, arrange, dtypes, heeds_interrupt
            )
        return found

    def _dtypes(
        self, found: "Specialisation", arrange: "Arranger", operands: Sequence[Any], size: int
    ) -> list[np.dtype[Any]]:
        if self.otypes is not None:
            if len(self.otypes) != len(found.results):
                raise ValueError(
                    f"vectorize: {len(self.otypes)} otypes for {len(found.results)} results"
                )
            return self.otypes
        if size == 0:
            raise ValueError("vectorize needs otypes for empty arrays")
        if certain := found.certain_dtypes():
            return certain
        assert self.pyfunc
        args, keywords = arrange([*map(_element, operands)])
        results = self.pyfunc(*args, **keywords)
        return [
            np.asarray(np.nan if x is None else x).dtype
            for x in (results if found.gives_tuple else [results])
        ]

    def _raise_at(
        self, failed: ndarray, arrange: "Arranger", operands: Sequence[Any], dtypes: Sequence[Any]
    ) -> NoReturn:
        """Has Python raise its own exception, for the first element that failed."""
        assert self.pyfunc
        index = np.unravel_index(int(failed.argmax()), failed.shape)
        args, keywords = arrange([_element(operand, index).item() for operand in operands])
        try:
            results = self.pyfunc(*args, **keywords)
            for result, dtype in zip(
                results if len(dtypes) > 1 else [results], dtypes, strict=False
            ):
                np.array(result, object).astype(dtype)
            raise OverflowError(
                "vectorize: an integer is too large. A kernel holds 64 bits, and only 53 of a "
                "power or a factorial. Compute with floats, or give otypes=[float]"
            )
        except Exception as error:
            error.add_note(f"vectorize: this is for the element at {tuple(map(int, index))}")
            raise

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if self.pyfunc is None:
            self._wrap(*args, **keywords)
            return self
        given: dict[int | str, Any] = dict(enumerate(args)) | keywords
        # No array has an element that is None, a string or a function.
        fixed = {
            name: x
            for name, x in given.items()
            if name in self.excluded or x is None or isinstance(x, str) or callable(x)
        }
        varying = [name for name in given if name not in fixed]
        if not varying:
            return self.pyfunc(*args, **keywords)

        def arrange(elements: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
            chosen = given | dict(zip(varying, elements, strict=True))
            return tuple(chosen[i] for i in range(len(args))), {
                name: chosen[name] for name in keywords
            }

        operands = tuple(_operand(given[name]) for name in varying)
        size = math.prod(np.broadcast_shapes(*(operand.shape for operand in operands)))
        key = (*varying, frozen(fixed))
        found = self._specialised(key, arrange, operands, False)
        dtypes = self._dtypes(found, arrange, operands, size)
        if not found.ends_soon(operands, size):
            found = self._specialised(key, arrange, operands, True)
        results, failed = found.compute(dtypes, operands)
        if failed is not None and failed.any():
            self._raise_at(failed, arrange, operands, dtypes)
        return tuple(results) if len(results) > 1 else results[0]
