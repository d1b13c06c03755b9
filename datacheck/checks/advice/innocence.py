"""Why a column may follow the label closely and still be a fair input."""

import numpy as np

from datacheck.arrays import Array
from datacheck.checks.advice.targets import group_likeness
from datacheck.scan.cells.feature import hashes_of
from datacheck.scan.labels.giveaways import Giveaways
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Column

LAGS = range(1, 33)
#: Classes that were cut from one smooth range lie closer than this, in their summed deviations.
_APART = 2.2


def is_innocent(scan: Scan, found: Giveaways, column: int, doubt: float) -> bool:
    name, values = found.places.names[column], found.examples.cells[:, column]
    is_fine = len(np.unique(values)) > 2 * found.class_count
    if is_fine and (group_likeness(name) or name in scan.identifiers):
        return True
    if doubt and any(found.doubts(np.array([column]), lag)[0] < doubt / 2 for lag in LAGS):
        return True
    if not found.class_count:
        return bool(doubt) and _are_labels(scan, found, values)
    is_named = scan.training.features[name].tabular
    return is_fine and not is_named and _is_cut_off(values, found.labels)


def follow_changes(split: Split, samples: Array) -> bool:
    """Whether these are just the samples whose label differs from one a few samples before."""
    labels = split.samples.labels
    changes = (np.flatnonzero(labels[lag:] != labels[:-lag]) + lag for lag in LAGS)
    return len(samples) > 0 and any(
        len(changed) <= 2 * len(samples) and np.isin(samples[samples >= lag], changed).all()
        for lag, changed in zip(LAGS, changes, strict=True)
    )


def _are_labels(scan: Scan, found: Giveaways, values: Array) -> bool:
    """Whether the values are other samples' labels, as a lag's are after a shuffle."""
    hashes = hashes_of(Column(values), scan.plan.salt(found.places.names[found.places.labels[0]]))
    labels = np.sort(np.concatenate([split.samples.labels for split in scan.splits.values()]))
    is_label = labels[labels.searchsorted(hashes) % len(labels)] == hashes
    return bool(is_label.mean() > 0.5 > (hashes == found.labels).mean())


def _is_cut_off(values: Array, labels: Array) -> bool:
    """Whether the classes meet with no gap, as in a simulated task such as `y = x[:, 0] > 0`."""
    if not np.isfinite(values).all():
        return False
    classes = (values[labels == each] for each in np.unique(labels))
    means, deviations = np.array(sorted((each.mean(), each.std()) for each in classes)).T
    return bool(np.median(np.diff(means) - _APART * (deviations[1:] + deviations[:-1])) < 0)
