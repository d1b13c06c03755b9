"""Rows of numbers that are rounded or jittered copies."""

from functools import partial
from math import sqrt

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.near.matches import (
    FEWEST_POINTS,
    MANY_NEIGHBOURS,
    MOST_COPIES,
    NEIGHBOURS,
    Matches,
    Sides,
    Surroundings,
    discoveries,
    has_crowds,
    read_again,
)
from datacheck.scan.near.neighbours import Neighbours, Pool
from datacheck.scan.near.sketches import Recipe
from datacheck.scan.reference import numbers_of
from datacheck.scan.split import Split
from datacheck.sources.block import Block

#: A copy is this near, as a share of the yardstick.
_RATIO, _SURE_RATIO, _QUICK_RATIO = 0.3, 0.15, 0.12
#: In standard deviations: a difference that rounding could make, and one that only it would.
_SLIGHT, _TINY = 0.05, 1e-3
#: So many slots that agree make a copy, whatever the text beside them says.
_CONVINCING_SLOTS = 8
#: A further partner of a row is about as near as the first, or this unlikely.
_PARTNER_CHANCE = 1e-3
_SMALL_TABLE, _CURVES = 100_000, 12


def row_matches(sides: Sides, points: Array, recipe: Recipe) -> Matches:
    span = sides.span
    pool, queries = (
        Pool(points[: span.start], sides.repeated, sides.scan.options.threads),
        points[span.start : span.stop],
    )
    if len(pool) < FEWEST_POINTS or recipe.slots < 2:
        return Matches.none()

    def sifted(curves: int, width: int, rank: int, ratio: float) -> Matches:
        """Judge the queries whose nearest neighbour stands out from the one at this rank."""
        found = Neighbours.none(len(queries), rank)
        pool.search([queries], found, range(curves), width)
        stands_out = found.squares[:, 0] < ratio**2 * found.squares[:, -1]
        return _judged(
            sides, points, recipe, np.flatnonzero(sides.is_asked & stands_out), NEIGHBOURS
        )

    if span.stop <= _SMALL_TABLE:
        if has_crowds(pool, [queries]):
            return _judged(sides, points, recipe, np.flatnonzero(sides.is_asked), MANY_NEIGHBOURS)
        return sifted(_CURVES, 16, min(len(pool), MOST_COPIES + 1), _RATIO)
    # A large table gets a quick search for close copies, and the full one only if it has some.
    quick = sifted(max(2, _CURVES * _SMALL_TABLE // span.stop), 2, 2, _QUICK_RATIO)
    return sifted(_CURVES, 8, 6, _RATIO) if len(quick.samples) else quick


def _judged(sides: Sides, points: Array, recipe: Recipe, asked: Array, count: int) -> Matches:
    if not len(asked):
        return Matches.none()
    samples, pool = (
        asked + sides.span.start,
        Pool(points[: sides.span.start], sides.repeated, sides.scan.options.threads),
    )
    found = Neighbours.none(len(samples), count)
    pool.search([points[samples]], found, range(_CURVES), 2 * count)
    # Rounding to levels hides how close the closest are, so they get the benefit of the doubt.
    rounding = _rounding(recipe)
    around = Surroundings.of(np.hypot(found.distances, rounding), len(pool))
    ratios = np.sqrt(np.maximum(0, found.squares[:, 0] - 2 * rounding**2)) / around.yardstick
    chances = np.where(ratios < _RATIO, around.chance(ratios, recipe.slots), 1)
    if not (is_suspect := discoveries(chances, int(sides.is_asked.sum()))).any():
        return Matches.none()
    return _confirmed(sides, points, recipe, samples[is_suspect], found[is_suspect])


def _confirmed(
    sides: Sides, points: Array, recipe: Recipe, samples: Array, found: Neighbours
) -> Matches:
    """Judge the suspects by their exact values, in the slots that can tell rows apart.

    Rows often agree in a column that has few values, so that is no evidence.
    """
    size, tried = sides.span.start - len(sides.repeated), int(sides.is_asked.sum())
    distances = np.hypot(found.distances, _rounding(recipe))
    around = Surroundings.of(distances, size)
    is_near = distances <= 1.5 * _RATIO * around.yardstick[:, None]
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
    is_copy = (ratios < _RATIO) & (telling >= np.where(has_same_words, 2, _CONVINCING_SLOTS))

    chances = np.where(is_copy, around.chance(ratios, telling), np.inf)

    def least(values: Array, is_counted: Array) -> Array:
        """For each suspect, over its pairs."""
        return np.minimum.reduceat(np.where(is_counted, values, np.inf), np.flatnonzero(ranks == 0))

    def discovered(is_counted: Array) -> Array:
        return discoveries(least(chances, is_counted), tried)

    # The rows of one person may differ in a column or two and be no copies.
    is_clear = has_same_words & (((gaps > 0).sum(axis=1) > 2) | (widest < _TINY))
    is_close = is_clear & (ratios < _SURE_RATIO)
    if sides.are_convincing(discovered(is_close).sum()):
        values = read_again(sides.scan, pairs[:, is_close], partial(_numbers, recipe))
        is_close[is_close] = ~_are_rescaled_edits(values[0], values[1])
    is_sure = sides.are_convincing(discovered(is_close).sum())
    is_sure |= bool(discovered(is_clear & (ratios < _TINY)).any())
    is_partner = (chances < _PARTNER_CHANCE) | (lengths <= 3 * least(lengths, is_copy)[rows])
    kept = is_copy & is_partner & discovered(is_copy)[rows]
    return Matches(pairs[0, kept], pairs[1, kept], is_sure).unless_a_class()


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


def _rounding(recipe: Recipe) -> float:
    """What rounding to levels adds to a distance."""
    return sqrt(recipe.slots / 6)


def _fine_slots(split: Split, recipe: Recipe) -> Array:
    """Flags the slots with a column whose values seldom recur."""
    reference = split.reference
    matrix, spans = reference.matrix, reference.layout.spans
    ordered = np.sort(np.hstack([matrix[:, spans[name]] for name in recipe.numbers]), axis=0)
    is_fine = (ordered[1:] > ordered[:-1]).sum(axis=0) >= 0.95 * max(8, len(ordered) - 1)
    return np.bincount(np.flatnonzero(is_fine) % recipe.slots, minlength=recipe.slots) > 0
