import numpy as np
import pytest

import datacheck
from datacheck.radar import sectors

STEP = np.timedelta64(10, "m")


@pytest.fixture
def rain(example):
    return example("rain")


def frames_of(rain, levels, missing=()):
    times = np.datetime64("2024-06-01T00:00") + STEP * np.arange(len(levels))
    levels, times = (np.delete(each, list(missing), axis=0) for each in (levels, times))
    return rain.Frames(levels, times, (10, 10), 12, (10, 10))


def test_sectors_run_clockwise_from_north_and_heavy_rain_stands_apart():
    levels = np.zeros((3, 101, 101), np.uint8)
    levels[:, 50, 72] = 1, 2, 3  # due east, 22 pixels out

    cells = sectors.features(levels, (50, 50), 40)

    assert cells.shape == (3, 20, 20, 2)
    assert np.argwhere(cells[0]).tolist() == [[11, 5, 0], [11, 5, 1]]
    greatest, mean = cells[:, 11, 5].T
    assert greatest == pytest.approx(np.array([1, 2, 7]) / 18)
    assert greatest / mean == pytest.approx(2 * np.pi * 23 * 2 / 20, rel=0.25)  # the cell's area
    assert np.allclose(sectors.features(np.full((101, 101), 14), (50, 50), 40)[5:], 1)
    assert not sectors.features(np.ma.masked_greater(levels, 0), (50, 50), 40).any()
    with pytest.raises(datacheck.UsageError, match="no pixel"):
        sectors.features(levels, (500, 500), 40)


def test_a_sample_is_an_hour_of_frames_and_the_five_hours_after_it(rain):
    levels = np.zeros((36, 21, 21), np.uint8)
    levels[:, 10, 15] = 1  # in sight, so that the sample is not thinned
    levels[[11, 12, 35], 9, 11] = 2, 3, 1  # the end of hour 1, the start of hour 2, the very end
    levels[20, 10, 12] = 9  # beside the watched pixels

    samples, is_wet_now = rain.make_samples(frames_of(rain, levels))

    assert samples["x"].shape == (1, 6, 800)
    assert samples["x"].max() == pytest.approx(1 / 18)
    assert samples["y"].tolist() == [[1, 1, 0, 0, 1, 0, 1, 0, 0, 0]]
    assert is_wet_now.tolist() == [False]


def test_samples_come_only_from_unbroken_runs_and_dry_ones_are_thinned(rain):
    wet, dry = np.ones((100, 21, 21), np.uint8), np.zeros((1035, 21, 21), np.uint8)

    assert len(rain.make_samples(frames_of(rain, wet, [40]))[1]) == (40 - 35) + (59 - 35)
    assert 150 < len(rain.make_samples(frames_of(rain, dry))[1]) < 250
    with pytest.raises(datacheck.UsageError, match="no unbroken run"):
        rain.make_samples(frames_of(rain, wet, [30, 60, 90]))


def test_the_two_hour_warning_rate(rain):
    is_wet_now = np.array([0, 0, 0, 1, 0, 0, 0], bool)
    labels = np.array([[0, 1], [0, 1], [0, 1], [0, 1], [1, 1], [0, 0], [0, 0]])
    chances = np.array([[0.6, 0.1], [0.1, 0.6], [0.4, 0.4], [1, 1], [1, 1], [0.9, 0], [0, 0]])

    assert list(rain.two_hour_warnings(labels, is_wet_now, chances).values()) == [(2, 3), (1, 2)]


def test_the_mended_run_raises_no_alarm_and_beats_its_baseline(rain):
    run, warnings = rain.main(["--days", "30", "--epochs", "8"])

    assert [each.check for each in run.report.findings if each.blocks(False)] == []
    assert run.metrics["beats_baseline"]
    assert len(run.metrics["outputs"]) == 10
    (warned, coming), (needless, dry) = warnings.values()
    assert warned / coming > needless / dry


@pytest.mark.parametrize(
    ("mistake", "check"),
    [
        ("broken-shuffle", "broken-shuffle"),
        ("phantom-labels", "phantom-rain"),
        ("random-windows", "window-overlap"),
    ],
)
def test_each_mistake_is_refused(rain, refusal, mistake, check):
    assert check in refusal(rain, f"--days 8 --mistake {mistake}")


def test_phantom_rain_makes_wrong_labels(rain):
    frames = rain.simulated_frames(3)
    wet = rain.make_samples(frames)[0]["y"][:, 0].sum()

    rain.remove_phantom_rain(frames)

    assert wet > rain.make_samples(frames)[0]["y"][:, 0].sum() + 15


def test_a_waived_broken_shuffle_inflates_the_validation_score(rain):
    leaks = "broken-shuffle split-duplicates window-overlap"

    run, _ = rain.main(f"--days 14 --epochs 30 --mistake broken-shuffle --waive {leaks}".split())

    claimed, true = (each["model"]["accuracy"] for each in (run.metrics["validation"], run.metrics))
    assert claimed > true + 0.1


def test_two_real_days_run_but_hold_no_case_to_warn_of(rain, real_data):
    frames = real_data / "radar_eccc_casgo_48h/cappi"

    run, warnings = rain.main(["--frames", str(frames), "--watch", "159,250", "--epochs", "1"])

    assert run.report.splits["train"].features["x"].shape == (10, 800)
    assert warnings["Two-hour warning rate"] == (0, 0)
    assert run.metrics["beats_baseline"] is None
