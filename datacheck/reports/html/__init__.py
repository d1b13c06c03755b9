"""The report as one page, with no script and no network use.

Each part that grows with the data has a budget of bytes, and together they stay under 5 MB.
"""

from importlib.resources import files
from pathlib import Path

from datacheck import __version__
from datacheck.report import Report
from datacheck.reports.files import check_place, drafting
from datacheck.reports.html import distributions, findings, overview
from datacheck.reports.html.markup import Child, Html, tag

_OPENING = '<!doctype html>\n<html lang="en" data-datacheck="1">'
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def render(report: Report, lead: Child = None) -> str:
    """`lead` comes before the audit."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"datacheck: {report.verdict.partition('; ')[0]}"),
    )
    return f"{_OPENING}{head}{tag('body', fragment(report, lead), style='margin:0')}</html>\n"


def fragment(report: Report, lead: Child = None) -> Html:
    """For a notebook too: its styles reach nothing outside it, and its `$` is no formula."""
    content = tag(
        "div.sheet",
        tag("p.brand", tag("b", "datacheck"), __version__),
        lead,
        overview.verdict(report),
        overview.what_was_read(report),
        findings.render(report),
        distributions.render(report),
        overview.checks(report),
    )
    style = tag("style", Html(files(__name__).joinpath("style.css").read_text("utf-8")))
    return tag("div.datacheck.tex2jax_ignore.mathjax_ignore", style, content)


def check_name(file: Path) -> None:
    check_place(file, _is_page)


def write(page: str, file: Path) -> None:
    check_name(file)
    with drafting(file) as draft:
        draft.write_text(page, "utf-8", newline="\n")


def _is_page(file: Path) -> bool:
    if file.suffix.lower() in (".html", ".htm"):
        return True
    with file.open("rb") as opened:
        return opened.read(len(_OPENING)) == _OPENING.encode()
