"""HTML that is safe by construction: any string is text, unless `tag` made it."""

from collections.abc import Iterable, Sequence
from html import escape

from datacheck.wording import clipped, visible

_LONGEST_TEXT = 2000


class Html(str):
    """Markup."""


Child = str | None | Iterable["Child"]


def tag(name: str, /, *children: Child, **attributes: str | None) -> Html:
    """`name` may carry classes, as in `div.card.error`. Underscores in attributes are hyphens."""
    name, *classes = name.split(".")
    given = {"class": " ".join(classes) or None} | attributes
    pairs = (f' {k.replace("_", "-")}="{escape(visible(v))}"' for k, v in given.items() if v)
    opening = f"<{name}{''.join(pairs)}>"
    return Html(opening if name in ("img", "meta") else f"{opening}{joined(children)}</{name}>")


def joined(child: Child) -> Html:
    if isinstance(child, Html):
        return child
    if isinstance(child, str):
        return Html(escape(visible(clipped(child, _LONGEST_TEXT))))
    return Html("".join(map(joined, child or ())))


def code(source: str) -> Html:
    """Whole, and with its line breaks."""
    lines = (
        tag("span.comment" if line.startswith("#") else "span", Html(escape(visible(line))))
        for line in source.split("\n")
    )
    return tag("pre", tag("code", Html("\n".join(lines))), tabindex="0")


def table(titles: Sequence[Child], rows: Iterable[Sequence[Child]], style: str = "") -> Html:
    head = tag("thead", tag("tr", (tag("th", title) for title in titles)))
    body = tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
    return tag("div.scroll", tag(f"table{style}", head, body))


def section(title: str, note: str | None, *children: Child) -> Html:
    heading = tag("h2", title, note and tag("small", note))
    return tag("section", heading, children, id=f"datacheck-{title.lower()}")


def within(size: int, parts: Iterable[Html]) -> list[Html]:
    """The first parts, as far as they fit in so many bytes. Later ones are never made."""
    kept = []
    for part in parts:
        if (size := size - len(part.encode())) < 0:
            break
        kept.append(part)
    return kept
