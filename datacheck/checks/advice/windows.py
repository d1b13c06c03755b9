"""What window-overlap says of the shifts that it found: their size, cause and fix."""

from dataclasses import dataclass

import numpy as np

from datacheck.arrays import Array
from datacheck.checks.advice import dividing
from datacheck.scan.runner import Scan
from datacheck.scan.windows.grid import Grid
from datacheck.wording import counted, listed

_MOST_RANGES = 8


@dataclass(frozen=True)
class Cutting:
    """How the windows were cut, as far as the shifts between them show."""

    grid: Grid
    shifts: Array  #: a row for each conclusive pair, along `grid.shape`

    @property
    def lengths(self) -> Array:
        return np.array([self.grid.members[0].planes, *self.grid.shape[1:]])

    @property
    def is_series(self) -> bool:
        """Whether the windows slide along one axis, and hold no pictures."""
        return len(self.grid.members[0].shape) <= 2 and self.shifts.any(axis=0).sum() <= 1

    def is_boundary(self, pairs: Array, spans: Array) -> bool:
        """At a single cut, one split lies to one side of the other and only a fringe overlaps.

        `pairs` go with the shifts, and `spans` has the first and last sample of both splits.
        """
        count, size = len(np.unique(pairs[:, 1])), np.ptp(spans[1]) + 1
        is_one_sided = any(
            ((along > 0).all() or (along < 0).all())
            and (2 * count <= size or (self.is_series and count < length))
            for along, length in zip(self.shifts.T, self.lengths, strict=True)
        )
        is_straight = (np.count_nonzero(self.shifts, axis=1) == 1).any()
        return bool(is_one_sided and is_straight and _are_orderly(np.unique(pairs, axis=0), spans))

    def shift(self, offsets: Array) -> str:
        member = self.grid.members[0]
        units = ["frame", "frame", "row", "column"]
        if self.is_series:
            units = ["cell" if len(member.shape) == 1 and not member.is_lagged else "step"] * 4
        elif len(member.sides) == 1:
            units[::3] = ("column", "row") if member.channel_axis == -1 else ("row", "column")
        steps = zip(abs(offsets).tolist(), units, strict=True)
        words = [counted(step, unit) for step, unit in steps if step]
        return f"shifted by {listed(words)}" if words else "cut to another size"

    def cause(self, is_boundary: bool) -> str:
        if is_boundary:
            return "The splits meet with no gap, so windows on either side of the cut share cells."
        kind = "Sliding windows" if self.is_series else "Overlapping patches or clips"
        return f"{kind} were cut first and split afterwards, so neighbours fell on both sides."

    def fix(self, scan: Scan, split: str, partners: dict[str, Array], is_boundary: bool) -> str:
        ranges = {
            name: _ranges(self._widened(samples, scan.splits[name].size))
            for name, samples in partners.items()
        }
        if not is_boundary or scan.dataset.is_cut or max(map(len, ranges.values())) > _MOST_RANGES:
            return self._split_by_time(scan) if self.is_series else _split_by_scene(scan)
        lines = [f"# Leave a gap: drop the windows that reach into {split}."]
        for name, dropped in ranges.items():
            size = scan.splits[name].size
            lines.append(f"keep = np.delete(np.arange({size}), np.r_[{', '.join(dropped)}])")
            lines.append(dividing.kept(scan, name))
        return "\n".join(lines)

    @property
    def _gap(self) -> int:
        """How many of the next windows each one reaches into."""
        axis = self.shifts.any(axis=0).argmax()
        stride = np.gcd.reduce(self.shifts[:, axis])
        return int((self.lengths[axis] - 1) // stride if stride else self.lengths.max())

    def _widened(self, samples: Array, size: int) -> Array:
        """At the end of a series, also the windows whose overlap is too slight to be found."""
        tail = np.arange(max(0, size - self._gap), size)
        return tail if self.is_series and np.isin(samples, tail).all() else samples

    def _split_by_time(self, scan: Scan) -> str:
        lines = [
            "# Split each series first, and cut windows from each part.",
            "# Or put all the windows of one series in time order, and leave a gap:",
        ]
        for name, span in scan.spans.items():
            gap = 0 if span.stop == scan.starts[-1] else min(len(span), self._gap)
            lines.append(dividing.taken(scan, "", name, f"{span.start}:{span.stop - gap}"))
        return "\n".join(lines)


def _are_orderly(pairs: Array, spans: Array) -> bool:
    """Unlike stray shifted copies, the pairs at a cut interlock, or follow the stored order."""
    early, late = pairs.T
    if len(pairs) >= 1.25 * max(len(np.unique(early)), len(np.unique(late))):
        return True
    depths = (pairs - spans[:, 0]) / np.maximum(1, np.ptp(spans, axis=1))
    are_at_opposite_ends = (abs(depths[:, 0] - depths[:, 1]) > 0.75).all()
    steps = np.diff(late)
    return bool(are_at_opposite_ends or (len(steps) > 2 and steps.max() > 1 and steps.min() >= 0))


def _split_by_scene(scan: Scan) -> str:
    return (
        "# Split whole scenes or days. `scene` names the one of each sample.\n"
        "names, which = np.unique(scene, return_inverse=True)\n"
        "place = (np.random.default_rng(0).permutation(len(names))[which] + 0.5) / len(names)\n"
        f"{dividing.divided(scan)}"
    )


def _ranges(samples: Array) -> list[str]:
    runs = np.split(samples, np.flatnonzero(np.diff(samples) > 1)[:_MOST_RANGES] + 1)
    return [f"{run[0]}:{run[-1] + 1}" for run in runs]
