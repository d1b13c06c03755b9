"""The few lists that are longer or shorter than all the others."""

from collections.abc import Iterator

import numpy as np

from datacheck.arrays import Array
from datacheck.checks.advice.places import place
from datacheck.findings import Finding
from datacheck.scan.split import Split
from datacheck.sources.block import Block, Column
from datacheck.wording import part_of

_FIRST, _LEAST, _RARE = 200, 20, 0.01


def odd_lengths(split: Split) -> Iterator[Finding]:
    def lengths(names: list[str], count: int) -> dict[str, Array]:
        def look(block: Block, _: Array) -> list[Array]:
            return [_lengths(block.columns.get(name), block.size) for name in names]

        found = [each for _, each in split.revisit(look, np.arange(count))] if names else []
        return dict(zip(names, map(np.concatenate, zip(*found, strict=True)), strict=False))

    features = split.features.items()
    ragged = [name for name, each in features if each.kind == "number" and each.shape == (None,)]
    # The first samples spare a second read of what is ragged by design.
    first = lengths(ragged, min(split.size, _FIRST))
    even = [name for name in first if len(_odd(first[name])[1]) <= 0.1 * len(first[name])]
    for name, own in lengths(even, split.size).items():
        usual, odd = _odd(own)
        present = int(np.count_nonzero(own >= 0))
        if 0 < len(odd) <= max(_RARE * present, present >= _LEAST):
            yield Finding(
                severity="warning",
                split=split.name,
                feature=name,
                count=len(odd),
                total=split.size,
                samples=odd,
                message=f"{part_of(len(odd), split.size, 'sample')} have another length than the "
                f"{usual:,} of all the others; the first has {own[odd[0]]:,}",
                where=place(split, odd[0]),
                cause="A value was dropped or added. A loader that expects one length, as "
                "tf.io.FixedLenFeature does, will stop there.",
                fix="# Pad, cut or leave out these samples where they are written.",
            )


def _lengths(column: Column | None, size: int) -> Array:
    """With -1 for a sample that has no value."""
    if column is None:
        return np.full(size, -1)
    lengths = np.diff(column.bounds)
    return lengths if column.missing is None else np.where(column.missing, -1, lengths)


def _odd(lengths: Array) -> tuple[int, Array]:
    """The usual length, if most have one, and the samples that have another."""
    is_present = lengths >= 0
    usual = int(np.median(lengths[is_present])) if is_present.any() else 0
    return usual, np.flatnonzero(is_present & (lengths != usual))
