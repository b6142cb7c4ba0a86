"""Each notebook runs in a real kernel, where its own assertions check its answers."""

import os
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from traitlets.config import Config

import gpuarr as ga

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs_and_plots(path, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(ga.__file__).parent.parent), prepend=os.pathsep)
    # The user's own profiles and kernels stay out of it.
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.chdir(tmp_path)
    notebook = nbformat.read(path, as_version=4)
    # Parallel tests would race for TCP ports.
    config = Config(KernelManager={"transport": "ipc"})
    NotebookClient(notebook, timeout=300, config=config).execute()
    # To look at: pytest --basetemp=FOLDER
    nbformat.write(notebook, tmp_path / path.name)

    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in cells:
        plots = sum("image/png" in output.get("data", ()) for output in cell.outputs)
        assert plots == cell.source.count("plt.show()")
        printed = "".join(output.get("text", "") for output in cell.outputs)
        assert "Warning" not in printed
        if "except ga." in cell.source:
            assert "allow_scalar" in printed or "transfers(" in printed
    assert any("plt.show()" in cell.source for cell in cells)
