from collections import Counter
from pathlib import Path

import netCDF4
import numpy as np
import pytest

import datacheck
from datacheck import UsageError


def test_adult_loses_its_gaps_and_leaks_and_nothing_else(real_data):
    written = datacheck.clean(
        real_data / "adult", out="out", label=14, drop_bad=True, drop_leaks=True
    )

    for file in (real_data / "adult").iterdir():
        sound = [line for line in file.read_text().splitlines() if line and "?" not in line]
        lost = Counter(sound) - Counter(Path("out", file.name).read_text().splitlines())
        assert bool(lost) == ("train" in file.name)
    assert written.sizes["test"] == 16_281 - 1_221
    assert "split-duplicates" not in {each.check for each in written.report.findings}


def test_air_quality_keeps_its_dialect(real_data):
    [file] = (real_data / "air_quality").glob("*.csv")

    assert datacheck.clean(file, out="out", fill="median").report.passed

    old, new = (each.read_text().splitlines()[:9358] for each in (file, Path("out", file.name)))
    cells = zip(";".join(old).split(";"), ";".join(new).split(";"), strict=True)
    changed = Counter((before, "." in after) for before, after in cells if before != after)
    assert changed == {("-200", False): 16_701 - 457, ("-200,0", False): 457}


def test_taxi_records_take_values_where_they_had_none(real_data):
    fill = {"trip_seconds": "median", "company": "none"}

    written = datacheck.clean(real_data / "tfrecord_taxi", out="out", fill=fill, shuffle=True)

    gaps = {each.feature for each in written.report.findings if each.check == "missing-values"}
    assert written.sizes == {"train": 9853, "val": 5066}
    assert ("dropoff_latitude" in gaps, gaps & fill.keys()) == (True, set())


@pytest.mark.parametrize(
    ("name", "variable"), [("ostia_monthly.nc", "surface_temperature"), ("sst.mon*", "sst")]
)
def test_netcdf_differs_only_under_the_mask(real_data, name, variable):
    [file] = (real_data / "netcdf_masked").glob(name)

    assert datacheck.clean(file, out="out", fill={variable: 1}).report.passed

    with netCDF4.Dataset(file) as old, netCDF4.Dataset(Path("out", file.name)) as new:
        assert repr(new) == repr(old)
        for key, before in old.variables.items():
            assert repr(sorted(new[key].__dict__.items())) == repr(sorted(before.__dict__.items()))
            assert np.array_equal(new[key][...], np.ma.filled(before[...], 1)) or key != variable
            assert np.ma.allequal(new[key][...], before[...])


def test_phantom_rain_and_no_other_echo_leaves_the_pictures(real_data):
    frames = real_data / "radar_eccc_phantom/CASFT/cappi"

    assert datacheck.clean(frames, out="out", remove_phantom_rain=True).report.passed

    before, after = datacheck.radar.read(frames)[0], datacheck.radar.read("out")[0]
    false = datacheck.radar.phantom_mask(before, station=(239, 240))
    assert false.sum() > 50_000
    assert (after == np.where(false, 0, before)).all()


def test_odim_is_not_mended(real_data):
    scan = real_data / "radar_captains_flat_classified"
    with pytest.raises(UsageError, match="ODIM files can be kept or dropped whole"):
        datacheck.clean(scan, out="out", fill=0)
