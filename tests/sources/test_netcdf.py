import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import netCDF4
import numpy as np
import pytest

from datacheck.errors import UsageError
from datacheck.sources.file import File, Match
from datacheck.sources.formats import grids
from datacheck.sources.formats.grids import stream
from tests.reading import read_files

CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
HOURS = {"units": "hours since 2020-01-01"}


def write(path, variables, format="NETCDF4", unlimited=None, **storage):
    """`variables` maps a name to its dimensions, its stored values and, if any, its attributes."""
    with netCDF4.Dataset(path, "w", format=format) as file:
        for name, (dims, values, *attrs) in variables.items():
            values, attrs = np.asarray(values), dict(*attrs)
            for dim, length in zip(dims.split(), values.shape, strict=True):
                if dim not in file.dimensions:
                    file.createDimension(dim, None if dim == unlimited else length)
            fill = attrs.pop("_FillValue", None)
            options = storage if values.ndim == 3 else {}
            variable = file.createVariable(
                name, values.dtype, dims.split(), fill_value=fill, **options
            )
            variable.setncatts(attrs)
            variable.set_auto_maskandscale(False)
            variable[tuple(map(slice, values.shape))] = values
    return path


def cube(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_64BIT_DATA"])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "i8", "f4", "f8"])
def test_masks_and_values_are_those_of_the_netcdf4_library(tmp_path, dtype, format):
    kind = np.dtype(dtype).type
    values = np.arange(-6, 12).astype(dtype)
    values[-1] = netCDF4.default_fillvals[dtype]
    if dtype[0] == "f":
        values[-2] = np.nan
    codings = [
        {},
        {"_FillValue": kind(3)},
        {"missing_value": np.array([1, 2], dtype)},
        {"missing_value": 1.5},
        {"missing_value": "none"},
        {"_FillValue": kind(3), "missing_value": kind(4), "valid_min": kind(1)},
        {"valid_range": np.array([2, 7], dtype), "valid_max": kind(4)},
        {"valid_range": np.array([0.5, 7.5])},
        {"valid_max": kind(4), "scale_factor": np.float32(0.5), "add_offset": np.float32(3)},
        {"_FillValue": kind(3), "scale_factor": 0.1},
        {"_FillValue": kind(3), "add_offset": 7.0},
        {"scale_factor": np.float32(1), "add_offset": np.float32(0)},
        {"_Unsigned": "true", "_FillValue": values[5], "valid_range": values[[7, 2]]},
        {"_Unsigned": "true", "scale_factor": np.float32(2)},
        {"_FillValue": values[-2]},
    ]
    variables = {f"v{n}": ("time x", values.reshape(3, 6), c) for n, c in enumerate(codings)}
    path = write(tmp_path / "a.nc", variables, format)
    read = read_files(grids, path)
    with netCDF4.Dataset(path) as file:
        for name in variables:
            expected, column = file[name][:], read[name]
            mask = np.zeros((3, 6), bool) if column.mask is None else column.mask
            np.testing.assert_array_equal(mask, np.ma.getmaskarray(expected), name)
            np.testing.assert_array_equal(column.values, expected.data, name, strict=True)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("dtype", "stored", "attrs", "expected"),
    [
        ("f4", [1, -99.9], {"missing_value": -99.9}, [1, None]),
        ("f4", [0.1, 2], {"valid_range": [0.0, 0.1]}, [np.float32(0.1), None]),
        ("i1", [-56, -1], {"_Unsigned": "TRUE"}, [200, 255]),
        ("i1", [-56, -1], {"_Unsigned": "true", "valid_range": np.int16([0, 250])}, [200, None]),
        ("i2", [1, 30000], {"scale_factor": np.int16(10)}, [10, 300000]),
        ("f4", [0.5, 1.5], {"scale_factor": np.int32(1), "add_offset": np.int32(0)}, [0.5, 1.5]),
    ],
)
def test_attributes_of_another_type_keep_their_meaning(tmp_path, dtype, stored, attrs, expected):
    path = write(tmp_path / "a.nc", {"a": ("time x", np.array([stored] * 2, dtype), attrs)})
    column = read_files(grids, path)["a"]
    mask = False if column.mask is None else column.mask
    assert np.ma.array(column.values, mask=mask).tolist() == [expected] * 2


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF4_CLASSIC", *CLASSIC])
def test_records_that_were_never_written_are_masked(tmp_path, format):
    short = np.ones((2, 3), np.int16)
    variables = {"a": ("time x", cube(5, 3)), "b": ("time x", short)}
    read = read_files(grids, write(tmp_path / "a.nc", variables, format, unlimited="time"))
    np.testing.assert_array_equal(read["a"].values, cube(5, 3))
    assert read["b"].mask.sum(axis=1).tolist() == [0, 0, 3, 3, 3]


