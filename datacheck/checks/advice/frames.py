"""Whether frames that are neighbours in time show much the same scene."""

import numpy as np

from datacheck.arrays import Array
from datacheck.scan.reference import numbers_of
from datacheck.scan.split import Split
from datacheck.sources.block import Block

_LEAST_PAIRS, _MOST_PAIRS, _LEAST_CELLS, _MOST_CELLS = 5, 32, 4, 4096
_ALIKE, _SIGNIFICANT = 0.5, 4.0


def show_one_scene(
    names: list[str], training: Split, near: Array, split: Split, own: Array
) -> bool:
    """Whether, in some feature, each of `own` is more like its partner in `near` than the others.

    Frames lose their own mean and that of each cell, so a shared map or time of day proves nothing.
    """
    near, kept = np.unique(near, return_index=True)
    step = len(near) // (_MOST_PAIRS + 1) + 1
    near, own = near[::step], own[kept][::step]
    shapes = {name: training.features[name].shape for name in names}
    shapes = {
        name: shape
        for name, shape in shapes.items()
        if name in split.features and split.features[name].shape == shape and None not in shape
        if training.features[name].cells >= _LEAST_CELLS * training.size
    }
    if len(near) < _LEAST_PAIRS or not shapes:
        return False
    earlier, later = _fetched([*shapes], training, near), _fetched([*shapes], split, own)
    for name in earlier.keys() & later.keys():
        likeness = _anomalies(earlier[name]) @ _anomalies(later[name]).T
        others = likeness[~np.eye(len(near), dtype=bool)]
        excess = likeness.diagonal().mean() - others.mean()
        if excess >= max(_ALIKE, _SIGNIFICANT * others.std() / len(near) ** 0.5):
            return True
    return False


def _fetched(names: list[str], split: Split, samples: Array) -> dict[str, Array]:
    """Evenly spaced cells of these samples, for each feature that all of them have."""

    def look(block: Block, places: Array) -> dict[str, Array]:
        found = {}
        for name in filter(block.columns.__contains__, names):
            cells = numbers_of(block.columns[name].take(places)).reshape(len(places), -1)
            found[name] = cells[:, :: cells.shape[1] // _MOST_CELLS | 1].copy()
        return found

    parts = [part for _, part in split.revisit(look, np.sort(samples))]
    order = samples.argsort().argsort()
    whole = (name for name in names if all(name in part for part in parts))
    return {name: np.concatenate([part[name] for part in parts])[order] for name in whole}


def _anomalies(frames: Array) -> Array:
    """Of unit length, or zero."""
    cells = np.ma.array(frames, mask=~(np.abs(frames) < 1e18))
    cells = cells - cells.mean(axis=0)
    plain = np.ma.filled(cells - cells.mean(axis=1, keepdims=True), 0.0)
    lengths = np.linalg.norm(plain, axis=1, keepdims=True)
    # Frames that differ only by a constant leave nothing but rounding.
    is_real = lengths > 1e-3 * np.linalg.norm(np.ma.filled(cells, 0.0), axis=1, keepdims=True)
    return np.asarray(np.divide(plain, lengths, out=np.zeros_like(plain), where=is_real))
