"""Mended samples, kept on disk until their part is copied."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from datacheck.arrays import Array
from datacheck.repair import blocks
from datacheck.repair.cells import Edit, Mender, samples_with
from datacheck.repair.inventory import Inventory
from datacheck.repair.survey import visit_blocks
from datacheck.repair.writers.part import Patch
from datacheck.sources.block import Block, Column


class Patches:
    """The scan's blocks and a writer's tables are cut in different places, so they meet here."""

    def __init__(self, inventory: Inventory, folder: Path) -> None:
        self._inventory, self._folder = inventory, folder
        #: For each part, the first and last mended sample of each stored block.
        self._stored: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def __contains__(self, part: int) -> bool:
        return part in self._stored

    def collect(self, menders: Mapping[str, Mender], wanted: Array) -> None:
        """Mend the flagged samples, each with its split's mender."""

        def visit(split: str, span: range, block: Block) -> None:
            chosen = np.flatnonzero(wanted[span.start : span.stop])
            block = block if len(chosen) == block.size else blocks.take(block, chosen)
            self._store(menders[split].edits(block), span.start + chosen)

        visit_blocks(self._inventory.scan, visit, wanted)

    def applied(self, part: int, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        at = self._inventory.bounds[part]
        for table in tables:
            stop = at + len(table)
            patches = [
                patch
                for first, last in self._stored.get(part, ())
                if first < stop and last >= at
                for patch in self._load(first, at, stop)
            ]
            yield self._inventory.parts[part].patched(table, patches) if patches else table
            at = stop

    def _store(self, edits: Mapping[str, Edit], samples: Array) -> None:
        owners = self._inventory.owners(samples)
        flags = {name: samples_with(edit.column, edit.changed) for name, edit in edits.items()}
        is_changed = np.any([*flags.values(), np.zeros(len(samples), bool)], axis=0)
        for part in np.unique(owners[is_changed]).tolist():
            is_own = owners == part
            first, last = samples[is_own & is_changed][[0, -1]].tolist()
            with (self._folder / f"patch-{first}").open("wb") as stream:
                for name, edit in edits.items():
                    rows = np.flatnonzero(is_own & flags[name])
                    mask = None if edit.column.is_text else edit.changed
                    column = replace(edit.column, mask=mask).take(rows)
                    self._inventory.parts[part].expect(Patch(name, rows, column))
                    blocks.dump(Block({name: column}, len(rows)), stream)
                    blocks.dump(Block({name: Column(samples[rows])}, len(rows)), stream)
            self._stored[part].append((first, last))

    def _load(self, first: int, start: int, stop: int) -> Iterator[Patch]:
        stored = blocks.read(self._folder / f"patch-{first}")
        for cells, numbers in zip(stored, stored, strict=True):
            [(name, column)] = cells.columns.items()
            samples = numbers.columns[name].values
            low, high = samples.searchsorted([start, stop]).tolist()
            if low < high:
                yield Patch(name, samples[low:high] - start, column.slice(low, high))
