"""allow_scalar("warn")."""

import pytest
from oracle import counted, run_python

import gpuarr as ga


def test_a_line_is_named_once_after_a_thousand_accesses():
    x = ga.zeros(3)

    def write(count):
        for _ in range(count):
            x[1] = 5

    with ga.allow_scalar("warn"), counted() as counts:
        write(1000)
        assert x[1] == 5
        line = write.__code__.co_firstlineno + 2
        with pytest.warns(ga.ScalarIndexingWarning, match=f":{line} .*vectorize") as caught:
            write(1200)
    assert [(warning.filename, warning.lineno) for warning in caught] == [(__file__, line)]
    assert counts["element_accesses"] == 2201
    with pytest.raises(ga.ScalarIndexingError):
        x[1]


def test_the_environment_sets_it():
    code = "import gpuarr as ga; print(len(list(ga.zeros(1001))))"
    done = run_python("-c", code, GPUARR_ALLOW_SCALAR="warn")
    assert done.stdout == "1001\n" and done.stderr.count("ScalarIndexingWarning") == 1
