"""Where a fault lies, in words."""

from collections.abc import Iterator

from datacheck.scan.cells.feature import Feature
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split


def features_of(scan: Scan) -> Iterator[tuple[Split, str, Feature]]:
    for split in scan.splits.values():
        for name, feature in split.features.items():
            yield split, name, feature


def place(split: Split, sample: int, cell: tuple[int, ...] = ()) -> str:
    """Such as `train-3.tfrecord, record 17, cell [4, 60]`. Everything counts from 0."""
    file, record = split.origins.locate(sample)
    parts = [
        file or f"{split.name} sample {sample}",
        None if record is None else f"record {record}",
        f"cell {list(cell)}" if cell else None,
    ]
    return ", ".join(filter(None, parts))
