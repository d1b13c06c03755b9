"""Check every sample of some data, and name the cause and fix of each fault."""

from __future__ import annotations

import argparse
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from datacheck.cli.arguments import add_data_arguments, config_of
from datacheck.cli.console import prepare_stdout, stdout_console
from datacheck.errors import UsageError
from datacheck.options import Options

if TYPE_CHECKING:
    from datacheck.report import Report

_FORMATS = ("rich", "json", "markdown", "junit", "github")
_FILES = {
    "html": "also write the report as one page, with pictures",
    "samples": "list the samples at fault (.csv, .parquet)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [PATH ...] [options]"
    add_data_arguments(parser)
    add_report_arguments(parser)


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reports")
    group.add_argument("--format", choices=_FORMATS, default="rich", help="what goes to stdout")
    for name, about in _FILES.items():
        group.add_argument(f"--{name}", type=partial(_file, name), metavar="FILE", help=about)


def _reporter(name: str) -> ModuleType:
    return import_module(f"datacheck.reports.{name}")


def _file(reporter: str, name: str) -> Path:
    """A bad name is refused before the audit's time is spent."""
    try:
        _reporter(reporter).check_name(Path(name))
    except UsageError as error:
        raise argparse.ArgumentTypeError(error) from None
    return Path(name)


def run(arguments: argparse.Namespace) -> int:
    from datacheck.auditing import run_audit
    from datacheck.checks.advice import pairs

    config = config_of(arguments)
    with pairs.wanted(arguments.html is not None):
        report = run_audit(config.paths, Options.parse(config.options), config.waivers)
    return show(report, arguments)


def show(report: Report, arguments: argparse.Namespace) -> int:
    """Print the report, write its files, and return the exit status that it calls for."""
    try:
        _print(report, arguments.format)
    finally:  # A reader such as `head` may close the pipe early.
        if arguments.html:
            report.to_html(arguments.html)
        if arguments.samples:
            _reporter("samples").write(report, arguments.samples)
    return 0 if report.passed else 1 if report.is_complete else 2


def _print(report: Report, style: str) -> None:
    if style == "rich":
        _reporter("terminal").show(report, stdout_console())
    else:
        prepare_stdout()
        sys.stdout.write(_reporter(style).render(report))
