"""The findings, worst first: a card for each cause."""

from collections.abc import Iterator

from datacheck.report import Report
from datacheck.reports.groups import MARKS, Group, leading, left_out
from datacheck.reports.html import evidence
from datacheck.reports.html.markup import Budget, Child, Html, code, section, tag
from datacheck.wording import counted

_MOST_GROUPS, _MOST_LINES, _OPEN_LINES, _MOST_FIXES, _MOST_FIGURES = 8, 200, 6, 10, 2
_TEXT_SIZE, _EVIDENCE_SIZE = 1_000_000, 2_400_000


def render(report: Report) -> Html | None:
    if not report.findings:
        return None
    groups, rest = leading(report.findings, _MOST_GROUPS)
    text, pictures, cards = Budget(_TEXT_SIZE), Budget(_EVIDENCE_SIZE), []
    for index, group in enumerate(groups):
        top, bottom = _account(group), _fix(group)
        if not text.affords(Html(top + bottom)):
            rest += group.findings
            continue
        is_first = all(each.first.check != group.first.check for each in groups[:index])
        anchor = f"datacheck-{group.first.check}" if is_first else None
        figures = _figures(group, pictures)
        cards.append(tag(f"article.card.{group.kind}", top, figures, bottom, id=anchor))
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


def _figures(group: Group, budget: Budget) -> Iterator[Child]:
    shown = [each.evidence for each in group.findings if each.evidence][:_MOST_FIGURES]
    for each in shown:
        if budget.is_low or not budget.affords(figure := evidence.render(each)):
            yield tag("p.quiet", "Its pictures are left out, to keep the page small.")
            return
        yield figure


def _fix(group: Group) -> Html:
    if group.first.waived:
        return Html()
    command = tag("code", f"datacheck explain {group.first.check}")
    hint = tag("p.quiet", "Intended? Add a ", tag("code", "[[waive]]"), ". More: ", command)
    return tag("dl", tag("dt", "fix"), tag("dd", code(group.fix(_MOST_FIXES)), hint))
