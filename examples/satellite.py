"""Scenes for the lightning example: simulated ones, or real ones from GOES netCDF files."""

from contextlib import contextmanager
from typing import NamedTuple

import netCDF4
import numpy as np

from datacheck import UsageError
from datacheck.radar import simulate

LEAD = 30  # minutes from a scene to its label
HOURS = 12  # simulated of each day
SLACK = np.timedelta64(3, "m")  # by which a lightning grid may miss the time that is wanted
FIRST_INFRARED_BAND = 7


class Scene(NamedTuple):
    """Masked arrays on one grid, as netCDF4 returns them."""

    time: np.datetime64
    kelvin: np.ndarray  # infrared brightness temperature, masked where the scan has no data
    flashes: np.ndarray  # masked where there are none
    flashes_later: np.ndarray


def simulated(days):
    """Hourly scenes of each day's stormiest hours. Cloud tops cool as storms grow, and the
    strongest cores make lightning."""
    rng = np.random.default_rng(0)
    for day in range(days):
        levels = simulate.storms(48, size=256, km_per_pixel=2, minutes=LEAD, seed=day)
        start = np.convolve(levels.mean(axis=(1, 2)), np.ones(2 * HOURS), "valid").argmax()
        levels = levels[start : start + 2 * HOURS]
        flashes = np.ma.masked_equal(rng.poisson(np.clip(levels - 5.0, 0, None) / 30), 0)
        ground = rng.uniform(270, 310)  # Each day has its own air mass.
        for hour, level in enumerate(levels[::2]):
            kelvin = np.ma.array(ground - 80 * np.tanh(level / 7) + rng.normal(0, 1, level.shape))
            if day % 3 == hour == 0:  # Now and then, scan lines are lost.
                top = rng.integers(len(kelvin) - 2)
                kelvin[top : top + 2] = np.ma.masked
            time = np.datetime64("2024-06-01T00:00") + 1440 * day + LEAD * start + 60 * hour
            yield Scene(time, kelvin, flashes[2 * hour], flashes[2 * hour + 1])


def read(infrared_files, lightning_files):
    """Each ABI scan that has a gridded GLM file at its own time, and another 30 minutes later."""
    grids = {time_of(file): file for file in lightning_files}

    def grid_near(time):
        nearest = min(grids, key=lambda each: abs(each - time))
        return grids[nearest] if abs(nearest - time) <= SLACK else None

    scans = sorted((time_of(file), file) for file in infrared_files)
    found = [(time, file, grid_near(time), grid_near(time + LEAD)) for time, file in scans]
    if not (found := [files for files in found if None not in files]):
        raise UsageError(f"no scan has lightning grids both at its time and {LEAD} minutes later")
    for time, scan, now, later in found:
        scene = Scene(time, kelvin_of(scan), flashes_of(now), flashes_of(later))
        if len({grid.shape for grid in scene[1:]}) > 1:
            raise UsageError(f"{scan}, {now} and {later} are not on one grid")
        yield scene


@contextmanager
def opened(file, kind):
    with netCDF4.Dataset(file) as data:
        try:
            yield data
        except (AttributeError, IndexError) as lack:
            raise UsageError(f"{file} is not a GOES {kind}: {lack}") from None


def time_of(file):
    with opened(file, "file") as data:
        return np.datetime64(data.time_coverage_start[:16], "m")


def kelvin_of(file):
    """Level 2 files hold temperatures. Level 1 files hold radiances, and Planck's constants."""
    with opened(file, "infrared scan") as data:
        if data["band_id"][0] < FIRST_INFRARED_BAND:
            raise UsageError(f"{file} holds band {data['band_id'][0]}, which is not infrared")
        if "CMI" in data.variables:
            return data["CMI"][:]
        fk1, fk2, bc1, bc2 = (data[f"planck_{name}"][...] for name in ("fk1", "fk2", "bc1", "bc2"))
        return (fk2 / np.ma.log(fk1 / data["Rad"][:] + 1) - bc1) / bc2


def flashes_of(file):
    with opened(file, "lightning grid") as data:
        return data["flash_extent_density"][:]
