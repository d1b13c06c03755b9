import json
import pickle
import shutil

import numpy as np
import pytest
import xarray as xr

import datacheck
from datacheck.sources.formats import zarr_stores
from tests.reading import read_files

zarr = pytest.importorskip("zarr")
pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")
versions = pytest.mark.parametrize("version", [2, 3])


def facts(report):
    return [(f.check, f.split, f.feature, f.count, f.samples.tolist()) for f in report.findings]


def plain(path, version=3, **arrays):
    group = zarr.open_group(path, mode="w", zarr_format=version)
    for name, array in arrays.items():
        group.create_array(name, data=array, chunks=(10, *array.shape[1:]))
    return path


@versions
def test_xarrays_store_gives_the_findings_of_its_netcdf_twin(tmp_path, rng, version):
    rain = rng.gamma(2, size=(3, 12, 9, 9))
    rain[0, 4, 2, 2] = rain[1, 7, 1, :3] = rain[2, 9, 0, 0] = np.nan
    times = np.datetime64("2020-01-01", "ns") + np.r_[:8, 10:14] * np.timedelta64(1, "h")
    names = ("packed", "filled", "plain")
    data = xr.Dataset(
        {name: (("time", "y", "x"), values) for name, values in zip(names, rain, strict=True)},
        {"time": times, "y": np.arange(9.0), "x": np.arange(9.0)},
    )
    encoding = {
        "packed": {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -1},
        "filled": {"dtype": "float32", "_FillValue": -9999.9},
    }
    data.to_netcdf(tmp_path / "a.nc", encoding=encoding)
    data.to_zarr(tmp_path / "a.zarr", encoding=encoding, zarr_format=version)
    found = facts(datacheck.audit(tmp_path / "a.zarr"))
    assert sorted(found) == sorted(facts(datacheck.audit(tmp_path / "a.nc")))
    assert ("masked-values", "data", "packed", 1, [4]) in found
    assert ("masked-values", "data", "filled", 3, [7]) in found
    assert "time-gaps" in [check for check, *_ in found]


@versions
def test_a_plain_stores_zeros_are_not_masked(tmp_path, rng, version):
    x, y = rng.integers(0, 3, (25, 4)).astype(">i4"), np.array(["cat", "dog"] * 12 + ["é"], "T")
    read = read_files(zarr_stores, plain(tmp_path / "store", version, x=x, y=y))
    assert (read["x"].values.tolist(), read["x"].mask) == (x.tolist(), None)
    assert read["y"].sample(24).tobytes() == "é".encode()
    assert all(len(pickle.dumps(shard)) < 5000 for shard in read.source.shards)


@pytest.mark.parametrize("layout", ["stores", "groups", "arrays"])
def test_splits_are_named_by_stores_or_groups(tmp_path, rng, layout):
    x = rng.normal(size=(40, 6))
    for split, rows in {"train": x[:30], "test": x[28:]}.items():
        if layout == "arrays":
            zarr.save_array(tmp_path / f"{split}.zarr", rows)
        else:
            plain(tmp_path / (f"{split}.zarr" if layout == "stores" else split), x=rows)
    if layout == "groups":
        zarr.open_group(tmp_path, mode="a")
    [leak] = datacheck.audit(tmp_path, select=["split-duplicates"]).findings
    assert (leak.split, leak.samples.tolist()) == ("test", [0, 1])


def test_a_corrupt_chunk_costs_only_its_samples(tmp_path, rng):
    store = plain(tmp_path / "a.zarr", x=rng.normal(size=(40, 6)))
    (store / "x/c/1/0").write_bytes(b"not a chunk")
    read = read_files(zarr_stores, store)
    assert (read.size, [(each.at, each.records) for each in read.damage]) == (
        30,
        [("sample 10", 10)],
    )


@pytest.mark.parametrize("content", [None, "{"])
def test_lost_metadata_is_an_error_and_the_rest_is_read(tmp_path, rng, content):
    store = plain(tmp_path / "a.zarr", x=rng.normal(size=(20, 6)), z=rng.normal(size=20))
    (store / "z/zarr.json").write_text(content) if content else (store / "z/zarr.json").unlink()
    read = read_files(zarr_stores, store)
    assert (read.size, read.names, len(read.damage)) == (20, ["x"], 1)


def test_an_unfinished_array_is_mentioned(tmp_path, rng):
    store = plain(tmp_path / "a.zarr", x=rng.normal(size=(40, 6)))
    assert not read_files(zarr_stores, store).source.passed_over
    shutil.rmtree(store / "x/c/3")
    assert list(read_files(zarr_stores, store).source.passed_over) == ["the unwritten end of x"]


@pytest.mark.parametrize(
    "codecs", [{"filters": [{"id": "pickle"}]}, {"compressor": {"id": "pickle"}}]
)
def test_a_pickle_is_never_loaded(tmp_path, rng, codecs):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    store = plain(tmp_path / "a.zarr", 2, x=rng.normal(size=(10, 6)), z=np.arange(10))
    metadata = json.loads((store / "z/.zarray").read_text()) | {"compressor": None} | codecs
    (store / "z/.zarray").write_text(json.dumps(metadata))
    (store / "z/0").write_bytes(pickle.dumps(Trap()))
    read = read_files(zarr_stores, store)
    assert (read.names, read.damage[0].problem) == (["x"], "z is stored as a pickle")
    assert not (tmp_path / "sprung").exists()


def test_a_copy_is_refused_clearly(command, tmp_path, rng):
    plain(tmp_path / "a.zarr", x=rng.normal(size=(40, 6)))
    for name in (["split"], ["clean", "--shuffle"]):
        status, _, error = command(*name, "a.zarr", "--out", "out")
        assert (status, "reads Zarr, but cannot write it" in error) == (2, True)
