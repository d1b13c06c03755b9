"""Simulated radar, for demonstrations and tests: drifting storms, and phantom rain to add to them.

It has the look of radar and a future that partly follows from its past. It is no weather model.
"""

from collections.abc import Sequence

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError

TOP_LEVEL = 14
SPELL_HOURS = 9  #: about how long a wet or dry spell, and a wind, lasts
BIRTHS = 4e-5  #: storms per km² and hour, in a wet spell
MARGIN_KM = 100  #: storms are born this far outside the frame too, and drift in
LONGEST_LIFE_HOURS = 7


def storms(
    frames: int, *, size: int = 240, km_per_pixel: float = 1.0, minutes: float = 10, seed: int = 0
) -> Array:
    """uint8 levels from 0 to 14, shaped (frames, size, size), with `minutes` between frames.

    Storms are born in wet spells, drift with a slowly turning wind, grow and decay.
    """
    if not (frames >= 0 and size > 0 and km_per_pixel > 0 and minutes > 0):
        raise UsageError("size, km_per_pixel and minutes must be above 0, and frames not negative")
    rng = np.random.default_rng(seed)
    hours = minutes / 60
    lead = int(LONGEST_LIFE_HOURS / hours) + 1  # so that the first frame has grown storms too
    steps, side = lead + frames, size * km_per_pixel

    wetness, *gusts = (_wander(rng, steps, SPELL_HOURS / hours) for _ in range(3))
    wind = (-8, 28) + 10 * np.stack(gusts, axis=1)  # km/h down and across: mostly from the west
    drift = np.cumsum(wind * hours, axis=0)

    expected = (wetness > -0.2) * BIRTHS * (side + 2 * MARGIN_KM) ** 2 * hours
    born = np.repeat(np.arange(steps), rng.poisson(expected))
    origin = rng.uniform(-MARGIN_KM, side + MARGIN_KM, (len(born), 2)) - drift[born]
    life = rng.uniform(2, LONGEST_LIFE_HOURS, len(born)) / hours
    width = rng.uniform(7, 22, (len(born), 2))
    peak = rng.uniform(3, 9, len(born))

    # Fine structure that travels with the wind, and repeats every frame's width.
    grain = np.tile(np.exp(0.25 * _smooth_noise(rng, size, 3 / km_per_pixel)), (2, 2))
    axis = np.arange(size) * km_per_pixel
    levels = np.zeros((frames, size, size), np.uint8)
    for frame, step in zip(levels, range(lead, steps), strict=True):
        age = (step - born) / life
        alive = np.flatnonzero((age > 0) & (age < 1))
        if len(alive):
            # A bell is the product of one along each axis, so one matrix product sums them all.
            offset = (axis - (origin[alive] + drift[step])[..., None]) / width[alive, :, None]
            bells = np.exp(-np.minimum(offset**2 / 2, 20)).astype(np.float32)
            strength = (peak[alive] * np.sin(np.pi * age[alive])).astype(np.float32)
            # Not `@`: on a busy machine, BLAS's threads cost ten times what the product does.
            field = np.einsum("sr,sc->rc", bells[:, 0] * strength[:, None], bells[:, 1])
            top, left = np.round(-drift[step] / km_per_pixel).astype(int) % size
            frame[:] = np.minimum(field * grain[top : top + size, left : left + size], TOP_LEVEL)
    return levels


def with_phantom_rain(
    levels: Array,
    frames: Sequence[int] | Array | slice,
    *,
    station: tuple[float, float] | None = None,
    km_per_pixel: float = 1.0,
    seed: int = 0,
) -> Array:
    """A copy of a stack of frames, with false echo in those that `frames` indexes.

    It looks as insects and birds do after dusk: speckle of the weakest level round the station (by
    default the middle pixel), which thickens to a solid core on one side. Rain is left as it is.
    """
    if levels.ndim != 3:
        raise UsageError(f"levels must be shaped (frames, rows, columns), not {levels.shape}")
    rng = np.random.default_rng(seed)
    height, width = levels.shape[1:]
    row, column = (height // 2, width // 2) if station is None else station
    down, across = np.ogrid[:height, :width]
    place = ((across - column) + 1j * (down - row)) * km_per_pixel
    haze = 0.3 * np.exp(-((abs(place) / 95) ** 4))
    result = levels.copy()
    for index in np.atleast_1d(np.arange(len(levels))[frames]):
        core = rng.uniform(20, 50) * np.exp(2j * np.pi * rng.random())
        chance = haze + rng.uniform(0.6, 1.5) * np.exp(-((abs(place - core) / 38) ** 2))
        result[index][(rng.random(chance.shape) < chance) & (result[index] == 0)] = 1
    return result


def _wander(rng: np.random.Generator, steps: int, span: float) -> Array:
    """A series of unit variance that forgets its past in about `span` steps."""
    window = np.hanning(int(2 * span) + 3)
    noise = rng.standard_normal(steps + len(window) - 1)
    return np.convolve(noise, window / np.linalg.norm(window), "valid")


def _smooth_noise(rng: np.random.Generator, size: int, pixels: float) -> Array:
    """A periodic field of unit variance, blurred over `pixels`."""
    damping = np.exp(-2 * (np.pi * pixels * np.fft.fftfreq(size)) ** 2)
    blur = np.outer(damping, damping)
    noise = np.fft.ifft2(np.fft.fft2(rng.standard_normal((size, size))) * blur).real
    field: Array = (noise / np.sqrt(np.mean(blur**2))).astype(np.float32)
    return field
