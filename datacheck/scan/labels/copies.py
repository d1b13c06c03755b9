"""Columns of the inputs that copy the label: suspected in a draw, and confirmed on all samples."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.cells.feature import hashes_of
from datacheck.scan.labels.examples import class_marks, laid_out
from datacheck.scan.labels.giveaways import Giveaways
from datacheck.scan.plan import Plan
from datacheck.scan.reference import Layout
from datacheck.sources.block import Block, Column

_MOST_MARKS = 64


class Copy(NamedTuple):
    columns: list[int]
    originals: list[int]  #: the label's columns that they equal; none if they only name its classes

    def confirmed(self, found: Giveaways) -> tuple[Array, Array]:
        """The labelled samples in which it is a copy, and those in which it is not."""
        split, columns = found.split, self.columns + self.originals
        whole, names = split.reference.layout, found.places.names[columns]
        layout = _narrowed(whole, names)
        shifts = [layout.spans[name].start - whole.spans[name].start for name in names]
        look = partial(_compared, layout, np.add(columns, shifts), bool(self.originals))
        labelled = np.flatnonzero(split.samples.labels)
        keys = np.concatenate([keys for _, keys in split.revisit(look, labelled)])
        agrees = keys if self.originals else _in_usual_pair(keys, split.samples.labels[labelled])
        return labelled[agrees], labelled[~agrees]


def copies_of_label(
    plan: Plan, found: Giveaways, ranked: list[tuple[float, int]]
) -> Iterator[Copy]:
    cells, labels = found.examples.cells, found.places.labels.tolist()
    certain = [column for doubt, column in ranked if not doubt]
    if len(labels) == 1:
        for column in [*found.equal_to(cells[:, labels]), *certain]:
            if column is not None and np.array_equal(cells[:, column], cells[:, labels[0]]):
                yield Copy([column], labels)
    elif 0 < len(labels) <= _MOST_MARKS:
        yield from _copies_of_vector(plan, found)
    for column in certain:
        if len(np.unique(cells[:, column])) == found.class_count:
            yield Copy([column], [])
    if 2 < found.class_count <= _MOST_MARKS:
        marks = found.equal_to(class_marks(found.labels, _MOST_MARKS))
        if marks.count(None) <= 1:
            yield Copy(sorted(column for column in marks if column is not None), [])


def _copies_of_vector(plan: Plan, found: Giveaways) -> Iterator[Copy]:
    """A sequence that predicts its next step copies a part, and an autoencoder has one shape."""
    cells, names = found.examples.cells, found.places.names
    labels = [each for each in found.places.labels.tolist() if len(np.unique(cells[:, each])) > 1]
    pairs = zip(found.equal_to(cells[:, labels]), labels, strict=True)
    if equal := {column: label for column, label in pairs if column is not None}:
        own, other = (plan.traits[names[each]].shape for each in next(iter(equal.items())))
        is_whole = len(equal) == len(labels) and (own != other or found.class_count)
        if is_whole or other == ():
            yield Copy(list(equal), list(equal.values()))


def _narrowed(layout: Layout, names: Array) -> Layout:
    spans, width = {}, 0
    for name in dict.fromkeys(names):
        span = layout.spans[name]
        spans[name] = slice(width, width := width + span.stop - span.start)
    return Layout(spans, layout.coded.intersection(spans), width)


def _compared(layout: Layout, columns: Array, is_paired: bool, block: Block, at: Array) -> Array:
    """Whether the first half of the columns equals the second, or else a hash of them all."""
    cells = laid_out(layout, block, at)[:, columns]
    if not is_paired:
        return hashes_of(Column(cells))
    own, labels = np.hsplit(cells, 2)
    return np.asarray(((own == labels) | np.isnan(labels)).all(axis=1))


def _in_usual_pair(keys: Array, labels: Array) -> Array:
    """Flags the samples whose key and label are each the other's commonest companion."""
    _, firsts, pairs, counts = np.unique(keys + labels * np.uint64(3), True, True, True)
    order, votes = np.argsort(-counts, kind="stable"), np.zeros(len(counts), int)
    for side in (keys, labels):
        votes[order[np.unique(side[firsts[order]], return_index=True)[1]]] += 1
    return np.asarray(votes[pairs] == 2)
