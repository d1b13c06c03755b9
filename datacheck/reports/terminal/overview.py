"""The parts of the terminal report round the findings."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from datacheck.report import FeatureFacts, Report
from datacheck.reports import summary
from datacheck.reports.terminal.drawing import histogram
from datacheck.reports.terminal.findings import mark
from datacheck.reports.terminal.text import Hanging, heading, plain
from datacheck.wording import brief, counted, printable

_MOST_FEATURES, _FEATURES_OF_MANY = 32, 10
_HISTOGRAM = 16


def what_was_read(report: Report) -> Iterator[RenderableType]:
    yield Text("Read", "bold underline")
    digits = max(len(f"{split.samples:,}") for split in report.splits.values())
    for name, split in report.splits.items():
        lead = Text.assemble((f"  {name:<6}", "bold"), f"{split.samples:>{digits},} ")
        noun = "sample" if split.samples == 1 else "samples"
        yield Hanging(lead, plain(f"{noun}, {summary.contents(report, name)}"))
    for topic, note in summary.notes(report):
        yield Hanging(Text(f"  {topic}: ", "dim"), plain(note, "dim"))


def features(report: Report) -> Iterator[RenderableType]:
    name, split = next(iter(report.splits.items()))
    if not split.features:
        return
    kinds = summary.feature_kinds(report)
    most = _FEATURES_OF_MANY if len(split.features) > _MOST_FEATURES else _MOST_FEATURES
    shown = summary.notable(report, split.features, most)

    yield from heading("Features", f"of {name}" if len(report.splits) > 1 else "")
    table = Table.grid(padding=(0, 1, 0, 0))
    table.add_column(width=1)
    table.add_column(no_wrap=True, max_width=20)
    table.add_column(no_wrap=True, max_width=20, style="dim")
    table.add_column(no_wrap=True, justify="right", max_width=10)
    table.add_column(no_wrap=True, style="blue", max_width=_HISTOGRAM)
    table.add_column(no_wrap=True)
    for feature in shown:
        facts = split.features[feature]
        low, bars, high = _spread(facts)
        role = (
            ""
            if facts.role == "input"
            else f" {'id' if facts.role == 'identifier' else facts.role}"
        )
        named = plain(feature)
        named.truncate(20 - len(role), overflow="ellipsis")
        named.append(role if role.strip() != feature else "", "magenta")
        table.add_row(
            Text(*mark(kinds[feature])) if feature in kinds else Text(),
            named,
            plain(summary.type_of(facts)),
            Text(low),
            Text(bars),
            Text(high),
        )
    yield Padding(table, (0, 0, 0, 2), expand=False)
    if len(shown) < len(split.features):
        yield Text(
            f"    and {len(split.features) - len(shown):,} more, which --format json lists", "dim"
        )


def checks(report: Report) -> Iterator[RenderableType]:
    yield from heading("Checks", summary.checks_tally(report))
    for line in summary.checks_unfinished(report):
        yield Hanging(Text.assemble("  ", mark("error"), " "), plain(line, "red"))
    for kind, names in summary.checks_run(report).items():
        yield Hanging(Text.assemble("  ", mark(kind), " "), plain(", ".join(names)))
    if skipped := summary.checks_skipped(report):
        told = Text("; ", "dim").join(
            Text.assemble(plain(names, "dim"), plain(f" ({reason})", "dim italic"))
            for names, reason in skipped
        )
        yield Hanging(Text("  - ", "dim"), Text.assemble(("skipped: ", "dim"), told))


def verdict(report: Report) -> Iterator[RenderableType]:
    yield Text()
    for line in summary.unused_waivers(report):
        yield Hanging(Text.assemble(mark("warning"), " "), plain(line))
    outcome, rest = report.verdict[:6], report.verdict[6:]
    lead = Text.assemble(mark("passed" if report.passed else "error"), " ")
    style = "bold green" if report.passed else "bold red"
    yield Hanging(lead, Text.assemble((outcome, style), printable(rest)))


def _spread(facts: FeatureFacts) -> tuple[str, str, str]:
    """The histogram, and what stands to its left and right."""
    if facts.categories:
        counts = list(facts.categories.values())
        return "", histogram(counts[:_HISTOGRAM], _HISTOGRAM), counted(len(counts), "value")
    if facts.low is None or facts.high is None:
        return "", "", "many values" if facts.dtype == "text" else "no values"
    low, high = (
        each[:10] if isinstance(each, str) else brief(each) for each in (facts.low, facts.high)
    )
    if facts.low == facts.high:
        return low, "", "constant"
    return low, histogram(facts.histogram, _HISTOGRAM), high
