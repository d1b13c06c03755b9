"""A copy is read with the format's own library, and compared with the input."""

import gzip
import json
import zipfile
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr
from PIL import Image

import datacheck
from datacheck import UsageError
from datacheck.sources.formats import tfrecord
from datacheck.sources.formats.csv import text
from tests import tfrecords
from tests.reading import read_files


def frame(size=120):
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "id": np.arange(size),
            "a": random.normal(size=size).astype("float32").round(3).astype(float),
            "note": random.normal(size=size).astype("float32").astype(float),
            "label": np.arange(size) * 2 // size,
        }
    )
    data.loc[3::10, "a"] = data.loc[4::10, "note"] = np.nan
    return data


def arrays_of(data):
    return {name: data[name].to_numpy() for name in data}


def write_hdf5(data, path):
    with h5py.File(path, "w") as file:
        for name, array in arrays_of(data).items():
            file.create_dataset(name, data=array, compression="gzip")


def read_hdf5(path):
    with h5py.File(path) as file:
        return pd.DataFrame({name: file[name][:] for name in file})


def write_netcdf(format):
    def write(data, path):
        variables = {name: ("sample", array) for name, array in arrays_of(data).items()}
        xr.Dataset(variables).to_netcdf(path, format=format, engine="netcdf4")

    return write


def read_tfrecord(path):
    found = read_files(tfrecord, path)
    return pd.DataFrame({name: found[name].values.ravel() for name in found.names})


FORMATS = {
    "d.csv": (lambda d, p: d.to_csv(p, index=False), pd.read_csv),
    "d.csv.gz": (lambda d, p: d.to_csv(p, index=False), pd.read_csv),
    "d.jsonl": (
        lambda d, p: d.to_json(p, orient="records", lines=True),
        lambda p: pd.read_json(p, lines=True),
    ),
    "d.parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "d.feather": (pd.DataFrame.to_feather, pd.read_feather),
    "d.npz": (lambda d, p: np.savez_compressed(p, **d), lambda p: pd.DataFrame(dict(np.load(p)))),
    "d.npy": (lambda d, p: np.save(p, d.to_records(False)), lambda p: pd.DataFrame(np.load(p))),
    "d.h5": (write_hdf5, read_hdf5),
    "d.nc": (write_netcdf("NETCDF4"), lambda p: xr.load_dataset(p).to_dataframe()),
    "d3.nc": (write_netcdf("NETCDF3_64BIT"), lambda p: xr.load_dataset(p).to_dataframe()),
    "d.tfrecord": (lambda d, p: tfrecords.write(p, d.to_dict("records"), True), read_tfrecord),
}


def assert_same_rows(found, expected):
    found = found[list(expected)].sort_values("id").to_numpy(float)
    np.testing.assert_allclose(found, expected.to_numpy(float), atol=1e-7)


@pytest.mark.parametrize("name", FORMATS)
def test_a_split_has_every_row_once_as_it_was(name, small_buckets):
    write, read = FORMATS[name]
    write(frame(), name)

    datacheck.split(name, out="out", val=0.2, test=10)

    parts = [read(f"out/{split}/{name}") for split in ("train", "val", "test")]
    assert [len(part) for part in parts] == [86, 24, 10]
    assert [part.id.is_monotonic_increasing for part in parts] == [False, True, True]
    assert_same_rows(pd.concat(parts), frame())


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("repair", [{"fill": 7, "shuffle": True}, {"drop_bad": True}], ids=str)
def test_cleaning_leaves_an_unaudited_column_and_sound_cells(name, repair, small_buckets):
    write, read = FORMATS[name]
    write(frame(), name)

    written = datacheck.clean(name, out="out", drop="note", **repair)

    expected = frame().fillna({"a": 7}) if "fill" in repair else frame().dropna(subset="a")
    assert_same_rows(read(f"out/{name}"), expected)
    assert written.report.splits["data"].samples == len(expected)
    assert not {"missing-values", "non-finite"} & {f.check for f in written.report.findings}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_csv_differs_only_in_the_mended_fields(encoding, monkeypatch, small_buckets):
    monkeypatch.setattr(text, "STEP_BYTES", 64)
    monkeypatch.setattr("datacheck.sources.arrow.COLUMN_BYTES", 4)
    notes = {0: '"café;\r\n""two"" lines"', 1: '"007"'}
    rows = [
        f"{n:04};{notes.get(n % 150, 'thé')};{'' if n % 9 == 4 else f'{n},50'};1e3"
        for n in range(400)
    ]
    content = "\r\n".join(["id;note;size;big", *rows, ""])
    Path("d.csv").write_bytes(content.replace("0250;", "\r\n0250;").encode(encoding))

    datacheck.clean("d.csv", out="out", fill={"size": 0.25})

    assert Path("out/d.csv").read_bytes() == content.replace(";;", ";0,25;").encode(encoding)


