"""Tensors that are noisy, re-encoded, resized, rescaled, mirrored or turned copies."""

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
    are_many,
    discoveries,
    has_crowds,
)
from datacheck.scan.near.neighbours import Neighbours, Pool
from datacheck.scan.near.thumbnails import RADIUS, WIDTH, Whitening, extents, poses

#: A copy is this near, as a share of the yardstick; or its correlation is higher by this much.
_RATIO, _GAP = 0.45, 0.28
#: The same, for a further partner of a sample that has one.
_PARTNER_RATIO, _PARTNER_GAP = 0.6, 0.2
_SURE_RATIO, _RICH_TILES = 0.25, 12
#: Real data has more faint look-alikes than its local dimension predicts.
_FAINT_DOUBT = 100
#: Few queries can afford a wider search.
_SPARE_WORK = 100_000
#: What rounding to int8 may add to a distance.
_ROUNDING = 4 / RADIUS
#: A mirror or a change of scale leaves a point as it was, but for the rounding of a few levels.
_SAME_SQUARE = 2


def tensor_matches(sides: Sides, thumbnails: Array) -> Matches:
    span, is_filled = sides.span, np.asarray(thumbnails[: sides.span.stop].any(axis=1))
    is_pooled = is_filled[: span.start].copy()
    is_pooled[sides.repeated] = False
    samples = np.flatnonzero(sides.is_asked & is_filled[span.start :]) + span.start
    if not len(samples) or is_pooled.sum() < FEWEST_POINTS:
        return Matches.none()
    whitening = Whitening.of(thumbnails, np.flatnonzero(is_pooled))
    points, threads = whitening.points(thumbnails[: span.start]), sides.scan.options.threads
    pool = Pool(points, np.flatnonzero(~is_pooled), threads)
    queries = [whitening.points(pose) for pose in poses(thumbnails[samples])]

    found, tried = Neighbours.none(len(samples), MOST_COPIES + 2), len(samples)
    pool.search(queries, found, range(24), max(24, min(256, _SPARE_WORK // tried)))
    # Neighbours that were missed make a match look better than it is, so suspects get more work.
    is_suspect = np.isfinite(_weigh(found, len(pool))[0])
    is_dense = np.median(found.distances[:, MOST_COPIES // 2]) < _RATIO * RADIUS
    is_crowded = bool(is_dense) and has_crowds(pool, queries)
    is_suspect |= is_crowded
    if not is_suspect.any():
        return Matches.none()
    samples, found = (
        samples[is_suspect],
        found[is_suspect].widened(MANY_NEIGHBOURS if is_crowded else NEIGHBOURS),
    )
    pool.search([pose[is_suspect] for pose in queries], found, range(24, 36), 384)
    chances, ratios, gaps = _weigh(found, len(pool), is_crowded)

    is_found = discoveries(chances, tried)
    # A spot of clutter or a lone blob recurs with no copying, so a few of those prove nothing.
    is_rich = extents(thumbnails[samples] - whitening.centre) >= _RICH_TILES
    is_same = found.squares[:, 0] <= _SAME_SQUARE
    originals = np.unique(found.points[is_found, 0])
    is_close = ratios[:, 0] < _SURE_RATIO
    proofs = np.where(is_rich | is_same, chances, 1) * np.where(is_close, 1, _FAINT_DOUBT)
    if not discoveries(proofs, tried).any() and not are_many(len(originals) // 2, tried):
        return Matches.none()
    is_clear = discoveries(np.where(is_rich & is_close, chances, 1), tried)
    is_sure = (
        sides.are_convincing(is_clear.sum(), int(sides.is_asked.sum()))
        or (is_clear & is_same).any()
    )
    is_copy = is_found[:, None] & ((ratios < _PARTNER_RATIO) | (gaps > _PARTNER_GAP))
    return Matches.of(samples, found.points, is_copy, is_sure).unless_a_class()


def _weigh(found: Neighbours, points: int, is_crowded: bool = False) -> tuple[Array, Array, Array]:
    """The chance of each query's nearest neighbour, and the ratio and gap of every neighbour."""
    distances = np.hypot(found.distances / RADIUS, _ROUNDING)
    around = Surroundings.of(distances, points, is_crowded)
    yardstick, nearest = around.yardstick[:, None], distances[:, : around.rank]
    ratios, gaps = nearest / yardstick, (yardstick**2 - nearest**2) / 2
    is_close = (ratios[:, 0] < _RATIO) | (gaps[:, 0] > _GAP)
    return np.where(is_close, around.chance(ratios[:, 0], WIDTH), np.inf), ratios, gaps
