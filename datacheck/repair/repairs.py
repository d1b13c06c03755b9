"""From the findings and what was asked, to the samples to keep and the cells to mend."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import fill_values
from datacheck.errors import UsageError
from datacheck.repair.cells import Mender, samples_with
from datacheck.repair.fitting import features_of, fills_for, fitted, require_features
from datacheck.repair.preparing import require_radar
from datacheck.repair.settings import EVERY, Cleaning
from datacheck.repair.survey import visit_blocks
from datacheck.report import Report
from datacheck.scan.runner import Scan
from datacheck.sources.block import Block
from datacheck.wording import counted, listed

CELL_CHECKS = ("masked-values", "non-finite", "missing-values", "fill-values")
_EVALUATION = ("val", "test")
_ROLES = {"group-leakage": "group", "time-leakage": "time"}


class Repairs:
    """What is waived is left as it is."""

    def __init__(self, scan: Scan, report: Report, settings: Cleaning) -> None:
        self._scan, self._settings, self._spans = scan, settings, scan.spans
        self._findings = [each for each in report.findings if each.waived is None]
        self.is_kept = np.ones(sum(map(len, self._spans.values())), bool)
        self._notes: list[str] = []
        asked, declared = settings.fill or {}, settings.placeholders or {}
        require_features([*asked, *declared], features_of(scan))
        self._fills = fills_for(scan, asked)
        self._faulty = {split: self._faulty_in(split) for split in scan.splits}
        proven = fill_values.proven(scan) if self._found("fill-values") else {}
        self._mender = Mender(
            placeholders=declared,
            proven={name: proven[name] for name in self._found("fill-values") if name in proven},
            radar=require_radar(scan.plan) if settings.remove_phantom_rain else None,
        )
        if settings.drop_bad:
            self._drop_bad()
        if settings.drop_leaks:
            self._drop_leaks()
        if settings.drop_duplicates:
            self._drop_duplicates()

    @property
    def notes(self) -> list[str]:
        """Complete once the menders have run."""
        return self._notes + self._mender.notes

    def kept(self, split: str) -> Array:
        span = self._spans[split]
        return span.start + np.flatnonzero(self.is_kept[span.start : span.stop])

    def menders(self, held_out: float) -> dict[str, Mender]:
        """For each split that needs one. Keras will hold out that share of the training data."""
        needed = set().union(*self._faulty.values())
        fills = {name: value for name, value in self._fills.items() if name in needed}
        training = self.kept(self._scan.training.name)
        training = training[: int(len(training) * (1.0 - held_out))]
        mender = self._mender = fitted(self._mender, self._scan, fills, training)
        own = {
            split: {name: value for name, value in mender.fills.items() if name in faulty}
            for split, faulty in self._faulty.items()
        }
        return {split: replace(mender, fills=fills) for split, fills in own.items()}

    def to_mend(self) -> Array:
        """Flags the kept samples in which a mender may find something."""
        return self.is_kept if self._mender.radar else self.is_kept & self._suspects(filled=True)

    def _found(self, check: str) -> set[str]:
        errors = (each for each in self._findings if each.severity == "error")
        return {each.feature for each in errors if each.check == check and each.feature}

    def _faulty_in(self, split: str) -> dict[str, list[Array | slice]]:
        """The samples in which each feature may have bad cells."""
        found: dict[str, list[Array | slice]] = {}
        for each in self._findings:
            # A placeholder that is only suspected may be a real value.
            is_sure = each.check != "fill-values" or each.severity == "error"
            if each.split == split and each.check in CELL_CHECKS and each.feature and is_sure:
                found.setdefault(each.feature, []).append(each.samples)
        declared = self._settings.placeholders or {}
        named = {*declared, *(self._settings.fill or ())}
        for name, feature in self._scan.splits[split].features.items():
            is_measure = feature.kind == "number" and self._scan.plan.is_input(name)
            if name in named or (EVERY in declared and is_measure):
                found[name] = [slice(None)]
        return found

    def _suspects(self, filled: bool) -> Array:
        """Flags the samples that may have bad cells in features with a fill, or in the others."""
        flags = np.zeros(len(self.is_kept), bool)
        for split, span in self._spans.items():
            for name, runs in self._faulty[split].items():
                for samples in runs if (name in self._fills) == filled else ():
                    flags[span.start : span.stop][samples] = True
        return flags

    def _drop_bad(self) -> None:
        unfilled = {split: own.keys() - self._fills.keys() for split, own in self._faulty.items()}
        is_bad = np.zeros(len(self.is_kept), bool)
        blamed: dict[str, set[str]] = {split: set() for split in unfilled}

        def visit(split: str, span: range, block: Block) -> None:
            for name in unfilled[split]:
                flags = np.ones(block.size, bool)
                if (column := block.columns.get(name)) is not None:
                    flags = samples_with(column, self._mender.bad(name, column))
                    flags = flags if column.missing is None else flags | column.missing
                if flags.any():
                    is_bad[span.start : span.stop] |= flags
                    blamed[split].add(name)

        visit_blocks(self._scan, visit, self._suspects(filled=False))
        for split, span in self._spans.items():
            why = f"for bad cells in {listed(sorted(blamed[split]))}"
            self._drop(split, np.flatnonzero(is_bad[span.start : span.stop]), why)

    def _drop_leaks(self) -> None:
        training = self._scan.training.name
        if training in _EVALUATION or len(self._spans) == 1:
            raise UsageError("leaks are dropped from training, so give it and an evaluation split")
        for finding in self._findings:
            role = _ROLES.get(finding.check)
            if role and finding.partners and getattr(self._scan.options, role) is None:
                # A guess at the role could cost nearly all of training.
                self._notes.append(f"kept what {finding.check} suspects, as no --{role} was given")
                continue
            if training in finding.partners:
                why = f"for leaking into {finding.split or 'evaluation'} ({finding.check})"
                self._drop(training, finding.partners[training], why)
            for split in finding.partners.keys() & _EVALUATION:
                count = counted(len(finding.partners[split]), "sample")
                self._notes.append(
                    f"kept {count} of {split} leaking into {finding.split} ({finding.check}), "
                    "as evaluation data is never dropped for a leak"
                )

    def _drop_duplicates(self) -> None:
        """The first of each kind that is still there stays."""
        for split, span in self._spans.items():
            if any(f.check == "duplicate-samples" and f.split == split for f in self._findings):
                repeats = self._scan.repeats
                own = repeats.within(span) & self.is_kept[repeats.samples]
                _, firsts = np.unique(repeats.firsts[own], return_index=True)
                copies = np.delete(repeats.samples[own], firsts)
                self._drop(split, copies - span.start, "for repeating an earlier one")

    def _drop(self, split: str, samples: Array, why: str) -> None:
        span = self._spans[split]
        is_kept = self.is_kept[span.start : span.stop]
        before = np.count_nonzero(is_kept)
        is_kept[samples] = False
        if not is_kept.any():
            raise UsageError(f"every sample of {split} would be dropped {why}")
        if count := int(before - np.count_nonzero(is_kept)):
            self._notes.append(f"dropped {counted(count, 'sample')} from {split} {why}")
