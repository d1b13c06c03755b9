"""Findings in the terminal. Those with one cause are told together."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from datacheck.findings import Finding
from datacheck.report import Report
from datacheck.reports.terminal.drawing import evidence
from datacheck.reports.terminal.text import Code, Hanging, heading, plain
from datacheck.wording import counted, listed

MARKS = {
    "error": ("✗", "bold red"),
    "warning": ("!", "bold yellow"),
    "waived": ("~", "bold magenta"),
    "passed": ("✓", "green"),
}
_MOST_LINES = 5
_INDENT = 4


def mark_of(findings: list[Finding]) -> tuple[str, str]:
    kinds = {_kind(finding) for finding in findings} | {"passed"}
    return next(mark for kind, mark in MARKS.items() if kind in kinds)


def groups(findings: list[Finding]) -> Iterator[RenderableType]:
    alike: dict[tuple[str | None, ...], list[Finding]] = {}
    for each in findings:
        alike.setdefault((each.check, each.severity, each.waived, each.cause), []).append(each)
    for index, group in enumerate(alike.values()):
        if index:
            yield Text()
        yield from _group(group)


def section(report: Report) -> Iterator[RenderableType]:
    if report.findings:
        yield from heading("Findings", "worst first")
    yield from groups(report.findings)
    if any(finding.waived is None for finding in report.findings):
        yield Text()
        hint = "Intended? Add a [[waive]]. More: datacheck explain "
        yield Hanging(Text("  "), Text(hint + report.findings[0].check, "dim"))


def _kind(finding: Finding) -> str:
    return "waived" if finding.waived else finding.severity


def _group(group: list[Finding]) -> Iterator[RenderableType]:
    first = group[0]
    mark, style = MARKS[_kind(first)]
    lead = Text.assemble((f"  {mark} {_kind(first)} ", style), (f"{first.check} ", "bold"))
    has_one_subject = len({finding.subject for finding in group}) == 1
    yield Hanging(lead, plain(first.subject if has_one_subject else _subjects(group)))
    shown = group if len(group) <= _MOST_LINES + 1 else group[:_MOST_LINES]
    for finding in shown:
        subject = plain("" if has_one_subject else f"{finding.subject}: ", "bold")
        yield Hanging(Text(" " * _INDENT), Text.assemble(subject, plain(finding.message)))
    if len(shown) < len(group):
        total = sum(finding.count for finding in group)
        more = f"and {len(group) - len(shown):,} more like these, for a count of {total:,} in all"
        yield Hanging(Text(" " * _INDENT), Text(more, "dim"))
    if first.waived:
        yield _field("reason", first.waived)
        return
    if first.where:
        yield _field("where", first.where)
    yield _field("cause", first.cause)
    if drawn := next((finding.evidence for finding in group if finding.evidence), None):
        yield from (
            Text.assemble(" " * (_INDENT + 7), line, no_wrap=True) for line in evidence(drawn)
        )
    fixes = list(dict.fromkeys(finding.fix for finding in group))
    yield Text(f"{' ' * _INDENT}fix", "bold")
    yield Code(_merged(fixes[:_MOST_LINES]), _INDENT + 2)
    if len(fixes) > _MOST_LINES:
        yield Code("# Likewise for the rest: --format json has every fix.", _INDENT + 2)


def _subjects(group: list[Finding]) -> str:
    splits = listed(dict.fromkeys(finding.split or "all splits" for finding in group))
    features = {finding.feature for finding in group} - {None}
    return f"{counted(len(features), 'feature')} of {splits}" if len(features) > 1 else splits


def _field(name: str, text: str) -> Hanging:
    return Hanging(Text(f"{' ' * _INDENT}{name:<7}", "bold"), plain(text))


def _merged(fixes: list[str]) -> str:
    """One after another, without repeating a comment."""
    lines: list[str] = []
    for line in "\n".join(fixes).split("\n"):
        if not (line.startswith("#") and line in lines):
            lines.append(line)
    return "\n".join(lines)