def test_a_lone_record_variable_is_not_padded(tmp_path):
    values = np.arange(15, dtype=np.int8).reshape(5, 3)
    path = write(tmp_path / "a.nc", {"a": ("time x", values)}, CLASSIC[0], unlimited="time")
    np.testing.assert_array_equal(read_files(grids, path)["a"].values, values)


@pytest.fixture
def weather(tmp_path):
    variables = {
        "time": ("time", np.arange(4.0), HOURS | {"bounds": "spans"}),
        "spans": ("time two", np.zeros((4, 2))),
        "lat": ("y x", cube(5, 6)),
        "crs": ("", 0),
        "rain": ("time y x", cube(4, 5, 6), {"ancillary_variables": "trust"}),
        "std_dev": ("y x time", cube(5, 6, 4)),
        "enso": ("time", cube(4)),
        "cover": ("time y x", np.ones((4, 5, 6), "i1"), {"flag_meanings": "land sea"}),
        "trust": ("time y x", cube(4, 5, 6)),
        "rain_qc": ("time y x", np.ones((4, 5, 6), "i1"), {"flag_values": [0, 1]}),
        "height": ("y x", cube(5, 6)),
    }
    return write(tmp_path / "weather.nc", variables)


def test_all_data_along_time_is_read_and_the_rest_is_named(weather):
    read = read_files(grids, weather)
    assert (sorted(read.names), read.source.split) == (["cover", "enso", "rain", "std_dev"], None)
    np.testing.assert_array_equal(read["std_dev"].values, np.moveaxis(cube(5, 6, 4), 2, 0))
    assert read.blocks[0].times[3] == np.datetime64("2020-01-01T03")
    assert read.source.passed_over == {
        "time, lat": "coordinates",
        "spans": "bounds",
        "crs": "scalars",
        "trust, rain_qc": "quality flags",
        "height": "not along time",
    }


def test_options_ask_for_what_would_be_passed_over(weather):
    read = read_files(grids, weather, features=("rain", "height"), label="rain_qc")
    assert read["height"].values.shape == read["rain_qc"].values.shape == (4, 5, 6)
    assert read_files(grids, weather, features=("height",))["height"].values.shape == (1, 5, 6)


def test_sample_dim(weather):
    assert read_files(grids, weather, sample_dim="x")["rain"].values.shape == (6, 4, 5)
    assert read_files(grids, weather, sample_dim="file")["rain"].values.shape == (1, 4, 5, 6)
    with pytest.raises(UsageError, match=r"\(time, y, x\).*'step'"):
        read_files(grids, weather, sample_dim="step")


@pytest.mark.parametrize("format", ["NETCDF4", CLASSIC[0]])
@pytest.mark.parametrize("dim", ["sample", "batch", "examples", "obs", "index", "n_samples"])
def test_a_sample_dimension_comes_before_time(tmp_path, dim, format):
    letters = np.array([list("ab\0"), list("cde")] * 4, "S1")
    variables = {
        "x": (f"{dim} time band", cube(8, 3, 2)),
        "y": (dim, np.arange(8, dtype="i4")),
        "site": (f"{dim} letters", letters),
    }
    read = read_files(grids, write(tmp_path / "a.nc", variables, format))
    assert (read.size, read["x"].shape, read["y"].shape) == (8, (3, 2), ())
    assert read["site"].sample(0).tobytes() == b"ab"


@pytest.mark.parametrize(
    ("attrs", "second"),
    [
        ({"units": "days since 2000-02-28 06:00 +02:00"}, "2000-02-29T04"),
        ({"units": "nanoseconds since 2000-01-01"}, "2000-01-01"),
        ({"units": "seconds since 1992-10-8 15:15:42.5 -6:00"}, "1992-10-08T21:15:43.5"),
        ({"units": "hours since 2000-01-01 12:00:00 5:30"}, "2000-01-01T07:30"),
        ({"units": "hours since 2000-01-01 12:00:00 0530"}, "2000-01-01T07:30"),
        ({"units": "hours since 2000-01-01 12:00"}, "2000-01-01T13"),
        ({"units": "Weeks  Since 2000-01-01"}, "2000-01-08"),
        ({"units": "days after 2000-01-01"}, "2000-01-02"),
        ({"units": "days since 2000-01-01", "calendar": "utc"}, "2000-01-02"),
        ({"units": "days since 2000-01-01", "calendar": "TAI"}, "2000-01-02"),
        ({"units": "days since 2000-01-01", "calendar": "julian"}, "2000-01-15"),
        ({"units": "days since 1973-02-28", "calendar": "noleap"}, 3 * 365 + 59),
        ({"units": "days since 0001-02-29", "calendar": "360_day"}, -1969 * 360 + 59),
        ({"units": "months since 1971-01-01"}, 390),
        ({"units": "years since 2000-01-01"}, None),
        ({"units": "days since 0000-01-01"}, None),
        ({"units": "days since 0001-01-01"}, None),
        ({"units": "days since launch"}, None),
    ],
)
def test_times_are_dates_or_a_model_s_days_from_1970(tmp_path, attrs, second):
    variables = {"step": ("step", [0.0, 1.0], attrs), "a": ("step x", cube(2, 3))}
    read = read_files(grids, write(tmp_path / "a.nc", variables))
    times = read.blocks[0].times
    assert (read.size, read.damage) == (2, [])
    expected = np.timedelta64(second, "D") if isinstance(second, int) else np.datetime64(second)
    assert times is None if second is None else times[1] == expected


