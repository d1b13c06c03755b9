"""How nearly one column of the inputs decides the label.

Sort the samples by the column, and compare the labels of neighbours. That needs no model, and
serves numbers, categories, gaps and any smooth function alike.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.labels.examples import Examples, class_marks, label_ranks, variety
from datacheck.scan.plan import Plan
from datacheck.scan.reference import Layout
from datacheck.scan.split import Split

#: With fewer samples off the commonest label, a column may match by chance.
LEAST_VARIETY = 15
_MOST_SORTED, _MOST_TEXTS, _FEW_CLASSES, _SCREENED_CELLS = 40, 256, 20, 1 << 19


@dataclass(frozen=True)
class Places:
    """The columns of a layout's matrix by their role."""

    names: Array  #: each column's feature
    inputs: Array  #: that hold numbers or times
    texts: Array  #: inputs that hold the code of a text
    labels: Array  #: that hold numbers

    @classmethod
    def of(cls, layout: Layout, plan: Plan, label_names: list[str]) -> Places:
        widths = [span.stop - span.start for span in layout.spans.values()]
        labels = set(label_names)

        def role(name: str) -> int:
            if name in labels:
                return 3 * (name not in layout.coded)
            if not plan.is_input(name):
                return 0
            return 2 * (plan.traits[name].kind == "text") if name in layout.coded else 1

        roles = np.repeat(list(map(role, layout.spans)), widths)
        names = np.array(list(layout.spans), object).repeat(widths)
        return cls(names, *(np.flatnonzero(roles == each) for each in (1, 2, 3)))


@dataclass(frozen=True)
class Giveaways:
    split: Split
    examples: Examples
    places: Places

    @cached_property
    def labels(self) -> Array:
        return np.asarray(self.split.samples.labels[self.examples.samples])

    @cached_property
    def class_count(self) -> int:
        """Zero if the label is a quantity."""
        count = len(set(self.labels.tolist()))
        most = _FEW_CLASSES if len(self.places.labels) == 1 else len(self.labels)
        return count if count <= min(most, len(self.labels) / 4) else 0

    @property
    def is_varied(self) -> bool:
        return variety(self.labels) >= LEAST_VARIETY

    def ranked(self) -> list[tuple[float, int]]:
        """The likeliest columns with their doubts, least first."""
        columns = np.concatenate([self._screened(), self.places.texts[:_MOST_TEXTS]])
        return sorted(zip(self.doubts(columns).tolist(), columns.tolist(), strict=True))

    def doubts(self, columns: Array, lag: int = 0) -> Array:
        """0 where a column decides the label, or that of `lag` samples before; 1 by chance."""
        order = np.argsort(self.examples.cells[:, columns].T, kind="stable")
        samples, size = np.maximum(0, self.examples.samples - lag), len(self.labels)
        if self.class_count:
            _, codes, counts = np.unique(self.split.samples.labels[samples], False, True, True)
            steps = np.count_nonzero(np.diff(codes[order]), axis=1)
            least, chance = len(counts) - 1, size - (counts**2).sum() / size
        else:
            ranks = label_ranks(self.split, samples)
            steps, least = np.abs(np.diff(ranks[order])).sum(axis=1), np.ptp(ranks)
            chance = 2 * np.sort(ranks) @ (2 * np.arange(size) - size + 1) / size
        return np.asarray((steps - least) / max(1, chance - least))

    def equal_to(self, wanted: Array) -> list[int | None]:
        """For each of these columns, the first input that equals it."""
        cells, inputs = self.examples.cells, self.places.inputs
        found: list[int | None] = []
        for column in wanted.T:
            # The rows of its extremes leave few inputs to compare in full.
            order = np.argsort(column, kind="stable")[: np.isfinite(column).sum()]
            left = inputs if variety(column[order]) else inputs[:0]
            for rows in (order[-2:], order[:2], order[:: len(order) // 16 + 1], order):
                left = left[(cells[np.ix_(rows, left)] == column[rows, None]).all(axis=0)]
            found.append(int(left[0]) if len(left) else None)
        return found

    def _screened(self) -> Array:
        """Of many numbers, only those that correlate best with the label are sorted."""
        inputs, cells = self.places.inputs, self.examples.cells
        if len(inputs) <= _MOST_SORTED:
            return inputs
        rows = slice(max(128, _SCREENED_CELLS // cells.shape[1]))
        ranks = label_ranks(self.split, self.examples.samples[rows])
        targets = standardised(np.column_stack([ranks, class_marks(self.labels[rows], 10)]))
        strengths = ((targets.T @ standardised(cells[rows])) ** 2).sum(axis=0)
        if (gaps := np.isnan(cells[rows])).any():
            strengths = np.maximum(strengths, ((targets.T @ standardised(gaps)) ** 2).sum(axis=0))
        return inputs[np.argsort(-strengths[inputs], kind="stable")[:_MOST_SORTED]]


def standardised(cells: Array) -> Array:
    """Columns of float32 with mean 0 and deviation 1. What is not finite becomes the mean."""
    cells = cells.astype(np.float64)
    blank = ~(np.abs(cells) < 1e100)
    cells[blank] = 0
    # Whatever rounding leaves of a constant column must not be blown up.
    mean = cells.sum(axis=0) / np.maximum(1, len(cells) - blank.sum(axis=0))
    cells -= mean
    cells[blank] = 0
    deviation = np.sqrt(np.einsum("ij,ij->j", cells, cells) / max(1, len(cells)))
    cells /= np.where(deviation > 1e-12 * np.abs(mean), deviation, np.inf)
    return cells.astype(np.float32)
