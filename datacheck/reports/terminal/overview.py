"""The parts of the terminal report round the findings."""

from collections.abc import Iterator
from pathlib import PurePath

from rich.columns import Columns
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from datacheck.report import FeatureFacts, Report
from datacheck.reports.terminal.drawing import histogram
from datacheck.reports.terminal.findings import MARKS, mark_of
from datacheck.reports.terminal.text import Hanging, heading, plain
from datacheck.wording import brief, counted, listed, printable

_MOST_FEATURES, _FEATURES_OF_MANY = 32, 10
_HISTOGRAM = 16


def what_was_read(report: Report) -> Iterator[RenderableType]:
    yield Text("Read", "bold underline")
    digits = max(len(f"{split.samples:,}") for split in report.splits.values())
    for name, split in report.splits.items():
        lead = Text.assemble((f"  {name:<6}", "bold"), f"{split.samples:>{digits},} ")
        parts = [counted(len(split.features), "feature"), listed(split.formats)]
        parts += [counted(split.files, "file")] if split.files else []
        if name in report.loader_seconds:
            parts.append(f"{report.loader_seconds[name]:,.1f} s in the loader itself")
        yield Hanging(
            lead, plain(f"{'sample' if split.samples == 1 else 'samples'}, {', '.join(parts)}")
        )

    if report.label_candidates:
        yield _note(
            "no label", f"if it is {' or '.join(report.label_candidates)}, name it with --label"
        )
    reasons: dict[str, list[str]] = {}
    for what, reason in report.passed_over.items():
        is_path = PurePath(what).suffix and len(PurePath(what).parts) > 1
        reasons.setdefault(reason, []).append(PurePath(what).name if is_path else what)
    for reason, names in list(reasons.items())[:8]:
        yield _note("passed over", f"{listed(names, 3)}: {reason}")
    if len(reasons) > 8:
        yield _note("passed over", "more, which --format json lists")


def features(report: Report) -> Iterator[RenderableType]:
    name, split = next(iter(report.splits.items()))
    if not split.features:
        return
    marks = {each.feature: mark_of([each]) for each in reversed(report.findings)}
    shown = list(split.features)
    if len(shown) > _MOST_FEATURES:
        urgent = sorted(
            shown, key=lambda each: (split.features[each].role == "input", each not in marks)
        )
        shown = sorted(urgent[:_FEATURES_OF_MANY], key=shown.index)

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
        shape = "×".join("?" if axis is None else str(axis) for axis in facts.shape)
        dtype = "time" if facts.dtype.startswith("datetime") else facts.dtype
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
            Text(*marks.get(feature, ("", ""))),
            named,
            Text(f"{dtype} {shape}".strip()),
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
    yield from heading("Checks")
    ran, reasons = [], dict[str, list[str]]()
    for name, result in report.checks.items():
        if result.status == "skipped" and not result.required:
            reasons.setdefault(result.reason or "", []).append(name)
        elif not result.is_unfinished:
            mark = mark_of([finding for finding in report.findings if finding.check == name])
            ran.append(Text.assemble(mark, f" {name}"))
    yield Padding(Columns(ran, padding=(0, 2), equal=True), (0, 0, 0, 2), expand=False)
    for reason, names in reasons.items():
        yield Hanging(Text("  - ", "dim"), plain(f"{listed(names, 20)} skipped: {reason}", "dim"))
    for name, result in report.checks.items():
        if result.is_unfinished:
            what = "crashed" if result.status == "crashed" else "could not run"
            lead = Text.assemble("  ", MARKS["error"], " ")
            yield Hanging(lead, plain(f"{name} {what}: {result.reason}", "red"))


def verdict(report: Report) -> Iterator[RenderableType]:
    yield Text()
    for waiver in report.unused_waivers:
        scope = "/".join(filter(None, [waiver.split, waiver.feature]))
        text = f"The waiver for {waiver.check}{scope and f' on {scope}'} covers no finding."
        yield Hanging(Text.assemble(MARKS["warning"], " "), plain(text))
    outcome, rest = report.verdict[:6], report.verdict[6:]
    lead = Text.assemble(MARKS["passed" if report.passed else "error"], " ")
    style = "bold green" if report.passed else "bold red"
    yield Hanging(lead, Text.assemble((outcome, style), printable(rest)))


def _note(lead: str, text: str) -> Hanging:
    return Hanging(Text(f"  {lead}: ", "dim"), plain(text, "dim"))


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
