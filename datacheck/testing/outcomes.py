"""An audit as the outcomes of tests, in plain text that processes can share."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple

from datacheck.auditing import run_audit
from datacheck.checks import catalogue
from datacheck.config import Config
from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.report import Report
from datacheck.reports import terminal
from datacheck.wording import counted, listed, printable

_MOST_WARNINGS = 10
_WEEK = 7 * 24 * 3600


class Outcome(NamedTuple):
    status: Literal["passed", "failed", "skipped", "xfailed"]
    text: str
    summary: str  #: of the whole audit


def outcomes_of(settings: Config, title: str) -> dict[str, Outcome]:
    try:
        report = run_audit(settings.paths, Options.parse(settings.options), settings.waivers)
    except (UsageError, OSError) as error:
        problem = printable(f"the audit could not be done: {error}")
        return dict.fromkeys(catalogue(), Outcome("failed", problem, f"{title}: {problem}"))
    return {name: _outcome(report, name, summary_of(report, title)) for name in report.checks}


def summary_of(report: Report, title: str) -> str:
    """The verdict, and what no failing test will show."""
    samples = counted(sum(split.samples for split in report.splits.values()), "sample")
    lines = [f"{title}: {samples} {report.verdict}"]
    quiet = [each for each in report.findings if not each.waived and not each.blocks(report.strict)]
    lines += [f"  warning {each.check}, {each.subject}: {each.message}" for each in quiet]
    if len(quiet) > _MOST_WARNINGS:
        lines[1 + _MOST_WARNINGS :] = [f"  and {len(quiet) - _MOST_WARNINGS:,} more warnings"]
    lines += [f"  the waiver for {each.check} covers no finding" for each in report.unused_waivers]
    return "\n".join(map(printable, lines))


def once(folder: Path, key: str, run: Callable[[], dict[str, Outcome]]) -> dict[str, Outcome]:
    """The first process runs it and the others wait. SQLite's lock ends with its holder."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / sha256(key.encode()).hexdigest()
    with closing(sqlite3.connect(path, timeout=_WEEK)) as shared, shared:
        shared.execute("BEGIN EXCLUSIVE")
        shared.execute("CREATE TABLE IF NOT EXISTS audit (outcomes)")
        if not (row := shared.execute("SELECT outcomes FROM audit").fetchone()):
            shared.execute("INSERT INTO audit VALUES (?)", row := (json.dumps(run()),))
    return {name: Outcome(*fields) for name, fields in json.loads(row[0]).items()}


def _outcome(report: Report, name: str, summary: str) -> Outcome:
    result, findings = report.checks[name], [f for f in report.findings if f.check == name]
    if result.is_unfinished:
        return Outcome("failed", printable(f"{name} could not run: {result.reason}"), summary)
    text = terminal.render_findings(findings)
    if result.status == "failed":
        # pytest's short summary shows the first line.
        headline = printable(f"{findings[0].subject}: {findings[0].message}")
        return Outcome("failed", f"{headline}\n\n{text}", summary)
    if reasons := dict.fromkeys(each.waived for each in findings if each.waived):
        return Outcome("xfailed", printable(f"waived: {listed(reasons)}"), summary)
    if result.status == "skipped":
        return Outcome("skipped", printable(result.reason or ""), summary)
    return Outcome("passed", text, summary)
