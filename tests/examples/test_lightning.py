import shutil

import netCDF4
import numpy as np
import pytest

import datacheck

pytestmark = pytest.mark.filterwarnings("ignore:.*converting a masked element to nan")

SMALL = "--days 5 --stride 64"


@pytest.fixture
def lightning(example):
    return example("lightning")


@pytest.fixture
def satellite(example):
    return example("satellite")


def test_a_patch_is_labelled_by_later_lightning_in_its_centre(lightning, satellite):
    kelvin, now, later = np.ma.array(np.full((64, 96), 290.0)), *np.ma.zeros((2, 64, 96))
    kelvin[0, 0], kelvin[30, 30], kelvin[1, 1] = 200, 250, np.ma.masked
    now[30, 30] = later[39, 39] = later[40, 60] = 2
    scene = satellite.Scene(np.datetime64("2024-06-01T12:00"), kelvin, now, later)

    first, second = lightning.patches_of(scene, 32, None)

    assert (first["has_lightning"], second["has_lightning"]) == (1, 0)
    patch = np.reshape(first["patch"], (64, 64, 2))
    assert (patch[30, 30].tolist(), patch[1, 1].tolist()) == ([0.5, 1], [0, 0])
    large, small = [1, 0.1 + 1.2 / 4096, 1 / 4096], [0.5, 0.1 + 0.4 / 256, 1 / 256]
    assert first["boxes"] == pytest.approx(large + small)


def test_the_mended_run_raises_no_alarm_and_both_models_beat_the_baseline(lightning):
    cnn, linear = lightning.main(["--days", "8", "--stride", "48", "--epochs", "8"])

    assert [each.check for each in cnn.report.findings if each.blocks(False)] == []
    assert (cnn.metrics["beats_baseline"], linear.metrics["beats_baseline"]) == (True, True)
    assert {tuple(each.shape[1:]) for each in cnn.model.inputs} == {(64, 64, 2), (6,)}
    assert "BatchNormalization" in {type(layer).__name__ for layer in cnn.model.layers}
    assert sum(np.prod(weight.shape) for weight in linear.model.trainable_weights) == 7


@pytest.mark.parametrize(
    ("command", "check"),
    [
        (f"{SMALL} --mistake masked-array", "non-finite"),
        (f"{SMALL} --mistake relu-logits", "output-loss-mismatch"),
        ("--days 4 --stride 24 --epochs 1 --mistake small-buffer", "correlated-batches"),
        ("--days 1 --mistake random-patches", "window-overlap"),
    ],
)
def test_each_mistake_is_refused(lightning, refusal, command, check):
    assert check in refusal(lightning, command)


def test_a_buffer_larger_than_memory_is_refused(lightning, refusal, monkeypatch):
    monkeypatch.setattr("datacheck.sources.live.tfdata.buffers.memory", lambda: 16e9)

    [error] = refusal(lightning, "--days 1 --stride 64 --mistake huge-buffer").values()

    assert error.check == "loader-order"
    assert "1,280,000" in error.message


def test_channels_stacked_by_concat_and_reshape_are_reported(lightning):
    [run] = lightning.main(f"{SMALL} --epochs 1 --mistake concat-reshape".split())

    assert "image-layout" in {each.check for each in run.report.findings}


def test_the_nan_of_a_waived_masked_array_is_stopped_by_the_hooks(lightning, tmp_path):
    with pytest.raises(datacheck.NumericsError) as stop:
        lightning.main(f"{SMALL} --mistake masked-array --waive non-finite".split())

    assert (stop.value.phase, "patch" in stop.value.layer) == ("input", True)
    assert not list(tmp_path.rglob("*.keras"))


def test_real_goes_files_make_scenes(satellite, lightning, real_data, tmp_path):
    """The real lightning grid is of another day, so copies of it are given the scans' times."""
    [scan], [visible] = (real_data.glob(f"goes16_abi/*M3C{band}*") for band in ("13", "01"))
    [conus], [real] = real_data.glob("goes16_abi/*M3C08*"), real_data.glob("goes16_glm/*GLMC*")
    grids = []
    for start in ("2018-10-09T20:19", "2018-10-09T20:50", "2017-07-11T18:17", "2017-07-11T18:47"):
        grids.append(shutil.copyfile(real, tmp_path / f"{len(grids)}.nc"))
        with netCDF4.Dataset(grids[-1], "a") as grid:
            grid.time_coverage_start = f"{start}:00Z"

    [scene] = satellite.read([conus], grids)

    assert (scene.kelvin.min(), scene.kelvin.max()) == pytest.approx((198.7, 253.1), abs=0.1)
    labels = [each["has_lightning"] for each in lightning.patches_of(scene, 128, None)]
    assert 0 < sum(labels) < len(labels) / 10
    with pytest.raises(datacheck.UsageError, match="not on one grid"):
        list(satellite.read([scan], grids))
    with pytest.raises(datacheck.UsageError, match="no scan has lightning grids"):
        list(satellite.read([scan], [real]))
    with pytest.raises(datacheck.UsageError, match="not infrared"):
        satellite.kelvin_of(visible)
