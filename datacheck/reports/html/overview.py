"""The verdict, what was read, and the checks."""

from datacheck.findings import Finding
from datacheck.report import Report
from datacheck.reports import summary
from datacheck.reports.groups import MARKS, by_check
from datacheck.reports.html.markup import Child, Html, section, tag

_MOST_NOTES = 20


def verdict(report: Report) -> Html:
    kind, findings = "passed" if report.passed else "error", by_check(report)
    outcome, _, unchecked = report.verdict.partition("; ")
    flagged = [
        tag(f"a.chip.{each}", _mark(each), name, _count(findings[name]), href=f"#datacheck-{name}")
        for each, names in summary.checks_run(report).items()
        for name in names
        if each != "passed"
    ]
    problems = [*summary.checks_unfinished(report), *summary.unused_waivers(report)[:_MOST_NOTES]]
    return tag(
        f"header.verdict.{kind}",
        tag("h1", _mark(kind), f"The audit {outcome}"),
        tag("p", f"{unchecked[:1].upper()}{unchecked[1:]}.") if unchecked else None,
        (tag("p", line) for line in problems),
        tag("nav", flagged) if flagged else None,
    )


def what_was_read(report: Report) -> Child:
    tiles = (
        tag(
            "div.card.tile",
            tag(f"span.split.{name}", name),
            tag("b", f"{split.samples:,}", tag("small", "sample" + "s" * (split.samples != 1))),
            tag("span.quiet", summary.contents(report, name)),
        )
        for name, split in report.splits.items()
    )
    rows = ((tag("dt", topic), tag("dd", note)) for topic, note in summary.notes(report))
    return tag("div.tiles", tiles), tag("dl.notes", rows)


def checks(report: Report) -> Html:
    ran = (
        tag("li", _mark(kind), name)
        for kind, names in summary.checks_run(report).items()
        for name in names
    )
    unfinished = (tag("p", _mark("error"), line) for line in summary.checks_unfinished(report))
    skipped = [
        tag("li", tag("b", names), f" skipped: {reason}")
        for names, reason in summary.checks_skipped(report)
    ]
    lists = unfinished, tag("ul.ran", ran), tag("ul.skipped", skipped) if skipped else None
    return section("Checks", summary.checks_tally(report), tag("div.card", lists))


def _mark(kind: str) -> Html:
    return tag(f"span.mark.{kind}", MARKS[kind], title=kind)


def _count(findings: list[Finding]) -> Child:
    return tag("small", f"{len(findings):,}") if len(findings) > 1 else None
