"""Rows of numbers that are rounded or jittered copies."""

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.near.matches import FEWEST_POINTS, MOST_COPIES, Matches, Sides, has_crowds
from datacheck.scan.near.neighbours import Neighbours, Pool
from datacheck.scan.near.row_suspects import RATIO, Trial, judged
from datacheck.scan.near.sketches import Recipe

_SMALL_TABLE, _CURVES = 100_000, 12
#: A hint may be this many times likelier by chance than a match. A false one only costs time.
_HINT_DOUBT = 2000
#: A row whose nearest neighbour is this near, as a share of the next, is always tried for a hint.
_STRIKING_RATIO = 0.12
#: One point in so many on a curve is seldom a copy, even of a row that has several.
_THINNING = 32


def row_matches(sides: Sides, points: Array, recipe: Recipe) -> Matches:
    span, tried = sides.span, int(sides.is_asked.sum())
    pool = Pool(points[: span.start], sides.repeated, sides.scan.options.threads)
    queries = points[span.start : span.stop]
    if len(pool) < FEWEST_POINTS or recipe.slots < 2:
        return Matches.none()

    def matches(is_suspect: Array, seeds: range, is_crowded: bool, tried: int) -> Matches:
        trial = Trial(sides, points, recipe, pool, seeds, is_crowded, tried)
        return judged(trial, np.flatnonzero(is_suspect & sides.is_asked) + span.start)

    # Curves are most of the work, so a large table must first give a hint on a few. They show
    # nearly all close copies, and some of the faint ones, which count only where there are many.
    if span.stop > _SMALL_TABLE:
        seeds = range(max(2, _CURVES * _SMALL_TABLE // span.stop))
        is_suspect, latest = _likeliest(pool, queries, sides.is_asked, seeds), seeds[-1:]
        is_crowded = has_crowds(pool, [queries], latest)
        if not len(matches(is_suspect, latest, is_crowded, tried // _HINT_DOUBT + 1).samples):
            return Matches.none()
    is_crowded = has_crowds(pool, [queries])
    is_suspect = sides.is_asked if is_crowded else _stand_out(pool, queries)
    return matches(is_suspect, range(_CURVES), is_crowded, tried)


def _stand_out(pool: Pool, queries: Array) -> Array:
    """Flags the queries that are far nearer to one point than to any beyond their likely copies."""
    found = Neighbours.none(len(queries), min(len(pool), MOST_COPIES + 1))
    pool.search([queries], found, range(_CURVES), 16)
    return np.asarray(found.squares[:, 0] < RATIO**2 * found.squares[:, -1])


def _likeliest(pool: Pool, queries: Array, is_asked: Array, seeds: range) -> Array:
    """Flags the queries whose nearest point stands out most, from the next or from a thin pool."""

    def two_nearest(seeds: range, width: int, step: int) -> Array:
        found = Neighbours.none(len(queries), 2)
        pool.search([queries], found, seeds, width, step)
        return found.squares.T

    nearest, second = two_nearest(seeds, 4, 1)
    is_striking = nearest < _STRIKING_RATIO**2 * second
    ratios = (nearest + 1) / (two_nearest(seeds[-1:], 2, _THINNING)[1] + 1)
    others = np.flatnonzero((ratios < RATIO**2) & is_asked & ~is_striking)
    is_striking[others[ratios[others].argsort(kind="stable")[: 64 + len(queries) // 8000]]] = True
    return np.asarray(is_striking)
