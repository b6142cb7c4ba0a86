"""The CuPy layer changes ndarray for good, so the bodies of its tests run in a child process."""

import functools
import importlib
import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor

import pytest

import gpuarr as ga


@functools.cache
def _child():
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), ga.compat.install_cupy)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCIPY_ARRAY_API", "1")
        pool.submit(int).result()
    return pool


def _run_body(module, name):
    body = getattr(importlib.import_module(module), name).body
    with warnings.catch_warnings(action="error"):
        try:
            body(importlib.import_module("cupy"), importlib.import_module("cupyx"))
        except pytest.fail.Exception as failure:
            raise AssertionError(failure) from failure


def with_layer(body):
    """Makes a test of a function of the modules cupy and cupyx."""

    def test():
        _child().submit(_run_body, body.__module__, body.__name__).result()

    test.body = body
    return test
