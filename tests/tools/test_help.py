"""What help(), completion and type checkers know of the public names."""

import ast
import inspect
import operator
import pydoc
import traceback
import typing
from pathlib import Path

import numpy as np
import pytest

import gpuarr as ga
from gpuarr import _core

MODULES = [ga, ga.fft, ga.linalg, ga.random, ga.sparse, ga.sparse.linalg, ga.special, ga.testing]
MODULES += [ga.polynomial, ga.polynomial.chebyshev]
STUB = ast.parse((Path(ga.__file__).parent / "_core.pyi").read_text())


def public_callables(owner):
    for name in getattr(owner, "__all__", None) or dir(owner):
        value = None if name.startswith("_") else getattr(owner, name)
        if callable(value) and value is not vars(np).get(name):
            yield name, value
            if isinstance(value, type) and not issubclass(value, Exception | tuple):
                yield from public_callables(value)


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_each_callable_has_a_docstring_and_a_signature(module):
    callables = list(public_callables(module))
    assert [name for name, value in callables if not inspect.getdoc(value)] == []
    for _, value in callables:
        if not (isinstance(value, type) and issubclass(value, Exception)):
            inspect.signature(value)


def test_help_describes_each_ufunc():
    assert "add(x1, x2, /, out=None, *, where=True" in pydoc.plaintext.document(ga.add)
    assert "scipy.special.gammaln" in ga.special.gammaln.__doc__
    assert str(inspect.signature(ga.modf)).startswith("(x, out1=None, out2=None, /, *, out=None")


def test_completion_offers_the_submodules():
    assert {"fft", "linalg", "random", "sparse", "special", "sum"} <= set(dir(ga))


def declarations(body):
    for node in body:
        match node:
            case (
                ast.FunctionDef(name) | ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)])
            ):
                yield name, node


@pytest.mark.parametrize("instance", [ga.ones(1), ga.add], ids=["ndarray", "ufunc"])
def test_the_stub_has_the_members_of_the_type(instance):
    kind = type(instance)
    body = next(node.body for node in STUB.body if getattr(node, "name", "") == kind.__name__)
    stubbed = {name for name, _ in declarations(body) if not name.startswith("_")}
    assert stubbed == {name for name in dir(kind) if not name.startswith("_")}
    assert_same_parameters(instance, body, skip=1)


def test_the_type_takes_parameters_in_annotations():
    annotation = ga.ndarray[tuple[int], np.dtype[np.float64]]
    assert typing.get_origin(annotation) is ga.ndarray


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("frompyfunc", "one kernel"),
        ("ma", "reduction"),
        ("random.PCG64", "default_rng(seed)"),
        ("stats", "scipy.stats on the host"),
        ("special.airy", "scipy.special.airy on the host"),
        ("special.comb", "binom"),
        ("linalg.schur", "scipy.linalg.schur on the host"),
        ("sparse.lil_matrix", "to_device()"),
        ("sparse.linalg.splu", "factorized"),
        ("signal.dlsim", "scipy.signal.dlsim on the host"),
        ("interpolate.griddata", "scipy.interpolate.griddata on the host"),
        ("polynomial.chebyshev.chebdiv", "numpy.polynomial.chebyshev.chebdiv on the host"),
        ("testing.assert_warns", "numpy.testing.assert_warns on the host"),
        ("fft.misspelt", "no attribute 'misspelt'"),
        ("datetime64", "numpy.datetime64 on the host"),
    ],
)
def test_a_missing_name_comes_with_advice(name, ending):
    with pytest.raises(AttributeError) as caught:
        operator.attrgetter(name)(ga)
    assert traceback.format_exception_only(caught.value)[-1].strip().endswith(ending)


def test_the_stub_has_the_functions_that_are_in_c():
    in_c = {id(value): name for name, value in vars(_core).items() if inspect.isbuiltin(value)}
    public = {in_c[id(value)] for value in map(vars(ga).get, ga.__all__) if id(value) in in_c}
    assert public <= dict(declarations(STUB.body)).keys()
    assert_same_parameters(
        _core, [node for node in STUB.body if getattr(node, "name", "") in public]
    )


def assert_same_parameters(owner, body, skip=0):
    for name, node in declarations(body):
        if isinstance(node, ast.FunctionDef) and not node.decorator_list and name[0] != "_":
            stubbed = [part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)]
            real = inspect.signature(getattr(owner, name)).parameters
            assert stubbed[skip:] == list(real), name
