"""The classic rule: thin echo of the weakest level alone, round the station, is false."""

from dataclasses import dataclass

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class Disc:
    radius: float = 80  #: km
    coverage: float = 0.5  #: echo over this share of the disc is rain
    stray_limit: int = 5  #: this many stronger pixels in the disc are rain

    def __post_init__(self) -> None:
        if not self.radius > 0:
            raise UsageError(f"radius must be above 0 km, not {self.radius}")
        if not 0 < self.coverage <= 1:
            raise UsageError(f"coverage must be above 0 and at most 1, not {self.coverage}")
        if not self.stray_limit >= 1:
            raise UsageError(f"stray_limit must be 1 or more, not {self.stray_limit}")

    def mask(
        self, echo: Array, strong: Array, station: tuple[float, float], km_per_pixel: float
    ) -> Array:
        """The false echo of one frame: all of the disc's echo, strays included, or none."""
        rows, columns = np.ogrid[: echo.shape[0], : echo.shape[1]]
        reach = self.radius / km_per_pixel
        disc = (columns - station[1]) ** 2 <= reach * reach - (rows - station[0]) ** 2
        inside: Array = echo & disc
        thin = np.count_nonzero(inside) < self.coverage * np.count_nonzero(disc)
        weak = np.count_nonzero(strong & disc) < self.stray_limit
        return inside if thin and weak else np.zeros_like(inside)
