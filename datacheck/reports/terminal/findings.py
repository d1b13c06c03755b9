"""Findings in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from datacheck.findings import Finding
from datacheck.report import Report
from datacheck.reports.groups import MARKS, Group, leading, left_out
from datacheck.reports.terminal.drawing import evidence
from datacheck.reports.terminal.text import Code, Hanging, heading, plain

_STYLES = {
    "error": "bold red",
    "warning": "bold yellow",
    "waived": "bold magenta",
    "passed": "green",
}
_MOST_GROUPS, _MOST_LINES = 5, 5
_INDENT = 4


def mark(kind: str) -> tuple[str, str]:
    return MARKS[kind], _STYLES[kind]


def groups(findings: list[Finding]) -> Iterator[RenderableType]:
    shown, rest = leading(findings, _MOST_GROUPS)
    for index, group in enumerate(shown):
        if index:
            yield Text()
        yield from _group(group)
    if rest:
        yield Text()
        yield Hanging(Text("  "), plain(left_out(rest)))


def section(report: Report) -> Iterator[RenderableType]:
    if report.findings:
        yield from heading("Findings", "worst first")
    yield from groups(report.findings)
    if any(finding.waived is None for finding in report.findings):
        yield Text()
        hint = "Intended? Add a [[waive]]. More: datacheck explain "
        yield Hanging(Text("  "), Text(hint + report.findings[0].check, "dim"))


def _group(group: Group) -> Iterator[RenderableType]:
    sign, style = mark(group.kind)
    lead = Text.assemble((f"  {sign} {group.kind} ", style), (f"{group.first.check} ", "bold"))
    yield Hanging(lead, plain(group.subject))
    for subject, message in group.lines(_MOST_LINES):
        yield Hanging(Text(" " * _INDENT), Text.assemble(plain(subject, "bold"), plain(message)))
    for name, text in group.fields().items():
        yield Hanging(Text(f"{' ' * _INDENT}{name:<7}", "bold"), plain(text))
    if group.first.waived:
        return
    if drawn := next((each.evidence for each in group.findings if each.evidence), None):
        yield from (
            Text.assemble(" " * (_INDENT + 7), line, no_wrap=True) for line in evidence(drawn)
        )
    yield Text(f"{' ' * _INDENT}fix", "bold")
    yield Code(group.fix(_MOST_LINES), _INDENT + 2)
