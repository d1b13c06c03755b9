"""The report for a terminal: what was read, the checks, findings worst first, and the verdict."""

import io

from rich.console import Console, Group, RenderableType

from datacheck.findings import Finding
from datacheck.report import Report
from datacheck.reports.terminal import findings, overview


def renderable(report: Report) -> RenderableType:
    return Group(
        *overview.what_was_read(report),
        *overview.features(report),
        *overview.checks(report),
        *findings.section(report),
        *overview.verdict(report),
    )


def show(report: Report, console: Console) -> None:
    # Uncropped, because a fix's lines must stay whole to be pasted.
    console.print(renderable(report), crop=False)


def render(report: Report, width: int = 80) -> str:
    return _text(renderable(report), width)


def render_findings(found: list[Finding]) -> str:
    return _text(Group(*findings.groups(found)), 80)


def _text(shown: RenderableType, width: int) -> str:
    text = io.StringIO()
    console = Console(file=text, width=width, force_terminal=False, force_jupyter=False)
    console.print(shown, crop=False)
    return text.getvalue()
