import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from datacheck.errors import UsageError
from datacheck.radar import contaminated, dominated, phantom_mask
from datacheck.radar.simulate import storms, with_phantom_rain


def test_the_seed_decides_the_storms():
    levels = storms(200, size=64, km_per_pixel=4)
    assert (levels.shape, levels.dtype) == ((200, 64, 64), np.uint8)
    assert 5 < levels.max() <= 14
    assert np.array_equal(levels, storms(200, size=64, km_per_pixel=4))
    assert not np.array_equal(levels, storms(200, size=64, km_per_pixel=4, seed=1))


def test_there_are_dry_spells_and_rain_comes_from_upwind():
    wet = storms(3000, size=60, km_per_pixel=4) > 0
    assert 0.1 < (~wet.any(axis=(1, 2))).mean() < 0.6

    def skill(down, across):  # of the rain there, for the rain here two hours later
        there = wet[:-12, 20 + down : 40 + down, 20 + across : 40 + across]
        return np.corrcoef(there.ravel(), wet[12:, 20:40, 20:40].ravel())[0, 1]

    assert skill(0, 0) + 0.1 < skill(4, -14) < 0.9


@pytest.mark.parametrize("seed", range(3))
def test_the_default_mask_finds_the_phantom_rain_and_spares_the_storms(seed):
    clean = storms(100, minutes=60, seed=seed)
    chosen = np.arange(100) % 5 == 0
    levels = with_phantom_rain(clean, chosen, seed=seed)
    mask = phantom_mask(levels, (120, 120))
    assert np.array_equal((levels != clean).any(axis=(1, 2)), chosen)
    assert np.array_equal(contaminated(mask), chosen)
    assert dominated(levels, mask)[chosen & ((clean > 0).mean(axis=(1, 2)) < 0.05)].all()
    near_storm = np.pad(clean > 1, ((0, 0), (8, 8), (8, 8)))  # where weak echo is kept, as fringe
    for axis in (1, 2):
        near_storm = sliding_window_view(near_storm, 17, axis).any(axis=-1)
    assert mask[(levels != clean) & ~near_storm].mean() > 0.99
    assert mask[clean > 0].mean() < 0.01


def test_bad_input_is_named():
    with pytest.raises(UsageError, match="size"):
        storms(5, size=0)
    with pytest.raises(UsageError, match="frames, rows, columns"):
        with_phantom_rain(np.zeros((9, 9)), [0])
