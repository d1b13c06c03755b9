"""Commit five mistakes, watch the audit refuse them, and mend them with its fixes."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> int:
    from datacheck.cli.console import stdout_console
    from datacheck.demo import perform

    return 0 if perform(stdout_console()) else 1
