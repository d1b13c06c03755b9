import subprocess
import sys

import numpy as np
import pytest

from datacheck.errors import UsageError
from datacheck.radar import contaminated, dominated, phantom_mask
from datacheck.radar.simulate import storms, with_phantom_rain

MIDDLE = (120, 120)


@pytest.fixture
def swarm():
    return with_phantom_rain(np.zeros((1, 240, 240), np.uint8), [0])[0]


def test_a_swarm_goes_with_its_solid_core_and_a_stray_stronger_pixel(swarm):
    swarm[100:130, 100:130] = 1
    swarm[115, 115] = 4
    mask = phantom_mask(swarm, MIDDLE)
    assert mask[100:130, 100:130].all()
    assert mask[swarm > 0].mean() > 0.99
    assert not mask[swarm == 0].any()
    assert dominated(swarm, mask)


def test_a_cell_its_fringe_and_a_sheet_of_drizzle_survive_in_a_swarm(swarm):
    swarm[110:130, 110:130] = 1
    swarm[115:125, 115:125] = 3
    swarm[10:50, 100:140] = 0
    swarm[15:45, 105:135] = 1
    mask = phantom_mask(swarm, MIDDLE)
    assert contaminated(mask)
    assert not mask[110:130, 110:130].any()
    assert not mask[15:45, 105:135].any()


def test_in_clear_air_only_a_weak_isolated_speck_in_reach_goes():
    frame = np.zeros((480, 480), np.uint8)
    frame[200:220, 200:220] = 1  # drizzle
    frame[210, 222] = 1  # a part of it
    frame[300, 300] = 2
    frame[239, 450] = 1  # too far for clutter
    frame[260, 260] = 1
    mask = phantom_mask(frame)
    assert np.argwhere(mask).tolist() == [[260, 260]]
    assert not contaminated(mask)


@pytest.mark.parametrize("km_per_pixel", [0.5, 1, 2])
def test_a_cleaned_frame_has_an_empty_mask(km_per_pixel):
    scale = {"km_per_pixel": km_per_pixel}
    levels = with_phantom_rain(storms(30, minutes=120, **scale), slice(0, None, 2), **scale)
    mask = phantom_mask(levels, MIDDLE, **scale)
    assert contaminated(mask, **scale).any()
    levels[mask] = 0
    assert not phantom_mask(levels, MIDDLE, **scale).any()


@pytest.mark.parametrize("method", ["texture", "disc"])
@pytest.mark.parametrize(
    "stored",
    [
        lambda frame: frame.astype(">i2"),
        lambda frame: frame.astype(np.float16),
        lambda frame: frame > 0,
        lambda frame: np.where(frame > 0, frame, np.nan),
        lambda frame: np.where(frame > 0, frame, -9999.0),
        lambda frame: np.ma.array(np.where(frame > 0, frame, 255), mask=frame == 0),
        lambda frame: [np.ma.array(np.where(frame > 0, frame, 255), mask=frame == 0)],
        lambda frame: np.broadcast_to(frame, (2, 3, *frame.shape)),
        np.asfortranarray,
        np.ndarray.tolist,
    ],
)
def test_storage_does_not_change_the_mask(swarm, stored, method):
    expected = phantom_mask(swarm, MIDDLE, method=method)
    levels = stored(swarm)
    mask = phantom_mask(levels, MIDDLE, method=method)
    assert expected.any()
    assert (type(mask), mask.dtype, mask.shape) == (np.ndarray, bool, np.shape(levels))
    assert (mask == expected).all()
    assert np.all(dominated(levels, mask) == dominated(swarm, expected))


def test_the_station_may_be_fractional_or_outside_an_oblong_frame(swarm):
    strip = swarm[:, 130:]
    assert phantom_mask(strip, (119.5, -10.5))[strip > 0].mean() > 0.95
    assert not phantom_mask(strip, (119.5, -200)).any()


@pytest.mark.parametrize("shape", [(0, 9, 9), (1, 1), (3, 0, 0), (2, 9, 9)])
def test_tiny_and_empty_input(shape):
    levels = np.full(shape, 3)
    mask = phantom_mask(levels, (0, 0))
    assert mask.shape == shape
    assert not mask.any()
    assert dominated(levels, mask).shape == shape[:-2]


def test_dominated_needs_both_area_and_majority():
    levels, mask = np.zeros((3, 100, 100)), np.zeros((3, 100, 100), bool)
    for frame, (false_rows, echo_rows) in enumerate([(20, 39), (19, 19), (20, 40)]):
        mask[frame, :false_rows], levels[frame, :echo_rows] = True, 1
    assert dominated(levels, mask).tolist() == [True, False, False]
    assert dominated(levels, mask, km_per_pixel=2).tolist() == [True, True, False]


def test_the_disc_rule_and_its_three_options():
    frame = np.zeros((100, 100), np.uint8)
    frame[::2, ::2] = 1
    frame[51, 45:49] = 5

    def disc(**options):
        return phantom_mask(frame, (50, 50), method="disc", **{"radius": 20} | options)

    within = np.hypot(*np.ogrid[-50:50, -50:50]) <= 20
    assert np.array_equal(disc(), within & (frame > 0))
    assert np.array_equal(disc(radius=40, km_per_pixel=2), disc())
    assert not disc(stray_limit=4).any()
    assert not disc(coverage=0.2).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": np.zeros(9)}, "rows, columns"),
        ({"levels": "frame.gif"}, "must be numbers"),
        ({"levels": np.zeros((5, 64, 64, 1))}, "channels"),
        ({"levels": [np.zeros((8, 8)), np.zeros((9, 9))]}, "same shape"),
        ({"station": 3}, "station"),
        ({"station": (np.nan, 0)}, "station"),
        ({"km_per_pixel": 0}, "km_per_pixel"),
        ({"km_per_pixel": 4}, "2 km or finer"),
        ({"method": "circle"}, "method must be"),
        ({"radius": 20}, "radius applies only"),
        ({"method": "disc", "radius": -1}, "radius"),
        ({"method": "disc", "coverage": 50}, "coverage"),
        ({"method": "disc", "stray_limit": 0}, "stray_limit"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(UsageError, match=message):
        phantom_mask(**{"levels": np.zeros((9, 9))} | options)


def test_a_mask_of_another_shape_is_refused(swarm):
    with pytest.raises(UsageError, match="mask is shaped"):
        dominated(swarm[None], swarm > 0)


def test_importing_loads_no_heavy_library():
    code = "import sys, datacheck.radar; print({'PIL', 'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
