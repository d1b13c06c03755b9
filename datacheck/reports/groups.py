"""Findings with one cause, which every format for people tells together."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from datacheck.findings import Finding
from datacheck.report import Report
from datacheck.reports.fixes import joined
from datacheck.wording import counted, listed

KINDS = ("error", "warning", "waived", "passed")
MARKS = dict(zip(KINDS, "✗!~✓", strict=True))
REST = "--format json has them all"

_SPLITS = {"train": 0, "val": 1, "test": 2}
_LONGEST_FIX = 20_000


@dataclass(frozen=True)
class Group:
    findings: list[Finding]

    @classmethod
    def all_of(cls, findings: Iterable[Finding]) -> list[Group]:
        alike: dict[tuple[str | None, ...], list[Finding]] = {}
        for each in findings:
            alike.setdefault((each.check, each.severity, each.waived, each.cause), []).append(each)
        return list(map(cls, alike.values()))

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def kind(self) -> str:
        return kind_of([self.first])

    @property
    def subject(self) -> str:
        if self._has_one_subject:
            return self.first.subject
        names = {finding.split or "all splits" for finding in self.findings}
        splits = listed(sorted(names, key=lambda name: (_SPLITS.get(name, 3), name)))
        features = {finding.feature for finding in self.findings} - {None}
        return f"{counted(len(features), 'feature')} of {splits}" if len(features) > 1 else splits

    def lines(self, most: int) -> list[tuple[str, str]]:
        """Each message, after its subject where these differ. The last may stand for the rest."""
        shown = self.findings if len(self.findings) <= most + 1 else self.findings[:most]
        lines = [("" if self._has_one_subject else f"{f.subject}: ", f.message) for f in shown]
        if left := len(self.findings) - len(shown):
            total = sum(finding.count for finding in self.findings)
            lines.append(("", f"and {left:,} more like these, for a count of {total:,} in all"))
        return lines

    def fields(self) -> dict[str, str]:
        first = self.first
        if first.waived:
            return {"reason": first.waived}
        return ({"where": first.where} if first.where else {}) | {"cause": first.cause}

    def fix(self, most: int) -> str:
        """The fixes one after another, without repeating their set-up. None is ever cut short."""
        fixes = list(dict.fromkeys(finding.fix for finding in self.findings))
        shown = [fix for fix in fixes[:most] if len(fix) <= _LONGEST_FIX]
        lines = joined(shown)
        if len(shown) < len(fixes):
            lead = "Likewise for the rest" if shown else "Too long to show"
            lines.append(f"# {lead}: --format json has every fix.")
        return "\n".join(lines)

    def text(self, most: int) -> list[str]:
        """As lines of plain text, which have yet to be made safe."""
        fix = [] if self.first.waived else ["fix:", *self.fix(most).split("\n")]
        fields = (f"{name}: {value}" for name, value in self.fields().items())
        return [*map("".join, self.lines(most)), *fields, *fix]

    @property
    def _has_one_subject(self) -> bool:
        return len({finding.subject for finding in self.findings}) == 1


def leading(findings: Iterable[Finding], most: int) -> tuple[list[Group], list[Finding]]:
    """Up to `most` groups of each check and kind, so that none drowns the others, and the rest."""
    shown: list[Group] = []
    rest: list[Finding] = []
    for group in Group.all_of(findings):
        alike = sum((g.first.check, g.kind) == (group.first.check, group.kind) for g in shown)
        if alike < most:
            shown.append(group)
        else:
            rest += group.findings
    return shown, rest


def left_out(findings: list[Finding]) -> str:
    checks = listed(dict.fromkeys(finding.check for finding in findings))
    return f"And {counted(len(findings), 'more finding')} of {checks}: {REST}."


def kind_of(findings: Iterable[Finding]) -> str:
    """The worst among them."""
    kinds = {"waived" if each.waived else each.severity for each in findings} | {"passed"}
    return next(kind for kind in KINDS if kind in kinds)


def by_check(report: Report) -> dict[str, list[Finding]]:
    found: dict[str, list[Finding]] = {name: [] for name in report.checks}
    for finding in report.findings:
        found.setdefault(finding.check, []).append(finding)
    return found
