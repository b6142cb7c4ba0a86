"""The launch counts that the benchmarks' rows promise, and the passes that whole programs take."""

import numpy as np
import pytest
from oracle import assert_same, counted, sample

import gpuarr as ga
from benchmarks import rows_everyday
from benchmarks.__main__ import as_tuple, device_inputs, error_of
from benchmarks.libraries import LOADERS

ON_GPU = ga.Device().type == "cuda"
ROWS = {row.name: row for row in rows_everyday.ROWS if row.most_launches}
# The cpu device copies slices where a GPU would compute indices.
COPIED_ON_CPU = ("concatenate", "gradient", "Runge-Kutta")


@pytest.mark.parametrize("name", ROWS)
def test_a_row_takes_its_launches_and_never_waits(name):
    row, library = ROWS[name], LOADERS["gpuarr"]()
    hosts = list(row.inputs(8 if ON_GPU else 16))
    inputs = device_inputs(row, library, hosts)
    with ga.kernels("compiled"), counted() as counts:
        result = row.body(library.xp, *inputs)
        ga.evaluate(*as_tuple(result))
    assert error_of(row, result, hosts) <= row.tolerance
    assert counts["downloads"] == 0
    if ON_GPU or not any(word in name for word in COPIED_ON_CPU):
        assert counts["launches"] <= row.most_launches


def kernel_names(profile):
    return [record.name for record in profile.records if record.kind == "kernel"]


def test_a_loop_that_tests_for_convergence_does_not_repeat_its_earlier_steps():
    def solve(xp, mean):
        x = mean
        for _ in range(6):
            step = (x - 0.3 * xp.sin(x) - mean) / (1 - 0.3 * xp.cos(x))
            x = x - step
            float(abs(step).max())
        return x

    host = sample("f8", 20_000)
    with ga.profile() as profile:
        x = solve(ga, ga.to_device(host))
    assert sum(name.count("sin") for name in kernel_names(profile)) <= 2 * 6
    assert_same(x, solve(np, host), ulps=8, scale=1)


def test_sums_that_share_a_costly_broadcast_share_a_launch():
    def pull(xp, x, y):
        across, up = x[:, None] - x, y[:, None] - y
        strength = (across * across + up * up + 1) ** -1.5
        return (across * strength).sum(1), (up * strength).sum(1)

    hosts = [sample("f8", 300, seed) for seed in range(2)]
    inputs = [ga.to_device(host) for host in hosts]
    with ga.kernels("compiled"), counted() as counts:
        forces = pull(ga, *inputs)
        ga.evaluate(*forces)
    assert (counts["launches"], counts["peak_bytes"]) == (1, 2 * hosts[0].nbytes)
    assert_same(forces, pull(np, *hosts), ulps=300, scale=1)


def test_the_rows_of_a_cheap_value_are_read_without_storing_it():
    def slopes(y, k):
        z = y + 0.5 * k
        return z[1] - z[0] + z[0] * z[2] - z[1] + z[0] * z[2]

    hosts = [sample("f8", (3, 5000), seed) for seed in range(2)]
    inputs = [ga.to_device(host) for host in hosts]
    with counted() as counts:
        result = slopes(*inputs)
        ga.evaluate(result)
    assert counts["launches"] == 1
    assert_same(result, slopes(*hosts))


@pytest.mark.skipif(not ON_GPU, reason="the cpu device stores a large padded array")
@pytest.mark.parametrize("mode", ["constant", "edge", "wrap"])
def test_a_stencil_does_not_store_its_padded_input(mode):
    def box_sum(xp, u):
        padded = xp.pad(u, 1, mode)
        return sum(padded[i : i + 600, j : j + 700] for i in range(3) for j in range(3))

    host = sample("f4", (600, 700))
    u = ga.to_device(host)
    with counted() as counts:
        result = box_sum(ga, u)
        ga.evaluate(result)
    assert (counts["launches"], counts["peak_bytes"]) == (1, result.nbytes)
    assert_same(result, box_sum(np, host))


@pytest.mark.skipif(not ON_GPU, reason="the cpu device's products are NumPy's")
@pytest.mark.parametrize(
    "product", [lambda a, v: (1.5 * a) @ v, lambda a, v: v @ (a + v), lambda a, v: (a * a).T @ v]
)
def test_a_pending_matrix_is_not_stored_for_its_product_with_a_vector(product):
    hosts = sample("f8", (600, 600)), sample("f8", 600)
    inputs = [ga.to_device(host) for host in hosts]
    with counted() as counts:
        result = product(*inputs)
    assert (counts["launches"], counts["peak_bytes"]) == (1, result.nbytes)
    assert_same(result, product(*hosts), ulps=600, scale=100)
    with ga.fusion(False):
        assert_same(result, product(*inputs).to_host())


def test_a_large_variance_of_short_rows_needs_no_temporaries_on_a_first_run():
    x = ga.to_device(np.ones((2**23, 2), "f4"))
    with ga.kernels("interpreted"), counted() as counts:
        ga.evaluate(x.var(1))
    assert (counts["launches"], counts["peak_bytes"]) == (1, x.nbytes // 2)


def test_a_large_polynomial_with_many_coefficients_on_the_device():
    p, x = ga.to_device(np.linspace(-1, 1, 24)), ga.to_device(np.linspace(0, 1, 2**18))
    with counted() as counts:
        values = ga.polyval(p, x)
        ga.evaluate(values)
    assert counts["launches"] == 1
    np.testing.assert_array_equal(values.to_host(), np.polyval(p.to_host(), x.to_host()))
