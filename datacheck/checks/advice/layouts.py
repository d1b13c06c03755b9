"""Tell in which order an image's cells lie, from which of them are alike.

A cell is most like the one a row above it, so the true length of a row shows in the flat values,
whatever shape they were given. Distances are only compared, so scale and outliers do not matter.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from datacheck.arrays import Array

_LEAST_SIDE, _MOST_CHANNELS = 8, 16
_MOST_PLACES = 8192
_SIGNIFICANT = 4.5


@dataclass(frozen=True)
class Image:
    """One way to read a flat run of cells."""

    height: int
    width: int
    channels: int
    is_planar: bool  #: channels first

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> Image | None:
        """What a sample's last axes hold. Any axes before them run over frames."""
        if len(shape) >= 3 and shape[-1] <= _MOST_CHANNELS and shape[-1] < min(shape[-3:-1]):
            image = cls(shape[-3], shape[-2], shape[-1], False)
        elif len(shape) >= 2:
            image = cls(shape[-2], shape[-1], shape[-3] if len(shape) >= 3 else 1, True)
        else:
            return None
        return image if min(image.height, image.width) >= _LEAST_SIDE else None

    @property
    def cells(self) -> int:
        return self.height * self.width * self.channels

    @property
    def pixel_step(self) -> int:
        return 1 if self.is_planar else self.channels

    @property
    def row_step(self) -> int:
        return self.width * self.pixel_step

    def rivals(self) -> list[Image]:
        """The images that a careless reshape turns into this one."""
        turned = replace(self, height=self.width, width=self.height)
        others = [replace(each, is_planar=not self.is_planar) for each in (self, turned)]
        by_step = {each.row_step: each for each in (others[1], turned, others[0])}
        return [each for step, each in by_step.items() if step != self.row_step]


def true_layout(images: Array, given: Image) -> Image | None:
    """The rival that explains the images, which are flat rows, better than their shape does."""
    distances, best = _Distances(images, given), None
    for rival in given.rivals():
        if distances.favour(rival, best or given):
            best = rival
    if best is None and _has_seams(images, given, distances):
        return replace(given, is_planar=True)
    return best


class _Distances:
    """How far cells differ from those a given number of steps on."""

    def __init__(self, images: Array, given: Image) -> None:
        reach = max(2 * each.row_step for each in (given, *given.rivals()))
        end = given.cells - min(reach, given.cells // 2)
        stride = next(n for n in range(end // _MOST_PLACES + 1, end) if np.gcd(n, given.cells) == 1)
        self._images, self._end, self._stride = images, end, stride
        self._pixel_step = given.pixel_step
        self._known: dict[int, Array] = {}

    def favour(self, rival: Image, given: Image) -> bool:
        if not (self.shows_rows(rival) and self.is_nearer(rival.row_step, given.row_step)):
            return False
        # A pattern that repeats every few rows, or along a row, makes a likeness of its own.
        if given.row_step % rival.row_step:
            return not self.shows_rows(given) or rival.row_step < given.row_step
        return not self.is_nearer(given.pixel_step, rival.pixel_step)

    def shows_rows(self, image: Image) -> bool:
        """Whether a cell is more like the one below it than like those well to either side."""
        aside = max(2, image.width // 3) * image.pixel_step
        if 2 * self._pixel_step <= image.row_step:  # Set like channels against each other.
            aside += -aside % self._pixel_step
        steps = (image.row_step - aside, image.row_step + aside)
        return all(self.is_nearer(image.row_step, step, 0.08) for step in steps)

    def is_nearer(self, step: int, other: int, least: float = 0.01) -> bool:
        """A sign test, which blank ground and masked cells take no part in."""
        if max(step, other) + self._end > self._images.shape[1]:
            return False
        wins = (self._at(step) < self._at(other)).sum(axis=0)
        losses = (self._at(step) > self._at(other)).sum(axis=0)
        # Samples may share a pattern, so each place is one witness, however many samples agree.
        votes = (wins - losses).astype(float)
        return bool(
            votes.sum() > max(least * (wins + losses).sum(), _SIGNIFICANT * sqrt(votes @ votes))
        )

    def _at(self, step: int) -> Array:
        if step not in self._known:
            here = self._images[:, : self._end : self._stride]
            with np.errstate(invalid="ignore", over="ignore"):
                there = self._images[:, step : step + self._end : self._stride]
                self._known[step] = np.abs(there - here)
        return self._known[step]


def _has_seams(images: Array, given: Image, distances: _Distances) -> bool:
    """Unlike images that were joined end to end show as bands, even if they are only noise."""
    if given.is_planar or given.channels == 1:
        return False
    rows: Array = images.reshape(len(images), given.channels * given.height, given.width)
    rows = (
        np.nan_to_num(rows[:32], posinf=0, neginf=0).transpose(1, 0, 2).reshape(rows.shape[1], -1)
    )
    rows = rows / (np.abs(rows).max() or 1)
    levels = np.column_stack([rows.mean(axis=1), rows.std(axis=1)])
    steps = np.abs(np.diff(levels, axis=0)).sum(axis=1)
    is_seam = np.arange(1, len(rows)) % given.height == 0
    if steps[is_seam].max() <= max(rows.std(), 3 * steps[~is_seam].max()):
        return False
    return not distances.is_nearer(given.row_step, given.width)
