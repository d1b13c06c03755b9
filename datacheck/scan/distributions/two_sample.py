"""Whether two draws differ by more than chance, for many columns at once. NaN takes no part."""

import numpy as np

from datacheck.arrays import Array

_STRETCHES = 16
#: For steps: the shortest run that is cut, the shortest part, and the samples compared at a cut.
_LEAST_CUT, _LEAST_PART, _BESIDE_STEP = 40, 8, 64


def distance(usual: Array, other: Array) -> Array:
    """Kuiper's: the most by which the draws' shares differ for any one range of values."""
    gaps = _running_gaps(usual, other)
    return np.asarray(gaps.max(axis=1, initial=0) - gaps.min(axis=1, initial=0))


def critical(sizes: tuple[Array, Array], chance: float) -> Array:
    """The distance that like draws of these many independent samples pass with this chance."""
    level = 2.0
    for _ in range(4):
        level = np.sqrt(np.log(2 * (4 * level**2 - 1) / chance) / 2)
    size = np.sqrt(1 / (1 / np.maximum(1, sizes[0]) + 1 / np.maximum(1, sizes[1])))
    return np.asarray(level / (size + 0.155 + 0.24 / size))


def present(draw: Array) -> Array:
    return np.asarray(np.isfinite(draw).sum(axis=0))


def independent(
    usual: Array, other: Array, groups: tuple[float, float], *, sees_steps: bool = False
) -> tuple[Array, Array]:
    """How many independent samples each draw is worth, given that stored neighbours are alike.

    A short series cannot show how far it would wander, so where training's samples are alike, the
    other split's are taken to be no less so. With `sees_steps`, an abrupt change is no wandering.
    """
    clumping = _clumping_between_steps if sees_steps else _clumping
    first = np.minimum(groups[0], present(usual) / clumping(usual))
    second = np.minimum(groups[1], present(other) / clumping(other))
    alike = first * groups[1] / groups[0]
    return first, np.where(first < present(usual) / 2, np.minimum(alike, second), second)


def summaries(cells: Array) -> tuple[Array, Array]:
    """The mean and the deviation of each sample's lanes, as (samples, lanes)."""
    is_known = np.isfinite(cells)
    with np.errstate(all="ignore"):
        count = is_known.sum(axis=1)
        mean = np.where(is_known, cells, 0).sum(axis=1) / count
        squares = np.where(is_known, cells - mean[:, None], 0) ** 2
        return mean, np.sqrt(squares.sum(axis=1) / count)


def moments_differ(usual: Array, other: Array, least: float) -> Array:
    """A quick screen: whether means and deviations differ by this share of a deviation."""
    (mean, spread), (own_mean, own_spread) = summaries(usual[None]), summaries(other[None])
    with np.errstate(invalid="ignore"):
        gaps = np.abs(mean - own_mean) + np.abs(spread - own_spread)
    return np.asarray((gaps > least * np.minimum(spread, own_spread))[0])


def _running_gaps(usual: Array, other: Array) -> Array:
    """How far the first draw's share leads, at each of a column's sorted values."""
    # Rounded, so that a split stored as float32 ties with one stored as float64.
    with np.errstate(over="ignore"):
        values = np.concatenate([usual, other]).T.astype(np.float32, order="C")
    weights = np.concatenate(
        [
            sign * np.isfinite(each) / np.maximum(1, present(each))
            for sign, each in ((1, usual), (-1, other))
        ]
    )
    order = values.argsort(axis=1)
    values = np.take_along_axis(values, order, axis=1)
    gaps = np.take_along_axis(weights.T, order, axis=1).cumsum(axis=1)[:, :-1]
    return np.where(values[:, 1:] != values[:, :-1], gaps, 0)


def _clumping_between_steps(draw: Array) -> Array:
    factors = _clumping(draw)
    for at in np.flatnonzero(factors > 4):
        column = draw[:, at]
        if len(runs := _runs(column[np.isfinite(column)], 2)) > 1:
            within = max(_clumping(run[:, None])[0] for run in runs)
            # A series that wanders is clumped between any cuts too.
            factors[at] = within if 4 * within < factors[at] else factors[at]
    return factors


def _runs(values: Array, depth: int) -> list[Array]:
    """The values, cut where their level or their spread changes at once."""
    size = len(values)
    if not depth or size < _LEAST_CUT:
        return [values]
    ordered = np.sort(values)
    ranks = (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / size - 1
    scores = np.stack([ranks, 2 * np.abs(ranks)])
    sums = (scores - scores.mean(axis=1, keepdims=True)).cumsum(axis=1)
    cuts = np.arange(_LEAST_PART, size - _LEAST_PART + 1)
    cut = cuts[((sums[:, cuts - 1] ** 2).sum(axis=0) / (cuts * (size - cuts))).argmax()]
    before, after = values[:cut][-_BESIDE_STEP:, None], values[cut:][:_BESIDE_STEP, None]
    if distance(before, after) < critical((present(before), present(after)), 1e-3):
        return [values]
    return _runs(values[:cut], depth - 1) + _runs(values[cut:], depth - 1)


def _clumping(draw: Array) -> Array:
    """The factor by which the order inflates the variance of a mean: 1 in random order."""
    size = len(draw)
    if size < 8:
        return np.ones(draw.shape[1])
    ordered = np.sort(draw, axis=0)
    factors = np.ones(draw.shape[1])
    # Clipped values show a wandering level, and their distances from the middle a wandering size.
    low, middle, high = (
        np.take_along_axis(ordered, (share * (present(draw) - 1)).astype(int)[None], axis=0)
        for share in (0.05, 0.5, 0.95)
    )
    level = np.nan_to_num(np.clip(draw, low, high) - middle, posinf=0, neginf=0)
    level = level / np.maximum(1e-300, np.abs(level).max(axis=0))
    for scores in (level, np.abs(level)):
        scores = scores - scores.mean(axis=0)
        power = np.maximum(1e-300, (scores**2).mean(axis=0))
        likeness = 1 - (np.diff(scores, axis=0) ** 2).mean(axis=0) / (2 * power)
        likeness = np.where((likeness > 3 / np.sqrt(size)) & (power > 1e-299), likeness, 0)
        factors = np.maximum(factors, (1 + likeness) / np.maximum(1 / size, 1 - likeness))
        if length := size // _STRETCHES:
            means = scores[: length * _STRETCHES].reshape(_STRETCHES, length, -1).mean(axis=1)
            # As a series, the stretches' means may be alike in their turn.
            spread = means.var(axis=0, ddof=1)
            steps = (np.diff(means, axis=0) ** 2).mean(axis=0) / 2
            effect = length * spread / power
            effect *= np.where(effect > 2.5, np.maximum(1, 2 * spread / (steps + 1e-300) - 1), 0)
            factors = np.maximum(factors, effect)
    return np.minimum(factors, size)
