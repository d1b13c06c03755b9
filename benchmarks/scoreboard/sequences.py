"""Series, scenes and radar: cut into windows wrongly, and rightly."""

import numpy as np
import pandas as pd

from benchmarks.scoreboard import real
from benchmarks.scoreboard.case import Recipe, cut, error, tiles, windows
from benchmarks.scoreboard.simulated import SERIES, remembering
from datacheck.radar.simulate import storms
from datacheck.testing import faults
from tests.fields import smooth

#: Stored order is not how these are trained on.
SHUFFLED = {"batch_size": 32, "shuffle_buffer": 10**6}
ONCE = (300,)


def overlapping_steps(make):
    def build(d):
        steps = d.pick(12, 24, 60)
        series = make(d.rng, d.size)[:, : d.pick(1, 9)]
        splits = faults.overlapping_windows(series, steps, d.pick(1, steps // 4), rng=d.rng)
        return [x.reshape(len(x), -1) for x in splits] if d.size == 1500 else list(splits)

    return build


def overlapping_patches(make):
    def build(d):
        side = d.pick(16, 32, 64)
        reach = side // 2 * min(20, int(d.size**0.5))
        scene = make(d)[:reach, :reach]
        return list(faults.overlapping_windows(scene, (side, side), side // 2, rng=d.rng))

    return build


def forecasting(make):
    """The series is split in time first, and each part is cut into windows after."""

    def build(d):
        parts = cut(make(d.rng, d.size))[:2]
        return [*((windows(p[:-1], 12), p[12:, 0]) for p in parts), SHUFFLED]

    return build


def lagged(d):
    series = pd.Series(remembering(d.rng, d.size, d.pick(0.7, 0.98, 1), 1)[:, 0])
    lags = {f"lag_{lag}": series.shift(lag) for lag in d.pick([1], [1, 2, 3], [1, 7, 14])}
    table = pd.DataFrame({**lags, "promotion": d.rng.random(d.size), "target": series}).dropna()
    train, test, _ = cut(table)
    return [train, test[14:], SHUFFLED]


def masked_tiles(d):
    """Separate days over one coast, with a channel that never changes."""
    count = min(d.size, 600)
    height = smooth(d.rng, 1, 24, 24)
    sea = np.where(height > 0.3, 0, 15 + 3 * smooth(d.rng, count, 24, 24))
    return cut(np.stack([sea, np.broadcast_to(height, sea.shape)], axis=-1).astype("f4"))


def ramps(d):
    """Rows that count up, such as positions and the hours ahead, from unrelated starts."""
    starts = d.rng.choice(d.pick(20 * d.size, 10**6), d.size, replace=False)[:, None]
    return cut({"position": starts + np.arange(16), "reading": d.rng.normal(size=(d.size, 4))})


def weather(d, count=40):
    return storms(count, km_per_pixel=2, minutes=30, seed=int(d.rng.integers(2**31)))


def radar(levels, km=2):
    middle = levels.shape[-1] // 2
    return [levels, {"station": (middle, middle), "km_per_pixel": km, **SHUFFLED}]


def on_clear_nights(d):
    levels = weather(d)
    driest = np.argsort((levels > 0).sum(axis=(1, 2)))[:3]
    levels[driest] = 0
    return radar(faults.phantom_rain(levels, driest, km_per_pixel=2, seed=d.size))


def clear_skies(d):
    levels = weather(d, 60)[:, 88:152, 88:152]
    levels[d.rng.random(60) < 0.4] = 0
    if d.pick(0, 1):
        levels = np.maximum(levels, d.rng.random((64, 64)) < 0.003)
    return cut(levels, **SHUFFLED)


def radar_clips(d):
    top, left = d.rng.integers(140, 280, 2)
    clips = faults.overlapping_windows(real.frames()[:, top:, left:][:, :64, :64], 6, rng=d.rng)
    return list(clips)


def radar_in_time(d):
    top = d.rng.integers(100, 250)
    parts = cut(real.frames()[:, top : top + 128, 176:304], d.pick(0.2, 0.4))[:2]
    return [*(np.concatenate([tiles(frame, 64) for frame in part]) for part in parts), SHUFFLED]


def air(rng, size):
    return real.air_quality()[rng.integers(900) :][:size]


SCENES = {
    "a simulated field": (lambda d: smooth(d.rng, 1, 320, 320)[0].astype("f4"), False),
    "a photograph": (lambda d: real.photograph(d.rng), False),
    "GOES infrared": (lambda d: real.infrared(), True),
}
ALL_SERIES = [(name, make, warns, False) for name, (make, warns) in SERIES.items()]
ALL_SERIES.append(("air quality", air, "drift", True))

RECIPES = [
    *(
        recipe
        for name, make, warns, is_real in ALL_SERIES
        for recipe in (
            error(
                "window-overlap",
                f"windows of {name}",
                None,
                overlapping_steps(make),
                is_real=is_real,
            ),
            Recipe(
                f"{name}, in time order",
                lambda d, make=make: cut(make(d.rng, d.size), **SHUFFLED),
                warns=warns,
                is_real=is_real,
            ),
            Recipe(
                f"{name}, split and then windowed", forecasting(make), warns=warns, is_real=is_real
            ),
        )
    ),
    *(
        recipe
        for name, (make, is_real) in SCENES.items()
        for recipe in (
            error(
                "window-overlap",
                f"patches of {name}",
                None,
                overlapping_patches(make),
                is_real=is_real,
            ),
            Recipe(
                f"disjoint tiles of {name}",
                lambda d, make=make: list(
                    faults.random_split(tiles(make(d), d.pick(16, 24, 32)), rng=d.rng)
                ),
                is_real=is_real,
            ),
        )
    ),
    error("window-overlap", "clips of real radar", None, radar_clips, is_real=True),
    error("phantom-rain", "simulated clear nights", None, on_clear_nights),
    error(
        "phantom-rain",
        "real clear nights",
        None,
        lambda d: (
            real.FOLDER
            / "radar_eccc_phantom"
            / d.pick("CASFT", "CASBV", "CASET", "CASGO", "CASMA")
            / "cappi"
        ),
        is_real=True,
    ),
    Recipe("simulated storms", lambda d: radar(weather(d))),
    Recipe("real rain", lambda d: radar(real.frames()[d.rng.integers(4) :: 4], 1), is_real=True),
    Recipe("clear skies in both splits", clear_skies, warns="drift"),
    Recipe("real radar, split in time", radar_in_time, warns="drift", is_real=True),
    Recipe("lagged targets", lagged),
    Recipe("a land mask and a constant channel", masked_tiles),
    Recipe("rows that count up", ramps),
]
