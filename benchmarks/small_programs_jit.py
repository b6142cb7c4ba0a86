"""Two of the small programs for jax.jit, each with its loops rewritten as loops on the device."""

import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import small_programs

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)
Results = small_programs.Results


def vortex_flow(vorticity: Any) -> Results:
    """It leaves out the convergence test, which never ends the program early."""
    h, viscosity = 1 / (len(vorticity) - 1), 0.05
    dt = 0.2 * h * h / viscosity

    def around(f: Any) -> Any:
        return f[2:, 1:-1] + f[:-2, 1:-1] + f[1:-1, 2:] + f[1:-1, :-2]

    def step(_: int, fields: Results) -> Results:
        w, psi = fields
        source = h * h * w[1:-1, 1:-1]
        psi = jax.lax.fori_loop(
            0, 10, lambda _, f: f.at[1:-1, 1:-1].set(0.25 * (around(f) + source)), psi
        )
        w = w.at[0].set(-2 * psi[1] / h**2).at[-1].set(-2 * psi[-2] / h**2 - 2 / h)
        w = w.at[:, 0].set(-2 * psi[:, 1] / h**2).at[:, -1].set(-2 * psi[:, -2] / h**2)
        u = (psi[2:, 1:-1] - psi[:-2, 1:-1]) / (2 * h)
        v = (psi[1:-1, :-2] - psi[1:-1, 2:]) / (2 * h)
        carried = u * (w[1:-1, 2:] - w[1:-1, :-2]) + v * (w[2:, 1:-1] - w[:-2, 1:-1])
        spread = around(w) - 4 * w[1:-1, 1:-1]
        return w.at[1:-1, 1:-1].add(dt * (viscosity * spread / h**2 - carried / (2 * h))), psi

    return tuple(jax.lax.fori_loop(0, 20, step, (vorticity, jnp.zeros_like(vorticity))))


def orbits(position: Any, mass: Any) -> Results:
    def step(_: int, state: Results) -> Results:
        position, velocity = state
        gap = position[None] - position[:, None]
        pull = ((gap**2).sum(-1) + 0.01) ** -1.5 * mass
        velocity += 1e-4 * (gap * pull[..., None]).sum(1)
        return position + 1e-3 * velocity, velocity

    return tuple(jax.lax.fori_loop(0, 100, step, (position, jnp.zeros_like(position))))


REWRITTEN: dict[Callable[..., Results], Callable[..., Results]] = {
    small_programs.vortex_flow: vortex_flow,
    small_programs.orbits: orbits,
}


def seconds_of(function: Callable[..., Results], arrays: list[Any]) -> float:
    start = time.perf_counter()
    jax.block_until_ready(function(*arrays))
    return time.perf_counter() - start


def main() -> None:
    print("| Milliseconds | jax.jit | jax.jit, first run |\n|---|--:|--:|")
    for name, (program, inputs) in small_programs.PROGRAMS.items():
        if program not in REWRITTEN:
            continue
        function, arrays = jax.jit(REWRITTEN[program]), list(map(jnp.asarray, inputs()))
        first, *later = (seconds_of(function, arrays) for _ in range(10))
        for got, wanted in zip(function(*arrays), program(np, *inputs()), strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-6, atol=1e-9)
        print(f"| {name} | {min(later) * 1e3:,.2f} | {first * 1e3:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