def test_json_keeps_its_other_lines_and_keys():
    lines = [f'{{"at":  {{"x": {n}.50}}, "tag": "é"}}' for n in range(20)]
    lines[3] = '{"at": {"x": null}, "tag": "é", "more": [1]}'
    Path("d.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))

    datacheck.clean("d.jsonl.gz", out="out", fill={"at.x": 2})

    found = gzip.decompress(Path("out/d.jsonl.gz").read_bytes()).decode().splitlines()
    assert json.loads(found.pop(3)) == {"at": {"x": 2}, "tag": "é", "more": [1]}
    assert found == lines[:3] + lines[4:]


def test_parquet_keeps_its_schema_and_compression():
    data = frame().assign(
        kind=pd.Categorical(["x", "y", None] * 40), when=pd.Timestamp(0, tz="CET")
    )
    data.to_parquet("d.parquet", compression="zstd")

    datacheck.clean("d.parquet", out="out", fill={"kind": "none"}, shuffle=True)

    assert pq.read_schema("out/d.parquet").equals(pq.read_schema("d.parquet"), True)
    assert pq.read_metadata("out/d.parquet").row_group(0).column(0).compression == "ZSTD"
    found = pd.read_parquet("out/d.parquet").sort_values("id")
    assert found.kind.tolist() == ["x", "y", "none"] * 40


def test_arrow_files_with_views_and_dictionaries_exchange_rows(small_buckets):
    data = pl.from_pandas(frame()).with_columns(
        word=pl.format("a rather long word {}", "id"), kind=pl.format("k{}", pl.col("id") // 20)
    )
    data = data.with_columns(words=pl.concat_list("word", "kind"))
    Path("in").mkdir()
    for at in range(2):
        own = data[at * 60 : at * 60 + 60].with_columns(pl.col("kind").cast(pl.Categorical))
        own.write_ipc(f"in/part-{at}.arrow")

    datacheck.clean("in", out="out", shuffle=True, fill=0)

    found = pl.read_ipc("out/*.arrow").with_columns(pl.col("kind").cast(pl.String))
    assert found["id"][:60].max() > 60
    assert found.sort("id").equals(data.fill_null(0))
    assert pa.ipc.open_file("out/part-0.arrow").schema == pa.ipc.open_file("in/part-0.arrow").schema


def test_a_workbook_becomes_csv_and_says_so():
    frame().to_excel("d.xlsx", index=False)

    written = datacheck.clean("*.xlsx", out="out", fill=1)

    assert "wrote the audited sheet of d.xlsx as CSV" in written.changes
    assert [split.samples for split in written.report.splits.values()] == [120]
    assert_same_rows(pd.read_csv("out/d.csv"), frame().fillna(1))


@pytest.mark.parametrize("layout", [np.asfortranarray, lambda x: x.astype(">f8")])
def test_paired_npy_files_stay_in_step_and_keep_their_layout(layout, rng, small_buckets):
    x = layout(rng.random((90, 4, 5)))
    Path("in").mkdir()
    np.save("in/x.npy", x)
    np.save("in/y.npy", np.arange(90))

    datacheck.split("in", out="out")

    found = np.load("out/train/x.npy")
    assert (found == x[np.load("out/train/y.npy")]).all()
    assert (found.dtype, found.flags.fortran) == (x.dtype, x.flags.fortran)


def test_an_archive_that_names_its_splits_gains_one(rng):
    x, y = rng.random((130, 6)), np.arange(130) % 2
    names = np.array(["cat", "dog"])
    np.savez("d.npz", x_train=x[:100], y_train=y[:100], x_test=x[100:], y_test=y[100:], names=names)

    datacheck.split("d.npz", out="out", val=20)

    assert sorted(np.load("out/val/d.npz")) == ["names", "x_val", "y_val"]
    assert (np.load("out/test/d.npz")["x_test"] == x[100:]).all()
    sizes = {name: split.samples for name, split in datacheck.audit("out").splits.items()}
    assert sizes == {"train": 80, "val": 20, "test": 30}


def test_a_saved_masked_array_is_filled_and_unmasked(rng):
    x = np.ma.masked_less(rng.random((50, 4)), 0.1)
    np.savez("d.npz", data=x.data, mask=x.mask, fill_value=x.fill_value)

    assert datacheck.clean("d.npz", out="out", fill=0.5).report.passed

    assert (np.load("out/d.npz")["data"] == x.filled(0.5)).all()
    assert zipfile.ZipFile("out/d.npz").namelist() == zipfile.ZipFile("d.npz").namelist()


def test_hdf5_keeps_groups_links_scales_and_attributes(rng):
    with h5py.File("d.h5", "w", userblock_size=512) as file:
        file.attrs["title"] = "simulated"
        for split, size in {"train": 60, "test": 20}.items():
            group = file.create_group(split)
            group.attrs["made"] = np.bytes_(split)
            x = group.create_dataset("x", data=rng.random((size, 7)), compression="lzf")
            x.attrs["units"] = "K"
            group["y"] = np.arange(size) % 2
            group["name"] = [f"{split}{n}" for n in range(size)]
        file["band"] = np.arange(7.0)
        file["band"].make_scale("band")
        file["train/x"].dims[1].attach_scale(file["band"])
        file["alias"] = h5py.SoftLink("/band")

    datacheck.split("d.h5", out="out", val=10)

    with h5py.File("out/val/d.h5") as new, h5py.File("d.h5") as old:
        assert (sorted(new), new.userblock_size) == (["alias", "band", "val"], 512)
        rows = [int(name[5:]) for name in new["val/name"]]
        assert (new["val/x"][:] == old["train/x"][rows]).all()
        assert (new["val/x"].compression, new["val/x"].attrs["units"]) == ("lzf", "K")
        assert (new.attrs["title"], new["val"].attrs["made"]) == ("simulated", b"train")
        assert new["val/x"].dims[1]["band"] == new["alias"]


def packed_netcdf(rng, code):
    with netCDF4.Dataset("d.nc", "w") as file:
        file.title = "simulated"
        for dim, length in {"lat": 4, "time": None, "lon": 5}.items():
            file.createDimension(dim, length)
        file.createVariable("lat", "f4", "lat")[:] = np.arange(4)
        file.createVariable("time", "i4", "time")[:] = np.arange(30)
        file["time"].units = "hours since 2020-01-01"
        file.createGroup("about").createVariable("maker", str)[...] = np.array("nobody", object)
        rain = file.createVariable("rain", "i2", ("lat", "time", "lon"), "zlib", fill_value=code)
        rain.scale_factor = 0.5
        rain[:] = values = np.ma.masked_less(rng.integers(1, 200, (4, 30, 5)) / 2, 2)
    return values


@pytest.mark.parametrize("code", [-1, 0], ids=["a code apart", "the fill is the code"])
def test_netcdf_is_filled_as_it_is_packed(code, rng, small_buckets):
    values = packed_netcdf(rng, code)

    assert datacheck.clean("d.nc", out="out", fill=0, shuffle=True).report.passed

    with netCDF4.Dataset("out/d.nc") as file:
        rain, hours = file["rain"], file["time"][:]
        assert (rain[:].filled(-5) == values.filled(0)[:, hours]).all()
        assert (rain.dtype, rain.filters()["zlib"], file.title) == ("i2", True, "simulated")
        assert file.dimensions["time"].isunlimited()
        assert file["about/maker"][...] == "nobody"


def test_files_of_one_variable_each_keep_their_times(rng):
    times = pd.date_range("2020-01-01", periods=20)
    wind = xr.Dataset({k: (("time", "lat"), rng.random((20, 4))) for k in "uv"}, {"time": times})
    Path("in").mkdir()
    for name in "uv":
        wind[name].to_netcdf(f"in/{name}.nc")

    datacheck.split("in", out="out")

    for name in "uv":
        found = xr.load_dataarray(f"out/train/{name}.nc")
        assert found.sortby("time").identical(wind[name][:16])


def test_groups_that_share_their_times_are_not_shuffled_apart(rng):
    with netCDF4.Dataset("d.nc", "w") as file:
        file.createDimension("time", 20)
        file.createVariable("time", "i4", "time")[:] = np.arange(20)
        for run in range(3):
            file.createGroup(f"run{run}").createVariable("x", "f4", "time")[:] = rng.random(20)
    with pytest.raises(UsageError, match=r"time in d\.nc shares its dimension"):
        datacheck.clean("d.nc", out="out", shuffle=True)


def test_a_fill_that_the_file_cannot_hold_is_refused(rng):
    packed_netcdf(rng, -1)
    with pytest.raises(UsageError, match="outside the range that it can store"):
        datacheck.clean("d.nc", out="out", fill=1e6)
    assert not Path("out").exists()


def test_images_keep_their_class_name_and_bytes(rng):
    for number in range(20):
        file = Path("pets", ("cat", "dog")[number % 2], f"{number}.jpg")
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 255, (8, 8, 3), np.uint8)).save(file)

    datacheck.split("pets", out="out", val=4, test=0)

    copies = {file.parts[2:]: file.read_bytes() for file in Path("out").rglob("*.jpg")}
    assert copies == {file.parts[1:]: file.read_bytes() for file in Path("pets").rglob("*.jpg")}
    assert [len(list(Path("out/val", name).iterdir())) for name in ("cat", "dog")] == [2, 2]
