"""Names, values and file names stay text in every format."""

import csv
import io
import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from datacheck import audit
from datacheck.report import CheckResult
from datacheck.reports import github, junit, markdown, samples, terminal
from datacheck.reports import json as json_report
from datacheck.wording import printable, visible
from tests.reports.odd import TEXTS
from tests.reports.pages import Page

#: What a CI runner obeys in a log, and what a terminal does.
COMMAND = re.compile(r"^\s*::(error|warning)|##\w*\[", re.M)
CONTROL = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u2028\u202e\ud800-\udfff]")
OWN_TAGS = {"h2", "h3", "p", "ul", "li", "strong", "code", "pre", "details", "summary"}


@pytest.fixture(params=TEXTS, ids=range(len(TEXTS)))
def text(request):
    return request.param


@pytest.fixture
def report(table_report, text):
    """With the text in every place that data can reach."""
    first, leak, *_ = table_report.findings
    later, _ = leak.evidence.pairs[0]
    sample = replace(later, place=text, fields={text: text})
    said = {"feature": text, "message": text, "where": text, "cause": text, "fix": f"a = {text!r}"}
    split = table_report.splits["train"]
    features = {text: replace(split.features["sky"], categories={text: 1})}
    return replace(
        table_report,
        splits=table_report.splits | {"train": replace(split, features=features)},
        findings=[
            replace(first, **said, evidence=replace(leak.evidence, pairs=((sample, sample),))),
            replace(leak, **said, waived=text),
        ],
        checks=table_report.checks
        | {"drift": CheckResult("crashed", text), "schema": CheckResult("skipped", text)},
        label_candidates=[text],
        passed_over={text: text},
        unused_waivers=[replace(table_report.unused_waivers[0], feature=text)],
    )


def is_inert(output):
    return not COMMAND.search(output) and not CONTROL.search(output)


def test_terminal(report, text):
    coloured = io.StringIO()
    terminal.show(report, Console(file=coloured, force_terminal=True, width=200))

    assert printable(text) in coloured.getvalue()
    assert is_inert(re.sub(r"\x1b\[[\d;]*m", "", coloured.getvalue()))
    assert all(is_inert(terminal.render(report, width)) for width in (30, 47, 80))


def test_json(report, text):
    assert is_inert(output := json_report.render(report))
    # JSON reads two surrogates in a row as one character.
    assert json.loads(output)["findings"][0]["feature"] == json.loads(json.dumps(text))


def test_junit(report, text):
    assert is_inert(output := junit.render(report))
    assert visible(text) in ElementTree.fromstring(output).find(".//failure").text


def test_github(report, text):
    *commands, verdict = github.render(report).splitlines()
    parts = [re.fullmatch(r"::(\w+) title=[^:,]*::(.*)", line).groups() for line in commands]
    lines = [line.replace("%25", "%") for line in parts[1][1].split("%0A")]

    assert [level for level, _ in parts] == ["error", "error", "notice", "warning"]
    assert lines[0] == printable(text)
    assert is_inert("\n".join([*lines, verdict]))


def test_markdown(report, text):
    output = markdown.render(report)
    rendered = MarkdownIt().enable(["table", "strikethrough"]).render(output)
    prose = Page(re.sub("<code.*?</code>", "", rendered, flags=re.S)).text

    assert is_inert(output)
    assert Page(rendered).tags == OWN_TAGS
    assert printable(text) in Page(rendered).text
    assert not re.search(r"[@#$|]|www\.|http|:\w+:", prose)


def test_page(report, text, table_report):
    page, plain = Page(source := report.to_html()), Page(table_report.to_html())

    assert not CONTROL.search(source)
    assert page.texts.count(visible(text)) >= 10
    assert page.tags <= plain.tags
    assert not any(key.startswith("on") for _, each in page.elements for key in each)


def test_samples(report, text, tmp_path):
    samples.write(report, tmp_path / "samples.csv")
    samples.write(report, tmp_path / "samples.parquet")

    with (tmp_path / "samples.csv").open(newline="", encoding="utf-8") as file:
        [cell] = {row["feature"] for row in csv.DictReader(file)}
    [stored] = set(pd.read_parquet(tmp_path / "samples.parquet")["feature"])
    assert cell == ("'" if text.startswith("=") else "") + stored
    assert stored == text or ("\x1b" not in stored and stored.startswith(("\\x1b", "h\\ud800")))


def test_a_fix_keeps_its_meaning_when_it_is_made_safe(text):
    assert eval(printable(repr(text))) == text


def test_names_given_in_python(rng):
    gappy = np.append(np.nan, rng.normal(size=30))

    for data in (dict.fromkeys(TEXTS, gappy), pd.DataFrame([gappy] * 9, pd.Index(TEXTS, object)).T):
        report = audit(data)
        assert report.is_complete, report.checks
        assert len({finding.feature for finding in report.findings} - {None}) == len(TEXTS)
        assert is_inert(repr(report))


def test_values_given_in_python():
    for data in (TEXTS, pd.Series(TEXTS, dtype=object)):
        [facts] = audit(data).splits["data"].features.values()
        assert len(facts.categories) == len(TEXTS)


@pytest.mark.parametrize("style", ["rich", "json", "markdown", "junit"])
def test_files_headers_and_values(command, rng, style):
    texts = [each for each in TEXTS if "\ud800" not in each]
    table = pd.DataFrame(rng.normal(size=(40, len(texts))), columns=texts).assign(label=texts * 5)
    table.iloc[3, :-1] = np.nan
    Path("data").mkdir()
    table.to_csv(Path("data", "train \n::error::<b>\x1b[2J\udcff.csv"), index=False)
    table[:9].to_csv(Path("data", "test ##[error]`.csv"), index=False)

    status, out, err = command("audit", "data", "--format", style, "--html=a", "--samples=a.csv")

    assert (status, err) == (1, "")
    assert is_inert(out)
    assert "train \\n::error::&lt;b&gt;" in Path("a").read_text("utf-8")
