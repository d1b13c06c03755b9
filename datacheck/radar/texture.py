"""Tell false echo from rain by its texture.

Rain fills the beam, so neighbouring pixels agree and its outline is clean. Insects, birds and
clutter are scattered targets close to the weakest level, so they light pixels one by one, and even
a solid swarm frays into speckle at its edge.
"""

from dataclasses import dataclass

import numpy as np

from datacheck.arrays import Array

#: A coarser pixel is larger than a speck, so a shower and an insect would look alike.
COARSEST_KM = 2


@dataclass(frozen=True, kw_only=True)
class Texture:
    """The method's scales. Distances are in km and areas in km²."""

    reach: float = 150  #: farther out, the beam passes above what flies or stands on the ground
    speck: float = 4  #: a patch of the weakest level this small is smaller than a shower
    speckle: float = 1000  #: this much in specks is more than rain's own fringes and fixed clutter
    cell_fill: float = 0.75  #: stronger echo that fills this share of 3 x 3 km is a rain cell
    cell_margin: float = 8  #: how far a cell's own weak fringe extends
    sheet: float = 50  #: from this size, a patch has enough outline to be judged by it
    ragged: float = 0.4  #: the share of an outline that is frayed, above which it is not rain's
    isolation: float = 3  #: a speck this close to a larger patch is a part of it

    def mask(
        self, echo: Array, strong: Array, station: tuple[float, float], km_per_pixel: float
    ) -> Array:
        """The false echo of one frame.

        A second pass finds nothing: cells and spared patches stay whole, and a patch is cut only
        where the remnant lies beside one of them.
        """
        from datacheck.radar.patches import find_patches  # imports numba

        def pixels(km: float) -> int:
            return min(round(km / km_per_pixel), max(echo.shape))

        gap, area = max(1, pixels(1)), km_per_pixel**2
        rim = gap + 1
        echo, strong = np.pad(echo, rim), np.pad(strong, rim)
        patches = find_patches(echo, strong, (station[0] + rim, station[1] + rim), gap)
        in_reach = patches.distance * km_per_pixel <= self.reach
        specks = in_reach & ~patches.strong & (patches.size * area <= self.speck)
        near_cell = spread(filled(strong, gap, self.cell_fill), pixels(self.cell_margin))

        false = _drawn(patches.pixels_of(specks), echo) & ~near_cell
        if np.count_nonzero(false) * area >= self.speckle:
            # The air is full of false targets: only what looks like rain is kept.
            sheets = (patches.size * area >= self.sheet) & (patches.ragged < self.ragged)
            false = _drawn(patches.pixels_of(in_reach & ~sheets), echo) & ~near_cell
        else:
            larger = echo & ~_drawn(patches.pixels_of(specks), echo)
            false &= ~spread(larger, pixels(self.isolation))
        return false[rim:-rim, rim:-rim]


def _drawn(pixels: Array, like: Array) -> Array:
    flags = np.zeros(like.shape, bool)
    flags.ravel()[pixels] = True
    return flags


def filled(strong: Array, step: int, fill: float) -> Array:
    """Where enough of the 3 x 3 points, `step` pixels apart, are strong."""
    count = strong.view(np.uint8)
    for axis in (0, 1):
        before, count = count, count.copy()
        source, target = before.swapaxes(0, axis), count.swapaxes(0, axis)
        target[step:] += source[:-step]
        target[:-step] += source[step:]
    return count >= round(9 * fill)


def spread(flags: Array, distance: int) -> Array:
    """Grow the flags by a distance along both axes, nearly doubling it with each shift."""
    flags = flags.copy()
    for view in (flags, flags.T):
        grown = 0
        while grown < distance:
            step = min(grown + 1, distance - grown)
            view[step:] |= view[:-step]
            view[:-step] |= view[step:]
            grown += step
    return flags
