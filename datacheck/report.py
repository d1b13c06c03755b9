"""The result of an audit, as plain data."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from datacheck.errors import AuditFailed
from datacheck.findings import Finding
from datacheck.waivers import Waiver
from datacheck.wording import counted, listed

if TYPE_CHECKING:
    from rich.console import RenderableType

Status = Literal["passed", "failed", "skipped", "crashed"]


@dataclass(frozen=True)
class CheckResult:
    status: Status
    reason: str | None = None  #: why it was skipped, or how it crashed
    required: bool = False  #: it was asked for, so skipping it is no pass

    @property
    def is_unfinished(self) -> bool:
        return self.status == "crashed" or (self.status == "skipped" and self.required)


@dataclass(frozen=True, kw_only=True)
class FeatureFacts:
    """The statistics are of finite, unmasked values, and None for text or where there are none."""

    dtype: str
    shape: tuple[int | None, ...]
    role: str  #: input, label, group, time, weight or identifier
    low: float | str | None  #: ISO text for times
    high: float | str | None
    mean: float | None
    deviation: float | None
    histogram: list[int]  #: equal bins from `low` to `high`
    categories: dict[str, int] | None  #: of text, commonest first; None if there are very many


@dataclass(frozen=True, kw_only=True)
class SplitFacts:
    samples: int
    digest: str
    formats: list[str]
    files: int
    features: dict[str, FeatureFacts]


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    splits: dict[str, SplitFacts]
    checks: dict[str, CheckResult]
    findings: list[Finding]  #: worst first
    label: str | None = None
    label_candidates: list[str] = field(default_factory=list)
    passed_over: dict[str, str] = field(default_factory=dict)  #: what was not audited, and why
    unused_waivers: list[Waiver] = field(default_factory=list)
    unchecked: str | None = None  #: what a pass does not cover
    #: The inclusive (low, high) that a schema declares, by feature. None leaves an end open.
    ranges: dict[str, tuple[float | None, float | None]] = field(default_factory=dict)
    nullable: tuple[str, ...] = ()  #: by the option or by a schema
    strict: bool = False
    seconds: float = 0.0
    loader_seconds: dict[str, float] = field(default_factory=dict)  #: in each split's own loader
    origins: dict[str, Any] = field(default_factory=dict)  #: each split's `scan.origins.Origins`

    @property
    def passed(self) -> bool:
        return self.is_complete and not any(each.blocks(self.strict) for each in self.findings)

    @property
    def is_complete(self) -> bool:
        return not any(result.is_unfinished for result in self.checks.values())

    @property
    def verdict(self) -> str:
        open_findings = [each.severity for each in self.findings if each.waived is None]
        counts = {
            "error": open_findings.count("error"),
            "warning": open_findings.count("warning"),
            "waived finding": len(self.findings) - len(open_findings),
        }
        tally = listed(counted(count, noun) for noun, count in counts.items() if count)
        unfinished = listed(name for name, result in self.checks.items() if result.is_unfinished)
        outcome = "passed" if self.passed else "failed"
        clauses = [
            f"{outcome} with {tally}" if tally else outcome,
            f"{unfinished} could not run" if unfinished else None,
            self.unchecked,
        ]
        return "; ".join(filter(None, clauses))

    def raise_for_errors(self) -> None:
        if not self.passed:
            raise AuditFailed(self)

    def to_html(self, file: str | os.PathLike[str] | None = None) -> str:
        """One self-contained page, which is also written to `file` if that is given."""
        from datacheck.reports import html

        page = html.render(self)
        if file is not None:
            html.write(page, Path(file))
        return page

    def __rich__(self) -> RenderableType:
        from datacheck.reports.terminal import renderable

        return renderable(self)

    def __repr__(self) -> str:
        from datacheck.reports.terminal import render

        return render(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from datacheck.reports.html import fragment

        return {"text/plain": repr(self), "text/html": f"{fragment(self)}\n"}
