"""Write a repaired copy of some data, in its own format, and audit it."""

import argparse

from datacheck.cli.arguments import config_of, given_values
from datacheck.cli.audit import add_report_arguments, show
from datacheck.cli.copies import add_copy_arguments, tell
from datacheck.repair.settings import Cleaning


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_copy_arguments(parser, Cleaning, "repairs", splits=("train", "val", "test"))
    add_report_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from datacheck.repair.cleaning import run_clean

    written = run_clean(config_of(arguments), given_values(arguments, Cleaning), arguments.out)
    tell(written, to_stderr=arguments.format != "rich")
    assert written.report is not None
    return show(written.report, arguments)
