"""What the gate prints: the whole report if it stays shut, and little if it opens."""

from collections.abc import Mapping

from rich.console import Console, Group
from rich.text import Text

from datacheck.report import Report
from datacheck.reports import terminal
from datacheck.reports.terminal import findings, overview
from datacheck.training.gate.feeds import Feed
from datacheck.wording import counted, listed


def announce(
    report: Report, feeds: Mapping[str, Feed], unheeded: list[str], console: Console
) -> None:
    if unheeded:
        console.print(Text(f"datacheck.fit does not heed {listed(unheeded)}.", "yellow"))
    if not report.passed:
        terminal.show(report, console)
        return
    sizes = []
    for name, split in report.splits.items():
        steps = feeds[name].steps if name in feeds else None
        extent = f" (up to batch {steps:,})" if steps else ""
        sizes.append(counted(split.samples, f"{name} sample") + extent)
    _, *verdict = overview.verdict(report)
    opening = Text(f"datacheck audited {listed(sizes)} in {report.seconds:.1f} s", "dim")
    console.print(Group(opening, *findings.section(report), *verdict), crop=False)
