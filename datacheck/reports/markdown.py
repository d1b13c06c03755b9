"""The report as GitHub's Markdown, short enough for a comment on a pull request."""

import re
from collections.abc import Iterator
from itertools import groupby

from datacheck.report import Report
from datacheck.reports import summary
from datacheck.reports.groups import Group, leading, left_out
from datacheck.wording import clipped, counted, printable

#: A comment holds 65,536 characters.
_MOST_CHARACTERS, _ROOM_FOR_CHECKS = 60_000, 15_000
_MOST_GROUPS, _MOST_LINES, _MOST_NOTES = 5, 5, 10
_MARKS = {"error": "❌", "warning": "⚠️", "waived": "🔕", "passed": "✅"}
#: A word that can be no markup, link, mention or emoji.
_PLAIN = re.compile(r"""[('"]*(?:[^\W_]+(?:[-'][^\W_]+)*|-?\d[\d,.]*%?)[)'"]*[,.;:]?""")


def render(report: Report) -> str:
    mark = _MARKS["passed" if report.passed else "error"]
    outcome, _, unchecked = report.verdict.partition("; ")
    blocks = [f"## {mark} datacheck {outcome}"]
    blocks += [f"Note: {_text(unchecked)}."] if unchecked else []
    blocks.append("\n".join(_what_was_read(report)))
    groups, rest = leading(report.findings, _MOST_GROUPS)
    room = _MOST_CHARACTERS - _ROOM_FOR_CHECKS - sum(map(len, blocks))
    for group in groups:
        if len(told := _group(group)) < room:
            blocks.append(told)
            room -= len(told)
        else:
            rest += group.findings
    blocks += [_text(left_out(rest))] if rest else []
    blocks += [
        f"<details><summary>Checks: {summary.checks_tally(report)}</summary>",
        "\n".join(_checks(report)),
        "</details>",
    ]
    return "\n\n".join(blocks) + "\n"


def _what_was_read(report: Report) -> Iterator[str]:
    for name, split in report.splits.items():
        contents = _text(summary.contents(report, name))
        yield f"- **{name}**: {counted(split.samples, 'sample')}, {contents}"
    for topic, note in summary.notes(report):
        yield f"- {topic}: {_text(note)}"
    for line in summary.checks_unfinished(report):
        yield f"- {_MARKS['error']} {_text(line)}"
    for line in summary.unused_waivers(report)[:_MOST_NOTES]:
        yield f"- {_MARKS['warning']} {_text(line)}"


def _group(group: Group) -> str:
    title = f"{_MARKS[group.kind]} {group.kind} {_span(group.first.check)}"
    blocks = [
        f"### {title} in {_text(group.subject)}",
        "\n".join(f"- {_text(subject + message)}" for subject, message in group.lines(_MOST_LINES)),
        *(f"**{name.title()}:** {_text(value)}" for name, value in group.fields().items()),
    ]
    if not group.first.waived:
        fix = "\n".join(map(printable, group.fix(_MOST_LINES).split("\n")))
        fence = _fence(fix, 3)
        blocks.append(f"{fence}python\n{fix}\n{fence}")
    return "\n\n".join(blocks)


def _checks(report: Report) -> Iterator[str]:
    for kind, names in summary.checks_run(report).items():
        yield f"- {_MARKS[kind]} {_text(', '.join(names))}"
    for skipped, reason in summary.checks_skipped(report):
        yield f"- skipped {_text(f'{skipped}: {reason}')}"


def _text(text: str) -> str:
    """Any word that is not plain goes in a code span: a backslash would not stop a mention."""
    words = printable(clipped(text, 400)).split()
    runs = groupby(words, lambda word: bool(_PLAIN.fullmatch(word)))
    shown = " ".join(" ".join(run) if plain else _marked(" ".join(run)) for plain, run in runs)
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", shown)  # It would start a numbered list.


def _marked(words: str) -> str:
    """The sentence's own punctuation stays outside."""
    return _span(words[:-1]) + words[-1] if re.search(r"\S[,.;:]$", words) else _span(words)


def _span(text: str) -> str:
    fence, pad = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{pad}{text}{pad}{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
