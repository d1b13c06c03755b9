"""Judge the rows that may be copies: by their sketches, and then by their exact values."""

from dataclasses import dataclass, replace
from functools import partial
from math import sqrt

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.near.matches import (
    MANY_NEIGHBOURS,
    NEIGHBOURS,
    Matches,
    Sides,
    Surroundings,
    discoveries,
    read_again,
)
from datacheck.scan.near.neighbours import Neighbours, Pool
from datacheck.scan.near.sketches import Recipe
from datacheck.scan.reference import numbers_of
from datacheck.scan.split import Split
from datacheck.sources.block import Block

#: A copy is this near, as a share of the yardstick.
RATIO, _SURE_RATIO = 0.3, 0.15
#: In standard deviations: a difference that rounding could make, and one that only it would.
_SLIGHT, _TINY = 0.05, 1e-3
#: So many slots that agree make a copy, whatever the text beside them says.
_CONVINCING_SLOTS = 8
#: A further partner of a row is about as near as the first, or this unlikely.
_PARTNER_CHANCE = 1e-3
#: In a pool of this size even many neighbours are local. They are sought for so many suspects.
_LARGE_POOL, _FEW_SUSPECTS = 20_000, 2000
#: So many neighbours are judged at a time, to bound the memory.
_BATCH = 1 << 22


@dataclass(frozen=True)
class Trial:
    sides: Sides
    points: Array  #: of all splits
    recipe: Recipe
    pool: Pool
    seeds: range  #: of the curves on which neighbours are sought
    is_crowded: bool
    tried: int  #: the rows that the suspects were picked from

    @property
    def rounding(self) -> float:
        """What rounding to levels adds to a distance."""
        return sqrt(self.recipe.slots / 6)

    def surroundings(self, distances: Array) -> Surroundings:
        return Surroundings.of(distances, len(self.pool), self.is_crowded)


