"""False echo in a polar sweep of reflectivity, as a radar measures it.

A gate averages millions of drops, so in rain it differs little from the next gate or ray. Insects,
birds and ground clutter are a few separate targets, and neighbouring gates differ by many decibels.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.radar.phantom import checked_frames
from datacheck.radar.texture import Texture, filled, spread

FAINTEST_DBZ = 0  #: 0.04 mm/h. Fainter echo is not taken for rain by anyone
STRONG_DBZ = 23  #: 1 mm/h, where the second level of a map starts
AGREEMENT_DB = 6  #: a factor of four, and several times a gate's own sampling noise
CEILING_KM = 3  #: above the radar. Little flies higher
_EARTH_KM = 6371 * 4 / 3  # the radius on which a beam in ordinary air runs straight
_STEP_KM = 0.5


class Sweep(NamedTuple):
    """Where the gates of a full turn lie."""

    gate_km: float
    start_km: float = 0
    elevation: float = 0.5  #: in degrees

    @property
    def is_possible(self) -> bool:
        return 0 < self.gate_km < 100 and -1 <= self.start_km < 1000 and -5 <= self.elevation < 90

    def ranges(self, gates: int) -> Array:
        """Along the ground, in km."""
        slant = self.start_km + (np.arange(gates) + 0.5) * self.gate_km
        return slant * math.cos(math.radians(self.elevation))

    def areas(self, rays: int, gates: int) -> Array:
        """Of one gate at each range, in km²."""
        length = self.gate_km * math.cos(math.radians(self.elevation))
        return self.ranges(gates) * length * 2 * math.pi / rays

    def is_low(self, gates: int) -> Array:
        ranges = self.ranges(gates)
        height = ranges * math.tan(math.radians(self.elevation)) + ranges**2 / (2 * _EARTH_KM)
        return np.asarray(height <= CEILING_KM)

    def on_map(self, flags: Array, reach: int) -> Array:
        """At 1 km to a pixel, with the first ray upwards and the radar at (reach, reach)."""
        rays, gates = flags.shape
        south, east = np.ogrid[-reach : reach + 1, -reach : reach + 1]
        ray = np.floor(np.arctan2(east, -south) / (2 * math.pi) * rays).astype(int) % rays
        slant = np.hypot(south, east) / math.cos(math.radians(self.elevation))
        gate = np.floor((slant - self.start_km) / self.gate_km).astype(int)
        return np.asarray(flags[ray, gate.clip(0, gates - 1)] & (gate >= 0) & (gate < gates))

    def from_map(self, flags: Array, rays: int, gates: int) -> Array:
        reach, ranges = len(flags) // 2, self.ranges(gates)
        bearings = (np.arange(rays)[:, None] + 0.5) * 2 * math.pi / rays
        offsets = (-np.cos(bearings) * ranges, np.sin(bearings) * ranges)
        rows, columns = (np.rint(km).clip(-reach, reach).astype(int) + reach for km in offsets)
        return np.asarray(flags[rows, columns])


class Lowest(NamedTuple):
    """The sweep of a volume that is nearest to the ground, as its file describes it."""

    place: float  #: among the sweeps
    quiet: float  #: the value that stands for no echo, which some radars put above all others
    gate_km: float
    start_km: float
    elevation: float

    @property
    def sweep(self) -> Sweep:
        return Sweep(self.gate_km, self.start_km, self.elevation)

    def dbz(self, volume: Array) -> Array:
        """With NaN where there is no echo or no data."""
        values = volume.reshape(-1, *volume.shape[-2:])[int(self.place)]
        values = np.ma.filled(values.astype(np.float32), np.nan)
        return np.where(np.isclose(values, self.quiet), np.nan, values)


def polar_mask(
    dbz: ArrayLike, gate_km: float, start_km: float = 0, elevation: float = 0.5
) -> Array:
    """Mark the false echo in sweeps of reflectivity shaped (..., rays, gates).

    The rays make one full turn. The gates are `gate_km` long and begin `start_km` from the radar,
    and `elevation` is in degrees. NaN, masked cells and values under 0 dBZ are no echo.
    """
    sweeps, sweep = checked_frames(dbz), Sweep(gate_km, start_km, elevation)
    if not sweep.is_possible:
        raise UsageError(f"no radar has gates that lie as in {sweep}")
    mask = np.zeros(sweeps.shape, bool)
    for index in np.ndindex(sweeps.shape[:-2]) if sweeps.size else ():
        mask[index] = _false(np.ma.filled(sweeps[index].astype(np.float32), np.nan), sweep)
    return mask


def _false(dbz: Array, sweep: Sweep) -> Array:
    rays, gates = dbz.shape
    echo, low = dbz >= FAINTEST_DBZ, sweep.is_low(gates)
    reach = math.ceil(sweep.ranges(gates)[low].max(initial=0) + Texture.cell_margin)
    # Gates near the radar are tiny, so the size of a patch is judged on a map.
    smooth = sweep.on_map(echo & _is_smooth(dbz, sweep), reach)
    strong = sweep.on_map(dbz >= STRONG_DBZ, reach)
    cores = filled(smooth, 1, Texture.cell_fill) | filled(strong, 1, Texture.cell_fill)
    rain = spread(cores, round(Texture.cell_margin))
    return np.asarray(echo & low & ~sweep.from_map(rain, rays, gates))


def _is_smooth(dbz: Array, sweep: Sweep) -> Array:
    """Where nearly all of the eight points half a kilometre and one degree away agree."""
    rays, gates = dbz.shape
    along, across = min(gates, max(1, round(_STEP_KM / sweep.gate_km))), max(1, round(rays / 360))
    padded = np.pad(
        np.pad(dbz, [(across, across), (0, 0)], "wrap"), [(0, 0), (along, along)], "edge"
    )
    agreeing = np.zeros(dbz.shape, np.uint8)
    with np.errstate(invalid="ignore"):
        for ray in (0, across, 2 * across):
            for gate in (0, along, 2 * along):
                agreeing += abs(padded[ray : ray + rays, gate : gate + gates] - dbz) <= AGREEMENT_DB
    return agreeing >= round(9 * Texture.cell_fill)
