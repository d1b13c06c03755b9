"""Rows of numbers that are rounded or jittered copies."""

from math import sqrt

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.near.matches import (
    FEWEST_POINTS,
    MOST_COPIES,
    NEIGHBOURS,
    Matches,
    Sides,
    Surroundings,
    are_many,
    discoveries,
    read_again,
)
from datacheck.scan.near.neighbours import Neighbours, Pool
from datacheck.scan.near.sketches import Recipe
from datacheck.scan.split import Split

#: A copy is this near, as a share of the yardstick.
_RATIO, _SURE_RATIO, _QUICK_RATIO = 0.3, 0.15, 0.12
#: In standard deviations: a difference that rounding could make, and one that only it would.
_SLIGHT, _TINY = 0.05, 1e-3
#: So many slots that agree make a copy, whatever the text beside them says.
_CONVINCING_SLOTS = 8
#: A further partner of a row must be this unlikely.
_PARTNER_CHANCE = 1e-3
_SMALL_TABLE, _CURVES = 100_000, 12


def row_matches(sides: Sides, points: Array, recipe: Recipe) -> Matches:
    span = sides.span
    pool, queries = Pool(points[: span.start], sides.repeated), points[span.start : span.stop]
    if len(pool) < FEWEST_POINTS or recipe.slots < 2:
        return Matches.none()

    def sifted(curves: int, width: int, rank: int, ratio: float) -> Matches:
        """Judge the queries whose nearest neighbour stands out from the one at this rank."""
        found = Neighbours.none(len(queries), rank)
        pool.search([queries], found, range(curves), width)
        stands_out = found.squares[:, 0] < ratio**2 * found.squares[:, -1]
        return _judged(sides, points, recipe, np.flatnonzero(sides.is_asked & stands_out))

    if span.stop <= _SMALL_TABLE:
        return sifted(_CURVES, 16, min(len(pool), MOST_COPIES + 1), _RATIO)
    # A large table gets a quick search for close copies, and the full one only if it has some.
    quick = sifted(max(2, _CURVES * _SMALL_TABLE // span.stop), 2, 2, _QUICK_RATIO)
    return sifted(_CURVES, 8, 6, _RATIO) if len(quick.samples) else quick


def _judged(sides: Sides, points: Array, recipe: Recipe, asked: Array) -> Matches:
    if not len(asked):
        return Matches.none()
    samples, pool = asked + sides.span.start, Pool(points[: sides.span.start], sides.repeated)
    found = Neighbours.none(len(samples), NEIGHBOURS)
    pool.search([points[samples]], found, range(_CURVES), 64)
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
    is_near = distances <= 2 * _RATIO * Surroundings.of(distances, size).yardstick[:, None]
    is_near[:, 0] = True
    rows, ranks = np.nonzero(is_near)
    around = Surroundings.of(distances[rows], size)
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
    others = points[found.points[:, around.rank : min(size, NEIGHBOURS)]].astype(np.float32)
    usual = np.median(np.abs(others - points[samples, None]), axis=1)[rows] / recipe.levels
    is_telling &= gaps < usual / 2
    telling = is_telling.sum(axis=1)
    shares = np.where(is_telling, gaps, 0) / np.where(is_telling, usual, 1)
    ratios = np.maximum(
        np.linalg.norm(gaps, axis=1) * recipe.levels / around.yardstick,
        np.sqrt((shares**2).sum(axis=1) / np.maximum(1, telling)),
    )
    is_copy = (ratios < _RATIO) & (telling >= np.where(has_same_words, 2, _CONVINCING_SLOTS))

    chances = np.where(is_copy, around.chance(ratios, telling), 1)

    def best(is_counted: Array) -> Array:
        """The chance of each suspect's least likely pair."""
        return np.minimum.reduceat(np.where(is_counted, chances, 1), np.flatnonzero(ranks == 0))

    # The rows of one person may differ in a column or two and be no copies.
    is_clear = (ratios < _SURE_RATIO) & (((gaps > 0).sum(axis=1) > 2) | (widest < _TINY))
    is_sure = are_many(discoveries(best(is_clear), tried).sum(), tried)
    is_sure |= discoveries(best(ratios < _TINY), tried).any().item()
    least = best(is_copy)
    kept = discoveries(least, tried)[rows] & (chances <= least[rows].clip(_PARTNER_CHANCE))
    return Matches(pairs[0, kept], pairs[1, kept], is_sure)


def _rounding(recipe: Recipe) -> float:
    """What rounding to levels adds to a distance."""
    return sqrt(recipe.slots / 6)


def _fine_slots(split: Split, recipe: Recipe) -> Array:
    """Flags the slots with a column whose values seldom recur."""
    reference = split.reference
    matrix, spans = reference.matrix, reference.layout.spans
    ordered = np.sort(np.hstack([matrix[:, spans[name]] for name in recipe.numbers]), axis=0)
    is_fine = (np.diff(ordered, axis=0) > 0).sum(axis=0) >= 0.95 * max(8, len(ordered) - 1)
    return np.bincount(np.flatnonzero(is_fine) % recipe.slots, minlength=recipe.slots) > 0
