"""The report as GitHub Actions annotations: a workflow command for each group of findings."""

import os
from pathlib import Path

from datacheck.findings import Finding
from datacheck.report import Report
from datacheck.reports import summary
from datacheck.reports.groups import leading, left_out
from datacheck.wording import clipped, printable

#: A step shows only ten annotations of each level.
_MOST_GROUPS, _MOST_LINES = 3, 5
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A", "\r": "%0D"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(report: Report) -> str:
    lines = [_command("error", "datacheck", [text]) for text in summary.checks_unfinished(report)]
    groups, rest = leading(report.findings, _MOST_GROUPS)
    for group in groups:
        first = group.first
        level = "error" if first.blocks(report.strict) else "notice" if first.waived else "warning"
        title = f"{first.check}{' (waived)' if first.waived else ''}: {group.subject}"
        lines.append(_command(level, title, group.text(_MOST_LINES), _file(report, first)))
    lines += [_command("warning", "datacheck", [text]) for text in summary.unused_waivers(report)]
    lines += [left_out(rest)] if rest else []
    return "\n".join([*lines, f"datacheck {printable(report.verdict)}", ""])


def _command(level: str, title: str, lines: list[str], file: str | None = None) -> str:
    properties = {"title": printable(clipped(title, 200))} | ({"file": file} if file else {})
    named = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
    message = "\n".join(map(printable, lines))
    return f"::{level} {named}::{message.translate(_IN_MESSAGE)}"


def _file(report: Report, finding: Finding) -> str | None:
    """The first file at fault, if it lies in the checkout and so can carry the annotation."""
    if finding.split not in report.origins or not len(finding.samples):
        return None
    file, _ = report.origins[finding.split].locate(int(finding.samples[0]))
    if file is None or printable(file) != file:
        return None
    path, checkout = Path(file).resolve(), Path(os.environ.get("GITHUB_WORKSPACE", "")).resolve()
    is_inside = path.is_relative_to(checkout) and path.is_file()
    return path.relative_to(checkout).as_posix() if is_inside else None
