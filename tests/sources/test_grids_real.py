"""Known answers from public netCDF and HDF5 files."""

import netCDF4
import numpy as np
import pytest

from datacheck.sources.formats import grids
from tests.reading import read_files


def masked(column):
    return 0 if column.mask is None else int(column.mask.sum())


@pytest.mark.parametrize(
    ("pattern", "feature", "samples", "count"),
    [
        ("netcdf_masked/ostia*", "surface_temperature", 54, 110_970),
        ("netcdf_masked/toa*", "data", 1, 3_152),
        ("netcdf_masked/sst*", "sst", 12, 60_384),
        ("netcdf_masked/basin*", "basin", 1, 983_204),
        ("netcdf_masked/*IMERG*", "precipitationCal", 1, 0),
        ("goes16_full_disk/*s20190811000369*", "AOD", 1, 28_537_928),
        ("goes16_full_disk/*s20190820700371*", "AOD", 1, 29_419_776),
        ("goes16_glm/*GLMC*", "flash_extent_density", 1, 3_730_673),
        ("goes16_glm/*LCFA*", "event_energy", 18_361, 0),
    ],
)
def test_masked_cells(real_data, pattern, feature, samples, count):
    [path] = real_data.glob(pattern)
    read = read_files(grids, path)
    assert (read.size, masked(read[feature]), read.damage) == (samples, count, [])


def test_goes_imagery_has_one_feature_which_reads_as_in_netcdf4(real_data):
    paths = sorted(real_data.glob("goes16_abi/*.nc"))
    assert len(paths) == 3
    for path in paths:
        read = read_files(grids, path)
        [name] = read.names
        with netCDF4.Dataset(path) as file:
            np.testing.assert_array_equal(read[name].values[0], file[name][:].data, strict=True)
        assert read[name].mask is None
        assert read.source.passed_over["DQF"] == "quality flags"


def test_a_flag_is_read_when_asked_for(real_data):
    [path] = real_data.glob("goes16_full_disk/*s20190811000369*")
    assert masked(read_files(grids, path, features=("DQF",))["DQF"]) == 21_867_900


def test_the_bureaus_frames(real_data):
    paths = sorted(real_data.glob("radar_bom_rainfields/*.nc"))
    read = read_files(grids, *paths)
    per_frame = read["precipitation"].mask.sum(axis=(1, 2))
    assert (read.size, per_frame.sum(), per_frame[0], (per_frame > 0).sum()) == (144, 65, 0, 16)
    times = np.concatenate([block.times for block in read.blocks])
    assert (times == np.datetime64("2020-10-31") + np.arange(144) * np.timedelta64(10, "m")).all()
    assert [file for block in read.blocks for file in block.files] == list(map(str, paths))


def test_knmis_undeclared_placeholder_stays_a_value(real_data):
    read = read_files(grids, *sorted(real_data.glob("radar_knmi_composite/*.h5")))
    image = read["image1/image_data"]
    assert (image.values.shape, image.mask) == ((36, 765, 700), None)
    assert (image.values == 65535).sum() == 36 * 398_271
    times = np.concatenate([block.times for block in read.blocks])
    assert (times == np.datetime64("2010-08-26") + np.arange(36) * np.timedelta64(5, "m")).all()


def test_a_climatology_has_no_times(real_data):
    [path] = real_data.glob("netcdf_masked/sst*")
    assert read_files(grids, path).blocks[0].times is None


def test_lightning_can_be_read_by_flash(real_data):
    [path] = real_data.glob("goes16_glm/*LCFA*")
    read = read_files(grids, path, sample_dim="number_of_flashes")
    assert (read.size, read.names) == (302, ["flash_area", "flash_energy"])


def test_odim_volumes(real_data):
    read = read_files(grids, *sorted(real_data.glob("radar_helchteren_clear_air/*dbzh*")))
    assert (read["DBZH"].values.shape, read["DBZH"].mask) == ((8, 12, 360, 800), None)
    echoes = (read["DBZH"].values[:, 0] > -32).sum(axis=(1, 2))
    assert (echoes.min(), echoes.max()) == (58_202, 59_415)

    read = read_files(grids, *real_data.glob("radar_captains_flat_classified/*.h5"))
    assert read["DBZH"].mask is None  # one code means both no data and no echo
    assert (read["DBZH"].values[0, 0] > -32).sum() == 32_238
    assert read["DBZH_CLEAN"].mask.any()
