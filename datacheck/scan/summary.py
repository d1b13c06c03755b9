"""All that is kept of a run of samples. Summaries of consecutive runs merge into one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.memory import releasing
from datacheck.scan.cells.feature import Feature
from datacheck.scan.cells.samples import PROFILE
from datacheck.scan.origins import Run
from datacheck.scan.plan import Plan
from datacheck.scan.reference import Reference
from datacheck.scan.work.joins import Keyed
from datacheck.sources.block import Block, Column
from datacheck.sources.source import Damage

#: A check's own measurement of a block, for what the common summary does not hold.
Measure = Callable[[Block, Plan], Any]
#: The join whose keys are hashes of the compared inputs, and whose notes are of the identifiers.
FINGERPRINTS = "fingerprints"


@dataclass(frozen=True)
class Samples:
    """A few numbers for each sample. The last axis of every array runs over samples."""

    labels: Array  #: hashes; zero for none
    everything: Array  #: hashes of all audited features
    profiles: Array  #: PROFILE rows for the inputs, then one for the label

    @classmethod
    def blank(cls, size: int) -> Samples:
        return cls(
            np.zeros(size, np.uint64),
            np.zeros(size, np.uint64),
            np.zeros((PROFILE + 1, size), np.float32),
        )

    @classmethod
    def concat(cls, runs: list[Samples]) -> Samples:
        """Empties the list as it goes, so that the samples are never in memory twice."""
        whole, at = cls.blank(sum(map(len, runs))), 0
        for run in releasing(runs, len(whole)):
            for own, part in zip(whole._rows(), run._rows(), strict=True):
                if part.any():  # Zeros that are never written, as for no label, take no memory.
                    own[at : at + len(run)] = part
            at += len(run)
        return whole

    def _rows(self) -> tuple[Array, ...]:
        return self.labels, self.everything, *self.profiles

    def __len__(self) -> int:
        return len(self.labels)


@dataclass
class Summary:
    plan: Plan
    reference: Reference
    size: int = 0
    stored_bytes: int = 0  #: of the decoded values, as a shuffle buffer would hold them
    names: set[str] = field(default_factory=set)  #: audited or not
    passed_over: dict[str, str] = field(default_factory=dict)
    features: dict[str, Feature] = field(default_factory=dict)
    samples: list[Samples] = field(default_factory=list)
    trail: list[Run | Damage] = field(default_factory=list)
    measured: dict[str, list[Any]] = field(default_factory=dict)  #: a result or exception per block
    keyed: dict[str, list[tuple[int, Keyed]]] = field(default_factory=dict)  #: with first samples

    def fresh(self) -> Summary:
        """An empty one. Keeping the cutoff only saves copying samples that would be dropped."""
        return Summary(self.plan, Reference(self.reference.layout, self.reference.cutoff))

    def take_keyed(self) -> dict[str, Keyed]:
        """The rows for joins, which are held apart rather than merged."""
        keyed, self.keyed = self.keyed, {}
        narrow = np.min_scalar_type(self.size).type
        return {name: Keyed.concat(runs, narrow) for name, runs in keyed.items()}

    def add(self, block: Block | Damage, measures: Mapping[str, Measure]) -> None:
        if isinstance(block, Damage):
            self.trail.append(block)
            return
        samples = Samples.blank(block.size)
        identifiers = np.zeros((block.size, len(self.plan.identifiers)), np.uint64)
        prints = Keyed(
            block.size, np.zeros(block.size, np.uint64), np.arange(block.size), identifiers
        )
        self.keyed.setdefault(FINGERPRINTS, []).append((self.size, prints))
        unused = np.zeros((PROFILE, block.size), np.float32)
        codes = {}
        for name, column in block.columns.items():
            if self.plan.is_audited(name):
                hashes = self._add_column(name, column, samples, prints, unused)
                if name in self.reference.layout.coded:
                    codes[name] = hashes
        samples.everything[:] += prints.keys
        self.reference.add(block, codes, samples.everything, self.size)
        for check, measure in measures.items():
            try:
                result = measure(block, self.plan)
            except Exception as error:
                result = error
            if isinstance(result, Keyed):
                self.keyed.setdefault(check, []).append((self.size, result))
            else:
                self.measured.setdefault(check, []).append(result)
        self.names.update(block.columns)
        self.passed_over |= block.passed_over
        if self.plan.label is None:
            samples = replace(samples, labels=np.broadcast_to(np.uint64(0), block.size))
        self.samples.append(samples)
        self.trail.append(Run(block.files, block.size, block.records))
        self.size += block.size

    def extend(self, later: Summary) -> None:
        for name, feature in later.features.items():
            self._feature(name).extend(feature)
        self.reference.extend(later.reference, self.size)
        for check, results in later.measured.items():
            self.measured.setdefault(check, []).extend(results)
        self.names |= later.names
        self.passed_over |= later.passed_over
        self.samples += later.samples
        self.trail += later.trail
        self.stored_bytes += later.stored_bytes
        self.size += later.size

    def _feature(self, name: str) -> Feature:
        if name not in self.features:
            self.features[name] = Feature()
        self.features[name].pad_to(self.size)
        return self.features[name]

    def _add_column(
        self, name: str, column: Column, samples: Samples, prints: Keyed, unused: Array
    ) -> Array:
        plan = self.plan
        is_label, is_identifier = plan.is_label(name), name in plan.identifiers
        if is_label:
            profile = np.zeros_like(unused)
        else:
            profile = (
                samples.profiles[:PROFILE] if plan.is_input(name) and not is_identifier else unused
            )
        hashes = self._feature(name).add(
            column, plan.scales(name, column), plan.salt(name), profile
        )
        self.stored_bytes += column.values.nbytes
        if is_label:
            samples.labels[:] += hashes
            samples.profiles[PROFILE] += profile[0]
        elif is_identifier:
            prints.notes[:, plan.identifiers.index(name)] = hashes
        # The fingerprints are added to `everything` once they are whole.
        total = prints.keys if plan.is_compared(name) and not is_identifier else samples.everything
        total += hashes
        return hashes
