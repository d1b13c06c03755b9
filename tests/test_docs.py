"""Every page's examples run, in order, in an empty folder."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from datacheck.options import Options

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = ("datacheck ", "pytest ")


def steps_of(page):
    """The page as Python: a block that starts with a file's name is written, and commands run."""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        if named := re.match(r"# ([\w/.-]+\.(?:toml|py|yaml))\n", block):
            yield f"__import__('pathlib').Path({named[1]!r}).write_text({block!r})"
        elif language == "python":
            yield block
        elif language == "sh":
            for line in filter(lambda line: line.startswith(COMMANDS), block.splitlines()):
                command = [sys.executable, "-m", *shlex.split(line, comments=True)]
                status = int(stated[1]) if (stated := re.search(r"# exits (\d)", line)) else 0
                yield f"assert __import__('subprocess').call({command}) == {status}, {line!r}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(steps_of(page))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path):
    (script := tmp_path / "page.py").write_text("\n".join(steps_of(page)))
    (folder := tmp_path / "empty").mkdir()

    run = subprocess.run(
        [sys.executable, script],
        cwd=folder,
        capture_output=True,
        text=True,
        env=os.environ | {"COLUMNS": "80"},
    )

    assert run.returncode == 0, run.stdout[-3000:] + run.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_checks_page_is_the_checks_own_words(command):
    assert command("explain", "--markdown")[1] in (ROOT / "docs/checks.md").read_text()


def test_every_option_is_in_the_manual():
    manual = (ROOT / "docs/audit.md").read_text()

    assert [
        each.name for each in fields(Options) if f"--{each.name.replace('_', '-')}" not in manual
    ] == []


def test_ci_runs_the_readmes_test_command():
    [line] = [
        line for line in (ROOT / "README.md").read_text().splitlines() if "bin/pytest" in line
    ]

    assert line in (ROOT / ".ci/run").read_text()
