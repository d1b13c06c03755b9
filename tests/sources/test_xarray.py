import numpy as np
import pytest
import xarray as xr

from datacheck.options import Options
from datacheck.sources.formats.grids import stream
from datacheck.sources.objects import xarray as reader
from tests.reading import Gathered

VALUES = np.arange(24.0).reshape(2, 3, 4)


def read(data, **options):
    assert reader.accepts(data)
    return Gathered(reader.read(data, Options(**options)))


def test_an_unnamed_array_is_x_along_its_first_dimension():
    array = xr.DataArray(VALUES, dims=("scene", "y", "x"), coords={"x": range(4), "y": range(3)})
    gathered = read(array)
    assert gathered.names == ["x"]
    np.testing.assert_array_equal(gathered["x"].values, VALUES)
    assert not reader.accepts(VALUES)


def test_samples_run_along_time_wherever_it_is():
    times = np.datetime64("2020-01-01") + np.arange(4)
    gathered = read(xr.DataArray(VALUES, dims=("y", "x", "day"), coords={"day": times}, name="t2m"))
    assert gathered["t2m"].values.shape == (4, 2, 3)
    assert (gathered.blocks[0].times == times).all()


def test_a_model_calendar_gives_the_time_since_its_1970():
    times = xr.date_range("2000-02-28", periods=2, calendar="360_day", use_cftime=True)
    gathered = read(xr.DataArray(VALUES, dims=("time", "y", "x"), coords={"time": times}))
    assert (gathered.blocks[0].times / np.timedelta64(1, "D")).tolist() == [10857, 10858]


def test_a_dataset_in_memory_has_samples_and_a_grid_from_a_file_is_one(tmp_path):
    labels = ("a", np.array(["cat", "dog"], object))
    dataset = xr.Dataset({"test_score": (("a", "b", "c"), VALUES)}, coords={"label": labels})
    gathered = read(dataset)
    assert (gathered.size, gathered.names) == (2, ["test_score", "label"])
    assert gathered["label"].sample(1).tobytes() == b"dog"
    dataset.drop_vars("label").to_netcdf(tmp_path / "a.nc")
    with xr.open_dataset(tmp_path / "a.nc") as opened:
        assert read(opened).size == 1


def test_lazy_data_is_sliced_not_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 100)
    xr.Dataset({"a": (("time", "y", "x"), VALUES)}).to_netcdf(tmp_path / "a.nc")
    with xr.open_dataset(tmp_path / "a.nc") as opened:
        assert [block.size for block in read(opened).blocks] == [1, 1]
        assert not opened["a"].variable._in_memory


def test_dask_chunks_are_each_computed_once():
    pytest.importorskip("dask")
    computed = []

    def record(chunk):
        computed.append(chunk.shape)
        return chunk

    lazy = xr.DataArray(VALUES).chunk({"dim_0": 1})
    lazy.data = lazy.data.map_blocks(record, meta=VALUES[:0])
    np.testing.assert_array_equal(read(lazy)["x"].values, VALUES)
    assert computed == [(1, 3, 4)] * 2


@pytest.mark.parametrize("packed", [True, False])
def test_an_ignored_valid_range_masks_only_the_files_own_values(tmp_path, packed):
    stored = np.array([[1, 2], [-1, 500]], "i2" if packed else "f4")
    attrs = {"_FillValue": -1, "valid_range": np.array([0, 100], stored.dtype)}
    attrs |= {"scale_factor": 0.1, "add_offset": 300.0} if packed else {}
    xr.Dataset({"a": (("time", "x"), stored, attrs)}).to_netcdf(tmp_path / "a.nc")
    with xr.open_dataset(tmp_path / "a.nc", mask_and_scale=False) as raw:
        assert read(raw)["a"].mask.tolist() == [[False, False], [True, True]]
    with xr.open_dataset(tmp_path / "a.nc") as opened:
        column = read(opened)["a"]
        assert column.mask.tolist() == [[False, False], [False, True]]
        assert np.isnan(column.values[1, 0])
        assert read(opened - 273.15)["a"].mask is None
        opened["a"].load().values -= 273.15
        assert read(opened)["a"].mask is None


def test_the_full_disk_has_the_cells_that_xarray_misses(real_data):
    [path] = real_data.glob("goes16_full_disk/*s20190811000369*")
    with xr.open_dataset(path) as opened:
        gathered = read(opened)
    assert gathered.names == ["AOD"]
    assert np.isnan(gathered["AOD"].values).sum() == 28_440_404
    assert gathered["AOD"].mask.sum() == 97_524
