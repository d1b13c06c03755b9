"""The numbers that a probe sees of a sample: its columns, categories, texture and words."""

from __future__ import annotations

import re
from dataclasses import dataclass
from math import prod
from zlib import crc32

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.labels.examples import laid_out
from datacheck.scan.labels.giveaways import Places, standardised
from datacheck.scan.labels.probe import Probe
from datacheck.scan.plan import Plan
from datacheck.scan.reference import Layout, numbers_of
from datacheck.sources.block import Block, Column

_BAG, _MOST_TEXTS, _MOST_TENSORS, _COMMONEST = 256, 32, 8, 12
_MOST_PAIRED, _MOST_SQUARED, _CELLS_SEEN, _LONG = 16, 256, 256, 16


@dataclass(frozen=True)
class Clues:
    layout: Layout
    places: Places
    tensors: dict[str, tuple[int, ...]]  #: the shapes of inputs that may have a texture
    opaque: list[str]  #: inputs of which the draw holds only a code: free text, large or ragged

    @classmethod
    def of(cls, layout: Layout, places: Places, plan: Plan, free_texts: set[str]) -> Clues:
        shaped = [n for n, trait in plan.traits.items() if trait.shape and plan.is_input(n)]
        shapes = {name: tuple(filter(None, plan.traits[name].shape)) for name in shaped}
        tensors = [n for n in shaped if n not in layout.coded and prod(shapes[n]) >= _LONG]
        opaque = sorted(layout.coded.intersection(shaped) | free_texts)[:_MOST_TENSORS]
        return cls(layout, places, {n: shapes[n] for n in tensors[:_MOST_TENSORS]}, opaque)

    def look(self, block: Block, samples: Array) -> Array:
        """Rows as the draw has them, followed by a sketch of each opaque input."""
        sketches = np.zeros((len(samples), len(self.opaque), 2 * _BAG))
        for at, name in enumerate(self.opaque):
            if name in block.columns:
                column = block.columns[name].take(samples)
                for sample in range(len(samples)):
                    sketch = _sketch(column.slice(sample, sample + 1))
                    sketches[sample, at, : len(sketch)] = sketch
        rows = laid_out(self.layout, block, samples)
        return np.hstack([rows, sketches.reshape(len(samples), -1)]) if self.opaque else rows

    def probe(self, cells: Array, *, is_linear: bool = False) -> Probe:
        is_seen = np.zeros(self.layout.width, bool)
        is_seen[self.places.inputs] = True
        made = [_marks(cells[:, column]) for column in self.places.texts[:_MOST_TEXTS]]
        made.append(cells[:, self.layout.width :])
        for name, shape in self.tensors.items():
            span = self.layout.spans[name]
            if len(shape) > 1:
                # Neighbouring cells of an image say much the same.
                is_seen[span] = np.arange(prod(shape)) % (prod(shape) // _CELLS_SEEN | 1) == 0
            if not is_linear:
                made.append(_texture(cells[:, span].reshape(-1, *shape)))
        numbers = cells[:, np.flatnonzero(is_seen)]
        gaps = np.isnan(numbers)
        made.append(gaps[:, gaps.any(axis=0)][:, :_MOST_SQUARED])
        if not is_linear and numbers.shape[1] <= _MOST_PAIRED:
            made += map(_halves_of_ids, numbers.T)
        # A column of zeros stands in where nothing varies.
        plain = np.hstack([_tamed(each) for each in (np.zeros((len(cells), 1)), numbers, *made)])
        plain = plain[:, np.flatnonzero(plain.any(axis=0)) if plain.any() else [0]]
        if is_linear:
            return Probe.of(plain, is_linked=False)
        left, right = np.triu_indices(min(plain.shape[1], _MOST_PAIRED), 1)
        derived = np.hstack([np.abs(plain[:, :_MOST_SQUARED]), plain[:, left] * plain[:, right]])
        return Probe.of(plain, standardised(derived))


def _tamed(cells: Array) -> Array:
    """Standardised, with no wild value left to decide a correlation."""
    scores = standardised(cells)
    if len(wild := np.flatnonzero(np.abs(scores).max(axis=0, initial=0) > 6)):
        centred = scores[:, wild] - np.median(scores[:65, wild], axis=0)
        usual = np.median(np.abs(centred[:65]), axis=0)
        scores[:, wild] = standardised(np.arcsinh(centred / np.where(usual > 0, usual, 0.1)))
    return scores


def _marks(codes: Array) -> Array:
    """A column for each of the commonest categories, and four that halve all of them at random."""
    codes = np.nan_to_num(codes).astype(np.int64)
    categories, counts = np.unique(codes, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:_COMMONEST]
    marks = codes[:, None] == categories[order[counts[order] >= 5]]
    halves = 4 * (_COMMONEST < len(categories) < len(codes) / 2)
    return np.hstack([marks, codes[:, None] >> np.arange(halves) & 1])


def _halves_of_ids(column: Array) -> Array:
    """Whole numbers that recur may name users or products, whose order means nothing."""
    ids, codes = np.unique(np.nan_to_num(column), return_inverse=True)
    is_id = _COMMONEST < len(ids) < len(column) / 2 and not (ids % 1).any()
    return np.random.default_rng(0).integers(2, size=(len(ids), _MOST_PAIRED * is_id))[codes]


def _texture(samples: Array) -> Array:
    """The level, spread and roughness at several scales, and a bag of any tokens."""
    with np.errstate(all="ignore"):
        flat = samples.reshape(len(samples), -1).astype(np.float32)
        size = flat.shape[1]
        seen = flat[:, :: size // 1024 | 1]
        found = [seen.mean(axis=1), seen.std(axis=1), seen.min(axis=1), seen.max(axis=1)]
        strides = {1, 2, 4, 8, 16, *(prod(samples.shape[axis:]) for axis in range(2, samples.ndim))}
        for stride in sorted(each for each in strides if each < size):
            every = size // _CELLS_SEEN | 1
            steps = flat[:, stride::every] - flat[:, :-stride:every]
            found.append(np.abs(steps).mean(axis=1))
        is_tokens = samples.ndim == 2 and size <= 4096 and not (seen % 1).any()
        return np.column_stack([*found, *([_bags(seen.astype(np.int64))] if is_tokens else [])])


def _bags(tokens: Array) -> Array:
    slots = tokens % _BAG + _BAG * np.arange(len(tokens))[:, None]
    return np.sqrt(np.bincount(slots.ravel(), minlength=_BAG * len(tokens))).reshape(-1, _BAG)


def _sketch(sample: Column) -> Array:
    """At most 2 * _BAG numbers for a column with one sample."""
    if sample.is_text:
        words = re.findall(rb"[\w\x80-\xff]+", sample.values[:4096].tobytes().lower())
        slots = np.array([crc32(word) % (2 * _BAG) for word in words], np.int64)
        return np.bincount(slots) > 0
    if not (size := sample.values.size):
        return np.zeros(0)
    cells = numbers_of(sample).reshape(1, *sample.sample(0).shape)
    spots = cells.ravel()[np.arange(_BAG // 2) * size // (_BAG // 2)]
    return np.concatenate([[size], spots, _texture(cells)[0]])
