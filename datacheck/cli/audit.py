"""Check every sample of some data, and name the cause and fix of each fault."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from datacheck.cli.arguments import add_data_arguments, config_of
from datacheck.errors import UsageError
from datacheck.options import Options

if TYPE_CHECKING:
    from datacheck.report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [PATH ...] [options]"
    add_data_arguments(parser)
    add_report_arguments(parser)


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("rich", "json"), default="rich")
    parser.add_argument(
        "--samples", type=_table, metavar="FILE", help="list the samples at fault (.csv, .parquet)"
    )


def _table(name: str) -> Path:
    from datacheck.reports import samples

    try:
        samples.check_name(Path(name))
    except UsageError as error:
        raise argparse.ArgumentTypeError(error) from None
    return Path(name)


def run(arguments: argparse.Namespace) -> int:
    from datacheck.auditing import run_audit

    config = config_of(arguments)
    return show(run_audit(config.paths, Options.parse(config.options), config.waivers), arguments)


def show(report: Report, arguments: argparse.Namespace) -> int:
    """Print the report, and return the exit status that it calls for."""
    if arguments.format == "json":
        from datacheck.reports import json

        sys.stdout.write(json.render(report))
    else:
        from datacheck.cli.console import stdout_console
        from datacheck.reports import terminal

        terminal.show(report, stdout_console())
    if arguments.samples:
        from datacheck.reports import samples

        samples.write(report, arguments.samples)
    return 0 if report.passed else 1 if report.is_complete else 2
