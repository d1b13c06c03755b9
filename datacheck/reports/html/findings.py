"""The findings, worst first: a card for each cause."""

from itertools import zip_longest

from datacheck.report import Report
from datacheck.reports.groups import MARKS, Group, leading, left_out
from datacheck.reports.html import evidence
from datacheck.reports.html.markup import Html, code, joined, section, tag, within
from datacheck.wording import counted

_MOST_GROUPS, _MOST_LINES, _OPEN_LINES, _MOST_FIXES, _MOST_FIGURES = 8, 200, 6, 10, 2
_TEXT_SIZE, _EVIDENCE_SIZE = 800_000, 2_700_000


def render(report: Report) -> Html | None:
    if not report.findings:
        return None
    groups, rest = leading(report.findings, _MOST_GROUPS)
    # Words come before pictures: the groups that fit are counted without theirs.
    fitting = len(within(_TEXT_SIZE, (Html(_account(each) + _fix(each)) for each in groups)))
    rest += [finding for group in groups[fitting:] for finding in group.findings]
    figures = within(_EVIDENCE_SIZE, map(_figures, groups[:fitting]))
    cards, anchored = [], set()
    for group, drawn in zip_longest(groups[:fitting], figures):
        check = group.first.check
        anchor = None if check in anchored else f"datacheck-{check}"
        anchored.add(check)
        if drawn is None and any(finding.evidence for finding in group.findings):
            drawn = tag("p.quiet", "Its pictures are left out, to keep the page small.")
        parts = _account(group), drawn, _fix(group)
        cards.append(tag(f"article.card.{group.kind}", parts, id=anchor))
    return section("Findings", "worst first", cards, tag("p", left_out(rest)) if rest else None)


def _account(group: Group) -> Html:
    kind = group.kind
    title = tag("h3", tag(f"span.badge.{kind}", f"{MARKS[kind]} {kind}"), group.first.check)
    lines = [tag("li", tag("b", lead), text) for lead, text in group.lines(_MOST_LINES)]
    shown = len(lines) if len(lines) <= _OPEN_LINES + 2 else _OPEN_LINES
    more = tag("summary", counted(len(group.findings) - shown, "more finding"))
    return tag(
        "div",
        tag("header", title, tag("span.subject", group.subject)),
        tag("ul", lines[:shown]),
        tag("details", more, tag("ul", lines[shown:])) if lines[shown:] else None,
        tag("dl", ((tag("dt", k), tag(f"dd.{k}", v)) for k, v in group.fields().items())),
    )


def _figures(group: Group) -> Html:
    shown = [each.evidence for each in group.findings if each.evidence]
    return joined(map(evidence.render, shown[:_MOST_FIGURES]))


def _fix(group: Group) -> Html:
    if group.first.waived:
        return Html()
    command = tag("code", f"datacheck explain {group.first.check}")
    hint = tag("p.quiet", "Intended? Add a ", tag("code", "[[waive]]"), ". More: ", command)
    return tag("dl", tag("dt", "fix"), tag("dd", code(group.fix(_MOST_FIXES)), hint))
