"""Whether a split's labels belong to its inputs. The cheapest evidence is tried first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.cells.samples import PROFILE
from datacheck.scan.labels.clues import Clues
from datacheck.scan.labels.examples import (
    Examples,
    class_marks,
    is_thin,
    label_ranks,
    stratified,
    variety,
)
from datacheck.scan.labels.giveaways import LEAST_VARIETY, Giveaways, standardised
from datacheck.scan.labels.probe import STRONG, Probe, accord_by_key
from datacheck.scan.split import Split

_OFFSETS = (0, 1, -1, 2, -2, 3, -3)
_NO_LINK, _ALIKE, _KEYED = 3.0, 0.3, 4.0
_FEWEST_KEYS, _MOST_KEYED = 12, 32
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
        if self._plain:
            return True
        is_probed = any(probe.strength(self._targets(rows)) for rows, probe in self._probes())
        return is_probed or self._is_linked_by_keys()

    @cached_property
    def _keys(self) -> list[int]:
        """The columns that may name users or products: many whole numbers, or many texts."""
        places, cells = self.clues.places, self._drawn.cells
        columns = np.concatenate([places.texts, places.inputs]).tolist()
        if len(columns) > _MOST_KEYED:
            return []
        known = {at: np.unique(cells[np.isfinite(cells[:, at]), at]) for at in columns}
        return [at for at, own in known.items() if len(own) > _FEWEST_KEYS and not (own % 1).any()]

    def _is_linked_by_keys(self) -> bool:
        """A key says nothing until it recurs, which takes more samples than the draw has."""
        if not self._keys:
            return False
        samples = np.flatnonzero(self.split.samples.labels)
        most = min(4 * _MANY, _MOST_CELLS // self.clues.layout.width, len(samples))
        rows = Examples.read(
            self.split, np.sort(np.random.default_rng(0).choice(samples, most, False))
        )
        targets = self._shifted(rows.samples, (0,))[0]
        return any(accord_by_key(rows.cells[:, at], targets) >= _KEYED for at in self._keys)

    def offset(self, expected: int = 0) -> int:
        """How many rows later each sample's label stands. One that is expected needs less proof."""
        standings = dict(zip(_OFFSETS, self._standings, strict=True))
        if standings[best := max(_OFFSETS[1:], key=standings.__getitem__)] >= STRONG:
            return best
        return expected if standings[expected] >= _NO_LINK else 0

    def is_hinted_with(self, others: list[Alignment]) -> bool:
        """Whether the splits' evidence of a link adds up to something, though none proves it."""
        return sum(float(each._standings[0]) for each in (self, *others)) >= _NO_LINK

    def late_offset(self) -> int | None:
        """The same for the last quarter, if its link is lost; 0 if no offset brings it back."""
        last = self._quarter(3)
        if variety(self.split.samples.labels[last.samples]) < LEAST_VARIETY:
            return None
        standings = self._linear_standings(last, _OFFSETS)
        if standings[0] >= _NO_LINK:
            return None
        if standings.max() >= STRONG:
            return None if self.holds_earlier_label() else _OFFSETS[standings.argmax()]
        # A few summaries of each sample may lose a link that its cells still show.
        whole = self._examples.part(self._examples.samples >= self.split.size * 3 // 4)
        is_varied = variety(self.split.samples.labels[whole.samples]) >= LEAST_VARIETY
        if is_varied and self._linear_standings(whole, (0,))[0] >= STRONG:
            return None
        # In sorted data the last classes may simply be harder to tell apart.
        first = self._quarter(0)
        if variety(self.split.samples.labels[first.samples]) < LEAST_VARIETY:
            return None
        both = np.concatenate([first.samples, last.samples])
        early, late = np.split(standardised(self._shifted(both, (0,))[0]), [len(first.samples)])
        is_alike = np.abs(early.mean(axis=0) - late.mean(axis=0)).max() < _ALIKE
        return 0 if is_alike and self._linear_standings(first, (0,))[0] >= 2 * STRONG else None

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
    def _plain(self) -> Examples | None:
        """Rows that the scan kept and that show the link at once, so that no more need be read."""
        for is_drawn in (False, True):
            rows = self._drawn if is_drawn else self._profiles(_USUAL)
            if variety(self.split.samples.labels[rows.samples]) >= LEAST_VARIETY:
                probe = self._probe(rows, is_linear=True)
                if probe.strength(self._targets(rows), is_thorough=False):
                    return rows
        return None

    def _quarter(self, index: int) -> Examples:
        span = range(self.split.size * index // 4, self.split.size * (index + 1) // 4)
        rows = self._plain or self._examples
        if isinstance(rows, Profiles):
            return self._profiles(_USUAL // 2, span)
        return rows.part((rows.samples >= span.start) & (rows.samples < span.stop))

    def _linear_standings(self, rows: Examples, offsets: tuple[int, ...]) -> Array:
        return self._probe(rows, is_linear=True).standings(self._shifted(rows.samples, offsets))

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
    def _drawn(self) -> Examples:
        return Examples.drawn(self.split)

    @cached_property
    def _examples(self) -> Examples:
        split, drawn, clues = self.split, self._drawn, self.clues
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

    def _profiles(self, most: int, span: range | None = None) -> Profiles:
        start, size = (0, self.split.size) if span is None else (span.start, len(span))
        samples = start + np.random.default_rng(0).choice(size, min(most, size), replace=False)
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
