import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import yaml
from markdown_it import MarkdownIt

from datacheck.report import CheckResult
from datacheck.reports import github, junit, markdown, terminal
from tests.reports.pages import Page


def outcomes(report):
    cases = ElementTree.fromstring(junit.render(report)).iter("testcase")
    return {case.get("name"): [child.tag for child in case] for case in cases}


@pytest.fixture
def gappy_file(command, rng):
    rows = pd.DataFrame({"wind": [np.nan, *rng.normal(size=30)], "heat": rng.normal(size=31)})
    rows.to_csv("a,b.csv", index=False)
    return "a,b.csv"


def test_junit_has_a_case_for_each_check(table_report):
    suite = ElementTree.fromstring(junit.render(table_report)).find("testsuite")
    found = outcomes(table_report)

    assert list(found) == list(table_report.checks)
    assert found["missing-values"] == ["failure", "system-out"]
    assert found["phantom-rain"] == ["skipped"]
    assert found["masked-values"] == []
    assert (suite.get("failures"), suite.get("errors")) == ("2", "0")
    assert "fillna" in suite.find("testcase/failure").text
    assert "Nobody looks at night." in suite.find("testcase/system-out").text


@pytest.mark.parametrize(
    "result", [CheckResult("crashed", "KeyError: 3"), CheckResult("skipped", "KeyError: 3", True)]
)
def test_a_check_that_could_not_run_is_a_pass_in_no_format(table_report, result):
    report = replace(table_report, findings=[], checks={"drift": result})

    assert outcomes(report) == {"drift": ["error"]}
    assert github.render(report).startswith("::error title=datacheck::drift ")
    assert markdown.render(report).startswith("## ❌ datacheck failed")
    for text in (markdown.render(report), Page(report.to_html()).text, repr(report)):
        assert "KeyError: 3" in text


@pytest.mark.parametrize("strict", [False, True])
def test_a_warning_fails_only_when_strict(table_report, strict):
    warning = replace(table_report.findings[0], severity="warning")
    report = replace(table_report, findings=[warning], strict=strict)

    assert outcomes(report)[warning.check] == ["failure" if strict else "system-out"]
    assert github.render(report).startswith("::error " if strict else "::warning ")


def test_annotations_have_levels_and_end_with_the_verdict(table_report):
    *commands, verdict = github.render(table_report).splitlines()

    assert [line.split()[0] for line in commands] == ["::error", "::error", "::notice", "::warning"]
    assert "(0.5%25) have no value%0Awhere: " in commands[0]
    assert verdict == f"datacheck {table_report.verdict}"


def test_an_annotation_names_a_file_only_inside_the_checkout(command, gappy_file, monkeypatch):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    assert ",file=a%2Cb.csv::" in command("audit", Path(gappy_file).resolve(), "--format=github")[1]

    monkeypatch.setenv("GITHUB_WORKSPACE", "elsewhere")
    assert "file=" not in command("audit", gappy_file, "--format=github")[1]


def test_markdown_keeps_each_fix_whole(table_report):
    fences = [t.content for t in MarkdownIt().parse(markdown.render(table_report)) if t.info]

    assert fences == [f"{each.fix}\n" for each in table_report.findings if not each.waived]


def test_many_long_findings_fit_a_comment_and_a_few_screens(table_report):
    first = table_report.findings[0]
    many = [replace(first, cause=f"Cause {n}.", feature=f"f{n}") for n in range(500)]
    long = [replace(each, check=f"c{n}", fix="a = 1" * 99) for n, each in enumerate(many)]

    assert len(markdown.render(replace(table_report, findings=long))) < 65_536
    assert "And 495 more findings" in (text := terminal.render_findings(many))
    assert len(text.splitlines()) < 60


@pytest.mark.parametrize("style", ["rich", "json", "markdown", "junit", "github"])
def test_every_format_fails_alike_and_can_come_with_a_page(command, gappy_file, style):
    status, out, err = command("audit", gappy_file, "--format", style, "--html", "page.html")

    assert (status, err) == (1, "")
    assert "1 of 31 samples" in out
    assert "1 of 31 samples" in Path("page.html").read_text("utf-8")


def test_clean_reports_in_the_same_formats(command, gappy_file):
    options = "--out", "out", "--fill", "wind=0", "--format", "junit", "--html", "page.html"
    status, out, _ = command("clean", gappy_file, *options)

    assert (status, ElementTree.fromstring(out).get("failures")) == (0, "0")
    assert "The audit passed" in Path("page.html").read_text("utf-8")


@pytest.mark.parametrize("target", ["a,b.csv", "nowhere/page.html", "."])
def test_a_page_never_takes_the_place_of_data(command, gappy_file, target):
    before = Path(gappy_file).read_bytes()

    status, out, err = command("audit", gappy_file, "--html", target)

    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert Path(gappy_file).read_bytes() == before


def test_the_hook_audits_what_the_config_names(command, gappy_file):
    [hook] = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    Path("datacheck.toml").write_text(f'[data]\npaths = "{gappy_file}"\n')

    status, out, _ = command(*hook["entry"].split()[1:], "--format", "json")

    assert hook["pass_filenames"] is False
    assert (status, json.loads(out)["findings"][0]["feature"]) == (1, "wind")
