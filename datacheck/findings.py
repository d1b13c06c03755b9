"""What a check reports: a finding, and evidence that can be drawn."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from datacheck.arrays import Array

Severity = Literal["error", "warning"]


@dataclass(frozen=True, eq=False)
class Picture:
    """A map of one sample, with the cells at fault marked."""

    caption: str
    filled: Array  #: (rows, columns): the share of each tile that holds something sound
    marked: Array  #: the share that is at fault
    legend: tuple[str, str]  #: what the filled and the marked cells are
    values: Array | None = None  #: a value for each tile, or NaN
    mended: Array | None = None  #: of a radar frame, whose `values` are levels: those after the fix


@dataclass(frozen=True, eq=False)
class Trace:
    """Batch means along the stream, beside those of a full shuffle."""

    caption: str
    means: Array
    shuffled: Array


@dataclass(frozen=True, eq=False)
class Sample:
    """As much of one sample as a page can show."""

    place: str
    cells: Array | None = None  #: its first tensor, thinned out if that is large
    fields: dict[str, str] = field(default_factory=dict)  #: its first scalars and texts


@dataclass(frozen=True, eq=False)
class Pairs:
    """A few samples, each beside the one that it matches."""

    caption: str
    pairs: tuple[tuple[Sample, Sample], ...]  #: the later sample, then its partner


@dataclass(frozen=True, kw_only=True, eq=False)
class Finding:
    check: str = ""  #: filled in by the audit
    severity: Severity
    split: str | None  #: None when it spans all splits; `samples` then counts through them in order
    feature: str | None = None
    count: int  #: exact: cells for the checks on values, samples for the rest
    total: int
    samples: Array = field(default_factory=lambda: np.empty(0, np.int64), repr=False)
    #: For leakage: by split, all the samples of earlier splits that the leaked ones match.
    partners: dict[str, Array] = field(default_factory=dict, repr=False)
    message: str
    where: str | None = None  #: the first place: file, record and cell
    cause: str
    fix: str  #: Python to paste, with any advice as comments
    waived: str | None = None  #: the waiver's reason
    evidence: Picture | Trace | Pairs | None = field(default=None, repr=False)

    @property
    def subject(self) -> str:
        return "/".join(filter(None, [self.split or "all splits", self.feature]))

    def blocks(self, strict: bool) -> bool:
        return self.waived is None and (strict or self.severity == "error")
