"""Known answers in public data sets."""

import csv

import numpy as np
import pytest

from datacheck import audit, radar
from tests.findings import errors, found, only


@pytest.mark.parametrize(
    ("path", "feature", "count"),
    [
        ("netcdf_masked/ostia_monthly.nc", "surface_temperature", 110_970),
        ("netcdf_masked/toa_brightness_stereographic.nc", "data", 3_152),
        ("netcdf_masked/sst.mon.ltm.1981-2010.nc", "sst", 60_384),
        ("netcdf_masked/basin_mask.nc", "basin", 983_204),
        ("goes16_full_disk/*s20190811000369*", "AOD", 28_537_928),
    ],
)
def test_masked_cells(real_data, path, feature, count):
    [finding] = errors(audit(real_data / path))

    assert (finding.check, finding.feature, finding.count) == ("masked-values", feature, count)


def test_masks_that_the_first_frame_lacks(real_data):
    [finding] = errors(audit(real_data / "radar_bom_rainfields"))

    assert (finding.check, finding.count, len(finding.samples)) == ("masked-values", 65, 16)
    assert 0 not in finding.samples


def test_imagery_with_nothing_masked_exits_0(real_data, command):
    assert [command("audit", path)[0] for path in (real_data / "goes16_abi").iterdir()] == [0, 0, 0]


@pytest.mark.parametrize(
    ("path", "value", "count"),
    [("radar_knmi_composite", "65535", 36 * 398_271), ("air_quality", "-200", 16_701)],
)
def test_undeclared_placeholders(real_data, path, value, count):
    findings = errors(audit(real_data / path))

    assert all(each.check == "fill-values" and value in each.message for each in findings)
    assert sum(finding.count for finding in findings) == count


def test_adult(real_data):
    report = audit(real_data / "adult", label=14)

    finding = only(report, "split-duplicates")
    assert (finding.severity, finding.split, finding.count) == ("warning", "test", 26)
    assert {each.severity for each in found(report, "fill-values")} == {"warning"}
    gaps = {
        each.feature: each.count
        for each in found(report, "missing-values")
        if each.split == "train"
    }
    assert gaps == {"1": 1836, "6": 1843, "13": 583}
    [finding] = errors(report)
    assert (finding.check, finding.feature, finding.count) == ("split-mismatch", "14", 16_281)


def test_pima(real_data):
    findings = found(audit(real_data / "pima"), "fill-values")

    assert {each.severity for each in findings} == {"warning"}
    zeros = {each.feature: each.count for each in findings}
    assert zeros == {"1": 5, "2": 35, "3": 227, "4": 374, "5": 11}


def test_red_wine(real_data, rng):
    path = real_data / "wine_quality/winequality-red.csv"
    assert only(audit(path), "duplicate-samples").count == 240

    rows = rng.permutation(np.loadtxt(path, delimiter=","))
    [finding] = errors(audit((rows[:, :11], rows[:, 11]), validation_split=0.2))
    seen = {row.tobytes() for row in rows[:1279, :11]}
    assert finding.check == "split-duplicates"
    assert finding.count == sum(row.tobytes() in seen for row in rows[1279:, :11])


def test_taxi(real_data):
    report = audit(real_data / "tfrecord_taxi")

    assert {name: split.samples for name, split in report.splits.items()} == {
        "train": 9853,
        "val": 5066,
    }
    assert found(report, "split-duplicates") == found(report, "duplicate-samples") == []
    gaps = {
        each.feature: each.count
        for each in found(report, "missing-values")
        if each.split == "train"
    }
    assert (gaps["company"], gaps["trip_seconds"]) == (3361, 3)


def test_sorted_mnist(real_data):
    path, reading = real_data / "controls/mnist_5k.csv.gz", {"label": 784, "batch_size": 64}

    assert [each.check for each in errors(audit(path, **reading, shuffle_buffer=0))] == [
        "correlated-batches"
    ]
    assert found(audit(path, **reading, shuffle_buffer=5000), "correlated-batches") == []


@pytest.mark.parametrize("options", [{}, {"label": 64, "batch_size": 64, "shuffle_buffer": 0}])
def test_digits_pass(real_data, options):
    assert audit(real_data / "controls/digits.csv.gz", **options).passed


@pytest.mark.parametrize(
    "path", ["tfrecord_mnist", "tfrecord_cifar10", "tfrecord_sequence", "radar_eccc_xft_legacy"]
)
def test_sets_without_duplicates(real_data, path):
    report = audit(real_data / path)

    assert found(report, "split-duplicates") == found(report, "duplicate-samples") == []


def test_phantom_frames_with_no_option(real_data):
    folder = real_data / "radar_eccc_phantom"
    frames = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.gif"))
    rows = csv.DictReader((folder / "frames.csv").read_text().splitlines())
    kinds = {row["cappi_file"]: row["label"] for row in rows}

    [finding] = errors(audit(folder))

    flagged = [kinds.get(frames[sample], "reference") for sample in finding.samples]
    assert flagged.count("phantom") >= 14
    assert not {"rain", "quiet", "reference"} & set(flagged)


def test_two_days_of_rain_raise_no_error(real_data):
    report = audit(real_data / "radar_eccc_casgo_48h/cappi")

    assert report.splits["data"].samples == 478
    assert errors(report) == []
    assert only(report, "time-gaps").count == 2


@pytest.mark.parametrize("side", [16, 32, 64])
def test_clear_sky_patches_of_a_time_split_are_not_leaks(real_data, side):
    levels, _ = radar.read(real_data / "radar_eccc_casgo_48h/cappi")
    tiles = 448 // side
    patches = levels[:, :448, :448].reshape(-1, tiles, side, tiles, side).swapaxes(2, 3)

    report = audit(patches[:380].reshape(-1, side, side), patches[390:].reshape(-1, side, side))

    assert errors(report) == []
