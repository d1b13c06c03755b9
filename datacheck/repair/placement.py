"""Which file of which output each sample goes to."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping
from pathlib import Path

import numpy as np

from datacheck.arrays import Array
from datacheck.repair.inventory import Inventory
from datacheck.repair.writers.part import Part
from datacheck.sources.formats.grids.survey import PART
from datacheck.sources.splits import renamed, split_of

#: A new split, or None for a copy that keeps the input's own splits.
Output = str | None


class Placement:
    """Shuffled parts of one kind pool their rows, and each gets back as many as it gave.

    Any other part is a pool of its own. A pool has the number of its first part.
    """

    def __init__(
        self, inventory: Inventory, outputs: Mapping[Output, Array], is_shuffled: bool
    ) -> None:
        """Samples are listed in the input's order, but for the first output's shuffled training."""
        self.inventory, self.outputs = inventory, list(outputs)
        bounds, self._first = inventory.bounds, self.outputs[0]
        self.is_mixed = is_shuffled & (np.diff(bounds) > 1)
        self.is_mixed &= bounds[:-1] < inventory.scan.training.size
        self.pools = dict.fromkeys(outputs, np.arange(len(inventory.parts)))
        self.pools[self._first] = self._pooled()
        self.counts: dict[Output, Array] = {}  #: of each part's samples
        self.sides = np.full(bounds[-1], -1, np.int8)  #: each sample's place in `outputs`
        self.places = np.full(bounds[-1], -1)  #: and in its pool
        for side, (output, members) in enumerate(outputs.items()):
            owners = inventory.owners(members)
            self.counts[output] = np.bincount(owners, minlength=len(inventory.parts))
            self.sides[members] = side
            pools = self.pools[output][owners]
            order, sizes = np.argsort(pools, kind="stable"), np.bincount(pools)
            starts = np.repeat(sizes.cumsum() - sizes, sizes)
            self.places[members[order]] = np.arange(len(order)) - starts
        self._stems = self._mixed_stems()
        self.notes = [self._shuffle_note()] if is_shuffled else []

    def name(self, output: Output, part: Part, file: Path) -> str:
        """Of the file's copy."""
        new = file.with_suffix(part.suffix(file))
        name = new.name
        if output == self._first and file in self._stems:
            name = self._stems[file] + "".join(new.suffixes[-2 if new.suffix == ".gz" else -1 :])
        # The name of a single sample identifies it, whatever words it has.
        return renamed(name, output) if output and part.size > 1 else name

    def _pooled(self) -> Array:
        pools, firsts = np.arange(len(self.is_mixed)), dict[Hashable, int]()
        for number in np.flatnonzero(self.is_mixed).tolist():
            part = self.inventory.parts[number]
            if (kind := part.kind) is not None:
                # A folder may name a class, and the names of `x_a` and `y_a` pair them.
                folders = tuple(file.parent for file in part.files)
                paired = tuple(map(_family, part.files)) if len(part.files) > 1 else ()
                pools[number] = firsts.setdefault((type(part), kind, folders, paired), number)
        return pools

    def _mixed_stems(self) -> dict[Path, str]:
        """For files such as `red.csv` and `white.csv`, each of which is to hold both."""
        pools: dict[int, list[Path]] = defaultdict(list)
        for number in np.flatnonzero(self.is_mixed).tolist():
            if len(files := self.inventory.parts[number].files) == 1:
                pools[self.pools[self._first][number]] += files
        mixed = [file for own in pools.values() if not _are_shards(own) for file in own]
        return {
            file: "-".join(filter(None, [split_of(file.name)[0], f"mixed-{number:05}"]))
            for number, file in enumerate(mixed)
        }

    def _shuffle_note(self) -> str:
        pools = self.pools[self._first][self.is_mixed & (self.counts[self._first] > 0)]
        if not len(pools):
            return "did not shuffle, as each sample is stored apart: shuffle as you read"
        if (count := len(np.unique(pools))) > 1:
            return f"shuffled training within each of {count:,} parts that cannot exchange rows"
        return "shuffled training" + (f" across its {len(pools):,} files" if len(pools) > 1 else "")


def _are_shards(files: list[Path]) -> bool:
    """Whether their names say nothing of their rows, as `2019.csv` and `class_3.csv` do."""
    split, rest = split_of(stem := files[0].name.partition(".")[0])
    is_numbering = PART.search(stem) or "-of-" in stem or (split and rest.isdecimal())
    return len(files) == 1 or (bool(is_numbering) and len({*map(_family, files)}) == 1)


def _family(path: Path) -> str:
    """What the names of shards share: all but numbers and UUIDs."""
    return re.sub(r"[\da-f]{8}(-?[\da-f]{4}){6}|\d+", "0", path.name)
