"""Whether a split's labels belong to its inputs. The cheapest evidence is tried first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.clues import Clues
from datacheck.scan.examples import Examples, class_marks, is_thin, label_ranks, stratified, variety
from datacheck.scan.giveaways import LEAST_VARIETY, Giveaways, standardised
from datacheck.scan.probe import STRONG, Probe
from datacheck.scan.samples import PROFILE
from datacheck.scan.split import Split

_OFFSETS = (0, 1, -1, 2, -2, 3, -3)
_MOST_TARGETS, _ENOUGH, _USUAL, _MANY, _MOST_CELLS = 10, 400, 2048, 1 << 15, 1 << 21


@dataclass(frozen=True)
class Alignment:
    split: Split
    clues: Clues

    @cached_property
    def is_varied(self) -> bool:
        labels = self.split.samples.labels
        return any(variety(each[each != 0]) >= LEAST_VARIETY for each in (labels[:_USUAL], labels))

    @cached_property
    def is_linked(self) -> bool:
        if self._is_plain:
            return True
        return any(probe.strength(self._targets(rows)) for rows, probe in self._probes())

    def offset(self, expected: int = 0) -> int:
        """How many rows later each sample's label stands. One that is expected needs less proof."""
        standings = dict(zip(_OFFSETS, self._standings, strict=True))
        if standings[best := max(_OFFSETS[1:], key=standings.__getitem__)] >= STRONG:
            return best
        return expected if standings[expected] >= STRONG / 3 else 0

    def late_offset(self) -> int:
        """The same for the last quarter of a split whose labels begin in step."""
        start = self.split.size * 3 // 4
        if self._is_plain:
            rows: Examples = self._profiles(_USUAL // 2, start)
        else:
            rows = self._examples.part(self._examples.samples >= start)
        if variety(self.split.samples.labels[rows.samples]) < LEAST_VARIETY:
            return 0
        probe = self._probe(rows, is_linear=True)
        standings = probe.standings(self._shifted(rows.samples, _OFFSETS))
        is_slipped = standings.max() >= STRONG and standings[0] < 3
        return _OFFSETS[standings.argmax()] if is_slipped and not self.holds_earlier_label() else 0

    def shows_link_in(self, other: Alignment) -> bool:
        """Whether the link is strong in as few samples as the other split could show it with."""
        labels = other.split.samples.labels[other._examples.samples]
        own = self.split.samples.labels[self._examples.samples]
        size = min(len(labels), variety(labels) * len(own) // max(1, variety(own)))
        rows = self._examples.part(slice(size))
        return self._probe(rows).strength(self._targets(rows)) >= STRONG

    def holds_earlier_label(self) -> bool:
        """Whether an input is the label of a row before, which shows that they are in step."""
        places, samples, cells = self.clues.places, self._examples.samples, self._examples.cells
        if len(places.labels) != 1 or not len(places.inputs):
            return False
        for lag in (1, 2, 3):
            earlier = Examples(samples - lag, cells).part(samples >= lag)
            found = Giveaways(self.split, earlier, places)
            if not found.class_count and found.ranked()[0][0] == 0:
                return True
        return False

    @cached_property
    def _is_plain(self) -> bool:
        """Whether the profiles of the samples show the link, so that no more need be read."""
        rows = self._profiles(_USUAL)
        if variety(self.split.samples.labels[rows.samples]) < LEAST_VARIETY:
            return False
        return bool(self._probe(rows).strength(self._targets(rows), is_thorough=False))

    def _probes(self) -> Iterator[tuple[Examples, Probe]]:
        yield self._examples, self._main_probe
        if self.split.size < 2 * len(self._examples.samples):
            return
        size, labels = min(_MANY, _MOST_CELLS // self.clues.layout.width), self.split.samples.labels
        head = np.flatnonzero(labels[:size])
        if size >= 4 * len(self._examples.samples) and variety(labels[head]) >= LEAST_VARIETY:
            rows = Examples.read(self.split, head)
        else:
            rows = self._profiles(_MANY // 4)
        if variety(labels[rows.samples]) >= LEAST_VARIETY:
            yield rows, self._probe(rows, is_linear=True)

    @cached_property
    def _examples(self) -> Examples:
        split, drawn, clues = self.split, Examples.drawn(self.split), self.clues
        is_few = len(drawn.samples) < min(_ENOUGH, int(np.count_nonzero(split.samples.labels)))
        if not (clues.opaque or is_few or is_thin(split, drawn.samples)):
            return drawn
        most = _USUAL if len(clues.places.texts) or clues.layout.width < 2048 else _USUAL // 4
        return Examples.read(split, stratified(split, most), clues.look)

    @cached_property
    def _main_probe(self) -> Probe:
        return self._probe(self._examples)

    @cached_property
    def _standings(self) -> Array:
        return self._main_probe.standings(self._shifted(self._examples.samples, _OFFSETS))

    def _profiles(self, most: int, start: int = 0) -> Profiles:
        span = self.split.size - start
        samples = start + np.random.default_rng(0).choice(span, min(most, span), replace=False)
        samples = samples[self.split.samples.labels[samples] != 0]
        return Profiles(samples, self.split.samples.profiles[:PROFILE, samples].T)

    def _probe(self, rows: Examples, *, is_linear: bool = False) -> Probe:
        if isinstance(rows, Profiles):
            return Probe.of(standardised(rows.cells), is_linked=False)
        return self.clues.probe(rows.cells, is_linear=is_linear)

    def _targets(self, rows: Examples) -> Array:
        """What the scan keeps of each label and, if that is many numbers, some of those."""
        targets, columns = self._shifted(rows.samples, (0,))[0], self.clues.places.labels
        is_classes = len(set(self.split.samples.labels[rows.samples].tolist())) <= _MOST_TARGETS
        if isinstance(rows, Profiles) or len(columns) < 2 or is_classes:
            return np.asarray(targets)
        return np.hstack([targets, rows.cells[:, columns[:: len(columns) // 32 | 1]]])

    def _shifted(self, samples: Array, offsets: tuple[int, ...]) -> Array:
        """The labels' ranks and classes, as (offsets, samples, columns)."""
        others = (np.add.outer(offsets, samples) % self.split.size).ravel()
        marks = class_marks(self.split.samples.labels[others], _MOST_TARGETS)
        targets = np.column_stack([label_ranks(self.split, others), marks])
        return targets.reshape(len(offsets), len(samples), targets.shape[1])


class Profiles(Examples):
    """Rows that hold only the scan's few numbers for each sample."""
