"""Audit the data that a config file names, and train a model only if it passes."""

import argparse
import os
import sys

from datacheck.errors import AuditFailed, NumericsError
from datacheck.wording import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [CONFIG] [--resume [RUN]]"
    parser.add_argument("config", nargs="?", metavar="CONFIG", help="by default, datacheck.toml")
    parser.add_argument(
        "--resume",
        nargs="?",
        const=True,
        default=False,
        metavar="RUN",
        help="carry on from a run's folder; by default, from the latest",
    )


def run(arguments: argparse.Namespace) -> int:
    from datacheck.cli.console import stdout_console
    from datacheck.training.pipeline import DataChanged, train

    config, resume = arguments.config, arguments.resume
    if config is None and str(resume).endswith(".toml"):  # as in `--resume config.toml`
        config, resume = resume, True
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        train(config, resume=resume, console=stdout_console())
    except AuditFailed as refusal:
        _say("training was refused, since the audit did not pass")
        return 1 if refusal.report.is_complete else 2
    except DataChanged as refusal:
        _say(f"training was refused: {refusal}")
        return 1
    except NumericsError as stop:
        _say(f"training was stopped: {stop}")
        return 1
    return 0


def _say(message: str) -> None:
    lines = map(printable, f"datacheck: {message}".split("\n"))
    print(*lines, sep="\n", file=sys.stderr)
