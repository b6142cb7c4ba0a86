import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from oracle import counted
from traitlets.config import Config

import gpuarr as ga
from gpuarr._tools import _magics


@pytest.fixture
def shell(tmp_path):
    shell = InteractiveShell(
        ipython_dir=str(tmp_path),
        config=Config(HistoryManager={"enabled": False}),
        user_module=type(ga)("notebook"),
    )
    shell.run_line_magic("load_ext", "gpuarr")
    shell.user_ns.update(ga=ga, x=ga.to_device([1.0, 2.0]))
    ga.synchronize()
    return shell


@pytest.mark.parametrize("statement", ["ga.exp(x) + 1", "y = ga.exp(x) + 1", "x += 1", "x * 2; 0"])
def test_each_loop_does_its_work(shell, statement):
    with counted() as counts:
        result = shell.run_line_magic("gpu_timeit", f"-n 3 -r 2 -q -o {statement}")
    assert counts["launches"] == 1 + 3 * 2
    assert (result.loops, result.repeat, len(result.timings)) == (3, 2, 2)
    assert "y" not in shell.user_ns


def test_each_loop_waits(shell, monkeypatch):
    order = shell.user_ns["order"] = []
    monkeypatch.setattr(_magics, "synchronize", lambda: order.append("wait"))
    shell.run_cell_magic("gpu_timeit", "-n1 -r2 -q step = 'work'", "order.append(step)")
    assert order == ["wait", *["work", "wait"] * 3]


def test_it_picks_the_loops_and_prints_as_timeit_does(shell, capsys):
    assert shell.run_line_magic("gpu_timeit", "-r1 {'a': x - 1}") is None
    assert "per loop (mean ± std. dev. of 1 run, " in capsys.readouterr().out


@pytest.mark.parametrize("line", ["", "-n 0 x", "-r many x"])
def test_bad_use_is_refused(shell, line):
    with pytest.raises(UsageError):
        shell.run_line_magic("gpu_timeit", line)


def test_as_cupy_installs_the_layer(shell, monkeypatch):
    calls = []
    monkeypatch.setattr(ga.compat, "install_cupy", lambda: calls.append("installed"))
    shell.run_line_magic("as_cupy", "")
    assert calls == ["installed"]
