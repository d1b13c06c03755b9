"""The files of the scanned data, as parts that can be copied."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.repair.writers import parts_of
from datacheck.repair.writers.part import Part
from datacheck.scan.runner import Scan
from datacheck.wording import counted, listed


@dataclass(frozen=True)
class Inventory:
    scan: Scan
    parts: list[Part]  #: in reading order, through all splits

    @classmethod
    def of(cls, scan: Scan) -> Inventory:
        parts: list[Part] = []
        homes: dict[tuple[Path, ...], str] = {}
        for name, split in scan.splits.items():
            for damage in split.damage:
                raise UsageError(
                    f"{damage.file}: {damage.problem}; damaged data is not copied "
                    "(datacheck audit says how to mend it)"
                )
            if not split.size:
                raise UsageError(f"{name} has no samples")
            counts: Counter[str | None] = Counter()
            lengths = np.diff([*split.origins.starts, split.size]).tolist()
            for file, length in zip(split.origins.files, lengths, strict=True):
                counts[file] += length
            own: list[Part] = []
            for source in scan.dataset.splits[name]:
                if not source.files or source.is_remote:
                    raise UsageError("only local files can be copied: save this data first")
                if source.no_copy:
                    raise UsageError(source.no_copy)
                if source.label_files:
                    raise UsageError(
                        f"the labels in {source.label_files[0].path} cannot be copied with their "
                        "inputs: save both as one table first"
                    )
                paths = {str(file.path): file.path for file in source.files}
                sizes = {paths[file]: size for file, size in counts.items() if file in paths}
                own += parts_of(source, sizes, scan.options)
            if sum(part.size for part in own) != split.size:
                raise UsageError(f"the samples of {name} cannot be matched with its files' records")
            for part in own:
                if homes.setdefault(part.files, name) != name and not part.names_split:
                    raise UsageError(f"{part.files[0]} is in both {homes[part.files]} and {name}")
            parts += own
        return cls(scan, parts)

    @cached_property
    def bounds(self) -> Array:
        """The number of each part's first sample, and then the number of samples."""
        return np.cumsum([0, *(part.size for part in self.parts)])

    def owners(self, samples: Array) -> Array:
        return np.asarray(self.bounds.searchsorted(samples, "right") - 1)

    @cached_property
    def bundles(self) -> list[list[int]]:
        """The numbers of the parts that share files."""
        found = defaultdict(list)
        for number, part in enumerate(self.parts):
            found[part.files].append(number)
        return list(found.values())

    @property
    def notes(self) -> list[str]:
        """Where a copy is not the like of its input."""
        files = {file: part for part in self.parts for file in part.files}
        notes = [
            f"wrote the audited sheet of {file.name} as CSV"
            for file, part in files.items()
            if part.suffix(file) != file.suffix
        ]
        dataset = self.scan.dataset
        sources = (source for sources in dataset.splits.values() for source in sources)
        seen = [*map(Path, dataset.strays), *(f.path for each in sources for f in each.files)]
        if left := [file.name for file in dict.fromkeys(seen) if file not in files]:
            notes.append(
                f"left behind {counted(len(left), 'file')} with no samples: {listed(left)}"
            )
        return notes