def judged(trial: Trial, samples: Array) -> Matches:
    if not len(samples):
        return Matches.none()
    # The more rows are tried, the surer their local dimension must be for a copy to stand out.
    is_thorough = len(trial.pool) > _LARGE_POOL and len(samples) < _FEW_SUSPECTS + trial.tried / 20
    count = MANY_NEIGHBOURS if trial.is_crowded or is_thorough else NEIGHBOURS
    if (batches := -(-len(samples) * count // _BATCH)) > 1:
        share = replace(trial, tried=trial.tried // batches + 1)
        return Matches.joined([judged(share, samples[at::batches]) for at in range(batches)])
    found, width = Neighbours.none(len(samples), count), max(2, 6 // len(trial.seeds)) * count
    trial.pool.search([trial.points[samples]], found, trial.seeds, width)
    # Rounding to levels hides how close the closest are, so they get the benefit of the doubt.
    around = trial.surroundings(np.hypot(found.distances, trial.rounding))
    ratios = np.sqrt(np.maximum(0, found.squares[:, 0] - 2 * trial.rounding**2)) / around.yardstick
    chances = np.where(ratios < RATIO, around.chance(ratios, trial.recipe.slots), 1)
    if not (is_suspect := discoveries(chances, trial.tried)).any():
        return Matches.none()
    return _confirmed(trial, samples[is_suspect], found[is_suspect])


def _confirmed(trial: Trial, samples: Array, found: Neighbours) -> Matches:
    """Judge the suspects by their exact values, in the slots that can tell rows apart.

    Rows often agree in a column that has few values, so that is no evidence.
    """
    sides, points, recipe, size = trial.sides, trial.points, trial.recipe, len(trial.pool)
    distances = np.hypot(found.distances, trial.rounding)
    around = _without_rounding(trial, found)
    is_near = distances <= 1.5 * RATIO * distances[:, around.rank, None]
    is_near[:, 0] = True
    rows, ranks = np.nonzero(is_near)
    around = around[rows]
    pairs = np.stack([samples[rows], found.points[rows, ranks]])
    exact = read_again(
        sides.scan,
        pairs,
        lambda block: np.column_stack([*recipe.scores(block), recipe.word_hashes(block) >> 11]),
    )
    gaps, has_same_words = np.abs(exact[0] - exact[1])[:, :-1], np.equal(*exact[:, :, -1])
    widest = gaps.max(axis=1)
    is_telling = (gaps > 0) | (
        _fine_slots(sides.scan.training, recipe) & (widest < _SLIGHT)[:, None]
    )

    # Nor is a slot in which the other neighbours come as close.
    others = found.points[:, around.rank : min(size, around.rank + NEIGHBOURS)]
    usual = _usual_gaps(points, samples, others)[rows] / recipe.levels
    is_telling &= gaps < usual / 2
    telling = is_telling.sum(axis=1)
    shares = np.where(is_telling, gaps, 0) / np.where(is_telling, usual, 1)
    lengths = np.linalg.norm(gaps, axis=1)
    ratios = np.maximum(
        lengths * recipe.levels / around.yardstick,
        np.sqrt((shares**2).sum(axis=1) / np.maximum(1, telling)),
    )
    is_copy = (ratios < RATIO) & (telling >= np.where(has_same_words, 2, _CONVINCING_SLOTS))

    chances = np.where(is_copy, around.chance(ratios, telling), np.inf)

    def least(values: Array, is_counted: Array) -> Array:
        """For each suspect, over its pairs."""
        return np.minimum.reduceat(np.where(is_counted, values, np.inf), np.flatnonzero(ranks == 0))

    def discovered(is_counted: Array) -> Array:
        return discoveries(least(chances, is_counted), trial.tried)

    # The rows of one person may differ in a column or two and be no copies.
    is_clear = has_same_words & (((gaps > 0).sum(axis=1) > 2) | (widest < _TINY))
    is_close = is_clear & (ratios < _SURE_RATIO)
    if sides.are_convincing(discovered(is_close).sum(), trial.tried):
        values = read_again(sides.scan, pairs[:, is_close], partial(_numbers, recipe))
        is_close[is_close] = ~_are_rescaled_edits(values[0], values[1])
    is_sure = sides.are_convincing(discovered(is_close).sum(), trial.tried)
    is_sure |= bool(discovered(is_clear & (ratios < _TINY)).any())
    is_partner = (chances < _PARTNER_CHANCE) | (lengths <= 3 * least(lengths, is_copy)[rows])
    kept = is_copy & is_partner & discovered(is_copy)[rows]
    return Matches(pairs[0, kept], pairs[1, kept], is_sure).unless_a_class()


def _without_rounding(trial: Trial, found: Neighbours) -> Surroundings:
    """Where rows lie as close as the levels do, rounding would pass for room and for dimensions."""
    around = trial.surroundings(np.sqrt(np.maximum(found.distances**2 - trial.rounding**2, 1e-18)))
    blur = (trial.rounding / around.yardstick[:, None]) ** 2
    return replace(around, spread=around.spread + around.spacings * blur)


def _numbers(recipe: Recipe, block: Block) -> Array:
    columns = recipe.columns(block, recipe.numbers)
    return np.hstack([numbers_of(column).reshape(block.size, -1) for _, column in columns])


def _are_rescaled_edits(one: Array, other: Array) -> Array:
    """Rows that differed in a column or two, until each was scaled by its own sum or moments."""
    gaps, order, rows = other - one, one.argsort(axis=1), np.arange(len(one))
    found = np.zeros(len(one), bool)
    # Of three pairs of columns, one is free of both edits, and gives the line that the rest lie on.
    for rank in range(min(3, one.shape[1] // 2)):
        low, high = (rows, order[:, rank]), (rows, order[:, -1 - rank])
        with np.errstate(all="ignore"):
            slope = (gaps[high] - gaps[low]) / (one[high] - one[low])
            line = gaps[low][:, None] + slope[:, None] * (one - one[low][:, None])
            fitting = (np.abs(gaps - line) < 0.05 * np.abs(gaps)).sum(axis=1)
        found |= (fitting >= max(4, one.shape[1] - 2)) & (fitting < one.shape[1])
    return found


def _usual_gaps(points: Array, samples: Array, others: Array) -> Array:
    gaps = (np.abs(slot[others] - slot[samples, None].astype(np.int32)) for slot in points.T)
    return np.column_stack([np.median(each, axis=1) for each in gaps])


def _fine_slots(split: Split, recipe: Recipe) -> Array:
    """Flags the slots with a column whose values seldom recur."""
    reference = split.reference
    matrix, spans = reference.matrix, reference.layout.spans
    ordered = np.sort(np.hstack([matrix[:, spans[name]] for name in recipe.numbers]), axis=0)
    is_fine = (ordered[1:] > ordered[:-1]).sum(axis=0) >= 0.95 * max(8, len(ordered) - 1)
    return np.bincount(np.flatnonzero(is_fine) % recipe.slots, minlength=recipe.slots) > 0
