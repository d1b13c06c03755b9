"""A cheap probe of whether inputs say anything about labels, judged against permuted labels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.labels.giveaways import standardised

#: A strength, in deviations of what permuted labels give, that leaves no doubt.
STRONG = 10.0
_BATCH, _MOST_BATCHES, _LINKED, _NEIGHBOURS, _WIDEST_LINKED = 12, 17, 768, 3, 512


@dataclass(frozen=True)
class Probe:
    """Its scores are the best correlation, the sum of all squared ones, and neighbours' accord."""

    features: Array  #: standardised, a row per sample
    plain: int  #: how many of the first columns are the inputs themselves, not made from them
    neighbours: Array  #: of the first few samples, among those

    @classmethod
    def of(cls, plain: Array, derived: Array | None = None, *, is_linked: bool = True) -> Probe:
        """Both are standardised."""
        points = plain[: _LINKED if is_linked else 0, :: plain.shape[1] // _WIDEST_LINKED + 1]
        distances = np.einsum("ij,ij->i", points, points) / 2 - points @ points.T
        rows, nearest = np.arange(len(points)), [np.arange(len(points))]
        for _ in range(_NEIGHBOURS if len(points) else 0):
            distances[rows, nearest[-1]] = np.inf
            nearest.append(distances.argmin(axis=1))
        features = plain if derived is None else np.hstack([plain, derived])
        return cls(
            features, plain.shape[1], np.array(nearest[1:], np.int64).reshape(_NEIGHBOURS, -1)
        )

    def strength(self, targets: Array, *, is_thorough: bool = True) -> float:
        """Zero if some permutation of the labels does as well, else at least 1.

        Permuting stops as soon as the answer is clear. Unrelated labels beat all permutations once
        in 200 times.
        """
        targets, rng = standardised(targets), np.random.default_rng(0)
        scores = [self._scores(targets[None])]
        for _ in range(_MOST_BATCHES if is_thorough else 1):
            scores.append(self._permuted(targets, rng))
            every = np.concatenate(scores)
            strength = float(_standing(every[0], every[1:]))
            # To rank the true labels fairly, they must count in the scale as the others do.
            ranks = _standing(every, every)
            if strength >= 2 * STRONG:
                return strength
            if len(every) > 4 * _BATCH and ranks[1:].max() >= ranks[0]:
                return 0.0
            if strength < 1.5:
                return 0.0
        return max(1.0, strength) if is_thorough else 0.0

    def standings(self, rivals: Array) -> Array:
        """Quick strengths of several arrangements of the same labels."""
        targets, rng = np.stack([standardised(each) for each in rivals]), np.random.default_rng(0)
        # A class that the first arrangement lacks would add to the scores of the others alone.
        targets *= targets[0].any(axis=0)

        def null(labels: Array) -> Array:
            return np.concatenate([self._permuted(labels, rng) for _ in range(2)])

        scores = self._scores(targets)
        standings = _standing(scores, null(targets[0]))
        # A class that is rarer in another arrangement gives it wilder scores by chance.
        for at in np.flatnonzero(standings[1:] >= STRONG) + 1:
            standings[at] = _standing(scores[at], null(targets[at]))
        return standings

    def _permuted(self, targets: Array, rng: np.random.Generator) -> Array:
        orders = np.stack([rng.permutation(len(targets)) for _ in range(_BATCH)])
        return self._scores(targets.take(orders, axis=0))

    def _scores(self, targets: Array) -> Array:
        """A row for each arrangement, given as (arrangements, samples, columns)."""
        count, size, _ = targets.shape
        products = targets.transpose(0, 2, 1).reshape(-1, size) @ self.features
        squares = products.reshape(count, -1, self.features.shape[1]) ** 2
        near = targets.take(self.neighbours, axis=1).sum(axis=1)
        return np.column_stack(
            [
                np.sqrt(squares[..., : self.plain].max(axis=(1, 2))),
                np.sqrt(squares[..., : self.plain].sum(axis=(1, 2))),
                np.sqrt(squares.max(axis=(1, 2))),
                np.sqrt(squares.sum(axis=(1, 2))),
                (near * targets[:, : near.shape[1]]).sum(axis=(1, 2)),
            ]
        ).astype(np.float64)


def accord_by_key(keys: Array, targets: Array) -> float:
    """How alike the labels of samples with one key are, in deviations of what chance gives."""
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True, equal_nan=False)
    scores = standardised(targets).astype(np.float64).T
    products = [(np.bincount(groups, each) ** 2).sum() - each @ each for each in scores]
    # Rare classes have few pairs, whose products are far from normal.
    variances = [(np.bincount(groups, e**2) ** 2).sum() - (e**4).sum() for e in scores]
    variances = np.maximum(variances, sizes @ (sizes - 1.0)).tolist()
    return float(np.max(products / np.sqrt(2 * np.array(variances) + 1)))


def _standing(scores: Array, null: Array) -> Array:
    deviation = null.std(axis=0)
    deviation = np.where(deviation > 1e-4 * np.abs(null.mean(axis=0)), deviation, np.inf)
    return np.asarray(((scores - null.mean(axis=0)) / deviation).max(axis=-1))
