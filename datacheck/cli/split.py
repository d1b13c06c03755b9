"""Split data into train, val and test, in its own format, and shuffle the training split."""

import argparse
import shlex

from datacheck.cli.arguments import config_of, given_values
from datacheck.cli.copies import add_copy_arguments, tell
from datacheck.repair.settings import Splitting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_copy_arguments(parser, Splitting, "the split", splits=())


def run(arguments: argparse.Namespace) -> int:
    from datacheck.repair.splitting import run_split

    written = run_split(config_of(arguments), given_values(arguments, Splitting), arguments.out)
    tell(written, last=f"To check it: datacheck audit {shlex.quote(str(written.out))}")
    return 0
