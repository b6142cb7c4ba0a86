import re
from pathlib import Path

import numpy as np
import pytest
from oracle import run_python

import gpuarr as ga
from benchmarks import functions
from benchmarks.expressions import EXPRESSIONS

ROOT = Path(__file__).parents[2]
KMEANS = ROOT / "examples/kmeans.py"


def test_dirichlet():
    done = run_python(ROOT / "examples/dirichlet.py", "--alpha", 1, 2, 5, "--points", 300)
    assert done.returncode == 0, done.stderr
    assert str(ga.Device()) in done.stdout
    mean = re.search(r"gpuarr +\[(.*)\]", done.stdout)[1].split()
    assert list(map(float, mean)) == pytest.approx([1 / 8, 2 / 8, 5 / 8], abs=1e-3)


def test_filtering_finds_each_beat_and_draws_it(tmp_path):
    done = run_python(ROOT / "examples/filtering.py", "--seconds", 20, "--plot", tmp_path / "a.png")
    assert "found 24 beats, 72.0 a minute" in done.stdout, done.stderr
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_kmeans_on_the_digits():
    done = run_python(KMEANS)
    assert "1797 points of 64 features" in done.stdout, done.stderr
    assert "the labels are NumPy's" in done.stdout


def test_kmeans_gives_the_same_labels_however_the_file_was_saved(tmp_path):
    points = np.array([[0, 0], [1, 0], [90, 90], [0, 1], [91, 90], [90, 92]])
    for saved in (np.asfortranarray(points.astype(">f4")), points.astype("u1").reshape(6, 1, 2)):
        np.save(tmp_path / "points.npy", saved)
        done = run_python(
            KMEANS, tmp_path / "points.npy", "-k", 2, "--labels", tmp_path / "labels.npy"
        )
        assert done.returncode == 0, done.stderr
        labels = np.load(tmp_path / "labels.npy")
        assert (labels == labels[0]).tolist() == [True, True, False, True, False, False]


def test_kmeans_names_what_is_wrong_with_a_file(tmp_path):
    np.save(tmp_path / "gaps.npy", [[1.0], [np.nan]])
    np.save(tmp_path / "words.npy", ["a", "b"])
    (tmp_path / "table.csv").write_text("1,2\n3,4\n5,6\n")
    for name, cause in [
        ("gaps.npy", "row 1 has a NaN"),
        ("words.npy", "<U1"),
        ("table.csv", "magic"),
        ("absent.npy", "No such file"),
    ]:
        done = run_python(KMEANS, tmp_path / name)
        assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (
            2,
            True,
            False,
        )


def test_the_benchmark_checks_its_rows():
    done = run_python(
        "-m",
        "benchmarks",
        r"Adam|sum\(axis.* of N/4",
        "--shrink",
        64,
        "--peers",
        "numpy",
        PYTHONPATH=ROOT,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("\n| ") == 4


def test_the_sweep_of_functions_agrees_with_numpy():
    runner = functions.runner_for("gpuarr")
    wrong = [text for _, text in EXPRESSIONS if not functions.is_right(runner, text, 128)]
    assert wrong == []
