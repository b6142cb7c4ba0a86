"""What `%load_ext gpuarr` adds to IPython."""

import ast
import time
import timeit
from collections.abc import Callable
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_cell_magic, line_magic, magics_class, no_var_expand
from IPython.core.magics.execution import TimeitResult

from gpuarr._core import synchronize
from gpuarr._runtime._registry import namespace
from gpuarr._runtime._settings import kernels


def _finishing(source: str, names: dict[str, Any]) -> Callable[[], None]:
    """A function that runs the source, and returns once the devices have done its work."""
    tree = ast.parse(source, "<gpu_timeit>")
    # A pending value that nothing holds is never computed.
    for statement in tree.body:
        if isinstance(statement, ast.Expr):
            statement.value = ast.Call(ast.Name("_gpuarr_hold", ast.Load()), [statement.value], [])
    code = compile(ast.fix_missing_locations(tree), "<gpu_timeit>", "exec")
    held: list[Any] = []

    def run() -> None:
        names["_gpuarr_hold"] = held.append
        exec(code, names)
        synchronize()
        held.clear()

    return run


def _count(options: dict[str, Any], letter: str) -> int | None:
    text = options.get(letter)
    if text is not None and not (str(text).isdecimal() and int(text) > 0):
        raise UsageError(f"-{letter} takes a positive integer, not {text!r}")
    return None if text is None else int(text)


@magics_class
class TimingMagics(Magics):
    @no_var_expand
    @line_cell_magic
    def gpu_timeit(self, line: str = "", cell: str | None = None) -> TimeitResult | None:
        """Time a statement or a cell as %timeit does, but with its work on the device.

            %gpu_timeit [-n loops] [-r runs] [-q] [-o] statement
            %%gpu_timeit [-n loops] [-r runs] [-q] [-o] [setup]

        One untimed pass compiles the kernels. Each loop then evaluates all that it left pending,
        the values of its expressions too, and waits. -q prints nothing; -o gives the TimeitResult.
        """
        assert self.shell is not None
        options, rest = self.parse_options(
            line, "n:r:qo", posix=False, strict=False, preserve_non_opts=True
        )
        loops, runs = _count(options, "n"), _count(options, "r") or 7
        setup, body = ("", rest) if cell is None else (rest, cell)
        if not body.strip():
            raise UsageError("gpu_timeit needs a statement to time")
        names = dict(self.shell.user_ns)
        _finishing(self.shell.transform_cell(setup), names)()
        run = _finishing(self.shell.transform_cell(body), names)
        start = time.perf_counter()
        with kernels("compiled"):
            run()
        first_pass = time.perf_counter() - start
        timer = timeit.Timer(run)
        loops = loops or timer.autorange()[0]
        totals = timer.repeat(runs, loops)
        result = TimeitResult(
            loops, runs, min(totals) / loops, max(totals) / loops, totals, first_pass, 3
        )
        if "q" not in options:
            print(result)
        return result if "o" in options else None


@magics_class
class CompatibilityMagics(Magics):
    @line_magic
    def as_cupy(self, line: str = "") -> None:
        """Make `import cupy` and `import cupyx` give gpuarr, until the kernel is restarted."""
        if line.strip():
            raise UsageError("%as_cupy takes no arguments")
        namespace().compat.install_cupy()
