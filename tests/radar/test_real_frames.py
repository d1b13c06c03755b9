import numpy as np
import pytest

from benchmarks.phantom_rain import Frames
from datacheck import radar


def test_false_echo_is_removed_and_stays_removed(real_data):
    frames = Frames.load(real_data, "phantom")
    mask = radar.phantom_mask(frames.levels)
    assert mask[frames.false].mean() >= 0.95
    assert radar.dominated(frames.levels, mask).tolist() == [True] * 15
    frames.levels[mask] = 0
    assert not radar.phantom_mask(frames.levels).any()


def test_real_rain_is_kept(real_data):
    frames = Frames.load(real_data, "rain", every=6)
    assert radar.phantom_mask(frames.levels)[frames.real].mean() <= 0.01


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("radar_eccc_casgo_48h/cappi", 478),
        ("radar_eccc_casgo_48h/dpqpe", 458),
        ("radar_eccc_phantom/*/dpqpe", 64),
        ("radar_eccc_xft_legacy", 5),
    ],
)
def test_no_false_alarm(real_data, pattern, count):
    levels, times = radar.read(real_data / pattern)
    mask = radar.phantom_mask(levels)
    assert len(levels) == count
    assert not np.isnat(times).any()
    assert not radar.contaminated(mask).any()
    assert not radar.dominated(levels, mask).any()


def test_rain_of_another_network_and_scale_is_no_alarm(real_data):
    import netCDF4

    for file in sorted((real_data / "radar_bom_rainfields").rglob("*.nc"))[::12]:
        with netCDF4.Dataset(file) as dataset:
            per_hour = dataset["precipitation"][:] * 6  # level 1 ends at 1 mm/h
        mask = radar.phantom_mask(per_hour, (255.5, 255.5), km_per_pixel=0.5)
        assert not radar.contaminated(mask, 0.5)


def test_decoded_echo_matches_the_known_counts(real_data):
    [frame], [time] = radar.read(real_data / "radar_eccc_phantom/CASFT/cappi/202509020142*")
    in_range = np.hypot(*np.ogrid[-239:241, -240:240]) <= 150
    assert np.count_nonzero(frame[in_range]) == 20_998
    assert time == np.datetime64("2025-09-02T01:42")
    [dry], _ = radar.read(real_data / "radar_eccc_phantom/CASFT/dpqpe/20250902T0154*")
    assert not (dry == 11).any()
