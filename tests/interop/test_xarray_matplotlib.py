"""xarray around gpuarr's arrays, and matplotlib's pictures of them, against NumPy's."""

import numpy as np
import pytest
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from oracle import assert_same, counted, sample

import gpuarr as ga

VALUES = sample("f8", (12, 5, 4))
VALUES[3, 2, 1] = VALUES[7, 0, 0] = np.nan


def labelled(xp):
    coordinates = {"season": ("time", np.arange(12) % 3), "lat": [0.0, 1, 3, 4, 8]}
    return xr.DataArray(xp.asarray(VALUES), coordinates, ("time", "lat", "lon"), "heat")


OPERATIONS = {
    "mean": lambda a: a.mean("time"),
    "std": lambda a: a.std("time"),
    "max": lambda a: a.max(),
    "reduce": lambda a: a.reduce(np.sum, "time"),
    "arithmetic": lambda a: np.exp(a - a.mean("time")) + a.data * a,
    "groupby": lambda a: a.groupby("season").mean(),
    "anomaly": lambda a: a.groupby("season") - a.groupby("season").mean(),
    "rolling": lambda a: a.rolling(time=3, min_periods=2, center=True).mean(),
    "select": lambda a: a.sel(lat=[3.0, 0.0]).isel(time=slice(2, 9, 2)),
    "differentiate": lambda a: a.differentiate("lat"),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_xarray_keeps_the_data_on_the_device(name):
    want, array = OPERATIONS[name](labelled(np)), labelled(ga)
    with ga.transfers("strict"):
        got = OPERATIONS[name](array)
    assert got.dims == want.dims
    assert_same(got.data, want.data, ulps=16, scale=1)


def test_a_coordinate_as_an_operand_is_a_host_array():
    array, host = labelled(ga), labelled(np)
    with pytest.raises(ga.TransferError, match=r'library \(xarray, in .*transfers\("auto"\)'):
        array * array.lat
    with ga.transfers("auto"):
        assert_same((array * array.lat).data, (host * host.lat).data)


@pytest.mark.parametrize("mode", ["explicit", "auto"])
def test_a_wrapper_as_an_operand_is_not_downloaded(mode):
    array = labelled(ga)
    with counted() as counts, ga.transfers(mode), pytest.raises(TypeError, match="DataArray"):
        ga.exp(array)
    assert counts["downloads"] == 0


def test_the_summary_of_a_dataset_downloads_nothing():
    dataset = labelled(ga).to_dataset()
    with counted() as counts:
        assert f"gpuarr.ndarray<{ga.Device()}>" in repr(dataset)
    assert counts["downloads"] == 0


def pixels(draw, xp):
    figure = Figure((3, 3), dpi=30)
    draw(figure.subplots(), *(xp.asarray(part) for part in (*VALUES[:2].reshape(2, -1), VALUES[1])))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())


def assert_draws_alike(draw):
    want = pixels(draw, np)
    assert (want != pixels(lambda *nothing: None, np)).any()
    np.testing.assert_array_equal(pixels(draw, ga), want)


PICTURES = {
    "plot": lambda ax, x, y, image: ax.plot(x, y),
    "columns": lambda ax, x, y, image: ax.plot(image),
    "reductions": lambda ax, x, y, image: ax.plot([x.max(), y.max(), image.min()]),
    "imshow": lambda ax, x, y, image: ax.imshow(image, vmax=x.max()),
    "hist": lambda ax, x, y, image: ax.hist(x),
    "contourf": lambda ax, x, y, image: ax.contourf(image),
    "xarray line": lambda ax, x, y, image: xr.DataArray(x).plot(ax=ax),
    "xarray mesh": lambda ax, x, y, image: xr.DataArray(image).plot(ax=ax),
}


@pytest.mark.parametrize("name", PICTURES)
def test_pictures(name):
    assert_draws_alike(PICTURES[name])


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax, x, y, image: ax.scatter(x, y, c=y),
        lambda ax, x, y, image: ax.fill_between(x, y),
        lambda ax, x, y, image: ax.pcolormesh(np.sort(x[:4]), np.sort(y[:5]), image),
    ],
    ids=["scatter", "fill_between", "pcolormesh"],
)
def test_some_pictures_look_at_an_element(draw):
    with pytest.raises(ga.ScalarIndexingError, match=r"library \(matplotlib, in "):
        pixels(draw, ga)
    with ga.allow_scalar():
        assert_draws_alike(draw)
