"""Find the order of one split's channels or columns that makes it like training."""

from itertools import permutations

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.distributions import two_sample
from datacheck.scan.distributions.comparison import Pair

_CHANCE = 1e-6
_MOST_MOVED = 256
_SIGNIFICANT = 5.0


def colour_order(pair: Pair) -> list[int] | None:
    """Colours are so alike that only their differences within a picture tell them apart."""
    if len(pair.lanes) not in (3, 4) or min(len(pair.usual), len(pair.other)) < 12:
        return None
    known, tints = _in_order(_tints(pair.usual), (0, 1, 2)), _tints(pair.other)
    centre, spread = _moments(known)
    gaps, ratios = {}, {}
    for order in permutations(range(3)):
        own_centre, own_spread = _moments(_in_order(tints, order))
        wider = np.maximum(spread, own_spread) + 1e-300
        gaps[order] = np.nan_to_num(np.abs(own_centre - centre) / wider)
        ratios[order] = np.abs(spread - own_spread) / wider
    best, stored = min(gaps, key=lambda order: gaps[order].sum()), gaps[0, 1, 2]
    if stored.max() < 0.3 or 2.5 * gaps[best][:-1].sum() >= stored[:-1].sum():
        return None
    # Taking samples as independent eases one test and tightens the other, so both counts are fair.
    sizes = np.minimum(pair.groups, (len(pair.usual), len(pair.other)))
    for worth in (sizes, two_sample.independent(known, _in_order(tints, (0, 1, 2)), pair.groups)):
        noise = np.sqrt(1 / np.maximum(1, worth[0]) + 1 / np.maximum(1, worth[1]))
        # Any order but BGR is a rare mistake, and needs a closer fit.
        slack = 3 * noise + 0.1 if best == (2, 1, 0) else np.minimum(0.25, 2.5 * noise)
        is_mended = np.maximum(gaps[best], ratios[best] / 1.5) <= slack
        if is_mended.all() and (stored / noise).max() >= _SIGNIFICANT:
            return [*best, *range(3, len(pair.lanes))]
    return None


def _tints(cells: Array) -> tuple[Array, Array, Array]:
    """The mean and deviation of channel minus channel, as (samples, 3, 3), and the brightness."""
    colours = cells[..., :3]
    mean, deviation = two_sample.summaries(colours - np.roll(colours, -1, axis=2))
    means, deviations = np.zeros((2, len(cells), 3, 3))
    one, two = np.arange(3), np.roll(np.arange(3), -1)
    means[:, one, two], means[:, two, one] = mean, -mean
    deviations[:, one, two] = deviations[:, two, one] = deviation
    return means, deviations, two_sample.summaries(colours)[0].sum(axis=1)


def _in_order(tints: tuple[Array, Array, Array], order: tuple[int, ...]) -> Array:
    """No order changes the brightness, which shows up skies and seas that are simply blue."""
    means, deviations = (each[:, order, np.roll(order, -1)] for each in tints[:2])
    return np.column_stack([means, deviations - np.roll(deviations, -1, axis=1), tints[2]])


def _moments(draw: Array) -> tuple[Array, Array]:
    mean, deviation = two_sample.summaries(draw[None])
    return mean[0], deviation[0]


def lane_order(pair: Pair) -> list[int] | None:
    """For lanes that are unlike each other: each stray one must match another's place."""
    width = len(pair.lanes)
    if width < 2:
        return None
    usual, other = (each[:, :8].reshape(-1, width) for each in (pair.usual, pair.other))
    screened = np.flatnonzero(two_sample.moments_differ(usual, other, 0.5))
    if len(screened) < 2:
        return None
    means = [two_sample.summaries(each[..., screened])[0] for each in (pair.usual, pair.other)]
    worth = two_sample.independent(means[0], means[1], pair.groups)
    apart = two_sample.distance(usual[:, screened], other[:, screened])
    is_sure = apart >= np.maximum(0.5, two_sample.critical(worth, _CHANCE / width))
    # Categories that trade their frequencies are no proof, so flags alone never count.
    is_sure &= [len(np.unique(usual[:, lane])) > 3 for lane in screened]
    if not is_sure.any() or len(screened) > _MOST_MOVED:
        return None
    one, two = (
        np.nanquantile(each[:, screened], np.linspace(0.05, 0.95, 10), axis=0)
        for each in (usual, other)
    )
    scale = np.ptp(one, axis=0)[:, None] + np.ptp(two, axis=0) + 1e-300
    costs = np.nan_to_num(np.abs(one[..., None] - two[:, None]).mean(axis=0) / scale, nan=1e300)
    order = np.arange(width)
    for _ in screened:
        place, source = np.unravel_index(costs.argmin(), costs.shape)
        order[screened[place]] = screened[source]
        costs[place], costs[:, source] = np.inf, np.inf
    left = two_sample.distance(usual[:, screened], other[:, order[screened]])
    is_mended = left <= np.minimum(0.45, 0.05 + two_sample.critical(worth, 0.01 / len(screened)))
    is_moved = order[screened] != screened
    is_proven = (is_sure & is_moved).any() and is_mended[is_moved].all() and is_mended.mean() > 0.9
    return order.tolist() if is_proven else None
