"""Cut a frame's echo into connected patches, and measure each: the one hot loop."""

from typing import NamedTuple

import numpy as np

from datacheck.arrays import Array, kernel


class Patches(NamedTuple):
    """Echo that is joined side to side. Every field but `pixels` has one entry per patch."""

    pixels: Array  #: flat indices into the frame, patch after patch
    size: Array
    strong: Array  #: whether any pixel is above the weakest level
    distance: Array  #: of its nearest pixel from the station, in pixels
    ragged: Array  #: the share of its outline beyond which echo resumes after one short gap

    def pixels_of(self, chosen: Array) -> Array:
        return np.compress(np.repeat(chosen, self.size), self.pixels)


def find_patches(echo: Array, strong: Array, station: tuple[float, float], gap: int) -> Patches:
    """The patches of one frame, whose outermost `gap + 1` rows and columns must be empty."""
    lit = int(np.count_nonzero(echo))
    pixels, table = np.empty(lit, np.int64), np.empty((lit, 5), np.float64)
    state = echo.astype(np.uint8).ravel()
    count = _flood(state, strong.ravel(), echo.shape[1], *station, gap, pixels, table)
    size, stronger, squared, outline, gaps = table[:count].T
    return Patches(pixels, size.astype(np.int64), stronger > 0, np.sqrt(squared), gaps / outline)


@kernel()
def _flood(
    state: Array,
    strong: Array,
    width: int,
    row: float,
    column: float,
    gap: int,
    queue: Array,
    table: Array,
) -> int:
    """Fill each patch breadth first. A pixel's state is 0 if dry, 1 if lit and 2 once queued."""
    count = head = tail = 0
    for seed in range(len(state)):
        if state[seed] != 1:
            continue
        start = tail
        state[seed] = 2
        queue[tail] = seed
        tail += 1
        stronger = outline = gaps = 0
        nearest = np.inf
        while head < tail:
            pixel = queue[head]
            head += 1
            stronger += strong[pixel]
            down, across = pixel // width - row, pixel % width - column
            squared = down * down + across * across
            if squared < nearest:
                nearest = squared
            for step in (-width, -1, 1, width):
                beside = pixel + step
                if state[beside] == 1:
                    state[beside] = 2
                    queue[tail] = beside
                    tail += 1
                elif state[beside] == 0:
                    outline += 1
                    gaps += state[beside + step * gap] != 0
        table[count, 0] = tail - start
        table[count, 1] = stronger
        table[count, 2] = nearest
        table[count, 3] = outline
        table[count, 4] = gaps
        count += 1
    return count
