"""A sample of the programs of random_programs.py, which also runs any range of them by itself."""

from pathlib import Path

import pytest
from oracle import run_python
from random_programs import BRIEF, FULL, run_program

import gpuarr as ga

STYLE, PROGRAMS = (FULL, 800) if ga.Device().type == "cpu" else (BRIEF, 32)


@pytest.mark.parametrize("share", range(16))
def test_random_programs(share):
    for seed in range(share, PROGRAMS, 16):
        try:
            run_program(seed, STYLE)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise


def test_the_command():
    script = Path(__file__).parents[1] / "support/random_programs.py"
    done = run_python(script, 2, 9, "--brief", GPUARR_DEVICE="cpu")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout == "7 of 7 programs ran, 0 of them on millions; 0 failed\n"