@pytest.mark.parametrize("unlimited", ["time", None])
@pytest.mark.parametrize("format", CLASSIC)
def test_a_truncated_classic_file_gives_its_whole_samples(tmp_path, format, unlimited):
    path = write(tmp_path / "a.nc", {"a": ("time y x", cube(10, 5, 5))}, format, unlimited)
    path.write_bytes(path.read_bytes()[:-250])
    read = read_files(grids, path)
    np.testing.assert_array_equal(read["a"].values, cube(10, 5, 5)[:7])
    [damage] = read.damage
    assert (damage.file, damage.records) == (str(path), 3)
    assert damage.at == f"byte {path.stat().st_size:,}"


def test_a_variable_lost_to_truncation_leaves_the_others(tmp_path):
    variables = {"a": ("time x", cube(4, 5)), "b": ("time x", cube(4, 5))}
    path = write(tmp_path / "a.nc", variables, CLASSIC[0])
    path.write_bytes(path.read_bytes()[:-80])
    read = read_files(grids, path)
    assert (read.names, read.size, len(read.damage)) == (["a"], 4, 1)


@pytest.mark.parametrize("format", ["NETCDF4", CLASSIC[0]])
def test_a_file_cut_anywhere_is_damage_and_its_neighbour_is_read(tmp_path, format):
    good = write(tmp_path / "b.nc", {"a": ("time x", cube(2, 3), HOURS)}, format)
    whole, cut = good.read_bytes(), tmp_path / "a.nc"
    for length in range(0, len(whole), len(whole) // 40):
        cut.write_bytes(whole[:length])
        assert grids.match(File.at(cut)) >= Match.NAME
        read = read_files(grids, cut, good)
        assert [damage.file for damage in read.damage] == [str(cut)]
        assert read.size >= 2


def test_no_corrupt_classic_header_raises(tmp_path):
    variables = {"time": ("time", [0.0, 1.0], HOURS), "a": ("time x", cube(2, 3))}
    path = write(tmp_path / "a.nc", variables, CLASSIC[0], "time")
    whole = path.read_bytes()
    for position in range(4, len(whole)):
        for byte in (b"\0", b"\x7f", b"\xff"):
            path.write_bytes(whole[:position] + byte + whole[position + 1 :])
            read = read_files(grids, path)
            assert read.size or read.damage, position


@pytest.mark.parametrize("compression", ["zlib", "zstd", "bzip2"])
def test_shards_follow_chunks_and_run_in_threads(tmp_path, monkeypatch, compression):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 100_000)
    monkeypatch.setattr(stream, "SHARD_BYTES", 200_000)
    values = cube(20, 100, 100)
    storage = {"compression": compression, "chunksizes": (3, 64, 64)}
    read = read_files(grids, write(tmp_path / "a.nc", {"a": ("time y x", values)}, **storage))
    shards = pickle.loads(pickle.dumps(read.source.shards))
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda shard: list(shard()), shards))
    assert [sum(block.size for block in part) for part in parts] == [3] * 6 + [2]
    joined = np.concatenate([block.columns["a"].values for part in parts for block in part])
    np.testing.assert_array_equal(joined, values)


def test_filters_that_tensorflow_switched_off_are_named(tmp_path):
    path = write(tmp_path / "a.nc", {"a": ("time y x", cube(4, 30, 30))}, compression="zstd")
    command = [sys.executable, "-m", "datacheck", "audit", path, "--format", "json"]

    run = subprocess.run(
        command, capture_output=True, env=os.environ | {"HDF5_PLUGIN_PATH": os.devnull}
    )

    assert run.returncode == 1
    assert b"Import netCDF4 before TensorFlow" in run.stdout


def test_files_of_one_variable_each_are_features_of_the_same_samples(tmp_path):
    time = {"time": ("time", np.arange(4.0), HOURS)}
    paths = [write(tmp_path / f"{n}.nc", time | {n: ("time x", cube(4, 3))}) for n in "uv"]
    read = read_files(grids, *paths)
    assert (read.size, list(read.blocks[0].columns)) == (4, ["u", "v"])
